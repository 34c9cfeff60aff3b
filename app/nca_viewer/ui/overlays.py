"""Widgets over the canvas: hints, notifications, dialogs and help. Captures exclude them."""

from collections.abc import Iterator
from contextlib import contextmanager

from imgui_bundle import imgui

from nca_viewer.errors import sanitize_text
from nca_viewer.model.channels import format_channels
from nca_viewer.session.channel_brush import NOISE_TOOL, SET_TOOL, ZERO_TOOL
from nca_viewer.session.player import Player
from nca_viewer.ui import imgui_style
from nca_viewer.ui.application import Application
from nca_viewer.ui.canvas_markers import draw_canvas_markers
from nca_viewer.ui.keys import KEY_BINDINGS, MOUSE_BINDINGS
from nca_viewer.ui.panels import web_export
from nca_viewer.ui.widgets import draw_bold_text, draw_note, draw_wrapped_text, em, use_font
from nca_viewer.views.style import Style

Flags = imgui.WindowFlags_
OVERLAY_FLAGS = Flags.no_decoration | Flags.always_auto_resize | Flags.no_nav | Flags.no_move
USAGE_HINT = "Drag to wound  ·  {}  ·  Drop a photo  ·  F1: keys"
FUNCTION_HINT = "Drag to wound  ·  Space: pause  ·  F1: keys"
HELP_WIDTH_EMS = 30


def draw_overlays(app: Application) -> None:
    """Draw every overlay that applies in this frame."""
    player, pixel_ratio = app.player, app.window.pixel_ratio
    canvas_size = app.canvas.surface.size[0] / pixel_ratio, app.canvas.surface.size[1] / pixel_ratio

    draw_canvas_markers(app)
    _draw_notification(app, canvas_size)
    if hint := _format_channel_status(player) or _format_usage_hint(app):
        _draw_toast("hint", hint, canvas_size, (0.5, 0))
    if player.simulation.settling and not (
        app.canvas.shows_channels or player.pane_group.is_comparison
    ):
        _draw_display_mode_label(player.style, canvas_size)
    if (elapsed_seconds := app.recorder.elapsed_seconds) is not None:
        text = f"Recording  {int(elapsed_seconds) // 60}:{int(elapsed_seconds) % 60:02}"
        _draw_toast("recording", text, canvas_size, (0, 1), is_alert=True)
    if message := player.failure_message:
        with _open_overlay("failure", canvas_size, (0.5, 0.5), accepts_input=True):
            draw_bold_text(message, 1.15)
            if imgui.button("Regrow  (R)", (imgui.calc_text_size(message).x * 1.2, 0)):
                player.reset_and_resume()
    column_size = canvas_size[0], imgui.get_io().display_size.y  # With the photo editor, if any.
    if app.web_export.is_dialog_open:
        with _open_overlay("web", column_size, (0.5, 0.5), accepts_input=True):
            web_export.draw_web_export_dialog(app)
    if app.shows_help:
        _draw_help(column_size)


def _draw_notification(app: Application, canvas_size: tuple[float, float]) -> None:
    """Draw the latest notification, or else a step function's error, or else what is loading."""
    if notification := app.notifications.current:
        text, is_alert = notification.text, notification.is_error
    elif app.player.step_error:
        text, is_alert = app.player.step_error, True
    elif status_text := app.workspace.loader.status_text:
        text, is_alert = sanitize_text(status_text) + "…", False
    else:
        return
    _draw_toast("notice", text, canvas_size, (0.5, 1), is_alert)


def _format_usage_hint(app: Application) -> str:
    """Return the hint for a user who has not painted yet, or else an empty string."""
    player, model = app.player, app.player.simulation.model
    has_started = player.editor.has_painted or player.inspector.is_open or app.training.is_open
    if has_started or len(app.canvas.viewports) > 1:
        return ""
    if model.is_function:
        return FUNCTION_HINT
    return USAGE_HINT.format("Right click to plant" if model.seeds else "Arrows: next model")


def _format_channel_status(player: Player) -> str:
    """Describe the channel tool and the held channels, which a collapsed panel would hide."""
    brush, simulation, statuses = player.editor.channel_brush, player.simulation, []
    if brush.tool:
        action = {ZERO_TOOL: "zero", SET_TOOL: "set", NOISE_TOOL: "add noise to"}[brush.tool]
        statuses.append(f"Drag to {action} {format_channels(sorted(brush.channels))}  (Esc)")
    if simulation.held_channels and len(player.pane_group.panes) == 1:
        statuses.append(f"Holding {format_channels(simulation.held_channels)} at zero")
    return "  ·  ".join(statuses)


def _draw_help(column_size: tuple[float, float]) -> None:
    """List the bindings: over the canvas if that is wide enough, and smaller in a low window."""
    bindings, style = (*MOUSE_BINDINGS, *KEY_BINDINGS), imgui.get_style()
    line_pitch = (column_size[1] - 2 * style.window_padding.y - em(1)) / (len(bindings) + 1)
    font_scale = min(max(line_pitch / em(1.2), 0.5), 1)
    spacing = min(max(line_pitch - em(font_scale), 0), style.item_spacing.y) // 1
    area_width = column_size[0] if column_size[0] > em(HELP_WIDTH_EMS) else None
    area_size = area_width or imgui.get_io().display_size.x, column_size[1]
    imgui.push_style_var_y(imgui.StyleVar_.item_spacing, spacing)
    with _open_overlay("keys", area_size, (0.5, 0.5), accepts_input=True), use_font(font_scale):
        for input_name, description, *_ in bindings:
            draw_bold_text(input_name, font_scale)
            imgui.same_line(em(8))
            imgui.text_unformatted(description)
        draw_note("F1 or Esc closes this.")
    imgui.pop_style_var()


@contextmanager
def _open_overlay(
    name: str,
    canvas_size: tuple[float, float],
    anchor: tuple[float, float],
    accepts_input: bool = False,
) -> Iterator[None]:
    """Open an auto-sized imgui window at `anchor`, in fractions of `canvas_size`."""
    x, y = (
        em(1) + (dimension - em(2)) * fraction
        for dimension, fraction in zip(canvas_size, anchor, strict=True)
    )
    imgui.set_next_window_pos((x, y), pivot=anchor)
    imgui.begin(
        name,
        flags=OVERLAY_FLAGS
        | Flags.no_focus_on_appearing
        | (0 if accepts_input else Flags.no_inputs),
    )
    yield
    imgui.end()


def _draw_toast(
    name: str,
    text: str,
    canvas_size: tuple[float, float],
    anchor: tuple[float, float],
    is_alert: bool = False,
) -> None:
    imgui_style.load_glyphs(text)
    imgui.push_style_var(imgui.StyleVar_.window_padding, (em(0.9), em(0.55)))
    with _open_overlay(name, canvas_size, anchor):
        if is_alert:
            top_left = imgui.get_cursor_screen_pos()
            center = top_left.x + em(0.3), top_left.y + em(0.5)
            imgui.get_window_draw_list().add_circle_filled(
                center, em(0.33), imgui.get_color_u32(imgui_style.ALERT_COLOR)
            )
            imgui.dummy((em(0.7), 0))
            imgui.same_line()
        draw_wrapped_text(text, canvas_size[0] - em(4))
    imgui.pop_style_var()


def _draw_display_mode_label(style: Style, canvas_size: tuple[float, float]) -> None:
    text, is_default_mode = f"{style.display_mode_label}  (P)", style.is_settling
    with use_font(0.85 if is_default_mode else 1):
        top_left = canvas_size[0] - imgui.calc_text_size(text).x - em(1), em(4.2)
        text_color = imgui.Col_.text_disabled if is_default_mode else imgui.Col_.check_mark
        imgui.get_background_draw_list().add_text(top_left, imgui.get_color_u32(text_color), text)
