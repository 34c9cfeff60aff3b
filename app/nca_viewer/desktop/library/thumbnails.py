"""The gallery's thumbnail textures. Reading runs on a thread, and rendering in a worker process."""

from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import moderngl
import numpy as np
from PIL import Image

from nca_viewer.desktop.library.entry import GalleryEntry
from nca_viewer.desktop.library.thumbnail_files import read_thumbnail
from nca_viewer.desktop.library.thumbnail_renderer import serve_thumbnails
from nca_viewer.engine.gl import GLContext
from nca_viewer.formats.bundled import BUNDLED_NAMES
from nca_viewer.formats.directory import is_slow_to_read
from nca_viewer.workers.process import WorkerProcess

MAX_CACHED_TEXTURES = 256  # At most 28 MB.
MAX_READS_PER_FRAME = 12  # Each ends with a texture upload on the main thread.

Status = Literal["unread", "unrendered", "done"]
ReadResults = list[tuple[GalleryEntry, Image.Image | None]]


@dataclass
class _Thumbnail:
    modified_time: int  # Of the file that `status` refers to.
    texture: moderngl.Texture | None  # An outdated texture stays until its replacement is done.
    status: Status = "unread"


class ThumbnailCache:
    """A least-recently-used cache of textures. Its methods require a current OpenGL context."""

    def __init__(self, gpu: GLContext, content_scale: float = 2) -> None:
        """`content_scale` is the display's pixels per layout unit. Thumbnails are sized for 2."""
        self._gpu = gpu
        # imgui's sampler ignores mipmaps, so a texture of twice the tile's size would alias.
        self._reduction_factor = 2 if content_scale < 1.25 else 1
        self._thumbnails: OrderedDict[GalleryEntry, _Thumbnail] = OrderedDict()
        # This frame's requests that are not done, each with its sort key.
        self._requests: dict[GalleryEntry, tuple[bool, bool]] = {}
        self._read_executor = ThreadPoolExecutor(1)
        self._pending_read: Future[ReadResults] | None = None
        self._worker: WorkerProcess[None] | None = None
        self._worker_queue: list[GalleryEntry] = []  # What remains of the worker's latest request.

    @property
    def is_busy(self) -> bool:
        return bool(self._pending_read or self._worker_queue or self._requests)

    @property
    def texture_count(self) -> int:
        return sum(thumbnail.texture is not None for thumbnail in self._thumbnails.values())

    def request_texture(
        self, entry: GalleryEntry, is_visible: bool = True
    ) -> moderngl.Texture | None:
        """Return the thumbnail of `entry`, or None if it is not ready or its file is invalid.

        Repeat the call in every frame that needs it. Visible tiles have priority, and among
        them the files that are quick to read.
        """
        thumbnail = self._thumbnails.get(entry)
        if not thumbnail or thumbnail.modified_time != entry.modified_time:
            thumbnail = _Thumbnail(entry.modified_time, thumbnail.texture if thumbnail else None)
            self._thumbnails[entry] = thumbnail
            if entry.source in BUNDLED_NAMES:  # The window's first frame shows these.
                self._store_image(entry, read_thumbnail(entry), status_if_missing="done")
        self._thumbnails.move_to_end(entry)
        if thumbnail.status != "done":
            self._requests[entry] = not is_visible, is_slow_to_read(entry.source)
        return thumbnail.texture

    def poll_requests(self, can_render: bool) -> None:
        """Upload finished thumbnails, and schedule the requested ones. Call once per frame."""
        self._collect_results()
        if not self._pending_read and (entries := self._get_requests("unread")):
            self._pending_read = self._read_executor.submit(
                _read_thumbnails, entries[:MAX_READS_PER_FRAME]
            )
        entries = self._get_requests("unrendered") if can_render else []
        if entries != self._worker_queue:
            self._worker = self._worker or WorkerProcess("the thumbnail renderer", serve_thumbnails)
            self._worker.send_request(list(entries))
            self._worker_queue = entries
        self._requests = {}
        while len(self._thumbnails) > MAX_CACHED_TEXTURES:
            self._thumbnails.popitem(last=False)

    def close(self) -> None:
        """Kill the worker, and stop the reading thread."""
        self._read_executor.shutdown(wait=False)
        if self._worker:
            self._worker.kill()

    def _get_requests(self, status: Status) -> list[GalleryEntry]:
        entries = sorted(self._requests, key=self._requests.__getitem__)
        return [entry for entry in entries if self._thumbnails[entry].status == status]

    def _collect_results(self) -> None:
        if (read := self._pending_read) and read.done():
            self._pending_read = None
            for entry, image in read.result():
                self._store_image(entry, image, status_if_missing="unrendered")
        if not (worker := self._worker):
            return
        has_exited = worker.future.done()
        while worker.messages:
            entry, image = worker.messages.popleft()
            self._store_image(entry, image, status_if_missing="done")
            self._worker_queue = [other for other in self._worker_queue if other != entry]
        if has_exited:
            if worker.future.exception() and self._worker_queue:  # Do not retry its last entry.
                self._store_image(self._worker_queue[0], None, status_if_missing="done")
            self._worker, self._worker_queue = None, []

    def _store_image(
        self, entry: GalleryEntry, image: Image.Image | None, status_if_missing: Status
    ) -> None:
        thumbnail = self._thumbnails.get(entry)
        if not thumbnail or thumbnail.modified_time != entry.modified_time:
            return  # It was evicted or its file changed in the meantime.
        thumbnail.status = "done" if image else status_if_missing
        if image:
            image = image.reduce(self._reduction_factor)
            thumbnail.texture = self._gpu.create_texture(image.size, "f1", np.asarray(image))
            thumbnail.texture.filter = moderngl.LINEAR, moderngl.LINEAR


def _read_thumbnails(entries: list[GalleryEntry]) -> ReadResults:
    return [(entry, read_thumbnail(entry)) for entry in entries]
