"""NAME.train.csv, which has a row for each iteration of one run. This does not import torch."""

import csv
import io
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from nca_viewer.errors import NcaError, format_error
from nca_viewer.files import PathLike, rename_to_unused_path, wrap_os_errors, write_bytes
from nca_viewer.training.progress import IterationRecord

COLUMNS = IterationRecord._fields

log = logging.getLogger(__name__)


def get_history_path(model_path: PathLike) -> Path:
    """Return the path of the CSV file beside the model file at `model_path`."""
    return Path(model_path).with_name(Path(model_path).stem + ".train.csv")


def read_history(path: PathLike) -> list[IterationRecord]:
    """Read the CSV file at `path`. An unterminated last row is still being written, and skipped."""
    with wrap_os_errors("read", path):
        lines = Path(path).read_text("utf-8-sig", errors="replace").split("\n")[:-1]
    try:
        header, *rows = csv.reader(lines)
        if tuple(header) != COLUMNS:
            raise ValueError(f"expected the columns {', '.join(COLUMNS)}")
        values = [[cell or None for cell in row] for row in rows if row]
        return msgspec.convert(values, list[IterationRecord], strict=False)
    except (ValueError, csv.Error, msgspec.ValidationError) as error:
        raise NcaError(f"{path} is not a training history ({format_error(error)[:100]})") from error


class HistoryWriter:
    """Appends to the CSV file of the model at `output_path`. A failure does not end training.

    Args:
        output_path: The model file that is being trained.
        resume_path: The model file that the run resumes, whose earlier rows are kept.
        overwrite: Replace another run's CSV file, instead of renaming it.
    """

    def __init__(
        self, output_path: PathLike, resume_path: PathLike | None, overwrite: bool
    ) -> None:
        self._path, self._overwrite = get_history_path(output_path).absolute(), overwrite
        self._resume_path = None if resume_path is None else get_history_path(resume_path).resolve()
        self._pending_records: list[IterationRecord] = []
        self._written_size: int | None = None  # In bytes. None until the file is created.
        self._has_warned = False

    def append_records(self, records: Sequence[IterationRecord]) -> None:
        """Write `records`. On failure, warn once, and retry them in the next call."""
        self._pending_records += records
        try:
            with wrap_os_errors("write", self._path):
                if self._written_size is None:
                    self._written_size = self._create_file(self._pending_records[0].iteration)
                with self._path.open("ab") as file:
                    if file.tell() > self._written_size:  # The remainder of a failed write.
                        file.truncate(self._written_size)
                    header = [] if file.tell() else [COLUMNS]
                    file.write(_encode_rows([*header, *self._pending_records]))
                self._written_size = self._path.stat().st_size
            self._pending_records.clear()
        except NcaError as error:
            if not self._has_warned:
                log.warning("%s", format_error(error))
            self._has_warned = True

    def _create_file(self, first_iteration: int) -> int:
        """Write the header and any resumed rows before `first_iteration`, and return the size."""
        records: list[IterationRecord] = []
        if self._resume_path and first_iteration > 1:
            with suppress(NcaError):
                records = read_history(self._resume_path)
        is_continued = bool(records) and self._resume_path == self._path.resolve()
        if self._path.is_file() and not (is_continued or self._overwrite):
            new_path = rename_to_unused_path(self._path)
            log.info("The previous run's %s was renamed to %s", self._path.name, new_path.name)
        # A killed run has rows beyond its checkpoint, and those iterations are repeated.
        data = _encode_rows([COLUMNS, *(row for row in records if row.iteration < first_iteration)])
        write_bytes(self._path, data, force=True)
        return len(data)


def _encode_rows(rows: Iterable[Iterable[object]]) -> bytes:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
