"""Tracks which cells are stable and close to the target image. This affects rendering only.

The state is sampled at fixed step indices and after edits, so the result is independent of how the
steps are split into calls and of how often they are rendered.
"""

from collections.abc import Callable

import moderngl
import numpy as np

from nca_viewer.engine.gl import TextureTarget
from nca_viewer.engine.state_textures import StateTextures
from nca_viewer.model.rule import FloatArray

SETTLE_INTERVAL_STEPS = 6
FADE_STEPS = 24
# Older samples have no effect: two samples measure each cell's change and error, then it fades.
HISTORY_STEPS = 2 * SETTLE_INTERVAL_STEPS + FADE_STEPS


class SettleTracker:
    """Holds one texel per cell, as in glsl/views/settle.frag. The GL context must be current."""

    def __init__(self, state_textures: StateTextures, target_texture: moderngl.Texture) -> None:
        gl_context, grid = state_textures.gpu, state_textures.grid
        self._state_textures, self._target_texture = state_textures, target_texture
        self._history, self._scratch = (TextureTarget(gl_context, grid) for _ in range(2))
        self._pass = gl_context.get_cached_pass("views/settle.frag", state_textures.shader_config)

    def run_steps(
        self,
        first_step: int,
        step_count: int,
        was_edited: bool,
        step_automaton: Callable[[int], None],
    ) -> None:
        """Run `step_count` steps through `step_automaton`, and sample the state between calls.

        `first_step` is the current step index. If `was_edited`, the state is also sampled first.
        """
        if was_edited:
            self.sample_state(0)
        current_step, end_step = first_step, first_step + step_count
        min_step = max(first_step + 1, end_step - HISTORY_STEPS)
        first_sample_step = min_step + -min_step % SETTLE_INTERVAL_STEPS
        for sample_step in range(first_sample_step, end_step + 1, SETTLE_INTERVAL_STEPS):
            step_automaton(sample_step - current_step)
            self.sample_state(SETTLE_INTERVAL_STEPS)
            current_step = sample_step
        step_automaton(end_step - current_step)

    def sample_state(self, elapsed_steps: int) -> None:
        """Sample the state, `elapsed_steps` after the previous sample."""
        self._run_pass(elapsed_steps)
        self._history, self._scratch = self._scratch, self._history

    def get_surface_at(self, step_index: int) -> TextureTarget:
        """Render the settling progress at the current `step_index`, without recording a sample."""
        self._run_pass(step_index % SETTLE_INTERVAL_STEPS)
        return self._scratch

    def initialize_by_lookahead(self, step_automaton: Callable[[int], None]) -> None:
        """Initialize a missing history: a cell is settled if it is stable for three samples.

        `step_automaton(n)` runs n steps. The caller restores the state afterwards.
        """
        for _ in range(5):
            self.sample_state(FADE_STEPS)
        history = self.read_history()
        for _ in range(3):
            step_automaton(SETTLE_INTERVAL_STEPS)
            self.sample_state(SETTLE_INTERVAL_STEPS)
            history[..., 0] = np.minimum(history[..., 0], self.read_history()[..., 0])
        self.write_history(history)

    def clear_history(self) -> None:
        """Mark every cell as unsettled."""
        self._history.framebuffer.clear()

    def read_history(self) -> FloatArray:
        """Return the last sample, with shape (height, width, 4)."""
        return self._history.read_pixels()

    def write_history(self, history: FloatArray) -> None:
        """Replace the last sample with `history`, as returned by `read_history`."""
        self._history.texture.write(np.ascontiguousarray(history, np.float32))

    def _run_pass(self, elapsed_steps: int) -> None:
        self._pass(
            self._scratch,
            progress_increment=elapsed_steps / FADE_STEPS,
            settle_texture=self._history.texture,
            target_texture=self._target_texture,
            **self._state_textures.uniforms,
        )
