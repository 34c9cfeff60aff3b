"""The bundled `growing`, `persistent` and `regenerating` behave as in Distill's paper."""

import pytest

from compare_experiments import measure_psnrs
from nca_viewer import load_model

INTACT_PSNR, DEFORMED_PSNR = 35, 20  # In dB.

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("random_seed", [101, 102, 103])]


def test_growing_model_reaches_the_target_and_loses_it_by_step_2000(random_seed):
    psnrs = measure_psnrs(load_model("growing"), random_seed)
    assert psnrs["grown"] > DEFORMED_PSNR and psnrs["final"] < 10


def test_persistent_model_holds_the_target_but_does_not_heal_its_head_or_middle(random_seed):
    psnrs = measure_psnrs(load_model("persistent"), random_seed)
    assert psnrs["final"] > INTACT_PSNR
    assert max(psnrs["right half"], psnrs["disc"], psnrs["middle stroke"]) < DEFORMED_PSNR


def test_regenerating_model_holds_the_target_and_heals_after_every_damage(random_seed):
    psnrs = measure_psnrs(load_model("regenerating"), random_seed)
    assert psnrs.pop("grown") > DEFORMED_PSNR
    assert len(psnrs) == 7 and min(psnrs.values()) > INTACT_PSNR
