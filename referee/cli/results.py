"""`referee standings`, `nights`, `games` and `report`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from itertools import chain
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import Rows, counted, printable
from referee.base.units import format_duration, format_size
from referee.cli.options import FORM, LEAGUE, Form, argument, command_in, option
from referee.cli.output import Lines, Result, command, short_path, table, warn
from referee.league.league import League
from referee.league.nights.agenda import next_night, read_agenda
from referee.league.results.index import open_results
from referee.league.results.queries import GameFilter, GameSummary, NightSummary, find_games, list_nights
from referee.league.results.report import FEWEST_GAMES, BotReport, Contrast, bot_report, contrast
from referee.league.results.standings import NightResults, SeasonResults, night_table, season_table
from referee.records.formats import as_stored
from referee.scoring.ratings import Rating, caveats
from referee.scoring.rulings import Ruling
from referee.scoring.standings import SeasonStanding, Standing

Row = Standing | SeasonStanding

_NIGHT = option("--night NIGHT", "A night's number, date or name.")
_SEASON = option("--season NAME", "Only this season.")
_LIKE_NEXT = "≈"
_MOST_LEADERS = 3
_OF_AN_EXAM = ("Bot", "Games", "Forfeits")


def standings(
    name: str | None = argument("[SEASON]", "After --season: an earlier season's name."),
    night: str | None = _NIGHT,
    season: bool = option("--season", "Add up the season's nights."),
    best_nights: int | None = option(
        "--best-nights N", "With --season: count each bot's best N. Default: as set.", min=1
    ),
    league: Path = LEAGUE,
    form: Form = FORM,
) -> Result:
    """Show the table of a night or a season, with ratings.

    The default is the latest night that was not an exam, practice or abandoned.
    """
    if season and night is not None:
        raise InputError("Choose one of --night and --season.")
    if not season and name is not None:
        raise InputError("Write --season before a season's name, or --night before a night's.")
    if not season and best_nights:
        raise InputError("--best-nights is for a season. Add --season.")
    if season:
        total = season_table(League(league), name, best_nights)
        about = {"season": total.season, "nights": total.nights, "best_nights": total.best_nights}
        return _rated(total, SeasonStanding, about, _season_text(total))
    one = night_table(League(league), night)
    about = {"night": one.night.id, "status": one.night.status, "practice": one.night.practice}
    return _rated(one, Standing, {**about, "rulings": one.rulings}, _night_text(one))


def _rated(
    results: NightResults | SeasonResults, kind: type[Row], about: Mapping[str, object], text: Lines
) -> Result:
    """In JSON the ratings stand apart, so that a night's rows are exactly those of its record."""
    rows, ratings = results.standings, results.ratings
    rated = {"standings": as_stored(tuple(rows)), "ratings": ratings, "notes": caveats(ratings)}
    return Result({**about, **rated}, text, _standings_rows(kind, rows, ratings))


def _night_text(results: NightResults) -> Lines:
    night = results.night
    remarks = ["exam"] * night.is_exam + ["practice"] * night.practice
    if night.status != "finished":
        remarks.append(f"{night.status}, after {night.series_over:,} of {night.series_expected:,} series")
    yield f"Night {night.id}" + (f" ({'; '.join(remarks)})\n" if remarks else "\n")
    yield from standings_table(results.standings, results.ratings, is_exam=night.is_exam)
    for ruling in results.rulings:
        yield ruling_line(ruling, results.ruled_series.get(ruling.series or "", ()))


def ruling_line(ruling: Ruling, bots: Sequence[str]) -> str:
    return f"\nRuling: {ruling.describe(bots)}. {printable(ruling.reason)}"


def _season_text(results: SeasonResults) -> Lines:
    if not results.nights:
        yield f"Season {results.season} has no finished night that counts yet."
        return
    best = f", counting each bot's best {results.best_nights}" if results.best_nights else ""
    yield f"Season {results.season}: {counted(len(results.nights), 'night')}{best}\n"
    yield from standings_table(results.standings, results.ratings)


def standings_table(
    rows: Sequence[Row], ratings: Mapping[str, Rating] | None = None, *, is_exam: bool = False
) -> Lines:
    """A column for ties, byes, Buchholz or dropped nights appears only where there are any."""
    columns: dict[str, Callable[[Row], object]] = {
        "#": lambda row: row.place,
        "Bot": lambda row: (
            row.bot + (" (disqualified)" if isinstance(row, Standing) and row.disqualified else "")
        ),
        "Ahead of": lambda row: "" if row.ahead_of is None else str(row.ahead_of),
        "Series": lambda row: f"{row.series_won}–{row.series_lost}",
        "Tied": lambda row: row.series_tied,
        "Byes": lambda row: row.byes,
        "Buchholz": lambda row: row.buchholz if isinstance(row, Standing) else 0,
        "Games": lambda row: f"{row.games_won}–{row.games_lost}",
        "Forfeits": lambda row: str(row.forfeits),
        "Nights": lambda row: row.nights if isinstance(row, SeasonStanding) else 0,
        "Dropped": lambda row: row.nights_dropped if isinstance(row, SeasonStanding) else 0,
    }
    cells = {heading: [cell(row) for row in rows] for heading, cell in columns.items()}
    if ratings:
        cells |= _rating_cells([ratings.get(row.bot) for row in rows])
    if is_exam:
        yield from table(_OF_AN_EXAM, zip(*map(cells.__getitem__, _OF_AN_EXAM), strict=True), "lrr")
        yield "\nAn exam ranks nobody, and adds nothing to the season. `referee grades` has the marks."
        return
    shown = {heading: column for heading, column in cells.items() if any(column)}
    yield from table(list(shown), zip(*shown.values(), strict=True), "rl" + "r" * (len(shown) - 2))
    if "Ahead of" in shown:
        yield "\nPlaces go by the opponents that a bot finished ahead of, added up over its series."
    if ratings:
        yield "\nElo is estimated from the games, and ± is its 95% interval. It does not decide places."
        if any(rating.like_next for rating in ratings.values()):
            yield f"{_LIKE_NEXT} The games cannot tell this bot apart from the one below it."
        yield from caveats(ratings)


def _rating_cells(ratings: Sequence[Rating | None]) -> dict[str, list[object]]:
    has_groups = any(rating and rating.group > 1 for rating in ratings)
    return {
        "Elo": [f"{round(rating.elo):+}" if rating else "" for rating in ratings],
        "±": [f"{rating.error:.0f}" if rating else "" for rating in ratings],
        "Group": [rating.group if rating and has_groups else "" for rating in ratings],
        "": [_LIKE_NEXT if rating and rating.like_next else "" for rating in ratings],
    }


def _standings_rows(kind: type[Row], rows: Sequence[Row], ratings: Mapping[str, Rating]) -> Rows:
    first = [field.name for field in fields(kind) if field.name != "ahead_of"]
    last = ["ahead_of"] if any(row.ahead_of is not None for row in rows) else []
    yield [*first, "elo", "elo_error", "elo_group", *last]
    for row in rows:
        rating = ratings.get(row.bot)
        rated = (round(rating.elo), round(rating.error), rating.group) if rating else ("", "", "")
        yield [*(getattr(row, name) for name in first), *rated, *(getattr(row, name) for name in last)]


def nights(league: Path = LEAGUE) -> Result:
    """List the nights, and show the next scheduled one."""
    opened, coming = League(league), None
    found, agenda, announced = list_nights(opened), read_agenda(opened), opened.open_announcement()
    try:
        coming = next_night(opened)
    except InputError as error:
        warn(str(error))
    cause = agenda.cause if agenda and coming and coming.delay else None

    def text() -> Lines:
        if found:
            headings = ("Night", "Season", "Format", "Bots", "Series", "Status", "Deals", "First")
            yield from table(headings, map(_night_row, found), "lllrr")
        elif not (coming or announced):
            yield f"There has been no night yet. Run one with `{command_in(league, 'night')}`."
        if announced:
            yield f"{announced.describe()}."
        if coming and not (coming.due and opened.locks.night_is_running()):
            yield f"{coming.describe()}\n{cause or '`referee serve` plays it, if it is running.'}"

    to_come = {"next_night": coming, "cause": cause, "announced": announced and announced.plan.night}
    return Result({"nights": found, **to_come}, text())


def _night_row(night: NightSummary) -> tuple[object, ...]:
    return (
        night.id,
        "(practice)" if night.practice else night.season,
        f"{night.format} ({night.table})" if night.table else night.format,
        night.entrants,
        f"{night.series_over:,}/{night.series_expected:,}",
        night.status,
        "committed" if night.committed else "not committed",
        ", ".join(night.leaders) if len(night.leaders) <= _MOST_LEADERS else f"{len(night.leaders)} tied",
    )


def games(
    bot: str | None = option("--bot NAME", "Only this bot's games."),
    opponent: str | None = option("--opponent NAME", "Only against this bot."),
    night: str | None = _NIGHT,
    season: str | None = _SEASON,
    series: str | None = option("--series ID", "Only this series."),
    since: datetime | None = option(
        "--since YYYY-MM-DD", "Only nights from this day on.", formats=["%Y-%m-%d"]
    ),
    reason: str | None = option("--reason REASON", "Such as timeout or crash, or forfeit for any fault."),
    limit: int | None = option(
        "--limit N", "The most to list; 0 for all. Default: 50, or all with --json or --csv.", min=0
    ),
    league: Path = LEAGUE,
    form: Form = FORM,
) -> Result:
    """Find games and their replays, the latest night first.

    --league may also name the folder of a match.
    """
    if limit is None:
        limit = 0 if form.as_json or form.as_csv else 50
    wanted = GameFilter(bot, opponent, night, season, series, since.date() if since else None, reason)
    found = find_games(open_results(league), wanted, limit + 1 if limit else None)
    listed = found[: limit or None]
    more = len(found) > len(listed)
    text = _games_text(listed, more) if listed else "No game fits."
    return Result({"games": listed, "more": more}, text, _games_rows(listed))


def _games_text(found: Sequence[GameSummary], more: bool) -> Lines:
    yield from table(("Bots", "Winner", "Reason", "Moves", "Replay"), map(_game_row, found), "lllr")
    if more:
        yield "\nThere are more. Narrow the search, or list all with --limit 0."
    yield f"\nWatch the first: {command('replay', found[0].replay)}"


def _game_row(game: GameSummary) -> tuple[object, ...]:
    ruled = f" (ruling; was {game.played_reason})" if game.reason != game.played_reason else ""
    faults = zip(game.bots, game.faults, strict=True) if len(game.bots) > 2 else ()
    reason = game.reason + ruled + "".join(f"; {bot}: {fault}" for bot, fault in faults if fault)
    reason += "".join(f"; {bot} is disqualified" for bot in game.disqualified)
    return " v ".join(game.bots), game.winner or "-", reason, game.moves, short_path(game.replay)


def _games_rows(found: Sequence[GameSummary]) -> Rows:
    """A row for each side of each game, so that the columns are the same at every table."""
    of_side = ("bot", "place", "won", "reason", "fault")
    yield "night", "series", "game", "attempt", *of_side, "moves", "replay", "disqualified"
    for game in found:
        which, replay = (game.night, game.series, game.game, game.attempt), short_path(game.replay)
        for side, bot in enumerate(game.bots):
            place = game.places[side] if game.places else ""
            outcome = bot, place, bot == game.winner, game.reason, game.faults[side] or ""
            yield *which, *outcome, game.moves, replay, bot in game.disqualified


def report(
    bot: str = argument("BOT", "The name under which it plays."),
    night: str | None = _NIGHT,
    season: str | None = _SEASON,
    league: Path = LEAGUE,
    form: Form = FORM,
) -> Result:
    """Show a bot's results, forfeits, move times and memory, and how its wins and losses differ.

    The default is every night that it has played, practice too. --league may also name the folder of a match.
    """
    results = open_results(league)
    found = bot_report(results, bot, night, season)
    differing = contrast(results, found.bot, night, season)
    text = chain(_report_text(found, league, is_match=results.is_match), _contrast_text(differing))
    return Result(
        {**vars(found), "contrast": differing},
        text if found.nights else f"{found.bot} has played no game there.",
        _report_rows(found, differing),
    )


def _report_text(found: BotReport, league: Path, *, is_match: bool) -> Lines:
    def where(replay: Path | None) -> str:
        return f", in {short_path(replay)}" if replay else ""

    extent = "a match" if is_match else counted(len(found.nights), "night")
    if found.nights_for_nothing and not is_match:
        extent += f" ({len(found.nights_for_nothing):,} practice or abandoned)"
    yield f"{found.bot}, over {extent}\n"
    rows = [
        (row.opponent, f"{row.series_won} of {row.series}", f"{row.games_won}–{row.games_lost}")
        for row in found.opponents
    ]
    if is_match:
        yield from table(("Opponent", "Games"), (row[::2] for row in rows), "lr")
    else:
        yield from table(("Opponent", "Series won", "Games"), rows, "lrr")
    forfeits = ", ".join(f"{count:,} {reason}" for reason, count in found.forfeits.items())
    yield f"\nForfeits      {forfeits or 'none'}"
    if found.house_forfeits:
        yield f"              {found.house_forfeits:,} in games with a house bot, which a season leaves out"
    if found.mean_move_us is not None:
        yield f"Mean move     {format_duration(found.mean_move_us)}, over {counted(found.moves, 'move')}"
    if found.slowest_move_us is not None:
        slowest = format_duration(found.slowest_move_us) + ", a timeout" * found.slowest_move_timed_out
        yield f"Slowest move  {slowest}{where(found.slowest_move_replay)}"
    if found.peak_memory:
        yield f"Peak memory   {format_size(found.peak_memory)}{where(found.peak_memory_replay)}"
    if forfeits:
        search = command_in(league, "games", "--bot", found.bot, "--reason", "forfeit")
        yield f"\nFind the forfeits: {search}"


def _contrast_text(differing: Contrast) -> Lines:
    games = f"{counted(differing.wins, 'win')} and {counted(differing.losses, 'loss', 'losses')}"
    if not differing.differences:
        yield f"\nIt has {games} played out with no forfeit. To compare them takes {FEWEST_GAMES} of each."
        return
    yield f"\nIts {games}, up to the stock's last card:\n"
    verdicts = {True: "clear", False: "could be chance"}
    rows = [
        (row.measure, f"{row.in_wins:.2f}", f"{row.in_losses:.2f}", verdicts[row.is_clear])
        for row in differing.differences
    ]
    yield from table(("In a mean game", "Wins", "Losses", "Difference"), rows, "lrr")
    if any(row.is_clear for row in differing.differences):
        yield (
            "\nA clear difference may come from the cards or the opponent. Try a change with `referee match`."
        )


def _report_rows(found: BotReport, differing: Contrast) -> Rows:
    """One figure a row."""
    totals = ["moves", "mean_move_us", "slowest_move_us", "peak_memory"]
    if found.house_forfeits:
        totals.append("house_forfeits")
    parts = [
        *(("opponent", row.opponent, vars(row)) for row in found.opponents),
        ("forfeits", "", found.forfeits),
        ("total", "", {name: getattr(found, name) for name in totals}),
        ("contrast", "", {"wins": differing.wins, "losses": differing.losses}),
        *(("contrast", row.measure, vars(row)) for row in differing.differences),
    ]
    yield "bot", "part", "subject", "figure", "value"
    for part, subject, figures in parts:
        for figure, value in figures.items():
            if not isinstance(value, str):
                yield found.bot, part, subject, figure, value
