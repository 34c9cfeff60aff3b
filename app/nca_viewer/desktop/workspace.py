"""A `Player` together with its I/O: model loading, shader compilation, saving and notifications."""

from nca_viewer.desktop.capture.autosave import PaintingAutosave
from nca_viewer.desktop.capture.save_queue import SaveQueue
from nca_viewer.desktop.launch import LaunchOptions
from nca_viewer.desktop.notifications import NotificationQueue
from nca_viewer.engine.gl import GLContext
from nca_viewer.session.player import Player
from nca_viewer.sources import LoadedSource
from nca_viewer.views.style import Style
from nca_viewer.workers.model_loader import ModelLoader
from nca_viewer.workers.shader_precompiler import PrecompilerQueue


class Workspace:
    """The services that the controllers share. It needs an OpenGL context, but no window."""

    def __init__(
        self, options: LaunchOptions, source: LoadedSource, style: Style, gpu: GLContext
    ) -> None:
        """Open `source` in the first pane."""
        self.output_directory = options.output_directory
        self.notifications = NotificationQueue()
        self.save_queue = SaveQueue(self.output_directory, self.notifications)
        self.loader = ModelLoader(options.backend, source.model, source.resolve_grid(options.grid))
        self.player = Player(
            source, style, gpu, grid=options.grid, random_seed=options.seed, backend=options.backend
        )
        self.autosave = PaintingAutosave(self.player.pane_group, self.save_queue)
        self._precompilers = PrecompilerQueue()

    def advance_frame(self, frame_seconds: float) -> None:
        """Deliver completed loads and saves, then advance the player by one frame."""
        with self.notifications.catch_errors():
            self.loader.deliver_result()
        self.save_queue.report_results()
        player = self.player
        self._precompilers.set_simulations(player.pane_group.simulations)
        player.advance_frame(frame_seconds)
        # A training preview replaces its weights before a specialized shader would be used.
        if player.is_running and not player.is_training_preview:
            self._precompilers.poll_compilation(frame_seconds)

    def close(self) -> None:
        """Stop the workers, autosave any painting, and wait for pending writes."""
        self._precompilers.set_simulations([])
        self.loader.close()
        with self.notifications.catch_errors():
            self.autosave.close()
        self.save_queue.close()
