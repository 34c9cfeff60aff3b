"""Lays out and renders the panes, which share one zoom and pan."""

import math
import weakref
from dataclasses import dataclass, replace

import numpy as np

from nca_viewer.desktop.viewport.framing import get_subject_region, make_home_camera
from nca_viewer.engine.gl import Box, GLContext, RenderTarget, TextureTarget
from nca_viewer.engine.shaders import ShaderConfig
from nca_viewer.engine.state_textures import Point
from nca_viewer.model.rule import Size
from nca_viewer.session.pane_group import PaneGroup
from nca_viewer.session.pane_state import PaneState
from nca_viewer.views.camera import Camera
from nca_viewer.views.decoded_image import LIGHT_HEIGHT_FRACTION, DecodeOptions
from nca_viewer.views.panes import PaneContent, compute_pane_boxes, draw_gaps
from nca_viewer.views.registry import CHANNEL_SHEET

IDENTITY_CAMERA = Camera((0, 0), 1)
MAX_PIXEL_SCALE = 160  # The maximum zoom, in screen pixels per image pixel.
PINNED_CELL_MARGIN = 48  # In pixels, from the edge of a viewport that was moved to show the cell.
DECODE_BUDGET_SECONDS = 0.02  # For all viewports in one frame.


@dataclass(frozen=True)
class Viewport:
    """A rectangle of the canvas, in pixels, and the pane content that it displays."""

    box: Box
    content: PaneContent
    pane: PaneState

    def to_local(self, pixel: Point) -> Point:
        """Convert the canvas position `pixel` to pixels from this viewport's corner."""
        return pixel[0] - self.box[0], pixel[1] - self.box[1]


class Canvas:
    """An offscreen texture of all viewports, redrawn only when its inputs change."""

    def __init__(self, gpu: GLContext, pane_group: PaneGroup) -> None:
        self._gpu, self._pane_group = gpu, pane_group
        # A tile of the channel sheet that fills the canvas.
        self.enlarged_content: PaneContent | None = None
        self.show_eligible = self.show_firing = False
        self.surface = TextureTarget(gpu, (1, 1), "f1")
        self.viewports: list[Viewport] = []
        # The user's zoom and pan, composed with each pane's `home_camera`.
        self.user_camera = IDENTITY_CAMERA
        self.revision = 0  # Incremented whenever `surface` is redrawn.
        self.has_draft = False  # Whether a decoded image is still below its full resolution.
        self._light_offset: Point | None = None  # In pixels from a viewport's corner.
        self._boxes: list[Box] = []
        self._home_scale = 1.0
        self._layout_key: tuple[Size, object] | None = None
        self._draw_key: object = None

    @property
    def shows_channels(self) -> bool:
        """Whether the active pane's channel sheet fills the canvas."""
        return self._pane_group.active_pane.style.view == CHANNEL_SHEET

    def get_camera(self, pane: PaneState) -> Camera:
        """Return the home camera of `pane`, composed with the user's zoom and pan."""
        return pane.home_camera.compose(self.user_camera)

    def update_layout(
        self, size: Size, is_single_row: bool = False, reveals_pinned_cell: bool = False
    ) -> None:
        """Lay out the viewports in `size` pixels.

        A resize keeps the user's zoom and centre. Any other change of scale over 20% resets them.
        With `is_single_row`, the panes are side by side, and have no labels. With
        `reveals_pinned_cell`, a new layout shows the active pane's pinned cell.
        """
        is_single_row &= not self.shows_channels
        panes, pane_contents = self._pane_group.panes, self._get_pane_contents(is_single_row)
        grids = [(pane, pane.simulation.grid) for pane in panes]
        layout_key = size, (grids, [(pane, content.view) for pane, content in pane_contents])
        if layout_key != self._layout_key:
            is_resize = self._layout_key is not None and layout_key[1] == self._layout_key[1]
            center = self._get_center_cell() if is_resize else None
            self._layout_key = layout_key
            if self.surface.size != size:
                self.surface = TextureTarget(self._gpu, size, "f1")
            subject_size = get_subject_region(pane_contents[0][0].simulation)[2:]
            content_size = (1, size[1]) if is_single_row else subject_size
            self._boxes = compute_pane_boxes(len(pane_contents), size, content_size)
            self._fit_cameras(pane_contents[0][1].view, center)
            if reveals_pinned_cell:
                self._reveal_pinned_cell()
        self.viewports = [
            Viewport(box, content, pane)
            for box, (pane, content) in zip(self._boxes, pane_contents, strict=True)
        ]

    def _fit_cameras(self, view_name: str, center_cell: Point | None) -> None:
        """Frame every pane as for `view_name`, so that a model is framed identically in each."""
        panes, viewport_size = self._pane_group.panes, self._boxes[0][2:]
        for pane in panes:
            camera = make_home_camera(
                pane.simulation, view_name, viewport_size, can_crop=not self.shows_channels
            )
            pane.set_home_camera(camera)
        if center_cell and self.user_camera != IDENTITY_CAMERA:
            self._center_on_cell(center_cell)
        elif abs(panes[0].home_camera.scale / self._home_scale - 1) > 0.2:
            self.reset_camera()
        self._home_scale = panes[0].home_camera.scale

    def _reveal_pinned_cell(self) -> None:
        """Translate the panes as little as brings the cell and its margin into the viewport."""
        active_pane, viewport_size = self._pane_group.active_pane, self._boxes[0][2:]
        pixel = np.array(self.get_cell_pixel(active_pane, active_pane.pinned_cell))
        margin = min(PINNED_CELL_MARGIN, min(viewport_size) / 2)
        start, end = np.clip([pixel - margin, pixel + margin], *self.get_grid_corners(active_pane))
        x, y = np.rint(np.maximum(-start, 0) + np.minimum(viewport_size - end, 0)).tolist()
        if self.user_camera != IDENTITY_CAMERA:
            self.pan_viewports((x, y))
            return
        for pane in self._pane_group.panes:  # Unlike a pan, this lasts only until the next layout.
            pane.set_home_camera(pane.home_camera.translate((x, y)))

    def _get_center_cell(self) -> Point:
        left, top, width, height = self.viewports[0].box
        return self.get_cell_at((left + width / 2, top + height / 2), self.viewports[0])

    def _center_on_cell(self, cell: Point) -> None:
        x, y = self.get_cell_pixel(self._pane_group.active_pane, cell)
        width, height = self._boxes[0][2:]
        self.pan_viewports((width / 2 - x, height / 2 - y))

    def _get_pane_contents(self, hides_labels: bool) -> list[tuple[PaneState, PaneContent]]:
        pane_group, active_pane = self._pane_group, self._pane_group.active_pane
        contents = active_pane.simulation.renderer.get_pane_contents(active_pane.style)
        self.enlarged_content = self.enlarged_content if self.enlarged_content in contents else None
        if self.shows_channels or not pane_group.is_comparison:
            return [
                (active_pane, content)
                for content in ([self.enlarged_content] if self.enlarged_content else contents)
            ]
        view_names = [pane.style.get_view_name(pane.simulation.model) for pane in pane_group.panes]
        view_names = [
            "color" if view_name == CHANNEL_SHEET else view_name for view_name in view_names
        ]
        labels = [""] * len(view_names) if hides_labels else pane_group.format_labels()
        return [
            (pane, PaneContent(view_name, label, enforce_min_site_width=len(set(view_names)) > 1))
            for pane, view_name, label in zip(pane_group.panes, view_names, labels, strict=True)
        ]

    def render_viewports(self, allow_draft: bool = False, budget_factor: float = 1) -> None:
        """Render the viewports into `surface`, unless nothing has changed.

        With `allow_draft`, a decoder that is too slow for one frame draws at a lower resolution.
        `budget_factor` multiplies the time that it has.
        """
        overlay_uniforms = {"show_eligible": self.show_eligible, "show_firing": self.show_firing}
        simulation_keys = [
            (weakref.ref(simulation), simulation.revision, simulation.settings)
            for simulation in self._pane_group.simulations
        ]
        styles = [pane.style for pane in self._pane_group.panes]
        draw_key = (
            simulation_keys,
            styles,
            self.viewports,
            self._layout_key,
            self.user_camera,
            overlay_uniforms,
            self._light_offset,
        )
        if draw_key == self._draw_key and not self.has_draft:
            return
        self._draw_key, self.revision, self.has_draft = draw_key, self.revision + 1, False
        frame_seconds = budget_factor * DECODE_BUDGET_SECONDS if allow_draft else math.inf
        budget_seconds = frame_seconds / len(self.viewports)
        if len(self.viewports) > 1:
            draw_gaps(self.surface, self._boxes, self._pane_group.active_pane.style)
        for viewport in self.viewports:
            renderer = viewport.pane.simulation.renderer
            camera, style = self.get_camera(viewport.pane), viewport.pane.style
            options = DecodeOptions(budget_seconds, self._get_light_position(viewport))
            renderer.draw_pane(self.surface, viewport.box, camera, style, viewport.content, options)
            self.has_draft |= renderer.is_draft
            if any(overlay_uniforms.values()) and not viewport.pane.simulation.model.is_function:
                overlay_style = replace(style, transparent=True)
                renderer.draw_view(
                    self.surface,
                    viewport.box,
                    camera,
                    overlay_style,
                    PaneContent("activity"),
                    options,
                    **overlay_uniforms,
                )

    def read_sharp_pixels(self) -> np.ndarray:
        """Return `surface` as uint8 (height, width, 4), after replacing any draft in it."""
        if self.has_draft:
            self.render_viewports()
        return self.surface.read_pixels()

    def move_light(self, pixel: Point) -> None:
        """Put the light of every lit model above the canvas position `pixel`."""
        if any(simulation.model.rule.is_lit for simulation in self._pane_group.simulations):
            self._light_offset = self.get_viewport_at(pixel).to_local(pixel)

    def _get_light_position(self, viewport: Viewport) -> tuple[float, float, float] | None:
        if self._light_offset is None:
            return None
        camera = self.get_camera(viewport.pane)
        x, y = camera.screen_to_cell(self._light_offset, (1, 1))
        return x + 0.5, y + 0.5, LIGHT_HEIGHT_FRACTION * max(viewport.box[2:]) / camera.scale

    def present_surface(self, window_height: int) -> None:
        """Copy `surface` to the top left of a framebuffer that is `window_height` pixels high."""
        size = self.surface.size
        present_pass = self._gpu.get_cached_pass("views/present.frag", ShaderConfig())
        screen = RenderTarget(self._gpu.context.screen)
        box = 0, window_height - size[1], *size
        present_pass(screen, box, source_texture=self.surface.texture, height=window_height)

    def get_viewport_at(self, pixel: Point) -> Viewport:
        """Return the viewport whose center is nearest to the canvas position `pixel`."""

        def get_center_distance(viewport: Viewport) -> float:
            left, top, width, height = viewport.box
            return math.dist(pixel, (left + width / 2, top + height / 2))

        return min(self.viewports, key=get_center_distance)

    def get_cell_at(self, pixel: Point, viewport: Viewport) -> Point:
        """Return the active pane's cell at the offset that `pixel` has within `viewport`."""
        pane = self._pane_group.active_pane
        pixels_per_cell = pane.simulation.model.rule.layout.pixels_per_cell
        return self.get_camera(pane).screen_to_cell(viewport.to_local(pixel), pixels_per_cell)

    def get_cell_pixel(self, pane: PaneState, cell: Point) -> Point:
        """Return the position of `cell`, in pixels from the corner of a viewport of `pane`."""
        pixels_per_cell = pane.simulation.model.rule.layout.pixels_per_cell
        return self.get_camera(pane).cell_to_screen(cell, pixels_per_cell)

    def get_grid_corners(self, pane: PaneState) -> tuple[Point, Point]:
        """Return the grid's top left and bottom right corners, as `get_cell_pixel` does."""
        width, height = pane.simulation.grid
        bottom_right = self.get_cell_pixel(pane, (width - 0.5, height - 0.5))
        return self.get_camera(pane).origin, bottom_right

    def zoom_viewports(self, factor: float, pixel: Point) -> None:
        """Multiply the zoom by `factor`, within limits, about the canvas position `pixel`."""
        pivot = self.get_viewport_at(pixel).to_local(pixel)
        max_scale = max(MAX_PIXEL_SCALE / self._pane_group.active_pane.home_camera.scale, 1)
        scale = min(max(self.user_camera.scale * factor, 1 / 4), max_scale)
        self.user_camera = self.user_camera.zoom(scale / self.user_camera.scale, pivot)

    def pan_viewports(self, offset: Point) -> None:
        """Translate every viewport's content by `offset` pixels."""
        self.user_camera = self.user_camera.translate(offset)

    def toggle_enlarged_viewport(self, content: PaneContent) -> None:
        """Fill the canvas with the tile `content`, or return to the whole channel sheet."""
        self.enlarged_content = None if self.enlarged_content else content

    def reset_camera(self) -> None:
        """Discard the user's zoom and pan."""
        self.user_camera = IDENTITY_CAMERA
