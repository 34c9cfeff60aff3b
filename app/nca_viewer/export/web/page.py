"""The standalone page: the element, a title, and a poster for browsers without JavaScript."""

import re
from dataclasses import replace
from html import escape
from string import Template

import numpy as np
from PIL import Image
from rcssmin import cssmin

from nca_viewer.export.web.encoding import encode_poster
from nca_viewer.export.web.manifest import Manifest
from nca_viewer.export.web.posters import render_character_poster
from nca_viewer.export.web.script import build_script, read_asset
from nca_viewer.views.registry import VIEWS
from nca_viewer.views.renderer import Renderer
from nca_viewer.views.style import Style

MAX_POSTER_COLUMNS = 176  # Each dot then gets two pixels on a phone.
MAX_SMOOTH_POSTER_SIZE = 512, 512  # Of a decoded image. The script has a sharper one.
STYLE_CONTENT = re.compile("(?s)(?<=<style>).*(?=</style>)")


def build_page(
    renderer: Renderer,
    style: Style,
    theme_by_scheme: dict[str, str],
    manifest: Manifest,
    title: str,
) -> str:
    """Return the HTML. `theme_by_scheme` has the keys "light" and "dark", as in CSS."""
    crop_rect = manifest["frame"]
    fallback_html, poster_style = escape(manifest["label"]), ""
    if manifest["hasPoster"]:
        fallback_html, poster_style = _build_poster(renderer, style, theme_by_scheme, manifest)
    themes = {scheme: replace(style, theme=name).colors for scheme, name in theme_by_scheme.items()}
    template = STYLE_CONTENT.sub(lambda match: cssmin(match[0]), read_asset("page.html"))
    return Template(template).substitute(
        title=escape(title),
        tag=manifest["tag"],
        aspect_ratio=round(crop_rect[2] / crop_rect[3], 4),
        script=build_script(manifest),
        fallback=fallback_html,
        poster_style=poster_style,
        **{f"{scheme}_background": theme.background for scheme, theme in themes.items()},
        **{f"{scheme}_foreground": theme.foreground for scheme, theme in themes.items()},
    )


def _build_poster(
    renderer: Renderer, style: Style, theme_by_scheme: dict[str, str], manifest: Manifest
) -> tuple[str, str]:
    """Return a <picture> element, and the CSS declarations for its image."""
    view_name, crop_rect = manifest["view"], manifest["frame"]
    has_pixels = VIEWS[view_name].site_type == "pixels"
    is_smooth = has_pixels and style.decode and bool(manifest["decoder"])
    posters = {
        theme: _render_poster(
            renderer, replace(style, view=view_name, theme=theme), crop_rect, is_smooth
        )
        for theme in set(theme_by_scheme.values())
    }
    poster_urls = {
        theme: f"data:image/webp;base64,{encode_poster(poster)}"
        for theme, poster in posters.items()
    }
    light_url, dark_url = (poster_urls[theme_by_scheme[scheme]] for scheme in ("light", "dark"))
    dark_source = f'<source media="(prefers-color-scheme: dark)" srcset="{dark_url}">'
    image = f'<img src="{light_url}" alt="{escape(manifest["label"])}">'
    return (
        f"<picture>{dark_source * (dark_url != light_url)}{image}</picture>",
        _get_poster_css(view_name, is_smooth, *posters[theme_by_scheme["dark"]].size),
    )


def _get_poster_css(view_name: str, is_smooth: bool, column_count: int, row_count: int) -> str:
    css = {
        "dots": f"image-rendering: pixelated; width: round(down, 100%, {column_count}px);",
        "pixels": "" if is_smooth else "image-rendering: pixelated;",
        "characters": "",
    }[VIEWS[view_name].site_type]
    if VIEWS[view_name].is_round:
        dot_gradient = "radial-gradient(closest-side, #000 80%, #0000 120%)"
        css += f" mask: {dot_gradient} 0 0 / calc(100% / {column_count}) calc(100% / {row_count});"
    return css


def _render_poster(
    renderer: Renderer, style: Style, crop_rect: list[int], is_smooth: bool
) -> Image.Image:
    """Render the region `crop_rect`, with one pixel per mark if CSS can draw the marks."""
    view_name = renderer.get_single_view_name(style)
    if VIEWS[view_name].site_type == "characters":
        image = render_character_poster(renderer, style)
    else:
        marks = renderer.render_marks(
            style, view_name, max_dots_per_pixel=MAX_POSTER_COLUMNS / crop_rect[2]
        )
        image = Image.fromarray(np.dstack([marks.colors, marks.values]))
    scale = image.width / renderer.image_size[0]
    left, top, width, height = (int(value * scale) for value in crop_rect)
    image = image.crop((left, top, left + max(width, 1), top + max(height, 1)))
    if is_smooth:
        image.thumbnail(MAX_SMOOTH_POSTER_SIZE)
    return image
