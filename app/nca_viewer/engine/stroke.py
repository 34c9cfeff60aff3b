"""Brush strokes, and the edits along them. An edit touches only its stroke's box."""

import math
import reprlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nca_viewer.engine.gl import Box, RenderTarget
from nca_viewer.engine.state_textures import Point, StateTextures, offset_by_margin
from nca_viewer.errors import NcaError, check_range
from nca_viewer.model.rule import FloatArray, Size, make_damage_mask

MAX_COORDINATE = 1_000_000  # In cells. A stroke may lie off the grid, but must be exact in float32.


class Stroke(NamedTuple):
    """The cells within `radius` cell widths of the segment from `start` to `end`."""

    start: Point
    end: Point
    radius: float
    skips_start: bool = False  # Whether `edit_channels` excludes the disc around `start`.

    def get_box(self, grid: Size) -> Box | None:
        """Return a box on `grid` that contains all of these cells, or None if there are none."""
        axes = list(zip(self.start, self.end, grid, strict=True))
        left, top = (max(math.floor(min(start, end) - self.radius), 0) for start, end, _ in axes)
        right, bottom = (
            min(math.ceil(max(start, end) + self.radius) + 1, side) for start, end, side in axes
        )
        return (left, top, right - left, bottom - top) if left < right and top < bottom else None


def check_coordinates(x: float, y: float, names: tuple[str, str] = ("`x`", "`y`")) -> None:
    """Raise `NcaError` unless both are numbers within `MAX_COORDINATE` of 0."""
    for name, value in zip(names, (x, y), strict=True):
        check_range(name, value, -MAX_COORDINATE, MAX_COORDINATE)


def validate_stroke(x: float, y: float, radius: float, to: Point | None) -> Stroke:
    """Return the stroke from (x, y) to `to`, or a disc if `to` is None."""
    try:
        end_x, end_y = (x, y) if to is None else to
    except (TypeError, ValueError):
        raise NcaError(f"`to` must be (x, y), not {reprlib.repr(to)}") from None
    check_coordinates(x, y)
    check_coordinates(end_x, end_y, ("x in `to`", "y in `to`"))
    check_range("`radius`", radius, 0, MAX_COORDINATE)
    return Stroke((x, y), (end_x, end_y), radius)


def erase_stroke(
    textures: StateTextures,
    stroke: Stroke,
    noise_uniforms: dict[str, Any],
    is_pair: bool,
    side: int | None,
) -> None:
    """Reset the cells in `stroke`. `noise_uniforms` has `seed` and `step_index`.

    If `is_pair`, the model is two merged textures, and the cells go to `side` or else keep theirs.
    """
    if not (box := stroke.get_box(textures.grid)):
        return
    config = textures.shader_config
    target: RenderTarget = textures.surface
    if side is not None:
        config = config.with_macros(SIDE=side)
    elif is_pair:  # Keep the last texture, which selects the network.
        target = RenderTarget(textures.gpu.context.framebuffer(textures.surface.textures[:-1]))
    textures.gpu.get_cached_pass("step/erase.frag", config)(
        target,
        offset_by_margin(box),
        stroke=(*stroke.start, *stroke.end),
        radius=stroke.radius,
        noise=textures.rule.noise,
        **noise_uniforms,
    )


def edit_channels(
    textures: StateTextures,
    stroke: Stroke,
    channels: tuple[int, ...],
    map_values: Callable[[FloatArray], np.ndarray],
) -> None:
    """Replace `channels` in `stroke` by the result of `map_values`, on (cells, channels)."""
    if not (box := stroke.get_box(textures.grid)):
        return
    (x, y), (end_x, end_y) = np.subtract([stroke.start, stroke.end], box[:2]).tolist()
    mask = make_damage_mask(textures.rule.layout, box[2:], x, y, stroke.radius, (end_x, end_y))
    if stroke.skips_start:
        mask &= ~make_damage_mask(textures.rule.layout, box[2:], x, y, stroke.radius)
    state, (rows, columns) = textures.read_state(box), mask.nonzero()
    indices = rows[:, None], columns[:, None], np.array(channels, int)
    state[indices] = map_values(state[indices])
    textures.write_state(state, box)
