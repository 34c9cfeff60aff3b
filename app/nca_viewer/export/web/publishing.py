"""Exports a model in a style, as a script or as a page."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from nca_viewer.engine.automaton import Automaton
from nca_viewer.errors import NcaError, get_option
from nca_viewer.export.web.manifest import build_manifest
from nca_viewer.export.web.page import build_page
from nca_viewer.export.web.script import build_script, compute_checksum
from nca_viewer.files import PathLike, check_writable, write_bytes
from nca_viewer.model.health import check_health
from nca_viewer.model.model import Model, ModelSpec, check_model_spec
from nca_viewer.presets.preset import GROWTH_STEPS
from nca_viewer.views.registry import VIEWS
from nca_viewer.views.renderer import Renderer
from nca_viewer.views.style import Style
from nca_viewer.views.themes import get_theme_pair

VALID_TAG = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)+")
RESERVED_TAG = re.compile(
    r"annotation-xml|color-profile|missing-glyph|font-face(-src|-uri|-format|-name)?"
)


def export_web(
    model: ModelSpec,
    path: PathLike,
    *,
    title: str | None = None,
    tag: str | None = None,
    wind: float = 0,
    rotation: float = 0,
    alignment: str = "uniform",
    force: bool = False,
    **style_options: Any,
) -> str | None:
    """Write a self-contained `.html` page, or a `.js` script that defines the element `tag`.

    Args:
        model: A trained model.
        path: The output file. Its extension selects the format.
        title: The page's heading and the element's accessible name. Defaults to the model's name.
        tag: The custom element's name, in lowercase with a hyphen. Defaults to "nca-" followed by
            the model's name.
        wind: The initial wind, from -1 to 1.
        rotation: The rotation of the perception filters, in degrees.
        alignment: The reference direction of `rotation`: "uniform", "polar" or "bipolar".
        force: Whether to overwrite an existing file.
        **style_options: As for `Simulation.image`. `settle=False` omits the target image.

    Returns:
        The HTML that embeds a script, or None for a page.

    Raises:
        NcaError: If an argument is invalid, the model is untrained or fails its health check, or
            `path` cannot be written.
    """
    check_model_spec(model, "export_web")
    suffix = Path(path).suffix.lower()
    is_page = get_option("file extension", suffix, {".html": True, ".htm": True, ".js": False})
    check_writable(path, force)
    with Automaton(model, seed=0) as automaton:
        automaton.wind, automaton.rotation, automaton.alignment = wind, rotation, alignment
        bundle = WebBundle(automaton, title, tag, **style_options)
        if is_page:
            bundle.write_page(path, force)
            return None
        return bundle.write_script(path, force)


class WebBundle:
    """Runs `GROWTH_STEPS` steps once, for both page and script. See `export_web` for options."""

    def __init__(
        self, automaton: Automaton, title: str | None, tag: str | None, **style_options: Any
    ) -> None:
        model = automaton.model
        self._style = replace(Style(**style_options), shows="cells")
        self._title, tag = title or model.name, tag or _get_default_tag(model)
        _validate_export(model, self._style, tag)
        automaton.step(GROWTH_STEPS)
        check_health(model, automaton.state, automaton.steps)
        self._renderer = Renderer(automaton)
        self._theme_by_scheme = get_theme_pair(self._style.theme)
        if "theme" in style_options:  # An explicit theme overrides the visitor's colour scheme.
            self._theme_by_scheme = dict.fromkeys(self._theme_by_scheme, self._style.theme)
        label = f"{self._title}: a picture of living cells, which heals when you scribble on it"
        self.manifest = build_manifest(automaton, self._renderer, self._style)
        self.manifest |= {"tag": tag, "title": self._title, "label": label}
        self.manifest["id"] = compute_checksum(json.dumps(self.manifest))

    def write_page(self, path: PathLike, force: bool = False) -> None:
        """Write the HTML page to `path`. `force` allows overwriting it."""
        page = build_page(
            self._renderer, self._style, self._theme_by_scheme, self.manifest, self._title
        )
        write_bytes(path, page.encode(errors="replace"), force)

    def write_script(self, path: PathLike, force: bool = False) -> str:
        """Write the script to `path`, and return the HTML that embeds it."""
        write_bytes(path, build_script(self.manifest).encode(), force)
        element = '<{tag} model="{id}"></{tag}>'.format_map(self.manifest)
        return f'<script src="{quote(Path(path).name)}"></script>{element}'


def _get_default_tag(model: ModelSpec) -> str:
    return "-".join(["nca", *(re.findall(r"[a-z0-9]+", model.name.lower())[:4] or ["model"])])


def _validate_export(model: ModelSpec, style: Style, tag: str) -> None:
    if not VALID_TAG.fullmatch(tag):
        raise NcaError(f"`tag` must be lowercase with a hyphen, such as my-moss, not {tag!r}")
    if RESERVED_TAG.fullmatch(tag):
        raise NcaError(f"`tag` {tag!r} is reserved by browsers; use another, such as my-moss")
    if (view_name := style.get_view_name(model)) not in VIEWS:
        raise NcaError(
            f"`view` {view_name!r} is not supported in a web export; choose from {', '.join(VIEWS)}"
        )
    if not isinstance(model, Model):
        raise NcaError(f"{model.name} has not been trained yet; train it first")
