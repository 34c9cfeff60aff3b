"""Trains the inpainter on one image, for a fixed wall-clock duration."""

import time
from collections.abc import Callable

import numpy as np
import torch

from nca_viewer.model.rule import RGBA, FloatArray, Mask, make_damage_mask
from nca_viewer.study.inpainter import PATCH_SIDE, TILE_SIDE, Inpainter, TileOrigin, extract_tiles
from nca_viewer.training.devices import configure_torch, select_device
from nca_viewer.training.lr_schedule import get_lr_scale

BATCH_SIZE = 8
MUON_LEARNING_RATE, ADAM_LEARNING_RATE, MOMENTUM = 0.02, 1.5e-3, 0.9
WARMUP_ITERATIONS, MIN_LR_SCALE = 30, 0.002
# Below 1, sampling favors high noise levels, like that of the first denoising step.
TIMESTEP_EXPONENT = 0.3
MASK_RADIUS_RANGE = 6, 56  # In pixels.
UNIFORM_TILE_PROBABILITY = 0.15  # The other tiles are centered on a pixel of the subject.


def train_inpainter(
    image: FloatArray,
    budget_seconds: float,
    random_seed: int,
    device: str,
    on_progress: Callable[[float], object],
) -> Inpainter:
    """Train a new inpainter on the premultiplied RGBA `image`, for at least one iteration.

    After each iteration, `on_progress` receives the elapsed fraction of `budget_seconds`.
    """
    start_time, rng = time.monotonic(), np.random.default_rng(random_seed)
    with configure_torch(), torch.random.fork_rng([]):
        torch.manual_seed(random_seed)
        inpainter = Inpainter(select_device(device))
        parameters = list(inpainter.network.parameters())
        # Muon optimizes the convolution kernels, and Adam the other parameters.
        momentum_buffers = {
            kernel: torch.zeros_like(kernel) for kernel in parameters if kernel.ndim == 4
        }
        adam = torch.optim.Adam(
            [parameter for parameter in parameters if parameter.ndim < 4], betas=(MOMENTUM, 0.98)
        )
        pixels, positional_encoding = inpainter.make_input_tensors(image)
        subject_indices = np.argwhere(image[..., 3])
        iteration_count, progress = 0, 0.0
        while progress < 1:
            origins = [_sample_tile_origin(image, subject_indices, rng) for _ in range(BATCH_SIZE)]
            loss = _compute_loss(
                inpainter,
                extract_tiles(pixels, origins),
                extract_tiles(positional_encoding, origins, PATCH_SIDE),
                rng,
            )
            inpainter.network.zero_grad()
            torch.autograd.backward(loss)

            iteration_count += 1
            lr_scale = get_lr_scale(iteration_count / WARMUP_ITERATIONS, progress, MIN_LR_SCALE)
            adam.param_groups[0]["lr"] = ADAM_LEARNING_RATE * lr_scale
            adam.step()
            for kernel, momentum_buffer in momentum_buffers.items():
                _apply_muon_update(kernel, momentum_buffer, MUON_LEARNING_RATE * lr_scale)
            progress = (time.monotonic() - start_time) / budget_seconds
            on_progress(min(progress, 1))
    return inpainter


def _compute_loss(
    inpainter: Inpainter,
    clean_tiles: torch.Tensor,
    encoding_tiles: torch.Tensor,
    rng: np.random.Generator,
) -> torch.Tensor:
    """Return the masked RMSE of the prediction, for random masks, timesteps and noise."""
    masks = np.stack([_sample_mask(rng) for _ in range(BATCH_SIZE)])
    mask_tiles = torch.tensor(masks[:, None], device=inpainter.device)
    timesteps = torch.tensor(999.9 * rng.random(BATCH_SIZE) ** TIMESTEP_EXPONENT)
    timesteps = timesteps.long().to(inpainter.device)
    noise = torch.randn_like(clean_tiles)
    noisy_tiles = inpainter.scheduler.add_noise(clean_tiles, noise, timesteps)
    predicted_tiles = inpainter.predict_clean_tiles(
        noisy_tiles, clean_tiles, mask_tiles, encoding_tiles, timesteps
    )
    # The square root keeps the gradient magnitude constant as the error decreases.
    return ((predicted_tiles - clean_tiles).square() * mask_tiles).mean().sqrt()


@torch.no_grad()
def _apply_muon_update(
    kernel: torch.Tensor, momentum_buffer: torch.Tensor, learning_rate: float
) -> None:
    """Apply one step of Keller Jordan's Muon optimizer to `kernel`, in float32.

    Library implementations use bfloat16, which takes seconds per step on most CPUs.
    """
    assert kernel.grad is not None
    momentum_buffer.lerp_(kernel.grad, 1 - MOMENTUM)
    update = kernel.grad.lerp(momentum_buffer, MOMENTUM).flatten(1)
    update /= torch.linalg.vector_norm(update) + 1e-9
    # Newton-Schulz iteration on the small Gram matrix moves all singular values towards 1.
    gram = update @ update.T
    whitening = identity = torch.eye(len(gram)).to(gram)
    for _ in range(5):
        factor = 3.4445 * identity - 4.775 * gram + 2.0315 * gram @ gram
        whitening, gram = factor @ whitening, factor @ gram @ factor
    kernel -= learning_rate * (whitening @ update).view_as(kernel)


def _sample_tile_origin(
    image: FloatArray, subject_indices: np.ndarray, rng: np.random.Generator
) -> TileOrigin:
    """Return a random tile origin, aligned to `PATCH_SIDE`."""
    shape = np.array(image.shape[:2])
    is_uniform = rng.random() < UNIFORM_TILE_PROBABILITY
    center = rng.integers(shape) if is_uniform else rng.choice(subject_indices)
    origin = (center - TILE_SIDE // 2).clip(0, shape - TILE_SIDE)
    y, x = (origin // PATCH_SIDE * PATCH_SIDE).tolist()
    return x, y


def _sample_mask(rng: np.random.Generator) -> Mask:
    """Return a random circular mask of one tile."""
    x, y = rng.uniform(0, TILE_SIDE, 2)
    return make_damage_mask(RGBA, (TILE_SIDE, TILE_SIDE), x, y, rng.uniform(*MASK_RADIUS_RANGE))
