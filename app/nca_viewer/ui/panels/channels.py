"""The list of channels, with one cell's values, and the tools that edit the chosen ones."""

import numpy as np
from imgui_bundle import imgui

from nca_viewer.model.channels import format_channels
from nca_viewer.session.channel_brush import NOISE_TOOL, SET_TOOL, ZERO_TOOL
from nca_viewer.session.player import Player
from nca_viewer.ui import heatmap, widgets
from nca_viewer.ui.application import Application
from nca_viewer.ui.channel_labels import draw_channel_label, draw_supervised_legend
from nca_viewer.ui.rect import Rect
from nca_viewer.ui.widgets import em

TOOL_TOOLTIPS = {
    ZERO_TOOL: "A drag sets the chosen channels to zero.",
    SET_TOOL: "A drag sets the chosen channels to a value.",
    NOISE_TOOL: "A drag adds noise to the chosen channels.",
}
COLUMN_COUNT, FONT_SCALE = 2, 0.875


def draw_channel_panel(app: Application) -> None:
    """Draw a button for each channel, with the hovered or pinned cell's value, and the tools."""
    player, simulation, cell = app.player, app.player.simulation, app.pointer.hovered_cell
    if cell and simulation.contains_point(*cell):
        values = simulation.cell(*cell)
    elif player.inspector.is_open:
        cell, values = player.inspector.get_trace().cell, player.inspector.get_trace().state
    else:
        cell, values = None, np.empty(0, np.float32)
    widgets.draw_caption("Channels", f"cell {cell[0]}, {cell[1]}" if cell else "point at a cell")
    with widgets.use_font(FONT_SCALE):
        _draw_channel_buttons(player, values)
        top_left = imgui.get_cursor_screen_pos()
        draw_supervised_legend((top_left.x, top_left.y - em(0.2)), simulation.channel_roles)
        imgui.dummy((0, em(1.1)))
    if not simulation.model.is_static:
        _draw_tools(player)


def _draw_channel_buttons(player: Player, values: np.ndarray) -> None:
    channel_count, top_left = player.simulation.model.rule.channels, imgui.get_cursor_screen_pos()
    row_count, gap = -(-channel_count // COLUMN_COUNT), em(0.4)
    pitch = (imgui.get_content_region_avail().x + gap) // COLUMN_COUNT, round(em(1.5))
    size = pitch[0] - gap, pitch[1] - 1
    for index in range(channel_count):
        column, row = divmod(index, row_count)
        rect = Rect(top_left.x + column * pitch[0], top_left.y + row * pitch[1], *size)
        _draw_channel_button(player, rect, index)
    value_width = round(em(2.9))
    for column, first_index in enumerate(range(0, len(values), row_count)):
        column_values = values[first_index : first_index + row_count]
        left = top_left.x + column * pitch[0] + size[0] - value_width + 1
        rect = Rect(left, top_left.y, value_width, pitch[1] * len(column_values))
        heatmap.draw_heatmap(rect, column_values, column_count=1)
    imgui.set_cursor_screen_pos(top_left)
    imgui.dummy((0, row_count * pitch[1]))


def _draw_channel_button(player: Player, rect: Rect, index: int) -> None:
    imgui.set_cursor_screen_pos((rect.left, rect.top))
    if imgui.invisible_button(f"channel {index}", (max(rect.width, 1), rect.height)):
        player.editor.channel_brush.toggle_channel(index)
    is_selected = index in player.editor.channel_brush.channels
    fill_color = imgui.Col_.button_hovered if imgui.is_item_hovered() else imgui.Col_.popup_bg
    packed_color = imgui.get_color_u32(imgui.Col_.text_selected_bg if is_selected else fill_color)
    imgui.get_window_draw_list().add_rect_filled(*rect.corners, packed_color)
    label_position = rect.left + em(0.25), rect.center[1]
    draw_channel_label(player.simulation, index, label_position, imgui.Col_.text)


def _draw_tools(player: Player) -> None:
    brush, held_channels = player.editor.channel_brush, set(player.simulation.held_channels)
    channels = brush.get_channels(player.simulation)
    widgets.draw_caption("Edit", format_channels(channels) if channels else "click a channel above")
    with widgets.disable_if(not brush.channels):
        if pressed_tool := widgets.draw_button_grid(TOOL_TOOLTIPS, brush.tool):
            brush.select_tool(None if pressed_tool == brush.tool else pressed_tool)
    value, scale = brush.value, brush.noise_scale
    if brush.tool == SET_TOOL:
        value = widgets.draw_slider(
            "Value", value, (-2, 2), f"{value:+.2f}", "What a drag sets.", 0
        )
    elif brush.tool == NOISE_TOOL:
        tooltip = "The noise's standard deviation."
        scale = widgets.draw_slider("Strength", scale, (0, 2), f"{scale:.2f}", tooltip)
    brush.set_amounts(value, scale)
    with widgets.disable_if(held_channels.issuperset(channels)):
        tooltip = "Keep the chosen channels at zero in every cell of this pane."
        if widgets.draw_button("Hold at zero", tooltip, row_divisor=2):
            player.editor.hold_channels([*held_channels, *channels])
    imgui.same_line()
    with widgets.disable_if(not held_channels):
        if widgets.draw_button("Release", "Let the held channels change again.", row_divisor=2):
            player.editor.hold_channels([])
