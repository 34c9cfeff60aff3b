"""Writes an animation as numbered PNG files, named by a pattern such as frame_%04d.png."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from nca_viewer.errors import NcaError
from nca_viewer.files import PathLike, check_writable, write_bytes
from nca_viewer.formats.encoding import encode_png
from nca_viewer.views.renderer import to_image

NUMBER_FORMAT = re.compile(r"%(0\d)?d")  # Not any width, since URL-encoded names have "%20d".


def is_sequence_pattern(path: PathLike) -> bool:
    """Return whether the file name of `path` has a number format. Only a PNG's may."""
    has_number_format = bool(NUMBER_FORMAT.search(Path(path).name))
    if has_number_format and Path(path).suffix.lower() != ".png":
        raise NcaError(f"a frame sequence must have the extension .png, unlike {path}")
    return has_number_format


def get_frame_path(pattern: PathLike, frame_number: int) -> Path:
    """Return `pattern` with `frame_number` in place of its number format."""
    name = NUMBER_FORMAT.sub(lambda match: match[0] % frame_number, Path(pattern).name)
    return Path(pattern).with_name(name)


def check_sequence_writable(pattern: PathLike, frame_count: int, force: bool) -> None:
    """Raise `NcaError` if any frame cannot be written, so that two runs are never mixed."""
    for frame_number in range(1, frame_count + 1):
        path = get_frame_path(pattern, frame_number)
        if frame_number == 1 or path.exists():
            check_writable(path, force)
    if (next_path := get_frame_path(pattern, frame_count + 1)).exists():
        raise NcaError(
            f"{next_path} already exists, and would be read as a continuation of the "
            f"{frame_count:,} new frames; delete the earlier frames, or choose another name"
        )


def write_sequence(
    pattern: PathLike, frames: Iterable[np.ndarray], force: bool, transparent: bool
) -> None:
    """Write each of the premultiplied `frames` atomically, numbered from 1."""
    for frame_number, frame in enumerate(frames, 1):
        png_bytes = encode_png(to_image(frame, transparent))
        write_bytes(get_frame_path(pattern, frame_number), png_bytes, force)
