import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from nca_viewer import NcaError, Simulation
from nca_viewer.model.rule import BRAILLE, RGBA
from support import make_alive_state, make_constant_model, make_random_texture

quarter_multiples = st.integers(-20, 100).map(lambda n: n / 4)


@given(
    quarter_multiples,
    quarter_multiples,
    quarter_multiples.map(abs),
    st.sampled_from([(RGBA, 1), (BRAILLE, 2)]),
)
def test_damage_at_any_position_zeroes_a_disc_in_screen_space(x, y, radius, layout_and_aspect):
    layout, cell_aspect = layout_and_aspect
    with Simulation(make_constant_model(layout=layout), grid=(21, 13)) as simulation:
        simulation.state = np.ones((13, 21, 16))
        simulation.damage(x, y, radius)
        row_indices, column_indices = np.indices((13, 21))
        undamaged_mask = np.hypot(column_indices - x, (row_indices - y) * cell_aspect) > radius
        assert np.array_equal(simulation.state, np.repeat(undamaged_mask[..., None], 16, axis=2))


def test_damage_along_a_segment_leaves_no_gaps():
    with Simulation(make_constant_model(), grid=(40, 9)) as simulation:
        simulation.state = make_alive_state((40, 9))
        simulation.damage(2, 4, 1, to=(37, 4))
        assert not simulation.state[3:6, 2:38].any()
        assert simulation.state[[2, 6], :, 3].all()


def test_plant_at_a_fractional_position_writes_the_seed_cell(moss, portrait):
    with Simulation(moss) as simulation:
        simulation.plant(2.4, 29.6)
        assert np.argwhere(simulation.state.any(axis=2)).tolist() == [[16, 16], [30, 2]]
        assert simulation.cell(2, 30).tolist() == [0] * 3 + [1] * 13
        assert simulation.cell(15.6, 15.6)[3] == 1
    with Simulation(portrait) as simulation:
        assert simulation.cell(*portrait.seeds[0]).tolist() == [0] * 8 + [1] * 8


@pytest.mark.parametrize(
    ("invalid_call", "expected_message"),
    [
        (lambda s: setattr(s, "wind", float("nan")), "wind"),
        (lambda s: setattr(s, "fire_rate", 2), "fire.rate"),
        (lambda s: setattr(s, "state", np.zeros((3, 3, 16))), "shape"),
        (lambda s: setattr(s, "state", s.state + np.inf), "infinite"),
        (lambda s: setattr(s, "seed", -1), "seed"),
        (lambda s: setattr(s, "wind", "north"), "wind`? must be a number"),
        (lambda s: s.cell(31.6, 0), "outside"),
        (lambda s: s.step(1.5), "must be an integer"),
        (lambda s: s.step(-1), "steps"),
        (lambda s: s.plant(32, 0), "outside"),
        (lambda s: s.damage(1, 1, -2), "radius"),
        (lambda s: s.damage(1, 1, 2, side=1), "`side` needs a merged pair"),
        (lambda s: s.damage(1, 1, 2, to=(3,)), r"`to` must be \(x, y\)"),
        (lambda s: s.add_noise(1, 1, 2, 0, to=3), r"`to` must be \(x, y\)"),
        (lambda s: s.render("-", damage=(0, 1, 1, 2)), "`damage` must be a list"),
        (lambda s: s.render("-", damage=[(0, 1, 1, 2), ("0", 1, 1, 2)]), "step in `damage`"),
        (lambda s: s.image("oil"), "unknown `view`"),
        (lambda s: s.image(size=(0, 5)), "width"),
        (lambda s: s.close() or s.step(), "closed"),
    ],
)
def test_simulation_with_an_invalid_argument_raises_an_error_that_names_it(
    moss, invalid_call, expected_message
):
    with Simulation(moss) as simulation, pytest.raises(NcaError, match=expected_message):
        invalid_call(simulation)


def test_simulation_on_several_threads_gives_identical_states(moss):
    def run_simulation(_):
        with Simulation(moss, seed=4) as simulation:
            for _ in range(30):
                simulation.step()
            return simulation.state

    with ThreadPoolExecutor(3) as executor:
        assert all(
            np.array_equal(state, run_simulation(0))
            for state in executor.map(run_simulation, range(3))
        )


def test_reset_and_damage_with_a_noisy_rule_write_uniform_noise():
    with Simulation(make_random_texture((64, 64), noise=0.25, channels=10), seed=1) as simulation:
        initial_state = simulation.state
        assert initial_state.shape == (64, 64, 10) and np.abs(initial_state).max() <= 0.125
        assert initial_state.std(axis=(0, 1)) == pytest.approx([0.25 / 12**0.5] * 10, rel=0.05)
        assert np.abs(np.corrcoef(initial_state.reshape(-1, 10).T) - np.eye(10)).max() < 0.06
        simulation.state = np.ones_like(initial_state)
        simulation.damage(30, 30, 9)
        assert 0.05 < simulation.state[25:35, 25:35].std() < 0.1 and simulation.state[0].all()
        simulation.reset()
        assert np.array_equal(simulation.state, initial_state)
        with pytest.raises(NcaError, match="no seeds"):
            simulation.plant(3, 3)


def test_repr_of_a_model_or_simulation_gives_its_text_and_image(moss):
    with Simulation(moss) as simulation:
        simulation.step(2)
        assert repr(simulation) == "<Simulation of 'moss': 32×32, step 2>"
        assert repr(moss) == "<Model 'moss': moss, 32×32>"
        initial_image, grown_image = (
            np.asarray(Image.open(io.BytesIO(x._repr_png_()))) for x in (simulation, moss)
        )
    assert (initial_image[..., 1] > 50).mean() < 0.05 and (grown_image[..., 1] > 50).mean() > 0.3


def test_state_of_a_grid_with_several_read_bands_round_trips(moss):
    state = np.random.default_rng(0).random((451, 333, 16), np.float32)
    with Simulation(moss, grid=(333, 451)) as simulation:
        simulation.state = state
        assert np.array_equal(simulation.state, state)
