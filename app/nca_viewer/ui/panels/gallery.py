"""The gallery panel: a search box, and a thumbnail tile for each entry."""

from imgui_bundle import imgui

from nca_viewer.desktop.library.entry import GalleryEntry
from nca_viewer.desktop.library.gallery import BUNDLED_HEADING, Gallery
from nca_viewer.desktop.library.layout import COLUMN_COUNT, GalleryLayout, ScrollTracker
from nca_viewer.desktop.library.thumbnail_renderer import THUMBNAIL_SIZE
from nca_viewer.engine.state_textures import Point
from nca_viewer.errors import sanitize_text
from nca_viewer.formats.bundled import BUNDLED_NAMES
from nca_viewer.ui import imgui_style, widgets
from nca_viewer.ui.application import Application
from nca_viewer.ui.widgets import em

TileSize = tuple[float, float]

# Fractions of the window's height, without a search box and with one.
MAX_HEIGHT_FRACTION, SEARCH_HEIGHT_FRACTION = 0.34, 0.42
# A shorter window cannot fit both this and the training panel.
MIN_WINDOW_HEIGHT_EMS = 42
CAPTION_EMS = 0.8
PREFETCH_ROW_COUNT = 8  # Thumbnails are prepared this far below the visible rows.
MAX_LISTED_FAILURES = 5


class GalleryPanel:
    """A scrolling grid of tiles that follows the keyboard cursor. It draws only visible rows."""

    def __init__(self) -> None:
        self.is_expanded = False  # When collapsed, one row of bundled models is shown.
        self._cursor_source: str | None = None
        self._scroll_tracker = ScrollTracker()

    def toggle_bundled_models(self, gallery: Gallery) -> None:
        """Show all the bundled models or only one row, and bring them into view."""
        self.is_expanded = not self.is_expanded
        gallery.set_query("")
        self._scroll_tracker.request_top()

    def draw_panel(self, app: Application) -> None:
        """Draw the search box and the tiles by section, and open a chosen entry."""
        gallery, window_height = app.gallery, imgui.get_io().display_size.y
        if app.training.is_open and window_height < em(MIN_WINDOW_HEIGHT_EMS):
            return
        self._expand_to_cursor(app)
        if app.training.is_open:  # Leave space for the training panel.
            if gallery.query:
                gallery.set_query("")
            self._draw_grid(app, em(5.3))
        elif gallery.is_searchable:
            _draw_search_box(app)
            # The height is fixed, so that the controls below do not move as the user types.
            self._draw_grid(app, SEARCH_HEIGHT_FRACTION * window_height, has_fixed_height=True)
        else:
            self._draw_grid(app, MAX_HEIGHT_FRACTION * window_height)
        if assumed_rule := app.player.simulation.model.assumed_rule:
            widgets.draw_note(f"This file does not store its rule. Assuming {assumed_rule}.")

    def _draw_grid(
        self, app: Application, max_height: float, has_fixed_height: bool = False
    ) -> None:
        gallery, style, width = app.gallery, imgui.get_style(), imgui.get_content_region_avail().x
        layout, tile_size = self._make_layout(gallery, width)
        if has_fixed_height or layout.height - style.item_spacing.y > max_height:
            width, view_height = width - style.scrollbar_size - em(0.2), max_height
            layout, tile_size = self._make_layout(gallery, width)
        else:
            view_height = layout.height - style.item_spacing.y
        scroll_y = self._scroll_tracker.update_target(
            layout, gallery.cursor, gallery.query, view_height
        )
        if scroll_y is not None:
            imgui.set_next_window_scroll((0, scroll_y))
        imgui.set_next_window_content_size((0, max(layout.height - style.item_spacing.y, 1)))
        imgui.begin_child("gallery", (0, view_height), window_flags=imgui.WindowFlags_.no_nav)
        self._scroll_tracker.record_view(layout, imgui.get_scroll_y(), view_height)
        _draw_headings(gallery, layout, width)
        clicked_entry = _draw_tiles(app, layout, tile_size)
        imgui.end_child()
        if clicked_entry:
            app.open_entry(clicked_entry)

    def _expand_to_cursor(self, app: Application) -> None:
        cursor_source = app.gallery.cursor.source if app.gallery.cursor else None
        if app.is_selecting_pair or (
            cursor_source != self._cursor_source and cursor_source in BUNDLED_NAMES[COLUMN_COUNT:]
        ):
            self.is_expanded = True
        self._cursor_source = cursor_source

    def _make_layout(self, gallery: Gallery, width: float) -> tuple[GalleryLayout, TileSize]:
        """Return the layout that fills `width`, and the size of a tile with its caption."""
        sections, spacing = dict(gallery.sections), imgui.get_style().item_spacing
        if not gallery.query:  # The bundled models need no heading at the top.
            entries = sections.pop(BUNDLED_HEADING)
            sections = {"": entries if self.is_expanded else entries[:COLUMN_COUNT]} | sections
        tile_width = max((width + spacing.x) // COLUMN_COUNT - spacing.x, 1)
        tile_height = _get_image_height(tile_width) + int(em(CAPTION_EMS + 0.3))
        pitch = tile_width + spacing.x, tile_height + spacing.y
        layout = GalleryLayout(sections, pitch, imgui.get_text_line_height_with_spacing())
        return layout, (tile_width, tile_height)


def _draw_search_box(app: Application) -> None:
    """Draw the search box. Enter opens the first match."""
    gallery = app.gallery
    imgui_style.load_glyphs(gallery.query)
    imgui.set_next_item_width(-imgui.FLT_MIN)
    is_edited, query = imgui.input_text_with_hint(
        "##search", "Search models", gallery.query, imgui.InputTextFlags_.escape_clears_all
    )
    if is_edited:
        gallery.set_query(query)
    enter_keys = imgui.Key.enter, imgui.Key.keypad_enter
    if query and imgui.is_item_deactivated() and any(map(imgui.is_key_pressed, enter_keys)):
        matches = next(iter(gallery.sections.values()), [])
        if matches:
            app.open_entry(matches[0])


def _draw_headings(gallery: Gallery, layout: GalleryLayout, width: float) -> None:
    """Draw each heading. The collection's has its size, and its skipped files in a tooltip."""
    if not layout.sections:
        widgets.draw_note("No model matches.")
    for section in filter(lambda section: section.heading, layout.sections):
        summary, failures = "", []
        if gallery.collection and section.heading == gallery.collection.heading:
            failures = [] if gallery.query else gallery.collection.failures
            summary = f"{len(section.entries):,}" + f"  ·  {len(failures):,} skipped" * bool(
                failures
            )
        summary_left = width - imgui.calc_text_size(summary).x
        imgui.set_cursor_pos((0, section.tiles_top - imgui.get_text_line_height_with_spacing()))
        widgets.draw_note(widgets.elide_text(sanitize_text(section.heading), summary_left - em(1)))
        imgui.same_line(summary_left)
        imgui.text_disabled(summary)
        remainder = ["nca-viewer info lists the others."] * (len(failures) > MAX_LISTED_FAILURES)
        widgets.draw_tooltip("\n\n".join(failures[:MAX_LISTED_FAILURES] + remainder))


def _draw_tiles(
    app: Application, layout: GalleryLayout, tile_size: TileSize
) -> GalleryEntry | None:
    """Draw the visible tiles, prefetch the next ones' thumbnails, and return any clicked entry."""
    view_top, clicked_entry = imgui.get_scroll_y(), None
    view_bottom = view_top + imgui.get_window_height()
    prefetch_bottom = view_bottom + PREFETCH_ROW_COUNT * layout.row_pitch
    for entry, (x, y) in layout.iter_tiles(view_top, prefetch_bottom):
        if y >= view_bottom:
            app.thumbnails.request_texture(entry, is_visible=False)
        else:
            imgui.set_cursor_pos((x, y))
            if _draw_tile(app, entry, tile_size):
                clicked_entry = entry
    return clicked_entry


def _get_image_height(tile_width: float) -> int:
    return round(tile_width * THUMBNAIL_SIZE[1] / THUMBNAIL_SIZE[0])


def _draw_tile(app: Application, entry: GalleryEntry, size: TileSize) -> bool:
    """Draw the tile of `entry` at imgui's cursor, and return whether it was clicked."""
    width, top_left = size[0], imgui.get_cursor_screen_pos()
    is_pressed = imgui.invisible_button(str(hash(entry)), size)
    title, is_current = sanitize_text(entry.title), entry == app.gallery.current_entry
    is_hovered = imgui.is_item_hovered()
    if is_hovered:
        widgets.draw_tooltip(
            title if entry.source == entry.title else f"{title}\n{sanitize_text(entry.source)}"
        )
    draw_list, image_height = imgui.get_window_draw_list(), _get_image_height(width)
    color = imgui.get_color_u32(widgets.ACCENT_COLOR if is_current else imgui.Col_.text_disabled)

    def get_corners(inset: float) -> tuple[Point, Point]:
        right, bottom = top_left.x + width, top_left.y + image_height
        return (top_left.x + inset, top_left.y + inset), (right - inset, bottom - inset)

    corners, rounding = get_corners(0), em(0.4)
    if is_current or is_hovered or entry == app.gallery.cursor:
        draw_list.add_rect(*get_corners(1), color, rounding, thickness=em(0.125))
        # The gap keeps the border distinct from a detailed image.
        corners, rounding = get_corners(round(em(0.25))), em(0.2)
    draw_list.add_rect_filled(*corners, imgui.get_color_u32(imgui.Col_.button), rounding)
    if texture := app.thumbnails.request_texture(entry):
        texture_ref = imgui.ImTextureRef(texture.glo)
        draw_list.add_image_rounded(texture_ref, *corners, (0, 0), (1, 1), 0xFFFFFFFF, rounding)

    caption_y = top_left.y + image_height + em(0.2)
    with widgets.use_font(CAPTION_EMS):
        title = widgets.elide_text(title, width)
        left = top_left.x + (width - imgui.calc_text_size(title).x) // 2
        draw_list.add_text((left, caption_y), color, title)
    return is_pressed
