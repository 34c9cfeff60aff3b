"""A model running on a grid: its steps, resets and snapshots, but not its rendering."""

from dataclasses import dataclass, replace

import numpy as np

from nca_viewer import limits
from nca_viewer.engine.automaton_state import AutomatonState
from nca_viewer.engine.gl import GLContext
from nca_viewer.engine.settling import SettleTracker
from nca_viewer.engine.stepper import BACKENDS, Stepper
from nca_viewer.engine.stroke import MAX_COORDINATE
from nca_viewer.errors import NcaError, get_option, validate_int
from nca_viewer.model.model import Model, ModelSpec
from nca_viewer.model.rule import FloatArray, Size
from nca_viewer.presets import get_preset


@dataclass(frozen=True)
class Snapshot:
    """The state, step count and settling history that are needed to resume a run."""

    state: FloatArray
    steps: int
    settling: FloatArray | None = None
    held_channels: tuple[int, ...] | None = None  # None keeps those of the automaton.


class Automaton(AutomatonState):
    """Runs `model` on a `grid` of (width, height) cells, by default the model's own.

    `seed` is the random seed of the update mask, by default a random one. `backend` is "auto",
    "compute" or "fragment". `gpu` is the OpenGL context, by default a shared headless one.
    """

    bytes_per_value = 4  # In the state of a snapshot.

    def __init__(
        self,
        model: ModelSpec,
        *,
        grid: Size | None = None,
        seed: int | None = None,
        backend: str = "auto",
        gpu: GLContext | None = None,
    ) -> None:
        super().__init__(model, grid, seed, gpu)
        default_backend = "compute" if self.gpu.has_compute else "fragment"
        self._backend = get_option(
            "`backend`", backend, {"auto": default_backend} | {key: key for key in BACKENDS}
        )
        if self._backend == "compute" and not self.gpu.has_compute:
            raise NcaError('the compute back end needs OpenGL 4.3; use `backend="fragment"`')
        self.target_texture = self.settling = self.stepper = None
        with self.gpu.make_current():
            if (target := model.cell_target) is not None and self.grid == model.grid:
                pixels = np.asarray(target.convert("RGBA"))
                self.target_texture = self.gpu.create_texture(target.size, "f1", pixels)
            if isinstance(model, Model):
                self.stepper = Stepper(model, self.state_textures, self._backend, backend == "auto")
                settles = get_preset(model).display.settles and not model.rule.decoder
                if self.target_texture and settles:
                    self.settling = SettleTracker(self.state_textures, self.target_texture)
        self._initialize_state(is_blank=not model.rule.noise)

    def close(self) -> None:
        """Free the GPU memory now, instead of at garbage collection."""
        with self.gpu.make_current():
            self.stepper = self.target_texture = self.settling = None
            super().close()

    @property
    def backend(self) -> str:
        """The back end in use: "compute" or "fragment"."""
        return self.stepper.backend if self.stepper else self._backend

    def step(self, count: int = 1) -> None:
        """Queue `count` steps on the GPU. `wait` blocks until they have finished."""
        count = validate_int("`count` (the number of steps)", count, 0, limits.MAX_STEPS)
        with self.gpu.make_current():
            if self.stepper and count > 1:
                self.stepper.prepare_for_steps(count)
            if self.settling and count:
                self.settling.run_steps(self.steps, count, self._is_edited, self._run_steps)
            else:
                self._run_steps(count)

    @property
    def is_busy(self) -> bool:
        """Whether steps run outside OpenGL, and `poll_steps` has yet to apply them."""
        return False

    def poll_steps(self, timeout_seconds: float | None = 0) -> None:
        """Apply any steps that run outside OpenGL, if they end within `timeout_seconds`."""

    def wait(self) -> None:
        """Block until the GPU has finished every queued step."""
        with self.gpu.make_current():
            self.gpu.context.finish()

    def reset(self) -> None:
        """Return to the model's initial state, and to step 0."""
        self._initialize_state(is_blank=False)

    def take_snapshot(self) -> Snapshot:
        """Copy the state to host memory, for `restore_snapshot`."""
        with self.gpu.make_current():
            history = self.settling.read_history() if self.settling else None
            return Snapshot(self.state, self.steps, history, self.held_channels)

    def restore_snapshot(self, snapshot: Snapshot) -> None:
        """Restore the state and step count, and so the update masks that followed `snapshot`."""

        def write_snapshot() -> None:
            self._apply_edit(lambda textures: textures.write_state(snapshot.state))
            self.steps = self.last_edit_step = snapshot.steps

        if snapshot.held_channels is not None:
            self.settings = replace(self.settings, held_channels=snapshot.held_channels)
        with self.gpu.make_current():
            write_snapshot()
            if self.settling and snapshot.settling is not None:
                self.settling.write_history(snapshot.settling)
            elif self.settling:
                self.settling.initialize_by_lookahead(self._run_steps)
                write_snapshot()

    def _initialize_state(self, is_blank: bool) -> None:
        self.steps = 0
        if self.settling:
            with self.gpu.make_current():
                self.settling.clear_history()
        if not is_blank:  # New textures are zero, which saves compiling the erase shader.
            self.damage(0, 0, MAX_COORDINATE)
        is_static = self.model.is_static and self.target_texture
        if is_static and (target_state := self.model.target_state) is not None:
            self._apply_edit(lambda textures: textures.write_state(target_state))
        else:
            positions = self.model.get_seed_positions(self.grid)
            self._apply_edit(lambda textures: textures.write_seed_cells(positions))

    def _write_state(self, state: FloatArray) -> None:
        if self.settling and not self.steps:  # There is no settling history to continue.
            self.restore_snapshot(Snapshot(state, steps=0))
        else:
            super()._write_state(state)

    def _run_steps(self, step_count: int) -> None:
        if self.held_channels:
            for _ in range(step_count):
                self._run_step_batch(1)
                self.state_textures.clear_channels(self.held_channels)
                self._is_edited = True
        elif step_count:
            self._run_step_batch(step_count)

    def _run_step_batch(self, step_count: int) -> None:
        uniforms = self.uniforms
        if self.stepper:
            self.stepper.run_steps(self.steps, step_count, self._is_edited, uniforms)
        self._steps += step_count
        self.revision += 1
        self._is_edited = False
