"""Tries one bot against the protocol: start-up, chosen positions and whole games."""

import signal
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from referee.base.limits import KIB, Limits
from referee.base.text import counted, ordinal
from referee.base.units import format_duration
from referee.bots.diagnosis import HINT, likely_cause, without_host_paths
from referee.bots.player import ProcessPlayer
from referee.bots.store import Store, StoredBot
from referee.protocol.lines import request_text
from referee.replay.lines import Conditions, Fault, MoveLine, Result, Usage
from referee.replay.verdict import offence
from referee.runner.check_games import StandIn, Trial, trials
from referee.runner.check_report import CheckReport, Failure, Step
from referee.runner.venue import Venue
from referee.sandbox.tree import Ending
from referee.scoring.series import Reason
from referee.table.game import error_for, play_game
from referee.table.player import Answer, Player
from referee.table.request import Request

_OUTPUT_SHOWN = 4 * KIB


class _Tried(NamedTuple):
    """A trial as it went for the bot."""

    trial: Trial
    result: Result
    moves_made: int  # from its seat, by the bot or its stand-in
    answers: Sequence[Answer]
    output: bytes
    last_asked: Request | None  # at a larger table, the game goes on past a fault

    @property
    def fault(self) -> Fault | None:
        return self.result.faults[self.trial.seat]

    @property
    def usage(self) -> Usage:
        assert self.result.usage is not None
        return self.result.usage[self.trial.seat]

    @property
    def times_us(self) -> list[int]:
        """What each move was charged, with one that the bot had no time to finish."""
        times = [answer.timing.charged_us for answer in self.answers]
        fault = self.fault
        if fault and fault.reason is Reason.TIMEOUT and fault.overrun and not fault.sent:
            times.append(fault.overrun.charged_us)
        return times

    @property
    def was_cut_short(self) -> bool:
        return self.trial.is_whole_game and len(self.answers) < self.moves_made


def check_path(
    submission: Path, conditions: Conditions, venue: Venue, private: Path | None = None
) -> tuple[StoredBot, CheckReport]:
    """Check a submission, and keep nothing. A stranger's bot must not reach `private`."""
    with venue.visited_by([submission], conditions.clock, private) as (store, (stored,)):
        return stored, check_bot(store, stored.digest, conditions, venue)


def check_bot(store: Store, digest: str, conditions: Conditions, venue: Venue) -> CheckReport:
    """Stops at the bot's first fault. The host's fault is no verdict on the bot, and raises HostError."""
    tried: list[_Tried] = []
    with venue.seated(store, [digest], conditions.limits) as (bot,):
        for trial in trials(conditions):
            tried.append(_try(trial, bot))
            if tried[-1].fault:
                break
    steps = _steps(tried, conditions.limits)
    failure = _failure(tried, bot, store)
    problem = f"{steps[-1].name}: {steps[-1].detail}. {failure.cause or ''}".strip() if failure else None
    times_us = [time for each in tried for time in each.times_us]
    return CheckReport(
        passed=failure is None,
        problem=problem,
        steps=steps,
        failure=failure,
        warnings=tuple(_warnings(tried, conditions)),
        start_us=tried[0].usage.start_us if steps[0].passed else None,
        slowest_move_us=max(times_us, default=None),
        peak_memory=max(each.usage.peak_memory for each in tried),
        conditions=conditions,
        sandbox=bot.sandbox.protections,
        mean_move_us=sum(times_us) // len(times_us) if times_us else None,
    )


def _try(trial: Trial, bot: Player) -> _Tried:
    players = [StandIn() for _ in trial.game.state.hands]
    players[trial.seat] = StandIn(bot, trial.is_asked)
    moves: list[MoveLine] = []
    result, outputs = play_game(trial.game, players, moves.append)
    if void := result.void:
        raise error_for(void)(
            f"The check could not be finished, through no fault of the bot: {void.detail.rstrip('.')}."
        )
    made = sum(line.seat == trial.seat for line in moves)
    own = players[trial.seat]
    return _Tried(trial, result, made, own.answers, outputs[trial.seat], own.last_asked)


def _steps(tried: Sequence[_Tried], limits: Limits) -> tuple[Step, ...]:
    first = tried[0]
    if first.fault and first.fault.reason is Reason.NO_START:
        return (Step("start", False, _detail(first, limits)),)
    start = Step("start", True, f"ready in {format_duration(first.usage.start_us or 0)}")
    return (start, *(Step(each.trial.name, each.fault is None, _detail(each, limits)) for each in tried))


def _detail(tried: _Tried, limits: Limits) -> str:
    if tried.fault:
        return offence(tried.fault, tried.last_asked.move_number if tried.last_asked else 1, limits)
    if not tried.trial.is_whole_game:
        return f"{tried.answers[0].move}, in {format_duration(tried.times_us[0])}"
    moves = f"{counted(len(tried.answers), 'move')} in {format_duration(sum(tried.times_us))}"
    if tried.was_cut_short:
        return f"{moves}, and then the check's time was up"
    rules, seat = tried.trial.game.state.rules, tried.trial.seat
    if rules.sides > 2:
        return f"{moves}, came {ordinal(tried.result.places[seat])} of {rules.sides} among weak players"
    outcome = {None: "drew with", rules.side_of(seat): "beat"}.get(tried.result.winner, "lost to")
    return f"{moves}, {outcome} a weak {'team' if rules.teams else 'player'}"


def _warnings(tried: Sequence[_Tried], conditions: Conditions) -> Iterator[str]:
    move_time_us = conditions.clock.move_time_us
    times = [time for each in tried if not each.fault for time in each.times_us]
    if move_time_us and (slow := sum(time > move_time_us for time in times)):
        yield (
            f"{slow} of its {counted(len(times), 'move')} took more than {format_duration(move_time_us)}, "
            "and drew on the bank. It forfeits a game in which the bank runs out."
        )
    if not conditions.clock.is_fuel and any(each.usage.start_us is not None for each in tried[1:]):
        yield "It had to be started again between games: it ended, passed a limit or stalled in GameOver."


def _failure(tried: Sequence[_Tried], bot: ProcessPlayer, store: Store) -> Failure | None:
    last = tried[-1]
    fault = last.fault
    if fault is None:
        return None
    started = fault.reason is not Reason.NO_START
    request = last.last_asked
    # After an answer that was in the right form, whatever the bot printed is beside the point.
    cause = None if fault.sent else likely_cause(bot.program, _ending(fault), last.output, listened=started)
    log = b"".join(each.output for each in tried)
    output = without_host_paths(log.replace(f"{HINT}{cause}\n".encode(), b""), store.root)  # it is said once
    return Failure(
        reason=fault.reason,
        cause=cause,
        situation=_situation(request) if request else {},
        request=request_text(request, bot.protocol) if request else None,
        reply=str(fault.sent) if fault.sent else fault.detail or fault.grpc_status if fault.reply else None,
        output=("…" if len(output) > _OUTPUT_SHOWN else "")
        + output[-_OUTPUT_SHOWN:].decode(errors="replace"),
    )


def _ending(fault: Fault) -> Ending | None:
    if fault.exit_status is None and fault.signal is None:
        return None
    return Ending(fault.exit_status, signal.Signals.__members__.get(fault.signal or ""))


def _situation(request: Request) -> dict[str, str]:
    view = request.view
    pairs = (f"{attack}/{defence or '-'}" for attack, defence in zip_longest(view.attacks, view.defences))
    held = [str(seat.hand_size) for seat in view.seats[1:]]
    return {
        "hand": " ".join(map(str, view.hand)) or "empty",
        "table": " ".join(pairs) or "empty",
        "trump card": str(view.trump_card),
        "stock": counted(view.stock_size, "card"),
        "opponent": counted(view.opponent_hand_size, "card"),
        **({"others hold": ", ".join(held)} if len(held) > 1 else {}),
        "legal moves": ", ".join(map(str, request.legal_moves)),
    }
