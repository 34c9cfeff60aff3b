"""The JSON of Cells2Pixels: an update network and a decoder, for one model or for many."""

from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from nca_viewer import limits
from nca_viewer.errors import NcaError, check_range
from nca_viewer.formats.encoding import decode_array, make_float_layer
from nca_viewer.formats.model_factory import GRAY_PALETTE, make_model_spec
from nca_viewer.model.decoder import Decoder
from nca_viewer.model.model import Model, ModelSpec
from nca_viewer.model.rule import Rule
from nca_viewer.model.weights import Layer
from nca_viewer.presets.texture import make_texture_filters

Length = Annotated[int, msgspec.Meta(ge=1, le=4096)]

OUTPUT_WEIGHT_KEY = "nca.w2.weight.T"
DECODER_LAYER_NAMES = (*(f"lppn.net.{index}.linear" for index in range(3)), "lppn.net.3")
TENSOR_KEYS = {OUTPUT_WEIGHT_KEY} | {
    f"{name}.{part}" for name in ("nca.w1", *DECODER_LAYER_NAMES) for part in ("weight", "bias")
}
SINE_FREQUENCY = 10  # Its decoder's activation is sin(10 x), and ours is sin(x).

# The offset only colours the cells beneath the decoder's image.
TEXTURE_RULE = Rule(filters=make_texture_filters(1), edge="wrap", alive_mask=False, offset=0.5)
RULES_BY_OUTPUT_SIZE = {  # Of the decoder. Each model sets its own channels and layer widths.
    3: replace(TEXTURE_RULE, edge="repeat", ramps=True, decoder=Decoder("rgb")),
    4: replace(TEXTURE_RULE, alive_mask=True, decoder=Decoder("rgba")),
    9: replace(TEXTURE_RULE, decoder=Decoder("pbr", position="ramps")),
}


class TensorRecord(msgspec.Struct):
    shape: Annotated[tuple[Length, ...], msgspec.Meta(min_length=1, max_length=2)]
    dtype: Literal["float32"]
    data64: bytes


Tensors = dict[str, TensorRecord]


def matches_format(document: Any) -> bool:
    """Return whether the parsed JSON is one model's tensors, or maps names to such objects."""
    return isinstance(document, dict) and any(map(_is_model, [document, *document.values()]))


def decode_models(document: Any, name: str) -> list[ModelSpec]:
    """Decode every model. `name` is for a file of one model, and replaces an empty model name."""
    if _is_model(document):
        return [_decode_model(document, name)]
    check_range("the number of models", len(document), 1, limits.MAX_MODELS)
    models: list[ModelSpec] = []
    for model_name, model_document in document.items():
        try:
            models.append(_decode_model(model_document, model_name or name))
        except (NcaError, msgspec.ValidationError) as error:
            raise type(error)(f"in the model {model_name!r:.60}: {error}") from error
    return models


def _is_model(document: Any) -> bool:
    return isinstance(document, dict) and OUTPUT_WEIGHT_KEY in document


def _decode_model(document: Any, name: str) -> Model:
    tensors = msgspec.convert(document, Tensors)
    if unknown_keys := tensors.keys() - TENSOR_KEYS:
        raise NcaError(f"unknown tensor {min(unknown_keys):.60}, which may be part of the network")
    hidden_size, input_size = _get_matrix_shape(tensors, "nca.w1.weight")
    *decoder_sizes, output_size = (
        _get_matrix_shape(tensors, f"{layer_name}.weight")[0] for layer_name in DECODER_LAYER_NAMES
    )
    if output_size not in RULES_BY_OUTPUT_SIZE:
        raise NcaError(f"the decoder has {output_size} outputs, not 3 (RGB), 4 (RGBA) or 9 (PBR)")
    rule = _make_rule(output_size, input_size, hidden_size, tuple(decoder_sizes))
    output_weights = _decode_tensor(tensors, OUTPUT_WEIGHT_KEY, (hidden_size, rule.channels)).T
    layers = (
        _decode_layer(tensors, "nca.w1", (hidden_size, rule.input_size)),
        make_float_layer(OUTPUT_WEIGHT_KEY, output_weights),
    )
    assert rule.decoder_network
    factors = SINE_FREQUENCY, SINE_FREQUENCY, SINE_FREQUENCY, 1
    shapes = rule.decoder_network.layer_shapes
    decoder_layers = tuple(
        _decode_layer(tensors, layer_name, shape, factor)
        for layer_name, shape, factor in zip(DECODER_LAYER_NAMES, shapes, factors, strict=True)
    )
    spec = replace(make_model_spec(name, rule), palette=GRAY_PALETTE)
    return spec.with_layers(layers, decoder_layers)


@lru_cache  # A combined file has hundreds of models with one rule.
def _make_rule(
    output_size: int, input_size: int, hidden_size: int, decoder_sizes: tuple[int, ...]
) -> Rule:
    rule = RULES_BY_OUTPUT_SIZE[output_size]
    assert rule.decoder
    channel_count = input_size // 4 - rule.ramps  # The two ramps are padded to four inputs.
    decoder = replace(rule.decoder, hidden=decoder_sizes)
    return replace(rule, channels=channel_count, hidden=hidden_size, decoder=decoder)


def _get_matrix_shape(tensors: Tensors, key: str) -> tuple[int, ...]:
    if key not in tensors or len(tensors[key].shape) != 2:
        raise NcaError(f"the matrix {key} is missing")
    return tensors[key].shape


def _decode_layer(tensors: Tensors, name: str, shape: tuple[int, int], factor: float = 1) -> Layer:
    """Return the layer `name`, of `shape` (outputs, inputs), multiplied by `factor`."""
    weights = _decode_tensor(tensors, f"{name}.weight", shape)
    bias = _decode_tensor(tensors, f"{name}.bias", shape[:1])
    return make_float_layer(name, factor * weights, factor * bias)


def _decode_tensor(tensors: Tensors, key: str, shape: tuple[int, ...]) -> np.ndarray:
    """Return the tensor `key` of `shape`. Its last axis is stored padded to a multiple of four."""
    padded_shape = (*shape[:-1], -(-shape[-1] // 4) * 4)
    if key not in tensors or tensors[key].shape != padded_shape:
        raise NcaError(f"the tensor {key} is missing, or its shape is not {list(padded_shape)}")
    return decode_array(key, tensors[key].data64, "float32", padded_shape)[..., : shape[-1]]
