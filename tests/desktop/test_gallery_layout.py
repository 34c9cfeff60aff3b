from hypothesis import given
from hypothesis import strategies as st

from nca_viewer.desktop.library.entry import GalleryEntry
from nca_viewer.desktop.library.layout import GalleryLayout, ScrollTracker

COLUMN_PITCH, ROW_PITCH, HEADING_HEIGHT = 90, 80, 20
SECTION_SIZES = st.lists(st.integers(1, 60), min_size=1, max_size=4)


def make_layout(section_sizes):
    """The first section has no heading."""
    sections = {
        "#" * section_index: [GalleryEntry(str(section_index), index) for index in range(size)]
        for section_index, size in enumerate(section_sizes)
    }
    return GalleryLayout(sections, (COLUMN_PITCH, ROW_PITCH), HEADING_HEIGHT)


def test_layout_starts_each_section_on_a_new_row_below_its_heading():
    layout = make_layout([4, 2])
    positions = [position for _, position in layout.iter_tiles(0, layout.height)]
    assert positions == [(0, 0), (90, 0), (180, 0), (0, 80), (0, 180), (90, 180)]
    assert layout.height == 260 and layout.find_top(GalleryEntry("absent")) is None


@given(SECTION_SIZES, st.integers(0, 2000), st.integers(1, 400))
def test_iter_tiles_yields_exactly_the_tiles_that_overlap_the_view(section_sizes, top, height):
    layout = make_layout(section_sizes)
    all_entries = [entry for section in layout.sections for entry in section.entries]
    assert [entry for entry, _ in layout.iter_tiles(top, top + height)] == [
        entry for entry in all_entries if top - ROW_PITCH < layout.find_top(entry) < top + height
    ]


@given(SECTION_SIZES, st.integers(0, 2000), st.integers(ROW_PITCH, 400))
def test_revealing_scroll_shows_the_row_and_is_unchanged_for_a_visible_one(
    section_sizes, scroll_y, view_height
):
    layout = make_layout(section_sizes)
    for _, (_, top) in layout.iter_tiles(0, layout.height):
        new_scroll_y = layout.get_revealing_scroll(top, scroll_y, view_height)
        assert 0 <= top - new_scroll_y <= view_height - ROW_PITCH
        assert layout.get_revealing_scroll(top, new_scroll_y, view_height) == new_scroll_y


def run_frame(tracker, layout, cursor, scroll_y, query=""):
    """Return the scroll position after a frame that starts at `scroll_y`, in a view of 240."""
    target = tracker.update_target(layout, cursor, query, 240)
    tracker.record_view(layout, scroll_y := scroll_y if target is None else target, 240)
    return scroll_y


def test_tracker_reveals_a_new_cursor_once_and_keeps_the_view_as_rows_are_inserted_above():
    tracker, layout, cursor = ScrollTracker(), make_layout([3, 60]), GalleryEntry("1", 30)
    assert run_frame(tracker, layout, cursor, 0) == 900
    assert run_frame(tracker, layout, cursor, 300) == 300
    assert run_frame(tracker, make_layout([9, 60]), cursor, 300) == 300 + 2 * ROW_PITCH


def test_tracker_scrolls_a_newly_opened_section_to_the_top_although_it_is_visible():
    tracker = ScrollTracker()
    assert run_frame(tracker, make_layout([6]), GalleryEntry("0", 4), 0) == 0
    assert run_frame(tracker, make_layout([3, 60]), GalleryEntry("1", 0), 0) == ROW_PITCH


def test_tracker_shows_the_first_match_of_a_query_and_returns_to_the_cursor_after_it():
    tracker, layout, cursor = ScrollTracker(), make_layout([3, 60]), GalleryEntry("1", 30)
    scroll_y = run_frame(tracker, layout, cursor, 0)
    assert run_frame(tracker, make_layout([30]), cursor, scroll_y, query="a") == 0
    assert run_frame(tracker, layout, cursor, 0) == scroll_y
    tracker.request_top()
    assert run_frame(tracker, layout, cursor, scroll_y) == 0
