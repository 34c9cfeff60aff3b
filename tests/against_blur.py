"""Prints the PSNR of a blurred target as a baseline, then `eval`'s metrics up to step 5,000.

Usage: `python tests/against_blur.py MODEL...`
"""

import sys

from scipy import ndimage

from nca_viewer import evaluate, load_model
from nca_viewer.model.metrics import compute_psnr

BLUR_SIGMA = 3  # In target pixels, which are dots for a braille model.


def compute_blur_psnr(model):
    """Return the PSNR in dB of the model's target after a Gaussian blur."""
    layout, target, (width, height) = model.rule.layout, model.target_state, model.grid
    cell_width, cell_height = layout.pixels_per_cell
    visible_channels = target[..., : layout.visible_channel_count]
    blocks = visible_channels.reshape(height, width, cell_height, cell_width, -1).swapaxes(1, 2)
    image = blocks.reshape(height * cell_height, width * cell_width, -1)
    blurred_image = ndimage.gaussian_filter(image, (BLUR_SIGMA, BLUR_SIGMA, 0))
    state = blurred_image.reshape(blocks.shape).swapaxes(1, 2).reshape(height, width, -1)
    return compute_psnr(state, target, layout)


if __name__ == "__main__":
    for path in sys.argv[1:]:
        model = load_model(path)
        values = evaluate(model, steps=4700).items()
        metrics = [
            f"{round(value, 2):g}" for key, value in values if key.startswith(("psnr", "stray"))
        ]
        print(path, f"blur {compute_blur_psnr(model):.2f} |", *metrics, flush=True)
