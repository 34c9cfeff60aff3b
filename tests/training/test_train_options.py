"""The options of `nca-viewer train` that set hyperparameters and rules, run in this process."""

import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from nca_viewer import Decoder, Rule, get_train_config, load_model, prepare_picture
from nca_viewer.cli import main
from nca_viewer.presets import PRESETS
from nca_viewer.training.history import read_history
from support import MOSS_IMAGE_PATH, ROOT

QUICK_TOML = (
    "rollout_step_range = [2, 3]\n[validation]\ngrowth_steps = 2\nchecks_stability = false\n"
)
SMALL_MOSS = "a.png --kind moss --grid 12x12"


@pytest.fixture
def run_train(tmp_path, monkeypatch, capsys):
    """A function that runs `train` in `tmp_path`, checks its exit status and returns its output."""
    monkeypatch.chdir(tmp_path)
    Path("a.png").write_bytes(MOSS_IMAGE_PATH.read_bytes())
    Path("quick.toml").write_text(QUICK_TOML)

    def run_command(command_line, expected_status=0):
        status, output = main(["train", *command_line.split()]), capsys.readouterr()
        assert status == expected_status, output.err
        return output.err if status else output.out

    return run_command


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("kind", PRESETS)
def test_print_config_equals_the_config_of_a_real_image(run_train, kind, device):
    table = tomllib.loads(run_train(f"--print-config --kind {kind} --device {device}"))
    expected = get_train_config(prepare_picture("a.png", kind=kind, grid=(16, 16)), device=device)
    other_config = replace(PRESETS["pixels"].training, batch_size=None)
    assert other_config.merge(table) == expected


def test_print_config_has_a_comment_above_every_key_and_applies_flags(run_train):
    text = run_train("--print-config --config quick.toml --iterations 7 --learning-rate 1e-5")
    lines, table = text.splitlines(), tomllib.loads(text)
    assert all(lines[index - 1][0] == "#" for index, line in enumerate(lines) if line[:1].isalpha())
    assert (table["iterations"], table["rollout_step_range"]) == (7, [2, 3])
    assert table["optimizer"]["learning_rate"] == 1e-5 and "# batch_size =" in lines


def test_print_config_for_an_experiment_has_its_rollout_only_with_an_image(run_train):
    assert "\n# rollout_step_range =\n" in run_train("--print-config --experiment growing")
    assert "\nrollout_step_range = [" in run_train("a.png --print-config --experiment growing")


def test_print_config_with_resume_has_the_halved_learning_rate(run_train):
    table = tomllib.loads(run_train("--print-config --resume moss"))
    assert table["optimizer"]["learning_rate"] == 0.0025


def test_print_config_does_not_import_torch():
    code = (
        "import sys, nca_viewer.cli as c; c.main(['train', '--print-config']); print(*sys.modules)"
    )
    words = subprocess.run([sys.executable, "-c", code], capture_output=True).stdout.split()
    assert b"[optimizer]" in words and b"torch" not in words


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_printed_config_as_windows_saves_it_trains_the_same_weights(run_train, encoding):
    flags = "--config quick.toml --iterations 3 --learning-rate 0.002 --batch-size 2"
    text = run_train(f"{SMALL_MOSS} {flags} --print-config")
    Path("printed.toml").write_text(text, encoding, newline="\r\n")
    run_train(f"{SMALL_MOSS} {flags} --seed 1 -o m.json")
    expected_bytes = Path("m.json").read_bytes()
    run_train(f"{SMALL_MOSS} --config printed.toml --seed 1 -o m.json --force")
    assert Path("m.json").read_bytes() == expected_bytes
    assert read_history("m.train.csv")[0].learning_rate == 0.002 / 50


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("[optimizer]\nlerning_rate = 1", "did you mean 'optimizer.learning_rate'?"),
        ("learning_rate = 1", "did you mean 'optimizer.learning_rate'?"),
        ("[validation]\niterations = 5", "'validation.iterations'; did you mean 'iterations'?"),
        ("[optimiser]\nbetas = [0, 0]", "did you mean 'optimizer'?"),
        ("colour = 1", "--print-config lists the keys"),
        ("seed = 1", "use --seed"),
        ('iterations = "100"', "'iterations' cannot be '100': expected int"),
        ("[optimizer]\nlearning_rate = nan", "'learning_rate' cannot be nan"),
        ("optimizer = 3", "'optimizer' cannot be 3"),
        ("rollout_step_range = [5, 2]", "must be (minimum, maximum)"),
        ("minutes = 0,5", "not valid TOML"),
    ],
)
def test_invalid_config_file_gives_one_line_with_its_name(run_train, text, expected_message):
    Path("c.toml").write_text(text)
    (message,) = run_train("a.png -o m.json --config c.toml", 1).splitlines()
    assert "c.toml" in message and expected_message in message


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        ("--iterations 5 --minutes 1", "specify --minutes or --iterations, not both"),
        ("--iterations 0", "--iterations must be between"),
        ("--learning-rate -1", "--learning-rate cannot be"),
        ("--batch-size 0", "--batch-size cannot be"),
        ("--channels 3", "--channels must be between 4 and 32"),
        ("--config missing.toml", "cannot open the config file missing.toml"),
        ("--rule missing.toml", "cannot open the rule file missing.toml"),
        ("--rule quick.toml", "cannot read quick.toml as a rule file"),
        ("--plot p.jpg", "choose from .png, .pdf, .svg"),
        ("--plot a.png", "a.png already exists"),
        ("--plot a.png --force", "must be different files"),
        ("--plot missing/p.png", "cannot write missing/p.png"),
        ("--plot p.png --preview q.png", "specify --preview or --plot, not both"),
        ("--print-config -o c.toml", "use > FILE"),
    ],
)
def test_invalid_flags_give_one_line_and_write_no_file(run_train, flags, expected_message):
    (message,) = run_train(f"{SMALL_MOSS} -o m.json {flags}", 1).splitlines()
    assert expected_message in message
    assert {path.name for path in Path().glob("*.*")} == {"a.png", "quick.toml"}


def test_timed_run_prints_its_iteration_count_and_writes_plot_and_checkpoint(run_train):
    flags = "--config quick.toml --minutes 0.02 --plot p.png --keep-checkpoint"
    stdout = run_train(f"{SMALL_MOSS} -o m.json {flags}")
    assert f"after {len(read_history('m.train.csv'))} iterations" in stdout
    assert Image.open("p.png").size == (1800, 680) and Path("m.checkpoint.safetensors").exists()


def test_second_run_reports_the_renamed_history_and_non_finite_gradients(run_train, caplog):
    run_train(f"{SMALL_MOSS} -o m.json --config quick.toml --iterations 1")
    Path("c.toml").write_text("rollout_step_range = [30, 30]\n[optimizer]\nwarmup_iterations = 1")
    run_train("--resume m.json --config c.toml --iterations 4 --learning-rate 1000")
    assert "m.train.csv was renamed to m.train-2.csv" in caplog.text
    assert "had non-finite gradients" in caplog.text and "a lower --learning-rate" in caplog.text


@pytest.mark.parametrize(
    ("text", "flags", "expected_rule"),
    [
        (
            'channels = 24\nfilters = "learned"\nhidden = [12, 8]',
            "",
            Rule(channels=24, filters="learned", hidden=(12, 8)),
        ),
        ("perception_scales = 2", "--channels 5", Rule(perception_scales=2, channels=5)),
        ("[decoder]\nhidden = 8", "--hidden 9", Rule(hidden=9, decoder=Decoder(hidden=8))),
    ],
)
def test_rule_file_trains_a_model_with_that_rule(run_train, text, flags, expected_rule):
    Path("rule.toml").write_text(text)
    run_train(f"{SMALL_MOSS} -o m.json --config quick.toml --iterations 2 --rule rule.toml {flags}")
    model = load_model("m.json")
    assert model.rule == expected_rule and model.layers[-1].matrix.values.any()


@pytest.mark.parametrize(
    ("flags", "expected_kinds"),
    [
        ("--rule default.toml", "moss, sprite, pixels, lawn"),
        ("--kind texture --rule default.toml", "moss, sprite, pixels, lawn"),
        ("--kind sprite --rule unmasked.toml", "texture"),
        ("--kind sprite --resume coral", "texture"),
    ],
)
def test_rule_that_does_not_fit_the_kind_names_the_kinds_that_fit(run_train, flags, expected_kinds):
    Path("default.toml").write_text("hidden = 8")
    Path("unmasked.toml").write_text("alive_mask = false")
    assert run_train(f"a.png -o m.json {flags}", 1).endswith(f"--kind from {expected_kinds}\n")


def test_fine_tuning_places_seed_cells_for_the_rule_of_the_start_model(run_train):
    Path("b.png").write_bytes((ROOT / "assets/parrot.png").read_bytes())
    flags = "--kind pixels --grid 24x24 --config quick.toml --iterations 1"
    run_train(f"b.png --resume parrot {flags} -o m.json")
    model = load_model("m.json")
    assert model.rule == load_model("parrot").rule and len(model.seeds) == 1
