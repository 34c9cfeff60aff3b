"""The `pixels` preset: a full-color portrait, with one pixel per cell."""

from dataclasses import replace

from nca_viewer.model.rule import RGBA
from nca_viewer.presets.portrait import (
    CLASSIC_RULE,
    CLASSIC_TRAINING,
    DILATED_FILTERS,
    PORTRAIT,
    SHARP_RULE,
    SHARP_TRAINING,
)
from nca_viewer.presets.sprite import SPRITE
from nca_viewer.presets.train_config import (
    ActiveCellConfig,
    DamageConfig,
    TrainConfig,
    ValidationConfig,
)


def _reduce_damage(config: TrainConfig) -> TrainConfig:
    """Return `config` with fewer grafts and a smaller maximum damage radius."""
    graft_count = 0.6 * config.damage.mean_graft_count
    damage = replace(config.damage, mean_graft_count=graft_count, radius_range=(3, 16))
    return replace(config, damage=damage)


# The study's three automata. Each adds inputs to the previous one.
LOCAL_RULE = replace(SPRITE.rule, hidden=128)
RING_RULE = replace(LOCAL_RULE, filters=(*LOCAL_RULE.filters, *DILATED_FILTERS))
POSITION_RULE = replace(RING_RULE, frequencies=SHARP_RULE.frequencies, hidden=SHARP_RULE.hidden)
NO_POSITION_TRAINING = replace(
    CLASSIC_TRAINING,
    rollout_step_range=(10, 16),
    optimizer=replace(CLASSIC_TRAINING.optimizer, learning_rate=7e-3),
    pool=replace(CLASSIC_TRAINING.pool, reseed_fraction=0.005, drift_tolerance=0.06),
    damage=DamageConfig(
        mean_circle_count=0.3, radius_range=(4, 36), cut_probability=0.03, noise_scale=0.01
    ),
    loss=replace(
        CLASSIC_TRAINING.loss,
        overgrowth_weight=0.2,
        auxiliary_weight=1,
        auxiliary_wavelengths=(8, 32),
        charbonnier_epsilon=0.3,
    ),
    active_cells=ActiveCellConfig(count=2000, block_size=24, importance_exponent=1),
    # Validation starts from the target, so a nearly untrained rule can outscore one that repairs.
    validation=ValidationConfig(selects_best=False),
)

PIXELS = replace(
    PORTRAIT,
    name="pixels",
    summary="full colour, 300×168",
    rule=replace(SHARP_RULE, layout=RGBA),
    grid=(300, 168),
    display=replace(PORTRAIT.display, view="color"),
    training=_reduce_damage(SHARP_TRAINING),
    variants={
        "classic": (replace(CLASSIC_RULE, layout=RGBA), _reduce_damage(CLASSIC_TRAINING)),
        "local": (LOCAL_RULE, NO_POSITION_TRAINING),
        "ring": (RING_RULE, NO_POSITION_TRAINING),
        "position": (POSITION_RULE, _reduce_damage(SHARP_TRAINING)),
    },
)
