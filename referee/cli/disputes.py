"""`referee rerun`, `disputes` and `ruling`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError
from referee.base.text import listed
from referee.base.units import format_duration
from referee.cli import options
from referee.cli.evidence import ReplayFile, opened, overruling_of, seat_in
from referee.cli.output import command, keep_output_private, print_json, print_table, say, short_path, tell

if TYPE_CHECKING:
    from referee.runner.rerun import Rerun, Response

_OUTPUT_LINES_SHOWN = 20


def rerun(
    file: ReplayFile,
    bot: Annotated[
        str | None,
        typer.Option("--bot", metavar="PATH", help="Your own bot, or a mended one. Default: the stored bot."),
    ] = None,
    seat: Annotated[
        str | None,
        typer.Option(
            "--seat", metavar="N|BOT", help="Whose requests. Default: whoever --bot is, or forfeited."
        ),
    ] = None,
    no_sandbox: options.NoSandbox = False,
    accept_gaps: options.AcceptGaps = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Send a bot the same requests again, and compare.

    It reports the first move that differs, with the old and new times, and then the exit status is 1. The
    others' moves come from the replay. No result changes. Under fuel, notes and times must be the same too.
    """
    from referee.bots.samples import find_bot
    from referee.league.folder import League
    from referee.league.settings import settings_for
    from referee.runner.rerun import rerun_stored, rerun_submission

    game, _ = opened(file)
    asked = seat_in(game, seat)
    isolation = options.isolation_from(no_sandbox, accept_gaps)
    if bot is not None:
        settings = settings_for(league, None)
        reruns = rerun_submission(
            game, find_bot(bot), isolation, asked, settings.dependencies, settings.build
        )
    elif league.is_dir():
        reruns = rerun_stored(game, League(league).store, league, isolation, asked)
    else:
        raise InputError(
            f"There is no league in {league}. Give your bot with --bot PATH, or name the --league."
        )
    if as_json:
        print_json({"reruns": [one.as_json() for one in reruns]})
    else:
        for one in reruns:
            print_rerun(one)
        overruling = overruling_of(file, game)
        say("\n".join([*(overruling.sentences() if overruling else ()), "A rerun changes no result."]))
    raise typer.Exit(1 if any(one.first_difference for one in reruns) else 0)


def print_rerun(one: "Rerun") -> None:
    say(f"{one.bot}, seat {one.seat}: {'the' if one.same_version else 'not the'} version that played.")
    rows = [
        (step.number or "start", step.old, _charged(step.old), step.new, _charged(step.new))
        for step in one.steps
    ]
    print_table(("move", "then", "time", "now", "time"), rows, align="rlrlr")
    last = one.steps[-1]
    if last.new.fault and one.output.strip():
        say("The end of its output:")
        for line in one.output.splitlines()[-_OUTPUT_LINES_SHOWN:]:
            say(f"  | {line[:500]}")
    say(f"{one.summary()}\n")


def _charged(response: "Response") -> str:
    from referee.base.units import format_duration

    return "-" if response.charged_us is None else format_duration(response.charged_us)


if TYPE_CHECKING:
    from referee.league.disputes.evidence import Evidence
    from referee.league.disputes.listing import Dispute
    from referee.league.folder import League

_LOG_LINES_SHOWN = 20
_TEXT_LISTED = 40


class _Answer(StrEnum):
    REFUSE = "refuse"
    VOID = "void"
    AWARD = "award"
    DISQUALIFY = "disqualify"


def disputes(
    number: Annotated[
        int | None, typer.Argument(metavar="[NUMBER]", help="Show this dispute with its evidence.")
    ] = None,
    answer: Annotated[
        _Answer | None, typer.Argument(metavar="[refuse|void|award|disqualify]", case_sensitive=False)
    ] = None,
    bot: Annotated[
        str | None,
        typer.Argument(metavar="[BOT]", help="To disqualify, or to get the game if not the one that asks."),
    ] = None,
    reason: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="A ruling's is published. Only the entrant sees a refusal's."),
    ] = None,
    rerun: Annotated[
        bool, typer.Option("--rerun", help="Also send the bot the same requests again.")
    ] = False,
    show_all: Annotated[bool, typer.Option("--all", help="Also list those that are settled.")] = False,
    no_sandbox: options.NoSandbox = False,
    accept_gaps: options.AcceptGaps = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """List entrants' disputes, weigh one, or answer it.

    Entrants file them on a game's page of `referee serve`, and see the answer there. Any answer but `refuse`
    is a ruling, as `referee ruling` makes it.
    """
    from referee.cli.night import showing_progress
    from referee.league.disputes.answering import answer_dispute
    from referee.league.disputes.evidence import dispute_evidence, rerun_dispute
    from referee.league.folder import League
    from referee.runner.venue import Venue

    if (answer is None) != (reason is None):
        raise InputError('An answer and its --reason go together: referee disputes 1 refuse --reason "…"')
    if rerun and (number is None or answer):
        raise InputError("--rerun goes with a dispute's number alone: referee disputes 1 --rerun")
    keep_output_private()
    opened, isolation = League(league), options.isolation_from(no_sandbox, accept_gaps)
    if number is None:
        _list(opened, league, show_all, as_json)
    elif answer and reason is not None:
        with showing_progress() as show:
            dispute = answer_dispute(
                opened, number, answer.value, reason, bot, venue=Venue(isolation), on_progress=show
            )
        print_json({"dispute": dispute}) if as_json else _print_dispute(dispute)
    else:
        reruns = rerun_dispute(opened, number, isolation) if rerun else []
        evidence = dispute_evidence(opened, number)
        if as_json:
            print_json({"evidence": evidence, "reruns": [one.as_json() for one in reruns]})
            return
        _print_evidence(evidence)
        for one in reruns:
            print_rerun(one)
        _print_next_steps(evidence, league, is_rerun=rerun)


def remind_of_disputes(league: "League") -> None:
    from referee.league.disputes.listing import reminder

    if words := reminder(league):
        tell(words)


def _list(opened: "League", league: Path, show_all: bool, as_json: bool) -> None:
    from referee.league.disputes.listing import DisputeStatus, list_disputes

    found = list_disputes(opened)
    shown = [each for each in found if show_all or each.status is DisputeStatus.OPEN]
    if as_json:
        print_json({"disputes": shown})
    elif shown:
        rows = [(each.number, each.status, each.bot, each.game, each.move, _start_of(each)) for each in shown]
        print_table(("No.", "Status", "Bot", "Game", "Move", "It says"), rows, align="rlllr")
        say(f"\nSee the evidence: {options.command_in(league, 'disputes', str(shown[0].number))}")
    else:
        say("No dispute is open. --all lists the settled ones." if found else "Nobody has filed a dispute.")


def _start_of(dispute: "Dispute") -> str:
    words = " ".join(dispute.text.split())
    return words if len(words) <= _TEXT_LISTED else f"{words[: _TEXT_LISTED - 1]}…"


def _print_dispute(dispute: "Dispute") -> None:
    place = f"move {dispute.move}" if dispute.move else "the deal and the start"
    say(f"Dispute {dispute.number}, by {dispute.bot} against {listed(dispute.opponents)}, {dispute.filed}")
    say(f"About {place} of {dispute.game}:")
    _quote(dispute.text.splitlines())
    say(dispute.summary)
    _quote((dispute.reason or "").splitlines())


def _print_evidence(evidence: "Evidence") -> None:
    _print_dispute(evidence.dispute)
    say()
    for verified in (evidence.game, evidence.night):
        say("\n  ".join([verified.summary, *verified.findings]))
    say("\n".join(["", *evidence.verdict, ""]))
    if evidence.times:
        rows = [
            (row.move or "start", row.bot, row.played, *map(_time, times))
            for row in evidence.times
            for times in [(row.allowed_us, row.charged_us, row.wall_us, row.host_us, row.cpu_us)]
        ]
        say("The move in question, and the slowest:")
        print_table(("Move", "Bot", "Played", "Had", "Charged", "Wall", "Host", "CPU"), rows, "rllrrrrr")
        say()
    for log in evidence.logs:
        say(f"The end of what {log.bot} printed, from {short_path(log.file)}:")
        _quote([line[:500] for line in log.text.splitlines()[-_LOG_LINES_SHOWN:]])
        say()
    if evidence.game.ok and not evidence.logs:
        say(f"{evidence.dispute.bot} printed nothing in this game.\n")


def _print_next_steps(evidence: "Evidence", league: Path, *, is_rerun: bool) -> None:
    dispute = evidence.dispute
    words = ("disputes", str(dispute.number))
    if evidence.game.ok:
        move = ("--move", str(dispute.move)) if dispute.move else ()
        say(f"See the position:  {command('replay', evidence.replay, *move)}")
        if not is_rerun:
            say(f"Run it again:      {options.command_in(league, *words, '--rerun')}")
    if dispute.status == "open":
        say(f"Answer it:         {options.command_in(league, *words, 'refuse', '--reason', 'WHY')}")
        say("                   or with void, award, or disqualify BOT in the place of refuse")


def _quote(lines: list[str]) -> None:
    """Marked off, so that nobody's words can pass for the referee's."""
    for line in lines:
        say(f"  | {line}")


def _time(microseconds: int | None) -> str:
    return "-" if microseconds is None else format_duration(microseconds)


if TYPE_CHECKING:
    from referee.league.night import Night


class _Action(StrEnum):
    VOID = "void"
    AWARD = "award"
    DISQUALIFY = "disqualify"


def ruling(
    action: Annotated[_Action, typer.Argument(metavar="void|award|disqualify", case_sensitive=False)],
    subject: Annotated[
        str,
        typer.Argument(metavar="FILE|BOT", help="The game's replay, or the name of the bot to disqualify."),
    ],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It is published with the ruling.")],
    winner: Annotated[
        str | None, typer.Option(metavar="BOT", help="The bot that is awarded the game.")
    ] = None,
    night: Annotated[
        str | None,
        typer.Option("--night", metavar="NIGHT", help="For a disqualification. Default: the latest."),
    ] = None,
    no_sandbox: options.NoSandbox = False,
    accept_gaps: options.AcceptGaps = None,
    league: options.League = options.DEFAULT_LEAGUE,
    as_json: options.Json = False,
) -> None:
    """Void a game, award it, or disqualify a bot from a night.

    Nothing is overwritten: the ruling is signed and joins the league's records. A void game is played again
    on its deal, and a series that is left undecided goes on, with the night's bot versions.
    """
    from referee.cli.night import print_night, showing_progress
    from referee.league.folder import League
    from referee.league.nights import make_ruling
    from referee.replay.reading import read_replay
    from referee.runner.venue import Venue
    from referee.scoring.rulings import Action, Ruling

    if (winner is not None) != (action is _Action.AWARD):
        raise InputError("--winner names the bot that gets the game. Give it with `award`, and only then.")
    opened = League(league)
    if action is _Action.DISQUALIFY:
        decision, replay = Ruling(Action.DISQUALIFY, reason, bot=subject), None
    else:
        replay = read_replay(Path(subject))
        if replay.header.night is None:
            raise InputError(f"{subject} is a game of a match. Only a night's games can be ruled on.")
        if night is not None:
            raise InputError("A replay names its own night. Leave out --night.")
        night = replay.header.night
        decision = Ruling(Action(action), reason, replay.header.series, replay.header.game, winner)
    venue = Venue(options.isolation_from(no_sandbox, accept_gaps))
    with showing_progress() as show:
        ruled = make_ruling(opened, decision, night, about=replay, venue=venue, on_progress=show)
    print_night(ruled, as_json)
    if replay and not as_json:
        _print_outcome(ruled, replay.header.series, replay.header.game)
    remind_of_disputes(opened)


def _print_outcome(night: "Night", series_id: str, number: int) -> None:
    from referee.replay.listing import name_at

    series = night.scoreboard.series[series_id]
    game = next(game for game in series.games if game.number == number)
    winner = name_at(game.winner, series.bots) or "nobody"
    if len(series.bots) == 2:
        score = f" {'–'.join(map(str, series.score))} ".join(series.bots)
    else:
        score = ", ".join(f"{bot} {points}" for bot, points in zip(series.bots, series.score, strict=True))
    say(
        f"\nGame {number} now goes to {winner} ({game.reason}, attempt {game.attempt}). "
        f"The series ends {score}."
    )
