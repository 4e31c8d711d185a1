"""`referee match`."""

import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import counted, listed, ordinal, printable
from referee.cli.check import at_a_table_of, refuse_overrides, settings_or_defaults, warn_if_stale
from referee.cli.options import LEAGUE, OVERRIDES, SEED, TABLES, Tables, argument, option
from referee.cli.output import Lines, Result, StatusLine, command, quotation, table, tell
from referee.durak.seating import alone_in, places_by
from referee.league.entrants.entries import entered_bots
from referee.league.league import League
from referee.records.transcript import summary
from referee.runner.contestants import address_in
from referee.runner.match import MAX_GAMES, Against, Match, play_match, require_seats, resume_match
from referee.scoring.match import MatchScore
from referee.scoring.statistics import FEWEST_DEALS, Estimate, Hypothesis, Mean, Sprt

_BOT_HELP = (
    "A bot's path, a sample's or an entrant's name, league:NAME@DIGEST for a stored version, or unix:SOCKET "
    "for a bot that you have started. Arguments go in the same quotes: 'mybot --depth 3'."
)


def match(
    first: str | None = argument("[BOT]", _BOT_HELP),
    others: list[str] | None = argument("[OPPONENT]...", "One to four, all at its table."),
    against: list[str] | None = option("--against BOT...", "Play each of these instead, on the same deals."),
    games: int | None = option(
        "--games -n N", "How many games, with --against for each. Default: about 100, or what --sprt needs."
    ),
    sprt: bool = option("--sprt", "Stop once it is known whether BOT is the stronger."),
    elo0: float | None = option("--elo0 ELO", "For --sprt: a lead that is no gain. Default: 0."),
    elo1: float | None = option("--elo1 ELO", "For --sprt: a lead worth finding. Default: 20."),
    gate: bool = option("--gate", "Exit with status 1 unless BOT is shown to be the stronger."),
    seed: str | None = SEED,
    out: Path | None = option("--out DIR", "Keep the replays, and the bots' output, here."),
    resume: Path | None = option("--resume FOLDER", "Go on with the match that had this --out."),
    overrides: list[str] | None = OVERRIDES,
    tables: Tables = TABLES,
    league: Path = LEAGUE,
) -> Result:
    """Play two to five bots against each other, to see which is strongest.

    Each deal is played from every seat, under the league's settings if there is a league and otherwise the
    defaults. With a bot that you have started yourself, as in a debugger, there is no clock.
    """
    flags = ("A bot", "--against", "--games", "--sprt", "--elo0", "--elo1", "--seed", "--out", "--set")
    values = (first, against, games, sprt or None, elo0, elo1, seed, out, overrides)
    given = (flag for flag, value in zip(flags, values, strict=True) if value is not None)
    if resume and (flag := next(given, None)):
        raise InputError(f"{flag} cannot go with --resume: a match goes on as it began. Leave it out.")
    bounds = {name: elo for name, elo in (("elo0", elo0), ("elo1", elo1)) if elo is not None}
    if bounds and not sprt:
        raise InputError("--elo0 and --elo1 are the bounds of a test. Add --sprt.")
    settings = settings_or_defaults(league, overrides)
    if resume:
        play = partial(resume_match, resume)
    elif first is None or bool(others) == bool(against):
        raise InputError("Write `match BOT OPPONENT...` for one table, or `match BOT --against OPPONENT...`.")
    else:
        bots, sides = (first, *(others or ())), 1 + len(others) if others else 2
        warn_if_stale(*bots, *(against or ()))
        if any(map(address_in, (*bots, *(against or ())))):
            why = "with a bot that you have started yourself there is no clock"
            refuse_overrides(overrides, why, "move_time", "bank")
        conditions = at_a_table_of(sides, settings.conditions, overrides)
        if others:
            require_seats(sides, conditions.rules)  # `play_match` would take a --set of 2 for the default
        test = Sprt(**bounds) if sprt else None
        play = partial(
            play_match, *bots, against=against or (), games=games, sprt=test, seed=seed, conditions=conditions
        )
        play = partial(play, out=out)
    entered = None
    with suppress(InputError):  # no league, or one that is damaged: bots that are named by path still play
        opened = League(league)
        entered = entered_bots(opened) if opened.database_file.exists() else None
    return _watched(partial(play, entered=entered, venue=tables.venue().under(settings)), resume or out, gate)


def _watched(play: Callable[..., Match | Against], folder: Path | None, gate: bool) -> Result:
    latest: Match | Against | None = None
    began, before = 0.0, 0

    def show(so_far: Match | Against) -> None:
        nonlocal latest, began, before
        count = sum(match.score.played for match in so_far.matches)
        if latest is None:
            began, before = time.monotonic(), count
        latest = so_far
        speed = f", {(count - before) / (time.monotonic() - began):.3g} games/s" if count > before else ""
        status.update(lambda: _status(so_far, count) + speed)

    try:
        with StatusLine() as status:
            played = play(on_progress=show)
    except (KeyboardInterrupt, SystemExit) as stop:
        if not (latest and any(match.score.games for match in latest.matches)):
            raise
        can_go_on = folder and all(bot.digest for bot in latest.bots)
        tell(
            "Stopped early." + (f" Go on with: {command('match', '--resume', str(folder))}" * bool(can_go_on))
        )
        return Result(_with_readings(latest), _text(latest), stopped_by=stop)
    if gate and any(match.score.strongest != 0 for match in played.matches):
        remark = f"--gate: {played.bots[0].name} is not shown to be the stronger."
        return Result(_with_readings(played), _text(played), remarks=[remark], status=1)
    return Result(_with_readings(played), _text(played))


def _with_readings(played: Match | Against) -> dict[str, object]:
    return {**_fields(played), "reading": played.matches[0].readings}


def _status(played: Match | Against, count: int) -> str:
    score = played.matches[0].score
    if isinstance(played, Against):
        return f"{count:,}/{score.planned * len(played.matches):,} games, won {_share(played.overall)}"
    is_open_ended = score.sprt and score.planned == MAX_GAMES
    parts = [counted(score.played, "game") if is_open_ended else f"{score.played:,}/{score.planned:,} games"]
    if score.games:
        parts.append(f"won {score.win_rate:.1%}")
    if estimate := score.pairs.estimate():
        parts.append(f"Elo {_elo(estimate)}")
        if estimate.superiority is not None:
            parts.append(f"LOS {estimate.superiority:.0%}")
        if score.sprt:
            parts.append(f"LLR {score.sprt.llr(score.pairs):.2f}")
    elif place := score.deals.mean_place(0):
        parts.append(f"mean place {_place(place)}")
    return ", ".join(parts)


def _text(played: Match | Against) -> Lines:
    for given, name in played.matches[0].renamed.items():
        yield f'{given} plays as "{name}", since both ask for the same name.\n'
    yield from _against_text(played) if isinstance(played, Against) else _table_text(played)
    yield from _forfeits_text(played)
    for name, reading in played.matches[0].readings.items():
        yield f"\n{name}:"
        yield from (f"  {sentence}" for sentence in reading)
    yield f"\nThe same deals again:  --seed {shlex.quote(played.seed)}"
    if first := next((one.replays[min(one.replays)] for one in played.matches if one.replays), None):
        yield f"Watch a game:          {command('replay', first)}"
        yield f"Why it won or lost:    {command('report', '--league', first.parents[1], played.bots[0].name)}"
    else:
        yield "Keep the replays:      --out DIR"


def _against_text(played: Against) -> Lines:
    def row(match: Match) -> tuple[str, ...]:
        score, estimate = match.score, match.score.pairs.estimate()
        stronger = "cannot tell" if score.strongest is None else match.bots[score.strongest].name
        return (
            match.bots[1].name,
            f"{score.wins[0]:,}–{score.wins[1]:,}",
            f"{score.draws:,}",
            "-" if score.win_rate is None else f"{score.win_rate:.1%}",
            _elo(estimate) if estimate else "-",
            f"{score.forfeits[0]:,}–{score.forfeits[1]:,}",
            "ended: a bot did not start" if score.ended_by_no_start else stronger,
        )

    headings = (f"{played.bots[0].name} against", "score", "draws", "win rate", "Elo", "forfeits", "stronger")
    yield from table(headings, map(row, played.matches), "lrrrrr")
    deals = f"{counted(played.deals, 'deal')} played from both seats against all"
    yield f"\nOverall win rate: {_share(played.overall)}, on the {deals}. Any intervals are 95%."


def _share(mean: Mean | None) -> str:
    return "-" if mean is None else f"{mean.value:.1%}" + (f" ± {mean.error:.1%}" if mean.error else "")


def _table_text(match: Match) -> Lines:
    score, names = match.score, [bot.name for bot in match.bots]
    yield from _duel_text(score, *names) if len(names) == 2 else _places_text(score, names)
    if 0 < (in_whole_deals := score.deals.total * len(names)) < len(score.games):
        figure = "The Elo rests" if len(names) == 2 else "The mean places rest"
        yield f"{figure} on the {in_whole_deals:,} games whose deals were played from every seat."
    yield f"\n{_conclusion(score, names)}"


def _places_text(score: MatchScore, names: list[str]) -> Lines:
    means = [score.deals.mean_place(bot) for bot in range(len(names))]
    ranked = sorted(enumerate(means), key=lambda entry: entry[1].value if entry[1] else 0)
    yield from table(
        ("bot", "mean place", *(ordinal(1 + ahead) for ahead in range(len(names))), "forfeits"),
        ((names[bot], _place(mean), *score.place_counts(bot), score.forfeits[bot]) for bot, mean in ranked),
        align="ll" + "r" * (len(names) + 1),
    )
    middle = (len(names) + 1) / 2
    intervals = " The intervals are 95%." if any(mean and mean.error for mean in means) else ""
    yield f"\n{counted(len(score.games), 'game')}. Equal bots would average {middle:g}.{intervals}"


def _place(mean: Mean | None) -> str:
    if mean is None:
        return "-"
    return f"{mean.value:.2f}" + ("" if mean.error is None else f" ± {mean.error:.2f}")


def _duel_text(score: MatchScore, first: str, second: str) -> Lines:
    draws = f", with {counted(score.draws, 'draw')}" if score.draws else ""
    yield f"{first} {score.wins[0]:,}–{score.wins[1]:,} {second}{draws}\n"
    yield f"Win rate     {score.win_rate:.1%} of {counted(len(score.games), 'game')}"
    if estimate := score.pairs.estimate():
        interval = "no interval: all deals ended alike" if estimate.error is None else "95% interval"
        yield f"Elo          {_elo(estimate)} ({interval})"
        if estimate.superiority is not None:
            yield f"Superiority  {estimate.superiority:.1%} likely"
    if any(score.forfeits):
        yield f"Forfeits     {first} {score.forfeits[0]:,}, {second} {score.forfeits[1]:,}"
    if score.sprt:
        lower, upper = score.sprt.bounds
        yield f"SPRT         LLR {score.sprt.llr(score.pairs):.2f} (bounds {lower:.2f}, {upper:.2f})"


def _elo(estimate: Estimate) -> str:
    return f"{round(estimate.elo):+}" + ("" if estimate.error is None else f" ± {estimate.error:.0f}")


def _conclusion(score: MatchScore, names: list[str]) -> str:
    if score.ended_by_no_start:
        return f"The match ended after {counted(len(score.games), 'game')}, because a bot did not start."
    if score.sprt:
        return _test_conclusion(score.sprt, score.accepted, names[0])
    if score.strongest is not None:
        return f"{names[score.strongest]} is the {'stronger' if len(names) == 2 else 'strongest'}."
    if score.deals.total < FEWEST_DEALS:
        return (
            f"It takes at least {FEWEST_DEALS * len(names)} games, {FEWEST_DEALS} deals from every seat, "
            "to show that a bot is ahead. Play more with --games."
        )
    if len(names) == 2:
        return "These games cannot tell the two apart. Play more with --games, or enough with --sprt."
    leads = [
        f"{name} is ahead of {listed([names[other] for other in behind])}. "
        for bot, name in enumerate(names)
        if (behind := score.behind(bot))
    ]
    return f"{''.join(leads)}These games cannot tell which is the strongest. Play more with --games."


def _test_conclusion(sprt: Sprt, accepted: Hypothesis | None, first: str) -> str:
    if accepted is Hypothesis.H1:
        return f"H1 is accepted: {first} leads by more than {sprt.elo0:g} Elo."
    if accepted is Hypothesis.H0:
        return f"H0 is accepted: {first} does not lead by as much as {sprt.elo1:g} Elo."
    return "The test has no answer yet. It needs more games."


def _forfeits_text(played: Match | Against) -> Lines:
    """Each bot's first, with the end of its output."""
    for bot in played.bots:
        if not (match := next((one for one in played.matches if bot.name in one.first_forfeits), None)):
            continue
        game = match.first_forfeits[bot.name]
        header = game.replay.header
        path = match.replays.get(header.game)
        yield f"\n{summary(game.replay)}" + (f" See: {command('replay', path)}" if path else "")
        faults = game.replay.result.faults
        seat = next(seat for seat, name in enumerate(header.names) if name == bot.name and faults[seat])
        yield from quotation(game.outputs[seat].decode(errors="replace").strip(), last=12, width=300)


def _fields(match: Match | Against) -> dict[str, object]:
    names = [bot.name for bot in match.bots]
    about = {
        "bots": names,
        "digests": [bot.digest or None for bot in match.bots],
        "seed": printable(match.seed),
    }
    if isinstance(match, Against):
        return {
            **about,
            "overall": match.overall,
            "deals": match.deals,
            "matches": [*map(_fields, match.matches)],
        }
    score = match.score
    most_wins = alone_in(1, places_by([-wins for wins in score.wins]))
    sprt = score.sprt and {
        **vars(score.sprt),
        "llr": score.sprt.llr(score.pairs),
        "bounds": score.sprt.bounds,
        "accepted": score.accepted,
    }
    return {
        **about,
        "score": score.wins,
        "winner": None if most_wins is None else names[most_wins],
        "strongest": None if score.strongest is None else names[score.strongest],
        "rules": match.conditions.rules,
        "draws": score.draws,
        "forfeits": score.forfeits,
        "win_rate": score.win_rate,
        "pairs": score.pairs.counts,
        "estimate": score.pairs.estimate(),
        "sprt": sprt,
        "places": [
            {
                "bot": name,
                "counts": score.place_counts(bot),
                "mean": score.deals.mean_place(bot),
                "ahead_of": [names[other] for other in score.behind(bot)],
            }
            for bot, name in enumerate(names)
        ],
        "games": [
            {
                "replay": match.replays.get(game.number),
                "winner": None if game.winner is None else names[game.winner],
                "reason": game.reason,
                "places": game.places,
            }
            for game in score.games
        ],
    }
