"""Renders assets/thumbnails/, which the gallery shows for the bundled models.

Run it after adding or retraining a bundled model: python assets/draw_thumbnails.py [NAME...]
"""

import sys
from dataclasses import replace
from pathlib import Path

from nca_viewer import Simulation, load_model
from nca_viewer.desktop.library.thumbnail_files import write_thumbnail
from nca_viewer.desktop.library.thumbnail_renderer import render_thumbnail
from nca_viewer.formats.bundled import BUNDLED_NAMES, EXPERIMENT_NAMES
from nca_viewer.model.model import ModelSpec, Photo

GROWTH_STEPS, RECOVERY_STEPS = 70, 70
HEAD_DISC = 30, 24, 6  # The fish's (x, y, radius), in cells.


def render_after_damage(model: ModelSpec) -> Photo:
    """Return a static image of `model` after it loses `HEAD_DISC`."""
    with Simulation(model, seed=0) as simulation:
        simulation.step(GROWTH_STEPS)
        simulation.damage(*HEAD_DISC)
        simulation.step(RECOVERY_STEPS)
        image = simulation.image(size=model.grid, transparent=True)
    return replace(model.without_layers(), target=image)


if __name__ == "__main__":
    for name in sys.argv[1:] or BUNDLED_NAMES:
        model: ModelSpec = load_model(name)
        if name in EXPERIMENT_NAMES:  # Fully grown, the three look the same.
            model = render_after_damage(model)
        path = Path(__file__).parent / "thumbnails" / f"{name}.webp"
        write_thumbnail(path, render_thumbnail(model))
