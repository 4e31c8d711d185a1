"""What a league or a match has played. Tables, lists of games, reports and pages are all made from this."""

import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from referee.base.errors import InputError
from referee.league.entrants.names import Names
from referee.league.folder import League
from referee.records.layout import replay_name


@dataclass
class Results:
    """The index is read anew for each question. Who is called what is read once."""

    folder: Path
    nights_folder: Path  # a match's own folder lies in it as a night's would
    database: Callable[[], AbstractContextManager[sqlite3.Connection]]
    league: League | None = None

    @staticmethod
    def of(source: "League | Results") -> "Results":
        if isinstance(source, Results):
            return source
        return Results(source.folder, source.nights_folder, source.database, source)

    @property
    def is_match(self) -> bool:
        return self.league is None

    @cached_property
    def names(self) -> Names:
        """Signed nights keep the names that they were played under, and this joins them to today's."""
        return self.league.entrants.names() if self.league else Names()

    def league_for(self, option: str) -> League:
        """For an option that means nothing in a match."""
        if self.league is None:
            raise InputError(f"{self.folder} holds a match, which has no nights. Leave out {option}.")
        return self.league

    def replay_path(self, game: sqlite3.Row) -> Path:
        name = replay_name(game["series"], game["game"], game["attempt"])
        return self.nights_folder / str(game["night"]) / name
