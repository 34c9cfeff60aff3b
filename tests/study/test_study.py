"""The diffusion inpainter, its evaluation, and resuming a study."""

import itertools
import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors import safe_open

from nca_viewer import NcaError, Simulation, compare, load_model, prepare_picture
from nca_viewer.cli import main
from nca_viewer.model.rule import RGBA, make_damage_mask
from nca_viewer.study import evaluation, inpainter_training
from nca_viewer.study.inpainter import Inpainter
from nca_viewer.study.manifest import hash_target, load_or_create_manifest
from support import ASTRONAUT_PATH, MOSS_IMAGE_PATH, read_video

METHOD_NAMES = ["local", "ring", "position", "inpainter"]


@pytest.fixture(scope="module")
def target():
    return prepare_picture(ASTRONAUT_PATH, kind="pixels").target_state


@pytest.fixture(scope="module")
def inpainter():
    torch.manual_seed(0)
    return Inpainter()


def inpaint_image(inpainter, image, mask):
    *_, final_frame = inpainter.generate_inpainting_frames(image, mask)
    return final_frame


def test_inpainter_output_depends_only_on_pixels_outside_the_mask(target, inpainter):
    mask = evaluation.make_damage_masks(target)["large"]
    expected = inpaint_image(inpainter, target, mask)
    for fill_value in (0, np.nan, np.random.default_rng(0).random(target.shape, np.float32)):
        modified_inside = np.where(mask[..., None], fill_value, target).astype(np.float32)
        assert np.array_equal(inpaint_image(inpainter, modified_inside, mask), expected)
    assert np.array_equal(expected[~mask], target[~mask])
    modified_outside = np.where(mask[..., None], target, 1 - target)
    actual = inpaint_image(inpainter, modified_outside, mask)
    assert not np.array_equal(actual[mask], expected[mask])


@pytest.mark.parametrize("random_seed", range(12))
def test_inpainter_tiles_cover_a_random_mask(target, inpainter, random_seed, monkeypatch):
    monkeypatch.setattr(inpainter, "predict_clean_tiles", lambda tiles, *_: torch.ones_like(tiles))
    x, y, radius = np.random.default_rng(random_seed).uniform((0, 0, 1), (300, 168, 70))
    mask = make_damage_mask(RGBA, (300, 168), x, y, radius)
    assert np.allclose(inpaint_image(inpainter, target, mask)[mask], 1, atol=1e-4)


def test_muon_update_of_an_ill_conditioned_gradient_has_singular_values_near_1():
    kernel, momentum_buffer = torch.zeros(6, 4, 3, 3), torch.zeros(6, 4, 3, 3)
    kernel.grad = torch.randn(6, 4, 3, 3, generator=torch.manual_seed(0))
    kernel.grad *= torch.logspace(0, -1.5, 6).view(-1, 1, 1, 1)
    inpainter_training._apply_muon_update(kernel, momentum_buffer, 1)
    singular_values = torch.linalg.svdvals(kernel.flatten(1))
    assert singular_values.min() > 0.6 and singular_values.max() < 1.3
    assert (kernel * kernel.grad).sum() < 0


def test_evaluate_inpainter_computes_psnr_only_inside_the_mask(target):
    gray_target = target[..., 3:] * np.float32([0.5, 0.5, 0.5, 1])

    class StubInpainter:
        def generate_inpainting_frames(self, image, mask):
            assert not image[mask].any()
            yield 0.8 * gray_target * mask[..., None]

    for repair in evaluation.evaluate_inpainter(StubInpainter(), gray_target).repairs.values():
        assert repair.psnr == pytest.approx(20, abs=1e-3) and repair.stray_cell_count == 0


@pytest.fixture
def fake_clock(monkeypatch):
    """Advance the training clock by 0.2 s per call, so that iteration counts are fixed."""
    timestamps = itertools.count(step=0.2)
    clock = SimpleNamespace(monotonic=lambda: next(timestamps))
    for name, module in list(sys.modules.items()):
        is_training_module = name.startswith(("nca_viewer.training.", "nca_viewer.study."))
        if is_training_module and module is not evaluation and hasattr(module, "time"):
            monkeypatch.setattr(module, "time", clock)


@pytest.mark.slow
def test_compare_after_an_interrupt_trains_only_the_remaining_methods(
    tmp_path, monkeypatch, capsys, fake_clock
):
    for name, value in {"SAMPLED_STEPS": [1, 3], "WARMUP_STEPS": 2, "GROWTH_STEPS": 2}.items():
        monkeypatch.setattr(evaluation, name, value)
    directory, stages = tmp_path / "my study", []

    def interrupt_third_method(stage, fraction):
        if stage == "position":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(ASTRONAUT_PATH, directory, minutes=0.02, on_progress=interrupt_third_method)
    trained_files = {path.name: path.read_bytes() for path in directory.glob("[lrp]*")}
    assert set(trained_files) == {"local.json", "ring.json"}
    with pytest.raises(NcaError, match="a different image"):
        compare(MOSS_IMAGE_PATH, directory)
    with pytest.raises(NcaError, match=r"`minutes=0\.02`"):
        compare(ASTRONAUT_PATH, directory, minutes=1)

    result_rows = compare(
        ASTRONAUT_PATH, directory, on_progress=lambda stage, _: stages.append(stage)
    )
    assert [*dict.fromkeys(stages)] == ["position", "inpainter", "measuring"]
    assert all((directory / name).read_bytes() == data for name, data in trained_files.items())
    assert [row["contender"] for row in result_rows] == METHOD_NAMES
    assert [row["is_told_the_hole"] for row in result_rows] == [False, False, False, True]
    with safe_open(directory / "inpainter.safetensors", "numpy") as file:
        parameter_count = sum(file.get_tensor(name).size for name in file.keys())  # noqa: SIM118
    assert parameter_count == result_rows[3]["parameters"] == pytest.approx(4.3e6, rel=0.02)
    rules = [load_model(directory / f"{name}.json").rule for name in METHOD_NAMES[:3]]
    assert [rule.kernel_radius for rule in rules] == [1, 3, 3]
    assert [rule.has_positional_encoding for rule in rules] == [False, False, True]
    with Simulation.from_state(directory / "local.npz") as simulation:
        assert simulation.grid == (300, 168) and (simulation.state[..., 3] > 0.5).sum() > 10_000
    assert Image.open(directory / "sheet.png").width > 3000
    assert len(read_video(directory / "repair.webp")[0]) > 3

    sheet_mtime = (directory / "sheet.png").stat().st_mtime_ns
    assert main(["compare", str(ASTRONAUT_PATH), "-o", str(directory), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == result_rows
    assert (directory / "sheet.png").stat().st_mtime_ns == sheet_mtime


def test_manifest_in_the_format_of_0_2_0_loads_and_saves_unchanged(tmp_path, moss):
    document = {
        "target": hash_target(moss),
        "minutes": 0.5,
        "seed": 3,
        "training_seconds": {"local": 29.5},
        "table": [],
    }
    (tmp_path / "study.json").write_text(json.dumps(document))
    (tmp_path / "local.json").touch()
    manifest = load_or_create_manifest(tmp_path, moss, None, None)
    assert [name for name in METHOD_NAMES if manifest.is_trained(name, tmp_path)] == ["local"]
    manifest.save_to_directory(tmp_path)
    assert json.loads((tmp_path / "study.json").read_text()) == document


@pytest.mark.parametrize("filename", ["study.json", "sheet.png", "ring.json"])
def test_compare_with_a_conflicting_file_raises_and_preserves_it(tmp_path, filename):
    (tmp_path / filename).write_text("{}")
    with pytest.raises(NcaError, match="another output directory"):
        compare(ASTRONAUT_PATH, tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(filename, "{}")]


def test_compare_without_its_extra_raises_before_creating_the_directory(tmp_path, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("nca_viewer.study.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "diffusers", None)
    with pytest.raises(NcaError, match=r"diffusers.*\[compare\]"):
        compare(ASTRONAUT_PATH, tmp_path / "a")
    assert not (tmp_path / "a").exists()
