"""Tries one bot against the protocol: start-up, chosen positions and whole games.

A stand-in plays the moves that are not asked of the bot. So a chosen position comes from real play under the
league's rules, with the events that led to it.
"""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from referee.base.limits import KIB, Limits
from referee.base.text import counted, ordinal
from referee.base.units import format_duration
from referee.bots.diagnosis import HINT, likely_cause, without_host_paths
from referee.bots.player import ProcessPlayer
from referee.bots.store import Store, StoredBot
from referee.durak import TAKE, Move, MoveKind, Rules, Suit
from referee.durak.rules import HAND_SIZE
from referee.protocol.lines import request_text
from referee.records.lines import Conditions, Fault, MoveLine, Result, Usage
from referee.records.transcript import offence, table_in_words
from referee.runner.check_report import CheckReport, Failure, Step
from referee.runner.venue import Venue
from referee.sandbox.tree import Ending
from referee.scoring.clock import Clock, Timing
from referee.scoring.seeds import match_seeds
from referee.scoring.series import Reason
from referee.table.game import Game, error_for, play_game
from referee.table.player import Answer, Footprint, Player
from referee.table.request import GameOver, Request, SeriesScore

_OUTPUT_SHOWN = 4 * KIB

WHOLE_GAMES = 4
# A slow bot begins no further game after the first of these, and is relieved in mid-game after the second.
SECONDS_TO_BEGIN_GAMES = 2
SECONDS_TO_END_GAMES = 15

_LARGE_HAND = 20
_POSITIONS: dict[str, Callable[[Request], bool]] = {
    "first lead": lambda request: request.move_number == 1,
    "nothing beats": lambda request: request.legal_moves == [TAKE],
    "a hand of 20 or more": lambda request: len(request.view.hand) >= _LARGE_HAND,
    "no stock": lambda request: request.view.stock_size == 0 and len(request.legal_moves) > 1,
    "a single legal move": lambda request: request.view.attacking and len(request.legal_moves) == 1,
    "piling on": lambda request: request.view.defender_takes and len(request.legal_moves) > 1,
    "a chance to transfer": lambda request: request.legal_moves[-1].kind is MoveKind.TRANSFER,
    "several cards to beat": lambda request: (
        not request.view.attacking and len(request.view.attacks) > len(request.view.defences) + 1
    ),
    "a seat is out": lambda request: any(seat.went_out for seat in request.view.seats),
}
_DEALS_TO_SEARCH = 20
_SCORE = SeriesScore(points_to_win=5)


class Trial(NamedTuple):
    name: str
    game: Game
    seat: int  # the bot's
    is_asked: Callable[[Request], bool]
    is_whole_game: bool = False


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
    held = [str(seat.hand_size) for seat in view.seats[1:]]
    return {
        "hand": " ".join(map(str, view.hand)) or "empty",
        "table": table_in_words(view.attacks, view.defences),
        "trump card": str(view.trump_card),
        "stock": counted(view.stock_size, "card"),
        "opponent": counted(view.opponent_hand_size, "card"),
        **({"others hold": ", ".join(held)} if len(held) > 1 else {}),
        "legal moves": ", ".join(map(str, request.legal_moves)),
    }


# The trials, and the stand-in that leads up to them.


class StandIn:
    """Plays weakly and in no time. Given a bot, it passes on the requests that the bot is to answer."""

    def __init__(self, bot: Player | None = None, is_asked: Callable[[Request], bool] = bool) -> None:
        self._bot = bot
        self._is_asked = is_asked
        self.answers: list[Answer] = []  # the bot's
        self.last_asked: Request | None = None

    def start(self, rules: Rules, clock: Clock, seed: int = 0) -> None:
        if self._bot:
            self._bot.start(rules, clock, seed)

    def play(self, request: Request, allowed_us: int | None) -> Answer:
        if self._bot and self._is_asked(request):
            self.last_asked = request
            self.answers.append(self._bot.play(request, allowed_us))
            return self.answers[-1]
        return Answer(_weak_move(request), "", Timing(0, 0))

    def end_game(self, news: GameOver | None) -> Footprint:
        return self._bot.end_game(news) if self._bot else Footprint()

    def stop(self) -> None:
        if self._bot:
            self._bot.stop()


def trials(conditions: Conditions) -> Iterator[Trial]:
    """Each chosen position that these rules lead to, and then whole games, as far as the time allows."""
    found = _find_positions(conditions)
    yield from (found[name] for name in _POSITIONS if name in found)
    began = time.monotonic()

    def has_time(_request: Request) -> bool:
        return time.monotonic() - began < SECONDS_TO_END_GAMES

    for number in range(1, WHOLE_GAMES + 1):
        game = _game(conditions, _DEALS_TO_SEARCH + number)
        yield Trial(f"game {number}", game, number % conditions.rules.players, has_time, is_whole_game=True)
        if time.monotonic() - began > SECONDS_TO_BEGIN_GAMES:
            return


def _find_positions(conditions: Conditions) -> dict[str, Trial]:
    rules = conditions.rules
    never_found = (not rules.pile_on) + 2 * (not rules.transfer) + (rules.players == 2)
    found: dict[str, Trial] = {}
    for deal in range(_DEALS_TO_SEARCH):
        game = _game(conditions, deal)
        while not game.state.is_over:
            seat = game.state.to_move
            request = game.request()
            for name, is_wanted in _POSITIONS.items():
                if name not in found and is_wanted(request):
                    found[name] = Trial(name, _game(conditions, deal), seat, _is_move(request.move_number))
            game.play(_weak_move(request), 0)
        if len(found) == len(_POSITIONS) - never_found:
            break
    return found


def _is_move(number: int) -> Callable[[Request], bool]:
    return lambda request: request.move_number == number


def _weak_move(request: Request) -> Move:
    """Chance alone seldom builds a large hand, so in one deal of four a player that has taken goes on."""
    view = request.view
    if view.trump is Suit.SPADES and HAND_SIZE < len(view.hand) < _LARGE_HAND and not view.attacking:
        return TAKE
    return Random(request.seed).choice(request.legal_moves)


def _game(conditions: Conditions, deal: int) -> Game:
    seeds = match_seeds(b"check", deal, conditions.rules.players)
    return Game.alone(conditions.rules, conditions.clock, seeds, _SCORE)
