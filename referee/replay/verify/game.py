"""Checks one game against itself: the deal, each move, the clock and the result."""

from collections.abc import Iterator

from referee.durak import IllegalMoveError, Move, State, cut_for_dealer, shuffled_deck
from referee.replay.findings import Finding, FindingError, Kind
from referee.replay.lines import Header, Replay, Result
from referee.replay.playback import opening
from referee.replay.verify.evidence import forfeit_problem, no_start_problem
from referee.scoring.results import Reason


def check_game(replay: Replay) -> list[Finding]:
    """The first line that is wrong, if any is. What follows it cannot be judged."""
    try:
        state = _dealt(replay.header)
        state, banks = _played(replay, state)
    except FindingError as error:
        return [error.finding]
    problem = next(_result_problems(replay, state, banks), None)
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
    if seeds.cut is not None and header.dealer != cut_for_dealer(bytes.fromhex(seeds.cut)):
        raise FindingError(Kind.WRONG_DEAL, 1, f"the cut makes seat {1 - header.dealer} the dealer (rule 2)")
    state = opening(header)
    if header.opener != state.attacker:
        raise FindingError(Kind.WRONG_DEAL, 1, f"seat {state.attacker} should attack first (rule 4)")
    if not _is_possible_score(header):
        first, second = header.score
        raise FindingError(Kind.WRONG_VERDICT, 1, f"game {header.game} cannot begin at {first}–{second}")
    return state


def _is_possible_score(header: Header) -> bool:
    if header.points is None:
        return header.score == (0, 0)
    # A ruling can have a game played again when the series is already further on.
    return header.attempt > 1 or (sum(header.score) < header.game and max(header.score) < header.points)


def _played(replay: Replay, state: State) -> tuple[State, list[int]]:
    """The last position, and what is left in each bank."""
    clock = replay.header.clock
    banks = [clock.bank_us] * 2
    for number, line in enumerate(replay.moves, 1):
        seat, charged_us = line.seat, line.charged_us
        to_move = state.to_move
        try:
            state = state.play(Move(line.move, line.card))
        except IllegalMoveError as error:
            raise _wrong_move(number, f"({line.played}) is not legal: {error}") from error
        if seat != to_move:
            raise _wrong_move(number, f"is given to seat {seat}, but seat {to_move} was to move")
        if charged_us != (due_us := line.timing.charged_us):
            raise _wrong_move(number, f"is charged {charged_us:,} µs, but its times give {due_us:,} µs")
        if charged_us > clock.move_time_us:
            if clock.is_late(banks[seat], charged_us):
                had = f"had only {clock.allowed_us(banks[seat]):,} µs"
                raise _wrong_move(number, f"was accepted, but it took {charged_us:,} µs and {had}")
            banks[seat] = clock.bank_after(banks[seat], charged_us)
    return state, banks


def _wrong_move(number: int, what: str) -> FindingError:
    return FindingError(Kind.WRONG_VERDICT, number + 1, f"move {number} {what}")


def _result_problems(replay: Replay, state: State, banks: list[int]) -> Iterator[str]:
    header, result = replay.header, replay.result
    at_fault = [seat for seat, fault in enumerate(result.faults) if fault]
    if (result.void is not None) != (result.reason is Reason.VOID):
        yield "a void game gives its cause, and no other game does"
    if bool(at_fault) != result.reason.is_forfeit:
        yield "a forfeit gives its evidence, and no other result does"
    for seat, fault in enumerate(result.faults):
        if fault is None:
            continue
        if fault.reason is not result.reason:
            yield f"the result is {result.reason}, but the evidence is for {fault.reason}"
        if result.reason is Reason.NO_START:
            problem = "moves were played" if replay.moves else no_start_problem(fault, header)
        elif state.is_over or seat != state.to_move:
            problem = "it was not to move"
        else:
            problem = forfeit_problem(fault, header, state, banks[seat])
        if problem:
            yield f"seat {seat} forfeits for {result.reason}, but {problem}"
    yield from _outcome_problems(result, state, at_fault)


def _outcome_problems(result: Result, state: State, at_fault: list[int]) -> Iterator[str]:
    winner = 1 - at_fault[0] if len(at_fault) == 1 else None
    if result.reason is Reason.AWARDED:
        yield "only a ruling can award a game"
    if result.reason in (Reason.PLAYED_OUT, Reason.DRAW):
        winner = state.winner
        if not state.is_over:
            yield f"the result is {result.reason}, but the game is not over"
        if (winner is None) != (result.reason is Reason.DRAW):
            yield f"the result is {result.reason}, but {_named(winner)} has won"
    if result.winner != winner:
        yield f"the game is given to {_named(result.winner)}, but {_named(winner)} has won"


def _named(seat: int | None) -> str:
    return "nobody" if seat is None else f"seat {seat}"
