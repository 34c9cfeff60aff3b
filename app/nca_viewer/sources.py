"""Loads a simulation's source: a bundled model, a model or state file, a directory or an image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nca_viewer import limits
from nca_viewer.engine.gl import GLContext
from nca_viewer.errors import NcaError
from nca_viewer.formats.directory import ModelDirectory, list_directory
from nca_viewer.formats.file_types import detect_file_type
from nca_viewer.formats.state import SavedState, read_state
from nca_viewer.formats.storage import find_model_index, load_model, load_models
from nca_viewer.model.model import ModelSpec
from nca_viewer.model.rule import Size
from nca_viewer.preprocess.pipeline import prepare_picture
from nca_viewer.simulation import Simulation
from nca_viewer.step_function.model import FunctionModel
from nca_viewer.step_function.simulation import FunctionSimulation


@dataclass(frozen=True)
class LoadedSource:
    """Every model in a file, the index of the selected one, and the state of a state file."""

    models: Sequence[ModelSpec]
    model_index: int = 0
    saved_state: SavedState | None = None
    # If the source is a directory: its listing, and the file in it that `models` are from.
    directory: ModelDirectory | None = None
    selected_path: Path | None = None

    @property
    def model(self) -> ModelSpec:
        return self.models[self.model_index]

    def resolve_grid(self, requested_grid: Size | None) -> Size:
        """Return the grid to run on. Raise if the source has a fixed grid that differs."""
        if not (self.saved_state or self.model.is_static):
            return requested_grid or self.model.grid
        fixed_grid = (self.saved_state or self.model).grid
        if requested_grid and requested_grid != fixed_grid:
            raise NcaError(
                f"`grid` must be {fixed_grid[0]}×{fixed_grid[1]} for this saved state or image, "
                f"not {requested_grid[0]}×{requested_grid[1]}"
            )
        return fixed_grid

    def fit_grid_to_aspect(self, size: Size | None) -> Size | None:
        """Return a grid with the aspect ratio of `size` and about the model's cell count.

        With a decoder, it has more cells if `size` would exceed the decoder's resolution. Returns
        None unless the source is a texture model.
        """
        if self.saved_state or self.model.rule.alive_mask or not size or min(size) < 1:
            return None
        scale = math.sqrt(math.prod(self.model.grid) / math.prod(size))
        if (decoder := self.model.rule.decoder) and not self.model.is_static:
            scale = max(scale, 1 / decoder.pixels_per_cell)
        divisor = math.gcd(*size)  # An integer multiple of size / divisor has the exact ratio.
        if scale * divisor >= 1:
            scale = round(scale * divisor) / divisor
        width, height = (min(max(round(side * scale), 1), limits.MAX_GRID_SIDE) for side in size)
        return width, height

    def create_simulation(
        self, grid: Size | None, seed: int | None, backend: str, gl_context: GLContext | None = None
    ) -> Simulation:
        """Create a `Simulation` of the selected model, and restore the saved state, if any."""
        if isinstance(self.model, FunctionModel):
            return FunctionSimulation(self.model, seed=seed, gpu=gl_context)
        simulation = Simulation(
            self.model, grid=self.resolve_grid(grid), seed=seed, backend=backend, gpu=gl_context
        )
        if self.saved_state:
            simulation.restore_saved_state(self.saved_state)
        return simulation


def load_source(
    source: str,
    pick: str | int | None = None,
    image_kind: str = "portrait",
    rule: str | None = None,
) -> LoadedSource:
    """Load a bundled name or a path.

    `pick` selects a model by name or index. An image is preprocessed with the preset `image_kind`.
    `rule` is the path of a rule file, for a torch checkpoint.
    """
    if rule is not None:
        return LoadedSource([load_model(source, pick, rule=rule)])
    saved_state, models = None, list[ModelSpec]()
    match detect_file_type(source):
        case "directory":
            return _load_from_directory(Path(source), pick)
        case "image":
            models = [
                prepare_picture(source, Path(source).stem, kind=image_kind, background="plain")
            ]
        case "state":
            saved_state = read_state(source)
            models = [saved_state.model]
        case "model":
            models = load_models(source)
    return LoadedSource(models, find_model_index(pick, models, source), saved_state)


def _load_from_directory(root: Path, pick: str | int | None) -> LoadedSource:
    directory = list_directory(root)
    listed_model = directory.find_model(pick, load_models)
    path = listed_model.path
    saved_state = read_state(path) if detect_file_type(path) == "state" else None
    return LoadedSource(
        listed_model.file_models, listed_model.model_index, saved_state, directory, path
    )
