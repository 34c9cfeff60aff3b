"""The registry of presets, one for each `kind`. To add one, write a module and list it here."""

from nca_viewer.errors import get_option
from nca_viewer.model.model import ModelSpec
from nca_viewer.presets.image import IMAGE
from nca_viewer.presets.lawn import LAWN
from nca_viewer.presets.moss import MOSS
from nca_viewer.presets.pixels import PIXELS
from nca_viewer.presets.portrait import PORTRAIT
from nca_viewer.presets.preset import GROWTH_STEPS, TILED_GROWTH_STEPS, Preset
from nca_viewer.presets.sprite import SPRITE
from nca_viewer.presets.texture import TEXTURE

PRESETS = {preset.name: preset for preset in (PORTRAIT, IMAGE, MOSS, SPRITE, PIXELS, TEXTURE, LAWN)}


def get_preset(model: ModelSpec) -> Preset:
    """Look up the preset named by `model.kind`."""
    return get_option("kind", model.kind, PRESETS)


def can_rotate(model: ModelSpec) -> bool:
    """Return whether `model` grows at any angle. An imported model (no target) is assumed to."""
    preset = get_preset(model)
    return (
        preset.display.supports_rotation
        and any(filter_.is_gradient for filter_ in model.rule.filters)
        and (preset.is_texture or model.target is None or model.rule.filters == preset.rule.filters)
    )


def get_growth_steps(model: ModelSpec) -> int:
    """Return the number of steps that `model` needs to grow fully from its seed cells."""
    return TILED_GROWTH_STEPS if model.tiled else GROWTH_STEPS


def get_brush_radius(model: ModelSpec) -> float:
    """Return the default brush radius in cells: the preset's, or more on a wide grid."""
    return max(get_preset(model).display.brush_radius, round(min(model.grid[0] / 20, 8), 1))
