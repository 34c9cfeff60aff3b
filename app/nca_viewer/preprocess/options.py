"""The user's preprocessing options, and their validation."""

import math
import os
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nca_viewer import limits
from nca_viewer.errors import NcaError, check_range, get_option, validate_int, validate_size
from nca_viewer.files import PathLike
from nca_viewer.formats.rule_file import resolve_rule
from nca_viewer.model.rule import Rule, Size
from nca_viewer.presets import PRESETS
from nca_viewer.presets.preset import Preset

# Both are in normalized coordinates: fractions of the image's width and height.
Box = tuple[float, float, float, float]  # (left, top, right, bottom)
Point = tuple[float, float]  # (x, y)

FULL_IMAGE_BOX: Box = (0, 0, 1, 1)
# The values are the window's tooltips.
BACKGROUND_MODES = {
    "auto": "cut out a person, a pet or an object, and leave a landscape whole",
    "remove": "cut something out, whatever the picture shows",
    "plain": "only remove a plain background, with no neural network",
    "keep": "let the whole picture live",
}
TEXT_KIND = "image"  # The default for typed text.
CONTRAST_RANGE = (0.25, 4.0)
MIN_GRID_SIDE = 8  # In cells.
RESOLUTION_RANGE = 64, 2048  # In pixels.


@dataclass(frozen=True)
class PreprocessOptions:
    """The keyword arguments of `prepare_picture`, which documents each field."""

    kind: str = "portrait"
    crop: Box = FULL_IMAGE_BOX
    contrast: float = 1.0
    invert: bool = False
    background: str = "auto"
    keep: Sequence[Point] = ()
    drop: Sequence[Point] = ()
    segmenter: str = "facebook/sam2.1-hiera-tiny"
    detector: str = "facebook/detr-resnet-50"
    rule: Rule | PathLike | None = None  # A rule file is read on construction.
    hidden: int | None = None
    channels: int | None = None
    grid: Size | None = None
    resolution: int | None = None

    def __post_init__(self) -> None:
        get_option("`kind`", self.kind, PRESETS)
        if _is_rule_file(self.rule) and (description := resolve_rule(self.rule, {})):
            object.__setattr__(self, "rule", description.rule)
        self.resolve_preset()
        get_option("`background`", self.background, BACKGROUND_MODES)
        check_range("`contrast`", self.contrast, *CONTRAST_RANGE)
        left, top, right, bottom = self.crop
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise NcaError(
                "`crop` must satisfy 0 ≤ left < right ≤ 1 and 0 ≤ top < bottom ≤ 1, "
                f"not ({left}, {top}, {right}, {bottom})"
            )
        _validate_points("`keep`", self.keep)
        _validate_points("`drop`", self.drop)
        if (self.keep or self.drop) and self.background in ("plain", "keep"):
            raise NcaError(
                f'`keep` and `drop` cannot be combined with `background="{self.background}"`'
            )

    def resolve_preset(self) -> Preset:
        """Return the preset for `kind`, with the options for its rule and its grid applied."""
        preset = PRESETS[self.kind]
        if self.rule is not None:
            rule = _select_rule(preset, self.rule)
            preset = replace(preset, rule=rule, training=preset.find_variant(rule)[1])
        if self.channels is not None:
            min_count = preset.rule.layout.visible_channel_count + preset.rule.alive_mask
            count = validate_int("`channels`", self.channels, min_count, limits.MAX_CHANNELS)
            preset = replace(preset, rule=replace(preset.rule, channels=count))
        if self.hidden is not None:
            hidden_size = validate_int("`hidden`", self.hidden, 1, limits.MAX_HIDDEN_UNITS)
            preset = replace(preset, rule=replace(preset.rule, hidden=hidden_size))
        if self.resolution is not None:
            return self._apply_resolution(preset, self.resolution)
        return replace(preset, grid=self._resolve_grid(preset))

    def _apply_resolution(self, preset: Preset, resolution: int) -> Preset:
        """Return `preset` with a square grid that bounds a frame of `resolution` pixels.

        Beyond the preset's own size, cells get more pixels. More cells would add no weights to
        hold more detail, and would slow growth and training.
        """
        if not (preset.preprocessing.fits_frame and (decoder := preset.rule.decoder)):
            raise NcaError(f'`resolution` is for `kind="image"`; use `grid` for {preset.name}')
        if self.grid is not None:
            raise NcaError("specify `resolution` or `grid`, not both")
        resolution = validate_int("`resolution`", resolution, *RESOLUTION_RANGE)
        cell_side = max(decoder.pixels_per_cell, math.ceil(resolution / max(preset.grid)))
        rule = replace(preset.rule, decoder=replace(decoder, pixels_per_cell=cell_side))
        return replace(preset, rule=rule, grid=(math.ceil(resolution / cell_side),) * 2)

    def _resolve_grid(self, preset: Preset) -> Size:
        """Return the grid. With `fits_frame` and no `grid`, it is only the frame's upper bound."""
        max_side = limits.MAX_TRAINING_GRID_SIDE
        if preset.preprocessing.fits_frame:
            max_side = RESOLUTION_RANGE[1] // preset.target_scale
        if self.grid is None:
            return preset.grid
        grid = validate_size("`grid`", self.grid, max_side)
        check_range("the shorter side of `grid`", min(grid), MIN_GRID_SIDE, max_side)
        return grid


def _is_rule_file(rule: object) -> bool:
    """Return whether `rule` is a path. A string with no suffix or directory names a variant."""
    if isinstance(rule, str):
        return Path(rule).stem != rule
    return isinstance(rule, os.PathLike)


def _select_rule(preset: Preset, rule: Rule | PathLike) -> Rule:
    """Return the variant of `preset` that `rule` names, or `rule` itself if it fits `preset`."""
    if not isinstance(rule, Rule):
        if not preset.variants:
            raise NcaError(
                f'`kind="{preset.name}"` has no named rules; omit `rule`, or give a rule file'
            )
        variants = {"sharp": (preset.rule, preset.training), **preset.variants}
        return get_option("`rule`", str(rule), variants)[0]
    requirement, actual = _describe_cells(preset.rule), _describe_cells(rule)
    if actual != requirement:
        kinds = [
            name
            for name, item in PRESETS.items()
            if _describe_cells(item.rule) == actual and _has_required_mask(item, rule)
        ]
        advice = f"; choose `kind` from {', '.join(kinds)}" if kinds else ""
        raise NcaError(
            f'`kind="{preset.name}"` needs a rule with {requirement}, not {actual}{advice}'
        )
    if not _has_required_mask(preset, rule):
        raise NcaError(f'`kind="{preset.name}"` needs a rule whose decoder has the mask "soft"')
    return rule


def _has_required_mask(preset: Preset, rule: Rule) -> bool:
    return rule.has_soft_mask or not preset.rule.has_soft_mask


def _describe_cells(rule: Rule) -> str:
    """Return the properties of `rule` that a kind determines."""
    return f"the layout {rule.layout.name} and {'an' if rule.alive_mask else 'no'} alive mask"


def _validate_points(parameter_name: str, points: Sequence[Point]) -> None:
    for point in points:
        if np.shape(point) != (2,):
            raise NcaError(
                f"each item of {parameter_name} must be an (x, y) point such as (0.5, 0.3), "
                f"not {reprlib.repr(point)}"
            )
        for coordinate in point:
            check_range(f"each coordinate in {parameter_name}", coordinate, 0, 1)
