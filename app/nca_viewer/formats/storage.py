"""Finding, reading and saving model files."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from nca_viewer import limits
from nca_viewer.errors import NcaError
from nca_viewer.files import PathLike, wrap_os_errors, write_bytes
from nca_viewer.formats import native
from nca_viewer.formats.bundled import BUNDLED_NAMES
from nca_viewer.formats.directory import list_directory
from nca_viewer.formats.file_types import detect_file_type, is_checkpoint
from nca_viewer.formats.parsing import parse_models
from nca_viewer.formats.rule_file import RuleDescription, resolve_rule
from nca_viewer.formats.selection import find_name_index
from nca_viewer.formats.state import read_state
from nca_viewer.model.model import ModelSpec, check_model_spec
from nca_viewer.model.rule import Rule


def load_model(
    source: PathLike,
    pick: str | int | None = None,
    *,
    rule: Rule | PathLike | None = None,
    **conventions: Any,
) -> ModelSpec:
    """Load one model.

    Args:
        source: A bundled model's name, such as "moss", or the path of a state file, of a model
            file in any format in docs/formats.md, or of a directory of such files.
        pick: The model's name or zero-based index, among several. In a directory it may also be a
            file's name or relative path. The default is the first model.
        rule: For a torch checkpoint of your own network, its `Rule` or the path of a rule file.
        **conventions: With `rule`, as for `from_torch`.

    Returns:
        A `Model`, or a `Photo` if the file has a target but no weights.

    Raises:
        NcaError: The file is missing or invalid, or `pick` matches no model.
    """
    if description := resolve_rule(rule, conventions):
        models = _load_file(source, description)
    elif detect_file_type(source) == "directory":
        return list_directory(Path(source)).find_model(pick, load_models).model
    else:
        models = _load_file(source)
    return models[find_model_index(pick, models, source)]


def load_models(source: PathLike) -> list[ModelSpec]:
    """Load every model in a file, or in a directory and its subdirectories.

    Args:
        source: A bundled model's name, or the path of a model file, a state file or a directory.
            A directory's invalid files are skipped, each with a logged warning.

    Returns:
        The models, in file order. There is at least one.

    Raises:
        NcaError: The file is missing or invalid.
    """
    if detect_file_type(source) == "directory":
        return [listed.model for listed in list_directory(Path(source)).iter_models(load_models)]
    return _load_file(source)


def _load_file(source: PathLike, description: RuleDescription | None = None) -> list[ModelSpec]:
    path, file_type = get_model_path(source), detect_file_type(source)
    if description and path.exists() and not is_checkpoint(source):
        raise NcaError(f"`rule` applies only to a torch checkpoint, which {source} is not")
    if file_type == "state":
        return [read_state(path).model]
    with wrap_os_errors("open", path):
        if not (path.exists() or path.is_symlink()):
            raise NcaError(f"no model {source}; pass a file, or one of {', '.join(BUNDLED_NAMES)}")
        with path.open("rb") as file:
            data = file.read(limits.MAX_MODEL_BYTES + 1)
    if file_type == "image":
        raise NcaError(f"{path} is an image, not a model; `nca-viewer train` trains a model on it")
    try:
        return parse_models(data, path.stem, description)
    except NcaError as error:
        raise NcaError(f"cannot open {path} as a model: {error}") from error


def get_model_path(source: PathLike) -> Path:
    """Resolve a bundled model's name to its file. Any other `source` is already a path."""
    if source in BUNDLED_NAMES:
        return Path(str(files("nca_viewer.weights").joinpath(f"{source}.json")))
    return Path(source)


def find_model_index(pick: str | int | None, models: Sequence[ModelSpec], source: PathLike) -> int:
    """Return the index in `models` that `pick` selects. `source` labels the file in errors."""
    return find_name_index(pick, [model.name for model in models], source)


def save_model(model: ModelSpec, path: PathLike, *, force: bool = False) -> None:
    """Write a model atomically, in the native JSON format.

    Args:
        model: A `Model`, or a `Photo` from `prepare_picture`.
        path: The output file, conventionally with the extension .json.
        force: Whether to overwrite an existing file.

    Raises:
        NcaError: `path` exists or is not writable, or the file would fail validation on loading.
    """
    check_model_spec(model, "save_model")
    write_bytes(path, native.encode_model(model), force)
