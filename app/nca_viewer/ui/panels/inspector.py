"""The inspector panel: the pinned cell, channels, activity overlays and statistics."""

from imgui_bundle import imgui

from nca_viewer.session.pane_state import STATS_HISTORY_LENGTH
from nca_viewer.ui import heatmap, widgets
from nca_viewer.ui.application import Application
from nca_viewer.ui.panels.channels import draw_channel_panel
from nca_viewer.ui.panels.model import draw_experiments_button
from nca_viewer.ui.rect import Rect
from nca_viewer.ui.widgets import em
from nca_viewer.views.registry import CHANNEL_SHEET


def draw_inspector_panel(app: Application) -> None:
    """Draw the overlay toggles, the channel tools, the plots and the fire rate."""
    canvas, pane = app.canvas, app.player.pane_group.active_pane
    simulation, stats_history = pane.simulation, pane.stats_history
    if simulation.model.is_function:  # Its masks and fire rate are unknown.
        _draw_view_toggles(app)
        draw_channel_panel(app)
        return
    if not app.is_comparing:
        draw_experiments_button(app)
    _draw_view_toggles(app)
    canvas.show_eligible = widgets.draw_checkbox(
        "Eligible", canvas.show_eligible, "Blue: cells that are alive or touch one."
    )
    imgui.same_line(em(9.5))
    canvas.show_firing = widgets.draw_checkbox(
        "Firing", canvas.show_firing, "Orange: cells that run the network in the next step."
    )
    widgets.add_spacing()
    draw_channel_panel(app)
    widgets.add_spacing()

    if stats_history:
        widgets.draw_plot(
            "Living cells",
            f"{stats_history[-1].alive_count:,}",
            [stats.alive_count for stats in stats_history],
            STATS_HISTORY_LENGTH,
        )
    if stats_history and stats_history[-1].rmse is not None:
        rmse_values = [stats.rmse or 0 for stats in stats_history]
        widgets.draw_plot(
            "Distance from the target", f"{rmse_values[-1]:.3f}", rmse_values, STATS_HISTORY_LENGTH
        )
    tooltip = "The chance that an eligible cell fires, before the wind."
    simulation.fire_rate = widgets.draw_slider(
        "Fire rate",
        simulation.fire_rate,
        (0, 1),
        f"{simulation.fire_rate:.2f}",
        tooltip,
        simulation.model.rule.fire_rate,
    )


def _draw_view_toggles(app: Application) -> None:
    inspector, shows_channels = app.player.inspector, app.canvas.shows_channels
    tooltip = "Follow one cell through each step. A click then pins a cell. (I)"
    inspector.set_open(widgets.draw_checkbox("Inspect a cell", inspector.is_open, tooltip))
    imgui.same_line(em(9.5))
    tooltip = "Blue is below zero, and orange above. Click a tile to enlarge it."
    if widgets.draw_checkbox("All channels", shows_channels, tooltip) != shows_channels:
        app.player.update_style(view=None if shows_channels else CHANNEL_SHEET)
    if shows_channels:
        top_left = imgui.get_cursor_screen_pos()
        size = imgui.get_content_region_avail().x, em(1.45)
        heatmap.draw_color_scale(Rect(top_left.x, top_left.y, *size))
        imgui.dummy(size)
