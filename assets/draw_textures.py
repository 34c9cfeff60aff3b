"""Draws the bundled textures' and meadow's targets: `python assets/draw_textures.py DIR`."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor
from scipy import ndimage

from nca_viewer.model.model import DEFAULT_PALETTE

TEXTURE_SIDE = 128  # In cells, the unit of every length in this file.
SUPERSAMPLING = 3  # Rendered pixels per cell, on each axis.
PIXEL_POSITIONS = (
    np.indices((TEXTURE_SIDE * SUPERSAMPLING,) * 2)[::-1].transpose(1, 2, 0) + 0.5
) / SUPERSAMPLING
LIGHT_DIRECTION = np.array([-0.5, -0.65, 0.57])  # Towards the upper left.

# Maps each pixel's offset from an object's center to the object's colors and coverage mask.
ObjectShader = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

rng = np.random.default_rng(0)


def parse_colors(hex_codes: str) -> np.ndarray:
    """Parse space-separated `hex_codes` to RGB rows in [0, 255]."""
    return np.array([ImageColor.getrgb(f"#{code}") for code in hex_codes.split()], float)


def sample_poisson_disk(min_distance: float) -> np.ndarray:
    """Return random points at least `min_distance` apart, over the texture and a margin."""
    points = np.empty((0, 2))
    for point in rng.uniform(-min_distance, TEXTURE_SIDE + min_distance, (4000, 2)):
        if np.hypot(*(points - point).T).min(initial=np.inf) >= min_distance:
            points = np.vstack([points, point])
    return points


def generate_noise(sigma: float) -> np.ndarray:
    """Return Gaussian noise blurred by `sigma`, with unit variance and one channel."""
    white_noise = rng.standard_normal(PIXEL_POSITIONS.shape[:2])
    field = ndimage.gaussian_filter(white_noise, sigma * SUPERSAMPLING)
    return np.asarray(field / field.std())[..., None]


def composite_objects(background_hex: str, min_distance: float, shader: ObjectShader) -> np.ndarray:
    """Draw overlapping objects with drop shadows, at least `min_distance` apart."""
    image: np.ndarray = np.ones((*PIXEL_POSITIONS.shape[:2], 1)) * parse_colors(background_hex)
    for center in sample_poisson_disk(min_distance):
        colors, mask = shader(PIXEL_POSITIONS - center)
        shifted_mask = np.roll(mask, (SUPERSAMPLING, SUPERSAMPLING), (0, 1))
        shadow = ndimage.gaussian_filter(shifted_mask * 1.0, SUPERSAMPLING)
        image = np.where(mask[..., None], colors, image * (1 - 0.6 * shadow[..., None]))
    return image


def shade_hemisphere(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the diffuse lighting and the coverage mask of a unit hemisphere at `offsets`."""
    squared_radii = (offsets**2).sum(-1)
    normals = np.dstack([offsets, np.sqrt((1 - squared_radii).clip(0))])
    return normals @ LIGHT_DIRECTION[:, None], squared_radii < 1


def apply_random_rotation(offsets: np.ndarray) -> np.ndarray:
    """Rotate all `offsets` by one random angle."""
    angle = rng.uniform(0, 2 * np.pi)
    cosine, sine = np.cos(angle), np.sin(angle)
    return np.asarray(offsets @ [[cosine, sine], [-sine, cosine]])


def draw_pebbles() -> np.ndarray:
    """Draw diffuse ellipsoids."""

    def shade_pebble(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        diffuse, mask = shade_hemisphere(offsets / rng.uniform((6.5, 5), (9, 7)))
        albedo = rng.choice(parse_colors("d9c7ae 9fb2bd c48f6b 74858f e9e2d4"))
        return albedo * (0.55 + 0.55 * diffuse), mask

    return composite_objects("1d2024", 10.5, shade_pebble)


def draw_berries() -> np.ndarray:
    """Draw spheres with specular highlights."""

    def shade_berry(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        diffuse, mask = shade_hemisphere(offsets / rng.uniform(5.5, 7.5))
        albedo = rng.choice(parse_colors("e0243a f0452c b5153f ff8a2a"))
        return albedo * (0.45 + 0.6 * diffuse) + 210 * diffuse.clip(0) ** 24, mask

    return composite_objects("1c060c", 9.5, shade_berry)


def draw_leaves() -> np.ndarray:
    """Draw randomly rotated lens shapes with a light center line."""

    def shade_leaf(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        local_x, local_y = apply_random_rotation(offsets).transpose(2, 0, 1)
        brightness = 0.92 + 0.12 * np.sign(local_y) + 0.35 * (abs(local_y) < 0.45)
        albedo = rng.choice(parse_colors("2f8f4e 62b043 a5cf4c 1d6e55"))
        return albedo * brightness[..., None], abs(local_y) < 4.6 * (1 - (local_x / 11) ** 2)

    return composite_objects("07180f", 7, shade_leaf)


def draw_glass() -> np.ndarray:
    """Draw a colored Voronoi diagram with dark edges."""
    sites = sample_poisson_disk(12)
    distances = np.linalg.norm(PIXEL_POSITIONS[..., None, :] - sites, axis=-1)
    nearest_distance, second_distance = np.sort(distances)[..., :2].transpose(2, 0, 1)
    site_colors = rng.choice(parse_colors("1f5fd6 18a5c9 f2b630 d8384a 6a3bc4"), len(sites))
    image = site_colors[distances.argmin(-1)] * (1.15 - 0.035 * nearest_distance[..., None])
    is_edge = second_distance - nearest_distance < 1.8
    return np.where(is_edge[..., None], parse_colors("100e16"), image)


def draw_leopard() -> np.ndarray:
    """Draw broken rings around random points, with domain warping."""
    warped_positions = PIXEL_POSITIONS + 0.9 * np.dstack([generate_noise(2), generate_noise(2)])
    offsets = warped_positions[..., None, :] - sample_poisson_disk(15)
    distance = np.linalg.norm(offsets, axis=-1).min(-1)[..., None]
    background = parse_colors("ecc27d") + 9 * generate_noise(5)
    image = np.where(distance < 4, parse_colors("b9691f"), background)
    is_ring = (abs(distance - 4.6) < 1.5) & (generate_noise(1.6) > -0.8)
    return np.where(is_ring, parse_colors("24150c"), image)


def draw_coral() -> np.ndarray:
    """Draw a Turing pattern, by repeatedly band-pass filtering and saturating noise."""
    field = generate_noise(1)[..., 0]
    for _ in range(25):
        fine_blur, coarse_blur = (
            ndimage.gaussian_filter(field, SUPERSAMPLING * sigma) for sigma in (1.8, 3.6)
        )
        field = np.tanh(6 * (fine_blur - coarse_blur))
    height_map = ndimage.gaussian_filter(field, SUPERSAMPLING * 0.9)
    lighting = 1 + 2.2 * np.sum(np.gradient(height_map), axis=0)
    color_ramp = parse_colors("06263f 0f6f86 f2766b ffd2a8")
    image = apply_color_ramp(height_map, (-0.9, -0.3, 0.2, 0.95), color_ramp)
    return np.asarray(image * lighting[..., None])


def draw_meadow() -> np.ndarray:
    """Draw hemispheres, shaded smoothly through the default palette. The view quantizes them."""
    hex_codes = ["1c2600", *(color.removeprefix("#") for color in DEFAULT_PALETTE)]
    color_ramp, noise = parse_colors(" ".join(hex_codes)), generate_noise(0.45)

    def shade_moss(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        offsets = offsets / rng.uniform(7, 10)
        diffuse, _ = shade_hemisphere(offsets)
        _, mask = shade_hemisphere(offsets * (1 + 0.05 * noise))
        lighting = diffuse[..., 0] * 0.55 + offsets @ (-0.2, -0.42) + 0.13 * noise[..., 0]
        return apply_color_ramp(lighting, (-0.7, -0.3, 0.22, 0.95), color_ramp), mask

    return composite_objects("101600", 12, shade_moss)


def apply_color_ramp(
    values: np.ndarray, stops: tuple[float, ...], color_ramp: np.ndarray
) -> np.ndarray:
    """Map `values` to RGB by interpolating `color_ramp`, which has one row for each of `stops`."""
    return np.dstack([np.interp(values, stops, channel) for channel in color_ramp.T])


# The generators share `rng`, so their order determines the output.
TEXTURE_GENERATORS = {
    "pebbles": draw_pebbles,
    "berries": draw_berries,
    "leaves": draw_leaves,
    "glass": draw_glass,
    "leopard": draw_leopard,
    "coral": draw_coral,
    "meadow": draw_meadow,
}

if __name__ == "__main__":
    for name, draw_texture in TEXTURE_GENERATORS.items():
        texture = Image.fromarray(draw_texture().clip(0, 255).astype(np.uint8))
        texture.reduce(SUPERSAMPLING).save(Path(sys.argv[1], f"{name}.png"))
