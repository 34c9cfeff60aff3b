"""Detects the state dict of a `to_torch` module, which cannot be loaded without its rule."""

from nca_viewer.errors import NcaError
from nca_viewer.formats.torch_file import StateDict
from nca_viewer.model.model import ModelSpec


def matches_format(state_dict: StateDict) -> bool:
    """Return whether `state_dict` has the layers `first` and `second`."""
    return {"first.weight", "second.weight"} <= state_dict.keys()


def decode_models(state_dict: StateDict, name: str) -> list[ModelSpec]:
    """Always raise an `NcaError` that explains how to convert the weights."""
    raise NcaError(
        "the file has the weights of a to_torch module, but not its rule; pass `rule`, or load "
        "them into that module and call save_model(from_torch(module), path)"
    )
