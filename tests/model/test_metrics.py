import numpy as np
import pytest

from nca_viewer.model import metrics
from nca_viewer.model.model import DEFAULT_PALETTE
from nca_viewer.model.rule import BRAILLE

DARK, LIGHT = (0.24, 0.3, 0.03, 1), (0.8, 0.84, 0.59, 1)


def test_compute_psnr_clips_the_state_and_ignores_dead_target_cells():
    target, state = np.zeros((1, 2, 9)), np.zeros((1, 2, 16))
    target[0, 0] = [0.9] * 8 + [1]
    state[..., :8] = 7
    assert metrics.compute_psnr(state, target, BRAILLE) == pytest.approx(20)


def test_count_stray_cells_counts_alive_cells_more_than_two_from_the_target():
    target, state = np.zeros((9, 9, 9)), np.zeros((9, 9, 16))
    target[4, 4, 8] = 1
    state[4, 6, 8] = state[5, 5, 8] = state[4, 7, 8] = state[6, 5, 8] = 0.11
    state[0, 0, 8] = 0.09
    assert metrics.count_stray_cells(state, target, BRAILLE) == 2


def test_compute_tone_match_ignores_alpha_and_cells_dead_in_both_states():
    translucent_color = np.multiply(LIGHT, 0.2)
    state, other_state = (
        np.array([[DARK, LIGHT, DARK, [0] * 4]]),
        np.array([[DARK, translucent_color, [0] * 4, [0] * 4]]),
    )
    assert metrics.compute_tone_match(state, other_state, DEFAULT_PALETTE) == pytest.approx(2 / 3)
