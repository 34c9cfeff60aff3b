"""Foreground extraction with the pretrained networks."""

import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from nca_viewer import NcaError, prepare_picture
from nca_viewer.preprocess.boxes import to_pixel_box
from nca_viewer.preprocess.foreground import ForegroundExtractor
from nca_viewer.preprocess.heads import find_head
from nca_viewer.preprocess.input_image import InputImage
from nca_viewer.preprocess.options import PreprocessOptions
from support import ASTRONAUT_PATH, run_cli

pytestmark = pytest.mark.downloads(PreprocessOptions.detector, PreprocessOptions.segmenter)

PERSON_IMAGE = (astronaut := Image.open(ASTRONAUT_PATH).convert("RGBA")).crop(astronaut.getbbox())


def make_cluttered_background(random_seed, size=(900, 600)):
    rng, image = np.random.default_rng(random_seed), Image.new("RGBA", size, "grey")
    for index in range(400):
        x, y = rng.integers(-50, size)
        width, height = rng.integers(10, 150, 2)
        draw_shape = getattr(ImageDraw.Draw(image), ("rectangle", "ellipse")[index % 2])
        draw_shape((x, y, x + width, y + height), tuple(rng.integers(30, 226, 3).tolist()))
    return image


def make_scene(random_seed, *placements):
    """Return an image and its ground-truth mask, with a person at each (left, height)."""
    layer = Image.new("RGBA", (900, 600))
    for left, height in placements:
        person = PERSON_IMAGE.resize((PERSON_IMAGE.width * height // PERSON_IMAGE.height, height))
        layer.alpha_composite(person, (left, 600 - height))
    image = Image.alpha_composite(make_cluttered_background(random_seed), layer)
    return image, np.asarray(layer)[..., 3] > 127


def extract_foreground(extractor, **options):
    *_, foreground = extractor.iterate_foregrounds(PreprocessOptions(**options))
    left, top, right, bottom = to_pixel_box(foreground.box, (900, 600))
    mask = np.zeros((600, 900), bool)
    alpha = foreground.image.getchannel("A").resize((right - left, bottom - top))
    mask[top:bottom, left:right] = np.asarray(alpha) > 127
    return foreground, mask


def compute_iou(mask, expected):
    return (mask & expected).sum() / (mask | expected).sum()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("random_seed", "left", "height"), [(0, 130, 560), (1, 20, 380), (2, 590, 260)]
)
def test_extractor_segments_a_person_on_a_cluttered_background(random_seed, left, height):
    photo, expected_mask = make_scene(random_seed, (left, height))
    foreground, mask = extract_foreground(ForegroundExtractor(InputImage(photo, print), print))
    assert (
        foreground.description == "a head and shoulders"
        and compute_iou(mask, expected_mask) >= 0.95
    )


@pytest.mark.slow
def test_extractor_for_an_image_mattes_the_whole_person():
    photo, expected_mask = make_scene(0, (130, 560))
    extractor = ForegroundExtractor(InputImage(photo, print), print)
    foreground, mask = extract_foreground(extractor, kind="image")
    assert foreground.description == "the person" and compute_iou(mask, expected_mask) >= 0.95


@pytest.mark.slow
def test_extractor_with_points_or_a_crop_selects_among_two_people():
    photo, expected_mask = make_scene(3, (10, 370), (470, 370))
    extractor, left_mask = (
        ForegroundExtractor(InputImage(photo, print), print),
        np.arange(900) < 455,
    )
    for options, expected_selection in (
        ({}, expected_mask),
        ({"keep": [(0.28, 0.55)]}, expected_mask & left_mask),
        ({"drop": [(0.28, 0.55)]}, expected_mask & ~left_mask),
        ({"keep": [(0.28, 0.55), (0.79, 0.55)]}, expected_mask),
        ({"crop": (0.51, 0, 1, 1)}, expected_mask & ~left_mask),
    ):
        assert compute_iou(extract_foreground(extractor, **options)[1], expected_selection) > 0.9, (
            options
        )


@pytest.mark.slow
def test_train_command_with_a_pattern_reports_an_unsegmented_image(tmp_path):
    tiles = np.kron(np.random.default_rng(0).integers(60, 200, (30, 45, 3)), np.ones((9, 9, 1)))
    Image.fromarray(tiles.astype("u1")).save(tmp_path / "a.png")
    result = run_cli("train", tmp_path / "a.png", "--preview", tmp_path / "b.png")
    assert "Chose the whole picture" in result.stdout and not result.stderr


@pytest.mark.slow
def test_prepare_picture_is_invariant_to_format_size_and_exif_orientation():
    photo = make_scene(4, (200, 450))[0].convert("RGB")
    photo.resize((630, 420)).save(webp_file := io.BytesIO(), "WEBP", quality=80)
    (exif := Image.Exif())[0x0112] = 6
    photo.rotate(90, expand=True).save(jpeg_file := io.BytesIO(), "JPEG", exif=exif)
    expected, *variants = (
        np.asarray(prepare_picture(image).target.reduce(4), float)
        for image in (photo, Image.open(webp_file), Image.open(jpeg_file))
    )
    for actual in variants:
        assert compute_iou(expected[..., 1] > 127, actual[..., 1] > 127) > 0.95
        assert np.abs(expected - actual)[..., 0].mean() < 8


@pytest.mark.slow
def test_prepare_picture_of_an_underexposed_face_restores_its_contrast():
    pixels = np.asarray(make_scene(5, (130, 560))[0])[..., :3] / 255
    bright_face, dim_face = (
        np.asarray(prepare_picture(pixels * exposure).target)[90:180, 310:380, 0]
        for exposure in (1, 0.4)
    )
    assert dim_face.std() > 0.85 * bright_face.std() > 25 and dim_face.mean() > 120


@pytest.mark.parametrize(
    ("text_color", "background_color"), [("black", "white"), ("yellow", "navy")]
)
def test_prepare_picture_of_text_on_a_uniform_background_matches_transparent_text(
    text_color, background_color
):
    transparent_image = Image.new("RGBA", (700, 200), text_color)
    ImageDraw.Draw(alpha := Image.new("L", transparent_image.size)).text(
        (30, 20), "Abode 89", 255, ImageFont.load_default(130), stroke_width=2
    )
    transparent_image.putalpha(alpha)
    opaque_image = Image.alpha_composite(
        Image.new("RGBA", transparent_image.size, background_color), transparent_image
    )
    expected, actual = (
        prepare_picture(image).target_state for image in (transparent_image, opaque_image)
    )
    assert np.abs(expected - actual).mean() < 0.01


def test_find_head_ignores_a_raised_hand():
    draw = ImageDraw.Draw(person_mask := Image.new("1", (200, 300)))
    draw.ellipse((75, 40, 125, 105), 1)
    for box in ((90, 100, 110, 120), (50, 115, 150, 299), (150, 5, 162, 130)):
        draw.rectangle(box, 1)
    x, y, radius = find_head(np.asarray(person_mask))
    assert abs(x - 100) < 3 and abs(y - 70) < 8 and abs(radius - 25) < 3


@pytest.mark.slow
@pytest.mark.parametrize("missing_dependency", ["network", "extra"])
def test_train_command_without_the_networks_warns_and_continues(
    tmp_path, monkeypatch, missing_dependency
):
    make_cluttered_background(0).save(tmp_path / "a.png")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    code = "import sys; sys.modules['torch'] = None\n" * (missing_dependency == "extra")
    command = [sys.executable, "-c", code + "import nca_viewer.__main__"]
    arguments = ["train", "a.png", "--preview", "b.png"]
    stdout = subprocess.run(
        command + arguments, cwd=tmp_path, capture_output=True, text=True
    ).stdout
    assert "Continuing without segmentation" in stdout and "Wrote b.png" in stdout
    assert {"network": "could not be fetched", "extra": "[train]"}[missing_dependency] in stdout


def test_prepare_picture_with_an_invalid_detector_directory_raises(tmp_path):
    with pytest.raises(NcaError, match="is not a model of the expected architecture"):
        prepare_picture(make_cluttered_background(0), detector=str(tmp_path))


def test_render_command_with_an_image_does_not_import_torch(tmp_path):
    make_cluttered_background(0).save(tmp_path / "a.png")
    code = (
        "import sys, nca_viewer.cli as c; c.main(sys.argv[1:]); assert 'torch' not in sys.modules"
    )
    subprocess.run(
        [sys.executable, "-c", code, "render", "a.png", "-o", "b.png"], cwd=tmp_path, check=True
    )
