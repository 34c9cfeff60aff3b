"""Has another core compile the first model's step, while this one loads the window's libraries.

This module imports next to nothing, so that the child starts at once.
"""

import time

from nca_viewer.formats.bundled import BUNDLED_NAMES
from nca_viewer.workers.process import WorkerContext, WorkerProcess

CACHE_WRITE_SECONDS = 0.05  # The driver writes its cache on another thread.


def start_shader_warmup(source: str, grid: tuple[int, int] | None, backend: str) -> None:
    if source in BUNDLED_NAMES and grid is None:  # Any other may cost more than it saves.
        WorkerProcess("compiling", _first_step, source, backend)


def _first_step(_: WorkerContext, source: str, backend: str) -> None:
    from nca_viewer.engine.automaton import Automaton
    from nca_viewer.formats.storage import load_model

    automaton = Automaton(load_model(source), backend=backend)
    automaton.settling = None  # The window needs that sooner, and compiles it itself.
    automaton.step()
    automaton.wait()
    time.sleep(CACHE_WRITE_SECONDS)
