"""Runs the player in the terminal, and restores the terminal whenever it exits or is suspended."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from nca_viewer.session.player import Player
from nca_viewer.session.scheduler import MAX_FRAME_SECONDS
from nca_viewer.signals import defer_signals
from nca_viewer.tui.canvas import Canvas
from nca_viewer.tui.controls import Controls
from nca_viewer.tui.frame import Frame, format_changes
from nca_viewer.tui.palette import Palette
from nca_viewer.tui.status_line import StatusLine
from nca_viewer.tui.terminal import Terminal, is_connected, wait_for_foreground
from nca_viewer.workers.shader_precompiler import PrecompilerQueue

FRAME_SECONDS = 1 / 30

# A reason to leave the full screen. After "suspend" and "redraw", it is entered again.
Request = Literal["quit", "interrupt", "suspend", "redraw"]
# Raw input delivers Ctrl+C and Ctrl+Z as keys, so they reach no worker process.
KEY_REQUESTS: dict[str, Request] = {
    "q": "quit",
    "\x03": "interrupt",
    "\x1a": "suspend",
    "\x0c": "redraw",
}


def get_canvas_size(terminal: Terminal) -> tuple[int, int]:
    """Return the (columns, rows) above the status line. A terminal may report a size of zero."""
    return terminal.width or 80, max((terminal.height or 24) - 1, 1)


class MainLoop:
    """Reads input, advances the player and draws the changes, once every `FRAME_SECONDS`."""

    def __init__(self, terminal: Terminal, player: Player, palette: Palette) -> None:
        self._terminal, self._player, self._palette = terminal, player, palette
        self._canvas, self._status_line = Canvas(player, palette), StatusLine(player, palette)
        self._controls = Controls(player, self._canvas)
        self._precompilers = PrecompilerQueue()
        self._requests: set[Request] = set()
        self._displayed_frame: Frame | None = None
        self._displayed_status = ""

    def run(self) -> None:
        """Play until the user quits. Ctrl+C raises `KeyboardInterrupt`."""
        while is_connected() and self._requests <= {"suspend", "redraw"}:
            if "suspend" in self._requests and sys.platform != "win32":
                os.killpg(0, signal.SIGTSTP)
            wait_for_foreground()
            self._requests.clear()
            with (
                defer_signals(lambda: self._requests.add("quit")),
                _intercept_job_control(self._requests.add),
                self._terminal.open_full_screen(),
            ):
                try:
                    self._run_frames()
                finally:
                    self._precompilers.set_simulations([])
        if "interrupt" in self._requests:
            raise KeyboardInterrupt

    def _run_frames(self) -> None:
        self._displayed_frame, self._displayed_status = None, ""
        frame_time = time.perf_counter()
        while not self._requests:
            self._draw_changes()
            # Whole frames keep the steps evenly spaced, and the frame rate free of drift.
            frame_count = max(int((time.perf_counter() - frame_time) / FRAME_SECONDS), 1)
            frame_time += frame_count * FRAME_SECONDS
            for key in self._terminal.read_keys(deadline=frame_time):
                if request := KEY_REQUESTS.get(key.lower()):
                    self._requests.add(request)
                else:
                    self._controls.handle_key(key)
            self._advance_frame(min(frame_count * FRAME_SECONDS, MAX_FRAME_SECONDS))

    def _advance_frame(self, frame_seconds: float) -> None:
        self._precompilers.set_simulations(self._player.pane_group.simulations)
        self._player.advance_frame(frame_seconds)
        if self._player.is_running:
            self._precompilers.poll_compilation(frame_seconds)

    def _draw_changes(self) -> None:
        column_count, row_count = size = get_canvas_size(self._terminal)
        frame = self._canvas.render_frame(size)
        status = self._status_line.format_line(self._canvas.view_name, row_count, column_count)
        update = format_changes(self._displayed_frame, frame, self._palette)
        self._terminal.write_update(update + status * (status != self._displayed_status))
        self._displayed_frame, self._displayed_status = frame, status


@contextmanager
def _intercept_job_control(add_request: Callable[[Request], None]) -> Iterator[None]:
    """In the block, SIGTSTP only requests a suspension. SIGCONT follows an uncatchable SIGSTOP."""
    previous_handlers = {}
    if sys.platform != "win32":
        previous_handlers = {
            signal.SIGTSTP: signal.signal(signal.SIGTSTP, lambda *_: add_request("suspend")),
            signal.SIGCONT: signal.signal(signal.SIGCONT, lambda *_: add_request("redraw")),
        }
    try:
        yield
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
