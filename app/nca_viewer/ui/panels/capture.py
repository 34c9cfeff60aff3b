"""The panels that save screenshots, recordings, images and states."""

from bisect import bisect_left
from functools import partial

from imgui_bundle import imgui

from nca_viewer.desktop.controllers.capture import LOOP_SHAPES, CaptureController
from nca_viewer.errors import sanitize_text
from nca_viewer.export.recording import ANIMATION_WRITERS
from nca_viewer.ui import widgets
from nca_viewer.ui.application import Application
from nca_viewer.views.themes import parse_rgb

IMAGE_SUFFIXES = ".png", ".svg", ".txt"
LONG_SIDES = 128, 256, 384, 512, 640, 720, 1024, 1080, 1280, 1920, 2048, 2560, 3840, 4096, 8192


def draw_capture_panel(app: Application) -> None:
    """Draw the screenshot, recording and web export buttons."""
    captures, recorder = app.captures, app.recorder
    format_name = recorder.suffix[1:].upper()
    actions = {
        "Snapshot": ("Save the canvas as a PNG (S)", captures.save_screenshot),
        "Finish" if recorder.elapsed_seconds is not None else "Record": (
            f"Record the canvas as {format_name} (V)",
            recorder.toggle_recording,
        ),
    }
    if not app.player.simulation.model.is_function:
        actions["Web page"] = "For your own site, or for Shadertoy", app.web_export.open_dialog
    widgets.draw_action_grid(actions, highlighted="Finish")


def draw_export_panel(app: Application) -> None:
    """Draw the format options, and the loop, image, text and state export buttons."""
    captures, recorder = app.captures, app.recorder
    widgets.draw_caption("Record as")
    tooltips = {suffix: f"Record as {suffix[1:].upper()}" for suffix in ANIMATION_WRITERS}
    recorder.suffix = widgets.draw_button_grid(tooltips, recorder.suffix) or recorder.suffix
    widgets.add_spacing()
    _draw_size_and_background(captures, app.player.style.colors.background)
    widgets.add_spacing()

    if not (is_function := app.player.simulation.model.is_function):
        _draw_loop_buttons(app)

    widgets.draw_caption("Save a still")
    captures.crops_to_subject = widgets.draw_checkbox(
        "Crop to the subject", captures.crops_to_subject, "Leave out the empty grid around it."
    )
    captures.ansi = widgets.draw_checkbox(
        "Colour in text", captures.ansi, "ANSI colour, for a terminal."
    )
    actions = {
        suffix[1:].upper(): (
            "Save the picture, whatever the zoom",
            partial(captures.save_image, suffix),
        )
        for suffix in IMAGE_SUFFIXES
    } | {
        "Copy text": ("To the clipboard", lambda: captures.copy_text(imgui.set_clipboard_text)),
        "Save state": (
            "The exact array, as a .npy file."
            if is_function
            else "Every cell, and the model. Open it again like a model.",
            captures.save_state,
        ),
    }
    # Until an edit is applied, the canvas still has the pixels that it removes.
    with widgets.disable_if(app.training.has_unapplied_edit):
        widgets.draw_action_grid(actions, column_count=3)
    widgets.draw_note(sanitize_text(f"Files go to {app.workspace.output_directory}"))


def _draw_loop_buttons(app: Application) -> None:
    captures, suffix = app.captures, app.recorder.suffix
    widgets.draw_caption("Save a loop", suffix[1:].upper())
    tooltips = {
        name: f"{width}:{height}. It grows, is wounded and heals, with no visible cut."
        for name, (width, height) in LOOP_SHAPES.items()
    }
    with widgets.disable_if(captures.is_rendering_loop or app.player.simulation.model.is_static):
        if shape_name := widgets.draw_button_grid(tooltips):
            captures.save_looping_animation(suffix, shape_name)
    widgets.add_spacing()


def _draw_size_and_background(captures: CaptureController, theme_background: str) -> None:
    index = widgets.draw_slider(
        "Picture size",
        bisect_left(LONG_SIDES, captures.long_side),
        (0, len(LONG_SIDES) - 1),
        f"{captures.long_side} px",
        "The longer side of a loop, a PNG or an SVG.",
    )
    captures.long_side = LONG_SIDES[round(index)]
    captures.transparent = widgets.draw_checkbox(
        "Transparent ground", captures.transparent, "For PNG, SVG, and any loop but an MP4."
    )
    with widgets.disable_if(captures.transparent):
        has_color = widgets.draw_checkbox(
            "Ground colour", bool(captures.background_color), "Instead of the theme's."
        )
        imgui.same_line()
        rgb = list(parse_rgb(captures.background_color or theme_background))
        imgui.push_style_var(imgui.StyleVar_.frame_padding, (widgets.em(0.15),) * 2)
        is_changed, rgb = imgui.color_edit3("##ground", rgb, imgui.ColorEditFlags_.no_inputs)
        imgui.pop_style_var()
    color = "#" + bytes(round(255 * min(max(value, 0), 1)) for value in rgb).hex()
    captures.background_color = color if has_color or is_changed else None
