"""A `TrainConfig` as a TOML file, with each field's description as a comment."""

import difflib
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields

import msgspec.inspect
import tomlkit
from tomlkit.items import Table

from nca_viewer.errors import NcaError
from nca_viewer.files import PathLike
from nca_viewer.formats.table_file import open_table
from nca_viewer.presets.config_base import Config, Overrides
from nca_viewer.presets.portrait import PORTRAIT
from nca_viewer.presets.train_config import TrainConfig

COMMENT_WIDTH = 98
COMMAND_LINE_KEYS = "seed", "kind", "rule", "channels", "hidden", "grid", "device", "experiment"


def format_config(configs: Sequence[TrainConfig], title: str) -> str:
    """Return the values that `configs` share, as TOML. Any other, or None, is commented out."""
    document = tomlkit.document()
    _add_comment(document, title)
    document.add(tomlkit.nl())
    _add_fields(document, configs)
    return tomlkit.dumps(document)


def load_overrides(path: PathLike) -> Overrides:
    """Read a config file, which may omit any key, and validate its keys and values."""
    defaults = PORTRAIT.training  # Every kind has the same keys and constraints.
    with open_table(path, "config file") as overrides:
        _check_keys(overrides, defaults)
        try:
            defaults.merge(overrides)
        except NcaError as error:  # Without backticks, the CLI does not rename a key to a flag.
            raise NcaError(str(error).replace("`", "'")) from error
    return overrides


def _add_fields(table: tomlkit.TOMLDocument | Table, configs: Sequence[Config]) -> None:
    for field in fields(configs[0]):
        values = [getattr(config, field.name) for config in configs]
        if isinstance(value := values[0], Config):
            section = tomlkit.table()
            _add_comment(section, value.__doc__ or "")
            section.add(tomlkit.nl())
            _add_fields(section, values)
            table.add(field.name, section)
            continue
        field_type = msgspec.inspect.type_info(field.type)
        assert isinstance(field_type, msgspec.inspect.Metadata) and field_type.extra_json_schema
        _add_comment(table, field_type.extra_json_schema["description"])
        if value is None or len(set(values)) > 1:
            _add_comment(table, f"{field.name} =")
        else:
            table.add(field.name, value)


def _add_comment(table: tomlkit.TOMLDocument | Table, text: str) -> None:
    for line in textwrap.wrap(text, COMMENT_WIDTH):
        table.add(tomlkit.comment(line))


def _check_keys(overrides: Overrides, defaults: TrainConfig) -> None:
    """Raise `NcaError` for a key that is misspelt or in the wrong section, with a suggestion."""
    valid_keys = list(_iter_keys(asdict(defaults)))
    for key in _iter_keys(overrides):
        if len(key) == 1 and key[0] in COMMAND_LINE_KEYS:
            raise NcaError(f"{key[0]!r} is not a hyperparameter; use `{key[0]}`")
        if key not in valid_keys:
            keys_by_name = {valid_key[-1]: ".".join(valid_key) for valid_key in valid_keys}
            names = difflib.get_close_matches(key[-1], keys_by_name, n=1, cutoff=0.7)
            advice = (
                f"did you mean {keys_by_name[names[0]]!r}?"
                if names
                else "`print_config` lists the keys"
            )
            raise NcaError(f"unknown key {'.'.join(key)!r}; {advice}")


def _iter_keys(table: Overrides) -> Iterator[tuple[str, ...]]:
    """Yield the path of each key in `table`, and in its nested tables."""
    for name, value in table.items():
        yield (name,)
        if isinstance(value, dict):
            yield from ((name, *key) for key in _iter_keys(value))
