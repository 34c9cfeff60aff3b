"""The step in NumPy, so that a file's rule can be inferred without OpenGL or torch."""

from typing import Literal

import numpy as np

from nca_viewer.model.model import Model
from nca_viewer.model.rule import FloatArray, Mask, PaddingMode, Rule
from nca_viewer.model.weights import apply_network

NUMPY_PAD_MODES: dict[PaddingMode, Literal["constant", "wrap", "edge"]] = {
    "zero": "constant",
    "wrap": "wrap",
    "repeat": "edge",
}


def step_state(model: Model, state: FloatArray, update_mask: Mask) -> FloatArray:
    """Return `state` after one step with `update_mask`, for a rule with one scale and no bounds."""
    rule, radius, (height, width) = model.rule, model.rule.kernel_radius, state.shape[:2]
    eligible_mask = _get_eligible_mask(rule, state)
    y, x = np.nonzero(update_mask & eligible_mask)
    padded_state = np.pad(state, [(radius, radius)] * 2 + [(0, 0)], NUMPY_PAD_MODES[rule.edge])
    perception = [
        sum(weight * padded_state[y + radius + dy, x + radius + dx] for dx, dy, weight in taps)
        for taps in (filter_.taps for filter_ in rule.filters)
    ]
    inputs = np.hstack([*perception, rule.encode_positions((width, height))[y, x]])
    state = state.copy()
    state[y, x] += apply_network(rule.update_network, model.layers, inputs)
    state[~(eligible_mask & _get_eligible_mask(rule, state))] = 0
    return state


def _get_eligible_mask(rule: Rule, state: FloatArray) -> Mask:
    alive_mask = np.pad(rule.get_alive_mask(state), 1, NUMPY_PAD_MODES[rule.mask_edge])
    row_dilated_mask = alive_mask[:, :-2] | alive_mask[:, 1:-1] | alive_mask[:, 2:]
    return row_dilated_mask[:-2] | row_dilated_mask[1:-1] | row_dilated_mask[2:]
