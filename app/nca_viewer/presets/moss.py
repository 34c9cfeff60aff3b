"""The `moss` preset: a small pattern. It has no positional encoding, so it needs long rollouts."""

from nca_viewer.model.rule import Rule
from nca_viewer.presets.preset import DisplayConfig, MetricsConfig, PreprocessingConfig, Preset
from nca_viewer.presets.train_config import (
    DamageConfig,
    LossConfig,
    OptimizerConfig,
    PoolConfig,
    TrainConfig,
)

MOSS_TRAINING = TrainConfig(
    batch_size=4,
    shard_size=4,
    rollout_step_range=(24, 40),
    precision="int8",
    optimizer=OptimizerConfig(learning_rate=5e-3, betas=(0.95, 0.95)),
    pool=PoolConfig(size=256, reseed_fraction=0.17),
    damage=DamageConfig(
        sample_fraction=0.5, mean_circle_count=0.7, radius_range=(2, 7), stroke_probability=0.4
    ),
    loss=LossConfig(auxiliary_weight=0.2, charbonnier_epsilon=0.3),
)
MOSS = Preset(
    name="moss",
    summary="three tones, 32×32",
    rule=Rule(hidden=64),
    grid=(32, 32),
    is_single_seed=True,
    display=DisplayConfig(view="tones", brush_radius=3.6),
    preprocessing=PreprocessingConfig(max_subject_fraction=26 / 32, has_three_tones=True),
    training=MOSS_TRAINING,
    metrics=MetricsConfig(evaluator="tones"),
)
