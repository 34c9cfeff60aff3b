"""The reports that training passes to `on_progress`. Importing this does not import torch."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from nca_viewer.model.metrics import compute_baseline_psnr
from nca_viewer.model.model import Model
from nca_viewer.presets.train_config import TrainConfig

MIN_TEXTURE_GAIN_DB = 2  # Within this of 0 dB, a texture is no better than a constant color.


@dataclass(frozen=True)
class ValidationMetrics:
    """Metrics of the quantized weights, from a long rollout on the whole grid."""

    # In dB: the minimum of the PSNR after growth and the PSNR long after damage. For a texture,
    # the loss reduction relative to a constant color.
    psnr: float
    stray_count: int | None  # Alive cells outside the target. None for a texture.

    @property
    def score(self) -> float:
        """The criterion for model selection: PSNR with a penalty for stray cells."""
        return self.psnr - 0.3 * math.log2(1 + (self.stray_count or 0))

    def __str__(self) -> str:
        stray_text = f", {self.stray_count} stray" + "s" * (self.stray_count != 1)
        return f"{self.psnr:.2f} dB" + stray_text * (self.stray_count is not None)


class IterationRecord(NamedTuple):
    """The values of one iteration. The fields are also the columns of NAME.train.csv."""

    iteration: int  # Counted from 1.
    seconds: float  # From the start of the run to the end of the iteration.
    loss: float
    learning_rate: float
    # The `ValidationMetrics` of the weights after this iteration, if they were validated.
    psnr: float | None = None
    stray_count: int | None = None


@dataclass(frozen=True, kw_only=True)
class Progress:
    """A snapshot of a training run. Counts and times include those before an interruption.

    Attributes:
        records: Every iteration since the previous snapshot, at least one.
        seconds: The time since the start of the run.
        budget_seconds: The time budget, or for a number of iterations, an estimate of their time.
        non_finite_count: The number of iterations in which a gradient was infinite or NaN.
        latest_model: The weights after the last of `records`.
        latest_metrics: The validation metrics of `latest_model`, or None if it was not validated.
        best_model: The model that is saved.
        best_metrics: The validation metrics of `best_model`.
        is_stopped_early: Whether this is the last snapshot of an interrupted run.
        config: The settings in effect.
        seed: The random seed, also if none was given.
        device: "cpu", "cuda" or "mps".
    """

    records: tuple[IterationRecord, ...] = field(repr=False)
    seconds: float
    budget_seconds: float
    non_finite_count: int
    latest_model: Model
    latest_metrics: ValidationMetrics | None
    best_model: Model
    best_metrics: ValidationMetrics
    is_stopped_early: bool
    config: TrainConfig = field(repr=False)
    seed: int
    device: str

    @property
    def iteration(self) -> int:
        """The number of completed iterations."""
        return self.records[-1].iteration

    @property
    def loss(self) -> float:
        """The training loss of the last iteration."""
        return self.records[-1].loss

    @property
    def learning_rate(self) -> float:
        """The learning rate of the last iteration."""
        return self.records[-1].learning_rate

    @property
    def psnr(self) -> float:
        """The validation PSNR of `best_model`, in dB."""
        return self.best_metrics.psnr

    @property
    def meets_quality_threshold(self) -> bool:
        """Whether `best_model` has a PSNR margin over a constant color, and few stray cells."""
        if self.best_metrics.stray_count is None:
            return self.psnr >= 5
        target_state, layout = self.best_model.target_state, self.best_model.rule.layout
        assert target_state is not None
        max_stray_count = max(20, 0.02 * int(layout.get_alive_mask(target_state).sum()))
        min_psnr = min(compute_baseline_psnr(target_state, layout) + 4, 22)
        return self.best_metrics.stray_count <= max_stray_count and self.psnr >= min_psnr


def beats_baseline(model: Model, metrics: ValidationMetrics) -> bool:
    """Return whether `metrics` are better than those of the target's shape in a constant color."""
    if metrics.stray_count is None:
        return metrics.psnr > MIN_TEXTURE_GAIN_DB
    assert model.target_state is not None
    return metrics.psnr > compute_baseline_psnr(model.target_state, model.rule.layout)
