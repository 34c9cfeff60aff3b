"""The state: one float texture for every four channels, with a margin of zeros around the grid."""

from typing import Any

import numpy as np

from nca_viewer.engine.gl import Box, GLContext, TextureTarget, count_blocks
from nca_viewer.engine.shaders import MARGIN, count_parts, make_rule_config
from nca_viewer.model.model import CellPosition
from nca_viewer.model.rule import FloatArray, Rule, Size

Point = tuple[float, float]

READ_BAND_CELLS = 2**16  # Interleaving a band that fits the CPU's cache is twice as fast.
TILE_SIZE = (8, 4)  # As in glsl/step/tiles.glsl.


class StateTextures:
    """The state on the GPU. The context must be current."""

    def __init__(self, gl_context: GLContext, rule: Rule, grid: Size) -> None:
        self.gpu, self.rule, self.grid = gl_context, rule, grid
        self.tile_counts = count_blocks(grid, TILE_SIZE)
        self.shader_config = make_rule_config(rule)
        width, height = self.tile_counts[0] * TILE_SIZE[0], self.tile_counts[1] * TILE_SIZE[1]
        size = width + 2 * MARGIN, height + 2 * MARGIN
        # A back end may swap this for another surface in any step.
        self.surface = TextureTarget(gl_context, size, count=count_parts(rule))
        self.box = offset_by_margin((0, 0, *grid))
        self.tiled_box = offset_by_margin((0, 0, width, height))

    @property
    def uniforms(self) -> dict[str, Any]:
        """The uniforms of glsl/state_textures.glsl. They are valid until the next step."""
        return {"grid": self.grid, "state_textures": self.surface.textures}

    def read_state(self, box: Box | None = None) -> FloatArray:
        """Return the cells in `box`, by default all of them, as (height, width, channels)."""
        left, top, width, height = offset_by_margin(box) if box else self.box
        texture_count, row_count = len(self.surface.textures), max(READ_BAND_CELLS // width, 1)
        state = np.empty((height, width, 4 * texture_count), np.float32)
        for first_row in range(0, height, row_count):
            band = _view_as_texels(state[first_row : first_row + row_count])
            for index in range(texture_count):
                pixels = self.surface.read_pixels((left, top + first_row, width, len(band)), index)
                band[..., index] = _view_as_texels(pixels)[..., 0]
        return np.ascontiguousarray(state[..., : self.rule.channels])

    def write_state(self, state: FloatArray, box: Box | None = None) -> None:
        """Upload `state`, which is (height, width, channels), to `box`: by default the grid."""
        box = offset_by_margin(box) if box else self.box
        texels = _view_as_texels(self._pad_channels(state))
        for index, texture in enumerate(self.surface.textures):
            texture.write(np.ascontiguousarray(texels[..., index]), box)

    def clear_channels(self, channels: tuple[int, ...]) -> None:
        """Set `channels` to zero in every cell."""
        framebuffer: Any = self.surface.framebuffer
        framebuffer.use()  # Otherwise, restoring the mask would not reach the driver.
        previous_mask = framebuffer.color_mask
        masks = tuple(
            tuple(4 * part + lane in channels for lane in range(4))
            for part in range(len(self.surface.textures))
        )
        framebuffer.color_mask = masks if len(masks) > 1 else masks[0]
        framebuffer.clear(viewport=self.box)
        framebuffer.color_mask = previous_mask

    def write_seed_cells(self, positions: list[CellPosition]) -> None:
        """Write the rule's seed cell at each (x, y) in `positions`."""
        texels = self._pad_channels(self.rule.make_seed_cell()).reshape(-1, 4)
        for texture, texel in zip(self.surface.textures, texels, strict=True):
            for x, y in positions:
                texture.write(texel, offset_by_margin((x, y, 1, 1)))

    def _pad_channels(self, values: FloatArray) -> FloatArray:
        if (padded_count := 4 * len(self.surface.textures)) == values.shape[-1]:
            return np.ascontiguousarray(values)
        padded_values = np.zeros((*values.shape[:-1], padded_count), np.float32)
        padded_values[..., : values.shape[-1]] = values  # Faster than np.pad.
        return padded_values


def offset_by_margin(box: Box) -> Box:
    """Convert `box` from cells to texels of the state textures."""
    return box[0] + MARGIN, box[1] + MARGIN, box[2], box[3]


def _view_as_texels(values: np.ndarray) -> np.ndarray:
    """View every four floats as one element, which numpy copies four times as fast."""
    return values.view(np.complex128)
