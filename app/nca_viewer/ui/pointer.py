"""Mouse input on the canvas: painting, seeding, pinning, zooming and panning."""

import math
from collections.abc import Callable
from typing import NamedTuple

from imgui_bundle import imgui

from nca_viewer.desktop.viewport.canvas import Canvas, Viewport
from nca_viewer.engine.state_textures import Point
from nca_viewer.session.player import Player
from nca_viewer.ui.window import Window

ZOOM_STEP, DRAG_THRESHOLD_PIXELS = 1.2, 4
LEFT_BUTTON, RIGHT_BUTTON = imgui.MouseButton_.left, imgui.MouseButton_.right
MIDDLE_BUTTON = imgui.MouseButton_.middle


class BrushCursor(NamedTuple):
    """The viewport that the brush is in, and its position in pixels from that one's corner."""

    viewport: Viewport
    pixel: Point


class PointerHandler:
    """Translates mouse events into `Player` and `Canvas` calls."""

    def __init__(
        self, window: Window, canvas: Canvas, player: Player, select_pane: Callable[[int], None]
    ) -> None:
        """`select_pane` is called with the index of a clicked pane."""
        self._window, self._canvas, self._player = window, canvas, player
        self._select_pane = select_pane
        self._stroke: tuple[Viewport, Point] | None = None
        self._is_canvas_press = False
        # A press that selects a pane or pins a cell, unless it becomes a drag.
        self._press_pixel: Point | None = None
        self.hovered_cell: tuple[int, int] | None = None
        self.brush_cursor: BrushCursor | None = None

    @property
    def is_brush_down(self) -> bool:
        return self._stroke is not None

    def handle_events(self) -> None:
        """Handle this frame's events. Call after `imgui.new_frame`, which sets mouse capture."""
        io, canvas, simulation = imgui.get_io(), self._canvas, self._player.simulation
        pixel = self._convert_to_pixels((io.mouse_pos.x, io.mouse_pos.y))
        is_over_canvas = not io.want_capture_mouse and all(
            0 <= coordinate < dimension
            for coordinate, dimension in zip(pixel, canvas.surface.size, strict=True)
        )
        if imgui.is_mouse_clicked(LEFT_BUTTON):
            self._is_canvas_press = is_over_canvas and not io.key_shift
        if imgui.is_mouse_down(LEFT_BUTTON) or imgui.is_mouse_released(LEFT_BUTTON):
            self._process_drag_positions()
        elif self._window.is_input_queue_empty:  # A release event can be lost, as on focus loss.
            self._window.drag_positions.clear()
            self._stroke, self._press_pixel, self._is_canvas_press = None, None, False

        self.hovered_cell = self.brush_cursor = None
        if not is_over_canvas:
            return
        canvas.move_light(pixel)
        if io.mouse_wheel:
            canvas.zoom_viewports(ZOOM_STEP**io.mouse_wheel, pixel)
        is_left_panning = io.key_shift and not self._stroke
        for button in (MIDDLE_BUTTON, LEFT_BUTTON) if is_left_panning else (MIDDLE_BUTTON,):
            if imgui.is_mouse_down(button) and not imgui.is_mouse_clicked(button):
                canvas.pan_viewports(self._convert_to_pixels((io.mouse_delta.x, io.mouse_delta.y)))
        x, y = canvas.get_cell_at(pixel, canvas.get_viewport_at(pixel))
        if simulation.contains_point(x, y):
            self.hovered_cell = int(x + 0.5), int(y + 0.5)
        if imgui.is_mouse_clicked(RIGHT_BUTTON):
            self._player.editor.plant_seed((x, y))
        if not self._player.is_static:
            viewport = self._stroke[0] if self._stroke else canvas.get_viewport_at(pixel)
            self.brush_cursor = BrushCursor(viewport, viewport.to_local(pixel))

    def _process_drag_positions(self) -> None:
        """Apply the positions of imgui's current stroke. Later strokes stay queued."""
        positions, player, canvas = self._window.drag_positions, self._player, self._canvas
        while positions and (positions[0] is not None or imgui.is_mouse_released(LEFT_BUTTON)):
            position = positions.pop(0)
            if position is None:
                if self._press_pixel and not self._stroke:
                    self._handle_click(self._press_pixel)
                self._press_pixel = None
                self._stroke, self._is_canvas_press = None, False
                return
            if not self._is_canvas_press:
                continue
            pixel = self._convert_to_pixels(position)
            viewport = self._stroke[0] if self._stroke else canvas.get_viewport_at(pixel)
            if not self._stroke and (
                canvas.shows_channels
                or player.inspector.is_open
                or viewport.pane is not player.pane_group.active_pane
            ):
                self._press_pixel = self._press_pixel or pixel
                if math.dist(pixel, self._press_pixel) < DRAG_THRESHOLD_PIXELS:
                    continue
            if player.is_static:
                continue
            if self._stroke is None:
                player.editor.begin_stroke()
                if self._press_pixel:  # The stroke starts at the press position.
                    viewport = canvas.get_viewport_at(self._press_pixel)
                    self._stroke = viewport, canvas.get_cell_at(self._press_pixel, viewport)
            cell = canvas.get_cell_at(pixel, viewport)
            player.editor.extend_stroke(self._stroke and self._stroke[1], cell)
            self._stroke = viewport, cell

    def pin_hovered_cell(self) -> None:
        """Pin the cell under the pointer. With no new cell there, open or close the inspector."""
        inspector, pane = self._player.inspector, self._player.pane_group.active_pane
        if self.hovered_cell and not (inspector.is_open and self.hovered_cell == pane.pinned_cell):
            inspector.pin_cell(self.hovered_cell)
        else:
            inspector.set_open(not inspector.is_open)

    def _handle_click(self, pixel: Point) -> None:
        canvas, viewport = self._canvas, self._canvas.get_viewport_at(pixel)
        if canvas.shows_channels:
            canvas.toggle_enlarged_viewport(viewport.content)
            return
        self._select_pane(canvas.viewports.index(viewport))
        if self._player.inspector.is_open:
            self._player.inspector.pin_cell(canvas.get_cell_at(pixel, viewport))

    def _convert_to_pixels(self, position: Point) -> Point:
        return position[0] * self._window.pixel_ratio, position[1] * self._window.pixel_ratio
