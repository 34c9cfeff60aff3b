"""Draws fish.png, the target of the three experiments: `python assets/draw_fish.py fish.png`."""

import sys

import numpy as np
from PIL import Image

GRID_SIDE = 48
COLORS = {
    ".": (0, 0, 0, 0),
    "B": (28, 96, 176, 255),  # The back.
    "b": (40, 150, 208, 255),  # The flank.
    "t": (104, 208, 216, 255),  # The belly.
    "w": (250, 246, 228, 255),  # The stripe and the eye.
    "k": (24, 32, 64, 255),  # The pupil.
    "r": (232, 84, 68, 255),  # The fins, from base to edge.
    "o": (248, 144, 56, 255),
    "y": (255, 204, 80, 255),
}
FISH_PIXEL_MAP = """
........yyyyy.............
.........yooooyy..........
yy........oorrooo.........
yyy.......orBBBBBBB.......
yyoy.....BBBBwwBBBBBB.....
.yooo...BBBBwwBBBBBBBB....
.yooor.BBBbbwwbbbbwwwBB...
..yorrBBbbbwwbbbbwwkkwbb..
..yorrbbbbbwwbbbbwwkkwbb..
...orrbbbbbwwbbbbbwwwbbbrr
..yorrbbbbbwwborbbbbbbbbrr
..yorrttbbbwyoorbbbbbbtt..
.yooor.ttttyyoottttttttt..
.yyoo...ttttyyttttttttt...
.yy......ttttwwtttttt.....
...........tttwwttt.......
...........oorr...........
..........yyoo............
"""


def draw_fish() -> Image.Image:
    """Convert `FISH_PIXEL_MAP` to an RGBA image, centered on the grid."""
    pixels = np.array([[COLORS[symbol] for symbol in row] for row in FISH_PIXEL_MAP.split()])
    fish, image = Image.fromarray(pixels.astype(np.uint8)), Image.new("RGBA", (GRID_SIDE,) * 2)
    image.paste(fish, ((GRID_SIDE - fish.width) // 2, (GRID_SIDE - fish.height) // 2))
    return image


if __name__ == "__main__":
    draw_fish().save(sys.argv[1])
