"""Loads models and precompiles their shaders in the background, so the main loop never blocks."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

from nca_viewer.engine.update_network import make_update_config
from nca_viewer.errors import NcaError
from nca_viewer.formats.bundled import BUNDLED_NAMES
from nca_viewer.model.model import ModelSpec
from nca_viewer.model.rule import Size
from nca_viewer.sources import LoadedSource, load_source
from nca_viewer.workers.process import WorkerContext, WorkerProcess
from nca_viewer.workers.shader_precompiler import compile_rule, get_compile_grid

T = TypeVar("T")


class ModelLoader:
    """Runs one load at a time. A new request cancels the pending one."""

    def __init__(self, backend: str, initial_model: ModelSpec, grid: Size) -> None:
        """The shader of `initial_model` on `grid` counts as already compiled."""
        self._backend = backend
        self._compiled_shaders = (
            set() if initial_model.is_static else {_get_shader_key(initial_model, grid)}
        )
        self._executor = ThreadPoolExecutor(1)
        self._request: tuple[Future[LoadedSource], Callable[[LoadedSource], None]] | None = None
        self._worker: WorkerProcess[Any] | None = None
        self._generation = self._running_generation = 0  # `cancel` increments `_generation`.
        self.status_text: str | None = None  # Displayed while the request is pending.

    @property
    def is_busy(self) -> bool:
        return self._request is not None

    def is_compiled(self, loaded_source: LoadedSource, grid: Size | None = None) -> bool:
        """Return whether `loaded_source` can start on `grid` with no shader compilation."""
        model, grid = loaded_source.model, loaded_source.resolve_grid(grid)
        return model.is_static or _get_shader_key(model, grid) in self._compiled_shaders

    def request_load(
        self,
        load_function: Callable[[], LoadedSource],
        on_loaded: Callable[[LoadedSource], None],
        status_text: str | None = None,
    ) -> None:
        """Run `load_function` on a thread. `deliver_result` passes its result to `on_loaded`."""
        self.cancel_request()
        self._request = (
            self._executor.submit(self._load_and_compile, load_function, self._generation),
            on_loaded,
        )
        self.status_text = status_text

    def request_file(
        self,
        source: str,
        model_index: int | None,
        on_loaded: Callable[[LoadedSource], None],
        status_text: str,
    ) -> None:
        """Like `request_load`, for the model at `model_index` in a path or bundled name."""
        load_function: Callable[[], LoadedSource] = partial(load_source, source)
        if source not in BUNDLED_NAMES:  # The file may be large, or require torch.
            load_function = partial(self._run_in_worker, _load_source_job, source, model_index)
        self.request_load(load_function, on_loaded, status_text)

    def deliver_result(self) -> None:
        """If the request has completed, call its callback or raise its exception."""
        if self._request and self._request[0].done():
            (future, on_loaded), self._request, self.status_text = self._request, None, None
            try:
                on_loaded(future.result())
            finally:
                # Its exception would form a cycle with the callers' frames and GL objects.
                del future

    def cancel_request(self) -> None:
        """Discard the pending request, and kill its worker."""
        self._generation += 1
        if self._request:
            self._request[0].cancel()
        if worker := self._worker:
            worker.kill()
        self._request = self.status_text = None

    def close(self) -> None:
        """Cancel the pending request, and wait for the thread to exit."""
        self.cancel_request()
        self._executor.shutdown()

    def _load_and_compile(
        self, load_function: Callable[[], LoadedSource], generation: int
    ) -> LoadedSource:
        self._running_generation = generation
        loaded_source = load_function()
        if not self.is_compiled(loaded_source):
            model, grid = loaded_source.model, get_compile_grid(loaded_source.resolve_grid(None))
            with suppress(NcaError):  # The main process compiles it again, and reports the error.
                self._run_in_worker(compile_rule, model, grid, self._backend)
                self._compiled_shaders.add(_get_shader_key(model, grid))
        return loaded_source

    def _run_in_worker(self, job: Callable[..., T], *arguments: object) -> T:
        self._worker = WorkerProcess("the model loader", job, *arguments)
        if self._running_generation != self._generation:
            self._worker.kill()
        try:
            return cast(T, self._worker.future.result())
        finally:
            # Its exception would retain the main thread's frames and GL objects.
            self._worker = None


def _get_shader_key(model: ModelSpec, grid: Size) -> Hashable:
    return make_update_config(model.rule), model.rule.decoder, get_compile_grid(grid)


def _load_source_job(_: WorkerContext, source: str, model_index: int | None = None) -> LoadedSource:
    return load_source(source, model_index)
