"""The trainable weights of a model, and their quantization."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nca_viewer.model.model import Model, ModelSpec
from nca_viewer.model.network import NetworkSpec
from nca_viewer.model.weights import Layer, Layers, Precision, QuantizedMatrix
from nca_viewer.nn.network import LayerTensors, copy_layers, pack_weights, unpack_weights


class Weights(NamedTuple):
    """The flat lists that nn/network.py describes, for both networks of a rule."""

    update: list[Tensor]
    decoder: list[Tensor]  # Empty if the rule has no decoder.

    @classmethod
    def from_model(cls, model: Model, device: str) -> "Weights":
        """Return float32 copies of the weights of `model`."""
        packed_lists = (
            pack_weights(copy_layers(layers)) if layers else []
            for layers in (model.layers, model.decoder_layers)
        )
        return cls(*([tensor.to(device) for tensor in tensors] for tensors in packed_lists))

    @property
    def tensors(self) -> list[Tensor]:
        return self.update + self.decoder

    def export_model(self, spec: ModelSpec, precision: Precision) -> Model:
        """Return `spec` with these weights at `precision`. A decoder has at least 16 bits."""
        layers = _export_layers(spec.rule.update_network, self.update, precision)
        if not (decoder_network := spec.rule.decoder_network):
            return spec.with_layers(layers)
        precision = "float16" if precision == "int8" else precision
        return spec.with_layers(layers, _export_layers(decoder_network, self.decoder, precision))

    def fake_quantize(self, update_network: NetworkSpec) -> "Weights":
        """Round the update network as int8 export does, with straight-through gradients."""
        layers = []
        for weight, bias in unpack_weights(update_network, self.update):
            scales = weight.detach().abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            rounding_error = ((weight / scales).round() * scales - weight).detach()
            layers.append(LayerTensors(weight + rounding_error, bias))
        return Weights(pack_weights(layers), self.decoder)


def _export_layers(network: NetworkSpec, weights: Sequence[Tensor], precision: Precision) -> Layers:
    bias_type = torch.float32 if precision == "float32" else torch.float16
    return tuple(
        Layer(
            QuantizedMatrix.quantize(np.array(weight.numpy(), order="C"), precision),
            None if bias is None else bias.to(bias_type).numpy().astype(np.float32),
        )
        for weight, bias in unpack_weights(network, [item.detach().cpu() for item in weights])
    )
