"""A model must not depend on invisible, erased or cropped pixels."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from nca_viewer import NcaError, prepare_picture
from nca_viewer.formats import native
from nca_viewer.preprocess import foreground
from nca_viewer.preprocess.input_image import InputImage
from nca_viewer.preprocess.masks import apply_feathered_mask
from nca_viewer.preprocess.options import PreprocessOptions
from nca_viewer.presets import PRESETS
from support import ASTRONAUT_PATH

requires_networks = pytest.mark.downloads(PreprocessOptions.detector, PreprocessOptions.segmenter)
STUDY_OPTIONS = {"kind": "pixels", "rule": "local"}
ALL_OPTIONS = [*({"kind": preset_name} for preset_name in PRESETS), STUDY_OPTIONS]
FACE_BOX = (305, 90, 385, 180)


def make_test_image():
    """Return the astronaut composited over randomly colored tiles."""
    tiles = np.random.default_rng(0).integers(40, 220, (9, 16, 3), np.uint8)
    background = Image.fromarray(tiles).resize((640, 360), Image.Resampling.NEAREST).convert("RGBA")
    background.alpha_composite(Image.open(ASTRONAUT_PATH).convert("RGBA"), (0, 4))
    return background


def make_mask(size, shape, box, **options):
    getattr(ImageDraw.Draw(mask := Image.new("1", size)), shape)(box, fill=1, **options)
    return np.asarray(mask)


def replace_pixels(image, mask, alpha, random_seed):
    pixels = np.array(image)
    pixels[mask, :3] = np.random.default_rng(random_seed).integers(256, size=(mask.sum(), 3))
    pixels[mask, 3] = alpha
    return Image.fromarray(pixels)


def assert_model_ignores_region(image, mask, alpha, **options):
    first_model, second_model = (
        prepare_picture(replace_pixels(image, mask, alpha, random_seed), **options)
        for random_seed in (1, 2)
    )
    assert native.encode_model(first_model) == native.encode_model(second_model)
    return first_model


@pytest.fixture
def disable_downloads(monkeypatch):
    def raise_fetch_error(name, _):
        raise NcaError(f"{name} could not be fetched")

    monkeypatch.setattr(foreground, "fetch_model", raise_fetch_error)


@pytest.mark.slow
@pytest.mark.parametrize("options", ALL_OPTIONS, ids=str)
@pytest.mark.parametrize("alpha", [0, 2, 15])
def test_prepare_picture_ignores_invisible_pixels(options, alpha):
    photo = make_test_image()
    exterior_mask = ~make_mask(photo.size, "ellipse", (150, 20, 500, 340))
    assert_model_ignores_region(photo, exterior_mask, alpha, **options)
    hole_mask = make_mask(photo.size, "rectangle", FACE_BOX)
    assert_model_ignores_region(photo, hole_mask, alpha, background="plain", **options)


@pytest.mark.parametrize("size", [(636, 356), (2600, 300)], ids=["frame", "oversized"])
def test_prepare_picture_ignores_invisible_pixels_at_any_size(size):
    exterior_mask = ~make_mask(size, "ellipse", (50, 20, size[0] - 50, 280))
    assert_model_ignores_region(make_test_image().resize(size), exterior_mask, 2)


@pytest.mark.slow
@pytest.mark.parametrize("options", ALL_OPTIONS, ids=str)
def test_prepare_picture_ignores_pixels_outside_the_crop(options):
    exterior_mask = ~make_mask((640, 360), "rectangle", (160, 90, 479, 359))
    crop = (0.25, 0.25, 0.75, 1)
    assert_model_ignores_region(
        make_test_image(), exterior_mask, 255, crop=crop, background="plain", **options
    )


def test_prepare_picture_clears_pixels_in_dead_cells():
    exterior_mask = ~make_mask((636, 356), "ellipse", (200, 50, 440, 300))
    photo = prepare_picture(
        replace_pixels(make_test_image().crop((0, 0, 636, 356)), exterior_mask, 100, 1)
    )
    assert not np.asarray(photo.target)[:, :198].any()
    assert np.asarray(photo.target)[178, 318, 1] == 255


def test_apply_feathered_mask_never_increases_alpha():
    pixels = np.array(make_test_image())
    pixels[..., 3] = np.arange(640) * 256 // 640
    pixels[100, 600, 3] = 0
    cutout = apply_feathered_mask(Image.fromarray(pixels), np.ones((360, 640), bool))
    alpha = np.asarray(cutout)[..., 3]
    assert (alpha <= pixels[..., 3]).all() and alpha[200, 639] == 255


@pytest.mark.slow
@requires_networks
@pytest.mark.parametrize(
    "options", [{"drop": [(0.9, 0.2)]}, {"keep": [(0.5, 0.9)]}, {"background": "remove"}], ids=str
)
def test_segmentation_keeps_an_erased_face_transparent(options):
    face_mask = make_mask((640, 360), "rectangle", FACE_BOX)
    options |= {"crop": (0, 0, 0.99, 1)}
    target = assert_model_ignores_region(make_test_image(), face_mask, 0, **options).target
    alpha = np.asarray(target)[..., 1]
    assert not alpha[125:175, 320:370].any() and alpha[-30, 250:400].all()


@pytest.mark.slow
@requires_networks
@pytest.mark.parametrize("background", ["auto", "remove"])
def test_segmentation_with_transparent_corners_matches_the_opaque_image(background):
    photo = make_test_image()
    corner_mask = ~make_mask(photo.size, "rounded_rectangle", (0, 0, 639, 359), radius=20)
    expected, actual = (
        prepare_picture(image, background=background).target_state[..., -1] > 0
        for image in (photo, replace_pixels(photo, corner_mask, 0, 1))
    )
    assert (expected & actual).sum() > 0.93 * (expected | actual).sum()


@requires_networks
@pytest.mark.slow
def test_background_remove_on_a_circular_avatar_segments_the_person():
    exterior_mask = ~make_mask((640, 360), "ellipse", (60, -60, 580, 460))
    avatar = replace_pixels(make_test_image(), exterior_mask, 0, 1)
    extractor = foreground.ForegroundExtractor(InputImage(avatar, print), print)
    *_, result = extractor.iterate_foregrounds(PreprocessOptions(background="remove"))
    assert result.description == "a head and shoulders"


@requires_networks
def test_prepare_picture_with_an_inseparable_drop_point_raises():
    image = Image.new("RGB", (200, 200), "green")
    ImageDraw.Draw(image).ellipse((40, 40, 160, 160), "red")
    with pytest.raises(NcaError, match="crop"):
        prepare_picture(image, drop=[(0.5, 0.5)])


@pytest.mark.parametrize("preset_name", ["texture", "lawn"])
@pytest.mark.parametrize("options", [{"drop": [(0.5, 0.5)]}, {"background": "remove"}], ids=str)
def test_prepare_picture_of_a_texture_with_a_removal_option_raises(preset_name, options):
    with pytest.raises(NcaError, match="crop the image instead"):
        prepare_picture(make_test_image(), kind=preset_name, **options)


def test_background_remove_offline_on_a_nonuniform_background_raises(disable_downloads):
    with pytest.raises(NcaError, match="no subject or uniform background"):
        prepare_picture(make_test_image(), background="remove")
