"""The owner of an interactive session's state: its panes, their playback and their style."""

from dataclasses import replace
from typing import Any

from nca_viewer.engine.gl import GLContext
from nca_viewer.model.model import ModelSpec
from nca_viewer.model.rule import Size
from nca_viewer.presets import get_preset
from nca_viewer.presets.preset import DEFAULT_STEP_RATE
from nca_viewer.session.cell_inspector import CellInspector
from nca_viewer.session.editor import Editor
from nca_viewer.session.history import History
from nca_viewer.session.idle_damage import IdleDamage
from nca_viewer.session.pane_factory import PaneFactory
from nca_viewer.session.pane_group import PaneGroup
from nca_viewer.session.pane_state import PaneState
from nca_viewer.session.scheduler import StepScheduler
from nca_viewer.simulation import Simulation
from nca_viewer.sources import LoadedSource
from nca_viewer.step_function.simulation import StepError
from nca_viewer.views.style import DISPLAY_MODES, Style

STATS_INTERVAL_SECONDS = 0.1
FAILURE_MESSAGES = {"overflowed": "Its numbers have overflowed.", "died out": "It has died out."}


class Player:
    """Runs the panes. `simulation` and `style` are those of the active pane."""

    idle_damage: IdleDamage

    def __init__(
        self,
        source: LoadedSource,
        style: Style,
        gpu: GLContext,
        *,
        grid: Size | None = None,
        random_seed: int | None = None,
        backend: str = "auto",
    ) -> None:
        """Open `source` in one pane. `random_seed` and `backend` also apply to later models."""
        self._random_seed, self._pane_factory = random_seed, PaneFactory(gpu, backend)
        simulation = source.create_simulation(grid, random_seed, backend, gpu)
        self.pane_group = PaneGroup(PaneState(simulation, style, backend, bool(source.saved_state)))
        self.editor, self.inspector = Editor(self.pane_group), CellInspector(self.pane_group)
        self.scheduler, self.auto_reseed = StepScheduler(), True
        self.step_error: str | None = None  # Why a step function paused the player.
        self._saved_settle_setting: bool | None = None  # None outside a training preview.
        # The first sample is delayed, since the first frame already compiles several shaders.
        self._seconds_until_stats = STATS_INTERVAL_SECONDS
        self._reset_tools()

    @property
    def simulation(self) -> Simulation:
        return self.pane_group.active_pane.simulation

    @property
    def style(self) -> Style:
        return self.pane_group.active_pane.style

    @property
    def history(self) -> History:
        return self.pane_group.history

    @property
    def is_static(self) -> bool:
        """Whether every pane shows an untrained image."""
        return all(simulation.model.is_static for simulation in self.pane_group.simulations)

    @property
    def is_running(self) -> bool:
        """Whether `advance_frame` advances the simulations."""
        return not (self.scheduler.is_paused or self.is_static or self.failure_message)

    @property
    def is_busy(self) -> bool:
        """Whether a step function's call is in progress. It can outlast a pause."""
        return any(simulation.is_busy for simulation in self.pane_group.simulations)

    @property
    def is_training_preview(self) -> bool:
        """Whether the panes show intermediate weights, which `swap_weights` will replace."""
        return self._saved_settle_setting is not None

    @property
    def can_reseed(self) -> bool:
        """Whether failed patterns are reseeded. That would hide the effect of a held channel."""
        simulations = self.pane_group.simulations
        return self.auto_reseed and not any(simulation.held_channels for simulation in simulations)

    @property
    def failure_message(self) -> str | None:
        """The text to display if every pane has failed and none will be reseeded."""
        failures = {pane.failure for pane in self.pane_group.panes}
        will_reseed = failures == {"died out"} and self.can_reseed and not self.scheduler.is_paused
        if None in failures or will_reseed:
            return None
        return FAILURE_MESSAGES[self.pane_group.active_pane.failure or ""]

    # Playback

    def advance_frame(self, frame_seconds: float) -> None:
        """Advance by one frame: run the due steps, sample statistics and reseed."""
        try:
            self._run_due_steps(frame_seconds)
        except StepError as error:
            self.step_error = str(error)
            self.pause()
        self._seconds_until_stats -= frame_seconds
        is_sample_due = self._seconds_until_stats < 0 or not self.is_running
        if is_sample_due and sum(pane.sample_stats() for pane in self.pane_group.panes):
            self._seconds_until_stats = STATS_INTERVAL_SECONDS
            if self.can_reseed and self.is_running and not self.is_training_preview:
                self._reseed_failed_panes()

    def _run_due_steps(self, frame_seconds: float) -> None:
        for simulation in self.pane_group.simulations:
            simulation.poll_steps()
        if self.is_running:
            self.step_error = None
            self.history.advance_time(frame_seconds)
            self.scheduler.run_due_steps(self.pane_group.simulations, frame_seconds)
            self.idle_damage.advance_timer(self.pane_group, frame_seconds)
        else:
            self.scheduler.record_frame(0)

    def pause(self) -> None:
        """Stop advancing the simulations."""
        self.scheduler.set_paused(True)

    def toggle_pause(self) -> None:
        """Pause or resume the simulations."""
        self.scheduler.set_paused(not self.scheduler.is_paused)

    def step_once(self) -> None:
        """Pause, and run one step in every pane, unless one is in progress."""
        self.pause()
        if self.is_busy:
            return
        self.step_error = None
        self.history.advance_time(1 / DEFAULT_STEP_RATE)
        for simulation in self.pane_group.simulations:
            simulation.step()

    def rewind_to(self, timeline_index: int) -> None:
        """Pause, and restore the timeline entry at `timeline_index`."""
        self.pause()
        self.history.rewind_timeline(timeline_index)

    def reset(self) -> None:
        """Return every pane to its initial state, as one undo step."""
        self.history.push_undo()
        for pane in self.pane_group.panes:
            pane.reset()
        self.idle_damage.restart_timer()
        self.step_error = None

    def reset_and_resume(self) -> None:
        """Reset every pane, and resume if paused."""
        self.reset()
        self.scheduler.set_paused(False)

    def set_auto_reseed(self, is_enabled: bool) -> None:
        """Enable or disable the reseeding of patterns that do not regenerate."""
        self.auto_reseed = is_enabled

    # Style

    def update_style(self, **changes: Any) -> None:
        """Change `Style` fields: `view` in the active pane, and the others in every pane."""
        style = replace(self.style, **changes)
        if style != self.style:
            for pane in self.pane_group.panes:
                pane.set_style(replace(style, view=pane.style.view))
            self.pane_group.active_pane.set_style(style)

    def cycle_photo_mode(self) -> None:
        """Cycle the display mode: target-blended output, raw output, target image, difference."""
        if any(simulation.settling for simulation in self.pane_group.simulations):
            modes = [(True, "cells"), *((False, mode) for mode in DISPLAY_MODES)]
            mode_index = modes.index((self.style.is_settling, self.style.shows))
            should_settle, display_mode = modes[(mode_index + 1) % len(modes)]
            self.update_style(settle=should_settle, shows=display_mode)

    def toggle_decoder(self) -> None:
        """Switch between the decoded image and the cells, if any pane's model has a decoder."""
        if any(simulation.renderer.decoded_image for simulation in self.pane_group.simulations):
            self.update_style(decode=not self.style.decode)

    # Models

    def replace_model(
        self, source: LoadedSource, grid: Size | None = None, all_panes: bool = False
    ) -> None:
        """Open `source` on `grid`, in the active pane or in all.

        The remaining panes are reset, so that all have the same step count.
        """
        pane_group = self.pane_group
        random_seed = self.simulation.seed if pane_group.is_comparison else self._random_seed
        pane_group.replace_panes(
            {
                pane: self._pane_factory.create_replacement(pane, source, grid, random_seed)
                for pane in (pane_group.panes if all_panes else [pane_group.active_pane])
            }
        )
        for pane in pane_group.panes:
            if pane.simulation.steps and not pane.is_from_saved_state:
                pane.reset()
        self._reset_tools()
        self.update_style(shows="cells")
        self.scheduler.set_paused(source.saved_state is not None)

    def swap_weights(self, model: ModelSpec) -> None:
        """Switch every pane to `model`, keeping its cell state, paint mask and history."""
        for pane in self.pane_group.panes:
            pane.swap_weights(model)

    def pair_with_texture(self, texture: ModelSpec) -> None:
        """Merge `texture` into the active pane's model, and make the brush paint it."""
        self.pane_group.active_pane.pair_with_texture(texture)
        self.editor.select_default_tool()

    def begin_training_preview(self) -> None:
        """Suspend reseeding and settling, which would hide the training's progress."""
        self._saved_settle_setting = self.style.settle
        self.update_style(settle=False)

    def end_training_preview(self) -> None:
        """Reverse `begin_training_preview`, if it is in effect."""
        if self._saved_settle_setting is not None:
            self.update_style(settle=self._saved_settle_setting)
            self._saved_settle_setting = None

    # Panes

    def add_pane(
        self, source: LoadedSource, grid: Size | None = None, style: Style | None = None
    ) -> PaneState:
        """Open `source` in a new pane, and return it. `style` defaults to the active pane's."""
        self.pane_group.check_capacity()
        pane = self._pane_factory.create_pane(
            source, style or self.style, grid, self.simulation.seed
        )
        self.pane_group.add_pane(pane)
        self.idle_damage.set_enabled(False)  # It would look like a difference between the panes.
        return pane

    def duplicate_pane(self) -> None:
        """Add a copy of the active pane, with its history, and select the copy."""
        source_pane = self.pane_group.active_pane
        copied_pane = self.add_pane(LoadedSource([self.simulation.model]), self.simulation.grid)
        copied_pane.copy_from(source_pane)
        self.history.share_snapshots(source_pane, copied_pane)
        self.select_pane(copied_pane)

    def select_pane(self, pane: PaneState) -> None:
        """Activate `pane`, and adapt the brush to it."""
        previous_pane = self.pane_group.active_pane
        self.pane_group.select_pane(pane)
        self.editor.transfer_brush(previous_pane)

    def close_active_pane(self) -> None:
        """Close the active pane, unless it is the only one."""
        pane_group = self.pane_group
        if other_panes := [pane for pane in pane_group.panes if pane is not pane_group.active_pane]:
            self.select_pane(other_panes[-1])
            pane_group.retain_panes(other_panes)

    def close_other_panes(self) -> None:
        """Close every pane except the active one."""
        self.pane_group.retain_panes([self.pane_group.active_pane])

    def undo_edit(self) -> bool:
        """Revert the latest edit, and return whether that restored an earlier pane layout."""
        style = self.style
        if not self.pane_group.undo_edit():
            return False
        for pane in self.pane_group.panes:
            pane.set_style(replace(style, view=pane.style.view, shows="cells"))
        self._reset_tools()
        return True

    def _reset_tools(self) -> None:
        """Restore the active model's defaults for the brush, idle damage and slow motion."""
        self.editor.reset_tools()
        preset_settles = get_preset(self.simulation.model).display.settles
        is_enabled = preset_settles and not self.pane_group.is_comparison
        self.idle_damage = IdleDamage(self.simulation.seed, is_enabled)
        self.scheduler.set_slow_motion_steps(0)

    def _reseed_failed_panes(self) -> None:
        """Reset only when all panes have failed: in a comparison, one failure is a valid result."""
        missing_seeds = [
            []
            if pane.is_cleared
            else pane.reseeder.get_missing_seeds(pane.stats_history[-1].alive_count)
            for pane in self.pane_group.panes
        ]
        if all(seed_cells is None for seed_cells in missing_seeds):
            self.reset()
        elif not self.pane_group.is_comparison:
            for seed_cell in missing_seeds[0] or ():
                self.pane_group.active_pane.plant_seed(seed_cell)
