"""Detects a file's type from its contents, regardless of its name."""

import os
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Literal

from nca_viewer.files import PathLike
from nca_viewer.formats.bundled import BUNDLED_NAMES

FileType = Literal["model", "state", "image", "directory"]

IMAGE_SIGNATURES = {  # Keyed by Pillow's format names.
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "WEBP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb"....ftyp.*avi[fs]",
    "HEIF": rb"....ftyp(he[iv][cmsx]|m[is]f1)",
    "BMP": rb"BM....\0\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
}
IMAGE_SUFFIXES = re.compile(r"\.(avif|bmp|gif|hei[cf]|jfif|jpe?g|png|tiff?|webp)", re.IGNORECASE)
TEXT_PADDING = b"\0 \t\r\n\xef\xbb\xbf\xfe\xff"  # White space and byte order marks.


def detect_file_type(source: PathLike) -> FileType:
    """Return the type of `source`. A corrupt file's extension decides which reader reports it."""
    if source in BUNDLED_NAMES:
        return "model"
    if is_directory(source):
        return "directory"
    header, suffix = _read_header(source), Path(source).suffix
    if header.lstrip(TEXT_PADDING).startswith((b"{", b"[")):
        return "model"
    if detect_image_format(source):
        return "image"
    if header.startswith(b"PK") and b"state.npy" in header + _read_zip_names(source):
        return "state"
    if IMAGE_SUFFIXES.fullmatch(suffix):
        return "image"
    return "state" if suffix.lower() == ".npz" and header else "model"


def is_directory(path: PathLike) -> bool:
    """Unlike `Path.is_dir`, this never raises, and is false for the empty string."""
    return os.path.isdir(path)  # noqa: PTH112


def is_torch_file(data: bytes) -> bool:
    """Return whether `data` is a zip with a pickle, or a bare pickle (torch's legacy format)."""
    is_zip = data.startswith(b"PK\3\4") and b"data.pkl" in data
    return is_zip or bool(re.match(rb"\x80[\2-\5]", data))


def is_checkpoint(source: PathLike) -> bool:
    """Return whether `source` is the path of a `torch.save` file."""
    is_bundled = source in BUNDLED_NAMES
    return not is_bundled and is_torch_file(_read_header(source) + _read_zip_names(source))


def detect_image_format(path: PathLike) -> str | None:
    """Return Pillow's name for the format that the file's signature matches, or None."""
    header = _read_header(path)
    matches = (
        name for name, signature in IMAGE_SIGNATURES.items() if re.match(signature, header, re.S)
    )
    return next(matches, None)


def _read_header(path: PathLike) -> bytes:
    with suppress(OSError, ValueError):  # The reader that opens the file reports the error.
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return file.read(64)
    return b""


def _read_zip_names(path: PathLike) -> bytes:
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        return " ".join(archive.namelist()).encode()
    return b""
