"""Runs states through the fastest rollout for a rule and a device, with random update masks."""

from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor

from nca_viewer.model.rule import Rule, Size
from nca_viewer.nn.dense import DenseRollout, Rollout, RolloutResult
from nca_viewer.nn.sparse import SparseRollout, supports_gradients
from nca_viewer.training.random_source import RandomSource

STEPS_PER_CHUNK = 20


class RolloutRunner:
    """Owns the buffers and the random source of one thread."""

    def __init__(self, rule: Rule, grid: Size, device: str) -> None:
        self.rule, self.grid, self.device = rule, grid, device
        self.random = RandomSource(device)
        self._get_rollout = cache(self._make_rollout)

    def run_rollout(
        self,
        states: Tensor,
        fire_rates: Tensor,
        weights: Sequence[Tensor],
        step_count: int,
        output_mask: Tensor | None = None,
    ) -> RolloutResult:
        """Run a differentiable rollout. See `Rollout` for `states`, `weights` and `output_mask`.

        `fire_rates` holds update probabilities, and broadcasts to (batch, height, width).
        """
        update_masks = self.random.sample_mask(fire_rates, step_count, *states.shape[:3])
        rollout = self._get_rollout(len(states))
        return rollout(states, update_masks, *weights, output_mask=output_mask)

    @torch.no_grad()
    def advance_states(
        self,
        states: Tensor,
        weights: Sequence[Tensor],
        step_count: int,
        fire_rates: Tensor | None = None,
    ) -> Tensor:
        """Return `states` after `step_count` steps, with non-finite values replaced.

        `fire_rates` defaults to the rule's fire rate.
        """
        if fire_rates is None:
            fire_rates = states.new_full((1,), self.rule.fire_rate)
        for completed_steps in range(0, step_count, STEPS_PER_CHUNK):
            chunk_steps = min(STEPS_PER_CHUNK, step_count - completed_steps)
            states = self.run_rollout(states, fire_rates, weights, chunk_steps).final_states
        return states.nan_to_num()

    def _make_rollout(self, batch_size: int) -> Rollout:
        if self.device == "cpu" and supports_gradients(self.rule):
            return SparseRollout(self.rule, self.grid, batch_size)
        return DenseRollout(self.rule, self.grid, self.device)
