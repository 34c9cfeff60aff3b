"""Detects patterns that will not regenerate. assets/host/reseeder.js is the web equivalent."""

import cmath
import math

from nca_viewer.engine.automaton import Automaton
from nca_viewer.model.model import CellPosition
from nca_viewer.model.rule import Mask
from nca_viewer.presets.preset import INTACT_ALIVE_FRACTION_RANGE, RESEED_TIMEOUT_STEPS
from nca_viewer.presets.reseeding import (
    MAX_DISPLACEMENT,
    STABLE_FRACTION,
    compute_centroid,
    get_reseed_strategy,
)


class AutoReseeder:
    """Compares an automaton's alive cells with its undamaged pattern at intervals."""

    def __init__(self, automaton: Automaton) -> None:
        self._automaton, model = automaton, automaton.model
        self._last_check_step, self._last_alive_count = -1, 0  # Step 0 may have an edit too.
        # Initialized from the target, until the undamaged pattern has been measured.
        self._expected_alive_count: int | None = None
        self._expected_offset: complex | None = None  # The centroid's offset at rotation 0.
        if model.target_state is not None and model.seeds:
            target_mask = model.target_state[..., -1] > 0
            self._expected_alive_count = int(target_mask.sum())
            self._expected_offset = self._get_offset_from_seed(target_mask)
        # Extra seeds, or a saved state, allow any alive count and any centroid.
        self.has_extra_seeds = automaton.steps > 0

    def mark_extra_seeds(self) -> None:
        """Record a user-added seed cell, which disables the alive count and centroid limits."""
        self.has_extra_seeds = True

    def get_missing_seeds(self, alive_count: int) -> list[CellPosition] | None:
        """Return the seed cells to rewrite, possibly none, or None if a reset is required."""
        automaton = self._automaton
        seed_cells = automaton.model.get_seed_positions(automaton.grid)
        last_edit_step = automaton.last_edit_step
        if automaton.steps < self._last_check_step:
            self._last_check_step, self._last_alive_count = -1, 0
        if (
            not seed_cells
            or automaton.steps < max(self._last_check_step, last_edit_step) + RESEED_TIMEOUT_STEPS
        ):
            return []
        was_edited = last_edit_step > self._last_check_step
        is_stable = (
            abs(alive_count - self._last_alive_count) < STABLE_FRACTION * self._last_alive_count
        )
        self._last_check_step, self._last_alive_count = automaton.steps, alive_count

        if not alive_count:
            return None
        strategy = get_reseed_strategy(automaton.model, automaton.grid)
        if strategy == "replant" and was_edited:
            alive_mask = self._read_alive_mask()
            return [(x, y) for x, y in seed_cells if not alive_mask[y, x]]
        if strategy == "regrow" and not was_edited and is_stable:
            if not last_edit_step:
                self._expected_alive_count = alive_count
                self._expected_offset = self._measure_offset()
            elif not self._is_pattern_intact(alive_count):
                return None
        return []

    def _is_pattern_intact(self, alive_count: int) -> bool:
        expected_count = self._expected_alive_count or alive_count
        min_count, max_count = (
            fraction * expected_count for fraction in INTACT_ALIVE_FRACTION_RANGE
        )
        if alive_count < min_count or (alive_count > max_count and not self.has_extra_seeds):
            return False
        offset = self._measure_offset()
        if offset is None or self._expected_offset is None:
            return True
        return abs(offset - self._expected_offset) <= MAX_DISPLACEMENT

    def _measure_offset(self) -> complex | None:
        """Return the centroid's offset from the seed cell, with the rotation inverted.

        Returns None where position is irrelevant: with extra seeds, or on a non-default grid, which
        the viewport frames entirely.
        """
        automaton = self._automaton
        if self.has_extra_seeds or automaton.grid != automaton.model.grid:
            return None
        rotation = cmath.rect(1, math.radians(automaton.rotation))
        return self._get_offset_from_seed(self._read_alive_mask()) * rotation

    def _get_offset_from_seed(self, alive_mask: Mask) -> complex:
        return complex(*compute_centroid(alive_mask)) - complex(*self._automaton.model.seeds[0])

    def _read_alive_mask(self) -> Mask:
        return self._automaton.model.rule.get_alive_mask(self._automaton.state)
