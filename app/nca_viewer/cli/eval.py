"""The `eval` command: prints a model's evaluation metrics."""

import json
from argparse import Namespace

from nca_viewer.cli import options


def add_options(parser: options.Parser) -> None:
    """Add the arguments of `eval` to `parser`."""
    options.add_model_options(parser)
    parser.add_argument("--steps", type=int, metavar="N", help="the length of the stability run")
    parser.add_argument(
        "--seed", type=int, metavar="N", help="the random seed of the update masks and damage (0)"
    )
    options.add_backend_option(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with stable keys")


def run_command(arguments: Namespace) -> None:
    """Evaluate the model, and print its metrics as a table or JSON."""
    from tqdm import tqdm

    from nca_viewer.formats.storage import load_model
    from nca_viewer.measure.evaluate import compute_metrics

    model = load_model(arguments.model, arguments.pick, rule=arguments.rule)
    with tqdm(unit=" steps", delay=2, leave=False, mininterval=0.5) as progress_bar:
        kwargs = options.get_specified_options(arguments, "steps", "seed", "backend")
        metrics = compute_metrics(model, on_steps=progress_bar.update, **kwargs)
    if arguments.json:
        print(json.dumps({metric.key: metric.value for metric in metrics}, indent=2))
        return
    rows = {label: value for _, label, value in metrics if label and value is not None}
    for label, value in rows.items():
        print(f"{label:{max(map(len, rows))}}  {round(value, 3):>7g}")
