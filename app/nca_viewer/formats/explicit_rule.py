"""Builds a model from a user's own rule, and a state dict with arbitrary keys."""

import logging
from dataclasses import replace

import numpy as np
from msgspec import structs

from nca_viewer.errors import NcaError, sanitize_text
from nca_viewer.formats import torch_native
from nca_viewer.formats.encoding import make_float_layer
from nca_viewer.formats.first_layer import merge_perception
from nca_viewer.formats.model_factory import make_model_spec
from nca_viewer.formats.rule_file import Conventions, RuleDescription
from nca_viewer.formats.tensor_chain import LinearMap, find_linear_maps, split_decoder
from nca_viewer.formats.torch_file import StateDict
from nca_viewer.model.model import Model
from nca_viewer.model.network import NetworkSpec
from nca_viewer.model.rule import Rule
from nca_viewer.model.weights import Layers

# Those of `to_torch`, and of the weights in a model.
NATIVE_CONVENTIONS = Conventions("blocks", 1, "position_first")
# A wrong value of these fields gives a wrong step, and no tensor's shape reveals it.
UNVERIFIABLE_FIELDS = ("activation", "edge", "alive_mask", "fire_rate")

logger = logging.getLogger(__name__)


def decode_checkpoint(state_dict: StateDict, name: str, description: RuleDescription) -> Model:
    """Return the model for a state dict that cannot be checked, and log the rule's defaults."""
    rule, conventions = description.rule, description.conventions
    if torch_native.matches_format(state_dict):
        conventions = fill_conventions(conventions, NATIVE_CONVENTIONS)
    model = make_model_spec(name, rule).with_layers(
        read_update_layers(state_dict, rule, conventions),
        read_decoder_layers(state_dict, rule, conventions),
    )
    if omitted_keys := [key for key in UNVERIFIABLE_FIELDS if key in description.omitted_keys]:
        defaults = ", ".join(f"{key} = {str(getattr(rule, key)).lower()}" for key in omitted_keys)
        logger.warning("the rule file for %s has the defaults %s", sanitize_text(name), defaults)
    return model


def fill_conventions(conventions: Conventions, defaults: Conventions) -> Conventions:
    """Return `conventions`, with the value in `defaults` for each that is not stated."""
    stated = {key: value for key, value in structs.asdict(conventions).items() if value is not None}
    return structs.replace(defaults, **stated)


def read_update_layers(state_dict: StateDict, rule: Rule, conventions: Conventions) -> Layers:
    """Return the update network. Raise if a tensor belongs to neither it nor the decoder."""
    linear_maps, unused_keys = find_linear_maps(state_dict, conventions.ignored_tensors)
    if unused_keys:
        raise NcaError(
            f"the state dict has tensors that are not a layer's weight or bias, and may change the "
            f"step: {', '.join(unused_keys):.200}; list them in ignored_tensors if they do not, or "
            "pass the module itself to from_torch"
        )
    if rule.decoder_network:
        linear_maps, _ = split_decoder(linear_maps, rule.decoder_network.layer_shapes)
    linear_maps = merge_perception(rule, linear_maps, conventions.input_order)
    return _make_layers(linear_maps, rule.update_network, conventions)


def read_decoder_layers(state_dict: StateDict, rule: Rule, conventions: Conventions) -> Layers:
    """Return the decoder, or no layers if the rule has none."""
    if not (rule.decoder and (spec := rule.decoder_network)):
        return ()
    linear_maps, _ = find_linear_maps(state_dict, conventions.ignored_tensors)
    _, (first, *later_maps) = split_decoder(linear_maps, spec.layer_shapes)
    if rule.decoder.position_size and conventions.decoder_inputs is None:
        raise NcaError(
            "the tensors do not determine the order of the decoder's inputs; set decoder_inputs "
            'to "position_first" or "position_last"'
        )
    if conventions.decoder_inputs == "position_last":
        first = replace(first, weights=np.roll(first.weights, rule.decoder.position_size, axis=1))
    return _make_layers([first, *later_maps], spec, conventions)


def _make_layers(
    linear_maps: list[LinearMap], spec: NetworkSpec, conventions: Conventions
) -> Layers:
    """Validate `linear_maps`, and fold each sine layer's frequency into its weights."""
    hidden_count = len(linear_maps) - 1
    frequencies = conventions.sine_frequency if spec.activation == "sine" else 1
    if frequencies is None:
        raise NcaError(
            "the tensors do not determine ω in a layer sin(ω·(Wx + b)); set sine_frequency, such "
            "as 1, or SIREN's 30"
        )
    if not isinstance(frequencies, tuple):
        frequencies = (frequencies,) * hidden_count
    if len(frequencies) != hidden_count:
        raise NcaError(f"sine_frequency must have {hidden_count} values, not {len(frequencies)}")
    return tuple(
        make_float_layer(
            item.key, scale * item.weights, None if item.bias is None else scale * item.bias
        )
        for item, scale in zip(linear_maps, (*frequencies, 1), strict=True)
    )
