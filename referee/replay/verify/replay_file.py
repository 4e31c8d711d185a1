"""Checks a replay's file: its seal, its game, and the private logs that lie beside it."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from referee.base.errors import InputError, RefusalError
from referee.replay.findings import Finding, FindingError, Kind
from referee.replay.layout import log_path
from referee.replay.lines import Replay, Usage
from referee.replay.reading import parse_body, replay_file
from referee.replay.seal import Seal
from referee.replay.verify.game import check_game
from referee.replay.verify.report import Problem, Verification

_STRIPPED = "a night's replay is always signed, and its signature has been removed"


class Checked(NamedTuple):
    replay: Replay | None  # None unless it can be read, and its game is by the rules
    seal: Seal | None  # None unless it is whole
    finding: Finding | None


def check_file(path: Path) -> Checked:
    """Whatever it holds. If the seal is broken the file is edited, whatever else is wrong with it."""
    try:
        file = replay_file(path)
    except FindingError as error:
        return Checked(None, None, error.finding)
    seal, (replay, finding) = file.seal, _check_body(file.body)
    if isinstance(seal, Finding):
        edited = Finding(Kind.EDITED, finding.line, f"{seal}, and {finding}") if finding else seal
        return Checked(replay, None, edited)
    if replay and replay.header.night is not None and not seal.signed:
        return Checked(replay, None, Finding(Kind.EDITED, len(replay.moves) + 3, _STRIPPED))
    return Checked(replay, seal, finding)


def _check_body(body: bytes) -> tuple[Replay, None] | tuple[None, Finding]:
    try:
        replay = parse_body(body)
    except FindingError as error:
        return None, error.finding
    findings = check_game(replay)
    return (None, findings[0]) if findings else (replay, None)


def playable_replay(path: Path) -> tuple[Replay, Seal | Finding]:
    """A game that is by the rules, and its seal or how that is broken. Raises InputError or RefusalError."""
    replay, seal, finding = check_file(path)
    if replay and (outcome := seal or finding):
        return replay, outcome
    assert finding is not None
    is_a_failed_check = finding.kind in (Kind.EDITED, Kind.WRONG_DEAL, Kind.WRONG_VERDICT)
    raise (RefusalError if is_a_failed_check else InputError)(finding.at(path))


def report_on_replay(path: Path, report: Verification, signer: str | None = None) -> Checked:
    """Check a replay with its logs, and add what is found to `report`."""
    checked = check_file(path)
    report.replays += 1
    if checked.finding:
        report.problems.append(Problem(path, checked.finding))
    if checked.seal:
        report.count_seal(path, checked.seal, signer)
        if checked.replay:
            usages = checked.replay.result.usage or [Usage()] * len(checked.replay.header.bots)
            for seat, usage in enumerate(usages):
                _check_log(log_path(path, seat), usage.output_sha256, report)
    return checked


def replays_in(folder: Path) -> list[Path]:
    """Those that lie in `folder` itself, without the `._` files that macOS puts beside a copy."""
    return sorted(path for path in folder.glob("*.[jJ][sS][oO][nN][lL]") if not path.name.startswith("._"))


def _check_log(log: Path, sealed: str | None, report: Verification) -> None:
    """A log is private, so it may be absent or unreadable. One that can be read must be the one sealed."""
    if not (log.is_file() and os.access(log, os.R_OK)):
        return
    if sealed is None:
        report.add(log, Kind.ADDED, "the replay says that this bot printed nothing")
        return
    with log.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != sealed:
            report.add(log, Kind.EDITED, "it is not the log whose digest the replay holds")
