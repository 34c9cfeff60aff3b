"""Converts a state to an image, optionally blended with its target, and computes statistics."""

import math
from dataclasses import dataclass

import moderngl
import numpy as np

from nca_viewer.engine.automaton import Automaton
from nca_viewer.engine.gl import TextureTarget, count_blocks
from nca_viewer.engine.shaders import MARGIN
from nca_viewer.model.rule import FloatArray, Mask
from nca_viewer.views.dirty_rects import DirtyRects
from nca_viewer.views.style import DISPLAY_MODES, Style


@dataclass(frozen=True)
class StateStats:
    """Summary statistics of a state."""

    alive_count: int
    rmse: float | None  # Against the target image; None if there is none for the cells.
    has_overflowed: bool


class StateImage:
    """The cells' own pixels, as a cached texture. The automaton's GL context must be current."""

    def __init__(self, automaton: Automaton, is_animation: bool) -> None:
        layout = automaton.model.rule.layout
        self.size = layout.get_image_size(automaton.grid)
        self.dirty_rects = DirtyRects(layout.pixels_per_cell)
        self.settle_texture: moderngl.Texture | None = None  # None unless settling is displayed.
        self._is_animation = is_animation
        self._surface: TextureTarget | None = None
        self._block_sums = TextureTarget(
            automaton.gpu, count_blocks(automaton.grid, (MARGIN, MARGIN))
        )
        self._cache_key: object = None

    def render_texture(self, automaton: Automaton, style: Style) -> moderngl.Texture:
        """Return the premultiplied RGBA image, and update `settle_texture` and `dirty_rects`."""
        gpu, state_textures = automaton.gpu, automaton.state_textures
        display_mode = "photo" if automaton.model.is_static else style.shows
        display_mode = display_mode if automaton.target_texture else "cells"
        settle_tracker = automaton.settling if style.settle and display_mode == "cells" else None
        self._surface = self._surface or TextureTarget(gpu, self.size)
        if self._cache_key != (
            cache_key := (automaton.revision, bool(settle_tracker), display_mode)
        ):
            progress = settle_tracker.get_surface_at(automaton.steps) if settle_tracker else None
            self._cache_key, self.settle_texture = cache_key, progress.texture if progress else None
            if progress and self._is_animation:  # The window redraws fully, to avoid this readback.
                self.dirty_rects.record_frame(
                    _get_unsettled_mask(automaton, progress.read_pixels())
                )
            gpu.get_cached_pass("views/state_image.frag", state_textures.shader_config)(
                self._surface,
                self.dirty_rects.get_boxes(),
                display_mode=list(DISPLAY_MODES).index(display_mode),
                is_settling=bool(settle_tracker),
                settle_texture=self.settle_texture,
                target_texture=automaton.target_texture,
                **state_textures.uniforms,
            )
        return self._surface.texture

    def compute_stats(self, automaton: Automaton) -> StateStats:
        """Sum each block of cells on the GPU, and the blocks on the CPU."""
        state_textures, target_texture = automaton.state_textures, automaton.target_texture
        # A finer target is for the decoder's output, which the cells' colors need not match.
        has_target = bool(target_texture) and automaton.model.target_scale == 1
        config = state_textures.shader_config.with_macros(HAS_TARGET=int(has_target))
        stats_pass = automaton.gpu.get_cached_pass("views/stats.frag", config)
        stats_pass(self._block_sums, target_texture=target_texture, **state_textures.uniforms)
        totals = self._block_sums.read_pixels().sum(axis=(0, 1), dtype=float)
        alive_count, squared_error, value_count, overflow_count = totals
        rmse = math.sqrt(squared_error / value_count) if value_count else None
        return StateStats(int(alive_count), rmse, bool(overflow_count))


def _get_unsettled_mask(automaton: Automaton, settle_texels: FloatArray) -> Mask:
    """Return the mask of cells whose blend progress in `settle_texels` is below 1.

    It excludes empty background cells, which progress no faster than others but render nothing.
    """
    state_textures = automaton.state_textures
    texture_index, component = divmod(automaton.model.rule.layout.visible_channel_count, 4)
    progress, target_mask = settle_texels[..., 0], settle_texels[..., 3] > 0
    alive_values = state_textures.surface.read_pixels(state_textures.box, texture_index)[
        ..., component
    ]
    return np.asarray((progress < 1) & ((alive_values != 0) | target_mask))
