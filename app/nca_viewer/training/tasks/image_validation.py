"""Validation for the image task: a long rollout of the quantized weights on the whole grid."""

import math

import numpy as np
import torch
from torch import Tensor

from nca_viewer.model.metrics import (
    compute_psnr,
    compute_psnr_on_white,
    count_stray_cells,
)
from nca_viewer.model.rule import FloatArray, make_damage_mask
from nca_viewer.nn.decoder import StateDecoder
from nca_viewer.presets import get_preset
from nca_viewer.training.damage import erase_cells
from nca_viewer.training.defaults import get_nominal_minutes
from nca_viewer.training.progress import ValidationMetrics
from nca_viewer.training.runner import RolloutRunner
from nca_viewer.training.targets import TrainingTarget
from nca_viewer.training.tasks.task import Task
from nca_viewer.training.weights import Weights

VALIDATION_BUDGET_FRACTION = 0.007  # Of the training time budget, for each validation.
MAX_BATCH_SIZE = 4
DECODED_PIXEL_COUNT = 30_000  # A larger image is subsampled to about this many.


class ImageValidator:
    """Grows a model from its seed cells, damages it, and runs it further at maximum wind."""

    def __init__(self, task: Task, targets: list[TrainingTarget]) -> None:
        """`targets` has the model's own target first, and then any crowded ones."""
        self.task, self.rule, config = task, task.rule, task.config
        self.targets = targets[:1] * min(config.shard_size, MAX_BATCH_SIZE)
        if len(targets) > 1:
            self.targets = [*self.targets[: max(len(self.targets) - 1, 1)], targets[1]]
        # A cost model instead of a measurement, so that all validations of a run are comparable.
        alive_count = sum(float(target.state[..., -1].sum()) for target in self.targets)
        step_seconds = 2e-4 + 2e-11 * self.rule.multiply_count * alive_count * (
            task.device != "cuda"
        )
        budget_steps = 60 * get_nominal_minutes(config) / step_seconds
        grid_scale = max(max(task.grid) / max(get_preset(task.model).grid), 1)
        max_growth_steps = config.validation.growth_steps * grid_scale
        self.growth_steps = int(np.clip(0.1 * budget_steps, 20, max_growth_steps))
        remaining_steps = VALIDATION_BUDGET_FRACTION * budget_steps - self.growth_steps
        self.recovery_steps = int(np.clip(remaining_steps, self.growth_steps / 2, 10_000))

    def evaluate(self, weights: Weights, runner: RolloutRunner) -> ValidationMetrics:
        """Return the lower PSNR of the two measurements, and the final number of stray cells."""
        task, config = self.task, self.task.config
        if config.pool.drift_tolerance is None:
            seed_masks = self._stack_arrays([target.seed_mask for target in self.targets])
            states = task.make_initial_states(seed_masks, runner.random)
        else:  # With `drift_tolerance`, training optimizes mainly persistence, not growth.
            states = self._stack_arrays([item.make_ideal_state(self.rule) for item in self.targets])
        states = runner.advance_states(states, weights.update, self.growth_steps)
        psnr = self._compute_mean_psnr(states, weights)
        if config.validation.checks_stability:
            if config.damage.sample_fraction:
                erase_cells(states, self._make_damage_masks(), self.rule, runner.random)
            winds = 1 - 2 * (torch.arange(len(states), device=task.device) % 2)
            fire_rates = task.compute_fire_rates(winds)
            states = runner.advance_states(states, weights.update, self.recovery_steps, fire_rates)
            psnr = min(psnr, self._compute_mean_psnr(states, weights))
        stray_count = max(
            count_stray_cells(image, target.state, self.rule.layout)
            for image, target in zip(
                self._render_states(states, weights), self.targets, strict=True
            )
            if target is self.targets[0]
        )
        return ValidationMetrics(psnr, stray_count)

    def _stack_arrays(self, arrays: list[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.stack(arrays)).to(self.task.device)

    def _make_damage_masks(self) -> Tensor:
        """Return a circle on each target, at the same position in every validation."""
        layout, rng, masks = self.rule.layout, np.random.default_rng(0), []
        radius = self.task.config.damage.radius_range[1] / 2
        for target in self.targets:
            y, x = rng.choice(np.argwhere(layout.get_alive_mask(target.state)))
            masks.append(make_damage_mask(layout, self.task.grid, x, y, radius))
        return self._stack_arrays(masks)

    def _render_states(self, states: Tensor, weights: Weights) -> FloatArray:
        """Return the colors that `states` display, and their alive channel, on the host."""
        rule, visible_count = self.rule, self.rule.layout.visible_channel_count
        states = states.clamp(-1e4, 1e4)
        colors = states[..., :visible_count]
        alive_values = states[..., visible_count, None] if rule.alive_mask else 0 * colors[..., :1]
        if rule.decoder:
            colors = StateDecoder(rule, weights.decoder).decode_image(states, 1)[..., :3]
        else:
            colors = colors * rule.gain + rule.offset * (alive_values if rule.alive_mask else 1)
        return torch.cat([colors, alive_values], -1).cpu().numpy()

    def _compute_mean_psnr(self, states: Tensor, weights: Weights) -> float:
        if self.rule.decoder and (fine_image := self.targets[0].fine_image) is not None:
            return self._compute_decoded_psnr(states, weights, fine_image)
        pairs = zip(self._render_states(states, weights), self.targets, strict=True)
        values = [compute_psnr(image, target.state, self.rule.layout) for image, target in pairs]
        return float(np.mean(values))

    def _compute_decoded_psnr(self, states: Tensor, weights: Weights, target: FloatArray) -> float:
        """Return the mean PSNR at the resolution of `target`, on a subset of its pixels."""
        scale = self.task.model.target_scale
        stride = max(round(math.sqrt(target[..., 0].size / DECODED_PIXEL_COUNT)), 1)
        while math.gcd(stride, scale) > 1:  # Every position within a cell must be sampled.
            stride += 1
        decoder, target = StateDecoder(self.rule, weights.decoder), target[::stride, ::stride]
        images = decoder.decode_image(states.clamp(-1e4, 1e4), scale, stride).cpu().numpy()
        if images.shape[-1] != 4:  # The decoder has no alpha to compare.
            images = np.stack([np.dstack([image[..., :3], target[..., 3]]) for image in images])
        return float(np.mean([compute_psnr_on_white(image, target) for image in images]))
