"""The timeline panel: rewind and undo."""

from nca_viewer.ui import widgets
from nca_viewer.ui.application import Application


def draw_timeline_panel(app: Application) -> None:
    """Draw the rewind slider and the undo button."""
    player, history = app.player, app.player.history
    if history.has_timeline:
        # Unless rewound, the current state has the index after the last entry.
        entries, is_rewound = history.timeline, history.rewind_index is not None
        last_index = len(entries) - is_rewound
        current_index = last_index if history.rewind_index is None else history.rewind_index
        value_text = (
            f"{entries[current_index].elapsed_seconds - entries[-1].elapsed_seconds:.1f} s"
            if current_index < last_index
            else "now"
        )
        tooltip = "Drag back, then press Space to play on from there."
        selected_index = round(
            widgets.draw_slider("Rewind", current_index, (0, last_index), value_text, tooltip)
        )
        if selected_index != current_index:
            player.rewind_to(selected_index)
    else:
        widgets.draw_note("This grid is too large to rewind.")
    with widgets.disable_if(not history.can_undo):
        if widgets.draw_button("Undo the last stroke", "Z"):
            app.undo_edit()
