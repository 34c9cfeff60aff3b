"""The user-facing exception, and validators that raise it.

A message names a parameter of the Python API by its keyword, in backticks: `steps`, `force=True`.
The CLI translates those to flags; see cli/keywords.py. The validators print `name` verbatim, so
the caller supplies the backticks.
"""

import reprlib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar, get_args

T = TypeVar("T")


class NcaError(ValueError):
    """An error that the user can correct. The message is one line and names the cause."""


def check_range(name: str, value: float, minimum: float, maximum: float) -> None:
    """Raise `NcaError` unless `value` is a number in [minimum, maximum]. NaN is rejected."""
    try:
        is_in_range = bool(minimum <= value <= maximum)
    except (TypeError, ValueError):
        raise NcaError(f"{name} must be a number, not {reprlib.repr(value)}") from None
    if not is_in_range:
        raise NcaError(f"{name} must be between {minimum:,} and {maximum:,}, not {value}")


def validate_int(name: str, value: float, minimum: int, maximum: int) -> int:
    """Return `value` as an int. Raise `NcaError` unless it is integral and in the closed range."""
    check_range(name, value, minimum, maximum)
    if value != int(value):
        raise NcaError(f"{name} must be an integer, not {value}")
    return int(value)


def validate_size(name: str, size: tuple[int, int], max_side: int) -> tuple[int, int]:
    """Return `size` as integers (width, height). Raise unless both are in [1, max_side]."""
    try:
        width, height = size
    except (TypeError, ValueError):
        raise NcaError(f"{name} must be (width, height), not {reprlib.repr(size)}") from None
    return (
        validate_int(f"the width of {name}", width, 1, max_side),
        validate_int(f"the height of {name}", height, 1, max_side),
    )


def get_option(name: str, key: str, options: Mapping[str, T]) -> T:
    """Return `options[key]`, or raise an `NcaError` that lists the valid keys for `name`."""
    if not isinstance(key, str) or key not in options:
        raise NcaError(f"unknown {name} {key!r}; choose from {', '.join(options)}")
    return options[key]


def check_literal(name: str, value: str, literal_type: object) -> None:
    """Raise `NcaError` unless `value` is one of the strings of `literal_type`."""
    get_option(name, value, dict.fromkeys(get_args(literal_type)))


def sanitize_text(text: str) -> str:
    """Replace non-printable characters with "?", so that untrusted text is safe to display."""
    return "".join(
        char if char.isprintable() or unicodedata.category(char) == "Zs" else "?" for char in text
    )


def format_error(error: BaseException) -> str:
    """Return the message of `error` as one printable line."""
    if isinstance(error, MemoryError):
        return "out of memory; use a smaller grid or output size"
    return sanitize_text(" ".join(str(error).splitlines()))


def format_list(items: Sequence[object], max_count: int) -> str:
    """Join the first `max_count` of `items` with commas, and mark any omission with an ellipsis."""
    return ", ".join(map(str, items[:max_count])) + "…" * (len(items) > max_count)


def format_install_hint(extra: str) -> str:
    """Return the instruction for installing the optional dependency group `extra`."""
    return f'reinstall nca-viewer with the {extra} extra: pip install ".[{extra}]"'


@contextmanager
def require_extra(extra: str, feature: str) -> Iterator[None]:
    """Convert an `ImportError` in the block to an `NcaError`: `feature` requires `extra`."""
    try:
        yield
    except ImportError as error:
        raise NcaError(f"{feature} needs {error.name}; {format_install_hint(extra)}") from error
