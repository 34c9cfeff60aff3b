"""Training targets: a sample's seed positions, its target state, and per-cell loss weights."""

import math
from dataclasses import dataclass

import numpy as np

from nca_viewer.model.metrics import premultiply_image
from nca_viewer.model.model import CellPosition, ModelSpec, make_initial_state
from nca_viewer.model.rule import FloatArray, Mask, Rule
from nca_viewer.presets import get_preset
from nca_viewer.presets.train_config import TrainConfig

# A single pattern has loss weight 1, since it must be exact. A crowded target is approximate.
CROWDED_LOSS_WEIGHT, OVERLAP_LOSS_WEIGHT = 0.2, 0.08
CROWDED_PADDING = 12  # Extra cells on each side of the grid, for crowded training.
MAX_CROWDED_TARGETS, MAX_CROWDED_CELLS = 512, 2**21  # They are computed in advance.
MIN_SEED_SPACING_FRACTION = 0.62  # Of the grid width that a single pattern needs.


@dataclass(frozen=True)
class TrainingTarget:
    """The supervision for one pool sample."""

    seed_positions: list[CellPosition]
    state: FloatArray  # (height, width, visible channels + 1); the last is the alive channel.
    auxiliary_targets: FloatArray  # (height, width, n), for the first n hidden channels.
    loss_weights: FloatArray  # (height, width, 1)
    # The same region as premultiplied RGBA, if the model's target is finer than its cells.
    fine_image: FloatArray | None = None

    @property
    def seed_mask(self) -> Mask:
        """The cells at `seed_positions`, as (height, width)."""
        mask = np.zeros(self.state.shape[:2], bool)
        for x, y in self.seed_positions:
            mask[y, x] = True
        return mask

    def pack_targets(self, rule: Rule) -> FloatArray:
        """Concatenate `loss_weights`, the channels that display `state`, and the auxiliaries."""
        colors, alive_values = self.state[..., :-1], self.state[..., -1:]
        offsets = rule.offset * (alive_values if rule.alive_mask else 1)
        visible_values = (colors - offsets) / (rule.gain or 1)
        return np.dstack([self.loss_weights, visible_values, alive_values, self.auxiliary_targets])

    def make_ideal_state(self, rule: Rule) -> FloatArray:
        """Return a state that equals the targets, with zeros in the unsupervised channels."""
        state = self.pack_targets(rule)[..., 1:]
        if rule.alive_mask:
            state = state * self.state[..., -1:]
        else:
            state = np.delete(state, rule.layout.visible_channel_count, -1)
        return np.pad(state, ((0, 0), (0, 0), (0, rule.channels - state.shape[-1])))


def make_training_targets(model: ModelSpec, config: TrainConfig) -> list[TrainingTarget]:
    """Return the target of `model`, followed by random crowded targets if `config` uses them."""
    target, rng = make_single_target(model, config), np.random.default_rng(0)
    if not config.pool.crowded_fraction:
        return [target]
    target = pad_for_crowding(target)
    target_count = min(MAX_CROWDED_TARGETS, MAX_CROWDED_CELLS // target.loss_weights.size + 1)
    return [target, *(make_crowded_target(target, config, rng) for _ in range(target_count))]


def make_single_target(model: ModelSpec, config: TrainConfig) -> TrainingTarget:
    """Return the target of `model`.

    Without positional encoding, it is cropped to its bounding box plus a margin, and can have as
    many auxiliary targets as the rule has hidden channels.
    """
    rule, state, seed_positions = model.rule, model.target_state, list(model.seeds)
    assert state is not None
    auxiliary_targets, left, top = state[..., :0], 0, 0
    if seed_positions and not rule.has_positional_encoding:
        margin = config.pool.target_margin
        alive_rows, alive_columns = rule.layout.get_alive_mask(state).nonzero()
        alive_columns, alive_rows = np.hstack(
            [[alive_columns, alive_rows], np.array(model.seeds).T]
        )
        left, top = (max(int(indices.min()) - margin, 0) for indices in (alive_columns, alive_rows))
        state = state[top : alive_rows.max() + margin + 1, left : alive_columns.max() + margin + 1]
        seed_positions = [(x - left, y - top) for x, y in seed_positions]
        auxiliary_targets = _make_auxiliary_targets(
            state.shape[:2], seed_positions[0], config.loss.auxiliary_wavelengths
        )
    hidden_count = rule.channels - rule.layout.visible_channel_count - rule.alive_mask
    auxiliary_targets = auxiliary_targets[..., : hidden_count * bool(config.loss.auxiliary_weight)]
    fine_image = None
    if model.target and (scale := model.target_scale) > 1:
        box = scale * np.array([left, top, left + state.shape[1], top + state.shape[0]])
        fine_image = premultiply_image(model.target.crop(tuple(box.tolist())))
    loss_weights = np.ones_like(state[..., :1])
    return TrainingTarget(seed_positions, state, auxiliary_targets, loss_weights, fine_image)


def make_ideal_state(model: ModelSpec) -> FloatArray:
    """Return the state that equals the training targets of `model`, on its uncropped grid."""
    _, config = get_preset(model).find_variant(model.rule)
    target = make_single_target(model, config)
    left, top = np.subtract(model.seeds[0], target.seed_positions[0])
    state, (height, width, _) = make_initial_state(model.rule, model.grid, ()), target.state.shape
    state[top : top + height, left : left + width] = target.make_ideal_state(model.rule)
    return state


def pad_for_crowding(target: TrainingTarget) -> TrainingTarget:
    """Return `target` with `CROWDED_PADDING` empty cells on each side."""

    def pad_array(array: FloatArray, fill_value: float = 0) -> FloatArray:
        return np.pad(array, [(CROWDED_PADDING,) * 2] * 2 + [(0, 0)], constant_values=fill_value)

    return TrainingTarget(
        [(x + CROWDED_PADDING, y + CROWDED_PADDING) for x, y in target.seed_positions],
        pad_array(target.state),
        pad_array(target.auxiliary_targets),
        pad_array(target.loss_weights, 1),
    )


def _make_auxiliary_targets(
    shape: tuple[int, ...], seed_position: CellPosition, wavelengths: tuple[int, ...]
) -> FloatArray:
    """Return, for each axis, a linear ramp and a sine and cosine per wavelength (in cells).

    Without them, a pattern that has no positional encoding drifts, and stays blurred for most of
    training. The ramps give a cell's approximate position, and the sinusoids align it to the grid.
    """
    offsets = np.indices(shape)[::-1] - np.reshape(seed_position, (2, 1, 1))
    channels = [offsets / (0.375 * max(shape))]
    for wavelength in wavelengths:
        phase = offsets * 2 * np.pi / wavelength + np.pi / 4
        channels += [0.7 * np.sin(phase), 0.7 * np.cos(phase)]
    return np.concatenate(channels).transpose(1, 2, 0).astype(np.float32)


def make_crowded_target(
    single_target: TrainingTarget, config: TrainConfig, rng: np.random.Generator
) -> TrainingTarget:
    """Return up to 5 copies of the padded `single_target`, at random positions.

    They overlap each other and the grid boundary. Each cell uses the copy with the nearest seed.
    """
    height, width, channel_count = single_target.state.shape
    seed_positions: list[CellPosition] = []
    min_spacing = MIN_SEED_SPACING_FRACTION * (width - 2 * CROWDED_PADDING)
    max_seed_count, wavelength = rng.integers(2, 6), config.loss.auxiliary_wavelengths[0]
    for candidate in rng.integers(4, (width - 4, height - 4), size=(60, 2)):
        # Most seeds snap to a multiple of the wavelength, so that their sinusoids are in phase.
        x, y = (candidate - candidate % wavelength if rng.random() < 0.9 else candidate).tolist()
        spacing = min(
            (math.dist((x, y), position) for position in seed_positions), default=min_spacing
        )
        if len(seed_positions) < max_seed_count and min_spacing <= spacing < 1.45 * min_spacing:
            seed_positions.append((x, y))
    pattern = np.dstack([single_target.state, single_target.auxiliary_targets])
    origin_x, origin_y = single_target.seed_positions[0]
    padded_pattern = np.pad(pattern, ((height, height), (width, width), (0, 0)))
    copies = np.stack(
        [
            padded_pattern[height + origin_y - y :, width + origin_x - x :][:height, :width]
            for x, y in seed_positions
        ]
    )
    row_indices, column_indices = np.ogrid[:height, :width]
    distances = np.stack([np.hypot(column_indices - x, row_indices - y) for x, y in seed_positions])
    alive_masks = copies[..., channel_count - 1] > 0
    merged_pattern = copies[
        np.where(alive_masks, distances, np.inf).argmin(axis=0), row_indices, column_indices
    ]
    # Overlaps get a lower loss weight: which copy reaches them first depends on the update masks.
    overlap_mask = alive_masks.sum(axis=0) > 1
    loss_weights = np.where(overlap_mask, OVERLAP_LOSS_WEIGHT, CROWDED_LOSS_WEIGHT)
    return TrainingTarget(
        seed_positions,
        merged_pattern[..., :channel_count],
        merged_pattern[..., channel_count:],
        loss_weights.astype(np.float32)[..., None],
    )
