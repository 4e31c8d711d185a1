"""Plays a replay's moves through the rules."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from referee.durak import State, deal
from referee.replay.lines import Header, Replay


def opening(header: Header) -> State:
    return deal(header.deck, header.dealer, header.rules, first_game=header.seeds.cut is not None)


def positions(replay: Replay) -> list[State]:
    """The position before each move, and then the last one. Raises ValueError if the rules refuse a move."""
    states = [opening(replay.header)]
    for line in replay.moves:
        states.append(states[-1].play(line.played))
    return states


class Bout(NamedTuple):
    """One attack with its defence. A forfeit or a void game can cut the last one short."""

    number: int  # from 1
    attacker: int
    moves: range  # indexes into `Replay.moves`; `positions` has the bout's start and end at its two ends
    taken: bool | None  # whether the defender picked up; None if the game ended before the table was cleared


def bouts(states: Sequence[State]) -> list[Bout]:
    """Split the `positions` of a game. A forfeit of a bout's first move adds no bout."""
    found: list[Bout] = []
    start, last = 0, len(states) - 1
    for end, (before, after) in enumerate(pairwise(states), 1):
        if not after.attacks or end == last:
            taken = None if after.attacks else after.discards == before.discards
            found.append(Bout(len(found) + 1, before.attacker, range(start, end), taken))
            start = end
    return found
