"""The baseline: a small diffusion model that is overfitted to one image and inpaints a mask."""

import json
from collections.abc import Iterator
from itertools import product

import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from diffusers import DDIMScheduler, UNet2DModel
from torch import Tensor

from nca_viewer.errors import NcaError, format_error
from nca_viewer.files import PathLike
from nca_viewer.model.rule import FloatArray, Mask
from nca_viewer.presets.pixels import POSITION_RULE

# In pixels. The U-Net is trained on tiles, and its normalization layers assume that size.
TILE_SIDE, TILE_STRIDE = 48, 40
PATCH_SIDE = 4  # The pixel-unshuffle factor: a patch of this side becomes one pixel's channels.
COLOR_CHANNEL_COUNT = 4  # Premultiplied RGBA.
POSITION_CHANNEL_COUNT = POSITION_RULE.input_size - POSITION_RULE.perception_size
DENOISING_STEPS = 4
UNET_CONFIG = {
    "in_channels": (2 * COLOR_CHANNEL_COUNT + 1) * PATCH_SIDE**2 + POSITION_CHANNEL_COUNT,
    "out_channels": COLOR_CHANNEL_COUNT * PATCH_SIDE**2,
    "block_out_channels": (88, 96, 128),
    "down_block_types": ("DownBlock2D",) * 3,
    "up_block_types": ("UpBlock2D",) * 3,
    "layers_per_block": 1,
    "add_attention": False,
    "norm_num_groups": 1,
}

TileOrigin = tuple[int, int]  # The (x, y) of a tile's top left corner, in pixels.


class Inpainter:
    """A U-Net with a DDIM scheduler.

    Images are arrays (height, width, 4) in [0, 1]. Tiles are tensors (batch, 4, side, side) in
    [-1, 1].
    """

    def __init__(self, device: str = "cpu") -> None:
        self.device = device
        self.network = UNet2DModel(**UNET_CONFIG).to(device)
        self.scheduler = DDIMScheduler(
            beta_schedule="squaredcos_cap_v2", prediction_type="sample", timestep_spacing="trailing"
        )

    @classmethod
    def from_file(cls, path: PathLike) -> "Inpainter":
        """Load the safetensors weights at `path` onto the CPU."""
        inpainter = cls()
        try:
            inpainter.network.load_state_dict(safetensors.torch.load_file(path))
        except (safetensors.SafetensorError, RuntimeError, OSError) as error:
            cause = format_error(error)[:90]
            raise NcaError(f"{path} is not a valid inpainter checkpoint ({cause})") from error
        return inpainter

    def encode_weights(self) -> bytes:
        """Serialize to safetensors in float16, like the NCAs, with `UNET_CONFIG` as metadata."""
        state_dict = {
            name: tensor.to("cpu", torch.float16).contiguous()
            for name, tensor in self.network.state_dict().items()
        }
        return safetensors.torch.save(state_dict, {"UNet2DModel": json.dumps(UNET_CONFIG)})

    @property
    def parameter_count(self) -> int:
        return int(self.network.num_parameters())

    def make_input_tensors(self, image: FloatArray) -> tuple[Tensor, Tensor]:
        """Return `image` in [-1, 1] and the NCA's positional encoding of each patch, as NCHW."""
        patch_grid = image.shape[1] // PATCH_SIDE, image.shape[0] // PATCH_SIDE
        pixels, positional_encoding = (
            torch.tensor(array).permute(2, 0, 1)[None].to(self.device)
            for array in (image, POSITION_RULE.encode_positions(patch_grid))
        )
        return 2 * pixels - 1, positional_encoding

    def predict_clean_tiles(
        self,
        noisy_tiles: Tensor,
        clean_tiles: Tensor,
        mask_tiles: Tensor,
        encoding_tiles: Tensor,
        timesteps: Tensor,
    ) -> Tensor:
        """Predict the denoised tiles at the diffusion `timesteps`.

        The network receives `noisy_tiles` inside `mask_tiles`, `clean_tiles` outside them, and the
        positional encoding `encoding_tiles`.
        """
        # Attenuate inputs with a low signal-to-noise ratio, which would dominate the encoding.
        alphas_cumprod = self.scheduler.alphas_cumprod.to(noisy_tiles)
        signal_scale = alphas_cumprod[timesteps].sqrt().view(-1, 1, 1, 1)
        masked_noise = signal_scale * noisy_tiles * mask_tiles
        context = clean_tiles.masked_fill(mask_tiles, 0)
        pixel_inputs = torch.cat([masked_noise, context, mask_tiles], dim=1)
        inputs = torch.cat([F.pixel_unshuffle(pixel_inputs, PATCH_SIDE), encoding_tiles], dim=1)
        return F.pixel_shuffle(self.network(inputs, timesteps).sample, PATCH_SIDE)

    @torch.no_grad()
    def generate_inpainting_frames(self, image: FloatArray, mask: Mask) -> Iterator[FloatArray]:
        """Yield `image` with `mask` inpainted, after each denoising step."""
        pixels, positional_encoding = self.make_input_tensors(image)
        origins = _compute_tile_origins(mask)
        clean_tiles = extract_tiles(pixels, origins)
        mask_tiles = extract_tiles(torch.tensor(mask, device=self.device)[None, None], origins)
        encoding_tiles = extract_tiles(positional_encoding, origins, PATCH_SIDE)
        window = torch.hamming_window(TILE_SIDE, False).to(pixels)
        blend_weights = window.outer(window)
        total_weights = _sum_tiles(blend_weights.expand_as(clean_tiles), origins, pixels.shape)
        noisy_pixels = torch.tensor(np.random.default_rng(0).normal(size=pixels.shape)).to(pixels)
        self.scheduler.set_timesteps(DENOISING_STEPS)
        for timestep in self.scheduler.timesteps:
            predicted_tiles = self.predict_clean_tiles(
                extract_tiles(noisy_pixels, origins),
                clean_tiles,
                mask_tiles,
                encoding_tiles,
                timestep,
            )
            weighted_sum = _sum_tiles(predicted_tiles * blend_weights, origins, pixels.shape)
            prediction = weighted_sum / total_weights.clamp(min=1e-6)
            noisy_pixels = self.scheduler.step(prediction, timestep, noisy_pixels).prev_sample
            predicted_image = (prediction[0].permute(1, 2, 0).cpu().numpy() / 2 + 0.5).clip(0, 1)
            yield np.where(mask[..., None], predicted_image, image)


def extract_tiles(tensor: Tensor, origins: list[TileOrigin], downscale_factor: int = 1) -> Tensor:
    """Batch the tiles at `origins`. `downscale_factor` is image pixels per element of `tensor`."""
    tile_side = TILE_SIDE // downscale_factor
    tiles = [
        tensor[..., y // downscale_factor :, x // downscale_factor :][..., :tile_side, :tile_side]
        for x, y in origins
    ]
    return torch.cat(tiles)


def _sum_tiles(tiles: Tensor, origins: list[TileOrigin], output_shape: torch.Size) -> Tensor:
    """Overlap-add `tiles` at `origins`."""
    tile_sum = tiles.new_zeros(output_shape)
    for tile, (x, y) in zip(tiles, origins, strict=True):
        tile_sum[..., y : y + TILE_SIDE, x : x + TILE_SIDE] += tile
    return tile_sum


def _compute_tile_origins(mask: Mask) -> list[TileOrigin]:
    """Return the fewest overlapping tiles that cover the bounding box of `mask` and a margin."""

    def compute_offsets(indices: np.ndarray, axis_length: int) -> list[int]:
        margin = (TILE_SIDE - TILE_STRIDE) // 2
        offset_range = indices.min() - margin, indices.max() + margin - TILE_SIDE
        first_offset, last_offset = np.clip(offset_range, 0, axis_length - TILE_SIDE)
        tile_count = int(np.ceil(max(last_offset - first_offset, 0) / TILE_STRIDE)) + 1
        offsets = np.linspace(first_offset, last_offset, tile_count)
        return [int(offset) // PATCH_SIDE * PATCH_SIDE for offset in offsets]

    (row_indices, column_indices), (height, width) = mask.nonzero(), mask.shape
    return list(
        product(compute_offsets(column_indices, width), compute_offsets(row_indices, height))
    )
