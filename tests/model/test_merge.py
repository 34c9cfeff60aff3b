import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import reference
from nca_viewer import Decoder, NcaError, Simulation, load_model, save_model, to_torch
from nca_viewer.measure.decoded import read_cell_colors
from nca_viewer.model.merge import merge_textures
from nca_viewer.model.rule import Bounds
from nca_viewer.presets.texture import make_texture_filters
from support import make_random_model, make_random_texture

DECODER = Decoder("rgb", hidden=(6, 5), pixels_per_cell=4, residual=True)
RULE_FIELDS = {
    "classic": {},
    "decoded": {"channels": 16, "decoder": DECODER},
    "narrow": {"channels": 7, "decoder": replace(DECODER, hidden=(3, 9), pixels_per_cell=2)},
    "positionless": {"channels": 10, "decoder": replace(DECODER, position="none")},
}


def compute_colors(model, state):
    """Return the colours that `model` alone gives its channels of `state`, at 4 pixels a cell."""
    state = state[..., : model.rule.channels]
    if model.rule.decoder:
        return reference.decode_state(model, state, 4)
    return reference.resample(state[..., :3] + 0.5, 4 * np.array(state.shape[:2]), wraps=True)


@pytest.mark.parametrize("bounds", [None, Bounds(-2, 2, 2)])
def test_merged_model_steps_each_cell_as_the_selected_texture(bounds):
    rng, base_model = np.random.default_rng(1), make_random_texture(bounds=bounds)
    overlay_model = make_random_model(
        replace(base_model.rule, hidden=9, filters=make_texture_filters(4)), base_model.grid, rng
    )
    state = rng.uniform(-1, 1, (*base_model.grid[::-1], 12)).astype(np.float32)
    selector = rng.random(state.shape[:2]) < 0.5
    merged_state = np.dstack([state, np.zeros_like(state[..., :3]), selector])
    actual = reference.compute_step(merge_textures(base_model, overlay_model), merged_state)
    expected = np.where(
        selector[..., None],
        reference.compute_step(overlay_model, state),
        reference.compute_step(base_model, state),
    )
    assert np.abs(actual[..., :12] - expected).max() < 1e-3
    assert np.array_equal(actual[..., 12:], merged_state[..., 12:])


@pytest.mark.parametrize(
    "names",
    [
        ("decoded", "narrow"),
        ("classic", "decoded"),
        ("narrow", "classic"),
        ("positionless", "narrow"),
        ("decoded", "positionless"),
    ],
    ids="-".join,
)
def test_merged_decoded_model_steps_and_draws_each_side_as_its_texture(names, tmp_path):
    textures = [make_random_texture(**RULE_FIELDS[name]) for name in names]
    save_model(merge_textures(*textures), tmp_path / "pair.json")
    model, rng = load_model(tmp_path / "pair.json"), np.random.default_rng(0)
    state = rng.uniform(-0.3, 0.3, (16, 24, model.rule.channels)).astype(np.float32)
    state[..., -4:], state[:, 12:, -1] = 0, 1
    next_state = reference.compute_step(model, state)
    with Simulation(model) as simulation:
        simulation.state = state
        cell_colors = read_cell_colors(simulation)
        images = (
            np.asarray(simulation.image(size=(96, 64))) / 255,
            to_torch(model).decode(torch.from_numpy(state)[None], 4)[0].detach().numpy().clip(0, 1),
        )
    for texture, start in zip(textures, (1, 13), strict=True):
        cells = np.s_[:, start : start + 10, : texture.rule.channels]
        expected_state = reference.compute_step(texture, state[..., cells[-1]])
        assert np.abs(next_state[cells] - expected_state[cells]).max() < 1e-3
        pixels = np.s_[:, 4 * start : 4 * start + 40]
        for image in images:
            assert np.abs(image - compute_colors(texture, state).clip(0, 1))[pixels].max() < 0.005
    expected_centers = reference.decode_state(model, state, 1)
    assert np.abs(cell_colors[..., :3] - expected_centers).max() < 1e-5


@pytest.mark.parametrize(
    ("decoder_fields", "expected_message"),
    [
        ({"activation": "relu"}, "decoders' activation"),
        ({"position": "ramps"}, "decoders' position"),
        ({"residual": False}, "decoders' residual"),
        ({"hidden": 6}, "decoders' number of layers"),
        ({"hidden": (125, 5)}, "too large to merge.*131"),
    ],
)
def test_merge_textures_raises_for_incompatible_decoders(decoder_fields, expected_message):
    decoders = DECODER, replace(DECODER, **decoder_fields)
    with pytest.raises(NcaError, match=expected_message):
        merge_textures(*(make_random_texture(decoder=decoder) for decoder in decoders))


def test_merge_textures_raises_if_the_rules_differ_in_gain():
    with pytest.raises(NcaError, match="rules differ in gain"):
        merge_textures(make_random_texture(), make_random_texture(gain=0.5))


@pytest.mark.parametrize(
    ("rule_fields", "expected_message"),
    [
        ({"decoder": Decoder("pbr", hidden=2)}, "outputs are not rgb"),
        ({"decoder": Decoder("rgb", hidden=2)}, "a decoder that is not residual"),
        ({"hidden": (3, 3)}, "two ReLU layers"),
        ({"activation": "tanh"}, "two ReLU layers"),
        ({"channels": 29}, "more than 28 channels"),
    ],
)
def test_merge_textures_names_what_it_cannot_gate(rule_fields, expected_message):
    with pytest.raises(NcaError, match=expected_message):
        merge_textures(make_random_texture(), make_random_texture(**rule_fields))


@pytest.mark.parametrize("channel_count", [12, 18])
def test_selector_channel_is_preserved_by_damage_reset_and_a_state_file(channel_count, tmp_path):
    texture = make_random_texture(channels=channel_count)
    with Simulation(merge_textures(texture, texture)) as simulation:
        simulation.damage(9, 7, 5, side=1)
        selector = simulation.state[..., -1]
        simulation.step(3)
        simulation.save_state(tmp_path / "a.npz")
    with Simulation.from_state(tmp_path / "a.npz") as simulation:
        simulation.damage(9, 7, 3)
        assert not simulation.cell(9, 7)[:12].any() and simulation.state[..., :12].any()
        simulation.reset()
        assert selector.sum() == 81 and np.array_equal(simulation.state[..., -1], selector)


@pytest.mark.parametrize("names", [["salt and pepper", "coral"], ["coral", "salt and pepper"]])
def test_pair_names_containing_and_round_trip_through_a_model_file_and_a_state_file(
    names, tmp_path
):
    merged_model = merge_textures(*(replace(make_random_texture(), name=name) for name in names))
    save_model(merged_model, tmp_path / "pair.json")
    with Simulation(merged_model) as simulation:
        simulation.save_state(tmp_path / "pair.npz")
    for model in (
        merged_model,
        load_model(tmp_path / "pair.json"),
        load_model(tmp_path / "pair.npz"),
    ):
        assert list(model.pair_names) == names


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("coral and glass", ["coral", "glass"]),
        ("salt and pepper and coral", ["first texture", "second texture"]),
    ],
)
def test_version_2_pair_without_pair_names_splits_its_name_if_unambiguous(name, expected, tmp_path):
    save_model(
        merge_textures(make_random_texture(), make_random_texture()), path := tmp_path / "pair.json"
    )
    document = json.loads(path.read_text()) | {"name": name, "version": 2}
    del document["pair_names"]
    path.write_text(json.dumps(document))
    assert list(load_model(path).pair_names) == expected
    path.write_text(json.dumps(document | {"version": 3}))
    assert load_model(path).pair_names is None


def test_merge_textures_raises_above_the_hidden_unit_limit():
    with pytest.raises(NcaError, match=r"too large to merge.*602"):
        merge_textures(make_random_texture(hidden=300), make_random_texture(hidden=300))
