"""Evaluates a three-tone pattern, such as the moss."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

from nca_viewer.errors import NcaError
from nca_viewer.measure.rollout import RECOVERY_STEPS, Metric, RolloutRunner
from nca_viewer.model.metrics import NO_TONE, classify_tones, compare_tones, compute_tone_match
from nca_viewer.model.rule import RGBA, FloatArray, Mask, make_damage_mask

DAMAGE_RADIUS = 3.6  # Cells.
DAMAGE_TRIAL_COUNT = 60
WINDS = {"negative": -1, "zero": 0, "positive": 1}
REGENERATION_STEPS = 200
STROKE_TRIAL_COUNT = 30
MAX_SHIFT = 4  # Cells.
MIN_RECOVERED_MATCH = 0.85


def evaluate_tones(runner: RolloutRunner, stability_step_count: int) -> Iterator[Metric]:
    """Measure tone match after a long run, after circular damage, and after random strokes."""
    model = runner.automaton.model
    grown_state, target = runner.run_steps(REGENERATION_STEPS), model.target_state
    alive_mask = RGBA.get_alive_mask(grown_state)
    if not alive_mask.any():
        raise NcaError(f"{model.name} has died out by step {REGENERATION_STEPS}")
    yield Metric(
        "tone_match_grown",
        "tone match with the target",
        None if target is None else compute_tone_match(grown_state, target, model.palette),
    )
    yield Metric(
        "tone_match_long_run",
        f"tone match after {stability_step_count:,} steps",
        compute_tone_match(runner.run_steps(stability_step_count), grown_state, model.palette),
    )

    rng = np.random.default_rng(runner.automaton.seed)
    centers = rng.choice(np.argwhere(alive_mask), DAMAGE_TRIAL_COUNT)
    for wind_name, wind in WINDS.items():
        refill_steps, tone_matches = [], []
        for y, x in centers:
            damage_mask = make_damage_mask(RGBA, model.grid, x, y, DAMAGE_RADIUS)
            runner.run_steps(0, wind, initial_state=grown_state * ~damage_mask[..., None])
            refill_steps.append(_count_refill_steps(runner, damage_mask & alive_mask, wind))
            regenerated_state = runner.run_steps(REGENERATION_STEPS - refill_steps[-1], wind)
            tone_matches.append(compute_tone_match(regenerated_state, grown_state, model.palette))
        for key, label, value in (
            ("median_refill_steps", "median refill, steps", float(np.median(refill_steps))),
            ("max_refill_steps", "worst refill, steps", max(refill_steps)),
            ("min_tone_match", "worst tone match once healed", min(tone_matches)),
        ):
            yield Metric(f"{key}_{wind_name}_wind", f"wind {wind:+}: {label}", value)
    for stroke_count in (5, 8):
        tone_matches = [
            _run_stroke_trial(runner, grown_state, stroke_count, trial_index)
            for trial_index in range(STROKE_TRIAL_COUNT)
        ]
        yield Metric(
            f"recovery_count_{stroke_count}_strokes",
            f"whole again after {stroke_count} strokes, in {STROKE_TRIAL_COUNT} runs",
            sum(tone_match >= MIN_RECOVERED_MATCH for tone_match in tone_matches),
        )


def _run_stroke_trial(
    runner: RolloutRunner, grown_state: FloatArray, stroke_count: int, trial_index: int
) -> float:
    """Damage `grown_state` with random strokes, and return the tone match after regeneration.

    The pattern may regenerate at an offset, so this is the best match within `MAX_SHIFT` cells.
    """
    automaton, shifts = runner.automaton, range(-MAX_SHIFT, MAX_SHIFT + 1)
    positions = np.argwhere(RGBA.get_alive_mask(grown_state))[:, ::-1]
    rng = np.random.default_rng([automaton.seed, stroke_count, trial_index])
    automaton.state = grown_state
    vertices = rng.uniform(positions.min(0), positions.max(0), (stroke_count + 1, 2))
    for start_point, end_point in pairwise(vertices):
        automaton.damage(start_point[0], start_point[1], DAMAGE_RADIUS, to=tuple(end_point))
    tones, expected_tones = (
        np.pad(classify_tones(state, automaton.model.palette), MAX_SHIFT, constant_values=NO_TONE)
        for state in (runner.run_steps(RECOVERY_STEPS), grown_state)
    )
    return max(
        compare_tones(np.roll(tones, shift, (0, 1)), expected_tones)
        for shift in product(shifts, shifts)
    )


def _count_refill_steps(runner: RolloutRunner, damage_mask: Mask, wind: float) -> int:
    """Step until 90% of `damage_mask` is alive, and return the step count."""
    for step_count in range(1, REGENERATION_STEPS):
        if RGBA.get_alive_mask(runner.run_steps(1, wind))[damage_mask].mean() >= 0.9:
            return step_count
    return REGENERATION_STEPS
