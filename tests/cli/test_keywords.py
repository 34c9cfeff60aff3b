"""The CLI prints the Python keywords in library messages as flags."""

import json
import logging
from importlib import import_module

import pytest

from nca_viewer import NcaError, Simulation, save_model
from nca_viewer.cli import info, main
from nca_viewer.cli.keywords import KeywordTranslator
from nca_viewer.cli.options import Parser


def make_translator(command_name):
    parser = Parser(command_name)
    import_module(f"nca_viewer.cli.{command_name}").add_options(parser)
    return KeywordTranslator(parser.actions_by_keyword, [])


@pytest.mark.parametrize(
    ("command_name", "message", "expected"),
    [
        ("render", "`steps` or `fire_rate`", "--steps or --fire-rate"),
        ("render", "pass `force=True`", "pass --force"),
        ("render", "`settle=False`, `show_wind=False`", "--raw, --hide-wind"),
        ("render", "`wind=-0.5`", "--wind -0.5"),
        ("train", 'use `device="cpu"`', "use --device cpu"),
        ("train", "`output`", "--output"),
        ("view", "`pick` and `wind`", "--pick and --wind"),
    ],
)
def test_translate_message_replaces_a_keyword_with_its_flag(command_name, message, expected):
    assert make_translator(command_name).translate_message(message) == expected


@pytest.mark.parametrize(
    "message",
    ["`device`", "`model`", "`force=False`", "`seed=None`", "`nca-viewer info`", "steps", "`steps"],
)
def test_translate_message_keeps_text_that_has_no_flag_in_the_command(message):
    assert make_translator("render").translate_message(message) == message


def test_invalid_steps_is_a_keyword_in_the_api_and_a_flag_in_the_cli(moss, tmp_path, capsys):
    with Simulation(moss) as simulation, pytest.raises(NcaError, match=r"^`steps` must be between"):
        simulation.render(tmp_path / "a.png", steps=-1)
    assert main(["render", "moss", "--steps", "-1", "-o", str(tmp_path / "a.png")]) == 1
    assert capsys.readouterr().err.startswith("nca-viewer: --steps must be between")


@pytest.mark.parametrize("filename", ["`steps`.png", "a `seed=3` b.png"])
def test_error_keeps_a_keyword_in_a_file_name_and_translates_the_others(filename, tmp_path, capsys):
    (path := tmp_path / filename).touch()
    assert main(["render", "moss", "-o", str(path)]) == 1
    message = capsys.readouterr().err
    assert f"{path} already exists" in message and message.endswith("with --force\n")


def test_translate_message_keeps_a_keyword_in_the_working_directory(tmp_path, monkeypatch):
    (directory := tmp_path / "`pick`").mkdir()
    monkeypatch.chdir(directory)
    info.add_options(parser := Parser("info"))
    translator = KeywordTranslator(parser.actions_by_keyword, ["a.json"])
    assert translator.translate_message(f"{directory}/a.json") == f"{directory}/a.json"


def test_error_keeps_a_file_key_that_has_the_name_of_a_flag(moss, tmp_path, capsys):
    save_model(moss, path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    del document["grid"]
    path.write_text(json.dumps(document))
    assert main(["render", str(path), "-o", str(tmp_path / "a.png")]) == 1
    assert "missing required field 'grid'" in capsys.readouterr().err


def test_log_messages_are_translated_only_while_a_command_runs(monkeypatch, caplog):
    def log_warning(_arguments):
        logging.getLogger("nca_viewer.test").warning("100%% of %s", "`pick`")

    monkeypatch.setattr(info, "run_command", log_warning)
    assert main(["info"]) == 0
    log_warning(None)
    assert caplog.messages == ["100% of --pick", "100% of `pick`"]
