"""Creates the trainer for a request: on a device, with its config, and from any checkpoint."""

import logging
import secrets
import time
from contextlib import ExitStack, suppress

import torch

from nca_viewer.errors import NcaError
from nca_viewer.model.model import Model
from nca_viewer.presets.config_base import combine_overrides
from nca_viewer.presets.train_config import TrainConfig
from nca_viewer.training.checkpoint import (
    Checkpoint,
    Header,
    RunState,
    compute_task_digest,
    compute_weight_digest,
    read_checkpoint,
)
from nca_viewer.training.defaults import get_train_config
from nca_viewer.training.devices import configure_cuda, open_executor, select_device
from nca_viewer.training.request import TrainingRequest
from nca_viewer.training.trainer import Trainer

BENCHMARK_WARMUP_ITERATIONS, BENCHMARK_ITERATIONS = 2, 4

log = logging.getLogger(__name__)


class TrainerFactory:
    """Decides whether a request continues a checkpoint's run, and builds its trainers."""

    def __init__(self, request: TrainingRequest) -> None:
        self.request, self.overrides = request, request.overrides
        self._thread_count = torch.get_num_threads()
        self._checkpoint = checkpoint = _find_checkpoint(request)
        is_continued = checkpoint and _should_continue_run(request, checkpoint)
        self._continued_checkpoint = checkpoint if is_continued else None
        if checkpoint:
            self.overrides = combine_overrides(checkpoint.header.overrides, request.overrides)
        # The initial weights compete with later ones only if they were trained on this target.
        self.best_model = request.model if isinstance(request.model, Model) else None
        seed = secrets.randbits(32) if request.random_seed is None else request.random_seed
        self.state = RunState(random_seed=seed, is_best_provisional=self.best_model is None)
        if self._continued_checkpoint and self.best_model:
            header, model = self._continued_checkpoint.header, self._continued_checkpoint.best_model
            self.state = header.run
            if header.output_digest == compute_weight_digest(self.best_model):
                self.best_model = request.model.with_layers(model.layers, model.decoder_layers)
            else:  # The model file was written after the checkpoint.
                self.state.is_best_provisional = False

    def open_trainer(self, device: str, stack: ExitStack, start: Model | None = None) -> Trainer:
        """Return a trainer on `device`, whose threads and torch settings last until `stack` closes.

        `start` has weights that supersede those of the request and of the checkpoint.
        """
        request, config = self.request, self.get_config(device)
        if device == "cuda":
            stack.enter_context(configure_cuda(is_repeatable=config.iterations is not None))
        trainer = Trainer(
            request.model,
            config,
            device,
            self.state.random_seed,
            start=start or request.start,
            loss_function=request.loss_function,
        )
        if self._checkpoint and not start:
            self._restore_trainer(trainer, self._checkpoint)
        trainer.iteration = self.state.iteration
        if (thread_count := min(self._thread_count, len(trainer.runners))) > 1:
            trainer.use_threads(stack.enter_context(open_executor(thread_count)), thread_count)
        return trainer

    def get_config(self, device: str) -> TrainConfig:
        """Return the config for `device`, with a batch size."""
        if self._continued_checkpoint and self._continued_checkpoint.header.device == device:
            return self._continued_checkpoint.header.config
        config = get_train_config(self.request.start or self.request.model, self.overrides, device)
        batch_size = config.batch_size or config.shard_size * self._thread_count
        return config.merge({"batch_size": batch_size})

    def select_device(self) -> str:
        """Return the requested device. For "auto", MPS must be faster than the CPU in a trial.

        A run with a number of iterations has no trial, since it must not depend on the clock.
        """
        device = select_device(self.request.device)
        is_undecided = (self.request.device, device) == ("auto", "cpu")
        if (
            is_undecided
            and torch.backends.mps.is_available()
            and not self.get_config(device).iterations
        ):
            with suppress(RuntimeError, TypeError):  # MPS lacks some operators and data types.
                if self._time_iterations("mps") < self._time_iterations("cpu"):
                    return "mps"
        return device

    def make_checkpoint(
        self, trainer: Trainer, best_model: Model, saved_model: Model
    ) -> Checkpoint:
        """Return the current state of the run. `saved_model` is the one in the model file."""
        header = Header(
            run=self.state,
            optimizer_step_count=trainer.optimizer.step_count,
            device=trainer.device,
            config=trainer.config,
            overrides=dict(self.overrides),
            has_custom_loss=self.request.loss_function is not None,
            task_digest=compute_task_digest(trainer.model),
            output_digest=compute_weight_digest(saved_model),
        )
        return Checkpoint(header, trainer.get_state(), best_model)

    def _time_iterations(self, device: str) -> float:
        """Return the seconds that a temporary trainer on `device` takes for a few iterations."""
        with ExitStack() as stack:
            trainer = self.open_trainer(device, stack)
            for iteration_count in (BENCHMARK_WARMUP_ITERATIONS, BENCHMARK_ITERATIONS):
                start_time = time.monotonic()
                torch.stack([trainer.run_iteration(0) for _ in range(iteration_count)]).tolist()
            return time.monotonic() - start_time

    def _restore_trainer(self, trainer: Trainer, checkpoint: Checkpoint) -> None:
        """Load the weights and the optimizer, and the pool unless its settings have changed."""
        state, saved_state = trainer.get_state(), checkpoint.tensors
        mismatched_names = [
            name
            for name, tensor in state.items()
            if name not in saved_state or saved_state[name].shape != tensor.shape
        ]
        saved_config = checkpoint.header.config
        if saved_config.pool != trainer.config.pool or "pool.states" in mismatched_names:
            state = {name: item for name, item in state.items() if not name.startswith("pool.")}
        if invalid_names := state.keys() & mismatched_names:
            raise NcaError(
                f"{self.request.checkpoint_path} has no valid {min(invalid_names)}; "
                "delete it to resume from the model's weights alone"
            )
        for name, tensor in state.items():
            tensor.copy_(saved_state[name])
        trainer.optimizer.step_count = checkpoint.header.optimizer_step_count


def _find_checkpoint(request: TrainingRequest) -> Checkpoint | None:
    """Return the request's checkpoint, if it exists and was written for the request's model."""
    if not ((path := request.checkpoint_path) and path.exists()):
        return None
    checkpoint = read_checkpoint(path)
    if checkpoint.header.task_digest != compute_task_digest(request.model):
        log.warning("%s is for another rule or target, so it is ignored", path)
        return None
    if checkpoint.header.has_custom_loss and request.loss_function is None:
        raise NcaError(
            f"{path} is from a run with a custom `loss`; pass that to `train_model` again, "
            "or delete the file to train with the built-in loss"
        )
    return checkpoint


def _should_continue_run(request: TrainingRequest, checkpoint: Checkpoint) -> bool:
    """Return whether the checkpoint's run is unfinished, and `request` changes nothing in it."""
    run, config = checkpoint.header.run, checkpoint.header.config
    is_same_run = request.random_seed in (None, run.random_seed)
    is_same_run &= checkpoint.header.has_custom_loss == (request.loss_function is not None)
    requested_config = config.merge(request.overrides)
    if requested_config.batch_size is None:  # That is, the number that the run chose.
        requested_config = requested_config.merge({"batch_size": config.batch_size})
    return is_same_run and not run.is_finished and requested_config == config
