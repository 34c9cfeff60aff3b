"""The gallery's entries: bundled, trained and recent models, and those of an open collection."""

import math
import time
from contextlib import suppress
from pathlib import Path

from nca_viewer.desktop.library.collection import Collection
from nca_viewer.desktop.library.entry import GalleryEntry, normalize_search_text
from nca_viewer.desktop.library.recent_files import add_recent_file, load_recent_files
from nca_viewer.formats.bundled import BUNDLED_NAMES
from nca_viewer.sources import LoadedSource

RESCAN_INTERVAL_SECONDS = 1
BUNDLED_HEADING = "Bundled"
MIN_SEARCHABLE_ENTRIES = 7  # A smaller collection is visible at a glance.


class Gallery:
    """The entries by section, the search query, the current entry and the keyboard cursor."""

    def __init__(self, model_directory: Path) -> None:
        self.current_entry: GalleryEntry | None = None
        # The keyboard position. It differs from `current_entry` during or after a failed load.
        self.cursor: GalleryEntry | None = None
        # The most recently opened directory or multi-model file.
        self.collection: Collection | None = None
        self.query = ""
        self._model_directory, self._scan_time = model_directory, -math.inf
        # The order is fixed while the window is open, so that keyboard navigation is stable.
        self._recent_entries = [GalleryEntry.from_source(path) for path in load_recent_files()]
        self._sections: dict[str, list[GalleryEntry]] = {}

    @property
    def sections(self) -> dict[str, list[GalleryEntry]]:
        """The entries that match `query`, by heading, rescanned per `RESCAN_INTERVAL_SECONDS`."""
        if time.monotonic() - self._scan_time >= RESCAN_INTERVAL_SECONDS:
            self._sections, self._scan_time = self._scan_sections(), time.monotonic()
        return self._sections

    @property
    def is_scanning(self) -> bool:
        return bool(self.collection and self.collection.is_scanning)

    @property
    def is_searchable(self) -> bool:
        """Whether to offer a search box."""
        entry_count = self.collection.entry_count if self.collection else 0
        return bool(self.query) or entry_count >= MIN_SEARCHABLE_ENTRIES

    def set_query(self, query: str) -> None:
        """Show only the entries whose title or relative path has every word of `query`."""
        self.query, self._scan_time = query, -math.inf

    def mark_opened(self, source: str, loaded_source: LoadedSource | None = None) -> None:
        """Make `source` the current entry and, unless it is in the collection, a recent file.

        A directory or a multi-model file becomes the collection.
        """
        entry, previous_entry = GalleryEntry.from_source(source), self.current_entry
        self.current_entry = entry
        if loaded_source:
            self._update_collection(entry, loaded_source)
            path = str((loaded_source.selected_path or Path(source)).absolute())
            if self.collection and self.collection.has_file(path):
                self.current_entry = GalleryEntry(path, loaded_source.model_index)
        # Otherwise navigation through this file is in progress.
        if not (self.cursor and self.cursor.source == entry.source):
            self.cursor = self.current_entry
        is_reopened = previous_entry and previous_entry.source == entry.source
        if not (source in BUNDLED_NAMES or is_reopened or self._is_in_directory(entry)):
            if entry not in self._recent_entries:
                self._recent_entries.insert(0, entry)
            add_recent_file(source)
        self._scan_time = -math.inf

    def poll_scan(self) -> str | None:
        """Advance a directory's scan. As it ends, return a summary of any skipped files."""
        if not (self.collection and self.collection.is_scanning):
            return None
        self.collection.poll_scan()
        if self.collection.is_scanning:
            return None
        self._scan_time, failures = -math.inf, self.collection.failures
        if len(failures) > 1:
            return f"Skipped {len(failures):,} files. The first is {failures[0]}"
        return f"Skipped {failures[0]}" if failures else None

    def move_cursor(self, entry: GalleryEntry | None) -> None:
        """Move the keyboard cursor to `entry`. With None, navigation starts at `current_entry`."""
        self.cursor = entry

    def select_entry(self, entry: GalleryEntry | None) -> None:
        """Make `entry` current, and move the keyboard cursor to it."""
        self.current_entry = self.cursor = entry

    def get_cached_source(self, entry: GalleryEntry) -> LoadedSource | None:
        """Return `entry` from the collection, or None if it is absent or out of date."""
        return self.collection.get_cached_source(entry) if self.collection else None

    def get_entry_at_offset(self, offset: int) -> GalleryEntry | None:
        """Return the entry `offset` positions from the cursor, wrapping at the ends.

        Returns None if no entry matches `query`.
        """
        entries = [entry for section in self.sections.values() for entry in section]
        cursor_entry = self.cursor or self.current_entry
        if cursor_entry not in entries:
            return next(iter(entries), None)
        return entries[(entries.index(cursor_entry) + offset) % len(entries)]

    def close(self) -> None:
        """Stop any scan."""
        if self.collection:
            self.collection.close()

    def _is_in_directory(self, entry: GalleryEntry) -> bool:
        collection = self.collection
        return bool(
            collection and collection.source != entry.source and collection.has_file(entry.source)
        )

    def _update_collection(self, entry: GalleryEntry, loaded_source: LoadedSource) -> None:
        is_known_file = self._is_in_directory(entry) or self.get_cached_source(entry)
        if loaded_source.directory or (len(loaded_source.models) > 1 and not is_known_file):
            self.close()
            self.collection, self.query = Collection(entry, loaded_source), ""

    def _scan_sections(self) -> dict[str, list[GalleryEntry]]:
        user_entries = []
        with suppress(OSError):
            user_entries = sorted(
                map(GalleryEntry.from_source, self._model_directory.glob("*.json")),
                key=lambda entry: (-entry.modified_time, entry.source),
            )
        sections = {
            BUNDLED_HEADING: [GalleryEntry.from_source(name) for name in BUNDLED_NAMES],
            "Yours": user_entries,
            "Recent": [
                GalleryEntry.from_source(entry.source)
                for entry in self._recent_entries
                if entry not in user_entries
            ],
        }
        if self.collection:
            sections[self.collection.heading] = self.collection.entries
        for word in normalize_search_text(self.query).split():
            for heading, entries in sections.items():
                sections[heading] = [entry for entry in entries if word in entry.search_text]
        return {heading: entries for heading, entries in sections.items() if entries}
