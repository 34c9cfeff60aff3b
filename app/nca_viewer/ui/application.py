"""The window's components, and the commands that involve several of them."""

from functools import partial
from pathlib import Path

from nca_viewer.desktop.capture.recorder import Recorder
from nca_viewer.desktop.controllers.capture import CaptureController
from nca_viewer.desktop.controllers.training import TrainingController
from nca_viewer.desktop.controllers.web_export import WebExportController
from nca_viewer.desktop.library.entry import GalleryEntry
from nca_viewer.desktop.library.gallery import Gallery
from nca_viewer.desktop.library.thumbnails import ThumbnailCache
from nca_viewer.desktop.viewport.canvas import Canvas
from nca_viewer.desktop.workspace import Workspace
from nca_viewer.errors import NcaError
from nca_viewer.formats.bundled import EXPERIMENT_NAMES
from nca_viewer.formats.file_types import detect_file_type
from nca_viewer.model.rule import Size
from nca_viewer.session.comparisons import compare_models
from nca_viewer.session.pane_state import PaneState
from nca_viewer.sources import LoadedSource, load_source
from nca_viewer.ui.pointer import PointerHandler
from nca_viewer.ui.window import Window


class Application:
    """The root object that panels and key bindings act on."""

    def __init__(self, window: Window, workspace: Workspace) -> None:
        self.window, self.workspace = window, workspace
        self.player = player = workspace.player
        self.notifications = workspace.notifications
        self.canvas = Canvas(window.gpu, player.pane_group)
        self.pointer = PointerHandler(window, self.canvas, player, self.select_pane)
        self.captures = CaptureController(workspace, self.canvas)
        self.recorder = Recorder(player, self.canvas, workspace.save_queue)
        self.web_export = WebExportController(workspace)
        self.gallery = Gallery(workspace.output_directory)
        self.thumbnails = ThumbnailCache(window.gpu, window.scale * window.pixel_ratio)
        self.training = TrainingController(workspace, self.gallery)
        # If set, the next model opened is merged into the active one.
        self.is_selecting_pair = False
        self.shows_sidebar, self.shows_help = True, False

    @property
    def is_comparing(self) -> bool:
        """Whether the user has opened several panes."""
        return self.player.pane_group.is_comparison and not self.training.is_choosing_kind

    def open_source(self, source: str, model_index: int | None = None) -> None:
        """Start loading a bundled name, or the path of a model, state, image or directory."""
        is_image = detect_file_type(source) == "image"
        self.check_can_open(replaces_all_panes=is_image)
        self.gallery.move_cursor(None)
        if is_image:
            self.training.open_image(source)
        else:
            self.training.opener.cancel_opening()
            status_text = f"Opening {Path(source).name}"
            self.workspace.loader.request_file(
                source, model_index, partial(self._apply_loaded_source, source), status_text
            )

    def open_entry(self, entry: GalleryEntry) -> None:
        """Open a gallery entry, immediately if its file is cached and its shader is compiled."""
        self.check_can_open()
        if not (loaded_source := self.gallery.get_cached_source(entry)):
            self.open_source(entry.source, entry.model_index)
            return
        current_entry, loader = self.gallery.current_entry, self.workspace.loader
        self.gallery.move_cursor(None)
        self.training.opener.cancel_opening()
        is_same_file = current_entry and current_entry.source == entry.source
        grid = self.player.simulation.grid if is_same_file else None
        on_loaded = partial(self._apply_loaded_source, entry.source, grid=grid)
        if loader.is_compiled(loaded_source, grid):
            loader.cancel_request()
            on_loaded(loaded_source)
        else:
            loader.request_load(lambda: loaded_source, on_loaded, f"Opening {entry.title}")

    def check_can_open(self, replaces_all_panes: bool = False) -> None:
        """Raise `NcaError` if opening would interrupt training, or close a step function."""
        self.training.check_not_training()
        pane_group = self.player.pane_group
        for pane in pane_group.panes if replaces_all_panes else [pane_group.active_pane]:
            if (model := pane.simulation.model).is_function:
                raise NcaError(
                    f"That would close {model.name}, which only its script can open. "
                    "To compare it with a model, pass both to show."
                )

    def open_adjacent_entry(self, offset: int) -> None:
        """Open the gallery entry `offset` positions from the cursor."""
        if entry := self.gallery.get_entry_at_offset(offset):
            self.open_entry(entry)
            self.gallery.move_cursor(entry)

    def open_experiments(self) -> None:
        """Start loading the growing, persistent and regenerating models into three panes."""

        def open_panes(first_source: LoadedSource) -> None:
            sources = [first_source, *map(load_source, EXPERIMENT_NAMES[1:])]
            compare_models(self.player, sources)
            self.training.close_image()
            self.canvas.reset_camera()
            panes = self.player.pane_group.panes
            for name, source, pane in zip(EXPERIMENT_NAMES, sources, panes, strict=True):
                self.register_source(name, source, pane)

        self.check_can_open(replaces_all_panes=True)
        self.training.opener.cancel_opening()
        # They share one rule, so the shader that the loader compiles serves all three.
        self.workspace.loader.request_file(
            EXPERIMENT_NAMES[0], None, open_panes, "Opening the three experiments"
        )

    def poll_library(self) -> None:
        """Collect the gallery's background work, and report the files that a scan skipped."""
        is_cpu_needed = self.training.worker or self.training.is_preparing
        self.thumbnails.poll_requests(can_render=not is_cpu_needed)
        if summary := self.gallery.poll_scan():
            self.notifications.post_message(summary, is_error=True)

    def _apply_loaded_source(
        self, source: str, loaded_source: LoadedSource, grid: Size | None = None
    ) -> None:
        if self.is_selecting_pair:
            self.is_selecting_pair = False
            self.player.pair_with_texture(loaded_source.model)
            return
        if self.training.is_choosing_kind:
            self.player.close_other_panes()
        self.player.replace_model(loaded_source, grid)
        self.training.close_image()
        self.register_source(source, loaded_source, self.player.pane_group.active_pane)

    def register_source(self, source: str, loaded_source: LoadedSource, pane: PaneState) -> None:
        """Record in the gallery that `pane` now displays `source`."""
        self.gallery.mark_opened(source, loaded_source)
        if entry := self.gallery.current_entry:
            pane.set_model_reference(entry.source, entry.model_index)
        if pane is not self.player.pane_group.active_pane:
            self._sync_with_active_pane()

    def select_pane(self, index: int) -> None:
        """Activate the pane at `index`, if there is one."""
        pane_group = self.player.pane_group
        if index < len(pane_group.panes) and pane_group.panes[index] is not pane_group.active_pane:
            self.player.select_pane(pane_group.panes[index])
            if self.training.is_choosing_kind:
                self.training.select_kind(self.player.simulation.model.kind)
            self._sync_with_active_pane()

    def close_pane(self) -> None:
        """Close the active pane, unless it is the only one."""
        self.player.close_active_pane()
        self._sync_with_active_pane()

    def toggle_comparison(self) -> None:
        """Duplicate the only pane, or close all but the active one."""
        is_comparing = self.is_comparing
        self.player.close_other_panes()
        if not is_comparing:
            self.player.duplicate_pane()
            choices = "view" if self.player.simulation.model.is_function else "model, wind or view"
            self.notifications.post_message(f"Give pane B another {choices}")

    def undo_edit(self) -> None:
        """Cancel a pending load, or else revert the latest edit or model replacement."""
        player = self.player
        if self.workspace.loader.status_text:
            self.workspace.loader.cancel_request()
            self.gallery.move_cursor(self.gallery.current_entry)
            return
        next_undo = player.history.get_next_undo()
        if next_undo and next_undo.layout and self.training.is_open:
            raise NcaError(
                "Undo would close the image that is open for training. Open a model first."
            )
        if player.undo_edit():
            self._sync_with_active_pane()

    def _sync_with_active_pane(self) -> None:
        self.is_selecting_pair = False
        if not self.training.is_open:
            self.workspace.loader.cancel_request()  # The pending load targeted another pane.
            reference = self.player.pane_group.active_pane.model_reference
            self.gallery.select_entry(GalleryEntry(*reference) if reference else None)

    def toggle_sidebar(self) -> None:
        """Show or hide the sidebar."""
        self.shows_sidebar = not self.shows_sidebar

    def toggle_help(self) -> None:
        """Show or hide the list of key bindings."""
        self.shows_help = not self.shows_help

    def save_without_display(self) -> None:
        """Complete the writes that need no window or OpenGL. Workers complete their own writes."""
        self.recorder.stop_recording()
        with self.notifications.catch_errors():
            self.workspace.autosave.save_copies()
        self.workspace.save_queue.close()

    def close(self) -> None:
        """Stop the workers, and wait for pending writes."""
        self.recorder.stop_recording()
        self.web_export.close()
        self.training.close()
        self.gallery.close()
        self.thumbnails.close()
        self.workspace.close()
