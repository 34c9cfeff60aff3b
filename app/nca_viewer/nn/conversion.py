"""Conversion between models and torch modules. Importing this does not import torch."""

import os
from typing import TYPE_CHECKING, Any

from nca_viewer.errors import NcaError, require_extra
from nca_viewer.files import PathLike
from nca_viewer.formats.model_factory import make_model_spec
from nca_viewer.formats.rule_file import resolve_rule
from nca_viewer.model.model import ModelSpec
from nca_viewer.model.rule import Rule

if TYPE_CHECKING:
    from nca_viewer.nn.module import TorchModel


def to_torch(model: ModelSpec | Rule) -> "TorchModel":
    """Return an `nn.Module` that steps like a simulation of `model`, with copied weights.

    A `Rule` or a `Photo` gets initial weights, which depend on torch's random seed.
    """
    if not isinstance(model, ModelSpec | Rule):
        raise NcaError(f"`model` must be a model, a Photo or a Rule, not {model!r:.60}")
    with require_extra("train", "to_torch"):
        from nca_viewer.nn.module import TorchModel

    return TorchModel(make_model_spec("model", model) if isinstance(model, Rule) else model)


def from_torch(module: Any, rule: Rule | PathLike | None = None, **conventions: Any) -> ModelSpec:
    """Convert a torch module or state dict to a model. A module is checked by calling a copy.

    Args:
        module: An `nn.Module`, a state dict, or a checkpoint that contains one.
        rule: Its `Rule`, or the path of a rule file. It is optional for a module from `to_torch`,
            and for the layouts in docs/formats.md.
        **conventions: What a state dict does not determine: `input_order`, `sine_frequency`,
            `decoder_inputs` and `ignored_tensors`. See docs/python.md.

    Raises:
        NcaError: The module does not step as `rule` does, or a convention is needed.
    """
    if isinstance(module, str | os.PathLike):
        raise NcaError(
            f"`module` must be a module or a state dict, not the path {str(module)!r}; "
            "load_model opens a file"
        )
    description = resolve_rule(rule, conventions)
    with require_extra("train", "from_torch"):
        from nca_viewer.nn.custom_module import convert_to_model

    return convert_to_model(module, "model", description)
