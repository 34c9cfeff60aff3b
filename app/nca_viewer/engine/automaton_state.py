"""An automaton's cells and settings: reading and editing them, but not stepping."""

import math
import secrets
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from nca_viewer import limits
from nca_viewer.engine.gl import GLContext
from nca_viewer.engine.headless import get_headless_context
from nca_viewer.engine.state_textures import Point, StateTextures
from nca_viewer.engine.stroke import (
    Stroke,
    check_coordinates,
    edit_channels,
    erase_stroke,
    validate_stroke,
)
from nca_viewer.errors import NcaError, check_range, validate_int, validate_size
from nca_viewer.model.channels import validate_channels
from nca_viewer.model.model import CellPosition, ModelSpec, check_model_spec
from nca_viewer.model.rule import FloatArray, Size
from nca_viewer.model.settings import ALIGNMENTS, Settings

T = TypeVar("T")


class SettingAttribute(Generic[T]):
    """A descriptor that exposes one field of an automaton's `settings` as an attribute."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: "AutomatonState", owner: type) -> T:
        return cast(T, getattr(instance.settings, self.name))

    def __set__(self, instance: "AutomatonState", value: T) -> None:
        changes: dict[str, Any] = {self.name: value}
        instance.settings = replace(instance.settings, **changes)


class AutomatonState:
    """The base of `Automaton`, which describes the arguments. Its cells start at zero."""

    wind = SettingAttribute[float]()
    fire_rate = SettingAttribute[float]()
    rotation = SettingAttribute[float]()
    alignment = SettingAttribute[str]()

    def __init__(
        self, model: ModelSpec, grid: Size | None, seed: int | None, gpu: GLContext | None
    ) -> None:
        check_model_spec(model, "a simulation")
        self.model = model
        self.grid = validate_size(
            "`grid`", model.grid if grid is None else grid, limits.MAX_GRID_SIDE
        )
        self.seed = secrets.randbits(32) if seed is None else seed
        self.settings = Settings(model.rule.fire_rate)
        self.steps = self.last_edit_step = 0
        self.revision = 0  # Incremented whenever the state changes.
        self._is_edited = True  # Since the last step.
        self.gpu = gpu or get_headless_context()
        with self.gpu.make_current():
            self._state_textures: StateTextures | None = StateTextures(
                self.gpu, model.rule, self.grid
            )

    def __repr__(self) -> str:
        name, (width, height) = type(self).__name__, self.grid
        return f"<{name} of {self.model.name!r}: {width}×{height}, step {self.steps:,}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the GPU memory now, instead of at garbage collection."""
        with self.gpu.make_current():
            self._state_textures = None

    @property
    def seed(self) -> int:
        """The random seed of the update mask."""
        return self._seed

    @seed.setter
    def seed(self, value: int) -> None:
        self._seed = validate_int("`seed`", value, 0, limits.MAX_RANDOM_SEED)

    @property
    def steps(self) -> int:
        """The step count since the last reset. With `seed`, it determines the next update mask."""
        return self._steps

    @steps.setter
    def steps(self, value: int) -> None:
        self._steps = validate_int("`steps`", value, 0, 2**63)

    @property
    def held_channels(self) -> tuple[int, ...]:
        """The channels that stay zero in every cell. Assign indices, or () to release them."""
        return self.settings.held_channels

    @held_channels.setter
    def held_channels(self, channels: int | Iterable[int]) -> None:
        indices = validate_channels("`held_channels`", channels, self.model.rule)
        self.settings = replace(self.settings, held_channels=indices)
        self._apply_edit(lambda textures: None)

    @property
    def state_textures(self) -> StateTextures:
        if self._state_textures is None:
            raise NcaError("this simulation has been closed")
        return self._state_textures

    @property
    def uniforms(self) -> dict[str, Any]:
        """The state textures and settings, keyed by their uniform names."""
        angle = math.radians(self.rotation)
        return self.state_textures.uniforms | {
            "seed": self.seed,
            "wind": self.wind,
            "fire_rate": self.fire_rate,
            "rotation_vector": (math.cos(angle), math.sin(angle)),
            "alignment": list(ALIGNMENTS).index(self.alignment),
        }

    @property
    def state(self) -> FloatArray:
        """A copy of every cell: float32 (height, width, channels), row 0 on top."""
        with self.gpu.make_current():
            return self.state_textures.read_state()

    @state.setter
    def state(self, values: ArrayLike) -> None:
        expected_shape = self.grid[1], self.grid[0], self.model.rule.channels
        try:
            state = np.asarray(values, np.float32)
        except (TypeError, ValueError, RuntimeError) as error:
            raise NcaError(f"`state` must be an array of numbers: {error}") from error
        if state.shape != expected_shape:
            raise NcaError(f"`state` must have shape {expected_shape}, not {state.shape}")
        if not np.isfinite(state).all():
            raise NcaError("`state` must not contain NaN or infinite values")
        self._write_state(state)

    def cell(self, x: float, y: float) -> FloatArray:
        """Return the channels of the cell nearest to (x, y), in cells from the top left."""
        with self.gpu.make_current():
            return self.state_textures.read_state((*self._get_nearest_cell(x, y), 1, 1)).ravel()

    def damage(
        self, x: float, y: float, radius: float, *, to: Point | None = None, side: int | None = None
    ) -> None:
        """Reset the cells within `radius` cell widths of (x, y), or of a segment to `to`.

        In a merged pair of textures, `side` (0 or 1) assigns them to one of the two.
        """
        stroke, is_pair = validate_stroke(x, y, radius, to), bool(self.model.pair_names)
        if side is not None:
            side = validate_int("`side`", side, 0, 1)
            if not is_pair:
                raise NcaError(f"`side` needs a merged pair of textures, unlike {self.model.name}")

        def erase_cells(textures: StateTextures) -> None:
            noise_uniforms = {"seed": self.seed, "step_index": self.steps % 2**32}
            erase_stroke(textures, stroke, noise_uniforms, is_pair, side)

        self._apply_edit(erase_cells)

    def set_channels(
        self,
        x: float,
        y: float,
        radius: float,
        channels: int | Iterable[int],
        value: float = 0,
        *,
        to: Point | None = None,
    ) -> None:
        """Set `channels` to `value` in the cells that `damage(x, y, radius, to=to)` would reset."""
        check_range("`value`", value, -limits.MAX_RULE_MAGNITUDE, limits.MAX_RULE_MAGNITUDE)
        stroke = validate_stroke(x, y, radius, to)
        self._edit_channels(stroke, channels, lambda values: np.full_like(values, value))

    def add_noise(
        self,
        x: float,
        y: float,
        radius: float,
        channels: int | Iterable[int],
        scale: float = 0.5,
        *,
        to: Point | None = None,
        continues: bool = False,
    ) -> None:
        """As `set_channels`, but add Gaussian noise with the standard deviation `scale`.

        The noise depends only on `seed`, `steps` and the stroke. `continues` excludes the disc at
        (x, y), which the previous segment of a longer stroke has covered.
        """
        check_range("`scale`", scale, 0, limits.MAX_RULE_MAGNITUDE)
        stroke = validate_stroke(x, y, radius, to)._replace(skips_start=continues)
        stroke_key = np.array([stroke.start, stroke.end], np.float32).view(np.uint32)
        rng = np.random.default_rng([self.seed, self.steps, *stroke_key.ravel().tolist()])
        self._edit_channels(stroke, channels, lambda values: rng.normal(values, scale))

    def plant(self, x: float, y: float) -> None:
        """Write a seed cell at the cell nearest to (x, y), which is in cells from the top left."""
        if not self.model.rule.alive_mask:
            raise NcaError(f"{self.model.name} has no alive mask, so it has no seeds")
        self._apply_edit(lambda textures: textures.write_seed_cells([self._get_nearest_cell(x, y)]))

    def contains_point(self, x: float, y: float) -> bool:
        """Whether (x, y), in cells, lies on the grid. Cell centres have integer coordinates."""
        return -0.5 <= x < self.grid[0] - 0.5 and -0.5 <= y < self.grid[1] - 0.5

    def _get_nearest_cell(self, x: float, y: float) -> CellPosition:
        check_coordinates(x, y)
        if not self.contains_point(x, y):
            raise NcaError(f"({x}, {y}) is outside the {self.grid[0]}×{self.grid[1]} grid")
        return math.floor(x + 0.5), math.floor(y + 0.5)

    def _write_state(self, state: FloatArray) -> None:
        self._apply_edit(lambda textures: textures.write_state(state))

    def _edit_channels(
        self,
        stroke: Stroke,
        channels: int | Iterable[int],
        map_values: Callable[[FloatArray], np.ndarray],
    ) -> None:
        indices = validate_channels("`channels`", channels, self.model.rule)
        self._apply_edit(lambda textures: edit_channels(textures, stroke, indices, map_values))

    def _apply_edit(self, edit_textures: Callable[[StateTextures], None]) -> None:
        with self.gpu.make_current():
            edit_textures(self.state_textures)
            if self.held_channels:
                self.state_textures.clear_channels(self.held_channels)
        self._is_edited, self.last_edit_step = True, self.steps
        self.revision += 1
