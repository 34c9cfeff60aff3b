"""`Simulation`, the public class that adds rendering and state files to the engine's automaton."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image

from nca_viewer import limits
from nca_viewer.engine.automaton import Automaton, Snapshot
from nca_viewer.engine.cell_trace import CellTrace, CellTracer
from nca_viewer.engine.stepper import Stepper
from nca_viewer.errors import NcaError, check_range, get_option, validate_int, validate_size
from nca_viewer.export.damage_schedule import DamageSchedule, validate_damage
from nca_viewer.export.frame_sequence import (
    check_sequence_writable,
    is_sequence_pattern,
    write_sequence,
)
from nca_viewer.export.loop import LOOP_STEPS, Loop
from nca_viewer.export.recording import ANIMATION_WRITERS, Recording
from nca_viewer.export.single_frame import FRAME_ENCODERS, FrameExporter
from nca_viewer.export.subject import find_subject_framing, should_frame_subject
from nca_viewer.files import PathLike, check_writable, write_bytes
from nca_viewer.formats.state import SavedState, read_state, write_state
from nca_viewer.model.channels import ChannelRole, get_channel_roles
from nca_viewer.model.model import ModelSpec
from nca_viewer.model.rule import Size
from nca_viewer.presets import get_growth_steps
from nca_viewer.presets.preset import DEFAULT_STEP_RATE, GROWTH_STEPS
from nca_viewer.views.decoder_pass import DecoderPass
from nca_viewer.views.output_size import DEFAULT_IMAGE_SIDE, compute_default_size
from nca_viewer.views.renderer import Renderer
from nca_viewer.views.style import Style

STDOUT_PATH = "-"
MAX_FRAME_RATE = 30  # Frames per second.
NOTEBOOK_IMAGE_SIDE = 384  # Pixels.


class Simulation(Automaton):
    """A model running on a grid, with methods to step, damage, render and save it.

    Use it as a context manager, or call `close`, to release its GPU memory promptly. The `**style`
    keywords of its methods are the fields of `Style`: `view`, `theme`, `settle`, `transparent`,
    `background_color`, `colored`, `brightness`, `contrast`, `invert`, `ramp`, `shows`, `show_wind`
    and `decode`.

    Args:
        model: A model from `load_model`, `train_model` or `from_torch`, or a photo from
            `prepare_picture`.
        grid: (width, height) in cells. The default is the model's grid.
        seed: The random seed of the update masks, from 0 to 2³² − 1. The default is random.
        backend: "auto", "compute" (OpenGL 4.3) or "fragment" (OpenGL 3.3).
        gpu: The OpenGL context. The default is the shared headless context.
    """

    @classmethod
    def from_state(cls, path: PathLike, *, backend: str = "auto") -> Self:
        """Resume a simulation exactly from a state file.

        Args:
            path: A file that `save_state` wrote.
            backend: "auto", "compute" or "fragment".
        """
        return cls.from_saved_state(read_state(path), backend)

    @classmethod
    def from_saved_state(cls, saved_state: SavedState, backend: str = "auto") -> Self:
        """Create a simulation with the model, grid, state and settings of `saved_state`."""
        simulation = cls(saved_state.model, grid=saved_state.grid, backend=backend)
        simulation.restore_saved_state(saved_state)
        return simulation

    def restore_saved_state(self, saved_state: SavedState) -> None:
        """Load the state, settings and random seed of `saved_state`, whose grid must match."""
        self.settings, self.seed = saved_state.settings, saved_state.random_seed
        self.restore_snapshot(
            Snapshot(saved_state.state, saved_state.step_count, saved_state.settling)
        )

    @cached_property
    def renderer(self) -> Renderer:
        """The renderer for single frames, created on first use."""
        return Renderer(self)

    def get_animation_renderer(self) -> Renderer:
        """Return a renderer for consecutive frames of one style and size."""
        # Only a settling image has dirty rectangles, which need a renderer of their own.
        return Renderer(self, is_animation=True) if self.settling else self.renderer

    @cached_property
    def _cell_tracer(self) -> CellTracer:
        return CellTracer(self)

    @cached_property
    def channel_roles(self) -> list[ChannelRole]:
        """Each channel's `name`, and whether it `is_supervised`: trained towards a target."""
        return get_channel_roles(self.model)

    @property
    def networks(self) -> list[DecoderPass | Stepper]:
        """The runners of the decoder and of the update network, as far as the model has them."""
        decoder = image.decoder if (image := self.renderer.decoded_image) else None
        return [network for network in (decoder, self.stepper) if network]

    def close(self) -> None:
        """Release the GPU memory. The simulation cannot be used afterwards."""
        vars(self).pop("renderer", None)
        vars(self).pop("_cell_tracer", None)
        super().close()

    def trace_cell(self, x: float, y: float) -> CellTrace:
        """Return what the cell nearest to (x, y) will read and compute in the next step.

        Args:
            x: The column, in cells from the left.
            y: The row, in cells from the top.
        """
        with self.gpu.make_current():
            return self._cell_tracer.trace_cell(self, self._get_nearest_cell(x, y))

    def get_saved_state(self) -> SavedState:
        """Return a CPU copy of everything that is needed to resume this simulation."""
        snapshot = self.take_snapshot()
        return SavedState(
            self.model, snapshot.state, self.settings, self.seed, snapshot.steps, snapshot.settling
        )

    def get_frame_state(self) -> SavedState:
        """Return a CPU copy of everything that another process needs to draw the current frame."""
        return self.get_saved_state()

    def save_state(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model, state, settings, random seed and step count, for `from_state`.

        Args:
            path: The output file, conventionally with the extension .npz.
            force: Whether to overwrite an existing file.
        """
        write_state(self.get_saved_state(), path, force)

    def image(
        self,
        view: str | None = None,
        *,
        size: Size | None = None,
        frame: str = "grid",
        **style: Any,
    ) -> Image.Image:
        """Render the current state as a Pillow image.

        Args:
            view: The view's name, such as "color" or "braille". The default is the model's view.
            size: (width, height) in pixels. The default depends on the grid and the view.
            frame: "grid", or "subject" to crop to the visible part of the grown pattern.
            **style: Further fields of `Style`, such as `theme`.
        """
        exporter = self._make_frame_exporter(Style(view, **style), size, frame)
        return self.renderer.render_image(exporter.style, exporter.size, exporter.framing)

    def text(self, view: str | None = None, *, ansi: bool = False, **style: Any) -> str:
        """Render the current state as lines of characters.

        Args:
            view: The view's name, such as "braille" or "ramp". The default is the model's view.
            ansi: Whether to add ANSI colour escape sequences.
            **style: Further fields of `Style`, such as `invert`.
        """
        return self._make_frame_exporter(Style(view, **style), ansi=ansi).encode_text().decode()

    def render(
        self,
        path: PathLike,
        *,
        steps: int | None = None,
        warmup: int | None = None,
        loop: bool = False,
        damage: Iterable[tuple[int, float, float, float]] = (),
        size: Size | None = None,
        frame: str | None = None,
        rate: float = DEFAULT_STEP_RATE,
        reseed: bool = True,
        ansi: bool = False,
        force: bool = False,
        on_steps: Callable[[int], object] = lambda step_count: None,
        **style: Any,
    ) -> None:
        """Run the simulation, and write its final frame or an animation of the run.

        Args:
            path: The output file. Its extension selects a single frame (.png, .svg, .txt), the
                channels (.npy) or an animation (.gif, .webp, .mp4, .webm). A name such as
                frame_%04d.png is an animation in numbered files, and "-" is text on stdout.
            steps: The number of steps to run after the warm-up. The default is 0. A loop lasts
                `steps / rate` seconds instead, with a default of 180.
            warmup: The number of unrecorded steps to run first. The default is 0. For a loop it is
                the length of the growth, which by default is measured.
            loop: Write a seamless animation: the grown pattern is damaged, regenerates, fades out
                and grows again. A simulation that is past step 0 is reset first.
            damage: (step, x, y, radius) of each circular damage event. `step` counts from the end
                of the warm-up, and the other three are in cells.
            size: (width, height) in pixels. The default depends on the grid and the view.
            frame: "grid", or "subject" to crop to the visible part of the grown pattern. The
                default is the subject if `size` has another aspect ratio than the grid.
            rate: An animation's playback speed in steps per second. Its frame rate is the same,
                up to 30 fps.
            reseed: Whether erased seed cells are replanted, as in the window, so that a separate
                part of an image grows back.
            ansi: Whether text output has ANSI colour escape sequences.
            force: Whether to overwrite an existing file.
            on_steps: A progress callback, which receives the number of steps since its last call.
            **style: Fields of `Style`, such as `view` and `theme`.
        """
        render_style, is_sequence = Style(**style), is_sequence_pattern(path)
        suffix = ".txt" if path == STDOUT_PATH else Path(path).suffix.lower()
        if not is_sequence:
            encoders = ANIMATION_WRITERS if loop else FRAME_ENCODERS | ANIMATION_WRITERS
            get_option("file extension", suffix, encoders)
        is_animation = is_sequence or suffix in ANIMATION_WRITERS
        steps = LOOP_STEPS * loop if steps is None else steps
        steps = validate_int("`steps`", steps, 0, limits.MAX_STEPS)
        warmup = None if warmup is None else validate_int("`warmup`", warmup, 0, limits.MAX_STEPS)
        check_range("`rate`", rate, 0.1, 100_000)
        frame_rate = min(rate, MAX_FRAME_RATE)
        frame_count = max(math.ceil(steps * frame_rate / rate - 1e-9), 1)
        events = validate_damage(self, damage, steps)
        if is_sequence:
            check_sequence_writable(path, frame_count, force)
        elif path != STDOUT_PATH:
            check_writable(path, force)

        if loop and self.steps:
            self.reset()
        total_steps = steps + (warmup or 0) + 2 * get_growth_steps(self.model) * loop
        if self.stepper and total_steps > 1:
            self.stepper.prepare_for_steps(total_steps)
        size = None if suffix in (".txt", ".npy") else size
        default_scale = (2, DEFAULT_IMAGE_SIDE) if is_animation else (4, None)
        exporter = self._make_frame_exporter(
            render_style, size, frame, ansi, total_steps, *default_scale
        )
        schedule = DamageSchedule(self, events, on_steps, reseed, warmup or 0)
        if not is_animation:
            schedule.run_to_step(steps)
            self._check_finite()
            content = FRAME_ENCODERS[suffix](exporter)
            if path == STDOUT_PATH:
                sys.stdout.write(content.decode())
            else:
                write_bytes(path, content, force)
            return

        renderer = self.get_animation_renderer()
        renderer.prepare_for_frames(render_style, exporter.size, frame_count)
        render_frame = partial(
            renderer.render_pixels, render_style, exporter.size, exporter.framing
        )

        def generate_frames() -> Iterator[np.ndarray]:
            if loop:
                measured_loop = Loop(exporter, events, warmup, on_steps, reseed)
                self._check_finite()
                yield from measured_loop.render_frames(render_frame, frame_count)
                return
            for frame_number in range(1, frame_count + 1):
                schedule.run_to_step(min(round(frame_number * rate / frame_rate), steps))
                yield render_frame()
            self._check_finite()

        if is_sequence:
            write_sequence(path, generate_frames(), force, render_style.transparent)
            return
        has_decoder, transparent = bool(self.model.rule.decoder), render_style.transparent
        with Recording(
            path, exporter.size, force, transparent, is_continuous_tone=has_decoder
        ) as recording:
            for frame_number, pixels in enumerate(generate_frames(), 1):
                recording.add_frame(pixels, end_seconds=frame_number / frame_rate)

    def _repr_png_(self) -> bytes:
        """Jupyter's rich display hook."""
        exporter = self._make_frame_exporter(
            Style(), pixels_per_dot=1, max_side=NOTEBOOK_IMAGE_SIDE
        )
        return exporter.encode_png()

    def _make_frame_exporter(
        self,
        style: Style,
        size: Size | None = None,
        frame: str | None = None,
        ansi: bool = False,
        step_count: int = 0,
        pixels_per_dot: int = 4,
        max_side: int | None = None,
    ) -> FrameExporter:
        """Resolve the framing for the next `step_count` steps, and the default size."""
        renderer = self.renderer
        size = None if size is None else validate_size("`size`", size, limits.MAX_OUTPUT_SIDE)
        framing = (
            find_subject_framing(self, renderer, style, step_count)
            if should_frame_subject(frame, size, renderer.image_size)
            else renderer.get_grid_framing(style)
        )
        if size is None:
            grid_size = compute_default_size(renderer, style, pixels_per_dot, max_side)
            size = framing.scale_size(grid_size, renderer.image_size)
        return FrameExporter(self, renderer, style, size, framing, ansi)

    def _check_finite(self) -> None:
        if self.renderer.compute_stats().has_overflowed:
            raise NcaError(f"{self.model.name} overflowed by step {self.steps:,}; reduce `steps`")


def make_grown_simulation(
    model: ModelSpec, grid: Size | None = None, steps: int = GROWTH_STEPS
) -> Simulation:
    """Return a simulation of `model` with random seed 0, after `steps` steps."""
    simulation = Simulation(model, grid=grid, seed=0)
    simulation.step(steps)
    return simulation
