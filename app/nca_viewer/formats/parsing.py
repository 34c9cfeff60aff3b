"""Detects a model file's format and decodes it.

To add a format, write a module with `matches_format` and `decode_models`, and list it here.
"""

import json
import logging
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import msgspec

from nca_viewer import limits
from nca_viewer.errors import NcaError, format_list, sanitize_text
from nca_viewer.formats import (
    cells2pixels,
    distill,
    graph_model,
    growing_json,
    growing_ports,
    native,
    nca_v1,
    published_moss,
    texture_atlas,
    torch_file,
    torch_native,
    torch_texture,
)
from nca_viewer.formats.encoding import format_decode_error
from nca_viewer.formats.explicit_rule import decode_checkpoint
from nca_viewer.formats.file_types import is_torch_file
from nca_viewer.formats.rule_file import RuleDescription
from nca_viewer.formats.unsupported import reject_unsupported_format
from nca_viewer.model.model import ModelSpec

# The first match is used. Several formats have a key `w1`, so the more specific ones are first.
JSON_FORMATS = (
    native,
    nca_v1,
    distill,
    graph_model,
    texture_atlas,
    cells2pixels,
    growing_json,
    published_moss,
)
TORCH_FORMATS = (torch_native, growing_ports, torch_texture)
MAX_LISTED_KEYS = 8

logger = logging.getLogger(__name__)


def parse_models(
    data: bytes, name: str = "model", description: RuleDescription | None = None
) -> list[ModelSpec]:
    """Decode the contents of a model file. `name` is the default for an unnamed model.

    With a `description`, the file must be a torch checkpoint.
    """
    if len(data) > limits.MAX_MODEL_BYTES:
        raise NcaError(f"the file is larger than the limit of {limits.MAX_MODEL_BYTES // 2**20} MB")
    if not data.strip():
        raise NcaError("the file is empty; save or copy it again")
    reject_unsupported_format(data)
    if is_torch_file(data):
        return decode_state_dict(torch_file.read_state_dict(data), name, description)
    try:
        document = json.loads(data)
    except RecursionError as error:
        raise NcaError("the JSON is nested too deeply") from error
    except ValueError as error:
        raise NcaError(
            f"the file is truncated or not JSON ({error}); choose a model file"
        ) from error
    return decode_document(document, name, JSON_FORMATS)


def decode_state_dict(
    state_dict: torch_file.StateDict, name: str, description: RuleDescription | None
) -> list[ModelSpec]:
    """Decode `state_dict` as `description` states, or else by a known layout."""
    if description:
        return [decode_checkpoint(state_dict, name, description)]
    return decode_document(state_dict, name, TORCH_FORMATS)


def decode_document(document: Any, name: str, formats: Sequence[ModuleType]) -> list[ModelSpec]:
    """Decode parsed JSON or a state dict with the first module in `formats` that matches it."""
    for file_format in formats:
        if file_format.matches_format(document):
            try:
                models: list[ModelSpec] = file_format.decode_models(document, name)
            except (msgspec.ValidationError, UnicodeError) as error:
                raise NcaError(f"{format_decode_error(error)}; see docs/formats.md") from error
            if assumed_rule := models[0].assumed_rule:
                logger.warning(
                    "%s does not store its rule; assuming %s", sanitize_text(name), assumed_rule
                )
            return models
    hint = "; `rule` describes your own network" * (formats is TORCH_FORMATS)
    raise NcaError(
        f"the file matches none of the formats in docs/formats.md; "
        f"it has {_summarize_document(document)}{hint}"
    )


def _summarize_document(document: Any) -> str:
    if not isinstance(document, dict):
        return f"a {type(document).__name__}"
    entries = [
        f"{key[:40]} {getattr(value, 'shape', None) or ''}".strip()
        for key, value in document.items()
    ]
    return format_list(entries, MAX_LISTED_KEYS) or "nothing"
