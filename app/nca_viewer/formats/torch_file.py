"""Reads the tensors of a `torch.save` file as NumPy arrays, without executing pickled code."""

import io
import re
import warnings
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from nca_viewer import limits
from nca_viewer.errors import NcaError, format_error, require_extra

StateDict = dict[str, np.ndarray]

WRAPPER_PREFIX = re.compile(r"\A((module|_orig_mod)\.)+")  # DataParallel and torch.compile.
CHECKPOINT_KEYS = ("state_dict", "model_state_dict", "model")
# A checkpoint often stores its loss as a NumPy scalar.
NUMPY_SCALAR_GLOBALS: list[Any] = [
    np.float64(0).__reduce__()[0],
    np.dtype,
    *(type(np.dtype(code)) for code in "fdlq"),
]
SAVE_HINT = "save only the weights, with torch.save(model.state_dict(), path)"


def read_state_dict(data: bytes) -> StateDict:
    """Load the file contents `data` with `weights_only=True`, and return its state dict."""
    with require_extra("train", "a torch file"):
        import torch

    try:
        if data.startswith(b"PK"):
            entries = zipfile.ZipFile(io.BytesIO(data)).infolist()
            if sum(entry.file_size for entry in entries) > limits.MAX_MODEL_BYTES:
                raise ValueError(
                    f"the uncompressed size exceeds {limits.MAX_MODEL_BYTES // 2**20} MB"
                )
        with (
            warnings.catch_warnings(action="ignore"),
            torch.serialization.safe_globals(NUMPY_SCALAR_GLOBALS),
        ):
            contents = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except Exception as error:  # zipfile, pickle and torch raise different types.
        if global_match := re.search(r"GLOBAL (\S+)", str(error)):
            cause = (
                f"the file contains a pickled module or object ({global_match[1]}), which is code"
            )
        elif "TorchScript" in str(error):
            cause = "the file is a TorchScript program"
        elif "weights_only" in str(error):
            cause = "the file is corrupt, or has a pickle_protocol that torch cannot read safely"
        else:
            cause = f"the file is truncated or not a torch file ({format_error(error)[:90]})"
        raise NcaError(f"{cause}; {SAVE_HINT}") from error
    return extract_state_dict(contents)


def extract_state_dict(contents: Any) -> StateDict:
    """Convert a state dict, or the one nested in a checkpoint, to NumPy arrays."""
    import torch

    if not isinstance(contents, Mapping):
        raise NcaError(f"expected a state dict, not a {type(contents).__name__}; {SAVE_HINT}")
    nested_dicts = [
        contents[key] for key in CHECKPOINT_KEYS if isinstance(contents.get(key), Mapping)
    ]
    if not any(str(key).endswith("weight") for key in contents):
        nested_dicts = nested_dicts or _find_only_state_dict(contents)
    state_dict = {}
    top_level_entries = {key: contents[key] for key in ("noise_level",) if key in contents}
    entries = top_level_entries | dict(nested_dicts[0] if nested_dicts else contents)
    for key, value in entries.items():
        if not isinstance(value, torch.Tensor):
            state_dict[str(key)] = np.array(
                value if isinstance(value, int | float | np.number) else np.nan, float
            )
        elif (
            value.layout != torch.strided or value.is_meta or value.numel() > limits.MAX_MODEL_BYTES
        ):
            raise NcaError(
                f"{key} must be a dense tensor with data, of at most "
                f"{limits.MAX_MODEL_BYTES:,} elements"
            )
        else:
            state_dict[WRAPPER_PREFIX.sub("", str(key))] = value.detach().cpu().float().numpy()
    return _apply_pruning_masks(state_dict)


def _find_only_state_dict(checkpoint: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Return the value of `checkpoint` that has weights, in a list, if there is exactly one."""
    state_dicts = [
        value
        for value in checkpoint.values()
        if isinstance(value, Mapping) and any(str(key).endswith(".weight") for key in value)
    ]
    return state_dicts if len(state_dicts) == 1 else []


def _apply_pruning_masks(state_dict: StateDict) -> StateDict:
    """Multiply NAME_orig by NAME_mask, the factors in which torch.nn.utils.prune stores NAME."""
    masked_dict, mask_keys = {}, set()  # Keeps the order, which is that of the layers.
    for key, value in state_dict.items():
        name = key.removesuffix("_orig")
        mask = state_dict.get(f"{name}_mask")
        if name != key and mask is not None and mask.shape == value.shape:
            masked_dict[name] = value * mask
            mask_keys.add(f"{name}_mask")
        else:
            masked_dict[key] = value
    return {key: value for key, value in masked_dict.items() if key not in mask_keys}


def matches_keys(state_dict: StateDict, matrix_keys: set[str], optional_keys: set[str]) -> bool:
    """Return whether `state_dict` has all `matrix_keys`, and no other tensors but `optional_keys`.

    Any other tensor might be part of the network. Scalars, such as an epoch, are ignored.
    """
    tensor_keys = {key for key, value in state_dict.items() if value.size != 1}
    shapes = [state_dict[key].shape for key in matrix_keys & state_dict.keys()]
    are_matrices = all(len(shape) > 1 and shape[2:] in ((), (1, 1)) for shape in shapes)
    return (
        len(shapes) == len(matrix_keys)
        and are_matrices
        and tensor_keys <= matrix_keys | optional_keys
    )


def reshape_to_matrix(weights: np.ndarray) -> np.ndarray:
    """Reshape the weights of a linear layer or a 1×1 convolution to (outputs, inputs)."""
    return weights.reshape(weights.shape[:2])
