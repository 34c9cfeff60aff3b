"""A multilayer perceptron in torch: the update network, or the decoder.

Its weights are passed as a flat list, which suits optimizers and CUDA graphs: each hidden layer's
matrix with its bias as the last column, then the output layer's matrix, then its bias if any.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from nca_viewer.model.network import NetworkSpec
from nca_viewer.model.weights import Layers


class LayerTensors(NamedTuple):
    """A linear layer."""

    weight: Tensor  # (outputs, inputs)
    bias: Tensor | None = None


def pack_weights(layers: Sequence[LayerTensors]) -> list[Tensor]:
    """Return the flat list of weights for `layers`. A hidden layer without a bias gets zeros."""
    hidden_weights = [
        torch.column_stack([weight, weight.new_zeros(len(weight)) if bias is None else bias])
        for weight, bias in layers[:-1]
    ]
    return hidden_weights + [tensor for tensor in layers[-1] if tensor is not None]


def unpack_weights(spec: NetworkSpec, weights: Sequence[Tensor]) -> list[LayerTensors]:
    """Return each layer as views of the flat list `weights`."""
    hidden_count = len(spec.layer_shapes) - 1
    hidden_layers = [LayerTensors(item[:, :-1], item[:, -1]) for item in weights[:hidden_count]]
    return [*hidden_layers, LayerTensors(*weights[hidden_count:])]


def copy_layers(layers: Layers) -> list[LayerTensors]:
    """Return dequantized copies of a model's `layers`, on the CPU."""
    return [
        LayerTensors(
            torch.tensor(layer.matrix.values),
            None if layer.bias is None else torch.tensor(layer.bias),
        )
        for layer in layers
    ]


class Network:
    """Applies the layers of `spec` to the last axis of a tensor."""

    def __init__(self, spec: NetworkSpec, weights: Sequence[Tensor]) -> None:
        self.spec, self.layers = spec, unpack_weights(spec, weights)

    def __call__(self, inputs: Tensor) -> Tensor:
        return self.apply_later_layers(F.linear(inputs, *self.layers[0]))

    def apply_later_layers(self, values: Tensor) -> Tensor:
        """Return the outputs, given the first layer's pre-activations, which may be overwritten."""
        for layer in self.layers[1:]:
            values = F.linear(self.activate(values), *layer)
        return values

    def activate(self, values: Tensor) -> Tensor:
        """Apply the activation function. All but the sine overwrite `values`."""
        match self.spec.activation:
            case "relu":
                values = values.relu_()
            case "leaky_relu":
                values = F.leaky_relu_(values, self.spec.negative_slope)
            case "tanh":
                values = values.tanh_()
            case "sine":
                values = values.sin()
        upper_bound = self.spec.max_activation
        return values if upper_bound is None else values.clamp(max=upper_bound)
