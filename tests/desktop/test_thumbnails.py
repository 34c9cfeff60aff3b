import os
import shutil
from dataclasses import replace
from queue import SimpleQueue
from threading import Event

import numpy as np
import pytest
from PIL import Image

from nca_viewer import Decoder, Simulation, load_model, save_model
from nca_viewer.desktop.library import thumbnail_files, thumbnail_renderer, thumbnails
from nca_viewer.desktop.library.entry import GalleryEntry
from nca_viewer.desktop.library.thumbnail_files import (
    get_thumbnail_path,
    read_thumbnail,
    write_thumbnail,
)
from nca_viewer.desktop.library.thumbnail_renderer import THUMBNAIL_SIZE, render_thumbnail
from nca_viewer.engine.headless import get_headless_context
from nca_viewer.formats.bundled import BUNDLED_NAMES
from nca_viewer.model.rule import Bounds
from nca_viewer.model.weights import Layer, QuantizedMatrix
from nca_viewer.workers.process import WorkerContext
from support import make_random_texture, write_color_models
from xvfb import wait_until


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """A `ThumbnailCache` on a current OpenGL context, with an empty disk cache."""
    monkeypatch.setattr(thumbnail_files, "_get_cache_directory", lambda: tmp_path / "cache")
    with get_headless_context().make_current():
        yield (cache := thumbnails.ThumbnailCache(get_headless_context()))
        cache.close()


def request_until_idle(cache, entries, can_render=True):
    """Run frames that request `entries` until no work remains, and return their textures."""

    def run_frame():
        textures = [cache.request_texture(entry) for entry in entries]
        was_busy = cache.is_busy
        cache.poll_requests(can_render)
        return not was_busy and textures

    return wait_until(run_frame)


def get_mean_color(texture):
    return np.frombuffer(texture.read(), "u1").reshape(-1, 4).mean(axis=0)


def test_cache_renders_valid_entries_to_disk_and_gives_up_on_an_invalid_one(tmp_path):
    write_color_models(tmp_path / "colors.json")
    (tmp_path / "invalid.json").write_text("{")
    entries = [
        GalleryEntry(str(tmp_path / name), index)
        for name, index in (("invalid.json", 0), ("colors.json", 2), ("colors.json", 3))
    ]
    with get_headless_context().make_current():
        cache = thumbnails.ThumbnailCache(get_headless_context())
        invalid_texture, blue_texture, absent_texture = request_until_idle(cache, entries)
        cache.close()
        assert invalid_texture is absent_texture is None
        assert get_mean_color(blue_texture) == pytest.approx([0, 0, 255, 255], abs=2)
    assert read_thumbnail(entries[1]).getpixel((9, 9)) == pytest.approx((0, 0, 255, 255), abs=2)


@pytest.mark.parametrize(("background", "corner_alpha"), [("blue", 255), ((0, 0, 0, 0), 0)])
def test_thumbnail_of_an_image_file_has_its_colors(cache, tmp_path, background, corner_alpha):
    (image := Image.new("RGBA", (300, 900), background)).paste("red", (100, 400, 200, 500))
    image.save(path := tmp_path / "a.png")
    thumbnail = thumbnail_renderer._render_and_cache(GalleryEntry(str(path)))
    assert thumbnail.size == THUMBNAIL_SIZE and thumbnail.getpixel((96, 72)) == (255, 0, 0, 255)
    assert thumbnail.getpixel((0, 0)) == (0, 0, corner_alpha, corner_alpha)


def test_disk_cache_follows_a_files_contents_and_not_its_path(cache, moss, portrait, tmp_path):
    save_model(moss, path := tmp_path / "a.json")
    thumbnail_path = get_thumbnail_path(GalleryEntry(str(path)))
    write_thumbnail(thumbnail_path, Image.new("RGBA", THUMBNAIL_SIZE, "red"))
    copy_entry = GalleryEntry(str(shutil.copy(path, tmp_path / "b.json")))
    (texture,) = request_until_idle(cache, [copy_entry], can_render=False)
    assert get_mean_color(texture) == pytest.approx([255, 0, 0, 255], abs=2)
    save_model(portrait, path, force=True)
    assert read_thumbnail(GalleryEntry(str(path))) is None
    thumbnail_path.write_bytes(thumbnail_path.read_bytes()[:40])
    assert read_thumbnail(copy_entry) is None


def test_cache_keeps_a_bounded_number_of_textures_and_evicts_the_least_recent(cache, monkeypatch):
    monkeypatch.setattr(thumbnails, "MAX_CACHED_TEXTURES", 4)
    pinned_entry, *other_entries = map(GalleryEntry, BUNDLED_NAMES)
    pinned_texture = cache.request_texture(pinned_entry)
    for entry in other_entries:
        assert request_until_idle(cache, [pinned_entry, entry])[0] is pinned_texture
    assert cache.texture_count == 4


def test_cache_schedules_visible_tiles_first_and_torch_files_after_json(cache, monkeypatch):
    read_sources = []
    monkeypatch.setattr(
        thumbnails, "read_thumbnail", lambda entry: read_sources.append(entry.source)
    )
    for source, is_visible in (("/a.json", False), ("/b.pt", True), ("/c.json", True)):
        cache.request_texture(GalleryEntry(source), is_visible)
    cache.poll_requests(can_render=False)
    wait_until(lambda: len(read_sources) == 3)
    assert read_sources == ["/c.json", "/b.pt", "/a.json"]


def test_cache_halves_its_textures_on_a_display_with_no_scaling(cache):
    unscaled_cache = thumbnails.ThumbnailCache(get_headless_context(), content_scale=1)
    assert unscaled_cache.request_texture(GalleryEntry("moss")).size == (96, 72)


def test_prune_cache_deletes_the_oldest_files(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(thumbnail_files, "MAX_CACHED_FILES", 2)
    for modified_time in (3, 1, 4, 2):
        write_thumbnail(path := tmp_path / f"cache/{modified_time}.webp", Image.new("RGBA", (1, 1)))
        os.utime(path, (modified_time, modified_time))
    thumbnail_files.prune_cache()
    assert {path.stem for path in (tmp_path / "cache").iterdir()} == {"3", "4"}


def test_renderer_abandons_a_request_for_a_newer_one_and_exits_when_idle(monkeypatch):
    monkeypatch.setattr(thumbnail_renderer, "IDLE_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(thumbnail_renderer, "prepare_background_worker", lambda: None)
    entries, requests, sent_entries = list(map(GalleryEntry, BUNDLED_NAMES)), SimpleQueue(), []

    def scroll_after_first_message(message):
        sent_entries.append(message[0])
        if len(sent_entries) == 1:
            requests.put(entries[3:6])
            requests.put(entries[6:8])

    requests.put(entries[:3])
    thumbnail_renderer.serve_thumbnails(
        WorkerContext(scroll_after_first_message, requests, Event())
    )
    assert sent_entries == [entries[0], *entries[6:8]]


@pytest.mark.parametrize("name", BUNDLED_NAMES)
def test_bundled_thumbnail_is_ready_at_its_first_request(cache, name):
    texture = cache.request_texture(GalleryEntry.from_source(name))
    assert texture and texture.size == THUMBNAIL_SIZE, f"run assets/draw_thumbnails.py {name}"
    assert not cache.is_busy


def test_thumbnail_of_a_decoded_texture_has_the_decoders_pixels_with_no_resampling():
    model = make_random_texture(
        bounds=Bounds(-1, 1, 1), decoder=Decoder(outputs="rgb", hidden=(8,))
    )
    with Simulation(model, grid=thumbnail_renderer.DECODED_GRID, seed=0) as simulation:
        simulation.step(thumbnail_renderer.DECODED_STEPS)
        expected_image = simulation.image("color", size=THUMBNAIL_SIZE, transparent=True)
    assert np.ptp(np.asarray(expected_image)[..., :3]) > 20
    assert np.array_equal(render_thumbnail(model), expected_image)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["moss", "portrait"])
def test_thumbnail_is_empty_if_the_model_dies_despite_its_target(name):
    model = load_model(name)
    zero_matrix = QuantizedMatrix(np.zeros_like(model.layers[1].matrix.values))
    dying_model = replace(
        model, layers=(model.layers[0], Layer(zero_matrix, np.full(16, -1, np.float32)))
    )
    assert np.asarray(render_thumbnail(model))[..., 3].mean() > 40
    assert not np.asarray(render_thumbnail(dying_model))[..., 3].any()


def test_thumbnail_of_a_zero_update_portrait_does_not_settle_into_its_target(portrait):
    zero_matrix = QuantizedMatrix(np.zeros_like(portrait.layers[1].matrix.values))
    zero_update_model = replace(portrait, layers=(portrait.layers[0], Layer(zero_matrix)))
    assert np.asarray(render_thumbnail(zero_update_model))[..., :3].max() == 0, (
        "a seed's visible channels are 0"
    )
