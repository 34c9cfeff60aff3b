"""The `view` command: opens the window. It is the default command."""

from argparse import Namespace
from pathlib import Path

from nca_viewer.cli import options
from nca_viewer.import_setup import disable_gc


def add_options(parser: options.Parser) -> None:
    """Add the arguments of `view` to `parser`."""
    models_help = (
        "a bundled name (portrait), or the path of a model, saved state, image or directory; "
        "two to four open side by side"
    )
    parser.add_argument(
        "models", metavar="MODEL", nargs="*", default=["portrait"], help=models_help
    )
    parser.repeatable_flags = {"--pick": "picks", "--wind": "winds", "--view": "views"}
    options.add_pick_option(parser)
    options.add_rule_option(parser)
    options.add_simulation_options(parser)
    parser.add_argument(
        "--capture-dir", type=Path, metavar="DIR", help="the directory for saved files"
    )


def run_command(arguments: Namespace) -> None:
    """Start compiling shaders in the background, and run the window until it closes."""
    from nca_viewer.workers.shader_warmup import start_shader_warmup

    start_shader_warmup(arguments.models[0], arguments.grid, arguments.backend)

    with disable_gc():
        from nca_viewer.desktop.launch import LaunchOptions
        from nca_viewer.ui.main_loop import run_window

    run_window(LaunchOptions(**vars(arguments)))
