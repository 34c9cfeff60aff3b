"""Writes the best model, to a fallback path if necessary, and its log and checkpoint."""

import io
import logging
import os
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from nca_viewer.errors import NcaError, format_error, sanitize_text
from nca_viewer.files import (
    PathLike,
    check_writable,
    lock_output,
    save_fallback_copy,
    wrap_os_errors,
    write_bytes,
)
from nca_viewer.formats import native
from nca_viewer.model.model import Model
from nca_viewer.training.progress import Progress

RESERVED_BYTES = 2**21  # Disk space for a few models, released if the disk fills up.

log = logging.getLogger(__name__)


def get_checkpoint_path(model_path: PathLike) -> Path:
    """Return the path of the checkpoint beside the model file at `model_path`."""
    return Path(model_path).with_name(Path(model_path).stem + ".checkpoint.safetensors")


class OutputWriter:
    """Holds a lock on the output file from construction until `close()`."""

    def __init__(self, output_path: PathLike, force: bool) -> None:
        """`force` allows overwriting `output_path`."""
        self._output_path = Path(output_path).absolute()
        self._force, self._has_logged = force, False
        self._last_written_bytes: bytes | None = None
        self._fallback_path: Path | None = None
        self._error_message: str | None = None
        check_writable(output_path, force=True)
        output_directory = self._output_path.resolve().parent
        with ExitStack() as stack, wrap_os_errors("write", output_path):
            stack.enter_context(lock_output(output_path))
            check_writable(output_path, force)
            self._reserve_file = stack.enter_context(
                tempfile.TemporaryFile(buffering=0, dir=output_directory)
            )
            with suppress(OSError):  # Random bytes, since a file system may compress zeros.
                self._reserve_file.write(os.urandom(RESERVED_BYTES))
            self.close = stack.pop_all().close

    def write_model(self, progress: Progress) -> None:
        """Log `progress` and save its best model. On failure, warn and save a fallback copy."""
        self._append_log_line(progress)
        try:
            self._write_output(progress.best_model)
            self._error_message = None
        except NcaError as error:
            message = f"{format_error(error)}. {self._write_fallback(progress.best_model)}"
            if message != self._error_message:
                log.warning("%s", message)
            self._error_message = message

    def write_checkpoint(self, data: bytes) -> None:
        """Write the checkpoint. On failure, only warn: the model can be resumed without it."""
        if self._error_message:  # The checkpoint would not be beside its model.
            return
        try:
            write_bytes(get_checkpoint_path(self._output_path), data, force=True)
        except NcaError as error:
            log.warning("%s", format_error(error))

    def delete_checkpoint(self) -> None:
        """Delete any checkpoint, unless the model that supersedes it could not be written."""
        if not self._error_message:
            with suppress(OSError):
                get_checkpoint_path(self._output_path).unlink()

    def raise_if_failed(self) -> None:
        """Raise `NcaError` if the last model could not be written to the output file."""
        if self._error_message:
            raise NcaError(self._error_message)

    def _write_output(self, model: Model) -> None:
        """Write `model` to the output file, unless another process has modified that file."""
        model_bytes, existing_bytes = native.encode_model(model), None
        with suppress(OSError):
            existing_bytes = self._output_path.read_bytes()
        if existing_bytes != model_bytes:
            has_written = bool(self._last_written_bytes)
            if has_written and existing_bytes not in (None, self._last_written_bytes):
                raise NcaError(
                    f"{self._output_path} was modified by another process, so it is not overwritten"
                )
            try:
                write_bytes(self._output_path, model_bytes, self._force or has_written)
            except NcaError:
                if self._reserve_file.closed:
                    raise
                self._reserve_file.close()
                return self._write_output(model)
        self._last_written_bytes = model_bytes

    def _write_fallback(self, model: Model) -> str:
        """Write `model` to a fallback directory, and return a message that gives the result."""
        model_bytes = native.encode_model(model)
        try:
            if self._fallback_path and self._fallback_path.exists():
                write_bytes(self._fallback_path, model_bytes, force=True)
            else:
                file_name = self._output_path.name
                self._fallback_path = save_fallback_copy(io.BytesIO(model_bytes), file_name)
        except NcaError:
            self._fallback_path = None
            return "The best weights could not be saved to a fallback directory; free disk space"
        return sanitize_text(f"The best weights were saved to {self._fallback_path}")

    def _append_log_line(self, progress: Progress) -> None:
        """Append to the log, so that a resumed run extends it and no file is overwritten."""
        log_path = self._output_path.with_name(self._output_path.stem + ".train.log")
        best_marker = "  kept" if progress.best_model is progress.latest_model else ""
        line = (
            f"{progress.seconds:6.0f} s  {progress.iteration:7} iterations  "
            f"{progress.latest_metrics}{best_marker}"
        )
        header = "" if self._has_logged else _format_log_header(progress)
        with suppress(OSError), log_path.open("a", encoding="utf-8") as log_file:
            log_file.write(f"{header}{line}\n")
            self._has_logged = True


def _format_log_header(progress: Progress) -> str:
    model, config = progress.latest_model, progress.config
    budget = (
        f"{config.iterations} iterations" if config.iterations else f"{config.minutes:g} minutes"
    )
    return f"# {model.kind}, {budget}, seed {progress.seed}, {model.rule.hidden} hidden units\n"
