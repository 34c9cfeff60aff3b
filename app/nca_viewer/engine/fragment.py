"""The step as fragment passes, for OpenGL 3.3. glsl/step/fragment_step.glsl describes them.

assets/host/automaton.js runs the same passes in a browser, except for early-Z.
"""

import math
from typing import Any

import moderngl

from nca_viewer.engine.gl import Box, RenderPass, RenderTarget, TextureTarget
from nca_viewer.engine.state_textures import TILE_SIZE, StateTextures
from nca_viewer.engine.update_network import make_update_config
from nca_viewer.model.weights import Layers

DEPTHS = {"update": 0.75, "commit": 0.25}  # As in glsl/step/early_z.frag.
STEPS_PER_MASK_TEXEL = 4  # Without an alive mask.
MASK_UNITS = {"tiles": 0, "previous_tiles": 1}  # The texture units that all the passes share.


class FragmentBackend:
    """Implements `stepper.Backend`."""

    def __init__(self, textures: StateTextures) -> None:
        gpu, surface, tile_counts = textures.gpu, textures.surface, textures.tile_counts
        self._textures, self._context = textures, gpu.context
        self._has_alive_mask = textures.rule.alive_mask
        pass_names = ["masks", "commit"] + ["alive_mask"] * self._has_alive_mask
        self._passes = {
            name: gpu.get_cached_pass(f"step/{name}.frag", textures.shader_config)
            for name in pass_names + ["early_z"] * gpu.is_software
        }

        mask_size = tile_counts[0] + 2, tile_counts[1] + 2
        self._mask_targets = [TextureTarget(gpu, mask_size, "u4") for _ in MASK_UNITS]
        for target in self._mask_targets:
            target.framebuffer.viewport = 1, 1, *tile_counts
        self._mask_key: tuple[object, ...] | None = None  # Of the first mask target.

        self._depth_target = _create_depth_target(textures) if gpu.is_software else None
        update_textures = [gpu.create_texture(surface.size) for _ in surface.textures]
        self._update_target = self._create_target(update_textures, textures.tiled_box)
        self._state_target = self._create_target(surface.textures, textures.box)
        point_size = 4 if gpu.is_software else 2  # A GPU shades 2×2 pixels, and llvmpipe 4×4.
        self._point_count = math.prod(TILE_SIZE + tile_counts) // point_size**2
        self._uniforms = MASK_UNITS | {"update_textures": update_textures, "point_size": point_size}

    def compile_network(self, layers: Layers | None) -> None:
        gpu = self._textures.gpu
        shader_args = "step/update.frag", make_update_config(self._textures.rule, layers)
        self._passes["update"] = (
            gpu.get_cached_pass(*shader_args) if layers is None else RenderPass(gpu, *shader_args)
        )

    def run_steps(
        self, first_step: int, step_count: int, is_edited: bool, uniforms: dict[str, Any]
    ) -> None:
        self._set_uniforms(uniforms)
        if is_edited and self._has_alive_mask:
            self._mask_key = None
        self._context.enable(moderngl.DEPTH_TEST | moderngl.PROGRAM_POINT_SIZE)
        for step_index in range(first_step, first_step + step_count):
            self._run_step(step_index, is_edited and step_index == first_step, uniforms)
        self._context.disable(moderngl.DEPTH_TEST)

    def _run_step(self, step_index: int, is_edited: bool, uniforms: dict[str, Any]) -> None:
        passes = self._passes
        for render_pass in passes.values():
            render_pass.uniforms.set_scalar("step_index", step_index % 2**32)
        if self._mask_key != self._get_mask_key(step_index, uniforms):
            if self._has_alive_mask:
                passes["alive_mask"].draw(self._mask_targets[0])
            self._compute_masks(step_index, uniforms)
        if self._depth_target:
            passes["early_z"].uniforms.set_scalar("is_edited", is_edited)
            self._context.depth_func = "1"
            passes["early_z"].draw(self._depth_target)
            self._context.depth_func = "<"
        passes["update"].draw(self._update_target, self._point_count)
        if self._has_alive_mask:
            self._compute_masks(step_index + 1, uniforms)
        passes["commit"].draw(self._state_target)

    def _compute_masks(self, step_index: int, uniforms: dict[str, Any]) -> None:
        self._passes["masks"].uniforms.set_scalar("step_index", step_index % 2**32)
        self._mask_targets.reverse()
        self._passes["masks"].draw(self._mask_targets[0])
        self._bind_masks()
        self._mask_key = self._get_mask_key(step_index, uniforms)

    def _get_mask_key(self, step_index: int, uniforms: dict[str, Any]) -> tuple[object, ...]:
        """Return everything but the state that determines the masks of the step `step_index`."""
        texel_index = step_index if self._has_alive_mask else step_index // STEPS_PER_MASK_TEXEL
        return texel_index, uniforms["seed"], uniforms["wind"], uniforms["fire_rate"]

    def _set_uniforms(self, uniforms: dict[str, Any]) -> None:
        """Give each pass texture units of its own, so that a step rebinds only the masks."""
        self._bind_masks()
        texture_unit = len(MASK_UNITS)
        for name, render_pass in self._passes.items():
            pass_uniforms = uniforms | self._uniforms | {"depth": DEPTHS.get(name, 0.0)}
            texture_unit = render_pass.uniforms.set_uniforms(pass_uniforms, texture_unit)

    def _bind_masks(self) -> None:
        for target, unit in zip(self._mask_targets, MASK_UNITS.values(), strict=True):
            target.texture.use(unit)

    def _create_target(self, textures: list[moderngl.Texture], box: Box) -> RenderTarget:
        """Return a target for `box` of `textures`, which tests against any early-Z depth."""
        depth_buffer = (
            self._depth_target.framebuffer.depth_attachment if self._depth_target else None
        )
        framebuffer = self._context.framebuffer(textures, depth_buffer)
        framebuffer.viewport, framebuffer.depth_mask = box, False
        return RenderTarget(framebuffer)


def _create_depth_target(textures: StateTextures) -> RenderTarget:
    """Return the target of the early-Z pass, which culls pixels that llvmpipe would shade."""
    context, size = textures.gpu.context, textures.surface.size
    # Before OpenGL 4.1, moderngl's framebuffers are incomplete without a colour attachment.
    color_attachment = context.renderbuffer(size, components=1)
    framebuffer = context.framebuffer(color_attachment, context.depth_renderbuffer(size))
    framebuffer.viewport, framebuffer.color_mask = textures.tiled_box, (False, False, False, False)
    return RenderTarget(framebuffer)
