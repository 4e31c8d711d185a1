"""A game's verdict in plain words. The text holds bots' names as they are, so escape it where it is shown."""

from collections.abc import Iterator

from referee.base.text import counted, printable
from referee.base.units import format_duration, format_size
from referee.durak import IllegalMoveError, State
from referee.replay.lines import BadReply, Blame, Excess, Fault, Header, Overrun, Replay, Void
from referee.replay.playback import positions
from referee.scoring.results import Reason

_BAD_REPLIES = {
    BadReply.NO_MOVE: "held no move",
    BadReply.UNKNOWN_ENUM: "held a value that the protocol does not have",
    BadReply.WRONG_SHAPE: "was not a whole move",
    BadReply.GARBAGE: "was not a PlayResponse",
    BadReply.TOO_LARGE: "was too large",
    BadReply.GRPC_ERROR: "was a gRPC error",
}
_BLAMED = {
    Blame.HOST: "the host failed",
    Blame.HOST_MEMORY: "the host ran out of memory",
    Blame.REFEREE: "the referee has a bug",
}


def summary(replay: Replay) -> str:
    """One line: `greedy forfeits game 3: move 17 took 1.31 s, 0.31 s more than it had.`"""
    header, result = replay.header, replay.result
    game, moves = f"game {header.game}", counted(len(replay.moves), "move")
    if result.void:
        return f"{game.capitalize()} is void: {_BLAMED[result.void.blame]}."
    forfeits = [
        f"{name} forfeits {game}: {offence(fault, replay)}."
        for name, fault in zip(header.names, result.faults, strict=True)
        if fault
    ]
    if forfeits:
        return printable(" ".join(forfeits))
    if result.winner is None:
        return f"{game.capitalize()} is a draw after {moves}."
    return f"{header.names[result.winner]} wins {game} against {header.names[1 - result.winner]} in {moves}."


def explain(replay: Replay) -> str:
    """The summary and the grounds for it, a paragraph a line. The replay must pass `check_game`."""
    return "\n".join(map(printable, [summary(replay), *_grounds(replay, positions(replay)[-1])]))


def offence(fault: Fault, replay: Replay) -> str:
    """What the bot did, as a clause."""
    move = f"move {len(replay.moves) + 1}"
    starting = fault.reason is Reason.NO_START
    when = "before it was ready" if starting else f"by {move}"
    if fault.reason is Reason.ILLEGAL_MOVE:
        return f"{move}, {fault.sent}, is illegal: {fault.detail}"
    if fault.overrun and starting:
        return f"it was not ready within {format_duration(fault.overrun.allowed_us)}"
    if fault.overrun and fault.reason is Reason.TIMEOUT:
        charged_us, allowed_us = fault.overrun.charged_us, fault.overrun.allowed_us
        if not fault.sent:  # it was cut short, so the charge would make it look nearly in time
            return f"it had not answered {move} when its {format_duration(allowed_us)} ran out"
        over = format_duration(charged_us - allowed_us)
        return f"{move} took {format_duration(charged_us)}, {over} more than it had"
    if fault.excess:
        return f"{when} it {_use(fault.excess, replay.header)}"
    if fault.reply:
        status = f" ({fault.grpc_status})" if fault.grpc_status else ""
        return f"its reply to {'the greeting' if starting else move} {_BAD_REPLIES[fault.reply]}{status}"
    if fault.signal:
        return f"{when} it had been ended by {fault.signal}"
    if fault.exit_status is not None:
        return f"{when} it had exited with status {fault.exit_status}"
    return fault.detail.rstrip(".")


def _use(excess: Excess, header: Header) -> str:
    limit = getattr(header.limits, excess.limit)
    if excess.limit == "processes":
        return f"had {excess.used:,} processes and threads, and the limit is {limit:,}"
    what = "memory" if excess.limit == "memory" else "scratch space"
    return f"used {format_size(excess.used)} of {what}, and the limit is {format_size(limit)}"


def _grounds(replay: Replay, last: State) -> Iterator[str]:
    header, result = replay.header, replay.result
    if result.void:
        yield from _void_grounds(result.void)
    elif result.reason is Reason.DRAW:
        yield "Both hands were empty at the end of the last bout. No point is given."
    elif last.winner is not None:
        held = counted(len(last.hands[1 - last.winner]), "card")
        yield (
            f"{header.names[last.winner]} was first out of cards with the stock empty, and "
            f"{header.names[1 - last.winner]} is the durak, with {held} in hand (rule 9)."
        )
    for name, fault in zip(header.names, result.faults, strict=True):
        if fault:
            yield from _fault_grounds(name, fault, replay, last)
    if result.reason is Reason.NO_START and header.points:
        loser = "Both lose" if result.winner is None else f"{header.names[1 - result.winner]} loses"
        yield f"{loser} the series. Games that were already played stand."
    elif result.reason.is_forfeit and result.winner is not None:
        yield f"That is the bot's own fault, so {header.names[result.winner]} wins the game."


def _void_grounds(void: Void) -> Iterator[str]:
    yield f"The cause: {void.detail.rstrip('.')}."
    yield "Neither bot is at fault. The game counts for nobody, and is played again on the same deal."
    if void.blame is Blame.REFEREE:
        yield "The host is not at fault either. Please report the bug, with this replay."


def _fault_grounds(name: str, fault: Fault, replay: Replay, last: State) -> Iterator[str]:
    if fault.reason is Reason.ILLEGAL_MOVE and fault.sent:
        yield from _illegal_move_grounds(name, fault, last)
        return
    if fault.overrun:
        yield from _time_grounds(name, fault, fault.overrun, replay.header)
    if fault.detail and fault.detail.rstrip(".") != offence(fault, replay):
        yield f"The referee noted: {fault.detail.rstrip('.')}."
    usage = replay.result.usage
    if usage and usage[replay.result.faults.index(fault)].output_sha256:
        yield f"What {name} printed is in its private log, which the organiser can export."


def _illegal_move_grounds(name: str, fault: Fault, last: State) -> Iterator[str]:
    assert fault.sent is not None
    try:
        last.play(fault.sent)
    except IllegalMoveError as error:
        yield f"{name} sent {fault.sent}, but {error}."
    hand = " ".join(map(str, sorted(last.hands[last.to_move])))
    table = " ".join(map(str, last.attacks + last.defences)) or "empty"
    yield f"It held {hand}, the table was {table}, and {last.trump_card.suit.name.lower()} were trumps."
    yield f"Its legal moves were: {', '.join(map(str, last.legal_moves()))}."


def _time_grounds(name: str, fault: Fault, overrun: Overrun, header: Header) -> Iterator[str]:
    if fault.reason is Reason.NO_START:
        yield f"{name} had {_exact(overrun.allowed_us)} to start."
    else:
        move_time_us = header.clock.move_time_us
        yield (
            f"{name} had {_exact(overrun.allowed_us)}: {format_duration(move_time_us)} for the move, and "
            f"{format_duration(overrun.allowed_us - move_time_us)} left in its bank."
        )
    yield (
        f"Wall time was {_exact(overrun.wall_us)}, of which the host took {_exact(overrun.host_us)}. "
        f"Its CPU time was {_exact(overrun.cpu_us)}."
    )
    yield (
        "A bot is charged the wall time less the host's part, or its CPU time if that is more: "
        f"{_exact(overrun.charged_us)}."
    )
    if fault.sent:
        yield f"Its answer, {fault.sent}, came too late and was not played."
    elif fault.reason is Reason.TIMEOUT:
        yield "It had not answered by then, so the referee stopped waiting."


def _exact(microseconds: int) -> str:
    """To the microsecond, so that the reader can repeat the arithmetic."""
    return f"{microseconds // 1000:,}.{microseconds % 1000:03} ms"
