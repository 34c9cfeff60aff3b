"""The worker job that segments and frames an image. It keeps the networks between requests."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from nca_viewer.errors import NcaError, format_error
from nca_viewer.model.model import Photo
from nca_viewer.preprocess.options import Box, PreprocessOptions
from nca_viewer.workers.process import WorkerContext

if TYPE_CHECKING:
    from nca_viewer.preprocess.foreground import ForegroundExtractor

MAX_PREVIEW_SIDE = 1024
PHOTO_KIND, DRAWING_KIND = PAIRED_KINDS = "portrait", "image"  # They are previewed side by side.


@dataclass(frozen=True)
class SourcePreview:
    """The first message: the whole image, and which of `PAIRED_KINDS` suits it."""

    image: Image.Image
    suggested_kind: str


@dataclass(frozen=True)
class PreprocessResult:
    """A provisional or final training target, with a preview of its foreground."""

    photo: Photo
    foreground: Image.Image
    box: Box  # The foreground's bounds, as fractions of the source image.
    description: str  # Names what was selected as the foreground.


@dataclass(frozen=True)
class RequestCompletion:
    """The message that follows a request's last result for `kind`."""

    request_id: int
    kind: str
    error: str | None


def get_previewed_kinds(kind: str) -> tuple[str, ...]:
    """Return the kinds for which a request for `kind` gets results."""
    return PAIRED_KINDS if kind in PAIRED_KINDS else (kind,)


def preload_and_serve_requests(context: WorkerContext) -> None:
    """As `serve_preprocess_requests`, but first import what segmentation needs."""
    from nca_viewer.preprocess.foreground import import_segmenter

    with suppress(NcaError):  # An image that needs segmentation reports a missing dependency.
        import_segmenter()
    serve_preprocess_requests(context)


def serve_preprocess_requests(context: WorkerContext) -> None:
    """Receive an image's path, send a `SourcePreview`, then serve `(request_id, options)` requests.

    Each previewed kind gets zero or more `PreprocessResult` messages, and then a
    `RequestCompletion`. A request is abandoned as soon as there is a newer one.
    """
    from nca_viewer.preprocess.drawings import is_drawing
    from nca_viewer.preprocess.foreground import ForegroundExtractor
    from nca_viewer.preprocess.image_reader import downscale_image
    from nca_viewer.preprocess.input_image import InputImage

    if (path := context.requests.get()) is None:
        return
    source = InputImage(path, context.send_message)
    suggested_kind = DRAWING_KIND if is_drawing(source.image) else PHOTO_KIND
    preview = downscale_image(source.image, MAX_PREVIEW_SIDE)
    context.send_message(SourcePreview(preview, suggested_kind))
    extractor = ForegroundExtractor(source, context.send_message)
    while request := context.requests.get():
        if not context.requests.empty():
            continue
        request_id, options = request
        kinds = dict.fromkeys([options.kind, *get_previewed_kinds(options.kind)])
        generators = [
            _generate_messages(extractor, request_id, replace(options, kind=kind), Path(path).stem)
            for kind in kinds
        ]
        # Every kind has a provisional result before the networks load. Then the selected kind
        # completes first, since the user is waiting for it.
        for message in chain(map(next, generators), *generators):
            context.send_message(message)
            if not context.requests.empty():
                break


def _generate_messages(
    extractor: "ForegroundExtractor", request_id: int, options: PreprocessOptions, name: str
) -> Iterator[PreprocessResult | RequestCompletion]:
    from nca_viewer.preprocess.image_reader import downscale_image
    from nca_viewer.preprocess.target import build_photo

    try:
        for foreground in extractor.iterate_foregrounds(options):
            photo = build_photo(foreground, options, name)
            preview = downscale_image(foreground.image, MAX_PREVIEW_SIDE)
            yield PreprocessResult(photo, preview, foreground.box, foreground.description)
    except NcaError as error:
        yield RequestCompletion(request_id, options.kind, format_error(error))
    else:
        yield RequestCompletion(request_id, options.kind, None)
