"""A league's bots, for a match to name."""

from referee.league.entries import list_entries
from referee.league.folder import League
from referee.runner.contestants import Entered


def entered_bots(league: League) -> Entered:
    """The current version of each, the withdrawn too."""
    return Entered(league.folder, league.store, [entry.entrant for entry in list_entries(league)])
