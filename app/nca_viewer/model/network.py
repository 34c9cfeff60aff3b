"""`NetworkSpec`, the architecture of a multilayer perceptron: the update network or the decoder."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from nca_viewer import limits
from nca_viewer.errors import check_range, validate_int

Activation = Literal["relu", "leaky_relu", "tanh", "sine"]
HiddenSizes = int | tuple[int, ...]  # The width of the only hidden layer, or of each.


@dataclass(frozen=True)
class NetworkSpec:
    """Linear layers, with an activation function after all but the last."""

    sizes: tuple[int, ...]  # The inputs, each hidden layer, and the outputs.
    activation: Activation
    negative_slope: float  # Of "leaky_relu".
    max_activation: float | None = None  # Clamps every hidden layer's activations from above.

    @property
    def layer_shapes(self) -> list[tuple[int, int]]:
        """The (outputs, inputs) of each layer's weights."""
        return [(output_size, input_size) for input_size, output_size in pairwise(self.sizes)]

    @property
    def weight_count(self) -> int:
        return sum(output_size * input_size for output_size, input_size in self.layer_shapes)

    def __str__(self) -> str:
        return " → ".join(map(str, self.sizes))


def get_hidden_sizes(hidden: HiddenSizes) -> tuple[int, ...]:
    """Return the width of each hidden layer."""
    return tuple(hidden) if isinstance(hidden, tuple | list) else (hidden,)


def validate_hidden_sizes(owner: str, hidden: HiddenSizes, max_size: int) -> HiddenSizes:
    """Return `hidden` as an int if it has one layer, else as a tuple. `owner` labels errors."""
    sizes = tuple(
        validate_int(f"the number of hidden units in {owner}", size, 1, max_size)
        for size in get_hidden_sizes(hidden)
    )
    check_range(f"the number of layers in {owner}", len(sizes) + 1, 2, limits.MAX_LAYERS)
    return sizes[0] if len(sizes) == 1 else sizes
