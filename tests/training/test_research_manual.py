"""Runs the examples in docs/research.md as they are written, but for two iterations."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from nca_viewer import Rule, load_model
from nca_viewer.cli import main
from nca_viewer.training.history import read_history
from support import ROOT

pytestmark = pytest.mark.slow


def read_examples(language):
    text = (ROOT / "docs/research.md").read_text("utf-8")
    code = "".join(re.findall(rf"```{language}\n(.*?)```", text, re.S))
    return re.sub(r"(--iterations|ITERATIONS =) \d+", r"\1 2", code)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    (tmp_path / "assets").symlink_to(ROOT / "assets")
    monkeypatch.chdir(tmp_path)


def test_shell_examples_train_from_a_printed_config_and_a_rule_file(capsys):
    for line in read_examples("sh").splitlines():  # In this process, to import torch only once.
        command, *redirection = re.split(" (>>?) ", line)
        program, *arguments = shlex.split(command)
        if program == "echo":
            print(*arguments)
        else:
            assert (program, main(arguments)) == ("nca-viewer", 0)
        stdout = capsys.readouterr().out
        if redirection:
            with Path(redirection[1]).open("a", encoding="utf-8") as file:
                file.write(stdout)
    assert len(read_history("parrot.train.csv")) == 2 and Image.open("loss.png").format == "PNG"
    assert load_model("deep.json").rule == Rule(channels=24, filters="learned", hidden=(96, 64))


def test_python_examples_write_their_sheet_models_and_plot():
    exec(read_examples("python"), variables := {})
    rows = np.split(np.asarray(Image.open("experiments.png")), 3)
    assert all(row.std() > 0 for row in rows)
    assert load_model("l1.json").layers[-1].matrix.values.any()
    assert len(variables["figure"].axes[1].lines) == 3 and Path("sweep.png").exists()
    low_rate, high_rate = (read_history(f"lr-{rate}.train.csv") for rate in (0.001, 0.016))
    assert high_rate[0].learning_rate == pytest.approx(16 * low_rate[0].learning_rate)
    assert load_model("mine.json").rule == Rule(channels=12, hidden=96)
