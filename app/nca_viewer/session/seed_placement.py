"""Positions an extra seed away from existing patterns, and computes the required grid padding."""

import numpy as np

from nca_viewer.engine.state_textures import Point
from nca_viewer.model.model import CellPosition, ModelSpec
from nca_viewer.model.rule import Mask, Size
from nca_viewer.presets import get_preset
from nca_viewer.presets.train_config import AUXILIARY_WAVELENGTH

MIN_CLEARANCE = 0.85  # The distance from any alive cell, as a fraction of the pattern's radius.
# The minimum (width, height) of a padded grid, in pattern diameters.
MIN_PADDED_GRID_DIAMETERS = 3.6, 2.8
MAX_OUTSIDE_DISTANCE = 200  # The limit on a requested seed's distance from the grid, in cells.


def get_pattern_radius(model: ModelSpec) -> float:
    """Return the maximum radius of one fully grown pattern, in cells."""
    return get_preset(model).preprocessing.max_subject_fraction * min(get_preset(model).grid) / 2


def find_free_cell(model: ModelSpec, alive_mask: Mask, requested_cell: Point) -> CellPosition:
    """Return the free cell nearest to `requested_cell` that is in phase with the first seed.

    Candidates are multiples of `AUXILIARY_WAVELENGTH` from that seed, so the auxiliary channels
    match.
    """
    grid_size, radius = np.array(alive_mask.shape[::-1]), get_pattern_radius(model)
    first_seed_cell = np.array(model.get_seed_positions((grid_size[0], grid_size[1]))[0])
    clamped_cell = np.clip(requested_cell, -MAX_OUTSIDE_DISTANCE, grid_size + MAX_OUTSIDE_DISTANCE)
    offsets = np.arange(-8, 9) * AUXILIARY_WAVELENGTH
    candidates = np.dstack(np.meshgrid(offsets, offsets)).reshape(-1, 2)
    candidates += (
        first_seed_cell
        + np.rint((clamped_cell - first_seed_cell) / AUXILIARY_WAVELENGTH).astype(int)
        * AUXILIARY_WAVELENGTH
    )
    alive_cells = np.argwhere(alive_mask)[:, ::-1]
    alive_cells = alive_cells[
        np.abs(alive_cells - clamped_cell).max(axis=1) < offsets[-1] + 2 * radius
    ]
    clearances = np.linalg.norm(candidates[:, None] - alive_cells, axis=2).min(
        axis=1, initial=np.inf
    )
    overlaps = np.maximum(MIN_CLEARANCE * radius - clearances, 0)
    x, y = candidates[
        np.argmin(np.linalg.norm(candidates - clamped_cell, axis=1) + 100 * overlaps)
    ].tolist()
    return x, y


def compute_grid_padding(model: ModelSpec, grid: Size, seed_cell: CellPosition) -> Size:
    """Return the (x, y) padding per side, in cells, that fits a pattern at `seed_cell`."""
    radius, grid_size = get_pattern_radius(model), np.array(grid)
    padding = np.maximum(
        radius + 1 - np.array(seed_cell), seed_cell + np.array(radius + 2) - grid_size
    )
    if (padding > 0).any():
        padding = np.maximum(
            padding, np.multiply(MIN_PADDED_GRID_DIAMETERS, radius) - grid_size / 2
        )
    padding_x, padding_y = (
        np.ceil(padding.clip(0) / AUXILIARY_WAVELENGTH).astype(int) * AUXILIARY_WAVELENGTH
    ).tolist()
    return padding_x, padding_y
