"""The window's main loop."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial

from nca_viewer import limits
from nca_viewer.desktop.launch import LaunchOptions, Preferences
from nca_viewer.desktop.library.recent_files import has_recent_image
from nca_viewer.desktop.notifications import Notification
from nca_viewer.desktop.workspace import Workspace
from nca_viewer.engine.headless import set_preferred_renderer
from nca_viewer.formats.file_types import detect_file_type
from nca_viewer.session.scheduler import MAX_FRAME_SECONDS
from nca_viewer.signals import intercept_signals
from nca_viewer.sources import LoadedSource
from nca_viewer.ui import imgui_style
from nca_viewer.ui.application import Application
from nca_viewer.ui.cell_drawer import CellDrawer
from nca_viewer.ui.keys import handle_keys
from nca_viewer.ui.overlays import draw_overlays
from nca_viewer.ui.photo_editor import EDITOR_HEIGHT_FRACTION, draw_photo_editor
from nca_viewer.ui.sidebar import Sidebar
from nca_viewer.ui.widgets import recover_imgui_state
from nca_viewer.ui.window import Window
from nca_viewer.ui.x11 import handle_display_loss
from nca_viewer.views.style import Style

FRAME_SECONDS = 1 / 60
# Tooltips and imgui's layout need further frames after an input event.
REDRAW_AFTER_INPUT_SECONDS = 0.7
IDLE_TIMEOUT_SECONDS = 0.2
# Weights in training are never specialized, and their detail matters more than the frame rate.
TRAINING_DECODE_FACTOR = 6


class MainLoop:
    """Draws frames at a limited rate, and blocks on input while nothing changes."""

    def __init__(self, app: Application) -> None:
        self.app, self._sidebar = app, Sidebar(app)
        self._cell_drawer = CellDrawer(app.window, app.player)
        self._applied_style: tuple[str, float] | None = None
        self._last_frame_time = self._last_activity_time = time.perf_counter()
        self._drawn_notification: Notification | None = None

    def run(self) -> None:
        """Iterate until the window is requested to close."""
        while not self.app.window.should_close:
            self.run_iteration()

    def run_iteration(self) -> None:
        """Draw a frame when it is due. If idle, wait `IDLE_TIMEOUT_SECONDS` for input instead."""
        app, player = self.app, self.app.player
        is_active = (
            player.is_running
            or player.is_busy
            or app.canvas.has_draft
            or app.training.has_unread_results
            or time.perf_counter() - self._last_activity_time < REDRAW_AFTER_INPUT_SECONDS
        )
        if is_active and app.window.is_visible:
            # Halve the frame rate during training, to leave it CPU time.
            interval_seconds = FRAME_SECONDS * (2 if app.training.worker else 1)
            time.sleep(max(self._last_frame_time + interval_seconds - time.perf_counter(), 0))
        elif app.window.wait_for_input(IDLE_TIMEOUT_SECONDS):
            self._last_activity_time = self._last_frame_time = time.perf_counter()
        elif not self._has_background_activity():
            return
        with app.notifications.catch_errors():
            app.training.poll_workers()
        if app.window.is_visible:
            self.draw_frame()

    def draw_frame(self) -> None:
        """Process input, advance the simulations, and draw the canvas and widgets."""
        app, player, window = self.app, self.app.player, self.app.window
        current_time = time.perf_counter()
        frame_seconds = min(current_time - self._last_frame_time, MAX_FRAME_SECONDS)
        self._last_frame_time = current_time
        if self._applied_style != (style_key := (player.style.theme, window.scale)):
            imgui_style.apply_theme(*style_key)
            self._applied_style = style_key

        with window.open_frame():
            if window.had_input() or app.workspace.loader.is_busy:
                self._last_activity_time = current_time
            self._run_stage(self._update_layout)
            self._run_stage(app.pointer.handle_events)
            while window.dropped_paths:
                self._run_stage(partial(app.open_source, window.dropped_paths.pop(0)))
            if not app.pointer.is_brush_down:
                self._run_stage(app.workspace.autosave.sync_paintings)
            self._run_stage(
                partial(self._advance_and_render_frame, frame_seconds), on_error=player.pause
            )
            self._run_stage(partial(app.canvas.present_surface, window.framebuffer_size[1]))
            self._run_stage(app.recorder.capture_frame)
            self._run_stage(app.web_export.poll_export)
            self._run_stage(app.poll_library)
            canvas_width, canvas_height = (
                side / window.pixel_ratio for side in app.canvas.surface.size
            )
            if app.training.is_editing:
                self._run_stage(
                    partial(draw_photo_editor, app.training, canvas_height, canvas_width)
                )
            elif player.inspector.is_open:
                self._run_stage(partial(self._cell_drawer.draw, canvas_height, canvas_width))
            if app.shows_sidebar:
                self._run_stage(partial(self._sidebar.draw_panels, canvas_width))
            self._run_stage(partial(draw_overlays, app))
            self._run_stage(partial(handle_keys, app))
        # imgui needs two frames to size a notification.
        if self._drawn_notification != app.notifications.current:
            self._drawn_notification = app.notifications.current
            self._last_activity_time = time.perf_counter()

    def _run_stage(
        self, stage: Callable[[], None], on_error: Callable[[], None] = lambda: None
    ) -> None:
        """Run one stage of a frame. An exception is reported, and later stages still run."""
        with self.app.notifications.catch_errors(on_error), recover_imgui_state():
            stage()

    def _advance_and_render_frame(self, frame_seconds: float) -> None:
        self.app.workspace.advance_frame(frame_seconds)
        self._update_layout()
        self.app.canvas.render_viewports(
            allow_draft=self.app.recorder.elapsed_seconds is None,
            budget_factor=TRAINING_DECODE_FACTOR if self.app.training.worker else 1,
        )

    def _update_layout(self) -> None:
        app, (width, height) = self.app, self.app.window.framebuffer_size
        sidebar_width = round(self._sidebar.width * app.window.pixel_ratio) * app.shows_sidebar
        if app.training.is_editing:
            app.player.inspector.set_open(False)  # The photo editor takes its space.
            dock_height = round(height * EDITOR_HEIGHT_FRACTION)
        else:
            dock_height = round(self._cell_drawer.height * app.window.pixel_ratio)
        canvas_size = max(width - sidebar_width, 1), max(height - dock_height, 1)
        app.canvas.update_layout(
            canvas_size,
            is_single_row=app.training.is_choosing_kind,
            reveals_pinned_cell=app.player.inspector.is_open,
        )

    def _has_background_activity(self) -> bool:
        """Return whether the display can change without input, so each idle timeout redraws."""
        app = self.app
        has_new_notification = self._drawn_notification != app.notifications.current
        is_recording = app.recorder.elapsed_seconds is not None
        is_saving = is_recording or app.web_export.future or app.workspace.save_queue.is_busy
        return bool(
            has_new_notification
            or is_saving
            or app.workspace.loader.is_busy
            or app.training.has_unread_results
            or app.thumbnails.is_busy
            or app.gallery.is_scanning
            or app.training.worker
            or self._sidebar.has_open_dialog
        )


def run_window(options: LaunchOptions) -> list[int]:
    """Run the window with `options` until it closes, and return the signals that closed it."""
    preferences = Preferences.read_file()
    theme = options.theme or preferences.theme
    style = Style(None, theme, options.settle, show_wind=options.show_wind, decode=options.decode)
    styles = [
        replace(style, view=options.get_pane_value(options.views, index))
        for index in range(limits.MAX_PANES)
    ]
    sources = options.open_sources()
    with closing(Window(preferences.size)) as window:
        set_preferred_renderer(window.gpu.renderer_name)
        app = Application(window, Workspace(options, sources[0], styles[0], window.gpu))
        with (
            intercept_signals(window.request_close) as received_signals,
            handle_display_loss(app.save_without_display),
            closing(app),
        ):
            _open_panes(app, options, sources, styles)
            if not app.player.pane_group.active_pane.is_from_script and has_recent_image():
                app.training.opener.expect_image()
            MainLoop(app).run()
            Preferences(app.player.style.theme, window.windowed_size).write_file()
            window.hide()
    return received_signals


def _open_panes(
    app: Application, options: LaunchOptions, sources: list[LoadedSource], styles: list[Style]
) -> None:
    """Add a pane for each of `sources` after the first, and apply `options` to all."""
    player = app.player
    for index, (source, loaded_source) in enumerate(zip(options.models, sources, strict=True)):
        if index:
            player.add_pane(loaded_source, options.grid, styles[index])
        pane = player.pane_group.panes[index]
        if (wind := options.get_pane_value(options.winds, index)) is not None:
            pane.simulation.wind = wind
        if not isinstance(source, str):
            pane.mark_from_script()
        elif len(sources) == 1 and detect_file_type(source) == "image":
            app.open_source(source)
        elif not options.get_rule_path(source):  # The gallery reopens by path alone.
            app.register_source(source, loaded_source, pane)
