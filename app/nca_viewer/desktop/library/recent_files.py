"""The list of recently opened or trained files. It is not critical, so I/O errors are ignored."""

import json
from contextlib import suppress
from pathlib import Path

import platformdirs

from nca_viewer.errors import NcaError
from nca_viewer.files import PathLike, write_bytes
from nca_viewer.formats.file_types import detect_file_type

MAX_RECENT_FILES = 12


def load_recent_files() -> list[Path]:
    """Return the recent files and directories that still exist, most recent first."""
    with suppress(OSError, ValueError, TypeError, RecursionError):
        return [
            path for path in map(Path, json.loads(_get_list_path().read_bytes())) if path.exists()
        ]
    return []


def has_recent_image() -> bool:
    """Return whether any of the recent files is an image."""
    return any(detect_file_type(path) == "image" for path in load_recent_files())


def add_recent_file(path: PathLike) -> None:
    """Move `path` to the front of the list, keeping `MAX_RECENT_FILES` entries."""
    paths = list(dict.fromkeys([Path(path).absolute(), *load_recent_files()]))[:MAX_RECENT_FILES]
    with suppress(OSError, NcaError):
        _get_list_path().parent.mkdir(parents=True, exist_ok=True)
        write_bytes(_get_list_path(), json.dumps(list(map(str, paths))).encode(), force=True)


def _get_list_path() -> Path:
    return platformdirs.user_config_path("nca-viewer", appauthor=False) / "recent.json"
