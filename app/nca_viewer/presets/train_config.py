"""Training hyperparameters. docs/how-it-works.md explains the choices."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from nca_viewer import limits
from nca_viewer.model.weights import Precision
from nca_viewer.presets.config_base import Config

AUXILIARY_WAVELENGTH = 4  # In cells. It locks a pattern to the grid: see training/targets.py.
DEFAULT_CRITIC = "microsoft/resnet-18"
CROWDED_FRACTION = 0.35  # The value of `PoolConfig.crowded_fraction` for `crowded=True`.

Fraction = Annotated[float, Meta(ge=0, le=1)]
Decay = Annotated[float, Meta(ge=0, lt=1)]
Positive = Annotated[float, Meta(gt=0, le=1000)]
NonNegative = Annotated[float, Meta(ge=0, le=1000)]
MeanCount = Annotated[float, Meta(ge=0, le=10)]
Count = Annotated[int, Meta(ge=1, le=4096)]
LargeCount = Annotated[int, Meta(ge=1, le=limits.MAX_STEPS)]


def doc(description: str) -> Meta:
    """Return the annotation that documents a field."""
    return Meta(description=description)


@dataclass(frozen=True, kw_only=True)
class OptimizerConfig(Config):
    """The SOAP optimizer, which takes gradients that are normalized for each layer."""

    learning_rate: Annotated[Positive, doc("The peak, between the warm-up and the linear decay.")]
    betas: Annotated[tuple[Decay, Decay], doc("The decay of the first and second moments.")]
    precondition_interval: Annotated[
        Count, doc("Iterations between updates of the eigenbases, which are expensive.")
    ] = 4
    warmup_iterations: Annotated[LargeCount, doc("The length of the linear warm-up.")] = 50
    lr_duration_exponent: Annotated[
        Fraction,
        doc("If no learning rate is given, a run n times as long divides it by n to this power."),
    ] = 0.0
    output_rate_factor: Annotated[
        Positive, doc("Multiplies the learning rate of the update network's output layer.")
    ] = 1.0
    decoder_rate_factors: Annotated[
        tuple[Positive, Positive], doc("The same for a decoder's hidden layers and output layer.")
    ] = (1.0, 1.0)


@dataclass(frozen=True, kw_only=True)
class PoolConfig(Config):
    """The sample pool, whose states persist between iterations to train long-term stability."""

    size: Annotated[Count, doc("The number of states. It is raised to twice the batch size.")]
    reseed_fraction: Annotated[
        Fraction,
        doc("The mean fraction of a batch that restarts from seed cells, highest error first."),
    ]
    crowded_fraction: Annotated[
        Fraction, doc("The fraction of the states in which several patterns collide.")
    ] = 0.0
    target_margin: Annotated[
        Count,
        doc("Empty cells around the target, without positional encoding. Too few cause overfits."),
    ] = 5
    max_overgrowth: Annotated[
        Positive | None,
        doc(
            "If set, a state is reseeded when it has this many strays for each cell of its target."
        ),
    ] = None
    drift_tolerance: Annotated[
        Positive | None,
        doc("If set, a state with a larger mean squared error is reset to the target."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class DamageConfig(Config):
    """Augmentation of the states in a batch, which trains regeneration."""

    sample_fraction: Annotated[
        Fraction, doc("The fraction of a batch that may be damaged, lowest error first.")
    ] = 1.0
    mean_circle_count: Annotated[MeanCount, doc("Erased circles for each of those states.")]
    radius_range: Annotated[tuple[Positive, Positive], doc("A circle's radius, in cells.")]
    max_circle_shift: Annotated[
        NonNegative, doc("A circle is swept by up to this many cells along each axis.")
    ] = 0.0
    stroke_probability: Annotated[
        Fraction, doc("The probability of erasing several brush strokes, as a user does.")
    ] = 0.0
    stroke_start: Annotated[
        Fraction, doc("The fraction of the run before strokes begin. They hinder early growth.")
    ] = 0.35
    cut_probability: Annotated[Fraction, doc("The probability of erasing a half-plane.")] = 0.0
    mean_graft_count: Annotated[
        MeanCount, doc("Patches or seed cells that are pasted at random positions.")
    ] = 0.0
    noise_scale: Annotated[
        NonNegative, doc("The maximum standard deviation of Gaussian noise on alive cells.")
    ] = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ordered("radius_range")


@dataclass(frozen=True, kw_only=True)
class LossConfig(Config):
    """An image's loss. Weights are relative to the squared error of the visible channels."""

    alive_weight: Annotated[NonNegative, doc("For the alive channel's squared error.")] = 0.5
    overgrowth_weight: Annotated[NonNegative, doc("For alive values outside the target.")] = 0.01
    overflow_weight: Annotated[NonNegative, doc("For values beyond ±2 in any channel.")] = 1.0
    auxiliary_weight: Annotated[
        NonNegative,
        doc("For ramps and sinusoids in hidden channels, without positional encoding."),
    ] = 0.0
    auxiliary_wavelengths: Annotated[
        tuple[Count, ...], Meta(min_length=1), doc("The wavelengths of those sinusoids, in cells.")
    ] = (AUXILIARY_WAVELENGTH,)
    charbonnier_epsilon: Annotated[
        Positive, doc("Larger errors count linearly, so that damage does not dominate detail.")
    ] = 10.0
    fade_rate: Annotated[
        Fraction | None,
        doc("If set, alive values rise by this in each step, so that growth fades in smoothly."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class DecoderLossConfig(Config):
    """A decoder's loss against an image, at random points."""

    weight: Annotated[NonNegative, doc("Relative to the cells' loss.")] = 2.5
    point_count: Annotated[LargeCount, doc("Points in each state.")] = 2048
    detail_weight: Annotated[
        NonNegative, doc("Points that go to edges and fine detail, for each uniform one.")
    ] = 1.0
    charbonnier_epsilon: Annotated[Positive, doc("Larger errors count linearly.")] = 0.1


@dataclass(frozen=True, kw_only=True)
class ActiveCellConfig(Config):
    """Subsampling of large images: only active cells update in an iteration."""

    count: Annotated[LargeCount, doc("Alive cells that are active in each state.")] = 10_000
    block_size: Annotated[Count, doc("The side of a block of active cells, in cell widths.")] = 32
    importance_exponent: Annotated[
        MeanCount, doc("A block's sampling weight is its error to this power.")
    ] = 0.0


@dataclass(frozen=True, kw_only=True)
class TextureConfig(Config):
    """Settings that only texture synthesis uses."""

    crop_size: Annotated[
        int, Meta(ge=16, le=limits.MAX_TRAINING_GRID_SIDE), doc("The training grid's side.")
    ] = 48
    critic: Annotated[str, doc("The loss's ResNet: a hub name or a directory.")] = DEFAULT_CRITIC
    critic_stage_count: Annotated[
        int, Meta(ge=0, le=4), doc("The ResNet's stages in use. Later ones see larger features.")
    ] = 2
    front_speed: Annotated[
        Fraction, doc("Cells per step at which a texture with an alive mask spreads.")
    ] = 0.0


@dataclass(frozen=True, kw_only=True)
class ValidationConfig(Config):
    """Validation, which runs the weights as they would be saved, up to 11 times in a run."""

    growth_steps: Annotated[
        LargeCount, doc("Steps from the seed cells to the first measurement; fewer in a short run.")
    ] = 300
    checks_stability: Annotated[
        bool, doc("Measure again after a long rollout, with wind and damage if training has them.")
    ] = True
    selects_best: Annotated[
        bool, doc("Save the weights with the best validation score, instead of the latest.")
    ] = True


@dataclass(frozen=True, kw_only=True)
class TrainConfig(Config):
    """All hyperparameters of a training run. `get_train_config` returns a model's defaults."""

    minutes: Annotated[
        float,
        Meta(ge=limits.MIN_TRAINING_MINUTES, le=limits.MAX_TRAINING_MINUTES),
        doc("The time budget, unless iterations is set."),
    ] = 5.0
    iterations: Annotated[
        LargeCount | None, doc("If set, the number of iterations. With a seed, a run then repeats.")
    ] = None
    batch_size: Annotated[
        Count | None, doc("States per iteration. If not set, one shard for each CPU core, up to 4.")
    ] = None
    shard_size: Annotated[
        Count, doc("A CPU splits a batch into shards of this size, which run in parallel.")
    ]
    rollout_step_range: Annotated[
        tuple[Count, Count], doc("The minimum and maximum number of steps in an iteration.")
    ]
    max_wind: Annotated[
        Fraction, doc("The strongest wind, which varies the fire rate across the grid.")
    ] = 1.0
    init_scale: Annotated[
        Positive, doc("The first layer starts uniform within ± this over the root of its inputs.")
    ] = 2.25
    decoder_init_scale: Annotated[
        Positive, doc("Multiplies a decoder's initial first layer. A larger one draws finer lines.")
    ] = 1.0
    initial_decay: Annotated[
        Fraction,
        doc("The fraction of its channels that an untrained cell loses in an update, if possible."),
    ] = 0.0
    precision: Annotated[Precision, doc("The type of the saved weights.")] = "float16"

    optimizer: OptimizerConfig
    pool: PoolConfig
    damage: DamageConfig
    loss: LossConfig = LossConfig()
    decoder_loss: DecoderLossConfig = DecoderLossConfig()
    active_cells: ActiveCellConfig = ActiveCellConfig()
    texture: TextureConfig = TextureConfig()
    validation: ValidationConfig = ValidationConfig()

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ordered("rollout_step_range")
