"""Preprocesses an image, trains a model on it, and previews the weights in the player."""

import io
from concurrent.futures import wait
from dataclasses import replace
from functools import partial
from pathlib import Path

from nca_viewer.desktop.controllers.image_opener import ImageOpener
from nca_viewer.desktop.controllers.preprocess import PreprocessController
from nca_viewer.desktop.library.gallery import Gallery
from nca_viewer.desktop.workspace import Workspace
from nca_viewer.errors import NcaError, format_error
from nca_viewer.files import make_timestamped_path, save_fallback_copy
from nca_viewer.formats import native
from nca_viewer.formats.storage import load_model, save_model
from nca_viewer.model.model import Model
from nca_viewer.preprocess.options import PreprocessOptions
from nca_viewer.sources import LoadedSource
from nca_viewer.views.themes import find_legible_theme
from nca_viewer.workers.preprocess import DRAWING_KIND, PAIRED_KINDS
from nca_viewer.workers.process import WorkerProcess
from nca_viewer.workers.training import TrainingUpdate, serve_training_request

SHUTDOWN_TIMEOUT_SECONDS = 60


class TrainingController:
    """The workflow for one image: opening, editing, training and resuming."""

    def __init__(self, workspace: Workspace, gallery: Gallery) -> None:
        self._workspace, self._player, self._gallery = workspace, workspace.player, gallery
        self.opener = ImageOpener()
        self.requested_minutes: float | None = None
        self.preprocessor: PreprocessController | None = None
        self.worker: WorkerProcess[None] | None = None
        self.output_path: Path | None = None  # Set once training has begun.
        self.latest_update: TrainingUpdate | None = None
        self.psnr_history: list[float] = []  # One value for each update.
        self.loss_history: list[float] = []
        self._latest_model: Model | None = None
        self._standby_worker: WorkerProcess[None] | None = None

    @property
    def minutes(self) -> float:
        """The training budget: `requested_minutes`, or else the preset's default."""
        train_config = self.preprocessor and self.preprocessor.options.resolve_preset().training
        return self.requested_minutes or (train_config.minutes if train_config else 1)

    @property
    def is_open(self) -> bool:
        """Whether an image is open, at any stage."""
        return self.preprocessor is not None

    @property
    def is_editing(self) -> bool:
        """Whether an image is open and training has not started."""
        return self.is_open and not self.output_path

    @property
    def is_choosing_kind(self) -> bool:
        """Whether the panes show the image in each of `PAIRED_KINDS`."""
        kinds = tuple(simulation.model.kind for simulation in self._player.pane_group.simulations)
        return self.is_editing and kinds == PAIRED_KINDS

    @property
    def has_unapplied_edit(self) -> bool:
        """Whether the displayed image does not yet reflect the preprocessing options."""
        return self.is_editing and not (self.preprocessor and self.preprocessor.is_ready)

    @property
    def is_preparing(self) -> bool:
        """Whether a preprocessing request is pending."""
        return any(preprocessor.has_pending_request for preprocessor in self._get_preprocessors())

    @property
    def has_unread_results(self) -> bool:
        """Whether `poll_workers` has preprocessing results to display."""
        return any(preprocessor.has_unread_results for preprocessor in self._get_preprocessors())

    def open_image(self, path: str) -> None:
        """Start preprocessing `path`. The panes are unchanged until its first result arrives."""
        self.check_not_training()
        self._workspace.loader.cancel_request()
        options = (
            PreprocessOptions(self.preprocessor.options.kind)
            if self.preprocessor
            else PreprocessOptions()
        )
        self.opener.open_image(self._player.simulation.gpu, path, options)

    def select_kind(self, kind: str) -> None:
        """Make `kind` the one to train."""
        assert self.preprocessor is not None
        self.preprocessor.update_options(kind=kind)
        self._show_photos()

    def resume_editing(self) -> None:
        """Return from the trained model to the preprocessed image."""
        self._clear_progress()
        self._workspace.loader.cancel_request()
        self._show_photos()

    def start_training(self) -> None:
        """Train on the preprocessed image, or resume from the checkpoint at `output_path`."""
        is_resuming = bool(self.output_path and self.output_path.exists())
        assert self.preprocessor is not None
        model = (
            load_model(self.output_path)
            if self.output_path and is_resuming
            else self.preprocessor.get_final_photo()
        )
        self._workspace.loader.cancel_request()
        output_path = self.output_path or make_timestamped_path(
            self._workspace.output_directory, model.name, ".json"
        )
        self.worker = self._standby_worker or _start_training_worker()
        self._standby_worker = None
        self.worker.send_request((model, output_path, self.minutes, is_resuming))
        if self.is_choosing_kind:
            self._player.close_other_panes()
        self.output_path = output_path
        self._player.begin_training_preview()

    def stop_training(self) -> None:
        """Request that the worker save its best weights and exit."""
        if self.worker:
            self.worker.request_stop()

    def save_copy(self) -> None:
        """Save the latest weights to a new file."""
        model = self._latest_model or self._player.simulation.model
        self._workspace.save_queue.submit_write(model.name, ".json", partial(save_model, model))

    def poll_workers(self) -> None:
        """Process the workers' messages, and raise their errors. Call once per frame."""
        with self._player.simulation.gpu.make_current():
            if opened_preprocessor := self.opener.poll_result():
                self._show_opened_image(opened_preprocessor)
            if self.preprocessor and self.preprocessor.poll_results() and self.is_editing:
                self._show_photos()
        if self.is_editing and not (self.is_preparing or self._standby_worker):
            self._standby_worker = _start_training_worker()
        if not (self.is_preparing or self.worker):
            self.opener.ensure_standby_worker()
        if worker := self.worker:
            has_exited = worker.future.done()
            while worker.messages:
                if isinstance(message := worker.messages.popleft(), str):
                    self._workspace.notifications.post_message(message, is_error=True)
                else:
                    self._apply_update(message)
            if has_exited:
                self._finish_training(worker.future.exception())

    def check_not_training(self) -> None:
        """Raise `NcaError` if training is in progress."""
        if self.worker:
            raise NcaError(
                f"Training is in progress. Stop it first; its model is saved to {self.output_path}"
            )

    def close(self) -> None:
        """Close the image, and stop every worker."""
        self.close_image()
        self.opener.close()

    def close_image(self) -> None:
        """Close the image. A training worker is killed after `SHUTDOWN_TIMEOUT_SECONDS`."""
        self.stop_training()
        self.opener.cancel_opening()
        if self.preprocessor:
            self.preprocessor.close()
        if self._standby_worker:
            self._standby_worker.kill()
        if worker := self.worker:
            wait([worker.future], SHUTDOWN_TIMEOUT_SECONDS)
            worker.kill()
            wait([worker.future])
            with self._workspace.notifications.catch_errors():
                self.poll_workers()
        self.worker = self._standby_worker = self.preprocessor = None
        self._clear_progress()

    def _get_preprocessors(self) -> list[PreprocessController]:
        return list(filter(None, (self.opener.pending_preprocessor, self.preprocessor)))

    def _clear_progress(self) -> None:
        self.output_path = self.latest_update = self._latest_model = None
        self.psnr_history, self.loss_history = [], []

    def _show_opened_image(self, preprocessor: PreprocessController) -> None:
        self.close_image()
        self.preprocessor = preprocessor
        self._player.close_other_panes()
        self._show_photos()
        self._select_legible_theme()
        self._gallery.mark_opened(preprocessor.path)

    def _show_photos(self) -> None:
        """Show each previewed kind in a pane, and activate that of the selected kind."""
        player, panes = self._player, self._player.pane_group.panes
        if not (self.preprocessor and self.preprocessor.latest_result):
            return
        photos, selected_photo = self.preprocessor.photos, self.preprocessor.latest_result.photo
        if self.is_choosing_kind != (len(photos) > 1):
            player.close_other_panes()
        if len(photos) == 1:
            self._replace_all_panes(LoadedSource(photos))
            return
        for index, photo in enumerate(photos):
            if index == len(panes):
                player.add_pane(LoadedSource([photo]), style=replace(player.style, view=None))
            elif panes[index].simulation.model is not photo:
                player.select_pane(panes[index])
                player.replace_model(LoadedSource([photo]))
        player.select_pane(panes[photos.index(selected_photo)])

    def _select_legible_theme(self) -> None:
        """Switch between light and dark if the image has the color of the background."""
        model, theme_name = self._player.simulation.model, self._player.style.theme
        if not (model.kind == DRAWING_KIND and model.target):
            return
        if (legible_name := find_legible_theme(model.target, theme_name)) != theme_name:
            self._player.update_style(theme=legible_name)
            message = f"Switched to the {legible_name} theme, on which this picture shows better"
            self._workspace.notifications.post_message(message)

    def _apply_update(self, update: TrainingUpdate) -> None:
        self.latest_update = update
        self.psnr_history.append(update.metrics.psnr)
        if update.loss:  # The plot is logarithmic, and a first iteration can have a loss of 0.
            self.loss_history.append(update.loss)
        if model := update.latest_model:
            self._latest_model, loader = model, self._workspace.loader
            if not loader.is_busy:
                loader.request_load(lambda: LoadedSource([model]), self._preview_weights)

    def _preview_weights(self, loaded_source: LoadedSource) -> None:
        if self._player.simulation.model.is_static:
            self._replace_all_panes(loaded_source)
        else:
            self._player.swap_weights(loaded_source.model)

    def _apply_final_weights(self, loaded_source: LoadedSource) -> None:
        """Reset with the final weights, keeping any painting and the undo history."""
        self._preview_weights(loaded_source)
        self._player.reset_and_resume()

    def _replace_all_panes(self, loaded_source: LoadedSource) -> None:
        """Open `loaded_source` in every pane, since each may show a different view of it."""
        self._player.replace_model(loaded_source, all_panes=True)

    def _finish_training(self, error: BaseException | None) -> None:
        """Load the checkpoint. If the worker raised `error`, save a fallback copy and raise."""
        output_path, latest_model = self.output_path, self._latest_model
        self.worker = self._latest_model = None
        self._player.end_training_preview()
        if output_path and output_path.exists():
            self._workspace.loader.request_load(
                lambda: LoadedSource([load_model(output_path)]), self._apply_final_weights
            )
            self._gallery.mark_opened(str(output_path))
        elif not self.psnr_history:
            self.output_path = None
        if error is None:
            self._workspace.notifications.post_message(f"Saved {output_path}")
            return
        self.latest_update = None
        if latest_model:
            fallback_path = save_fallback_copy(
                io.BytesIO(native.encode_model(latest_model)),
                "unfinished.json",
                self._workspace.output_directory,
            )
            raise NcaError(f"{format_error(error)}. The newest weights are in {fallback_path}")
        raise error


def _start_training_worker() -> WorkerProcess[None]:
    return WorkerProcess("the training worker", serve_training_request)
