"""Atomic file writes, output locks and unique file names. A failed write loses no data."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import BinaryIO

import platformdirs

from nca_viewer.errors import NcaError

PathLike = str | os.PathLike[str]


@contextmanager
def wrap_os_errors(action: str, path: PathLike) -> Iterator[None]:
    """Convert an `OSError` in the block to `NcaError("cannot <action> <path>: <cause>")`."""
    try:
        yield
    except OSError as error:
        raise NcaError(f"cannot {action} {path}: {error.strerror or error}") from error


class AtomicFile:
    """A temporary file in the directory of `destination`, which `commit` renames to it.

    Args:
        destination: The final path.
        force: Whether to overwrite an existing file.
        is_visible: Use a non-hidden name, for contents that stay usable if the process is killed.
    """

    def __init__(
        self, destination: PathLike, force: bool = False, is_visible: bool = False
    ) -> None:
        self.destination, self._force = Path(destination), force
        with wrap_os_errors("write", destination):
            _check_destination(self.destination, force)
            # Write to the target of a symlink, and preserve the symlink.
            self._resolved_destination = resolved_path = self.destination.resolve()
            token = secrets.token_hex(4)
            self.path = (
                resolved_path.with_stem(f"{resolved_path.stem}.unfinished-{token}")
                if is_visible
                else resolved_path.with_name(f".{resolved_path.name[:40]}.{token}.part")
            )
            self.file = self.path.open("x+b")

    def create_sibling(self) -> "AtomicFile":
        """Return a second, empty temporary file for the same destination."""
        sibling = AtomicFile(self.destination, force=True)  # Defers the existence check to commit.
        sibling._force = self._force
        return sibling

    def append(self, data: bytes) -> None:
        """Append all of `data` or none of it, so that a full disk leaves earlier data valid."""
        original_size, remaining_bytes = self.file.seek(0, os.SEEK_END), memoryview(data)
        with wrap_os_errors("write", self.destination):
            try:
                while remaining_bytes:
                    remaining_bytes = remaining_bytes[self.file.raw.write(remaining_bytes) :]
            except OSError:
                self.file.truncate(original_size)
                raise

    def commit(self) -> None:
        """Flush the file to disk and move it to the destination."""
        with wrap_os_errors("write", self.destination):
            self._sync_and_close()
            _check_destination(self.destination, self._force)  # It may exist by now.
            if self._force:
                self.path.replace(self._resolved_destination)
            else:
                _move_exclusive(self.path, self._resolved_destination)

    def commit_with_fallback(self) -> Path:
        """Commit irreplaceable data, under another name or directory if necessary.

        Returns the path that was written.
        """
        if self.path.exists():  # Otherwise the directory was deleted, and only the handle remains.
            with suppress(OSError):
                self._sync_and_close()
                _move_exclusive(self.path, path := _find_unused_path(self._resolved_destination))
                return path
            self.file = self.path.open("rb") if self.file.closed else self.file  # type: ignore[assignment]
        directory = self._resolved_destination.parent
        return save_fallback_copy(self.file, self.destination.name, directory)

    def close(self) -> None:
        """Close and delete the temporary file."""
        with suppress(OSError):
            self.file.close()
        with suppress(OSError):
            self.path.unlink()

    def _sync_and_close(self) -> None:
        self.file.flush()
        os.fsync(self.file.fileno())
        self.file.close()  # Windows cannot rename an open file.


def is_same_path(path: PathLike | None, other_path: PathLike | None) -> bool:
    """Return whether both are paths, which resolve to the same one. Neither needs to exist."""
    return bool(path and other_path and Path(path).resolve() == Path(other_path).resolve())


def check_writable(path: PathLike, force: bool) -> None:
    """Raise `NcaError` if `path` cannot be written. Call it before a long computation."""
    AtomicFile(path, force).close()


@contextmanager
def atomic_write(path: PathLike, force: bool = False) -> Iterator[BinaryIO]:
    """Yield a file that is moved to `path` if the block succeeds. `force` allows overwriting."""
    with closing(AtomicFile(path, force)) as atomic_file, wrap_os_errors("write", path):
        yield atomic_file.file
        atomic_file.commit()


def write_bytes(path: PathLike, data: bytes, force: bool = False) -> None:
    """Write `data` to `path` atomically. `force` allows overwriting."""
    with atomic_write(path, force) as file:
        file.write(data)


@contextmanager
def lock_output(path: PathLike) -> Iterator[None]:
    """Hold an inter-process lock on the training output `path`. Raise if it is already locked."""
    from filelock import FileLock, Timeout  # Lazy, because the import is slow.

    resolved_path = Path(path).resolve()
    lock_path = resolved_path.with_name(f".{resolved_path.name[:60]}.lock")
    with wrap_os_errors("write", path):
        try:
            lock = FileLock(lock_path).acquire(timeout=0)
        except Timeout:
            raise NcaError(f"another run is training {path}; choose another name") from None
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):
                lock_path.unlink()


def save_fallback_copy(source: BinaryIO, filename: str, *directories: Path) -> Path:
    """Copy `source` to the first writable directory, and return the new file's path.

    `directories` are tried first, then the user's data directory and the temporary directory.
    """
    for directory in (*directories, *_iter_fallback_directories()):
        with suppress(OSError, NcaError):
            directory.mkdir(parents=True, exist_ok=True)
            with atomic_write(path := _find_unused_path(directory / filename)) as file:
                source.seek(0)
                shutil.copyfileobj(source, file)
            return path
    raise NcaError(f"cannot write {filename} to any fallback directory; free some disk space")


def rename_to_unused_path(path: Path) -> Path:
    """Rename `path` to the first numbered name that does not exist, and return that."""
    return path.rename(_find_unused_path(path))


def make_timestamped_path(
    directory: Path, title: str, suffix: str, reserved_paths: Container[Path] = ()
) -> Path:
    """Return `directory/<title>-<timestamp><suffix>`, numbered if it exists or is reserved.

    `title` is sanitized, and `directory` is created if necessary.
    """
    stem = _make_stem(directory, title)
    path = stem.with_name(f"{stem.name}-{datetime.now():%Y%m%d-%H%M%S}{suffix}")
    return _find_unused_path(path, reserved_paths)


def find_unused_stem(directory: Path, title: str, suffixes: tuple[str, ...]) -> Path:
    """Return `directory/<title>`, numbered so that it exists with none of `suffixes`.

    `title` is sanitized, and `directory` is created if necessary.
    """
    return next(
        stem
        for stem in _iter_numbered_paths(_make_stem(directory, title))
        if not any(stem.with_suffix(suffix).exists() for suffix in suffixes)
    )


def _make_stem(directory: Path, title: str) -> Path:
    with wrap_os_errors("write to", directory):
        directory.mkdir(parents=True, exist_ok=True)
    return directory / make_slug(title)


def make_slug(title: str) -> str:
    """Return `title` as a short file name with only letters, digits and hyphens."""
    return "".join(char if char.isalnum() else "-" for char in title[:40]).strip("-") or "nca"


def _iter_fallback_directories() -> Iterator[Path]:
    yield platformdirs.user_data_path("nca-viewer", appauthor=False) / "rescued"
    with suppress(OSError):
        yield Path(tempfile.gettempdir())


def _iter_numbered_paths(path: Path) -> Iterator[Path]:
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))


def _find_unused_path(path: Path, reserved_paths: Container[Path] = ()) -> Path:
    return next(
        candidate
        for candidate in _iter_numbered_paths(path)
        if not candidate.exists() and candidate not in reserved_paths
    )


def _move_exclusive(source: Path, destination: Path) -> None:
    try:
        destination.hardlink_to(source)  # Unlike a rename, this never overwrites a file.
    except FileExistsError:
        raise
    except OSError:  # Some file systems, such as FAT on a memory card, have no hard links.
        source.rename(destination)


def _check_destination(path: Path, force: bool) -> None:
    if path.exists() and not path.is_file():
        raise NcaError(f"cannot write {path}: it is a directory or a device, not a regular file")
    if path.exists() and not force:
        raise NcaError(
            f"{path} already exists; choose another name, or overwrite it with `force=True`"
        )
