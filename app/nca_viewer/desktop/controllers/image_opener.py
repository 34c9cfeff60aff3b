"""Opens an image in the background, until it has previews that can replace the panes."""

from nca_viewer.desktop.controllers.preprocess import PreprocessController, start_standby_worker
from nca_viewer.engine.gl import GLContext
from nca_viewer.errors import NcaError
from nca_viewer.preprocess.options import PreprocessOptions
from nca_viewer.workers.process import WorkerProcess


class ImageOpener:
    """Holds the image that is being opened, and a standby worker for the next one.

    That worker saves seconds of imports but takes about 400 MB, so it needs `expect_image`.
    """

    def __init__(self) -> None:
        self.pending_preprocessor: PreprocessController | None = None
        self._standby_worker: WorkerProcess[None] | None = None
        self._expects_image = False

    def expect_image(self) -> None:
        """Enable the standby worker. Opening an image does so too."""
        self._expects_image = True

    def ensure_standby_worker(self) -> None:
        """Start the standby worker if it is enabled and absent. Call when the CPU is not needed."""
        if self._expects_image and not self._standby_worker:
            self._standby_worker = start_standby_worker()

    def open_image(self, gpu: GLContext, path: str, options: PreprocessOptions) -> None:
        """Start preprocessing `path`, instead of any image that is still being opened."""
        self.cancel_opening()
        self.expect_image()
        worker, self._standby_worker = self._standby_worker, None
        self.pending_preprocessor = PreprocessController(gpu, path, options, worker)

    def poll_result(self) -> PreprocessController | None:
        """Hand over the image once it has all its previews. Raises NcaError if opening fails."""
        if not (preprocessor := self.pending_preprocessor):
            return None
        self.pending_preprocessor = None
        try:
            preprocessor.poll_results()
        except NcaError:
            preprocessor.close()
            raise
        if preprocessor.has_all_previews:
            return preprocessor
        self.pending_preprocessor = preprocessor
        return None

    def cancel_opening(self) -> None:
        """Cancel an `open_image` call that has no result yet."""
        if self.pending_preprocessor:
            self.pending_preprocessor.close()
        self.pending_preprocessor = None

    def close(self) -> None:
        """Kill both workers."""
        self.cancel_opening()
        if self._standby_worker:
            self._standby_worker.kill()
        self._standby_worker, self._expects_image = None, False
