"""Cells2Pixels's JSON, on small fixtures that are generated from its specification."""

import base64
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference
from nca_viewer import NcaError, load_model, load_models, save_model
from nca_viewer.formats.parsing import parse_models

VARIANTS = {
    "growing": (4, 0, 4),
    "pbr": (9, 0, 2),
    "dynamic": (3, 2, 4),
}  # Outputs, position sizes.
DECODER_NAMES = ["lppn.net.0.linear", "lppn.net.1.linear", "lppn.net.2.linear", "lppn.net.3"]


def make_arrays(variant, random_seed=0):
    """Return unpadded tensors with 8 channels, 6 hidden units and 5 decoder units."""
    output_size, ramp_count, position_size = VARIANTS[variant]
    shapes = {"nca.w1.weight": (6, 32 + ramp_count), "nca.w1.bias": (6,), "nca.w2.weight.T": (6, 8)}
    decoder_shapes = (5, position_size + 8), (5, 5), (5, 5), (output_size, 5)
    for name, shape in zip(DECODER_NAMES, decoder_shapes, strict=True):
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    rng = np.random.default_rng(random_seed)
    return {key: rng.normal(0, 0.1, shape).astype("<f4") for key, shape in shapes.items()}


def make_document(arrays):
    document = {}
    for key, array in arrays.items():
        array = np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, -array.shape[-1] % 4)])
        data = base64.b64encode(array.tobytes()).decode()
        document[key] = {"shape": list(array.shape), "dtype": "float32", "data64": data}
    return document


def parse_document(document):
    return parse_models(json.dumps(document).encode())


@pytest.mark.parametrize(
    ("variant", "kind", "grid", "edge", "outputs", "position_inputs"),
    [
        ("growing", "sprite", (96, 96), "wrap", "rgba", [0, 0, 1, 1]),
        ("pbr", "texture", (128, 128), "wrap", "pbr", [0, 0]),
        ("dynamic", "texture", (128, 128), "repeat", "rgb", [0, 0, 1, 1]),
    ],
)
def test_variant_gets_its_rule_and_decodes_with_sine_of_ten_times_each_layer(
    variant, kind, grid, edge, outputs, position_inputs
):
    arrays = make_arrays(variant)
    (model,) = parse_document(make_document(arrays))
    rule = model.rule
    assert (model.kind, model.grid, rule.edge, rule.decoder.outputs) == (kind, grid, edge, outputs)
    assert (rule.ramps, rule.alive_mask) == (variant == "dynamic", variant == "growing")
    assert model.seeds == ((48, 48),) * rule.alive_mask and rule.mask_edge == "zero"
    assert np.array_equal(model.layers[0].matrix.values, arrays["nca.w1.weight"])
    assert np.array_equal(model.layers[1].matrix.values.T, arrays["nca.w2.weight.T"])

    cell = np.linspace(0.2, 0.9, 8)
    values = np.r_[position_inputs, cell]  # At the centre of a cell.
    for name in DECODER_NAMES:
        values = arrays[f"{name}.weight"] @ values + arrays[f"{name}.bias"]
        values = np.sin(10 * values) if name.endswith("linear") else values
    assert reference.decode_state(model, cell[None, None], 1)[0, 0] == pytest.approx(
        values, abs=1e-5
    )


def test_combined_file_keeps_its_names_and_order_and_a_model_can_be_saved(tmp_path):
    arrays = {"waffle": make_arrays("pbr"), "Ant": make_arrays("growing", 1)}
    document = {name: make_document(model_arrays) for name, model_arrays in arrays.items()}
    (path := tmp_path / "models.json").write_text(json.dumps(document))
    assert [model.name for model in load_models(path)] == ["waffle", "Ant"]
    save_model(load_model(path, "Ant"), tmp_path / "ant.json")
    output_layer = load_model(tmp_path / "ant.json").decoder_layers[-1]
    assert np.array_equal(output_layer.bias, arrays["Ant"]["lppn.net.3.bias"])


@pytest.mark.parametrize(
    ("key", "array", "expected_message"),
    [
        ("lppn.net.1.linear.weight", None, "lppn.net.1.linear.weight is missing"),
        ("nca.w1.bias", np.ones(9, "f4"), r"nca.w1.bias .* not \[8\]"),
        ("nca.w1.bias", np.full(6, np.nan, "f4"), "nca.w1.bias contains NaN"),
        ("nca.w1.bias", np.ones(6, "f8"), "64 bytes"),
        ("nca.w2.bias", np.ones(8, "f4"), "unknown tensor nca.w2.bias"),
        ("lppn.net.3.weight", np.ones((5, 5), "f4"), "5 outputs"),
        ("nca.w1.weight", np.ones((6, 160), "f4"), "number of channels"),
    ],
)
def test_invalid_tensor_is_rejected_with_its_model_name(key, array, expected_message):
    arrays = make_arrays("pbr") | {key: array}
    invalid_document = make_document(
        {key: item for key, item in arrays.items() if item is not None}
    )
    with pytest.raises(NcaError, match=f"'second'.*{expected_message}"):
        parse_document({"first": make_document(make_arrays("pbr")), "second": invalid_document})


@given(st.randoms(), st.sampled_from([None, 0, "", "x", [], [4], [1, 1], [8, 4], {}, [10**9, 4]]))
def test_document_with_an_invalid_field_raises_nca_error_or_is_consistent(rng, value):
    document = make_document(make_arrays("dynamic"))
    document[rng.choice(list(document))][rng.choice(["shape", "dtype", "data64"])] = value
    try:
        (model,) = parse_document(document)
    except NcaError:
        return
    assert reference.decode_state(model, np.ones((1, 1, 8)), 1).shape == (1, 1, 3)
