"""Draws over each viewport: outlines, young seed cells, the pinned cell and the brush's cursor."""

from imgui_bundle import imgui

from nca_viewer.desktop.viewport.canvas import Viewport
from nca_viewer.engine.state_textures import Point
from nca_viewer.model.model import CellPosition
from nca_viewer.presets import get_preset
from nca_viewer.ui.application import Application
from nca_viewer.ui.rect import Rect
from nca_viewer.ui.widgets import ACCENT_COLOR, BACKGROUND_COLOR, em

MAX_MARKED_STEP_RATE = 8  # At higher rates, a seed has grown before its marker could be seen.
MIN_MARKER_EMS = 0.3  # The shortest side of a marker, however small its cell.
# (colour, margin, thickness) in ems. White inside black contrasts with any cell. imgui draws a
# rectangle's stroke inwards.
PIN_STROKES = (0xC0000000, 4 / 16, 4 / 16), (0xFFFFFFFF, 3 / 16, 2 / 16)
CURSOR_STROKES = (BACKGROUND_COLOR, 3.5 / 16), (ACCENT_COLOR, 1.5 / 16)  # (colour, thickness)


def draw_canvas_markers(app: Application) -> None:
    """Draw the markers of every viewport."""
    draw_list = imgui.get_background_draw_list()
    for viewport in app.canvas.viewports:
        markers = ViewportMarkers(app, viewport)
        draw_list.push_clip_rect(*markers.rect.corners)
        markers.draw_brush_cursor()
        if not app.canvas.shows_channels:
            markers.draw_outlines()
            markers.draw_seed_cells()
        if app.player.inspector.is_open:
            markers.draw_pinned_cell()
        draw_list.pop_clip_rect()


class ViewportMarkers:
    """The markers of one viewport, for one frame."""

    def __init__(self, app: Application, viewport: Viewport) -> None:
        self._app, self._viewport, self._pane = app, viewport, viewport.pane
        self._pixel_ratio = app.window.pixel_ratio
        self._draw_list = imgui.get_background_draw_list()
        self.rect = Rect(*(value / self._pixel_ratio for value in viewport.box))

    def draw_brush_cursor(self) -> None:
        """Draw the brush's outline. On the channel sheet, only the hovered tile has one."""
        app, cursor = self._app, self._app.pointer.brush_cursor
        if not cursor or (app.canvas.shows_channels and cursor.viewport.box != self._viewport.box):
            return
        cell_width = self._get_cell_width(app.player.pane_group.active_pane.cell_width)
        center = self._convert_to_screen(cursor.pixel)
        radius = app.player.editor.brush.radius * cell_width
        for color, thickness in CURSOR_STROKES:
            self._draw_list.add_circle(
                center, radius, imgui.get_color_u32(color), 64, em(thickness)
            )

    def draw_outlines(self) -> None:
        """Outline a single-seed model's grid, and the active pane in a comparison."""
        simulation, pane_group = self._pane.simulation, self._app.player.pane_group
        if get_preset(simulation.model).is_single_seed:
            start, end = map(self._convert_to_screen, self._app.canvas.get_grid_corners(self._pane))
            color = imgui.get_color_u32(imgui.Col_.text, 0.13)
            self._draw_list.add_rect(start, end, color, em(0.5), thickness=em(0.08))
        if pane_group.is_comparison and self._pane is pane_group.active_pane:
            color = imgui.get_color_u32(ACCENT_COLOR)
            self._draw_list.add_rect(*self.rect.corners, color, thickness=em(0.18))

    def draw_seed_cells(self) -> None:
        """Mark the seed cells that have not grown yet, if the player is paused or slow."""
        player = self._app.player
        if player.is_running and player.scheduler.step_rate > MAX_MARKED_STEP_RATE:
            return
        for cell, opacity in self._pane.seed_markers.get_opacities().items():
            color = imgui.get_color_u32(ACCENT_COLOR, opacity)
            self._draw_list.add_rect_filled(*self._get_cell_corners(cell), color)

    def draw_pinned_cell(self) -> None:
        """Outline the cell that the inspector shows."""
        for color, margin, thickness in PIN_STROKES:
            corners = self._get_cell_corners(self._pane.pinned_cell, em(margin))
            self._draw_list.add_rect(*corners, color, em(margin), thickness=em(thickness))

    def _get_cell_corners(self, cell: CellPosition, margin: float = 0) -> tuple[Point, Point]:
        """Return the corners of `cell` in imgui units, extended by `margin`."""
        x, y = self._convert_to_screen(self._app.canvas.get_cell_pixel(self._pane, cell))
        width = max(self._get_cell_width(self._pane.cell_width), em(MIN_MARKER_EMS))
        half_width = width / 2 + margin
        half_height = width * self._pane.simulation.model.rule.layout.cell_aspect / 2 + margin
        return (
            (round(x - half_width), round(y - half_height)),
            (round(x + half_width), round(y + half_height)),
        )

    def _get_cell_width(self, home_cell_width: float) -> float:
        """Apply the user's zoom to `home_cell_width`, and convert it to imgui units."""
        return home_cell_width * self._app.canvas.user_camera.scale / self._pixel_ratio

    def _convert_to_screen(self, pixel: Point) -> Point:
        """Convert pixels from the viewport's corner to imgui units from the window's."""
        x, y = (coordinate / self._pixel_ratio for coordinate in pixel)
        return self.rect.left + x, self.rect.top + y
