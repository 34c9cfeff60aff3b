"""The decoder in torch: differentiable, with static shapes and no host reads."""

from collections.abc import Sequence
from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor

from nca_viewer.errors import NcaError
from nca_viewer.model.decoder import SOFT_MASK_RANGE, SOFT_MASK_SPACING
from nca_viewer.model.rule import ALIVE_THRESHOLD, Rule
from nca_viewer.nn.interpolation import get_sample_positions, sample_lattice
from nca_viewer.nn.network import Network


class StateDecoder:
    """Maps states (batch, height, width, channels) to the decoder's outputs, under its mask.

    They are not clamped, except that "straight_rgba" is clamped and then premultiplied.
    """

    def __init__(self, rule: Rule, weights: Sequence[Tensor]) -> None:
        """`weights` are the decoder's, as described in network.py."""
        if not (rule.decoder and rule.decoder_network):
            raise NcaError("the rule has no decoder")
        self.rule, self.decoder = rule, rule.decoder
        self.network = Network(rule.decoder_network, weights)

    def decode_image(self, state: Tensor, pixels_per_cell: int, stride: int = 1) -> Tensor:
        """Return (batch, height × `pixels_per_cell`, width × `pixels_per_cell`, outputs).

        A `stride` of n keeps only every nth row and column.
        """
        y, x = (
            get_sample_positions(length, length * pixels_per_cell, state.device)[::stride]
            for length in state.shape[1:3]
        )
        channels = sample_lattice(state, x, y, self.rule.edge == "wrap")
        outputs = self.run_network(channels, *torch.meshgrid(x, y, indexing="xy"))
        masks = self._compute_masks(state, x, y, pixels_per_cell)
        return self._apply_masks(outputs, masks)

    def run_network(self, channels: Tensor, x: Tensor, y: Tensor) -> Tensor:
        """Return the unmasked outputs for the `channels` that were interpolated at `x` and `y`."""
        positions = self._encode_positions(x, y).to(channels.dtype)
        outputs = self.network(
            torch.cat([positions.expand(*channels.shape[:-1], -1), channels], -1)
        )
        if self.decoder.is_pair:
            outputs = outputs[..., :3].lerp(outputs[..., 3:], channels[..., -1:])
        if not self.decoder.residual:
            return outputs
        colors = channels[..., :3] * self.rule.gain + self.rule.offset
        return outputs + F.pad(colors, (0, self.decoder.output_size - 3))

    def _compute_masks(self, state: Tensor, x: Tensor, y: Tensor, pixels_per_cell: int) -> Tensor:
        """Return the opacity that the alive mask gives each sample, on a last axis of length 1."""
        rule = self.rule
        if not rule.alive_mask:
            return state.new_ones(1)
        alive_values = state.detach()[..., rule.layout.visible_channel_count, None]
        pixel_size = 1 / min(pixels_per_cell, self.decoder.pixels_per_cell)
        spacing = SOFT_MASK_SPACING if rule.has_soft_mask else pixel_size
        neighbors = torch.stack(
            [
                sample_lattice(alive_values, x + dx, y + dy, rule.mask_edge == "wrap")
                for dx, dy in product((-spacing, 0, spacing), repeat=2)
            ]
        )
        return self.compute_opacities(
            neighbors.mean(0) if rule.has_soft_mask else neighbors.amax(0)
        )

    def compute_opacities(self, alive_values: Tensor) -> Tensor:
        """Return the mask's opacity for interpolated `alive_values`."""
        if not self.rule.has_soft_mask:
            return alive_values > ALIVE_THRESHOLD
        low, high = SOFT_MASK_RANGE
        fractions = ((alive_values - low) / (high - low)).clamp(0, 1)
        return fractions.square() * (3 - 2 * fractions)

    def _apply_masks(self, outputs: Tensor, masks: Tensor) -> Tensor:
        if self.decoder.outputs == "straight_rgba":
            colors, alpha = outputs.clamp(0, 1).tensor_split([3], -1)
            outputs = torch.cat([colors * alpha, alpha], -1)
        return outputs * masks

    def _encode_positions(self, x: Tensor, y: Tensor) -> Tensor:
        """Return the inputs that describe the position within the cell, on a new last axis."""
        ramps = 2 * (torch.stack([y, x], -1) % 1) - 1
        if self.decoder.position == "waves":
            return torch.cat([(torch.pi * ramps).sin(), (torch.pi * ramps).cos()], -1)
        return ramps[..., : self.decoder.position_size]
