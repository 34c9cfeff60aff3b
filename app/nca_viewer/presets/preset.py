"""The `Preset` dataclass, its parts (see also train_config.py), and defaults for all presets."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from nca_viewer import limits
from nca_viewer.model.model import Model, ModelSpec
from nca_viewer.model.rule import BRAILLE, Rule, Size
from nca_viewer.model.weights import Layers
from nca_viewer.presets.train_config import TrainConfig

DEFAULT_STEP_RATE = 30  # Steps per second.
GROWTH_STEPS = 300  # From the seed cells to the full target.
TILED_GROWTH_STEPS = 1200  # Tiled models spread slowly.
IDLE_DAMAGE_DELAY_SECONDS = 5.0
IDLE_DAMAGE_INTERVAL_SECONDS = 2.5, 5.0
RESEED_TIMEOUT_STEPS = 45  # An incomplete pattern is reseeded after this many steps without growth.
INTACT_ALIVE_FRACTION_RANGE = 0.85, 1.3  # The alive count, relative to the fully grown pattern's.


@dataclass(frozen=True, kw_only=True)
class DisplayConfig:
    """Display and interaction defaults, shared by the window and the web element."""

    view: str
    brush_radius: float  # In cells.
    idle_damage_radius: float = 2.0  # In cells.
    supports_rotation: bool = False  # Whether the preset's default rule grows at any angle.
    settles: bool = False  # Whether stable cells fade into the target image, with idle damage on.
    exports_poster: bool = True  # Whether a web export has a stored image of the grown state.


@dataclass(frozen=True, kw_only=True)
class PreprocessingConfig:
    """How an input image is converted to a target."""

    max_subject_fraction: float = 1.0  # Of the target's width and height.
    fits_frame: bool = False  # Whether the grid takes the subject's shape, with no margin.
    max_target_scale: int = limits.MAX_PIXELS_PER_CELL  # Pixels for each cell, with a decoder.
    has_three_tones: bool = False  # Whether colors are quantized to a palette of three.


@dataclass(frozen=True, kw_only=True)
class MetricsConfig:
    """Which metrics `evaluate` reports."""

    evaluator: Literal["image", "tones", "cover", "texture"]  # See measure/evaluate.py.


@dataclass(frozen=True, kw_only=True)
class Preset:
    """The defaults for one value of `kind`."""

    name: str
    summary: str
    rule: Rule
    grid: Size
    is_single_seed: bool = False  # One pattern grows from one seed cell, at any position.
    is_texture: bool = False  # The output matches the target's statistics, not its pixels.

    display: DisplayConfig
    preprocessing: PreprocessingConfig = PreprocessingConfig()
    training: TrainConfig
    metrics: MetricsConfig
    # Alternatives to `rule` and `training`, keyed by the value of the user's `rule` option.
    variants: Mapping[str, tuple[Rule, TrainConfig]] = field(default_factory=dict)

    @property
    def target_scale(self) -> int:
        """The target's pixels for each of the cells' own, along one axis."""
        scale = self.rule.decoder.pixels_per_cell if self.rule.decoder else 1
        return min(scale, self.preprocessing.max_target_scale)

    @property
    def target_size(self) -> Size:
        """The target image's (width, height) in pixels."""
        width, height = self.rule.layout.get_image_size(self.grid)
        return width * self.target_scale, height * self.target_scale

    def find_variant(self, rule: Rule) -> tuple[Rule, TrainConfig]:
        """Return the rule and config that best match `rule`, by its decoder and inputs."""

        def score_match(variant: tuple[Rule, TrainConfig]) -> tuple[bool, ...]:
            return (
                bool(variant[0].decoder) == bool(rule.decoder),
                variant[0].has_positional_encoding == rule.has_positional_encoding,
                variant[0].filters == rule.filters,
            )

        return max([(self.rule, self.training), *self.variants.values()], key=score_match)

    def make_spec(self, name: str, rule: Rule) -> ModelSpec:
        """Return a specification with no target, and under an alive mask one central seed cell."""
        seeds = ((self.grid[0] // 2, self.grid[1] // 2),) * rule.alive_mask
        view = "braille" if rule.layout == BRAILLE else self.display.view
        return ModelSpec(name, self.name, rule, self.grid, view, seeds)

    def make_model(self, name: str, layers: Layers, **rule_overrides: Any) -> Model:
        """Build a model from `layers` alone. `rule_overrides` replace fields of `self.rule`."""
        hidden_sizes = tuple(len(layer.matrix.codes) for layer in layers[:-1])
        rule = replace(self.rule, hidden=hidden_sizes, **rule_overrides)
        return self.make_spec(name, rule).with_layers(layers)
