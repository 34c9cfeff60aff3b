"""The identity and the captions of one gallery tile."""

import os
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from nca_viewer.formats.bundled import BUNDLED_NAMES
from nca_viewer.formats.file_types import is_directory


@dataclass(frozen=True)
class GalleryEntry:
    """One tile of the gallery. Entries are equal if `source` and `model_index` are."""

    source: str  # A bundled name, or an absolute path.
    model_index: int | None = None  # None denotes the whole file or directory.
    title: str = field(default="", compare=False)
    modified_time: int = field(default=0, compare=False)  # The file's mtime.
    keywords: str = field(default="", compare=False)  # Searched, in addition to `title`.

    @classmethod
    def from_source(cls, source: str | Path) -> "GalleryEntry":
        """Return the entry for a whole file or directory, given its path or bundled name."""
        if source in BUNDLED_NAMES:
            return cls(str(source), title=str(source))
        path = Path(source).absolute()
        title = f"{Path(os.path.normpath(path)).name}/" if is_directory(path) else path.stem
        return cls(str(path), None, title, get_modified_time(path))

    @cached_property
    def search_text(self) -> str:
        return normalize_search_text(f"{self.title} {self.keywords}")


def get_modified_time(path: str | Path) -> int:
    """Return the mtime of `path` in whole seconds, or 0 if it is unavailable."""
    with suppress(OSError):
        return int(Path(path).stat().st_mtime)
    return 0


def normalize_search_text(text: str) -> str:
    """Remove the differences that a search ignores: case, accents and Unicode normalization."""
    decomposed_text = unicodedata.normalize("NFKD", text.casefold())
    return "".join(char for char in decomposed_text if not unicodedata.combining(char))
