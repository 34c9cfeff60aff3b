"""The `compare` command: trains and evaluates three automata and an inpainter on one image."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from nca_viewer.cli import options
from nca_viewer.cli.terminal import format_command, open_progress_bar, print_line


def add_options(parser: options.Parser) -> None:
    """Add the arguments of `compare` to `parser`."""
    add_argument = parser.add_argument
    add_argument("image", metavar="IMAGE", help="a JPEG, PNG, WebP, GIF, AVIF or HEIC")
    add_argument(
        "-o",
        "--output",
        required=True,
        metavar="DIR",
        help="the study's directory; an interrupted study resumes",
    )
    add_argument("--minutes", type=float, metavar="M", help="training time for each method (5)")
    add_argument("--json", action="store_true", help="print the table as JSON")
    options.add_preprocess_options(parser)
    options.add_training_options(parser)


def run_command(arguments: Namespace) -> None:
    """Run or resume the study, and print its results as a table or JSON."""
    from nca_viewer.study.experiment import compare
    from nca_viewer.study.manifest import ANIMATION_FILENAME, CONTACT_SHEET_FILENAME, TABLE_FILENAME
    from nca_viewer.study.methods import METHODS, NCA_METHODS, get_state_filename

    def report_progress(stage: str, fraction: float) -> None:
        if stage in METHODS:
            stage = f"training {stage}, {[*METHODS].index(stage) + 1} of {len(METHODS)}"
        update_progress(stage, fraction)

    kwargs = options.get_specified_options(
        arguments, "minutes", "seed", "device", *options.PREPROCESS_OPTIONS
    )
    try:
        with open_progress_bar() as update_progress:
            result_rows = compare(
                arguments.image, arguments.output, on_progress=report_progress, **kwargs
            )
    except KeyboardInterrupt:
        print("Stopped. The same command resumes after the finished methods.", file=sys.stderr)
        raise
    if arguments.json:
        print(json.dumps(result_rows, indent=2))
        return
    from nca_viewer.study.table import format_markdown_table

    output_directory = Path(arguments.output)
    print(format_markdown_table(result_rows))
    print_line(
        f"{output_directory} has {CONTACT_SHEET_FILENAME}, {ANIMATION_FILENAME}, {TABLE_FILENAME} "
        "and the models. Damage the automata interactively with:"
    )
    print_line(
        format_command(
            *(str(output_directory / get_state_filename(name)) for name in NCA_METHODS), "--raw"
        )
    )
