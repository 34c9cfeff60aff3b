"""Prints docs/quality.md's table of the three experiments.

Usage: python tests/compare_experiments.py [MODEL...]
"""

import sys
from collections import defaultdict
from itertools import product

import numpy as np

from nca_viewer import Simulation, load_model
from nca_viewer.formats.bundled import EXPERIMENT_NAMES
from nca_viewer.model.metrics import compute_psnr

RANDOM_SEED_COUNT = 10
GROWN_STEP, FINAL_STEP, RECOVERY_STEPS = 48, 2000, 300
DISC_RADIUS, MAX_SHIFT = 6, 4  # In cells.


def make_damage_masks(model):
    """Return the cells that each kind of damage erases. Positions are relative to the seed cell."""
    (width, height), (seed_x, seed_y) = model.grid, model.seeds[0]
    y, x = np.mgrid[-seed_y : height - seed_y, -seed_x : width - seed_x]
    halves = {"left": x < 0, "right": x >= 0, "top": y < 0, "bottom": y >= 0}
    return {f"{side} half": mask for side, mask in halves.items()} | {
        "disc": np.hypot(x - DISC_RADIUS, y) <= DISC_RADIUS,
        "middle stroke": abs(x) <= 4,
    }


def compute_aligned_psnr(state, model):
    """Return the best PSNR over small shifts, so that a displaced pattern counts as healed."""
    shifts = product(range(-MAX_SHIFT, MAX_SHIFT + 1), repeat=2)
    return max(
        compute_psnr(np.roll(state, shift, (0, 1)), model.target_state, model.rule.layout)
        for shift in shifts
    )


def measure_psnrs(model, random_seed):
    """Return the PSNR at two steps, and `RECOVERY_STEPS` after each damage to the last state."""
    with Simulation(model, seed=random_seed) as simulation:

        def measure_after(step_count):
            simulation.step(step_count)
            return compute_aligned_psnr(simulation.state, model)

        psnrs = {"grown": measure_after(GROWN_STEP)}
        psnrs["final"] = measure_after(FINAL_STEP - GROWN_STEP)
        final_state = simulation.state
        for name, mask in make_damage_masks(model).items():
            simulation.state = final_state * ~mask[..., None]
            psnrs[name] = measure_after(RECOVERY_STEPS)
    return psnrs


if __name__ == "__main__":
    for source in sys.argv[1:] or EXPERIMENT_NAMES:
        model, columns = load_model(source), defaultdict(list)
        for random_seed in range(RANDOM_SEED_COUNT):
            for name, psnr in measure_psnrs(model, random_seed).items():
                columns[name].append(psnr)
        for name, values in columns.items():
            low, median, high = np.percentile(values, (0, 50, 100))
            print(f"{source}, {name}: {median:.1f} dB ({low:.1f} to {high:.1f})")
