"""Runs `train_model` in a terminal: the progress bar, the summary and the plot."""

import logging
import threading
from argparse import Namespace
from collections import deque
from typing import Any

from tqdm import tqdm

from nca_viewer.cli import options
from nca_viewer.cli.terminal import format_as_path, format_command, open_progress_bar, print_line
from nca_viewer.desktop.library.recent_files import add_recent_file
from nca_viewer.errors import NcaError
from nca_viewer.files import is_same_path
from nca_viewer.model.model import ModelSpec
from nca_viewer.signals import defer_signals
from nca_viewer.training.history import get_history_path
from nca_viewer.training.job import train_model
from nca_viewer.training.plot import check_plot_path, plot_training
from nca_viewer.training.progress import Progress


def run_training(
    model: ModelSpec, output_path: str, arguments: Namespace, **train_kwargs: Any
) -> None:
    """Train `model` into `output_path`. `train_kwargs` are further keywords of `train_model`."""
    if arguments.plot is not None:
        check_plot_path(arguments.plot, arguments.force)
        if any(is_same_path(arguments.plot, path) for path in (output_path, arguments.image)):
            raise NcaError("--plot, --output and IMAGE must be different files")
    logging.getLogger("nca_viewer.training").setLevel(logging.INFO)
    latest_progress: deque[Progress] = deque(maxlen=1)
    stop_event = threading.Event()

    def report_progress(progress: Progress) -> None:
        latest_progress.append(progress)
        update_progress(_format_caption(progress), progress.seconds / progress.budget_seconds)

    train_kwargs |= options.get_specified_options(arguments, "seed", "device", "keep_checkpoint")
    with defer_signals(stop_event.set):
        with open_progress_bar() as update_progress:
            train_model(
                model, output_path, on_progress=report_progress, stop=stop_event, **train_kwargs
            )
        add_recent_file(output_path)
        _print_summary(latest_progress[0], output_path, can_crop=not arguments.text)
        if arguments.plot is not None:
            plot_training(get_history_path(output_path), arguments.plot, arguments.force)
            print_line(f"Wrote {arguments.plot}")


def _format_caption(progress: Progress) -> str:
    remaining_time = tqdm.format_interval(max(progress.budget_seconds - progress.seconds, 0))
    non_finite_text = f", {progress.non_finite_count:,} non-finite"
    return (
        f"iteration {progress.iteration:,}{non_finite_text if progress.non_finite_count else ''}, "
        f"loss {progress.loss:.3g}, {progress.psnr:.1f} dB, {remaining_time} left"
    )


def _print_summary(progress: Progress, output_path: str, can_crop: bool) -> None:
    elapsed_time, time_budget = map(
        tqdm.format_interval, (progress.seconds, progress.budget_seconds)
    )
    if progress.is_stopped_early:
        iteration_budget = progress.config.iterations
        print_line(
            f"Stopped early, after {progress.iteration:,} of {iteration_budget:,} iterations."
            if iteration_budget
            else f"Stopped early, after {elapsed_time} of {time_budget}."
        )
    print_line(
        f"Wrote {output_path}: {progress.best_metrics}, "
        f"after {progress.iteration:,} iterations in {elapsed_time}, with seed {progress.seed}."
    )
    path_argument = format_as_path(output_path)
    if progress.meets_quality_threshold:
        print_line(f"Watch it with: {format_command(path_argument)}")
    else:
        crop_advice = ", or use a tighter --crop" * can_crop
        print_line(f"It has not learnt the image yet. Train it for longer{crop_advice}.")
    if progress.is_stopped_early or not progress.meets_quality_threshold:
        print_line(f"Resume with: {format_command('train', '--resume', path_argument)}")
