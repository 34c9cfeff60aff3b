"""The training loop: iterates, validates, tracks the best model and reports progress.

If the config has `iterations`, the clock decides only when reports and checkpoints are written.
"""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from typing import TypeVar

import torch
from torch import Tensor

from nca_viewer.errors import NcaError, format_error
from nca_viewer.model.model import Model
from nca_viewer.training.devices import configure_torch
from nca_viewer.training.factory import TrainerFactory
from nca_viewer.training.progress import (
    IterationRecord,
    Progress,
    ValidationMetrics,
    beats_baseline,
)
from nca_viewer.training.request import TrainingRequest

# Fractions of the run. The final model is validated too.
VALIDATION_SCHEDULE = (0.02, 0.06, 0.12, 0.25, 0.38, 0.5, 0.62, 0.75, 0.9, 0.96)
MAX_VALIDATION_FRACTION = 0.07  # Of the elapsed time, in a timed run.
MIN_VALIDATION_INTERVAL = 100  # In iterations, in a run that is not timed.
INITIAL_VALIDATION_FRACTION = 0.05  # Of the budget: a validation's duration, until one is measured.
PROCESS_OVERHEAD_SECONDS = 2.5  # Reserved for process startup and shutdown.
REPORT_INTERVAL_SECONDS = 0.5
CHECKPOINT_INTERVAL_SECONDS = 60
GPU_READ_INTERVAL = 8  # In iterations. Reading the loss waits for the device.

T = TypeVar("T")
log = logging.getLogger(__name__)


def run_training(request: TrainingRequest) -> Model:
    """Train until the run ends or is stopped, and return the model that is saved."""
    with configure_torch(), ExitStack() as stack:
        return TrainingLoop(request, stack).run()


class TrainingLoop:
    """One run, or the remainder of one. Its trainer lasts until `stack` closes."""

    def __init__(self, request: TrainingRequest, stack: ExitStack) -> None:
        self.request, self._stack, self._factory = request, stack, TrainerFactory(request)
        self.state, self._device = self._factory.state, self._factory.select_device()
        self._start_time = request.start_time - self.state.seconds
        self._records: list[IterationRecord] = []  # Since the last report.
        self._unread: list[tuple[float, Tensor]] = []  # Learning rates and device statistics.
        self._report_seconds = self.state.seconds
        self._latest_model: Model | None = None
        self._validation_durations: list[float] = []
        self._run_with_fallback(self._open_trainer, runs_user_code=False)

    def run(self) -> Model:
        """Train, and return the model that is saved."""
        state, writer = self.state, self.request.writer
        checkpoint_seconds = state.seconds
        while True:
            if not (report := self._run_with_fallback(self._run_iteration)):
                continue
            is_final = state.is_finished or report.is_stopped_early
            if writer and report.latest_metrics:
                writer.write_model(report)
            if history := self.request.history:  # Before the checkpoint, which must not be ahead.
                history.append_records(report.records)
            if is_final or report.seconds - checkpoint_seconds >= CHECKPOINT_INTERVAL_SECONDS:
                self._update_checkpoint(report)
                checkpoint_seconds = report.seconds
            self.request.on_progress(report)
            if is_final:
                _warn_of_non_finite_gradients(report)
                return report.best_model

    def _run_iteration(self) -> Progress | None:
        """Run one iteration, and return a report if one is due."""
        progress = self._get_progress()
        learning_rate = self.trainer.get_learning_rate(progress)
        self._unread.append((learning_rate, self.trainer.run_iteration(progress)))
        if self.trainer.config.iterations:
            progress = self._get_progress()
        self.state.is_finished = is_finished = progress >= 1
        is_stopped_early = not is_finished and self.request.stop_event.is_set()
        is_scheduled = is_finished or self._is_validation_due(progress)
        is_report_due = self._get_seconds() - self._report_seconds >= REPORT_INTERVAL_SECONDS
        if is_scheduled or is_stopped_early or is_report_due:
            return self._make_report(progress, is_scheduled, is_stopped_early)
        if self._device == "cpu" or len(self._unread) >= GPU_READ_INTERVAL:
            self._read_statistics()
        return None

    def _open_trainer(self) -> None:
        """Create the trainer for the current device, and validate the best model on it."""
        self._stack.close()
        self.trainer = self._factory.open_trainer(self._device, self._stack, self._latest_model)
        self._latest_model = self.trainer.export_model()
        self._best_model = self._factory.best_model or self._latest_model
        self._best_metrics = self.trainer.evaluate_model(self._best_model)
        self._unread.clear()
        self.state.seconds = self._get_seconds()

    def _run_with_fallback(self, function: Callable[[], T], runs_user_code: bool = True) -> T:
        """Call `function`. If an automatically selected GPU fails, switch to the CPU and retry.

        torch also lists GPUs for which it has no kernels, and any GPU can run out of memory. The
        CPU continues from the weights of the last report, with its own settings and a new pool.
        """
        try:
            return function()
        except (RuntimeError, AssertionError) as error:
            if self._device == "cpu" or (runs_user_code and self.request.loss_function):
                raise
            message = f"torch cannot train on {self._device} ({format_error(error)[:120]})"
            if self.request.device != "auto":
                raise NcaError(f'{message}; use `device="cpu"`') from error
        log.warning("%s; falling back to the CPU", message)
        self._device = "cpu"
        self._open_trainer()
        return function()

    def _get_seconds(self) -> float:
        return time.monotonic() - self._start_time

    def _get_progress(self) -> float:
        """Return the completed fraction of the run, which leaves time for the last validation."""
        config = self.trainer.config
        if config.iterations:
            return min(self.trainer.iteration / config.iterations, 1)
        budget_seconds = 60 * config.minutes
        durations = self._validation_durations or [INITIAL_VALIDATION_FRACTION * budget_seconds]
        reserved_seconds = durations[-1] + min(PROCESS_OVERHEAD_SECONDS, budget_seconds / 20)
        return min(self._get_seconds() / max(budget_seconds - reserved_seconds, 1e-3), 1)

    def _is_validation_due(self, progress: float) -> bool:
        previous_progress = self.state.validated_progress
        if not any(previous_progress < fraction <= progress for fraction in VALIDATION_SCHEDULE):
            return False
        if iteration_count := self.trainer.config.iterations:
            interval = round((progress - previous_progress) * iteration_count)
            return interval >= MIN_VALIDATION_INTERVAL
        return sum(self._validation_durations) <= MAX_VALIDATION_FRACTION * self._get_seconds()

    def _read_statistics(self) -> None:
        """Record the unread iterations, as if each took an equal fraction of their total time."""
        state, (learning_rates, statistics) = self.state, zip(*self._unread, strict=True)
        rows = torch.stack(statistics).tolist()
        iteration_seconds = (self._get_seconds() - state.seconds) / len(rows)
        for learning_rate, (loss, is_finite) in zip(learning_rates, rows, strict=True):
            state.iteration += 1
            state.seconds += iteration_seconds
            state.non_finite_count += not is_finite
            self._records.append(
                IterationRecord(state.iteration, state.seconds, loss, learning_rate)
            )
        self._unread.clear()

    def _make_report(self, progress: float, is_scheduled: bool, is_stopped_early: bool) -> Progress:
        """Export the weights, and validate them if that `is_scheduled` or the run was stopped."""
        self._read_statistics()
        state, config, metrics = self.state, self.trainer.config, None
        self._latest_model = model = self.trainer.export_model()
        best_model, best_metrics = self._best_model, self._best_metrics
        if is_scheduled or is_stopped_early:
            metrics = self._validate_model(model)
            self._records[-1] = self._records[-1]._replace(**asdict(metrics))
            selects_best = config.validation.selects_best and not state.is_best_provisional
            if not selects_best or metrics.score > best_metrics.score:
                best_model, best_metrics = model, metrics
        if is_scheduled:  # An interruption must not affect the rest of the run.
            self._factory.best_model = self._best_model = best_model
            self._best_metrics, state.validated_progress = best_metrics, progress
            if best_model is model:  # Among models that grow nothing, the first scores highest.
                state.is_best_provisional = not beats_baseline(model, best_metrics)
        self._report_seconds = state.seconds = seconds = self._get_seconds()
        records, self._records = self._records, []
        return Progress(
            records=tuple(records),
            seconds=seconds,
            budget_seconds=seconds / progress if config.iterations else 60 * config.minutes,
            non_finite_count=state.non_finite_count,
            latest_model=model,
            latest_metrics=metrics,
            best_model=best_model,
            best_metrics=best_metrics,
            is_stopped_early=is_stopped_early,
            config=config,
            seed=state.random_seed,
            device=self._device,
        )

    def _validate_model(self, model: Model) -> ValidationMetrics:
        start_time = time.monotonic()
        metrics = self.trainer.evaluate_model(model)
        self._validation_durations.append(time.monotonic() - start_time)
        return metrics

    def _update_checkpoint(self, report: Progress) -> None:
        """Write the checkpoint if it is to be kept, and otherwise delete any earlier one."""
        writer, should_keep = self.request.writer, self.request.keep_checkpoint
        if writer is None:
            return
        if should_keep or (should_keep is None and not self.state.is_finished):
            checkpoint = self._factory.make_checkpoint(
                self.trainer, self._best_model, report.best_model
            )
            writer.write_checkpoint(checkpoint.encode())
        else:
            writer.delete_checkpoint()


def _warn_of_non_finite_gradients(report: Progress) -> None:
    if report.non_finite_count:
        log.warning(
            "%d of %d iterations had non-finite gradients, which were replaced by zeros; "
            "a lower `learning_rate` may prevent that",
            report.non_finite_count,
            report.iteration,
        )
