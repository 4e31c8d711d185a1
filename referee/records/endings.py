"""Finds the moves of one game that threw away a won ending."""

from dataclasses import dataclass
from typing import NamedTuple

from referee.durak.solving import Solver, UnsolvedError, Value, is_solvable
from referee.records.lines import Replay
from referee.records.playback import positions

USUAL_EFFORT = 2_000_000
"""Some seconds for the rare ending that needs it all. Effort is counted, so every machine finds the same."""
QUICK_EFFORT = 20_000
"""For a site, which has thousands of games: mostly some milliseconds, and enough for most endings."""


@dataclass(frozen=True)
class Mistake:
    """Values are for the seat that moved."""

    move: int  # from 1
    seat: int
    before: Value
    after: Value
    played: str
    better: str  # a move that kept the win


class SolvedEnding(NamedTuple):
    ending_from: int | None  # the first move with the stock empty, in a game of two that got so far
    solved_from: int | None  # the first of the moves that are judged
    mistakes: list[Mistake]


def solve_ending(replay: Replay, effort: int = USUAL_EFFORT) -> SolvedEnding:
    """It works back from the end, so even an ending that is too large is solved in part."""
    states = positions(replay)
    ending = [number for number, state in enumerate(states[:-1], 1) if is_solvable(state)]
    solver = Solver(replay.header.rules, states[0].trump_card.suit, effort)
    mistakes: list[Mistake] = []
    solved_from = None
    for number in reversed(ending):
        state, line = states[number - 1], replay.moves[number - 1]
        try:
            after = solver.value(states[number], line.seat)
            if after is not Value.WIN and solver.value(state, line.seat) is Value.WIN:
                better = str(solver.winning_move(state))
                mistakes.insert(0, Mistake(number, line.seat, Value.WIN, after, str(line.played), better))
        except UnsolvedError:
            break
        solved_from = number
    return SolvedEnding(min(ending, default=None), solved_from, mistakes)
