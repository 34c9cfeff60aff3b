"""Random tensors on the training device, from a seed that is derived from integer keys."""

import math

import numpy as np
import torch
from torch import Tensor

PROBABILITY_LEVELS = 128  # The resolution of `sample_mask` on a CPU.


class RandomSource:
    """A generator on `device`.

    Training reseeds it from (seed, iteration, shard), so those integers are its whole random state,
    and results do not depend on the order in which threads run.
    """

    def __init__(self, device: str, *keys: int) -> None:
        self.device = device
        self.generator = torch.Generator("cpu" if device == "meta" else device)
        self.reseed(*keys)

    def reseed(self, *keys: int) -> None:
        """Restart the sequence that `keys` identify."""
        self.generator.manual_seed(int(np.random.SeedSequence(keys).generate_state(1)[0]))

    def sample_uniform(self, *shape: int) -> Tensor:
        """Return values in [0, 1)."""
        return torch.rand(shape, generator=self.generator, device=self.device)

    def sample_normal(self, *shape: int) -> Tensor:
        """Return values from the standard normal distribution."""
        return torch.randn(shape, generator=self.generator, device=self.device)

    def sample_integers(self, limit: int, *shape: int) -> Tensor:
        """Return integers in [0, `limit`)."""
        return torch.randint(limit, shape, generator=self.generator, device=self.device)

    def sample_subset(self, limit: int, count: int) -> Tensor:
        """Return `count` distinct integers in [0, `limit`), in random order."""
        return self.sample_uniform(limit).argsort()[:count]

    def sample_mask(self, probabilities: Tensor, *shape: int) -> Tensor:
        """Return a mask of `shape`, true with `probabilities`, which broadcast to it."""
        if self.device != "cpu":
            return self.sample_uniform(*shape) < probabilities
        # torch's CPU generator is slow, so each 64-bit word provides eight samples.
        count = math.prod(shape)
        words = torch.empty(count // 8 + 1, dtype=torch.int64).random_(generator=self.generator)
        levels = (words.view(torch.uint8)[:count] & PROBABILITY_LEVELS - 1).view(shape)
        thresholds = (probabilities * PROBABILITY_LEVELS).round().to(torch.uint8)
        return torch.from_numpy(levels.numpy() < thresholds.numpy())


def may_be_true(mask: Tensor) -> bool:
    """Return false only if `mask` is on the CPU and all false, so that work can be skipped.

    On another device a read would synchronize, which a CUDA graph cannot do.
    """
    return not mask.is_cpu or bool(mask.any())
