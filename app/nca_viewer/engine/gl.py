"""Thin wrappers over moderngl: the context, render targets, uniforms and render passes."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar, cast

import moderngl
import numpy as np

from nca_viewer.engine.llvmpipe import pin_llvmpipe_threads
from nca_viewer.engine.shaders import (
    GLSL_330_HEADER,
    GLSL_400_HEADER,
    ShaderConfig,
    assemble_shader,
    has_shader,
)
from nca_viewer.errors import NcaError
from nca_viewer.model.rule import Size

T = TypeVar("T")
Box = tuple[int, int, int, int]  # (left, top, width, height)

FULLSCREEN_VERTEX_SHADER = "fullscreen.vert", ShaderConfig()
GL_VERSIONS = ((4, 3), (3, 3))  # Some drivers create only the version that is requested.
# Each takes about 2 MB on llvmpipe. Four panes of different rules need up to about 64 in a frame.
MAX_CACHED_SHADERS = 96
GL_ERROR_HINT = "try a smaller grid, or the other back end"
DRIVER_HINT = "update the graphics driver (Debian: apt install libegl1 libgl1 libgl1-mesa-dri)"


class GLContext:
    """An OpenGL context. Garbage-collected GL objects are freed when it is next current."""

    def __init__(self, context: moderngl.Context, *, always_current: bool = False) -> None:
        self.context = context
        context.gc_mode = "context_gc"
        self.renderer_name = str(context.info["GL_RENDERER"])
        self.is_software = self.renderer_name.startswith("llvmpipe")
        if self.is_software:
            pin_llvmpipe_threads()
        self.has_compute = context.version_code >= 430
        self.glsl_header = GLSL_400_HEADER if context.version_code >= 400 else GLSL_330_HEADER
        self.max_texture_size = int(context.info["GL_MAX_TEXTURE_SIZE"])
        self._is_current = always_current
        self._lock, self._process_id = threading.RLock(), os.getpid()
        self._shader_cache: dict[tuple[str, ShaderConfig], object] = {}

    def check_process(self) -> None:
        """Raise in a forked child, which lacks the driver's threads and would deadlock."""
        if os.getpid() != self._process_id:
            raise NcaError(
                "OpenGL is unusable after a fork; start processes from "
                'multiprocessing.get_context("spawn")'
            )

    @contextmanager
    def make_current(self) -> Iterator[None]:
        """Make the context current on this thread. It is reentrant; all GL calls require it."""
        self.check_process()
        with self._lock:
            was_current, self._is_current = self._is_current, True
            try:
                with nullcontext() if was_current else self.context:
                    try:
                        yield
                    except moderngl.Error as error:
                        cause = " ".join(str(error).split())[:300]
                        raise NcaError(
                            f"the graphics driver reported an error: {cause}; {GL_ERROR_HINT}"
                        ) from error
                    finally:
                        self.context.gc()
            finally:
                self._is_current = was_current

    def create_texture(
        self, size: Size, dtype: str = "f4", data: np.ndarray | None = None, components: int = 4
    ) -> moderngl.Texture:
        """Create an unfiltered, clamped texture of `size` texels, with a moderngl `dtype`."""
        if max(size) > self.max_texture_size:
            raise NcaError(
                f"{size[0]}×{size[1]} exceeds this graphics driver's limit of "
                f"{self.max_texture_size:,} texels per dimension; choose a smaller size"
            )
        contents = None if data is None else np.ascontiguousarray(data)
        texture = self.context.texture(size, components, contents, dtype=dtype)
        if self.context.error == "GL_OUT_OF_MEMORY":
            raise MemoryError
        texture.filter = moderngl.NEAREST, moderngl.NEAREST
        texture.repeat_x = texture.repeat_y = False
        return texture

    def create_table_texture(self, table: np.ndarray) -> moderngl.Texture:
        """Upload `table`, which is float32 (rows, texels, 4), for `texelFetch`."""
        # Pad to odd dimensions, since Mesa recompiles the shader for a power-of-two dimension.
        table = np.pad(table, [(0, 1 - length % 2) for length in table.shape[:2]] + [(0, 0)])
        return self.create_texture((table.shape[1], table.shape[0]), data=table)

    def get_cached_shader(
        self,
        create_shader: Callable[["GLContext", str, ShaderConfig], T],
        filename: str,
        config: ShaderConfig,
    ) -> T:
        """Compile a shader, unless it is among the `MAX_CACHED_SHADERS` most recently used."""
        cache, key = self._shader_cache, (filename, config)
        cache[key] = shader = cache.pop(key, None) or create_shader(self, filename, config)
        while len(cache) > MAX_CACHED_SHADERS:
            del cache[next(iter(cache))]
        return cast(T, shader)

    def get_cached_pass(self, filename: str, config: ShaderConfig) -> "RenderPass":
        """As `get_cached_shader`, for the fragment shader `filename`."""
        return self.get_cached_shader(RenderPass, filename, config)


class RenderTarget:
    """A framebuffer that a pass draws into."""

    def __init__(self, framebuffer: moderngl.Framebuffer) -> None:
        self.framebuffer, self.size = framebuffer, framebuffer.size


class TextureTarget(RenderTarget):
    """Textures of one size that a pass can draw into. Row 0 is the top of the image."""

    def __init__(
        self, gl_context: GLContext, size: Size, dtype: str = "f4", count: int = 1
    ) -> None:
        self.dtype = dtype
        # Integer textures cannot be cleared by glClear.
        zeros = np.zeros((*size, 4), np.uint32) if dtype == "u4" else None
        self.textures = [gl_context.create_texture(size, dtype, zeros) for _ in range(count)]
        self.texture = self.textures[0]
        super().__init__(gl_context.context.framebuffer(self.textures))
        if zeros is None:
            self.framebuffer.clear()

    def read_pixels(self, box: Box | None = None, index: int = 0) -> np.ndarray:
        """Return `box` of texture `index`, by default all of it, as (height, width, 4)."""
        box = box or (0, 0, *self.size)
        pixels = np.empty((box[3], box[2], 4), {"f1": "u1"}.get(self.dtype, self.dtype))
        self.framebuffer.read_into(pixels, box, components=4, attachment=index, dtype=self.dtype)
        return pixels


class UniformBinder:
    """Sets a program's uniforms by name, skipping those that the compiler optimized out."""

    def __init__(self, program: moderngl.Program | moderngl.ComputeShader) -> None:
        members: dict[str, Any] = {name: program[name] for name in program}
        self._uniforms = {
            name: member for name, member in members.items() if isinstance(member, moderngl.Uniform)
        }
        self._values: dict[str, object] = {}
        # The tests compare these two, to find uniforms that were never assigned.
        self.active_names = set(self._uniforms)
        self.assigned_names: set[str] = set()

    def set_uniforms(self, uniforms: dict[str, Any], texture_unit: int = 0) -> int:
        """Bind textures, and lists of them, to consecutive units, and upload changed values.

        The first unit is `texture_unit`. Return the unit after the last.
        """
        self.assigned_names.update(uniforms)
        for name, value in uniforms.items():
            if name not in self._uniforms or value is None:
                continue
            if isinstance(value, moderngl.Texture):
                value.use(texture_unit)
                value, texture_unit = texture_unit, texture_unit + 1
            elif isinstance(value, list) and isinstance(value[0], moderngl.Texture):
                # The compiler may have removed unused elements from the end of the array.
                units = range(texture_unit, texture_unit + self._uniforms[name].array_length)
                for texture, unit in zip(value, units, strict=False):
                    texture.use(unit)
                value, texture_unit = list(units) if len(units) > 1 else units.start, units.stop
            if self._values.get(name) != value:
                self._uniforms[name].value = self._values[name] = value
        return texture_unit

    def set_scalar(self, name: str, value: float) -> None:
        """Set one uniform, with less overhead than `set_uniforms`."""
        self.assigned_names.add(name)
        if name in self._uniforms:
            self._uniforms[name].value = self._values[name] = value


class RenderPass:
    """A fragment shader, with the `.vert` of the same name or else a fullscreen triangle."""

    def __init__(self, gl_context: GLContext, filename: str, config: ShaderConfig) -> None:
        vertex_shader_args = (
            (vertex_filename, config)
            if has_shader(vertex_filename := filename.replace(".frag", ".vert"))
            else FULLSCREEN_VERTEX_SHADER
        )
        program = gl_context.context.program(
            assemble_shader(*vertex_shader_args, gl_context.glsl_header),
            assemble_shader(filename, config, gl_context.glsl_header),
        )
        self.uniforms = UniformBinder(program)
        self._vertex_array = gl_context.context.vertex_array(program, [])

    def __call__(
        self,
        target: RenderTarget,
        box: Box | list[Box] | None = None,
        point_count: int = 0,
        /,
        **uniforms: Any,
    ) -> None:
        """Draw into each `box` of `target`: `point_count` points, or else every pixel."""
        target.framebuffer.use()
        self.uniforms.set_uniforms({"depth": 0.0} | uniforms)
        for viewport in box if isinstance(box, list) else [box or (0, 0, *target.size)]:
            target.framebuffer.viewport = viewport
            self._render_primitives(point_count)

    def draw(self, target: RenderTarget, point_count: int = 0) -> None:
        """As a call, but with the current uniforms, texture units and viewport of `target`."""
        target.framebuffer.use()
        self._render_primitives(point_count)

    def _render_primitives(self, point_count: int) -> None:
        self._vertex_array.render(
            moderngl.POINTS if point_count else moderngl.TRIANGLES, point_count or 3
        )


def count_blocks(size: Sequence[int], block_size: Sequence[int]) -> Size:
    """Return the number of blocks of `block_size` along each axis that cover `size`."""
    return -(-size[0] // block_size[0]), -(-size[1] // block_size[1])
