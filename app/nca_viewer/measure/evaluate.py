"""Evaluates a model on its raw state. docs/quality.md defines each metric."""

from collections.abc import Callable

from nca_viewer import limits
from nca_viewer.engine.automaton import Automaton
from nca_viewer.errors import validate_int
from nca_viewer.measure.image_metrics import evaluate_image
from nca_viewer.measure.rollout import Metric, RolloutRunner
from nca_viewer.measure.texture_metrics import evaluate_coverage, evaluate_texture
from nca_viewer.measure.tone_metrics import evaluate_tones
from nca_viewer.model.model import ModelSpec
from nca_viewer.presets import get_preset

EVALUATORS = {  # Each with the default length of its stability run, in steps.
    "image": (evaluate_image, 10_000),
    "tones": (evaluate_tones, 20_000),
    "cover": (evaluate_coverage, 5_000),
    "texture": (evaluate_texture, 2_000),
}


def evaluate(
    model: ModelSpec,
    *,
    steps: int | None = None,
    seed: int = 0,
    backend: str = "auto",
    on_steps: Callable[[int], object] = lambda step_count: None,
) -> dict[str, float | None]:
    """Measure a model's growth, long-run stability and regeneration after damage.

    Args:
        model: The model. Its kind selects the metrics.
        steps: The length of the stability run, in steps. The default is 2,000 to 20,000, by kind.
        seed: The random seed of the update masks and the damage positions.
        backend: "auto", "compute" or "fragment".
        on_steps: A progress callback, which receives the number of steps since its last call.

    Returns:
        Each metric by its key; docs/python.md lists them. Every model of a kind has the same keys,
        and a value is None if the metric does not apply to the model.

    Raises:
        NcaError: An argument is invalid, or the model overflows or dies out.
    """
    metrics = compute_metrics(model, steps=steps, seed=seed, backend=backend, on_steps=on_steps)
    return {metric.key: metric.value for metric in metrics}


def compute_metrics(
    model: ModelSpec,
    *,
    steps: int | None = None,
    seed: int = 0,
    backend: str,
    on_steps: Callable[[int], object],
) -> list[Metric]:
    """Return the results of `evaluate`, with their labels."""
    if steps is not None:
        steps = validate_int("`steps`", steps, 1, limits.MAX_STEPS)
    with Automaton(model, seed=seed, backend=backend) as automaton:
        evaluator_name = "cover" if model.tiled else get_preset(model).metrics.evaluator
        evaluator, default_step_count = EVALUATORS[evaluator_name]
        step_count = steps or default_step_count
        if automaton.stepper:  # The runner's chunks would each be too short to specialize it.
            automaton.stepper.prepare_for_steps(step_count)
        metrics = evaluator(RolloutRunner(automaton, on_steps), step_count)
        return [*metrics, Metric("long_run_steps", None, step_count)]
