"""Steps an automaton through a render's damage events, and replants the seed cells they erase."""

import reprlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

from nca_viewer import limits
from nca_viewer.engine.automaton import Automaton
from nca_viewer.engine.reseeder import AutoReseeder
from nca_viewer.errors import NcaError, check_range, validate_int
from nca_viewer.presets.preset import RESEED_TIMEOUT_STEPS
from nca_viewer.presets.reseeding import get_reseed_strategy

MAX_CHUNK_CELL_STEPS = 3_000_000  # Bounds the latency of progress reports and Ctrl-C.


class DamageEvent(NamedTuple):
    """A disc, in cell coordinates, that is erased after `step` steps of a render."""

    step: int
    x: float
    y: float
    radius: float


def validate_damage(
    automaton: Automaton, damage: Iterable[tuple[int, float, float, float]], step_count: int
) -> list[DamageEvent]:
    """Return the (step, x, y, radius) tuples in `damage` as events, in order of their steps."""
    try:
        events = [DamageEvent(*event) for event in damage]
    except TypeError:
        raise NcaError(
            f"`damage` must be a list of (step, x, y, radius), not {reprlib.repr(damage)}"
        ) from None
    (width, height), aspect = automaton.grid, automaton.model.rule.layout.cell_aspect
    for step, x, y, radius in events:
        validate_int("the step in `damage`", step, 0, step_count)
        check_range("the radius in `damage`", radius, 0, limits.MAX_GRID_SIDE * 4)
        check_range("x in `damage`", x, -radius, width - 1 + radius)
        check_range("y in `damage`", y, -radius / aspect, height - 1 + radius / aspect)
    return sorted(events)


class DamageSchedule:
    """Steps an automaton from `-warmup_steps`, and applies `events`, which must be sorted.

    `on_steps` receives each chunk's step count. With `reseed`, erased seed cells are replanted as
    in the window. A pattern with one seed is never reset, since that would hide a failure to heal.
    """

    def __init__(
        self,
        automaton: Automaton,
        events: Iterable[DamageEvent],
        on_steps: Callable[[int], object],
        reseed: bool,
        warmup_steps: int = 0,
    ) -> None:
        self._automaton, self._events, self._on_steps = automaton, list(events), on_steps
        self._current_step = -warmup_steps
        self._chunk_steps = max(MAX_CHUNK_CELL_STEPS // (automaton.grid[0] * automaton.grid[1]), 1)
        replants = reseed and get_reseed_strategy(automaton.model, automaton.grid) == "replant"
        self._reseeder = AutoReseeder(automaton) if replants else None

    def run_to_step(self, step: int) -> None:
        """Advance to `step`, counted from the end of the warm-up, including its damage events."""
        automaton = self._automaton
        while True:
            while self._events and self._events[0].step <= self._current_step:
                automaton.damage(*self._events.pop(0)[1:])
            end_step = min(step, self._events[0].step) if self._events else step
            step_count = min(end_step - self._current_step, self._chunk_steps)
            if step_count <= 0:
                return
            steps_to_reseed = automaton.last_edit_step + RESEED_TIMEOUT_STEPS - automaton.steps
            if self._reseeder and steps_to_reseed > 0:
                step_count = min(step_count, steps_to_reseed)
            automaton.step(step_count)
            if self._reseeder and step_count == steps_to_reseed:
                self._replant_seeds(self._reseeder)
            automaton.wait()
            self._on_steps(step_count)
            self._current_step += step_count

    def _replant_seeds(self, reseeder: AutoReseeder) -> None:
        automaton = self._automaton
        alive_count = int(automaton.model.rule.get_alive_mask(automaton.state).sum())
        if (seed_cells := reseeder.get_missing_seeds(alive_count)) is None:
            automaton.reset()
        for seed_cell in seed_cells or ():
            automaton.plant(*seed_cell)
