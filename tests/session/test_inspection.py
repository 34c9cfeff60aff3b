"""The pinned cell, the channel tools, seed markers and the three experiments, in a player."""

import numpy as np
import pytest

from nca_viewer import Decoder, load_model
from nca_viewer.desktop.capture.recorder import Recorder
from nca_viewer.desktop.capture.save_queue import SaveQueue
from nca_viewer.desktop.notifications import NotificationQueue
from nca_viewer.desktop.viewport.canvas import Canvas
from nca_viewer.engine.headless import get_headless_context
from nca_viewer.formats.bundled import EXPERIMENT_NAMES
from nca_viewer.session.channel_brush import NOISE_TOOL, SET_TOOL, ZERO_TOOL
from nca_viewer.session.comparisons import compare_models
from nca_viewer.session.player import Player
from nca_viewer.sources import LoadedSource, load_source
from nca_viewer.views.style import Style
from support import make_random_texture, read_video
from xvfb import wait_until


@pytest.fixture
def player(moss):
    return Player(LoadedSource([moss]), Style(), get_headless_context(), random_seed=1)


def draw_stroke(player, *cells):
    player.editor.begin_stroke()
    for start, end in zip((None, *cells), cells, strict=False):
        player.editor.extend_stroke(start, end)


@pytest.mark.parametrize("tool, expected", [(ZERO_TOOL, 0), (SET_TOOL, -0.75)])
def test_channel_stroke_edits_every_pane_that_has_the_channel_and_is_one_undo_step(
    player, tool, expected
):
    player.add_pane(LoadedSource([make_random_texture(channels=8, noise=1)]))
    player.simulation.step(20)
    simulations, brush = player.pane_group.simulations, player.editor.channel_brush
    states = [simulation.state for simulation in simulations]
    for channel in (5, 12):
        brush.toggle_channel(channel)
    brush.select_tool(tool)
    brush.set_amounts(value=-0.75, noise_scale=1)
    draw_stroke(player, (12, 14), (16, 14), (20, 14))
    for simulation, state, channels in zip(simulations, states, ([5, 12], [5]), strict=True):
        assert (simulation.state != state).any(axis=(0, 1)).nonzero()[0].tolist() == channels
        assert (simulation.state[14, 12:21, channels] == expected).all()
    player.undo_edit()
    for simulation, state in zip(simulations, states, strict=True):
        assert np.array_equal(simulation.state, state)


def test_noise_stroke_of_many_short_segments_has_the_chosen_strength(player):
    player.editor.channel_brush.toggle_channel(0)
    player.editor.channel_brush.select_tool(NOISE_TOOL)
    player.editor.brush.set_radius(9)
    draw_stroke(player, *[(x / 4, 16) for x in range(128)])
    assert player.simulation.state[8:25, :, 0].std() == pytest.approx(0.5, 0.1)


def test_stroke_damages_again_once_no_channel_is_chosen(player):
    player.editor.channel_brush.toggle_channel(0)
    player.editor.channel_brush.select_tool(SET_TOOL)
    player.editor.channel_brush.toggle_channel(0)
    draw_stroke(player, (16, 16))
    assert not player.simulation.state.any()


def test_hold_applies_to_the_active_pane_and_is_undone_and_rewound(player):
    player.advance_frame(0.5)
    player.duplicate_pane()
    state = player.simulation.state
    player.editor.hold_channels([6])
    assert player.pane_group.format_labels() == ["A   moss", "B   moss  ·  channel 6 held at 0"]
    player.advance_frame(0.5)
    assert [item.state[..., 6].any() for item in player.pane_group.simulations] == [True, False]
    player.rewind_to(0)
    assert player.simulation.held_channels == () and player.simulation.state[..., 6].any()
    player.history.return_to_present()
    assert player.simulation.held_channels == (6,)
    player.undo_edit()
    assert player.simulation.held_channels == ()
    assert np.array_equal(player.simulation.state, state)


def test_held_alive_channel_reports_the_failure_instead_of_reseeding(player):
    player.editor.hold_channels([3])
    for _ in range(3):
        player.advance_frame(1)
    assert player.failure_message == "It has died out." and len(player.history.undo_stack) == 1


def test_another_texture_of_the_same_rule_holds_no_channels(player):
    player.replace_model(LoadedSource([make_random_texture()]))
    player.editor.hold_channels([2])
    player.replace_model(LoadedSource([make_random_texture()]))
    assert player.simulation.held_channels == ()


def test_pinned_cell_follows_steps_settings_panes_and_a_smaller_model(player):
    inspector = player.inspector
    inspector.pin_cell((40, 3))
    assert not inspector.is_open
    player.duplicate_pane()
    inspector.pin_cell((16.6, 15.8))
    assert [pane.pinned_cell for pane in player.pane_group.panes] == [(17, 16)] * 2
    for _ in range(6):
        expected = inspector.get_trace().step.next_state
        player.step_once()
        np.testing.assert_allclose(inspector.get_trace().state, expected, atol=1e-5)
    player.simulation.fire_rate = 1
    assert inspector.get_trace().step.fires and expected.any()
    player.replace_model(LoadedSource([make_random_texture(grid=(8, 6))]))
    assert inspector.is_open and inspector.get_trace().cell == (4, 3)


def test_seed_markers_fade_with_age_and_vanish_with_their_seed(player):
    def get_opacities():
        return player.pane_group.active_pane.seed_markers.get_opacities()

    assert get_opacities() == {(16, 16): 1}
    player.simulation.step(3)
    assert get_opacities() == {(16, 16): 0.5}
    player.simulation.step(3)
    assert get_opacities() == {}
    player.editor.plant_seed((2, 2))
    ((x, y),) = get_opacities()
    assert np.array_equal(player.simulation.cell(x, y), load_model("moss").rule.make_seed_cell())
    player.undo_edit()
    assert get_opacities() == {}


def test_compare_models_replaces_all_panes_with_default_settings(player):
    player.duplicate_pane()
    player.simulation.wind = 1
    player.update_style(view="channels")
    player.pause()
    compare_models(player, [load_source(name) for name in EXPERIMENT_NAMES])
    assert player.pane_group.format_labels() == [
        "A   growing",
        "B   persistent",
        "C   regenerating",
    ]
    assert player.is_running and player.style.view is None and player.simulation.wind == 0
    assert len({simulation.seed for simulation in player.pane_group.simulations}) == 1


def test_canvas_resize_keeps_the_zoom_and_the_cell_at_the_center(player):
    with get_headless_context().make_current():
        canvas = Canvas(get_headless_context(), player.pane_group)
        canvas.update_layout((900, 800))
        canvas.zoom_viewports(3, (200, 300))
        center_cell = canvas.get_cell_at((450, 400), canvas.viewports[0])
        canvas.update_layout((900, 400))
    assert canvas.user_camera.scale == 3
    assert canvas.get_cell_at((450, 200), canvas.viewports[0]) == pytest.approx(center_cell)


@pytest.mark.parametrize("zoom", [1, 3])
@pytest.mark.parametrize("pixel", [(5, 5), (400, 60), (450, 400), (890, 790)])
def test_canvas_shrunk_for_the_diagram_still_shows_the_pinned_cell(player, pixel, zoom):
    player.replace_model(LoadedSource([make_random_texture(grid=(90, 80))]))
    pane = player.pane_group.active_pane
    with get_headless_context().make_current():
        canvas = Canvas(get_headless_context(), player.pane_group)
        canvas.update_layout((900, 800))
        canvas.zoom_viewports(zoom, (300, 300))
        initial_camera = canvas.get_camera(pane)
        player.inspector.pin_cell(canvas.get_cell_at(pixel, canvas.viewports[0]))
        canvas.update_layout((900, 440), reveals_pinned_cell=True)
        x, y = canvas.get_cell_pixel(pane, pane.pinned_cell)
        assert 5 <= x <= 895 and 5 <= y <= 435
        (left, top), (right, bottom) = canvas.get_grid_corners(pane)
        assert left <= 0 and top <= 0 and right >= 900 and bottom >= 440
        canvas.update_layout((900, 800))
    assert zoom > 1 or canvas.get_camera(pane) == initial_camera


@pytest.mark.parametrize("decoder", [None, Decoder("rgb", 6)])
@pytest.mark.parametrize("view", ["color", "braille"])
def test_firing_overlay_changes_only_the_cells_that_fire_in_the_next_step(player, view, decoder):
    player.replace_model(LoadedSource([make_random_texture(grid=(130, 20), decoder=decoder)]))
    player.update_style(view=view)
    with get_headless_context().make_current():
        canvas, frames = Canvas(get_headless_context(), player.pane_group), []
        canvas.update_layout((1040, 160))
        for shows_firing, step_count in (True, 1), (True, 1), (True, 1), (False, 0):
            player.simulation.step(step_count)
            canvas.show_firing = shows_firing
            canvas.render_viewports()
            frames.append(canvas.surface.read_pixels())
    state = player.simulation.state
    player.step_once()
    expected_mask = (player.simulation.state != state).any(axis=2)
    changed_mask = (frames[-1] != frames[-2]).reshape(20, 8, 130, 8, 4).any(axis=(1, 3, 4))
    assert np.array_equal(changed_mask, expected_mask)


def test_recording_while_paused_has_a_frame_for_each_channel_edit(player, tmp_path):
    player.simulation.step(40)
    player.pause()
    save_queue = SaveQueue(tmp_path, NotificationQueue())
    with get_headless_context().make_current():
        canvas, expected_frames = Canvas(get_headless_context(), player.pane_group), []
        recorder = Recorder(player, canvas, save_queue)
        recorder.suffix = ".webp"
        canvas.update_layout((96, 96))
        player.update_style(view="color")
        player.editor.channel_brush.toggle_channel(0)
        player.editor.channel_brush.select_tool(SET_TOOL)
        for edit in (
            recorder.toggle_recording,
            lambda: draw_stroke(player, (12, 14), (20, 14)),
            lambda: player.editor.hold_channels([1]),
        ):
            canvas.render_viewports()
            edit()
            canvas.render_viewports()
            expected_frames.append(canvas.surface.read_pixels()[..., :3])
            wait_until(
                lambda: recorder.capture_frame() or recorder._captured_revision == canvas.revision
            )
    recorder.stop_recording()
    save_queue.close()
    assert np.array_equal(read_video(*tmp_path.glob("*.webp"))[0], expected_frames)
