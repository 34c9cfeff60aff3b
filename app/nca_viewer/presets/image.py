"""The `image` preset: a sharp image in full color with soft transparency, drawn by a decoder."""

from math import pi

from nca_viewer.model.decoder import Decoder
from nca_viewer.model.filters import make_filter
from nca_viewer.model.rule import Rule
from nca_viewer.presets.preset import DisplayConfig, MetricsConfig, PreprocessingConfig, Preset
from nca_viewer.presets.train_config import (
    ActiveCellConfig,
    DamageConfig,
    LossConfig,
    OptimizerConfig,
    PoolConfig,
    TrainConfig,
    ValidationConfig,
)

IMAGE_TRAINING = TrainConfig(
    minutes=2,
    shard_size=1,
    rollout_step_range=(2, 4),
    max_wind=0.3,
    init_scale=1.1,
    initial_decay=0.7,
    optimizer=OptimizerConfig(
        learning_rate=6e-3,
        betas=(0.93, 0.97),
        precondition_interval=12,
        lr_duration_exponent=0.4,
        output_rate_factor=0.5,
        decoder_rate_factors=(3, 0.3),
    ),
    pool=PoolConfig(size=4, reseed_fraction=0.002),
    damage=DamageConfig(
        mean_circle_count=0.05, radius_range=(3, 16), cut_probability=0.003, noise_scale=0.01
    ),
    loss=LossConfig(alive_weight=0.8, overgrowth_weight=0, overflow_weight=2.5, fade_rate=0.06),
    active_cells=ActiveCellConfig(count=1200, block_size=6),
    validation=ValidationConfig(growth_steps=130, checks_stability=False),
)
IMAGE = Preset(
    name="image",
    summary="sharp, in full colour with soft transparency, 512 px",
    # In equal time, hidden units improve quality more than channels or gradient filters do.
    rule=Rule(
        filters=(make_filter("value"), make_filter("laplacian")),
        frequencies=tuple(pi / 2 * 48 ** (index / 15) for index in range(16)),
        hidden=320,
        decoder=Decoder("straight_rgba", residual=True, mask="soft"),
    ),
    grid=(64, 64),
    display=DisplayConfig(
        view="color", brush_radius=5, idle_damage_radius=3.5, exports_poster=False
    ),
    preprocessing=PreprocessingConfig(fits_frame=True),
    training=IMAGE_TRAINING,
    metrics=MetricsConfig(evaluator="image"),
)
