"""Works out what each path is, from one replay to a whole league, and has it checked."""

import os
import re
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from urllib.parse import unquote_to_bytes

from referee.base.errors import InputError
from referee.base.text import quoted
from referee.records.documents import Announcement, Notice, Plan, Receipt, Record, Sealed
from referee.records.formats import FindingError, Kind
from referee.records.layout import CATALOGUE, EXCERPT_RECORDS, NIGHT_RECORD, NIGHTS, PLAN, notice_files
from referee.records.seal import ZIP_START, kind_of
from referee.verify.chain import (
    ChainLink,
    check_chains,
    check_held,
    check_league,
    check_notices,
    check_receipt,
    is_for_another_night,
    note_unplayed,
    other_links,
)
from referee.verify.export import unpacked
from referee.verify.game import replays_in, report_on_replay
from referee.verify.night import NightFiles, check_night
from referee.verify.report import Evidence, Problem, Verification, add_claims

MAX_DEPTH = 8  # of folders beneath a path; a league's replays lie at 3

# On Windows the drive's letter comes after the slashes.
_FILE_ADDRESS = re.compile(r"(?i)file:(//localhost|//)?(/(?=[a-z]:))?(?P<path>[^?#]+)\??(?P<query>[^#]*).*")
_PAGE = re.compile(r"(/(bots|seasons))?/[^/]*\.html$|/+$")
_IN_A_NIGHT = re.compile(rf"(?P<top>.*)/{NIGHTS}/(?P<night>\d+-\d{{4}}-\d\d-\d\d)(/.*)?")


def verify(
    paths: Iterable[str | PathLike[str]],
    *,
    key: str | None = None,
    receipts: Iterable[str | PathLike[str]] = (),
) -> Verification:
    """Check replays, records, receipts, exports, and the folders of series, nights, leagues and matches.

    `key` is the fingerprint that must have signed them all. Each of `receipts`, which may also be
    announcements, must fit one of the nights.
    Raises InputError for a wrong call. Whatever is wrong with the files is in the report.
    """
    given, promises = [_existing(path) for path in paths], [_existing(path) for path in receipts]
    walk = _Walk(Verification(pinned=None if key is None else _fingerprint(key)))
    for path in given:
        walk.check_path(path)
        if promises and (nights := path.resolve().parent).name == NIGHTS:  # a secret may have been retired
            walk.links += check_notices(notice_files(nights), walk.report)
            walk.leagues.add(nights)
    if promises and walk.report.ok and not walk.links:
        raise InputError("A receipt is checked against a night's record. Give the night's folder or export.")
    for path in promises:
        walk.take_receipt(path)
    return walk.finish()


def is_address(path: str | PathLike[str]) -> bool:
    return isinstance(path, str) and path.lower().startswith(("http://", "https://"))


def place_in_site(path: str, query: str) -> tuple[str, str | None]:
    """The top of the site that has a page at this address, and the night that the page is about."""
    if path.endswith("/game.html") and query:
        path = f"{path.removesuffix('game.html')}{NIGHTS}/{query}"
    found = _IN_A_NIGHT.fullmatch(path)
    return (found["top"], found["night"]) if found else (_PAGE.sub("", path), None)


def _existing(given: str | PathLike[str]) -> Path:
    """A page of a site on a disk stands for its night or its league, as it does on the web."""
    path, query = os.fspath(given), ""
    if found := _FILE_ADDRESS.fullmatch(path):
        path, query = os.fsdecode(unquote_to_bytes(found["path"])), found["query"]
    if not os.path.exists(path):
        raise InputError(f"There is no file or folder {os.fspath(given)}.")
    top, night = place_in_site(Path(path).absolute().as_posix(), query)
    is_page = path.endswith(".html") and os.path.isfile(f"{top}/{CATALOGUE}")  # and no lone viewer
    if is_page and night and not os.path.isdir(f"{top}/{NIGHTS}/{night}"):
        raise InputError(f"The site at {top} has no night {night}.")
    return Path(top, NIGHTS, night or "") if is_page else Path(path)


def _fingerprint(text: str) -> str:
    digits = re.sub(r"[\s:-]", "", text.lower())
    if not re.fullmatch("[0-9a-f]{32}", digits):
        raise InputError(f"{quoted(text)} is not a fingerprint, which has 32 hexadecimal digits in 8 groups.")
    return "-".join(re.findall("....", digits))


class _Walk:
    def __init__(self, report: Verification) -> None:
        self.report = report
        self.links: list[ChainLink] = []
        self.leagues: set[Path] = set()  # the folders of nights in which a given night lies
        self._receipts: dict[Path, Sealed[Receipt]] = {}
        self._announcements: dict[Path, Sealed[Announcement]] = {}
        self._notices_alone: set[Path] = set()
        self._has_a_whole_league = False
        self._meters_alone: set[bool] = set()  # of the replays without a night: whether under fuel

    def check_path(self, path: Path) -> None:
        if not path.is_dir():
            self._check_file(path)
        elif not self._check_series(path) and not self._check_folder(path):
            raise InputError(f"{path} holds no replay and no night.")

    def take_receipt(self, path: Path) -> None:
        match self.report.read(path, Receipt | Announcement):  # type: ignore[arg-type]
            case Announcement() as announcement, seal:
                self._announcements[path] = Sealed(announcement, seal)
            case Receipt() as receipt, seal:
                self._receipts[path] = Sealed(receipt, seal)

    def finish(self) -> Verification:
        given = list(self.links)
        for nights in self.leagues if self._receipts else ():  # later ones too: a ruling may come after them
            self.links += list(other_links(nights, self.links))
        held = [ChainLink.of(path, sealed) for path, sealed in self._announcements.items()]  # type: ignore[arg-type]
        check_chains([*held, *self.links], self.report)
        note_unplayed(given, self._notices_alone, self.report)
        for path, announcement in self._announcements.items():
            self.report.receipts += 1
            self.report.count_seal(path, announcement.seal)
            night, signer = announcement.record.plan.night, announcement.seal.signer
            own = [link for link in self.links if link.signer == signer]
            if self.report.ok and not self._has_a_whole_league and is_for_another_night(night, own):
                raise InputError(
                    f"These files are sound, but {path} announces night {night}, and "
                    "they cannot show what became of it. Give that night, or the league's address or folder."
                )
            check_held(path, announcement, self.links, self.report)
        for path, sealed in self._receipts.items():
            self.report.receipts += 1
            self.report.count_seal(path, sealed.seal)
            if not self.links:
                bot = sealed.record.bot
                self.report.notes.append(
                    f"The receipt is for {quoted(bot.name)}, version {bot.digest[:12]}. "
                    "No night was given, so only its seal is checked."
                )
            elif not check_receipt(path, sealed, self.links, self.report) and self.report.ok:
                advice = "Give the address of the night's page, or the league's folder."
                if self.leagues or self._has_a_whole_league:
                    advice = "If its night is not over yet, check it again then."
                raise InputError(
                    f"These files are sound, but {path} is not for their night, and they cannot show which "
                    f"night it was for. {advice}"
                )
        if self.report.ok:
            add_claims(self.report, list(self._evidence()))
        return self.report

    def _evidence(self) -> Iterator[Evidence]:
        report, is_pinned = self.report, self.report.pinned is not None
        for night, (signer, plan) in zip(report.nights, report.plans, strict=True):
            yield Evidence(
                night,
                plan,
                has_games=bool(report.replays and (night.whole or night.only_series or night.lost)),
                key_is_pinned=is_pinned,
                receipt_is_held=(signer, plan) in report.held_receipts,
                version_is_held=(signer, plan) in report.held_versions,
                has_receipts=bool(self._receipts),
                announcement_is_held=(signer, plan) in report.held_announcements,
            )
        if report.replays_alone or report.unsigned:
            yield Evidence(
                None,
                None,
                has_games=True,
                key_is_pinned=is_pinned,
                is_signed=not report.unsigned,
                replay_is_fuel=self._meters_alone == {True},
            )

    def _check_file(self, path: Path) -> None:
        """By its content, since a file may come by mail under any name."""
        start, suffix = _start_of(path), path.suffix.lower()
        if start.startswith(ZIP_START) or suffix == ".zip":
            self._check_export(path)
        elif path.name == NIGHT_RECORD:
            self.links += check_night(NightFiles(path.parent, None), self.report)
        elif (kind_of(start) or ("record" if suffix == ".json" else "replay")) == "record":
            self._check_record(path)
        else:
            self._check_alone(path)

    def _check_record(self, path: Path) -> None:
        sealed: Sealed[Record] | None = self.report.read(path, Record)  # type: ignore[arg-type]
        if not sealed:
            return
        record, seal = sealed
        if isinstance(record, Receipt):
            self._receipts[path] = Sealed(record, seal)
        elif isinstance(record, Notice):
            self.links += check_notices([path], self.report)
            self._notices_alone.add(path)
        else:
            self.report.count_seal(path, seal)
            self.report.notes.append(f"Of {path} only the seal is checked. Its night's folder has the rest.")

    def _check_alone(self, path: Path) -> None:
        replay = report_on_replay(path, self.report).replay
        self.report.replays_alone += replay is not None and replay.header.night is not None
        if replay:
            self._meters_alone.add(replay.header.clock.is_fuel)

    def _check_export(self, path: Path) -> None:
        first_problem, first_link = len(self.report.problems), len(self.links)
        try:
            with unpacked(path) as folder:
                if not self._check_folder(folder):
                    raise FindingError(Kind.UNREADABLE, None, "it holds no replay and no night")
        except FindingError as error:
            self.report.problems.append(Problem(path, error.finding))
            return
        # Name each file as a place in the export, since the unpacked copy is gone.
        self.report.problems[first_problem:] = [
            problem._replace(path=path / Path(problem.path).relative_to(folder))
            for problem in self.report.problems[first_problem:]
        ]
        self.links[first_link:] = [
            link._replace(path=path / link.path.relative_to(folder)) for link in self.links[first_link:]
        ]

    def _check_series(self, folder: Path) -> bool:
        """If `folder` is one series of a night whose records lie above it."""
        if folder.name in ("", ".."):
            folder = folder.resolve()
        records = _records_of(folder.parent)
        if records is None or _records_of(folder) or not replays_in(folder):
            return False
        self.links += check_night(NightFiles(records, folder.parent, folder.name), self.report)
        return True

    def _check_folder(self, folder: Path, depth: int = 0) -> bool:
        """Returns whether it held anything to check."""
        if records := _records_of(folder):
            series = [one.name for one in _folders_in(folder) if one != records]
            only_series = series[0] if records != folder and len(series) == 1 else None
            self.links += check_night(NightFiles(records, folder, only_series), self.report)
            return True
        if (folder / NIGHTS).is_dir():
            return self._check_league(folder / NIGHTS, depth + 1)
        if folder.name == NIGHTS:
            return self._check_league(folder, depth)
        return self._check_without_record(folder, depth)

    def _check_league(self, nights: Path, depth: int) -> bool:
        self._has_a_whole_league = True
        first_link, folders = len(self.links), _folders_in(nights)
        latest = max(folders, key=lambda folder: (len(folder.name), folder.name), default=None)
        for folder in folders:
            if (folder / NIGHT_RECORD).exists():
                self.links += check_night(NightFiles(folder, folder, in_league=True), self.report)
            else:
                self._check_without_record(folder, depth + 1, is_latest=folder == latest)
        self.links += check_notices(notice_files(nights), self.report)
        check_league(self.links[first_link:], self.report)
        return bool(folders or self.links[first_link:])

    def _check_without_record(self, folder: Path, depth: int, *, is_latest: bool = False) -> bool:
        """A match, a collection of replays or nights, or a night that lacks its record."""
        notices = check_notices(notice_files(folder), self.report)
        self.links += notices
        replays = replays_in(folder)
        for path in replays:
            self._check_alone(path)
        alone_before = self.report.replays_alone
        inner = _folders_in(folder)
        if inner and depth >= MAX_DEPTH:
            raise InputError(
                f"{inner[0]} lies over {MAX_DEPTH} folders deep. Name the folder with the replays."
            )
        found = [self._check_folder(one, depth + 1) for one in inner]
        if (folder / PLAN).exists():
            if plan := self.report.read(folder / PLAN, Plan):
                self.report.count_seal(folder / PLAN, plan.seal)
            sentence = "this night has no record yet, so its replays were checked one by one"
            self.report.add_unfinished(folder, sentence, in_league=is_latest)
            return True
        if self.report.replays_alone > alone_before and any(folder.glob("*-*-*/game-*.jsonl")):
            self.report.add(folder / NIGHT_RECORD, Kind.MISSING, "the night's record is not there")
        return bool(replays or notices) or any(found)


def _start_of(path: Path) -> bytes:
    if not path.is_file():  # to open a pipe would wait for a writer
        raise InputError(f"{path} is a pipe or a device. Save what it gives as a file, and verify that.")
    try:
        with path.open("rb") as file:
            return file.read(64)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _records_of(folder: Path) -> Path | None:
    return next((one for one in (folder, folder / EXCERPT_RECORDS) if (one / NIGHT_RECORD).exists()), None)


def _folders_in(folder: Path) -> list[Path]:
    """Links are not followed, as they could lead in a circle."""
    return sorted(
        one
        for one in folder.iterdir()
        if one.is_dir() and not one.is_symlink() and not one.name.startswith(".")
    )
