"""A league of the sample bots."""

from pathlib import Path

from referee.base.errors import InputError
from referee.bots.starters import sample_path
from referee.league.entrants.entries import list_entries
from referee.league.folder import League
from referee.league.submitting import SAMPLES, Sender, take_from
from referee.runner.venue import Venue

DEMO_BOTS = ("random", "greedy", "counter", "bare")


def demo_league(folder: Path) -> League:
    """Make the league if need be, and enter the sample bots that need only Python and no time to think."""
    league = League.create(folder)
    if any(entry.name not in DEMO_BOTS for entry in list_entries(league)):
        raise InputError(
            f"{folder} is a league with bots of its own, and a demo would count in its season. "
            "Use another folder: referee demo --league demo"
        )
    for name in DEMO_BOTS:
        if problem := take_from(
            Sender(SAMPLES), league, sample_path(name), check=False, venue=Venue()
        ).problem:
            raise InputError(f"{problem} For a demo, use another folder: referee demo --league demo")
    return league
