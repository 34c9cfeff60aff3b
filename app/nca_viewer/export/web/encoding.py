"""Encodes tables, masks and images as compact text. assets/host/decoding.js is the inverse."""

import base64
import io
import zlib

import numpy as np
from PIL import Image

from nca_viewer.model.rule import FloatArray, Mask

LOSSY_QUALITY, DECODED_QUALITY = 35, 70
MAX_LOSSLESS_POSTER_PIXELS = 64 * 64
MAX_LOSSLESS_POSTER_COLORS = 8


def encode_table(table: FloatArray) -> dict[str, int | str]:
    """Encode losslessly: each value as an int8 plus a float32, in five column-major byte planes.

    The planes that int8 or float16 weights leave at zero then have a negligible compressed size.
    """
    values = table.reshape(len(table), -1).T.ravel().astype("<f4")
    integers = np.where((values % 1 == 0) & (abs(values) < 128), values, 0)
    planes = integers.astype(np.int8), *(values - integers).view(np.uint8).reshape(-1, 4).T
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    blocks = [
        compressor.compress(plane.tobytes()) + compressor.flush(zlib.Z_BLOCK) for plane in planes
    ]
    return {"rowCount": len(table), "base64": _encode_base64(b"".join(blocks) + compressor.flush())}


def encode_bits(mask: Mask) -> str:
    """Return `mask` as base64, packed with the least significant bit first."""
    return _encode_base64(np.packbits(mask, bitorder="little").tobytes())


def encode_image(image: Image.Image, lossless: bool = True) -> str:
    """Return `image` as a base64 WebP."""
    quality = 90 if lossless else LOSSY_QUALITY
    return _encode_webp(image, lossless=lossless, quality=quality, alpha_quality=20)


def encode_decoded_poster(image: Image.Image) -> str:
    """Return a decoder's `image` as a base64 WebP that keeps its detail and its smooth outline."""
    return _encode_webp(image, quality=DECODED_QUALITY, alpha_quality=DECODED_QUALITY)


def encode_poster(image: Image.Image) -> str:
    """Encode `image` losslessly if within a `MAX_LOSSLESS_POSTER_*` limit, otherwise lossily."""
    is_small = image.width * image.height <= MAX_LOSSLESS_POSTER_PIXELS
    return encode_image(image, is_small or bool(image.getcolors(MAX_LOSSLESS_POSTER_COLORS)))


def quantize_grey_levels(image: Image.Image) -> Image.Image:
    """Quantize to 32 levels. The Bayer thresholds lie between them, so no braille dot changes."""
    if image.mode != "LA":
        return image
    grey, alpha = image.split()
    quantized_grey = grey.point(lambda value: round((min(value * 32 // 255, 31) + 0.5) * 255 / 32))
    grey.paste(quantized_grey, mask=alpha.point(lambda value: 255 * (value == 255)))
    return Image.merge("LA", (grey, alpha))


def _encode_webp(image: Image.Image, **options: int) -> str:
    buffer = io.BytesIO()
    image.convert("RGBA").save(buffer, "WEBP", method=5, **options)
    return _encode_base64(buffer.getvalue())


def _encode_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
