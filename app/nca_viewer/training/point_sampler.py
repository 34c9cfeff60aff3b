"""Random points of a target image, at which a decoder is trained."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from nca_viewer.nn.interpolation import sample_points
from nca_viewer.presets.train_config import DecoderLossConfig
from nca_viewer.training.random_source import RandomSource

DETAIL_WINDOW = 5  # In pixels. A pixel's detail is its difference from the mean of this window.
WEIGHT_SCALE = 256  # Sampling weights are integers, so that their sums are exact on any device.
# An exponent of 1 would make the loss unbiased. A lower one emphasizes edges.
IMPORTANCE_CORRECTION_EXPONENT = 0.5


class TargetPoints(NamedTuple):
    """Samples of a target. Each field's first axes are (batch, points)."""

    x: Tensor  # In cells. The center of the first cell is 0.5.
    y: Tensor
    colors: Tensor  # Premultiplied RGBA.
    weights: Tensor  # In the loss.


def sample_uniform_points(
    images: Tensor, wraps: bool, config: DecoderLossConfig, random: RandomSource
) -> TargetPoints:
    """Interpolate `images` (batch, height, width, 4), which have one pixel for each cell."""
    batch_size, height, width, _ = images.shape
    x, y = (
        side * random.sample_uniform(batch_size, config.point_count) for side in (width, height)
    )
    return TargetPoints(x, y, sample_points(images, x, y, wraps), torch.ones_like(x))


class DetailSampler:
    """Samples an image more densely where it has detail, which is where the error will be.

    Points lie anywhere within a pixel, so the decoder is also smooth when it is magnified.
    """

    def __init__(self, image: Tensor, scale: int, config: DecoderLossConfig, device: str) -> None:
        """`image` is premultiplied (height, width, 4) on the CPU, with `scale` pixels per cell."""
        self._scale, self._point_count = scale, config.point_count
        self._height, self._width = (side // scale for side in image.shape[:2])
        image = image.permute(2, 0, 1)[None]
        details = _blur_images(
            (image - _blur_images(image, DETAIL_WINDOW)).square().mean(1), 3
        ).sqrt()
        densities = 1 + config.detail_weight * details / details.mean().clamp(min=1e-6)
        # One row for each cell, and one column for each of its pixels.
        densities = F.pixel_unshuffle(densities, scale).flatten(1).T
        weights = (WEIGHT_SCALE * densities).long()
        self._image, self._cell_weights = image.to(device), weights.sum(1).to(device)
        self._cell_offsets = self._cell_weights.cumsum(0) - self._cell_weights
        self._cumulative_weights = weights.flatten().cumsum(0).to(device)
        self._loss_weights = (densities.flatten() ** -IMPORTANCE_CORRECTION_EXPONENT).to(device)

    def sample_points(self, cell_masks: Tensor, random: RandomSource) -> TargetPoints:
        """Return stratified points in the true cells of `cell_masks` (batch, height, width)."""
        shape = len(cell_masks), self._point_count
        pixel_indices = self._sample_pixel_indices(cell_masks.flatten(1), random)
        cell_indices, scale = pixel_indices // self._scale**2, self._scale
        x_jitter, y_jitter = random.sample_uniform(2, *shape)
        x = cell_indices % self._width + (pixel_indices % scale + x_jitter) / scale
        y = cell_indices // self._width + (pixel_indices // scale % scale + y_jitter) / scale
        positions = 2 * torch.stack([x / self._width, y / self._height], -1) - 1
        colors = F.grid_sample(self._image, positions[None], "bicubic", "border", False)
        weights = self._loss_weights.index_select(0, pixel_indices.flatten()).view(shape)
        return TargetPoints(x, y, colors[0].permute(1, 2, 0).clamp(0, 1), weights)

    def _sample_pixel_indices(self, cell_masks: Tensor, random: RandomSource) -> Tensor:
        """Invert the distribution of the selected cells, and then that of a cell's pixels."""
        sums = (self._cell_weights * cell_masks).cumsum(1)
        strata = torch.arange(self._point_count, device=sums.device)
        fractions = (strata + random.sample_uniform(len(sums), len(strata))) / len(strata)
        ranks = torch.minimum((fractions * sums[:, -1:]).long(), sums[:, -1:] - 1)
        cell_indices = torch.searchsorted(sums, ranks, right=True)
        ranks_in_cell = sums.gather(1, cell_indices) - ranks - 1
        offsets = self._cell_offsets.expand_as(sums).gather(1, cell_indices)
        return torch.searchsorted(self._cumulative_weights, offsets + ranks_in_cell, right=True)


def _blur_images(images: Tensor, window_size: int) -> Tensor:
    return F.avg_pool2d(images, window_size, 1, window_size // 2, count_include_pad=False)
