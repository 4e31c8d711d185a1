"""A match's folder: its lock, the plan by which a stopped match goes on, and its games so far.

What is no game lies in a hidden folder, which the readers of replays and a shell's `*` pass over.
"""

import fcntl
import json
import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Literal

import msgspec

from referee.base.errors import InputError
from referee.base.files import make_folder, read_text, require_inside, write_atomically
from referee.base.folder_lock import holding
from referee.base.limits import MIB
from referee.base.text import printable
from referee.bots.store import Store
from referee.records.formats import FileError, Kind, require_known_settings
from referee.records.layout import BOTS, NIGHTS, PLAN, SET_ASIDE, log_path
from referee.records.lines import SETTINGS, Conditions
from referee.records.replay import check_ranges, read_replay
from referee.runner.contestants import Contestant
from referee.scoring.statistics import Sprt
from referee.table.game import PlayedGame

_OWN = ".resume"


class Plan(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """All that decides a match's games. It names no path, since a folder may be passed on."""

    contestants: tuple[Contestant, ...]
    against: bool  # the first plays each of the others alone
    games: int
    sprt: Sprt | None
    seed: str
    conditions: Conditions
    format: Literal[1] = 1


def copies_in(out: Path) -> Store:
    """Of the bots that no league keeps, since their source may change and the cache may be cleared."""
    return Store(out / _OWN / BOTS)


def drop_copies(out: Path) -> None:
    shutil.rmtree(out / _OWN / BOTS, ignore_errors=True)


@contextmanager
def begun(out: Path, plan: Plan, store: Store) -> Iterator[None]:
    """A folder whose match was stopped before its first game is free again."""
    _require_no_games(out)
    try:
        make_folder(out / _OWN, private=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {out}: {error.strerror}. Name another.") from error
    with _alone(out, f"{out} holds another match, which is being played. Name a new folder."):
        _require_no_games(out)
        drop_copies(out)
        for digest in {one.bot.digest for one in plan.contestants if one.bot.digest and not one.entry}:
            copies_in(out).unpack(digest, store.pack(digest))
        # By `json`, since a seed or a path need not be UTF-8.
        write_atomically(out / _OWN / PLAN, json.dumps(msgspec.to_builtins(plan), indent=1).encode())
        yield


@contextmanager
def reopened(out: Path) -> Iterator[Plan]:
    if not (path := out / _OWN / PLAN).exists():
        raise InputError(
            f"There is no {path}. Name the --out folder of a match. One from an earlier release cannot go on."
        )
    with _alone(out, f"The match in {out} is being played. Wait for it to end, or stop it."):
        try:
            plan = msgspec.convert(json.loads(text := read_text(path, MIB)), Plan)
            require_known_settings(text.encode(), {"conditions": SETTINGS}, None)
            check_ranges(plan.conditions, None)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise InputError(
                f"{path} is damaged, or from a later release: {str(error)[:200]}. Put it back, or upgrade."
            ) from error
        yield plan


def saved_games(out: Path) -> Iterator[tuple[Path, PlayedGame]]:
    """By number. A damaged one is set aside, so that it is played again."""
    paths = out.glob("batch-*/game-*.jsonl")
    for path in sorted(paths, key=lambda path: list(map(int, re.findall("[0-9]+", path.name)))):
        try:
            replay = read_replay(path)
        except FileError as error:
            if error.finding.kind is Kind.NEWER_FORMAT:
                raise
            warning = f"{error} It is moved to {set_aside(path)}, and does not count."
            logging.getLogger(__name__).warning(printable(warning))
            continue
        logs = (log_path(path, seat) for seat in range(len(replay.header.bots)))
        yield path, PlayedGame(replay, tuple(log.read_bytes() if log.is_file() else b"" for log in logs))


def set_aside(replay: Path) -> Path:
    """With its logs."""
    folder = Path(mkdtemp(prefix=f"{SET_ASIDE}-", dir=replay.parents[1] / _OWN))
    for path in list(replay.parent.glob(f"{replay.stem}.*")):
        path.rename(folder / path.name)
    return folder


def _require_no_games(out: Path) -> None:
    if any(out.glob("batch-*")) or (out / NIGHTS).exists() or any(out.rglob("game-*.jsonl")):
        advice = ", or go on with --resume" if (out / _OWN / PLAN).exists() else ""
        raise InputError(f"{out} holds another match, or other games. Name a new folder{advice}.")


def _alone(out: Path, refusal: str) -> ExitStack:
    require_inside(out, [out / _OWN, out / _OWN / BOTS, *out.glob("batch-*")])
    try:
        (lock := ExitStack()).enter_context(holding(out / _OWN, fcntl.LOCK_EX | fcntl.LOCK_NB))
    except BlockingIOError:
        raise InputError(refusal) from None
    return lock
