"""The model that `train` starts from: a new photo of IMAGE or --text, or that of --resume."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from PIL import Image

from nca_viewer.cli import options
from nca_viewer.errors import NcaError
from nca_viewer.files import is_same_path
from nca_viewer.formats.storage import load_model
from nca_viewer.model.model import ModelSpec
from nca_viewer.preprocess.options import TEXT_KIND, PreprocessOptions
from nca_viewer.preprocess.pipeline import prepare_picture, prepare_text
from nca_viewer.presets import get_preset
from nca_viewer.presets.experiments import EXPERIMENT_PREPARE_OPTIONS
from nca_viewer.presets.preset import Preset
from nca_viewer.training.defaults import check_trainable, transfer_weights
from nca_viewer.training.output import get_checkpoint_path

PREPARE_OPTIONS = (
    *("kind", "hidden", "channels", "grid", "resolution", "rule"),
    *options.PREPROCESS_OPTIONS,
)


def make_initial_model(
    arguments: Namespace, resume_source: str | None, model_name: str
) -> tuple[ModelSpec, ModelSpec | None]:
    """Return a new photo or a model to resume, and the model to fine-tune on the photo, if any."""
    if not resume_source:
        if not _has_subject(arguments):
            raise NcaError("specify an IMAGE to train on, or --text, or --resume a model")
        return _prepare_subject(arguments, model_name, **_get_new_photo_options(arguments)), None
    model = load_model(resume_source)
    prepare_kwargs = options.get_specified_options(arguments, *PREPARE_OPTIONS)
    prepare_kwargs.setdefault("kind", model.kind)
    if prepare_kwargs.pop("rule", None):
        raise NcaError(f"{resume_source} has a fixed rule; omit --rule")
    if prepare_kwargs.pop("hidden", model.rule.hidden) != model.rule.hidden:
        raise NcaError(f"{resume_source} has {model.rule.hidden} hidden units; omit --hidden")
    if prepare_kwargs.pop("channels", model.rule.channels) != model.rule.channels:
        raise NcaError(f"{resume_source} has {model.rule.channels} channels; omit --channels")
    if not _has_subject(arguments):
        check_trainable(model)
        if prepare_kwargs != {"kind": model.kind}:
            raise NcaError(
                "a resumed model has a fixed kind and target; omit the preprocessing options"
            )
        return model, None
    if prepare_kwargs["kind"] == model.kind and not {"grid", "resolution"} & prepare_kwargs.keys():
        prepare_kwargs |= _get_frame_options(model)
    photo = _prepare_subject(arguments, model_name, rule=model.rule, **prepare_kwargs)
    if photo.kind == model.kind and photo.target_digest == model.target_digest:
        return model, None
    has_other_output = arguments.output or arguments.preview or arguments.print_config
    if not has_other_output or is_same_path(resume_source, arguments.output):
        subject = "`text`" if arguments.text else "IMAGE"
        advice = f"to fine-tune a copy on {subject}, specify another name with -o"
        if model.target is None:
            raise NcaError(f"fine-tuning would overwrite {resume_source}; {advice}")
        raise NcaError(
            f"{resume_source} was trained on another image, or with other preprocessing; "
            f"omit {subject} to resume it, or {advice}"
        )
    return photo, model


def get_print_config_models(
    arguments: Namespace, resume_source: str | None, resume_path: str | None
) -> Sequence[ModelSpec]:
    """Return the models for --print-config. IMAGE is read only if the config can depend on it."""
    if not (resume_source or (_has_subject(arguments) and arguments.experiment)):
        preprocess_options = PreprocessOptions(**_get_new_photo_options(arguments))
        return _make_placeholder_photos(preprocess_options.resolve_preset())
    model, start = make_initial_model(arguments, resume_source, "model")
    if start:
        return [transfer_weights(model, start)]
    if resume_path and (checkpoint_path := get_checkpoint_path(resume_path)).exists():
        raise NcaError(f"this run takes its config from {checkpoint_path}; omit `print_config`")
    return [model]


def _get_new_photo_options(arguments: Namespace) -> dict[str, Any]:
    """Return the keywords of `prepare_picture` for a run that starts from random weights."""
    kwargs = options.get_specified_options(arguments, *PREPARE_OPTIONS)
    if arguments.experiment and arguments.kind in (None, "sprite"):
        return EXPERIMENT_PREPARE_OPTIONS | kwargs
    return {"kind": TEXT_KIND} | kwargs if arguments.text else kwargs


def _has_subject(arguments: Namespace) -> bool:
    return bool(arguments.image or arguments.text)


def _prepare_subject(arguments: Namespace, model_name: str, **kwargs: Any) -> ModelSpec:
    """Return the target for IMAGE or --text. `kwargs` are preprocessing options."""
    if not arguments.text:
        return prepare_picture(arguments.image, model_name, **kwargs)
    kwargs |= options.get_specified_options(arguments, *options.TEXT_OPTIONS)
    return prepare_text("\n".join(arguments.text), model_name, **kwargs)


def _get_frame_options(model: ModelSpec) -> dict[str, Any]:
    """Return the preprocessing option that gives a new target the size of the one in `model`."""
    if model.target and get_preset(model).preprocessing.fits_frame:
        return {"resolution": max(model.target.size)}
    return {"grid": model.grid} if model.target else {}


def _make_placeholder_photos(preset: Preset) -> list[ModelSpec]:
    """Return an empty and a full target. A setting that differs between them needs the image."""
    photo = preset.make_spec(preset.name, preset.rule).without_layers()
    targets = (Image.new("RGBA", preset.target_size, color) for color in (0, "white"))
    return [replace(photo, target=target) for target in targets]
