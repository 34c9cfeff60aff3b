"""Compiles shaders in a worker process, which fills the driver's disk cache."""

import math
import time
from collections.abc import Sequence

from nca_viewer.model.model import ModelSpec
from nca_viewer.model.rule import Size
from nca_viewer.simulation import Simulation
from nca_viewer.workers.process import WorkerContext, WorkerProcess
from nca_viewer.workers.shader_warmup import CACHE_WRITE_SECONDS

SPECIALIZE_DELAY_SECONDS = 0.3  # Skips models that the user opens only briefly.
MAX_COMPILE_GRID_SIDE = 1500
DECODER_COMPILE_SIZE = 65, 65  # Any image compiles the decoder, and a small one is quick.
MAX_SPECIALIZED_WEIGHTS = 40_000  # Each is a GLSL literal. More would take minutes to compile.
CACHE_HIT_SECONDS = 0.25  # A faster compilation counts as a cache hit.


def compile_rule(_: WorkerContext, model: ModelSpec, grid: Size, backend: str) -> None:
    """Worker job: compile the generic step, view and statistics shaders for `model` on `grid`."""
    with Simulation(model, grid=grid, backend=backend) as simulation:
        simulation.step()
        _draw_image(simulation)
        simulation.renderer.compute_stats()
    time.sleep(CACHE_WRITE_SECONDS)


def _draw_image(simulation: Simulation) -> None:
    simulation.image(size=DECODER_COMPILE_SIZE if simulation.model.rule.decoder else None)


def _measure_specialization_time(
    _: WorkerContext,
    model: ModelSpec,
    network_index: int,
    grid: Size,
    backend: str,
    renderer_name: str,
) -> float:
    """Worker job: return the CPU seconds that specialization adds to one run of a network.

    Returns infinity if the worker's device is not the window's, `renderer_name`, since the
    window's shader cache would then stay empty.
    """
    with Simulation(model, grid=grid, backend=backend) as simulation:
        if simulation.gpu.renderer_name != renderer_name:
            return math.inf
        network, durations = simulation.networks[network_index], []
        for _run in range(2):
            start_time = time.process_time()
            network.specialize_shader()
            if network is simulation.stepper:
                simulation.step()
                simulation.wait()
            else:
                _draw_image(simulation)
            durations.append(time.process_time() - start_time)
    time.sleep(CACHE_WRITE_SECONDS)
    return durations[0] - durations[1]


def get_compile_grid(grid: Size) -> Size:
    """Clamp `grid` to `MAX_COMPILE_GRID_SIDE`. A driver may recompile for each texture size."""
    return min(grid[0], MAX_COMPILE_GRID_SIDE), min(grid[1], MAX_COMPILE_GRID_SIDE)


class ShaderPrecompiler:
    """Switches one of a simulation's `networks` to its specialized shader once that is cached."""

    def __init__(self, simulation: Simulation, network_index: int = 0) -> None:
        self._simulation, self._delay_seconds = simulation, SPECIALIZE_DELAY_SECONDS
        self._worker: WorkerProcess[float] | None = None
        self._network_index, self._network = network_index, simulation.networks[network_index]
        # The first attempt fills the cache. The second verifies that the driver has one.
        self._remaining_attempts = 2 * (self._network.weight_count <= MAX_SPECIALIZED_WEIGHTS)

    @property
    def has_work(self) -> bool:
        return bool(self._remaining_attempts or self._worker)

    def poll_compilation(self, frame_seconds: float) -> None:
        """Advance the delay by `frame_seconds`, and collect or start a compilation."""
        simulation, self._delay_seconds = self._simulation, self._delay_seconds - frame_seconds
        if self._worker and self._worker.future.done():
            future, self._worker = self._worker.future, None
            if not future.exception() and future.result() < CACHE_HIT_SECONDS:
                self._remaining_attempts = 0
                self._network.specialize_shader()
        if self._remaining_attempts and self._delay_seconds < 0 and not self._worker:
            self._remaining_attempts -= 1
            grid, renderer_name = get_compile_grid(simulation.grid), simulation.gpu.renderer_name
            self._worker = WorkerProcess(
                "the shader precompiler",
                _measure_specialization_time,
                simulation.model,
                self._network_index,
                grid,
                simulation.backend,
                renderer_name,
            )

    def cancel_compilation(self) -> None:
        """Kill the worker, and make no further attempt."""
        self._remaining_attempts = 0
        if self._worker:
            self._worker.kill()


class PrecompilerQueue:
    """One `ShaderPrecompiler` per open network. They run serially, since each uses a core."""

    def __init__(self) -> None:
        self._precompilers: dict[tuple[Simulation, int], ShaderPrecompiler] = {}

    def set_simulations(self, simulations: Sequence[Simulation]) -> None:
        """Queue the new members of `simulations`, and cancel compilation for any that it omits."""
        keys = [
            (simulation, index)
            for simulation in simulations
            for index in range(len(simulation.networks))
        ]
        for key in self._precompilers.keys() - keys:
            self._precompilers.pop(key).cancel_compilation()
        self._precompilers = {
            key: self._precompilers.get(key) or ShaderPrecompiler(*key) for key in keys
        }

    def poll_compilation(self, frame_seconds: float) -> None:
        """Advance the first precompiler with a pending or running compilation."""
        for precompiler in self._precompilers.values():
            if precompiler.has_work:
                precompiler.poll_compilation(frame_seconds)
                return
