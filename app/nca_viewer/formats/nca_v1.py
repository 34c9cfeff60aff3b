"""The "nca-v1" JSON of Aurumdev952's Growing NCA port, whose specification fixes the rule."""

from dataclasses import replace
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from nca_viewer import limits
from nca_viewer.errors import NcaError
from nca_viewer.formats.encoding import HiddenSize, decode_vector, make_float_layers
from nca_viewer.formats.model_factory import make_growing_model
from nca_viewer.formats.native import GridSide
from nca_viewer.model.model import ModelSpec
from nca_viewer.model.rule import ALIVE_THRESHOLD


class ModelRecord(msgspec.Struct):
    w1: list[float]
    b1: list[float]
    w2: list[float]
    grid: GridSide
    name: str = ""
    channels: Annotated[int, Meta(ge=1, le=limits.MAX_CHANNELS)] = 16
    hidden: HiddenSize = 128
    fire_rate: float = 0.5
    alive_threshold: float = ALIVE_THRESHOLD


def matches_format(document: Any) -> bool:
    """Return whether the parsed JSON declares this format."""
    return isinstance(document, dict) and document.get("format") == "nca-v1"


def decode_models(document: Any, name: str) -> list[ModelSpec]:
    """Decode the file's one growing model. `name` is used if it has none."""
    record = msgspec.convert(document, ModelRecord)
    if abs(record.alive_threshold - ALIVE_THRESHOLD) > 1e-6:
        raise NcaError(f"alive_threshold must be {ALIVE_THRESHOLD}, not {record.alive_threshold}")
    hidden_size, channel_count, side = record.hidden, record.channels, record.grid
    layers = make_float_layers(
        decode_vector("w1", record.w1, hidden_size * 3 * channel_count).reshape(hidden_size, -1),
        decode_vector("b1", record.b1, hidden_size),
        decode_vector("w2", record.w2, channel_count * hidden_size).reshape(channel_count, -1),
    )
    model = make_growing_model(record.name or name, layers, fire_rate=record.fire_rate)
    return [replace(model, grid=(side, side), seeds=((side // 2, side // 2),))]
