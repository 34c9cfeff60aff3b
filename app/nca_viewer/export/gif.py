"""A streaming GIF encoder. Pillow's `save_all` would buffer every frame in memory."""

from contextlib import suppress

import numpy as np
from PIL import GifImagePlugin, Image

from nca_viewer.errors import NcaError
from nca_viewer.export.frame_diff import FrameDiff
from nca_viewer.files import AtomicFile
from nca_viewer.model.rule import Size
from nca_viewer.views.renderer import to_image

DISPOSAL_KEEP, DISPOSAL_CLEAR = 1, 2
MAX_DURATION_MS = 655_350
MAX_EXACT_PIXELS = 20_000  # Above this, sorting is slower than octree quantization.


class GifWriter:
    """An `AnimationWriter` that gives each frame its own palette."""

    tick_ms, min_duration_ms = 10, 20  # Browsers lengthen shorter frames.

    def __init__(self, output_file: AtomicFile, size: Size, transparent: bool) -> None:
        self._output, self._frame_diff, self._transparent = output_file, FrameDiff(), transparent
        header, _ = GifImagePlugin.getheader(
            Image.new("P", size), info={"loop": 0, "optimize": False}
        )
        output_file.append(b"".join(header))

    def write_frame(self, frame: np.ndarray, duration_ms: int) -> None:
        """Quantize and append the pixels of `frame` that changed."""
        if self._transparent:  # A delta frame cannot erase pixels, so each frame is complete.
            patch_origin, patch, mask = (0, 0), frame, frame[..., 3] > 127
        else:
            patch_origin, patch, mask = self._frame_diff.extract_changes(frame)
        # The palette is computed from the masked pixels. All others become transparent.
        masked_pixels = patch.view(np.uint32)[..., 0][mask if mask.any() else ~mask]
        palette, color_indices = self._quantize_pixels(masked_pixels)
        transparent_index = len(palette) // 3
        patch_indices = np.full(mask.shape, transparent_index, np.uint8)
        patch_indices[mask] = color_indices[: np.count_nonzero(mask)]
        image = Image.fromarray(patch_indices)
        image.putpalette(palette + bytes(3))
        chunks = GifImagePlugin.getdata(
            image,
            patch_origin,
            duration=min(duration_ms, MAX_DURATION_MS),
            transparency=transparent_index,
            disposal=DISPOSAL_CLEAR if self._transparent else DISPOSAL_KEEP,
            include_color_table=True,
        )
        frame_bytes = b"".join(chunks)
        chunks.clear()  # The list is a class attribute, which only the cyclic GC would free.
        self._output.append(frame_bytes)

    def _quantize_pixels(self, pixels: np.ndarray) -> tuple[bytes, np.ndarray]:
        """Return a palette of up to 255 colours, lossless if possible, and each pixel's index."""
        if len(pixels) < MAX_EXACT_PIXELS:
            colors, color_indices = np.unique(pixels, return_inverse=True)
            if len(colors) <= 255:
                return self._make_row_image(colors).tobytes(), color_indices
        quantized = self._make_row_image(pixels).quantize(255, Image.Quantize.FASTOCTREE)
        color_indices = np.asarray(quantized)[0]
        color_count = int(color_indices.max()) + 1
        return bytes(quantized.getpalette() or [])[: 3 * color_count], color_indices

    def _make_row_image(self, pixels: np.ndarray) -> Image.Image:
        return to_image(pixels.view(np.uint8).reshape(1, -1, 4), self._transparent).convert("RGB")

    def finalize(self) -> AtomicFile:
        """Append the trailer, and return the uncommitted file."""
        with suppress(NcaError):  # If the disk is full, the GIF is playable without its trailer.
            self._output.append(b";")
        return self._output
