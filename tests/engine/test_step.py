from dataclasses import replace

import moderngl
import numpy as np
import pytest

import reference
from nca_viewer import Simulation, load_model
from nca_viewer.engine.headless import get_headless_context
from nca_viewer.model.weights import Layer, QuantizedMatrix
from support import (
    ALL_PUBLISHED_MODELS,
    SETTING_CHANGES,
    get_step_pairs,
    load_published_model,
    make_alive_state,
    make_constant_model,
    make_counting_model,
    make_general_case,
    make_random_model,
    make_random_texture,
    read_update_mask,
)


@pytest.mark.slow
@pytest.mark.outside
@pytest.mark.parametrize("name", ALL_PUBLISHED_MODELS)
def test_step_on_published_models_matches_their_states(name, backend):
    model, recorded_steps = load_published_model(name)
    for initial_state, expected_state in get_step_pairs(recorded_steps):
        grid = initial_state.shape[1::-1]
        with Simulation(model, grid=grid, seed=5, backend=backend) as simulation:
            simulation.state, simulation.fire_rate = initial_state, 1
            simulation.step()
            assert np.abs(simulation.state - expected_state).max() < 1e-4

            update_mask = read_update_mask(grid, backend, 5, simulation.steps)
            simulation.state, simulation.fire_rate = initial_state, 0.5
            simulation.step()
            expected_state = reference.compute_step(model, initial_state, update_mask)
            assert np.abs(simulation.state - expected_state).max() < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_step_on_random_rules_matches_the_reference_with_both_shaders(seed, backend):
    model, state = make_general_case(seed)
    angle_degrees, alignment = 25 * seed, ["uniform", "polar", "bipolar"][seed // 4]
    generic_simulation, specialized_simulation = (
        Simulation(model, seed=seed, backend=backend) for _ in "ab"
    )
    specialized_simulation.stepper.specialize_shader()
    for simulation in (generic_simulation, specialized_simulation):
        simulation.state, simulation.rotation, simulation.alignment = (
            state,
            angle_degrees,
            alignment,
        )
        simulation.step(3)
    for step in range(3):
        update_mask = read_update_mask(
            model.grid, backend, seed, step, fire_rate=model.rule.fire_rate
        )
        state = reference.compute_step(model, state, update_mask, angle_degrees, alignment)
    np.testing.assert_allclose(generic_simulation.state, state, atol=1e-4)
    assert (
        specialized_simulation.stepper.is_specialized
        and not generic_simulation.stepper.is_specialized
    )
    assert np.array_equal(specialized_simulation.state, generic_simulation.state)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["moss", "portrait"])
def test_specialization_in_mid_run_is_bit_identical(name, backend):
    generic_simulation, specializing_simulation = (
        Simulation(load_model(name), seed=1, backend=backend) for _ in "ab"
    )
    generic_simulation.stepper.auto_specialize = False
    specializing_simulation.step(20)
    assert not specializing_simulation.stepper.is_specialized
    step_count = 1000 if name == "moss" else 30
    specializing_simulation.step(step_count)
    generic_simulation.step(20 + step_count)
    assert specializing_simulation.stepper.is_specialized and np.array_equal(
        specializing_simulation.state, generic_simulation.state
    )


def test_generic_shader_with_new_weights_of_any_width_is_reused(backend, monkeypatch):
    Simulation(narrow_model := make_random_texture(), backend=backend).step()
    monkeypatch.setattr(moderngl.Context, "program", None)
    if get_headless_context().is_software:  # A GPU's kernels are not cached.
        monkeypatch.setattr(moderngl.Context, "compute_shader", None)
    wide_model = make_random_model(
        replace(narrow_model.rule, hidden=512), (9, 7), np.random.default_rng(1)
    )
    with Simulation(wide_model, backend=backend) as simulation:
        simulation.fire_rate = 1
        simulation.step()
        assert (
            np.abs(
                simulation.state - reference.compute_step(wide_model, np.zeros((7, 9, 12)))
            ).max()
            < 1e-5
        )


def test_rotation_by_90_degrees_maps_sobel_x_to_negated_sobel_y():
    model = make_random_texture()
    identity, sobel_x, sobel_y, laplacian = model.rule.filters
    equivalent_model = replace(
        model, rule=replace(model.rule, filters=(identity, sobel_y.negate(), sobel_x, laplacian))
    )
    rotated_simulation, unrotated_simulation = (
        Simulation(model, seed=1),
        Simulation(equivalent_model, seed=1),
    )
    rotated_simulation.rotation = 90
    rotated_simulation.step(4)
    unrotated_simulation.step(4)
    assert (
        np.abs(rotated_simulation.state - unrotated_simulation.state).max()
        < 1e-5
        < np.abs(unrotated_simulation.state).max()
    )


@pytest.mark.slow
@pytest.mark.parametrize("angle_degrees", [0, 30])
def test_step_on_the_damaged_portrait_matches_the_reference(
    portrait, grown_portrait, backend, angle_degrees
):
    with Simulation(portrait, seed=2, backend=backend) as simulation:
        simulation.state, simulation.rotation, simulation.wind = grown_portrait, angle_degrees, 1
        simulation.damage(170, 30, radius=10)
        expected = reference.compute_step(
            portrait,
            simulation.state,
            read_update_mask(portrait.grid, backend, 2, 0, 1),
            angle_degrees,
        )
        simulation.step()
        assert np.abs(simulation.state - expected).max() < 1e-4


@pytest.mark.parametrize("grid", [(1, 1), (3, 50), (37, 21), (70, 45)])
def test_several_steps_on_irregular_grids_match_the_reference(moss, backend, grid):
    rng = np.random.default_rng(0)
    w1, b1, w2 = (rng.normal(0, 0.2, shape).astype("f4") for shape in ((7, 48), 7, (16, 7)))
    layers = Layer(QuantizedMatrix(w1), b1), Layer(QuantizedMatrix(w2))
    model = replace(moss, rule=replace(moss.rule, hidden=7), layers=layers)
    expected = rng.normal(0, 0.3, (grid[1], grid[0], 16)).astype("f4")
    expected[..., 3] = 0.3 * (rng.random(expected.shape[:2]) < 0.1)
    with Simulation(model, grid=grid, seed=3, backend=backend) as simulation:
        simulation.state = expected
        simulation.step(2)
        simulation.step(11)
        for step in range(13):
            expected = reference.compute_step(
                model, expected, read_update_mask(grid, backend, 3, step)
            )
        np.testing.assert_allclose(simulation.state, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("grid", [(48, 48), (300, 200)])
def test_growth_at_fire_rate_1_advances_one_cell_per_step(backend, grid):
    with Simulation(make_constant_model(channel=3, grid=grid), backend=backend) as simulation:
        simulation.fire_rate = 1
        for step_count in (1, 3, 19):
            simulation.step(step_count)
            assert (simulation.state[..., 3] > 0.1).sum() == (2 * simulation.steps + 1) ** 2
        simulation.step(200)
        assert simulation.state[grid[1] // 2, grid[0] // 2, 3] == 1 + 223


@pytest.mark.parametrize("wind", [-1, 0, 1])
def test_update_mask_under_wind_has_the_specified_column_rates(backend, wind):
    with Simulation(make_constant_model(), grid=(33, 256), seed=1, backend=backend) as simulation:
        simulation.state, simulation.wind = make_alive_state((33, 256)), wind
        simulation.step(200)
        column_fire_rates = simulation.state[..., 15].mean(axis=0) / 200
    assert np.abs(column_fire_rates - (0.5 + 0.4 * wind * np.linspace(-1, 1, 33))).max() < 0.01


def test_update_mask_across_cells_seeds_and_steps_is_uncorrelated():
    mask = read_update_mask((256, 256), "auto", seed=7, step_index=3)
    assert np.array_equal(
        mask[:20, :30], read_update_mask((30, 20), "fragment", seed=7, step_index=3)
    )
    shifted_masks = [
        np.roll(mask, offset, (0, 1)) for offset in ((0, 1), (1, 0), (1, 1), (0, 8), (4, 0))
    ]
    for other_mask in (
        *shifted_masks,
        *(read_update_mask((256, 256), "auto", *key) for key in ((7, 4), (8, 3), (8, 2))),
    ):
        assert abs(np.mean(mask == other_mask) - 0.5) < 0.01


def test_run_with_the_same_seed_is_identical_however_steps_are_batched(moss, backend):
    batched_simulation, stepwise_simulation, other_seed_simulation = (
        Simulation(moss, grid=(64, 64), seed=seed, backend=backend) for seed in (1, 1, 2)
    )
    batched_simulation.step(40)
    for _ in range(40):
        stepwise_simulation.step()
        other_seed_simulation.step()
    assert np.array_equal(batched_simulation.state, stepwise_simulation.state)
    assert not np.array_equal(batched_simulation.state, other_seed_simulation.state)
    batched_simulation.reset()
    batched_simulation.step(40)
    assert np.array_equal(batched_simulation.state, stepwise_simulation.state)


@pytest.mark.parametrize("has_alive_mask", [False, True])
def test_update_mask_after_a_setting_changes_between_steps_follows_it(backend, has_alive_mask):
    model = make_counting_model(has_alive_mask)
    settings = {"seed": 3, "steps": 0, "wind": 0, "fire_rate": 0.5}
    with Simulation(model, seed=3, backend=backend) as simulation:
        simulation.state = make_alive_state(model.grid)
        for changes in SETTING_CHANGES:
            settings |= {"steps": simulation.steps} | changes
            for name, value in changes.items():
                setattr(simulation, name, value)
            expected_mask = read_update_mask(model.grid, "auto", *settings.values())
            previous_counts = simulation.state[..., 15]
            simulation.step()
            assert np.array_equal(simulation.state[..., 15] - previous_counts, expected_mask)


@pytest.mark.parametrize(("has_alive_mask", "expected_count"), [(False, 18), (True, 24)])
def test_eight_fragment_steps_draw_the_documented_pass_count(
    has_alive_mask, expected_count, monkeypatch
):
    with Simulation(make_counting_model(has_alive_mask), backend="fragment") as simulation:
        simulation.step()
        draws = []
        monkeypatch.setattr(moderngl.VertexArray, "render", lambda *_: draws.append(None))
        for _ in range(8):
            simulation.step()
        early_z_count = 8 * simulation.gpu.is_software
    assert len(draws) == expected_count + early_z_count
