"""The state file format: a simulation's state, settings and model. See docs/formats.md."""

import json
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from nca_viewer import limits
from nca_viewer.errors import NcaError
from nca_viewer.files import PathLike, atomic_write, wrap_os_errors
from nca_viewer.formats import native
from nca_viewer.formats.encoding import format_decode_error
from nca_viewer.formats.parsing import decode_document
from nca_viewer.formats.unsupported import NUMPY_ARCHIVE_MESSAGE
from nca_viewer.model.channels import validate_channels
from nca_viewer.model.model import ModelSpec
from nca_viewer.model.rule import FloatArray, Size
from nca_viewer.model.settings import Settings

STATE_SUFFIX = ".npz"
FORMAT, VERSION = "nca-viewer-state", 3
MAX_STATE_BYTES = (
    limits.MAX_GRID_SIDE**2 * (limits.MAX_CHANNELS + 4) * 4 + 2 * limits.MAX_MODEL_BYTES
)


class Header(msgspec.Struct):
    """Stored in one JSON object with the `Settings` fields. Each version extends the last."""

    format: Literal["nca-viewer-state"]
    version: Literal[1, 2, 3]
    seed: Annotated[int, msgspec.Meta(ge=0, le=limits.MAX_RANDOM_SEED)]
    steps: Annotated[int, msgspec.Meta(ge=0)]


@dataclass(frozen=True)
class SavedState:
    """Everything that is needed to resume a simulation exactly."""

    model: ModelSpec
    state: FloatArray
    settings: Settings
    random_seed: int
    step_count: int
    settling: FloatArray | None = None  # Per-cell blend towards the target: (height, width, 4).

    @property
    def grid(self) -> Size:
        return self.state.shape[1], self.state.shape[0]


def write_state(saved_state: SavedState, path: PathLike, force: bool = False) -> None:
    """Write `saved_state` to `path` atomically, as .npz data. `force` allows overwriting."""
    if not np.isfinite(saved_state.state).all():
        raise NcaError("cannot save a state that has overflowed; reset the simulation")
    header = {
        "format": FORMAT,
        "version": VERSION,
        "seed": saved_state.random_seed,
        "steps": saved_state.step_count,
    }
    arrays: dict[str, Any] = {
        "state": saved_state.state,
        "settings": np.frombuffer(
            msgspec.json.encode(header | asdict(saved_state.settings)), np.uint8
        ),
        "model": np.frombuffer(native.encode_model(saved_state.model), np.uint8),
    }
    if saved_state.settling is not None:
        arrays["settling"] = saved_state.settling
    with atomic_write(path, force) as file:
        np.savez_compressed(file, **arrays)


def read_state(path: PathLike) -> SavedState:
    """Read and validate a state file of any version."""
    with wrap_os_errors("open", path), Path(path).open("rb") as file:
        try:
            if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_STATE_BYTES:
                raise NcaError(f"the uncompressed size exceeds {MAX_STATE_BYTES:,} bytes")
            file.seek(0)
            arrays = np.load(file, allow_pickle=False)
            if not {"state", "settings", "model"} <= arrays.keys():
                raise NcaError(f"it is {NUMPY_ARCHIVE_MESSAGE}")
            document = json.loads(arrays["settings"].tobytes())
            native.check_version(document.get("version"), VERSION)
            (model,) = decode_document(json.loads(arrays["model"].tobytes()), "model", [native])
            state, settling = arrays["state"], arrays.get("settling")
            _check_cell_array("state", state, model.rule.channels)
            if not np.isfinite(state).all():
                raise NcaError("the state array contains NaN or infinite values")
            if settling is not None:
                _check_cell_array("settling", settling, 4)
                if settling.shape[:2] != state.shape[:2]:
                    raise NcaError("the settling and state arrays have different grids")
            header = msgspec.convert(document, Header)
            settings = msgspec.convert(document, Settings)
            validate_channels("held_channels", settings.held_channels, model.rule)
            return SavedState(model, state, settings, header.seed, header.steps, settling)
        except Exception as error:  # zipfile, zlib, numpy and json raise different types.
            raise NcaError(
                f"cannot open {path} as a saved state: {format_decode_error(error)}"
            ) from error


def _check_cell_array(name: str, array: np.ndarray, channel_count: int) -> None:
    if array.ndim != 3 or array.shape[2] != channel_count or array.dtype != np.float32:
        raise NcaError(
            f"the {name} array is not float32 (height, width, {channel_count}): "
            f"it is {array.dtype} {array.shape}"
        )
