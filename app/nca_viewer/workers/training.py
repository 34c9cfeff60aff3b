"""The worker job that trains a model. If its parent exits, it saves the model and stops."""

import logging
import math
import os
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from statistics import fmean

from nca_viewer.import_setup import disable_gc, disable_openmp_spin_wait
from nca_viewer.model.model import Model, ModelSpec
from nca_viewer.training.job import train_model
from nca_viewer.training.progress import Progress, ValidationMetrics
from nca_viewer.workers.process import WorkerContext

WEIGHTS_INTERVAL_SECONDS = 1.5


@dataclass(frozen=True)
class TrainingUpdate:
    """A progress message from the training worker."""

    elapsed_seconds: float
    budget_seconds: float
    iteration: int
    loss: float | None  # The mean of the finite losses since the last update, if there are any.
    metrics: ValidationMetrics  # For the best weights, which are in the output file.
    meets_quality_threshold: bool
    is_stopped_early: bool
    latest_model: Model | None  # Set once per `WEIGHTS_INTERVAL_SECONDS`, and otherwise None.


def serve_training_request(context: WorkerContext) -> None:
    """Import torch in advance, then serve one request of `_run_training` arguments."""
    # Reserve one core for the main process.
    os.environ["OMP_NUM_THREADS"] = str(max((os.cpu_count() or 1) - 1, 1))
    disable_openmp_spin_wait()
    with suppress(ImportError), disable_gc():  # `train_model` reports a missing dependency.
        import_module("nca_viewer.training.loop")
    if request := context.requests.get():
        _run_training(context, *request)


def _run_training(
    context: WorkerContext, initial_model: ModelSpec, output_path: Path, minutes: float, force: bool
) -> None:
    """Train for `minutes`, sending `TrainingUpdate` messages, and log warnings as strings."""
    weights_sent_seconds = 0.0

    def send_progress(progress: Progress) -> None:
        nonlocal weights_sent_seconds
        latest_model, metrics = None, progress.best_metrics
        if progress.seconds - weights_sent_seconds >= WEIGHTS_INTERVAL_SECONDS:
            latest_model, weights_sent_seconds = progress.latest_model, progress.seconds
        losses = [record.loss for record in progress.records if math.isfinite(record.loss)]
        context.send_message(
            TrainingUpdate(
                progress.seconds,
                progress.budget_seconds,
                progress.iteration,
                fmean(losses) if losses else None,
                metrics,
                progress.meets_quality_threshold,
                progress.is_stopped_early,
                latest_model,
            )
        )

    class ParentLogHandler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            context.send_message(record.getMessage())

    logging.getLogger("nca_viewer").addHandler(ParentLogHandler())
    train_model(
        initial_model,
        output_path,
        minutes=minutes,
        force=force,
        keep_checkpoint=False,
        on_progress=send_progress,
        stop=context.stop_event,
    )
