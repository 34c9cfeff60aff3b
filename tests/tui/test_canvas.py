from dataclasses import replace

import numpy as np
import pyte
import pytest
from blessed.keyboard import Keystroke
from PIL import Image

from nca_viewer.engine.headless import get_headless_context
from nca_viewer.session.player import Player
from nca_viewer.sources import LoadedSource, load_source
from nca_viewer.tui.canvas import Canvas
from nca_viewer.tui.controls import Controls
from nca_viewer.tui.frame import SPACE
from nca_viewer.tui.launch import select_grid
from nca_viewer.tui.palette import DEFAULT_COLOR, TRUE_COLOR_COUNT, Palette
from nca_viewer.tui.status_line import StatusLine
from nca_viewer.views.registry import VIEWS
from nca_viewer.views.style import Style
from nca_viewer.views.themes import THEMES
from support import make_constant_model, make_half_transparent_image, make_random_texture

PALETTE = Palette(TRUE_COLOR_COUNT, THEMES["night"], "#000000")


def make_player(model, view=None, grid=None):
    return Player(LoadedSource([model]), Style(view), get_headless_context(), grid=grid)


def find_drawn_characters(frame):
    """Return the (column, row) of each character that is not an empty space."""
    return np.argwhere((frame[..., 0] != SPACE) | (frame[..., 2] != DEFAULT_COLOR))[:, ::-1]


@pytest.mark.parametrize("view", VIEWS)
def test_render_frame_draws_a_square_where_the_mouse_finds_it_at_any_size(view):
    player = make_player(make_constant_model(grid=(120, 80)), view)
    state = np.zeros((80, 120, 16))
    state[10:40, 70:100, :4] = 1
    canvas = Canvas(player, PALETTE)
    canvas.render_frame((40, 12))  # With only a seed cell, this frames the whole grid.
    player.simulation.state = state
    for size in ((40, 12), (61, 50), (200, 33)):
        frame = canvas.render_frame(size)
        assert frame.shape == (size[1], size[0], 3)
        cells = np.array([canvas.character_to_cell(xy) for xy in find_drawn_characters(frame)])
        row_height = canvas.character_to_cell((0, 1))[1] - canvas.character_to_cell((0, 0))[1]
        bounds = [*cells.min(axis=0), *cells.max(axis=0)]
        assert bounds == pytest.approx([70, 10, 99, 39], abs=row_height)


def test_render_frame_fits_the_grown_pattern_of_a_sprite_with_no_target(moss):
    player = make_player(replace(moss, target=None), "color", grid=(72, 72))
    canvas = Canvas(player, PALETTE)
    canvas.render_frame((80, 24))
    assert player.simulation.steps == 0
    player.simulation.step(200)
    rows = find_drawn_characters(canvas.render_frame((80, 24)))[:, 1]
    assert 0 < rows.min() < 6 and 17 < rows.max() < 23


@pytest.mark.parametrize("view", ["color", "braille", "ramp"])
def test_render_frame_draws_the_output_of_a_decoder(view):
    player = make_player(make_half_transparent_image(), view)
    player.simulation.step(100)
    canvas = Canvas(player, PALETTE)
    columns = find_drawn_characters(canvas.render_frame((80, 20)))[:, 0]
    assert columns.min() < 12 and 33 < columns.max() < 44  # Only the left half is opaque.


@pytest.mark.parametrize("size", [(1, 1), (2, 70), (300, 1)])
@pytest.mark.parametrize("view", ["color", "braille", "ramp"])
def test_render_frame_fits_a_degenerate_terminal(view, size):
    for model in (make_constant_model(), make_random_texture(), make_half_transparent_image()):
        frame = Canvas(make_player(model, view), PALETTE).render_frame(size)
        assert frame.shape == (size[1], size[0], 3)


def test_render_frame_shows_one_cell_of_a_texture_in_each_half_block():
    model = make_random_texture()
    player = make_player(model, grid=select_grid(LoadedSource([model]), (31, 9)))
    state = np.zeros((18, 31, model.rule.channels))
    state[7, 20, :3] = 9
    player.simulation.state = state
    frame = Canvas(player, PALETTE).render_frame((31, 9))
    assert np.argwhere(frame[..., 0] != SPACE).tolist() == [[3, 20]]
    assert frame[3, 20, :2].tolist() == [ord("▄"), 0xFFFFFF]


@pytest.mark.parametrize("name", ["moss", "苔" * 40, "a\x1b[2J\n\u202eb" * 9])
@pytest.mark.parametrize("column_count", [40, 80, 160])
def test_format_line_fits_any_name_and_keeps_the_quit_hint(name, column_count):
    player = make_player(replace(make_constant_model(), name=name))
    screen = pyte.Screen(column_count, 3)
    stream = pyte.Stream(screen)
    stream.feed("above" + StatusLine(player, PALETTE).format_line("color", 1, column_count))
    assert [line.strip() for line in screen.display[::2]] == ["above", ""]
    assert screen.display[1].startswith(f" {name[0]}") and "  q quit " in screen.display[1]


@pytest.mark.slow
def test_render_frame_with_dirty_rects_matches_a_full_redraw(portrait, grown_portrait):
    player = make_player(portrait)
    player.simulation.state, canvas = grown_portrait, Canvas(player, PALETTE)
    frames = [canvas.render_frame((160, 49))]
    player.editor.begin_stroke()
    for edit in (
        lambda: player.editor.extend_stroke(None, (170, 30)),
        player.undo_edit,
        player.reset,
    ):
        edit()
        player.step_once()
        frames.append(canvas.render_frame((160, 49)))
        assert (frames[-1] != frames[-2]).any()
        assert (frames[-1] == Canvas(player, PALETTE).render_frame((160, 49))).all()


def test_render_frame_in_braille_keeps_a_faint_line_that_is_one_dot_wide():
    player = make_player(make_random_texture(grid=(80, 80), offset=0, gain=1), "braille")
    state = np.zeros((80, 80, player.simulation.model.rule.channels))
    state[..., :3] = 0.6
    state[:, 40, :3] = 0.35
    player.simulation.state = state
    code_points = Canvas(player, PALETTE).render_frame((40, 20))[..., 0]
    left_dot_bits = 0b01000111
    assert (code_points[:, 10] & left_dot_bits).all()
    assert not (code_points[:, 20] & left_dot_bits).any()


def test_handle_key_cycles_through_every_view_that_a_monochrome_terminal_can_show():
    player, view_names = make_player(make_constant_model()), []
    canvas = Canvas(player, Palette(0, THEMES["night"], None))
    for _ in range(5):
        Controls(player, canvas).handle_key(Keystroke("v"))
        view_names.append(canvas.view_name)
    assert view_names == ["ramp", "glyphs", "edges", "dither", "braille"]


def test_handle_key_rounds_the_wind_to_quarters_and_clamps_it():
    player, winds = make_player(make_constant_model()), []
    controls, player.simulation.wind = Controls(player, Canvas(player, PALETTE)), 0.7
    for name in ("KEY_RIGHT", "KEY_RIGHT", "KEY_LEFT"):
        controls.handle_key(Keystroke("\x1b[C", name=name))
        winds.append(player.simulation.wind)
    assert winds == [1, 1, 0.75]


@pytest.mark.parametrize("image_kind", ["portrait", "pixels"])
def test_status_line_of_an_image_has_its_file_name(image_kind, tmp_path):
    Image.radial_gradient("L").resize((48, 48)).save(path := tmp_path / "holiday.png")
    player = make_player(load_source(str(path), image_kind=image_kind).model)
    assert "holiday" in StatusLine(player, PALETTE).format_line("color", 0, 80)
