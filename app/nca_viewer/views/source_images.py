"""Selects and renders the image that a view samples: the cells', the decoder's or the target."""

from nca_viewer.engine.automaton import Automaton
from nca_viewer.model.model import Model
from nca_viewer.model.rule import Size
from nca_viewer.views.camera import Camera
from nca_viewer.views.decoded_image import DecodedImage, DecodeOptions
from nca_viewer.views.decoded_lattice import make_decoded_lattice, make_pixel_lattice
from nca_viewer.views.marks import SourceImage
from nca_viewer.views.registry import VIEWS, Lattice, View
from nca_viewer.views.state_image import StateImage
from nca_viewer.views.style import Style
from nca_viewer.views.target_image import TargetImage

MAX_DEFAULT_SIDE = 4096  # In pixels, of an output whose size is not specified.


class SourceImages:
    """The images of one automaton, whose GL context must be current."""

    def __init__(self, automaton: Automaton, is_animation: bool) -> None:
        self._automaton, model = automaton, automaton.model
        self.state_image = StateImage(automaton, is_animation)
        has_decoder = isinstance(model, Model) and model.rule.decoder
        self.decoded_image = DecodedImage(automaton) if has_decoder else None
        has_fine_target = automaton.target_texture and model.target_scale > 1
        self._target_image = TargetImage() if has_fine_target else None

    def is_decoded(self, style: Style, view_name: str) -> bool:
        """Return whether `view_name` samples an image that is finer than the cells' own pixels."""
        return bool(self._select_fine_image(style)) and view_name in VIEWS

    def get_decoded_scale(self, max_side: int = MAX_DEFAULT_SIDE) -> int:
        """Return the pixels per cell of training, reduced to fit the grid in `max_side` pixels."""
        model = self._automaton.model
        scale = model.rule.decoder.pixels_per_cell if model.rule.decoder else model.target_scale
        return min(scale, max(max_side // max(self.state_image.size), 1))

    def render_cells(self, style: Style) -> SourceImage:
        """Return the cells' own pixels, for the whole grid."""
        texture = self.state_image.render_texture(self._automaton, style)
        return SourceImage(texture, self.state_image.settle_texture)

    def render_decoded(
        self,
        style: Style,
        view: View,
        camera: Camera,
        size: Size,
        dot_pitch: int,
        options: DecodeOptions,
    ) -> tuple[Lattice, SourceImage]:
        """Return the sites that `camera` shows in a viewport of `size`, and their finer image."""
        fine_image = self._select_fine_image(style)
        assert fine_image
        lattice, crop = make_decoded_lattice(view, self._automaton.grid, camera, size, dot_pitch)
        texture, crop = fine_image.render_texture(self._automaton, crop, options)
        image = SourceImage(texture, None, True, crop.box[:2], crop.pixels_per_cell)
        return make_pixel_lattice(crop) if view.site_type == "pixels" else lattice, image

    def _select_fine_image(self, style: Style) -> DecodedImage | TargetImage | None:
        """Return the image that `style` shows instead of the cells' own pixels, if any."""
        automaton = self._automaton
        if automaton.model.is_static or (style.shows == "photo" and automaton.target_texture):
            return self._target_image
        shows_cells = style.shows == "cells" or not automaton.target_texture
        return self.decoded_image if style.decode and shows_cells else None
