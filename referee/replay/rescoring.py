"""Scores a night again from its records. The league, the verifier and every view get a night from here."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from referee.base.text import quoted
from referee.replay.differences import difference
from referee.replay.findings import FindingError, Kind, reading
from referee.replay.lines import Header, Host
from referee.replay.listing import series_entry
from referee.replay.reading import check_ranges
from referee.replay.record_files import Sealed
from referee.replay.records import (
    GameEntry,
    Link,
    NightRecord,
    RulingRecord,
    SequelRecord,
    SeriesEntry,
    Status,
)
from referee.replay.writing import next_header
from referee.scoring.formats.swiss import MAX_ROUNDS
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.seeds import commitment_to, series_seeds
from referee.scoring.series import GameResult, MisfitError, Reason, Series

OnGame = Callable[[Header, GameEntry], None]
"""Gets each listed game with the first line that its replay must have, but for the host and the time."""

_ANY_HOST = Host("", (), {})


def rescore(records: Mapping[Path, Sealed[Link]], on_game: OnGame = lambda *_: None) -> Scoreboard:
    """The night after each listed game and each ruling. Raises FileError at the first thing wrong."""
    path, (night, _) = next(iter(records.items()))
    assert isinstance(night, NightRecord)
    with reading(path):
        rescoring = _Rescoring(night, on_game)
    for path, (record, _) in records.items():
        with reading(path):
            rescoring.follow(record)
    return rescoring.scoreboard


class _Rescoring:
    """Each method raises FindingError at the first thing that a record gets wrong."""

    def __init__(self, record: NightRecord, on_game: OnGame) -> None:
        self._plan = plan = record.plan
        self._on_game = on_game
        self._status = record.status
        secret = bytes.fromhex(record.secret)
        if commitment_to(secret) != plan.commitment:
            raise FindingError(Kind.WRONG_DEAL, None, "the secret is not the one that the night committed to")
        check_ranges(plan.conditions, None)
        is_played = record.status is Status.FINISHED or any(series.games for series in record.series)
        if plan.beacon and not plan.beacon.signature and is_played:
            raise FindingError(Kind.WRONG_DEAL, None, "it was played without its beacon's round")
        self._key = plan.night_key(secret)
        self._entrants = {entrant.name: entrant for entrant in plan.entrants}
        try:
            scheduler = plan.schedule.scheduler(
                [one.name for one in plan.entrants], plan.conditions.rules.sides, plan.house
            )
        except MisfitError as error:
            raise _wrong(f"the night cannot be scheduled: {error.clause}") from error
        # Even an abandoned Swiss lists more than this. A small file must not make us draw a huge schedule.
        listed = len(record.series) + 1
        if scheduler.series_count(len(plan.entrants)) > listed * max(4 * listed, MAX_ROUNDS):
            raise FindingError(Kind.MISSING, None, "it lists far fewer series than its schedule has")
        self.scoreboard = plan.scoreboard()

    def follow(self, record: Link) -> None:
        """Take the night's next record, beginning with its own."""
        if isinstance(record, NightRecord):
            self._follow_night(record)
        elif isinstance(record, RulingRecord):
            self._follow_ruling(record)
        else:
            self._follow_sequel(record)
        if wrong := difference(
            {"standings": record.standings}, {"standings": tuple(self.scoreboard.standings())}
        ):
            raise _wrong(wrong)

    def _follow_night(self, record: NightRecord) -> None:
        self._play(record.series)
        listed = [entry.id for entry in record.series]
        if left_out := self.scoreboard.series.keys() - set(listed):
            raise FindingError(Kind.MISSING, None, f"it leaves out the series {min(left_out)}")
        if listed != list(self.scoreboard.series):
            raise _wrong("it does not list each series once, in the order of the schedule")
        if record.status is Status.FINISHED:
            self._expect_over()

    def _follow_ruling(self, record: RulingRecord) -> None:
        if self._status is not Status.FINISHED:
            raise _wrong("an abandoned night can have no rulings")
        if not self.scoreboard.is_over:
            raise FindingError(
                Kind.MISSING, None, "the games that the ruling before it called for have no record"
            )
        try:
            self.scoreboard.apply(record.ruling)
        except MisfitError as error:
            raise _wrong(f"the ruling makes no sense: {error.clause}") from error

    def _follow_sequel(self, record: SequelRecord) -> None:
        if self.scoreboard.is_over:
            raise FindingError(Kind.ADDED, None, "its ruling left no games to play")
        self._play(record.series)
        self._expect_over()

    def _expect_over(self) -> None:
        for series in self.scoreboard.open_series():
            raise FindingError(Kind.MISSING, None, f"the series {series.id} is not played to its end")

    def _play(self, entries: Sequence[SeriesEntry]) -> None:
        for entry in entries:
            if entry.id not in self.scoreboard.series:
                raise FindingError(Kind.ADDED, None, f"the schedule has no series {entry.id} at that point")
            for game in entry.games:
                self._play_game(self.scoreboard.series[entry.id], game)
            if wrong := difference(entry, series_entry(self.scoreboard.series[entry.id], entry.games)):
                raise _wrong(f"in the series {entry.id}, {wrong}")

    def _play_game(self, series: Series, game: GameEntry) -> None:
        due, listed = series.next_game(), f"game {game.game}, attempt {game.attempt} of {series.id}"
        if due is None:
            raise FindingError(Kind.ADDED, None, f"it lists {listed}, but that series was over")
        if (game.game, game.attempt) != (due.number, due.attempt):
            raise FindingError(
                Kind.MISSING,
                None,
                f"it lists {listed} where game {due.number}, attempt {due.attempt} was due",
            )
        if game.winner not in (None, *series.bots):
            raise _wrong(f"{quoted(str(game.winner))} did not play in {listed}")
        rules = self._plan.conditions.rules
        if len(game.places) != (rules.sides if rules.sides > 2 and game.reason is not Reason.VOID else 0):
            raise _wrong(f"the places in {listed} do not fit its table")
        bots = tuple(self._entrants[name] for name in series.bots)
        seeds = series_seeds(self._key, series.pairing, game.game, rules.players)
        header = next_header(series, bots, self._plan.conditions, seeds, self._plan.night, _ANY_HOST)
        self._on_game(header, game)
        winner = None if game.winner is None else series.bots.index(game.winner)
        self.scoreboard.record(
            series.id,
            GameResult(
                game.game, game.attempt, header.dealer, winner, game.reason, game.places, game.forfeiters
            ),
        )


def _wrong(sentence: str) -> FindingError:
    return FindingError(Kind.WRONG_VERDICT, None, sentence)
