"""State dicts with `w1` and `w2`: Google's texture notebook, NoiseNCA, DyNCA and Cells2Pixels."""

from dataclasses import replace

import numpy as np

from nca_viewer.errors import NcaError
from nca_viewer.formats.encoding import deinterleave_inputs, make_float_layers
from nca_viewer.formats.model_factory import make_texture_model
from nca_viewer.formats.rule_inference import run_trials
from nca_viewer.formats.torch_file import StateDict, matches_keys, reshape_to_matrix
from nca_viewer.model.model import Model, ModelSpec
from nca_viewer.model.rule import FloatArray

CELLS2PIXELS_SHAPE = 16, 128  # Channels and hidden units of its textures.
# Red, green and blue share their luminance, and so correlate. Latent channels average 0.
MIN_COLOR_CORRELATION = 0.3


def matches_format(state_dict: StateDict) -> bool:
    """Return whether `state_dict` has only the layers `w1` and `w2`."""
    return matches_keys(state_dict, {"w1.weight", "w2.weight"}, {"w1.bias", "w2.bias"})


def decode_models(state_dict: StateDict, name: str) -> list[ModelSpec]:
    """Return the first candidate that grows an image. Raise for a Cells2Pixels model."""
    model, states = next(run_trials(make_candidates(state_dict, name)))
    if (
        reshape_to_matrix(state_dict["w2.weight"]).shape == CELLS2PIXELS_SHAPE
        and "w2.bias" not in state_dict
    ):
        if _compute_color_correlation(states) < MIN_COLOR_CORRELATION:
            raise NcaError(
                "the file appears to be from Cells2Pixels (16 channels, 128 hidden units, and "
                "channels 0–2 do not correlate as RGB does); its image needs the decoder, which "
                "is in another file. Open the JSON that its web demo loads, which has both "
                "networks; for any other texture, pass `rule`"
            )
        caveat = ", with channels 0–2 as RGB, which is wrong if it is from Cells2Pixels"
        model = replace(model, assumed_rule=model.assumed_rule + caveat)
    return [model]


def make_candidates(state_dict: StateDict, name: str) -> dict[str, Model]:
    """Return a model for each rule that uses these keys, by description, most probable first."""
    w1, w2 = reshape_to_matrix(state_dict["w1.weight"]), reshape_to_matrix(state_dict["w2.weight"])
    channel_count, extra_input_count = divmod(w1.shape[1], 4)
    has_ramps = extra_input_count == 2
    biases = state_dict.get("w1.bias"), state_dict.get("w2.bias")
    filter_major_layers = make_float_layers(w1, biases[0], w2, biases[1])
    interleaved_layers = make_float_layers(
        deinterleave_inputs(w1, channel_count, 4), biases[0], w2, biases[1]
    )
    if "noise_level" in state_dict:
        noise_level = state_dict["noise_level"].item()
        return {
            f"NoiseNCA's rule with fire rate {fire_rate:g}": make_texture_model(
                name, interleaved_layers, ramps=has_ramps, noise=noise_level, fire_rate=fire_rate
            )
            for fire_rate in (1.0, 0.5)
        }
    notebook_candidates = {
        "the rule of Google's texture notebook": make_texture_model(
            name, interleaved_layers, ramps=has_ramps
        )
    }
    dynca_candidates = {
        "DyNCA's one-scale rule": make_texture_model(
            name, filter_major_layers, ramps=has_ramps, edge="repeat"
        )
    }
    return (
        dynca_candidates | notebook_candidates
        if "w2.bias" in state_dict
        else notebook_candidates | dynca_candidates
    )


def _compute_color_correlation(states: FloatArray) -> float:
    """Return the mean pairwise correlation of channels 0–2, or NaN if one is constant."""
    with np.errstate(all="ignore"):
        correlations = np.corrcoef(states[..., :3].reshape(-1, 3), rowvar=False)
    return float(np.triu(correlations, 1).sum() / 3)
