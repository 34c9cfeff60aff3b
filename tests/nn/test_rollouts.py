"""The dense and sparse rollouts, against the reference step and against each other."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import reference
from nca_viewer import to_torch
from nca_viewer.nn.dense import DenseRollout, FoldedStep, get_weight_tensors
from nca_viewer.nn.sparse import SparseRollout, supports_rule
from nca_viewer.presets import PRESETS
from support import (
    ALL_PUBLISHED_MODELS,
    get_step_pairs,
    load_published_model,
    make_general_case,
    make_random_case,
)


@pytest.mark.outside
@pytest.mark.parametrize("name", ALL_PUBLISHED_MODELS)
def test_folded_step_with_published_model_matches_recorded_states(name):
    model, recorded_steps = load_published_model(name)
    for before, after in get_step_pairs(recorded_steps):
        folded_step = FoldedStep.from_model(model, before.shape[1::-1])
        actual = folded_step(torch.tensor(before)[None].float(), torch.tensor(True))[0].numpy()
        assert np.abs(actual - after).max() < 1e-4
    if "fired" in recorded_steps:
        actual = to_torch(model)(recorded_steps["before"], recorded_steps["fired"]).detach()
        assert np.abs(actual.numpy() - recorded_steps["after"]).max() < 1e-4


RANDOM_CASES = [(make_random_case, seed) for seed in range(40)]
RANDOM_CASES += [(make_general_case, seed) for seed in range(40)]


@pytest.mark.parametrize(
    ("make_case", "random_seed"),
    [case for case in RANDOM_CASES if supports_rule(case[0](case[1])[0].rule)],
)
def test_sparse_rollout_with_supported_random_rule_matches_reference_step(make_case, random_seed):
    model, state = make_case(random_seed)
    update_mask = np.random.default_rng(random_seed).random(state.shape[:2]) < 0.5
    inputs = torch.tensor(state)[None], torch.tensor(update_mask)[None, None]
    actual = SparseRollout(model.rule, model.grid, 1)(*inputs, *get_weight_tensors(model))[2][0]
    assert np.abs(actual.numpy() - reference.compute_step(model, state, update_mask)).max() < 1e-4


def test_sparse_and_dense_rollouts_of_portrait_match_reference_step(portrait, grown_portrait):
    update_mask = np.random.default_rng(0).random((89, 318)) < 0.5
    expected = reference.compute_step(portrait, grown_portrait, update_mask)
    for rollout in (
        SparseRollout(portrait.rule, portrait.grid, 1),
        DenseRollout(portrait.rule, portrait.grid, "cpu"),
    ):
        inputs = torch.tensor(grown_portrait)[None], torch.tensor(update_mask)[None, None]
        _, _, final_state = rollout(*inputs, *get_weight_tensors(portrait))
        assert np.abs(final_state[0].numpy() - expected).max() < 1e-4


@pytest.mark.parametrize("preset_name", PRESETS)
def test_sparse_backward_pass_for_each_preset_matches_autograd(preset_name):
    torch.manual_seed(0)
    rule = PRESETS[preset_name].rule
    state = torch.zeros(2, 12, 14, rule.channels)
    state[:, :8, 5:] = torch.rand(2, 8, 9, rule.channels) * 0.13
    update_masks = torch.rand(8, 2, 12, 14) < 0.5
    output_gradients = torch.randn(2, 12, 14, rule.channels)
    w1 = (torch.randn(rule.hidden, rule.input_size + 1) * 0.2).requires_grad_()
    w2 = (torch.randn(rule.channels, rule.hidden) * 0.05).requires_grad_()
    b2 = (torch.randn(rule.channels) * 0.01).requires_grad_()
    results = []
    for rollout in (SparseRollout(rule, (14, 12), 2), DenseRollout(rule, (14, 12), "cpu")):
        result = rollout(state, update_masks, w1, w2, b2)
        loss = (result.cell_states * result.select_cells(output_gradients)).sum()
        results.append([result.final_states, *torch.autograd.grad(loss, [w1, w2, b2])])
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("random_seed", range(24))
def test_sparse_backward_pass_for_each_depth_and_activation_matches_autograd(random_seed):
    model, state = make_general_case(random_seed)
    edge = ["zero", "wrap"][random_seed % 2]
    rule = replace(model.rule, bounds=None, edge=edge, perception_scales=1)
    torch.manual_seed(random_seed)
    update_masks = torch.rand(3, 1, *state.shape[:2]) < 0.5
    weights, results = [tensor.requires_grad_() for tensor in get_weight_tensors(model)], []
    for rollout in (SparseRollout(rule, model.grid, 1), DenseRollout(rule, model.grid, "cpu")):
        states = rollout(torch.tensor(state)[None], update_masks, *weights).get_states()
        results.append([states, *torch.autograd.grad(states.square().sum(), weights)])
    for actual, expected in zip(*results, strict=True):
        assert (actual - expected).norm() <= 1e-4 * expected.norm()


@pytest.mark.parametrize("preset_name", ["moss", "portrait", "texture"])
def test_sparse_rollout_reused_with_an_output_mask_matches_dense(preset_name):
    torch.manual_seed(0)
    rule = PRESETS[preset_name].rule
    rollouts = SparseRollout(rule, (14, 12), 2), DenseRollout(rule, (14, 12), "cpu")
    for step_count in (3, 6, 1):
        state = torch.rand(2, 12, 14, rule.channels) * 0.13
        output_mask, *update_masks = torch.rand(1 + step_count, 2, 12, 14) < 0.5
        w1 = (torch.randn(rule.hidden, rule.input_size + 1) * 0.2).requires_grad_()
        w2 = (torch.randn(rule.channels, rule.hidden) * 0.05).requires_grad_()
        results = []
        for rollout in rollouts:
            result = rollout(state, torch.stack(update_masks), w1, w2, output_mask=output_mask)
            assert result.select_cells(output_mask).sum() == output_mask.sum()
            states = result.get_states()
            results.append([states, *torch.autograd.grad(states.square().sum(), [w1, w2])])
        torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)
