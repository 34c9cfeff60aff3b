"""Pins llvmpipe's worker threads to disjoint sets of cores.

llvmpipe splits a dispatch evenly and wakes all its threads while the caller is still running. The
last finds no idle core, so Linux queues it behind another, and then keeps waking it there: the
step takes twice as long, while the caller's core is idle.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path


def pin_llvmpipe_threads() -> None:
    """Set the CPU affinity of every llvmpipe thread in this process. Linux only."""
    if sys.platform != "linux":
        return
    with suppress(OSError):  # This is only an optimization, and a thread may exit meanwhile.
        cores = sorted(os.sched_getaffinity(0))
        thread_directories = list(Path("/proc/self/task").iterdir())  # Oldest first.
        thread_names = [
            (thread_directory / "comm").read_bytes().strip()
            for thread_directory in thread_directories
        ]
        worker_count = len({name for name in thread_names if name.startswith(b"llvmpipe-")})
        for first_index in (
            index for index, name in enumerate(thread_names) if name == b"llvmpipe-0"
        ):
            # `worker_count` unnamed compute shader threads follow the rasterizer threads.
            for thread_index, thread_directory in enumerate(
                thread_directories[first_index : first_index + 2 * worker_count]
            ):
                partition_count = min(worker_count, len(cores))
                os.sched_setaffinity(
                    int(thread_directory.name),
                    cores[thread_index % partition_count :: partition_count],
                )
