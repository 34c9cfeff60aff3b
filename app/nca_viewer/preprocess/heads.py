"""Locates heads in person masks, for head-and-shoulders cropping and face tone mapping."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from nca_viewer.model.rule import Mask
from nca_viewer.preprocess.boxes import normalize_box, to_pixel_box
from nca_viewer.preprocess.masks import compute_distance_transform
from nca_viewer.preprocess.options import Box
from nca_viewer.preprocess.tone_mapping import REC_601_WEIGHTS
from nca_viewer.preprocess.transparency import get_opaque_mask

BUST_HEIGHT_IN_HEAD_RADII = 5.0  # From the top of the head to below the shoulders.


class HeadCircle(NamedTuple):
    """The center and radius of a head, in pixels of the person's mask."""

    x: float
    y: float
    radius: float


def find_head(person_mask: Mask) -> HeadCircle:
    """Return the topmost large circle inscribed in `person_mask`.

    No face detection is involved, so profile and rear views work too.
    """
    distances = compute_distance_transform(person_mask)
    # The largest inscribed circle that is centered in each row.
    radii, center_columns = distances.max(axis=1), distances.argmax(axis=1)
    circle_tops = np.arange(len(radii)) - radii
    first_row = np.flatnonzero(radii >= 0.22 * radii.max())[0]  # Excludes a raised hand.
    # Candidates have a top within 0.3 radii of the top of the circle at `first_row`.
    candidate_mask = circle_tops[first_row:] <= circle_tops[first_row] + 0.3 * radii[first_row:]
    candidate_rows = np.flatnonzero(candidate_mask) + first_row
    center_row = candidate_rows[radii[candidate_rows].argmax()]
    return HeadCircle(
        float(center_columns[center_row]), float(center_row), float(radii[center_row])
    )


def compute_bust_box(
    heads: list[HeadCircle], mask_shape: tuple[int, ...], aspect_ratio: float
) -> Box:
    """Return a head-and-shoulders box around `heads`, for a frame's width/height `aspect_ratio`."""
    x, y, radius = np.transpose(heads)
    top, left, right = (y - 1.5 * radius).min(), (x - 2.6 * radius).min(), (x + 2.6 * radius).max()
    shoulder_bottom = (y + (BUST_HEIGHT_IN_HEAD_RADII - 1.2) * radius).max()
    bottom = max(shoulder_bottom, top + (right - left) / max(aspect_ratio, 1.2))
    padding = max((bottom - top) * aspect_ratio - (right - left), 0) / 2
    return normalize_box((left - padding, top, right + padding, bottom), mask_shape)


def measure_face_luma(
    image: Image.Image, heads: list[HeadCircle], mask_shape: tuple[int, ...], box: Box
) -> tuple[float, ...] | None:
    """Return the 5th, 50th and 95th luma percentiles of the opaque face pixels within `box`.

    `heads` are in pixels of a mask of `mask_shape`. Returns None if there are no such pixels.
    """
    thumbnail = image.resize((mask_shape[1], mask_shape[0]), Image.Resampling.BOX)
    left, top, right, bottom = to_pixel_box(box, thumbnail.size)
    thumbnail = thumbnail.crop((left, top, right, bottom))
    row_indices, column_indices = np.ogrid[top:bottom, left:right]
    face_masks = [
        np.hypot(column_indices - x, row_indices - y - 0.45 * radius) <= max(0.6 * radius, 1)
        for x, y, radius in heads
    ]
    face_pixel_mask = np.any(face_masks, axis=0) & get_opaque_mask(thumbnail)
    if not face_pixel_mask.any():
        return None
    luma = np.asarray(thumbnail)[face_pixel_mask, :3] @ REC_601_WEIGHTS / 255
    return tuple(np.percentile(luma, (5, 50, 95)).tolist())
