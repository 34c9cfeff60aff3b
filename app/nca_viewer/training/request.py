"""`TrainingRequest`, the validated arguments of `train_model`. This does not import torch."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nca_viewer.model.model import Model, ModelSpec
from nca_viewer.presets.config_base import Overrides
from nca_viewer.training.history import HistoryWriter
from nca_viewer.training.output import OutputWriter
from nca_viewer.training.progress import Progress


@dataclass(frozen=True, kw_only=True)
class TrainingRequest:
    """See `train_model` for the fields that have no comment."""

    model: ModelSpec
    start: Model | None  # With the rule and the target of `model`.
    overrides: Overrides  # Of the default config.
    random_seed: int | None
    device: str
    loss_function: Callable[[Any, Any], Any] | None
    checkpoint_path: Path | None  # The checkpoint to resume from, if it exists.
    keep_checkpoint: bool | None
    writer: OutputWriter | None
    history: HistoryWriter | None
    on_progress: Callable[[Progress], object]
    stop_event: threading.Event
    start_time: float  # A `time.monotonic()` value.
