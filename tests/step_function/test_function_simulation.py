"""States of every format, through steps, edits and failures."""

import sys

import numpy as np
import pytest
import torch

from nca_viewer import NcaError
from nca_viewer.step_function.simulation import StepError
from nca_viewer.step_function.state_format import StateFormat
from nca_viewer.views.registry import VIEWS

HEIGHT, WIDTH = 7, 9
FROM_CELLS = {  # Each converts (height, width, channels) to a layout.
    "HW": lambda cells: cells[..., 0],
    "HWC": lambda cells: cells,
    "CHW": lambda cells: cells.transpose(2, 0, 1),
    "NHWC": lambda cells: cells[None],
    "NCHW": lambda cells: cells.transpose(2, 0, 1)[None],
}


@pytest.fixture
def make_simulation(make_source):
    return lambda *arguments, **options: make_source(*arguments, **options).create_simulation(
        None, 0, "auto"
    )


def run_steps(simulation, step_count=1):
    simulation.step(step_count)
    simulation.poll_steps(timeout_seconds=None)


def make_disc_mask(x, y, radius):
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    return np.hypot(columns - x, rows - y) <= radius


@pytest.mark.parametrize("convert_type", [np.array, torch.tensor], ids=["numpy", "torch"])
@pytest.mark.parametrize("layout", FROM_CELLS)
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16, np.float64])
def test_function_receives_its_format_and_exact_values_after_steps_and_damage(
    make_simulation, convert_type, layout, dtype
):
    rng, shape = np.random.default_rng(0), (HEIGHT, WIDTH, 1 if layout == "HW" else 5)
    scale = {bool: 2, np.uint8: 255, np.int64: 2**62}.get(dtype, 1)
    cells = (rng.random(shape) * scale).astype(int if scale > 1 else float).astype(dtype)
    state, received_states = convert_type(FROM_CELLS[layout](cells).copy()), []
    simulation = make_simulation(lambda state: received_states.append(state) or state, state)
    run_steps(simulation, 2)
    simulation.damage(2, 4, 1.5)
    run_steps(simulation)

    assert (simulation.grid, simulation.steps) == ((WIDTH, HEIGHT), 3)
    damaged_cells = np.where(make_disc_mask(2, 4, 1.5)[..., None], dtype(0), cells)
    for received, expected in zip(received_states, [cells, cells, damaged_cells], strict=True):
        assert (type(received), received.dtype) == (type(state), state.dtype)
        assert np.array_equal(received, FROM_CELLS[layout](expected))
    assert np.array_equal(simulation.read_array(), FROM_CELLS[layout](damaged_cells))


@pytest.mark.parametrize(
    ("shape", "expected_layout"),
    [
        ((64, 64, 16), "HWC"),
        ((16, 64, 64), "CHW"),
        ((32, 16, 16), "CHW"),
        ((16, 16, 32), "HWC"),
        ((3, 20, 30), "CHW"),
        ((20, 30, 3), "HWC"),
        ((8, 8, 8), "HWC"),
        ((1, 12, 40, 50), "NCHW"),
        ((1, 40, 50, 12), "NHWC"),
    ],
)
def test_layout_is_inferred_from_the_shape(shape, expected_layout):
    assert StateFormat(np.zeros(shape)).layout == expected_layout


def test_layout_of_a_cubic_tensor_is_channels_first_unless_stated(make_source):
    for layout, expected_layout in ((None, "CHW"), ("HWC", "HWC")):
        source = make_source(abs, torch.zeros(8, 8, 8), layout=layout)
        assert source.model.state_format.layout == expected_layout


@pytest.mark.parametrize(
    ("state", "options", "expected_message"),
    [
        (np.zeros(5), {}, "2, 3 or 4 axes"),
        (np.zeros((2, 3, 8, 8)), {}, "batch size of 1"),
        (np.zeros((64, 32, 32)), {}, "read as CHW, has 64 channels, but must have from 1 to 32"),
        (np.zeros((0, 8)), {}, "height of `state` must be between 1 and 4,096"),
        (np.zeros((8, 8), complex), {}, "not complex128"),
        (torch.zeros(8, 8, dtype=torch.complex64), {}, "not torch.complex64"),
        (np.full((8, 8), np.nan), {}, "NaN"),
        (np.zeros((8, 8)), {"layout": "CHW"}, r"does not fit a state of shape \(8, 8\)"),
        (np.zeros((8, 8)), {"layout": "WH"}, "unknown `layout`"),
        (np.zeros((8, 8)), {"alpha": True}, "at least 4 channels"),
        (np.zeros((8, 8)), {"value_range": (1, 1)}, "must rise"),
        (np.zeros((8, 8)), {"value_range": 3}, r"must be \(low, high\)"),
    ],
)
def test_invalid_state_or_option_is_refused_with_its_cause(
    make_source, state, options, expected_message
):
    with pytest.raises(NcaError, match=expected_message):
        make_source(abs, state, **options)


def test_float64_steps_equal_a_plain_loop_in_a_chaotic_map(make_simulation):
    def apply_map(state):
        return 3.99 * state * (1 - state)

    expected = np.random.default_rng(1).random((HEIGHT, WIDTH))
    simulation = make_simulation(apply_map, expected)
    for step_count in (1, 50, 49):
        run_steps(simulation, step_count)
        simulation.damage(-50, -50, 1)  # An edit that changes no cell.
        simulation.restore_snapshot(simulation.take_snapshot())
    for _ in range(100):
        expected = apply_map(expected)
    assert np.array_equal(simulation.read_array(), expected)


def test_values_beyond_float32_are_kept_and_can_be_erased(make_simulation):
    state = np.resize([1e-200, 1e200, -1e200], (HEIGHT, WIDTH))
    simulation = make_simulation(abs, state, value_range=(0, 1))
    simulation.damage(4, 3, 2)
    assert np.array_equal(simulation.read_array(), np.where(make_disc_mask(4, 3, 2), 0, state))
    assert not simulation.renderer.compute_stats().has_overflowed


@pytest.mark.parametrize(("dtype", "expected"), [(bool, [0, 0, 1, 1]), (np.uint8, [0, 0, 2, 255])])
def test_edit_of_an_integer_state_rounds_and_clamps(make_simulation, dtype, expected):
    simulation = make_simulation(abs, np.zeros((1, 4), dtype))
    simulation.state = np.reshape([-3, 0.4, 1.6, 300], (1, 4, 1))
    assert simulation.read_array().tolist() == [expected]
    assert simulation.state.ravel().tolist() == expected


@pytest.mark.parametrize("convert_type", [np.array, torch.tensor], ids=["numpy", "torch"])
def test_in_place_function_changes_neither_the_callers_state_nor_the_reset(
    make_simulation, convert_type
):
    def increment_state(state):
        state += 1
        return state

    state = convert_type([[0, 0], [0, 0]])
    simulation = make_simulation(increment_state, state)
    run_steps(simulation, 3)
    assert (simulation.read_array() == 3).all() and not state.any()
    state += 7
    simulation.reset()
    assert (simulation.steps, simulation.read_array().any()) == (0, False)


def test_bfloat16_module_runs_without_gradients_and_keeps_its_dtype(make_simulation):
    torch.manual_seed(0)
    module = torch.nn.Conv2d(4, 4, 3, padding=1).bfloat16()
    expected = torch.rand(1, 4, HEIGHT, WIDTH).bfloat16().requires_grad_()
    simulation = make_simulation(module, expected)
    expected, has_gradients = module(module(expected)), []
    module.register_forward_hook(lambda _, __, output: has_gradients.append(output.requires_grad))
    run_steps(simulation, 2)
    assert (simulation.model.name, has_gradients) == ("Conv2d", [False, False])
    assert np.array_equal(simulation.read_array(), expected.float().detach())


def test_function_inherits_the_scripts_default_device(make_simulation):
    state, devices = torch.zeros(4, 4), []
    with torch.device("meta"):
        simulation = make_simulation(
            lambda state: devices.append(torch.ones(1).device) or state, state
        )
    run_steps(simulation)
    assert devices == [torch.device("meta")]


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_cuda_state_stays_on_its_device_after_damage(make_simulation):
    state, devices = torch.ones(1, 4, HEIGHT, WIDTH, device="cuda"), []
    simulation = make_simulation(lambda state: devices.append(state.device) or state + 1, state)
    run_steps(simulation, 2)
    simulation.damage(0, 0, 0.5)
    run_steps(simulation)
    assert devices == [state.device] * 3
    assert simulation.read_array()[0, 0, 0, :2].tolist() == [1, 4]


@pytest.mark.parametrize(
    ("state", "function"),
    [
        (np.zeros((2, 2), np.uint8), lambda state: state == 0),
        (np.zeros((2, 2), bool), lambda state: state + 1.0),
        (np.zeros((2, 2), np.float32), lambda state: np.broadcast_to(1.0, (2, 2))),
        (np.zeros((2, 2), np.float32), lambda state: torch.ones(2, 2)),
        (torch.zeros(2, 2), lambda state: np.ones((2, 2))[::-1]),
    ],
)
def test_result_of_another_type_is_cast_to_the_states(make_simulation, state, function):
    simulation = make_simulation(function, state)
    run_steps(simulation)
    result = simulation.read_array()
    assert result.dtype == np.asarray(state).dtype and (result == 1).all()


@pytest.mark.parametrize(
    ("dtype", "fault", "expected_failure"),
    [
        (float, lambda state: {}["gain"], "raised KeyError: 'gain'"),
        (float, lambda state: sys.exit(), "raised SystemExit"),
        (float, lambda state: None, "returned None instead of the next state"),
        (float, lambda state: (state, 1), "returned a tuple instead of the next state"),
        (float, lambda state: state[1:], "returned shape (6, 9) instead of (7, 9)"),
        (float, lambda state: state * np.nan, "returned NaN or infinite values"),
        (float, lambda state: state * 1j, "returned dtype complex128 instead of float64"),
        (np.float16, lambda state: state * np.float64(1e9), "returned NaN or infinite values"),
        (int, lambda state: state * np.nan, "returned NaN or infinite values"),
        (
            np.uint8,
            lambda state: state / 2,
            "returned float64 values that the state's dtype, uint8, cannot hold",
        ),
    ],
)
def test_failed_step_keeps_the_last_valid_state_and_names_its_cause(
    make_simulation, capsys, dtype, fault, expected_failure
):
    def count_steps(state):
        state += 1  # In place, so the failed call has already changed its argument.
        return fault(state) if state.max() == 3 else state

    simulation = make_simulation(count_steps, np.zeros((HEIGHT, WIDTH), dtype))
    with pytest.raises(StepError) as error_info:
        run_steps(simulation, 5)
    assert str(error_info.value) == f"At step 3, count_steps {expected_failure}"
    assert simulation.steps == 2 and (simulation.read_array() == 2).all()
    stderr = capsys.readouterr().err
    assert expected_failure in stderr and "runner.py" not in stderr
    assert ("in count_steps" in stderr) == expected_failure.startswith("raised")


@pytest.mark.parametrize(
    ("cell", "options", "expected_pixel"),
    [
        ([True], {}, (255, 255, 255, 255)),
        ([0.2, 0.9], {}, (51, 51, 51, 255)),
        ([0.2], {"value_range": (-1, 1)}, (153, 153, 153, 255)),
        ([200, 40, 0], {}, (255, 51, 0, 255)),
        ([0.2, 0.4, 0.6, 0.0, 9.0], {}, (51, 102, 153, 255)),
        ([0.2, 0.0, 0.0, 0.2], {"alpha": True}, (255, 0, 0, 51)),
    ],
)
def test_image_maps_the_visible_channels_to_colours(make_simulation, cell, options, expected_pixel):
    simulation = make_simulation(abs, np.tile(cell, (8, 8, 1)), **options)
    assert simulation.image(size=(16, 16), transparent=True).getpixel((8, 8)) == expected_pixel


@pytest.mark.slow
def test_one_channel_state_is_drawn_upright_in_every_view(make_simulation):
    state = np.zeros((32, 32), bool)
    state[4:12, 4:12] = True
    simulation = make_simulation(abs, state)
    for view in [*VIEWS, "channels"]:
        pixels = np.asarray(simulation.image(view, size=(256, 256)).convert("L"), float)
        assert pixels[24:104, 24:104].mean() > pixels[152:232, 24:104].mean() + 3, view
