"""Finds the linear layers and the convolution kernels in a state dict with arbitrary keys."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from nca_viewer.errors import NcaError, format_list
from nca_viewer.formats.encoding import validate_finite
from nca_viewer.formats.torch_file import StateDict, reshape_to_matrix


@dataclass(frozen=True, eq=False)
class LinearMap:
    """A matrix (outputs, inputs), or a kernel (outputs, inputs, rows, columns), and its bias."""

    key: str
    weights: np.ndarray
    bias: np.ndarray | None

    @property
    def is_kernel(self) -> bool:
        return self.weights.ndim == 4

    def __str__(self) -> str:
        return f"{self.key[:60]} {self.weights.shape}"


def find_linear_maps(
    state_dict: StateDict, ignored_keys: Collection[str]
) -> tuple[list[LinearMap], list[str]]:
    """Return the maps in the order of `state_dict`, and the keys of all other tensors."""
    # `extract_state_dict` stores what is not a tensor, such as an epoch, as float64.
    tensors = {
        key: value
        for key, value in state_dict.items()
        if value.dtype == np.float32 and key not in ignored_keys
    }
    linear_maps, unused_keys = [], list(tensors)
    for key, value in tensors.items():
        if (weights := _reshape_weights(key, value)) is None:
            continue
        unused_keys.remove(key)
        bias_key, bias = key.removesuffix("weight") + "bias", None
        if bias_key in unused_keys and tensors[bias_key].shape == weights.shape[:1]:
            unused_keys.remove(bias_key)
            bias = validate_finite(bias_key, tensors[bias_key])
        linear_maps.append(LinearMap(key, validate_finite(key, weights), bias))
    return linear_maps, unused_keys


def _reshape_weights(key: str, value: np.ndarray) -> np.ndarray | None:
    """Return `value` as a matrix or a kernel, or None if it is neither."""
    if value.ndim < 2 or not value.size or "parametrizations" in key:
        return None
    if key.endswith("weight") and set(value.shape[2:]) <= {1}:
        return reshape_to_matrix(value)
    side = value.shape[-1]
    if value.ndim > 4 or value.shape[-2] != side or side % 2 == 0 or side == 1:
        return None
    return value if value.ndim == 4 else value.reshape(-1, 1, side, side)


def format_maps(linear_maps: list[LinearMap]) -> str:
    """List the keys and shapes of `linear_maps` for an error message."""
    return format_list(linear_maps, max_count=10) or "no layers"


def split_decoder(
    linear_maps: list[LinearMap], decoder_shapes: list[tuple[int, int]]
) -> tuple[list[LinearMap], list[LinearMap]]:
    """Return the update network's maps, and the last consecutive ones with `decoder_shapes`."""
    count, shapes = len(decoder_shapes), [item.weights.shape for item in linear_maps]
    for start in range(len(linear_maps) - count, -1, -1):
        if shapes[start : start + count] == decoder_shapes:
            end = start + count
            return linear_maps[:start] + linear_maps[end:], linear_maps[start:end]
    raise NcaError(
        f"the rule's decoder needs weights of shapes {', '.join(map(str, decoder_shapes))}, "
        f"but the state dict has {format_maps(linear_maps)}"
    )
