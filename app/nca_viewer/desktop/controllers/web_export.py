"""The state of the web export dialog: title prompt, export in progress, and result."""

from concurrent.futures import Future, wait
from dataclasses import asdict, replace
from pathlib import Path

import click

from nca_viewer.desktop.workspace import Workspace
from nca_viewer.errors import NcaError
from nca_viewer.files import find_unused_stem
from nca_viewer.views.registry import VIEWS
from nca_viewer.workers.export import WEB_SUFFIXES, WebExportResult, export_shader, export_web_page
from nca_viewer.workers.process import WorkerProcess


class WebExportController:
    """Exports the active pane as a web page and a script, or as a Shadertoy shader."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._player = workspace, workspace.player
        self.title: str | None = None  # Set while the dialog prompts for it.
        self.future: Future[WebExportResult] | None = None
        self.result: WebExportResult | None = None

    @property
    def is_dialog_open(self) -> bool:
        return self.title is not None or bool(self.future or self.result)

    def open_dialog(self) -> None:
        """Prompt for a title, unless an export is in progress."""
        if not self.future:
            self.title, self.result = self._player.simulation.model.name, None

    def close_dialog(self) -> None:
        """Dismiss the title prompt or the result."""
        self.title = self.result = None

    def start_export(self) -> None:
        """Export under `title` in a worker process, since it takes seconds."""
        simulation, style = self._player.simulation, self._player.style
        title = self._validate_title()
        style_options = asdict(style) | {"view": style.view if style.view in VIEWS else None}
        path_stem = find_unused_stem(self._workspace.output_directory, title, WEB_SUFFIXES)
        # A page holds no channels, so its poster must not either.
        model, settings = simulation.model, replace(simulation.settings, held_channels=())
        painted_state = simulation.state if model.pair_names else None
        arguments = model, settings, painted_state, path_stem, title, style_options
        self.future = WorkerProcess("the web export worker", export_web_page, *arguments).future
        self.title = None

    def start_shader_export(self) -> None:
        """Save a Shadertoy shader under `title`, in a worker process."""
        simulation, style = self._player.simulation, self._player.style
        title = self._validate_title()
        model, settings = simulation.model, simulation.settings

        def write_shader(path: Path) -> None:
            arguments = model, settings, path, title, style
            WorkerProcess("the shader export worker", export_shader, *arguments).future.result()

        self._workspace.save_queue.submit_write(title, ".glsl", write_shader)
        self._workspace.notifications.post_message("Making the shader…")
        self.title = None

    def _validate_title(self) -> str:
        """Return `title`, or else the model's name. Raise if the model cannot be exported."""
        model = self._player.simulation.model
        if model.is_function:  # Its pane may be selected while the dialog is open.
            raise NcaError(f"{model.name} is a Python function, which a page cannot run")
        return (self.title or "").strip() or model.name

    def open_page(self) -> None:
        """Open the exported page in the default browser."""
        if self.result:
            _launch_default_application(self.result.page_path)

    def open_directory(self) -> None:
        """Open the exported page's directory in the file manager."""
        if self.result:
            _launch_default_application(self.result.page_path.parent)

    def poll_export(self) -> None:
        """Collect a completed export, and post its result."""
        if self.future and self.future.done():
            future, self.future = self.future, None
            with self._workspace.notifications.catch_errors():
                self.result = future.result()
                self._workspace.notifications.post_message(f"Saved {self.result.page_path}")

    def close(self) -> None:
        """Wait for an export in progress, and post its result."""
        wait([self.future] if self.future else [])
        self.poll_export()


def _launch_default_application(path: Path) -> None:
    if click.launch(str(path)):
        raise NcaError(f"no default application can open {path}")
