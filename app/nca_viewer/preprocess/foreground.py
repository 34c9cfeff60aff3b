"""Selects how to extract an image's foreground: source alpha, color keying or segmentation."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from nca_viewer.errors import NcaError, require_extra
from nca_viewer.hub import fetch_model
from nca_viewer.import_setup import disable_gc, disable_openmp_spin_wait, raise_malloc_thresholds
from nca_viewer.model.rule import Size
from nca_viewer.preprocess import boxes, heads, sharp_cutout
from nca_viewer.preprocess.color_key import (
    COLOR_KEY_SIDE,
    extract_monochrome_graphic,
    remove_uniform_background,
)
from nca_viewer.preprocess.drawings import is_drawing
from nca_viewer.preprocess.image_reader import downscale_image
from nca_viewer.preprocess.input_image import InputImage
from nca_viewer.preprocess.masks import mask_contains
from nca_viewer.preprocess.options import FULL_IMAGE_BOX, Box, Point, PreprocessOptions
from nca_viewer.preprocess.transparency import get_opaque_mask, has_silhouette
from nca_viewer.signals import defer_signals

if TYPE_CHECKING:
    from nca_viewer.preprocess.segmentation import InstanceMask, SubjectSegmenter

SOURCE_ALPHA_DESCRIPTION, WHOLE_IMAGE_DESCRIPTION = "the picture's own cut-out", "the whole picture"
GRAPHIC_DESCRIPTION = "the ink on the plain ground"
COLOR_KEY_DESCRIPTION = "what stands on the plain background"


@dataclass(frozen=True)
class Foreground:
    """The result of foreground extraction."""

    image: Image.Image  # The contents of `box`, with a transparent background.
    box: Box
    description: str  # Shown to the user after "Chose".
    frame_fraction: float = 0.92  # The scale within the frame, if the background is transparent.
    uses_source_alpha: bool = False
    is_unsegmented: bool = False  # No background was removed, and alpha has no silhouette.
    person_count: int = 0
    is_graphic: bool = False  # Lettering or a drawing on a plain background: it needs no network.
    applies_points: bool = False  # Whether `keep` and `drop` have filled and opened its holes.
    face_luma_percentiles: tuple[float, ...] | None = None  # The 5th, 50th and 95th, in [0, 1].


class ForegroundExtractor:
    """Extracts the foreground of one image, and caches intermediate results between calls."""

    def __init__(self, source: InputImage, log: Callable[[str], None]) -> None:
        """`log` receives download progress, and a warning if the networks are unavailable."""
        self._source, self._image, self._log = source, source.image, log
        self._color_key_cache: dict[str, tuple[object, Foreground]] = {}  # By kind.
        self._segmenter_or_error: SubjectSegmenter | NcaError | None = None

    def iterate_foregrounds(self, options: PreprocessOptions) -> Iterator[Foreground]:
        """Yield increasingly accurate results. All but the last are previews, not for training.

        Raises NcaError if the last result contains a region that `options` should remove.
        """
        for foreground in self._generate_foregrounds(options):
            yield foreground
        if foreground.is_unsegmented and options.background == "remove":
            raise NcaError(
                '`background="remove"` found no subject or uniform background; '
                "crop the image instead"
            )
        _check_points_excluded(foreground, options.drop)

    def _generate_foregrounds(self, options: PreprocessOptions) -> Iterator[Foreground]:
        preset, has_points = options.resolve_preset(), bool(options.keep or options.drop)
        is_removal_requested = has_points or options.background == "remove"
        if preset.is_texture:
            image = boxes.crop_image(self._image, options.crop)
            yield Foreground(image, options.crop, "the middle of the picture, as a material")
            if is_removal_requested:
                raise NcaError(
                    f'`kind="{preset.name}"` does not support `keep`, `drop` or '
                    '`background="remove"`; crop the image instead'
                )
            return
        color_keyed = self._get_color_keyed(options)
        if (
            options.background in ("keep", "plain")
            or (color_keyed.uses_source_alpha and not is_removal_requested)
            or (color_keyed.is_graphic and _satisfies_points(color_keyed, options))
        ):
            yield color_keyed
            return
        if self._segmenter_or_error is None:
            yield color_keyed
            # During that yield, the iterator of another kind may have loaded it.
            self._segmenter_or_error = self._segmenter_or_error or self._load_segmenter(options)
        if isinstance(self._segmenter_or_error, NcaError):
            yield color_keyed
            if has_points:
                raise NcaError(
                    "`keep` and `drop` require the segmentation networks, "
                    f"but {self._segmenter_or_error}"
                )
            return

        from nca_viewer.preprocess.segmentation import ANIMATE_LABELS

        segmenter = self._segmenter_or_error
        instances = segmenter.select_instances(options)
        if has_points and not instances:
            raise NcaError(
                "the points in `keep` and `drop` select no subject; crop the image instead"
            )
        # Color keying gives a more accurate edge, except for hair and clothing that match the
        # background color.
        prefers_color_key = not (is_removal_requested or color_keyed.is_unsegmented)
        if not instances or (prefers_color_key and instances[0].label not in ANIMATE_LABELS):
            yield color_keyed
        else:
            yield from self._extract_by_segmentation(segmenter, instances, options)

    def _load_segmenter(self, options: PreprocessOptions) -> "SubjectSegmenter | NcaError":
        """Return the segmenter, or the error if the default networks are unavailable."""
        model_names = options.detector, options.segmenter
        try:
            with disable_gc():
                return import_segmenter()(self._image, *map(self._fetch_model, model_names))
        except NcaError as error:
            if model_names != (PreprocessOptions.detector, PreprocessOptions.segmenter):
                raise  # An explicitly requested model has no fallback.
            self._log(f"Continuing without segmentation: {error}")
            return error

    def _fetch_model(self, model_name: str) -> Path:
        """Call `fetch_model`. A termination signal unwinds it first, deleting its partial file."""

        def abort_download() -> None:
            raise KeyboardInterrupt

        with defer_signals(abort_download), suppress(KeyboardInterrupt):
            return fetch_model(model_name, self._log)
        raise NcaError(f"the download of {model_name} was interrupted")

    def _get_color_keyed(self, options: PreprocessOptions) -> Foreground:
        """Return the result without the networks, which is cached for each kind."""
        preset, cache = options.resolve_preset(), self._color_key_cache
        is_sharp, target_size = preset.preprocessing.fits_frame, preset.target_size
        key = (
            options.crop,
            options.background,
            target_size,
            is_sharp and (options.keep, options.drop),
        )
        if options.kind not in cache or cache[options.kind][0] != key:
            extract = self._extract_sharp_by_color if is_sharp else self._extract_by_color
            cache[options.kind] = key, extract(options, target_size)
        return cache[options.kind][1]

    def _extract_by_color(self, options: PreprocessOptions, target_size: Size) -> Foreground:
        """Use the source alpha or color keying, or else return the unsegmented crop."""
        box, background = options.crop, options.background
        image = boxes.crop_image(self._image, box)
        if self._has_usable_alpha(image, target_size):
            return Foreground(image, box, SOURCE_ALPHA_DESCRIPTION, uses_source_alpha=True)
        if background != "keep":
            image = downscale_image(image, COLOR_KEY_SIDE)
            if graphic := extract_monochrome_graphic(image):
                return Foreground(graphic, box, GRAPHIC_DESCRIPTION, is_graphic=True)
            if cutout := remove_uniform_background(image, allow_uneven=background == "remove"):
                return Foreground(cutout, box, COLOR_KEY_DESCRIPTION)
        return Foreground(image, box, WHOLE_IMAGE_DESCRIPTION, is_unsegmented=True)

    def _extract_sharp_by_color(self, options: PreprocessOptions, target_size: Size) -> Foreground:
        """Like `_extract_by_color`, with every color, soft edges and the full resolution."""
        source, box, resolution = self._source, options.crop, max(target_size)
        background = options.background
        if self._has_usable_alpha(image := boxes.crop_image(self._image, box), target_size):
            image = sharp_cutout.read_subject(source, box, resolution)
            return Foreground(image, box, SOURCE_ALPHA_DESCRIPTION, uses_source_alpha=True)
        if background != "keep":
            is_graphic, allow_uneven = is_drawing(image), background == "remove"
            if is_graphic and (cutout := sharp_cutout.cut_out_drawing(source, options, resolution)):
                return Foreground(
                    *cutout, GRAPHIC_DESCRIPTION, is_graphic=True, applies_points=True
                )
            if cutout := sharp_cutout.cut_out_by_color(source, box, resolution, allow_uneven):
                return Foreground(*cutout, COLOR_KEY_DESCRIPTION)
        image = sharp_cutout.read_subject(source, box, resolution)
        return Foreground(image, box, WHOLE_IMAGE_DESCRIPTION, is_unsegmented=True)

    def _has_usable_alpha(self, region: Image.Image, target_size: Size) -> bool:
        """Return whether the alpha of `region`, a crop of the image, outlines the subject."""
        # The output of `--preview` has the target size.
        return not get_opaque_mask(region).all() and (
            region.size == target_size or has_silhouette(self._image)
        )

    def _extract_by_segmentation(
        self,
        segmenter: "SubjectSegmenter",
        instances: list["InstanceMask"],
        options: PreprocessOptions,
    ) -> Iterator[Foreground]:
        """Yield cutouts of `instances`. In a fixed frame, people are cropped to a bust."""
        preset = options.resolve_preset()
        is_sharp = preset.preprocessing.fits_frame
        union_mask = np.any([instance.mask for instance in instances], axis=0)
        head_circles = [
            heads.find_head(instance.mask) for instance in instances if instance.label == "person"
        ]
        person_count = len(head_circles)
        box = boxes.compute_bounding_box(union_mask, margin_fraction=0.02)
        description = f"{person_count} people" if person_count > 1 else f"the {instances[0].label}"
        if head_circles and not is_sharp:
            width, height = preset.target_size
            box = heads.compute_bust_box(head_circles, union_mask.shape, width / height)
            description = "a head and shoulders" if person_count == 1 else description
        if options.crop != FULL_IMAGE_BOX:
            box, description = options.crop, "the subject within the crop"
        face_luma = heads.measure_face_luma(self._image, head_circles, union_mask.shape, box)
        template = Foreground(
            self._image,
            box,
            description,
            frame_fraction=0.95,
            person_count=person_count,
            face_luma_percentiles=face_luma,
        )
        cut_out_mask = partial(
            sharp_cutout.cut_out_mask, self._source, box, max(preset.target_size)
        )
        cutouts = segmenter.generate_cutouts(
            instances, box, options.drop, cut_out_mask if is_sharp else None
        )
        return (replace(template, image=cutout) for cutout in cutouts)


def import_segmenter() -> type["SubjectSegmenter"]:
    """Import torch and transformers, which takes seconds. Raises NcaError if they are missing."""
    disable_openmp_spin_wait()
    raise_malloc_thresholds()
    with require_extra("train", "segmentation"), disable_gc():
        from nca_viewer.preprocess.segmentation import SubjectSegmenter
    return SubjectSegmenter


def _is_opaque_at(foreground: Foreground, point: Point) -> bool:
    return boxes.box_contains(foreground.box, point) and mask_contains(
        get_opaque_mask(foreground.image), boxes.to_box_coordinates(point, foreground.box)
    )


def _satisfies_points(foreground: Foreground, options: PreprocessOptions) -> bool:
    """Return whether `foreground` needs no segmentation for the points in `options`."""
    if not foreground.applies_points:
        return not (options.keep or options.drop)
    is_opaque = partial(_is_opaque_at, foreground)
    return all(map(is_opaque, options.keep)) and not any(map(is_opaque, options.drop))


def _check_points_excluded(foreground: Foreground, drop_points: Sequence[Point]) -> None:
    """Raise NcaError if `foreground` is opaque at any of `drop_points`."""
    for x, y in drop_points:
        if _is_opaque_at(foreground, (x, y)):
            raise NcaError(
                f"the `drop` point ({x:.2f}, {y:.2f}) could not be separated from the subject; "
                "crop or erase that region instead"
            )
