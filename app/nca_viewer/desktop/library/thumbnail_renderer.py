"""Renders gallery thumbnails, in a worker process."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from queue import Empty

from PIL import Image, ImageOps

from nca_viewer import limits
from nca_viewer.desktop.library import thumbnail_files
from nca_viewer.desktop.library.entry import GalleryEntry
from nca_viewer.errors import NcaError
from nca_viewer.formats.file_types import detect_file_type
from nca_viewer.model.model import ModelSpec
from nca_viewer.model.rule import Size
from nca_viewer.presets.preset import GROWTH_STEPS
from nca_viewer.simulation import make_grown_simulation
from nca_viewer.sources import LoadedSource, load_source
from nca_viewer.workers.process import WorkerContext, prepare_background_worker

THUMBNAIL_SIZE = (192, 144)
TEXTURE_GRID, TEXTURE_STEPS = (64, 48), 160
# A decoder draws the detail, so a third of the cell updates suffice.
DECODED_GRID, DECODED_STEPS = (48, 36), 96
TILED_SEED_CELLS = (14, 14), (48, 12), (26, 38), (56, 40)
# Starting a worker costs more than a thumbnail, so it outlasts a pause in scrolling.
IDLE_TIMEOUT_SECONDS = 10


def render_thumbnail(model: ModelSpec) -> Image.Image:
    """Return a `THUMBNAIL_SIZE` image, filled by a texture or with the pattern centered."""
    image = model.target if model.is_static and model.target else _render_grown_image(model)
    return _fit_to_tile(image.convert("RGBA"), model.fills_grid)


def _render_image_thumbnail(path: str) -> Image.Image:
    """Return the image file at `path` in its own colors. An opaque one fills the tile."""
    # Lazy, since the window imports this module, and needs neither scipy nor the image decoders.
    from nca_viewer.preprocess.image_reader import read_image

    image = read_image(path, lambda _: None, max_side=4 * max(THUMBNAIL_SIZE))
    return _fit_to_tile(image, fills_tile=image.getchannel("A").getextrema()[0] == 255)


def _fit_to_tile(image: Image.Image, fills_tile: bool) -> Image.Image:
    if not fills_tile:
        image = image.crop(image.getchannel("A").point(lambda alpha: alpha > 40).getbbox())
    resampling = (
        Image.Resampling.NEAREST
        if image.width < THUMBNAIL_SIZE[0] / 2
        else Image.Resampling.LANCZOS
    )
    if fills_tile:
        return ImageOps.fit(image, THUMBNAIL_SIZE, resampling)
    padded_image = ImageOps.pad(image, (THUMBNAIL_SIZE[0] - 24, THUMBNAIL_SIZE[1] - 24), resampling)
    return ImageOps.expand(padded_image, 12)


def _render_grown_image(model: ModelSpec) -> Image.Image:
    """Return the network's raw output, without blending in the stored target image."""
    grid, step_count = _choose_rollout(model)
    with make_grown_simulation(model, grid, steps=0) as simulation:
        for x, y in TILED_SEED_CELLS if model.tiled else ():
            simulation.plant(x, y)
        simulation.step(step_count)
        view_name = "tones" if model.view == "tones" else "color"
        image_size = simulation.renderer.image_size
        if model.rule.decoder:  # A pattern is cropped to its bounds, so it needs spare pixels.
            scale = THUMBNAIL_SIZE[0] * (1 if model.fills_grid else 2) / max(grid)
            image_size = math.ceil(grid[0] * scale), math.ceil(grid[1] * scale)
        return simulation.image(view_name, size=image_size, transparent=True, settle=False)


def _choose_rollout(model: ModelSpec) -> tuple[Size, int]:
    """Return the grid and the step count for a thumbnail of `model`."""
    if model.fills_grid:
        is_coarse = model.rule.decoder and not model.tiled
        return (DECODED_GRID, DECODED_STEPS) if is_coarse else (TEXTURE_GRID, TEXTURE_STEPS)
    grid = model.grid if max(model.grid) <= limits.MAX_TRAINING_GRID_SIDE else TEXTURE_GRID
    # Cells2Pixels's creatures, which have no stored target, are complete early.
    return grid, DECODED_STEPS if model.rule.decoder and not model.target else GROWTH_STEPS


def serve_thumbnails(context: WorkerContext) -> None:
    """Worker job: render and cache the requested thumbnails, and send each as (entry, image).

    A request is a list of entries in order of priority, and replaces the previous one. The image is
    None if the entry's file is invalid.
    """
    prepare_background_worker()
    for entry in _iter_requested_entries(context):
        image = None
        with suppress(NcaError, OSError, IndexError):
            image = thumbnail_files.read_thumbnail(entry) or _render_and_cache(entry)
        context.send_message((entry, image))
    thumbnail_files.prune_cache()


def _iter_requested_entries(context: WorkerContext) -> Iterator[GalleryEntry]:
    """Yield the first remaining entry of the latest request, until the idle timeout or a stop."""
    entries: list[GalleryEntry] = []
    with suppress(Empty):
        while not context.stop_event.is_set():
            if entries and context.requests.empty():
                yield entries.pop(0)
            else:
                entries = context.requests.get(timeout=IDLE_TIMEOUT_SECONDS)


def _render_and_cache(entry: GalleryEntry) -> Image.Image:
    thumbnail_path = thumbnail_files.get_thumbnail_path(entry)
    if detect_file_type(entry.source) == "image":
        image = _render_image_thumbnail(entry.source)
    else:
        content_hash = thumbnail_files.hash_source(entry.source)
        models = _load_cached_source(entry.source, content_hash).models
        image = render_thumbnail(models[entry.model_index or 0])
    thumbnail_files.write_thumbnail(thumbnail_path, image)
    return image


@lru_cache(maxsize=1)  # Consecutive entries are often in one file.
def _load_cached_source(source: str, _content_hash: str) -> LoadedSource:
    return load_source(source)
