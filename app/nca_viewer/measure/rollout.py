"""What every evaluator uses: a runner of its automaton, and the type of its results."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nca_viewer.engine.automaton import Automaton
from nca_viewer.errors import NcaError
from nca_viewer.model.rule import FloatArray

PROGRESS_INTERVAL = 500  # Steps.
RECOVERY_STEPS = 600  # After severe damage.


class Metric(NamedTuple):
    """One result of an evaluation."""

    key: str  # In `evaluate` and `eval --json`. It does not depend on the model or the arguments.
    label: str | None  # In the table of `eval`. None for a parameter that other labels mention.
    value: float | None  # None if the metric does not apply to the model.


@dataclass
class RolloutRunner:
    """Runs an automaton, and reports progress to `on_steps`."""

    automaton: Automaton
    on_steps: Callable[[int], object]

    def run_steps(
        self, step_count: int, wind: float = 0, initial_state: FloatArray | None = None
    ) -> FloatArray:
        """Return the state `step_count` steps after `initial_state`, or after the current one."""
        self.automaton.wind = wind
        if initial_state is not None:
            self.automaton.state = initial_state
        for completed_steps in range(0, step_count, PROGRESS_INTERVAL):
            self.automaton.step(chunk_steps := min(PROGRESS_INTERVAL, step_count - completed_steps))
            self.on_steps(chunk_steps)
        state = self.automaton.state
        if not np.isfinite(state).all():
            raise NcaError(f"the state overflowed by step {self.automaton.steps:,}")
        return state
