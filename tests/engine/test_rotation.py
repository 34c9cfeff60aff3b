from dataclasses import replace

import numpy as np
import pytest

from nca_viewer import Simulation
from nca_viewer.model.weights import Layer, QuantizedMatrix
from support import make_random_texture


def make_position_readout_model():
    """Return a model whose step adds 2 + the y ramp to channel 0, and 2 + the x ramp to 1."""
    w1, w2 = np.eye(2, 50, 48, dtype="f4"), np.eye(12, 2, dtype="f4")
    layers = Layer(QuantizedMatrix(w1), np.full(2, 2, "f4")), Layer(QuantizedMatrix(w2))
    return replace(make_random_texture((4, 2), hidden=2, ramps=True, fire_rate=1), layers=layers)


@pytest.mark.parametrize("alignment", ["uniform", "polar"])
def test_position_ramps_under_rotation_match_dyncas_player(alignment, backend):
    x, y = np.meshgrid([-0.75, -0.25, 0.25, 0.75], [-0.5, 0.5])
    with Simulation(make_position_readout_model(), backend=backend) as simulation:
        for angle_degrees, expected in ((0, (y, x)), (90, (x, -y)), (180, (-y, -x))):
            simulation.rotation, simulation.alignment = angle_degrees, alignment
            simulation.reset()
            simulation.step()
            assert np.allclose(simulation.state[..., :2] - 2, np.dstack(expected), atol=1e-6)


def test_step_with_ramps_at_90_degrees_rotates_the_whole_state(backend):
    model, states = make_random_texture((9, 9), ramps=True, edge="repeat", fire_rate=1), []
    for angle_degrees in (0, 90):
        with Simulation(model, backend=backend) as simulation:
            simulation.rotation = angle_degrees
            simulation.step(4)
            states.append(simulation.state)
    assert np.allclose(np.rot90(states[0]), states[1], atol=1e-4)
