"""A step function in a workspace: slow calls, failures, undo, panes and saved files."""

import threading
from contextlib import ExitStack, closing

import numpy as np
import pytest
import torch
from PIL import Image

from nca_viewer import NcaError
from nca_viewer.desktop.controllers.capture import CaptureController
from nca_viewer.desktop.controllers.web_export import WebExportController
from nca_viewer.desktop.launch import LaunchOptions
from nca_viewer.desktop.viewport.canvas import Canvas
from nca_viewer.desktop.workspace import Workspace
from nca_viewer.engine.headless import get_headless_context
from nca_viewer.session.channel_brush import SET_TOOL
from nca_viewer.session.wind_demo import start_wind_demo
from nca_viewer.sources import LoadedSource
from nca_viewer.views.style import Style
from xvfb import wait_until

INITIAL_STATE = np.full((12, 16), 0.1)


class GatedIncrement:
    """A step function that adds 1, and blocks until the test releases each call."""

    def __init__(self):
        self.gate, self.call_count = threading.Semaphore(0), 0

    def __call__(self, state):
        self.call_count += 1
        assert self.gate.acquire(timeout=60)
        return state + 1


@pytest.fixture
def open_workspace(make_source, tmp_path):
    with ExitStack() as stack:

        def open_function(function, state=INITIAL_STATE):
            options, source = LaunchOptions(capture_dir=tmp_path), make_source(function, state)
            workspace = Workspace(options, source, Style(), get_headless_context())
            return stack.enter_context(closing(workspace))

        yield open_function


def finish_steps(player):
    wait_until(lambda: player.advance_frame(0) or not player.is_busy)


def draw_stroke(player):
    player.editor.begin_stroke()
    player.editor.brush.set_radius(0.8)
    player.editor.extend_stroke(None, (3, 2))


def test_frames_and_strokes_continue_during_a_call_and_apply_to_its_result(open_workspace):
    player = open_workspace(function := GatedIncrement()).player
    for _ in range(5):
        player.advance_frame(0.1)
    draw_stroke(player)
    player.step_once()  # It is ignored during a call.
    assert player.is_busy and player.simulation.cell(3, 2) == 0

    function.gate.release()
    finish_steps(player)
    expected = INITIAL_STATE + 1
    expected[2, 3] = 0
    assert np.array_equal(player.simulation.read_array(), expected)
    assert (function.call_count, player.simulation.steps) == (1, 1)


def test_reset_during_a_call_discards_its_result(open_workspace):
    player = open_workspace(function := GatedIncrement()).player
    player.step_once()
    wait_until(lambda: function.call_count)
    draw_stroke(player)
    player.reset()
    player.step_once()
    function.gate.release(2)
    finish_steps(player)
    assert np.array_equal(player.simulation.read_array(), INITIAL_STATE + 1)
    assert player.simulation.steps == 1


def test_faster_pane_waits_for_a_slow_function(open_workspace, moss):
    player = open_workspace(function := GatedIncrement()).player
    moss_pane = player.add_pane(LoadedSource([moss]))
    for _ in range(5):
        player.advance_frame(0.1)
    player.pause()
    function.gate.release()
    finish_steps(player)
    assert (player.simulation.steps, moss_pane.simulation.steps) == (1, 1)


def test_wind_demo_in_a_models_pane_gives_a_function_no_wind(open_workspace, moss):
    player = open_workspace(abs).player
    player.select_pane(player.add_pane(LoadedSource([moss])))
    start_wind_demo(player)
    assert [simulation.wind for simulation in player.pane_group.simulations] == [0, 1]


def test_failure_pauses_with_one_message_until_a_retry_succeeds(open_workspace):
    divisors = [0]

    def divide_state(state):
        return state * (1 / divisors[0])

    workspace = open_workspace(divide_state)
    player = workspace.player
    wait_until(lambda: workspace.advance_frame(0.1) or player.scheduler.is_paused)
    assert player.step_error == "At step 1, divide_state raised ZeroDivisionError: division by zero"
    assert not (workspace.notifications.current or player.failure_message)

    divisors[0] = 1
    player.toggle_pause()
    wait_until(lambda: workspace.advance_frame(0.1) or player.simulation.steps)
    assert player.is_running and not player.step_error


def test_undo_and_a_duplicated_pane_keep_the_exact_state(open_workspace):
    player = open_workspace(np.sqrt).player
    player.step_once()
    finish_steps(player)
    player.duplicate_pane()
    draw_stroke(player)
    simulations = player.pane_group.simulations
    assert [simulation.read_array()[2, 3] for simulation in simulations] == [0, 0]
    player.undo_edit()
    for simulation in simulations:
        assert np.array_equal(simulation.read_array(), np.sqrt(INITIAL_STATE))


@pytest.mark.parametrize("convert_type", [np.array, torch.tensor], ids=["numpy", "torch"])
def test_held_channel_is_zero_in_every_call_until_undone(open_workspace, convert_type):
    received_cells = []

    def increment_state(state):
        received_cells.append(state[:, 0, 0].tolist())
        return state + 1

    player = open_workspace(increment_state, convert_type(np.full((2, 6, 6), 0.1))).player
    player.editor.hold_channels([1])
    player.simulation.step(2)
    finish_steps(player)
    player.simulation.reset()
    player.step_once()
    finish_steps(player)
    player.undo_edit()
    player.simulation.step(2)
    finish_steps(player)
    assert received_cells == [[0.1, 0], [1.1, 0], [0.1, 0], [0.1, 0.1], [1.1, 1.1]]


def test_channel_brush_draws_cells_in_a_bool_state(open_workspace):
    player = open_workspace(abs, np.zeros((12, 16), bool)).player
    player.editor.channel_brush.toggle_channel(0)
    player.editor.channel_brush.select_tool(SET_TOOL)
    draw_stroke(player)
    assert np.argwhere(player.simulation.read_array()).tolist() == [[2, 3]]


def test_undo_restores_a_scripts_model_that_the_gallery_replaced(open_workspace, moss):
    player = open_workspace(abs).player
    script_pane = player.pane_group.active_pane
    script_pane.mark_from_script()
    player.replace_model(LoadedSource([moss]))
    player.undo_edit()
    assert player.pane_group.panes == [script_pane]


@pytest.mark.slow
def test_capture_of_a_function_saves_only_images_and_the_exact_array(open_workspace, tmp_path):
    state = np.zeros((1, 3, 12, 16))
    state[0, 0] = 1 - 1e-12
    workspace = open_workspace(lambda state: state, state)  # A lambda cannot be pickled.
    with (gpu := get_headless_context()).make_current():
        captures = CaptureController(workspace, Canvas(gpu, workspace.player.pane_group))
    with pytest.raises(NcaError, match="lambda is a Python function"):
        captures.save_looping_animation(".gif")
    with pytest.raises(NcaError, match="lambda is a Python function"):
        WebExportController(workspace).start_export()
    captures.save_image(".png")
    captures.save_state()
    draw_stroke(workspace.player)
    workspace.close()

    array_path, image_path = sorted(tmp_path.iterdir(), key=lambda path: path.suffix)
    assert np.array_equal(np.load(array_path), state)
    assert Image.open(image_path).convert("RGB").getcolors() == [(1280 * 960, (255, 0, 0))]
