"""What `referee analyse` finds in the games beneath a path."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import quoted, suggestion
from referee.replay.collecting import games_beneath
from referee.replay.endings import USUAL_EFFORT, Mistake, solve_ending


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
