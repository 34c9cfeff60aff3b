"""Damage augmentation, which trains regeneration.

Shapes are static: each kind of damage is computed for a whole batch, and a random mask enables it
for some of the states. Tensors have the batch as their first axis, and then height and width.
"""

import math

import torch
from torch import Tensor

from nca_viewer.model.rule import ALIVE_THRESHOLD, Rule, Size
from nca_viewer.presets.train_config import DamageConfig
from nca_viewer.training.random_source import RandomSource, may_be_true

GRAFT_SIZE_RANGE = 2, 11  # In cells. This range and the next are inclusive.
STROKE_COUNT_RANGE = 2, 11
SEED_GRAFT_PROBABILITY = 0.3
STROKE_RADIUS_FRACTION_RANGE = 0.4, 0.6  # Of the maximum damage radius.
STROKE_MARGIN = 2  # In cells, around the bounding box of the alive cells.
MIN_ALIVE_CELLS_AFTER_STROKE = 6


def get_alive_masks(states: Tensor, rule: Rule) -> Tensor:
    """Return the alive cells of `states`. All cells are alive if the rule has no alive mask."""
    if rule.alive_mask:
        return states[..., rule.layout.visible_channel_count] > ALIVE_THRESHOLD
    return torch.ones_like(states[..., 0], dtype=torch.bool)


def erase_cells(states: Tensor, masks: Tensor, rule: Rule, random: RandomSource) -> None:
    """Reset the cells in `masks` of the finite `states`, to zero or to the rule's noise."""
    states *= (~masks).float()[..., None]
    if rule.noise:
        states += (random.sample_uniform(*states.shape) - 0.5) * rule.noise * masks[..., None]


class DamageAugmenter:
    """Applies random noise, grafts, circles, strokes and cuts to a batch of states."""

    def __init__(self, rule: Rule, grid: Size, config: DamageConfig, device: str) -> None:
        self.rule, self.config, (self.width, self.height) = rule, config, grid
        self._seed_cell = torch.tensor(rule.make_seed_cell(), device=device)
        self._cell_indices = torch.arange(self.width * self.height, device=device)
        # Cell positions, in cell widths.
        self._x = torch.arange(self.width, device=device).float()
        self._y = torch.arange(self.height, device=device)[:, None] * rule.layout.cell_aspect
        # Reading a table at a random offset is several times faster than sampling on a CPU.
        table_shape = 2 * len(self._cell_indices) * bool(config.noise_scale), rule.channels
        table = torch.randn(table_shape, generator=torch.Generator().manual_seed(0))
        self._noise_table = table.to(device)

    def apply_damage(
        self, states: Tensor, is_enabled: Tensor, allows_strokes: bool, random: RandomSource
    ) -> None:
        """Damage each of the contiguous `states` for which `is_enabled` is true, in place."""
        if not may_be_true(is_enabled):
            return
        config, alive_masks = self.config, get_alive_masks(states, self.rule)

        def sample_events(mean_count: float, trial_count: int) -> list[Tensor]:
            """Return the states that each trial selects. Their count is binomial."""
            if not mean_count:
                return []
            values = random.sample_uniform(trial_count, len(states))
            trials = (values < mean_count / trial_count) & is_enabled
            return [is_selected for is_selected in trials if may_be_true(is_selected)]

        if config.noise_scale:
            self._add_noise(states, alive_masks & is_enabled[:, None, None], random)
        for is_selected in sample_events(
            config.mean_graft_count, int(4 * config.mean_graft_count) + 1
        ):
            self._paste_grafts(states, alive_masks, is_selected, random)
        stroke_probability = config.stroke_probability * allows_strokes
        erased_masks = None
        for sample_masks, mean_count, trial_count in (
            (self._sample_circles, config.mean_circle_count, int(4 * config.mean_circle_count) + 1),
            (self._sample_strokes, stroke_probability, 1),
            (self._sample_half_planes, config.cut_probability, 1),
        ):
            for is_selected in sample_events(mean_count, trial_count):
                remaining_masks = (
                    alive_masks if erased_masks is None else alive_masks & ~erased_masks
                )
                masks = sample_masks(remaining_masks, random) & is_selected[:, None, None]
                erased_masks = masks if erased_masks is None else erased_masks | masks
        if erased_masks is not None:
            erase_cells(states, erased_masks, self.rule, random)

    def _add_noise(self, states: Tensor, masks: Tensor, random: RandomSource) -> None:
        offsets = random.sample_integers(len(self._cell_indices), len(states), 1)
        noise = self._noise_table.index_select(0, (offsets + self._cell_indices).flatten())
        scales = self.config.noise_scale * random.sample_uniform(len(states), 1, 1).square()
        states.addcmul_(noise.view_as(states), (scales * masks)[..., None])

    def _paste_grafts(
        self, states: Tensor, alive_masks: Tensor, is_selected: Tensor, random: RandomSource
    ) -> None:
        """Paste a seed cell, or a patch that starts at an alive cell, at a random position.

        The rule learns to correct or remove misplaced cells.
        """
        batch_size, cells = len(states), states.flatten(1, 2)
        min_size, max_size = GRAFT_SIZE_RANGE
        is_seed = random.sample_uniform(batch_size, 1, 1) < SEED_GRAFT_PROBABILITY
        sizes = min_size + random.sample_integers(max_size - min_size + 1, 2, batch_size, 1, 1)
        height, width = sizes.masked_fill(is_seed, 1)
        dy = self._cell_indices[: min(max_size, self.height), None]
        dx = self._cell_indices[: min(max_size, self.width)]

        def locate_patches(corner_indices: Tensor) -> tuple[Tensor, Tensor]:
            """Return distinct indices for `gather`, and the mask of those that did not wrap."""
            y, x = corner_indices // self.width + dy, corner_indices % self.width + dx
            indices = (y % self.height * self.width + x % self.width).flatten(1)
            is_inside = (y < self.height) & (x < self.width)
            return indices[..., None].expand(-1, -1, self.rule.channels), is_inside

        sources, source_masks = locate_patches(self._sample_cell_indices(alive_masks, random))
        destinations, destination_masks = locate_patches(
            random.sample_integers(len(self._cell_indices), batch_size, 1, 1)
        )
        masks = source_masks & destination_masks & (dy < height) & (dx < width)
        masks = (masks.flatten(1) & is_selected[:, None])[..., None]
        patches = torch.where(is_seed, self._seed_cell, cells.gather(1, sources))
        cells.scatter_(1, destinations, torch.where(masks, patches, cells.gather(1, destinations)))

    def _sample_circles(self, alive_masks: Tensor, random: RandomSource) -> Tensor:
        """Return a circle around an alive cell, with a log-uniform radius."""
        min_radius, max_radius = self.config.radius_range
        fractions, *shifts = random.sample_uniform(3, len(alive_masks), 1, 1)
        radii: Tensor = min_radius * (math.log(max_radius / min_radius) * fractions).exp()
        dx, dy = self._sample_offsets(alive_masks, random)
        if max_shift := self.config.max_circle_shift:
            return _make_segment_masks(dx, dy, max_shift * shifts[0], max_shift * shifts[1], radii)
        return dx.square() + dy.square() <= radii.square()

    def _sample_strokes(self, alive_masks: Tensor, random: RandomSource) -> Tensor:
        """Return a polyline across the alive cells that leaves `MIN_ALIVE_CELLS_AFTER_STROKE`."""
        batch_size, (min_count, max_count) = len(alive_masks), STROKE_COUNT_RANGE

        def sample_coordinates(positions: Tensor, is_occupied: Tensor) -> Tensor:
            low = torch.where(is_occupied, positions, positions[-1]).amin(1) - STROKE_MARGIN
            high = torch.where(is_occupied, positions, 0).amax(1) + STROKE_MARGIN
            return low.lerp(high, random.sample_uniform(max_count + 1, batch_size))[..., None, None]

        x = sample_coordinates(self._x, alive_masks.any(1))
        y = sample_coordinates(self._y[:, 0], alive_masks.any(2))
        low, high = STROKE_RADIUS_FRACTION_RANGE
        fractions = low + (high - low) * random.sample_uniform(batch_size, 1, 1)
        radii = fractions * self.config.radius_range[1]
        dx, dy = self._x - x[:-1], self._y - y[:-1]
        segment_masks = _make_segment_masks(dx, dy, x.diff(dim=0), y.diff(dim=0), radii)
        prefix_masks = segment_masks.cumsum(0, dtype=torch.int32) > 0
        remaining_counts = (alive_masks & ~prefix_masks).sum((2, 3))
        counts = min_count + random.sample_integers(max_count - min_count + 1, batch_size)
        is_drawn = torch.arange(max_count, device=counts.device)[:, None] < counts
        is_drawn &= remaining_counts >= MIN_ALIVE_CELLS_AFTER_STROKE
        return (segment_masks & is_drawn[..., None, None]).any(0)

    def _sample_half_planes(self, alive_masks: Tensor, random: RandomSource) -> Tensor:
        """Return one side of a random line through an alive cell."""
        dx, dy = self._sample_offsets(alive_masks, random)
        angles = 2 * math.pi * random.sample_uniform(len(alive_masks), 1, 1)
        return dx * angles.cos() + dy * angles.sin() > 0

    def _sample_offsets(self, alive_masks: Tensor, random: RandomSource) -> tuple[Tensor, Tensor]:
        """Return every cell's (dx, dy) from a random alive cell, in cell widths."""
        indices = self._sample_cell_indices(alive_masks, random)
        y = indices // self.width * self.rule.layout.cell_aspect
        return self._x - indices % self.width, self._y - y

    def _sample_cell_indices(self, masks: Tensor, random: RandomSource) -> Tensor:
        """Return the flat index of a random true cell of each mask, as (batch, 1, 1)."""
        counts = masks.flatten(1).cumsum(1)
        ranks = (random.sample_uniform(len(masks), 1) * counts[:, -1:]).long()
        indices = torch.searchsorted(counts, ranks, right=True)
        return indices.clamp(max=len(self._cell_indices) - 1)[..., None]


def _make_segment_masks(
    dx: Tensor, dy: Tensor, end_x: Tensor, end_y: Tensor, radii: Tensor
) -> Tensor:
    """Return whether (`dx`, `dy`) is within `radii` of the segment from (0, 0) to the end."""
    squared_lengths = (end_x.square() + end_y.square()).clamp(min=1e-12)
    fractions = (dx * (end_x / squared_lengths) + dy * (end_y / squared_lengths)).clamp(0, 1)
    return (dx - fractions * end_x).square() + (dy - fractions * end_y).square() <= radii.square()
