from queue import SimpleQueue
from threading import Event

import numpy as np
from PIL import Image

from nca_viewer import NcaError
from nca_viewer.preprocess.foreground import ForegroundExtractor
from nca_viewer.preprocess.options import PreprocessOptions
from nca_viewer.workers.preprocess import (
    PreprocessResult,
    RequestCompletion,
    serve_preprocess_requests,
)
from nca_viewer.workers.process import WorkerContext


def test_worker_previews_both_kinds_then_loads_once_and_completes_the_selected_kind_first(
    tmp_path, monkeypatch
):
    noise = np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8)
    Image.fromarray(noise).save(path := tmp_path / "photo.png")
    requests, events = SimpleQueue(), []
    later_requests = iter([(2, PreprocessOptions("image")), None])

    def record_load(*_):
        events.append("load")
        return NcaError("offline")

    def record_message(message):
        if isinstance(message, PreprocessResult):
            events.append(message.photo.kind)
        elif isinstance(message, RequestCompletion):
            events.append(f"{message.kind} done")
            if sum(event.endswith("done") for event in events) % 2 == 0:
                requests.put(next(later_requests))

    monkeypatch.setattr(ForegroundExtractor, "_load_segmenter", record_load)
    requests.put(str(path))
    requests.put((1, PreprocessOptions("portrait")))
    serve_preprocess_requests(WorkerContext(record_message, requests, Event()))
    assert events == [
        *("portrait", "image", "load", "portrait", "portrait done", "image", "image done"),
        *("image", "portrait", "image done", "portrait done"),
    ]
