"""The Growing NCA under other tensor names and conventions, built by rearranging the moss."""

import io
import json
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

import reference
from nca_viewer import NcaError, from_torch, load_model
from nca_viewer.formats.growing_tensors import find_growing_tensors
from nca_viewer.formats.model_factory import make_growing_model
from nca_viewer.formats.parsing import parse_models
from nca_viewer.model.filters import GRADIENT_FILTERS, LEARNED_FILTERS
from nca_viewer.presets import can_rotate
from support import require_external_data

IDENTITY = np.float32([[0, 0, 0], [0, 1, 0], [0, 0, 0]])
SOBEL_X = np.float32([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])
STANDARD_KERNELS = np.tile([IDENTITY, SOBEL_X / 8, SOBEL_X.T / 8], (16, 1, 1))[:, None]
ALPHA_SEED = [0, 0, 0, 1] + [0] * 12
WRAPPING = {"edge": "wrap", "mask_edge": "wrap"}


def make_port_arrays(model, names=("a", "b"), interleaved=False, order=(0, 1, 2), gains=(1, 1, 1)):
    """Return the tensors of `model` for a port whose filter i is our `order[i]` × `gains[i]`."""
    hidden_layer, output_layer = model.layers
    w1 = hidden_layer.matrix.values.reshape(-1, 3, 16)[:, order] / np.float32(gains)[:, None]
    arrays = {
        f"{names[0]}.weight": (w1.swapaxes(1, 2) if interleaved else w1).reshape(-1, 48),
        f"{names[0]}.bias": hidden_layer.bias,
        f"{names[1]}.weight": output_layer.matrix.values,
        f"{names[1]}.bias": output_layer.bias,
    }
    return {key: array for key, array in arrays.items() if array is not None}


def convert_to_tensors(arrays):
    return {key: torch.tensor(array) for key, array in arrays.items()}


def parse_checkpoint(contents, **options):
    torch.save(contents, file := io.BytesIO(), **options)
    return parse_models(file.getvalue())[0]


def parse_document(document):
    return parse_models(json.dumps(document, default=np.ndarray.tolist).encode())[0]


def assert_same_model(model, source_model, **rule_fields):
    assert model.kind == "sprite" and model.rule == replace(source_model.rule, **rule_fields)
    for layer, source_layer in zip(model.layers, source_model.layers, strict=True):
        assert np.array_equal(layer.matrix.values, source_layer.matrix.values)
        assert np.array_equal(layer.bias, source_layer.bias)


@pytest.mark.parametrize(
    ("author", "names", "arrangement"),
    [
        ("chenmingxiang110", ("fc0", "fc1"), {"order": (0, 2, 1)}),
        ("chenmingxiang110", ("ca.fc0", "ca.fc1"), {"order": (0, 2, 1)}),
        ("mildlyoverfitted", ("update_module.0", "update_module.2"), {"interleaved": True}),
        ("gorold", ("update_rules.conv1", "update_rules.conv2"), {}),
        ("interleaved inputs", ("fc0", "fc1"), {"interleaved": True}),
        ("inputs in blocks", ("w1", "w2"), {}),  # The names of a texture.
        ("Sobel kernels over 8", ("update_network.0", "update_network.2"), {}),  # Not Monash's.
        ("usual seed", ("layers.0", "layers.2"), {"interleaved": True}),  # Not LetteraUnica's.
        ("undivided", ("a", "b"), {"interleaved": True, "gains": (1, 8, 8)}),
        ("Sobel kernels over 4", ("a", "b"), {"gains": (1, 2, 2)}),
        (
            "Sobel kernels over 4",
            ("update_rules.conv1", "update_rules.conv2"),
            {"gains": (1, 2, 2)},
        ),
    ],
)
def test_rearranged_moss_loads_as_the_moss_and_names_its_rule(moss, author, names, arrangement):
    tensors = convert_to_tensors(make_port_arrays(moss, names, **arrangement))
    model = parse_checkpoint(tensors, _use_new_zipfile_serialization=False)
    assert_same_model(model, moss)
    assert author in model.assumed_rule


def test_layers_and_biases_are_found_by_shape_among_constants(moss):
    w1, b1, w2 = list(make_port_arrays(moss).values())[:3]
    arrays = {"out": w2[..., None, None], "sx": SOBEL_X, "b": b1, "in": w1, "epoch": 3}
    assert_same_model(from_torch(convert_to_tensors(arrays)), moss)


@pytest.mark.parametrize("shape", [(16, 16), (7,), (48, 1, 5, 5), (16, 1, 3, 3)])
def test_growing_shapes_beside_another_learned_tensor_are_rejected(moss, shape):
    arrays = make_port_arrays(moss) | {"extra": np.ones(shape)}
    with pytest.raises(NcaError, match=r"none of the formats.*extra"):
        from_torch(convert_to_tensors(arrays))


def test_stored_sobel_kernels_become_standard_filters_that_rotate(moss):
    names = "update_rule.0", "update_rule.2"
    arrays = make_port_arrays(moss, names, interleaved=True, order=(2, 0, 1), gains=(-8, 1, 2))
    kernels = np.tile([-SOBEL_X.T, IDENTITY, SOBEL_X / 4], (16, 1, 1))[:, None]
    model = parse_checkpoint(
        {"model": convert_to_tensors(arrays | {"perception_kernels": kernels}), "step": 8000}
    )
    assert_same_model(model, moss)
    assert can_rotate(model) and "matthewd-so" in model.assumed_rule


def test_learned_kernels_become_learned_filters_that_do_not_rotate(moss):
    kernels = STANDARD_KERNELS + np.random.default_rng(0).normal(0, 1e-3, (48, 1, 3, 3))
    arrays = make_port_arrays(moss, interleaved=True) | {"perceive.weight": kernels}
    model = from_torch(convert_to_tensors(arrays))
    assert model.rule.filters == LEARNED_FILTERS and not can_rotate(model)
    assert "the file's kernels" in model.assumed_rule


@pytest.mark.parametrize(("channel_count", "hidden_size"), [(4, 12), (5, 5), (24, 7)])
def test_folded_kernels_and_biases_step_as_torch_convolutions(channel_count, hidden_size):
    torch.manual_seed(channel_count)
    module = torch.nn.Sequential(
        torch.nn.Conv2d(channel_count, 3 * channel_count, 3, padding=1, groups=channel_count),
        torch.nn.Conv2d(3 * channel_count, hidden_size, 1, bias=hidden_size > 12),
        torch.nn.ReLU(),
        torch.nn.Conv2d(hidden_size, channel_count, 1),
    ).requires_grad_(False)
    tensors = find_growing_tensors({key: item.numpy() for key, item in module.state_dict().items()})
    layers, filters = tensors.fold_kernels(tensors.kernels, is_interleaved=True)
    model = make_growing_model("model", layers, filters=filters)
    state = F.softplus(torch.randn(channel_count, 5, 6)) + 2  # Every cell stays alive.
    actual = reference.compute_step(model, state.permute(1, 2, 0).numpy())
    assert np.abs(actual - (state + module(state)).permute(1, 2, 0).numpy()).max() < 1e-5


def test_nested_lists_with_fc0_load_as_ivanludvigs_wrapping_port(moss):
    arrays = make_port_arrays(moss, ("fc0", "fc1"), interleaved=True)
    model = parse_document(arrays | {"note": "text", "config": {"size": 40}})
    assert_same_model(model, moss, **WRAPPING)
    assert "IvanLudvig" in model.assumed_rule


SHAPES = [(), (0,), (2,), (4,), (12,), (2, 0), (0, 2), (2, 12), (4, 2), (3, 3), (12, 1, 3, 3)]


@settings(max_examples=100)
@given(
    st.dictionaries(
        st.sampled_from(["a.weight", "a.bias", "b.weight", "b.bias", "c.weight", "c.bias"]),
        st.builds(np.full, st.sampled_from(SHAPES), st.sampled_from([-1, np.nan, np.inf, 1e38])),
        max_size=3,
    )
)
def test_growing_shapes_with_invalid_tensors_load_or_raise_nca_error(changes):
    arrays = {"a.weight": np.ones((2, 12)), "b.weight": -np.ones((4, 2))} | changes
    with suppress(NcaError):
        assert from_torch(convert_to_tensors(arrays)).rule.channels == 4


def make_nca_v1_document(model):
    w1, b1, w2 = (array.ravel() for array in list(make_port_arrays(model).values())[:3])
    return {"format": "nca-v1", "w1": w1, "b1": b1, "w2": w2, "hidden": len(b1), "grid": 72}


def test_nca_v1_document_sets_the_name_grid_and_fire_rate_without_a_trial(moss):
    model = parse_document(make_nca_v1_document(moss) | {"name": "gecko", "fire_rate": 0.25})
    assert_same_model(model, moss, fire_rate=0.25)
    assert (model.name, model.grid, model.seeds) == ("gecko", (72, 72), ((36, 36),))
    assert model.assumed_rule == ""


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"hidden": 63}, "w1 has 3072 values, not 3024"),
        ({"alive_threshold": 0.2}, "alive_threshold must be 0.1"),
        ({"fire_rate": 2}, "fire_rate"),
        ({"grid": 0}, "grid"),
    ],
)
def test_invalid_nca_v1_document_is_rejected_with_the_cause(moss, changes, expected_message):
    with pytest.raises(NcaError, match=expected_message):
        parse_document(make_nca_v1_document(moss) | changes)


@pytest.mark.outside
def test_monash_port_gets_undivided_kernels_a_negated_y_and_the_alpha_seed():
    lizard = load_model(require_external_data("models/port-lizard.pt"))
    arrays = make_port_arrays(lizard, ("update_network.0", "update_network.2"), gains=(1, 8, -8))
    model = from_torch(convert_to_tensors(arrays))
    assert_same_model(model, lizard, mask_edge="zero")
    assert "Monash" in model.assumed_rule and model.rule.make_seed_cell().tolist() == ALPHA_SEED


@pytest.mark.slow
@pytest.mark.outside
@pytest.mark.parametrize(
    "filename",
    [
        "moss-published.json",
        "ex1_🦋.json",
        "ex3_🦎.json",
        "planarian-8000.json",
        "lizard.pth",
        "port-lizard.pt",
    ],
)
def test_published_weights_under_unknown_names_get_their_order_gain_and_seed(filename):
    source_model = load_model(require_external_data(f"models/{filename}"))
    for interleaved, gain in product((False, True), (1, 2, 8)):
        arrays = make_port_arrays(source_model, interleaved=interleaved, gains=(1, gain, gain))
        model = from_torch(convert_to_tensors(arrays))
        assert_same_model(model, source_model, edge="zero", mask_edge="zero")
        assert model.rule.filters == GRADIENT_FILTERS and "mirrored" in model.assumed_rule
