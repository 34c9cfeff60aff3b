import gc
import weakref

import numpy as np
import pytest
from scipy import ndimage

from nca_viewer import NcaError, load_model
from nca_viewer.desktop.launch import LaunchOptions
from nca_viewer.desktop.workspace import Workspace
from nca_viewer.engine.headless import get_headless_context
from nca_viewer.session.player import Player
from nca_viewer.session.wind_demo import start_wind_demo
from nca_viewer.sources import LoadedSource, load_source
from nca_viewer.views.style import Style
from xvfb import wait_until

MAX_FRAMES = 300


def test_failed_load_retains_no_reference_to_the_replaced_simulation(moss):
    workspace = Workspace(LaunchOptions(), LoadedSource([moss]), Style(), get_headless_context())
    player = workspace.player
    simulation_ref = weakref.ref(player.simulation)
    gc.disable()
    try:
        workspace.loader.request_file("nothing.json", None, player.replace_model, "")
        wait_until(lambda: workspace.advance_frame(0) or workspace.notifications.current)
        player.replace_model(LoadedSource([moss]))
        workspace.advance_frame(0)
        assert simulation_ref() is None
    finally:
        gc.enable()


def make_player(model, step_count=200):
    player = Player(LoadedSource([model]), Style(), get_headless_context(), random_seed=1)
    player.simulation.step(step_count)
    player.scheduler.set_step_rate(60)
    player.idle_damage.set_enabled(False)
    return player


def run_frames(player, frame_count):
    for _ in range(frame_count):
        player.advance_frame(0.11)
    return get_alive_mask(player)


def get_alive_mask(player):
    return player.simulation.model.rule.get_alive_mask(player.simulation.state)


@pytest.mark.parametrize("name", ["moss", "portrait", "meadow"])
def test_dead_pattern_is_reseeded_only_with_auto_reseed(name):
    player = make_player(load_model(name), step_count=5)
    player.set_auto_reseed(False)
    player.simulation.damage(0, 0, 1000)
    assert not run_frames(player, 60).any() and player.failure_message
    player.set_auto_reseed(True)
    assert any(run_frames(player, 1).sum() > 50 for _ in range(MAX_FRAMES))


def test_auto_reseed_resets_a_stalled_pattern_but_not_a_regenerating_one(moss):
    player = make_player(moss)
    initial_alive_count = get_alive_mask(player).sum()
    player.simulation.damage(16, 16, 4)
    run_frames(player, 60)
    assert player.simulation.steps > 200
    player.simulation.fire_rate = 0  # Prevents regeneration.
    player.simulation.damage(12, 16, 12)
    assert any(run_frames(player, 1).sum() == 1 for _ in range(MAX_FRAMES))
    player.simulation.fire_rate = 0.5
    assert any(
        abs(run_frames(player, 1).sum() - initial_alive_count) < 10 for _ in range(MAX_FRAMES)
    )


@pytest.mark.slow
@pytest.mark.parametrize("cell", [(30, 4), (1, 30), (45, 16), (16, 16)])
def test_plant_seed_at_any_cell_grows_a_complete_second_pattern(moss, cell):
    player = make_player(moss)
    initial_alive_count = get_alive_mask(player).sum()
    player.editor.plant_seed(cell)
    player.simulation.step(300)
    assert 1.75 * initial_alive_count < get_alive_mask(player).sum() < 2.2 * initial_alive_count
    player.history.undo_edit()
    assert get_alive_mask(player).sum() == initial_alive_count


@pytest.mark.slow
def test_wind_demo_regenerates_the_high_fire_rate_side_first(portrait):
    player = make_player(portrait)
    initial_mask = get_alive_mask(player)
    start_wind_demo(player)
    damage_mask = initial_mask & ~get_alive_mask(player)
    assert player.simulation.wind == 1 and ndimage.label(get_alive_mask(player))[1] >= 2
    player.advance_frame(1)
    assert player.simulation.steps <= 206  # The demo lowers the step rate.
    player.simulation.step(4)
    column_indices, regenerated_mask = damage_mask.nonzero()[1], get_alive_mask(player)[damage_mask]
    lower_quartile, upper_quartile = np.percentile(column_indices, (25, 75))
    assert (
        regenerated_mask[column_indices > upper_quartile].mean()
        > regenerated_mask[column_indices < lower_quartile].mean() + 0.05
    )


def test_clear_cells_leaves_the_grid_empty_until_the_brush_plants_seeds():
    player = make_player(load_model("meadow"), step_count=5)
    player.editor.clear_cells()
    assert not run_frames(player, 60).any() and not player.failure_message
    player.editor.extend_stroke(None, (20, 80))
    player.editor.extend_stroke((20, 80), (200, 80))
    row_indices, column_indices = get_alive_mask(player).nonzero()
    assert (
        len(row_indices) > 10
        and np.ptp(column_indices) > 150
        and np.abs(row_indices - 80).max() < 8
    )


@pytest.mark.slow
def test_stroke_after_pair_with_texture_paints_the_second_texture():
    player = make_player(load_model("leaves"))
    with pytest.raises(NcaError, match="not a texture"):
        player.pair_with_texture(load_model("moss"))
    player.pair_with_texture(load_model("berries"))
    player.editor.brush.set_radius(30)
    player.editor.extend_stroke(None, (64, 64))
    player.simulation.step(300)
    red_minus_green = np.subtract(*player.simulation.state[..., :2].transpose(2, 0, 1))
    assert red_minus_green[44:84, 44:84].mean() > 0.2 and red_minus_green[:24].mean() < -0.1


def test_saved_state_with_extra_seeds_is_not_reset(moss, tmp_path):
    player = make_player(moss)
    player.editor.plant_seed((45, 16))
    player.simulation.step(200)
    player.simulation.save_state(tmp_path / "a.npz")
    player.replace_model(load_source(str(tmp_path / "a.npz")))
    player.scheduler.set_paused(False)
    assert any(
        run_frames(player, 1).sum() < 700 or player.simulation.steps > 600
        for _ in range(MAX_FRAMES)
    )
    assert get_alive_mask(player).sum() > 700


@pytest.mark.parametrize("settle", [True, False])
def test_training_preview_suspends_settling_and_reseeding_until_it_ends(moss, settle):
    player = make_player(moss, step_count=5)
    player.update_style(settle=settle)
    player.begin_training_preview()
    player.simulation.damage(0, 0, 1000)
    assert not run_frames(player, 60).any() and not player.style.settle
    player.end_training_preview()
    assert player.style.settle == settle
    assert any(run_frames(player, 1).any() for _ in range(MAX_FRAMES))
