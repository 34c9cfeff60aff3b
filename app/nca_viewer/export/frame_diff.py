"""Finds the pixels that differ from the previous frame, so that an animation stores only those."""

import numpy as np
from numpy.typing import ArrayLike

from nca_viewer.model.rule import Mask


class FrameDiff:
    """Compares each frame with the previous one. Every pixel of the first counts as changed."""

    def __init__(self) -> None:
        self._previous_pixels: np.ndarray | None = None

    def extract_changes(self, frame: np.ndarray) -> tuple[tuple[int, int], np.ndarray, Mask]:
        """Crop a uint8 RGBA `frame` to the bounding box of its changes.

        Returns the box's (left, top), which are even, its pixels, and its mask of changed pixels.
        """
        pixels, previous_pixels = frame.view(np.uint32)[..., 0], self._previous_pixels
        changed_mask = (
            np.ones(pixels.shape, bool) if previous_pixels is None else pixels != previous_pixels
        )
        self._previous_pixels = pixels
        top, bottom = _get_span(changed_mask.any(axis=1))
        left, right = _get_span(changed_mask[top:bottom].any(axis=0))
        return (left, top), frame[top:bottom, left:right], changed_mask[top:bottom, left:right]


def _get_span(mask: ArrayLike) -> tuple[int, int]:
    """Return a non-empty index range with an even start that contains every true element."""
    indices = np.flatnonzero(mask)
    return (int(indices[0]) & ~1, int(indices[-1]) + 1) if len(indices) else (0, 1)
