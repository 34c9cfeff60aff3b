"""Process-wide settings that speed up large libraries."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


def disable_openmp_spin_wait() -> None:
    """Call before importing torch. Spin-waiting threads are 20 times slower on a loaded CPU."""
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")


def raise_malloc_thresholds() -> None:
    """Stop glibc from returning freed buffers to the system, and page faulting on them again.

    Its mmap and trim thresholds follow the largest block of up to 32 MiB that has been freed.
    """
    bytes(30 * 2**20)


@contextmanager
def disable_gc() -> Iterator[None]:
    """Suspend garbage collection, which would rescan the up to 10⁶ objects that imports create."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # This moves the new objects to the oldest generation, without scanning them twice.
        gc.freeze()
        gc.unfreeze()
        if was_enabled:
            gc.enable()
