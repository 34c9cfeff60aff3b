"""Renders the player's simulation as a frame of characters, fitted to the terminal.

Positions are in braille dots, 2×4 to a character. A half block is one pixel of 2×2 dots.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from PIL import Image

from nca_viewer.engine.gl import TextureTarget
from nca_viewer.engine.state_textures import Point
from nca_viewer.export.text import BRAILLE_BLANK, get_character_colors, get_code_points
from nca_viewer.model.rule import MIN_VISIBLE_ALPHA, Size
from nca_viewer.session.player import Player
from nca_viewer.tui.frame import SPACE, Frame, make_blank_frame, make_frame
from nca_viewer.tui.framing import fit_camera, measure_subject_region
from nca_viewer.tui.palette import Palette
from nca_viewer.views.camera import Camera
from nca_viewer.views.decoded_image import DecodeOptions
from nca_viewer.views.panes import PaneContent
from nca_viewer.views.registry import VIEWS

CHARACTER_DOTS = np.array([2, 4])
HALF_BLOCK_DOTS = 2
UPPER_HALF_BLOCK, LOWER_HALF_BLOCK = ord("▀"), ord("▄")
DECODE_OPTIONS = DecodeOptions(budget_seconds=0.012)
# A font's dots are too small to give much contrast, so sparse characters are also fainter.
OPACITY_BY_DOT_COUNT = np.interp(range(9), (1, 6), (0.6, 1))
COLOR_TOLERANCE = 5  # Of 255. A half block keeps its colour until a channel changes by more.


class Canvas:
    """Draws dot and character views as text, and pixel views as half blocks."""

    def __init__(self, player: Player, palette: Palette) -> None:
        self._player, self._palette = player, palette
        self._surface: TextureTarget | None = None
        self._displayed_pixels = np.zeros((0, 0, 4), np.int16)
        self._frame = make_blank_frame((0, 0), palette.background_code)
        self._renderer = player.simulation.renderer
        self._get_subject_region = lru_cache(1)(measure_subject_region)
        self._layout_key: object = None
        self._frame_key: object = None

    @property
    def view_names(self) -> list[str]:
        """The views that the terminal can display. Half blocks need colours."""
        has_colors = bool(self._palette.color_count)
        return [name for name, view in VIEWS.items() if has_colors or view.site_type != "pixels"]

    @property
    def view_name(self) -> str:
        """The player's view, or braille if the terminal cannot display that."""
        view_name = self._player.style.get_view_name(self._player.simulation.model)
        return view_name if view_name in self.view_names else "braille"

    def character_to_cell(self, position: tuple[int, int]) -> Point:
        """Return the cell coordinates at the centre of the character at (column, row)."""
        x, y = ((np.array(position) + 0.5) * CHARACTER_DOTS).tolist()
        return self._player.pane_group.active_pane.pixel_to_cell((x, y))

    def render_frame(self, size: Size) -> Frame:
        """Return a frame of `size` (columns, rows). It is cached while nothing changes."""
        pane, simulation = self._player.pane_group.active_pane, self._player.simulation
        has_pixels = VIEWS[self.view_name].site_type == "pixels"
        if self._layout_key != (layout_key := (simulation, pane.style, size)):
            self._layout_key, self._frame_key = layout_key, None
            pane.set_home_camera(self._fit_camera(size, has_pixels))
            self._renderer = simulation.get_animation_renderer()
        frame_key = simulation.revision, simulation.wind
        decoded_image = self._renderer.decoded_image
        if frame_key != self._frame_key or (decoded_image and decoded_image.is_draft):
            render = self._render_half_blocks if has_pixels else self._render_text
            self._frame, self._frame_key = render(pane.home_camera, size), frame_key
        return self._frame

    def _fit_camera(self, size: Size, has_pixels: bool) -> Camera:
        """Return a camera whose origin is the corner of a half block, or else of a character."""
        unit = HALF_BLOCK_DOTS if has_pixels else 1
        width, height = (CHARACTER_DOTS * size // unit).tolist()
        simulation = self._player.simulation
        subject_region = self._get_subject_region(simulation)
        camera = fit_camera(simulation, self.view_name, (width, height), subject_region)
        if has_pixels:
            return camera.zoom(unit, (0, 0))
        x, y = (np.ceil(camera.origin / CHARACTER_DOTS) * CHARACTER_DOTS).tolist()
        return Camera((x, y), camera.scale)

    def _render_text(self, camera: Camera, size: Size) -> Frame:
        width, height = (CHARACTER_DOTS * size).tolist()
        marks = self._renderer.render_viewport_marks(
            self._player.style, self.view_name, camera, (width, height), DECODE_OPTIONS
        )
        code_points, colors = get_code_points(marks), get_character_colors(marks)
        if marks.view.site_type == "dots" and not self._player.style.colored:
            opacity = OPACITY_BY_DOT_COUNT[np.bitwise_count(code_points - BRAILLE_BLANK), None]
            colors = opacity * colors + (1 - opacity) * self._palette.background_rgb + 0.5
        text = make_frame(
            np.where(code_points == BRAILLE_BLANK, SPACE, code_points),
            self._palette.encode_colors(colors),
            np.full(code_points.shape, self._palette.background_code),
        )
        # The marks begin at the grid's corner, or at the viewport's if that is within the grid.
        column, row = (np.maximum(camera.origin, 0) // CHARACTER_DOTS).astype(int)
        frame = make_blank_frame(size, self._palette.background_code)
        target = frame[row : row + text.shape[0], column : column + text.shape[1]]
        target[:] = text[: target.shape[0], : target.shape[1]]
        return frame

    def _render_half_blocks(self, camera: Camera, size: Size) -> Frame:
        pixels = self._render_pixels(camera, size).astype(np.int16)
        if pixels.shape == self._displayed_pixels.shape:
            has_changed = (abs(pixels - self._displayed_pixels) > COLOR_TOLERANCE).any(
                -1, keepdims=True
            )
            pixels = np.where(has_changed, pixels, self._displayed_pixels)
        self._displayed_pixels = pixels
        return make_half_block_frame(pixels, self._palette)

    def _render_pixels(self, camera: Camera, size: Size) -> np.ndarray:
        """Return premultiplied RGBA pixels, one for each half block: the mean of its dots."""
        simulation, style = self._player.simulation, replace(self._player.style, transparent=True)
        width, height = (CHARACTER_DOTS * size).tolist()
        with simulation.gpu.make_current():
            if self._surface is None or self._surface.size != (width, height):
                self._surface = TextureTarget(simulation.gpu, (width, height), "f1")
            box, content = (0, 0, width, height), PaneContent(self.view_name)
            self._renderer.draw_view(self._surface, box, camera, style, content, DECODE_OPTIONS)
            image = Image.frombytes("RGBa", (width, height), self._surface.read_pixels().tobytes())
        return np.asarray(image.reduce(HALF_BLOCK_DOTS))


def make_half_block_frame(pixels: np.ndarray, palette: Palette) -> Frame:
    """Convert premultiplied 8-bit RGBA `pixels` to a frame with two rows of them in each row."""
    alpha = pixels[..., 3]
    colors = pixels[..., :3] + palette.background_rgb * (255 - alpha[..., None]) // 255
    codes = palette.encode_colors(np.minimum(colors, 255))
    codes[alpha < MIN_VISIBLE_ALPHA] = palette.background_code
    upper, lower = codes[::2], codes[1::2]
    # The terminal's default background cannot be a foreground colour.
    is_flipped = lower == palette.background_code
    blocks = np.where(is_flipped, UPPER_HALF_BLOCK, LOWER_HALF_BLOCK)
    return make_frame(
        np.where(upper == lower, SPACE, blocks),
        np.where(is_flipped, upper, lower),
        np.where(is_flipped, lower, upper),
    )
