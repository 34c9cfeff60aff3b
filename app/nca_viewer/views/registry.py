"""The views and their lattices. To add a view, write glsl/views/NAME.glsl and an entry in VIEWS."""

import math
from dataclasses import dataclass
from typing import Literal

from nca_viewer.model.rule import Layout, Size

MIN_SITE_WIDTH = {"dots": 2, "characters": 5}  # In screen pixels, for legibility.
PRINTABLE_ASCII = "".join(map(chr, range(32, 127)))


@dataclass(frozen=True)
class View:
    """A rendering mode, which draws one mark (a square, dot or character) per lattice site."""

    summary: str
    site_type: Literal["pixels", "dots", "characters"]
    is_round: bool = False
    glyphs: str | None = None  # None selects `Style.ramp`.
    glow_strength: float = 1.0  # The accent colour's blend weight in unsettled cells.
    is_overlay: bool = False  # Whether it is composited over another view.


VIEWS = {
    "braille": View("round dots, eight to a character", "dots", is_round=True),
    "tones": View("three flat tones", "pixels", glow_strength=0),
    "color": View("the visible channels as they are", "pixels", glow_strength=0.3),
    "ramp": View("characters by brightness", "characters"),
    "glyphs": View("characters matched to the local shape", "characters", glyphs=PRINTABLE_ASCII),
    "edges": View("strokes along the edges", "characters", glyphs=" .|/-\\"),
    "dither": View("one bit for each dot", "dots"),
}
CHANNEL_SHEET = "channels"  # Not a single view, but one labelled pane per channel.
DEBUG_VIEWS = {
    "channel": View("one raw channel", "pixels", glow_strength=0),
    "activity": View("eligible and firing cells", "pixels", glow_strength=0, is_overlay=True),
}
ALL_VIEWS = VIEWS | DEBUG_VIEWS


@dataclass(frozen=True)
class Lattice:
    """The grid of sites at which a view draws marks. Small images get several dots per pixel."""

    size: Size  # In sites.
    site_size: tuple[float, float]  # In image pixels.
    dots_per_pixel: float  # Along one axis.
    character_width: int  # In dots.
    origin: tuple[int, int] = (0, 0)  # The first site, if the lattice covers only a crop.

    @classmethod
    def from_view(
        cls, view: View, layout: Layout, grid: Size, max_dots_per_pixel: float = math.inf
    ) -> "Lattice":
        """Return the lattice for `grid` cells. `max_dots_per_pixel` below 1 downsamples dots."""
        width, height = layout.get_image_size(grid)
        max_dimension = max(width, height)
        is_upsampled = layout.pixels_per_cell == (1, 1) and max_dimension <= 128
        dots_per_pixel = 1 if not is_upsampled else 2 if max_dimension > 48 else 4
        if view.site_type == "dots" and max_dots_per_pixel < dots_per_pixel:
            size = math.ceil(width * max_dots_per_pixel), math.ceil(height * max_dots_per_pixel)
            dot_size = 1 / max_dots_per_pixel
            return cls(size, (dot_size, dot_size), max_dots_per_pixel, 1)
        character_width = max(2, round(width * dots_per_pixel / 200))
        dots_x, dots_y = {  # Per site.
            "pixels": (dots_per_pixel, dots_per_pixel),
            "dots": (1, 1),
            "characters": (character_width, 2 * character_width),
        }[view.site_type]
        size = -(-width * dots_per_pixel // dots_x), -(-height * dots_per_pixel // dots_y)
        site_size = dots_x / dots_per_pixel, dots_y / dots_per_pixel
        return cls(size, site_size, dots_per_pixel, character_width)

    def subdivide_dots(self, factor: int) -> "Lattice":
        """Return the same character sites, with `factor` times as many dots along each axis."""
        dots_per_pixel, width = factor * self.dots_per_pixel, factor * self.character_width
        return Lattice(self.size, self.site_size, dots_per_pixel, width, self.origin)

    def coarsen_for_scale(self, view: View, scale: float) -> "Lattice":
        """Enlarge the sites up to 4× to reach MIN_SITE_WIDTH at a camera's `scale`."""
        if view.site_type == "pixels":
            return self
        # Site widths are integer counts of dots.
        width = self.character_width if view.site_type == "characters" else 1
        min_width = math.ceil(width * MIN_SITE_WIDTH[view.site_type] / (self.site_size[0] * scale))
        coarse_width = min(max(min_width, width), 4 * width)
        size = -(-self.size[0] * width // coarse_width), -(-self.size[1] * width // coarse_width)
        site_size = (
            self.site_size[0] * coarse_width / width,
            self.site_size[1] * coarse_width / width,
        )
        if view.site_type == "dots":
            return Lattice(
                size, site_size, self.dots_per_pixel / coarse_width, self.character_width
            )
        return Lattice(size, site_size, self.dots_per_pixel, coarse_width)
