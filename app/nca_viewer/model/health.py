"""Detects a model that has overflowed or died, from its state."""

import numpy as np

from nca_viewer.errors import NcaError
from nca_viewer.model.model import ModelSpec
from nca_viewer.model.rule import FloatArray, Rule

# Published models stay within ±20. A state beyond this is diverging.
MAX_MAGNITUDE = 1e3


def diagnose_state(rule: Rule, state: FloatArray) -> str | None:
    """Return "overflows" or "dies out", or None if `state` shows neither failure."""
    if not np.abs(state).max() <= MAX_MAGNITUDE:  # Also true for NaN.
        return "overflows"
    return None if rule.get_alive_mask(state).any() else "dies out"


def check_health(model: ModelSpec, state: FloatArray, step_count: int) -> None:
    """Raise if `state`, the result of `step_count` steps of `model`, has overflowed or died."""
    if failure := diagnose_state(model.rule, state):
        raise NcaError(f"{model.name} {failure} by step {step_count:,}, so it produces no image")
