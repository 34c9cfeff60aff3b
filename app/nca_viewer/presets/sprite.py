"""The `sprite` preset: a full-color pattern that grows from one seed, at any position and angle."""

from dataclasses import replace

from nca_viewer.model.filters import GRADIENT_FILTERS, make_filter
from nca_viewer.model.rule import Rule
from nca_viewer.presets.moss import MOSS_TRAINING
from nca_viewer.presets.preset import DisplayConfig, MetricsConfig, PreprocessingConfig, Preset
from nca_viewer.presets.train_config import PoolConfig

# The rule of "Growing Neural Cellular Automata". Trained with this config, it does not rotate.
CLASSIC_RULE = Rule(hidden=128)
CLASSIC_TRAINING = replace(
    MOSS_TRAINING,
    batch_size=3,
    shard_size=3,
    precision="float16",
    optimizer=replace(MOSS_TRAINING.optimizer, learning_rate=4e-3),
    pool=PoolConfig(size=128, reseed_fraction=0.17),
    damage=replace(MOSS_TRAINING.damage, radius_range=(2, 10)),
)
SPRITE = Preset(
    name="sprite",
    summary="full colour, 40×40 on a 96×96 grid",
    # The Laplacian lets cells sustain wavelengths long enough to be perceived isotropically.
    rule=Rule(filters=(*GRADIENT_FILTERS, make_filter("laplacian", divisor=12)), hidden=160),
    grid=(96, 96),
    is_single_seed=True,
    display=DisplayConfig(view="color", brush_radius=4.8, supports_rotation=True),
    preprocessing=PreprocessingConfig(max_subject_fraction=40 / 96),
    training=replace(
        CLASSIC_TRAINING,
        batch_size=None,
        shard_size=2,
        rollout_step_range=(14, 26),
        optimizer=replace(CLASSIC_TRAINING.optimizer, learning_rate=6e-3),
        pool=PoolConfig(size=96, reseed_fraction=0.11, target_margin=12, max_overgrowth=0.5),
        damage=replace(CLASSIC_TRAINING.damage, stroke_probability=0.15, cut_probability=0.1),
        loss=replace(CLASSIC_TRAINING.loss, auxiliary_weight=0.5, auxiliary_wavelengths=(8,)),
    ),
    metrics=MetricsConfig(evaluator="image"),
    variants={"classic": (CLASSIC_RULE, CLASSIC_TRAINING)},
)
