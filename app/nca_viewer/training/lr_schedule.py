"""The learning rate schedule: linear warm-up, a constant phase, and linear decay."""

DECAY_FRACTION = 0.7  # The final fraction of the time budget, over which the rate decays.


def get_lr_scale(warmup_progress: float, progress: float, floor: float) -> float:
    """Return the multiplier for the peak learning rate.

    `warmup_progress` reaches 1 at the end of the warm-up. `progress` reaches 1 at the end of
    training, when the multiplier is `floor`.
    """
    return min(warmup_progress, 1, (1 - progress) / DECAY_FRACTION + floor)
