"""Thumbnails on disk: the bundled models' are in assets/, and the others in the user's cache.

The cache is keyed by a file's contents, so it survives a move or a second download. It is not
critical, so I/O errors are ignored.
"""

import hashlib
import io
import os
from contextlib import suppress
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

import platformdirs
from PIL import Image

from nca_viewer import limits
from nca_viewer.desktop.library.entry import GalleryEntry, get_modified_time
from nca_viewer.errors import NcaError
from nca_viewer.files import write_bytes
from nca_viewer.formats.bundled import BUNDLED_NAMES

CACHE_VERSION = 4  # Increment when thumbnail_renderer.py changes, to invalidate cached images.
MAX_CACHED_FILES = 10_000  # About 100 MB.
WEBP_QUALITY = 90


def read_thumbnail(entry: GalleryEntry) -> Image.Image | None:
    """Return the stored RGBA thumbnail of `entry`, or None if it is missing or corrupt."""
    with suppress(OSError), Image.open(get_thumbnail_path(entry)) as image:
        return image.convert("RGBA")
    return None


def write_thumbnail(path: Path, image: Image.Image) -> None:
    """Store `image` at `path`, a result of `get_thumbnail_path`."""
    image.save(buffer := io.BytesIO(), "WEBP", quality=WEBP_QUALITY)
    with suppress(OSError, NcaError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(path, buffer.getvalue(), force=True)


def get_thumbnail_path(entry: GalleryEntry) -> Path:
    """Return where the thumbnail of `entry` is stored. Raises if its source is unreadable."""
    if entry.source in BUNDLED_NAMES:
        return Path(str(files("nca_viewer.assets") / "thumbnails" / f"{entry.source}.webp"))
    content_hash = hash_source(entry.source)
    return _get_cache_directory() / f"{CACHE_VERSION}-{content_hash}-{entry.model_index or 0}.webp"


def hash_source(source: str) -> str:
    """Return a hash of the file at `source`, or of a directory's path and mtime."""
    path = Path(source)
    file_status = path.stat()
    if path.is_dir():
        return _hash_bytes(os.fsencode(f"{path} {file_status.st_mtime_ns}"))
    return _hash_file(path, (file_status.st_mtime_ns, file_status.st_size))


def prune_cache() -> None:
    """Delete the oldest cached thumbnails beyond `MAX_CACHED_FILES`."""
    with suppress(OSError):
        paths = sorted(_get_cache_directory().glob("*.webp"), key=get_modified_time, reverse=True)
        for path in paths[MAX_CACHED_FILES:]:
            path.unlink()


@lru_cache(maxsize=16)  # A multi-model file is hashed once for all its entries.
def _hash_file(path: Path, _version: object) -> str:
    with path.open("rb") as file:
        return _hash_bytes(file.read(limits.MAX_MODEL_BYTES))


def _hash_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _get_cache_directory() -> Path:
    return platformdirs.user_cache_path("nca-viewer", appauthor=False) / "thumbnails"
