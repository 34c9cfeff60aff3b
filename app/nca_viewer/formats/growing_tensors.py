"""Finds the Growing NCA's network among tensors of any names, by their shapes."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from nca_viewer.formats.encoding import make_float_layers, validate_finite
from nca_viewer.formats.torch_file import StateDict, reshape_to_matrix
from nca_viewer.model.filters import GRADIENT_FILTERS, KERNELS, LEARNED_FILTERS, Filter
from nca_viewer.model.weights import Layers

IDENTITY, SOBEL_X, SOBEL_Y = (np.array(KERNELS[name]) for name in ("value", "sobel_x", "sobel_y"))
# The kernels of GRADIENT_FILTERS, one in each row. They are orthogonal.
STANDARD_BASIS = np.reshape([IDENTITY, SOBEL_X / 8, SOBEL_Y / 8], (3, 9))


@dataclass(frozen=True)
class GrowingTensors:
    """A network of 3C → hidden → C, for C channels, whose input order is not yet known."""

    first_key: str  # The name of the first layer's weights.
    w1: np.ndarray
    b1: np.ndarray | None
    w2: np.ndarray
    b2: np.ndarray | None
    kernels: np.ndarray | None  # (C, 3, 3, 3): each channel's three kernels, if they are stored.

    def fold_kernels(
        self, kernels: np.ndarray, is_interleaved: bool
    ) -> tuple[Layers, tuple[Filter, ...]]:
        """Return layers and filters that equal this network applied to the outputs of `kernels`.

        `kernels` has the shape (3, 3, 3) or (C, 3, 3, 3). The filters are the standard ones,
        which can be rotated, if those can express `kernels`.
        """
        hidden_size, channel_count = len(self.w1), len(self.w2)
        taps = np.broadcast_to(kernels, (channel_count, 3, 3, 3)).reshape(channel_count, 3, 9)
        coefficients = _project_on_standard_basis(validate_finite("the kernels", taps))
        filters = LEARNED_FILTERS if coefficients is None else GRADIENT_FILTERS
        if is_interleaved:
            w1 = self.w1.reshape(hidden_size, channel_count, 3)
        else:
            w1 = self.w1.reshape(hidden_size, 3, channel_count).swapaxes(1, 2)
        w1 = np.einsum("hck,ckf->hfc", w1, taps if coefficients is None else coefficients)
        return make_float_layers(w1.reshape(hidden_size, -1), self.b1, self.w2, self.b2), filters


def find_growing_tensors(state_dict: StateDict) -> GrowingTensors | None:
    """Return the network, or None if it is absent or another tensor might be part of it."""
    matrices = {
        key: reshape_to_matrix(tensor)
        for key, tensor in state_dict.items()
        if tensor.ndim > 1 and tensor.shape[2:] in ((), (1, 1)) and not _is_constant(tensor)
    }
    if len(matrices) != 2:
        return None
    for (first_key, w1), (second_key, w2) in permutations(matrices.items()):
        if w1.size and w1.shape == (w2.shape[1], 3 * len(w2)):
            return _collect_tensors(dict(state_dict), first_key, second_key)
    return None


def _collect_tensors(tensors: StateDict, first_key: str, second_key: str) -> GrowingTensors | None:
    """Remove the two matrices, their biases and the kernels from `tensors`, and check the rest."""
    w1, w2 = (reshape_to_matrix(tensors.pop(key)) for key in (first_key, second_key))
    kernel_key = _find_key(tensors, (w1.shape[1], 1, 3, 3))
    kernels = None if kernel_key is None else tensors.pop(kernel_key).reshape(-1, 3, 3, 3)
    # Two biases may have the same length, so torch's names take precedence.
    b1, b2, kernel_bias = (
        tensors.pop(key.removesuffix("weight") + "bias", None) if key else None
        for key in (first_key, second_key, kernel_key)
    )
    if b1 is None and (key := _find_key(tensors, (len(w1),))):
        b1 = tensors.pop(key)
    if b2 is None and (key := _find_key(tensors, (len(w2),))):
        b2 = tensors.pop(key)
    if kernel_bias is not None:
        if kernel_bias.shape != w1.shape[1:] or (b1 is not None and b1.shape != w1.shape[:1]):
            return None
        b1 = w1 @ kernel_bias + (0 if b1 is None else b1)
    if not all(map(_is_constant, tensors.values())):
        return None
    return GrowingTensors(first_key, w1, b1, w2, b2, kernels)


def _find_key(tensors: StateDict, shape: tuple[int, ...]) -> str | None:
    return next((key for key, tensor in tensors.items() if tensor.shape == shape), None)


def _is_constant(tensor: np.ndarray) -> bool:
    """Return whether `tensor` is a scalar, such as an epoch, or a buffer of standard kernels."""
    if tensor.shape[-2:] == (3, 3):
        return _project_on_standard_basis(tensor.reshape(-1, 9)) is not None
    return tensor.size == 1


def _project_on_standard_basis(taps: np.ndarray) -> np.ndarray | None:
    """Return `taps` (..., 9) as coefficients (..., 3), or None if the basis cannot express them."""
    with np.errstate(all="ignore"):
        coefficients = taps @ STANDARD_BASIS.T / (STANDARD_BASIS**2).sum(axis=1)
        is_exact = np.allclose(coefficients @ STANDARD_BASIS, taps, rtol=0, atol=1e-6)
    return coefficients if is_exact else None
