"""A Growing NCA's state dict as JSON: an object that maps tensor names to nested lists."""

from contextlib import suppress
from typing import Any

import numpy as np

from nca_viewer.formats import growing_ports
from nca_viewer.formats.growing_ports import INTERLEAVED, WRAPPING_FIELDS, Port
from nca_viewer.formats.torch_file import StateDict
from nca_viewer.model.model import ModelSpec

JSON_PORTS = growing_ports.TORCH_PORTS | {
    "fc0.weight": Port("IvanLudvig", INTERLEAVED, rule_fields=WRAPPING_FIELDS)
}


def matches_format(document: Any) -> bool:
    """Return whether the parsed JSON's lists have the shapes of a Growing NCA."""
    return isinstance(document, dict) and growing_ports.matches_format(_read_tensors(document))


def decode_models(document: Any, name: str) -> list[ModelSpec]:
    """Decode the file's one growing model, and name it `name`."""
    return growing_ports.decode_models(_read_tensors(document), name, JSON_PORTS)


def _read_tensors(document: dict[str, Any]) -> StateDict:
    """Convert each number and each rectangular list of numbers. Any other value is metadata."""
    tensors = {}
    for key, value in document.items():
        with suppress(ValueError, TypeError, OverflowError):
            tensors[key] = np.array(value, float)
    return tensors
