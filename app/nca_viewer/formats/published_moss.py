"""The format of the moss that Aaron Pham published on aarnphm.xyz."""

from dataclasses import replace
from typing import Any

import msgspec

from nca_viewer.formats.encoding import HiddenSize, decode_array, decode_vector
from nca_viewer.model.model import ModelSpec
from nca_viewer.model.weights import Layer, QuantizedMatrix
from nca_viewer.presets.moss import MOSS


class ModelRecord(msgspec.Struct, rename="camel"):
    hidden: HiddenSize
    w1: bytes
    w1_scale: list[float]
    b1: list[float]
    w2: bytes
    w2_scale: list[float]


def matches_format(document: Any) -> bool:
    """Return whether the parsed JSON has this format's `w1` or `w1Scale` key."""
    return isinstance(document, dict) and ("w1" in document or "w1Scale" in document)


def decode_models(document: Any, name: str) -> list[ModelSpec]:
    """Decode the file's one moss model, and name it `name`."""
    record = msgspec.convert(document, ModelRecord)
    rule = replace(MOSS.rule, hidden=record.hidden)
    w1 = QuantizedMatrix(
        decode_array("w1", record.w1, "int8", (record.hidden, rule.input_size)),
        decode_vector("w1Scale", record.w1_scale, record.hidden),
    )
    w2 = QuantizedMatrix(
        decode_array("w2", record.w2, "int8", (rule.channels, record.hidden)),
        decode_vector("w2Scale", record.w2_scale, rule.channels),
    )
    layers = Layer(w1, decode_vector("b1", record.b1, record.hidden)), Layer(w2)
    return [MOSS.make_model(name, layers)]
