"""Transient status and error messages, and the log of unexpected exceptions."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import platformdirs

from nca_viewer import __version__
from nca_viewer.errors import NcaError, format_error, sanitize_text


@dataclass(frozen=True)
class Notification:
    """A message that is displayed until `expiry_time`, a `time.monotonic` value."""

    text: str
    is_error: bool
    expiry_time: float


class NotificationQueue:
    """Holds the latest notification. A new one replaces it."""

    def __init__(self) -> None:
        self._latest_notification: Notification | None = None
        self._logged_tracebacks: set[str] = set()

    @property
    def current(self) -> Notification | None:
        """The latest notification, unless it has expired."""
        return (
            self._latest_notification
            if self._latest_notification
            and time.monotonic() < self._latest_notification.expiry_time
            else None
        )

    def post_message(self, text: str, is_error: bool = False) -> None:
        """Display `text` for 5 seconds, or 9 if `is_error`, and print it to stdout."""
        text, current_notification = sanitize_text(text), self.current
        # An error may recur in every frame.
        if current_notification and current_notification.text == text and is_error:
            return
        self._latest_notification = Notification(
            text, is_error, time.monotonic() + (9 if is_error else 5)
        )
        with suppress(OSError, UnicodeError):  # stdout may be closed.
            print(text, flush=True)

    @contextmanager
    def catch_errors(self, on_error: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Suppress any exception in the block, post it as an error, and call `on_error`."""
        try:
            yield
        except Exception as error:
            error_message = format_error(error)
            if not isinstance(error, NcaError | MemoryError):
                cause = f"{type(error).__name__}: {error_message[:200]}"
                error_message = f"That did not work ({cause}). {self._log_traceback(error)}"
            self.post_message(error_message, is_error=True)
            error.__traceback__ = None  # From Python 3.12 it forms a cycle that retains GL objects.
            on_error()

    def _log_traceback(self, error: Exception) -> str:
        """Append each distinct traceback to the log, and return a sentence with its path."""
        traceback_text, log_path = "".join(traceback.format_exception(error)), get_log_path()
        with suppress(OSError):
            if traceback_text not in self._logged_tracebacks:
                log_path.parent.mkdir(parents=True, exist_ok=True)
                with log_path.open("a", encoding="utf-8", errors="replace") as log_file:
                    header = f"{datetime.now():%Y-%m-%d %H:%M:%S}, nca-viewer {__version__}"
                    log_file.write(f"{header}\n{traceback_text}\n")
                self._logged_tracebacks.add(traceback_text)
            return f"The traceback is in {log_path}"
        return ""


def get_log_path() -> Path:
    """Return the path of the log of unexpected exceptions."""
    return platformdirs.user_log_path("nca-viewer", appauthor=False) / "errors.log"
