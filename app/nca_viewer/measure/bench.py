"""Benchmarks the step on both back ends, against torch baselines."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from nca_viewer.engine.automaton import Automaton
from nca_viewer.engine.stepper import BACKENDS
from nca_viewer.errors import NcaError
from nca_viewer.formats.storage import load_model
from nca_viewer.model.model import Model, ModelSpec
from nca_viewer.model.rule import FloatArray, Size
from nca_viewer.presets import get_growth_steps

StepFunction = Callable[[int], None]  # Runs that many steps, and blocks until they finish.
BaselineFactory = Callable[[Model, FloatArray], dict[str, StepFunction]]

ROUND_COUNT, ROUND_SECONDS = 7, 0.2


@dataclass(frozen=True)
class Timing:
    """The result of one benchmark case. The field names are the keys of `bench --json`."""

    model: str
    grid: Size
    living: int  # The number of alive cells.
    milliseconds: dict[str, float]  # The median time per step, by back end or baseline.

    def get_speedup(self, backend: str) -> float | None:
        """Return the fastest baseline's time divided by `backend`'s, or None without baselines."""
        baseline_ms = [ms for name, ms in self.milliseconds.items() if name not in BACKENDS]
        return min(baseline_ms) / self.milliseconds[backend] if baseline_ms else None


def iter_standard_cases() -> Iterator[tuple[ModelSpec, Size]]:
    """Yield (model, grid) for one bundled model of each kind."""
    for name in ("moss", "parrot", "portrait", "meadow"):
        yield (model := load_model(name)), model.grid
    yield load_model("coral"), (256, 256)


def time_steps(model: ModelSpec, grid: Size, make_baselines: BaselineFactory | None) -> Timing:
    """Time a step of `model` on `grid`, for each available back end and each baseline.

    All start from the same grown state, and their rounds are interleaved to spread timing noise.
    """
    if not isinstance(model, Model):
        raise NcaError(f"cannot benchmark {model.name}: it has not been trained")
    automaton = Automaton(model, grid=grid, seed=0)
    automaton.step(get_growth_steps(model))
    grown_state = automaton.state
    step_functions = {automaton.backend: _make_step_function(automaton)}
    if automaton.backend != "fragment":
        fragment_automaton = Automaton(model, grid=grid, seed=0, backend="fragment")
        fragment_automaton.state = grown_state
        step_functions["fragment"] = _make_step_function(fragment_automaton)
    step_functions |= make_baselines(model, grown_state) if make_baselines else {}

    step_counts = {
        name: _calibrate_step_count(run_steps) for name, run_steps in step_functions.items()
    }
    samples: dict[str, list[float]] = {name: [] for name in step_functions}
    for _ in range(ROUND_COUNT):
        for name, run_steps in step_functions.items():
            samples[name].append(_measure_seconds(run_steps, step_counts[name]) / step_counts[name])
    median_ms = {
        name: 1000 * sorted(seconds)[ROUND_COUNT // 2] for name, seconds in samples.items()
    }
    return Timing(model.name, grid, int(model.rule.get_alive_mask(grown_state).sum()), median_ms)


def _make_step_function(automaton: Automaton) -> StepFunction:
    assert automaton.stepper
    automaton.stepper.specialize_shader()

    def run_steps(step_count: int) -> None:
        automaton.step(step_count)
        automaton.wait()

    return run_steps


def _calibrate_step_count(run_steps: StepFunction) -> int:
    """Return the number of steps that takes about `ROUND_SECONDS`."""
    run_steps(2)  # Warm-up, which triggers compilation.
    step_count = 1
    while (seconds := _measure_seconds(run_steps, step_count)) < ROUND_SECONDS / 4:
        step_count *= 4
    return max(round(step_count * ROUND_SECONDS / seconds), 1)


def _measure_seconds(run_steps: StepFunction, step_count: int) -> float:
    start_time = time.perf_counter()
    run_steps(step_count)
    return time.perf_counter() - start_time
