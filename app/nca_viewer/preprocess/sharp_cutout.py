"""Cutouts for a sharp target, which need soft edges and the source's full resolution."""

import math

from PIL import Image

from nca_viewer.model.rule import Mask
from nca_viewer.preprocess import boxes, drawings
from nca_viewer.preprocess.color_key import (
    COLOR_KEY_SIDE,
    find_plain_color,
    remove_uniform_background,
)
from nca_viewer.preprocess.image_reader import downscale_image
from nca_viewer.preprocess.input_image import InputImage
from nca_viewer.preprocess.matting import apply_matte
from nca_viewer.preprocess.options import Box, PreprocessOptions
from nca_viewer.preprocess.transparency import get_opaque_mask

MARGIN_FRACTION = 0.03  # Around the subject, for its soft edge.

Cutout = tuple[Image.Image, Box]  # The image covers the box.


def read_subject(source: InputImage, box: Box, resolution: int) -> Image.Image:
    """Return the region `box`, with `resolution` pixels across its visible part if possible."""
    region = boxes.crop_image(source.image, box)
    left, top, right, bottom = region.getbbox() or (0, 0, *region.size)
    zoom = max(region.size) / max(right - left, bottom - top)
    return source.read_region(box, math.ceil(resolution * zoom))


def cut_out_drawing(
    source: InputImage, options: PreprocessOptions, resolution: int
) -> Cutout | None:
    """Return the drawing in the crop without its plain background, or None if it has none.

    A point in `keep` or `drop` fills or opens a hole that has the background's color.
    """
    box = options.crop
    image = downscale_image(boxes.crop_image(source.image, box), COLOR_KEY_SIDE)
    if (background_color := find_plain_color(image)) is None:
        return None
    if not (ink_mask := drawings.find_ink(image, background_color)).any():
        return None
    # A glow can extend far beyond the ink.
    ink_box = boxes.compute_bounding_box(ink_mask, 5 * MARGIN_FRACTION)
    box = boxes.to_image_coordinates(ink_box, box)
    detail = _read_detail(source, box, math.ceil(resolution * (1 + 10 * MARGIN_FRACTION)))
    hole_choices = [
        (boxes.to_box_coordinates(point, box), is_opaque)
        for points, is_opaque in ((options.keep, True), (options.drop, False))
        for point in points
        if boxes.box_contains(box, point)
    ]
    return drawings.remove_background(detail, background_color, hole_choices), box


def cut_out_by_color(
    source: InputImage, box: Box, resolution: int, allow_uneven: bool
) -> Cutout | None:
    """Return what stands on a plain background in `box`; see `remove_uniform_background`."""
    image = downscale_image(boxes.crop_image(source.image, box), COLOR_KEY_SIDE)
    cutout = remove_uniform_background(image, allow_uneven)
    if not (cutout and (mask := get_opaque_mask(cutout)).any()):
        return None
    subject_box = boxes.compute_bounding_box(mask, MARGIN_FRACTION)
    left, top, right, bottom = boxes.to_pixel_box(subject_box, image.size)
    box = boxes.to_image_coordinates(subject_box, box)
    return cut_out_mask(source, box, resolution, mask[top:bottom, left:right]), box


def cut_out_mask(source: InputImage, box: Box, resolution: int, mask: Mask) -> Image.Image:
    """Return the region `box` of a photo, matted along `mask`, which covers that region."""
    detail = _read_detail(source, box, math.ceil(resolution * (1 + 2 * MARGIN_FRACTION)))
    return apply_matte(detail, mask)


def _read_detail(source: InputImage, box: Box, min_side: int) -> Image.Image:
    return downscale_image(source.read_region(box, min_side), max(min_side, COLOR_KEY_SIDE))
