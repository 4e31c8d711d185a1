"""`referee disputes` and `ruling`."""

from enum import StrEnum
from itertools import chain
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import listed
from referee.cli.night import night_fields, night_text, reminder_of_disputes, showing_progress
from referee.cli.options import LEAGUE, SANDBOX, Sandbox, argument, command_in, option
from referee.cli.output import (
    Lines,
    Result,
    command,
    duration,
    keep_output_private,
    quotation,
    short_path,
    table,
)
from referee.cli.rerun import end_of, rerun_text
from referee.league.disputes.answers import Evidence, answer_dispute, dispute_evidence, rerun_dispute
from referee.league.disputes.cases import Dispute, DisputeStatus, list_disputes
from referee.league.league import League
from referee.league.nights.night import Night
from referee.league.nights.play import make_ruling
from referee.records.documents import name_at
from referee.records.replay import read_replay
from referee.scoring.rulings import Action, Ruling

_TEXT_LISTED = 40


class _Answer(StrEnum):
    REFUSE = "refuse"
    VOID = "void"
    AWARD = "award"
    DISQUALIFY = "disqualify"


def disputes(
    number: int | None = argument("[NUMBER]", "Show this dispute with its evidence."),
    answer: _Answer | None = argument("[refuse|void|award|disqualify]", case_sensitive=False),
    bot: str | None = argument("[BOT]", "To disqualify, or to get the game if not the one that asks."),
    reason: str | None = option(
        "--reason TEXT", "A ruling's is published. Only the entrant sees a refusal's."
    ),
    rerun: bool = option("--rerun", "Also send the bot the same requests again."),
    show_all: bool = option("--all", "Also list those that are settled."),
    sandbox: Sandbox = SANDBOX,
    league: Path = LEAGUE,
) -> Result:
    """List entrants' disputes, weigh one, or answer it.

    Entrants file them on a game's page of `referee serve`, and see the answer there. Any answer but `refuse`
    is a ruling, as `referee ruling` makes it.
    """
    if (answer is None) != (reason is None):
        raise InputError('An answer and its --reason go together: referee disputes 1 refuse --reason "…"')
    if rerun and (number is None or answer):
        raise InputError("--rerun goes with a dispute's number alone: referee disputes 1 --rerun")
    keep_output_private()
    opened, venue = League(league), sandbox.venue()
    if number is None:
        found = list_disputes(opened)
        shown = [each for each in found if show_all or each.status is DisputeStatus.OPEN]
        none = "No dispute is open. --all lists the settled ones." if found else "Nobody has filed a dispute."
        return Result({"disputes": shown}, _list_text(shown, league) if shown else none)
    if answer and reason is not None:
        with showing_progress() as show:
            dispute = answer_dispute(opened, number, answer.value, reason, bot, venue=venue, on_progress=show)
        return Result({"dispute": dispute}, _dispute_text(dispute))
    reruns = rerun_dispute(opened, number, venue.isolation) if rerun else []
    evidence = dispute_evidence(opened, number)
    text = chain(
        _evidence_text(evidence), *map(rerun_text, reruns), _next_steps(evidence, league, is_rerun=rerun)
    )
    return Result({"evidence": evidence, "reruns": [one.as_json() for one in reruns]}, text)


def _list_text(shown: list[Dispute], league: Path) -> Lines:
    rows = [(each.number, each.status, each.bot, each.game, each.move, _start_of(each)) for each in shown]
    yield from table(("No.", "Status", "Bot", "Game", "Move", "It says"), rows, "rlllr")
    yield f"\nSee the evidence: {command_in(league, 'disputes', str(shown[0].number))}"


def _start_of(dispute: Dispute) -> str:
    words = " ".join(dispute.text.split())
    return words if len(words) <= _TEXT_LISTED else f"{words[: _TEXT_LISTED - 1]}…"


def _dispute_text(dispute: Dispute) -> Lines:
    place = f"move {dispute.move}" if dispute.move else "the deal and the start"
    yield f"Dispute {dispute.number}, by {dispute.bot} against {listed(dispute.opponents)}, {dispute.filed}"
    yield f"About {place} of {dispute.game}:"
    yield from quotation(dispute.text)
    yield dispute.summary
    yield from quotation(dispute.reason or "")


def _evidence_text(evidence: Evidence) -> Lines:
    yield from _dispute_text(evidence.dispute)
    yield ""
    for verified in (evidence.game, evidence.night):
        yield "\n  ".join([verified.summary, *verified.findings])
    yield "\n".join(["", *evidence.verdict, ""])
    if evidence.times:
        rows = [
            (row.move or "start", row.bot, row.played, *map(duration, times))
            for row in evidence.times
            for times in [(row.allowed_us, row.charged_us, row.wall_us, row.host_us, row.cpu_us)]
        ]
        yield "The move in question, and the slowest:"
        yield from table(("Move", "Bot", "Played", "Had", "Charged", "Wall", "Host", "CPU"), rows, "rllrrrrr")
        yield ""
    for log in evidence.logs:
        yield f"The end of what {log.bot} printed, from {short_path(log.file)}:"
        yield from end_of(log.text)
        yield ""
    if evidence.game.ok and not evidence.logs:
        yield f"{evidence.dispute.bot} printed nothing in this game.\n"


def _next_steps(evidence: Evidence, league: Path, *, is_rerun: bool) -> Lines:
    dispute = evidence.dispute
    words = ("disputes", str(dispute.number))
    if evidence.game.ok:
        move = ("--move", str(dispute.move)) if dispute.move else ()
        yield f"See the position:  {command('replay', evidence.replay, *move)}"
        if not is_rerun:
            yield f"Run it again:      {command_in(league, *words, '--rerun')}"
    if dispute.status == "open":
        yield f"Answer it:         {command_in(league, *words, 'refuse', '--reason', 'WHY')}"
        yield "                   or with void, award, or disqualify BOT in the place of refuse"


def ruling(
    action: Action = argument("void|award|disqualify", case_sensitive=False),
    subject: str = argument("FILE|BOT", "The game's replay, or the name of the bot to disqualify."),
    reason: str = option("--reason TEXT", "Why. It is published with the ruling.", default=...),
    winner: str | None = option("--winner BOT", "The bot that is awarded the game."),
    night: str | None = option("--night NIGHT", "For a disqualification. Default: the latest."),
    sandbox: Sandbox = SANDBOX,
    league: Path = LEAGUE,
) -> Result:
    """Void a game, award it, or disqualify a bot from a night.

    Nothing is overwritten: the ruling is signed and joins the league's records. A void game is played again
    on its deal, and a series that is left undecided goes on, with the night's bot versions.
    """
    if (winner is not None) != (action is Action.AWARD):
        raise InputError("--winner names the bot that gets the game. Give it with `award`, and only then.")
    opened = League(league)
    if action is Action.DISQUALIFY:
        decision, replay = Ruling(action, reason, bot=subject), None
    else:
        replay = read_replay(Path(subject))
        if replay.header.night is None:
            raise InputError(f"{subject} is a game of a match. Only a night's games can be ruled on.")
        if night is not None:
            raise InputError("A replay names its own night. Leave out --night.")
        night = replay.header.night
        decision = Ruling(action, reason, replay.header.series, replay.header.game, winner)
    venue = sandbox.venue()
    with showing_progress() as show:
        ruled = make_ruling(opened, decision, night, about=replay, venue=venue, on_progress=show)
    text = chain(
        night_text(ruled), _outcome_text(ruled, replay.header.series, replay.header.game) if replay else ()
    )
    return Result(night_fields(ruled), text, remarks=reminder_of_disputes(opened))


def _outcome_text(night: Night, series_id: str, number: int) -> Lines:
    series = night.scoreboard.series[series_id]
    game = next(game for game in series.games if game.number == number)
    winner = name_at(game.winner, series.bots) or "nobody"
    if len(series.bots) == 2:
        score = f" {'–'.join(map(str, series.score))} ".join(series.bots)
    else:
        score = ", ".join(f"{bot} {points}" for bot, points in zip(series.bots, series.score, strict=True))
    yield (
        f"\nGame {number} now goes to {winner} ({game.reason}, attempt {game.attempt}). "
        f"The series ends {score}."
    )
