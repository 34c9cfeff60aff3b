"""The task for a texture with a decoder: its loss compares decoded pixels, at two scales."""

import logging
import math

import torch
import torch.nn.functional as F
from torch import Tensor

from nca_viewer.hub import fetch_model
from nca_viewer.model.model import ModelSpec
from nca_viewer.nn.decoder import StateDecoder
from nca_viewer.nn.dense import RolloutResult
from nca_viewer.nn.interpolation import sample_lattice
from nca_viewer.presets.train_config import TrainConfig
from nca_viewer.training.losses.autocorrelation import AutocorrelationLoss
from nca_viewer.training.losses.patches import PatchLoss, PatchShape
from nca_viewer.training.losses.resnet import ResNetFeatures
from nca_viewer.training.progress import ValidationMetrics
from nca_viewer.training.random_source import RandomSource
from nca_viewer.training.runner import RolloutRunner
from nca_viewer.training.tasks.task import Samples
from nca_viewer.training.tasks.texture import TextureTask, compute_overflow_loss, convert_to_tensor
from nca_viewer.training.weights import Weights

DETAIL_SHAPE = PatchShape(side=64, spacing=1)
MIN_PATCH_SIDE = 16
MAX_LAG_FRACTION = 3 / 8  # Of the overview's side.
DETAIL_LOSS_WEIGHT, MOTION_LOSS_WEIGHT = 1.5, 0.5
MIN_STABLE_AGE = 4  # In batches. A younger state is still forming, so its motion has no cost.
INITIAL_POOL_NOISE = 0.2
MAX_POOL_VALUE = 2
VALIDATION_GRID_FACTOR = 1.5  # Some instabilities have wavelengths that a training state lacks.
VALIDATION_PATCH_COUNT = 4

log = logging.getLogger(__name__)


class DecodedTextureTask(TextureTask):
    """Trains a rule without an alive mask together with its decoder, on patches of pixels.

    The *overview* covers a whole state with two samples for each cell, and trains large shapes.
    A smaller *detail* patch has the decoder's full resolution. So the cost of an iteration does not
    depend on that resolution.
    """

    def __init__(self, model: ModelSpec, config: TrainConfig, device: str) -> None:
        super().__init__(model, config, device)
        assert model.target is not None and model.rule.decoder
        self._pixels_per_cell = model.rule.decoder.pixels_per_cell
        spacing = max(self._pixels_per_cell // 2, 1)
        min_side = max(MIN_PATCH_SIDE * spacing, DETAIL_SHAPE.side)
        scale = math.ceil(min_side / min(model.target.size))  # 1, unless the target is tiny.
        image = model.target.resize((model.target.width * scale, model.target.height * scale))
        extent = min(config.texture.crop_size * self._pixels_per_cell, *image.size)
        self._overview_shape = PatchShape(extent // spacing, spacing)

        directory = fetch_model(config.texture.critic, log.warning)
        resnet = ResNetFeatures(
            directory, config.texture.critic_stage_count, stride=2, device=device
        )
        pixels = convert_to_tensor(image).permute(2, 0, 1).to(device)
        self._mean_color = pixels.mean((1, 2), keepdim=True)
        self._overview_loss = PatchLoss(pixels, self._overview_shape, resnet)
        self._detail_loss = PatchLoss(pixels, DETAIL_SHAPE, resnet)
        max_lag = int(MAX_LAG_FRACTION * self._overview_shape.side / 2)
        self._layout_loss = AutocorrelationLoss(F.avg_pool2d(pixels, 2 * spacing), max_lag)

    def initialize_samples(
        self, samples: Samples, runner: RolloutRunner, resumed_weights: Weights | None
    ) -> None:
        """Add noise. From uniform states a rule first learns to amplify, and then diverges."""
        samples.states.add_(INITIAL_POOL_NOISE * runner.random.sample_normal(*samples.states.shape))

    def correct_samples(self, batch: Samples) -> Samples:
        """Clamp the states, so that an early divergence does not stay in the pool."""
        return batch._replace(states=batch.states.clamp(-MAX_POOL_VALUE, MAX_POOL_VALUE))

    def compute_loss(
        self,
        batch: Samples,
        fire_rates: Tensor,
        result: RolloutResult,
        weights: Weights,
        step_count: int,
        random: RandomSource,
    ) -> Tensor:
        """Return the sum of the texture, overflow and motion losses."""
        states = result.get_states()
        loss = self._compute_texture_loss(*self._decode_patches(states, weights, random), random)
        motion = (states - batch.states).abs().mean((1, 2, 3)) * (batch.ages >= MIN_STABLE_AGE)
        return loss + compute_overflow_loss(states) + MOTION_LOSS_WEIGHT * motion.mean()

    def evaluate(self, weights: Weights, runner: RolloutRunner) -> ValidationMetrics:
        """Return the larger of the early and late losses, in dB below that of a constant color."""
        side, random = int(VALIDATION_GRID_FACTOR * self.grid[0]), RandomSource(self.device)
        runner, losses = RolloutRunner(self.rule, (side, side), self.device), []
        seed_masks = torch.zeros(1, side, side, dtype=torch.bool, device=self.device)
        states = self.make_initial_states(seed_masks, random)
        for step_count in self.get_validation_intervals():
            states = runner.advance_states(states, weights.update, step_count)
            patches = [
                self._decode_patches(states.clamp(-9, 9), weights, random)
                for _ in range(VALIDATION_PATCH_COUNT)
            ]
            overviews, details = map(torch.cat, zip(*patches, strict=True))
            losses.append(float(self._compute_texture_loss(overviews, details, random)))
        baseline_loss = self._compute_texture_loss(
            self._mean_color.expand_as(overviews), self._mean_color.expand_as(details), random
        )
        ratio = (float(baseline_loss) + 1e-4) / (max(losses) + 1e-4)
        return ValidationMetrics(10 * math.log10(ratio), stray_count=None)

    def _compute_texture_loss(
        self, overviews: Tensor, details: Tensor, random: RandomSource
    ) -> Tensor:
        return (
            self._overview_loss(overviews, random)
            + self._layout_loss(F.avg_pool2d(overviews, 2))
            + DETAIL_LOSS_WEIGHT * self._detail_loss(details, random)
        )

    def _decode_patches(
        self, states: Tensor, weights: Weights, random: RandomSource
    ) -> tuple[Tensor, Tensor]:
        """Return the overviews and the details of `states`, each as (patches, 3, side, side)."""
        decoder = StateDecoder(self.rule, weights.decoder)
        return (
            self._decode_lattice(states, decoder, self._overview_shape, random),
            self._decode_lattice(states, decoder, DETAIL_SHAPE, random),
        )

    def _decode_lattice(
        self, states: Tensor, decoder: StateDecoder, shape: PatchShape, random: RandomSource
    ) -> Tensor:
        """Return a patch of each square state, at a random subpixel offset."""
        wraps, cell_spacing = self.rule.edge == "wrap", shape.spacing / self._pixels_per_cell
        side = states.shape[1]
        max_offset = side if wraps else max(side - shape.side * cell_spacing, cell_spacing)
        offsets = max_offset * random.sample_uniform(2, 1)
        x, y = offsets + cell_spacing * torch.arange(shape.side, device=self.device)
        channels = sample_lattice(states, x, y, wraps)
        colors = decoder.run_network(channels, *torch.meshgrid(x, y, indexing="xy"))[..., :3]
        return colors.permute(0, 3, 1, 2)
