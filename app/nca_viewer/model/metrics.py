"""Metrics that compare a state with a target state. docs/quality.md defines each metric."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageColor

from nca_viewer.model.model import Palette
from nca_viewer.model.rule import ALIVE_THRESHOLD, FloatArray, Layout, Mask

MIN_MEASURED_ALPHA = 0.1  # Metrics ignore the pixels of a target that are more transparent.
NO_TONE = -1
STRAY_DISTANCE = 2  # Cells.


def premultiply_image(image: Image.Image) -> FloatArray:
    """Return `image` as premultiplied RGBA from 0 to 1."""
    pixels = np.asarray(image.convert("RGBA"), np.float32) / np.float32(255)
    pixels[..., :3] *= pixels[..., 3:]
    return pixels


def compute_psnr_on_white(image: FloatArray, target: FloatArray) -> float:
    """Return the PSNR in dB of two premultiplied RGBA images, where `target` is visible."""
    differences = (image.clip(0, 1) - target)[target[..., 3] > MIN_MEASURED_ALPHA]
    return _convert_to_psnr(differences[:, :3] - differences[:, 3:])


def compute_psnr(state: FloatArray, target: FloatArray, layout: Layout) -> float:
    """Return the PSNR in dB on `target`'s alive cells, with visible channels clipped to 0–1."""
    mask, visible_channels = layout.get_alive_mask(target), slice(layout.visible_channel_count)
    return _convert_to_psnr(
        state[mask][:, visible_channels].clip(0, 1) - target[mask][:, visible_channels]
    )


def _convert_to_psnr(differences: FloatArray) -> float:
    return -10 * math.log10(max(float(np.mean(differences**2)), 1e-10))


def compute_baseline_psnr(target: FloatArray, layout: Layout) -> float:
    """Return the PSNR in dB of `target`'s silhouette filled with its mean colour."""
    mean_state = np.broadcast_to(target[layout.get_alive_mask(target)].mean(axis=0), target.shape)
    return compute_psnr(mean_state, target, layout)


def count_stray_cells(state: FloatArray, target: FloatArray, layout: Layout) -> int:
    """Count the alive cells farther than `STRAY_DISTANCE` from every alive cell of `target`."""
    offsets = np.arange(-STRAY_DISTANCE, STRAY_DISTANCE + 1)
    disk_mask = np.hypot(offsets, offsets[:, None]) <= STRAY_DISTANCE
    target_mask = layout.get_alive_mask(target)
    neighborhoods = sliding_window_view(np.pad(target_mask, STRAY_DISTANCE), disk_mask.shape)
    candidate_mask = layout.get_alive_mask(state) & ~target_mask
    return int((~(neighborhoods[candidate_mask] & disk_mask).any(axis=(1, 2))).sum())


def estimate_face_position(target: FloatArray, layout: Layout) -> tuple[float, float]:
    """Return (x, y) in cells: the median of the row 35% down `target`'s silhouette."""
    ys, xs = layout.get_alive_mask(target).nonzero()
    y = ys.min() + 0.35 * np.ptp(ys)
    return float(np.median(xs[np.abs(ys - y) <= np.abs(ys - y).min()])), float(y)


def make_left_half_mask(target: FloatArray, layout: Layout) -> Mask:
    """Return the cells to the left of the centre of `target`'s bounding box."""
    xs = layout.get_alive_mask(target).nonzero()[1]
    return np.broadcast_to(np.arange(target.shape[1]) < (xs.min() + xs.max()) / 2, target.shape[:2])


def parse_palette(palette: Palette) -> FloatArray:
    """Convert hex colours to one RGB row each, in [0, 1]."""
    return np.array([ImageColor.getrgb(color) for color in palette], np.float32) / np.float32(255)


def classify_tones(state: FloatArray, palette: Palette) -> NDArray[np.intp]:
    """Return the index of each RGBA cell's nearest palette colour, or `NO_TONE` if it is dead."""
    alpha = state[..., 3:4]
    color = state[..., :3] / np.maximum(alpha, ALIVE_THRESHOLD)
    distances = np.linalg.norm(color[..., None, :] - parse_palette(palette), axis=-1)
    return np.where(alpha[..., 0] > ALIVE_THRESHOLD, distances.argmin(-1), NO_TONE)


def compute_tone_match(state: FloatArray, other_state: FloatArray, palette: Palette) -> float:
    """Return the result of `compare_tones` for two RGBA states."""
    return compare_tones(classify_tones(state, palette), classify_tones(other_state, palette))


def compare_tones(tones: NDArray[np.intp], other_tones: NDArray[np.intp]) -> float:
    """Return the fraction of cells with equal tones, among those that have a tone in either."""
    union_mask = (tones != NO_TONE) | (other_tones != NO_TONE)
    return float((tones == other_tones)[union_mask].mean()) if union_mask.any() else 0.0
