"""The compute back end on llvmpipe: dispatches over one list of all the firing cells."""

import os
from typing import Any

import moderngl
import numpy as np

from nca_viewer.engine.kernel import Kernel
from nca_viewer.engine.state_textures import TILE_SIZE, StateTextures
from nca_viewer.engine.update_network import make_update_config
from nca_viewer.model.weights import Layers

GROUP_SIZE = 8  # llvmpipe has eight lanes, and executes a whole group even if it is idle.
# Up to this many cells, one work group runs whole steps faster than dispatches can be started.
SINGLE_WORKGROUP_MAX_CELLS = 48 * 48
# Mesa's software renderer terminates an invocation after 65,535 loop iterations.
SINGLE_WORKGROUP_MAX_CELL_STEPS = 65_536
MAX_GROUP_COUNT = 65_000  # Along one axis of a dispatch.
MAX_IMAGE_COUNT = 8  # The number of image units that OpenGL guarantees.


def _bind_images(textures: list[moderngl.Texture]) -> None:
    for unit, texture in enumerate(textures):
        texture.bind_to_image(unit)


class SoftwareComputeBackend:
    """Implements `stepper.Backend`."""

    def __init__(self, textures: StateTextures) -> None:
        gl_context, (tile_column_count, tile_row_count) = textures.gpu, textures.tile_counts
        self._gl_context, self._rule, context = gl_context, textures.rule, gl_context.context
        self._capacity = tile_column_count * tile_row_count * TILE_SIZE[0] * TILE_SIZE[1]
        self._is_single_workgroup = False
        self._state_textures = textures.surface.textures
        # Wider cells are read through samplers, which also compile faster on llvmpipe.
        self._reads_images = 2 * len(self._state_textures) <= MAX_IMAGE_COUNT
        # A single work group reads its own writes, which takes images. A wrapping mask's loops
        # would exceed its iteration limit.
        self._fits_single_workgroup = (
            self._capacity <= SINGLE_WORKGROUP_MAX_CELLS
            and self._reads_images
            and textures.rule.mask_edge != "wrap"
        )
        # Since idle groups are not free, each lane scans many tiles for active ones.
        core_count = os.cpu_count() or 1
        groups_per_core = -(-tile_column_count * tile_row_count // (32 * GROUP_SIZE * core_count))
        self._tile_group_count = groups_per_core * core_count
        self._expected_step = 0

        self._update_textures = [
            gl_context.create_texture(textures.surface.size) for _ in self._state_textures
        ]
        self._tile_masks = context.buffer(
            np.zeros(4 * (tile_column_count + 2) * (tile_row_count + 2), np.uint32)
        )
        self._firing_cells = context.buffer(reserve=4 * self._capacity)
        # A power of two, so that the shader's division by it is exact.
        dispatch_row_count = 1 << (self._capacity // (GROUP_SIZE * MAX_GROUP_COUNT)).bit_length()
        self._dispatch_arguments = context.buffer(
            np.array([0, dispatch_row_count, 1, 0] * 2, np.uint32)
        )

        self._groups_per_cell = 1 / (GROUP_SIZE * dispatch_row_count)

        self._macros = {"GROUP_SIZE": GROUP_SIZE, "READS_IMAGES": int(self._reads_images)}
        config = textures.shader_config.with_macros(**self._macros, SINGLE_WORKGROUP=0)
        self._alive_mask_kernel, self._compaction_kernel = (
            gl_context.get_cached_shader(Kernel, filename, config)
            for filename in ("step/alive_mask.comp", "step/compact.comp")
        )

    def compile_network(self, layers: Layers | None) -> None:
        # A loop over the hidden units would exceed a single work group's iteration limit.
        is_single_workgroup = layers is not None and self._fits_single_workgroup
        filename = "step/single_workgroup.comp" if is_single_workgroup else "step/update.comp"
        config = make_update_config(self._rule, layers).with_macros(
            **self._macros, SINGLE_WORKGROUP=int(is_single_workgroup)
        )
        self._update_kernel = (
            self._gl_context.get_cached_shader(Kernel, filename, config)
            if layers is None
            else Kernel(self._gl_context, filename, config)
        )
        self._is_single_workgroup = is_single_workgroup

    def run_steps(
        self, first_step: int, step_count: int, is_edited: bool, uniforms: dict[str, Any]
    ) -> None:
        if self._reads_images:
            _bind_images(self._state_textures + self._update_textures)
        buffers = self._tile_masks, self._firing_cells, self._dispatch_arguments
        for binding, buffer in enumerate(buffers):
            buffer.bind_to_storage_buffer(binding)
        if is_edited:
            self._alive_mask_kernel.uniforms.set_uniforms(uniforms)
            self._alive_mask_kernel.dispatch(self._tile_group_count)
        dispatch_steps = (
            self._run_single_workgroup if self._is_single_workgroup else self._run_dispatch_pairs
        )
        dispatch_steps(first_step, step_count, is_edited, uniforms)
        self._gl_context.context.memory_barrier()

    def _run_single_workgroup(
        self, first_step: int, step_count: int, is_edited: bool, uniforms: dict[str, Any]
    ) -> None:
        chunk_size = SINGLE_WORKGROUP_MAX_CELL_STEPS // max(self._capacity, 256)
        self._update_kernel.uniforms.set_uniforms(uniforms)
        for offset in range(0, step_count, chunk_size):
            self._update_kernel.uniforms.set_uniforms(
                {
                    "step_index": (first_step + offset) % 2**32,
                    "step_count": min(chunk_size, step_count - offset),
                    "is_edited": is_edited and not offset,
                }
            )
            self._update_kernel.dispatch(1)

    def _run_dispatch_pairs(
        self, first_step: int, step_count: int, is_edited: bool, uniforms: dict[str, Any]
    ) -> None:
        compaction_kernel, update_kernel = self._compaction_kernel, self._update_kernel
        compaction_kernel.uniforms.set_uniforms(
            uniforms | {"groups_per_cell": self._groups_per_cell}
        )
        update_kernel.uniforms.set_uniforms(uniforms)
        is_discontinuous = is_edited or first_step != self._expected_step
        self._expected_step = first_step + step_count
        for offset in range(step_count + 1):  # The last compaction only commits.
            step_index, has_next_step = (first_step + offset) % 2**32, offset < step_count
            step_uniforms = {
                "step_index": step_index,
                "has_next_step": has_next_step,
                "is_edited": is_edited and offset == 1,
                "are_all_tiles_active": is_discontinuous and offset <= 1,
            }
            compaction_kernel.uniforms.set_uniforms(step_uniforms)
            if not self._reads_images:
                compaction_kernel.uniforms.set_uniforms({"update_textures": self._update_textures})
                _bind_images(self._state_textures)
            compaction_kernel.dispatch(self._tile_group_count)
            if has_next_step:
                update_kernel.uniforms.set_uniforms({"step_index": step_index})
                if not self._reads_images:
                    update_kernel.uniforms.set_uniforms(uniforms)
                    _bind_images(self._update_textures)
                update_kernel.dispatch_indirect(self._dispatch_arguments, 16 * (step_index % 2))
