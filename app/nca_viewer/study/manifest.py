"""Reads and writes study.json, which records a study's settings and progress for resuming."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec

from nca_viewer.errors import NcaError
from nca_viewer.files import wrap_os_errors, write_bytes
from nca_viewer.model.model import ModelSpec
from nca_viewer.study.methods import METHODS, NCA_METHODS, get_model_filename, get_state_filename

MANIFEST_FILENAME = "study.json"
CONTACT_SHEET_FILENAME = "sheet.png"
ANIMATION_FILENAME = "repair.webp"
TABLE_FILENAME = "table.md"
REPORT_FILENAMES = (
    CONTACT_SHEET_FILENAME,
    ANIMATION_FILENAME,
    TABLE_FILENAME,
    *map(get_state_filename, NCA_METHODS),
)
DEFAULT_MINUTES = 5
CONFLICT_HINT = "use another output directory"


class ExperimentManifest(msgspec.Struct):
    """The contents of study.json. The field names are its keys, so they must not change."""

    target: str  # From `hash_target`.
    minutes: float  # The training time for each method.
    seed: int  # The random seed.
    training_seconds: dict[str, float] = {}  # By method name, for the trained methods.
    table: list[dict[str, Any]] = []  # Empty until the reports are written.

    def save_to_directory(self, directory: Path) -> None:
        """Write or replace study.json in `directory`."""
        json_bytes = msgspec.json.format(msgspec.json.encode(self))
        write_bytes(directory / MANIFEST_FILENAME, json_bytes, force=True)

    def is_trained(self, method_name: str, directory: Path) -> bool:
        """Return whether the method is recorded as trained and its model file is in `directory`."""
        model_path = directory / get_model_filename(method_name)
        return method_name in self.training_seconds and model_path.exists()


def hash_target(model: ModelSpec) -> str:
    """Return the SHA-256 hex digest of the pixels of `model.target`."""
    return hashlib.sha256(model.target.tobytes() if model.target else b"").hexdigest()


def load_or_create_manifest(
    directory: Path, photo: ModelSpec, minutes: float | None, random_seed: int | None
) -> ExperimentManifest:
    """Return the manifest in `directory`, or a new one if there is none.

    Raises NcaError if it does not match `photo`, `minutes` and `random_seed` (None matches any
    value), or if a file that the study has yet to write already exists.
    """
    target_hash = hash_target(photo)
    if (directory / MANIFEST_FILENAME).exists():
        manifest = _read_manifest(directory / MANIFEST_FILENAME)
        for is_mismatch, description in (
            (manifest.target != target_hash, "a different image or different preprocessing"),
            (minutes not in (None, manifest.minutes), f"`minutes={manifest.minutes:g}`"),
            (random_seed not in (None, manifest.seed), f"`seed={manifest.seed}`"),
        ):
            if is_mismatch:
                raise NcaError(f"{directory} contains a study with {description}; {CONFLICT_HINT}")
    else:
        manifest = ExperimentManifest(target_hash, minutes or DEFAULT_MINUTES, random_seed or 0)
    pending_filenames = [
        get_model_filename(name) for name in METHODS if name not in manifest.training_seconds
    ]
    if pending_filenames:
        for filename in (*pending_filenames, *REPORT_FILENAMES):
            if (directory / filename).exists():
                raise NcaError(f"{directory / filename} already exists; {CONFLICT_HINT}")
    return manifest


def _read_manifest(path: Path) -> ExperimentManifest:
    try:
        with wrap_os_errors("read", path):
            return msgspec.json.decode(path.read_bytes(), type=ExperimentManifest)
    except msgspec.DecodeError as error:
        raise NcaError(f"{path} is not a valid study manifest; {CONFLICT_HINT}") from error
