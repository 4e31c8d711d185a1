"""Checks one game against itself: the deal, each move, the clock and the result."""

from collections.abc import Iterator
from typing import NamedTuple

from referee.base.timing import Timing, charge
from referee.durak import IllegalMoveError, Move, State, shuffled_deck
from referee.replay.findings import Finding, FindingError, Kind
from referee.replay.lines import Fault, Header, Replay, Result
from referee.replay.playback import move_by_referee, opening, result_of
from referee.replay.verify.evidence import forfeit_problem, no_start_problem
from referee.scoring.clock import Banks
from referee.scoring.series import Point, Reason, is_decided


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
            "there is a cut before a series' first game and a match's games, and no others",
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
        return no_start_problem(fault, replay.header)
    if moment.state.is_over or seat != moment.state.to_move:
        return "it was not to move"
    return forfeit_problem(fault, replay.header, moment.state, moment.banks.left_us[seat])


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
