"""Copies a lawn model, replacing its grid size, seed cells and palette with the meadow's.

Usage: `python assets/sow_meadow.py lawn.json meadow.json`.
"""

import sys
from dataclasses import replace

from nca_viewer import load_model, save_model
from nca_viewer.model.model import DEFAULT_PALETTE

GRID_SIZE = 256, 160
SEED_CELLS = (
    (38, 42),
    (104, 28),
    (196, 36),
    (146, 78),
    (66, 112),
    (226, 100),
    (122, 134),
    (184, 138),
)

if __name__ == "__main__":
    lawn = load_model(sys.argv[1])
    meadow = replace(
        lawn, name="meadow", grid=GRID_SIZE, seeds=SEED_CELLS, palette=DEFAULT_PALETTE, target=None
    )
    save_model(meadow, sys.argv[2])
