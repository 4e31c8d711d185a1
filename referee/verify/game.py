"""Checks one game against itself: the deal, each move, the clock, the result and a forfeit's evidence.

Of a replay's file it also checks the seal, and the private logs that lie beside it.
"""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from referee.base.errors import InputError, RefusalError
from referee.base.timing import Timing, charge
from referee.durak import IllegalMoveError, Move, State, shuffled_deck
from referee.durak.moves import ALL_MOVES
from referee.records.formats import Finding, FindingError, Kind
from referee.records.layout import log_path
from referee.records.lines import BadReply, Fault, Header, Overrun, Replay, Result, Usage
from referee.records.playback import move_by_referee, opening, result_of
from referee.records.replay import parse_body, replay_file
from referee.records.seal import Seal
from referee.scoring.clock import Banks
from referee.scoring.series import Point, Reason, is_decided
from referee.verify.report import Problem, Verification

_STRIPPED = "a night's replay is always signed, and its signature has been removed"


def check_game(replay: Replay) -> list[Finding]:
    """The first line that is wrong, if any is. What follows it cannot be judged."""
    try:
        end, taken_over = _played(replay, _dealt(replay.header))
    except FindingError as error:
        return [error.finding]
    problem = next(_result_problems(replay, end, taken_over), None)
    return [Finding(Kind.WRONG_VERDICT, len(replay.moves) + 2, problem)] if problem else []


def _dealt(header: Header) -> State:
    seeds = header.seeds
    if header.deck != shuffled_deck(bytes.fromhex(seeds.deal)):
        raise FindingError(Kind.WRONG_DEAL, 1, "the deck is not the one that the deal's seed gives")
    if (seeds.cut is not None) != (header.game == 1 or header.points is None):
        raise FindingError(
            Kind.WRONG_DEAL,
            1,
            "there is a cut before a series' first game and each game of a match or an exam, and no others",
        )
    if seeds.cut is not None and header.dealer != (cut := seeds.cut_dealer()):
        raise FindingError(Kind.WRONG_DEAL, 1, f"the cut makes seat {cut} the dealer (rule 2)")
    state = opening(header)
    if header.opener != state.attacker:
        raise FindingError(Kind.WRONG_DEAL, 1, f"seat {state.attacker} should attack first (rule 4)")
    if not _is_possible_score(header):
        score = "–".join(map(str, header.score))
        raise FindingError(Kind.WRONG_VERDICT, 1, f"game {header.game} cannot begin at {score}")
    return state


def _is_possible_score(header: Header) -> bool:
    score = header.score
    if header.points is None:
        return not any(score)
    games_won = sum(score) if header.point is Point.FIRST_OUT else max(score)
    # A ruling can have a game played again when the series is already further on.
    return header.attempt > 1 or (games_won < header.game and not is_decided(score, header.points))


class _Moment(NamedTuple):
    state: State
    banks: Banks


def _played(replay: Replay, state: State) -> tuple[_Moment, dict[int, _Moment]]:
    """The end, and for each seat that the referee played the moment at which it took over."""
    clock, taken_over = replay.header.clock, dict[int, _Moment]()
    banks = Banks.full(clock, len(state.hands))
    for number, line in enumerate(replay.moves, 1):
        seat, charged_us, before = line.seat, line.charged_us, state
        try:
            state = state.play(Move(line.move, line.card))
        except IllegalMoveError as error:
            raise _wrong_move(number, f"({line.played}) is not legal: {error}") from error
        if seat != (to_move := before.to_move):
            raise _wrong_move(number, f"is given to seat {seat}, but seat {to_move} was to move")
        if charged_us != (due_us := charge(line.wall_us, line.cpu_us, line.host_us)):
            raise _wrong_move(number, f"is charged {charged_us:,} µs, but its times give {due_us:,} µs")
        if clock.is_fuel and line.timing != Timing.of_fuel(charged_us):
            raise _wrong_move(number, "has times of the host, but under fuel there is only the charge")
        if line.by_referee or seat in taken_over:
            taken_over.setdefault(seat, _Moment(before, banks))
            if line != move_by_referee(before):
                raise _wrong_move(number, f"is not the one that the referee makes for seat {seat}")
        elif charged_us > clock.move_time_us:
            if banks.is_late(seat, charged_us):
                had = f"had only {banks.allowed_us(seat):,} µs"
                raise _wrong_move(number, f"was accepted, but it took {charged_us:,} µs and {had}")
            banks = banks.after(seat, charged_us)
    return _Moment(state, banks), taken_over


def _wrong_move(number: int, what: str) -> FindingError:
    return FindingError(Kind.WRONG_VERDICT, number + 1, f"move {number} {what}")


def _result_problems(replay: Replay, end: _Moment, taken_over: dict[int, _Moment]) -> Iterator[str]:
    result, sides = replay.result, replay.header.rules.sides
    is_void, has_faults = result.reason is Reason.VOID, any(result.faults)
    if (result.void is not None) != is_void:
        yield "a void game gives its cause, and no other game does"
    may_have_gone_on = sides > 2 and has_faults and not is_void
    if has_faults != result.reason.is_forfeit and not may_have_gone_on:
        yield "a forfeit gives its evidence, and no other result does"
    if len(taken_over) > sides - 2:
        yield "the referee played on, though only one side was left without a fault"
    for seat, fault in enumerate(result.faults):
        if fault is None:
            if seat in taken_over and not is_void:
                yield f"the referee played for seat {seat}, which has no fault"
            continue
        if fault.reason is not result.reason and sides == 2:
            yield f"the result is {result.reason}, but the evidence is for {fault.reason}"
        if problem := _fault_problem(replay, seat, fault, taken_over.get(seat, end)):
            yield f"seat {seat} forfeits for {fault.reason}, but {problem}"
    yield from _outcome_problems(result, end.state)


def _fault_problem(replay: Replay, seat: int, fault: Fault, moment: _Moment) -> str | None:
    if not fault.reason.is_forfeit:
        return "that is no fault"
    if fault.reason is Reason.NO_START:
        ends_it = replay.result.reason is Reason.NO_START
        if any(ends_it or (line.seat == seat and not line.by_referee) for line in replay.moves):
            return "moves were played"
        return _no_start_problem(fault, replay.header)
    if moment.state.is_over or seat != moment.state.to_move:
        return "it was not to move"
    return _forfeit_problem(fault, replay.header, moment.state, moment.banks.left_us[seat])


def _outcome_problems(result: Result, state: State) -> Iterator[str]:
    due = result if result.void else result_of(state, result.faults)
    if result.reason is Reason.AWARDED:
        yield "only a ruling can award a game"
    if due is None:
        yield f"the result is {result.reason}, but the game is not over"
        return
    winner, places = (None, ()) if result.void else (due.winner, due.places)
    if result.reason is not due.reason:
        yield f"the result is {result.reason}, but {_named(winner)} has won"
    if result.winner != winner:
        yield f"the game is given to {_named(result.winner)}, but {_named(winner)} has won"
    if result.places != places:
        yield f"the places are {list(result.places)}, but should be {list(places)}"


def _named(seat: int | None) -> str:
    return "nobody" if seat is None else f"seat {seat}"


# Each of these holds a forfeit against its evidence, and says why that falls short, if it does.


def _forfeit_problem(fault: Fault, header: Header, state: State, bank_us: int) -> str | None:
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


def _no_start_problem(fault: Fault, header: Header) -> str | None:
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


# A replay's file, with its seal and its logs.


class Checked(NamedTuple):
    replay: Replay | None  # None unless it can be read, and its game is by the rules
    seal: Seal | None  # None unless it is whole
    finding: Finding | None


def check_file(path: Path) -> Checked:
    """Whatever it holds. If the seal is broken the file is edited, whatever else is wrong with it."""
    try:
        file = replay_file(path)
    except FindingError as error:
        return Checked(None, None, error.finding)
    seal, (replay, finding) = file.seal, _check_body(file.body)
    if isinstance(seal, Finding):
        edited = Finding(Kind.EDITED, finding.line, f"{seal}, and {finding}") if finding else seal
        return Checked(replay, None, edited)
    if replay and replay.header.night is not None and not seal.signed:
        return Checked(replay, None, Finding(Kind.EDITED, len(replay.moves) + 3, _STRIPPED))
    return Checked(replay, seal, finding)


def _check_body(body: bytes) -> tuple[Replay, None] | tuple[None, Finding]:
    try:
        replay = parse_body(body)
    except FindingError as error:
        return None, error.finding
    findings = check_game(replay)
    return (None, findings[0]) if findings else (replay, None)


def playable_replay(path: Path) -> tuple[Replay, Seal | Finding]:
    """A game that is by the rules, and its seal or how that is broken. Raises InputError or RefusalError."""
    replay, seal, finding = check_file(path)
    if replay and (outcome := seal or finding):
        return replay, outcome
    assert finding is not None
    is_a_failed_check = finding.kind in (Kind.EDITED, Kind.WRONG_DEAL, Kind.WRONG_VERDICT)
    raise (RefusalError if is_a_failed_check else InputError)(finding.at(path))


def report_on_replay(path: Path, report: Verification, signer: str | None = None) -> Checked:
    """Check a replay with its logs, and add what is found to `report`."""
    checked = check_file(path)
    report.replays += 1
    if checked.finding:
        report.problems.append(Problem(path, checked.finding))
    if checked.seal:
        report.count_seal(path, checked.seal, signer)
        if checked.replay:
            usages = checked.replay.result.usage or [Usage()] * len(checked.replay.header.bots)
            for seat, usage in enumerate(usages):
                _check_log(log_path(path, seat), usage.output_sha256, report)
    return checked


def replays_in(folder: Path) -> list[Path]:
    """Those that lie in `folder` itself, without the `._` files that macOS puts beside a copy."""
    return sorted(path for path in folder.glob("*.[jJ][sS][oO][nN][lL]") if not path.name.startswith("._"))


def _check_log(log: Path, sealed: str | None, report: Verification) -> None:
    """A log is private, so it may be absent or unreadable. One that can be read must be the one sealed."""
    if not (log.is_file() and os.access(log, os.R_OK)):
        return
    if sealed is None:
        report.add(log, Kind.ADDED, "the replay says that this bot printed nothing")
        return
    with log.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != sealed:
            report.add(log, Kind.EDITED, "it is not the log whose digest the replay holds")
