"""State dicts of the Growing NCA, under any tensor names. Its ports differ in their conventions."""

from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from nca_viewer.formats.growing_tensors import (
    IDENTITY,
    SOBEL_X,
    SOBEL_Y,
    GrowingTensors,
    find_growing_tensors,
)
from nca_viewer.formats.model_factory import make_growing_model
from nca_viewer.formats.rule_inference import run_trials
from nca_viewer.formats.torch_file import StateDict
from nca_viewer.model.model import Model, ModelSpec
from nca_viewer.model.rule import FloatArray

# A wrong seed or kernel gain can keep the colours in range, but grows a smaller or a translucent
# image. So a candidate's score is the sum of this power of alpha, which counts opaque cells.
ALPHA_EXPONENT = 4
# These multiply the scores of the more probable candidates.
KNOWN_PORT_WEIGHT = 2.0
USUAL_SEED_WEIGHT = 1.1


@dataclass(frozen=True)
class Convention:
    """The parts of the rule that a trial rollout can tell apart."""

    is_interleaved: bool  # Whether inputs are ordered by channel first, instead of by filter.
    sobel_divisor: int = 8
    has_alpha_seed: bool = False  # Whether the seed is channel 3 alone, instead of 3 and above.


@dataclass(frozen=True)
class Port:
    """A known implementation. Only its tensor names reveal its `gradients` and `rule_fields`."""

    author: str
    convention: Convention
    gradients: tuple[np.ndarray, np.ndarray] = (SOBEL_X, SOBEL_Y)
    rule_fields: dict[str, Any] = field(default_factory=dict)


BLOCKS, INTERLEAVED = Convention(is_interleaved=False), Convention(is_interleaved=True)
CONVENTIONS = [Convention(*values) for values in product((False, True), (8, 4, 1), (False, True))]
WRAPPING_FIELDS = {"edge": "wrap", "mask_edge": "wrap"}
TORCH_PORTS = {  # By the name of the first layer's weights.
    "fc0.weight": Port("chenmingxiang110", BLOCKS, (SOBEL_Y, SOBEL_X)),
    "layers.0.weight": Port(
        "LetteraUnica", replace(INTERLEAVED, has_alpha_seed=True), rule_fields=WRAPPING_FIELDS
    ),
    "update_module.0.weight": Port("mildlyoverfitted", INTERLEAVED),
    "update_rules.conv1.weight": Port("gorold", BLOCKS),
    "update_rule.0.weight": Port("matthewd-so", INTERLEAVED),
    "update_network.0.weight": Port(
        "Monash",
        replace(BLOCKS, sobel_divisor=1, has_alpha_seed=True),
        (SOBEL_X, -SOBEL_Y),
        {"edge": "wrap"},
    ),
}


def matches_format(state_dict: StateDict) -> bool:
    """Return whether `state_dict` has the shapes of a Growing NCA, and no other layers."""
    return find_growing_tensors(state_dict) is not None


def decode_models(
    state_dict: StateDict, name: str, ports: dict[str, Port] = TORCH_PORTS
) -> list[ModelSpec]:
    """Return the model under the convention that grows the most opaque cells, named `name`."""
    tensors = find_growing_tensors(state_dict)
    assert tensors
    # A prefix is the attribute name in an enclosing module.
    port = next((ports[key] for key in ports if f".{tensors.first_key}".endswith(f".{key}")), None)
    conventions = CONVENTIONS
    if tensors.kernels is not None:  # A grouped convolution interleaves its outputs.
        conventions = [INTERLEAVED, replace(INTERLEAVED, has_alpha_seed=True)]
    candidates, weights = {}, {}
    for convention in conventions:
        if port and port.convention == convention:
            description, weight = f"the rule of {port.author}'s Growing NCA port", KNOWN_PORT_WEIGHT
            candidates[description] = _make_candidate(name, tensors, port)
        else:
            description = _describe_convention(convention, tensors)
            weight = 1 if convention.has_alpha_seed else USUAL_SEED_WEIGHT
            candidates[description] = _make_candidate(name, tensors, Port("", convention))
        weights[description] = weight

    def score_trial(trial: tuple[Model, FloatArray]) -> float:
        model, states = trial
        alpha = states[-1, ..., 3].clip(0, 1)
        return weights[model.assumed_rule] * float((alpha**ALPHA_EXPONENT).sum())

    return [max(run_trials(candidates), key=score_trial)[0]]


def _make_candidate(name: str, tensors: GrowingTensors, port: Port) -> Model:
    convention, kernels = port.convention, tensors.kernels
    if kernels is None:
        kernels = np.array([IDENTITY, *np.divide(port.gradients, convention.sobel_divisor)])
    layers, filters = tensors.fold_kernels(kernels, convention.is_interleaved)
    alpha_seed = [float(channel == 3) for channel in range(len(tensors.w2))]
    seed_cell = alpha_seed if convention.has_alpha_seed else None
    return make_growing_model(
        name, layers, filters=filters, seed_cell=seed_cell, **port.rule_fields
    )


def _describe_convention(convention: Convention, tensors: GrowingTensors) -> str:
    seed = "a seed of channel 3 alone" if convention.has_alpha_seed else "the usual seed"
    if tensors.kernels is not None:
        return f"the Growing NCA rule with the file's kernels, {seed} and no wrapping"
    order = "interleaved inputs" if convention.is_interleaved else "inputs in blocks"
    divisor = convention.sobel_divisor
    gain = "undivided Sobel kernels" if divisor == 1 else f"Sobel kernels over {divisor}"
    return (
        f"the Growing NCA rule with {order}, {gain}, {seed} and no wrapping "
        "(the image may be mirrored or rotated)"
    )
