"""Worker jobs that write images, animations, shaders and web pages."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from nca_viewer.engine.automaton import Automaton
from nca_viewer.export.subject import find_subject_framing
from nca_viewer.formats.state import SavedState
from nca_viewer.model.model import ModelSpec
from nca_viewer.model.rule import FloatArray
from nca_viewer.model.settings import Settings
from nca_viewer.simulation import Simulation
from nca_viewer.views.style import Style
from nca_viewer.workers.process import WorkerContext

WEB_SUFFIXES = ".html", ".js"


@dataclass(frozen=True)
class WebExportResult:
    """The files of a web export, and the HTML that embeds its script."""

    page_path: Path
    script_path: Path
    embed_code: str


def render_saved_state(
    _: WorkerContext,
    saved_state: SavedState,
    path: Path,
    long_side: int,
    shape: tuple[float, float] | None,
    render_options: dict[str, Any],
) -> None:
    """Render `saved_state` to `path`, in the (width, height) ratio `shape`, or the subject's."""
    with Simulation.from_saved_state(saved_state) as simulation:
        shape = shape or find_subject_framing(simulation, simulation.renderer, Style()).region[2:]
        width, height = (max(round(long_side * side / max(shape)), 1) for side in shape)
        simulation.render(path, size=(width, height), **render_options)


def export_shader(
    _: WorkerContext, model: ModelSpec, settings: Settings, path: Path, title: str, style: Style
) -> None:
    """Write a Shadertoy shader to `path`. A view that it cannot draw becomes the model's own."""
    from nca_viewer.export.shadertoy.publishing import SUPPORTED_VIEWS, export_shadertoy

    style = style if style.view in SUPPORTED_VIEWS else replace(style, view=None)
    export_shadertoy(
        model,
        path,
        title=title,
        wind=settings.wind,
        rotation=settings.rotation,
        alignment=settings.alignment,
        **asdict(style),
    )


def export_web_page(
    _: WorkerContext,
    model: ModelSpec,
    settings: Settings,
    painted_state: FloatArray | None,
    path_stem: Path,
    title: str,
    style_options: dict[str, Any],
) -> WebExportResult:
    """Write a page and a script at `path_stem`. `painted_state` is for a texture pair."""
    from nca_viewer.export.web.publishing import WebBundle  # Lazy, to keep startup fast.

    page_path, script_path = map(path_stem.with_suffix, WEB_SUFFIXES)
    grid = None if painted_state is None else (painted_state.shape[1], painted_state.shape[0])
    with Automaton(model, grid=grid, seed=0) as automaton:
        automaton.settings = settings
        if painted_state is not None:
            automaton.state = painted_state
        bundle = WebBundle(automaton, title, None, **style_options)
        bundle.write_page(page_path)
        return WebExportResult(page_path, script_path, bundle.write_script(script_path))
