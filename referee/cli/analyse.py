"""`referee analyse` and `dataset`: what an author can learn from replays.

Windows loads this module, so what opens a league is imported late.
"""

import re
import sys
from pathlib import Path

from referee.base.errors import InputError
from referee.base.extras import require_extra
from referee.base.text import counted
from referee.cli.options import LEAGUE, argument, option
from referee.cli.output import Lines, Result, StatusLine, command, short_path
from referee.learn import analysis
from referee.records.endings import USUAL_EFFORT

_PATH_HELP = "A replay, the folder of a series, match, night or league, or a night's number."
_MOST_EFFORT = 20


def analyse(
    path: Path = argument("PATH", _PATH_HELP),
    bot: str | None = option("--bot NAME", "Only this bot's games and mistakes."),
    effort: int = option(
        "--effort N", "Search N times as long before giving up.", default=1, min=1, max=_MOST_EFFORT
    ),
    league: Path = LEAGUE,
) -> Result:
    """Find the moves that threw away a won ending.

    Once the stock is empty, a game of two has no hidden cards, and is solved exactly.
    """
    path = _located(path, league)
    games: list[analysis.Analysis] = []
    with StatusLine() as status:
        for game in analysis.analyse(path, bot, effort * USUAL_EFFORT, other_names=_other_names(path, bot)):
            games.append(game)
            status.update(lambda: f"{counted(len(games), 'game')} so far")
    return Result({"games": games}, analyses_text(games, effort))


def dataset(
    paths: list[Path] = argument("PATH...", _PATH_HELP),
    out: Path = option("--out FILE.parquet", "The file to write.", default=...),
    league: Path = LEAGUE,
) -> Result:
    """Write games as a Parquet data set, for training.

    Each row is one decision: what that seat could see, its move, and how the game ended for it.
    """
    require_extra("learn", "pyarrow", needed_for="`referee dataset`")
    from referee.learn.dataset import write_dataset

    written = write_dataset([_located(path, league) for path in paths], out)
    text = f"Wrote {out}: {counted(written.rows, 'decision')} from {counted(written.games, 'game')}."
    return Result(written._asdict(), text)


def _located(path: Path, league: Path) -> Path:
    if path.exists() or not re.fullmatch("[0-9][0-9-]*", str(path)):
        return path
    if sys.platform == "win32":
        raise InputError(f"There is no file or folder {path}. On Windows, name a night by its folder.")
    from referee.league.league import League

    return League(league).night_folder(str(path))


def _other_names(path: Path, bot: str | None) -> list[str]:
    """A renamed entrant has played the earlier nights of its league under a former name."""
    if not bot or sys.platform == "win32":  # where no league can be opened
        return []
    from referee.league.league import League
    from referee.league.settings import SETTINGS_FILE

    folder = next((up for up in (path, *path.resolve().parents) if (up / SETTINGS_FILE).is_file()), None)
    return League(folder).entrants.names().all_of(bot) if folder else []


def analyses_text(games: list[analysis.Analysis], effort: int) -> Lines:
    advice = f" Try --effort {min(10 * effort, _MOST_EFFORT)}." if effort < _MOST_EFFORT else ""
    with_ending = [game for game in games if game.ending_from]
    flawed = [game for game in games if game.mistakes]
    for game in with_ending:
        if game.mistakes or not game.solved:
            yield f"{' v '.join(game.bots)}, {short_path(game.replay)}"
        if not game.solved:
            later = f" before move {game.solved_from}" if game.solved_from else ""
            yield f"  Not solved{later}: the ending is too large.{advice}"
        for mistake in game.mistakes:
            yield (
                f"  Move {mistake.move}: {game.bots[mistake.seat]} played {mistake.played}, which turns "
                f"a win into a {mistake.after}. It wins with {mistake.better}."
            )
    solved, endings = sum(game.solved for game in games), counted(len(with_ending), "ending")
    if with_ending or not games:
        yield f"\nSolved {solved:,} of {endings}. A win was thrown away in {len(flawed):,}."
    if others := len(games) - len(with_ending):
        yield f"Not solved: {counted(others, 'game')} with more than two players, or ended early."
    if flawed:
        place = flawed[0].replay, "--move", str(flawed[0].mistakes[-1].move)
        yield f"See a position:  {command('replay', *place)}"
        yield f"Try it yourself: {command('play', 'search', '--from', *place)}"
