"""State dicts whose tensor names do not determine the rule."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import reference
from nca_viewer import NcaError, Simulation, from_torch, load_model, save_model
from support import make_state_dict, require_external_data, run_cli


@pytest.mark.parametrize(
    ("interleaved", "edge", "description"), [(True, "wrap", "notebook"), (False, "repeat", "DyNCA")]
)
def test_texture_in_either_input_order_steps_as_its_source(interleaved, edge, description, caplog):
    model, source_model = from_torch(make_state_dict("leaves", interleaved)), load_model("leaves")
    source_model = replace(source_model, rule=replace(source_model.rule, edge=edge))
    state = np.random.default_rng(0).uniform(-0.5, 0.5, (5, 6, 12))
    assert (
        np.abs(
            reference.compute_step(model, state) - reference.compute_step(source_model, state)
        ).max()
        < 1e-5
    )
    assert description in model.assumed_rule and model.assumed_rule in caplog.text


@pytest.mark.slow
def test_cli_reports_the_assumed_rule_and_a_saved_copy_needs_none(tmp_path):
    torch.save(make_state_dict("coral", interleaved=False), tmp_path / "coral.pt")
    result = run_cli("info", tmp_path / "coral.pt")
    assert result.returncode == 0 and "assuming DyNCA" in result.stderr
    save_model(load_model(tmp_path / "coral.pt"), tmp_path / "coral.json")
    saved_model = load_model(tmp_path / "coral.json")
    assert (saved_model.assumed_rule, saved_model.rule.edge) == ("", "repeat")


def test_noise_texture_that_diverges_at_fire_rate_1_gets_rate_half():
    """Unstable explicit diffusion: at fire rate 1, each step multiplies stripes by -1.09."""
    identity = torch.eye(3)
    w1 = torch.zeros(6, 3, 4)
    w1[..., 3] = torch.cat([identity, -identity])  # The Laplacian, through relu(x) - relu(-x).
    w1[..., 0] = -0.1 * w1[..., 3]
    weights = {"w1.weight": w1.flatten(1), "w2.weight": 0.13 * torch.cat([identity, -identity], 1)}
    assert from_torch(weights | {"noise_level": 0.5}).rule.fire_rate == 0.5


@pytest.mark.parametrize(
    ("bias", "expected_message"),
    [(0, "stays blank"), (0.1, "leaves the colour range"), (1e20, "overflows")],
)
def test_texture_that_grows_no_image_is_rejected_with_the_failure(bias, expected_message):
    weights = {"w1.weight": torch.zeros(1, 16), "w2.weight": torch.zeros(4, 1)}
    with pytest.raises(
        NcaError, match=f"{expected_message} under DyNCA.*{expected_message} under .*notebook"
    ):
        from_torch(weights | {"w2.bias": torch.full([4], float(bias))})


@pytest.mark.parametrize(("bias", "expected_message"), [(0, "stays blank"), (-1, "dies out")])
def test_growing_model_that_does_not_grow_is_rejected_with_the_failure(bias, expected_message):
    weights = {"fc0.weight": torch.zeros(1, 48), "fc1.weight": torch.zeros(16, 1)}
    with pytest.raises(NcaError, match=expected_message):
        from_torch(weights | {"fc1.bias": torch.full([16], float(bias))})


def make_cells2pixels_state_dict(name, channel_shift):
    """Return a bundled texture padded to 16 channels and 128 units, with its channels rolled."""
    weights = make_state_dict(name)
    w1 = weights["w1.weight"].reshape(96, 12, 4).roll(channel_shift, 1).flatten(1)
    w2 = weights["w2.weight"].flatten(1).roll(channel_shift, 0)
    return {
        "w1.weight": F.pad(w1, (0, 16, 0, 32)),
        "w1.bias": F.pad(weights["w1.bias"], (0, 32)),
        "w2.weight": F.pad(w2, (0, 32, 0, 4)),
    }


def test_cells2pixels_shape_opens_only_if_channels_0_to_2_are_colours():
    assert "Cells2Pixels" in from_torch(make_cells2pixels_state_dict("pebbles", 0)).assumed_rule
    with pytest.raises(NcaError, match=r"Cells2Pixels.*decoder.*Open the JSON"):
        from_torch(make_cells2pixels_state_dict("pebbles", 3))


@pytest.mark.slow
@pytest.mark.outside
@pytest.mark.parametrize(
    ("filename", "edge"), [("noisenca-half-rate.pt", "wrap"), ("dynca-state-dict.pt", "repeat")]
)
def test_published_state_dict_gets_a_rule_that_stays_bounded(filename, edge):
    model = load_model(require_external_data(f"models/{filename}"))
    assert (model.rule.edge, model.rule.fire_rate) == (edge, 0.5)
    with Simulation(model, grid=(48, 48), seed=0) as simulation:
        simulation.step(400)
        assert np.abs(simulation.state).max() < 2


@pytest.mark.outside
def test_published_cells2pixels_state_dict_is_rejected():
    with pytest.raises(NcaError, match="Cells2Pixels"):
        load_model(require_external_data("models/cells2pixels-state-dict.pt"))
