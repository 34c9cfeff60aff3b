"""The policy for automatic reseeding, shared by the window and the web element."""

from typing import Literal

import numpy as np

from nca_viewer.model.model import ModelSpec
from nca_viewer.model.rule import Mask, Size
from nca_viewer.presets import get_preset

STABLE_FRACTION = 0.05  # Growth has stopped if the alive count changes by less between checks.
# In cells, between the actual and the expected centroid. A pattern that regrows from a small
# remnant can lock to the grid a whole wavelength away, which is at least 4 cells.
MAX_DISPLACEMENT = 3.0

Strategy = Literal["wait", "replant", "regrow"]


def get_reseed_strategy(model: ModelSpec, grid: Size) -> Strategy:
    """Return the response to damage that leaves some cells alive. With none, any model is reset.

    - "wait": do nothing, since a texture regrows.
    - "replant": rewrite the seed cells that are dead.
    - "regrow": reset if growth stops with an out-of-range alive count or a displaced centroid.
    """
    preset = get_preset(model)
    if preset.is_texture:
        return "wait"
    if preset.is_single_seed and len(model.get_seed_positions(grid)) == 1:
        return "regrow"
    return "replant"


def compute_centroid(alive_mask: Mask) -> tuple[float, float]:
    """Return the mean (x, y) of the alive cells, or (0, 0) if there are none."""
    y, x = np.argwhere(alive_mask).sum(axis=0) / max(np.count_nonzero(alive_mask), 1)
    return float(x), float(y)
