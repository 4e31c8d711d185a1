"""Holds a forfeit against its evidence. Each function says why the evidence falls short, if it does."""

from referee.durak import IllegalMoveError, State
from referee.durak.moves import ALL_MOVES
from referee.replay.lines import BadReply, Fault, Header, Overrun
from referee.scoring.series import Reason


def forfeit_problem(fault: Fault, header: Header, state: State, bank_us: int) -> str | None:
    """For the fault of the seat that is to move in `state`, with `bank_us` left."""
    match fault.reason:
        case Reason.TIMEOUT:
            return _overrun_problem(fault.overrun, header.clock.allowed_us(bank_us))
        case Reason.ILLEGAL_MOVE:
            return _move_problem(fault, state)
        case Reason.BAD_REPLY:
            return _reply_problem(fault)
        case Reason.CRASH:
            return None if _has_ended(fault) else "there is neither an exit status nor a signal"
        case _:
            if fault.excess and (fault.excess.limit == "memory") != (fault.reason is Reason.MEMORY):
                return f"the evidence is about {fault.excess.limit}"
            return _excess_problem(fault, header)


def no_start_problem(fault: Fault, header: Header) -> str | None:
    if fault.overrun:
        return _overrun_problem(fault.overrun, header.clock.start_time_us)
    if fault.excess:
        return _excess_problem(fault, header)
    return None if _has_ended(fault) or fault.reply or fault.detail else "nothing says what happened"


def _has_ended(fault: Fault) -> bool:
    return fault.exit_status is not None or bool(fault.signal)


def _overrun_problem(overrun: Overrun | None, allowed_us: int | None) -> str | None:
    if allowed_us is None:
        return "the game has no clock"
    if overrun is None:
        return "its times are not given"
    if overrun.allowed_us != allowed_us:
        return f"it had {allowed_us:,} µs, not {overrun.allowed_us:,} µs"
    if overrun.charged_us != overrun.timing.charged_us:
        return f"its times give a charge of {overrun.timing.charged_us:,} µs, not {overrun.charged_us:,} µs"
    if overrun.charged_us <= allowed_us:
        return f"it took {overrun.charged_us:,} µs of the {allowed_us:,} µs that it had"
    return None


def _move_problem(fault: Fault, state: State) -> str | None:
    if fault.sent is None or fault.sent not in ALL_MOVES:
        return "no whole move is given"
    try:
        state.play(fault.sent)
    except IllegalMoveError as error:
        return None if error.rule == fault.rule else f"it cites the wrong rule: {error}"
    return f"{fault.sent} is legal"


def _reply_problem(fault: Fault) -> str | None:
    if fault.reply is None:
        return "nothing says what was wrong with the reply"
    if fault.reply is BadReply.GRPC_ERROR and fault.grpc_status in (None, "OK"):
        return "no gRPC error is given"
    return None


def _excess_problem(fault: Fault, header: Header) -> str | None:
    if fault.excess is None:
        return "its use is not given"
    # The kernel ends a tree at its limit, so the use that is seen need not be above it.
    limit: int = getattr(header.limits, fault.excess.limit)
    return f"it used {fault.excess.used:,} of the {limit:,} allowed" if fault.excess.used < limit else None
