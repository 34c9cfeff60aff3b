import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nca_viewer import NcaError, Simulation, limits, load_model, load_models, save_model
from nca_viewer.cli import main
from nca_viewer.desktop.launch import LaunchOptions
from nca_viewer.formats.directory import ModelDirectory, list_directory
from nca_viewer.sources import load_source
from support import MOSS_IMAGE_PATH, make_random_texture, write_color_models

EXPECTED_LABELS = [
    "colors.json/red",
    "colors.json/green",
    "colors.json/blue",
    "Wave 2.json",
    "wave 10.json",
    "a/twin.json",
    "b/deep/twin.json",
]


def write_named_model(path, name):
    path.parent.mkdir(parents=True, exist_ok=True)
    save_model(replace(make_random_texture(), name=name), path)


@pytest.fixture
def root(tmp_path):
    """A directory as downloaded: models among other files, two of which are invalid."""
    root = tmp_path / "download"
    for relative_path, name in {
        "wave 10.json": "tenth",
        "Wave 2.json": "second",
        "a/twin.json": "twin a",
        "b/deep/twin.json": "twin b",
        ".git/hidden.json": "hidden",
        "__MACOSX/copy.json": "copy",
    }.items():
        write_named_model(root / relative_path, name)
    write_color_models(root / "colors.json")
    shutil.copy(MOSS_IMAGE_PATH, root / "preview.png")
    (root / "README.md").write_text("# Models")
    (root / "broken.json").write_text("{")
    (root / "a/package.json").write_text('{"version": 1}')
    return root


def test_load_models_of_a_directory_is_in_natural_order_and_warns_once_per_invalid_file(
    root, caplog
):
    names = [model.name for model in load_models(root)]
    assert names == ["red", "green", "blue", "second", "tenth", "twin a", "twin b"]
    broken_message, package_message = caplog.messages
    assert broken_message.startswith("skipped broken.json: the file is truncated or not JSON")
    assert package_message.startswith("skipped a/package.json: ")


@pytest.mark.parametrize(
    ("pick", "expected_name", "expected_file_names"),
    [
        (None, "red", {"broken.json", "colors.json"}),
        ("wave 10", "tenth", {"wave 10.json"}),
        ("Wave 2.json", "second", {"Wave 2.json"}),
        ("b/deep/twin", "twin b", {"twin.json"}),
        ("colors", "red", {"colors.json"}),
        ("colors.json/blue", "blue", {"colors.json"}),
    ],
)
def test_find_model_by_file_name_reads_no_other_file(
    root, pick, expected_name, expected_file_names
):
    file_names = set()
    match = list_directory(root).find_model(
        pick, lambda path: file_names.add(path.name) or load_models(path)
    )
    assert (match.model.name, file_names) == (expected_name, expected_file_names)


def test_find_model_by_a_name_inside_a_json_file_reads_no_torch_file(root):
    (root / "a.pt").write_bytes(b"")
    suffixes = set()
    match = list_directory(root).find_model(
        "green", lambda path: suffixes.add(path.suffix) or load_models(path)
    )
    assert (match.label, suffixes) == ("colors.json/green", {".json"})


def test_load_model_by_label_name_or_index_agrees_with_load_models(root):
    for index, (label, model) in enumerate(zip(EXPECTED_LABELS, load_models(root), strict=True)):
        for pick in (label, model.name, index, str(index), index - len(EXPECTED_LABELS)):
            assert load_model(root, pick).name == model.name


@pytest.mark.parametrize(
    ("pick", "message"),
    [
        ("twin", "matches 2 files in .*; choose one of a/twin.json, b/deep/twin.json$"),
        ("broken", "broken.json as a model: the file is truncated"),
        ("gren", "matches no model of the 7 in .*; did you mean green"),
        ("colors.json/pink", "matches no model of the 3 in .*colors.json"),
        (7, "matches no model of the 7"),
    ],
)
def test_load_model_with_a_bad_pick_raises_the_cause(root, pick, message):
    with pytest.raises(NcaError, match=message):
        load_model(root, pick)


@given(st.sets(st.from_regex(r"([ab]/){0,2}[ab1.]{0,2}[ab1]\.(json|pt)", fullmatch=True)))
def test_every_label_selects_its_own_model_despite_duplicate_names(relative_paths):
    root, model = Path("root"), make_random_texture()
    directory = ModelDirectory(
        root, tuple(root / path for path in sorted(relative_paths | {"a.pt"}))
    )

    def read_file(path):
        return [replace(model, name=name) for name in ("a", "1", "a/b")[: len(path.stem)]]

    for expected in directory.iter_models(read_file):
        match = directory.find_model(expected.label, read_file)
        assert (match.path, match.model_index) == (expected.path, expected.model_index)


def test_list_directory_follows_each_symlink_once_and_ignores_loops_and_pipes(
    root, tmp_path, caplog
):
    write_named_model(tmp_path / "elsewhere/linked.json", "linked")
    write_named_model(tmp_path / "sibling/unrelated.json", "unrelated")
    for name, target in {
        "a/loop": root,
        "0-alias": root / "b",
        "parent": tmp_path,
        "self": root / "self",
        "z": tmp_path / "elsewhere",
        "z-dangling.json": root / "absent",
    }.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe.json")
    labels = [listed.label for listed in list_directory(root).iter_models(load_models)]
    assert labels == [*EXPECTED_LABELS, "z/linked.json"]
    assert caplog.messages[1] == "skipped z-dangling.json: No such file or directory"


@pytest.mark.parametrize(
    ("limit_name", "count", "noun"),
    [("MAX_DIRECTORY_MODEL_FILES", 7, "model files"), ("MAX_DIRECTORY_ENTRIES", 12, "files and")],
)
def test_list_directory_accepts_its_limit_and_refuses_one_more(
    root, monkeypatch, limit_name, count, noun
):
    monkeypatch.setattr(limits, limit_name, count)
    assert len(list_directory(root).paths) == 7
    (root / "extra.json").touch()
    with pytest.raises(NcaError, match=f"has more than {count} {noun}"):
        list_directory(root)


@pytest.mark.parametrize("load", [load_model, load_models])
def test_loading_a_directory_with_no_valid_model_raises_one_error(tmp_path, caplog, load):
    with pytest.raises(NcaError, match="has no model files"):
        load(tmp_path)
    (tmp_path / "a.json").touch()
    with pytest.raises(NcaError, match=r"the first is a\.json: the file is empty"):
        load(tmp_path)
    assert not caplog.messages


def test_load_source_of_a_state_in_a_directory_keeps_the_state(root, moss):
    with Simulation(moss) as simulation:
        simulation.steps = 5
        simulation.save_state(root / "saved.npz")
    assert load_source(str(root), "saved").saved_state.step_count == 5


def test_launch_options_give_each_directory_its_own_pick(root):
    options = LaunchOptions([str(root), "moss", str(root)], picks=["blue", "a/twin"])
    assert [source.model.name for source in options.open_sources()] == ["blue", "moss", "twin a"]


def test_info_of_a_directory_lists_its_labels_and_export_accepts_one(root, tmp_path, capsys, moss):
    assert main(["info", str(root)]) == 0
    lines = capsys.readouterr().out.splitlines()[-len(EXPECTED_LABELS) :]
    assert [line.split(maxsplit=1)[1] for line in lines] == EXPECTED_LABELS
    save_model(moss, root / "b/twin.json")
    assert main(["export", str(root), "--pick", "b/twin.json", "-o", str(tmp_path / "a.html")]) == 0
    assert "<h1>moss</h1>" in (tmp_path / "a.html").read_text()
