"""The views, themes, camera and pane labels."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor
from scipy import ndimage

import reference
from nca_viewer import NcaError, Simulation, prepare_picture
from nca_viewer.model.rule import BRAILLE
from nca_viewer.views.camera import Camera
from nca_viewer.views.panes import render_label
from nca_viewer.views.registry import VIEWS
from nca_viewer.views.themes import THEMES
from support import ASTRONAUT_PATH, make_alive_state, make_constant_model

SCREENSHOT_DIRECTORY = Path(__file__).parent / "screenshots"


@pytest.fixture(scope="module")
def static_simulation():
    return Simulation(prepare_picture(ASTRONAUT_PATH))


@pytest.mark.parametrize("theme", ["night", "delft"])
@pytest.mark.parametrize("view", VIEWS)
def test_view_matches_reference_screenshot(static_simulation, view, theme):
    """After reviewing an intended change, regenerate the images with UPDATE_SCREENSHOTS=1."""
    image = static_simulation.image(view, theme=theme, size=(1272, 712)).crop((500, 100, 860, 440))
    path = SCREENSHOT_DIRECTORY / f"{view}-{theme}.webp"
    if os.environ.get("UPDATE_SCREENSHOTS"):
        image.save(path, lossless=True)
    assert np.abs(np.asarray(image, float) - Image.open(path).convert("RGB")).mean() < 1


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 5))
def test_braille_text_and_image_match_reference_dither(random_seed, width, height):
    with Simulation(make_constant_model(layout=BRAILLE), grid=(width, height)) as simulation:
        state = make_alive_state((width, height), alive_channel=8)
        state[..., :8] = np.random.default_rng(random_seed).uniform(-0.2, 1.2, (height, width, 8))
        simulation.state = state
        expected = reference.apply_dither(reference.unpack_dots(state))
        assert np.array_equal(reference.decode_braille(simulation.text("braille")), expected)
        grey_image = np.asarray(
            simulation.image("braille", size=(18 * width, 36 * height)).convert("L")
        )
        assert np.array_equal(grey_image[4::9, 4::9] > 128, expected)
        assert grey_image[::9, ::9].max() < 40, "dots are round"
        assert np.array_equal(
            reference.decode_braille(simulation.text("braille", theme="paper")), ~expected
        )


def test_tones_view_maps_palette_to_theme_tones(moss):
    with Simulation(moss, grid=(4, 1)) as simulation:
        state = np.zeros((1, 4, 16))
        state[0, :, :4] = [[0.1, 0.1, 0.1, 0.09], [0.2, 0.3, 0, 1], [0.2, 0.25, 0, 0.5], [0.2] * 4]
        simulation.state = state
        for name, theme in THEMES.items():
            expected = [theme.background, *(theme.tones or ("#3d4c07", "#66800b", "#cdd597"))]
            pixels = np.asarray(simulation.image("tones", theme=name, size=(4, 1)))[0]
            assert [tuple(pixel) for pixel in pixels] == [
                ImageColor.getrgb(color) for color in expected
            ]


@pytest.mark.parametrize("theme", THEMES)
def test_image_correlates_positively_with_photo_in_each_theme(static_simulation, theme):
    grey_image = np.asarray(
        static_simulation.image(theme=theme, size=(1272, 712)).convert("L").reduce(8), float
    )
    photo = np.asarray(Image.open(ASTRONAUT_PATH).convert("LA").reduce(4), float)
    opaque_mask = photo[..., 1] == 255
    assert np.corrcoef(grey_image[opaque_mask], photo[..., 0][opaque_mask])[0, 1] > 0.95


@pytest.mark.parametrize("width", [300, 500, 660, 700, 830, 980, 1250, 1330, 1700, 1950, 2600])
@pytest.mark.parametrize("density", [0.5, 1])
def test_braille_view_of_uniform_state_has_no_moire(width, density):
    with Simulation(make_constant_model(layout=BRAILLE), grid=(318, 89)) as simulation:
        state = make_alive_state((318, 89), alive_channel=8)
        state[..., :8] = density
        simulation.state = state
        grey_image = np.asarray(
            simulation.image("braille", size=(width, width)).convert("L"), float
        )
    center = slice(width // 2 - width // 6, width // 2 + width // 6)
    assert np.ptp(ndimage.gaussian_filter(grey_image, max(width / 400, 2.5))[center, center]) < 5


def test_custom_ramp_is_used_and_missing_glyph_is_rejected(static_simulation):
    assert set(static_simulation.text("ramp", ramp=" <&é█")) == set(" <&é█\n")
    with pytest.raises(NcaError, match="no glyph for '漢' in `ramp`"):
        static_simulation.text("ramp", ramp=" 漢")


def test_edges_view_selects_stroke_by_edge_orientation():
    y, x = np.indices((64, 64))
    with Simulation(make_constant_model(), grid=(64, 64)) as simulation:
        for bright_mask, stroke in ((x > 30, "|"), (y > 30, "-"), (x > y, "\\"), (x + y > 64, "/")):
            simulation.state = np.repeat(bright_mask[..., None], 16, axis=2)
            text = simulation.text("edges")
            assert max("|-/\\", key=text.count) == stroke


points = st.tuples(st.floats(0, 2000), st.floats(0, 2000))


@given(points, st.floats(0.1, 10), st.sampled_from([(1, 1), (2, 4)]))
def test_camera_zoom_keeps_cell_under_pivot(cursor, factor, pixels_per_cell):
    camera = Camera.fit_region((0, 0, 636, 356), (1272, 800))
    assert camera.screen_to_cell(
        (pixels_per_cell[0], 44 + pixels_per_cell[1]), pixels_per_cell
    ) == (0, 0)
    assert camera.zoom(factor, cursor).screen_to_cell(cursor, pixels_per_cell) == pytest.approx(
        camera.screen_to_cell(cursor, pixels_per_cell), abs=1e-6
    )


def test_render_label_draws_distinct_cjk_glyphs(chinese_font):
    first_label, second_label = (
        render_label(text, (400, 300), THEMES["night"]) for text in ("苔", "猫")
    )
    assert not np.array_equal(first_label, second_label)
