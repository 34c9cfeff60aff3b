"""Corrects two errors of color keying: dark clothing on a dark background, and soft shadows.

In each function, `offsets` is every pixel's difference from `background_color`, in 8-bit levels.
"""

import numpy as np
from scipy import ndimage

from nca_viewer.model.rule import FloatArray, Mask
from nca_viewer.preprocess.masks import flood_from_border, get_border

MAX_DARK_LEVEL, MIN_LIGHT_LEVEL = 48, 100  # Of the background color's brightest channel.
MAX_SHADOW_OPACITY, MAX_SHADOW_TINT = 0.65, 10
CODEC_BLOCK_SIDE = 8  # Compression artifacts extend this many pixels from a strong edge.
REFERENCE_SIDE = 400  # Lengths in pixels are for an image with this longer side, and scale up.


def find_dark_regions(background_color: FloatArray, offsets: FloatArray) -> Mask:
    """Return large regions with low contrast against a dark background, such as a black suit."""
    if background_color.max() > MAX_DARK_LEVEL:
        return np.zeros(offsets.shape[:2], bool)
    # The blur attenuates dithering and compression noise, which allows a lower threshold.
    distance = np.abs(ndimage.gaussian_filter(offsets, (1.5, 1.5, 0))).max(axis=-1)
    ringing_level = 0.04 * ndimage.maximum_filter(distance, 2 * CODEC_BLOCK_SIDE + 1)
    noise_level = 2 + 3 * np.median(get_border(distance))
    dark_mask = (distance > np.maximum(noise_level, ringing_level)) & (distance < MAX_DARK_LEVEL)
    opening_side, coarse_closing_side, fine_closing_side = (
        _scale_length(length, offsets) | 1 for length in (5, 61, 17)
    )
    opened_mask = ndimage.grey_opening(dark_mask, (opening_side, opening_side))
    # Palette quantization can map most of a region to the background color, leaving sparse pixels.
    return _close_mask(dark_mask & _close_mask(opened_mask, coarse_closing_side), fine_closing_side)


def add_dark_regions(foreground: Mask, dark_regions: Mask) -> Mask:
    """Return `foreground` with the adjacent `dark_regions` and the gaps between them added."""
    if not dark_regions.any():
        return foreground
    gap_width = 3 * CODEC_BLOCK_SIDE + 1
    dilated_mask = ndimage.maximum_filter(foreground, gap_width)
    adjacent_regions = ndimage.binary_propagation(dilated_mask & dark_regions, mask=dark_regions)
    merged_mask = foreground | adjacent_regions
    gap_mask = _close_mask(merged_mask, gap_width) & ndimage.maximum_filter(
        adjacent_regions, gap_width
    )
    return ~flood_from_border(~(merged_mask | gap_mask))


def _close_mask(mask: Mask, kernel_side: int) -> Mask:
    """Apply morphological closing, with edge padding at the bottom and zero padding elsewhere."""
    padded_mask = np.pad(mask, ((0, kernel_side), (0, 0)), "edge")
    padded_mask = np.pad(padded_mask, ((kernel_side, 0), (kernel_side, kernel_side)))
    closed_mask = ndimage.grey_closing(padded_mask, (kernel_side, kernel_side))
    return np.asarray(closed_mask[kernel_side:-kernel_side, kernel_side:-kernel_side])


def find_shadows(background_color: FloatArray, offsets: FloatArray, foreground: Mask) -> Mask:
    """Return the `foreground` regions that are darkened `background_color` with a blurred edge."""
    shadow_mask = np.zeros_like(foreground)
    if background_color.max() < MIN_LIGHT_LEVEL:
        return shadow_mask
    color_norm = np.linalg.norm(background_color)
    darkening = -(offsets @ background_color) / color_norm
    tint = np.abs(offsets + darkening[..., None] * background_color / color_norm).max(axis=-1)
    candidate_mask = foreground & (darkening > 0) & (tint <= MAX_SHADOW_TINT)
    candidate_mask &= darkening < MAX_SHADOW_OPACITY * color_norm
    sigma = _scale_length(1, foreground)
    fine_blur, coarse_blur = (ndimage.gaussian_filter(darkening, scale * sigma) for scale in (1, 2))
    # The difference of Gaussians is 0.16 of a step edge's height, and much less in a penumbra.
    step_height = ndimage.morphological_gradient(fine_blur, (8 * sigma + 1,) * 2)
    edge_mask = np.abs(fine_blur - coarse_blur) > np.maximum(0.05 * step_height, 1.5)
    edge_mask = ndimage.grey_closing(edge_mask, (2 * sigma + 1,) * 2)

    near_background_mask = ndimage.maximum_filter(~foreground, 3)
    labels, _ = ndimage.label(candidate_mask & ~edge_mask)
    boundary_mask = (labels > 0) & ~ndimage.minimum_filter(labels > 0, 3)
    is_shadow_by_label = (
        _measure_fractions(labels, near_background_mask, domain=boundary_mask) > 0.25
    )
    is_shadow_by_label &= np.bincount(labels.ravel()) > (8 * sigma) ** 2
    if not (shadow_mask := is_shadow_by_label[labels]).any():
        return shadow_mask
    # Extend the shadows into the margin around the subject's edge, where `darkening` is similar.
    distance, nearest_indices = ndimage.distance_transform_edt(~shadow_mask, return_indices=True)
    similar_mask = np.abs(darkening - darkening[tuple(nearest_indices)]) < 12 + 8 * distance / sigma
    reachable_mask = candidate_mask & similar_mask & (distance < 12 * sigma)
    shadow_mask = ndimage.binary_propagation(shadow_mask, mask=reachable_mask)

    # A gray subject is indistinguishable from its shadow, so both are kept. Either it has merged
    # with the shadow, which then has a sharp boundary, or it is most of the remainder.
    labels, _ = ndimage.label(shadow_mask)
    shadow_mask &= (_measure_fractions(labels, edge_mask, domain=near_background_mask) < 0.3)[
        labels
    ]
    remainder_mask = foreground & ~shadow_mask
    return np.asarray(
        shadow_mask & ((candidate_mask & remainder_mask).sum() < 0.3 * remainder_mask.sum())
    )


def _measure_fractions(labels: np.ndarray, mask: Mask, domain: Mask) -> np.ndarray:
    """For each value of `labels`, return the fraction of its `domain` pixels that are in `mask`."""
    masked_counts = np.bincount(labels.ravel(), (mask & domain).ravel())
    domain_counts = np.bincount(labels.ravel(), domain.ravel())
    return np.asarray(masked_counts / np.maximum(domain_counts, 1))


def _scale_length(length: int, image: np.ndarray) -> int:
    return round(length * max(max(image.shape[:2]) / REFERENCE_SIDE, 1))
