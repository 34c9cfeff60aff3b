"""Framing, background colours, reseeding and the further outputs of `Simulation.render`."""

import io
import re
from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image

from nca_viewer import Decoder, NcaError, Simulation, load_model
from nca_viewer.cli import main
from nca_viewer.views.decoder_pass import DecoderPass
from support import make_half_transparent_image, make_random_texture


def render_alpha_box(model, path, **options):
    """Return the (left, top, right, bottom) of the visible pixels in a rendered PNG."""
    with Simulation(model, seed=0) as simulation:
        simulation.render(path, transparent=True, force=True, **options)
    return Image.open(path).getchannel("A").point(lambda alpha: alpha > 40).getbbox()


@pytest.mark.parametrize(
    ("size", "frame", "is_subject"),
    [((192, 192), None, False), ((192, 400), None, True), ((192, 400), "grid", False)],
)
def test_default_frame_is_the_subject_only_for_another_shape(tmp_path, size, frame, is_subject):
    options = {"steps": 200, "size": size, "frame": frame}
    left, top, right, bottom = render_alpha_box(load_model("parrot"), tmp_path / "a.png", **options)
    assert (0.8 < (right - left) / 192 < 0.95) if is_subject else (right - left) / 192 < 0.45
    assert abs(top + bottom - size[1]) < 16


def test_subject_frame_excludes_transparent_alive_cells(tmp_path):
    """The left half of the 16×8 cells is opaque, so the subject is square."""
    model, path = make_half_transparent_image(), tmp_path / "a.png"
    left, top, right, bottom = render_alpha_box(model, path, steps=99, size=(200, 200))
    assert min(left, top) > 5 and max(right, bottom) < 195
    assert min(right - left, bottom - top) > 150


def test_subject_frame_of_a_seed_is_the_grown_patterns_and_leaves_the_state(moss):
    with Simulation(moss, grid=(96, 96), seed=0) as simulation:
        state = simulation.state
        image = simulation.image(size=(200, 200), frame="subject", transparent=True)
        assert simulation.steps == 0 and np.array_equal(simulation.state, state)
    left, _, right, _ = image.getchannel("A").getbbox()
    assert 5 < right - left < 15


@pytest.mark.slow
def test_subject_frame_keeps_a_portraits_cut_edge_at_the_bottom(portrait, tmp_path):
    options = {"steps": 100, "size": (360, 640), "view": "color"}
    _, top, _, bottom = render_alpha_box(portrait, tmp_path / "a.png", **options)
    assert top > 100 and bottom == 640


def test_subject_frame_applies_to_svg_and_text(moss, tmp_path):
    with Simulation(moss, grid=(96, 96), seed=0) as simulation:
        simulation.render(tmp_path / "a.svg", steps=300, size=(400, 400), frame="subject")
        simulation.render(tmp_path / "a.txt", frame="subject")
        whole_text, alive_mask = simulation.text(), moss.rule.get_alive_mask(simulation.state)
    scale = float(re.search(r"scale\((.+?)\)", (tmp_path / "a.svg").read_text())[1])
    assert 320 < scale * max(alive_mask.any(axis).sum() for axis in (0, 1)) < 380
    text = (tmp_path / "a.txt").read_text(encoding="utf-8")
    assert len(text) < len(whole_text) / 4
    dot_counts = [
        sum((ord(character) - 0x2800).bit_count() for character in rows.replace("\n", ""))
        for rows in (text, whole_text)
    ]
    assert dot_counts[0] == dot_counts[1] > 0


@pytest.mark.parametrize(
    ("color", "rgb"),
    [("white", (255, 255, 255)), ("#123", (17, 34, 51)), ("rgb(250 200 0)", (250, 200, 0))],
)
def test_background_color_is_exact_and_dots_contrast_with_it(moss, tmp_path, color, rgb):
    with Simulation(moss, seed=0) as simulation:
        simulation.render(tmp_path / "a.svg", steps=99, background_color=color)
        image = simulation.image("braille", background_color=color)
    assert image.getpixel((0, 0)) == rgb
    assert np.ptp(image.convert("L")) > 150
    assert f'fill="#{bytes(rgb).hex()}"' in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"background_color": '"/><script>'}, "`background_color` must be a CSS colour"),
        ({"background_color": "#fff8"}, "must be opaque"),
        ({"frame": "face"}, "unknown `frame` 'face'; choose from subject, grid"),
    ],
)
def test_render_rejects_invalid_framing_and_colors(moss, tmp_path, options, message):
    with Simulation(moss) as simulation, pytest.raises(NcaError, match=message):
        simulation.render(tmp_path / "a.png", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("reseed", [True, False])
@pytest.mark.parametrize("damage_step", [0, 90, 100])
@pytest.mark.parametrize("radius", [18, 100], ids=["one part", "all parts"])
def test_render_regrows_an_erased_separate_part(moss, tmp_path, reseed, damage_step, radius):
    model = replace(moss, kind="pixels", grid=(72, 32), seeds=((16, 16), (56, 16)), target=None)
    with Simulation(model, seed=0) as simulation:
        damage = [(damage_step, 56, 16, radius)]
        simulation.render(tmp_path / "a.txt", steps=300, damage=damage, reseed=reseed)
        assert (model.rule.get_alive_mask(simulation.state)[:, 36:].sum() > 100) == reseed


def test_render_never_resets_a_single_pattern(moss, tmp_path):
    with Simulation(moss, seed=0) as simulation:
        simulation.render(tmp_path / "a.txt", steps=200, damage=[(50, 16, 16, 99)])
        assert simulation.steps == 200 and not simulation.state.any()


def test_decoded_animation_is_specialized_before_its_first_frame(tmp_path, monkeypatch):
    monkeypatch.setattr("nca_viewer.views.decoder_pass.BREAK_EVEN_PIXELS", 5 * 96 * 64)
    draw_boxes, specialized_flags = DecoderPass.draw_boxes, []

    def record_draw(decoder, *arguments, **uniforms):
        specialized_flags.append(decoder.is_specialized)
        draw_boxes(decoder, *arguments, **uniforms)

    monkeypatch.setattr(DecoderPass, "draw_boxes", record_draw)
    with Simulation(make_random_texture(decoder=Decoder("rgb", 6))) as simulation:
        simulation.render(tmp_path / "a.gif", steps=8, size=(96, 64))
    assert specialized_flags == [True] * 8


def test_frame_sequence_has_one_file_for_each_step(moss, tmp_path):
    options = {"size": (64, 64), "transparent": True}
    with Simulation(moss, seed=0) as simulation, Simulation(moss, seed=0) as replay_simulation:
        simulation.render(tmp_path / "100%_%04d.png", warmup=20, steps=3, **options)
        replay_simulation.step(20)
        for name in "100%_0001.png", "100%_0002.png", "100%_0003.png":
            replay_simulation.step()
            assert np.array_equal(Image.open(tmp_path / name), replay_simulation.image(**options))
    assert len(list(tmp_path.iterdir())) == 3


def test_frame_sequence_shorter_than_an_earlier_one_is_refused_even_with_force(moss, tmp_path):
    with Simulation(moss) as simulation:
        simulation.render(tmp_path / "%d.png", steps=3)
        first_frame = (tmp_path / "1.png").read_bytes()
        with pytest.raises(NcaError, match=r"3\.png already exists.*2 new frames"):
            simulation.render(tmp_path / "%d.png", steps=2, force=True, theme="paper")
        assert (tmp_path / "1.png").read_bytes() == first_frame
        simulation.render(tmp_path / "%d.png", steps=3, force=True, theme="paper")
    assert (tmp_path / "1.png").read_bytes() != first_frame


def test_frame_sequence_writes_nothing_if_a_later_frame_exists(moss, tmp_path):
    (existing_path := tmp_path / "3.png").write_text("mine")
    with Simulation(moss) as simulation:
        with pytest.raises(NcaError, match=r"3\.png already exists"):
            simulation.render(tmp_path / "%d.png", steps=5)
        with pytest.raises(NcaError, match=r"must have the extension \.png"):
            simulation.render(tmp_path / "%d.svg", steps=5)
        assert list(tmp_path.iterdir()) == [existing_path] and existing_path.read_text() == "mine"
        simulation.render(tmp_path / "my%20dog.png")
    assert (tmp_path / "my%20dog.png").exists()


def test_webm_keeps_transparency(moss, tmp_path):
    options = {"size": (128, 128), "transparent": True}
    with Simulation(moss, seed=0) as simulation:
        simulation.render(tmp_path / "a.webm", warmup=99, steps=6, **options)
        expected_pixels = np.asarray(simulation.image(**options), int)
    decoder = av.CodecContext.create("libvpx-vp9", "r")  # FFmpeg's own decoder ignores alpha.
    with av.open(tmp_path / "a.webm") as container:
        assert container.duration == 200_000
        metadata = container.streams.video[0].metadata
        assert {key.lower(): value for key, value in metadata.items()}["alpha_mode"] == "1"
        frames = [frame for packet in container.demux() for frame in decoder.decode(packet)]
    errors = np.abs(frames[-1].to_ndarray(format="rgba") - expected_pixels)
    assert len(frames) == 6 and errors[..., 3].mean() < 2
    assert errors[expected_pixels[..., 3] > 200].mean() < 8


def test_npy_has_every_channel_exactly(moss, tmp_path):
    assert main(["render", "moss", "--steps", "40", "-o", str(tmp_path / "a.npy")]) == 0
    with Simulation(moss, seed=0) as simulation:
        simulation.step(40)
        state = np.load(tmp_path / "a.npy")
        assert state.dtype == np.float32 and np.array_equal(state, simulation.state)


def test_render_to_stdout_writes_only_utf8_text(moss, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdout", stdout := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["render", "moss", "--steps", "40", "-o", "-"]) == 0
    stdout.flush()
    with Simulation(moss, seed=0) as simulation:
        simulation.step(40)
        assert stdout.buffer.getvalue().decode() == simulation.text()
    assert not list(tmp_path.iterdir())
