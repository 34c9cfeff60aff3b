"""The preprocessing entry point. The image decoders and scipy are imported on first use."""

import logging
from typing import Any

import numpy as np
from PIL import Image

from nca_viewer.errors import NcaError
from nca_viewer.files import PathLike
from nca_viewer.model.model import Photo
from nca_viewer.preprocess.options import FULL_IMAGE_BOX, TEXT_KIND, PreprocessOptions

SEGMENTATION_OPTIONS = "crop", "background", "keep", "drop", "segmenter", "detector"

logger = logging.getLogger(__name__)


def prepare_picture(
    picture: PathLike | Image.Image | np.ndarray, name: str | None = None, **options: Any
) -> Photo:
    """Convert an image to a training target: extract its foreground, frame it and map its tones.

    Coordinates are fractions of the image's width and height, from 0 to 1, with the origin at the
    top left. Segmentation needs the `train` extra, and downloads its two networks on first use.

    Args:
        picture: A path, a Pillow image, or an array of shape (height, width) or (height, width,
            channels) with 1, 3 or 4 channels, of uint8 or of floats from 0 to 1.
        name: The model's name. Defaults to `kind`, never to the file name.

    Keyword Args:
        kind: The preset: "portrait" (default), "image", "pixels", "sprite", "moss", "texture" or
            "lawn".
        resolution: For "image", the longer side in pixels, from 64 to 2,048. It is rounded up to
            whole cells. Defaults to 512.
        crop: The region to use, as (left, top, right, bottom). Defaults to the whole image.
        contrast: A gain about the subject's mean level, from 0.25 to 4. Defaults to 1.
        invert: Whether to invert the colors. Defaults to False.
        background: "auto" (default) segments a subject if there is one, "remove" requires one,
            "plain" removes only a uniform background, without the networks, and "keep" removes
            nothing.
        keep: Points (x, y) that belong to the subject.
        drop: Points (x, y) that do not belong to the subject.
        segmenter: A SAM 2 model, as a Hugging Face repository ID or a directory.
        detector: A DETR ResNet-50 model, as a Hugging Face repository ID or a directory.
        rule: A `Rule`, the path of a rule file, or a variant of the preset's rule: "sharp" or
            "classic", for "texture" also "fine", and for "pixels" also "local", "ring" or
            "position".
        channels: The number of values in a cell, up to 32. Defaults to the rule's.
        hidden: The number of hidden units, from 1 to 512. Defaults to the rule's.
        grid: The grid's (width, height) in cells, each at least 8. Defaults to the preset's, or
            for "image" to the subject's shape.

    Returns:
        An untrained `Photo`, which can be rendered, saved, or passed to `train_model`.

    Raises:
        NcaError: The image cannot be read, an option is invalid, or a removal that `drop` or
            `background` requests is not possible.
    """
    preprocess_options = PreprocessOptions(**options)
    from nca_viewer.preprocess.foreground import ForegroundExtractor
    from nca_viewer.preprocess.input_image import InputImage
    from nca_viewer.preprocess.target import build_photo

    extractor = ForegroundExtractor(InputImage(picture, logger.warning), logger.warning)
    *_, foreground = extractor.iterate_foregrounds(preprocess_options)
    logger.info("Chose %s.", foreground.description)
    return build_photo(foreground, preprocess_options, name or preprocess_options.kind)


def prepare_text(
    text: str,
    name: str | None = None,
    *,
    font: PathLike | None = None,
    color: str | None = None,
    **options: Any,
) -> Photo:
    """Convert typed text to a training target.

    Args:
        text: One or more lines, which are centered.
        name: The model's name. Defaults to `text`.
        font: The path of a font file, or an installed family, which needs the `train` extra.
            Defaults to Roboto Bold, or for other writing systems to a system font.
        color: Any CSS color. Defaults to a violet that is legible on dark and light pages.

    Keyword Args:
        kind: The preset. Defaults to "image".
        resolution, grid, rule, channels, hidden, contrast, invert: As for `prepare_picture`.

    Returns:
        An untrained `Photo`, which can be rendered, saved, or passed to `train_model`.

    Raises:
        NcaError: The text is empty, the font lacks a glyph, or an option is invalid.
    """
    if unused_names := [keyword for keyword in SEGMENTATION_OPTIONS if keyword in options]:
        raise NcaError(f"`{unused_names[0]}` is for pictures, and cannot be combined with `text`")
    preprocess_options = PreprocessOptions(options.pop("kind", TEXT_KIND), **options)
    from nca_viewer.preprocess.foreground import Foreground
    from nca_viewer.preprocess.lettering import draw_text
    from nca_viewer.preprocess.target import build_photo

    image = draw_text(text, font, color, max(preprocess_options.resolve_preset().target_size))
    foreground = Foreground(image, FULL_IMAGE_BOX, "the text")
    return build_photo(foreground, preprocess_options, name or " ".join(text.split()))
