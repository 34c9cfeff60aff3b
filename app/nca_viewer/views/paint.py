"""Rasterizes a view's marks as squares, round dots or glyphs, with glsl/views/paint.frag."""

from dataclasses import dataclass
from typing import Any

import moderngl

from nca_viewer.engine.gl import Box, GLContext, TextureTarget
from nca_viewer.engine.shaders import ShaderConfig
from nca_viewer.engine.state_textures import Point
from nca_viewer.views.camera import Camera
from nca_viewer.views.registry import Lattice, View


@dataclass(frozen=True)
class Placement:
    """The position of a lattice on a render target, in pixels."""

    origin: Point  # Of the first site's top left corner.
    pitch: Point  # From one site to the next.

    @classmethod
    def from_camera(cls, lattice: Lattice, camera: Camera, box: Box) -> "Placement":
        """Place `lattice` by `camera`, which is relative to the corner of `box`."""
        # Rounding keeps a pitch integral if it is so but for floating-point error.
        pitch_x, pitch_y = (round(side * camera.scale, 9) for side in lattice.site_size)
        left = box[0] + camera.origin[0] + lattice.origin[0] * pitch_x
        top = box[1] + camera.origin[1] + lattice.origin[1] * pitch_y
        return cls((left, top), (pitch_x, pitch_y))

    @property
    def is_pixel_aligned(self) -> bool:
        return all(float(value).is_integer() for value in (*self.pitch, *self.origin))


def get_paint_source(view: View, is_minified: bool, is_pixel_aligned: bool) -> ShaderConfig:
    """Configure paint.frag.

    `is_minified` means that marks are too small to resolve, and `is_pixel_aligned` that site
    boundaries coincide with screen pixel boundaries.
    """
    shape_include = '#include "views/dot.glsl"\n' if view.is_round else ""
    config = ShaderConfig().with_include("mark_shape.glsl", shape_include)
    return config.with_macros(
        GLYPHS=int(view.site_type == "characters"),
        ROUND=int(view.is_round),
        MINIFIED=int(is_minified),
        PIXEL_ALIGNED=int(is_pixel_aligned),
    )


def paint_marks(
    gpu: GLContext,
    target: TextureTarget,
    boxes: list[Box],
    marks: TextureTarget,
    view: View,
    placement: Placement,
    is_decoded: bool,
    **uniforms: Any,
) -> None:
    """Draw `marks`, a surface of `MarksPass`, into `boxes` of `target`.

    The GL context must be current.
    """
    mark_texture, coverage_texture = marks.textures
    is_aligned, pitch = placement.is_pixel_aligned, placement.pitch[0]
    min_pitch = {"pixels": 1, "dots": 1 if is_aligned else 2, "characters": 4}[view.site_type]
    if is_minified := pitch < min_pitch:
        coverage_texture.build_mipmaps()
    is_smooth = is_decoded and view.site_type == "pixels"
    is_interpolated = not is_aligned or (is_smooth and pitch > 1)  # A magnified draft.
    mark_texture.filter = (moderngl.LINEAR if is_interpolated else moderngl.NEAREST,) * 2
    config = get_paint_source(view, is_minified, is_aligned)
    if is_smooth:
        config = config.with_macros(SMOOTH=1)
    gpu.get_cached_pass("views/paint.frag", config)(
        target,
        boxes,
        mark_texture=mark_texture,
        coverage_texture=coverage_texture,
        origin=placement.origin,
        pitch=placement.pitch,
        **uniforms,
    )
