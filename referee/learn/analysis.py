"""Gathers the games beneath some paths, to be studied, and says what `referee analyse` finds in them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from referee.base.errors import InputError, RefusalError
from referee.base.text import quoted, suggestion
from referee.records.endings import USUAL_EFFORT, Mistake, solve_ending
from referee.records.formats import Finding
from referee.records.history import overruling_beside, overrulings
from referee.records.layout import BOTS, NIGHTS, PRIVATE, SET_ASIDE
from referee.records.lines import Replay
from referee.scoring.series import Reason
from referee.verify.game import playable_replay, replays_in
from referee.verify.paths import MAX_DEPTH

_NOT_GAMES = (BOTS, PRIVATE, SET_ASIDE)  # in a league


def games_beneath(paths: Iterable[str | os.PathLike[str]]) -> Iterator[tuple[Path, Replay, bool]]:
    """Each game once, and whether it is void, as it was played or by a ruling.

    Raises InputError, and RefusalError for a game that is edited or not by the rules.
    """
    of_night = cache(overrulings)
    seen: set[str] = set()  # by content, since a site or an export may hold copies
    for file in [file for path in paths for file in _files_at(Path(path))]:
        replay, seal = playable_replay(file)
        if isinstance(seal, Finding):
            raise RefusalError(seal.at(file))
        if seal.sha256 in seen:
            continue
        seen.add(seal.sha256)
        ruled = overruling_beside(file, replay.header, of_night)
        yield file, replay, bool(replay.result.void or (ruled and ruled.stands.reason is Reason.VOID))


def _files_at(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    files = list(_replays_beneath(path, 0)) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no replay. Name a series, a night, or the --out folder of a match.")
    return files


def _replays_beneath(folder: Path, depth: int) -> Iterator[Path]:
    yield from sorted(replays_in(folder), key=_in_order)
    skipped = _NOT_GAMES if (folder / NIGHTS).is_dir() else ()
    for inner in sorted(folder.glob("[!.]*/"), key=_in_order) if depth < MAX_DEPTH else ():
        if inner.name not in skipped and not inner.is_symlink():
            yield from _replays_beneath(inner, depth + 1)


def _in_order(path: Path) -> tuple[int, str]:
    """game-2 before game-10."""
    return len(path.name), path.name


@dataclass(frozen=True)
class Analysis:
    replay: Path
    bots: tuple[str, ...]
    solved: bool  # every move that was made with the stock empty is judged
    ending_from: int | None  # these two as in SolvedEnding
    solved_from: int | None
    mistakes: tuple[Mistake, ...]


def analyse(
    path: str | os.PathLike[str],
    bot: str | None = None,
    effort: int = USUAL_EFFORT,
    *,
    other_names: Iterable[str] = (),
) -> Iterator[Analysis]:
    """A replay, or each beneath a folder that is not void. With `bot`, only its games and its mistakes.

    `other_names` are those under which the same entrant has played.
    """
    wanted = {name.casefold() for name in (bot, *other_names)} if bot else set()
    known: dict[str, str] = {}
    for file, replay, is_void in games_beneath([path]):
        names = replay.header.names
        known |= {name.casefold(): name for name in names}
        if is_void and file != Path(path):  # its deal is played again, and would count twice
            continue
        if seats := [seat for seat, name in enumerate(names) if not wanted or name.casefold() in wanted]:
            ending_from, solved_from, mistakes = solve_ending(replay, effort)
            own = tuple(mistake for mistake in mistakes if mistake.seat in seats)
            solved = ending_from is not None and solved_from == ending_from
            yield Analysis(file, names, solved, ending_from, solved_from, own)
    if bot and wanted.isdisjoint(known):
        raise InputError(f"{quoted(bot)} played no game in {path}. {suggestion(bot, known.values())}")
