"""Sends the user's segmentation and framing options to a worker, and collects its results."""

from concurrent.futures import wait
from dataclasses import replace
from typing import Any

import moderngl
import numpy as np
from PIL import Image

from nca_viewer.engine.gl import GLContext
from nca_viewer.errors import NcaError, format_error
from nca_viewer.hub import remove_partial_downloads
from nca_viewer.model.model import Photo
from nca_viewer.model.rule import Size
from nca_viewer.preprocess.options import FULL_IMAGE_BOX, Point, PreprocessOptions
from nca_viewer.workers.preprocess import (
    PAIRED_KINDS,
    PreprocessResult,
    RequestCompletion,
    SourcePreview,
    get_previewed_kinds,
    preload_and_serve_requests,
    serve_preprocess_requests,
)
from nca_viewer.workers.process import WorkerProcess

# A click within this distance of a point, as a fraction of the image size, removes it.
POINT_HIT_RADIUS = 0.025
DOWNLOAD_PREFIX = "Downloading"  # Identifies the hub's progress messages.
WORKER_NAME = "the preprocessing worker"
UNEXPECTED_EXIT_MESSAGE = f"{WORKER_NAME} stopped unexpectedly"


def start_standby_worker() -> WorkerProcess[None]:
    """Start a worker for a later `PreprocessController`. It does its slow imports meanwhile."""
    return WorkerProcess(WORKER_NAME, preload_and_serve_requests)


class PreprocessController:
    """The editing state of one image. Its methods require a current OpenGL context."""

    def __init__(
        self,
        gpu: GLContext,
        path: str,
        options: PreprocessOptions,
        standby_worker: WorkerProcess[None] | None = None,
    ) -> None:
        """Start preprocessing the image at `path` with `options`, in `standby_worker` or a new one.

        A kind in `PAIRED_KINDS` is replaced by the one that suits the image.
        """
        self.options, self._gpu, self.path = options, gpu, path
        self.source_image: Image.Image | None = None
        self._textures: dict[str, tuple[Image.Image, moderngl.Texture]] = {}
        self._results: dict[str, PreprocessResult] = {}  # By kind.
        self._errors: dict[str, str | None] = {}  # Has the kinds whose request is complete.
        self.messages: list[str] = []  # Progress messages and warnings from the worker.
        self._request_id = 0  # The first request follows the worker's `SourcePreview`.
        self._start_worker(standby_worker)

    @property
    def latest_result(self) -> PreprocessResult | None:
        """The result for `options.kind`. It is provisional or stale, unless `is_ready`."""
        return self._results.get(self.options.kind)

    @property
    def photos(self) -> list[Photo]:
        """The latest target of each previewed kind that has one."""
        kinds = get_previewed_kinds(self.options.kind)
        return [self._results[kind].photo for kind in kinds if kind in self._results]

    @property
    def has_all_previews(self) -> bool:
        """Whether every previewed kind has a result or an error."""
        return {*self._results, *self._errors} >= {*get_previewed_kinds(self.options.kind)}

    @property
    def has_pending_request(self) -> bool:
        """Whether any previewed kind lacks its final result."""
        return not self._errors.keys() >= {*get_previewed_kinds(self.options.kind)}

    @property
    def has_unread_results(self) -> bool:
        """Whether `poll_results` has a message, or an unexpected exit, to process."""
        has_failed = self._worker.future.done() and self.has_pending_request
        return bool(self._worker.messages) or has_failed

    @property
    def is_busy(self) -> bool:
        """Whether `options.kind` lacks its final result."""
        return self.options.kind not in self._errors

    @property
    def error(self) -> str | None:
        """Why `options` could not be applied."""
        return self._errors.get(self.options.kind)

    @property
    def is_ready(self) -> bool:
        """Whether `latest_result` is the final result for `options`."""
        return not self.is_busy and self.error is None

    def get_final_photo(self) -> Photo:
        """Return the training target.

        Raises `NcaError` unless `is_ready`: any other result may retain pixels that the user
        removed.
        """
        if not (self.is_ready and self.latest_result):
            raise NcaError(f"The image is not ready: {self.error or 'it is being prepared'}")
        return self.latest_result.photo

    def update_options(self, **changes: Any) -> None:
        """Change `PreprocessOptions` fields, and request a new result unless there is one."""
        if changes.get("background") in ("plain", "keep"):
            changes |= {"keep": (), "drop": ()}
        previous_options, self.options = self.options, replace(self.options, **changes)
        is_previewed = self.options.kind in get_previewed_kinds(previous_options.kind)
        if is_previewed and changes.keys() == {"kind"}:
            return
        if self._worker.future.done():
            self._start_worker()
        self._send_request()

    def retry_request(self) -> None:
        """Repeat the request in a new worker, which also retries a failed download."""
        self.close()
        self._start_worker()
        self._send_request()

    def toggle_point(self, point: Point, is_foreground: bool) -> None:
        """Remove the prompt points near `point`, or add it if there are none.

        `point` is in fractions of the image. `is_foreground` adds it to `keep`, and otherwise to
        `drop`.
        """
        options = self.options
        keep_points, drop_points = (
            tuple(
                existing_point
                for existing_point in points
                if np.hypot(*np.subtract(existing_point, point)) > POINT_HIT_RADIUS
            )
            for points in (options.keep, options.drop)
        )
        if (keep_points, drop_points) == (options.keep, options.drop):
            keep_points, drop_points = (
                keep_points + (point,) * is_foreground,
                drop_points + (point,) * (not is_foreground),
            )
        background = options.background if options.background == "remove" else "auto"
        self.update_options(keep=keep_points, drop=drop_points, background=background)

    def reset_selection(self) -> None:
        """Remove every prompt point and the crop."""
        self.update_options(keep=(), drop=(), crop=FULL_IMAGE_BOX)

    def poll_results(self) -> bool:
        """Return whether there is a new result. Raises the error for `options`, if there is one."""
        has_new_result, has_exited = False, self._worker.future.done()
        while self._worker.messages and not has_new_result:
            match self._worker.messages.popleft():
                case SourcePreview(image, suggested_kind):
                    self.source_image = image
                    if not self._request_id:
                        if self.options.kind in PAIRED_KINDS:
                            self.options = replace(self.options, kind=suggested_kind)
                        self._send_request()
                case PreprocessResult(photo) as result:
                    self._results[photo.kind], has_new_result = result, True
                case RequestCompletion(request_id, kind, error):
                    if request_id == self._request_id:
                        self._errors[kind] = error
                        if error and kind == self.options.kind:
                            raise NcaError(error)
                case message:
                    self.messages.append(message)
        if has_exited and self.has_pending_request and not has_new_result:
            exception = self._worker.future.exception()
            is_expected = isinstance(exception, NcaError)
            error = (
                format_error(exception) if exception and is_expected else UNEXPECTED_EXIT_MESSAGE
            )
            self._errors = (
                dict.fromkeys(get_previewed_kinds(self.options.kind), error) | self._errors
            )
            raise exception or NcaError(UNEXPECTED_EXIT_MESSAGE)
        return has_new_result

    def get_texture(self, name: str, image: Image.Image, size: Size) -> moderngl.Texture:
        """Return `image` resampled to `size`, since imgui's sampler ignores mipmaps.

        The latest texture is cached for each `name`.
        """
        cached_image, texture = self._textures.get(name, (None, None))
        if not texture or cached_image is not image or texture.size != size:
            pixels = np.asarray(image.resize(size, Image.Resampling.BICUBIC))
            texture = self._gpu.create_texture(size, "f1", pixels)
            self._textures[name] = image, texture
        return texture

    def close(self) -> None:
        """Kill the worker, and remove any partial downloads."""
        self._worker.kill()
        messages = [*self.messages, *self._worker.messages.copy()]
        if any(isinstance(text, str) and text.startswith(DOWNLOAD_PREFIX) for text in messages):
            wait([self._worker.future])  # Its file locks are released when it exits.
            for model_name in (self.options.detector, self.options.segmenter):
                remove_partial_downloads(model_name)

    def _start_worker(self, worker: WorkerProcess[None] | None = None) -> None:
        if worker is None or worker.future.done():
            worker = WorkerProcess(WORKER_NAME, serve_preprocess_requests)
        self._worker, self.messages = worker, []
        worker.send_request(self.path)

    def _send_request(self) -> None:
        self._request_id += 1
        self._errors = {}
        self._worker.send_request((self._request_id, self.options))
