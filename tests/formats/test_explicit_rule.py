"""Checkpoints of a user's own network, opened with a `Rule` or a rule file."""

import json
import re
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import prune

import reference
from custom_modules import CASES, IDENTITY, SOBEL, TextureCA, make_texture_rule
from nca_viewer import NcaError, Rule, from_torch, load_model, to_torch
from nca_viewer.cli import main
from nca_viewer.desktop.launch import LaunchOptions
from nca_viewer.formats.rule_record import encode_rule
from support import ROOT, make_general_case

RULE_TEXT = re.search(
    r"```toml\n(channels.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S
)[1]


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Return a module that is saved as m.pt, beside the manual's rule file, r.toml."""
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    module = TextureCA()
    module.w1, module.w2 = nn.Conv2d(48, 96, 1), nn.Conv2d(96, 12, 1)
    torch.save(module.state_dict(), "m.pt")
    (tmp_path / "r.toml").write_text(RULE_TEXT)
    return module


def assert_model_matches_module(model, module):
    state = np.random.default_rng(0).normal(0, 0.3, (5, 7, 12)).astype("f4")
    expected = CASES["texture"].compute_step(module, state)
    assert np.abs(reference.compute_step(model, state) - expected).max() < 1e-4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rule_file_in_toml_or_json_gives_the_step_of_the_module(module, tmp_path, encoding, caplog):
    for text in (RULE_TEXT.replace("\n", "\r\n"), json.dumps(msgspec.toml.decode(RULE_TEXT))):
        (tmp_path / "rule.txt").write_bytes(text.encode(encoding))
        assert_model_matches_module(load_model("m.pt", rule=tmp_path / "rule.txt"), module)
    assert not caplog.text


@pytest.mark.parametrize("key", ["model_state_dict", "nca"])
def test_checkpoint_with_optimizer_and_wrapper_prefixes_gives_the_same_step(module, key):
    optimizer = torch.optim.Adam(module.parameters())
    module(torch.rand(1, 12, 4, 4)).sum().backward()
    optimizer.step()
    weights = {f"module._orig_mod.{name}": value for name, value in module.state_dict().items()}
    checkpoint = {
        key: weights,
        "optimizer": optimizer.state_dict(),
        "loss": torch.ones(()),
        "epoch": 3,
    }
    torch.save(checkpoint, "c.pt")
    assert_model_matches_module(load_model("c.pt", rule="r.toml"), module)


@pytest.mark.parametrize("random_seed", range(12))
def test_state_dict_of_to_torch_with_encoded_rule_gives_the_same_model(random_seed, tmp_path):
    model, state = make_general_case(random_seed)
    torch.save(to_torch(model).state_dict(), tmp_path / "m.pt")
    (tmp_path / "r.json").write_bytes(msgspec.json.encode(encode_rule(model.rule)))
    copy = load_model(tmp_path / "m.pt", rule=tmp_path / "r.json")
    assert copy.rule == model.rule
    assert np.array_equal(reference.compute_step(copy, state), reference.compute_step(model, state))
    if model.rule.decoder:
        assert np.array_equal(*(reference.decode_state(item, state, 1) for item in (copy, model)))


@pytest.mark.parametrize("input_order", ["blocks", "interleaved"])
def test_kernels_shared_by_all_channels_follow_input_order(input_order):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(1, 2, 3, padding=1), nn.Linear(8, 5), nn.Linear(5, 4))
    state = torch.randn(6, 7, 4)
    features = module[0](state.permute(2, 0, 1)[:, None]).permute(2, 3, 0, 1)
    features = features.transpose(2, 3) if input_order == "blocks" else features
    expected = (state + module[2](module[1](features.flatten(2)).relu())).detach().numpy()
    model = from_torch(module.state_dict(), make_texture_rule(4, 5), input_order=input_order)
    assert np.abs(reference.compute_step(model, state.numpy()) - expected).max() < 1e-5


def test_state_dict_with_pruned_middle_layer_keeps_the_order_of_equal_shapes():
    module = nn.Sequential(nn.Conv2d(4, 4, 3), nn.Linear(4, 4), nn.Linear(4, 4))
    prune.l1_unstructured(module[1], "weight", 5)
    model = from_torch(module.state_dict(), make_texture_rule(4, (4, 4)))
    assert np.array_equal(model.layers[1].matrix.values, module[1].weight.detach())


def test_rule_file_that_omits_unverifiable_keys_logs_their_defaults(module, tmp_path, caplog):
    (tmp_path / "r.toml").write_text(re.sub(r"(edge|activation) = .*", "", RULE_TEXT))
    assert load_model("m.pt", rule="r.toml").rule.edge == "zero"
    assert "activation = relu, edge = zero" in caplog.text


@pytest.mark.parametrize(
    ("name", "changes", "expected_message"),
    [
        ("texture", {}, "set input_order"),
        ("clamped", {}, "set input_order"),
        ("siren", {"input_order": "blocks"}, "set sine_frequency"),
        ("siren", {"input_order": "blocks", "sine_frequency": [1, 2, 3]}, "2 values, not 3"),
        ("depthwise", {"input_order": "blocks"}, "are interleaved"),
        ("segmentation", {}, "norm.weight.*ignored_tensors"),
        ("reparametrized", {}, "parametrizations"),
        ("dense", {"input_oder": "blocks"}, "unknown field 'input_oder'"),
    ],
)
def test_state_dict_that_is_ambiguous_is_refused(name, changes, expected_message):
    with pytest.raises(NcaError, match=expected_message):
        from_torch(CASES[name].make_module().state_dict(), CASES[name].rule, **changes)


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"filters": Rule.filters}, 'set filters to "learned"'),
        ({"hidden": (48, 30)}, r"216 → 48 → 30 → 24.*3.weight \(32, 48\)"),
        ({"hidden": (48, 32, 24)}, "216 → 48 → 32 → 24 → 24"),
        ({"hidden": 32}, "0.weight.*3.weight.*activation"),
        ({"channels": 12}, "12 channels"),
        ({"ramps": True}, "218 → 48"),
    ],
)
def test_state_dict_that_contradicts_the_rule_is_refused(changes, expected_message):
    case = CASES["dense"]
    with pytest.raises(NcaError, match=expected_message):
        from_torch(case.make_module().state_dict(), replace(case.rule, **changes))


@pytest.mark.parametrize(
    ("key", "tensor"),
    [("dt", torch.tensor(0.1)), ("seed", torch.zeros(1, 12, 8, 8)), ("sobel", SOBEL + IDENTITY)],
)
def test_unexplained_tensor_is_refused_unless_ignored(module, key, tensor):
    state_dict = module.state_dict() | {key: tensor}
    with pytest.raises(NcaError, match=f"{key}.*ignored_tensors"):
        from_torch(state_dict, "r.toml")
    assert_model_matches_module(from_torch(state_dict, "r.toml", ignored_tensors=[key]), module)


@pytest.mark.parametrize(
    ("contents", "expected_message"),
    [
        (b"", "no keys"),
        (b"channels: 12", "not valid TOML or JSON"),
        (b"\x89PNG\xff", "not valid TOML or JSON"),
        (b"chanels = 12", "unknown field 'chanels'"),
        (b"channels = 99", "between 4 and 32"),
        (b'input_order = "rows"', "rows.*input_order"),
        (b"[decoder]\nhidden = 'wide'", "decoder.hidden"),
    ],
)
def test_invalid_rule_file_is_refused_by_name(module, tmp_path, contents, expected_message):
    (tmp_path / "r.toml").write_bytes(contents)
    with pytest.raises(NcaError, match=rf"r\.toml as a rule file.*{expected_message}"):
        load_model("m.pt", rule="r.toml")


@pytest.mark.parametrize(
    "arguments",
    [
        "info",
        "render -o out.png --steps 1 --grid 8x8",
        pytest.param("export -o out.html", marks=pytest.mark.slow),
        pytest.param("eval --steps 1", marks=pytest.mark.slow),
    ],
)
def test_command_with_rule_option_opens_only_a_checkpoint(module, tmp_path, arguments, capsys):
    weights = {key.replace("w", "layer", 1): value for key, value in module.state_dict().items()}
    torch.save({key: value / 100 for key, value in weights.items()}, "m.pt")
    assert main([*arguments.split(), "m.pt", "--rule", "missing.toml"]) == 1
    assert main([*arguments.split(), "moss", "--rule", "r.toml"]) == 1
    assert re.search("missing.toml.*\n.*--rule applies only to a torch", capsys.readouterr().err)
    assert main([*arguments.split(), "m.pt", "--rule", "r.toml"]) == 0


def test_window_options_apply_the_rule_to_each_checkpoint(module):
    moss, checkpoint = LaunchOptions(["moss", "m.pt"], rule="r.toml").open_sources()
    assert moss.model.name == "moss"
    assert_model_matches_module(checkpoint.model, module)
    with pytest.raises(NcaError, match="no pane"):
        LaunchOptions(["moss", "coral"], rule="r.toml").open_sources()
