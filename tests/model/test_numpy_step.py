from dataclasses import replace

import numpy as np
import pytest

import reference
from nca_viewer.model.step import step_state
from support import make_random_case


@pytest.mark.parametrize("random_seed", range(12))
def test_step_state_matches_the_reference_on_unbounded_rules(random_seed):
    model, state = make_random_case(random_seed)
    mask_edge = "wrap" if random_seed // 2 % 2 else "zero"
    model = replace(model, rule=replace(model.rule, bounds=None, mask_edge=mask_edge))
    update_mask = np.random.default_rng(random_seed).random(state.shape[:2]) < 0.5
    expected = reference.compute_step(model, state, update_mask)
    assert np.abs(step_state(model, state, update_mask) - expected).max() < 1e-4
