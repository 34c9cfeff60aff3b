"""A user's image, at a working resolution for analysis and at a higher one for a sharp target."""

import math
import os
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from PIL import Image

from nca_viewer.errors import NcaError
from nca_viewer.files import PathLike
from nca_viewer.preprocess import boxes
from nca_viewer.preprocess.image_reader import MAX_WORKING_SIDE, normalize_image, read_image
from nca_viewer.preprocess.options import Box

MAX_DETAIL_SIDE = 8192  # In pixels.


class InputImage:
    """`source` is a path, a Pillow image or an array. `log` receives an animation's frame."""

    def __init__(
        self, source: PathLike | Image.Image | np.ndarray, log: Callable[[str], None]
    ) -> None:
        if isinstance(source, str | os.PathLike):
            self.image = read_image(source, log)
            load_image = partial(read_image, source, lambda _: None)
        else:
            source = source if isinstance(source, Image.Image) else _convert_array_to_image(source)
            self.image, load_image = normalize_image(source), partial(normalize_image, source)
        self._load_detail = lru_cache(maxsize=1)(partial(load_image, keeps_falloff=True))

    def read_region(self, box: Box, min_side: int) -> Image.Image:
        """Return the region `box` with all its soft transparency.

        Its longer side has at least `min_side` pixels, if the source has that many.
        """
        region = boxes.crop_image(self.image, box)
        zoom = min_side / max(region.size) if max(self.image.size) == MAX_WORKING_SIDE else 1
        if zoom <= 1 and region.getchannel("A").getextrema()[0] == 255:
            return region
        max_side = MAX_WORKING_SIDE * 2 ** max(math.ceil(math.log2(zoom)), 0)
        return boxes.crop_image(self._load_detail(min(max_side, MAX_DETAIL_SIDE)), box)


def _convert_array_to_image(array: object) -> Image.Image:
    actual_type = type(array).__name__
    if isinstance(array, np.ndarray):
        actual_type = f"a {array.dtype} array of shape {array.shape}"
        if array.size and array.shape[2:] in ((), (1,), (3,), (4,)):
            if array.dtype.kind in "bf" and array.min() >= 0 and array.max() <= 1:
                array = np.rint(array * 255.0).astype(np.uint8)
            if array.dtype == np.uint8 and array.ndim > 1:
                return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
    raise NcaError(
        "`picture` must be a path, a Pillow image, or an array (height, width) with 1, 3 or 4 "
        f"channels, of uint8 or of floats from 0 to 1, not {actual_type}"
    )
