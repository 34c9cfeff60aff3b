"""Reads the small TOML or JSON files that users write: rule files and training configs."""

import json
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nca_viewer.errors import NcaError, format_error
from nca_viewer.files import PathLike, wrap_os_errors

MAX_FILE_BYTES = 2**20


@contextmanager
def open_table(path: PathLike, file_type: str) -> Iterator[dict[str, Any]]:
    """Yield the top-level table. An `NcaError` in the block gains `path` and `file_type`."""
    with wrap_os_errors(f"open the {file_type}", path), Path(path).open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    try:
        yield _parse_table(data)
    except NcaError as error:
        raise NcaError(f"cannot read {path} as a {file_type}: {error}") from error


def _parse_table(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_FILE_BYTES:
        raise NcaError(f"it is larger than {MAX_FILE_BYTES // 2**20} MB")
    try:
        text = data.decode(json.detect_encoding(data))  # It also handles a byte order mark.
        table = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise NcaError(f"it is not valid TOML or JSON ({format_error(error)[:120]})") from error
    if not table:
        raise NcaError("it has no keys")
    return dict(table)
