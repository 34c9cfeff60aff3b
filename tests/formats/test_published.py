"""Third-party formats, tested on small fixtures that are generated from their specifications."""

import base64
import io
import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from nca_viewer import NcaError, Simulation, from_torch, load_model, load_models, to_torch
from nca_viewer.cli import main
from nca_viewer.formats import torch_file, torch_texture
from nca_viewer.formats.parsing import parse_models
from support import make_random_texture, make_state_dict, require_external_data


def parse_document(document):
    return parse_models(json.dumps(document).encode())[0]


def parse_torch_contents(contents, **options):
    torch.save(contents, file := io.BytesIO(), **options)
    return parse_models(file.getvalue())[0]


def test_distill_float32_layers_decode_to_transposed_weights_and_bias():
    layer_arrays = [
        np.arange(49 * 2, dtype="<f4").reshape(49, 2),
        np.arange(3 * 16, dtype="<f4").reshape(3, 16),
    ]
    layers = [
        {
            "data_b64": base64.b64encode(array).decode(),
            "in_ch": len(array) - 1,
            "out_ch": array.shape[1],
        }
        | {"weight_scale": 1, "bias_scale": 1, "type": "float32"}
        for array in layer_arrays
    ]
    model = parse_document(layers)
    assert model.layers[0].matrix.values[1, :3].tolist() == [1, 3, 5]
    assert model.layers[1].bias.tolist() == list(range(32, 48))


def test_distill_uint8_layers_are_dequantized_with_their_scales():
    layers = [
        {
            "data_b64": base64.b64encode(layer_bytes).decode(),
            "in_ch": input_count,
            "out_ch": output_count,
        }
        | {"weight_scale": 2, "bias_scale": 10, "type": "uint8"}
        for layer_bytes, input_count, output_count in (
            (b"\xff" * 48 + b"\0", 48, 1),
            (b"\x33" * 32, 1, 16),
        )
    ]
    hidden_layer, output_layer = parse_document(layers).layers
    assert hidden_layer.matrix.values.tolist() == [[1] * 48] and hidden_layer.bias.tolist() == [-5]
    assert np.allclose(output_layer.matrix.values, -0.6) and np.allclose(output_layer.bias, -3)


def test_published_moss_layers_are_dequantized_per_row():
    w1, w2 = np.arange(-48, 48, dtype="i1"), np.arange(32, dtype="i1")
    document = {"hidden": 2, "w1Scale": [1, 0.5], "b1": [3, 4], "w2Scale": [2] * 16}
    document |= {"w1": base64.b64encode(w1).decode(), "w2": base64.b64encode(w2).decode()}
    hidden_layer, output_layer = parse_document(document).layers
    assert hidden_layer.matrix.values[:, 2].tolist() == [-46, 1] and hidden_layer.bias.tolist() == [
        3,
        4,
    ]
    assert output_layer.matrix.values[3].tolist() == [12, 14] and output_layer.bias is None


def make_graph_document():
    def make_constant_node(values):
        shape = {"dim": [{"size": str(length)} for length in values.shape]}
        content = base64.b64encode(values.astype("<f4").tobytes()).decode()
        tensor = {"dtype": "DT_FLOAT", "tensorShape": shape, "tensorContent": content}
        return {"name": "any", "op": "Const", "attr": {"value": {"tensor": tensor}}}

    arrays = np.ones(16), np.ones((3, 3)), np.ones((1, 1, 1, 16)), np.arange(48.0), np.array([7])
    nodes = [
        make_constant_node(array.reshape(1, 1, 48, 1) if array.size == 48 else array)
        for array in arrays
    ]
    return {"format": "graph-model", "modelTopology": {"node": [{"op": "Relu"}, *nodes]}}


def test_graph_model_inputs_are_deinterleaved():
    hidden_layer, output_layer = parse_document(make_graph_document()).layers
    assert hidden_layer.matrix.values[0, [0, 1, 16, 17, 47]].tolist() == [0, 3, 1, 4, 47]
    assert hidden_layer.bias.tolist() == [7] and output_layer.bias.tolist() == [1] * 16


def make_atlas_document(as_png=False, has_ramps=False, **extra_keys):
    """Return 3 models (4 channels, 3 units) in 2×2 tiles. Each value is 50 × model + row."""

    def make_layer_record(row_count, output_count):
        y, x = np.indices((2 * row_count, 2, 4))[:2]
        values = 50 * (2 * (y // row_count) + x) + y % row_count
        record = {"shape": [row_count, output_count], "layout": [2, 2], "scale": 255, "center": 0}
        if not as_png:
            return record | {"data_flatten": (values / 255).ravel().tolist()}
        Image.fromarray(values.astype("u1")).save(file := io.BytesIO(), "PNG")
        return record | {
            "data": f"data:image/PNG;base64,{base64.b64encode(file.getvalue()).decode()}"
        }

    layers = [
        make_layer_record(17 + 2 * has_ramps, 3) | {"pos_emb": has_ramps},
        make_layer_record(4, 4),
    ]
    return {"model_names": ["bark", "0", "sand"], "layers": layers, **extra_keys}


@pytest.mark.parametrize(
    ("document", "sobel_weight", "expected"),
    [
        (make_atlas_document(as_png=True), 1 / 4, {"edge": "wrap", "gain": 0.5, "fire_rate": 0.5}),
        (make_atlas_document(has_ramps=True), 2, {"edge": "repeat", "ramps": True, "bounds": None}),
        (make_atlas_document(noise_level=0.25), 2, {"edge": "wrap", "noise": 0.25, "fire_rate": 1}),
    ],
    ids=["Distill", "DyNCA", "NoiseNCA"],
)
def test_texture_atlas_variant_decodes_to_its_rule_and_tile(document, sobel_weight, expected):
    model = parse_models(json.dumps(document).encode())[2]
    assert (
        vars(model.rule).items() >= expected.items()
        and (1, 0, sobel_weight) in model.rule.filters[1].taps
    )
    assert model.layers[0].matrix.values[2, :16] == pytest.approx(range(100, 116), abs=1e-4)
    assert model.layers[1].bias == pytest.approx([103] * 4, abs=1e-4)


def test_pick_selects_by_name_before_index_and_rejects_unknown_values(tmp_path, capsys):
    document = make_atlas_document()
    document["layers"][1]["scale"] = 0  # Otherwise the state overflows, and export rejects it.
    (path := tmp_path / "many.json").write_text(json.dumps(document))
    picks = None, "sand", 1, -1, "0", "2", 0
    names = [load_model(path, pick).name for pick in picks]
    assert names == ["bark", "sand", "0", "sand", "0", "sand", "bark"]
    for pick, expected_message in (("snad", "mean sand"), (3, "lists them")):
        with pytest.raises(NcaError, match=expected_message):
            load_model(path, pick=pick)
    assert main(["info", str(path)]) == 0 and "2  sand" in capsys.readouterr().out
    assert main(["export", str(path), "--pick", "sand", "-o", str(tmp_path / "a.js")]) == 0
    assert "<nca-sand " in capsys.readouterr().out


def make_texture_weights(input_count=16):
    w1 = torch.arange(input_count).float().reshape(1, input_count, 1, 1)
    return {"w1.weight": w1, "w1.bias": torch.ones(1), "w2.weight": torch.ones(4, 1, 1, 1)}


def get_first_candidate(weights):
    return next(
        iter(
            torch_texture.make_candidates(torch_file.extract_state_dict(weights), "model").values()
        )
    )


def test_texture_state_dict_sets_input_order_ramps_and_noise():
    non_positional_model, positional_model = (
        get_first_candidate(make_texture_weights(input_count)) for input_count in (16, 18)
    )
    weights = positional_model.layers[0].matrix.values
    assert weights[0, [0, 1, 4, 15, 16, 17]].tolist() == [0, 4, 1, 15, 16, 17]
    assert (
        non_positional_model.rule.ramps,
        positional_model.rule.ramps,
        non_positional_model.rule.fire_rate,
    ) == (
        False,
        True,
        0.5,
    )
    noise_entry = {"noise_level": torch.tensor([0.5])}
    noise_model = get_first_candidate(make_texture_weights() | noise_entry)
    assert (noise_model.rule.noise, noise_model.rule.fire_rate) == (0.5, 1)


def test_state_dict_with_a_wrapper_prefix_or_in_a_checkpoint_loads_the_same_weights():
    weights = {key: value.bfloat16() for key, value in make_state_dict("coral").items()}
    prefixed_weights = {f"module.{key}": value for key, value in weights.items()}
    expected = from_torch(weights).layers[0].matrix.values
    for model in (
        parse_torch_contents(prefixed_weights),
        parse_torch_contents(
            {"loss": np.float64(3), "state_dict": prefixed_weights, "optimizer": {}}
        ),
    ):
        assert np.array_equal(model.layers[0].matrix.values, expected)


def test_checkpoint_top_level_noise_level_sets_the_rule_noise():
    assert (
        parse_torch_contents({"model": make_state_dict("coral"), "noise_level": 0.25}).rule.noise
        == 0.25
    )


class MaliciousPickle:
    def __reduce__(self):
        return pytest.fail, ("the payload was unpickled",)


@pytest.mark.parametrize(
    ("contents", "expected_message"),
    [
        (torch.nn.Linear(2, 2), r"pickled module .*torch\.nn\.modules\.linear\.Linear"),
        (torch.nn.Linear(2, 3).state_dict(), r"it has weight \(3, 2\), bias \(3,\)"),
        (make_texture_weights() | {"w3.weight": torch.ones(4, 4)}, r"w3\.weight \(4, 4\)"),
        (make_texture_weights(20), "20 → 1 → 4"),
        (make_texture_weights() | {"w1.bias": torch.tensor([torch.nan])}, "NaN"),
        (to_torch(make_random_texture()).state_dict(), "from_torch"),
        (torch.ones(3), "a Tensor"),
        ({"a": MaliciousPickle()}, "pickled"),
    ],
)
def test_unsupported_torch_file_raises_an_error_that_describes_its_contents(
    contents, expected_message
):
    with pytest.raises(NcaError, match=expected_message):
        parse_torch_contents(contents)


def test_atlas_with_two_scales_sets_perception_scales_and_three_are_rejected():
    model = parse_document(make_atlas_document(n_perception_scales=2))
    assert (model.rule.perception_scales, model.rule.edge, model.grid) == (2, "repeat", (256, 256))
    with pytest.raises(NcaError, match="n_perception_scales"):
        parse_document(make_atlas_document(n_perception_scales=3))


@settings(max_examples=300)
@given(
    st.sampled_from(
        [make_graph_document, make_atlas_document, lambda: make_atlas_document(as_png=True)]
    ),
    st.randoms(),
)
def test_mutated_document_decodes_consistently_or_raises_nca_error(make_document, rng):
    node = document = make_document()
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (node[key] and isinstance(node[key], dict | list)) or rng.random() < 0.15:
            break
        node = node[key]
    node[key] = rng.choice([None, 0, 1, -1, 5, 1e300, "", "x", [], {}, True, [1, 1]])
    try:
        model = parse_document(document)
    except NcaError:
        return
    assert model.layers[0].matrix.values.shape == (model.rule.hidden, model.rule.input_size)


@pytest.mark.outside
def test_published_texture_keeps_its_contrast_after_400_steps():
    """tests/texture_sheet.py runs all 66 models, for more steps."""
    models = load_models(require_external_data("models/distill-textures.json"))
    with Simulation(models[25], grid=(40, 40), seed=0) as simulation:
        simulation.step(400)
        assert len(models) == 66 and 20 < np.asarray(simulation.image()).std() < 100
