"""A simulation that a Python function steps.

The exact state is on the host, in the function's dtype. The textures hold a float32 copy, which
the views draw and the brush edits. Only the values that an edit changes are copied back.
"""

import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from nca_viewer.engine.automaton import Snapshot
from nca_viewer.engine.state_textures import StateTextures
from nca_viewer.errors import NcaError
from nca_viewer.formats.state import SavedState
from nca_viewer.model.rule import FloatArray
from nca_viewer.simulation import Simulation
from nca_viewer.step_function.model import MAX_DISPLAY_MAGNITUDE, FunctionModel
from nca_viewer.step_function.runner import StepBatch
from nca_viewer.step_function.state_format import State


class StepError(NcaError):
    """A step function raised an exception, or returned an invalid state."""


class FunctionSimulation(Simulation):
    """Runs a `FunctionModel`. `step` starts the steps, and `poll_steps` applies their result."""

    model: FunctionModel
    _cells: np.ndarray  # Never modified, since the step thread and snapshots may share it.
    _function_state: State | None  # `_cells` on the function's device, unless since edited.
    _uploaded_cells: FloatArray | None  # None while the textures are out of date.
    _has_texture_edits: bool

    def __init__(self, model: FunctionModel, **options: Any) -> None:
        """`options` are the keywords of `Simulation`."""
        self._batch: StepBatch | None = None
        # The edits since `_batch` started, which are repeated on its result.
        self._concurrent_edits: list[Callable[[StateTextures], None]] = []
        self.bytes_per_value = model.initial_cells.itemsize
        super().__init__(model, **options)

    @property
    def backend(self) -> str:
        return "Python"

    @property
    def is_busy(self) -> bool:
        return self._batch is not None

    @property
    def state_textures(self) -> StateTextures:
        """The textures, which are uploaded on demand: a frame may apply several batches."""
        textures = super().state_textures
        if self._uploaded_cells is None:
            self._uploaded_cells = _convert_to_float32(self._cells)
            with self.gpu.make_current():
                textures.write_state(self._uploaded_cells)
        return textures

    def step(self, count: int = 1) -> None:
        """Start `count` calls of the function, after waiting for any earlier ones."""
        self.poll_steps(timeout_seconds=None)
        model = self.model
        self._batch = StepBatch(
            model.function,
            model.state_format,
            self._cells,
            self._function_state,
            count,
            self.held_channels,
        )
        model.runner.submit_batch(self._batch)

    def poll_steps(self, timeout_seconds: float | None = 0) -> None:
        """Apply the steps if they end within `timeout_seconds`. Raise `StepError` if one failed."""
        if not (batch := self._batch) or not batch.done_event.wait(timeout_seconds):
            self._merge_texture_edits()
            return
        edits, self._concurrent_edits, self._batch = self._concurrent_edits, [], None
        self._set_cells(batch.cells, batch.state)
        self.steps += batch.completed_count
        for edit in edits:
            self._apply_edit(edit)
        self._merge_texture_edits()
        if batch.failure:
            message = f"At step {self.steps + 1:,}, {self.model.name} {batch.failure}"
            if batch.exception:
                _print_function_traceback(batch.exception)
            print(f"nca-viewer: {message}", file=sys.stderr)
            raise StepError(message)

    def take_snapshot(self) -> Snapshot:
        """Return the exact state, in the function's dtype."""
        self._merge_texture_edits()
        return Snapshot(self._cells.copy(), self.steps, held_channels=self.held_channels)

    def restore_snapshot(self, snapshot: Snapshot) -> None:
        """Restore the state and step count, and discard any steps in progress."""
        if self._batch:
            self._batch.is_cancelled = True
        self._batch, self._concurrent_edits = None, []
        self._set_cells(snapshot.state)
        self.steps = self.last_edit_step = snapshot.steps
        if snapshot.held_channels is not None:
            self.settings = replace(self.settings, held_channels=snapshot.held_channels)
        if self.held_channels:
            self._apply_edit(lambda textures: None)  # Every edit clears them.

    def read_array(self) -> np.ndarray:
        """Return a NumPy copy of the exact state, in the function's layout."""
        return self.model.state_format.make_array(self.take_snapshot().state)

    def get_saved_state(self) -> SavedState:
        """Raise `NcaError`, since a file cannot hold the function."""
        raise NcaError(f"{self.model.name} is a Python function, so it cannot run from a file")

    def get_frame_state(self) -> SavedState:
        """Return the displayed state, with a model that has no function and never steps."""
        model = self.model.without_layers()
        return SavedState(model, self.state, self.settings, self.seed, self.steps)

    def _initialize_state(self, is_blank: bool) -> None:
        self.restore_snapshot(Snapshot(self.model.initial_cells, steps=0))

    def _apply_edit(self, edit_textures: Callable[[StateTextures], None]) -> None:
        super()._apply_edit(edit_textures)
        self._has_texture_edits = True
        if self._batch:
            self._concurrent_edits.append(edit_textures)

    def _merge_texture_edits(self) -> None:
        if self._has_texture_edits:
            edited_cells, cells = self.state, self._cells.copy()
            is_changed = edited_cells != self._uploaded_cells
            cells[is_changed] = _round_to_dtype(edited_cells[is_changed], cells.dtype)
            self._set_cells(cells)

    def _set_cells(self, cells: np.ndarray, function_state: State | None = None) -> None:
        self._cells, self._function_state = cells, function_state
        self._uploaded_cells, self._has_texture_edits = None, False
        self.revision += 1


def _print_function_traceback(error: BaseException) -> None:
    """Print the traceback of `error` to stderr, from its first frame outside this package."""
    entry = error.__traceback__
    while entry and entry.tb_frame.f_globals.get("__package__") == __package__:
        entry = entry.tb_next
    traceback.print_exception(error.with_traceback(entry))


def _convert_to_float32(cells: np.ndarray) -> FloatArray:
    """Return `cells` for display. No value becomes zero, since erasing it would go undetected."""
    with np.errstate(over="ignore", under="ignore"):
        values = cells.astype(np.float32, order="C")
    if cells.itemsize > values.itemsize:
        values[(values == 0) & (cells != 0)] = np.finfo(np.float32).tiny
    return values.clip(-MAX_DISPLAY_MAGNITUDE, MAX_DISPLAY_MAGNITUDE, out=values)


def _round_to_dtype(values: FloatArray, dtype: np.dtype[Any]) -> np.ndarray:
    """Return the nearest values that `dtype` can hold."""
    if dtype.kind == "f":
        return values
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(np.float64).round().clip(low, high)
