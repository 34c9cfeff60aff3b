"""Builds the training target, palette and seed cells from an extracted foreground."""

from dataclasses import replace

import numpy as np
from PIL import Image

from nca_viewer.errors import NcaError
from nca_viewer.model.model import Photo, find_opaque_cells
from nca_viewer.preprocess import seed_placement
from nca_viewer.preprocess.foreground import Foreground
from nca_viewer.preprocess.framing import frame_image, frame_subject, frame_texture
from nca_viewer.preprocess.options import PreprocessOptions
from nca_viewer.preprocess.tone_mapping import adjust_image_tones, extract_palette, map_tones
from nca_viewer.presets.preset import Preset

TEXTURE_SEED_POSITIONS = (0.2, 0.3), (0.75, 0.55), (0.4, 0.85)  # In fractions of the grid size.
MIN_COARSE_VARIANCE_FRACTION = 0.72


def build_photo(foreground: Foreground, options: PreprocessOptions, name: str) -> Photo:
    """Frame and tone-map `foreground`, and return it as an untrained model called `name`."""
    preset = options.resolve_preset()
    image, rule = foreground.image, preset.rule
    if preset.is_texture:
        return _build_texture_photo(image, preset, options, name)
    if preset.preprocessing.fits_frame:
        return _build_image_photo(image, preset, options, name)
    is_framed = foreground.uses_source_alpha and image.size == preset.target_size
    if not is_framed:
        image = frame_subject(image, preset, foreground.frame_fraction)
    target, palette = map_tones(
        image,
        preset,
        options,
        auto_enhance=not is_framed,
        face_luma_percentiles=foreground.face_luma_percentiles,
    )
    photo = Photo(name, preset.name, rule, preset.grid, preset.display.view, (), palette, target)
    target = _clear_dead_cells(photo)
    if not rule.has_positional_encoding:
        target = seed_placement.connect_components(target)
    elif foreground.person_count > 1:
        _, cell_height = rule.layout.pixels_per_cell
        target = seed_placement.connect_along_bottom_edge(target, row_count=cell_height)
    return add_seed_cells(replace(photo, target=target))


def add_seed_cells(photo: Photo) -> Photo:
    """Return `photo` with the seed cells from which its rule should grow its target."""
    assert photo.target_state is not None
    rule, alive_mask = photo.rule, photo.rule.get_alive_mask(photo.target_state)
    if rule.has_positional_encoding:
        seed_cells = seed_placement.distribute_seed_cells(alive_mask, rule.layout.cell_aspect)
    else:  # Every seed cell would grow the same region.
        seed_cells = (seed_placement.find_central_cell(alive_mask),)
    return replace(photo, seeds=seed_cells)


def _clear_dead_cells(photo: Photo) -> Image.Image:
    """Return the target without its dead cells, whose pixels would never be displayed."""
    assert photo.target and photo.target_state is not None
    alive_mask = photo.rule.get_alive_mask(photo.target_state)
    cell_height, cell_width = np.array(photo.target.size[::-1]) // alive_mask.shape
    pixel_mask = alive_mask.repeat(cell_height, 0).repeat(cell_width, 1)
    return Image.fromarray(np.asarray(photo.target) * pixel_mask[..., None])


def _build_image_photo(
    image: Image.Image, preset: Preset, options: PreprocessOptions, name: str
) -> Photo:
    """Build a target with the image's own colors and alpha, and one seed cell on a visible part."""
    target = adjust_image_tones(frame_image(image, preset, options.grid is not None), options)
    cell_target = target.reduce(preset.target_scale)
    if not target.getbbox():
        raise NcaError("the subject is too faint or too thin to be visible; use a smaller `crop`")
    opaque_mask = find_opaque_cells(cell_target)
    palette = extract_palette(
        np.asarray(cell_target, np.float32)[..., :3] / np.float32(255), opaque_mask
    )
    seed_cells = (seed_placement.find_central_cell(opaque_mask),)
    grid, view = cell_target.size, preset.display.view
    return Photo(name, preset.name, preset.rule, grid, view, seed_cells, palette, target)


def _is_fine_grained(image: Image.Image) -> bool:
    """Return whether much of the contrast in `image` is too fine for cells of 8×8 pixels."""
    fine_variance, coarse_variance = (
        np.asarray(image.reduce(block_side), float).var((0, 1)).sum() for block_side in (1, 4)
    )
    return bool(coarse_variance < MIN_COARSE_VARIANCE_FRACTION * fine_variance)


def _build_texture_photo(
    image: Image.Image, preset: Preset, options: PreprocessOptions, name: str
) -> Photo:
    """Build a texture's target. It has tiled seed cells only if its rule has an alive mask."""
    target, palette = map_tones(frame_texture(image, preset), preset, options, auto_enhance=False)
    rule, grid = preset.rule, preset.grid
    if options.rule is None and "fine" in preset.variants and _is_fine_grained(target):
        rule = replace(rule, decoder=preset.variants["fine"][0].decoder)
    positions = TEXTURE_SEED_POSITIONS if rule.alive_mask else ()
    seed_cells = tuple((int(x * grid[0]), int(y * grid[1])) for x, y in positions)
    is_tiled = bool(seed_cells)
    return Photo(
        name, preset.name, rule, grid, preset.display.view, seed_cells, palette, target, is_tiled
    )
