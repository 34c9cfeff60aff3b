"""Applies keys and mouse reports to the player."""

from blessed.keyboard import Keystroke

from nca_viewer.engine.state_textures import Point
from nca_viewer.model.settings import RANGES
from nca_viewer.session.player import Player
from nca_viewer.tui.canvas import Canvas

WIND_INCREMENT = 0.25
# (key, action) for the status line. In a narrow terminal, the earlier ones have priority.
HINTS = (
    ("q", "quit"),
    ("drag", "damage"),
    ("space", "pause"),
    ("r", "reset"),
    ("←/→", "wind"),
    ("v", "view"),
)


class Controls:
    """The key bindings, and the stroke in progress."""

    def __init__(self, player: Player, canvas: Canvas) -> None:
        self._player, self._canvas = player, canvas
        self._stroke_end: Point | None = None

    def handle_key(self, key: Keystroke) -> None:
        """Run the action of `key`, which may be a mouse report. An unbound key has no effect."""
        player = self._player
        match key.name if key.is_sequence else key.lower():
            case " ":
                player.toggle_pause()
            case ".":
                player.step_once()
            case "r":
                player.reset_and_resume()
            case "z":
                player.undo_edit()
            case "v":
                self._cycle_view()
            case "c":
                player.update_style(colored=not player.style.colored)
            case "p":
                player.cycle_photo_mode()
            case "KEY_LEFT":
                self._change_wind(-1)
            case "KEY_RIGHT":
                self._change_wind(1)
            case "MOUSE_LEFT":
                player.editor.begin_stroke()
                self._stroke_end = None
                self._extend_stroke(key)
            case "MOUSE_LEFT_MOTION" if self._stroke_end:
                self._extend_stroke(key)
            case "MOUSE_LEFT_RELEASED":
                self._stroke_end = None
            case "MOUSE_RIGHT":
                player.editor.plant_seed(self._canvas.character_to_cell(key.mouse_xy))

    def _extend_stroke(self, report: Keystroke) -> None:
        start, self._stroke_end = self._stroke_end, self._canvas.character_to_cell(report.mouse_xy)
        self._player.editor.extend_stroke(start, self._stroke_end)

    def _cycle_view(self) -> None:
        view_names = self._canvas.view_names
        next_index = (view_names.index(self._canvas.view_name) + 1) % len(view_names)
        self._player.update_style(view=view_names[next_index])

    def _change_wind(self, increment_count: int) -> None:
        """Round the wind to a multiple of `WIND_INCREMENT`, so that it can return to zero."""
        simulation, (minimum, maximum) = self._player.simulation, RANGES["wind"]
        wind = (round(simulation.wind / WIND_INCREMENT) + increment_count) * WIND_INCREMENT
        simulation.wind = min(max(wind, minimum), maximum)
