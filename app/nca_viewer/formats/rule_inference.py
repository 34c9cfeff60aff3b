"""Infers the rule of weights whose file does not determine it, by running each candidate."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from nca_viewer.errors import NcaError
from nca_viewer.model.health import diagnose_state
from nca_viewer.model.model import Model, make_initial_state
from nca_viewer.model.rule import FloatArray, Rule
from nca_viewer.model.step import step_state

TEXTURE_STEPS = 256  # A wrong fire rate can take 150 steps to diverge.
GROWING_STEPS = 60  # A model trained only to grow may diverge later under its correct rule.
SAMPLE_INTERVAL = 10
# Divergence starts at rare sites: 32×32 misses it in a quarter of the rollouts.
ROLLOUT_GRID = 64, 64
# Distance of a cell's colour from [0, 1], summed over its channels: about 0.1 under a correct rule.
MAX_COLOR_EXCESS = 0.5
MIN_CONTRAST = 1 / 255  # Standard deviation over the image.


def run_trials(candidates: Mapping[str, Model]) -> Iterator[tuple[Model, FloatArray]]:
    """Yield each candidate that grows an image, and states sampled from its rollout.

    Each key describes its candidate's rule, and becomes the model's `assumed_rule`. Raises an
    `NcaError` if there is none to yield.
    """
    failures = []
    for description, model in candidates.items():
        states = _sample_states(model)
        if failure := diagnose_state(model.rule, states[-1]) or _diagnose_image(model.rule, states):
            failures.append(f"it {failure} under {description}")
        else:
            yield replace(model, assumed_rule=description), states
    if len(failures) == len(candidates):
        if len(failures) > 2:
            failures[1:] = [f"{len(failures) - 1} other rules fail too"]
        raise NcaError(
            "the file does not store its rule, and no known rule grows an image: "
            + "; ".join([*failures, "`rule` describes a torch file's network"])
        )


def _run_rollout(model: Model) -> Iterator[FloatArray]:
    """Yield the state after each step. The last one is the first that has overflowed or died."""
    rule, rng = model.rule, np.random.default_rng(0)
    state = make_initial_state(rule, ROLLOUT_GRID, model.get_seed_positions(ROLLOUT_GRID))
    state += (rng.random(state.shape, np.float32) - 0.5) * rule.noise
    while True:
        with np.errstate(all="ignore"):
            state = step_state(model, state, rng.random(state.shape[:2]) < rule.fire_rate)
        yield state
        if diagnose_state(rule, state):
            return


def _sample_states(model: Model) -> FloatArray:
    """Return every tenth state of the rollout's second half, including the last."""
    step_count = GROWING_STEPS if model.rule.alive_mask else TEXTURE_STEPS
    states = deque(islice(_run_rollout(model), step_count), maxlen=step_count // 2)
    return np.stack(list(states)[::-SAMPLE_INTERVAL][::-1])


def _diagnose_image(rule: Rule, states: FloatArray) -> str | None:
    """Return why `states` show no valid image, or None if they show one."""
    colors = (
        states[..., : rule.layout.visible_channel_count + rule.alive_mask] * rule.gain + rule.offset
    )
    clipped_colors = colors.clip(0, 1)
    if (
        np.abs(colors - clipped_colors)[-1][rule.get_alive_mask(states[-1])].sum(-1).mean()
        > MAX_COLOR_EXCESS
    ):
        return "leaves the colour range"
    is_uniform = clipped_colors.std(axis=(1, 2)).max() < MIN_CONTRAST
    is_only_seed = rule.get_alive_mask(states[-1]).sum() == 1
    return "stays blank" if is_uniform or is_only_seed else None
