"""Typed text as a target, through `prepare_text` and `train --text`."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from nca_viewer import NcaError, load_model, prepare_text
from nca_viewer.cli import main
from nca_viewer.fonts import get_font_path

MONOSPACE_PATH = get_font_path("Inconsolata-Medium.ttf")
QUICK_TRAINING_FLAGS = "--resolution", "64", "--iterations", "2", "--device", "cpu"


def find_glyph_boxes(photo):
    return ndimage.find_objects(ndimage.label(np.asarray(photo.target)[..., 3] > 64)[0])


def test_prepare_text_fills_the_frame_with_soft_letters_in_the_color():
    photo = prepare_text("Hello", color="rgb(10 20 30 / 80%)")
    pixels = np.asarray(photo.target)
    assert (photo.name, photo.kind, photo.target.width) == ("Hello", "image", 512)
    assert len(find_glyph_boxes(photo)) == 5 and photo.target.getbbox()[::2] == (0, 512)
    assert (pixels[pixels[..., 3] > 0, :3] == (10, 20, 30)).all()
    alpha_counts = np.bincount(pixels[..., 3].ravel())[1:]
    assert alpha_counts.argmax() + 1 == 204 and np.count_nonzero(alpha_counts) > 100


def test_prepare_text_default_color_has_wcag_contrast_on_black_and_white():
    color = np.array(prepare_text("-", resolution=64).target.getpixel((32, 12))[:3]) / 255
    luminance = ((color + 0.055) / 1.055) ** 2.4 @ (0.2126, 0.7152, 0.0722)
    assert min(1.05 / (luminance + 0.05), (luminance + 0.05) / 0.05) > 4


def test_prepare_text_centers_each_line_below_the_previous_one():
    (top_rows, top_columns), *lower_boxes = find_glyph_boxes(prepare_text("H\r\n HHHH \n"))
    assert len(lower_boxes) == 4 and all(rows.start > top_rows.stop for rows, _ in lower_boxes)
    assert top_columns.start + top_columns.stop == pytest.approx(512, abs=3)


def test_prepare_text_with_a_decomposed_accent_equals_the_composed_one():
    assert np.array_equal(prepare_text("cafe\u0301").target, prepare_text("café").target)


def test_prepare_text_with_a_font_file_uses_it():
    narrow, wide = (prepare_text(letter * 12, font=MONOSPACE_PATH).grid[1] for letter in "IW")
    assert narrow == wide < prepare_text("I" * 12).grid[1]


@pytest.mark.slow
def test_prepare_text_with_a_family_name_uses_that_family():
    narrow, wide = (prepare_text(letter * 12, font="dejavu sans mono").grid for letter in "IW")
    assert narrow == wide


def test_prepare_text_in_chinese_uses_a_system_font(chinese_font):
    assert not np.array_equal(prepare_text("你").target, prepare_text("好").target)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (" \n\u200b", {}, "`text` is empty"),
        ("a\udcff", {}, r"no glyph for .*U\+DCFF"),
        (b"a", {}, "must be a string"),
        ("a" * 500, {}, "too long to be legible"),
        ("a你", {"font": MONOSPACE_PATH}, r"Inconsolata has no glyph for '你' \(U\+4F60\)"),
        ("a\U000f1234", {}, r"Roboto has no glyph for .*U\+F1234"),
        ("a", {"font": __file__}, "is not a scalable font"),
        pytest.param("a", {"font": "No Such: Font-"}, "neither a file nor", marks=pytest.mark.slow),
        ("a", {"color": "blurple"}, "must be a CSS colour"),
        ("a", {"color": "transparent"}, "fully transparent"),
        ("a", {"background": "keep"}, "`background` is for pictures"),
    ],
)
def test_prepare_text_with_invalid_input_raises(text, options, message):
    with pytest.raises(NcaError, match=message):
        prepare_text(text, **options)


def test_train_with_repeated_text_previews_each_as_a_line(tmp_path):
    flags = ["--text", "a", "--text", "b", "--color", "teal", "--preview", str(tmp_path / "a.png")]
    assert main(["train", *flags]) == 0
    assert np.array_equal(Image.open(tmp_path / "a.png"), prepare_text("a\nb", color="teal").target)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["a.png", "--text", "a"], "an IMAGE or --text, not both"),
        (["a.png", "--font", "a"], "--font needs --text"),
        (["--text", ""], "--text is empty"),
    ],
)
def test_train_with_invalid_text_flags_prints_one_message(flags, message, capsys):
    assert main(["train", *flags]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_train_with_text_names_the_output_and_resumes_only_the_same_target(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    arguments = ["train", "--text", "../Hi, You!", *QUICK_TRAINING_FLAGS]
    assert main(arguments) == 0
    saved_bytes = (tmp_path / "hi-you.json").read_bytes()
    assert main(arguments) == 1 and "--force" in capsys.readouterr().err
    assert main([*arguments, "--resume", "--color", "red"]) == 1
    assert "another image" in capsys.readouterr().err
    assert (tmp_path / "hi-you.json").read_bytes() == saved_bytes
    assert main([*arguments, "--resume"]) == 0

    fine_tuning_flags = ["--resume", "hi-you.json", "-o", "tall.json", "--iterations", "2"]
    assert main(["train", "--text", "I", *fine_tuning_flags]) == 0
    width, height = load_model("tall.json").target.size
    assert width < height == 64
