"""Replays a function from CUDA graphs. Launching small kernels one by one underutilizes a GPU."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import torch

from nca_viewer.import_setup import disable_gc

WARMUP_CALLS = 2  # Libraries create their handles and workspaces in these, which is not capturable.

Key = TypeVar("Key", bound=Hashable)


class GraphedFunction(Generic[Key]):
    """Captures one graph for each distinct argument of `function`, and replays it after that.

    `function` must have static shapes, must not transfer data to or from the host, and must store
    its results in tensors that already exist: the graphs share their memory.
    """

    def __init__(self, function: Callable[[Key], None], generator: torch.Generator) -> None:
        """Each replay uses the current state of `generator`."""
        self._function, self._generator, self._call_count = function, generator, 0
        self._graphs: dict[Key, torch.cuda.CUDAGraph] = {}
        self._memory_pool = torch.cuda.graph_pool_handle()
        self._stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]

    def __call__(self, key: Key) -> None:
        self._call_count += 1
        if key not in self._graphs:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                if self._call_count <= WARMUP_CALLS:
                    self._function(key)
                else:
                    self._graphs[key] = self._capture_graph(key)
            torch.cuda.current_stream().wait_stream(self._stream)
        if graph := self._graphs.get(key):
            graph.replay()

    def _capture_graph(self, key: Key) -> torch.cuda.CUDAGraph:
        if not self._graphs:
            torch.cuda.empty_cache()  # The graphs cannot reuse the warm-up's memory.
        graph = torch.cuda.CUDAGraph()
        graph.register_generator_state(self._generator)
        with disable_gc():  # Destroying an earlier run's graph would invalidate the capture.
            graph.capture_begin(self._memory_pool)
            try:
                self._function(key)
            finally:
                graph.capture_end()
        return graph
