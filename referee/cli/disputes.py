"""`referee disputes`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError
from referee.base.text import listed
from referee.base.units import format_duration
from referee.cli import options
from referee.cli.output import command, keep_output_private, print_json, print_table, say, short_path, tell
from referee.cli.rerun import print_rerun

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
    from referee.cli.night_report import showing_progress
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
