"""Reads what a decoder draws: one colour for each cell, or an image to compare with a target."""

import numpy as np

from nca_viewer.engine.automaton import Automaton
from nca_viewer.engine.decoder import get_decoder_network, make_decoder_config
from nca_viewer.engine.gl import TextureTarget
from nca_viewer.model.metrics import (
    MIN_MEASURED_ALPHA,
    compute_psnr_on_white,
    count_stray_cells,
    premultiply_image,
)
from nca_viewer.model.model import Model
from nca_viewer.model.rule import RGBA, FloatArray
from nca_viewer.views.renderer import Renderer
from nca_viewer.views.style import Style


def read_cell_colors(automaton: Automaton) -> FloatArray:
    """Return the decoder's RGB (or albedo) at each cell's centre, then the binary alive mask.

    A model without a decoder has its colours in its state, which is returned unchanged.
    """
    model, gpu, state = automaton.model, automaton.gpu, automaton.state
    if not (isinstance(model, Model) and model.rule.decoder):
        return state
    with gpu.make_current():
        surface = TextureTarget(gpu, automaton.grid)
        weights = get_decoder_network(model.rule).upload_weights(gpu, model.decoder_layers)
        color_pass = gpu.get_cached_pass("views/cell_color.frag", make_decoder_config(model.rule))
        color_pass(surface, **weights, **automaton.uniforms)
        colors = surface.read_pixels()
    colors[..., 3] = 1
    colors[~model.rule.get_alive_mask(state)] = 0
    return colors


def measure_decoded_image(automaton: Automaton) -> tuple[float, int]:
    """Return the current state's PSNR in dB, and its number of visible stray cells."""
    model, style = automaton.model, Style("color", transparent=True, show_wind=False)
    assert model.target is not None
    target = premultiply_image(model.target)
    image = premultiply_image(Renderer(automaton).render_image(style, model.target.size))
    cells, target_cells = (
        _make_coverage_state(item, model.target_scale) for item in (image, target)
    )
    return compute_psnr_on_white(image, target), count_stray_cells(cells, target_cells, RGBA)


def _make_coverage_state(image: FloatArray, scale: int) -> FloatArray:
    """Return an RGBA state that is 1 in each cell with a visible pixel in `image`, and else 0."""
    blocks = image[..., 3].reshape(len(image) // scale, scale, -1, scale)
    is_visible = blocks.max(axis=(1, 3)) > MIN_MEASURED_ALPHA
    return np.repeat(is_visible[..., None], 4, -1).astype(np.float32)
