"""The first three experiments of "Growing Neural Cellular Automata", as `TrainConfig` overrides.

An iteration differs between them only in the states that its rollouts start from.
"""

import numpy as np

from nca_viewer.errors import NcaError, get_option
from nca_viewer.model.model import ModelSpec
from nca_viewer.presets import get_preset
from nca_viewer.presets.config_base import Overrides, combine_overrides

# The `prepare_picture` options that select the paper's rule.
EXPERIMENT_PREPARE_OPTIONS = {"kind": "sprite", "rule": "classic"}

EXPERIMENTS: dict[str, Overrides] = {
    # Every rollout starts from the seed cell, so nothing constrains the pattern after it.
    "growing": {
        "minutes": 2,  # It converges sooner, and a much longer run can become stable.
        "pool": {"reseed_fraction": 1},
        "damage": {"sample_fraction": 0},
        "validation": {"checks_stability": False},
    },
    # Most rollouts continue from the final state of an earlier one.
    "persistent": {"pool": {"reseed_fraction": 1 / 8}, "damage": {"sample_fraction": 0}},
    # Half of the states also lose a disc or a half-plane.
    "regenerating": {"pool": {"reseed_fraction": 1 / 8}, "damage": {"sample_fraction": 0.5}},
}

# These scale with the target's radius. A growth front advances about half a cell in a step.
ROLLOUT_STEPS_PER_RADIUS = 2.25, 3.25
DAMAGE_RADIUS_FRACTIONS = 0.25, 0.75
MIN_TARGET_RADIUS = 4  # In cells.


def get_experiment_overrides(model: ModelSpec, experiment: str | None) -> Overrides:
    """Return the overrides of `experiment`, or raise `NcaError` if `model` does not fit it."""
    if experiment is None:
        return {}
    overrides = get_option("`experiment`", experiment, EXPERIMENTS)
    if not (get_preset(model).is_single_seed and model.seeds):
        raise NcaError(f"`experiment` requires the kind sprite or moss, not {model.kind}")
    return combine_overrides(_make_shared_overrides(_compute_target_radius(model)), overrides)


def _make_shared_overrides(target_radius: int) -> Overrides:
    """Return the settings of all three experiments: no auxiliary targets, wind or selection."""
    min_steps, max_steps = (round(factor * target_radius) for factor in ROLLOUT_STEPS_PER_RADIUS)
    return {
        "minutes": 10,
        "batch_size": 4,
        "shard_size": 2,
        "rollout_step_range": (min_steps, max_steps),
        "max_wind": 0,
        "pool": {"target_margin": 8},
        "damage": {
            "mean_circle_count": 0.6,
            "radius_range": tuple(fraction * target_radius for fraction in DAMAGE_RADIUS_FRACTIONS),
            "stroke_probability": 0,
            "cut_probability": 0.4,
        },
        "loss": {"auxiliary_weight": 0},
        "validation": {"growth_steps": max_steps, "selects_best": False},
    }


def _compute_target_radius(model: ModelSpec) -> int:
    """Return the largest distance from the seed cell to an alive cell of the target."""
    assert model.target_state is not None
    (seed_x, seed_y), (y, x) = model.seeds[0], model.target_state[..., -1].nonzero()
    return round(float(np.hypot(x - seed_x, y - seed_y).max(initial=MIN_TARGET_RADIUS)))
