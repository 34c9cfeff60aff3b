"""The drawer below the canvas, which shows the pinned cell's next step from left to right."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from imgui_bundle import imgui

from nca_viewer.model.channels import ChannelRole
from nca_viewer.model.rule import Rule
from nca_viewer.session.player import Player
from nca_viewer.ui import heatmap, widgets
from nca_viewer.ui.cell_stages import (
    FONT_SCALE,
    HEADER_EMS,
    MIN_ROW_COUNT,
    ROW_EMS,
    TITLE_FONT_SCALE,
    CellStages,
    Stage,
)
from nca_viewer.ui.channel_labels import SUPERVISED_LEGEND, draw_supervised_legend
from nca_viewer.ui.rect import Rect
from nca_viewer.ui.widgets import draw_label, em, use_font
from nca_viewer.ui.window import Window
from nca_viewer.ui.window_cache import WindowCache
from nca_viewer.views.registry import CHANNEL_SHEET

# In ems of the diagram's font.
CAPTION_EMS, TITLE_EMS, MIN_GAP_EMS, MAX_GAP_EMS = 2.4, 1.7, 1.5, 3.0
MAX_HEIGHT_FRACTION = 0.55  # Of the window's height. A taller diagram scrolls.
# A software driver needs a fifth of a frame for the diagram, so it skips steps that come faster.
SOFTWARE_REDRAW_SECONDS = 0.18


class CellDrawer:
    """Lays out the stages. It remembers which channel's neighbourhood is shown."""

    def __init__(self, window: Window, player: Player) -> None:
        self._player, self._cache = player, WindowCache(window)
        self._rule: Rule | None = None
        self._channel = 0
        self._redraw_seconds = SOFTWARE_REDRAW_SECONDS * window.gpu.is_software
        self._drawn_time, self._content_size = 0.0, (0.0, 0.0)
        self._drawn_layout: object = None
        self._drawn_revision = -1

    @property
    def height(self) -> float:
        """The height in imgui units, which is 0 while the inspector is closed."""
        if not self._player.inspector.is_open:
            return 0
        content_height = em(FONT_SCALE) * (CAPTION_EMS + TITLE_EMS + self._get_stage_ems())
        height = content_height + 2 * imgui.get_style().window_padding.y + 2
        return min(height, MAX_HEIGHT_FRACTION * imgui.get_io().display_size.y)

    def draw(self, top: float, width: float) -> None:
        """Draw from `top` to the window's bottom edge, `width` wide, in imgui units."""
        padding, flags = imgui.get_style().window_padding, imgui.WindowFlags_
        stages_top = round(top + padding.y + em(FONT_SCALE * CAPTION_EMS))
        with _open_window(
            "cell",
            Rect(0, top, width, stages_top - top),
            flags.no_scrollbar | flags.no_scroll_with_mouse,
        ):
            self._draw_caption()
        rect = Rect(0, stages_top, width, imgui.get_io().display_size.y - stages_top)
        imgui.push_style_var_y(imgui.StyleVar_.window_padding, 0)
        with _open_window("stages", rect, flags.horizontal_scrollbar | flags.no_background):
            imgui.pop_style_var()
            self._update_stages(rect)
            imgui.dummy(self._content_size)
        self._cache.draw_image(rect)

    def _update_stages(self, rect: Rect) -> None:
        """Redraw the cached stages, unless the simulation runs and they are recent enough."""
        player, pane = self._player, self._player.pane_group.active_pane
        scroll = imgui.get_scroll_x(), imgui.get_scroll_y()
        layout = rect, scroll, id(pane), pane.pinned_cell, pane.style.theme, rect.is_hovered
        is_due = (
            pane.simulation.revision != self._drawn_revision
            and time.perf_counter() - self._drawn_time >= self._redraw_seconds
        )
        if player.is_running and layout == self._drawn_layout and not (is_due or rect.is_hovered):
            return
        self._drawn_layout, self._drawn_revision = layout, pane.simulation.revision
        self._drawn_time = time.perf_counter()
        if (rule := pane.simulation.model.rule) != self._rule:  # Start with any alive channel.
            self._rule, self._channel = rule, rule.layout.visible_channel_count * rule.alive_mask
        stages = CellStages(pane.simulation, player.inspector.get_trace(), self._channel)
        self._cache.capture_window(rect)
        with use_font(FONT_SCALE):
            self._content_size = _draw_stages(stages.make_stages(), em(self._get_stage_ems()))
        self._channel = stages.channel

    def _get_stage_ems(self) -> float:
        """Return the height of a stage, without its title."""
        row_count = max(self._player.simulation.model.rule.channels, MIN_ROW_COUNT)
        return HEADER_EMS + ROW_EMS * row_count

    def _draw_caption(self) -> None:
        """Draw the cell's name, the legend as far as it fits, and the close button."""
        player, top_left = self._player, imgui.get_cursor_screen_pos()
        right = top_left.x + imgui.get_content_region_avail().x
        step_count, (x, y) = player.simulation.steps, player.pane_group.active_pane.pinned_cell
        widgets.draw_bold_text(f"Cell {x}, {y}")
        left = imgui.get_item_rect_max().x + em(0.7)
        imgui.set_cursor_screen_pos((right - em(1.3), top_left.y - em(0.15)))
        if _draw_close_button():
            player.inspector.set_open(False)
        with use_font(FONT_SCALE):
            has_legend, top = right - top_left.x > em(60), top_left.y + em(0.2)
            usage_hint = "  ·  Click to pin another" * (player.style.view != CHANNEL_SHEET)
            draw_label(f"step {step_count:,}{usage_hint}", (left, top))
            if has_legend:
                _draw_legend(right - em(3), top, player.simulation.channel_roles)


@contextmanager
def _open_window(name: str, rect: Rect, flags: int) -> Iterator[None]:
    """Open an imgui window in `rect`, with a line that separates it from the sidebar."""
    imgui.set_next_window_pos(rect[:2])
    imgui.set_next_window_size(rect[2:])
    with widgets.open_fixed_window(name, flags):
        line = rect._replace(left=rect.left + rect.width - 1, width=1)
        color = imgui.get_color_u32(imgui.Col_.separator)
        imgui.get_window_draw_list().add_rect_filled(*line.corners, color)
        yield


def _draw_close_button() -> bool:
    is_pressed = imgui.invisible_button("close", (em(1.3), em(1.3)))
    top_left, draw_list = imgui.get_item_rect_min(), imgui.get_window_draw_list()
    color = imgui.get_color_u32(
        imgui.Col_.text if imgui.is_item_hovered() else imgui.Col_.text_disabled
    )
    (left, top), (right, bottom) = Rect(
        top_left.x + em(0.35), top_left.y + em(0.35), em(0.6), em(0.6)
    ).corners
    draw_list.add_line((left, top), (right, bottom), color, em(0.1))
    draw_list.add_line((left, bottom), (right, top), color, em(0.1))
    return is_pressed


def _draw_legend(right: float, top: float, roles: list[ChannelRole]) -> None:
    width = em(17.5)
    heatmap.draw_color_scale(Rect(right - width, top - em(0.15), width, em(1.35)))
    left = right - width - em(2.7) - imgui.calc_text_size(SUPERVISED_LEGEND).x
    draw_supervised_legend((left, top), roles)


def _draw_stages(stages: list[Stage], stage_height: float) -> tuple[float, float]:
    """Draw `stages` as wide as their ranges and the window allow, and return their size."""
    top_left, available_width = imgui.get_cursor_screen_pos(), imgui.get_content_region_avail().x
    gap_ranges = [(MIN_GAP_EMS, MAX_GAP_EMS)] * (len(stages) - 1)
    ranges = em(1) * np.array([stage.width_range for stage in stages] + gap_ranges)
    widths, spare_width = ranges[:, 0], available_width - ranges[:, 0].sum()
    if spare_width < -available_width / 2:  # Compressing it would not save much scrolling.
        spare_width = math.inf
    # The perception's numbers come first, then the other stages, and the gaps last.
    for indices in ([1], range(2, len(stages)), range(len(stages), len(ranges))):
        slack = np.diff(ranges[indices]).ravel()
        extra_widths = slack * np.clip(spare_width / max(slack.sum(), 1), 0, 1)
        widths[indices] += extra_widths
        spare_width -= extra_widths.sum()
    widths, left, top = np.floor(widths).tolist(), top_left.x, top_left.y + round(em(TITLE_EMS))
    for index, stage in enumerate(stages):
        if index:
            gap = widths[-1]
            _draw_arrow((left + gap / 2, top + em(HEADER_EMS + ROW_EMS * MIN_ROW_COUNT / 2)))
            left += gap
        _draw_title(stage, Rect(left, top_left.y, widths[index], em(TITLE_EMS)))
        stage.draw(Rect(left, top, widths[index], stage_height))
        left += widths[index]
    return left - top_left.x, top - top_left.y + stage_height


def _draw_title(stage: Stage, rect: Rect) -> None:
    with use_font(TITLE_FONT_SCALE, is_bold=True):
        draw_label(stage.title, (rect.left, rect.top), imgui.Col_.text)
    if rect.is_hovered:
        widgets.draw_pointer_tooltip(stage.explanation)


def _draw_arrow(center: tuple[float, float]) -> None:
    (x, y), size = center, em(0.4)
    color = imgui.get_color_u32(imgui.Col_.text_disabled)
    corners = (x - 0.7 * size, y - size), (x + 0.8 * size, y), (x - 0.7 * size, y + size)
    imgui.get_window_draw_list().add_triangle_filled(*corners, color)
