"""The tools that edit chosen channels along a stroke, instead of erasing whole cells."""

from nca_viewer.engine.stroke import Stroke
from nca_viewer.simulation import Simulation

ZERO_TOOL, SET_TOOL, NOISE_TOOL = "Zero", "Set", "Noise"


class ChannelBrush:
    """The chosen channels, and the tool that edits them. With no tool, a stroke is the brush's."""

    def __init__(self) -> None:
        self.channels: frozenset[int] = frozenset()
        self.tool: str | None = None
        self.value, self.noise_scale = 1.0, 0.5

    def toggle_channel(self, channel: int) -> None:
        """Add `channel` to `channels`, or remove it. Removing the last one deselects the tool."""
        self.channels ^= {channel}
        self.tool = self.tool if self.channels else None

    def select_tool(self, tool: str | None) -> None:
        """Select one of this module's tools, or None."""
        self.tool = tool

    def set_amounts(self, value: float, noise_scale: float) -> None:
        """Set the value of `SET_TOOL`, and the standard deviation of `NOISE_TOOL`."""
        self.value, self.noise_scale = value, noise_scale

    def get_channels(self, simulation: Simulation) -> list[int]:
        """Return the chosen channels that `simulation` has, in order."""
        return sorted(self.channels & set(range(simulation.model.rule.channels)))

    def apply_stroke(self, simulation: Simulation, stroke: Stroke) -> None:
        """Apply the tool to `simulation`."""
        arguments = *stroke.start, stroke.radius, self.get_channels(simulation)
        if self.tool == NOISE_TOOL:
            simulation.add_noise(
                *arguments, self.noise_scale, to=stroke.end, continues=stroke.skips_start
            )
        else:
            value = self.value if self.tool == SET_TOOL else 0
            simulation.set_channels(*arguments, value, to=stroke.end)
