"""The worker job that reads every file of a directory, so that the gallery can list its models."""

from dataclasses import dataclass, replace
from pathlib import Path

from nca_viewer.errors import NcaError
from nca_viewer.files import wrap_os_errors
from nca_viewer.formats.directory import ModelDirectory, is_slow_to_read
from nca_viewer.formats.file_types import detect_file_type
from nca_viewer.formats.storage import load_models
from nca_viewer.sources import LoadedSource
from nca_viewer.workers.process import WorkerContext, prepare_background_worker

# The total size of the files whose models are sent to the window, which keeps them in memory.
MAX_PRELOADED_BYTES = 256 * 2**20


@dataclass(frozen=True)
class ScannedFile:
    """The result of reading one file."""

    path: Path
    model_names: tuple[str, ...] = ()
    modified_time: int = 0
    loaded_source: LoadedSource | None = None  # None if the file must be read again to open it.
    failure: str | None = None  # The relative path and the cause, if the file is invalid.

    @classmethod
    def from_source(cls, path: Path, modified_time: int, source: LoadedSource) -> "ScannedFile":
        """Return the result for the valid file at `path`, whose contents are `source`."""
        return cls(path, tuple(model.name for model in source.models), modified_time, source)


def scan_directory(context: WorkerContext, directory: ModelDirectory) -> None:
    """Worker job: send a `ScannedFile` for each file in `directory`, the cheapest first."""
    prepare_background_worker()
    remaining_bytes = MAX_PRELOADED_BYTES
    for path in sorted(directory.paths, key=is_slow_to_read):
        if context.stop_event.is_set():
            return
        try:
            with wrap_os_errors("open", path.name):
                file_status = path.stat()
            loaded_source = LoadedSource(load_models(path))
        except NcaError as error:
            context.send_message(ScannedFile(path, failure=directory.describe_failure(path, error)))
            continue
        scanned_file = ScannedFile.from_source(path, int(file_status.st_mtime), loaded_source)
        # `load_models` omits a state file's cells.
        if detect_file_type(path) == "state" or file_status.st_size > remaining_bytes:
            scanned_file = replace(scanned_file, loaded_source=None)
        else:
            remaining_bytes -= file_status.st_size
        context.send_message(scanned_file)
