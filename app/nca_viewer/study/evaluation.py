"""Applies the study's damage masks to a method, and measures its repair quality and time.

Images and `target` are premultiplied RGBA arrays (height, width, 4) in [0, 1].
"""

import time
from dataclasses import dataclass

import numpy as np
import torch

from nca_viewer.errors import NcaError
from nca_viewer.model import metrics
from nca_viewer.model.model import Model, make_initial_state
from nca_viewer.model.rule import RGBA, FloatArray, Mask, make_damage_mask
from nca_viewer.nn.dense import get_weight_tensors
from nca_viewer.study.inpainter import Inpainter
from nca_viewer.training.runner import RolloutRunner
from nca_viewer.training.targets import make_ideal_state

DAMAGE_RADII = {"small": 10, "large": 40}  # In cells.
TIMED_DAMAGE_NAME = "large"
WARMUP_STEPS, GROWTH_STEPS = 200, 600
# The steps at which a repair is sampled. The spacing is quadratic, since the change rate decays.
SAMPLED_STEPS = sorted({round(400 * (index / 32) ** 2) for index in range(1, 33)} - {0})
# A repair has converged when this fraction of the damaged cells is alive, and the PSNR is within
# the tolerance of its final value.
MIN_FILLED_FRACTION, PSNR_TOLERANCE_DB = 0.9, 0.5
MIN_GROWTH_GAIN_DB = 3  # Over the PSNR of a constant-color baseline.


@dataclass(frozen=True)
class RepairResult:
    """One method's repair of one damage mask."""

    frames: list[FloatArray]  # From the first step to the last.
    psnr: float  # In dB, inside the damage mask.
    stray_cell_count: int
    duration_seconds: float | None  # None if the damaged region was never filled.


@dataclass(frozen=True)
class MethodResult:
    """One method's repairs, by damage name, and its growth from seed cells."""

    undamaged_image: FloatArray
    repairs: dict[str, RepairResult]
    grown_image: FloatArray | None = None  # None if the method has no seed cells.
    grown_psnr: float | None = None
    grows_from_seeds: bool = False


def make_damage_masks(target: FloatArray) -> dict[str, Mask]:
    """Return the damage masks for `target`, by name. Raises if one does not overlap the subject."""
    grid = target.shape[1], target.shape[0]
    x, y = metrics.estimate_face_position(target, RGBA)
    damage_masks = {
        name: make_damage_mask(RGBA, grid, x, y, radius) for name, radius in DAMAGE_RADII.items()
    }
    damage_masks["left half"] = metrics.make_left_half_mask(target, RGBA)
    for name, damage_mask in damage_masks.items():
        if not target[damage_mask].any():
            raise NcaError(
                f"the {name} damage mask does not overlap the subject; use a wider subject"
            )
    return damage_masks


class TorchAutomaton:
    """Runs an NCA in torch on the CPU, so that its timing is comparable with the inpainter's."""

    def __init__(self, model: Model) -> None:
        self.model, self._weights = model, get_weight_tensors(model)
        self._runner = RolloutRunner(model.rule, model.grid, "cpu")
        # Initializing from the target allows evaluating a model that cannot grow it.
        self.initial_state = self.advance_state(make_ideal_state(model), WARMUP_STEPS)

    def advance_state(self, state: FloatArray, step_count: int) -> FloatArray:
        """Return `state` after `step_count` steps, with non-finite values replaced."""
        states = torch.tensor(state)[None]
        return self._runner.advance_states(states, self._weights, step_count)[0].numpy()


def evaluate_automaton(automaton: TorchAutomaton, target: FloatArray) -> MethodResult:
    """Measure how `automaton` repairs each damage mask, and grows `target` from its seed cells."""
    repairs = {
        name: _run_repair(automaton, target, damage_mask)
        for name, damage_mask in make_damage_masks(target).items()
    }
    model = automaton.model
    seed_state = make_initial_state(model.rule, model.grid, model.seeds)
    grown_image = _extract_rgba(automaton.advance_state(seed_state, GROWTH_STEPS))
    grown_psnr = metrics.compute_psnr(grown_image, target, RGBA)
    min_psnr = metrics.compute_baseline_psnr(target, RGBA) + MIN_GROWTH_GAIN_DB
    undamaged_image = _extract_rgba(automaton.initial_state)
    return MethodResult(undamaged_image, repairs, grown_image, grown_psnr, grown_psnr >= min_psnr)


def evaluate_inpainter(inpainter: Inpainter, target: FloatArray) -> MethodResult:
    """Measure how `inpainter` repairs each damage mask of `target`."""
    repairs = {}
    for name, damage_mask in make_damage_masks(target).items():
        start_time = time.perf_counter()
        damaged_image = target * ~damage_mask[..., None]
        frames = list(inpainter.generate_inpainting_frames(damaged_image, damage_mask))
        elapsed_seconds = time.perf_counter() - start_time
        repairs[name] = _make_repair_result(frames, target, damage_mask, elapsed_seconds)
    return MethodResult(target, repairs)


def _run_repair(automaton: TorchAutomaton, target: FloatArray, damage_mask: Mask) -> RepairResult:
    """Zero `damage_mask`, run to the last of `SAMPLED_STEPS`, and measure convergence time."""
    state, frames, durations = automaton.initial_state * ~damage_mask[..., None], [], []
    for step_count in np.diff([0, *SAMPLED_STEPS]).tolist():
        start_time = time.perf_counter()
        state = automaton.advance_state(state, step_count)
        durations.append(time.perf_counter() - start_time)
        frames.append(_extract_rgba(state))
    psnrs = np.array([_compute_masked_psnr(frame, target, damage_mask) for frame in frames])
    filled_flags = [_is_mask_filled(frame, target, damage_mask) for frame in frames]
    converged_flags = (psnrs >= psnrs[-1] - PSNR_TOLERANCE_DB) & filled_flags
    elapsed_seconds = sum(durations[: converged_flags.argmax() + 1])
    return _make_repair_result(frames, target, damage_mask, elapsed_seconds)


def _extract_rgba(state: FloatArray) -> FloatArray:
    return state[..., :4].clip(0, 1)


def _compute_masked_psnr(frame: FloatArray, target: FloatArray, damage_mask: Mask) -> float:
    return metrics.compute_psnr(frame, target * damage_mask[..., None], RGBA)


def _is_mask_filled(frame: FloatArray, target: FloatArray, damage_mask: Mask) -> bool:
    expected_mask = damage_mask & RGBA.get_alive_mask(target)
    return bool(RGBA.get_alive_mask(frame)[expected_mask].mean() >= MIN_FILLED_FRACTION)


def _make_repair_result(
    frames: list[FloatArray], target: FloatArray, damage_mask: Mask, elapsed_seconds: float
) -> RepairResult:
    final_frame = frames[-1]
    is_filled = _is_mask_filled(final_frame, target, damage_mask)
    return RepairResult(
        frames,
        psnr=round(_compute_masked_psnr(final_frame, target, damage_mask), 2),
        stray_cell_count=metrics.count_stray_cells(final_frame, target, RGBA),
        duration_seconds=elapsed_seconds if is_filled else None,
    )
