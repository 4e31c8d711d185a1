"""A night's records, in the order in which they were written, and the scores and verdicts that follow.

The league, the verifier and every view get a night from here. A replay is never rewritten, so only its
night's records tell what rulings have made of it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from referee.base.errors import InputError
from referee.base.text import first_ten, printable, quoted
from referee.records.difference import difference
from referee.records.documents import (
    GameEntry,
    Link,
    LossRecord,
    NightRecord,
    Notice,
    Record,
    RulingRecord,
    Sealed,
    SequelRecord,
    SeriesEntry,
    Status,
    read_record,
    series_entry,
)
from referee.records.formats import Finding, FindingError, Kind, reading
from referee.records.layout import (
    EXCERPT_RECORDS,
    NIGHT_RECORD,
    notice_files,
    record_files,
    replay_name,
    ruling_name,
    sequel_name,
)
from referee.records.lines import Header, Host, next_header
from referee.records.replay import check_ranges, listed_replay
from referee.scoring.formats.swiss import MAX_ROUNDS
from referee.scoring.rulings import Action, Ruling
from referee.scoring.scoreboard import Scoreboard
from referee.scoring.seeds import commitment_to, series_seeds
from referee.scoring.series import GameResult, MisfitError, Reason, Series

_R = TypeVar("_R", bound=Record)
LostFiles = set[tuple[str | None, str | None]]  # the name and digest of each that a night has given up


OnGame = Callable[[Header, GameEntry], None]
"""Gets each listed game with the first line that its replay must have, but for the host and the time."""


_ANY_HOST = Host("", (), {})


class DamageError(InputError):
    def __init__(self, problems: Sequence[str], remedy: str | None = None) -> None:
        remedy = remedy or (
            "Put back what is damaged from a backup, an export or the published site. If it is gone for "
            "good, `referee record-loss` says so in the league's records, and the league goes on."
        )
        super().__init__(first_ten("The league is damaged.", problems) + f"\n{remedy}")


class Attempt(NamedTuple):
    """One replay's verdict."""

    replay: str  # where it lies within the night's folder
    series: Series
    played: GameResult
    stands: GameResult  # after rulings
    ruling: Ruling | None  # the last that was made on it


def record_paths(folder: Path) -> Iterator[tuple[Path, type[Link]]]:
    """The night's own, and then each ruling with its sequel, up to the first ruling that is not there."""
    yield folder / NIGHT_RECORD, NightRecord
    for number in count(1):
        if not (ruling := folder / ruling_name(number)).exists():
            return
        yield ruling, RulingRecord
        if (sequel := folder / sequel_name(number)).exists():
            yield sequel, SequelRecord


def read_records(folder: Path) -> dict[Path, Sealed[Link]]:
    """Raises DamageError."""
    records = {path: read_sound(path, kind) for path, kind in record_paths(folder)}
    if stranded := sorted(set(record_files(folder)) - records.keys()):
        raise DamageError([f"{stranded[0]}: a ruling that comes before this record is not there."])
    return records


def read_sound(path: Path, kind: type[_R]) -> Sealed[_R]:
    """One of a league's own records. Raises DamageError."""
    try:
        return read_record(path, kind)
    except FindingError as error:
        problem = error.finding.at(path)
        raise (
            InputError(problem) if error.finding.kind is Kind.NEWER_FORMAT else DamageError([problem])
        ) from error


def rulings_in(folder: Path) -> list[RulingRecord]:
    paths = (path for path, kind in record_paths(folder) if kind is RulingRecord)
    return [read_sound(path, RulingRecord).record for path in paths]


def read_notices(folder: Path) -> dict[Path, Sealed[Notice]]:
    """Raises DamageError."""
    return {path: read_sound(path, Notice) for path in notice_files(folder)}  # type: ignore[arg-type]


def lost_files(notices: Iterable[Notice]) -> LostFiles:
    losses = (notice for notice in notices if isinstance(notice, LossRecord))
    return {(file.path, file.sha256) for loss in losses for file in loss.files}


def damaged_replays(folder: Path, listed: Mapping[str, GameEntry]) -> Iterator[tuple[str, Finding]]:
    """Those that are not as the night's records list them, unless their loss is on record."""
    lost = lost_files(notice for notice, _ in read_notices(folder).values())
    for name, game in listed.items():
        try:
            listed_replay(folder / name, game.sha256)
        except FindingError as error:
            if (name, game.sha256) not in lost or (folder / name).exists():
                yield name, error.finding


def listed_games(records: Iterable[Sealed[Link]]) -> dict[str, GameEntry]:
    """Every replay that a night's records list, by where it lies within the night's folder."""
    return {
        str(replay_name(series.id, game.game, game.attempt)): game
        for record, _ in records
        if not isinstance(record, RulingRecord)
        for series in record.series
        for game in series.games
    }


def attempts(all_series: Iterable[Series], rulings: Sequence[Ruling]) -> Iterator[Attempt]:
    """Each attempt at each game of these series, in the order played."""
    for series in all_series:
        found: dict[str, Attempt] = {}
        on_series = (ruling for ruling in rulings if ruling.series == series.id)
        for game in series.history:  # where an attempt comes again, that is a ruling
            name = str(replay_name(series.id, game.number, game.attempt))
            played, ruling = (found[name].played, next(on_series)) if name in found else (game, None)
            found[name] = Attempt(name, series, played, game, ruling)
        yield from found.values()


# Scoring a night again from its records.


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
            raise _missing("it lists far fewer series than its schedule has")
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
            raise _missing(f"it leaves out the series {min(left_out)}")
        if listed != list(self.scoreboard.series):
            raise _wrong("it does not list each series once, in the order of the schedule")
        if record.status is Status.FINISHED:
            self._expect_over()

    def _follow_ruling(self, record: RulingRecord) -> None:
        if self._status is not Status.FINISHED:
            raise _wrong("an abandoned night can have no rulings")
        if not self.scoreboard.is_over:
            raise _missing("the games that the ruling before it called for have no record")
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
            raise _missing(f"the series {series.id} is not played to its end")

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
            raise _missing(f"it lists {listed} where game {due.number}, attempt {due.attempt} was due")
        if game.winner not in (None, *series.bots):
            raise _wrong(f"{quoted(str(game.winner))} did not play in {listed}")
        rules = self._plan.conditions.rules
        if len(game.places) != (rules.sides if rules.sides > 2 and game.reason is not Reason.VOID else 0):
            raise _wrong(f"the places in {listed} do not fit its table")
        bots = tuple(self._entrants[name] for name in series.bots)
        seeds = series_seeds(self._key, series.pairing, game.game, rules.players)
        header = next_header(series, bots, self._plan.conditions, seeds, self._plan.night, _ANY_HOST)
        self._on_game(header, game)
        # In an exam a house bot may have several seats.
        seats = (side for side, bot in enumerate(series.bots) if bot == game.winner)
        winner = min(seats, key=lambda side: game.places[side : side + 1], default=None)
        self.scoreboard.record(
            series.id,
            GameResult(
                game.game, game.attempt, header.dealer, winner, game.reason, game.places, game.forfeiters
            ),
        )


def _wrong(sentence: str) -> FindingError:
    return FindingError(Kind.WRONG_VERDICT, None, sentence)


def _missing(sentence: str) -> FindingError:
    return FindingError(Kind.MISSING, None, sentence)


# What rulings have made of each game.


class Overruling(NamedTuple):
    rulings: tuple[Ruling, ...]  # the last that was made on the game, and then each disqualification
    stands: GameResult
    series: Series

    def sentences(self) -> list[str]:
        told = [printable(f"Overruled: {ruling.describe()}. {ruling.reason}") for ruling in self.rulings]
        return [*told, "So the games of this series count for nothing."] if self.series.is_wiped_out else told


def overrulings(records: Path) -> dict[str, Overruling]:
    """From a folder of records, by where each replay lies within its night. Raises InputError."""
    if not (records / ruling_name(1)).exists():
        return {}
    night = rescore(read_records(records))
    disqualifications = [ruling for ruling in night.rulings if ruling.action is Action.DISQUALIFY]
    found = {}
    for game in attempts(night.series.values(), night.rulings):
        on_game = [game.ruling] if game.ruling else []
        if rulings := (*on_game, *(one for one in disqualifications if one.bot in game.series.bots)):
            found[game.replay] = Overruling(rulings, game.stands, game.series)
    return found


def overruling_beside(
    file: Path, header: Header, read: Callable[[Path], dict[str, Overruling]] = overrulings
) -> Overruling | None:
    """For a replay that lies in its place in a league, a site or an export. Raises InputError."""
    night, name = file.resolve().parent.parent, str(replay_name(header.series, header.game, header.attempt))
    if file.resolve() != night / name:
        return None
    return (read(night) or read(night / EXCERPT_RECORDS)).get(name)
