"""The presets' hyperparameters on CUDA, where a larger batch costs little more than a small one."""

from nca_viewer.model.model import ModelSpec
from nca_viewer.presets.train_config import TrainConfig

ITERATION_FACTOR = 4  # Iterations on a GPU, relative to a CPU in the same time.
BATCH_FACTOR = 4  # Relative to one shard.
ACTIVE_CELL_FACTOR = 4  # The dense rollout evaluates inactive cells too.


def adapt_config_to_cuda(config: TrainConfig, model: ModelSpec) -> TrainConfig:
    """Return the preset's `config` for `model` with a larger batch and more active cells."""
    optimizer = config.optimizer
    learning_rate = optimizer.learning_rate / ITERATION_FACTOR**optimizer.lr_duration_exponent
    return config.merge(
        {
            "batch_size": BATCH_FACTOR * config.shard_size,
            "optimizer": {"learning_rate": learning_rate, "precondition_interval": 10},
            "active_cells": {"count": ACTIVE_CELL_FACTOR * config.active_cells.count},
        }
    )
