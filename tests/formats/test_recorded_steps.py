"""Published files, as the readers decode them, against steps computed from their specifications."""

import numpy as np
import pytest

import reference
from support import (
    ALL_PUBLISHED_MODELS,
    DECODED_MODELS,
    get_step_pairs,
    load_published_model,
    require_external_data,
)

pytestmark = pytest.mark.outside


def test_every_file_of_recorded_steps_has_a_published_model():
    paths = require_external_data("steps").glob("*.npz")
    assert {path.stem for path in paths} == ALL_PUBLISHED_MODELS.keys()


@pytest.mark.parametrize("name", ALL_PUBLISHED_MODELS)
def test_reference_step_on_published_model_matches_the_recorded_states(name):
    model, recorded_steps = load_published_model(name)
    for before, after in get_step_pairs(recorded_steps):
        assert np.abs(reference.compute_step(model, before) - after).max() < 1e-5
    for index, update_mask in enumerate(recorded_steps.get("fired", [])):
        state = reference.compute_step(model, recorded_steps["before"][index], update_mask)
        assert np.abs(state - recorded_steps["after"][index]).max() < 1e-5


@pytest.mark.parametrize("name", DECODED_MODELS)
def test_reference_decoder_on_published_model_matches_the_recorded_image(name):
    model, recorded_steps = load_published_model(name)
    outputs = reference.decode_state(model, recorded_steps["before"], 4)
    assert np.abs(outputs - recorded_steps["decoded"]).max() < 1e-4
