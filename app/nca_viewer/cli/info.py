"""The `info` command: describes a model, a state, a directory or the OpenGL environment."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from nca_viewer import __version__
from nca_viewer.cli import options
from nca_viewer.cli.terminal import print_line

if TYPE_CHECKING:
    from nca_viewer.model.model import ModelSpec


def add_options(parser: options.Parser) -> None:
    """Add the arguments of `info` to `parser`."""
    options.add_model_options(parser, nargs="?")


def run_command(arguments: Namespace) -> None:
    """Print the properties of the file, or of the system if no file is specified."""
    if arguments.model:
        properties, model_names = _describe_file(arguments.model, arguments.pick, arguments.rule)
    else:
        properties, model_names = _describe_system(), []
    for name, value in properties.items():
        print_line(f"{name:12} {value}")
    if len(model_names) > 1:
        print_line("")
        print_line(f"That is the first of {len(model_names)} models. Choose one with --pick:")
        for index, name in enumerate(model_names):
            print_line(f"{index:5}  {name}")


def _describe_file(
    source: str, pick: str | None, rule: str | None
) -> tuple[dict[str, object], list[str]]:
    """Return the selected model's properties, and a `pick` for each model in `source`."""
    from nca_viewer.formats.directory import list_directory
    from nca_viewer.formats.file_types import detect_file_type
    from nca_viewer.formats.state import read_state
    from nca_viewer.formats.storage import load_model, load_models

    if rule is not None:
        return _describe_model(load_model(source, pick, rule=rule)), []
    if (file_type := detect_file_type(source)) == "state":
        saved_state = read_state(source)
        state_summary = "{}×{} cells at step {:,}".format(*saved_state.grid, saved_state.step_count)
        return {"state": state_summary} | _describe_model(saved_state.model), []
    if pick is not None:
        return _describe_model(load_model(source, pick)), []
    if file_type == "directory":
        listed_models = list(list_directory(Path(source)).iter_models(load_models))
        return _describe_model(listed_models[0].model), [listed.label for listed in listed_models]
    models = load_models(source)
    return _describe_model(models[0]), [model.name for model in models]


def _describe_model(model: "ModelSpec") -> dict[str, object]:
    from nca_viewer.model.model import Model

    rule, target, bounds = model.rule, model.target, model.rule.bounds
    positional_features = [f"{value:.3g}" for value in rule.frequencies] + ["y, x"] * rule.ramps
    parameter_summary = "none; it has not been trained"
    if isinstance(model, Model):
        parameter_summary = f"{model.parameter_count:,} ({model.layers[0].matrix.codes.dtype})"
    return {
        "name": model.name,
        "kind": model.kind,
        "grid": f"{model.grid[0]}×{model.grid[1]} {rule.layout.name} cells",
        "seeds": len(model.seeds),
        "filters": ", ".join(filter_.name for filter_ in rule.filters),
        "scales": rule.perception_scales,
        "position": ", ".join(positional_features) or "none",
        "network": f"{rule.update_network}, {rule.activation}",
        "decoder": f"{rule.decoder_network}, {rule.decoder.outputs}" if rule.decoder else "none",
        "parameters": parameter_summary,
        "edge": rule.edge,
        "alive mask": {"zero": "yes", "wrap": "wraps"}[rule.mask_edge] if rule.alive_mask else "no",
        "bounds": f"{bounds.low:.3g} to {bounds.high:.3g}" if bounds else "none",
        "noise": f"{rule.noise:g}",
        "fire rate": f"{rule.fire_rate:g}",
        "palette": " ".join(model.palette),
        "target": f"{target.width}×{target.height}" if target else "none",
        "view": model.view,
    }


def _describe_system() -> dict[str, object]:
    from nca_viewer.engine.headless import get_headless_context
    from nca_viewer.formats.bundled import BUNDLED_NAMES
    from nca_viewer.views.registry import CHANNEL_SHEET, VIEWS
    from nca_viewer.views.themes import THEMES

    gl_context = get_headless_context()
    return {
        "nca-viewer": __version__,
        "renderer": gl_context.renderer_name,
        "OpenGL": gl_context.context.version_code / 100,
        "back ends": "compute, fragment" if gl_context.has_compute else "fragment",
        "models": ", ".join(BUNDLED_NAMES),
        "views": ", ".join([*VIEWS, CHANNEL_SHEET]),
        "themes": ", ".join(THEMES),
    }
