"""The script's posters: the images that the element shows until it runs, or where it cannot."""

from dataclasses import replace

from PIL import Image

from nca_viewer.export.web.encoding import (
    encode_decoded_poster,
    encode_image,
    encode_poster,
    quantize_grey_levels,
)
from nca_viewer.model.model import Model
from nca_viewer.views.output_size import compute_default_size
from nca_viewer.views.registry import VIEWS
from nca_viewer.views.renderer import Renderer
from nca_viewer.views.style import Style
from nca_viewer.views.themes import get_theme_pair

POSTER_SIDE = 1024  # In pixels, of the part of the grid that the element shows.
MAX_POSTER_SIDE = 2048  # Of the whole grid, unless it has more cells than that.


def encode_posters(
    model: Model, renderer: Renderer, style: Style, has_settling: bool, frame_side: int
) -> dict[str, str]:
    """Encode the final image (the target if `has_settling`), and a decoder's or a view's.

    `frame_side` is the longer side of what the element shows, in cells.
    """
    view_name = style.get_view_name(model)
    if has_settling and model.target:
        images = {"grown": encode_image(quantize_grey_levels(model.target))}
    else:
        plain_style = Style(
            "tones" if view_name == "tones" else "color",
            settle=False,
            transparent=True,
            show_wind=False,
            decode=False,
        )
        images = {"grown": encode_poster(renderer.render_image(plain_style, renderer.image_size))}
    if model.rule.decoder:
        images["decoded"] = encode_decoded_poster(
            _render_decoded_poster(renderer, model, frame_side)
        )
    if VIEWS[view_name].site_type == "characters":
        for scheme, theme in get_theme_pair(style.theme).items():
            poster = render_character_poster(renderer, replace(style, theme=theme))
            images[scheme] = encode_poster(poster)
    return images


def render_character_poster(renderer: Renderer, style: Style) -> Image.Image:
    """Return the static fallback image of a character view, on a transparent background."""
    size = compute_default_size(renderer, style, min_dot_pixels=2)
    return renderer.render_image(replace(style, transparent=True, show_wind=False), size)


def _render_decoded_poster(renderer: Renderer, model: Model, frame_side: int) -> Image.Image:
    """Return the whole decoded grid, at up to twice the resolution that it was trained at."""
    assert model.rule.decoder
    width, height = renderer.image_size
    max_scale = min(2 * model.rule.decoder.pixels_per_cell, MAX_POSTER_SIDE // max(width, height))
    scale = max(min(POSTER_SIDE // frame_side, max_scale), 1)
    style = Style("color", transparent=True, show_wind=False)
    return renderer.render_image(style, (width * scale, height * scale))
