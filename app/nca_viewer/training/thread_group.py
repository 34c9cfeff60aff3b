"""Divides a list of work between the calling thread and an executor's."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class ThreadGroup:
    """`thread_count` threads: the caller's, and any others from `executor`."""

    executor: Executor | None = None
    thread_count: int = 1

    def map_items(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Return `function` of each of `items`, in order. The threads take items in turn."""
        count = self.thread_count

        def map_slice(thread_index: int) -> list[Result]:
            return [function(item) for item in items[thread_index::count]]

        other_slices = self.executor.map(map_slice, range(1, count)) if self.executor else ()
        slices = [map_slice(0), *other_slices]
        return [slices[index % count][index // count] for index in range(len(items))]
