"""Bounding-box geometry. A `Box` or `Point` is in normalized coordinates, from 0 to 1."""

import numpy as np
from PIL import Image

from nca_viewer.model.rule import Mask
from nca_viewer.preprocess.options import Box, Point


def compute_bounding_box(mask: Mask, margin_fraction: float = 0) -> Box:
    """Return the bounding box of `mask`, padded by `margin_fraction` of its longer side."""
    row_indices, column_indices = mask.nonzero()
    margin = margin_fraction * max(np.ptp(row_indices), np.ptp(column_indices))
    min_corner = np.array([column_indices.min(), row_indices.min()])
    max_corner = np.array([column_indices.max(), row_indices.max()]) + 1
    return normalize_box((*(min_corner - margin), *(max_corner + margin)), mask.shape)


def normalize_box(pixel_edges: tuple[float, ...], shape: tuple[int, ...]) -> Box:
    """Convert `pixel_edges` to a box, clipped to an image of `shape` (height, width)."""
    left, top, right, bottom = np.divide(pixel_edges, shape[1::-1] * 2).clip(0, 1).tolist()
    return left, top, right, bottom


def clip_box(edges: np.ndarray) -> Box:
    """Clip the normalized `edges` (left, top, right, bottom) to [0, 1]."""
    return normalize_box(tuple(edges), (1, 1))


def to_pixel_box(box: Box, size: tuple[int, ...]) -> tuple[int, int, int, int]:
    """Convert `box` to pixels of an image of `size` (width, height), rounding outwards."""
    edges = np.multiply(box, size * 2).round(6)
    left, top, right, bottom = np.r_[np.floor(edges[:2]), np.ceil(edges[2:])].astype(int).tolist()
    return left, top, right, bottom


def crop_image(image: Image.Image, box: Box) -> Image.Image:
    """Return the region of `image` within `box`."""
    return image.crop(to_pixel_box(box, image.size))


def to_box_coordinates(point: Point, box: Box) -> Point:
    """Convert `point` from image coordinates to coordinates relative to `box`."""
    return (point[0] - box[0]) / (box[2] - box[0]), (point[1] - box[1]) / (box[3] - box[1])


def to_image_coordinates(inner_box: Box, outer_box: Box) -> Box:
    """Convert `inner_box` from coordinates relative to `outer_box` to image coordinates."""
    origin, extent = outer_box[:2], np.subtract(outer_box[2:], outer_box[:2])
    return clip_box(origin * 2 + np.tile(extent, 2) * inner_box)


def box_contains(box: Box, point: Point) -> bool:
    """Return whether `point` is inside `box` or on its edge."""
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


def compute_area(box: Box) -> float:
    """Return the area of `box`, as a fraction of the image's area."""
    left, top, right, bottom = box
    return (right - left) * (bottom - top)


def compute_intersection_area(first_box: Box, second_box: Box) -> float:
    """Return the area common to both boxes, as a fraction of the image's area."""
    intersection_size = np.minimum(first_box[2:], second_box[2:]) - np.maximum(
        first_box[:2], second_box[:2]
    )
    return float(intersection_size.clip(0).prod())
