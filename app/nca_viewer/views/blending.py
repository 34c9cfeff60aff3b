"""Compositing over a render target's existing pixels."""

from collections.abc import Iterator
from contextlib import contextmanager

import moderngl

from nca_viewer.engine.gl import GLContext


@contextmanager
def enable_blending(gpu: GLContext) -> Iterator[None]:
    """Within the block, every pass composites its premultiplied output over its target."""
    gpu.context.enable(moderngl.BLEND)
    gpu.context.blend_func = moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA
    try:
        yield
    finally:
        gpu.context.disable(moderngl.BLEND)
