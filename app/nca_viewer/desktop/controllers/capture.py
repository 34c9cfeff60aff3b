"""Saves screenshots, images, loops and states. Large renders run in a worker process."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nca_viewer.desktop.viewport.canvas import Canvas
from nca_viewer.desktop.workspace import Workspace
from nca_viewer.files import atomic_write, write_bytes
from nca_viewer.formats.encoding import encode_png
from nca_viewer.step_function.simulation import FunctionSimulation
from nca_viewer.views.renderer import to_image
from nca_viewer.workers.export import render_saved_state
from nca_viewer.workers.process import WorkerProcess

LOOP_SHAPES = {"Square": (1, 1), "Portrait": (9, 16), "Wide": (16, 9)}


class CaptureController:
    """The capture options, and the actions that capture the current state."""

    def __init__(self, workspace: Workspace, canvas: Canvas) -> None:
        self._workspace, self._player, self._canvas = workspace, workspace.player, canvas
        self.long_side = 1280  # In pixels, of an image or a loop.
        self.transparent = self.ansi = self.crops_to_subject = False
        self.background_color: str | None = None  # None selects the theme's.
        self._loop_future: Future[Path] | None = None

    @property
    def is_rendering_loop(self) -> bool:
        return self._loop_future is not None and not self._loop_future.done()

    def save_screenshot(self) -> None:
        """Save the canvas as a PNG, with its current zoom and panes."""
        with ExitStack() as stack:
            for pane in self._player.pane_group.panes:
                stack.enter_context(pane.hide_idle_damage())
            self._canvas.render_viewports()
            pixels = self._canvas.surface.read_pixels()
        self._submit_write(".png", lambda path: write_bytes(path, encode_png(to_image(pixels))))

    def save_image(self, suffix: str) -> None:
        """Save the active pane's whole grid or its subject, in format `suffix`."""
        if self.crops_to_subject:
            self._submit_render(suffix, None, frame="subject", ansi=self.ansi)
        else:
            grid_shape = self._player.simulation.renderer.image_size
            self._submit_render(suffix, grid_shape, frame="grid", ansi=self.ansi)

    def save_looping_animation(self, suffix: str, shape_name: str = "Square") -> None:
        """Save a loop of the active pane's subject. `shape_name` is a key of LOOP_SHAPES."""
        shape = LOOP_SHAPES[shape_name]
        self._loop_future = self._submit_render(suffix, shape, frame="subject", loop=True)
        self._workspace.notifications.post_message("Making the loop…")

    def copy_text(self, set_clipboard_text: Callable[[str], None]) -> None:
        """Render the active pane as text, and pass it to `set_clipboard_text`."""
        with self._player.pane_group.active_pane.hide_idle_damage():
            text = self._player.simulation.text(ansi=self.ansi, **asdict(self._player.style))
        set_clipboard_text(text)
        self._workspace.notifications.post_message("Copied the picture as text")

    def save_state(self) -> None:
        """Save the active pane's model and cell state, or a step function's array."""
        if isinstance(simulation := self._player.simulation, FunctionSimulation):
            self._submit_write(".npy", partial(_write_array, simulation.read_array()))
        else:
            self._workspace.autosave.save_state(self._player.pane_group.active_pane)

    def _submit_render(
        self, suffix: str, shape: tuple[float, float] | None, **render_options: Any
    ) -> Future[Path]:
        with self._player.pane_group.active_pane.hide_idle_damage():
            simulation, is_loop = self._player.simulation, render_options.get("loop")
            saved_state = simulation.get_saved_state() if is_loop else simulation.get_frame_state()
        style = replace(
            self._player.style, transparent=self.transparent, background_color=self.background_color
        )
        arguments = self.long_side, shape, render_options | asdict(style)
        return self._submit_write(
            suffix,
            lambda path: WorkerProcess(
                "the render worker", render_saved_state, saved_state, path, *arguments
            ).future.result(),
        )

    def _submit_write(self, suffix: str, write_file: Callable[[Path], object]) -> Future[Path]:
        return self._workspace.save_queue.submit_write(
            self._player.simulation.model.name, suffix, write_file
        )


def _write_array(array: np.ndarray, path: Path) -> None:
    with atomic_write(path) as file:
        np.save(file, array)
