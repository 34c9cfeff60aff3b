"""The playback panel: pause, wind, step rate, brush and rotation."""

import math

from imgui_bundle import imgui

from nca_viewer.errors import sanitize_text
from nca_viewer.model.merge import find_merge_obstacle
from nca_viewer.model.model import Model
from nca_viewer.model.rule import compute_fire_rates
from nca_viewer.model.settings import ALIGNMENTS
from nca_viewer.presets import can_rotate
from nca_viewer.session.scheduler import UNLIMITED_RATE
from nca_viewer.session.wind_demo import start_wind_demo
from nca_viewer.ui import widgets
from nca_viewer.ui.application import Application
from nca_viewer.ui.widgets import em

STEP_RATES = (1, 2, 3, 5, 8, 12, 20, 30, 45, 60, 90, 120, 240, 500, 1000, UNLIMITED_RATE)
FIRE_RATE_BAR_COUNT = 21


def draw_transport_buttons(app: Application) -> None:
    """Draw the row of Pause, Step and Reset."""
    player = app.player
    actions = {
        "Play" if player.scheduler.is_paused else "Pause": ("Space", player.toggle_pause),
        "Step": ("One step (.)", player.step_once),
        "Reset": ("Start again (R)", player.reset),
    }
    widgets.draw_action_grid(actions, highlighted="Play")


def draw_playback_panel(app: Application) -> None:
    """Draw the controls that run and edit the active pane."""
    player, simulation, scheduler = app.player, app.player.simulation, app.player.scheduler
    if not simulation.model.is_function:
        _draw_wind_controls(app)
    value_text = (
        "unlimited" if math.isinf(scheduler.step_rate) else f"{scheduler.step_rate:g} steps/s"
    )
    tooltip = "Steps a second, whatever the frame rate."
    rate_index = STEP_RATES.index(scheduler.step_rate)
    slider_value = widgets.draw_slider(
        "Speed", rate_index, (0, len(STEP_RATES) - 1), value_text, tooltip
    )
    scheduler.set_step_rate(STEP_RATES[round(slider_value)])

    max_radius = min(max(simulation.grid[0] / 6, 10), 200)
    tooltip = "The radius of the wound that you drag."
    brush = player.editor.brush
    value_text = f"{brush.radius:.1f} cells"
    brush.set_radius(
        widgets.draw_slider("Brush", brush.radius, (0.8, max_radius), value_text, tooltip)
    )
    _draw_tool_buttons(app)
    if can_rotate(simulation.model):
        _draw_rotation_controls(app)


def _draw_wind_controls(app: Application) -> None:
    player, simulation = app.player, app.player.simulation
    tooltip = "Cells on one side fire more often than on the other, so they grow and heal faster."
    simulation.wind = widgets.draw_slider(
        "Wind", simulation.wind, (-1, 1), f"λ {simulation.wind:+.2f}", tooltip, origin=0
    )
    _draw_fire_rate_chart(simulation.wind, simulation.fire_rate)
    imgui.same_line()
    if widgets.draw_button(
        "Show me", "Cut right across, and watch it heal in slow motion.", row_divisor=3
    ):
        start_wind_demo(player)
    imgui.set_cursor_pos_y(imgui.get_cursor_pos_y() + em(0.3))


def _draw_tool_buttons(app: Application) -> None:
    brush, model = app.player.editor.brush, app.player.simulation.model
    if len(brush.tools) > 1:
        for index, tool in enumerate(brush.tools):
            label = f"{widgets.elide_text(sanitize_text(tool), em(7))}##{index}"
            tooltip = "What a drag does."
            if widgets.draw_button(
                label,
                tooltip,
                row_divisor=3 - brush.is_paired,
                is_highlighted=index == brush.tool_index
                and not app.player.editor.channel_brush.tool,
            ):
                app.player.editor.select_tool(index)
            imgui.same_line()
        if brush.is_paired:
            imgui.new_line()
        elif widgets.draw_button("Clear", "Bare ground, for you to sow.", row_divisor=3):
            app.player.editor.clear_cells()
    elif isinstance(model, Model) and not find_merge_obstacle(model):
        label = "Now choose it above" if app.is_selecting_pair else "Paint in another texture…"
        if widgets.draw_button(
            label, "They grow together where they meet.", is_highlighted=app.is_selecting_pair
        ):
            app.is_selecting_pair = not app.is_selecting_pair


def _draw_rotation_controls(app: Application) -> None:
    simulation = app.player.simulation
    has_alive_mask = simulation.model.rule.alive_mask
    tooltip = (
        "It grows again at the new angle." if has_alive_mask else "Turns the pattern as it grows."
    )
    simulation.rotation = widgets.draw_slider(
        "Rotation", simulation.rotation, (-180, 180), f"{simulation.rotation:.0f}°", tooltip, 0
    )
    if not has_alive_mask:
        tooltips = {name: f"Turned from: {text}" for name, text in ALIGNMENTS.items()}
        simulation.alignment = (
            widgets.draw_button_grid(tooltips, simulation.alignment) or simulation.alignment
        )
    elif imgui.is_item_deactivated():
        app.player.reset()


def _draw_fire_rate_chart(wind: float, fire_rate: float) -> None:
    top_left, height = imgui.get_cursor_screen_pos(), imgui.get_frame_height()
    width = 0.66 * imgui.get_content_region_avail().x - em(0.1)
    draw_list, bottom = imgui.get_window_draw_list(), top_left.y + height
    for bar_index, bar_fire_rate in enumerate(
        compute_fire_rates(FIRE_RATE_BAR_COUNT, wind, fire_rate).tolist()
    ):
        left = round(top_left.x + width * bar_index / FIRE_RATE_BAR_COUNT + em(0.1))
        right = left + round(width / FIRE_RATE_BAR_COUNT * 0.6)
        draw_list.add_rect_filled(
            (left, top_left.y), (right, bottom), imgui.get_color_u32(imgui.Col_.popup_bg)
        )
        color = imgui.get_color_u32(widgets.ACCENT_COLOR, 0.15 + 0.7 * bar_fire_rate)
        draw_list.add_rect_filled((left, bottom - height * bar_fire_rate), (right, bottom), color)
    imgui.dummy((width, height))
    widgets.draw_tooltip("How often cells fire, from the grid's left edge to its right.")
