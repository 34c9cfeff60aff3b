"""Runs that repeat exactly, and the checkpoint that lets an interrupted run do so."""

import itertools
import threading

import pytest

from nca_viewer import NcaError, load_model, prepare_picture, save_model, train_model
from nca_viewer.formats.native import encode_model
from nca_viewer.training import loop
from support import ASTRONAUT_PATH, MOSS_IMAGE_PATH

SETTINGS = {
    "iterations": 24,
    "seed": 3,
    "config": {"rollout_step_range": (2, 4), "pool": {"size": 8}},
}


@pytest.fixture
def photo(monkeypatch):
    monkeypatch.setattr(loop, "MIN_VALIDATION_INTERVAL", 5)
    return prepare_picture(MOSS_IMAGE_PATH, kind="moss", hidden=8, grid=(16, 16))


def run_training(model, path=None, stop_iteration=None, **keywords):
    """Return the (iteration, loss, learning rate) of each iteration, and the last report."""
    reports, stop_event = [], threading.Event()

    def record_progress(progress):
        reports.append(progress)
        if stop_iteration and progress.iteration >= stop_iteration:
            stop_event.set()

    train_model(model, path, on_progress=record_progress, stop=stop_event, **keywords)
    records = [record for report in reports for record in report.records]
    return [(item.iteration, item.loss, item.learning_rate) for item in records], reports[-1]


def test_train_model_with_iterations_and_seed_repeats_under_an_erratic_clock(photo, monkeypatch):
    expected_rows, expected_report = run_training(photo, **SETTINGS)
    ticks = itertools.accumulate(itertools.cycle([0.001, 40, 0.3]))
    monkeypatch.setattr(loop.time, "monotonic", lambda: next(ticks))
    rows, report = run_training(photo, **SETTINGS)
    assert rows == expected_rows and [row[0] for row in rows] == list(range(1, 25))
    assert encode_model(report.best_model) == encode_model(expected_report.best_model)
    assert run_training(photo, **SETTINGS | {"seed": 4})[0] != expected_rows


@pytest.mark.parametrize("kind", ["moss", "portrait"])
def test_train_model_interrupted_twice_and_resumed_equals_an_uninterrupted_run(
    photo, kind, tmp_path
):
    if kind == "portrait":
        photo = prepare_picture(ASTRONAUT_PATH, grid=(30, 10), hidden=8)
    expected_rows, _ = run_training(photo, tmp_path / "a.json", **SETTINGS)
    path = tmp_path / "b.json"
    rows, report = run_training(photo, path, 3, **SETTINGS)
    assert report.is_stopped_early and (tmp_path / "b.checkpoint.safetensors").exists()
    rows += run_training(load_model(path), path, 12, resume=path, force=True)[0]
    rows += run_training(load_model(path), path, resume=path, force=True, **SETTINGS)[0]
    assert rows == expected_rows
    assert path.read_bytes() == (tmp_path / "a.json").read_bytes()
    assert sorted(item.suffix for item in tmp_path.iterdir()) == sorted(
        [".csv", ".json", ".log"] * 2
    )


def test_train_model_resumed_with_another_budget_starts_from_the_latest_weights(photo, tmp_path):
    path = tmp_path / "m.json"
    _, first_report = run_training(photo, path, keep_checkpoint=True, **SETTINGS)
    save_model(run_training(photo, iterations=2)[1].best_model, path, force=True)
    rows, report = run_training(load_model(path), resume=path, iterations=2, learning_rate=1e-12)
    assert len(rows) == 2 and report.config.rollout_step_range == (2, 4)
    expected_codes = first_report.latest_model.layers[1].matrix.codes
    assert (report.latest_model.layers[1].matrix.codes == expected_codes).all()


def test_train_model_resumed_with_a_checkpoint_of_another_target_ignores_it(
    photo, moss, tmp_path, caplog
):
    run_training(photo, path := tmp_path / "m.json", 3, **SETTINGS)
    assert run_training(moss, resume=path, iterations=1)[1].iteration == 1
    assert "another rule or target" in caplog.text


def test_train_model_resumed_with_a_truncated_checkpoint_raises_and_keeps_both_files(
    photo, tmp_path
):
    run_training(photo, path := tmp_path / "m.json", 3, **SETTINGS)
    checkpoint_path, model_bytes = tmp_path / "m.checkpoint.safetensors", path.read_bytes()
    checkpoint_path.write_bytes(checkpoint_path.read_bytes()[:5000])
    with pytest.raises(NcaError, match=r"not a valid checkpoint .* delete it"):
        train_model(load_model(path), path, resume=path, force=True)
    assert checkpoint_path.exists() and path.read_bytes() == model_bytes


def test_train_model_resumed_without_its_custom_loss_raises(photo, tmp_path):
    path = tmp_path / "m.json"
    run_training(photo, path, 3, loss=lambda states, _: states.mean(), **SETTINGS)
    with pytest.raises(NcaError, match="custom `loss`"):
        train_model(load_model(path), path, resume=path, force=True)
