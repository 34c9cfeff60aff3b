"""Demonstrates wind: a horizontal band of damage regenerates first where the fire rate is high."""

from collections.abc import Sequence

import numpy as np

from nca_viewer.session.pane_group import PaneGroup
from nca_viewer.session.player import Player
from nca_viewer.simulation import Simulation

SLOW_MOTION_STEPS = 26


def start_wind_demo(player: Player) -> None:
    """Erase a horizontal band and regenerate it in slow motion, fastest where wind is high."""
    _ensure_strong_wind(player.pane_group.simulations)
    player.editor.begin_stroke()
    _erase_band(player.pane_group)
    player.update_style(show_wind=True)
    player.scheduler.set_paused(False)
    is_tiled = player.simulation.model.tiled  # That regenerates slowly enough at the normal rate.
    player.scheduler.set_slow_motion_steps(0 if is_tiled else SLOW_MOTION_STEPS)


def _ensure_strong_wind(simulations: Sequence[Simulation]) -> None:
    """Set each wind to ±1, unless one already has a magnitude of 0.5. Zeros alternate in sign."""
    simulations = [simulation for simulation in simulations if not simulation.model.is_function]
    if all(abs(simulation.wind) < 0.5 for simulation in simulations):
        for index, simulation in enumerate(simulations):
            is_negative = simulation.wind < 0 or (index % 2 and not simulation.wind)
            simulation.wind = -1 if is_negative else 1


def _erase_band(pane_group: PaneGroup) -> None:
    """Erase a full-width band, at the median row of the active pane's alive cells."""
    simulation = pane_group.active_pane.simulation
    model, (width, height) = simulation.model, simulation.grid
    alive_row_indices = model.rule.get_alive_mask(simulation.state).nonzero()[0]
    row_indices = alive_row_indices if len(alive_row_indices) else np.arange(height)
    y = float(np.median(row_indices))
    radius = 0.12 * float(np.ptp(row_indices)) * model.rule.layout.cell_aspect
    pane_group.apply_damage((-width, y), (2 * width, y), radius / (1 + 2 * model.tiled))
