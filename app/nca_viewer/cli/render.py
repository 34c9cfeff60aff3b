"""The `render` command: writes an image, text or an animation without a display."""

import io
import sys
from argparse import Namespace

from nca_viewer.cli import options
from nca_viewer.cli.terminal import print_line

SIMULATION_OPTIONS = "wind", "fire_rate", "rotation", "alignment", "seed"
RENDER_OPTIONS = "warmup", "loop", "damage", "size", "frame", "rate", "reseed", "ansi", "force"
BACKGROUND_OPTIONS = "background_color", "transparent"


def add_options(parser: options.Parser) -> None:
    """Add the arguments of `render` to `parser`."""
    from nca_viewer.export.recording import ANIMATION_WRITERS
    from nca_viewer.export.single_frame import FRAME_ENCODERS

    model_help = "a bundled name, such as moss, or a model, saved state, image or directory"
    options.add_model_options(parser, help=model_help)
    suffixes = ", ".join(FRAME_ENCODERS | ANIMATION_WRITERS)
    options.add_output_options(parser, f"{suffixes}; frame_%%04d.png; or - for text on stdout")
    add_argument = parser.add_argument
    add_argument(
        "--steps",
        type=int,
        metavar="N",
        help="the number of steps (300; 0 for a state); a loop's length at --rate (180)",
    )
    add_argument(
        "--damage",
        type=options.make_tuple_parser("STEP:X,Y,R, such as 150:16,16,4", int, float, float, float),
        action="append",
        metavar="STEP:X,Y,R",
        help="circular damage after STEP steps, in cells; may be repeated",
    )
    add_argument(
        "--warmup",
        type=int,
        metavar="N",
        help="unrecorded steps to run first (0); a loop's steps of growth (measured)",
    )
    add_argument(
        "--loop", action="store_true", help="a seamless loop of growth, damage and regeneration"
    )
    add_argument(
        "--no-reseed", dest="reseed", action="store_false", help="do not replant erased seed cells"
    )
    add_argument("--size", type=options.parse_size, metavar="WxH", help="in pixels")
    add_argument(
        "--frame",
        metavar="F",
        help="subject or grid (subject if --size has another shape than the grid)",
    )
    add_argument("--rate", type=float, metavar="N", help="an animation's steps per second (30)")
    options.add_simulation_options(parser)
    add_argument("--fire-rate", type=float, metavar="P", help="from 0 to 1 (the model's own)")
    options.add_rotation_options(parser)
    add_argument(
        "--background-color", metavar="COLOR", help="a CSS colour, such as white (the theme's)"
    )
    add_argument("--transparent", action="store_true", help="no background (not for MP4)")
    add_argument("--ansi", action="store_true", help="colour text for a terminal")
    options.add_tone_options(parser)


def run_command(arguments: Namespace) -> None:
    """Load the source, apply the simulation settings, and render to the output file."""
    from tqdm import tqdm

    from nca_viewer.presets.preset import GROWTH_STEPS
    from nca_viewer.simulation import STDOUT_PATH
    from nca_viewer.sources import load_source

    if arguments.output == STDOUT_PATH and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A pipe on Windows has a legacy code page.
    image_kind = options.get_image_kind(arguments)
    source = load_source(arguments.model, arguments.pick, image_kind, arguments.rule)
    step_count = arguments.steps
    if step_count is None and not arguments.loop:
        step_count = 0 if source.saved_state or source.model.is_static else GROWTH_STEPS
    grid = arguments.grid or source.fit_grid_to_aspect(arguments.size)
    with (
        source.create_simulation(grid, arguments.seed or 0, arguments.backend) as simulation,
        tqdm(
            total=None if arguments.loop else (step_count or 0) + (arguments.warmup or 0),
            unit=" steps",
            delay=2,
            leave=False,
        ) as progress_bar,
    ):
        for name, value in options.get_specified_options(arguments, *SIMULATION_OPTIONS).items():
            setattr(simulation, name, value)
        kwargs = options.get_specified_options(
            arguments, *RENDER_OPTIONS, *BACKGROUND_OPTIONS, *options.STYLE_OPTIONS
        )
        simulation.render(
            arguments.output, steps=step_count, on_steps=progress_bar.update, **kwargs
        )
    if arguments.output != STDOUT_PATH:
        print_line(f"Wrote {arguments.output}")
