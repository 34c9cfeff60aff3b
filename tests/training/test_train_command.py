"""`nca-viewer train`, in a subprocess. Every run that trains uses the fake clock."""

import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import iteration_clock
from nca_viewer import Simulation, load_model, save_model
from support import ASTRONAUT_PATH, MOSS_IMAGE_PATH, run_cli

TIMEOUT_SECONDS = 600


def start_training(*arguments, command_prefix=()):
    """Start the command, and return its process once it is paused after the first iteration."""
    command = [*command_prefix, sys.executable, iteration_clock.__file__, "train", *arguments]
    process = subprocess.Popen(
        list(map(str, command)),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    stderr = ""
    while iteration_clock.READY_MESSAGE not in stderr:
        line = process.stderr.readline()
        assert line, f"the command exited before training: {stderr}"
        stderr += line
    return process


def run_training(*arguments):
    """Run the command to completion, and assert that it succeeds."""
    with start_training(*arguments) as process:
        stderr = process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert process.returncode == 0, stderr


@pytest.mark.slow
def test_train_command_on_sigint_saves_a_resumable_checkpoint(tmp_path):
    path = tmp_path / "my m.json"
    with start_training(MOSS_IMAGE_PATH, "--kind", "moss", "-o", path) as process:
        concurrent_result = run_cli("train", ASTRONAUT_PATH, "-o", path, "--force")
        process.send_signal(signal.SIGINT)
        stdout = process.communicate(timeout=TIMEOUT_SECONDS)[0]
    assert "another run" in concurrent_result.stderr
    assert process.returncode == 130
    assert "Stopped early" in stdout and f"--resume '{path}'" in stdout
    assert "has not learnt" in stdout and "Watch" not in stdout
    assert not load_model(path).is_static
    run_training(MOSS_IMAGE_PATH, "-o", path, "--resume", "--minutes", 0.01)
    assert (tmp_path / "my m.train.log").read_text().count("#") == 2
    assert "another image" in run_cli("train", ASTRONAUT_PATH, "-o", path, "--resume").stderr


@pytest.mark.slow
def test_train_command_under_nohup_ignores_sighup(tmp_path):
    arguments = "--resume", "moss", "-o", tmp_path / "m.json", "--minutes", 0.03, "--seed", 0
    with start_training(*arguments, command_prefix=["nohup"]) as process:
        process.send_signal(signal.SIGHUP)
        stdout = process.communicate(timeout=TIMEOUT_SECONDS)[0]
    assert process.returncode == 0 and "Stopped" not in stdout and "Watch it" in stdout


@pytest.mark.slow
def test_train_command_with_hidden_and_grid_saves_model_of_that_size(tmp_path):
    arguments = "--kind", "pixels", "--hidden", 10, "--grid", "40x24", "--minutes", 0.01
    run_training(ASTRONAUT_PATH, "-o", tmp_path / "m.json", *arguments)
    model = load_model(tmp_path / "m.json")
    assert (model.layers[1].matrix.codes.shape, model.target.size) == ((16, 10), (40, 24))


@pytest.mark.slow
def test_train_command_with_crowded_accepts_moss_and_rejects_portrait(tmp_path):
    run_training("--resume", "moss", "--crowded", "-o", tmp_path / "moss.json", "--minutes", 0.005)
    assert load_model(tmp_path / "moss.json").grid == (32, 32)  # Not the padded training grid.
    result = run_cli("train", "--resume", "portrait", "--crowded", "-o", tmp_path / "portrait.json")
    assert result.returncode != 0 and "moss or sprite, not portrait" in result.stderr
    assert not (tmp_path / "portrait.json").exists()


@pytest.mark.slow
def test_train_command_with_imported_model_fine_tunes_a_copy(moss, tmp_path):
    second_layer = replace(moss.layers[1], bias=np.zeros(16, "f4"))
    source_model = replace(moss, target=None, layers=(moss.layers[0], second_layer))
    save_model(source_model, source_path := tmp_path / "source.json")
    source_bytes = source_path.read_bytes()
    arguments = ASTRONAUT_PATH, "--resume", source_path, "--minutes", 0.1, "--seed", 0
    assert "another name" in run_cli("train", *arguments).stderr
    run_training(*arguments, "-o", tmp_path / "m.json")
    tuned_model = load_model(tmp_path / "m.json")
    assert tuned_model.target and tuned_model.rule == source_model.rule
    assert source_path.read_bytes() == source_bytes
    w1_values = [model.layers[0].matrix.values.ravel() for model in (source_model, tuned_model)]
    assert np.corrcoef(w1_values)[0, 1] > 0.3
    assert not np.array_equal(source_model.layers[1].bias, tuned_model.layers[1].bias)


def test_train_command_resuming_a_state_file_does_not_overwrite_it(moss, tmp_path):
    Simulation(moss).save_state(path := tmp_path / "state.npz")
    assert "-o MODEL" in run_cli("train", "--resume", path).stderr
    assert "already exists" in run_cli("train", "--resume", path, "-o", path).stderr
