"""Settled cells display the target image, and settling never changes the state."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageSequence

import reference
from nca_viewer import Simulation
from support import make_alive_state

SIZE = (636, 356)


@pytest.mark.slow
@settings(max_examples=6)
@given(st.lists(st.integers(1, 45), min_size=1, max_size=4))
def test_settling_is_independent_of_step_batching_and_render_frequency(portrait, step_counts):
    rendered_simulation, unrendered_simulation = (Simulation(portrait, seed=0) for _ in "ab")
    for _ in range(70):
        rendered_simulation.step()
        rendered_simulation.text()
    unrendered_simulation.step(70)
    for simulation in (rendered_simulation, unrendered_simulation):
        simulation.damage(172, 32, 24)
    for step_count in step_counts:
        rendered_simulation.step(step_count)
        rendered_simulation.text()
    unrendered_simulation.step(sum(step_counts))
    assert rendered_simulation.text() == unrendered_simulation.text()


def test_png_equals_last_animation_frame_while_settling(portrait, tmp_path):
    for name in ("a.png", "a.webp"):
        with Simulation(portrait, seed=0) as simulation:
            simulation.render(tmp_path / name, steps=130, damage=[(100, 172, 32, 24)], size=SIZE)
            settled_dots, raw_dots = (
                reference.decode_braille(simulation.text(settle=settle)) for settle in (True, False)
            )
    *_, last_frame = (
        frame.convert("RGB") for frame in ImageSequence.Iterator(Image.open(tmp_path / name))
    )
    assert np.array_equal(last_frame, Image.open(tmp_path / "a.png"))
    target = reference.apply_dither(reference.unpack_dots(portrait.target_state))
    damaged_region = np.s_[110:150, 325:365]
    settled_error_count, raw_error_count = (
        (settled_dots != target)[damaged_region].sum(),
        (raw_dots != target)[damaged_region].sum(),
    )
    assert settled_error_count > raw_error_count / 3, "the damaged region has not settled yet"


@pytest.mark.parametrize("step_count", [3, 20])
def test_restored_state_renders_identically_while_settling(portrait, tmp_path, step_count):
    with Simulation(portrait, seed=0) as simulation:
        simulation.step(150)
        simulation.damage(172, 32, 24)
        simulation.step(step_count)
        simulation.save_state(tmp_path / "a.npz")
        assert Simulation.from_state(tmp_path / "a.npz").text() == simulation.text()


@pytest.mark.slow
def test_settling_displays_target_without_modifying_state(portrait, grown_portrait):
    target = reference.apply_dither(reference.unpack_dots(portrait.target_state))
    with Simulation(portrait, seed=1) as simulation:
        simulation.state = grown_portrait

        def get_error_mask(**style):
            return reference.decode_braille(simulation.text(**style)) != target

        assert get_error_mask().sum() < 20 and get_error_mask(settle=False).sum() > 1000
        assert np.array_equal(simulation.state, grown_portrait)
        simulation.damage(170, 35, radius=12)
        assert not reference.decode_braille(simulation.text())[130:150, 330:350].any()
        for step in range(160):
            simulation.step()
            error_mask = get_error_mask()
            assert error_mask[:, :280].sum() < 20, "dots far from the damage do not change"
            if step == 20:
                assert error_mask[120:160, 320:360].sum() > 20, "regrowth displays the raw state"
        assert error_mask.sum() < 20


def test_stable_cell_with_large_error_does_not_settle(portrait):
    with Simulation(portrait) as simulation:
        simulation.state = make_alive_state(portrait.grid, alive_channel=8)
        assert not reference.decode_braille(simulation.text())[120:140, 320:360].any()


def test_glow_tints_regrown_cells_until_they_settle(portrait):
    def measure_green_excess():
        pixels = np.asarray(simulation.image(size=SIZE), int)[110:150, 325:365]
        return (pixels[..., 1] - pixels[..., 2]).max()

    with Simulation(portrait, seed=0) as simulation:
        simulation.step(150)
        simulation.damage(172, 32, 24)
        simulation.step(18)
        assert measure_green_excess() > 90
        simulation.step(80)
        assert measure_green_excess() < 25


def test_display_modes_render_target_and_amplified_difference(portrait, grown_portrait):
    with Simulation(portrait) as simulation:
        simulation.state = grown_portrait
        state_image, target_image, difference_image = (
            np.asarray(simulation.image("color", size=SIZE, settle=False, shows=display_mode), int)
            for display_mode in ("cells", "photo", "difference")
        )
    face_region = np.s_[90:180, 310:380, 0]
    assert np.array_equal(target_image[face_region], np.asarray(portrait.target)[face_region])
    assert (
        np.abs(
            difference_image[face_region]
            - (4 * np.abs(state_image - target_image)[face_region]).clip(0, 255)
        ).max()
        <= 3
    )
