"""The transform from image coordinates to screen coordinates."""

import math
from dataclasses import dataclass

from nca_viewer.engine.state_textures import Point
from nca_viewer.model.rule import Size

Region = tuple[float, float, float, float]  # (left, top, width, height)

# The largest relative change of scale that is accepted for an integer dot pitch. It is larger for a
# pitch of one pixel, since a slightly larger pitch can only be rendered blurred.
MAX_SNAP_FRACTION, MAX_ONE_PIXEL_SNAP_FRACTION = 0.15, 0.3


@dataclass(frozen=True)
class Camera:
    """A uniform scale followed by a translation."""

    origin: Point  # The image's top left corner, in screen pixels.
    scale: float  # Screen pixels per image pixel.

    @classmethod
    def fit_region(
        cls, region: Region, screen_size: Size, *, cover: bool = False, snap_increment: float = 0
    ) -> "Camera":
        """Return a camera that centres `region`, in image pixels, on the screen.

        The region fits inside the screen, or fills it if `cover`. The scale snaps to a multiple of
        `snap_increment` if one is within `MAX_SNAP_FRACTION` or `MAX_ONE_PIXEL_SNAP_FRACTION`.
        """
        left, top, width, height = region
        scale = (max if cover else min)(screen_size[0] / width, screen_size[1] / height)
        if snap_increment:
            snapped_scale = (math.ceil if cover else math.floor)(
                scale / snap_increment
            ) * snap_increment
            is_one_pixel = snapped_scale == snap_increment < scale
            tolerance = MAX_ONE_PIXEL_SNAP_FRACTION if is_one_pixel else MAX_SNAP_FRACTION
            scale = snapped_scale if abs(snapped_scale - scale) <= tolerance * scale else scale
        x = screen_size[0] / 2 - (left + width / 2) * scale
        y = screen_size[1] / 2 - (top + height / 2) * scale
        return cls((round(x), round(y)), scale)

    def screen_to_cell(self, point: Point, dots_per_cell: Size) -> Point:
        """Convert screen pixels to cell coordinates, in which cell centres are integers."""
        return (
            (point[0] - self.origin[0]) / (self.scale * dots_per_cell[0]) - 0.5,
            (point[1] - self.origin[1]) / (self.scale * dots_per_cell[1]) - 0.5,
        )

    def cell_to_screen(self, cell: Point, dots_per_cell: Size) -> Point:
        """Convert cell coordinates to screen pixels."""
        return (
            self.origin[0] + (cell[0] + 0.5) * self.scale * dots_per_cell[0],
            self.origin[1] + (cell[1] + 0.5) * self.scale * dots_per_cell[1],
        )

    def compose(self, outer_camera: "Camera") -> "Camera":
        """Return the transform that applies this camera and then `outer_camera`."""
        return self.zoom(outer_camera.scale, (0, 0)).translate(outer_camera.origin)

    def zoom(self, factor: float, pivot: Point) -> "Camera":
        """Return a camera scaled by `factor` about `pivot`, which is in screen pixels."""
        x, y = (pivot[axis] + (self.origin[axis] - pivot[axis]) * factor for axis in (0, 1))
        return Camera((x, y), self.scale * factor)

    def snap_to_pixels(self) -> "Camera":
        """Return a camera whose origin is rounded to whole screen pixels."""
        return Camera((round(self.origin[0]), round(self.origin[1])), self.scale)

    def translate(self, offset: Point) -> "Camera":
        """Return a camera moved by `offset` screen pixels."""
        return Camera((self.origin[0] + offset[0], self.origin[1] + offset[1]), self.scale)
