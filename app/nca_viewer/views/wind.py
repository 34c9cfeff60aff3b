"""Visualizes the wind with highlights and particles. This affects rendering only."""

from typing import Any

import moderngl

from nca_viewer.engine.automaton import Automaton
from nca_viewer.engine.gl import Box, GLContext, RenderTarget
from nca_viewer.engine.shaders import ShaderConfig
from nca_viewer.views.blending import enable_blending
from nca_viewer.views.registry import VIEWS, View
from nca_viewer.views.style import Style
from nca_viewer.views.themes import Theme, parse_rgb

PARTICLE_COUNT = 36  # At a wind of ±1.
PARTICLE_SIZE_FRACTION = 0.07  # Of the pane's shorter side.
PARTICLE_SIZE_RANGE = 14, 60  # In screen pixels.
PIXEL_HIGHLIGHT = 1, 1, 0.6, 0.45


def is_wind_visible(automaton: Automaton, style: Style, view_name: str) -> bool:
    """Return whether `view_name` has highlights and particles."""
    has_wind = bool(automaton.wind) and not automaton.model.is_static
    return has_wind and style.show_wind and style.shows == "cells" and view_name in VIEWS


def get_highlight_color(view: View, theme: Theme) -> tuple[float, ...]:
    """Return (red, green, blue, strength): a tint for pixel views, or else the accent colour."""
    return PIXEL_HIGHLIGHT if view.site_type == "pixels" else (*parse_rgb(theme.accent), 1)


def draw_particles(
    gpu: GLContext,
    rule_config: ShaderConfig,
    target: RenderTarget,
    box: Box,
    uniforms: dict[str, Any],
) -> None:
    """Blend the particles over `box` of `target`. `uniforms` are the automaton's and style's."""
    min_size, max_size = PARTICLE_SIZE_RANGE
    particle_size = min(max(PARTICLE_SIZE_FRACTION * min(box[2:]), min_size), max_size)
    config = rule_config.with_macros(PARTICLE_COUNT=PARTICLE_COUNT)
    particle_pass = gpu.get_cached_pass("views/particles.frag", config)
    gpu.context.enable(moderngl.PROGRAM_POINT_SIZE)
    target.framebuffer.scissor = box  # Point sprites are not clipped to the viewport.
    with enable_blending(gpu):
        particle_pass(target, box, PARTICLE_COUNT, particle_size=particle_size, **uniforms)
    target.framebuffer.scissor = 0, 0, *target.size
