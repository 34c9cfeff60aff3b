"""The decoder in torch, against the reference implementation."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import reference
from nca_viewer import NcaError, to_torch
from nca_viewer.nn.decoder import StateDecoder
from nca_viewer.nn.interpolation import sample_points
from nca_viewer.nn.network import copy_layers, pack_weights
from support import DECODED_MODELS, load_published_model, make_general_case, make_random_texture

RANDOM_SEEDS = [seed for seed in range(24) if make_general_case(seed)[0].rule.decoder]


@pytest.mark.parametrize("random_seed", RANDOM_SEEDS)
def test_decode_with_random_rule_matches_reference_image(random_seed):
    model, state = make_general_case(random_seed)
    for pixels_per_cell in (1, 4, 5):  # At 3, an alive value of 0.45 × 2/9 ties with 0.1.
        actual = to_torch(model).decode(state, pixels_per_cell).detach().numpy()
        expected = reference.decode_state(model, state, pixels_per_cell)
        assert actual.shape == expected.shape and np.abs(actual - expected).max() < 1e-4


@pytest.mark.parametrize("random_seed", RANDOM_SEEDS)
def test_network_at_sampled_pixel_centers_matches_unmasked_reference_image(random_seed):
    model, state = make_general_case(random_seed)
    model = replace(model, rule=replace(model.rule, alive_mask=False))
    states, scale = np.stack([state, state[::-1]]), model.rule.decoder.pixels_per_cell
    pixels = np.random.default_rng(0).integers(np.multiply(model.grid, scale), size=(2, 300, 2))
    decoder = StateDecoder(model.rule, pack_weights(copy_layers(model.decoder_layers)))
    positions = torch.tensor((pixels + 0.5) / scale).unbind(-1)
    channels = sample_points(torch.tensor(states), *positions, model.rule.edge == "wrap")
    outputs = decoder.run_network(channels, *positions)
    for actual, state, (x, y) in zip(outputs.numpy(), states, pixels.swapaxes(1, 2), strict=True):
        assert np.abs(actual - reference.decode_state(model, state, scale)[y, x]).max() < 1e-4


@pytest.mark.outside
@pytest.mark.parametrize("name", DECODED_MODELS)
def test_decode_with_published_model_matches_recorded_image(name):
    model, recorded_steps = load_published_model(name)
    actual = to_torch(model).decode(recorded_steps["before"], 4).detach().numpy()
    assert np.abs(actual - recorded_steps["decoded"]).max() < 1 / 255


def test_decode_without_decoder_raises():
    module = to_torch(make_random_texture())
    with pytest.raises(NcaError, match="no decoder"):
        module.decode(module.start())
