"""The lattice of a view of a decoded image. Unlike the cells', it is fixed to the screen's pixels.

A decoder has detail at any resolution, so zooming in adds sites instead of enlarging them.
"""

import math

from nca_viewer.model.rule import Size
from nca_viewer.views.camera import Camera
from nca_viewer.views.decoded_buffer import Crop
from nca_viewer.views.registry import Lattice, View

CHARACTER_WIDTH = 2  # In dots.
CHARACTER_MARGIN = 6 * CHARACTER_WIDTH  # In dots: the reach of glsl/views/characters.glsl.
DOTS_PER_VIEWPORT, MIN_DOT_PITCH = 260, 3  # Along the shorter side; in pixels.


def get_dot_pitch(view: View, viewport_size: Size) -> int:
    """Return the number of screen pixels from one dot of `view` to the next."""
    if view.site_type == "pixels":
        return 1
    pitch = max(round(min(viewport_size) / DOTS_PER_VIEWPORT), MIN_DOT_PITCH)
    has_shapes = view.is_round or view.site_type == "characters"
    return pitch if has_shapes else math.ceil(pitch / 2)


def make_decoded_lattice(
    view: View, grid: Size, camera: Camera, viewport_size: Size, dot_pitch: int
) -> tuple[Lattice, Crop]:
    """Return the sites that `camera` shows, and the crop that they sample, at one pixel a dot."""
    has_characters = view.site_type == "characters"
    site_dots = (CHARACTER_WIDTH, 2 * CHARACTER_WIDTH) if has_characters else (1, 1)
    dots_per_cell, margin = camera.scale / dot_pitch, CHARACTER_MARGIN * has_characters

    def find_ranges(axis: int) -> tuple[int, int, int, int]:
        """Return the first site, the site count, the first dot and the dot count along `axis`."""
        dot_count = max(round(grid[axis] * dots_per_cell), 1)
        pitch, site_count = site_dots[axis] * dot_pitch, math.ceil(dot_count / site_dots[axis])
        # At least one site remains, even if the grid is off the screen.
        first = min(max(int(-camera.origin[axis] // pitch), 0), site_count - 1)
        end = math.ceil((viewport_size[axis] - camera.origin[axis]) / pitch)
        end = min(max(end, first + 1), site_count)
        first_dot = max(first * site_dots[axis] - margin, 0)
        end_dot = min(end * site_dots[axis] + margin, dot_count)
        return first, end - first, first_dot, end_dot - first_dot

    origin, size, crop_origin, crop_size = zip(find_ranges(0), find_ranges(1), strict=True)
    site_size = site_dots[0] / dots_per_cell, site_dots[1] / dots_per_cell
    lattice = Lattice(size, site_size, dots_per_cell, CHARACTER_WIDTH, origin)
    return lattice, Crop(dots_per_cell, (*crop_origin, *crop_size))


def make_pixel_lattice(crop: Crop) -> Lattice:
    """Return the lattice with one site for each pixel of `crop`."""
    site_size = (1 / crop.pixels_per_cell,) * 2
    return Lattice(crop.box[2:], site_size, crop.pixels_per_cell, CHARACTER_WIDTH, crop.box[:2])
