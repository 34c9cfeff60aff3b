"""`Rule`, the architecture of an automaton: state channels, perception, padding and masks."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from nca_viewer import limits
from nca_viewer.errors import NcaError, check_literal, check_range, get_option, validate_int
from nca_viewer.model.decoder import Decoder
from nca_viewer.model.filters import GRADIENT_FILTERS, Filter, parse_filters
from nca_viewer.model.network import (
    Activation,
    HiddenSizes,
    NetworkSpec,
    get_hidden_sizes,
    validate_hidden_sizes,
)

FloatArray = NDArray[np.float32]
Mask = NDArray[np.bool_]
Size = tuple[int, int]  # (width, height)
PaddingMode = Literal["zero", "wrap", "repeat"]
MaskPaddingMode = Literal["zero", "wrap"]

ALIVE_THRESHOLD = 0.1
MIN_VISIBLE_ALPHA = 16  # Of 255. Below this a pixel is invisible, but still stores its color.
WIND_STRENGTH = 0.4


@dataclass(frozen=True)
class Layout:
    """The mapping from a cell's first channels to image pixels."""

    name: str
    pixels_per_cell: Size
    color_mode: str  # A Pillow mode, with one letter for each visible channel of a pixel.

    @property
    def visible_channel_count(self) -> int:
        """The number of visible channels, which is also the index of the alive channel, if any."""
        return self.pixels_per_cell[0] * self.pixels_per_cell[1] * len(self.color_mode)

    @property
    def cell_aspect(self) -> float:
        """A cell's height divided by its width."""
        return self.pixels_per_cell[1] / self.pixels_per_cell[0]

    def get_image_size(self, grid: Size) -> Size:
        """Convert `grid`, in cells, to (width, height) in pixels."""
        return grid[0] * self.pixels_per_cell[0], grid[1] * self.pixels_per_cell[1]

    def get_alive_mask(self, state: FloatArray) -> Mask:
        """Return the cells whose channel after the visible ones exceeds `ALIVE_THRESHOLD`."""
        return state[..., self.visible_channel_count] > ALIVE_THRESHOLD


RGBA = Layout("rgba", pixels_per_cell=(1, 1), color_mode="RGB")
BRAILLE = Layout("braille", pixels_per_cell=(2, 4), color_mode="L")
GRAY = Layout("gray", pixels_per_cell=(1, 1), color_mode="L")  # Only for a step function.
LAYOUTS = {layout.name: layout for layout in (RGBA, BRAILLE)}


@dataclass(frozen=True)
class Bounds:
    """Clamps the perception, the update and an updated cell's new state to [low, high]."""

    low: float
    high: float
    hidden: float  # The upper bound of the hidden activations.

    def __post_init__(self) -> None:
        check_range("the low bound", self.low, -limits.MAX_RULE_MAGNITUDE, 0)
        check_range("the high bound", self.high, 0, limits.MAX_RULE_MAGNITUDE)
        check_range("the hidden bound", self.hidden, 0, limits.MAX_RULE_MAGNITUDE)


@dataclass(frozen=True)
class Rule:
    """An automaton's architecture: everything but its weights. The default is the moss's.

    The update network's input is each filter applied to every channel, then the positional
    encoding. The field names are also the keys of a rule file, and of a model file's `rule`.

    Attributes:
        layout: "rgba" (channels 0–2 are premultiplied RGB) or "braille" (0–7 are dots).
        filters: `Filter`s, or names such as "value", "sobel_x/8" and "laplacian/16 at 3". Or
            "learned", for any 3×3 kernels: the nine neighbours, row by row.
        frequencies: Sinusoidal positional encoding: sin fx, cos fx, sin fy and cos fy for each.
        ramps: Whether there is a linear positional encoding: y, then x.
        hidden: The width of the hidden layer, or a tuple of up to three widths.
        channels: The number of values in a cell, up to 32.
        edge: The filters' padding: "zero", "wrap" or "repeat".
        alive_mask: Whether only the neighbours of alive cells update. The alive value is the
            channel after the visible ones. Without a mask there are no seed cells.
        bounds: The `Bounds` that clamp each stage of the step, or None.
        noise: Initial and damaged cells are uniform in ±noise / 2.
        fire_rate: The probability that an eligible cell updates in a step.
        gain: A cell's colour is channel × gain + offset.
        offset: See `gain`.
        activation: "relu", "leaky_relu", "tanh" or "sine".
        negative_slope: The slope of "leaky_relu" below zero.
        seed_cell: A seed's value in each channel. The default is 0 if visible, and otherwise 1.
        mask_edge: The alive mask's padding: "zero" or "wrap".
        perception_scales: 2 averages the perception with that of the grid at half resolution.
        decoder: The `Decoder` that draws the state, or None to draw the visible channels.
    """

    layout: Layout = RGBA
    filters: tuple[Filter, ...] = GRADIENT_FILTERS
    frequencies: tuple[float, ...] = ()
    ramps: bool = False
    hidden: HiddenSizes = 64
    channels: int = 16
    edge: PaddingMode = "zero"
    alive_mask: bool = True
    bounds: Bounds | None = None
    noise: float = 0.0
    fire_rate: float = 0.5
    gain: float = 1.0
    offset: float = 0.0
    activation: Activation = "relu"
    negative_slope: float = 0.01
    seed_cell: tuple[float, ...] | None = None
    mask_edge: MaskPaddingMode = "zero"
    perception_scales: int = 1
    decoder: Decoder | None = None

    def __post_init__(self) -> None:
        """Normalize the fields, so that equal rules compare equal, and validate them."""
        layout = self.layout
        if not isinstance(layout, Layout):
            layout = get_option("layout", layout, LAYOUTS)
        min_channels = layout.visible_channel_count + bool(self.alive_mask)
        normalized_fields = {
            "layout": layout,
            "filters": parse_filters(self.filters),
            "frequencies": _validate_numbers("frequencies", self.frequencies),
            "hidden": validate_hidden_sizes("the rule", self.hidden, limits.MAX_HIDDEN_UNITS),
            "channels": validate_int(
                "the number of channels", self.channels, min_channels, limits.MAX_CHANNELS
            ),
            "perception_scales": validate_int("perception_scales", self.perception_scales, 1, 2),
        }
        if self.seed_cell is not None:
            normalized_fields["seed_cell"] = _validate_numbers("seed_cell", self.seed_cell)
        for name, value in normalized_fields.items():
            object.__setattr__(self, name, value)
        self._check_values()
        self._check_perception()

    def _check_values(self) -> None:
        check_literal("edge", self.edge, PaddingMode)
        check_literal("mask_edge", self.mask_edge, MaskPaddingMode)
        check_literal("activation", self.activation, Activation)
        magnitude = limits.MAX_RULE_MAGNITUDE
        check_range("the noise level", self.noise, 0, magnitude)
        for name in ("fire_rate", "negative_slope"):
            check_range(name, getattr(self, name), 0, 1)
        for name in ("gain", "offset"):
            check_range(name, getattr(self, name), -magnitude, magnitude)
        for name, expected_type in (("bounds", Bounds), ("decoder", Decoder)):
            if not isinstance(value := getattr(self, name), expected_type | None):
                raise NcaError(f"{name} must be a {expected_type.__name__}, not {value!r:.40}")
        if self.seed_cell is not None and len(self.seed_cell) != self.channels:
            raise NcaError(f"seed_cell must have {self.channels} values, one for each channel")
        if self.decoder and self.layout != RGBA:
            raise NcaError(f"a decoder needs the layout rgba, not {self.layout.name}")

    def _check_perception(self) -> None:
        check_range("the number of frequencies", len(self.frequencies), 0, limits.MAX_FREQUENCIES)
        check_range("the number of filters", len(self.filters), 1, limits.MAX_FILTERS)
        tap_count = sum(len(filter_.taps) for filter_ in self.filters)
        check_range("the number of taps", tap_count, 1, limits.MAX_TAPS)
        rotated_filters = (filter_.rotate_90() for filter_ in self.filters if filter_.is_gradient)
        offsets = {tap[:2] for filter_ in (*self.filters, *rotated_filters) for tap in filter_.taps}
        check_range("the number of distinct tap offsets", len(offsets), 1, limits.MAX_NEIGHBORS)
        if self.perception_scales > 1 and self.kernel_radius > 1:
            raise NcaError("two perception scales need filters of at most 3×3 cells")

    @property
    def perception_size(self) -> int:
        """The number of network inputs that come from the filters."""
        return self.channels * len(self.filters)

    @property
    def input_size(self) -> int:
        """The number of network inputs, including the positional encoding."""
        return self.perception_size + 4 * len(self.frequencies) + 2 * self.ramps

    @property
    def has_positional_encoding(self) -> bool:
        return self.input_size > self.perception_size

    @property
    def update_network(self) -> NetworkSpec:
        """The architecture of the network from a cell's inputs to the change of its channels."""
        sizes = self.input_size, *get_hidden_sizes(self.hidden), self.channels
        max_activation = self.bounds.hidden if self.bounds else None
        return NetworkSpec(sizes, self.activation, self.negative_slope, max_activation)

    @property
    def decoder_network(self) -> NetworkSpec | None:
        """The architecture of the decoder's network, or None if there is no decoder."""
        if not (decoder := self.decoder):
            return None
        input_size = decoder.position_size + self.channels
        output_size = decoder.output_size * (2 if decoder.is_pair else 1)
        sizes = input_size, *get_hidden_sizes(decoder.hidden), output_size
        return NetworkSpec(sizes, decoder.activation, self.negative_slope)

    @property
    def is_lit(self) -> bool:
        """Whether the decoder draws a surface that needs a light, instead of colours."""
        return self.decoder is not None and self.decoder.outputs == "pbr"

    @property
    def has_soft_mask(self) -> bool:
        """Whether the decoder's alpha gives the outline, so that alive cells can be transparent."""
        return self.alive_mask and self.decoder is not None and self.decoder.mask == "soft"

    @property
    def multiply_count(self) -> int:
        """Multiplications per cell update, excluding the precomputed positional term."""
        network = self.update_network
        return network.weight_count - network.sizes[1] * (self.input_size - self.perception_size)

    @property
    def kernel_radius(self) -> int:
        """The largest radius of any filter, in cells."""
        return max(filter_.radius for filter_ in self.filters)

    def make_seed_cell(self) -> FloatArray:
        """Return a seed cell's state: `seed_cell`, or 0 in the visible channels and else 1."""
        if self.seed_cell:
            return np.array(self.seed_cell, np.float32)
        return (np.arange(self.channels) >= self.layout.visible_channel_count).astype(np.float32)

    def get_alive_mask(self, state: FloatArray) -> Mask:
        """Return the alive cells of `state`. All cells are alive if `alive_mask` is false."""
        if self.alive_mask:
            return self.layout.get_alive_mask(state)
        return np.ones(state.shape[:-1], bool)

    def encode_axis_positions(self, axis: int, length: int) -> FloatArray:
        """Return the positional encoding of `length` columns (`axis` 0) or rows (`axis` 1).

        The features of the other axis are zero.
        """
        phase = np.outer(np.linspace(-1, 1, length), self.frequencies)
        sinusoids, ramps = np.zeros((*phase.shape, 2, 2)), np.zeros((length, 2))
        sinusoids[:, :, axis] = np.stack([np.sin(phase), np.cos(phase)], axis=-1)
        ramps[:, 1 - axis] = 2 * (np.arange(length) + 0.5) / length - 1
        features = sinusoids.reshape(length, -1), ramps[:, : 2 * self.ramps]
        return np.hstack(features, dtype=np.float32)

    def encode_positions(self, grid: Size) -> FloatArray:
        """Return the positional encoding of every cell: (height, width, features)."""
        width, height = grid
        return self.encode_axis_positions(0, width) + self.encode_axis_positions(1, height)[:, None]


def _validate_numbers(name: str, values: Iterable[float]) -> tuple[float, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise NcaError(f"{name} must be a list of numbers, not {values!r:.40}")
    values = tuple(values)
    for value in values:
        check_range(name, value, -limits.MAX_RULE_MAGNITUDE, limits.MAX_RULE_MAGNITUDE)
    return tuple(map(float, values))


def compute_fire_rates(width: int, wind: float, fire_rate: float) -> FloatArray:
    """Return the update probability of `width` columns. `wind`, in [-1, 1], sets its slope."""
    rates = fire_rate + WIND_STRENGTH * wind * np.linspace(-1, 1, width)
    return rates.clip(0, 1).astype(np.float32)


def make_damage_mask(
    layout: Layout,
    grid: Size,
    x: float,
    y: float,
    radius: float,
    to: tuple[float, float] | None = None,
) -> Mask:
    """Return the cells within `radius` of (x, y), or of the segment from (x, y) to `to`.

    Positions are in cells. `radius` is in cell widths, so the mask is circular on screen. The
    result has shape (height, width).
    """
    row_indices, column_indices = np.ogrid[: grid[1], : grid[0]]
    dx, dy = column_indices - x, (row_indices - y) * layout.cell_aspect
    if to is not None:
        segment_x, segment_y = to[0] - x, (to[1] - y) * layout.cell_aspect
        squared_length = max(segment_x**2 + segment_y**2, 1e-12)
        fraction = ((dx * segment_x + dy * segment_y) / squared_length).clip(0, 1)
        dx, dy = dx - fraction * segment_x, dy - fraction * segment_y
    return np.asarray(dx**2 + dy**2 <= radius**2)
