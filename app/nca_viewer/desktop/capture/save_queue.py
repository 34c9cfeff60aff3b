"""Writes files on background threads, each under a new name in the output directory."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from nca_viewer.desktop.notifications import NotificationQueue
from nca_viewer.files import make_timestamped_path


class SaveQueue:
    """Tracks pending writes, and posts a notification for each result."""

    def __init__(self, output_directory: Path, notifications: NotificationQueue) -> None:
        self._output_directory, self._notifications = output_directory, notifications
        self._executor = ThreadPoolExecutor()
        self._pending_paths: dict[Future[Path], Path] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._pending_paths)

    def make_output_path(self, title: str, suffix: str) -> Path:
        """Return a timestamped path that no file or pending write uses."""
        return make_timestamped_path(
            self._output_directory, title, suffix, reserved_paths=self._pending_paths.values()
        )

    def submit_write(
        self, title: str, suffix: str, write_file: Callable[[Path], object]
    ) -> Future[Path]:
        """Call `write_file` with a new path, on a thread that must not use OpenGL."""
        output_path = self.make_output_path(title, suffix)

        def write_and_return_path() -> Path:
            write_file(output_path)
            return output_path

        return self.submit_finalizer(output_path, write_and_return_path)

    def submit_finalizer(self, path: Path, finalize_file: Callable[[], Path]) -> Future[Path]:
        """Complete the partial file `path` on a thread. `finalize_file` returns the final path."""
        self._pending_paths[future := self._executor.submit(finalize_file)] = path
        return future

    def report_results(self) -> None:
        """Post the results of completed writes. Errors come last, so that they stay displayed."""
        completed_futures = [future for future in self._pending_paths if future.done()]
        for future in sorted(completed_futures, key=lambda future: future.exception() is not None):
            del self._pending_paths[future]
            with self._notifications.catch_errors():
                self._notifications.post_message(f"Saved {future.result()}")

    def close(self) -> None:
        """Wait for all pending writes, and post their results."""
        wait(self._pending_paths)
        self.report_results()
