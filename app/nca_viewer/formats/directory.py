"""Finds the model files in a directory tree, and selects a model among them."""

import logging
import os
import re
import stat
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path

from nca_viewer import limits
from nca_viewer.errors import NcaError, format_error, format_list, sanitize_text
from nca_viewer.files import PathLike, wrap_os_errors
from nca_viewer.formats.file_types import is_directory
from nca_viewer.formats.selection import find_name_index
from nca_viewer.model.model import ModelSpec

FileReader = Callable[[Path], Sequence[ModelSpec]]

MODEL_SUFFIXES = ".json", ".pt", ".pth", ".ckpt", ".npz"
# These files are listed too, so that the user learns why they do not open.
UNSUPPORTED_SUFFIXES = ".onnx", ".keras", ".h5", ".npy", ".safetensors"
IGNORED_DIRECTORY_NAMES = "__MACOSX", "__pycache__", "node_modules"
MAX_LISTED_PATHS = 3

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ListedModel:
    """A model, and its location in a `ModelDirectory`."""

    path: Path
    file_models: Sequence[ModelSpec]  # Every model in the file at `path`.
    model_index: int
    label: str  # A `pick` that selects it: the relative path, and its name in a multi-model file.

    @property
    def model(self) -> ModelSpec:
        return self.file_models[self.model_index]


@dataclass(frozen=True)
class ModelDirectory:
    """The files under `root` whose extension is that of a model. None has been read yet."""

    root: Path
    paths: tuple[Path, ...]

    def get_relative_path(self, path: Path) -> str:
        """Return `path` relative to `root`, with forward slashes."""
        return path.relative_to(self.root).as_posix()

    def iter_models(self, read_file: FileReader) -> Iterator[ListedModel]:
        """Yield each model, reading files on demand, and log a warning for each skipped file.

        Raises `NcaError` instead if every file is invalid.
        """
        failures, has_models = list[str](), False
        for path in self.paths:
            try:
                listed_models = self._read_models(path, read_file)
            except NcaError as error:
                failures.append(self.describe_failure(path, error))
                listed_models = []
            has_models |= bool(listed_models)
            while has_models and failures:
                logger.warning("skipped %s", failures.pop(0))
            yield from listed_models
        if not has_models:
            raise NcaError(f"no file in {self.root} opens as a model; the first is {failures[0]}")

    def describe_failure(self, path: Path, error: NcaError) -> str:
        """Return one printable line with the relative `path`, and the cause of `error`."""
        # The message of an error with a cause would repeat the path.
        cause = error.__cause__ if isinstance(error.__cause__, NcaError | OSError) else error
        message = getattr(cause, "strerror", None) or format_error(cause)
        return f"{sanitize_text(self.get_relative_path(path))}: {message}"

    def find_model(self, pick: str | int | None, read_file: FileReader) -> ListedModel:
        """Return the model that `pick` selects, after reading as few files as possible.

        `pick` is matched as a label, a file name, a model's name and an index, in that order. None
        selects the first model.
        """
        read_file = cache(read_file)
        if pick is None and (match := next(self._iter_valid_models(self.paths, read_file), None)):
            return match
        if isinstance(pick, str) and (match := self._find_named_model(pick, read_file)):
            return match
        listed_models = list(self.iter_models(read_file))
        names = [listed_model.model.name for listed_model in listed_models]
        return listed_models[find_name_index(pick, names, self.root)]

    def _find_named_model(self, pick: str, read_file: FileReader) -> ListedModel | None:
        relative_paths = {path: self.get_relative_path(path) for path in self.paths}
        for path, relative_path in relative_paths.items():
            if pick == relative_path or pick.startswith(f"{relative_path}/"):
                listed_models = self._read_models(path, read_file)
                names = [listed_model.model.name for listed_model in listed_models]
                return listed_models[
                    find_name_index(pick[len(relative_path) + 1 :] or None, names, path)
                ]
        named_paths = [
            path for path in self.paths if relative_paths[path] == pick + path.suffix
        ] or [path for path in self.paths if pick in (path.name, path.stem)]
        if named_paths:  # If none is valid, the first one's error is the answer.
            matches = list(self._iter_valid_models(named_paths, read_file))
            return self._get_unique_match(
                pick, matches or self._read_models(named_paths[0], read_file)
            )
        for _, paths in groupby(sorted(self.paths, key=is_slow_to_read), is_slow_to_read):
            listed_models = list(self._iter_valid_models(paths, read_file))
            if matches := [match for match in listed_models if match.model.name == pick]:
                return self._get_unique_match(pick, matches)
        return None

    def _get_unique_match(self, pick: str, matches: Sequence[ListedModel]) -> ListedModel:
        """Return the first of `matches`. Raise if they are in more than one file."""
        labels = list({match.path: match.label for match in reversed(matches)}.values())[::-1]
        if len(labels) > 1:
            raise NcaError(
                f"`pick` {pick!r} matches {len(labels)} files in {self.root}; "
                f"choose one of {format_list(labels, MAX_LISTED_PATHS)}"
            )
        return matches[0]

    def _iter_valid_models(
        self, paths: Iterable[Path], read_file: FileReader
    ) -> Iterator[ListedModel]:
        for path in paths:
            with suppress(NcaError):
                yield from self._read_models(path, read_file)

    def _read_models(self, path: Path, read_file: FileReader) -> list[ListedModel]:
        models, relative_path = read_file(path), self.get_relative_path(path)
        return [
            ListedModel(path, models, index, relative_path + f"/{model.name}" * (len(models) > 1))
            for index, model in enumerate(models)
        ]


def list_directory(root: Path) -> ModelDirectory:
    """List the model files under `root`, in natural order. Raise if there are none, or too many."""
    paths = []
    for entry_count, entry in enumerate(_walk_tree(root), 1):
        if _is_model_file(entry):
            paths.append(Path(entry.path))
        for count, limit, noun in (
            (len(paths), limits.MAX_DIRECTORY_MODEL_FILES, "model files"),
            (entry_count, limits.MAX_DIRECTORY_ENTRIES, "files and subdirectories"),
        ):
            if count > limit:
                raise NcaError(f"{root} has more than {limit:,} {noun}; open a subdirectory")
    if not paths:
        raise NcaError(f"the directory {root} has no model files ({', '.join(MODEL_SUFFIXES)})")
    return ModelDirectory(root, tuple(sorted(paths, key=_get_sort_key)))


def is_slow_to_read(path: PathLike) -> bool:
    """Return whether the file is not JSON, and so may need torch and a trial of its rule."""
    return not os.fspath(path).lower().endswith(".json")


def _is_model_file(entry: os.DirEntry[str]) -> bool:
    """A dangling symlink counts, so that it is reported. A pipe would block its reader."""
    if not entry.name.lower().endswith(MODEL_SUFFIXES + UNSUPPORTED_SUFFIXES):
        return False
    with suppress(OSError):
        return stat.S_ISREG(entry.stat().st_mode)
    return True


def _walk_tree(root: Path) -> Iterator[os.DirEntry[str]]:
    """Yield the non-hidden entries under `root`, and enter each directory once.

    Symlinks are followed last, so that a directory is listed under its real path if possible. One
    that leads to an ancestor of `root` is not followed.
    """
    real_root = Path(os.path.realpath(root))
    pending_directories, visited_directories = deque([root]), set(real_root.parents)
    while pending_directories:
        directory = pending_directories.popleft()
        if (real_path := Path(os.path.realpath(directory))) in visited_directories:
            continue
        visited_directories.add(real_path)
        # Only the root must be readable.
        with (
            wrap_os_errors("open", root) if directory is root else suppress(OSError),
            os.scandir(directory) as entries,
        ):
            for entry in entries:
                if entry.name.startswith(".") or entry.name in IGNORED_DIRECTORY_NAMES:
                    continue
                yield entry
                if entry.is_dir(follow_symlinks=False):
                    pending_directories.appendleft(Path(entry.path))
                elif entry.is_symlink() and is_directory(entry.path):
                    pending_directories.append(Path(entry.path))


def _get_sort_key(path: Path) -> tuple[list[list[str | int]], str]:
    """Order a directory's files before its subdirectories, ignoring case, and "2" before "10"."""

    def split_numbers(name: str) -> list[str | int]:
        parts = re.split(r"([0-9]+)", name.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    return [*map(split_numbers, path.parent.parts), [], split_numbers(path.stem)], str(path)
