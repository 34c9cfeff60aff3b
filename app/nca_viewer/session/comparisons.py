"""Fills a player's panes with several models, or with several views of one."""

from collections.abc import Sequence

from nca_viewer import limits
from nca_viewer.model.settings import Settings
from nca_viewer.session.player import Player
from nca_viewer.sources import LoadedSource
from nca_viewer.views.registry import CHANNEL_SHEET

COMPARED_VIEWS = "braille", "ramp", "edges", "dither"


def compare_models(player: Player, sources: Sequence[LoadedSource]) -> None:
    """Replace all panes by one for each of `sources`, with its default view and settings."""
    player.close_other_panes()
    player.replace_model(sources[0])
    player.simulation.settings = Settings(player.simulation.model.rule.fire_rate)
    player.update_style(view=None)
    for source in sources[1:]:
        player.add_pane(source)


def compare_views(player: Player) -> None:
    """Fill the panes with copies of the active one, each in a different view."""
    player.close_other_panes()
    current_view = player.style.get_view_name(player.simulation.model)
    view_names = [
        name for name in dict.fromkeys([current_view, *COMPARED_VIEWS]) if name != CHANNEL_SHEET
    ]
    for index, view_name in enumerate(view_names[: limits.MAX_PANES]):
        if index:
            player.duplicate_pane()
        player.update_style(view=view_name)
    player.select_pane(player.pane_group.panes[0])
