"""One game: its position, its banks and what each seat has yet to be told, and the loop that plays it.

Each turn of that loop asks, charges the clock, applies and records.
"""

import hashlib
import traceback
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from referee.base.errors import DiskFullError, HostError, HostOutOfMemoryError, RefereeError, is_disk_full
from referee.durak import Event, IllegalMoveError, Move, Rules, State, view_of
from referee.durak.view import draws
from referee.records.lines import (
    MAX_NOTE_LENGTH,
    BadReply,
    Blame,
    Fault,
    Header,
    MoveLine,
    Overrun,
    Replay,
    Result,
    Usage,
    Void,
)
from referee.records.playback import move_by_referee, opening, result_of
from referee.scoring.clock import Banks, Clock
from referee.scoring.seeds import Seeds, request_seed
from referee.scoring.series import Reason
from referee.table.player import BotFaultError, Footprint, Player
from referee.table.request import GameOver, Request, SeriesScore

OnMove = Callable[[MoveLine], object]

DISK_FULL = Void(Blame.HOST, "the host's disk is full")


class Game:
    def __init__(self, state: State, clock: Clock, seeds: Seeds, scores: Sequence[SeriesScore]) -> None:
        """`scores` says how the series stands for each seat."""
        self.state = state
        self.banks = Banks.full(clock, len(state.hands))
        self.move_number = 1
        self._untold: list[list[Event]] = [[] for _ in state.hands]
        self._seeds = [bytes.fromhex(seed) for seed in seeds.bots]
        self._scores = scores

    @staticmethod
    def alone(rules: Rules, clock: Clock, seeds: Seeds, score: SeriesScore) -> "Game":
        """A game that no replay records. It begins as a series does, with a cut."""
        state = seeds.dealt(rules, seeds.cut_dealer())
        return Game(state, clock, seeds, [score] * len(state.hands))

    @staticmethod
    def of(header: Header) -> "Game":
        scores = []
        for side in map(header.rules.side_of, range(len(header.bots))):
            best_other = max(points for other, points in enumerate(header.score) if other != side)
            scores.append(SeriesScore(header.game, header.score[side], best_other, header.points or 0))
        return Game(opening(header), header.clock, header.seeds, scores)

    def start_seed(self, seat: int) -> int:
        return request_seed(self._seeds[seat], 0)

    def request(self) -> Request:
        """For the seat that is to move."""
        seat = self.state.to_move
        return Request(
            view_of(self.state, seat),
            self.state.legal_moves(),
            self._untold[seat],
            self.move_number,
            self.banks.clock.move_time_us,
            self.banks.left_us[seat],
            self._scores[seat],
            request_seed(self._seeds[seat], self.move_number),
        )

    def play(self, move: Move, charged_us: int) -> None:
        """Raises IllegalMoveError, and then nothing has changed."""
        before, mover = self.state, self.state.to_move
        self.state = before.play(move)
        self.move_number += 1
        self.banks = self.banks.after(mover, charged_us)
        self._untold[mover] = []
        drawn, seats = draws(before, self.state), len(before.hands)
        for seat, untold in enumerate(self._untold):
            if seat != mover:
                untold.append(_event((mover - seat) % seats, move, 0))
            for drawer, count in drawn:
                untold.append(_event((drawer - seat) % seats, None, count))

    def news(self, seat: int, result: Result) -> GameOver:
        side = self.state.rules.side_of(seat)
        place = result.places[seat] if result.places else 1 if result.winner in (None, side) else 2
        won = None if place == 1 and result.winner is None else result.winner == side
        return GameOver(won, result.reason, self._untold[seat], place)


@cache
def _event(seats_away: int, move: Move | None, drew: int) -> Event:
    return Event(seats_away if seats_away > 1 else bool(seats_away), move, drew)


class PlayedGame(NamedTuple):
    replay: Replay
    outputs: tuple[bytes, ...]  # each seat's private log


def record_game(header: Header, players: Sequence[Player], on_move: OnMove = lambda line: None) -> PlayedGame:
    """Play the game that `header` announces, and keep its moves."""
    moves: list[MoveLine] = []

    def record(line: MoveLine) -> None:
        moves.append(line)
        on_move(line)

    result, outputs = play_game(Game.of(header), players, record)
    return PlayedGame(Replay(header, tuple(moves), result), outputs)


def play_game(
    game: Game, players: Sequence[Player], on_move: OnMove = lambda line: None
) -> tuple[Result, tuple[bytes, ...]]:
    """The result, and each seat's log. A bot's fault is a forfeit; the host's or ours makes the game void."""
    try:
        faults = [_start(player, game, seat) for seat, player in enumerate(players)]
        while not (result := result_of(game.state, faults)):
            seat = game.state.to_move
            try:
                on_move(_stand_in(game) if faults[seat] else _play_move(game, seat, players[seat]))
            except BotFaultError as error:
                faults[seat] = error.fault
    except Exception as error:
        result = Result.voided(void_for(error), len(players))
    spent = [
        player.end_game(game.news(seat, result) if _plays_on(seat, result) else None)
        for seat, player in enumerate(players)
    ]
    return replace(result, usage=tuple(map(_usage, spent))), tuple(each.output for each in spent)


def _play_move(game: Game, seat: int, player: Player) -> MoveLine:
    allowed_us = game.banks.allowed_us(seat)
    move, note, timing = player.play(game.request(), allowed_us)
    charged_us = timing.charged_us
    if move.kind == "transfer" and not game.state.rules.transfer:  # format 1 has no such move to record
        raise BotFaultError(
            Fault(Reason.BAD_REPLY, "these rules have no transfer", reply=BadReply.UNKNOWN_ENUM)
        )
    if allowed_us is not None and game.banks.is_late(seat, charged_us):
        overrun = Overrun.of(timing, allowed_us)
        raise BotFaultError(Fault(Reason.TIMEOUT, overrun=overrun, move=move.kind, card=move.card))
    try:
        game.play(move, charged_us)
    except IllegalMoveError as error:
        fault = Fault(Reason.ILLEGAL_MOVE, str(error), move=move.kind, card=move.card, rule=error.rule)
        raise BotFaultError(fault) from error
    return MoveLine(
        seat=seat,
        move=move.kind,
        card=move.card,
        charged_us=charged_us,
        wall_us=timing.wall_us,
        cpu_us=timing.cpu_us,
        host_us=timing.host_us,
        note=note[:MAX_NOTE_LENGTH],
    )


def _stand_in(game: Game) -> MoveLine:
    line = move_by_referee(game.state)
    game.play(line.played, 0)
    return line


def _start(player: Player, game: Game, seat: int) -> Fault | None:
    try:
        player.start(game.state.rules, game.banks.clock, game.start_seed(seat))
    except BotFaultError as error:
        return replace(error.fault, reason=Reason.NO_START)
    return None


def _plays_on(seat: int, result: Result) -> bool:
    """A bot starts afresh after its own fault, and after a void game, whose deal it has seen."""
    return not result.faults[seat] and result.reason not in (Reason.VOID, Reason.NO_START)


def _usage(footprint: Footprint) -> Usage:
    digest = hashlib.sha256(footprint.output).hexdigest() if footprint.output else None
    return Usage(footprint.peak_memory, footprint.start_us, digest)


def error_for(void: Void) -> type[RefereeError]:
    """The kind to raise when a void game ends a command."""
    if void.blame is Blame.REFEREE:
        return RefereeError
    return DiskFullError if void == DISK_FULL else HostError


def void_for(error: Exception) -> Void:
    """Tell the host's fault from our own bug."""
    if isinstance(error, HostOutOfMemoryError | MemoryError):
        return Void(Blame.HOST_MEMORY, str(error) or "the host ran out of memory")
    if isinstance(error, HostError | OSError):
        return DISK_FULL if is_disk_full(error) else Void(Blame.HOST, str(error))
    place = traceback.extract_tb(error.__traceback__)[-1]
    return Void(Blame.REFEREE, f"{error!r} in {place.name}, line {place.lineno}")


def requests_in(replay: Replay) -> list[tuple[int, Request]]:
    """The request for each move, with its seat, and then any that ended the game unanswered.

    Of those for the moves that the referee made for a seat, only the first was sent.
    """
    game = Game.of(replay.header)
    sent = []
    for line in replay.moves:
        sent.append((line.seat, game.request()))
        game.play(line.played, line.charged_us)
    if replay.result.ended_on_a_request:
        sent.append((game.state.to_move, game.request()))
    return sent
