"""Creates the panes that are added to a running player, or that replace one of its panes."""

from dataclasses import dataclass, replace

from nca_viewer.engine.gl import GLContext
from nca_viewer.model.rule import Size
from nca_viewer.session.pane_state import PaneState
from nca_viewer.sources import LoadedSource
from nca_viewer.views.registry import CHANNEL_SHEET
from nca_viewer.views.style import Style


@dataclass(frozen=True)
class PaneFactory:
    """The OpenGL context and the requested backend, possibly "auto", of every pane."""

    gpu: GLContext
    backend: str

    def create_pane(
        self, source: LoadedSource, style: Style, grid: Size | None, random_seed: int | None
    ) -> PaneState:
        """Compile eagerly, so that a model that cannot run raises before any pane changes."""
        simulation = source.create_simulation(grid, random_seed, self.backend, self.gpu)
        if simulation.stepper:
            simulation.stepper.compile_shaders()
        simulation.renderer.compute_stats()
        return PaneState(simulation, style, self.backend, bool(source.saved_state))

    def create_replacement(
        self, pane: PaneState, source: LoadedSource, grid: Size | None, random_seed: int | None
    ) -> PaneState:
        """Return a pane for `source`, with the settings and view of `pane` that still apply."""
        model, previous_simulation = source.model, pane.simulation
        keeps_view = (
            model.view == previous_simulation.model.view or pane.style.view == CHANNEL_SHEET
        )
        style = pane.style if keeps_view else replace(pane.style, view=None)
        replacement = self.create_pane(source, style, grid, random_seed)
        if source.saved_state:
            return replacement
        if model.rule == previous_simulation.model.rule and not model.rule.alive_mask:
            settings = replace(previous_simulation.settings, held_channels=())
        else:
            settings = replace(replacement.simulation.settings, wind=previous_simulation.wind)
        replacement.simulation.settings = settings
        return replacement
