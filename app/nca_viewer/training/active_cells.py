"""Selects the cells of a large grid that update in an iteration, which bounds its cost."""

import torch
from torch import Tensor

from nca_viewer.model.rule import Layout
from nca_viewer.presets.train_config import ActiveCellConfig
from nca_viewer.training.random_source import RandomSource

IMPORTANCE_EPSILON = 1e-3  # Gives a block with zero error a nonzero sampling weight.


def sample_active_masks(
    alive_masks: Tensor,
    errors: Tensor | None,
    layout: Layout,
    config: ActiveCellConfig,
    random: RandomSource,
) -> Tensor:
    """Return random blocks that contain about `config.count` alive cells of each grid.

    `alive_masks`, the squared `errors` and the result are (batch, height, width). Without `errors`,
    all blocks are equally likely.
    """
    (batch_size, height, width), block_size = alive_masks.shape, config.block_size
    aspect, device = int(layout.cell_aspect), alive_masks.device
    x_offsets, y_offsets = random.sample_integers(block_size, 2, batch_size, 1, 1)
    block_columns = (torch.arange(width, device=device) + x_offsets) // block_size
    block_rows = (aspect * torch.arange(height, device=device)[:, None] + y_offsets) // block_size
    column_count, row_count = width // block_size + 2, aspect * height // block_size + 2
    block_indices = (block_rows * column_count + block_columns).flatten(1)

    def sum_blocks(values: Tensor) -> Tensor:
        sums = values.new_zeros(batch_size, row_count * column_count)
        return sums.scatter_add_(1, block_indices, values.flatten(1))

    alive_counts = sum_blocks(alive_masks.long())
    # Weighted sampling without replacement: sort by exponential variates over the weights.
    sort_keys = -random.sample_uniform(*alive_counts.shape).log()
    if errors is not None:
        # In fixed point, since a GPU's floating-point sum would depend on the order of its threads.
        error_sums = sum_blocks((errors * 2**20).long()) / 2**20
        mean_errors = error_sums / alive_counts.clamp(min=max(block_size**2 // 8, 1))
        sort_keys /= (mean_errors + IMPORTANCE_EPSILON) ** config.importance_exponent
    block_order = sort_keys.argsort()
    sorted_counts = alive_counts.gather(1, block_order)
    is_selected = sorted_counts.cumsum(1) - sorted_counts < config.count
    is_block_active = torch.empty_like(is_selected).scatter_(1, block_order, is_selected)
    return is_block_active.gather(1, block_indices).view_as(alive_masks)
