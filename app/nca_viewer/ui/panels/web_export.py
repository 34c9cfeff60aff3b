"""The web export dialog."""

from imgui_bundle import imgui

from nca_viewer.errors import sanitize_text
from nca_viewer.ui import imgui_style, widgets
from nca_viewer.ui.application import Application
from nca_viewer.ui.widgets import em
from nca_viewer.workers.export import WebExportResult

WIDTH_EMS = 26
SHADER_TOOLTIP = "Save a shader instead of a page. Its first lines say where to paste it."


def draw_web_export_dialog(app: Application) -> None:
    """Draw the title prompt, the progress message or the result."""
    controller = app.web_export
    imgui.dummy((em(WIDTH_EMS), 0))
    if controller.title is not None:
        _draw_title_prompt(app, controller.title)
    elif controller.result:
        _draw_result(app, controller.result)
    else:
        widgets.draw_bold_text("Making the web page…", 1.15)
    widgets.add_spacing()


def _draw_title_prompt(app: Application, title: str) -> None:
    controller, flags = app.web_export, imgui.InputTextFlags_
    widgets.draw_bold_text("Name your page", 1.15)
    widgets.draw_note("It will live in any browser, with the look that you see now.")
    if app.player.simulation.held_channels:
        widgets.draw_note("Its channels will not be held at zero.")
    imgui_style.load_glyphs(title)
    imgui.set_next_item_width(em(WIDTH_EMS))
    if imgui.is_window_appearing():
        imgui.set_window_focus()
        imgui.set_keyboard_focus_here()
    controller.title = imgui.input_text("##name", title, flags.auto_select_all)[1]
    if imgui.is_key_pressed(imgui.Key.enter) or imgui.is_key_pressed(imgui.Key.keypad_enter):
        controller.start_export()
    elif imgui.is_key_pressed(imgui.Key.escape):
        controller.close_dialog()
    actions = {
        "Save": ("", controller.start_export),
        "For Shadertoy": (SHADER_TOOLTIP, controller.start_shader_export),
        "Cancel": ("", controller.close_dialog),
    }
    widgets.draw_action_grid(actions, highlighted="Save")


def _draw_result(app: Application, result: WebExportResult) -> None:
    def copy_embed_code() -> None:
        imgui.set_clipboard_text(result.embed_code)
        app.notifications.post_message(f"Copied. Put {result.script_path.name} beside your page.")

    widgets.draw_bold_text("Your page is ready", 1.15)
    text = (
        f"{result.page_path.name} is a whole page. For a site of your own, "
        f"upload {result.script_path.name} and paste the embed code."
    )
    widgets.draw_note(sanitize_text(text))
    actions = {
        "Open in browser": ("", app.web_export.open_page),
        "Copy embed code": ("", copy_embed_code),
        "Show folder": ("", app.web_export.open_directory),
    }
    widgets.draw_action_grid(actions, highlighted="Open in browser")
    widgets.draw_action_grid({"Done": ("", app.web_export.close_dialog)})
