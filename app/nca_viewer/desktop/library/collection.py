"""The gallery's entries for an open directory or multi-model file."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from nca_viewer.desktop.library.entry import GalleryEntry, get_modified_time
from nca_viewer.formats.directory import ModelDirectory
from nca_viewer.sources import LoadedSource
from nca_viewer.workers.directory_scanner import ScannedFile, scan_directory
from nca_viewer.workers.process import WorkerProcess

MAX_FILES_PER_POLL = 128  # Bounds the work in one frame.


class Collection:
    """The models of a directory or a multi-model file.

    A directory starts with one entry for each file. As a worker reads them, a multi-model file's
    entry is replaced by one for each model, and an invalid file's is removed.
    """

    def __init__(self, source_entry: GalleryEntry, loaded_source: LoadedSource) -> None:
        """`loaded_source` is the result of loading the directory or file of `source_entry`."""
        self.source, directory = source_entry.source, loaded_source.directory
        self.heading = f"In {source_entry.title if directory else Path(self.source).name}"
        self.failures: list[str] = []  # The relative path and the cause, for each skipped file.
        self._scanned_files: dict[str, ScannedFile] = {}
        self._worker: WorkerProcess[None] | None = None
        self._entries_by_file = {self.source: [GalleryEntry(self.source, 0)]}
        if directory:
            self._entries_by_file = {entry.source: [entry] for entry in _make_entries(directory)}
            self._worker = WorkerProcess("the directory scanner", scan_directory, directory)
        path = (loaded_source.selected_path or Path(self.source)).absolute()
        file_source = replace(loaded_source, directory=None, selected_path=None)
        self._add_file(ScannedFile.from_source(path, get_modified_time(path), file_source))

    @property
    def entries(self) -> list[GalleryEntry]:
        return [entry for entries in self._entries_by_file.values() for entry in entries]

    @property
    def entry_count(self) -> int:
        return sum(map(len, self._entries_by_file.values()))

    @property
    def is_scanning(self) -> bool:
        return self._worker is not None

    def has_file(self, source: str) -> bool:
        """Return whether the absolute path `source` is a file with entries in this collection."""
        return bool(self._entries_by_file.get(source))

    def get_cached_source(self, entry: GalleryEntry) -> LoadedSource | None:
        """Return the loaded `entry`, or None if its file is not in memory or has changed."""
        file = self._scanned_files.get(entry.source)
        if file and file.loaded_source and file.modified_time == get_modified_time(file.path):
            return replace(file.loaded_source, model_index=entry.model_index or 0)
        return None

    def poll_scan(self) -> None:
        """Apply the worker's new results, or raise its exception."""
        if not (worker := self._worker):
            return
        for _ in range(min(len(worker.messages), MAX_FILES_PER_POLL)):
            self._add_file(worker.messages.popleft())
        if worker.future.done() and not worker.messages:
            self._worker = None
            worker.future.result()

    def close(self) -> None:
        """Kill the worker."""
        if self._worker:
            self._worker.kill()
            self._worker = None

    def _add_file(self, file: ScannedFile) -> None:
        source = str(file.path.absolute())
        self._scanned_files[source] = file
        if file.failure:
            self.failures.append(file.failure)
        first_entry, has_several_models = (
            self._entries_by_file[source][0],
            len(file.model_names) > 1,
        )
        self._entries_by_file[source] = [
            replace(
                first_entry,
                model_index=index,
                title=name if has_several_models else first_entry.title,
                modified_time=file.modified_time,
            )
            for index, name in enumerate(file.model_names)
        ]


def _make_entries(directory: ModelDirectory) -> list[GalleryEntry]:
    """Return an entry for each file, titled by its stem or, if that is shared, by its path."""
    stem_counts, entries = Counter(path.stem for path in directory.paths), []
    for path in directory.paths:
        relative_path = directory.get_relative_path(path)
        title = path.stem if stem_counts[path.stem] == 1 else relative_path.removesuffix(".json")
        keywords = relative_path.removesuffix(path.suffix)
        entries.append(GalleryEntry(str(path.absolute()), 0, title, keywords=keywords))
    return entries
