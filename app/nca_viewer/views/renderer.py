"""Renders an automaton in three passes: state → image → marks → screen pixels."""

import math
import weakref
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from nca_viewer.engine.automaton import Automaton
from nca_viewer.engine.gl import Box, TextureTarget
from nca_viewer.engine.state_textures import Point
from nca_viewer.errors import NcaError
from nca_viewer.model.rule import Size
from nca_viewer.views.blending import enable_blending
from nca_viewer.views.camera import Camera
from nca_viewer.views.decoded_image import DecodedImage, DecodeOptions
from nca_viewer.views.decoded_lattice import get_dot_pitch, make_decoded_lattice
from nca_viewer.views.framing import Framing
from nca_viewer.views.marks import (
    Marks,
    MarksPass,
    SourceImage,
    get_style_uniforms,
    get_view_uniforms,
)
from nca_viewer.views.paint import Placement, paint_marks
from nca_viewer.views.panes import (
    PaneContent,
    compute_pane_boxes,
    draw_gaps,
    make_channel_contents,
    render_label,
)
from nca_viewer.views.registry import ALL_VIEWS, CHANNEL_SHEET, VIEWS, Lattice
from nca_viewer.views.source_images import SourceImages
from nca_viewer.views.state_image import StateStats
from nca_viewer.views.style import Style
from nca_viewer.views.wind import draw_particles, is_wind_visible

FULL_RESOLUTION = DecodeOptions()


class Renderer:
    """Renders one automaton in any style.

    If `is_animation`, the style and size must not change, and only dirty rectangles are redrawn.
    """

    def __init__(self, automaton: Automaton, is_animation: bool = False) -> None:
        # A weak reference avoids a cycle, so a simulation that owns its renderer is freed at once.
        self._automaton: Automaton = weakref.proxy(automaton)
        self._gpu = automaton.gpu
        with self._gpu.make_current():
            self.images = SourceImages(self._automaton, is_animation)
        self._marks_pass = MarksPass(self._gpu)
        self._output_surface: TextureTarget | None = None
        self._has_drawn_wind = False
        self.is_draft = False  # Whether the latest pane was decoded below its full resolution.

    @property
    def decoded_image(self) -> DecodedImage | None:
        """The image of the model's decoder, if it has one."""
        return self.images.decoded_image

    @property
    def image_size(self) -> Size:
        """The size of the grid in image pixels: the cells' own, whatever a decoder draws."""
        return self.images.state_image.size

    def get_lattice(self, view_name: str, max_dots_per_pixel: float = math.inf) -> Lattice:
        """Return the view's lattice for this automaton; see `Lattice.from_view`."""
        layout, grid = self._automaton.model.rule.layout, self._automaton.grid
        return Lattice.from_view(ALL_VIEWS[view_name], layout, grid, max_dots_per_pixel)

    def compute_stats(self) -> StateStats:
        """Return the current state's statistics. This blocks on a GPU readback."""
        with self._gpu.make_current():
            return self.images.state_image.compute_stats(self._automaton)

    def draw_view(
        self,
        target: TextureTarget,
        box: Box,
        camera: Camera,
        style: Style,
        content: PaneContent,
        options: DecodeOptions = FULL_RESOLUTION,
        **uniforms: Any,
    ) -> None:
        """Draw the view of `content` into `box` of `target`. The GL context must be current.

        `camera` is relative to the corner of `box`. `uniforms` are passed to the view's shader.
        """
        automaton, view_name, view = self._automaton, content.view, ALL_VIEWS[content.view]
        if self.images.is_decoded(style, view_name):
            camera, dot_pitch = camera.snap_to_pixels(), get_dot_pitch(view, box[2:])
            lattice, image = self.images.render_decoded(
                style, view, camera, box[2:], dot_pitch, options
            )
        else:
            lattice, image = self.get_lattice(view_name), self.images.render_cells(style)
            if content.enforce_min_site_width:
                lattice = lattice.coarsen_for_scale(view, camera.scale)
        dirty_sites = self._get_dirty_rects(style, view_name, 1 / lattice.site_size[0])
        marks = self._marks_pass.render_surface(
            automaton, style, view_name, lattice, image, dirty_sites, **uniforms
        )
        placement, dirty_rects = Placement.from_camera(lattice, camera, box), None
        if placement.is_pixel_aligned:
            dirty_rects = self._get_dirty_rects(style, view_name, camera.scale, placement.origin)
        atlas = self._marks_pass.atlases.get(view_name)
        with enable_blending(self._gpu) if view.is_overlay else nullcontext():
            paint_marks(
                self._gpu,
                target,
                [box] if dirty_rects is None else dirty_rects,
                marks,
                view,
                placement,
                image.is_decoded,
                glyph_atlas=atlas.texture if atlas else None,
                **get_style_uniforms(style, automaton.model),
            )
        if is_wind_visible(automaton, style, view_name):
            rule_config = automaton.state_textures.shader_config
            draw_particles(self._gpu, rule_config, target, box, get_view_uniforms(automaton, style))

    def get_pane_contents(self, style: Style) -> list[PaneContent]:
        """Return the panes that `style` selects: one, or one per channel."""
        view_name = style.get_view_name(model := self._automaton.model)
        return (
            make_channel_contents(model, self._automaton.held_channels)
            if view_name == CHANNEL_SHEET
            else [PaneContent(view_name)]
        )

    def draw_pane(
        self,
        target: TextureTarget,
        box: Box,
        camera: Camera,
        style: Style,
        content: PaneContent,
        options: DecodeOptions = FULL_RESOLUTION,
    ) -> None:
        """Draw `content` and its label. The arguments are as for `draw_view`."""
        self.draw_view(target, box, camera, style, content, options, channel=content.channel)
        decoded_image = self.decoded_image if self.images.is_decoded(style, content.view) else None
        self.is_draft = bool(decoded_image and decoded_image.is_draft)
        if content.label and min(box[2:]) > 1:
            label = render_label(content.label, box[2:], style.colors)
            target.texture.write(label, (*box[:2], label.shape[1], label.shape[0]))

    def get_single_view_name(self, style: Style) -> str:
        """Return the view that `style` selects, or raise `NcaError` if it has several panes."""
        if (view_name := style.get_view_name(self._automaton.model)) == CHANNEL_SHEET:
            raise NcaError(
                f'`view="{view_name}"` can be saved as a PNG or an animation, '
                "but not as text or SVG"
            )
        return view_name

    def get_grid_framing(self, style: Style) -> Framing:
        """Return the framing of the whole grid. With no alive mask, one pane covers the frame."""
        is_single_pane = len(self.get_pane_contents(style)) == 1
        covers = is_single_pane and not self._automaton.model.rule.alive_mask
        return Framing((0, 0, *self.image_size), covers)

    def prepare_for_frames(self, style: Style, size: Size, frame_count: int) -> None:
        """Specialize the decoder now if `frame_count` frames of `size` pixels amortize its cost."""
        view_name = style.get_view_name(self._automaton.model)
        if self.decoded_image and self.images.is_decoded(style, view_name):
            pixel_count = math.prod(size) / get_dot_pitch(VIEWS[view_name], size) ** 2
            self.decoded_image.decoder.prepare_for_pixels(frame_count * pixel_count)

    def render_pixels(self, style: Style, size: Size, framing: Framing | None = None) -> np.ndarray:
        """Return a premultiplied uint8 (height, width, 4) frame of `size` pixels.

        The default `framing` is the whole grid's.
        """
        framing = framing or self.get_grid_framing(style)
        with self._gpu.make_current():
            if self._output_surface is None or self._output_surface.size != size:
                self._output_surface = TextureTarget(self._gpu, size, "f1")
            contents = self.get_pane_contents(style)
            boxes = compute_pane_boxes(len(contents), size, framing.region[2:])
            camera = framing.make_camera(boxes[0][2:])
            if len(boxes) > 1:
                draw_gaps(self._output_surface, boxes, style)
            for box, content in zip(boxes, contents, strict=True):
                self.draw_pane(self._output_surface, box, camera, style, content)
            return self._output_surface.read_pixels()

    def render_image(self, style: Style, size: Size, framing: Framing | None = None) -> Image.Image:
        """Return the result of `render_pixels` as a Pillow image."""
        return to_image(self.render_pixels(style, size, framing), style.transparent)

    def render_marks(
        self, style: Style, view_name: str, max_dots_per_pixel: float = math.inf
    ) -> Marks:
        """Return the view's marks, without wind. `max_dots_per_pixel` below 1 downsamples dots."""
        view, lattice = ALL_VIEWS[view_name], self.get_lattice(view_name, max_dots_per_pixel)
        automaton, style = self._automaton, replace(style, show_wind=False)
        with self._gpu.make_current():
            if self.images.is_decoded(style, view_name):
                scale = (
                    self.images.get_decoded_scale()
                    if view.site_type == "pixels"
                    else lattice.dots_per_pixel
                )
                size = math.ceil(automaton.grid[0] * scale), math.ceil(automaton.grid[1] * scale)
                camera = Camera((0, 0), scale)
                lattice, image = self.images.render_decoded(
                    style, view, camera, size, 1, FULL_RESOLUTION
                )
            else:
                image = self.images.render_cells(style)
            return self._read_marks(style, view_name, lattice, image)

    def render_viewport_marks(
        self, style: Style, view_name: str, camera: Camera, size: Size, options: DecodeOptions
    ) -> Marks:
        """Return the dots or characters that `camera` shows in a viewport of `size` dots.

        The image is resampled to those dots, of which a character has 2×4, and sharpened.
        """
        view = VIEWS[view_name]
        with self._gpu.make_current():
            if self.images.is_decoded(style, view_name):
                lattice, image = self.images.render_decoded(style, view, camera, size, 1, options)
            else:
                lattice, _ = make_decoded_lattice(view, self.image_size, camera, size, 1)
                if view.site_type == "characters":  # Their many point samples need finer dots.
                    lattice = lattice.subdivide_dots(8)
                image = self.images.render_cells(style)
            return self._read_marks(style, view_name, lattice, replace(image, is_sharpened=True))

    def _read_marks(
        self, style: Style, view_name: str, lattice: Lattice, image: SourceImage
    ) -> Marks:
        view = ALL_VIEWS[view_name]
        surface = self._marks_pass.render_surface(self._automaton, style, view_name, lattice, image)
        pixels = surface.read_pixels()
        if view.site_type != "characters":
            pixels = np.asarray(to_image(pixels, transparent=True))
        glyphs = view.glyphs or style.ramp
        return Marks(view, lattice, pixels[..., :3], pixels[..., 3], glyphs, image.is_decoded)

    def _get_dirty_rects(
        self, style: Style, view_name: str, scale: float, origin: Point = (0, 0)
    ) -> list[Box] | None:
        """Return the boxes to redraw in `view_name`, or None for a full redraw.

        Characters sample other sites, and wind alters any pixel, so both require a full redraw.
        """
        self._has_drawn_wind |= is_wind_visible(self._automaton, style, view_name)
        view = VIEWS.get(view_name)
        if view is None or view.site_type == "characters" or self._has_drawn_wind:
            return None
        return self.images.state_image.dirty_rects.get_boxes(scale, origin)


def to_image(pixels: np.ndarray, transparent: bool = False) -> Image.Image:
    """Convert premultiplied uint8 (height, width, 4) pixels to RGB, or RGBA if `transparent`."""
    mode, raw_mode = ("RGBA", "RGBa") if transparent else ("RGB", "RGBX")
    size, pixel_buffer = (pixels.shape[1], pixels.shape[0]), np.ascontiguousarray(pixels).data
    return Image.frombytes(mode, size, pixel_buffer, "raw", raw_mode)
