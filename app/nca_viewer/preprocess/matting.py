"""Turns a binary mask of a photo into a soft alpha matte, with no trace of the old background."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import ndimage, sparse
from scipy.sparse.linalg import cg

from nca_viewer.model.rule import FloatArray, Mask
from nca_viewer.preprocess.image_reader import downscale_image
from nca_viewer.preprocess.transparency import find_nearest_indices, get_opaque_mask

MAX_MATTE_SIDE = 1024  # In pixels. The matte of a larger image is interpolated.
UNKNOWN_BAND_FRACTION = 0.012  # Of the longer side, on each side of the mask's boundary.
COLOR_REGULARIZATION = 1e-5
PRIOR_WEIGHT = 0.01  # Pulls alpha towards the mask, which decides where colors are ambiguous.
ALPHA_RANGE = 0.2, 0.9  # Stretched to [0, 1], which removes haze and tightens the outline.


def apply_matte(image: Image.Image, mask: Mask) -> Image.Image:
    """Return `image` cut out along `mask`, which covers it at any resolution.

    No pixel's alpha increases.
    """
    small_image = downscale_image(image, MAX_MATTE_SIDE)
    mask = np.asarray(_resize_values(mask, small_image) > 0.5) & get_opaque_mask(small_image)
    alpha = _solve_alpha(np.asarray(small_image)[..., :3] / 255, mask)
    alpha = _resize_values(alpha, image).clip(0, 1)
    pixels = np.asarray(image, np.float32)
    colors = _estimate_foreground(pixels[..., :3], alpha)
    pixels = np.dstack([colors, np.interp(alpha, ALPHA_RANGE, (0, 1)) * pixels[..., 3]])
    return Image.fromarray(np.rint(pixels).clip(0, 255).astype(np.uint8))


def _resize_values(values: np.ndarray, image: Image.Image) -> FloatArray:
    value_image = Image.fromarray(values.astype(np.float32))
    return np.asarray(value_image.resize(image.size, Image.Resampling.BICUBIC))


def _solve_alpha(colors: np.ndarray, mask: Mask) -> FloatArray:
    """Closed-form matting (Levin, Lischinski and Weiss, 2008), in a band along the boundary."""
    band_width = max(UNKNOWN_BAND_FRACTION * max(mask.shape), 1)
    prior = ndimage.gaussian_filter(mask.astype(np.float32), band_width / 4, mode="nearest")
    blurred_mask = ndimage.gaussian_filter(mask.astype(np.float32), band_width / 2, mode="nearest")
    unknown_mask = abs(blurred_mask - 0.5) < 0.477  # Two standard deviations.
    if min(mask.shape) < 3 or not unknown_mask.any():
        return prior
    laplacian_rows = _make_laplacian(colors, unknown_mask)[np.flatnonzero(unknown_mask)]
    alpha = (mask & ~unknown_mask).astype(np.float32)
    matrix = laplacian_rows[:, np.flatnonzero(unknown_mask)]
    # The prior bounds the condition number, so the iteration count is independent of the size.
    alpha[unknown_mask], _ = cg(
        matrix + PRIOR_WEIGHT * sparse.eye_array(matrix.shape[0]),
        PRIOR_WEIGHT * prior[unknown_mask] - laplacian_rows @ alpha.ravel(),
        rtol=1e-8,
    )
    return alpha


def _make_laplacian(colors: np.ndarray, unknown_mask: Mask) -> sparse.csr_array:
    """Return the matting Laplacian of the 3×3 windows that touch `unknown_mask`."""
    pixel_indices = np.arange(unknown_mask.size).reshape(unknown_mask.shape)
    window_mask = ndimage.maximum_filter(unknown_mask, 3)[1:-1, 1:-1]
    indices = sliding_window_view(pixel_indices, (3, 3))[window_mask].reshape(-1, 9)
    windows = colors.reshape(-1, 3)[indices]
    windows -= windows.mean(axis=1, keepdims=True)
    covariances = windows.mT @ windows + COLOR_REGULARIZATION * np.eye(3)
    values = np.eye(9) - 1 / 9 - windows @ np.linalg.inv(covariances) @ windows.mT
    coordinates = indices.repeat(9), np.tile(indices, 9).ravel()
    return sparse.csr_array((values.ravel(), coordinates), shape=(unknown_mask.size,) * 2)


def _estimate_foreground(colors: FloatArray, alpha: FloatArray) -> FloatArray:
    """Remove the background's contribution from partly transparent pixels."""
    interior_mask = ndimage.minimum_filter(alpha > 0.95, 3)
    if interior_mask.all() or not interior_mask.any():
        return colors
    interior_colors = ndimage.uniform_filter(colors[find_nearest_indices(interior_mask)], (5, 5, 0))
    weights = np.maximum(alpha**4 / 2, interior_mask)[..., None]
    return np.asarray(weights * colors + (1 - weights) * interior_colors, np.float32)
