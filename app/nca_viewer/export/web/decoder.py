"""The manifest's entry for a model's decoder."""

from typing import Any

from nca_viewer.engine.decoder import get_decoder_network
from nca_viewer.engine.gl import count_blocks
from nca_viewer.export.web.encoding import encode_table
from nca_viewer.model.model import Model
from nca_viewer.model.rule import Size
from nca_viewer.views.decoded_image import DEFAULT_LIGHT, LIGHT_HEIGHT_FRACTION
from nca_viewer.views.decoded_lattice import CHARACTER_MARGIN, CHARACTER_WIDTH
from nca_viewer.views.decoder_pass import INITIAL_SECONDS_PER_WEIGHT
from nca_viewer.views.motion import (
    AVERAGE_DECAY,
    BLOCK_CELLS,
    MOTION_THRESHOLD,
    MOTION_TIMEOUT_STEPS,
)


def describe_decoder(model: Model, grid: Size, is_enabled: bool) -> dict[str, Any]:
    """Return what assets/host/decoded.js needs. `is_enabled` is the default of `decode`."""
    network = get_decoder_network(model.rule)
    return {
        "isEnabled": is_enabled,
        "isLit": model.rule.is_lit,
        "distantLight": DEFAULT_LIGHT[:3],
        "lightHeightFraction": LIGHT_HEIGHT_FRACTION,
        "blockCells": BLOCK_CELLS,
        "blockCounts": count_blocks(grid, (BLOCK_CELLS, BLOCK_CELLS)),
        "motionThreshold": 0 if model.fills_grid else MOTION_THRESHOLD,
        "motionTimeoutSteps": MOTION_TIMEOUT_STEPS,
        "averageDecay": AVERAGE_DECAY,
        "characterWidth": CHARACTER_WIDTH,
        "characterMargin": CHARACTER_MARGIN,
        "initialMsPerPixel": 1000 * INITIAL_SECONDS_PER_WEIGHT * network.spec.weight_count,
        "unitCounts": network.unit_counts,
        "weights": encode_table(network.pack_table(model.decoder_layers)),
    }
