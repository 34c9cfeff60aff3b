import numpy as np
import pytest

from nca_viewer import NcaError, Simulation, load_model
from nca_viewer.desktop.launch import LaunchOptions
from nca_viewer.desktop.viewport.canvas import Canvas
from nca_viewer.engine.headless import get_headless_context
from nca_viewer.session.comparisons import compare_views
from nca_viewer.session.player import Player
from nca_viewer.sources import LoadedSource
from nca_viewer.views.style import Style


@pytest.fixture
def open_comparison():
    def create_player(first_model_name, *other_model_names):
        player = Player(
            LoadedSource([load_model(first_model_name)]), Style(), get_headless_context()
        )
        for name in other_model_names:
            player.add_pane(LoadedSource([load_model(name)]))
        with get_headless_context().make_current():
            canvas = Canvas(get_headless_context(), player.pane_group)
        render_viewports(canvas)
        return player, canvas

    return create_player


def render_viewports(canvas):
    with get_headless_context().make_current():
        canvas.update_layout((976, 800))
        canvas.render_viewports()
        pixels = canvas.surface.read_pixels()[..., :3].astype(int)
    return [
        pixels[y : y + height, x : x + width]
        for x, y, width, height in (viewport.box for viewport in canvas.viewports)
    ]


def run_steps(player, step_count=200):
    for simulation in player.pane_group.simulations:
        simulation.step(step_count)


def test_pane_in_a_comparison_matches_a_standalone_simulation(open_comparison, moss):
    player, _ = open_comparison("moss", "moss", "moss")
    first_simulation, second_simulation, third_simulation = player.pane_group.simulations
    third_simulation.wind = 1
    for _ in range(20):
        player.advance_frame(0.1)
    player.step_once()
    assert first_simulation.steps == second_simulation.steps == third_simulation.steps > 20
    assert np.array_equal(first_simulation.state, second_simulation.state)
    with Simulation(moss, seed=first_simulation.seed) as standalone_simulation:
        standalone_simulation.wind = 1
        standalone_simulation.step(first_simulation.steps)
        np.testing.assert_allclose(third_simulation.state, standalone_simulation.state, atol=1e-3)
    assert player.pane_group.format_labels()[1:] == [
        "B   moss  ·  no wind",
        "C   moss  ·  wind +1.00",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("active_index", range(4))
def test_stroke_damages_the_same_screen_position_in_every_pane(open_comparison, active_index):
    player, canvas = open_comparison("moss", "parrot", "portrait", "coral")
    run_steps(player)
    player.update_style(settle=False)
    player.select_pane(player.pane_group.panes[active_index])
    canvas.zoom_viewports(1.5, (240, 200))
    initial_images, (left, top, *_) = render_viewports(canvas), canvas.viewports[3].box
    initial_states = [simulation.state for simulation in player.pane_group.simulations]
    player.editor.begin_stroke()
    player.editor.brush.set_radius(30 / player.pane_group.active_pane.cell_width)
    player.editor.extend_stroke(
        None, canvas.get_cell_at((left + 250, top + 190), canvas.viewports[3])
    )
    for initial_image, damaged_image in zip(initial_images, render_viewports(canvas), strict=True):
        changed_positions = np.argwhere((initial_image != damaged_image).any(axis=2))
        assert (
            np.abs(
                (changed_positions.min(axis=0) + changed_positions.max(axis=0)) / 2 - (190, 250)
            ).max()
            < 14
        )
        assert 70 < np.ptp(changed_positions[:, 1]) < 110
    player.history.undo_edit()
    assert all(
        map(
            np.array_equal,
            initial_states,
            (simulation.state for simulation in player.pane_group.simulations),
        )
    )


def test_replace_model_in_a_comparison_resets_steps_and_keeps_the_random_seed(open_comparison):
    player, _ = open_comparison("moss")
    run_steps(player, 30)
    player.duplicate_pane()
    first_simulation, second_simulation = player.pane_group.simulations
    assert second_simulation is player.simulation and np.array_equal(
        first_simulation.state, second_simulation.state
    )
    player.replace_model(LoadedSource([load_model("octopus")]))
    actual = [
        (simulation.model.name, simulation.steps, simulation.seed)
        for simulation in player.pane_group.simulations
    ]
    assert actual == [("moss", 0, first_simulation.seed), ("octopus", 0, first_simulation.seed)]
    player.close_active_pane()
    player.close_active_pane()
    assert player.pane_group.simulations == [first_simulation]


def test_comparison_with_one_dead_pane_keeps_running_without_reseeding(open_comparison):
    player, _ = open_comparison("moss", "moss")
    player.scheduler.set_step_rate(240)
    player.simulation.damage(0, 0, 100)
    while player.simulation.steps < 200:
        player.advance_frame(0.11)
    assert player.is_running and not player.simulation.state.any()
    assert player.pane_group.format_labels() == ["A   moss  ·  died out", "B   moss"]


@pytest.mark.slow
def test_compare_views_shows_four_views_of_the_uncropped_subject(open_comparison):
    player, canvas = open_comparison("portrait")
    run_steps(player)
    compare_views(player)
    panes = render_viewports(canvas)
    assert len({pane.content.view for pane in canvas.viewports}) == 4
    for pane in panes:
        row_indices, column_indices = (pane[32:].max(axis=2) > 100).nonzero()
        assert (
            row_indices.min() > 5
            and column_indices.min() > 5
            and column_indices.max() < pane.shape[1] - 5
        )
    player.update_style(theme="paper", view="color")
    assert {pane.style.theme for pane in player.pane_group.panes} == {"paper"}
    assert [pane.style.view for pane in player.pane_group.panes] == [
        "color",
        "ramp",
        "edges",
        "dither",
    ]
    with pytest.raises(NcaError, match="at most 4 panes"):
        player.duplicate_pane()


def test_launch_options_assign_values_to_panes_and_reject_extra_ones():
    options = LaunchOptions(["moss"] * 3, winds=[-1, 1])
    assert [options.get_pane_value(options.winds, index) for index in range(3)] == [-1, 1, 1]
    assert LaunchOptions(winds=[-1, 1]).get_pane_value([-1, 1], 0) == 1
    with pytest.raises(NcaError, match="4 panes"):
        LaunchOptions(["moss"] * 5).open_sources()
    with pytest.raises(NcaError, match="no multi-model file"):
        LaunchOptions(["moss"] * 2, picks=["a"]).open_sources()
