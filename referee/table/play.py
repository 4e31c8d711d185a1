"""Plays one game: ask, charge the clock, apply, record."""

import hashlib
import traceback
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from referee.base.errors import HostError, HostOutOfMemoryError
from referee.durak import IllegalMoveError
from referee.replay.lines import (
    MAX_NOTE_LENGTH,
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
from referee.scoring.results import Reason
from referee.table.game import Game
from referee.table.player import BotFaultError, Player, Report


class PlayedGame(NamedTuple):
    replay: Replay
    outputs: tuple[bytes, bytes] = (b"", b"")  # each seat's private log


def play_game(
    header: Header, players: Sequence[Player], on_move: Callable[[MoveLine], object] = lambda line: None
) -> PlayedGame:
    """Always gives a result: a bot's fault is a forfeit, and the host's or our own makes the game void."""
    game = Game(header)
    moves: list[MoveLine] = []
    try:
        result = _start(header, players)
        while result is None:
            seat = game.state.to_move
            try:
                moves.append(_play_move(game, seat, players[seat]))
            except BotFaultError as error:
                faults = (None, error.fault) if seat else (error.fault, None)
                result = Result(1 - seat, error.fault.reason, faults)
            else:
                on_move(moves[-1])
                if game.state.is_over:
                    winner = game.state.winner
                    result = Result(winner, Reason.DRAW if winner is None else Reason.PLAYED_OUT)
    except Exception as error:
        result = Result(None, Reason.VOID, void=void_for(error))
    first, second = (
        player.end_game(game.news(seat, result) if _plays_on(seat, result) else None)
        for seat, player in enumerate(players)
    )
    result = replace(result, usage=(_usage(first), _usage(second)))
    return PlayedGame(Replay(header, tuple(moves), result), (first.output, second.output))


def _play_move(game: Game, seat: int, player: Player) -> MoveLine:
    allowed_us = game.allowed_us(seat)
    move, note, timing = player.play(game.request(seat), allowed_us)
    charged_us = timing.charged_us
    if allowed_us is not None and charged_us > allowed_us:
        overrun = Overrun.of(timing, allowed_us)
        raise BotFaultError(Fault(Reason.TIMEOUT, overrun=overrun, move=move.kind, card=move.card))
    try:
        game.play(seat, move, charged_us)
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


def _start(header: Header, players: Sequence[Player]) -> Result | None:
    """Start both players. There is a result only if one does not."""
    faults: list[Fault | None] = [None, None]
    for seat, player in enumerate(players):
        try:
            player.start(header.rules, header.clock)
        except BotFaultError as error:
            faults[seat] = replace(error.fault, reason=Reason.NO_START)
    if not any(faults):
        return None
    return Result(None if all(faults) else faults.index(None), Reason.NO_START, (faults[0], faults[1]))


def _plays_on(seat: int, result: Result) -> bool:
    """A bot starts afresh after its own fault, and after a void game, whose deal it has seen."""
    return not result.faults[seat] and result.reason not in (Reason.VOID, Reason.NO_START)


def _usage(report: Report) -> Usage:
    digest = hashlib.sha256(report.output).hexdigest() if report.output else None
    return Usage(report.peak_memory, report.start_us, digest)


def void_for(error: Exception) -> Void:
    """Tell the host's fault from our own bug."""
    if isinstance(error, HostOutOfMemoryError | MemoryError):
        return Void(Blame.HOST_MEMORY, str(error) or "the host ran out of memory")
    if isinstance(error, HostError | OSError):
        return Void(Blame.HOST, str(error))
    place = traceback.extract_tb(error.__traceback__)[-1]
    return Void(Blame.REFEREE, f"{error!r} in {place.name}, line {place.lineno}")
