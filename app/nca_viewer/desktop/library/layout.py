"""The positions of the gallery's headings and tiles, and its scroll position."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from nca_viewer.desktop.library.entry import GalleryEntry

COLUMN_COUNT = 3


@dataclass(frozen=True)
class Section:
    """A run of tiles. Its heading, unless that is empty, is directly above `tiles_top`."""

    heading: str
    entries: Sequence[GalleryEntry]
    tiles_top: float


class GalleryLayout:
    """A grid of `COLUMN_COUNT` columns, whose origin is the top left of the scrolling content.

    Args:
        sections: The entries under each heading. An empty heading takes no space.
        pitch: The (x, y) distance between adjacent tiles, which includes the spacing.
        heading_height: The height of a heading, with its spacing.
    """

    def __init__(
        self,
        sections: Mapping[str, Sequence[GalleryEntry]],
        pitch: tuple[float, float],
        heading_height: float,
    ) -> None:
        (self._column_pitch, self.row_pitch), self._heading_height = pitch, heading_height
        self.sections, self.height = list[Section](), 0.0
        for heading, entries in sections.items():
            self.height += heading_height * bool(heading)
            self.sections.append(Section(heading, entries, self.height))
            self.height += math.ceil(len(entries) / COLUMN_COUNT) * self.row_pitch

    def iter_tiles(
        self, top: float, bottom: float
    ) -> Iterator[tuple[GalleryEntry, tuple[float, float]]]:
        """Yield the entry and top left corner of each tile whose row overlaps [top, bottom)."""
        for section in self.sections:
            first_row = max(math.floor((top - section.tiles_top) / self.row_pitch), 0)
            end_row = math.ceil((bottom - section.tiles_top) / self.row_pitch)
            end_index = min(end_row * COLUMN_COUNT, len(section.entries))
            for index in range(first_row * COLUMN_COUNT, end_index):
                yield section.entries[index], self._get_position(section, index)

    def find_top(self, entry: GalleryEntry | None) -> float | None:
        """Return the top of the tile of `entry`, or None if it has none. This is a linear scan."""
        for section in self.sections:
            if entry in section.entries:
                return self._get_position(section, section.entries.index(entry))[1]
        return None

    def get_revealing_scroll(self, row_top: float, scroll_y: float, view_height: float) -> float:
        """Return a scroll position that shows the row at `row_top`, given the current `scroll_y`.

        A row in or just below the view moves as little as possible, and any other to the top.
        """
        if not scroll_y <= row_top < scroll_y + view_height + self.row_pitch:
            scroll_y = self.get_leading_scroll(row_top)
        return min(max(scroll_y, row_top + self.row_pitch - view_height), row_top)

    def get_leading_scroll(self, row_top: float) -> float:
        """Return the scroll position that starts with the row at `row_top`, or with its heading."""
        has_heading = any(section.tiles_top == row_top for section in self.sections)
        return max(row_top - self._heading_height * has_heading, 0)

    def _get_position(self, section: Section, index: int) -> tuple[float, float]:
        row, column = divmod(index, COLUMN_COUNT)
        return column * self._column_pitch, section.tiles_top + row * self.row_pitch


class ScrollTracker:
    """Decides where the gallery scrolls to when its cursor, query or content changes."""

    def __init__(self) -> None:
        self._is_top_requested = False
        # The previous frame's values.
        self._cursor: GalleryEntry | None = None
        self._headings = {""}
        self._query, self._content_height, self._scroll_y = "", 0.0, 0.0
        self._anchor: tuple[GalleryEntry, float] | None = None  # A visible tile, and its top.

    def request_top(self) -> None:
        """Scroll to the top in the next frame."""
        self._is_top_requested = True

    def update_target(
        self, layout: GalleryLayout, cursor: GalleryEntry | None, query: str, view_height: float
    ) -> float | None:
        """Return the position to scroll to in this frame, or None to leave it to the user."""
        has_new_query, has_new_cursor = query != self._query, cursor != self._cursor
        has_resized = layout.height != self._content_height
        self._query, self._cursor, self._content_height = query, cursor, layout.height
        has_new_section = any(
            section.heading not in self._headings and cursor in section.entries
            for section in layout.sections
        )
        self._headings = {"", *(section.heading for section in layout.sections)}
        if self._is_top_requested or (has_new_query and query):
            self._is_top_requested = False
            return 0
        if (has_new_cursor or has_new_query) and (top := layout.find_top(cursor)) is not None:
            scroll_y = layout.get_leading_scroll(top) if has_new_section else self._scroll_y
            return layout.get_revealing_scroll(top, scroll_y, view_height)
        # A scan inserts and removes tiles above the view, which must not move what is in it.
        if has_resized and self._anchor and (top := layout.find_top(self._anchor[0])) is not None:
            return max(self._scroll_y + top - self._anchor[1], 0)
        return None

    def record_view(self, layout: GalleryLayout, scroll_y: float, view_height: float) -> None:
        """Store this frame's position. The anchor is the cursor's tile, or else the first one."""
        tops = {entry: y for entry, (_, y) in layout.iter_tiles(scroll_y, scroll_y + view_height)}
        entry = self._cursor if self._cursor in tops else next(iter(tops), None)
        self._scroll_y, self._anchor = (
            scroll_y,
            (entry, tops[entry]) if entry and scroll_y else None,
        )
