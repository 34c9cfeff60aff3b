"""`train_model`. conftest.py installs a fake clock, so `minutes` sets an iteration count."""

import itertools
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch

from nca_viewer import (
    NcaError,
    get_train_config,
    load_model,
    prepare_picture,
    to_torch,
    train_model,
)
from nca_viewer.training import loop
from nca_viewer.training.defaults import check_trainable
from nca_viewer.training.pool import Pool
from nca_viewer.training.progress import ValidationMetrics
from nca_viewer.training.targets import make_training_targets
from nca_viewer.training.trainer import Trainer
from support import ASTRONAUT_PATH, MOSS_IMAGE_PATH, make_random_texture


@pytest.mark.slow
def test_train_model_with_diverging_updates_keeps_initial_weights(moss, tmp_path):
    reports = []
    train_model(
        moss, tmp_path / "m.json", minutes=0.05, learning_rate=5, seed=0, on_progress=reports.append
    )
    final_report = reports[-1]
    assert final_report.iteration == 24
    assert final_report.latest_metrics.psnr < 15
    assert final_report.psnr > 25 and final_report.meets_quality_threshold
    saved_model = load_model(tmp_path / "m.json")
    assert np.array_equal(saved_model.layers[0].matrix.values, moss.layers[0].matrix.values)
    assert "dB" in (tmp_path / "m.train.log").read_text()


@pytest.mark.slow
def test_progress_psnr_after_training_is_that_of_returned_model():
    reports, model = [], prepare_picture(MOSS_IMAGE_PATH, kind="moss")
    best_model = train_model(model, minutes=0.05, seed=0, on_progress=reports.append)
    assert reports[-1].psnr in [
        report.latest_metrics.psnr for report in reports if report.latest_model is best_model
    ]


def test_train_model_with_classic_portrait_resumes_from_its_weights(portrait):
    assert prepare_picture(ASTRONAUT_PATH, rule="classic").rule == portrait.rule
    assert check_trainable(portrait).minutes == 5
    assert check_trainable(prepare_picture(ASTRONAUT_PATH)).minutes == 1
    reports = []
    best_model = train_model(portrait, minutes=0.01, seed=0, on_progress=reports.append)
    assert best_model.parameter_count == 6960
    # `best_model` may be the input itself, so check the weights after the last iteration.
    resumed_model = reports[-1].latest_model
    assert (resumed_model.rule, resumed_model.seeds) == (portrait.rule, portrait.seeds)
    assert resumed_model.target.tobytes() == portrait.target.tobytes()
    for resumed_layer, initial_layer in zip(resumed_model.layers, portrait.layers, strict=True):
        initial_weights = initial_layer.matrix.values
        distance = np.linalg.norm(resumed_layer.matrix.values - initial_weights)
        assert 0 < distance < 0.05 * np.linalg.norm(initial_weights)


def test_train_model_with_start_of_another_rule_raises():
    with pytest.raises(NcaError, match="does not have the rule"):
        train_model(prepare_picture(ASTRONAUT_PATH, kind="sprite"), start=make_random_texture())


@pytest.mark.slow
@pytest.mark.parametrize("crowded", [False, True])
def test_train_model_samples_multiple_patterns_only_if_crowded(moss, crowded, monkeypatch):
    seed_counts, sample_batch = [], Pool.sample_batch

    def record_batch(*arguments):
        batch = sample_batch(*arguments)
        seed_counts.extend(batch.states[batch.ages == 0][..., 3].sum((1, 2)).tolist())
        return batch

    monkeypatch.setattr(Pool, "sample_batch", record_batch)
    train_model(moss, minutes=0.02, seed=0, crowded=crowded)
    assert seed_counts.count(1) > len(seed_counts) / 3
    crowded_count = len(seed_counts) - seed_counts.count(1)
    assert (crowded_count > len(seed_counts) / 10) if crowded else not crowded_count


def test_make_training_targets_when_crowded_has_a_pattern_at_each_seed(moss):
    config = get_train_config(moss, {"pool": {"crowded_fraction": 0.5}})
    single_target, *crowded_targets = make_training_targets(moss, config)
    assert single_target.state[..., 3].sum() == moss.target_state[..., 3].sum()
    assert single_target.loss_weights.min() == 1 and len(crowded_targets) > 100
    for target in crowded_targets:
        assert all(target.state[y, x, 3] == 1 for x, y in target.seed_positions)
        assert target.loss_weights.max() < 1


def test_train_model_in_a_short_run_saves_its_last_weights(monkeypatch):
    monkeypatch.setattr(loop, "MIN_VALIDATION_INTERVAL", 1)
    scores = itertools.count(0, -0.1)  # As when the first weights, which grow nothing, score best.
    monkeypatch.setattr(Trainer, "evaluate_model", lambda *_: ValidationMetrics(next(scores), 0))
    reports, photo = [], prepare_picture(MOSS_IMAGE_PATH, kind="moss")
    best_model = train_model(photo, iterations=4, on_progress=reports.append)
    assert len(reports) == 4 and best_model is reports[-1].latest_model


def test_train_model_with_learning_rate_and_batch_size_reports_them_with_each_loss(moss):
    reports, calls = [], []

    def compute_loss(states, target):
        loss = (states[..., :4] - target).square().mean()
        calls.append((len(states), loss.item()))
        return loss

    config = get_train_config(
        moss, {"optimizer": {"warmup_iterations": 2}, "rollout_step_range": (2, 2)}
    )
    train_model(
        moss,
        config=config,
        iterations=4,
        learning_rate=0.01,
        batch_size=5,
        loss=compute_loss,
        on_progress=reports.append,
    )
    records = [record for report in reports for record in report.records]
    assert [(5, record.loss) for record in records] == calls
    assert [record.seconds for record in records] == [0.125, 0.25, 0.375, 0.5]
    expected_rates = [0.005, 0.01, 0.01 * 0.5 / 0.7, 0.01 * 0.25 / 0.7]
    assert [record.learning_rate for record in records] == pytest.approx(expected_rates, abs=1e-4)
    assert (reports[-1].iteration, reports[-1].loss) == (4, calls[-1][1])


def test_train_model_with_custom_loss_returns_weights_that_reduce_it(moss):
    def compute_mean_red(states, target=None):
        return states[..., 0].mean()

    model = train_model(moss, iterations=15, seed=0, batch_size=1, loss=compute_mean_red)
    red_values = []
    for module in map(to_torch, (moss, model)):
        red_values.append(compute_mean_red(module(module.start(), steps=30)))
    assert red_values[1] < 0.8 * red_values[0]


@pytest.mark.parametrize("error", [RuntimeError("a"), StopIteration(), ImportError("b"), OSError()])
@pytest.mark.parametrize("keyword", ["loss", "on_progress"])
def test_train_model_with_failing_callback_raises_the_same_exception(
    moss, tmp_path, keyword, error
):
    def raise_error(*_):
        raise error

    with pytest.raises(type(error)) as raised:
        train_model(moss, tmp_path / "m.json", iterations=1, **{keyword: raise_error})
    assert raised.value is error


def test_train_model_with_non_finite_gradients_counts_them_and_keeps_finite_weights(moss, caplog):
    factors, reports = iter([1, torch.nan, 1, torch.inf, 1]), []
    model = train_model(
        moss,
        iterations=5,
        batch_size=1,
        loss=lambda states, _: states.mean() * next(factors),
        on_progress=reports.append,
    )
    assert reports[-1].non_finite_count == 2 and "2 of 5 iterations" in caplog.text
    assert all(np.isfinite(layer.matrix.values).all() for layer in model.layers)


def test_train_model_with_bundled_start_fine_tunes_it_on_the_new_target(moss):
    photo = prepare_picture(ASTRONAUT_PATH, kind="moss")
    model = train_model(photo, start=moss, iterations=3, seed=0)
    assert model.target.tobytes() == photo.target.tobytes()
    initial_weights = moss.layers[0].matrix.values
    distance = np.linalg.norm(model.layers[0].matrix.values - initial_weights)
    assert 0 < distance < 0.05 * np.linalg.norm(initial_weights)


def test_train_model_with_crowded_portrait_raises(portrait):
    with pytest.raises(NcaError, match=r"`crowded=True` requires .* moss or sprite, not portrait"):
        train_model(portrait, crowded=True)


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_train_model_on_signal_saves_and_then_terminates_script(tmp_path, signal_number):
    script = f"""
import signal, nca_viewer as nca
for name in "ab":
    nca.train_model(nca.load_model("moss"), name, minutes=0.5,
                    on_progress=lambda _: signal.raise_signal({int(signal_number)}))"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert result.returncode == -signal_number
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "a",
        "a.checkpoint.safetensors",
        "a.train.csv",
        "a.train.log",
    ]
