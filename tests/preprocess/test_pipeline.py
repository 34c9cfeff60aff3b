"""`prepare_picture`, from input files and arrays to targets."""

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw
from scipy import ndimage

from nca_viewer import NcaError, prepare_picture
from nca_viewer.formats import native
from nca_viewer.preprocess import image_reader
from nca_viewer.presets import PRESETS
from support import ASTRONAUT_PATH, MOSS_IMAGE_PATH, require_external_data

FACE_IMAGE = Image.open(ASTRONAUT_PATH).convert("RGB").crop((290, 60, 400, 200))


def prepare_target(image, **options):
    return np.asarray(prepare_picture(image, **options).target, float)


def draw_ellipses(background_color, *ellipses):
    image = Image.new("RGBA", (300, 200), background_color)
    for box, color in ellipses:
        ImageDraw.Draw(image).ellipse(box, color)
    return image


def test_prepare_picture_at_the_target_size_preserves_position_and_tones(portrait, moss):
    pixels = np.asarray(Image.open(ASTRONAUT_PATH), float) / 255
    luma = pixels[..., :3] @ [0.299, 0.587, 0.114] * pixels[..., 3]
    alive_mask = pixels[..., 3].reshape(89, 4, 318, 2).max(axis=(1, 3)) > 0.5
    visible_mask = np.kron(alive_mask, np.ones((4, 2))) * (pixels[..., 3] >= 16 / 255)
    target = prepare_target(ASTRONAUT_PATH) / 255
    assert np.abs(target.prod(axis=2) - luma * visible_mask).max() < 0.003
    assert np.array_equal(prepare_target(ASTRONAUT_PATH), portrait.target * visible_mask[..., None])
    assert (
        prepare_picture(MOSS_IMAGE_PATH, kind="moss").palette
        == moss.palette
        == ("#3d4c07", "#66800b", "#cdd597")
    )


@pytest.mark.slow
@pytest.mark.parametrize("format_name", ["JPEG", "PNG", "WEBP", "GIF", "AVIF", "HEIF", "TIFF"])
def test_prepare_picture_with_a_wrong_extension_detects_the_format(tmp_path, format_name):
    FACE_IMAGE.save(
        tmp_path / "Été 1.TXT", format_name, **{"quality": 95} if format_name != "TIFF" else {}
    )
    assert np.abs(prepare_target(tmp_path / "Été 1.TXT") - prepare_target(FACE_IMAGE)).mean() < 2


@pytest.mark.slow
def test_prepare_picture_normalizes_orientation_bit_depth_and_cmyk_and_strips_metadata(tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "secret camera"
    FACE_IMAGE.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "rotated.png", exif=exif)
    Image.fromarray(np.asarray(FACE_IMAGE.convert("L"), np.uint16) * 257).save(
        tmp_path / "16-bit.png"
    )
    FACE_IMAGE.convert("CMYK").save(tmp_path / "cmyk.jpg", quality=98)
    for filename in ("rotated.png", "16-bit.png", "cmyk.jpg"):
        assert np.abs(prepare_target(tmp_path / filename) - prepare_target(FACE_IMAGE)).mean() < 1
    model_bytes = native.encode_model(model := prepare_picture(tmp_path / "rotated.png"))
    assert b"rotated" not in model_bytes and not model.target.info


@pytest.mark.slow
def test_prepare_picture_with_an_icc_profile_converts_to_srgb(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped_profile = (
        profile.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    )
    Image.merge("RGB", FACE_IMAGE.split()[::-1]).save(
        tmp_path / "a.png", icc_profile=swapped_profile
    )
    assert (
        np.abs(
            prepare_target(tmp_path / "a.png", kind="pixels")
            - prepare_target(FACE_IMAGE, kind="pixels")
        ).mean()
        < 1
    )


@pytest.mark.slow
@pytest.mark.outside
def test_prepare_picture_of_external_images_as_images_gives_a_frame_with_a_visible_seed():
    for path in require_external_data("images").iterdir():
        photo = prepare_picture(path, kind="image", background="plain")
        ((x, y),), pixels = photo.seeds, np.asarray(photo.target)
        assert max(pixels.shape) == 512 and not pixels[pixels[..., 3] == 0].any(), path
        assert pixels[8 * y : 8 * y + 8, 8 * x : 8 * x + 8, 3].mean() > 100, path


@pytest.mark.slow
@pytest.mark.outside
# An image keeps a black logo black.
@pytest.mark.parametrize("preset_name", [name for name in PRESETS if name != "image"])
def test_prepare_picture_of_external_images_gives_visible_targets_with_all_components_seeded(
    preset_name,
):
    for path in require_external_data("images").iterdir():
        model = prepare_picture(path, kind=preset_name)
        labels, component_count = ndimage.label(model.target_state[..., -1], np.ones((3, 3)))
        expected_labels = range(1, component_count + 1) if model.rule.alive_mask else ()
        assert {labels[y, x] for x, y in model.seeds} == set(expected_labels), path
        assert model.target_state[labels > 0][:, :-1].max() > 0.3, path


def test_prepare_picture_keeps_dark_clothing_on_a_dark_background():
    target = prepare_target(
        draw_ellipses("#303034", ((60, 90, 240, 330), "#101012"), ((120, 20, 180, 100), "#e0b090"))
    )
    assert target[320, 318, 1] == 255 and target[320, 318, 0] > 255 / 32
    assert target[10, 200, 1] == 0


def test_prepare_picture_with_equal_luma_colors_preserves_contrast():
    image = draw_ellipses((0, 130, 0), ((100, 50, 200, 150), (255, 0, 0)))
    assert prepare_target(image)[178, 318].min() > 100 and prepare_target(image)[30, 170, 1] == 0
    unsegmented_target = prepare_target(image, background="keep")
    assert abs(unsegmented_target[178, 318, 0] - unsegmented_target[30, 170, 0]) > 100


def test_prepare_picture_with_crop_and_invert_applies_both_and_clears_transparent_pixels():
    image = draw_ellipses((9, 200, 9, 0), ((0, 0, 99, 99), "red"), ((200, 100, 299, 199), "blue"))
    target = prepare_target(image, kind="pixels", crop=(0.5, 0, 1, 1), invert=True)
    assert target[84, 150].tolist() == [255, 255, 0, 255]
    assert not target[target[..., 3] == 0].any()


def test_prepare_picture_with_an_invalid_file_raises_with_the_cause(tmp_path, monkeypatch):
    FACE_IMAGE.save(tmp_path / "valid.jpg")
    Image.new("RGBA", (9, 9)).save(tmp_path / "alpha-0.png")
    (tmp_path / "a.jpg").write_bytes((tmp_path / "valid.jpg").read_bytes()[:1500])
    (tmp_path / "b.png").touch()
    (tmp_path / "c.png").write_text("words")
    expected_messages = {
        "a.jpg": "truncated",
        "b.png": "is empty",
        "c.png": "not an image",
        "alpha-0.png": "transparent",
    }
    for filename, expected_message in (
        expected_messages | {"d.png": "No such file", ".": "directory"}
    ).items():
        with pytest.raises(NcaError, match=expected_message):
            prepare_picture(tmp_path / filename)
    monkeypatch.setattr(image_reader.limits, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(NcaError, match="megapixels"):
        prepare_picture(tmp_path / "valid.jpg")


@pytest.mark.slow
@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000)])
@pytest.mark.parametrize("preset_name", PRESETS)
def test_prepare_picture_with_a_degenerate_size_gives_a_nonempty_target(size, preset_name):
    assert (
        prepare_picture(Image.new("RGB", size, "teal"), kind=preset_name)
        .target_state[..., -1]
        .any()
    )


@pytest.mark.slow
def test_prepare_picture_of_an_array_matches_the_pillow_image():
    pixels = np.asarray(FACE_IMAGE.convert("RGB"))
    for array in (pixels, pixels / 255):
        assert np.array_equal(prepare_target(array), prepare_target(Image.fromarray(pixels)))
    with pytest.raises(NcaError, match="uint8"):
        prepare_picture(np.zeros((4, 4, 7)))
