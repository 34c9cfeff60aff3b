import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nca_viewer import Decoder, NcaError, Simulation, load_model, save_model
from nca_viewer.formats import native
from nca_viewer.formats.parsing import parse_models
from nca_viewer.formats.state import read_state
from nca_viewer.model.filters import Filter
from nca_viewer.model.rule import RGBA, Bounds, Rule
from nca_viewer.model.weights import Layer, QuantizedMatrix
from support import ROOT, make_constant_model, make_general_case

SAMPLES_DIRECTORY = ROOT / "tests" / "samples"
MOSS_V1_JSON = (SAMPLES_DIRECTORY / "moss-v1.json").read_text()


def make_edited_json(mutate):
    document = json.loads(MOSS_V1_JSON)
    mutate(document)
    return json.dumps(document)


@given(st.integers(1, 9), st.sampled_from(["int8", "float16", "float32"]), st.text(min_size=1))
def test_native_format_round_trips_name_and_weights_at_each_precision(hidden_size, precision, name):
    rng, base_model = np.random.default_rng(hidden_size), make_constant_model()
    w1, w2 = (
        rng.normal(size=(hidden_size, 48)).astype("f4"),
        rng.normal(size=(16, hidden_size)).astype("f4"),
    )
    layers = (
        Layer(QuantizedMatrix.quantize(w1, precision), w1[:, 0]),
        Layer(QuantizedMatrix.quantize(w2, precision)),
    )
    model = replace(
        base_model, name=name, rule=replace(base_model.rule, hidden=hidden_size), layers=layers
    )
    (loaded_model,) = parse_models(native.encode_model(model))
    assert (loaded_model.name, loaded_model.rule, loaded_model.seeds) == (
        name,
        model.rule,
        model.seeds,
    )
    assert np.array_equal(loaded_model.layers[0].bias, w1[:, 0])
    assert np.array_equal(loaded_model.layers[1].matrix.values, layers[1].matrix.values)
    assert np.abs(loaded_model.layers[0].matrix.values - w1).max() <= np.abs(w1).max() / 250


@given(st.integers(0, 1000))
def test_native_format_round_trips_a_random_rule(seed):
    model, _ = make_general_case(seed)
    (loaded_model,) = parse_models(native.encode_model(model))
    assert loaded_model.rule == model.rule
    for layer, loaded_layer in zip(
        model.layers + model.decoder_layers,
        loaded_model.layers + loaded_model.decoder_layers,
        strict=True,
    ):
        assert np.array_equal(loaded_layer.matrix.values, layer.matrix.values)


def test_version_3_model_and_state_load_every_field():
    with Simulation.from_state(SAMPLES_DIRECTORY / "state-v3.npz") as simulation:
        assert (simulation.seed, simulation.steps, simulation.alignment) == (7, 12, "bipolar")
        assert (simulation.wind, simulation.fire_rate, simulation.rotation) == (-0.5, 0.75, 30)
        assert simulation.state.ravel().tolist() == list(range(102))
    settling = read_state(SAMPLES_DIRECTORY / "state-v3.npz").settling
    assert settling.ravel().tolist() == [index / 32 for index in range(24)]
    sobel_taps = [(dx, dy, dx * (2 - abs(dy)) / 4) for dx in (-1, 1) for dy in (-1, 0, 1)]
    expected_rule = Rule(
        filters=(Filter(tuple(sobel_taps)), Filter(((0, -1, 0.5),))),
        hidden=(1, 2),
        channels=17,
        activation="leaky_relu",
        negative_slope=0.25,
        seed_cell=tuple(range(17)),
        mask_edge="wrap",
        perception_scales=2,
        decoder=Decoder("rgb", hidden=1, activation="tanh", position="ramps", pixels_per_cell=4),
    )
    expected_layers = [
        ([[index / 4 for index in range(34)]], [0.5]),
        ([[3], [-4]], [1, 2]),
        ([[index / 8, (index + 1) / 8] for index in range(0, 34, 2)], None),
        ([[index / 2 for index in range(-9, 10)]], None),
        ([[5], [6], [7]], [-1, -2, -3]),
    ]
    for model in (load_model(SAMPLES_DIRECTORY / "model-v3.json"), simulation.model):
        assert (model.name, model.kind, model.view) == ("sample", "sprite", "color")
        assert (model.grid, model.seeds, model.rule) == ((3, 2), ((2, 1),), expected_rule)
        assert model.palette == ("#010203", "#808080", "#fffefd") and len(model.layers) == 3
        assert expected_layers == [
            (layer.matrix.values.tolist(), None if layer.bias is None else layer.bias.tolist())
            for layer in model.layers + model.decoder_layers
        ]


@pytest.mark.parametrize(
    ("mutate", "expected_message"),
    [
        (
            lambda document: document.pop("decoder_layers"),
            "needs 2 decoder layers, but there are 0",
        ),
        (lambda document: document["rule"].pop("decoder"), "needs 0 decoder layers"),
        (lambda document: document["layers"].pop(), "needs 3 layers, but there are 2"),
        (lambda document: document["rule"]["decoder"].update(omega=10), "unknown field 'omega'"),
        (lambda document: document.update(pair_names=["a", "b"]), "a pair needs no alive mask"),
    ],
)
def test_inconsistent_version_3_model_is_rejected_with_the_cause(mutate, expected_message):
    mutate(document := json.loads((SAMPLES_DIRECTORY / "model-v3.json").read_text()))
    with pytest.raises(NcaError, match=expected_message):
        parse_models(json.dumps(document).encode())


@pytest.mark.parametrize(
    ("corrupt_array", "expected_message"),
    [
        (lambda array: np.full(array.shape, "a"), "settling array is not float32"),
        (lambda array: array[1:], "different grids"),
    ],
)
def test_read_state_rejects_a_corrupt_settling_array(tmp_path, corrupt_array, expected_message):
    arrays = dict(np.load(SAMPLES_DIRECTORY / "state-v3.npz"))
    np.savez(tmp_path / "a.npz", **arrays | {"settling": corrupt_array(arrays["settling"])})
    with pytest.raises(NcaError, match=expected_message):
        read_state(tmp_path / "a.npz")


def test_version_2_model_and_state_load_every_field():
    with Simulation.from_state(SAMPLES_DIRECTORY / "state-v2.npz") as simulation:
        assert (simulation.seed, simulation.steps, simulation.alignment) == (7, 12, "polar")
        assert (simulation.wind, simulation.fire_rate, simulation.rotation) == (-0.5, 0.75, 30)
        assert simulation.state.ravel().tolist() == list(range(30))
    filters = Filter(((0, 0, 1),)), Filter(((-2, 1, -0.5), (2, -1, 0.5)))
    bounds = Bounds(-1, 2, 3)
    for model in (load_model(SAMPLES_DIRECTORY / "model-v2.json"), simulation.model):
        assert (model.name, model.kind, model.grid, model.view) == (
            "sample",
            "texture",
            (3, 2),
            "ramp",
        )
        assert model.rule == Rule(
            RGBA, filters, (1.5,), True, 1, 5, "repeat", False, bounds, 0.25, 1, 2, 0.5
        )
        assert model.layers[0].matrix.values.tolist() == [[index / 4 for index in range(16)]]
        assert model.layers[1].bias.tolist() == [1, 2, 3, 4, 5]


def test_version_1_upgrade_infers_a_missing_kind_and_an_untrained_photo(tmp_path):
    def zero_output_layer(document):
        document["layers"][1] = {"precision": "float32", "weights": "A" * 5461 + "A=="}

    assert (
        parse_models(make_edited_json(lambda document: document.pop("kind")).encode())[0].kind
        == "moss"
    )
    (static_model,) = parse_models(make_edited_json(zero_output_layer).encode())
    save_model(static_model, tmp_path / "again.json")
    assert load_model(tmp_path / "again.json").is_static and not hasattr(static_model, "layers")
    with Simulation(static_model) as simulation:
        simulation.step(3)
        assert np.array_equal(simulation.state[..., :4], static_model.target_state)


def test_version_1_model_loads_every_field():
    model = load_model(SAMPLES_DIRECTORY / "model-v1.json")
    assert (model.name, model.kind, model.view, model.tiled) == (
        "sample",
        "portrait",
        "braille",
        True,
    )
    assert (model.grid, model.seeds, model.rule.frequencies) == ((3, 2), ((2, 1),), (1.5,))
    identity, laplacian = (filter_.taps for filter_ in model.rule.filters)
    assert identity == ((0, 0, 1),) and {(0, 0, -0.75), (3, 0, 0.125), (-3, 3, 0.0625)} < set(
        laplacian
    )
    assert model.palette == ("#010203", "#808080", "#fffefd")
    assert model.layers[0].matrix.values.tolist() == [[index / 4 for index in range(-18, 18)]]
    assert model.layers[0].bias.tolist() == [0.5]
    assert model.layers[1].matrix.values.ravel().tolist() == [index / 8 for index in range(16)]
    assert np.asarray(model.target).ravel().tolist() == list(range(160, 256))


def test_version_1_state_loads_every_field():
    with Simulation.from_state(SAMPLES_DIRECTORY / "state-v1.npz") as simulation:
        assert (simulation.seed, simulation.steps, simulation.model.name) == (7, 12, "sample")
        assert (simulation.wind, simulation.fire_rate, simulation.rotation) == (-0.5, 0.75, 30)
        assert simulation.state.ravel().tolist() == list(range(96))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_load_model_ignores_encoding_whitespace_and_key_order(tmp_path, encoding):
    path = tmp_path / "Moos ä.JSON"
    path.write_text(
        json.dumps(json.loads(MOSS_V1_JSON), indent=4, sort_keys=True), encoding, newline="\r\n"
    )
    assert native.encode_model(load_model(path)) == native.encode_model(
        parse_models(MOSS_V1_JSON.encode())[0]
    )


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "empty"),
        (MOSS_V1_JSON[:900], "truncated"),
        ("hello", "not JSON"),
        ("[" * 200_000, "nested too deeply"),
        ("{}", "none of the formats"),
        (" " * 129 * 2**20 + "1", "larger than"),
        (make_edited_json(lambda document: document.update(version=4)), "update nca-viewer"),
        (make_edited_json(lambda document: document["rule"].update(hidden=63)), "bytes"),
        (make_edited_json(lambda document: document["rule"].update(hidden=10**9)), "hidden"),
        (
            make_edited_json(
                lambda document: document["layers"][0].update(bias=[float("nan")] * 64)
            ),
            "NaN",
        ),
        (make_edited_json(lambda document: document["layers"][0].pop("scales")), "no scales"),
        (make_edited_json(lambda document: document.update(seeds=[[32, 0]])), "outside"),
        (make_edited_json(lambda document: document.update(grid=[40, 40])), "target is 32×32"),
        (make_edited_json(lambda document: document.update(view="\ud800")), "view"),
        (make_edited_json(lambda document: document.update(target="AAAA")), "PNG"),
        (
            make_edited_json(
                lambda document: document.update(palette=["red);", "#000000", "#000000"])
            ),
            "palette",
        ),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_load_model_names_the_cause_for_an_invalid_file(tmp_path, text, expected_message):
    (tmp_path / "m").write_text(text)
    with pytest.raises(NcaError) as error:
        load_model(tmp_path / "m")
    assert expected_message in str(error.value).replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"rule": Rule(hidden=63)}, "layer 1 has"),
        ({"seeds": ((99, 0),)}, "outside"),
        ({"grid": (40, 40)}, "target is 32×32"),
        ({"palette": ("red", "green", "blue")}, "palette"),
        ({"kind": "texture"}, "alive mask"),
    ],
)
def test_save_model_raises_for_an_invalid_model_and_keeps_the_existing_file(
    moss, changes, expected_message, tmp_path
):
    (path := tmp_path / "kept").write_text("original")
    with pytest.raises(NcaError, match=f"cannot save moss.*{expected_message}"):
        save_model(replace(moss, **changes), path, force=True)
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["original"]


def test_save_state_raises_for_an_invalid_model_and_writes_nothing(moss, tmp_path):
    model = replace(moss, view="No view")
    with Simulation(model) as simulation, pytest.raises(NcaError, match=r"cannot save moss.*view"):
        simulation.save_state(tmp_path / "state.npz")
    assert not list(tmp_path.iterdir())


def test_save_model_overwrites_only_with_force(moss, portrait, tmp_path):
    save_model(moss, tmp_path / "m.json")
    with pytest.raises(NcaError, match="already exists"):
        save_model(portrait, tmp_path / "m.json")
    assert load_model(tmp_path / "m.json").name == "moss"
    save_model(portrait, tmp_path / "m.json", force=True)
    assert load_model(tmp_path / "m.json").name == "portrait"
