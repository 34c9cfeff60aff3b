"""Key bindings. The F1 help overlay lists the same tables."""

from collections.abc import Callable
from typing import NamedTuple

from imgui_bundle import imgui

from nca_viewer.ui.application import Application
from nca_viewer.ui.window import COMMAND_MODIFIER, SHIFT_MODIFIER

Key = imgui.Key


class KeyBinding(NamedTuple):
    """A key, its action, and its line in the help overlay."""

    name: str
    description: str
    key: imgui.Key
    action: Callable[[Application], None]
    repeats: bool = False
    alternate_key: imgui.Key | None = None  # A second key for the same action.
    allows_command: bool = False  # Whether it also applies with Ctrl, or Cmd on macOS.


KEY_BINDINGS = (
    KeyBinding("Space", "Pause or play", Key.space, lambda app: app.player.toggle_pause()),
    KeyBinding(".", "One step", Key.period, lambda app: app.player.step_once(), repeats=True),
    KeyBinding("R", "Start again", Key.r, lambda app: app.player.reset()),
    KeyBinding("Z", "Undo", Key.z, Application.undo_edit, allows_command=True),
    KeyBinding(
        "Right, Down",
        "The next model",
        Key.right_arrow,
        lambda app: app.open_adjacent_entry(1),
        True,
        Key.down_arrow,
    ),
    KeyBinding(
        "Left, Up",
        "The one before",
        Key.left_arrow,
        lambda app: app.open_adjacent_entry(-1),
        True,
        Key.up_arrow,
    ),
    KeyBinding(
        "S",
        "Save the canvas as a PNG",
        Key.s,
        lambda app: app.captures.save_screenshot(),
        allows_command=True,
    ),
    KeyBinding(
        "V", "Start or stop a recording", Key.v, lambda app: app.recorder.toggle_recording()
    ),
    KeyBinding(
        "P",
        "The network, its stored photo, their difference",
        Key.p,
        lambda app: app.player.cycle_photo_mode(),
    ),
    KeyBinding(
        "D", "The cells beneath a decoder's picture", Key.d, lambda app: app.player.toggle_decoder()
    ),
    KeyBinding(
        "I", "Inspect the cell under the pointer", Key.i, lambda app: app.pointer.pin_hovered_cell()
    ),
    KeyBinding("C", "Compare: open or close the panes", Key.c, Application.toggle_comparison),
    KeyBinding("F", "Fit the picture to the window", Key.f, lambda app: app.canvas.reset_camera()),
    KeyBinding("Tab", "Hide or show the panel", Key.tab, Application.toggle_sidebar),
    KeyBinding("F11", "Full screen", Key.f11, lambda app: app.window.toggle_full_screen()),
    KeyBinding("F1", "This list", Key.f1, Application.toggle_help),
)
MOUSE_BINDINGS = (
    ("Drag", "Damage"),
    ("Right click", "Plant a seed"),
    ("Wheel", "Zoom"),
    ("Shift + drag", "Pan (or drag with the middle button)"),
    ("Click, 1 to 4", "Choose a pane"),
    ("Drop a file", "Open a picture, a model, a state or a directory"),
)


def _dismiss_topmost(app: Application) -> None:
    """Close any dialog, or else deselect the channel tool, or else close the inspector."""
    if app.shows_help or app.web_export.is_dialog_open:
        app.shows_help = False
        app.web_export.close_dialog()
    elif app.player.editor.channel_brush.tool:
        app.player.editor.channel_brush.select_tool(None)
    else:
        app.player.inspector.set_open(False)


def handle_keys(app: Application) -> None:
    """Run the action of each key pressed in this frame, unless a text field has focus."""
    if imgui.get_io().want_text_input:
        return
    modifiers = app.window.key_modifiers
    is_unmodified = modifiers in (0, SHIFT_MODIFIER)  # Some layouts need Shift for digits and ".".
    if is_unmodified and imgui.is_key_pressed(Key.escape, repeat=False):
        _dismiss_topmost(app)
    for index, key in enumerate((Key._1, Key._2, Key._3, Key._4)):
        if is_unmodified and imgui.is_key_pressed(key):
            app.select_pane(index)
    for binding in KEY_BINDINGS:
        if not (is_unmodified or (binding.allows_command and modifiers == COMMAND_MODIFIER)):
            continue
        keys = filter(None, (binding.key, binding.alternate_key))
        if any(imgui.is_key_pressed(key, binding.repeats) for key in keys):
            with app.notifications.catch_errors():
                binding.action(app)
