"""The `portrait` preset: a photo in braille dots. Positional encoding allows short rollouts."""

from dataclasses import replace
from math import pi

from nca_viewer.model.filters import GRADIENT_FILTERS, make_filter
from nca_viewer.model.rule import BRAILLE, Rule
from nca_viewer.presets.preset import DisplayConfig, MetricsConfig, Preset
from nca_viewer.presets.train_config import (
    ActiveCellConfig,
    DamageConfig,
    LossConfig,
    OptimizerConfig,
    PoolConfig,
    TrainConfig,
    ValidationConfig,
)

DILATED_FILTERS = tuple(make_filter(name, 3) for name in ("sobel_x", "sobel_y", "laplacian"))
# The lowest frequency is below π, at which opposite edges of the grid would have equal encodings.
CLASSIC_RULE = Rule(
    BRAILLE,
    (*GRADIENT_FILTERS, make_filter("laplacian"), *DILATED_FILTERS),
    frequencies=(pi / 2, 2.75 * pi, 7 * pi, 16 * pi),
    hidden=48,
)
# More frequencies and hidden units improve quality far more than the dilated filters do.
SHARP_RULE = Rule(
    BRAILLE, frequencies=tuple(pi / 2 * 96 ** (index / 15) for index in range(16)), hidden=192
)

CLASSIC_TRAINING = TrainConfig(
    shard_size=1,
    rollout_step_range=(6, 12),
    optimizer=OptimizerConfig(learning_rate=4.5e-3, betas=(0.95, 0.97)),
    pool=PoolConfig(size=8, reseed_fraction=0.01),
    damage=DamageConfig(
        mean_circle_count=0.7,
        radius_range=(3, 24),
        cut_probability=0.02,
        mean_graft_count=0.5,
        noise_scale=0.04,
    ),
    loss=LossConfig(alive_weight=0.3, overgrowth_weight=0.09, charbonnier_epsilon=0.2),
)
SHARP_TRAINING = replace(
    CLASSIC_TRAINING,
    rollout_step_range=(3, 5),
    minutes=1,
    init_scale=1.1,
    optimizer=OptimizerConfig(
        learning_rate=1.6e-2,
        betas=(0.93, 0.97),
        precondition_interval=10,
        lr_duration_exponent=0.55,
    ),
    damage=replace(
        CLASSIC_TRAINING.damage, mean_circle_count=0.3, mean_graft_count=0.2, noise_scale=0.02
    ),
    loss=replace(CLASSIC_TRAINING.loss, charbonnier_epsilon=0.3),
    active_cells=ActiveCellConfig(count=4000, block_size=4, importance_exponent=0.5),
    validation=ValidationConfig(growth_steps=130),
)
PORTRAIT = Preset(
    name="portrait",
    summary="braille dots, 636×356",
    rule=SHARP_RULE,
    grid=(318, 89),
    display=DisplayConfig(view="braille", brush_radius=12, idle_damage_radius=4.5, settles=True),
    training=SHARP_TRAINING,
    metrics=MetricsConfig(evaluator="image"),
    variants={"classic": (CLASSIC_RULE, CLASSIC_TRAINING)},
)
