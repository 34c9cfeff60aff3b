"""The pool's reseeding, its damage, and the selection of active cells."""

import numpy as np
import pytest
import torch

from nca_viewer import Rule, get_train_config
from nca_viewer.model.rule import BRAILLE
from nca_viewer.presets.train_config import ActiveCellConfig, DamageConfig
from nca_viewer.training.active_cells import sample_active_masks
from nca_viewer.training.damage import DamageAugmenter
from nca_viewer.training.random_source import RandomSource
from nca_viewer.training.trainer import Trainer


def damage_states(states, rule=None, **settings):
    """Return a damaged copy of `states`, of which the first is exempt."""
    config = DamageConfig(**{"mean_circle_count": 0, "radius_range": (4, 4)} | settings)
    augmenter = DamageAugmenter(rule or Rule(), states.shape[2:0:-1], config, "cpu")
    damaged_states = states.clone()
    augmenter.apply_damage(damaged_states, torch.arange(len(states)) > 0, True, RandomSource("cpu"))
    assert torch.equal(damaged_states[0], states[0])
    return damaged_states[1:]


def make_block_states(batch_size=200):
    """Return states with a 10×12 block of alive cells."""
    states = torch.zeros(batch_size, 20, 24, 16)
    states[:, 5:15, 6:18] = 1
    return states


def test_apply_damage_with_circles_on_braille_cells_erases_ellipses_of_half_height():
    states = torch.full((200, 21, 21, 16), 0.01)
    states[:, 10, 10] = 1
    erased_masks = damage_states(states, Rule(BRAILLE), mean_circle_count=0.2)[..., 0] == 0
    rows, columns = np.indices((21, 21)) - 10
    damaged_masks = erased_masks[erased_masks.flatten(1).any(1)].numpy()
    assert 25 < len(damaged_masks) < 55
    assert (damaged_masks == (np.hypot(2 * rows, columns) <= 4)).all()


def test_apply_damage_with_strokes_leaves_six_alive_cells():
    states = damage_states(make_block_states(), stroke_probability=1, radius_range=(8, 8))
    alive_counts = states[..., 3].sum((1, 2))
    assert 6 <= alive_counts.min() < 10 and alive_counts.median() < 60


def test_apply_damage_with_cuts_erases_half_of_the_cells_on_average():
    alive_counts = damage_states(make_block_states(), cut_probability=1)[..., 3].sum((1, 2))
    assert alive_counts.min() > 0 and 50 < alive_counts.mean() < 70


def test_apply_damage_with_noise_changes_only_alive_cells():
    states = make_block_states()
    differences = damage_states(states, noise_scale=0.1) - states[1:]
    deviations = differences[:, 5:15, 6:18].flatten(1).std(1)
    assert not differences[states[1:] == 0].any() and 0.09 < deviations.max() < 0.11


def test_apply_damage_with_grafts_pastes_alive_and_seed_cells_elsewhere():
    top_rows = damage_states(make_block_states(), mean_graft_count=2)[:, :5].flatten(0, 2)
    assert top_rows.unique(dim=0).tolist() == [[0] * 16, [0] * 3 + [1] * 13, [1] * 16]


def test_sample_batch_reseeds_the_worst_and_the_diverged_and_damages_the_best(moss):
    overrides = {
        "pool": {"size": 16, "reseed_fraction": 1 / 8},
        "damage": {"sample_fraction": 3 / 8, "mean_circle_count": 10},
    }
    pool = Trainer(moss, get_train_config(moss, overrides), "cpu", 0).pool
    seed_state, (states, ages, _) = pool.samples.states[0].clone(), pool.samples
    states[:8], ages[:] = torch.linspace(2, 9, 8)[:, None, None, None], 5
    states[4, 0, 0, 15] = torch.nan
    batch = pool.sample_batch(torch.arange(8), False, RandomSource("cpu"))
    assert [index for index in range(8) if torch.equal(batch.states[index], seed_state)] == [4, 7]
    assert [index for index in range(8) if torch.equal(batch.states[index], states[index])] == [
        3,
        5,
        6,
    ]
    assert batch.ages.tolist() == [5, 5, 5, 5, 0, 5, 5, 0]


def test_sample_active_masks_selects_the_count_and_prefers_large_errors():
    alive_masks, errors = torch.ones(20, 30, 80, dtype=bool), torch.zeros(20, 30, 80)
    errors[..., :20] = 1
    config = ActiveCellConfig(count=200, block_size=4, importance_exponent=1)
    masks = sample_active_masks(alive_masks, errors, BRAILLE, config, RandomSource("cpu"))
    assert all(200 <= count < 208 for count in masks.sum((1, 2)))
    assert masks[..., :24].sum() > 0.95 * masks.sum()


def test_sample_mask_matches_each_probability():
    probabilities = torch.tensor([0, 0.1, 0.5, 0.9, 1])
    means = RandomSource("cpu").sample_mask(probabilities, 20_000, 5).float().mean(0)
    assert means.tolist() == pytest.approx(probabilities.tolist(), abs=0.015)
    assert (means[0], means[-1]) == (0, 1)
