"""Draws arrays as tiles on the channels' colour scale, and that scale's legend."""

from collections.abc import Sequence

import numpy as np
from imgui_bundle import imgui
from numpy.typing import ArrayLike

from nca_viewer.ui.rect import TILE_GAP, Rect
from nca_viewer.ui.widgets import draw_pointer_tooltip, em
from nca_viewer.views.themes import NEGATIVE_COLOR, POSITIVE_COLOR, parse_rgb

SCALE_COLORS = np.array([parse_rgb(POSITIVE_COLOR), parse_rgb(NEGATIVE_COLOR)])
DARK_TEXT_COLOR = 0xFF101010
MIN_DARK_TEXT_OPACITY = 0.7  # Light text is illegible on a more saturated tile.
MIN_NUMBER_EMS = 2.5  # The narrowest tile that shows its number.


def compute_opacities(values: np.ndarray) -> np.ndarray:
    """Return the strength of each value's colour, as in glsl/views/channel.glsl."""
    return np.where(np.isfinite(values), np.tanh(np.abs(values)), 1)


def blend_over_tile(colors: np.ndarray, opacities: np.ndarray) -> list[int]:
    """Return premultiplied RGB `colors` over an empty tile's colour, as flat packed colours."""
    background = np.array(list(imgui.get_style_color_vec4(imgui.Col_.frame_bg))[:3])
    blended_colors = (colors + background * (1 - opacities[..., None])).clip(0, 1)
    packed_colors = np.rint(255 * blended_colors) @ (1, 2**8, 2**16) + 0xFF000000
    return list(packed_colors.astype(np.uint32).ravel().tolist())


def get_value_colors(values: np.ndarray) -> list[int]:
    """Return the packed colour of each of `values`, flattened."""
    opacities = compute_opacities(values)
    return blend_over_tile(SCALE_COLORS[(values < 0).astype(int)] * opacities[..., None], opacities)


def get_text_colors(values: np.ndarray) -> list[int]:
    """Return a legible text colour for the tile of each of `values`. Zeros are subdued."""
    normal_color, zero_color = map(imgui.get_color_u32, (imgui.Col_.text, imgui.Col_.text_disabled))
    colors = np.where(values == 0, zero_color, normal_color)
    colors[compute_opacities(values) > MIN_DARK_TEXT_OPACITY] = DARK_TEXT_COLOR
    return list(colors.ravel().tolist())


def format_value(value: float, decimal_count: int = 2) -> str:
    """Return `value` in at most about six characters."""
    if value == 0:
        return "0"
    if abs(value) < 10:
        return f"{value:z.{decimal_count}f}"
    return f"{value:.3g}" if abs(value) < 999 else f"{value:.0e}"


def draw_tiles(rect: Rect, shape: Sequence[int], colors: Sequence[int]) -> None:
    """Fill the tiles of `rect`, row by row, for as many as there are `colors`."""
    add_rect, column_count = imgui.get_window_draw_list().add_rect_filled, shape[1]
    xs = np.linspace(rect.left, rect.left + rect.width, column_count + 1).round().tolist()
    ys = np.linspace(rect.top, rect.top + rect.height, shape[0] + 1).round().tolist()
    for index, color in enumerate(colors):
        row, column = divmod(index, column_count)
        add_rect((xs[column], ys[row]), (xs[column + 1] - TILE_GAP, ys[row + 1] - TILE_GAP), color)


def draw_heatmap(rect: Rect, values: ArrayLike, column_count: int, decimal_count: int = 2) -> None:
    """Draw `values` in rows of `column_count` tiles, with their numbers if those fit.

    The hovered tile has a tooltip.
    """
    values = np.ravel(values).astype(float)
    shape = -(-len(values) // column_count), column_count
    draw_tiles(rect, shape, get_value_colors(values))
    width, height = rect.width / column_count, rect.height / shape[0]
    if width + 1 >= em(MIN_NUMBER_EMS) and height >= em(1):
        add_text, text_colors = imgui.get_window_draw_list().add_text, get_text_colors(values)
        padding = (width - em(1.0 + 0.5 * decimal_count)) / 2 + TILE_GAP
        right, top = rect.left + width - padding, rect.top + (height - em(1)) / 2
        for index, value in enumerate(values.tolist()):
            text, (row, column) = format_value(value, decimal_count), divmod(index, column_count)
            x = right + column * width - imgui.calc_text_size(text).x
            add_text((x, top + row * height), text_colors[index], text)
    _show_hovered_value(rect, shape, values)


def draw_dots(rect: Rect, values: np.ndarray, column_count: int) -> None:
    """As `draw_heatmap`, with a disc for each value and no numbers."""
    shape = -(-len(values) // column_count), column_count
    add_circle = imgui.get_window_draw_list().add_circle_filled
    width, height = rect.width / column_count, rect.height / shape[0]
    left, top, radius = rect.left + width / 2, rect.top + height / 2, 0.42 * min(width, height)
    for index, color in enumerate(get_value_colors(values)):
        row, column = divmod(index, column_count)
        add_circle((left + column * width, top + row * height), radius, color)
    _show_hovered_value(rect, shape, values)


def _show_hovered_value(rect: Rect, shape: Sequence[int], values: np.ndarray) -> None:
    if rect.is_hovered:
        mouse = imgui.get_mouse_pos()
        row = int((mouse.y - rect.top) / rect.height * shape[0])
        column = int((mouse.x - rect.left) / rect.width * shape[1])
        if (index := row * shape[1] + column) < len(values):
            draw_pointer_tooltip(f"{values[index]:.6g}")


def draw_color_scale(rect: Rect) -> None:
    """Draw a legend of the colours."""
    values = np.array([-2, -1, -0.5, 0, 0.5, 1, 2])
    draw_tiles(rect, (1, len(values)), get_value_colors(values))
    for index, (value, color) in enumerate(zip(values, get_text_colors(values), strict=True)):
        text, (x, y) = f"{value:g}", rect.get_tile((1, len(values)), 0, index).center
        position = x - imgui.calc_text_size(text).x / 2, y - em(0.5)
        imgui.get_window_draw_list().add_text(position, color, text)
