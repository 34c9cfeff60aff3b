"""The stages of the pinned cell's diagram. Each draws into a rectangle below its heading.

They are drawn in the diagram's small font, so an em is 13 units at a scale of 1.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from imgui_bundle import imgui

from nca_viewer.engine.cell_trace import CellTrace, StepTrace
from nca_viewer.errors import sanitize_text
from nca_viewer.model.filters import Filter
from nca_viewer.model.rule import Mask
from nca_viewer.simulation import Simulation
from nca_viewer.ui import heatmap, widgets
from nca_viewer.ui.channel_labels import draw_channel_label
from nca_viewer.ui.heatmap import draw_heatmap
from nca_viewer.ui.rect import Rect
from nca_viewer.ui.widgets import draw_label, em

FONT_SCALE, TITLE_FONT_SCALE = 13 / 16, 15 / 16
ROW_EMS, MIN_ROW_COUNT = 16 / 13, 16  # One row for each channel.
HEADER_EMS = 3.0  # Above the rows: the kernels and the columns' names.
LABEL_EMS, COLUMN_EMS, POSITION_COLUMN_EMS, NEIGHBORHOOD_EMS = 5.6, 3.4, 0.8, 8.8
TEXT_COLOR = imgui.Col_.text
NO_NETWORK_NOTE = "Only a model with weights has filters and a network to show."


@dataclass(frozen=True)
class Stage:
    """A heading, its tooltip, the range of the stage's width in ems, and what draws it."""

    title: str
    explanation: str
    width_range: tuple[float, float]
    draw: Callable[[Rect], None]


class CellStages:
    """The stages of one trace. `channel` is the one whose neighbourhood is shown."""

    def __init__(self, simulation: Simulation, trace: CellTrace, channel: int) -> None:
        self._simulation, self._rule, self._trace = simulation, simulation.model.rule, trace
        self.channel = channel  # Drawing changes it to the channel under the pointer.

    def make_stages(self) -> list[Stage]:
        """Return the stages from left to right. With no network, there are only two."""
        neighborhood = Stage(
            "Neighbourhood",
            "All that the cell knows of the grid. Point at a channel's row to see it here.",
            (NEIGHBORHOOD_EMS, NEIGHBORHOOD_EMS),
            self._draw_neighborhood,
        )
        if not (step := self._trace.step):
            width = LABEL_EMS + COLUMN_EMS
            return [
                neighborhood,
                Stage("State", "The cell's channels.", (width, width), self._draw_state),
            ]
        fixed_width = LABEL_EMS + self._get_position_ems(step)
        filter_count = len(step.perception)
        return [
            neighborhood,
            Stage(
                "Perception",
                "Each filter is a weighted sum over the neighbourhood, in each channel. These "
                "numbers are the network's only input.",
                (
                    fixed_width + heatmap.MIN_NUMBER_EMS * filter_count,
                    fixed_width + COLUMN_EMS * filter_count,
                ),
                lambda rect: self._draw_perception(rect, step),
            ),
            Stage(
                "Hidden layer" + "s" * (len(step.hidden) > 1),
                "One dot for each unit of the network. Every cell has the same weights.",
                (max(6.2, 4 * len(step.hidden)), 6 + 4.5 * len(step.hidden)),
                lambda rect: self._draw_hidden_layers(rect, step),
            ),
            Stage(
                "Update",
                "The network's output, which is added to the cell if it fires.",
                (3.8, 4.4),
                lambda rect: self._draw_update(rect, step),
            ),
            Stage(
                "Masks",
                "A cell takes its update only if it is eligible and its random number is low "
                "enough. With no alive neighbour before or after the update, it is zeroed.",
                (9.0, 9.8),
                lambda rect: self._draw_masks(rect, step),
            ),
            Stage(
                "Next state",
                "The cell now, and after the next step.",
                (5.8, 2 * COLUMN_EMS),
                lambda rect: self._draw_next_state(rect, step),
            ),
        ]

    def _draw_neighborhood(self, rect: Rect) -> None:
        """Draw the cells' colours, and below them the values of one channel."""
        cells, side = self._trace.neighborhood, len(self._trace.neighborhood)
        size = side * (rect.width // side)
        color_rect = Rect(rect.left, rect.top + em(HEADER_EMS), size, size)
        value_rect = color_rect._replace(top=color_rect.top + em(ROW_EMS) * MIN_ROW_COUNT - size)
        role = self._simulation.channel_roles[self.channel]
        _draw_column_name("colours", color_rect, anchor=0)
        heatmap.draw_tiles(color_rect, (side, side), self._get_cell_colors(cells))
        _draw_column_name(f"channel {self.channel}: {role.name}", value_rect, TEXT_COLOR, anchor=0)
        draw_heatmap(value_rect, cells[..., self.channel], side)
        for grid_rect in (color_rect, value_rect):
            _draw_outline(grid_rect.get_tile((side, side), side // 2, side // 2), em(0.16))

    def _get_cell_colors(self, cells: np.ndarray) -> list[int]:
        """Return each cell's packed colour. A braille cell has the mean of its dots."""
        rule, cells = self._rule, np.nan_to_num(cells).clip(-1e6, 1e6)
        count = rule.layout.visible_channel_count
        opacities = cells[..., count].clip(0, 1) if rule.alive_mask else np.ones(cells.shape[:2])
        colors = cells[..., :count] * rule.gain + rule.offset * opacities[..., None]
        if rule.layout.color_mode != "RGB":
            colors = colors.mean(axis=-1, keepdims=True)
        return heatmap.blend_over_tile(colors, opacities)

    def _draw_state(self, rect: Rect) -> None:
        rows = self._draw_channel_labels(rect)._replace(width=em(COLUMN_EMS))
        self._draw_channel_columns(rows, self._trace.state[None], ["now"])
        draw_label(NO_NETWORK_NOTE, (rows.left + rows.width + em(2), rows.top + em(0.1)))

    def _draw_perception(self, rect: Rect, step: StepTrace) -> None:
        rows = self._draw_channel_labels(rect)
        position_width = em(self._get_position_ems(step))
        column_width = (rows.width - position_width) // len(step.perception)
        rows = rows._replace(width=column_width * len(step.perception))
        filters = self._rule.filters
        self._draw_channel_columns(rows, step.perception, [*map(_format_filter_name, filters)])
        for index, filter_ in enumerate(filters):
            header = Rect(rows.left + index * column_width, rect.top, column_width, em(HEADER_EMS))
            _draw_kernel(header, filter_)
        if position_width:
            column_count = _count_position_columns(step)
            row_count = math.ceil(len(step.position) / column_count)
            left, height = rows.left + rows.width + em(0.5), row_count * em(ROW_EMS)
            position_rect = Rect(left, rows.top, position_width - em(0.5), height)
            _draw_column_name("position", position_rect)
            draw_heatmap(position_rect, step.position, column_count)

    def _get_position_ems(self, step: StepTrace) -> float:
        width = max(_count_position_columns(step) * POSITION_COLUMN_EMS, 3)
        return width + 0.5 if len(step.position) else 0

    def _draw_hidden_layers(self, rect: Rect, step: StepTrace) -> None:
        gap, top = em(0.6), rect.top + em(HEADER_EMS)
        width = (rect.width + gap) / len(step.hidden) - gap
        height = em(ROW_EMS) * MIN_ROW_COUNT
        for index, activations in enumerate(step.hidden):
            column_count = _choose_column_count(len(activations), width / height)
            row_count = math.ceil(len(activations) / column_count)
            layer_height = min(height, 1.4 * row_count * width / column_count)
            layer_rect = Rect(rect.left + index * (width + gap), top, width, layer_height)
            name = f"{len(activations)} units"
            if self._rule.activation == "relu":
                name = f"{np.count_nonzero(activations)} of {len(activations)}"
                name += " active" * (width > em(8))
            _draw_column_name(name, layer_rect, anchor=0)
            heatmap.draw_dots(layer_rect, activations, column_count)

    def _draw_update(self, rect: Rect, step: StepTrace) -> None:
        self._draw_channel_columns(
            self._get_rows(rect), step.update[None], ["if it fires"], decimal_count=3
        )

    def _draw_masks(self, rect: Rect, step: StepTrace) -> None:
        gap = round(em(0.45))
        pitch = (em(ROW_EMS) * MIN_ROW_COUNT + gap - 1) / 3
        tops = (round(rect.top + em(HEADER_EMS) + index * pitch) for index in range(3))
        cards = [rect._replace(top=top, height=round(pitch) - gap) for top in tops]
        self._draw_alive_card(cards[0], "Eligible", step.is_eligible, step.alive_masks[0], "now")
        _draw_random_sample(_draw_card(cards[1], "Fires", step.fires), step)
        self._draw_alive_card(cards[2], "Survives", step.survives, step.alive_masks[1], "after")

    def _draw_alive_card(
        self, card: Rect, title: str, is_passed: bool, alive_mask: Mask, time_name: str
    ) -> None:
        body = _draw_card(card, title, is_passed)
        if not self._rule.alive_mask:
            draw_label("Every cell: there\nis no alive mask.", (body.left, body.top))
            return
        size = 3 * round(em(0.7))
        colors = [
            imgui.get_color_u32(widgets.ACCENT_COLOR if is_alive else imgui.Col_.border)
            for is_alive in alive_mask.ravel()
        ]
        heatmap.draw_tiles(Rect(body.left, body.top, size, size), (3, 3), colors)
        text = f"{alive_mask.sum()} of 9 are\nalive {time_name}"
        draw_label(text, (body.left + size + em(0.6), body.top))

    def _draw_next_state(self, rect: Rect, step: StepTrace) -> None:
        columns = np.stack([self._trace.state, step.next_state])
        self._draw_channel_columns(self._get_rows(rect), columns, ["now", "next"])

    def _get_rows(self, rect: Rect) -> Rect:
        """Return the part of `rect` with a row for each channel."""
        return rect._replace(
            top=rect.top + em(HEADER_EMS), height=em(ROW_EMS) * self._rule.channels
        )

    def _draw_channel_labels(self, rect: Rect) -> Rect:
        """Label the rows of `rect`, and return the rectangle to the right of the labels."""
        rows = self._get_rows(rect)
        self._select_hovered_channel(rows)
        for channel in range(self._rule.channels):
            position = rows.left, rows.top + (channel + 0.5) * em(ROW_EMS)
            color = TEXT_COLOR if channel == self.channel else imgui.Col_.text_disabled
            draw_channel_label(self._simulation, channel, position, color)
        return rows._replace(left=rows.left + em(LABEL_EMS), width=rows.width - em(LABEL_EMS))

    def _draw_channel_columns(
        self, rows: Rect, columns: np.ndarray, names: Sequence[str], decimal_count: int = 2
    ) -> None:
        """Draw `columns`, which is (columns, channels), and outline the row of `channel`."""
        self._select_hovered_channel(rows)
        draw_heatmap(rows, columns.T, len(columns), decimal_count)
        for index, name in enumerate(names):
            _draw_column_name(name, rows.get_tile((1, len(names)), 0, index))
        _draw_outline(rows.get_tile((self._rule.channels, 1), self.channel), 1)

    def _select_hovered_channel(self, rows: Rect) -> None:
        if rows.is_hovered:
            row = int((imgui.get_mouse_pos().y - rows.top) / em(ROW_EMS))
            self.channel = min(row, self._rule.channels - 1)


def _count_position_columns(step: StepTrace) -> int:
    return max(math.ceil(len(step.position) / MIN_ROW_COUNT), 1)


def _choose_column_count(tile_count: int, aspect: float) -> int:
    """Return a count for nearly square tiles in a shape of `aspect`. Full rows are preferred."""
    ideal_count = math.sqrt(tile_count * aspect)
    return min(
        range(1, tile_count + 1),
        key=lambda count: abs(math.log(count / ideal_count)) + 0.3 * bool(tile_count % count),
    )


def _format_filter_name(filter_: Filter) -> str:
    name = sanitize_text(filter_.name).split("/")[0].removeprefix("cell ")
    return name.replace("_", " ").replace("laplacian", "laplace")


def _draw_column_name(
    name: str, column: Rect, color: imgui.Col_ = imgui.Col_.text_disabled, anchor: float = 0.5
) -> None:
    """Draw `name` above `column`, if it fits."""
    if imgui.calc_text_size(name).x <= column.width + em(0.5):
        draw_label(
            name, (column.left + anchor * column.width, column.top - em(1.25)), color, anchor
        )


def _draw_outline(rect: Rect, thickness: float) -> None:
    color = imgui.get_color_u32(TEXT_COLOR)
    (left, top), (right, bottom) = rect.corners
    corners = (round(left), round(top)), (round(right), round(bottom))
    imgui.get_window_draw_list().add_rect(*corners, color, thickness=thickness)


def _draw_kernel(header: Rect, filter_: Filter) -> None:
    """Draw the signs and relative sizes of the weights of `filter_`, at the top of `header`."""
    spacing = filter_.dilation
    weights = filter_.make_kernel(max(filter_.radius // spacing, 1))
    weights = 2 * np.sign(weights) * np.sqrt(np.abs(weights) / (np.abs(weights).max() or 1))
    size = 3 * round(em(0.46))
    left = round(header.center[0] - size / 2 - em(0.45) * (spacing > 1))
    heatmap.draw_tiles(
        Rect(left, header.top, size, size), weights.shape, heatmap.get_value_colors(weights)
    )
    if spacing > 1:
        draw_label(str(spacing), (left + size + em(0.15), header.top + em(0.2)))
    if header.is_hovered:
        spacing_text = f", with its taps {spacing} cells apart" * (spacing > 1)
        widgets.draw_pointer_tooltip(f"The filter {sanitize_text(filter_.name)}{spacing_text}")


def _draw_card(rect: Rect, title: str, is_passed: bool) -> Rect:
    """Draw a mask's card with its result, and return the rectangle for its explanation."""
    background_color, padding = imgui.get_color_u32(imgui.Col_.popup_bg), round(em(0.75))
    imgui.get_window_draw_list().add_rect_filled(*rect.corners, background_color, em(0.5))
    left, top, width = rect.left + padding, rect.top + padding, rect.width - 2 * padding
    with widgets.use_font(TITLE_FONT_SCALE, is_bold=True):
        draw_label(title, (left, top), TEXT_COLOR)
        color = widgets.ACCENT_COLOR if is_passed else imgui.Col_.text_disabled
        draw_label("yes" if is_passed else "no", (left + width, top), color, anchor=1)
    return Rect(left, top + round(em(2)), width, em(2))


def _draw_random_sample(rect: Rect, step: StepTrace) -> None:
    """Draw the interval from 0 to 1, filled up to the fire probability, and the sample on it."""
    if not step.is_eligible:
        draw_label("It is not eligible.", (rect.left, rect.top))
        return
    comparison = "<" if step.fires else ">"
    text = f"random {step.random_sample:.2f} {comparison} {step.fire_probability:.2f}"
    draw_label(text, (rect.left, rect.top))
    draw_list, get_color = imgui.get_window_draw_list(), imgui.get_color_u32
    track = Rect(rect.left, round(rect.top + em(1.6)), rect.width, round(em(0.3)))
    draw_list.add_rect_filled(*track.corners, get_color(imgui.Col_.border))
    firing_track = track._replace(width=track.width * step.fire_probability)
    draw_list.add_rect_filled(*firing_track.corners, get_color(widgets.ACCENT_COLOR))
    center = track.left + track.width * step.random_sample, track.center[1]
    draw_list.add_circle_filled(center, em(0.38), get_color(TEXT_COLOR))
