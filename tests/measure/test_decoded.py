from dataclasses import replace

import numpy as np
import pytest

import reference
from nca_viewer import Decoder, Simulation, evaluate
from nca_viewer.measure.decoded import read_cell_colors
from nca_viewer.model.weights import Layer, QuantizedMatrix
from support import make_general_case, make_random_texture


@pytest.mark.parametrize("seed", [seed for seed in range(12) if seed != 7])  # 7 has no decoder.
def test_read_cell_colors_matches_the_reference_on_alive_cells(seed):
    model, state = make_general_case(seed)
    with Simulation(model) as simulation:
        simulation.state = state
        colors = read_cell_colors(simulation)
    alive_mask = model.rule.get_alive_mask(state)
    expected = reference.decode_state(model, state, 1)[..., :3] * alive_mask[..., None]
    assert np.abs(colors[..., :3] - expected).max() < 1e-5
    assert np.array_equal(colors[..., 3], alive_mask)


def test_evaluate_measures_the_decoded_pixels_of_a_texture_between_its_cell_centers():
    """The decoder draws 0.2 + 0.2 sin πu: its mean is 0.2, and it is 0.2 at every cell's centre."""

    def make_constant_layer(shape, bias):
        return Layer(QuantizedMatrix(np.zeros(shape, "f4")), np.full(shape[0], bias, "f4"))

    model = make_random_texture(grid=(4, 4), decoder=Decoder("rgb", hidden=1, position="ramps"))
    sine_layer = Layer(QuantizedMatrix(np.pi * np.eye(1, 14, 1, "f4")))
    output_layer = Layer(QuantizedMatrix(np.full((3, 1), 0.2, "f4")), np.full(3, 0.2, "f4"))
    model = replace(
        model,
        layers=(model.layers[0], make_constant_layer((12, 5), 0)),
        decoder_layers=(sine_layer, output_layer),
    )
    metrics = evaluate(model, steps=1)
    assert metrics["brightness_grown"] == pytest.approx(0.2, abs=0.002)
    assert metrics["contrast_grown"] == pytest.approx(0.2 / 2**0.5, abs=0.002)
