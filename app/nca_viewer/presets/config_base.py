"""`Config`, the base class of nested settings that are validated and documented by annotations."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

import msgspec
import numpy as np

from nca_viewer.errors import NcaError, get_option

Overrides = Mapping[str, Any]  # Values by field name, with a nested mapping for a nested config.


@dataclass(frozen=True)
class Config:
    """Each field is a nested `Config`, or `Annotated` with a `msgspec.Meta`.

    `msgspec.inspect.type_info` lists each field's constraints and description.
    """

    def __post_init__(self) -> None:
        """Convert each value to its annotated type, and check its constraints."""
        for field in fields(self):
            value = getattr(self, field.name)
            plain_value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
            try:
                object.__setattr__(self, field.name, msgspec.convert(plain_value, field.type))
            except msgspec.ValidationError as error:
                cause = str(error).replace("`", "").replace("Expected", "expected")
                raise NcaError(f"`{field.name}` cannot be {value!r:.40}: {cause}") from None

    def merge(self, overrides: Overrides) -> Self:
        """Return a copy with `overrides`, such as {"optimizer": {"learning_rate": 0.001}}."""
        if not isinstance(overrides, Mapping):
            raise NcaError(f"`overrides` must be a mapping of settings, not {overrides!r:.40}")
        changes = {}
        for name, value in overrides.items():
            current_value = get_option("training setting", name, vars(self))
            is_section = isinstance(current_value, Config) and isinstance(value, Mapping)
            changes[name] = current_value.merge(value) if is_section else value
        return replace(self, **changes)

    def select_values(self, overrides: Overrides) -> dict[str, Any]:
        """Return this config's values for the names in `overrides`, as nested dictionaries."""
        values = {}
        for name, override in overrides.items():
            value = getattr(self, name)
            if isinstance(value, Config):
                value = (
                    value.select_values(override)
                    if isinstance(override, Mapping)
                    else asdict(value)
                )
            values[name] = value
        return values

    def check_ordered(self, name: str) -> None:
        """Raise `NcaError` unless the field `name` is a (minimum, maximum) pair."""
        minimum, maximum = getattr(self, name)
        if minimum > maximum:
            raise NcaError(f"`{name}` must be (minimum, maximum), not ({minimum}, {maximum})")


def combine_overrides(first: Overrides, second: Overrides) -> dict[str, Any]:
    """Return overrides that have the effect of `first` and then `second`."""
    combined = dict(first)
    for name, value in second.items():
        previous_value = first.get(name)
        if isinstance(value, Mapping) and isinstance(previous_value, Mapping):
            value = combine_overrides(previous_value, value)
        combined[name] = value
    return combined
