"""Builds models from third-party weights, whose files have no kind, grid or seed cells."""

from dataclasses import replace
from typing import Any

from nca_viewer import limits
from nca_viewer.errors import NcaError, check_range
from nca_viewer.model.model import Model, ModelSpec
from nca_viewer.model.rule import Rule
from nca_viewer.model.weights import Layers
from nca_viewer.presets.preset import Preset
from nca_viewer.presets.sprite import CLASSIC_RULE, SPRITE
from nca_viewer.presets.texture import TEXTURE, make_texture_filters

GRAY_PALETTE = ("#30302e", "#86867f", "#e2e2d8")


def make_model_spec(name: str, rule: Rule) -> ModelSpec:
    """Return a sprite if `rule` has an alive mask, and otherwise a texture."""
    return (SPRITE if rule.alive_mask else TEXTURE).make_spec(name, rule)


def make_growing_model(name: str, layers: Layers, **rule_fields: Any) -> Model:
    """Return a sprite model with `layers` and the Growing NCA rule, but for `rule_fields`."""
    rule_fields = {"filters": CLASSIC_RULE.filters} | rule_fields
    return _make_model(SPRITE, name, layers, min_channels=4, **rule_fields)


def make_texture_model(name: str, layers: Layers, **rule_fields: Any) -> Model:
    """Return a texture model with `layers`. `rule_fields` override fields of its `Rule`."""
    # The default filters are those of Google's texture notebook.
    rule_fields = {"filters": make_texture_filters(1), "decoder": None} | rule_fields
    return replace(
        _make_model(TEXTURE, name, layers, min_channels=3, **rule_fields), palette=GRAY_PALETTE
    )


def _make_model(
    preset: Preset, name: str, layers: Layers, min_channels: int, **rule_fields: Any
) -> Model:
    hidden_size, input_size = layers[0].matrix.codes.shape
    channel_count = len(layers[1].matrix.codes)
    check_range("the number of channels", channel_count, min_channels, limits.MAX_CHANNELS)
    model = preset.make_model(name, layers, channels=channel_count, **rule_fields)
    if input_size != model.rule.input_size:
        raise NcaError(
            f"the network is {input_size} → {hidden_size} → {channel_count}, but the rule for "
            f"this format has {model.rule.input_size} inputs"
        )
    return model
