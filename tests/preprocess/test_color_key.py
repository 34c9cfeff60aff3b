"""Background removal with `background="plain"`."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from nca_viewer.preprocess.foreground import ForegroundExtractor
from nca_viewer.preprocess.input_image import InputImage
from nca_viewer.preprocess.options import PreprocessOptions
from support import ROOT, require_external_data


def reencode_image(image, format_name):
    image.save(file := io.BytesIO(), format_name)
    return Image.open(file)


ENCODINGS = {
    "png": lambda image: image,
    "webp": lambda image: reencode_image(image, "WEBP"),
    "jpeg": lambda image: reencode_image(image, "JPEG"),
    "palette": lambda image: image.quantize(256),
    "dithered": lambda image: image.convert("P"),
}


def extract_mask(image):
    extractor = ForegroundExtractor(InputImage(image, print), print)
    *_, foreground = extractor.iterate_foregrounds(PreprocessOptions(background="plain"))
    return np.asarray(foreground.image)[..., 3] > 127


def compute_iou(mask, expected):
    return (mask & expected).sum() / (mask | expected).sum()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_color_key_keeps_dark_clothing_on_black_in_any_encoding(encoding):
    ImageDraw.Draw(suit_mask := Image.new("1", (480, 400))).ellipse((90, 170, 390, 640), 1)
    suit_luma = 11 + 11 * np.sin(np.arange(480) / 7 + np.arange(400)[:, None] / 40)
    image = Image.fromarray((suit_luma * suit_mask).astype(np.uint8)).convert("RGB")
    ImageDraw.Draw(image).ellipse((185, 40, 295, 190), "#e0b090")
    expected = np.asarray(suit_mask) | (np.asarray(image)[..., 0] > 99)
    assert compute_iou(extract_mask(ENCODINGS[encoding](image)), expected) > 0.9


@pytest.mark.outside
@pytest.mark.parametrize("encoding", ["webp", "jpeg", "palette", "dithered"])
def test_color_key_of_a_lossy_dark_image_matches_the_png_mask(encoding):
    image = Image.open(require_external_data("images/dark-coat-on-black.png"))
    assert compute_iou(extract_mask(ENCODINGS[encoding](image)), extract_mask(image)) > 0.85


def render_with_shadow(subject, background):
    image = Image.new("RGBA", (400, 400), background)
    ImageDraw.Draw(shadow := Image.new("L", image.size)).ellipse((120, 270, 370, 350), 110)
    image.paste("black", mask=shadow.filter(ImageFilter.GaussianBlur(10)))
    (layer := Image.new("RGBA", image.size)).paste(subject, (60, 60))
    return Image.alpha_composite(image, layer), np.asarray(layer)[..., 3] > 127


@pytest.mark.parametrize("background", ["white", "#f0e0c0"])
def test_color_key_on_a_light_background_removes_a_soft_shadow(background):
    parrot = Image.open(ROOT / "assets" / "parrot.png").convert("RGBA").resize((260, 260))
    image, expected = render_with_shadow(parrot, background)
    assert compute_iou(extract_mask(image), expected) > 0.92


@pytest.mark.parametrize("gray_color", ["#e8e8e8", "#999999"])
def test_color_key_keeps_a_subject_with_the_color_of_its_shadow(gray_color):
    ImageDraw.Draw(circle := Image.new("RGBA", (260, 260))).ellipse((0, 0, 259, 259), gray_color)
    ImageDraw.Draw(circle).ellipse((100, 100, 140, 140), "red")
    image, expected = render_with_shadow(circle, "white")
    assert extract_mask(image)[expected].mean() > 0.98
