"""The format of Distill's "Growing Neural Cellular Automata" demo."""

from typing import Any, Literal

import msgspec
import numpy as np

from nca_viewer.formats.encoding import HiddenSize, decode_array, decode_vector, make_float_layers
from nca_viewer.formats.model_factory import make_growing_model
from nca_viewer.model.model import ModelSpec


class LayerRecord(msgspec.Struct):
    data_b64: bytes
    in_ch: HiddenSize
    out_ch: HiddenSize
    type: Literal["uint8", "float32"]
    weight_scale: float
    bias_scale: float


def matches_format(document: Any) -> bool:
    """Return whether the parsed JSON is a list of layers with `data_b64`."""
    return isinstance(document, list) and any(
        isinstance(layer, dict) and "data_b64" in layer for layer in document
    )


def decode_models(document: Any, name: str) -> list[ModelSpec]:
    """Decode the file's one growing model, and name it `name`."""
    hidden_layer, output_layer = msgspec.convert(document, tuple[LayerRecord, LayerRecord])
    layers = make_float_layers(
        *_decode_layer("layer 1", hidden_layer), *_decode_layer("layer 2", output_layer)
    )
    return [make_growing_model(name, layers)]


def _decode_layer(name: str, record: LayerRecord) -> tuple[np.ndarray, np.ndarray]:
    """Return the dequantized weights (outputs, inputs) and bias."""
    data = decode_array(name, record.data_b64, record.type, (record.in_ch + 1, record.out_ch))
    if record.type == "uint8":
        scales = decode_vector(f"{name}'s scales", [record.weight_scale, record.bias_scale], 2)
        row_scales = np.repeat(scales, [record.in_ch, 1])[:, None]
        data = ((data.astype(np.float64) * 2 - 255) / 510 * row_scales).astype(np.float32)
    return data[:-1].T, data[-1]
