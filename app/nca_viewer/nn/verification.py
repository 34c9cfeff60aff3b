"""Compares a converted model with the module that it came from, on random states.

A module may return the update or the next state, and may apply its own random update mask and its
own alive mask. So each cell must be updated as by the model, unchanged, or zeroed, and the masks
are then checked from which cells are which.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from nca_viewer.errors import NcaError
from nca_viewer.model.model import Model
from nca_viewer.model.rule import ALIVE_THRESHOLD, Rule
from nca_viewer.nn.dense import FoldedStep
from nca_viewer.nn.module_runner import ModuleRunner

# Even, for a second perception scale. They exceed any channel count, so the layout is unambiguous.
GRID_SHAPE = (36, 52)
STATE_AMPLITUDES = (0.1, 0.5, 2)
MAX_COMPARED_MAGNITUDE = 8  # Modules often clamp the state beyond this, as a safeguard.
UPDATE_TOLERANCE = 1e-4  # Relative to the largest update.
ROUNDING_TOLERANCE = 1e-6  # Relative to the largest value in the state.
FIRE_RATE_SIGMAS = 5


@dataclass(frozen=True)
class Observation:
    """One call of a module. The masks are (1, height, width), and may overlap."""

    state: Tensor
    expected: Tensor  # The model's next state if every cell updates, without the alive mask.
    actual: Tensor
    is_updated: Tensor
    is_unchanged: Tensor

    @property
    def is_zero(self) -> Tensor:
        return ~self.actual.any(-1)


def make_random_state(
    rule: Rule, amplitude: float, alive_fraction: float = 1, shape: Sequence[int] = GRID_SHAPE
) -> Tensor:
    """Return a state (1, *`shape`, channels) that is uniform in ±`amplitude`.

    The alive channel exceeds the threshold in about `alive_fraction` of the cells.
    """
    height, width = shape
    state = amplitude * (2 * torch.rand(1, height, width, rule.channels) - 1)
    if rule.channels > (alive_channel := rule.layout.visible_channel_count):
        is_alive = torch.rand(1, height, width) < alive_fraction
        alive_values = ALIVE_THRESHOLD + amplitude * (0.1 + torch.rand(1, height, width))
        dead_values = 0.9 * ALIVE_THRESHOLD * torch.rand(1, height, width)
        state[..., alive_channel] = torch.where(is_alive, alive_values, dead_values)
    return state


class Verifier:
    """Records a module's outputs once, and compares models of one rule with them."""

    def __init__(self, runner: ModuleRunner, rule: Rule) -> None:
        states = [  # Those at even indices are wholly alive.
            make_random_state(rule, amplitude, alive_fraction)
            for amplitude in STATE_AMPLITUDES
            for alive_fraction in (1, 0.08)
        ]
        self._calls = [(state, runner(state)) for state in states]
        if not all(output.isfinite().all() for _, output in self._calls):
            raise NcaError("the module returns NaN or infinity; its training may have diverged")

    def verify_model(self, model: Model) -> bool:
        """Return whether the networks match. If they do, raise unless the masks match as well."""
        for returns_update in (False, True):
            observations = [_observe_call(model, *call, returns_update) for call in self._calls]
            if all(
                (item.is_updated | item.is_unchanged | item.is_zero).all() for item in observations
            ) and any(item.is_updated.any() for item in observations):
                if not returns_update:  # Otherwise the module's caller applies the alive mask.
                    _check_alive_mask(model.rule, observations)
                _check_fire_rate(model.rule, observations[::2])
                return True
        return False


def _observe_call(model: Model, state: Tensor, output: Tensor, returns_update: bool) -> Observation:
    unmasked_model = replace(model, rule=replace(model.rule, alive_mask=False))
    step = FoldedStep.from_model(unmasked_model, (state.shape[2], state.shape[1]))
    expected, actual = step(state, torch.tensor(True)), output
    if returns_update:
        actual = state + output
        if bounds := model.rule.bounds:
            clamped = (state + output.clamp(bounds.low, bounds.high)).clamp(bounds.low, bounds.high)
            actual = torch.where(output.any(-1, keepdim=True), clamped, state)
    tolerance = (
        UPDATE_TOLERANCE * (expected - state).abs().max() + ROUNDING_TOLERANCE * state.abs().max()
    )
    limits = -MAX_COMPARED_MAGNITUDE, MAX_COMPARED_MAGNITUDE
    is_updated, is_unchanged = (
        (actual.clamp(*limits) - other.clamp(*limits)).abs().amax(-1) <= tolerance
        for other in (expected, state)
    )
    return Observation(state, expected, actual, is_updated, is_unchanged)


def _check_fire_rate(rule: Rule, observations: list[Observation]) -> None:
    """Raise if the module updates a fraction of the cells that is neither the rule's nor 1."""
    fired = torch.cat(
        [item.is_updated[item.is_updated ^ item.is_unchanged] for item in observations]
    )
    if fired.all():
        return
    fire_rate = float(fired.float().mean())
    sigma = (rule.fire_rate * (1 - rule.fire_rate) / len(fired)) ** 0.5
    # A zeroed cell's update mask is unknown, and is more likely to have been true.
    unknown_fraction = max(float(item.is_zero.float().mean()) for item in observations)
    if abs(fire_rate - rule.fire_rate) > FIRE_RATE_SIGMAS * sigma + unknown_fraction:
        raise NcaError(
            f"the module updates {fire_rate:.0%} of the cells, but the rule's fire_rate is "
            f"{rule.fire_rate:g}"
        )


def _check_alive_mask(rule: Rule, observations: list[Observation]) -> None:
    def matches_mask(candidate: Rule) -> bool:
        return all(_matches_alive_mask(candidate, item) for item in observations)

    if matches_mask(rule):
        return
    cause = (
        f"a rule zeroes a cell unless channel {rule.layout.visible_channel_count} exceeds "
        f"{ALIVE_THRESHOLD} in its 3×3 neighborhood, both before and after the update"
    )
    if matches_mask(replace(rule, alive_mask=False)):
        cause = "the module has none; set alive_mask to false"
    elif rule.channels > rule.layout.visible_channel_count:
        for mask_edge in ("zero", "wrap"):
            if matches_mask(replace(rule, alive_mask=True, mask_edge=mask_edge)):
                cause = f'set alive_mask to true and mask_edge to "{mask_edge}"'
    raise NcaError(f"the module's alive mask differs from the rule's: {cause}")


def _matches_alive_mask(rule: Rule, observation: Observation) -> bool:
    is_zero = observation.is_zero
    if not rule.alive_mask:
        return not is_zero.any()

    def find_alive(state: Tensor) -> Tensor:
        return state[..., rule.layout.visible_channel_count] > ALIVE_THRESHOLD

    def dilate_mask(mask: Tensor) -> Tensor:
        mode = "circular" if rule.mask_edge == "wrap" else "constant"
        return F.max_pool2d(F.pad(mask.float(), (1, 1, 1, 1), mode), 3, 1).bool()

    pre_alive_mask, is_alive = (
        dilate_mask(find_alive(observation.state)),
        find_alive(observation.actual),
    )
    # Most modules also update the cells outside the first mask, which then count for the second.
    may_be_alive = is_alive | find_alive(observation.expected) & ~pre_alive_mask
    must_survive = pre_alive_mask & dilate_mask(is_alive)
    may_survive = pre_alive_mask & dilate_mask(may_be_alive)
    # An alive cell is zeroed only if its update kills it.
    must_survive |= find_alive(observation.state) & find_alive(observation.expected)
    return not (must_survive & is_zero | ~may_survive & ~is_zero).any()
