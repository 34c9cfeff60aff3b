"""Upgrades a native model document from format version 1 to version 2."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from nca_viewer import limits
from nca_viewer.model.filters import KernelName, make_filter
from nca_viewer.presets import PRESETS


class FilterRecord(Struct):
    kernel: KernelName
    distance: Annotated[int, Meta(ge=1, le=limits.MAX_KERNEL_RADIUS)]


class RuleRecord(Struct):
    layout: str
    filters: Annotated[list[FilterRecord], Meta(max_length=limits.MAX_FILTERS)]
    frequencies: list[float]
    hidden: int


class LayerRecord(Struct):
    weights: bytes


class ModelRecord(Struct):
    view: str
    rule: RuleRecord
    layers: tuple[LayerRecord, LayerRecord]
    kind: str | None = None
    target: str | None = None


def upgrade_document(document: dict[str, Any]) -> dict[str, Any]:
    """Return the version 2 equivalent of the version 1 `document`."""
    record = msgspec.convert(document, ModelRecord)
    filters = [
        msgspec.to_builtins(make_filter(filter_.kernel, filter_.distance))
        for filter_ in record.rule.filters
    ]
    rule = msgspec.structs.asdict(record.rule) | {"filters": filters}
    upgraded_document = document | {"version": 2, "rule": rule, "kind": _infer_kind(record)}
    if record.target and not any(record.layers[1].weights):  # Version 1's encoding of a photo.
        del upgraded_document["layers"]
    return upgraded_document


def _infer_kind(record: ModelRecord) -> str:
    """Return the stored kind, which was optional, or the one that matches version 1's behaviour."""
    if record.kind in PRESETS:
        return str(record.kind)
    if record.rule.frequencies:
        return "portrait" if record.rule.layout == "braille" else "pixels"
    return "moss" if (record.view, record.rule.layout) == ("tones", "rgba") else "sprite"
