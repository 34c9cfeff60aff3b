"""Runs every model in the given files for 2,000 steps, and draws them on one contact sheet.

Usage: `python tests/texture_sheet.py SHEET.png FILE...`
"""

import math
import sys

import numpy as np
from PIL import Image, ImageDraw

from nca_viewer import Simulation, load_models

COLUMN_COUNT = 13
TILE_SIDE, LABEL_HEIGHT = 128, 14  # Pixels.
ROW_HEIGHT = TILE_SIDE + LABEL_HEIGHT

models = [model for path in sys.argv[2:] for model in load_models(path)]
row_count = math.ceil(len(models) / COLUMN_COUNT)
sheet = Image.new("RGB", (COLUMN_COUNT * TILE_SIDE, row_count * ROW_HEIGHT))
for index, model in enumerate(models):
    with Simulation(model, seed=0) as simulation:
        simulation.step(2000)
        print(model.name, np.abs(simulation.state).max(), flush=True)
        assert np.isfinite(simulation.state).all()
        left, top = index % COLUMN_COUNT * TILE_SIDE, index // COLUMN_COUNT * ROW_HEIGHT
        sheet.paste(simulation.image(size=(TILE_SIDE, TILE_SIDE)), (left, top))
        ImageDraw.Draw(sheet).text((left + 2, top + TILE_SIDE), model.name[:22])
sheet.save(sys.argv[1])
