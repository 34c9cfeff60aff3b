"""The `bench` command: benchmarks the step on each back end, against torch."""

import json
from argparse import Namespace
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from nca_viewer.cli import options
from nca_viewer.cli.terminal import print_line
from nca_viewer.errors import format_install_hint

if TYPE_CHECKING:
    from nca_viewer.measure.bench import Timing


def add_options(parser: options.Parser) -> None:
    """Add the arguments of `bench` to `parser`."""
    options.add_model_options(parser, nargs="*", help="bundled names or paths (a standard set)")
    options.add_grid_option(parser)
    parser.add_argument("--no-torch", action="store_true", help="skip the torch baselines")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run_command(arguments: Namespace) -> None:
    """Time each case, and print a table or JSON."""
    from tqdm import tqdm

    from nca_viewer.engine.headless import get_headless_context
    from nca_viewer.formats.storage import load_model
    from nca_viewer.measure.bench import iter_standard_cases, time_steps

    cases = [
        (model, model.grid)
        for model in map(
            partial(load_model, pick=arguments.pick, rule=arguments.rule), arguments.model
        )
    ]
    cases = cases or list(iter_standard_cases())
    renderer_name, make_baselines = get_headless_context().renderer_name, None
    if not arguments.no_torch:
        with suppress(ImportError):
            from nca_viewer.training.benchmark_baselines import make_torch_baselines

            make_baselines = make_torch_baselines
    timings = [
        time_steps(model, arguments.grid or grid, make_baselines)
        for model, grid in tqdm(cases, unit=" cases", delay=2, leave=False)
    ]
    if arguments.json:
        print(
            json.dumps({"renderer": renderer_name, "cases": list(map(asdict, timings))}, indent=2)
        )
        return
    print(f"{renderer_name}\nMilliseconds per step, and speedup over the fastest torch baseline.\n")
    _print_table(timings)
    if not (make_baselines or arguments.no_torch):
        print(f"\nTo compare with torch, {format_install_hint('train')}")


def _print_table(timings: list["Timing"]) -> None:
    from nca_viewer.engine.stepper import BACKENDS

    def format_timing(timing: "Timing", name: str) -> str:
        if name not in timing.milliseconds:
            return "–"
        speedup = timing.get_speedup(name) if name in BACKENDS else None
        return f"{timing.milliseconds[name]:.3f}" + (f" ({speedup:.1f}×)" if speedup else "")

    column_names = list(dict.fromkeys(name for timing in timings for name in timing.milliseconds))
    rows = [["model", "grid", "living", *column_names]]
    for timing in timings:
        case_columns = timing.model, "{}×{}".format(*timing.grid), f"{timing.living:,}"
        rows.append([*case_columns, *(format_timing(timing, name) for name in column_names)])
    column_widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print_line("   ".join(map(str.ljust, row, column_widths)).rstrip())
