"""The brush, which damages cells, writes seed cells or paints a texture along a stroke."""

import math
import random

from nca_viewer.engine.state_textures import Point
from nca_viewer.presets import get_brush_radius
from nca_viewer.session.pane_group import PaneGroup
from nca_viewer.session.pane_state import PaneState

DAMAGE_TOOL, SEED_TOOL = "Wound", "Sow"
SEED_SPACING = 14  # The distance between seeds along a stroke, in cells.


class Brush:
    """The radius and the selected tool, for one pane's model."""

    def __init__(self, pane: PaneState, radius: float | None = None) -> None:
        """`radius` is in cells, and defaults to that of the model's preset."""
        model = pane.simulation.model
        self.radius = get_brush_radius(model) if radius is None else radius
        self.is_paired = bool(pane.texture_names)  # `tools` then holds the two texture names.
        self.tools = pane.texture_names or [DAMAGE_TOOL, *[SEED_TOOL] * model.is_seeded_texture]
        self.tool_index = int(self.is_paired)
        self._distance_to_next_seed = 0.0

    def set_radius(self, radius: float) -> None:
        """Set the radius, in the active pane's cells."""
        self.radius = radius

    def select_tool(self, tool_index: int) -> None:
        """Select the element of `tools` at `tool_index`."""
        self.tool_index = tool_index

    def apply_segment(self, pane_group: PaneGroup, start: Point | None, end: Point) -> None:
        """Apply the tool from `start` to `end`, in the active pane's cells.

        `start` is None for a stroke's first point.
        """
        if self.is_paired or self.tools[self.tool_index] == DAMAGE_TOOL:
            pane_group.apply_damage(
                start or end, end, self.radius, self.tool_index if self.is_paired else None
            )
            return
        segment_length = math.dist(start, end) if start else 0
        seed_distance = self._distance_to_next_seed if start else 0
        while seed_distance <= segment_length:
            fraction, jitter = seed_distance / (segment_length or 1), self.radius / 2 * bool(start)
            x, y = (
                start_value + (end_value - start_value) * fraction + random.uniform(-jitter, jitter)
                for start_value, end_value in zip(start or end, end, strict=True)
            )
            pane_group.plant_seed((x, y))
            seed_distance += SEED_SPACING
        self._distance_to_next_seed = seed_distance - segment_length
