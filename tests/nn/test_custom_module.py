"""`from_torch` with a rule, on modules that can be called."""

import re
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import reference
from custom_modules import CASES, GrowingCA, SineLayer, TextureCA, make_texture_rule
from nca_viewer import Decoder, NcaError, Rule, Simulation, from_torch, to_torch
from support import ROOT, make_general_case, make_state_dict


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(1)


def make_state(rule):
    """Return a state with a dead region, and cells that no update kills."""
    state = np.random.default_rng(0).normal(0, 0.3, (10, 14, rule.channels)).astype("f4")
    state[..., 3] = 3
    state[:, 9:] = 0
    return state


def assert_model_matches_module(model, case, module):
    state = make_state(model.rule)
    assert (
        np.abs(reference.compute_step(model, state) - case.compute_step(module, state)).max() < 1e-4
    )


@pytest.mark.parametrize("name", CASES)
def test_module_with_its_rule_simulates_as_in_torch(name):
    case = CASES[name]
    module, state = case.make_module(), make_state(case.rule)
    model = from_torch(module, rule=case.rule)
    assert model.rule == case.rule
    with Simulation(model, grid=state.shape[1::-1]) as simulation:
        simulation.state, simulation.fire_rate = state, 1
        simulation.step()
        assert np.abs(simulation.state - case.compute_step(module, state)).max() < 1e-4


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name].conventions is not None])
def test_state_dict_with_its_rule_and_conventions_steps_as_the_module(name):
    case = CASES[name]
    module = case.make_module()
    model = from_torch(module.state_dict(), case.rule, **case.conventions)
    assert_model_matches_module(model, case, module)


@pytest.mark.parametrize("name", ["dense", "segmentation", "growing", "reparametrized"])
def test_from_torch_leaves_module_and_random_state_unchanged(name):
    module = CASES[name].make_module()
    tensors = {key: tensor.clone() for key, tensor in module.state_dict().items()}
    random_state = torch.get_rng_state()
    from_torch(module, CASES[name].rule)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert all(submodule.training for submodule in module.modules())
    torch.testing.assert_close(dict(module.state_dict()), tensors, atol=0, rtol=0)


@pytest.mark.parametrize(
    "wrap_module",
    [
        nn.DataParallel,
        nn.Module.double,
        nn.Module.bfloat16,
        torch.jit.script,
        nn.Module.requires_grad_,
    ],
)
@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_wrapped_or_cast_module_gives_its_exact_weights(wrap_module):
    module = CASES["dense"].make_module()
    model = from_torch(wrap_module(module), CASES["dense"].rule)
    assert np.array_equal(
        model.layers[2].matrix.values, module[5].weight.detach().float()[..., 0, 0]
    )


@pytest.mark.parametrize("random_seed", range(12))
def test_opaque_module_with_random_rule_is_recognized_with_its_own_masks(random_seed):
    model, state = make_general_case(random_seed)
    model = replace(model, rule=replace(model.rule, decoder=None), decoder_layers=())
    # Another `noise` makes from_torch treat it as any other module.
    copy = from_torch(to_torch(model), replace(model.rule, noise=0.5))
    assert (
        np.abs(reference.compute_step(copy, state) - reference.compute_step(model, state)).max()
        < 1e-4
    )


@pytest.mark.parametrize(
    ("name", "changes", "expected_message"),
    [
        ("dense", {"activation": "relu"}, "applies tanh.*activation is relu"),
        ("dense", {"edge": "zero"}, 'padding is "wrap".*edge is "zero"'),
        ("dense", {"hidden": (48, 30)}, r"tanh \(32 units\).*hidden is \(48, 30\)"),
        ("dense", {"hidden": 48}, "layer 2 is not linear.*more layers"),
        ("dense", {"hidden": 32}, "applies tanh"),
        ("dense", {"filters": Rule.filters}, 'set filters to "learned"'),
        ("dense", {"channels": 16}, r"16 channels.*0.weight \(48, 24, 3, 3\)"),
        ("segmentation", {"negative_slope": 0.1}, "negative_slope is 0.2"),
        ("segmentation", {"alive_mask": True}, "set alive_mask to false"),
        ("growing", {"alive_mask": False}, "set alive_mask to true"),
        ("growing", {"mask_edge": "wrap"}, 'mask_edge to "zero"'),
        ("growing", {"fire_rate": 0.6}, r"updates (49|50|51)% of the cells.*0\.6"),
        ("texture", {"fire_rate": 1}, "fire_rate is 1"),
        ("video", {"ramps": False}, "set ramps to true"),
        ("video", {"perception_scales": 1}, "set perception_scales to 2"),
        ("clamped", {"bounds": None}, "no known activation"),
    ],
)
def test_module_with_wrong_rule_is_refused_with_the_cause(name, changes, expected_message):
    with pytest.raises(NcaError, match=expected_message):
        from_torch(CASES[name].make_module(), replace(CASES[name].rule, **changes))


@pytest.mark.parametrize(
    ("make_module", "name", "expected_message"),
    [
        (lambda: TextureCA(F.gelu), "texture", "applies gelu"),
        (lambda: TextureCA(padding="reflect"), "texture", "padding is none of"),
        (lambda: TextureCA(lambda x: F.group_norm(x, 2).relu()), "texture", "normalization"),
        (lambda: nn.Sequential(TextureCA(), nn.Hardtanh()), "texture", "clamp"),
        (lambda: nn.Sequential(TextureCA(), TextureCA()), "texture", "several steps"),
        (lambda: GrowingCA(threshold=0.05), "growing", "exceeds 0.1"),
        (lambda: GrowingCA(threshold=0.2), "growing", "exceeds 0.1"),
    ],
)
def test_module_that_no_rule_describes_is_refused(make_module, name, expected_message):
    with pytest.raises(NcaError, match=expected_message):
        from_torch(make_module(), CASES[name].rule)


@pytest.mark.slow
def test_module_of_known_layout_without_rule_is_checked():
    module, state_dict = TextureCA(), make_state_dict("coral")
    module.w1, module.w2 = (
        nn.Conv2d(*state_dict[f"{name}.weight"].shape[1::-1], 1, bias=name == "w1")
        for name in ("w1", "w2")
    )
    module.load_state_dict(state_dict)
    assert_model_matches_module(from_torch(module), CASES["texture"], module)
    module.activation = torch.tanh
    with pytest.raises(NcaError, match=r"applies tanh.*`rule`"):
        from_torch(module)


def test_network_without_perception_needs_input_order_and_has_its_activation_checked():
    module = nn.Sequential(nn.Linear(48, 9), nn.Tanh(), nn.Linear(9, 16))
    rule = Rule(hidden=9, activation="tanh")
    with pytest.raises(NcaError, match="input_order"):
        from_torch(module, rule)
    with pytest.raises(NcaError, match="activation is relu"):
        from_torch(module, Rule(hidden=9), input_order="blocks")
    model = from_torch(module, rule, input_order="interleaved")
    assert model.layers[0].matrix.values[0, 16] == module[0].weight[0, 1]


def test_module_that_cannot_be_called_is_converted_with_a_warning(caplog):
    class GenomeCA(nn.Module):
        def __init__(self):
            super().__init__()
            self.a, self.b = nn.Conv2d(4, 5, 3, padding=1), nn.Conv2d(5, 4, 1)

        def forward(self, x, genome): ...

    assert from_torch(GenomeCA(), make_texture_rule(4, 5)).rule.hidden == 5
    assert "unchecked" in caplog.text and "genome" in caplog.text


def test_untrained_module_with_zero_output_layer_converts_and_nan_is_refused():
    case = CASES["transposed"]
    module = case.make_module()
    nn.init.zeros_(module.fc1.weight)
    assert not from_torch(module, case.rule).layers[1].matrix.values.any()
    nn.init.constant_(module.fc1.weight, torch.nan)
    with pytest.raises(NcaError, match="NaN"):
        from_torch(module, case.rule)


def test_module_with_step_count_parameter_is_checked_for_one_step():
    class LoopCA(TextureCA):
        def forward(self, x, steps=8):
            for _ in range(steps):
                x = super().forward(x)
            return x

    assert from_torch(LoopCA(), CASES["texture"].rule).rule.hidden == 24
    with pytest.raises(NcaError, match="applies tanh"):
        from_torch(LoopCA(torch.tanh), CASES["texture"].rule)


def test_module_whose_coordinates_depend_on_grid_size_is_refused():
    class PixelCA(nn.Module):
        def __init__(self):
            super().__init__()
            self.net = nn.Sequential(nn.Conv2d(5, 6, 1), nn.ReLU(), nn.Conv2d(6, 3, 1))

        def forward(self, x):
            coordinates = torch.tensor(np.indices(x.shape[2:]))[None] / 64
            return self.net(torch.cat([x, coordinates], 1))

    with pytest.raises(NcaError, match="coordinates"):
        from_torch(PixelCA(), make_texture_rule(3, 6, ["value"], ramps=True))


class DecodedCA(TextureCA):
    def __init__(self):
        super().__init__()
        self.decoder = nn.Sequential(SineLayer(14, 8, 10), SineLayer(8, 8, 10), nn.Linear(8, 3))

    def draw_image(self, x):
        """Return the image at 4 pixels a cell. It is right except at the wrapping edge."""
        features = F.interpolate(x, scale_factor=4, mode="bilinear")[0].permute(1, 2, 0)
        axes = ((torch.arange(side) % 4 + 0.5) / 2 - 1 for side in features.shape[:2])
        coordinates = torch.stack(torch.meshgrid(*axes, indexing="ij"), -1)
        return self.decoder(torch.cat([features, coordinates], -1))


def test_module_with_decoder_draws_as_in_torch_and_a_wrong_frequency_is_refused():
    module, rule = DecodedCA(), CASES["texture"].rule
    rule = replace(rule, decoder=Decoder("rgb", (8, 8), position="ramps"))
    for conventions, expected_message in [
        ({"sine_frequency": 10}, "set decoder_inputs"),
        ({"decoder_inputs": "position_last"}, "set sine_frequency"),
        ({"decoder_inputs": "position_last", "sine_frequency": 30}, "decoder differs"),
    ]:
        with pytest.raises(NcaError, match=expected_message):
            from_torch(module, rule, **conventions)
    model = from_torch(module, rule, decoder_inputs="position_last", sine_frequency=10)
    state = make_state(rule)
    expected = module.draw_image(torch.tensor(state).permute(2, 0, 1)[None]).detach().numpy()
    assert np.abs(reference.decode_state(model, state, 4) - expected)[2:-2, 2:-2].max() < 1e-4
    assert_model_matches_module(model, CASES["texture"], module)


@pytest.mark.slow
def test_manual_example_converts_the_module_and_its_checkpoint_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    section = (ROOT / "docs/python.md").read_text("utf-8").split("## Your own network")[1]
    variables = {}
    exec(re.search(r"```python\n(.*?)```", section, re.S)[1], variables)
    assert_model_matches_module(variables["model"], CASES["dense"], variables["network"])
