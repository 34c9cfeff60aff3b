"""Measures a module's layers by calling it, however its code arranges and scales its tensors.

Each activation function's output is replaced by random values. Everything between two of them must
be an affine map, which least squares then recovers: input order, fixed kernels, consecutive linear
layers, batch normalization, a SIREN's frequency and a step size are all part of it.
"""

from dataclasses import replace
from typing import Any, get_args

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from nca_viewer.errors import NcaError, format_list
from nca_viewer.formats.encoding import make_float_layer
from nca_viewer.model.filters import LEARNED_FILTERS
from nca_viewer.model.network import get_hidden_sizes
from nca_viewer.model.rule import PaddingMode, Rule
from nca_viewer.model.weights import Layer, Layers
from nca_viewer.nn.dense import FoldedStep
from nca_viewer.nn.module_runner import ModuleRunner
from nca_viewer.nn.verification import make_random_state

# Maps the names of torch's functions to those in a rule.
ACTIVATION_NAMES = {"relu": "relu", "leaky_relu": "leaky_relu", "tanh": "tanh", "sin": "sine"}
# These are recorded only to be named in an error.
OTHER_ACTIVATIONS = ("elu", "gelu", "hardtanh", "mish", "selu", "sigmoid", "silu", "softplus")
# A grid has the first two that are not a hidden size, so that a tensor's axes are identifiable.
# They differ from the verifier's, which therefore notices a fit that depends on the grid's size.
GRID_SIDES = (34, 38, 46, 58, 62)
CALL_COUNT = 4
AMPLITUDE = 0.1  # Small, so that no bound applies.
FIT_TOLERANCE = 1e-4  # The largest residual, relative to the largest output.


class ActivationProbe(TorchFunctionMode):
    """Records the activation functions that a module applies to its grid, in order.

    The next one that has the expected hidden size returns random values instead.
    """

    def __init__(self, grid_shape: torch.Size, hidden_sizes: tuple[int, ...]) -> None:
        super().__init__()
        self._grid_shape, self._hidden_sizes = grid_shape, hidden_sizes
        self._calls: list[str] = []  # Describes every call.
        # These three describe each replaced call.
        self.functions: list[tuple[str, float | None]] = []  # A name and a negative slope.
        self.inputs: list[Tensor] = []
        self.outputs: list[Tensor] = []

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs, cell_count = kwargs or {}, self._grid_shape.numel()
        name = getattr(func, "__name__", "").removesuffix("_")
        is_activation = name in ACTIVATION_NAMES or name in OTHER_ACTIVATIONS
        if not (is_activation and args) or args[0].numel() % cell_count:
            return func(*args, **kwargs)
        name, size = ACTIVATION_NAMES.get(name, name), args[0].numel() // cell_count
        self._calls.append(f"{name} ({size} units)")
        if self._hidden_sizes[len(self.inputs) :][:1] != (size,) or size not in args[0].shape:
            return func(*args, **kwargs)
        slope = (*args[1:], kwargs.get("negative_slope", 0.01))[0] if name == "leaky_relu" else None
        self.functions.append((name, slope))
        self.inputs.append(self._flatten_cells(args[0], size))
        outputs = func(*args, **kwargs).uniform_(-AMPLITUDE, AMPLITUDE)
        self.outputs.append(self._flatten_cells(outputs, size))
        return outputs

    def __str__(self) -> str:
        calls = format_list(self._calls, max_count=6)
        return f"the module applies {calls or 'no known activation function'}"

    def _flatten_cells(self, values: Tensor, size: int) -> Tensor:
        """Return a copy of `values`, in any order of axes, as (cells, `size`)."""
        values = values.movedim(values.shape.index(size), -1).squeeze()
        if values.shape[:2] == self._grid_shape[::-1]:
            values = values.transpose(0, 1)
        return values.reshape(-1, size).to("cpu", torch.float32, copy=True)


def measure_layers(runner: ModuleRunner, rule: Rule) -> Layers:
    """Return the module's update network, or raise an `NcaError` that names what differs."""
    hidden_sizes, probes, results = get_hidden_sizes(rule.hidden), [], []
    shape = [side for side in GRID_SIDES if side not in hidden_sizes][:2]
    states = torch.cat([make_random_state(rule, AMPLITUDE, 1, shape) for _ in range(CALL_COUNT)])
    for state in states[:, None]:
        with ActivationProbe(state.shape[1:3], hidden_sizes) as probe:
            results.append(runner(state))
        _check_activations(rule, probe)
        probes.append(probe)
    layer_outputs, activations = (
        [torch.cat(items) for items in zip(*calls, strict=True)]
        for calls in ([item.inputs for item in probes], [item.outputs for item in probes])
    )
    first_layer = _fit_first_layer(rule, states, layer_outputs[0])
    if first_layer is None:
        raise NcaError(f"{_explain_perception(rule, states, layer_outputs[0])}; {probe}")
    later_layers = [
        *map(_fit_layer, activations[:-1], layer_outputs[1:]),
        _fit_output_layer(activations[-1], states.flatten(0, 2), torch.cat(results).flatten(0, 2)),
    ]
    if None in later_layers:
        raise NcaError(
            f"the module's layer {later_layers.index(None) + 2} is not linear in the previous one: "
            f"it may have more layers, a normalization, a skip connection or several steps; {probe}"
        )
    return first_layer, *filter(None, later_layers)


def _check_activations(rule: Rule, probe: ActivationProbe) -> None:
    if len(probe.functions) < len(get_hidden_sizes(rule.hidden)):
        raise NcaError(f"{probe}, but the rule's hidden is {rule.hidden}, with {rule.activation}")
    for name, slope in probe.functions:
        if name != rule.activation:
            raise NcaError(f"{probe}, but the rule's activation is {rule.activation}")
        if slope not in (None, rule.negative_slope):
            raise NcaError(
                f"the module's negative_slope is {slope}, but the rule's is {rule.negative_slope}"
            )


def _fit_layer(inputs: Tensor, outputs: Tensor) -> Layer | None:
    """Return the affine map from `inputs` to `outputs`, both (samples, size), if there is one."""
    if len(inputs) <= 2 * inputs.shape[1] or not outputs.isfinite().all():
        return None
    inputs = torch.column_stack([inputs, torch.ones(len(inputs))]).double()
    solution = torch.linalg.lstsq(inputs, outputs.double(), rcond=1e-6, driver="gelsd").solution
    if (inputs @ solution - outputs).abs().max() > FIT_TOLERANCE * outputs.abs().max() + 1e-7:
        return None
    return make_float_layer("a layer", solution[:-1].T.numpy(), solution[-1].numpy())


def _fit_output_layer(activations: Tensor, cells: Tensor, results: Tensor) -> Layer | None:
    """Fit the cells that no mask affects. `results` are either updates or next states."""
    fired = (results != cells).any(1) & results.any(1)
    if not fired.any():  # The usual initialization.
        return _fit_layer(activations, torch.zeros_like(cells))
    activations, cells, results = activations[fired], cells[fired], results[fired]
    return _fit_layer(activations, results) or _fit_layer(activations, results - cells)


def _fit_first_layer(rule: Rule, states: Tensor, outputs: Tensor, margin: int = 0) -> Layer | None:
    """Fit `outputs` to the rule's inputs for `states`, except within `margin` of the edge."""
    _, height, width, _ = states.shape
    identity = torch.eye(rule.input_size, rule.input_size + 1)
    positional_encoding = torch.from_numpy(rule.encode_positions((width, height)))
    step = FoldedStep(replace(rule, hidden=1), positional_encoding, identity, identity)
    inputs, outputs = (
        grids[:, margin : height - margin, margin : width - margin].flatten(0, 2)
        for grids in (step.apply_first_layer(states), outputs.view(len(states), height, width, -1))
    )
    return _fit_layer(inputs, outputs)


def _explain_perception(rule: Rule, states: Tensor, outputs: Tensor) -> str:
    """Return the likely reason that no first layer for `rule` gives `outputs`."""
    if _fit_first_layer(rule, states, outputs, margin=4 * rule.kernel_radius):
        for edge in get_args(PaddingMode):
            if _fit_first_layer(replace(rule, edge=edge), states, outputs):
                return f'the module\'s padding is "{edge}", but the rule\'s edge is "{rule.edge}"'
        return "the module's padding is none of zero, wrap (circular) and repeat (replicate)"
    learned_rule = replace(rule, filters=LEARNED_FILTERS)
    for changes in ({}, {"ramps": True}, {"perception_scales": 3 - rule.perception_scales}):
        if _fit_first_layer(replace(learned_rule, **changes), states, outputs, margin=4):
            key, value = next(iter(changes.items()), ("filters", '"learned"'))
            return f"the module's inputs differ from the rule's; set {key} to {str(value).lower()}"
    return (
        "the module's first layer is not linear in the rule's inputs: check filters, frequencies "
        "and ramps; a rule has no normalization, and no activation before the first hidden layer"
    )
