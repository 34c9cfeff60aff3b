"""The regions of a settling image that can differ between consecutive frames of an animation.

A settled cell displays the target image regardless of its state, and nearly all cells soon settle.
"""

from collections.abc import Iterator

import numpy as np

from nca_viewer.engine.gl import Box
from nca_viewer.engine.state_textures import Point
from nca_viewer.model.rule import Mask, Size

BLOCK_PIXELS = 16  # The side of a block, in image pixels.


def find_runs(mask: Mask) -> Iterator[tuple[int, int, int]]:
    """Return (row, first column, end column) for each horizontal run of true values in `mask`."""
    rows, edges = np.diff(mask, prepend=False, append=False).nonzero()
    return zip(rows[::2].tolist(), edges[::2].tolist(), edges[1::2].tolist(), strict=True)


class DirtyRects:
    """Tracks the blocks that have an unsettled cell in the current or the previous frame."""

    def __init__(self, pixels_per_cell: Size) -> None:
        self._block_cells = BLOCK_PIXELS // pixels_per_cell[0], BLOCK_PIXELS // pixels_per_cell[1]
        self._previous_blocks: Mask | None = None
        self._boxes: list[Box] | None = None

    def record_frame(self, unsettled_mask: Mask) -> None:
        """Call once per frame, with a (height, width) mask of the cells not fully settled."""
        block_mask = unsettled_mask
        for axis, stride in zip((1, 0), self._block_cells, strict=True):
            block_mask = np.logical_or.reduceat(
                block_mask, np.arange(0, block_mask.shape[axis], stride), axis
            )
        if self._previous_blocks is not None:
            self._boxes = [
                (BLOCK_PIXELS * x, BLOCK_PIXELS * y, BLOCK_PIXELS * (end_x - x), BLOCK_PIXELS)
                for y, x, end_x in find_runs(block_mask | self._previous_blocks)
            ]
        self._previous_blocks = block_mask

    def get_boxes(self, scale: float = 1, origin: Point = (0, 0)) -> list[Box] | None:
        """Return the dirty rectangles, multiplied by `scale` and offset by `origin` pixels.

        None means that a full redraw is required, as it is for any non-integer `scale`.
        """
        if self._boxes is None or scale % 1:
            return None
        integer_scale, left, top = int(scale), int(origin[0]), int(origin[1])
        return [
            (
                left + integer_scale * x,
                top + integer_scale * y,
                integer_scale * width,
                integer_scale * height,
            )
            for x, y, width, height in self._boxes
        ]
