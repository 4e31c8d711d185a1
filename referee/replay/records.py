"""The signed documents of a league, as values. docs/formats.md is their reference.

A night's record, a ruling, and the games that follow a ruling form one chain through the whole league: each
holds the digest of the one before.
"""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from referee.replay.lines import FORMAT, Conditions, Digest, Entrant, Ordinal
from referee.scoring.formats import Format
from referee.scoring.results import Reason
from referee.scoring.rulings import Ruling
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.standings import Standing

MAX_ATTEMPTS_IN_A_SERIES = 2_000  # five times the games of the longest series that settings allow

FolderName = Annotated[str, Meta(pattern=r"\A[a-z0-9][a-z0-9-]{0,99}\Z")]


class Plan(Struct, frozen=True, kw_only=True, tag="plan"):
    """All that is fixed when a night begins. It is a file of its own until the night has its record."""

    format: Annotated[int, Meta(ge=1, le=FORMAT)] = FORMAT  # also within a night's record
    night: FolderName
    started: str
    season: str
    practice: bool
    commitment: Digest  # the SHA-256 of the night's secret
    committed: bool  # False if the secret was not the one promised on the receipts, as with `--seed`
    entrants: tuple[Entrant, ...]  # best seed first
    schedule: Format
    points: Ordinal
    conditions: Conditions

    def scoreboard(self) -> Scoreboard:
        """The night before its first game."""
        return Scoreboard([entrant.name for entrant in self.entrants], self.schedule, self.points)


class GameEntry(Struct, frozen=True):
    """One replay, void or not."""

    game: Ordinal
    attempt: Ordinal
    sha256: Digest  # as in the replay's seal
    winner: str | None
    reason: Reason


class SeriesEntry(Struct, frozen=True):
    id: FolderName
    stage: str
    round: Ordinal
    leg: Ordinal
    bots: tuple[str, str]
    score: tuple[int, int]
    winner: str | None
    # In the order played; only those that no earlier record lists.
    games: Annotated[tuple[GameEntry, ...], Meta(max_length=MAX_ATTEMPTS_IN_A_SERIES)]


class Status(StrEnum):
    FINISHED = "finished"
    ABANDONED = "abandoned"


class _Link(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    sequence: Ordinal  # its place in the league's chain
    previous: Digest | None  # the seal's digest of the link before it
    written: str


class NightRecord(_Link, frozen=True, kw_only=True, tag="night"):
    plan: Plan
    status: Status
    secret: Digest  # 32 bytes in hex, revealed now that the night is over
    next_commitment: Digest
    standings: tuple[Standing, ...]
    series: tuple[SeriesEntry, ...]  # the whole schedule, as far as it came to be known


class RulingRecord(_Link, frozen=True, kw_only=True, tag="ruling"):
    night: str
    night_record: Digest
    number: Ordinal  # within its night
    ruling: Ruling
    standings: tuple[Standing, ...]


class SequelRecord(_Link, frozen=True, kw_only=True, tag="sequel"):
    """The games that a ruling left to be played."""

    night: str
    night_record: Digest
    number: Ordinal  # the ruling's
    standings: tuple[Standing, ...]
    series: tuple[SeriesEntry, ...]  # those that went on


class Receipt(Struct, frozen=True, kw_only=True, tag="receipt"):
    """The league's word that it took a bot, and that the next night's secret was already fixed."""

    format: int = FORMAT
    bot: Entrant
    commitment: Digest
    written: str


Link = NightRecord | RulingRecord | SequelRecord
Record = Link | Plan | Receipt
