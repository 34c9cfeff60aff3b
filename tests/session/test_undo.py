"""Paintings and the undo history, across every change of model, weights, grid or panes."""

from collections import deque
from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np
import pytest

from nca_viewer import Simulation, load_model, save_model
from nca_viewer.desktop.controllers.training import TrainingController
from nca_viewer.desktop.launch import LaunchOptions
from nca_viewer.desktop.library.gallery import Gallery
from nca_viewer.desktop.library.recent_files import load_recent_files
from nca_viewer.desktop.workspace import Workspace
from nca_viewer.engine.headless import get_headless_context
from nca_viewer.session.comparisons import compare_views
from nca_viewer.session.history import MAX_UNDO_ENTRIES
from nca_viewer.session.player import Player
from nca_viewer.sources import LoadedSource, load_source
from nca_viewer.views.style import Style
from xvfb import wait_until

GRID = (32, 24)


@pytest.fixture
def workspace(tmp_path):
    options = LaunchOptions(seed=1, grid=GRID, capture_dir=tmp_path)
    workspace = Workspace(options, load_source("leaves"), Style(), get_headless_context())
    workspace.player.simulation.step(5)
    yield workspace
    workspace.close()


@pytest.fixture
def player(workspace):
    return workspace.player


def draw_stroke(player, x=8, y=8):
    """Apply a one-point stroke at (`x`, `y`), and return the previous state."""
    initial_state = player.simulation.state
    player.editor.begin_stroke()
    player.editor.brush.set_radius(3.5)
    player.editor.extend_stroke(None, (x, y))
    return initial_state


def paint_berries(player):
    player.pair_with_texture(load_model("berries"))
    return draw_stroke(player)


def assert_painted(simulation, *centers):
    row_indices, column_indices = np.indices(GRID[::-1])
    expected = np.any(
        [np.hypot(column_indices - x, row_indices - y) < 3.5 for x, y in centers], axis=0
    )
    assert np.array_equal(simulation.state[..., -1], expected)


def test_undo_after_browsing_many_models_restores_the_painting_and_its_strokes(player, moss):
    unpainted_state = paint_berries(player)
    painted_state = player.simulation.state
    for _ in range(MAX_UNDO_ENTRIES + 1):
        player.replace_model(LoadedSource([moss]))
    player.update_style(theme="paper")
    assert player.undo_edit()
    assert np.array_equal(player.simulation.state, painted_state)
    assert player.editor.brush.tools == ["leaves", "berries"] and player.style.theme == "paper"
    assert not player.undo_edit()
    assert np.array_equal(player.simulation.state, unpainted_state)


def test_replacing_an_unedited_model_is_no_undo_step(player, moss):
    player.replace_model(LoadedSource([moss]))
    assert not player.history.can_undo


def test_undo_after_replacing_a_rewound_model_restores_its_latest_state(player, moss):
    player.pair_with_texture(load_model("berries"))
    player.history.advance_time(1)
    draw_stroke(player)
    player.history.rewind_timeline(0)
    player.replace_model(LoadedSource([moss]))
    player.undo_edit()
    assert_painted(player.simulation, (8, 8))


@pytest.mark.parametrize("open_panes", [Player.duplicate_pane, compare_views])
@pytest.mark.parametrize("close_panes", [None, Player.close_active_pane, Player.close_other_panes])
def test_history_is_preserved_when_panes_open_and_close(player, open_panes, close_panes):
    oldest_state = player.simulation.state
    player.history.advance_time(1)
    player.simulation.step(3)
    paint_berries(player)
    draw_stroke(player, 20, 12)
    open_panes(player)
    if close_panes:
        close_panes(player)
    assert not player.undo_edit()
    for simulation in player.pane_group.simulations:
        assert_painted(simulation, (8, 8))
    player.history.rewind_timeline(0)
    for simulation in player.pane_group.simulations:
        assert np.array_equal(simulation.state[..., :12], oldest_state)


def test_undo_reopens_a_closed_pane_that_had_a_painting_of_its_own(player):
    player.duplicate_pane()
    paint_berries(player)
    player.close_active_pane()
    assert player.undo_edit()
    assert [pane.texture_names for pane in player.pane_group.panes] == [[], ["leaves", "berries"]]
    assert_painted(player.pane_group.simulations[1], (8, 8))


def test_undo_reverts_a_stroke_from_before_the_pairing(player):
    undamaged_state = draw_stroke(player)
    player.pair_with_texture(load_model("berries"))
    player.undo_edit()
    assert np.array_equal(
        player.simulation.state, np.pad(undamaged_state, ((0, 0), (0, 0), (0, 4)))
    )


def test_undo_reverts_a_stroke_from_before_the_grid_was_padded(player, moss):
    player.replace_model(LoadedSource([moss]))
    player.simulation.step(100)
    undamaged_state = draw_stroke(player, 16, 16)
    player.editor.plant_seed((45, 16))
    player.undo_edit()
    player.undo_edit()
    state = player.simulation.state
    top, left = np.subtract(state.shape[:2], undamaged_state.shape[:2]) // 2
    assert left > 0 and np.count_nonzero(state) == np.count_nonzero(undamaged_state)
    assert np.array_equal(state[top : -top or None, left:-left], undamaged_state)


def test_swap_weights_keeps_the_painting_and_the_undo_history(player):
    paint_berries(player)
    draw_stroke(player, 20, 12)
    player.swap_weights(load_model("coral"))
    assert player.pane_group.active_pane.texture_names == ["coral", "berries"]
    assert_painted(player.simulation, (8, 8), (20, 12))
    player.undo_edit()
    assert player.pane_group.active_pane.texture_names == ["coral", "berries"]
    assert_painted(player.simulation, (8, 8))


def test_end_of_training_regrows_the_painting_with_the_final_weights(workspace, player, tmp_path):
    paint_berries(player)
    training = TrainingController(workspace, Gallery(tmp_path))
    training.output_path = tmp_path / "trained.json"
    save_model(load_model("coral"), training.output_path)
    training.worker = SimpleNamespace(future=Future(), messages=deque())
    training.worker.future.set_result(None)
    training.poll_workers()
    wait_until(lambda: workspace.loader.deliver_result() or not workspace.loader.is_busy)
    assert (
        player.pane_group.active_pane.texture_names == ["coral", "berries"]
        and player.simulation.steps == 0
    )
    assert_painted(player.simulation, (8, 8))


def test_gallery_without_a_cursor_navigates_from_the_current_entry(tmp_path):
    gallery = Gallery(tmp_path)
    gallery.mark_opened("moss")
    gallery.move_cursor(None)  # As after a pairing, or a file that failed to open.
    assert gallery.get_entry_at_offset(1).source == "meadow"


@pytest.mark.parametrize("removal", ["replace", "close pane", "quit"])
def test_autosave_writes_a_painting_once_when_it_leaves_the_window(
    workspace, player, moss, tmp_path, removal
):
    if removal == "close pane":
        player.duplicate_pane()
    paint_berries(player)
    draw_stroke(player, 20, 12)
    workspace.autosave.sync_paintings()  # The main loop calls this between strokes.
    if removal == "replace":
        player.replace_model(LoadedSource([moss]))
    elif removal == "close pane":
        player.close_active_pane()
    else:
        compare_views(player)
    workspace.close()
    (path,) = tmp_path.iterdir()
    assert_painted(Simulation.from_state(path), (8, 8), (20, 12))
    assert load_recent_files() == [path]


def test_autosave_skips_a_painting_that_is_on_disk(workspace, player, tmp_path):
    paint_berries(player)
    workspace.autosave.sync_paintings()
    workspace.autosave.save_state(player.pane_group.active_pane)
    workspace.save_queue.close()
    workspace.close()
    (path,) = tmp_path.iterdir()
    options = LaunchOptions(capture_dir=tmp_path)
    reopened_workspace = Workspace(options, load_source(str(path)), Style(), get_headless_context())
    reopened_workspace.close()
    assert list(tmp_path.iterdir()) == [path]


def test_autosave_skips_a_pair_with_nothing_painted(workspace, player, tmp_path):
    player.pair_with_texture(load_model("berries"))
    workspace.close()
    assert not list(tmp_path.iterdir())
