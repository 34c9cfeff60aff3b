"""`experiment=` and `--experiment`: the three training regimes of Distill's paper."""

import pytest

from nca_viewer import NcaError, get_train_config, load_model, prepare_picture, train_model
from nca_viewer.model.rule import Rule
from nca_viewer.presets.experiments import get_experiment_overrides
from support import ROOT, run_cli

PARROT_PATH = ROOT / "assets" / "parrot.png"


def prepare_sprite(grid_side):
    return prepare_picture(PARROT_PATH, kind="sprite", rule="classic", grid=(grid_side, grid_side))


def get_experiment_config(model, experiment):
    return get_train_config(model, get_experiment_overrides(model, experiment))


def test_experiments_differ_only_in_pool_damage_and_budget_and_have_no_auxiliary_targets():
    model = prepare_sprite(96)
    growing, persistent, regenerating = (
        get_experiment_config(model, name) for name in ("growing", "persistent", "regenerating")
    )
    assert (growing.pool.reseed_fraction, growing.damage.sample_fraction) == (1, 0)
    assert (growing.loss.auxiliary_weight, growing.max_wind) == (0, 0)
    assert persistent == growing.merge(
        {
            "pool": {"reseed_fraction": 0.125},
            "validation": {"checks_stability": True},
            "minutes": 10,
        }
    )
    assert regenerating == persistent.merge({"damage": {"sample_fraction": 0.5}})


@pytest.mark.parametrize(("grid_side", "target_side"), [(24, 10), (96, 40), (192, 80)])
def test_experiment_rollout_is_long_enough_to_grow_a_target_of_any_size(grid_side, target_side):
    config = get_experiment_config(prepare_sprite(grid_side), "growing")
    min_steps, max_steps = config.rollout_step_range
    assert target_side <= min_steps < max_steps <= 2.5 * target_side


def test_train_model_with_an_experiment_prefers_config_and_keywords():
    reports = []
    train_model(
        prepare_sprite(24),
        experiment="growing",
        config={"pool": {"target_margin": 2}},
        batch_size=1,
        iterations=1,
        on_progress=reports.append,
    )
    config = reports[-1].config
    assert (config.pool.reseed_fraction, config.pool.target_margin, config.batch_size) == (1, 2, 1)


def test_train_model_with_an_invalid_experiment_or_kind_raises(moss, portrait):
    with pytest.raises(NcaError, match="growing, persistent"):
        train_model(moss, experiment="rotating")
    with pytest.raises(NcaError, match="requires the kind sprite or moss, not portrait"):
        train_model(portrait, experiment="growing")


@pytest.mark.slow
def test_train_command_with_an_experiment_defaults_to_the_papers_rule(tmp_path):
    output_path = tmp_path / "parrot.json"
    options = "--experiment", "persistent", "--grid", "24x24", "--minutes", 0.005
    result = run_cli("train", PARROT_PATH, "-o", output_path, *options)
    assert result.returncode == 0, result.stderr
    model = load_model(output_path)
    assert (model.kind, model.rule) == ("sprite", Rule(hidden=128))
