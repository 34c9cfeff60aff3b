"""Evaluates a pattern that fills its grid: a texture, or a lawn that grows from seed cells."""

from collections.abc import Iterator

import numpy as np

from nca_viewer.measure.rollout import RECOVERY_STEPS, Metric, RolloutRunner
from nca_viewer.model.metrics import classify_tones
from nca_viewer.model.rule import RGBA, FloatArray
from nca_viewer.presets.preset import GROWTH_STEPS, TILED_GROWTH_STEPS
from nca_viewer.views.output_size import compute_default_size
from nca_viewer.views.renderer import Renderer
from nca_viewer.views.style import Style

STRIP_WIDTH = 48  # Cells.


def evaluate_coverage(runner: RolloutRunner, stability_step_count: int) -> Iterator[Metric]:
    """Measure the alive fraction, the tone fractions, and the regeneration of an erased strip."""
    model = runner.automaton.model
    for stage, label, step_count in (
        ("grown", f"at step {TILED_GROWTH_STEPS:,}", TILED_GROWTH_STEPS),
        ("long_run", f"after {stability_step_count:,} more", stability_step_count),
    ):
        state = runner.run_steps(step_count)
        coverage = float(model.rule.get_alive_mask(state).mean())
        yield Metric(f"coverage_{stage}", f"ground covered {label}", coverage)
        tones = classify_tones(state, model.palette) if model.rule.layout == RGBA else None
        for index, name in enumerate(("dark", "middle", "light")):
            fraction = None if tones is None else float(np.mean(tones == index))
            yield Metric(f"{name}_fraction_{stage}", f"share of the {name} tone {label}", fraction)
    strip_mask = np.abs(np.arange(model.grid[0]) + 0.5 - model.grid[0] / 2) < STRIP_WIDTH / 2
    ratio = None
    if not strip_mask.all():
        regenerated_state = runner.run_steps(
            RECOVERY_STEPS, initial_state=state * ~strip_mask[:, None]
        )
        alive_mask = model.rule.get_alive_mask(regenerated_state)
        ratio = float(
            alive_mask[:, strip_mask].mean() / max(alive_mask[:, ~strip_mask].mean(), 1e-9)
        )
    label = f"cover of an erased strip, relative to the rest, {RECOVERY_STEPS} steps on"
    yield Metric("strip_coverage_ratio", label, ratio)


def evaluate_texture(runner: RolloutRunner, stability_step_count: int) -> Iterator[Metric]:
    """Measure colour statistics, temporal change and the largest state magnitude."""
    rule = runner.automaton.model.rule
    renderer, style = Renderer(runner.automaton), Style("color", show_wind=False)

    def get_colors(state: FloatArray) -> np.ndarray:
        """Return the colours of `state`, the current one: its decoded pixels, or its cells."""
        if renderer.decoded_image:
            pixels = renderer.render_pixels(style, compute_default_size(renderer, style, 1))
            return pixels[..., :3].astype(np.float32) / 255
        colors = state[..., : rule.layout.visible_channel_count] * rule.gain + rule.offset
        return colors.clip(0, 1)

    for stage, stage_label, step_count in (
        ("grown", f"at step {GROWTH_STEPS}", GROWTH_STEPS),
        ("long_run", f"after {stability_step_count:,} more", stability_step_count),
    ):
        colors = get_colors(state := runner.run_steps(step_count))
        later_colors = get_colors(runner.run_steps(10))
        for key, label, value in (
            ("brightness", "brightness", colors.mean()),
            ("contrast", "contrast", colors.std(axis=(0, 1)).mean()),
            ("motion", "change in 10 steps", np.abs(later_colors - colors).mean()),
            ("max_magnitude", "largest value", np.abs(state).max()),
        ):
            yield Metric(f"{key}_{stage}", f"{label} {stage_label}", float(value))
