"""Labels a channel with its index, its role and whether it is supervised."""

from collections.abc import Sequence

from imgui_bundle import imgui

from nca_viewer.engine.state_textures import Point
from nca_viewer.model.channels import ChannelRole
from nca_viewer.simulation import Simulation
from nca_viewer.ui.widgets import ACCENT_COLOR, draw_label, em

SUPERVISED_LEGEND = "supervised: training set its target"


def draw_channel_label(
    simulation: Simulation, channel: int, position: Point, color: imgui.Col_
) -> None:
    """Draw the label of `channel`, with the middle of its left edge at `position`."""
    role, (left, y) = simulation.channel_roles[channel], position
    name = "held at 0" if channel in simulation.held_channels else role.name
    draw_label(str(channel), (left + em(1), y - em(0.5)), anchor=1)
    draw_label(name, (left + em(2.1), y - em(0.5)), color)
    if role.is_supervised:
        _draw_supervised_mark((left + em(1.55), y))


def draw_supervised_legend(position: Point, roles: Sequence[ChannelRole]) -> None:
    """Explain the dot, if any of `roles` has one."""
    if any(role.is_supervised for role in roles):
        _draw_supervised_mark((position[0] + em(0.3), position[1] + em(0.5)))
        draw_label(SUPERVISED_LEGEND, (position[0] + em(0.85), position[1]))


def _draw_supervised_mark(center: Point) -> None:
    color = imgui.get_color_u32(ACCENT_COLOR)
    imgui.get_window_draw_list().add_circle_filled(center, em(0.2), color, 8)
