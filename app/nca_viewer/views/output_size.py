"""The size of a saved image or animation for which the user specifies none."""

from nca_viewer import limits
from nca_viewer.model.rule import Size
from nca_viewer.views.panes import GAP_PIXELS
from nca_viewer.views.registry import VIEWS
from nca_viewer.views.renderer import Renderer
from nca_viewer.views.source_images import MAX_DEFAULT_SIDE
from nca_viewer.views.style import Style

DEFAULT_IMAGE_SIDE = 768
CHANNEL_SHEET_WIDTH, CHANNEL_SHEET_COLUMN_COUNT = 1280, 4


def compute_default_size(
    renderer: Renderer, style: Style, min_dot_pixels: int, preferred_side: int | None = None
) -> Size:
    """Return an output size near `preferred_side` pixels at which marks are pixel-aligned.

    A dot is at least `min_dot_pixels` wide, unless a dimension would exceed MAX_DEFAULT_SIDE.
    A decoded image has the resolution that it was trained at, up to either of those sides.
    """
    contents, image_size = renderer.get_pane_contents(style), renderer.image_size
    if len(contents) > 1:
        return _compute_sheet_size(image_size, len(contents))
    view_name = contents[0].view
    if renderer.images.is_decoded(style, view_name):
        decoded_scale = renderer.images.get_decoded_scale(preferred_side or MAX_DEFAULT_SIDE)
        return _scale_size(image_size, decoded_scale)
    dots_per_pixel = int(renderer.get_lattice(view_name).dots_per_pixel)
    dot_count = max(image_size) * dots_per_pixel
    min_pitch = 2 if VIEWS[view_name].site_type == "pixels" else min_dot_pixels
    pitch = max((preferred_side or DEFAULT_IMAGE_SIDE) // dot_count, min_pitch)
    scale = max(min(pitch, MAX_DEFAULT_SIDE // dot_count), 1) * dots_per_pixel
    return _scale_size(image_size, min(scale, limits.MAX_OUTPUT_SIDE / max(image_size)))


def _compute_sheet_size(image_size: Size, channel_count: int) -> Size:
    column_count = CHANNEL_SHEET_COLUMN_COUNT
    min_scale = min(MAX_DEFAULT_SIDE / column_count / max(image_size), 1)
    scale = max(CHANNEL_SHEET_WIDTH // column_count // max(image_size), min_scale)
    width, height = _scale_size(image_size, scale)
    row_count = -(-channel_count // column_count)
    return column_count * (width + GAP_PIXELS), row_count * (height + GAP_PIXELS)


def _scale_size(size: Size, scale: float) -> Size:
    return max(int(size[0] * scale), 1), max(int(size[1] * scale), 1)
