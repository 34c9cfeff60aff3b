import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nca_viewer import Simulation
from nca_viewer.session.history import History
from nca_viewer.session.pane_state import PaneState
from nca_viewer.session.scheduler import StepScheduler
from nca_viewer.views.style import Style
from support import make_constant_model


def make_history(simulation):
    return History([PaneState(simulation, Style(), "auto")])


@pytest.mark.parametrize("grid", [(16, 16), (700, 700)])
def test_timeline_after_a_long_run_spans_ten_seconds_in_bounded_memory(grid):
    history = make_history(Simulation(make_constant_model(), grid=grid))
    for _ in range(60 * 40):
        history.advance_time(1 / 60)
    history.rewind_timeline(0)
    assert history.timeline[-1].elapsed_seconds - history.timeline[0].elapsed_seconds >= 10
    snapshots = [snapshot for entry in history.timeline for snapshot in entry.snapshots.values()]
    assert sum(snapshot.state.nbytes for snapshot in snapshots) <= 192 * 2**20


def test_history_resumed_after_rewind_reproduces_the_state(moss):
    simulation = Simulation(moss)
    history = make_history(simulation)
    for _ in range(90):
        history.advance_time(1 / 30)
        simulation.step()
    latest_state = simulation.state
    history.rewind_timeline(3)
    assert simulation.steps < 40
    history.advance_time(1 / 30)
    simulation.step(90 - simulation.steps)
    assert np.array_equal(simulation.state, latest_state) and len(history.timeline) == 4


@settings(max_examples=150)
@given(st.lists(st.sampled_from(["run", "paint", "undo"]) | st.integers(-1, 6), max_size=25))
@example(["run", "run", "paint", 0, "undo"])
def test_history_matches_a_list_model_for_any_operation_sequence(operations):
    """Each state is filled with a unique id, and plain lists predict the displayed id."""
    simulation = Simulation(make_constant_model(), grid=(2, 1))
    history, expected_id, undo_stack, timeline, rewind_index = (
        make_history(simulation),
        0,
        [],
        [],
        None,
    )
    for state_id, operation in enumerate(operations, 1):
        if isinstance(operation, int):
            history.rewind_timeline(operation)
            timeline += [(expected_id, state_id)] * (rewind_index is None)
            rewind_index = min(max(operation, 0), len(timeline) - 1)
            expected_id = timeline[rewind_index][0]
        else:
            earlier_undo_entries = [
                entry
                for entry in undo_stack
                if rewind_index is None or entry[1] < timeline[rewind_index][1]
            ]
            if operation != "undo" or earlier_undo_entries:
                undo_stack, timeline = (
                    earlier_undo_entries,
                    timeline[: None if rewind_index is None else rewind_index + 1],
                )
                rewind_index = None
            if operation == "undo":
                history.undo_edit()
                expected_id = undo_stack.pop()[0] if earlier_undo_entries else expected_id
            else:
                history.advance_time(1) if operation == "run" else history.push_undo()
                undo_stack += [(expected_id, state_id)] * (operation == "paint")
                timeline += [(expected_id, state_id)] * (len(history.timeline) - len(timeline))
                simulation.state, expected_id = np.full((1, 2, 16), state_id), state_id
        assert simulation.state[0, 0, 0] == expected_id and len(history.timeline) == len(timeline)


@pytest.mark.parametrize("frame_rate", [10, 60, 144])
def test_scheduler_keeps_the_step_rate_at_any_frame_rate(frame_rate):
    simulation, scheduler = Simulation(make_constant_model()), StepScheduler()
    scheduler.set_step_rate(5)
    for _ in range(4 * frame_rate):
        scheduler.run_due_steps([simulation], 1 / frame_rate)
    assert simulation.steps in (19, 20)
