"""Evaluates a model that grows one image: a portrait, a sprite or a decoded picture."""

from collections.abc import Iterator

import numpy as np

from nca_viewer.errors import NcaError
from nca_viewer.measure.decoded import measure_decoded_image, read_cell_colors
from nca_viewer.measure.rollout import Metric, RolloutRunner
from nca_viewer.model.metrics import (
    compute_psnr,
    count_stray_cells,
    estimate_face_position,
    make_left_half_mask,
)
from nca_viewer.model.rule import FloatArray, make_damage_mask
from nca_viewer.presets import can_rotate
from nca_viewer.presets.preset import GROWTH_STEPS

ROTATION_DEGREES = 45


def evaluate_image(runner: RolloutRunner, stability_step_count: int) -> Iterator[Metric]:
    """Measure PSNR and stray cells after growth, a long run and damage, and IoU under rotation."""
    automaton, model = runner.automaton, runner.automaton.model
    layout, grown_state = model.rule.layout, runner.run_steps(GROWTH_STEPS)
    target = model.target_state
    if target is None:
        target = read_cell_colors(automaton).clip(0, 1)
    if not (target_mask := layout.get_alive_mask(target)).any():
        raise NcaError(f"{model.name} has died out by step {GROWTH_STEPS}")

    def compare_current_state(stage: str, label: str) -> Iterator[Metric]:
        if model.rule.decoder and model.target_scale > 1:
            psnr, stray_count = measure_decoded_image(automaton)
        else:
            colors = read_cell_colors(automaton)
            psnr = compute_psnr(colors, target, layout)
            stray_count = count_stray_cells(colors, target, layout)
        reference_label = f" against step {GROWTH_STEPS}" if model.target_state is None else ""
        yield Metric(f"psnr_{stage}", f"PSNR{reference_label} {label}, dB", psnr)
        yield Metric(f"stray_count_{stage}", f"strays {label}", stray_count)

    for metric in compare_current_state("grown", f"at step {GROWTH_STEPS}"):
        yield metric._replace(value=None) if model.target_state is None else metric
    runner.run_steps(stability_step_count, wind=1)
    yield from compare_current_state(
        "long_run", f"after {stability_step_count:,} more at full wind"
    )

    x, y = estimate_face_position(target, layout)
    radius = min(24, int(np.ptp(target_mask.nonzero()[1])) // 5)
    disk_mask = make_damage_mask(layout, model.grid, x, y, radius)
    half_mask = make_left_half_mask(target, layout)
    column_indices = np.broadcast_to(np.arange(model.grid[0]), target.shape[:2])
    split_mask = np.abs(column_indices - x) <= radius / 4
    for stage, label, damage_mask, step_count in (
        ("disk_erased", f"a wound of radius {radius}", disk_mask, 60),
        ("half_erased", "losing the left half", half_mask, 400),
        ("split", "being split in two", split_mask, 100),
    ):
        runner.run_steps(step_count, initial_state=grown_state * ~damage_mask[..., None])
        yield from compare_current_state(stage, f"{step_count} steps after {label}")
    yield from _evaluate_rotation(runner, target, stability_step_count)
    yield Metric("disk_radius", None, radius)


def _evaluate_rotation(
    runner: RolloutRunner, target: FloatArray, stability_step_count: int
) -> Iterator[Metric]:
    """Grow the model again at `ROTATION_DEGREES`, if it supports rotation."""
    automaton = runner.automaton
    if is_rotated := can_rotate(automaton.model):
        automaton.rotation = ROTATION_DEGREES
        automaton.reset()
    for stage, step_count in (("grown", GROWTH_STEPS), ("long_run", stability_step_count)):
        iou = None
        if is_rotated:
            runner.run_steps(step_count)
            iou = _compute_rotated_iou(read_cell_colors(automaton), target)
        label = f"overlap at {ROTATION_DEGREES}° at step {automaton.steps:,}"
        yield Metric(f"rotated_iou_{stage}", label, iou)


def _compute_rotated_iou(state: FloatArray, target: FloatArray) -> float:
    """Return the silhouette IoU of `state` and the rotated `target`, at the best translation."""
    from scipy import ndimage, signal  # Lazy, since the import outlasts a short evaluation.

    expected_mask = ndimage.rotate(target[..., 3], ROTATION_DEGREES, order=1) > 0.5
    actual_mask = state[..., 3] > 0.5
    correlation = signal.correlate(expected_mask.astype(float), actual_mask.astype(float))
    intersection_area = float(correlation.max().round())
    return intersection_area / max(
        int(expected_mask.sum() + actual_mask.sum()) - intersection_area, 1
    )
