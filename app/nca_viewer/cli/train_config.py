"""The hyperparameter options of `train`: reads them and --config, and serves --print-config."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from nca_viewer.cli import options
from nca_viewer.cli.terminal import format_command
from nca_viewer.formats.config_file import format_config, load_overrides
from nca_viewer.model.model import ModelSpec
from nca_viewer.training.defaults import get_train_config
from nca_viewer.training.job import resolve_overrides

CONFIG_OPTIONS = (
    "experiment",
    "minutes",
    "iterations",
    "learning_rate",
    "batch_size",
    "crowded",
    "critic",
)


def read_config_options(arguments: Namespace) -> dict[str, Any]:
    """Return the keywords of `train_model` that set hyperparameters, with --config's contents."""
    kwargs = options.get_specified_options(arguments, *CONFIG_OPTIONS)
    if arguments.config is not None:
        kwargs["config"] = load_overrides(arguments.config)
    return kwargs


def print_config(
    models: Sequence[ModelSpec], arguments: Namespace, config_kwargs: dict[str, Any]
) -> None:
    """Print the settings that `arguments` give to all of `models`, as TOML.

    Resolving the device "auto" would import torch, so it stands for "cpu".
    """
    device = "cpu" if arguments.device in (None, "auto") else arguments.device
    configs = [
        get_train_config(model, resolve_overrides(model, **config_kwargs), device)
        for model in models
    ]
    flags = ["--kind", models[0].kind, "--device", device]
    if arguments.experiment:
        flags += ["--experiment", arguments.experiment]
    title = f"For {format_command('train', *flags, '--config', 'FILE')}"
    print(format_config(configs, title), end="")
