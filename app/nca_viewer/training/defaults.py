"""Which models can be trained, and their default config. Importing this does not import torch."""

from dataclasses import replace

from nca_viewer.errors import NcaError, get_option
from nca_viewer.model.model import Model, ModelSpec, check_model_spec
from nca_viewer.model.rule import Rule
from nca_viewer.presets import get_preset
from nca_viewer.presets.config_base import Overrides
from nca_viewer.presets.gpu import adapt_config_to_cuda
from nca_viewer.presets.train_config import TrainConfig

NOMINAL_ITERATIONS_PER_MINUTE = 2400  # Converts `iterations` to a duration without a clock.


def check_trainable(model: ModelSpec) -> TrainConfig:
    """Return the preset's config for `model`, or raise `NcaError` if it cannot be trained."""
    check_model_spec(model, "training")
    preset = get_preset(model)
    if model.target is None:
        raise NcaError(f"{model.name} has no target image to train on; provide an image as well")
    _check_rule_fits(model, model.kind, preset.rule, checks_alive_mask=preset.is_texture)
    return preset.find_variant(model.rule)[1]


def transfer_weights(model: ModelSpec, start: ModelSpec) -> Model:
    """Return `model` with the rule and weights of `start`, for fine-tuning."""
    check_model_spec(start, "start")
    if not isinstance(start, Model):
        raise NcaError(f"`start` must be a trained model, but {start.name} has no weights")
    _check_rule_fits(start, model.kind, model.rule, checks_alive_mask=True)
    return replace(model, rule=start.rule).with_layers(start.layers, start.decoder_layers)


def get_train_config(
    model: ModelSpec, overrides: Overrides | None = None, device: str = "cpu"
) -> TrainConfig:
    """Return the config that `train_model` uses for `model`.

    The default learning rate is halved for a trained model, and can be lower for a long run.

    Args:
        model: A result of `prepare_picture`, or a trained model with a target.
        overrides: Settings that replace the defaults, such as {"pool": {"size": 64}}.
        device: "cpu", "cuda" or "mps". CUDA has its own defaults.
    """
    config, overrides = check_trainable(model), overrides or {}
    if get_option("`device`", device, {"cpu": False, "cuda": True, "mps": False}):
        config = adapt_config_to_cuda(config, model)
    duration_factor = max(get_nominal_minutes(config.merge(overrides)) / config.minutes, 1)
    divisor = duration_factor**config.optimizer.lr_duration_exponent
    if isinstance(model, Model):
        config, divisor = config.merge({"damage": {"stroke_start": 0}}), 2 * divisor
    learning_rate = config.optimizer.learning_rate / divisor
    return config.merge({"optimizer": {"learning_rate": learning_rate}}).merge(overrides)


def get_nominal_minutes(config: TrainConfig) -> float:
    """Return the time budget, or a typical duration of `config.iterations` on any machine."""
    if config.iterations is None:
        return config.minutes
    return config.iterations / NOMINAL_ITERATIONS_PER_MINUTE


def _check_rule_fits(
    model: ModelSpec, kind: str, expected_rule: Rule, checks_alive_mask: bool
) -> None:
    """Raise `NcaError` unless the rule of `model` can represent a target for `expected_rule`."""
    prefix = f"{model.name} does not have the rule for {kind} training, which needs"
    if model.rule.layout != expected_rule.layout:
        raise NcaError(f"{prefix} the layout {expected_rule.layout.name}")
    if checks_alive_mask and model.rule.alive_mask != expected_rule.alive_mask:
        raise NcaError(f"{prefix} {'an' if expected_rule.alive_mask else 'no'} alive mask")
