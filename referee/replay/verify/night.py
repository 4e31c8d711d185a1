"""Checks a night's folder: that its records hold together, and that its replays are the ones they list."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from referee.replay.entries import game_entry
from referee.replay.findings import FindingError, Kind
from referee.replay.history import listed_games, record_paths
from referee.replay.layout import replay_name
from referee.replay.lines import Header, Replay
from referee.replay.record_files import Sealed, load_as
from referee.replay.records import GameEntry, Link, NightRecord
from referee.replay.verify.chain import ChainLink
from referee.replay.verify.differences import difference
from referee.replay.verify.rebuilding import Rebuilding
from referee.replay.verify.replay_file import replays_in, report_on_replay
from referee.replay.verify.report import CheckedNight, Problem, Report


class NightFiles(NamedTuple):
    """As much of a night as was given."""

    records: Path  # the folder that holds them
    replays: Path | None  # the folder that holds the series' folders; None to check the records alone
    only_series: str | None = None

    def replay_paths(self) -> Iterator[Path]:
        if self.replays and self.only_series:
            yield from replays_in(self.replays / self.only_series)
        elif self.replays:
            for folder in (self.replays, *sorted(self.replays.glob("*/"))):
                yield from replays_in(folder)


def check_night(files: NightFiles, report: Report) -> list[ChainLink]:
    """Returns the night's links in the league's chain, as far as they can be read."""
    records = _load_records(files.records, report)
    if not records:
        for path in files.replay_paths():
            report_on_replay(path, report)
        return []
    _NightCheck(files, records, report).run()
    return [ChainLink.of(path, sealed) for path, sealed in records.items()]


def _load_records(folder: Path, report: Report) -> dict[Path, Sealed[Link]]:
    records: dict[Path, Sealed[Link]] = {}
    signer = None
    for path, kind in record_paths(folder):
        try:
            records[path] = load_as(path, kind)
        except FindingError as error:
            report.problems.append(Problem(path, error.finding))
            return records
        report.count_seal(path, records[path].seal, signer)
        signer = signer or records[path].seal.signer
    for path in sorted(set(folder.glob("ruling-*.json")) - records.keys()):
        report.add(path, Kind.MISSING, "a ruling that comes before this record is not there")
    return records


class _NightCheck:
    def __init__(self, files: NightFiles, records: dict[Path, Sealed[Link]], report: Report) -> None:
        self._files, self._records, self._report = files, records, report
        self._path, (night, self._seal) = next(iter(records.items()))
        assert isinstance(night, NightRecord)
        self._night = night
        self._reached: set[str] = set()

    def run(self) -> None:
        files, night = self._files, self._night
        if files.only_series and all(series.id != files.only_series for series in night.series):
            self._report.add(self._path, Kind.ADDED, f"the night has no series {files.only_series}")
        rulings = self._rebuild()
        self._check_other_replays()
        self._report.nights.append(
            CheckedNight(
                night=night.plan.night,
                status=night.status,
                committed=night.plan.committed,
                series=len(night.series),
                rulings=rulings,
                whole=files.replays is not None and files.only_series is None,
                only_series=files.only_series,
                last_record=next(reversed(self._records.values())).seal.sha256,
            )
        )

    def _rebuild(self) -> int:
        """Returns how many rulings were followed."""
        path, rulings = self._path, 0
        try:
            rebuilding = Rebuilding(self._night, self._check_listed)
            for path, (record, _) in self._records.items():
                rebuilding.follow(record)
                rulings = len(rebuilding.scoreboard.rulings)
                self._check_belonging(path, record, rulings)
            if rulings and not rebuilding.scoreboard.is_over:
                raise FindingError(Kind.UNFINISHED, None, "the games that it calls for have no record yet")
        except FindingError as error:
            self._report.problems.append(Problem(path, error.finding))
        return rulings

    def _check_belonging(self, path: Path, record: Link, rulings: int) -> None:
        if isinstance(record, NightRecord):
            return
        expected = replace(
            record, night=self._night.plan.night, night_record=self._seal.sha256, number=rulings
        )
        if wrong := difference(record, expected):
            self._report.add(path, Kind.SWAPPED, f"it belongs elsewhere: {wrong}")

    def _check_listed(self, expected: Header, entry: GameEntry) -> None:
        files, report = self._files, self._report
        if files.replays is None or files.only_series not in (None, expected.series):
            return
        name = replay_name(expected.series, entry.game, entry.attempt)
        self._reached.add(str(name))
        path = files.replays / name
        if not path.exists():
            report.add(path, Kind.MISSING, "the record lists this replay, and it is not there")
            return
        replay, seal, _ = report_on_replay(path, report, self._seal.signer)
        if seal and seal.sha256 != entry.sha256:
            held = f": it holds {_place(replay.header)}" if replay else ""
            report.add(path, Kind.SWAPPED, f"it is not the replay that the record lists{held}")
        elif seal and replay:
            self._compare(path, replay, expected, entry)

    def _compare(self, path: Path, replay: Replay, expected: Header, entry: GameEntry) -> None:
        header = replay.header
        expected = replace(expected, host=header.host, started=header.started)
        if wrong := difference(header, expected):
            is_rigged = (header.seeds, header.dealer) != (expected.seeds, expected.dealer)
            self._report.add(
                path, Kind.WRONG_DEAL if is_rigged else Kind.WRONG_VERDICT, f"by the record, {wrong}", 1
            )
        elif wrong := difference(entry, game_entry(replay, entry.sha256)):
            line = len(replay.moves) + 2
            self._report.add(path, Kind.WRONG_VERDICT, f"in the record's entry for this game, {wrong}", line)

    def _check_other_replays(self) -> None:
        """Those that no record lists, and those that were not reached because a record is wrong."""
        listed: set[str] | None = None
        for path in self._files.replay_paths():
            name = f"{path.parent.name}/{path.name}"
            if name in self._reached:
                continue
            if listed is None:
                listed = {game.replay for game in listed_games(self._records.values())}
            if name in listed:
                report_on_replay(path, self._report, self._seal.signer)
            else:
                self._report.add(path, Kind.ADDED, "no record of the night lists this replay")


def _place(header: Header) -> str:
    night = f"night {header.night}" if header.night else "a match"
    return f"game {header.game}, attempt {header.attempt} of {header.series} in {night}"
