"""The keys of `evaluate`, and the two output formats of `eval`."""

import json
import re
from dataclasses import replace

import pytest

from nca_viewer import evaluate, save_model
from nca_viewer.cli import main
from nca_viewer.engine.stepper import Stepper
from support import make_constant_model


@pytest.mark.slow
def test_evaluate_has_the_same_keys_without_a_target_and_for_other_steps(moss):
    sprite = replace(moss, kind="sprite")
    metrics = evaluate(replace(sprite, target=None), steps=1)
    other_metrics = evaluate(sprite, steps=2)
    assert list(metrics) == list(other_metrics)
    assert all(re.fullmatch("[a-z0-9_]+", key) for key in metrics)
    assert {type(value) for value in metrics.values()} == {int, float, type(None)}
    assert [key for key in metrics if metrics[key] is None] == ["psnr_grown", "stray_count_grown"]
    assert [key for key in metrics if other_metrics[key] is None] == [
        "rotated_iou_grown",
        "rotated_iou_long_run",
    ]


def test_evaluate_specializes_the_shader_before_a_long_run_starts(moss, monkeypatch):
    def raise_step_mode(stepper, *_):
        raise RuntimeError(f"is_specialized={stepper.is_specialized}")

    monkeypatch.setattr(Stepper, "run_steps", raise_step_mode)
    for step_count, expected in ((10, False), (20_000, True)):
        with pytest.raises(RuntimeError, match=f"is_specialized={expected}"):
            evaluate(moss, steps=step_count)


def test_eval_prints_keys_as_json_and_labels_as_a_table(tmp_path, capsys):
    save_model(replace(make_constant_model(grid=(4, 5)), tiled=True), path := tmp_path / "m.json")
    assert main(["eval", str(path), "--steps", "3", "--json"]) == 0
    metrics = json.loads(capsys.readouterr().out)
    assert metrics["long_run_steps"] == 3 and metrics["strip_coverage_ratio"] is None
    assert main(["eval", str(path), "--steps", "3"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 8 and lines[4].startswith("ground covered after 3 more")
    assert float(lines[4].split()[-1]) == metrics["coverage_long_run"]
