"""A rectangle in imgui's coordinates."""

from collections.abc import Sequence
from typing import NamedTuple

from imgui_bundle import imgui

from nca_viewer.engine.state_textures import Point

TILE_GAP = 1


class Rect(NamedTuple):
    """A rectangle on screen, in imgui units."""

    left: float
    top: float
    width: float
    height: float

    @property
    def corners(self) -> tuple[Point, Point]:
        return (self.left, self.top), (self.left + self.width, self.top + self.height)

    @property
    def center(self) -> Point:
        return self.left + self.width / 2, self.top + self.height / 2

    @property
    def is_hovered(self) -> bool:
        return imgui.is_window_hovered() and imgui.is_mouse_hovering_rect(*self.corners)

    def get_tile(self, shape: Sequence[int], row: int, column: int = 0) -> "Rect":
        """Return one tile of this rectangle divided into `shape`: (rows, columns)."""
        width, height = self.width / shape[1], self.height / shape[0]
        left, top = self.left + column * width, self.top + row * height
        return Rect(left, top, width - TILE_GAP, height - TILE_GAP)
