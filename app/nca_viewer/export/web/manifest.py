"""The manifest: the data about a model and its style that the modules in assets/host/ read."""

from dataclasses import replace
from typing import Any

import numpy as np

from nca_viewer.engine.automaton import Automaton
from nca_viewer.engine.settling import FADE_STEPS, SETTLE_INTERVAL_STEPS
from nca_viewer.engine.shaders import MARGIN
from nca_viewer.engine.state_textures import TILE_SIZE
from nca_viewer.engine.update_network import get_update_network, pack_position_weights
from nca_viewer.export.subject import find_pixel_bounds, find_visible_cells
from nca_viewer.export.web.decoder import describe_decoder
from nca_viewer.export.web.encoding import (
    encode_bits,
    encode_image,
    encode_table,
)
from nca_viewer.export.web.posters import encode_posters
from nca_viewer.export.web.shaders import describe_shaders, get_view_pass_names
from nca_viewer.model.model import Model
from nca_viewer.model.rule import Mask
from nca_viewer.presets import get_brush_radius, get_preset
from nca_viewer.presets.preset import (
    DEFAULT_STEP_RATE,
    GROWTH_STEPS,
    IDLE_DAMAGE_DELAY_SECONDS,
    IDLE_DAMAGE_INTERVAL_SECONDS,
    INTACT_ALIVE_FRACTION_RANGE,
    RESEED_TIMEOUT_STEPS,
)
from nca_viewer.presets.reseeding import (
    MAX_DISPLACEMENT,
    STABLE_FRACTION,
    compute_centroid,
    get_reseed_strategy,
)
from nca_viewer.views.atlas import compute_glyph_shapes, render_glyph_atlas
from nca_viewer.views.camera import MAX_SNAP_FRACTION
from nca_viewer.views.decoded_lattice import get_dot_pitch
from nca_viewer.views.marks import get_style_uniforms
from nca_viewer.views.registry import VIEWS
from nca_viewer.views.renderer import Renderer
from nca_viewer.views.style import Style
from nca_viewer.views.themes import THEMES, get_theme_pair
from nca_viewer.views.wind import (
    PARTICLE_COUNT,
    PARTICLE_SIZE_FRACTION,
    PARTICLE_SIZE_RANGE,
    PIXEL_HIGHLIGHT,
)

PADDING_FRACTION, MIN_PADDING_PIXELS = 0.02, 4  # Around the subject.
NATURAL_WIDTH_RANGE = 256, 720  # CSS pixels.
IDLE_POSITION_COUNT = 12
THEME_UNIFORMS = "foreground_color", "tones", "is_light_theme", "accent_color"

Manifest = dict[str, Any]


def build_manifest(automaton: Automaton, renderer: Renderer, style: Style) -> Manifest:
    """Return the JSON-serializable manifest for `automaton` after growth, rendered in `style`."""
    model, has_settling = automaton.model, style.settle and automaton.settling is not None
    assert isinstance(model, Model)
    view_name, has_decoder = style.get_view_name(model), bool(model.rule.decoder)
    # Each character view needs a font atlas, so only the selected one is included.
    view_names = [
        name for name in VIEWS if VIEWS[name].site_type != "characters" or name == view_name
    ]
    settling_config = {"intervalSteps": SETTLE_INTERVAL_STEPS, "fadeSteps": FADE_STEPS}
    alive_mask = model.rule.get_alive_mask(automaton.state)
    visible_mask = alive_mask & find_visible_cells(automaton, renderer, style)
    framing = _describe_framing(model, renderer, visible_mask)
    return {
        **_describe_automaton(automaton, model),
        **framing,
        **_describe_style(model, style),
        **_encode_images(model, renderer, style, has_settling, max(framing["frame"][2:])),
        **describe_shaders(model.rule, view_names, has_settling, automaton.alignment == "uniform"),
        "hasPoster": get_preset(model).display.exports_poster,
        "growthSteps": GROWTH_STEPS,
        "settling": settling_config if has_settling else None,
        "reseeding": _describe_reseeding(automaton, alive_mask),
        "idleDamage": _describe_idle_damage(automaton, visible_mask),
        "view": view_name,
        "views": {name: _describe_view(name, has_decoder) for name in view_names},
        "decoder": describe_decoder(model, automaton.grid, style.decode) if has_decoder else None,
    }


def _describe_automaton(automaton: Automaton, model: Model) -> Manifest:
    rule, network = model.rule, get_update_network(model.rule)
    position_weights = pack_position_weights(model, automaton.uniforms["rotation_vector"])
    return {
        "grid": automaton.grid,
        "dotsPerCell": rule.layout.pixels_per_cell,
        "margin": MARGIN,
        "tileSize": TILE_SIZE,
        "channelCount": rule.channels,
        "unitCounts": network.unit_counts,
        "noise": rule.noise,
        "fireRate": automaton.fire_rate,
        "rate": DEFAULT_STEP_RATE,
        "hasAliveMask": rule.alive_mask,
        "wind": automaton.wind,
        "uniforms": {name: automaton.uniforms[name] for name in ("rotation_vector", "alignment")},
        "seedPositions": model.get_seed_positions(automaton.grid),
        "seedCell": rule.make_seed_cell().tolist(),
        "brushRadius": get_brush_radius(model),
        "frequencies": rule.frequencies,
        "sideMask": encode_bits(automaton.state[..., -1] > 0.5) if model.pair_names else None,
        "positionWeights": encode_table(position_weights) if position_weights.size else None,
        "weights": encode_table(network.pack_table(model.layers)),
    }


def _describe_view(view_name: str, has_decoder: bool) -> Manifest:
    view = VIEWS[view_name]
    description: Manifest = {
        "siteType": view.site_type,
        "glowStrength": view.glow_strength,
        "passes": get_view_pass_names(view_name, is_decoded=False),
    }
    if has_decoder:
        description["decodedPasses"] = get_view_pass_names(view_name, is_decoded=True)
        description["minDecodedPitch"] = get_dot_pitch(view, viewport_size=(1, 1))
    return description


def _describe_reseeding(automaton: Automaton, alive_mask: Mask) -> Manifest:
    return {
        "strategy": get_reseed_strategy(automaton.model, automaton.grid),
        "intervalSteps": RESEED_TIMEOUT_STEPS,
        "stableFraction": STABLE_FRACTION,
        "countRange": INTACT_ALIVE_FRACTION_RANGE,
        "maxDisplacement": MAX_DISPLACEMENT,
        "expectedCount": int(alive_mask.sum()),
        "expectedCentroid": compute_centroid(alive_mask),
    }


def _describe_idle_damage(automaton: Automaton, visible_mask: Mask) -> Manifest:
    shuffled_positions = np.random.default_rng(0).permutation(np.argwhere(visible_mask)[:, ::-1])
    return {
        "isEnabled": automaton.settling is not None,
        "initialDelaySeconds": IDLE_DAMAGE_DELAY_SECONDS,
        "delayRangeSeconds": IDLE_DAMAGE_INTERVAL_SECONDS,
        "radius": get_preset(automaton.model).display.idle_damage_radius,
        "positions": shuffled_positions[:IDLE_POSITION_COUNT].tolist(),
    }


def _describe_framing(model: Model, renderer: Renderer, visible_mask: Mask) -> Manifest:
    """`frame` is the (left, top, width, height) of the image that the element shows."""
    image_size = np.array(renderer.image_size)
    min_corner, max_corner = 0 * image_size, image_size
    if visible_mask.any() and not model.fills_grid:
        min_corner, max_corner = find_pixel_bounds(model, visible_mask)
        padding = max(round(PADDING_FRACTION * max(max_corner - min_corner)), MIN_PADDING_PIXELS)
        min_corner = np.maximum(min_corner - padding, 0)
        max_corner = np.minimum(max_corner + padding, image_size)
    lattice = renderer.get_lattice("braille")
    is_cropped_at_bottom = min_corner[1] > 0 and max_corner[1] == image_size[1]
    return {
        "imageSize": renderer.image_size,
        "frame": [*min_corner.tolist(), *(max_corner - min_corner).tolist()],
        "anchor": [0.5, 1 if is_cropped_at_bottom and get_preset(model).display.settles else 0.5],
        "naturalWidth": int(
            np.clip(2 * lattice.dots_per_pixel * (max_corner - min_corner)[0], *NATURAL_WIDTH_RANGE)
        ),
        "isTexture": model.fills_grid,
        "dotsPerPixel": lattice.dots_per_pixel,
        "characterWidth": lattice.character_width,
        "minFillFraction": 1 if model.fills_grid else 1 - MAX_SNAP_FRACTION,
    }


def _describe_style(model: Model, style: Style) -> Manifest:
    uniforms = get_style_uniforms(replace(style, transparent=True), model)
    return {
        "windStyle": {
            "isEnabled": style.show_wind,
            "particleCount": PARTICLE_COUNT,
            "particleSizeFraction": PARTICLE_SIZE_FRACTION,
            "particleSizeRange": PARTICLE_SIZE_RANGE,
            "pixelHighlight": PIXEL_HIGHLIGHT,
        },
        "style": {name: value for name, value in uniforms.items() if name not in THEME_UNIFORMS},
        "themeByScheme": get_theme_pair(style.theme),
        "themes": {
            name: {
                "isLight": theme.is_light,
                "background": theme.background,
                "foreground": theme.foreground,
                "accent": theme.accent,
                "tones": theme.tones or model.palette,
            }
            for name, theme in THEMES.items()
        },
    }


def _encode_images(
    model: Model, renderer: Renderer, style: Style, has_settling: bool, frame_side: int
) -> Manifest:
    """Encode the posters, if the preset has them, and a character view's assets."""
    view = VIEWS[style.get_view_name(model)]
    images = {}
    if get_preset(model).display.exports_poster:
        images = encode_posters(model, renderer, style, has_settling, frame_side)
    if view.site_type != "characters":
        return {"encodedImages": images}
    glyphs = view.glyphs or style.ramp
    images["atlas"] = encode_image(render_glyph_atlas(glyphs))
    return {"encodedImages": images, "glyphShapes": encode_table(compute_glyph_shapes(glyphs))}
