"""The highlights and particles that visualize the wind."""

import numpy as np
import pytest

from nca_viewer import Simulation
from nca_viewer.views.registry import VIEWS


@pytest.mark.slow
@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("wind", [-1, 1])
def test_wind_highlights_side_with_higher_fire_rate_only_if_enabled(
    portrait, grown_portrait, view, wind
):
    with Simulation(portrait, seed=0) as simulation:
        simulation.state = grown_portrait
        baseline_image = np.asarray(simulation.image(view))
        assert np.array_equal(baseline_image, simulation.image(view, show_wind=False))
        simulation.wind = wind
        assert np.array_equal(baseline_image, simulation.image(view, show_wind=False))
        changed_mask = (baseline_image != np.asarray(simulation.image(view))).any(axis=-1)
        assert np.array_equal(simulation.state, grown_portrait)
    low_side_fraction, high_side_fraction = [
        half.mean() for half in np.array_split(changed_mask, 2, axis=1)
    ][::wind]
    assert 0 < 2 * low_side_fraction < high_side_fraction < 0.2


def test_particles_move_in_wind_direction(moss):
    with Simulation(moss, seed=0) as simulation:
        simulation.damage(16, 16, 99)
        for wind in (-1, 1):
            simulation.wind, frames = wind, []
            for _ in range(2):
                frames.append(np.asarray(simulation.image(transparent=True), float)[..., 3])
                simulation.step(3)
            correlations = {
                shift: np.vdot(np.roll(frames[0], shift, 1), frames[1]) for shift in range(-40, 41)
            }
            assert max(correlations, key=correlations.get) * wind > 5
