"""Intercepts SIGINT, SIGTERM and SIGHUP, so that work can be saved before the process exits."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

TERMINATION_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


@contextmanager
def intercept_signals(on_signal: Callable[[], None]) -> Iterator[list[int]]:
    """In the block, a termination signal only calls `on_signal`. Yields the received signals."""
    received_signals: list[int] = []

    def handle_signal(signal_number: int, _: object) -> None:
        received_signals.append(signal_number)
        on_signal()

    is_main_thread = threading.current_thread() is threading.main_thread()
    # An ignored signal, such as SIGHUP under nohup, stays ignored. None denotes a C handler.
    intercepted_signals = [
        signal_number
        for signal_number in TERMINATION_SIGNALS
        if is_main_thread and signal.getsignal(signal_number) not in (signal.SIG_IGN, None)
    ]
    previous_handlers = {
        signal_number: signal.signal(signal_number, handle_signal)
        for signal_number in intercepted_signals
    }
    try:
        yield received_signals
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)


@contextmanager
def defer_signals(on_signal: Callable[[], None]) -> Iterator[None]:
    """Call `on_signal` on a termination signal, and re-raise the signal after the block."""
    with intercept_signals(on_signal) as received_signals:
        yield
    if received_signals:
        signal.raise_signal(received_signals[0])
