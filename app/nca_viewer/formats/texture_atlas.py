"""The JSON atlas of Distill's textures, Hexells, DyNCA and NoiseNCA: one weight tile per model."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from nca_viewer import limits
from nca_viewer.errors import NcaError
from nca_viewer.formats.encoding import decode_png, decode_vector, make_float_layers
from nca_viewer.formats.model_factory import make_texture_model
from nca_viewer.model.model import ModelSpec
from nca_viewer.model.rule import Bounds
from nca_viewer.presets.texture import make_texture_filters

Count = Annotated[int, msgspec.Meta(ge=1, le=4096)]

# Distill's player stores every value in 8 bits. Its models overflow without those bounds.
DISTILL_RULE_FIELDS = {
    "filters": make_texture_filters(8),
    "bounds": Bounds(-4 * 127 / 255, 4 * 128 / 255, hidden=2),
    "gain": 0.5,
}
DYNCA_RULE_FIELDS = {"edge": "repeat"}
VIDEO_GRID = 256, 256  # The grid that the video models were trained on.


class LayerRecord(msgspec.Struct):
    shape: tuple[Count, Count]  # (inputs including the bias, outputs)
    layout: tuple[Count, Count]  # (tile columns, tile rows)
    scale: float
    center: float = 127 / 255
    data: str | None = None
    data_flatten: list[float] | None = None
    pos_emb: bool = False
    bias: bool = True


class AtlasRecord(msgspec.Struct):
    model_names: Annotated[list[str], msgspec.Meta(min_length=1, max_length=limits.MAX_MODELS)]
    layers: tuple[LayerRecord, LayerRecord]
    noise_level: float | None = None
    n_perception_scales: Literal[1, 2] = 1  # 2 in DyNCA's video models.


def matches_format(document: Any) -> bool:
    """Return whether the parsed JSON has the atlas's `model_names` key."""
    return isinstance(document, dict) and "model_names" in document


def decode_models(document: Any, name: str) -> list[ModelSpec]:
    """Decode every texture model in the atlas. `name` replaces an empty model name."""
    record = msgspec.convert(document, AtlasRecord)
    hidden_layer, output_layer = record.layers
    rule_fields: dict[str, Any] = DISTILL_RULE_FIELDS if hidden_layer.data else DYNCA_RULE_FIELDS
    if record.noise_level is not None:
        rule_fields = {"noise": record.noise_level, "fire_rate": 1.0}
    model_count = len(record.model_names)
    tiles = zip(
        _decode_tiles("layer 1", hidden_layer, model_count),
        _decode_tiles("layer 2", output_layer, model_count),
        strict=True,
    )
    models = [
        make_texture_model(
            model_name or name,
            make_float_layers(*hidden_tile, *output_tile),
            ramps=hidden_layer.pos_emb,
            perception_scales=record.n_perception_scales,
            **rule_fields,
        )
        for model_name, (hidden_tile, output_tile) in zip(record.model_names, tiles, strict=True)
    ]
    is_video = record.n_perception_scales == 2
    return [replace(model, grid=VIDEO_GRID) if is_video else model for model in models]


def _decode_tiles(
    name: str, layer: LayerRecord, model_count: int
) -> list[tuple[np.ndarray, np.ndarray | None]]:
    """Return the weights (outputs, inputs) and bias of each model's tile."""
    input_count, output_count = layer.shape
    tile_column_count, tile_row_count = layer.layout
    size = tile_column_count * -(-output_count // 4), tile_row_count * input_count
    tile_count = tile_column_count * tile_row_count
    if model_count > tile_count:
        raise NcaError(f"the file names {model_count} models, but {name} has {tile_count} tiles")
    if 16 * size[0] * size[1] > limits.MAX_MODEL_BYTES:
        raise NcaError(f"{name} is larger than the limit of {limits.MAX_MODEL_BYTES // 2**20} MB")
    if layer.data:
        png = msgspec.convert(layer.data.partition(",")[2], bytes)
        values = np.asarray(decode_png(png, size, "RGBA", f"{name}'s image")) / 255
    else:
        values = decode_vector(name, layer.data_flatten or [], 4 * size[0] * size[1])
    with np.errstate(all="ignore"):  # make_float_layers rejects non-finite values.
        values = (values.astype(np.float64) - layer.center) * layer.scale
    tiles = (
        values.reshape(tile_row_count, input_count, tile_column_count, -1)
        .swapaxes(1, 2)
        .reshape(tile_count, input_count, -1)
    )
    return [
        (tile[:-1].T, tile[-1]) if layer.bias else (tile.T, None)
        for tile in tiles[:model_count, :, :output_count]
    ]
