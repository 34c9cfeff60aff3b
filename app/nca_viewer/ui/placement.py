"""Keeps a window and its frame inside a monitor's work area. All values are screen coordinates."""

import math
from collections.abc import Sequence

from nca_viewer.engine.gl import Box


def fit_to_work_area(
    content_box: Box, frame_extents: tuple[int, int, int, int], work_areas: Sequence[Box]
) -> Box:
    """Minimally shrink and move `content_box` to fit the work area that it overlaps most.

    `frame_extents` is the thickness of the decorations: (left, top, right, bottom).
    """
    work_areas = [area for area in work_areas if min(area[2:]) > 0]
    if not work_areas:
        return content_box
    x, y, width, height = max(work_areas, key=lambda area: _compute_overlap_area(area, content_box))
    left, top, right, bottom = frame_extents
    x, width = _fit_interval(content_box[0], content_box[2], x + left, x + width - right)
    y, height = _fit_interval(content_box[1], content_box[3], y + top, y + height - bottom)
    return x, y, width, height


def _fit_interval(start: int, length: int, lower_bound: int, upper_bound: int) -> tuple[int, int]:
    """Return `start` and `length`, clamped to lie within `lower_bound`..`upper_bound`."""
    length = min(length, upper_bound - lower_bound)
    return min(max(start, lower_bound), upper_bound - length), length


def _compute_overlap_area(box: Box, other_box: Box) -> int:
    return math.prod(
        max(min(start + length, other_start + other_length) - max(start, other_start), 0)
        for (start, length), (other_start, other_length) in (
            (box[::2], other_box[::2]),
            (box[1::2], other_box[1::2]),
        )
    )
