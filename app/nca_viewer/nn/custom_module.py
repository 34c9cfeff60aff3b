"""Converts a user's module or state dict to a model, and checks the result if it can be called."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, get_args

import torch
from msgspec import structs
from torch import nn

from nca_viewer.errors import NcaError, format_list
from nca_viewer.formats import explicit_rule
from nca_viewer.formats.model_factory import make_model_spec
from nca_viewer.formats.parsing import decode_state_dict
from nca_viewer.formats.rule_file import Conventions, InputOrder, RuleDescription
from nca_viewer.formats.torch_file import StateDict, extract_state_dict
from nca_viewer.model.model import Model, ModelSpec
from nca_viewer.model.network import NetworkSpec
from nca_viewer.model.rule import Rule
from nca_viewer.model.weights import Layers
from nca_viewer.nn.module import TorchModel
from nca_viewer.nn.module_runner import ModuleRunner, find_runner, isolate_module
from nca_viewer.nn.network import Network, copy_layers, pack_weights
from nca_viewer.nn.probing import measure_layers
from nca_viewer.nn.verification import GRID_SHAPE, UPDATE_TOLERANCE, Verifier, make_random_state

logger = logging.getLogger(__name__)


def convert_to_model(
    module: nn.Module | Mapping[str, Any], name: str, description: RuleDescription | None
) -> ModelSpec:
    """Implement `from_torch`. `name` applies only to a module that is not from `to_torch`."""
    if not isinstance(module, nn.Module):
        return decode_state_dict(extract_state_dict(module), name, description)[0]
    for path, submodule in module.named_modules():
        if isinstance(submodule, TorchModel):  # It may be wrapped, e.g. by torch.compile.
            model = submodule.export_model()
            if description is None or description.rule == model.rule:
                _check_only_wraps(module, submodule, path)
                return model
    state_dict = extract_state_dict(module.state_dict())
    if description:
        return _convert_with_rule(module, state_dict, name, description)
    return _check_inferred_model(module, decode_state_dict(state_dict, name, None)[0])


def _check_only_wraps(module: nn.Module, submodule: TorchModel, path: str) -> None:
    """Raise if `module` has parameters outside `submodule`, which a model would lose."""
    converted_parameters = set(submodule.parameters())
    if names := [
        name for name, value in module.named_parameters() if value not in converted_parameters
    ]:
        raise NcaError(
            f"the module has parameters outside its to_torch submodule {path!r}, which may change "
            f"the step: {format_list(names, max_count=4)}; pass that submodule to convert it alone"
        )


def _check_inferred_model(module: nn.Module, model: ModelSpec) -> ModelSpec:
    """Return `model`, with its layers corrected if the module can be called and differs."""
    rule = model.rule
    with isolate_module(module) as module_copy:
        runner = find_runner(module_copy, make_random_state(rule, 1), rule.channels)
        if isinstance(runner, NcaError) or not isinstance(model, Model):
            return model
        try:
            return _select_layers(runner, model, [model.layers])
        except NcaError as error:
            raise NcaError(f"{error}; pass the module's own `rule`") from error


def _convert_with_rule(
    module: nn.Module, state_dict: StateDict, name: str, description: RuleDescription
) -> Model:
    rule, conventions = description.rule, description.conventions
    with isolate_module(module) as module_copy:
        runner = find_runner(module_copy, make_random_state(rule, 1), rule.channels)
        if isinstance(runner, ModuleRunner):
            decoder_layers = explicit_rule.read_decoder_layers(state_dict, rule, conventions)
            model = make_model_spec(name, rule).with_layers((), decoder_layers)
            model = _select_layers(runner, model, _read_candidates(state_dict, rule, conventions))
        else:
            model = explicit_rule.decode_checkpoint(state_dict, name, description)
            if not _check_network(module_copy, "update network", rule.update_network, model.layers):
                logger.warning("the conversion is unchecked, since %s", runner)
        spec = rule.decoder_network
        if spec and not _check_network(module_copy, "decoder", spec, model.decoder_layers):
            logger.warning("the decoder is unchecked, since no submodule has only its layers")
    return model


def _read_candidates(state_dict: StateDict, rule: Rule, conventions: Conventions) -> list[Layers]:
    """Return the update network for each input order in which the state dict can be read."""
    candidates = []
    conventions = explicit_rule.fill_conventions(conventions, explicit_rule.NATIVE_CONVENTIONS)
    for input_order in get_args(InputOrder):
        with suppress(NcaError):
            conventions = structs.replace(conventions, input_order=input_order)
            candidates.append(explicit_rule.read_update_layers(state_dict, rule, conventions))
    return candidates


def _select_layers(runner: ModuleRunner, model: Model, candidates: list[Layers]) -> Model:
    """Return `model` with the first layers that match the module, or else with measured layers.

    The candidates come first because they have the module's exact weights.
    """
    verifier = Verifier(runner, model.rule)
    for layers in candidates:
        if verifier.verify_model(candidate := replace(model, layers=layers)):
            return candidate
    model = replace(model, layers=measure_layers(runner, model.rule))
    if not verifier.verify_model(model):
        raise NcaError(
            "the module's layers fit the rule, but its step differs: it may clamp values other "
            "than as the rule's bounds do, mask single channels, or use other coordinates"
        )
    return model


def _check_network(module: nn.Module, label: str, spec: NetworkSpec, layers: Layers) -> bool:
    """Compare `layers` with the submodule that has only them. Return whether there is one.

    The order of the inputs is decided outside that submodule, so all inputs have the same value.
    """
    inputs = torch.randn(1, *GRID_SHAPE, 1).expand(-1, -1, -1, spec.sizes[0]) / 2
    expected = Network(spec, pack_weights(copy_layers(layers)))(inputs)
    parameter_count = sum(layer.parameter_count for layer in layers)
    for submodule in module.modules():
        if sum(item.numel() for item in submodule.parameters()) != parameter_count:
            continue
        if isinstance(runner := find_runner(submodule, inputs, spec.sizes[-1]), ModuleRunner):
            if (runner(inputs) - expected).abs().max() <= UPDATE_TOLERANCE * expected.abs().max():
                return True
            raise NcaError(
                f"the module's {label} differs from the rule's, whose activation is "
                f"{spec.activation} after every layer but the last; check that and sine_frequency"
            )
    return False
