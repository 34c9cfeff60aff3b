"""Bilinear interpolation of (batch, height, width, channels) grids, with static shapes.

Positions are in cells: cell i spans [i, i + 1), and its value is at its center. Beyond the edge,
indices wrap if `wraps`, and otherwise clamp.
"""

import torch
from torch import Tensor


def get_sample_positions(length: int, sample_count: int, device: torch.device) -> Tensor:
    """Return the centers of `sample_count` equal intervals of an axis with `length` cells."""
    return (torch.arange(sample_count, device=device) + 0.5) * (length / sample_count)


def limit_indices(indices: Tensor, length: int, wraps: bool) -> Tensor:
    """Wrap or clamp `indices` to an axis with `length` cells."""
    return indices % length if wraps else indices.clamp(0, length - 1)


def sample_lattice(grids: Tensor, x: Tensor, y: Tensor, wraps: bool) -> Tensor:
    """Sample `grids` at each row in `y` and column in `x`: (batch, len(y), len(x), channels)."""
    for axis, positions in ((2, x), (1, y)):
        *indices, fractions = _find_neighbors(positions, grids.shape[axis], wraps)
        before, after = (grids.index_select(axis, item) for item in indices)
        grids = before.lerp(after, fractions.view(-1, *[1] * (3 - axis)).to(grids.dtype))
    return grids


def sample_points(grids: Tensor, x: Tensor, y: Tensor, wraps: bool) -> Tensor:
    """Sample `grids` at `x` and `y`, both (batch, points). Return (batch, points, channels)."""
    _, height, width, channel_count = grids.shape
    left, right, x_fractions = _find_neighbors(x[..., None], width, wraps)
    top, bottom, y_fractions = _find_neighbors(y[..., None], height, wraps)

    def sample_rows(rows: Tensor) -> Tensor:
        before, after = (
            grids.flatten(1, 2).gather(1, (rows * width + columns).expand(-1, -1, channel_count))
            for columns in (left, right)
        )
        return before.lerp(after, x_fractions.to(grids.dtype))

    return sample_rows(top).lerp(sample_rows(bottom), y_fractions.to(grids.dtype))


def resize_grids(grids: Tensor, height: int, width: int, wraps: bool = False) -> Tensor:
    """Resample `grids` to `height` × `width` cells."""
    x = get_sample_positions(grids.shape[2], width, grids.device)
    y = get_sample_positions(grids.shape[1], height, grids.device)
    return sample_lattice(grids, x, y, wraps)


def _find_neighbors(positions: Tensor, length: int, wraps: bool) -> tuple[Tensor, Tensor, Tensor]:
    """Return the indices of the cells before and after each position, and the latter's weight."""
    indices = (positions - 0.5).floor()
    before, after = (limit_indices(indices.long() + offset, length, wraps) for offset in (0, 1))
    return before, after, positions - 0.5 - indices
