"""The simulation in one pane, with its style, camera and statistics."""

import hashlib
import math
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from nca_viewer.engine.automaton import Snapshot
from nca_viewer.engine.reseeder import AutoReseeder
from nca_viewer.engine.state_textures import Point
from nca_viewer.engine.stroke import Stroke
from nca_viewer.model.merge import merge_textures
from nca_viewer.model.model import CellPosition, ModelSpec
from nca_viewer.model.rule import Size
from nca_viewer.presets import get_preset
from nca_viewer.session.channel_brush import ChannelBrush
from nca_viewer.session.idle_patches import IdlePatches
from nca_viewer.session.seed_markers import SeedMarkers
from nca_viewer.session.seed_placement import compute_grid_padding, find_free_cell
from nca_viewer.simulation import Simulation
from nca_viewer.sources import LoadedSource
from nca_viewer.views.camera import Camera
from nca_viewer.views.state_image import StateStats
from nca_viewer.views.style import Style

STATS_HISTORY_LENGTH = 200


class ModelReference(NamedTuple):
    """Identifies where a pane's model was loaded from."""

    source: str  # A bundled name, or an absolute path.
    model_index: int | None


class PaneState:
    """One pane. Other modules read its attributes, and change them only through its methods."""

    _stats_revision: int  # The simulation's revision at the latest sample.

    def __init__(
        self, simulation: Simulation, style: Style, backend: str, is_from_saved_state: bool = False
    ) -> None:
        """`backend` is the requested backend, possibly "auto", for replacement simulations."""
        self._backend = backend
        self.style, self.is_from_saved_state = style, is_from_saved_state
        self.home_camera = Camera((0, 0), 1)  # The framing before the user's zoom and pan.
        self.stats_history: deque[StateStats] = deque(maxlen=STATS_HISTORY_LENGTH)
        self.model_reference: ModelReference | None = None
        self.is_from_script = False  # The gallery then cannot reopen its model.
        self.is_cleared = False  # An empty grid is then not a failure.
        self._paired_model: ModelSpec | None = None  # The argument of `pair_with_texture`.
        self._attach_simulation(simulation)
        (width, height), model = simulation.grid, simulation.model
        seed_cells = model.get_seed_positions((width, height))
        self.pinned_cell = seed_cells[0] if seed_cells else (width // 2, height // 2)
        self.loaded_painting_hash = self.hash_painting()  # That painting is already on disk.

    @property
    def failure(self) -> Literal["overflowed", "died out"] | None:
        """The failure that the latest statistics show, if any."""
        if not self.stats_history:
            return None
        stats = self.stats_history[-1]
        if stats.has_overflowed:
            return "overflowed"
        return None if stats.alive_count or self.is_cleared else "died out"

    @property
    def cell_width(self) -> float:
        """The width of a cell in screen pixels, under `home_camera`."""
        return self.home_camera.scale * self.simulation.model.rule.layout.pixels_per_cell[0]

    def set_style(self, style: Style) -> None:
        """Replace this pane's rendering style."""
        self.style = style

    def set_home_camera(self, camera: Camera) -> None:
        """Replace the camera that frames the simulation in this pane's viewport."""
        self.home_camera = camera

    def set_model_reference(self, source: str, model_index: int | None) -> None:
        """Record that the model is the one at `model_index` in `source`."""
        self.model_reference = ModelReference(source, model_index)

    def mark_from_script(self) -> None:
        """Record that the model exists only in the script that opened the window."""
        self.is_from_script = True

    def pixel_to_cell(self, pixel: Point) -> Point:
        """Convert viewport pixels to cell coordinates, under `home_camera`."""
        layout = self.simulation.model.rule.layout
        return self.home_camera.screen_to_cell(pixel, layout.pixels_per_cell)

    def cell_to_pixel(self, cell: Point) -> Point:
        """Convert cell coordinates to viewport pixels, under `home_camera`."""
        layout = self.simulation.model.rule.layout
        return self.home_camera.cell_to_screen(cell, layout.pixels_per_cell)

    def pin_cell(self, cell: Point) -> None:
        """Make the grid's nearest cell to `cell` the one that the inspector shows."""
        self.pinned_cell = self._get_nearest_cell(cell)

    def sample_stats(self) -> bool:
        """Append to `stats_history` if the state has changed, and return whether it had."""
        has_changed = self._stats_revision != self.simulation.revision
        if has_changed:
            self.stats_history.append(self.simulation.renderer.compute_stats())
            self._stats_revision = self.simulation.revision
        return has_changed

    def hash_painting(self) -> bytes | None:
        """Return a hash of the two texture names and the paint mask, or None if it is empty."""
        if not self.texture_names or not (paint_mask := self.simulation.state[..., -1] > 0.5).any():
            return None
        header = repr((self.texture_names, paint_mask.shape)).encode()
        return hashlib.sha256(header + paint_mask.tobytes()).digest()

    def mark_painting_copied(self) -> None:
        """Clear `has_new_painting` until the paint mask next changes."""
        self.has_new_painting = False

    def reset(self) -> None:
        """Return the simulation to its initial state."""
        self.simulation.reset()
        self.reseeder = AutoReseeder(self.simulation)
        self._idle_patches = IdlePatches(self.simulation)
        self.is_cleared = self.is_from_saved_state = False

    def copy_from(self, source_pane: "PaneState") -> None:
        """Copy the state and settings of `source_pane`. Its model and grid must be the same."""
        self.simulation.settings = source_pane.simulation.settings
        self.simulation.restore_snapshot(source_pane.simulation.take_snapshot())
        self.style, self.home_camera = source_pane.style, source_pane.home_camera
        self.model_reference = source_pane.model_reference
        self.is_from_script = source_pane.is_from_script
        self.pinned_cell = source_pane.pinned_cell
        self._paired_model = source_pane._paired_model
        self.is_from_saved_state = source_pane.is_from_saved_state
        self.is_cleared = source_pane.is_cleared
        if source_pane.reseeder.has_extra_seeds:
            self.reseeder.mark_extra_seeds()

    def restore_snapshot(self, snapshot: Snapshot) -> None:
        """Restore `snapshot`, zero-padded if the grid or the channel count has since increased."""
        (width, height), channel_count = self.simulation.grid, self.simulation.model.rule.channels
        row_padding, column_padding, channel_padding = np.subtract(
            (height, width, channel_count), snapshot.state.shape
        )
        state = np.pad(
            snapshot.state,
            ((row_padding // 2,) * 2, (column_padding // 2,) * 2, (0, channel_padding)),
        )
        self.simulation.restore_snapshot(replace(snapshot, state=state))
        self.has_new_painting = bool(self.texture_names)

    def apply_damage(
        self,
        start: Point,
        end: Point,
        radius: float,
        texture_index: int | None,
        is_idle: bool = False,
    ) -> None:
        """Erase within `radius` cells of a segment. In a pair, also paint `texture_index`."""
        if not self.simulation.model.is_static:
            if is_idle:
                self._idle_patches.record_idle_damage(start, radius)
            else:
                self._idle_patches.record_stroke(start, end, radius)
            painted_texture_index = texture_index if self.texture_names else None
            self.simulation.damage(*start, radius, to=end, side=painted_texture_index)
            self.has_new_painting = bool(self.texture_names)

    def edit_channels(self, brush: ChannelBrush, stroke: Stroke) -> None:
        """Apply the tool of `brush` along `stroke`."""
        if not self.simulation.model.is_static:
            self._idle_patches.record_stroke(stroke.start, stroke.end, stroke.radius)
            brush.apply_stroke(self.simulation, stroke)
            self.has_new_painting = bool(self.texture_names)

    @contextmanager
    def hide_idle_damage(self) -> Iterator[None]:
        """Within the block, the simulation has the state that a saved still shows."""
        with ExitStack() as stack:
            if patched_snapshot := self._idle_patches.make_patched_snapshot():
                stack.callback(self.simulation.restore_snapshot, self.simulation.take_snapshot())
                self.simulation.restore_snapshot(patched_snapshot)
            yield

    def clear_cells(self) -> None:
        """Erase every cell of a seeded texture, and suspend its automatic reseeding."""
        if self.simulation.model.is_seeded_texture:
            self.simulation.damage(0, 0, sum(self.simulation.grid))
            self.is_cleared = True

    def allocate_seed_position(self, cell: Point) -> Point | None:
        """Return the position for a seed requested at `cell`, or None if none is valid.

        A single-seed model gets the nearest free cell, and its grid is padded if necessary.
        """
        simulation, model = self.simulation, self.simulation.model
        if model.is_static or not model.seeds:
            return None
        if not get_preset(model).is_single_seed or model.tiled:
            return cell if simulation.contains_point(*cell) else None
        x, y = find_free_cell(model, model.rule.get_alive_mask(simulation.state), cell)
        padding_x, padding_y = compute_grid_padding(model, simulation.grid, (x, y))
        if padding_x or padding_y:
            width, height = simulation.grid
            self._transfer_state(model, (width + 2 * padding_x, height + 2 * padding_y))
            self.pin_cell((self.pinned_cell[0] + padding_x, self.pinned_cell[1] + padding_y))
        return x + padding_x, y + padding_y

    def plant_seed(self, cell: Point) -> None:
        """Write a seed cell at `cell`, and mark it."""
        self.simulation.plant(*cell)
        self.seed_markers.record_seed(self._get_nearest_cell(cell))

    def add_extra_seed(self, cell: Point) -> None:
        """As `plant_seed`, for a seed in addition to the model's initial seed cells."""
        self.plant_seed(cell)
        self.reseeder.mark_extra_seeds()

    def pair_with_texture(self, texture: ModelSpec) -> None:
        """Merge `texture` into the model, keeping the cell state."""
        self._transfer_state(merge_textures(self.simulation.model, texture), self.simulation.grid)
        self._paired_model = texture

    def swap_weights(self, model: ModelSpec) -> None:
        """Switch to `model`, keeping the paint mask, and the cell state unless `failure` is set."""
        if self._paired_model:
            model = merge_textures(model, self._paired_model)
        self._transfer_state(model, self.simulation.grid)
        if self.failure:
            self.reset()

    def reinitialize_tracking(self) -> None:
        """Reinitialize the reseeder and change tracking, after undo restores a closed pane."""
        self._attach_simulation(self.simulation)

    def _get_nearest_cell(self, point: Point) -> CellPosition:
        x, y = (
            min(max(math.floor(coordinate + 0.5), 0), side - 1)
            for coordinate, side in zip(point, self.simulation.grid, strict=True)
        )
        return x, y

    def _transfer_state(self, model: ModelSpec, grid: Size) -> None:
        """Move the cell state to a new simulation of `model`, on a `grid` that is no smaller."""
        previous_simulation = self.simulation
        simulation = LoadedSource([model]).create_simulation(
            grid, previous_simulation.seed, self._backend, previous_simulation.gpu
        )
        simulation.settings = previous_simulation.settings
        simulation.steps = previous_simulation.steps
        image, previous_image = (
            item.renderer.decoded_image for item in (simulation, previous_simulation)
        )
        if image and previous_image:  # Otherwise each swap would restart from a coarse draft.
            image.decoder.seconds_per_pixel = previous_image.decoder.seconds_per_pixel
        self._attach_simulation(simulation)
        self.restore_snapshot(previous_simulation.take_snapshot())

    def _attach_simulation(self, simulation: Simulation) -> None:
        for network in simulation.networks:
            # Compiling would stall the frame. `ShaderPrecompiler` does it instead.
            network.auto_specialize = False
        self.simulation, self.reseeder = simulation, AutoReseeder(simulation)
        self._idle_patches, self.seed_markers = IdlePatches(simulation), SeedMarkers(simulation)
        self.texture_names = list(simulation.model.pair_names or ())
        self.has_new_painting = bool(self.texture_names)
        self._stats_revision = -1
