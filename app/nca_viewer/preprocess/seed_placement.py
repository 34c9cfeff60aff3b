"""Places seed cells and connects components, so that growth reaches the whole target."""

import math

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.cluster.vq import kmeans
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from nca_viewer.model.model import CellPosition
from nca_viewer.model.rule import Mask

CELLS_PER_SEED = 1800
KMEANS_TOLERANCE = 0.01  # In cells, of the mean distance to a centroid.
EIGHT_CONNECTIVITY = np.ones((3, 3))


def distribute_seed_cells(alive_mask: Mask, cell_aspect: float) -> tuple[CellPosition, ...]:
    """Return seed cells at the k-means centroids of each connected component of `alive_mask`.

    Each component gets at least one. `cell_aspect` is a cell's height divided by its width.
    """
    labels, _ = ndimage.label(alive_mask, EIGHT_CONNECTIVITY)
    seed_cells = []
    for indices in ndimage.value_indices(labels, ignore_value=0).values():
        cells = np.transpose(indices)
        points = cells * (cell_aspect, 1)
        seed_count = math.ceil(len(cells) / CELLS_PER_SEED)
        centroids = (
            kmeans(points, seed_count, iter=5, thresh=KMEANS_TOLERANCE, seed=0)[0]
            if seed_count > 1
            else [points.mean(axis=0)]
        )
        seed_cells += [(x, y) for y, x in cells[cdist(centroids, points).argmin(axis=1)].tolist()]
    return tuple(seed_cells)


def find_central_cell(alive_mask: Mask) -> CellPosition:
    """Return the (x, y) of the alive cell nearest to the center of the grid."""
    cells = np.argwhere(alive_mask)
    y, x = cells[cdist(cells, np.array([alive_mask.shape]) // 2).argmin()].tolist()
    return x, y


def connect_components(target: Image.Image) -> Image.Image:
    """Join the connected components of `target` with lines 2 pixels wide.

    A rule without positional encoding can grow only one component.
    """
    target = target.copy()
    while True:
        pixels = np.asarray(target)
        labels, component_count = ndimage.label(pixels[..., -1], EIGHT_CONNECTIVITY)
        if component_count <= 1:
            return target
        connected_points, other_points = np.argwhere(labels == 1), np.argwhere(labels > 1)
        distances, nearest_indices = KDTree(other_points).query(connected_points)
        start_index = np.argmin(distances)
        start_point = connected_points[start_index]
        end_point = other_points[np.asarray(nearest_indices)[start_index]]
        color = tuple(pixels[tuple(start_point)].tolist())
        ImageDraw.Draw(target).line(
            [tuple(start_point[::-1]), tuple(end_point[::-1])], color, width=2
        )


def connect_along_bottom_edge(target: Image.Image, row_count: int) -> Image.Image:
    """Fill the gaps between subjects in the last `row_count` pixel rows of `target`.

    Each subject can then regenerate from another.
    """
    pixels = np.array(target)
    opaque_columns = np.flatnonzero(pixels[-1, :, -1] > 127)
    if len(opaque_columns):
        strip = pixels[-row_count:, opaque_columns[0] : opaque_columns[-1]]
        strip[strip[..., -1] <= 127] = np.median(pixels[-1, opaque_columns], axis=0)
    return Image.fromarray(pixels)
