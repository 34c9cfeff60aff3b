"""`to_torch` and `from_torch`, including modules with modified layers."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, prune

import reference
from nca_viewer import (
    Decoder,
    NcaError,
    Rule,
    Simulation,
    from_torch,
    load_model,
    save_model,
    to_torch,
)
from nca_viewer.model.model import Photo
from support import make_general_case, make_random_case, make_random_texture, make_state_dict


def assert_saved_model_matches_module(module, directory):
    save_model(from_torch(module), directory / "copy.json")
    state = torch.rand_like(module.start(grid=(6, 5))[0])
    expected = reference.compute_step(load_model(directory / "copy.json"), state.numpy())
    assert np.abs(module(state, fire_rate=1).detach().numpy() - expected).max() < 1e-4


@pytest.mark.parametrize("make_case", [make_random_case, make_general_case])
@pytest.mark.parametrize("random_seed", range(36))
def test_module_with_random_rule_matches_reference_step(make_case, random_seed):
    model, state = make_case(random_seed)
    update_mask = np.random.default_rng(random_seed).random(state.shape[:2]) < 0.5
    actual = to_torch(model)(torch.tensor(state), torch.tensor(update_mask)).detach().numpy()
    assert np.abs(actual - reference.compute_step(model, state, update_mask)).max() < 1e-4


@pytest.mark.parametrize("random_seed", range(12))
def test_from_torch_of_to_torch_with_general_rule_returns_same_rule_and_weights(random_seed):
    model, _ = make_general_case(random_seed)
    copy = from_torch(to_torch(model))
    assert copy.rule == model.rule
    for actual, expected in zip(
        copy.layers + copy.decoder_layers, model.layers + model.decoder_layers, strict=True
    ):
        assert np.array_equal(actual.matrix.values, expected.matrix.values)
        assert np.array_equal(actual.bias, expected.bias)


@pytest.mark.parametrize("random_seed", [0, 1, 2, 3, 5, 10])
def test_step_decoder_and_backward_pass_on_meta_device_read_no_values(random_seed):
    model, _ = make_general_case(random_seed)
    module = to_torch(model).to("meta")
    module.decode(module(module.start(2)), 2).sum().backward()
    assert all(parameter.grad.is_meta for parameter in module.parameters())


@pytest.mark.parametrize("activation", ["relu", "sine"])
def test_untrained_rule_starts_as_identity_and_learns_through_its_decoder(activation):
    torch.manual_seed(0)
    rule = Rule(hidden=(16, 16), activation=activation, decoder=Decoder(hidden=(8, 8)))
    module = to_torch(rule)
    state = module.start(grid=(5, 5))
    assert state.sum() == 13 and torch.equal(module(state, steps=3), state)
    optimizer, losses = torch.optim.Adam(module.parameters(), 0.01), []
    for _ in range(30):
        optimizer.zero_grad()
        image = module.decode(module(state, steps=2, fire_rate=1), 2)
        losses.append((image[:, 4:6, 4:6] - 0.7).square().mean())
        losses[-1].backward()
        assert module.third.weight.grad.any()
        optimizer.step()
    assert losses[-1] < losses[0] / 10
    assert from_torch(module).rule == rule


def test_to_torch_of_photo_keeps_its_fields_and_follows_torch_seed():
    photo = Photo("photo", "sprite", Rule(), (7, 5), "color", ((1, 2),))
    models = []
    for random_seed in (0, 0, 1):
        torch.manual_seed(random_seed)
        models.append(from_torch(to_torch(photo)))
    first, repeated, other = (model.layers[0].matrix.values for model in models)
    assert np.array_equal(first, repeated) and not np.array_equal(first, other)
    assert (models[0].name, models[0].grid, models[0].seeds) == ("photo", (7, 5), ((1, 2),))


def test_from_torch_after_optimization_returns_trained_weights_and_preserves_source(tmp_path):
    torch.manual_seed(0)
    source_model = make_random_texture()
    module = to_torch(source_model)
    assert np.array_equal(from_torch(module).layers[0].bias, source_model.layers[0].bias)
    optimizer = torch.optim.Adam(module.parameters(), 0.01)
    for _ in range(60):
        optimizer.zero_grad()
        (module(module.start(), steps=2, fire_rate=1)[..., 0] - 0.4).square().mean().backward()
        optimizer.step()
    save_model(from_torch(nn.Sequential(module)), tmp_path / "m.json")
    for model, is_trained in ((load_model(tmp_path / "m.json"), True), (source_model, False)):
        with Simulation(model) as simulation:
            simulation.fire_rate = 1
            simulation.step(2)
            assert (np.abs(simulation.state[..., 0] - 0.4).max() < 0.05) == is_trained


@pytest.mark.parametrize(("hidden_size", "channel_count"), [(2, 12), (200, 12), (5, 7)])
def test_resized_module_saves_a_model_that_steps_identically(hidden_size, channel_count, tmp_path):
    module = to_torch(make_random_texture())
    module.first, module.second = (
        nn.Linear(4 * channel_count, hidden_size),
        nn.Linear(hidden_size, channel_count),
    )
    assert_saved_model_matches_module(module, tmp_path)


def test_pruned_module_trains_and_saves_its_current_masked_weights(tmp_path):
    module = to_torch(make_random_texture())
    prune.l1_unstructured(module.first, "weight", amount=100)
    prune.l1_unstructured(module.first, "bias", amount=2)
    parametrizations.weight_norm(module.second)
    optimizer = torch.optim.SGD(module.parameters(), 0.1)
    for _ in range(2):
        optimizer.zero_grad()
        module(module.start(), steps=2).square().mean().backward()
        optimizer.step()
    w1 = from_torch(module).layers[0].matrix.values
    assert (w1 == 0).sum() == 100
    assert np.array_equal(w1, (module.first.weight_orig * module.first.weight_mask).detach())
    assert_saved_model_matches_module(module, tmp_path)


def test_from_torch_of_a_wrapper_raises_only_if_it_has_other_parameters(moss):
    assert from_torch(nn.Sequential(to_torch(moss))).rule == moss.rule
    for other_module in (nn.Linear(16, 16), to_torch(moss)):
        with pytest.raises(NcaError, match=r"outside its to_torch submodule '0'.*: 1\."):
            from_torch(nn.Sequential(to_torch(moss), other_module))


def test_from_torch_applies_masks_of_pruned_state_dict():
    state_dict = make_state_dict("coral")
    w2 = state_dict.pop("w2.weight")
    mask = w2.abs() > 1e-3
    model = from_torch(state_dict | {"w2.weight_orig": w2 + ~mask, "w2.weight_mask": mask})
    assert not mask.all() and np.array_equal(model.layers[1].matrix.values, (w2 * mask).flatten(1))


@pytest.mark.parametrize(
    ("first", "second", "expected_message"),
    [
        (nn.Linear(48, 9), nn.Linear(5, 12), "48 → 9 and 5 → 12"),
        (nn.Linear(40, 5), nn.Linear(5, 12), "needs 48 → 5"),
        (nn.Linear(48, 600), nn.Linear(600, 12), "hidden units.*600"),
        (nn.Linear(160, 5), nn.Linear(5, 40), "channels.*40"),
        (nn.Sequential(nn.Linear(48, 5)), nn.Linear(5, 12), "not a Sequential"),
    ],
)
def test_from_torch_with_invalid_layers_reports_their_shapes(first, second, expected_message):
    module = to_torch(make_random_texture())
    module.first, module.second = first, second
    with pytest.raises(NcaError, match=expected_message):
        from_torch(module)
