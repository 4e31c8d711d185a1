"""Checks a night's folder: that its records hold together, and that its replays are the ones they list."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from referee.records.difference import difference
from referee.records.documents import (
    Announcement,
    GameEntry,
    Link,
    LossRecord,
    NightRecord,
    RulingRecord,
    Sealed,
    game_entry,
)
from referee.records.formats import FileError, Kind
from referee.records.history import LostFiles, listed_games, lost_files, record_paths, rescore
from referee.records.layout import ANNOUNCEMENT, notice_files, replay_name
from referee.records.lines import Header, Replay
from referee.verify.chain import ChainLink, check_beacon, check_kept, check_notices
from referee.verify.game import replays_in, report_on_replay
from referee.verify.report import CheckedNight, Problem, Verification


class NightFiles(NamedTuple):
    """As much of a night as was given."""

    records: Path  # the folder that holds them
    replays: Path | None  # the folder that holds the series' folders; None to check the records alone
    only_series: str | None = None
    in_league: bool = False

    def replay_paths(self) -> Iterator[Path]:
        if self.replays and self.only_series:
            yield from replays_in(self.replays / self.only_series)
        elif self.replays:
            for folder in (self.replays, *sorted(self.replays.glob("*/"))):
                yield from replays_in(folder)


def check_night(files: NightFiles, report: Verification) -> list[ChainLink]:
    """Returns the night's links in the league's chain, as far as they can be read."""
    records = _load_records(files.records, report)
    if not records:
        for path in files.replay_paths():
            report_on_replay(path, report)
        return []
    notices = check_notices(notice_files(files.records), report, next(iter(records.values())).seal.signer)
    losses = [link.notice for link in notices if isinstance(link.notice, LossRecord)]
    _NightCheck(files, records, lost_files(losses), report).run(notices)
    return [*(ChainLink.of(path, sealed) for path, sealed in records.items()), *notices]


def _load_records(folder: Path, report: Verification) -> dict[Path, Sealed[Link]]:
    records: dict[Path, Sealed[Link]] = {}
    signer = None
    for path, kind in record_paths(folder):
        if not (sealed := report.read(path, kind)):
            return records
        records[path] = sealed
        report.count_seal(path, sealed.seal, signer)
        signer = signer or sealed.seal.signer
    for path in sorted(set(folder.glob("ruling-*.json")) - records.keys()):
        report.add(path, Kind.MISSING, "a ruling that comes before this record is not there")
    return records


class _NightCheck:
    def __init__(
        self, files: NightFiles, records: dict[Path, Sealed[Link]], lost: LostFiles, report: Verification
    ) -> None:
        self._files, self._records, self._report = files, records, report
        self._path, (night, self._seal) = next(iter(records.items()))
        assert isinstance(night, NightRecord)
        self._night = night
        self._reached: set[str] = set()
        self._lost, self._absent = lost, 0
        self._is_being_played = False

    def run(self, notices: list[ChainLink]) -> None:
        files, night, beacon = self._files, self._night, self._night.plan.beacon
        self._check_announced(notices)
        if files.only_series and all(series.id != files.only_series for series in night.series):
            self._report.add(self._path, Kind.ADDED, f"the night has no series {files.only_series}")
        rulings = self._check_belonging(until=self._rescore())
        self._check_other_replays()
        self._report.nights.append(
            CheckedNight(
                night=night.plan.night,
                status=night.status,
                committed=night.plan.committed,
                series=len(night.series),
                rulings=rulings,
                whole=files.replays is not None and files.only_series is None and not self._absent,
                only_series=files.only_series,
                last_record=next(reversed(self._records.values())).seal.sha256,
                lost=self._absent,
                beacon=beacon,
                chain=beacon.chain.name if beacon else None,
                public_chain=bool(beacon and beacon.chain.is_public),
            )
        )
        self._report.plans.append((self._seal.signer, night.plan))

    def _check_announced(self, notices: list[ChainLink]) -> None:
        plan, path = self._night.plan, self._files.records / ANNOUNCEMENT
        check_beacon(self._path, plan, self._report)
        for link in notices:
            if isinstance(link.notice, Announcement):
                check_kept(link.path, link.notice, plan, self._report)
        is_lost = any(name == ANNOUNCEMENT for name, _ in self._lost)
        if plan.beacon and self._files.replays and not (path.exists() or is_lost):
            self._report.add(path, Kind.MISSING, "the night's announcement is not there")

    def _rescore(self) -> Path | None:
        """Returns the record that cannot be followed, if there is one."""
        try:
            scoreboard = rescore(self._records, self._check_listed)
        except FileError as error:
            self._report.problems.append(Problem(error.path, error.finding))
            return error.path
        if scoreboard.rulings and not scoreboard.is_over:
            last = next(reversed(self._records))
            sentence = "the games that it calls for have no record yet"
            self._report.add_unfinished(last, sentence, in_league=self._files.in_league)
            self._is_being_played = self._files.in_league
        return None

    def _check_belonging(self, until: Path | None) -> int:
        """That each ruling and sequel is this night's, and in its place. Returns the number of rulings."""
        rulings, night = 0, self._night.plan.night
        for path, (record, _) in takewhile(lambda item: item[0] != until, self._records.items()):
            if isinstance(record, NightRecord):
                continue
            rulings += isinstance(record, RulingRecord)
            expected = replace(record, night=night, night_record=self._seal.sha256, number=rulings)
            if wrong := difference(record, expected):
                self._report.add(path, Kind.SWAPPED, f"it belongs elsewhere: {wrong}")
        return rulings

    def _check_listed(self, expected: Header, entry: GameEntry) -> None:
        files, report = self._files, self._report
        if files.replays is None or files.only_series not in (None, expected.series):
            return
        name = replay_name(expected.series, entry.game, entry.attempt)
        self._reached.add(str(name))
        path = files.replays / name
        if not path.exists():
            if (str(name), entry.sha256) in self._lost:
                self._absent += 1
            else:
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
        elif wrong := difference(entry, game_entry(replay.game_result, header.names, entry.sha256)):
            line = len(replay.moves) + 2
            self._report.add(path, Kind.WRONG_VERDICT, f"in the record's entry for this game, {wrong}", line)

    def _check_other_replays(self) -> None:
        """Those that no record lists, and those that were not reached because a record is wrong."""
        listed = listed_games(self._records.values())
        for path in self._files.replay_paths():
            name = f"{path.parent.name}/{path.name}"
            if name in self._reached:
                continue
            if name in listed or self._is_being_played:
                report_on_replay(path, self._report, self._seal.signer)
            else:
                self._report.add(path, Kind.ADDED, "no record of the night lists this replay")


def _place(header: Header) -> str:
    night = f"night {header.night}" if header.night else "a match"
    return f"game {header.game}, attempt {header.attempt} of {header.series} in {night}"
