"""Prints a match: its figures while it runs, and then its result."""

import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from referee.base.text import counted, printable
from referee.cli.output import command, print_json, say, tell
from referee.cli.progress import StatusLine
from referee.replay.verdict import summary
from referee.runner.match import MAX_GAMES, Match
from referee.scoring.match import MatchScore
from referee.scoring.pairs import Estimate
from referee.scoring.sprt import Hypothesis, Sprt

_LINES_OF_OUTPUT = 12
_LONGEST_LINE = 300


@contextmanager
def showing_match(as_json: bool) -> Iterator[Callable[[Match], None]]:
    """A match that is interrupted still prints what it has found."""
    latest: Match | None = None
    began = time.monotonic()

    def show(match: Match) -> None:
        nonlocal latest
        latest = match
        status.update(lambda: _status(match.score, time.monotonic() - began))

    try:
        with StatusLine() as status:
            yield show
    except KeyboardInterrupt:
        if latest and latest.score.games:
            tell("Stopped early.")
            print_match(latest, as_json)
        raise


def _status(score: MatchScore, seconds: float) -> str:
    is_open_ended = score.sprt and score.planned == MAX_GAMES
    parts = [counted(score.played, "game") if is_open_ended else f"{score.played:,}/{score.planned:,} games"]
    if estimate := score.pairs.estimate():
        parts += [f"won {score.win_rate:.1%}", f"Elo {_elo(estimate)}"]
        if estimate.superiority is not None:
            parts.append(f"LOS {estimate.superiority:.0%}")
        if score.sprt:
            parts.append(f"LLR {score.sprt.llr(score.pairs):.2f}")
    if score.played:
        parts.append(f"{score.played / seconds:.3g} games/s")
    return ", ".join(parts)


def print_match(match: Match, as_json: bool) -> None:
    if as_json:
        print_json(_as_json(match))
        return
    score, (first, second) = match.score, (bot.name for bot in match.bots)
    draws = f", with {counted(score.draws, 'draw')}" if score.draws else ""
    say(f"{first} {score.wins[0]:,}–{score.wins[1]:,} {second}{draws}\n")
    say(f"Win rate     {score.win_rate:.1%} of {counted(len(score.games), 'game')}")
    if estimate := score.pairs.estimate():
        interval = "no interval: all deals ended alike" if estimate.error is None else "95% interval"
        say(f"Elo          {_elo(estimate)} ({interval})")
        if estimate.superiority is not None:
            say(f"Superiority  {estimate.superiority:.1%} likely")
    if any(score.forfeits):
        say(f"Forfeits     {first} {score.forfeits[0]:,}, {second} {score.forfeits[1]:,}")
    if score.sprt:
        lower, upper = score.sprt.bounds
        say(f"SPRT         LLR {score.sprt.llr(score.pairs):.2f} (bounds {lower:.2f}, {upper:.2f})")
    say(f"\n{_conclusion(score, first, second)}")
    _print_forfeits(match)
    say(f"\nThe same deals again:  --seed {shlex.quote(match.seed)}")
    if 1 in match.replays:
        say(f"Watch a game:          {command('replay', match.replays[1])}")
    else:
        say("Keep the replays:      --out DIR")


def _elo(estimate: Estimate) -> str:
    return f"{round(estimate.elo):+}" + ("" if estimate.error is None else f" ± {estimate.error:.0f}")


def _conclusion(score: MatchScore, first: str, second: str) -> str:
    if score.ended_by_no_start:
        return f"The match ended at game {len(score.games):,}, because a bot did not start."
    if score.sprt:
        return _test_conclusion(score.sprt, score.accepted, first)
    if (stronger := score.pairs.stronger()) is not None:
        return f"{(first, second)[stronger]} is the stronger."
    return "These games cannot tell the two apart. Play more with --games, or enough with --sprt."


def _test_conclusion(sprt: Sprt, accepted: Hypothesis | None, first: str) -> str:
    if accepted is Hypothesis.H1:
        return f"H1 is accepted: {first} leads by more than {sprt.elo0:g} Elo."
    if accepted is Hypothesis.H0:
        return f"H0 is accepted: {first} does not lead by as much as {sprt.elo1:g} Elo."
    return "The test has no answer yet. It needs more games."


def _print_forfeits(match: Match) -> None:
    """Each bot's first, with the end of its output."""
    for bot, forfeits in zip(match.bots, match.score.forfeits, strict=True):
        if not forfeits:
            continue
        game = match.first_forfeits[bot.name]
        header = game.replay.header
        path = match.replays.get(header.game)
        say(f"\n{summary(game.replay)}" + (f" See: {command('replay', path)}" if path else ""))
        output = game.outputs[header.names.index(bot.name)].decode(errors="replace")
        for line in output.strip().splitlines()[-_LINES_OF_OUTPUT:]:
            say(f"  | {line[:_LONGEST_LINE]}")


def _as_json(match: Match) -> dict[str, object]:
    score, names = match.score, [bot.name for bot in match.bots]
    first, second = score.wins
    sprt = score.sprt and {
        **vars(score.sprt),
        "llr": score.sprt.llr(score.pairs),
        "bounds": score.sprt.bounds,
        "accepted": score.accepted,
    }
    return {
        "bots": names,
        "digests": [bot.digest or None for bot in match.bots],
        "seed": printable(match.seed),
        "score": score.wins,
        "winner": None if first == second else names[second > first],
        "draws": score.draws,
        "forfeits": score.forfeits,
        "win_rate": score.win_rate,
        "pairs": score.pairs.counts,
        "estimate": score.pairs.estimate(),
        "sprt": sprt,
        "games": [
            {
                "replay": match.replays.get(game.number),
                "winner": None if game.winner is None else names[game.winner],
                "reason": game.reason,
            }
            for game in score.games
        ],
    }
