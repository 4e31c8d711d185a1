"""What a program can do with a league, a match or a replay. docs/python.md is the reference.

This module, `referee.durak`, `referee.sdk` and `referee.sdk.practice` are public. The rest is private.
"""

from referee.base.errors import HostError, InputError, RefereeError, RefusalError
from referee.league.entries import list_entries, withdraw
from referee.league.folder import League
from referee.league.nights import abandon_night, make_ruling, play_night, resume_night
from referee.league.results.games import GameFilter, find_games
from referee.league.results.standings import night_table, season_table
from referee.league.submitting import submit
from referee.replay.playback import positions
from referee.replay.reading import read_replay
from referee.replay.verify.paths import verify
from referee.runner.match import play_match
from referee.runner.venue import Venue
from referee.sandbox.isolation import Isolation
from referee.scoring.rulings import Action, Ruling
from referee.scoring.sprt import Sprt

__all__ = [
    "Action",
    "GameFilter",
    "HostError",
    "InputError",
    "Isolation",
    "League",
    "RefereeError",
    "RefusalError",
    "Ruling",
    "Sprt",
    "Venue",
    "abandon_night",
    "find_games",
    "list_entries",
    "make_ruling",
    "night_table",
    "play_match",
    "play_night",
    "positions",
    "read_replay",
    "resume_night",
    "season_table",
    "submit",
    "verify",
    "withdraw",
]
