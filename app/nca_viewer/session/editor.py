"""The user's edits of the cells, and the tools that make them."""

from collections.abc import Sequence

from nca_viewer.engine.state_textures import Point
from nca_viewer.engine.stroke import Stroke
from nca_viewer.session.brush import SEED_TOOL, Brush
from nca_viewer.session.channel_brush import ChannelBrush
from nca_viewer.session.pane_group import PaneGroup
from nca_viewer.session.pane_state import PaneState


class Editor:
    """Applies each edit to every pane. Positions are in the active pane's cells."""

    brush: Brush
    channel_brush: ChannelBrush

    def __init__(self, pane_group: PaneGroup) -> None:
        self._pane_group, self._history = pane_group, pane_group.history
        self.has_painted = False
        self.reset_tools()

    def reset_tools(self) -> None:
        """Restore the active model's default brush, with no channel selected."""
        self.brush, self.channel_brush = Brush(self._pane_group.active_pane), ChannelBrush()

    def transfer_brush(self, previous_pane: PaneState) -> None:
        """Adapt the brush of `previous_pane` to the active pane.

        It keeps its on-screen size, and its tool if both panes have the same tools.
        """
        previous_brush, pane = self.brush, self._pane_group.active_pane
        self.brush = Brush(pane, previous_brush.radius * previous_pane.cell_width / pane.cell_width)
        if self.brush.tools == previous_brush.tools:
            self.brush.select_tool(previous_brush.tool_index)

    def select_default_tool(self) -> None:
        """Select the active model's default tool, keeping the brush's radius."""
        self.brush = Brush(self._pane_group.active_pane, self.brush.radius)
        self.channel_brush.select_tool(None)

    def select_tool(self, tool_index: int) -> None:
        """Select the element of `brush.tools` at `tool_index`, instead of any channel tool."""
        self.brush.select_tool(tool_index)
        self.channel_brush.select_tool(None)

    def begin_stroke(self) -> None:
        """Start a brush stroke, which is one undo step."""
        self._history.push_undo()
        self.has_painted = True

    def extend_stroke(self, start: Point | None, end: Point) -> None:
        """Apply the brush from `start` to `end`. `start` is None for a stroke's first point."""
        if not self.channel_brush.tool:
            self.brush.apply_segment(self._pane_group, start, end)
            return
        stroke = Stroke(start or end, end, self.brush.radius, skips_start=start is not None)
        for pane, pane_stroke in self._pane_group.map_stroke(stroke):
            pane.edit_channels(self.channel_brush, pane_stroke)

    def hold_channels(self, channels: Sequence[int]) -> None:
        """Hold exactly `channels` at zero in the active pane only, as one undo step."""
        self._history.push_undo()
        self._pane_group.active_pane.simulation.held_channels = channels

    def plant_seed(self, cell: Point) -> None:
        """Write a seed cell at or near `cell`, as one undo step."""
        positions = {
            pane: position
            for pane, pane_cell in self._pane_group.map_cell(cell)
            if (position := pane.allocate_seed_position(pane_cell))
        }
        if positions:
            self._history.push_undo()
        for pane, position in positions.items():
            pane.add_extra_seed(position)

    def clear_cells(self) -> None:
        """Erase every seeded texture, as one undo step, and select the seed tool."""
        self._history.push_undo()
        for pane in self._pane_group.panes:
            pane.clear_cells()
        self.select_tool(self.brush.tools.index(SEED_TOOL))
