"""Widgets shared by the panels. Sizes are in ems, so they follow the DPI scale."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
from imgui_bundle import imgui, implot

from nca_viewer.engine.state_textures import Point
from nca_viewer.ui import imgui_style

Label = TypeVar("Label", bound=str)

ACCENT_COLOR, BACKGROUND_COLOR = imgui.Col_.check_mark, imgui.Col_.window_bg


def em(em_count: float) -> float:
    """Convert `em_count` ems of the current font to imgui units."""
    return em_count * imgui.get_font_size()


@contextmanager
def use_colors(*color_overrides: tuple[imgui.Col_, imgui.ImVec4Like]) -> Iterator[None]:
    """Override style colors within the block, given as (color id, color) pairs."""
    for color_id, color in color_overrides:
        imgui.push_style_color(color_id, color)
    yield
    imgui.pop_style_color(len(color_overrides))


@contextmanager
def disable_if(condition: bool) -> Iterator[None]:
    """Disable the widgets within the block if `condition` is true."""
    imgui.begin_disabled(condition)
    try:
        yield
    finally:
        imgui.end_disabled()


@contextmanager
def open_fixed_window(name: str, flags: int = 0, is_in_front: bool = False) -> Iterator[None]:
    """Open an undecorated, immovable imgui window, with additional window `flags`.

    It stays behind all overlays, unless it `is_in_front`.
    """
    window_flags = imgui.WindowFlags_
    flags |= (
        window_flags.no_title_bar
        | window_flags.no_resize
        | window_flags.no_move
        | window_flags.no_nav
    )
    imgui.push_style_var(imgui.StyleVar_.window_rounding, 0)
    imgui.push_style_var(imgui.StyleVar_.window_border_size, 0)
    imgui.begin(
        name, flags=flags if is_in_front else flags | window_flags.no_bring_to_front_on_focus
    )
    imgui.pop_style_var(2)
    yield
    imgui.end()


@contextmanager
def recover_imgui_state() -> Iterator[None]:
    """On an exception, pop whatever the block left on imgui's stacks, and re-raise."""
    recovery_state, io = imgui.internal.ErrorRecoveryState(), imgui.get_io()
    imgui.internal.error_recovery_store_state(recovery_state)
    try:
        yield
    except Exception:
        io.config_error_recovery_enable_assert = io.config_error_recovery_enable_tooltip = False
        imgui.internal.error_recovery_try_to_recover_state(recovery_state)
        io.config_error_recovery_enable_assert = True
        raise


def draw_tooltip(text: str) -> None:
    """Show `text`, unless it is empty, while the previous widget is hovered."""
    if (
        text
        and imgui.is_item_hovered(imgui.HoveredFlags_.for_tooltip)
        and not imgui.is_item_active()
    ):
        imgui_style.load_glyphs(text)
        # Position it to the left of the sidebar. It extends upwards from a widget near the bottom.
        if (left := imgui.get_window_pos().x - em(0.4)) > em(20):
            top, bottom = imgui.get_item_rect_min().y, imgui.get_item_rect_max().y
            window_height = imgui.get_io().display_size.y
            if top < window_height / 2:
                imgui.set_next_window_pos((left, max(top, 0)), pivot=(1, 0))
            else:
                imgui.set_next_window_pos((left, min(bottom, window_height)), pivot=(1, 1))
        imgui.begin_tooltip()
        draw_wrapped_text(text, em(18))
        imgui.end_tooltip()


def draw_pointer_tooltip(text: str) -> None:
    """Show `text` beside the pointer in this frame."""
    imgui.push_style_var(imgui.StyleVar_.window_padding, (em(0.7), em(0.45)))
    with use_font(0.9):
        imgui.begin_tooltip()
        draw_wrapped_text(text, em(20))
        imgui.end_tooltip()
    imgui.pop_style_var()


@contextmanager
def use_font(scale: float, is_bold: bool = False) -> Iterator[None]:
    """Use the font at `scale` times its default size within the block."""
    imgui.push_font(imgui_style.get_fonts()[is_bold], imgui_style.FONT_SIZE * scale)
    yield
    imgui.pop_font()


def draw_wrapped_text(text: str, wrap_position: float = 0) -> None:
    """Draw `text`, wrapped at `wrap_position` from the window's left edge, or at its right edge."""
    imgui.push_text_wrap_pos(wrap_position)
    imgui.text_unformatted(text)
    imgui.pop_text_wrap_pos()


def draw_bold_text(text: str, scale: float = 1) -> None:
    """Draw `text` in bold, at `scale` times the default size."""
    with use_font(scale, is_bold=True):
        imgui.text_unformatted(text)


def elide_text(text: str, width: float) -> str:
    """Return `text` without emoji, and with its middle elided to fit `width` imgui units."""
    text = elided_text = "".join(character for character in text[:80] if character <= "\uffff")
    imgui_style.load_glyphs(text)
    for kept_length in range(len(text) // 2, 0, -1):
        if imgui.calc_text_size(elided_text).x <= width:
            break
        elided_text = f"{text[:kept_length]}…{text[len(text) - kept_length + 1 :]}"
    return elided_text


def draw_note(text: str) -> None:
    """Draw `text` wrapped, in the secondary text color."""
    imgui_style.load_glyphs(text)
    with use_colors((imgui.Col_.text, imgui.get_style_color_vec4(imgui.Col_.text_disabled))):
        draw_wrapped_text(text)


def draw_label(
    text: str, position: Point, color: imgui.Col_ = imgui.Col_.text_disabled, anchor: float = 0
) -> None:
    """Draw `text` with its top at `position`. `anchor` is 0 for its left edge, 1 for its right."""
    x = position[0] - anchor * imgui.calc_text_size(text).x
    imgui.get_window_draw_list().add_text((x, position[1]), imgui.get_color_u32(color), text)


def draw_caption(label: str, value: str = "") -> None:
    """Draw `label`, with `value` right-aligned on the same line."""
    right = imgui.get_cursor_pos_x() + imgui.get_content_region_avail().x
    imgui.text_unformatted(label)
    imgui.same_line(right - imgui.calc_text_size(value).x)
    imgui.text_colored(imgui.get_style_color_vec4(imgui.Col_.text_disabled), value)


def add_spacing() -> None:
    """Add a small vertical gap."""
    imgui.dummy((0, em(0.2)))


def draw_button(
    label: str, tooltip: str = "", *, row_divisor: float = 1, is_highlighted: bool = False
) -> bool:
    """Draw a button `1 / row_divisor` of a row wide, and return whether it was pressed."""
    style = imgui.get_style()
    available_width = imgui.get_window_width() - 2 * style.window_padding.x
    available_width -= style.scrollbar_size * (imgui.get_scroll_max_y() > 0)
    accent, color = imgui.get_style_color_vec4(ACCENT_COLOR), imgui.Col_
    fill_colors = [
        (color_id, accent) for color_id in (color.button, color.button_hovered, color.button_active)
    ]
    imgui.push_style_var_x(imgui.StyleVar_.frame_padding, 0)
    with use_colors(
        *[*fill_colors, (color.text, imgui.get_style_color_vec4(BACKGROUND_COLOR))] * is_highlighted
    ):
        is_pressed = imgui.button(
            label,
            ((available_width + style.item_spacing.x) / row_divisor - style.item_spacing.x, 0),
        )
    imgui.pop_style_var()
    draw_tooltip(tooltip)
    return is_pressed


def draw_button_grid(
    tooltips: Mapping[Label, str], highlighted: str | None = None, column_count: int = 0
) -> Label | None:
    """Draw a button for each label in `tooltips`, and return the pressed label, if any.

    A `column_count` of 0 puts all in one row.
    """
    column_count, pressed_label = column_count or len(tooltips), None
    for index, (label, tooltip) in enumerate(tooltips.items()):
        if index % column_count:
            imgui.same_line()
        if draw_button(
            label, tooltip, row_divisor=column_count, is_highlighted=label == highlighted
        ):
            pressed_label = label
    return pressed_label


def draw_action_grid(
    actions: Mapping[str, tuple[str, Callable[[], object]]],
    highlighted: str | None = None,
    column_count: int = 0,
) -> None:
    """Draw a button for each label → (tooltip, callback), and call the pressed one's callback."""
    if pressed_label := draw_button_grid(
        {label: tooltip for label, (tooltip, _) in actions.items()}, highlighted, column_count
    ):
        actions[pressed_label][1]()


def draw_checkbox(label: str, value: bool, tooltip: str) -> bool:
    """Draw a checkbox, and return its new value."""
    imgui.push_style_var(imgui.StyleVar_.frame_padding, (em(0.15), em(0.15)))
    value = imgui.checkbox(label, value)[1]
    imgui.pop_style_var()
    draw_tooltip(tooltip)
    return value


def draw_slider(
    label: str,
    value: float,
    value_range: Sequence[float],
    value_text: str,
    tooltip: str,
    origin: float | None = None,
) -> float:
    """Draw a slider over `value_range`, captioned with `value_text`, and return its new value.

    The track is filled from `origin`, to which the value snaps.
    """
    min_value, max_value = value_range
    draw_caption(label, value_text)
    imgui.set_cursor_pos_y(imgui.get_cursor_pos_y() - em(0.35))
    top_left, width = imgui.get_cursor_screen_pos(), imgui.get_content_region_avail().x
    knob_radius = em(0.42)
    imgui.invisible_button(label, (max(width, 1), em(1.15)))
    draw_tooltip(tooltip)
    left, y = top_left.x + knob_radius, top_left.y + em(0.575)
    track_length = max(width - 2 * knob_radius, 1)
    if imgui.is_item_active():
        fraction = min(max((imgui.get_mouse_pos().x - left) / track_length, 0), 1)
        value = min_value + (max_value - min_value) * fraction
        if origin is not None and abs(value - origin) < 0.015 * (max_value - min_value):
            value = origin

    def get_track_x(track_value: float) -> float:
        return left + track_length * min(
            max((track_value - min_value) / ((max_value - min_value) or 1), 0), 1
        )

    draw_list, half_thickness = imgui.get_window_draw_list(), em(0.12)
    filled_span = sorted((get_track_x(min_value if origin is None else origin), get_track_x(value)))
    for (start_x, end_x), color in (
        ((left, left + track_length), imgui.Col_.border),
        (filled_span, ACCENT_COLOR),
    ):
        draw_list.add_rect_filled(
            (start_x - half_thickness, y - half_thickness),
            (end_x + half_thickness, y + half_thickness),
            imgui.get_color_u32(color),
            half_thickness,
        )
    is_emphasized = imgui.is_item_hovered() or imgui.is_item_active()
    draw_list.add_circle_filled(
        (get_track_x(value), y),
        knob_radius * (1.15 if is_emphasized else 1),
        imgui.get_color_u32(ACCENT_COLOR),
    )
    return value


def draw_collapsing_header(title: str) -> bool:
    """Draw a separator and a header, and return whether the header is expanded."""
    imgui.separator()
    return imgui.collapsing_header(title)


def draw_plot(
    label: str, value_text: str, values: Sequence[float], sample_count: int, min_value: float = 0
) -> None:
    """Plot `values` without axes, over at least `sample_count` samples, from `min_value` up."""
    draw_caption(label, value_text)
    samples = np.nan_to_num(np.array(values, np.float64))
    accent = imgui.get_style_color_vec4(ACCENT_COLOR)
    max_value = min_value + max(samples.max(initial=min_value) - min_value, 1e-3) * 1.12
    spec = implot.Spec(line_color=accent, line_weight=em(0.11), fill_color=accent, fill_alpha=0.16)
    implot.push_style_var(implot.StyleVar_.plot_padding, (0, 0))
    implot.push_style_color(implot.Col_.plot_bg, imgui.get_style_color_vec4(imgui.Col_.popup_bg))
    implot.push_style_color(implot.Col_.plot_border, (0, 0, 0, 0))
    if implot.begin_plot(
        f"##{label}", (-1, em(3.4)), implot.Flags_.canvas_only | implot.Flags_.no_inputs
    ):
        axis_flags = implot.AxisFlags_.no_decorations
        implot.setup_axes("", "", axis_flags, axis_flags)
        implot.setup_axes_limits(
            0, max(sample_count, len(samples)), min_value, max_value, implot.Cond_.always
        )
        implot.plot_shaded("##fill", samples, min_value, spec=spec)
        implot.plot_line("##line", samples, spec=spec)
        implot.end_plot()
    implot.pop_style_color(2)
    implot.pop_style_var()
