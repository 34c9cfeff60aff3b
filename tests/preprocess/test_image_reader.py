"""Decoding of animations, multi-image files and high bit depths."""

import numpy as np
import pytest
from PIL import Image

from nca_viewer.preprocess.image_reader import read_image
from support import ASTRONAUT_PATH, run_cli

FACE_IMAGE = Image.open(ASTRONAUT_PATH).convert("RGB").crop((290, 60, 400, 200))
FADE_IN_FRAMES = [
    Image.blend(Image.new("RGB", FACE_IMAGE.size, "white"), FACE_IMAGE, index / 2)
    for index in range(3)
]
NOISE_FRAME = Image.effect_noise(FACE_IMAGE.size, 200).convert("RGB")


def compute_mean_error(path, expected, messages):
    actual = read_image(path, messages.append).convert(expected.mode)
    return np.abs(np.asarray(actual, float) - expected).mean()


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "avif"])
def test_read_image_of_an_animation_skips_fades_and_flashes(tmp_path, suffix):
    path, messages = tmp_path / f"a.{suffix}", []
    frames = [*FADE_IN_FRAMES[1:], NOISE_FRAME]
    FADE_IN_FRAMES[0].save(path, append_images=frames, duration=[500, 200, 200, 20], quality=95)
    assert compute_mean_error(path, FACE_IMAGE, messages) < 6
    assert messages == ["The image is animated; using frame 3 of 4."]


def test_read_image_of_an_apng_ignores_its_undisplayed_default_image(tmp_path):
    NOISE_FRAME.save(path := tmp_path / "a.png", append_images=FADE_IN_FRAMES, default_image=True)
    assert compute_mean_error(path, FACE_IMAGE, messages := []) == 0 and "3 of 3" in messages[0]


@pytest.mark.parametrize("format_name", ["MPO", "TIFF"])
def test_read_image_with_auxiliary_images_uses_the_primary_one(tmp_path, format_name):
    path = tmp_path / "a"
    FACE_IMAGE.copy().save(path, format_name, save_all=True, append_images=[NOISE_FRAME.copy()])
    assert compute_mean_error(path, FACE_IMAGE, messages := []) < 6 and not messages


def test_train_command_with_an_animation_prints_the_selected_frame(tmp_path):
    FADE_IN_FRAMES[0].save(tmp_path / "a.gif", append_images=FADE_IN_FRAMES[1:])
    result = run_cli("train", "a.gif", "--background", "keep", "--preview", "b.png", cwd=tmp_path)
    assert "using frame 3 of 3" in result.stdout


@pytest.mark.parametrize("bit_depth", [8, 10, 12, 14, 16])
def test_read_image_scales_grayscale_by_the_bit_depth_in_use(tmp_path, bit_depth):
    gray_image = FACE_IMAGE.convert("L")
    values = np.rint(np.asarray(gray_image) / 255 * (2**bit_depth - 1)).astype(np.uint16)
    Image.fromarray(values).save(tmp_path / "a.png")
    assert compute_mean_error(tmp_path / "a.png", gray_image, []) == 0
