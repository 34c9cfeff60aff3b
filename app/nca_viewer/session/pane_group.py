"""The open panes. An edit in the active pane is mapped to the same screen position in all."""

from collections.abc import Iterator

from nca_viewer import limits
from nca_viewer.engine.state_textures import Point
from nca_viewer.engine.stroke import Stroke
from nca_viewer.errors import NcaError, sanitize_text
from nca_viewer.model.channels import format_channels
from nca_viewer.session.history import History, PaneLayout
from nca_viewer.session.pane_state import PaneState
from nca_viewer.simulation import Simulation

PANE_LETTERS = "ABCD"


class PaneGroup:
    """The ordered panes, the active one, and their shared history."""

    def __init__(self, first_pane: PaneState) -> None:
        self.panes, self.active_pane = [first_pane], first_pane
        self.history = History(self.panes)

    @property
    def simulations(self) -> list[Simulation]:
        return [pane.simulation for pane in self.panes]

    @property
    def is_comparison(self) -> bool:
        return len(self.panes) > 1

    def check_capacity(self) -> None:
        """Raise `NcaError` if `limits.MAX_PANES` panes are already open."""
        if len(self.panes) == limits.MAX_PANES:
            raise NcaError(f"at most {limits.MAX_PANES} panes can be open; close one first")

    def add_pane(self, pane: PaneState) -> None:
        """Append `pane`, without activating it."""
        self.panes.append(pane)

    def select_pane(self, pane: PaneState) -> None:
        """Make `pane` the active pane."""
        self.active_pane = pane

    def replace_panes(self, replacements: dict[PaneState, PaneState]) -> None:
        """Replace each key of `replacements` with its value.

        This is an undo step only if it would discard an edit or a script's model. Browsing any
        number of models therefore adds one undo entry, and evicts no strokes.
        """
        self.history.return_to_present()
        latest_undo = self.history.get_next_undo()
        if (latest_undo and not latest_undo.layout) or any(
            pane.is_from_script or pane.hash_painting() for pane in replacements
        ):
            self._push_layout_undo()
        for replaced_pane, replacement_pane in replacements.items():
            replacement_pane.set_home_camera(replaced_pane.home_camera)
        panes = tuple(replacements.get(pane, pane) for pane in self.panes)
        self._set_layout(PaneLayout(panes, replacements.get(self.active_pane, self.active_pane)))
        self.history.clear_timeline()

    def retain_panes(self, panes: list[PaneState]) -> None:
        """Close all but `panes`. This is an undo step only if it would discard a painting."""
        painting_hashes = {pane: pane.hash_painting() for pane in self.panes}
        if set(painting_hashes.values()) - {None, *(painting_hashes[pane] for pane in panes)}:
            self.history.return_to_present()
            self._push_layout_undo()
            self.history.clear_timeline()
        self._set_layout(PaneLayout(tuple(panes), self.active_pane))

    def undo_edit(self) -> bool:
        """Revert the latest edit, and return whether that restored an earlier pane layout."""
        if not (layout := self.history.undo_edit()):
            return False
        for pane in layout.panes:
            if pane not in self.panes:
                pane.reinitialize_tracking()
        self._set_layout(layout)
        self.history.clear_timeline()
        return True

    def _push_layout_undo(self) -> None:
        self.history.push_undo(PaneLayout(tuple(self.panes), self.active_pane))

    def _set_layout(self, layout: PaneLayout) -> None:
        self.panes[:], self.active_pane = layout.panes, layout.active_pane

    def map_cell(self, cell: Point) -> Iterator[tuple[PaneState, Point]]:
        """Yield each pane with its cell at the screen position of the active pane's `cell`."""
        pixel = self.active_pane.cell_to_pixel(cell)
        for pane in self.panes:
            yield pane, pane.pixel_to_cell(pixel)

    def map_stroke(self, stroke: Stroke) -> Iterator[tuple[PaneState, Stroke]]:
        """As `map_cell`, for a stroke. It has the same width on screen in every pane."""
        segments = zip(self.map_cell(stroke.start), self.map_cell(stroke.end), strict=True)
        for (pane, start), (_, end) in segments:
            radius = stroke.radius * (self.active_pane.cell_width / pane.cell_width)
            yield pane, Stroke(start, end, radius, stroke.skips_start)

    def apply_damage(
        self,
        start: Point,
        end: Point,
        radius: float,
        texture_index: int | None = None,
        is_idle: bool = False,
    ) -> None:
        """Erase within `radius` of a segment in every pane, in the active pane's cells.

        `texture_index` selects the texture to paint in a texture pair. `is_idle` marks damage
        that a saved still omits.
        """
        for pane, stroke in self.map_stroke(Stroke(start, end, radius)):
            pane.apply_damage(stroke.start, stroke.end, stroke.radius, texture_index, is_idle)

    def plant_seed(self, cell: Point) -> None:
        """Write a seed cell at the active pane's `cell` in every pane with a seeded texture."""
        for pane, pane_cell in self.map_cell(cell):
            if pane.simulation.model.is_seeded_texture and pane.simulation.contains_point(
                *pane_cell
            ):
                pane.plant_seed(pane_cell)

    def format_labels(self) -> list[str]:
        """Return each pane's label: its letter, model name and distinguishing settings."""
        pane_attributes = [_format_attributes(pane) for pane in self.panes]
        distinct_flags = [len(set(column)) > 1 for column in zip(*pane_attributes, strict=True)]
        labels = []
        for letter, pane, attributes in zip(
            PANE_LETTERS, self.panes, pane_attributes, strict=False
        ):
            distinct_attributes = (
                attribute
                for attribute, is_distinct in zip(attributes, distinct_flags, strict=True)
                if is_distinct
            )
            model_name = sanitize_text(pane.simulation.model.name)[:40]
            labels.append(
                "  ·  ".join(
                    filter(None, (f"{letter}   {model_name}", *distinct_attributes, pane.failure))
                )
            )
        return labels


def _format_attributes(pane: PaneState) -> tuple[str, ...]:
    simulation = pane.simulation
    return (
        pane.style.view or "",
        f"wind {simulation.wind:+.2f}" if simulation.wind else "no wind",
        f"fire rate {simulation.fire_rate:.2f}",
        f"{simulation.rotation:.0f}°",
        f"{format_channels(simulation.held_channels)} held at 0" * bool(simulation.held_channels),
    )
