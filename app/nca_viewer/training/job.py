"""`train_model`: validates its arguments, locks the output and runs the training loop."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import reduce
from typing import Any

from nca_viewer import limits
from nca_viewer.errors import NcaError, check_range, require_extra, validate_int
from nca_viewer.files import PathLike
from nca_viewer.import_setup import disable_gc, disable_openmp_spin_wait
from nca_viewer.model.model import Model, ModelSpec
from nca_viewer.presets import get_preset
from nca_viewer.presets.config_base import Overrides, combine_overrides
from nca_viewer.presets.experiments import get_experiment_overrides
from nca_viewer.presets.train_config import CROWDED_FRACTION, TrainConfig
from nca_viewer.signals import defer_signals
from nca_viewer.training.defaults import check_trainable, transfer_weights
from nca_viewer.training.history import HistoryWriter
from nca_viewer.training.output import OutputWriter, get_checkpoint_path
from nca_viewer.training.progress import Progress
from nca_viewer.training.request import TrainingRequest


def train_model(
    model: ModelSpec,
    output: PathLike | None = None,
    *,
    start: ModelSpec | None = None,
    experiment: str | None = None,
    config: TrainConfig | Overrides | None = None,
    minutes: float | None = None,
    iterations: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    loss: Callable[[Any, Any], Any] | None = None,
    seed: int | None = None,
    device: str = "auto",
    crowded: bool = False,
    critic: str | None = None,
    resume: PathLike | None = None,
    keep_checkpoint: bool | None = None,
    force: bool = False,
    on_progress: Callable[[Progress], object] = lambda progress: None,
    stop: threading.Event | None = None,
) -> Model:
    """Train `model`, and return the weights with the best validation score.

    Ctrl-C or SIGTERM stops training, and has its usual effect once the weights are saved.

    Args:
        model: A result of `prepare_picture`, or a trained model to train further.
        output: The model file, rewritten whenever the validation score improves. Each iteration
            is logged beside it, in NAME.train.csv.
        start: A model whose weights are fine-tuned on the target of `model`.
        experiment: "growing", "persistent" or "regenerating": the settings of that experiment in
            Distill's paper, for a sprite. `config` takes precedence.
        config: A `TrainConfig`, or a nested mapping of the settings that differ from those of
            `get_train_config`. The keywords below take precedence.
        minutes: The time budget. The default depends on the kind.
        iterations: The number of iterations, instead of a time budget. With `seed`, the run
            repeats exactly on one machine.
        learning_rate: The peak learning rate.
        batch_size: The number of states in an iteration.
        loss: Replaces the kind's loss. It takes the final states (batch, height, width, channels)
            and the target (height, width, visible channels + alive), and returns a scalar tensor.
            Validation does not use it, so by default the latest weights are saved.
        seed: The random seed.
        device: "auto", "cpu", "cuda" or "mps".
        crowded: Also train on collisions between several patterns (moss and sprite only).
        critic: The ResNet for the texture loss: a Hugging Face model name or a directory.
        resume: The file that `model` was loaded from. Training starts from the checkpoint beside
            it, if there is one. An interrupted run is completed, unless a setting has changed.
        keep_checkpoint: Whether to leave a checkpoint beside `output`. By default, only a run that
            is interrupted does.
        force: Overwrite an existing `output`.
        on_progress: Called with a `Progress` after each validation, and about twice a second.
        stop: An event that ends training early when it is set.
    """
    start_time, stop = time.monotonic(), stop or threading.Event()
    check_trainable(model)
    if start is not None:
        start = transfer_weights(model, start)
        model = start.without_layers()
    if resume is not None and not isinstance(model, Model):
        raise NcaError("`resume` needs the trained model that was loaded from it, and no `start`")
    if not (loss is None or callable(loss)):
        raise NcaError(f"`loss` must be a function of the states and the target, not {loss!r:.40}")
    seed = None if seed is None else validate_int("`seed`", seed, 0, limits.MAX_RANDOM_SEED)
    overrides = resolve_overrides(
        model,
        experiment=experiment,
        config=config,
        minutes=minutes,
        iterations=iterations,
        learning_rate=learning_rate,
        batch_size=batch_size,
        crowded=crowded,
        critic=critic,
    )
    if loss is not None:
        overrides = combine_overrides({"validation": {"selects_best": False}}, overrides)

    with defer_signals(stop.set), ExitStack() as stack:
        writer = history = None
        if output is not None:
            writer = stack.enter_context(closing(OutputWriter(output, force)))
            history = HistoryWriter(output, resume, force and not isinstance(model, Model))
        disable_openmp_spin_wait()
        with require_extra("train", "training"), disable_gc():
            from nca_viewer.training.loop import run_training

        best_model = run_training(
            TrainingRequest(
                model=model,
                start=start,
                overrides=overrides,
                random_seed=seed,
                device=device,
                loss_function=loss,
                checkpoint_path=None if resume is None else get_checkpoint_path(resume),
                keep_checkpoint=keep_checkpoint,
                writer=writer,
                history=history,
                on_progress=on_progress,
                stop_event=stop,
                start_time=start_time,
            )
        )
        if writer:
            writer.raise_if_failed()
    return best_model


def resolve_overrides(
    model: ModelSpec,
    *,
    experiment: str | None = None,
    config: TrainConfig | Overrides | None = None,
    minutes: float | None = None,
    iterations: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    crowded: bool = False,
    critic: str | None = None,
) -> Overrides:
    """Return these keywords of `train_model` as validated overrides of the default config."""
    keyword_overrides = _drop_unset(
        {
            "batch_size": batch_size,
            "optimizer": {"learning_rate": learning_rate},
            "pool": {"crowded_fraction": CROWDED_FRACTION if crowded else None},
            "texture": {"critic": critic},
        }
    )
    return _combine_and_validate(
        model,
        get_experiment_overrides(model, experiment),
        _convert_to_overrides(config),
        _make_budget_overrides(minutes, iterations),
        keyword_overrides,
    )


def _convert_to_overrides(config: TrainConfig | Overrides | None) -> Overrides:
    if isinstance(config, TrainConfig):
        return asdict(config)
    if not isinstance(config, Mapping | None):
        raise NcaError(f"`config` must be a TrainConfig or a mapping, not {config!r:.40}")
    return config or {}


def _make_budget_overrides(minutes: float | None, iterations: int | None) -> Overrides:
    """Return the overrides for the one of `minutes` and `iterations` that is given."""
    if minutes is None:
        if iterations is None:
            return {}
        return {"iterations": validate_int("`iterations`", iterations, 1, limits.MAX_STEPS)}
    if iterations is not None:
        raise NcaError("specify `minutes` or `iterations`, not both")
    check_range("`minutes`", minutes, limits.MIN_TRAINING_MINUTES, limits.MAX_TRAINING_MINUTES)
    return {"minutes": minutes, "iterations": None}


def _drop_unset(overrides: Overrides) -> Overrides:
    """Return `overrides` without the values that are None."""
    return {
        name: _drop_unset(value) if isinstance(value, Mapping) else value
        for name, value in overrides.items()
        if value is not None
    }


def _combine_and_validate(model: ModelSpec, *overrides: Overrides) -> Overrides:
    """Return `overrides` as one mapping of validated values. Later ones take precedence."""
    defaults = check_trainable(model)
    combined_overrides = reduce(
        combine_overrides, (defaults.merge(item).select_values(item) for item in overrides)
    )
    is_crowded = defaults.merge(combined_overrides).pool.crowded_fraction
    if is_crowded and not (get_preset(model).is_single_seed and model.seeds):
        raise NcaError(f"`crowded=True` requires the kind moss or sprite, not {model.kind}")
    return combined_overrides
