"""Plays a replay's moves through the rules, and says what one seat could know of them.

The terminal, the verdict and the viewer all ask here.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from referee.durak import Card, State, deal, view_of
from referee.durak.seating import alone_in, places_by
from referee.records.lines import Fault, Header, MoveLine, Replay, Result
from referee.scoring.clock import Banks
from referee.scoring.series import Reason


def opening(header: Header) -> State:
    return deal(header.deck, header.dealer, header.rules, first_game=header.seeds.cut is not None)


def positions(replay: Replay) -> list[State]:
    """The position before each move, and then the last one. Raises ValueError if the rules refuse a move."""
    states = [opening(replay.header)]
    for line in replay.moves:
        states.append(states[-1].play(line.played))
    return states


def banks_in(replay: Replay) -> list[Banks]:
    """The banks before each move, and then at the end."""
    banks = [Banks.full(replay.header.clock, len(replay.header.bots))]
    for line in replay.moves:
        banks.append(banks[-1].after(line.seat, line.charged_us))
    return banks


def move_by_referee(state: State) -> MoveLine:
    """What the referee plays for a seat that has forfeited: the first legal move, in no time."""
    kind, card = state.legal_moves()[0]
    return MoveLine(
        seat=state.to_move,
        move=kind,
        card=card,
        charged_us=0,
        wall_us=0,
        cpu_us=0,
        host_us=0,
        by_referee=True,
    )


def result_of(state: State, faults: Sequence[Fault | None]) -> Result | None:
    """The verdict on a position and each seat's fault, or None while the game goes on.

    It goes on past a forfeit as long as two sides have none. Those that have one share the last place.
    """
    if not state.is_over and not any(faults):
        return None
    rules = state.rules
    at_fault = {rules.side_of(seat) for seat, fault in enumerate(faults) if fault}
    if len(at_fault) >= rules.sides - 1:
        last = faults[state.to_move]
        reason = last.reason if last else Reason.NO_START
    elif not state.is_over:
        return None
    else:
        reason = Reason.PLAYED_OUT
    places = places_by([math.inf if side in at_fault else place for side, place in enumerate(state.places)])
    if state.is_stalemate:
        reason = Reason.STALEMATE
    elif not at_fault and max(places) == 1:
        reason = Reason.DRAW
    by_seat = tuple(places[rules.side_of(seat)] for seat in range(rules.players))
    is_first_format = rules.players == 2 and not rules.transfer
    return Result(alone_in(1, places), reason, tuple(faults), places=() if is_first_format else by_seat)


class Bout(NamedTuple):
    """One attack with its defence. A forfeit or a void game can cut the last one short."""

    number: int  # from 1
    attacker: int  # who opened it
    moves: range  # indexes into `Replay.moves`; `positions` has the bout's start and end at its two ends
    taken: bool | None  # whether the defender picked up; None if the game ended before the table was cleared


def bouts(states: Sequence[State]) -> list[Bout]:
    """Split the `positions` of a game. A forfeit of a bout's first move adds no bout."""
    found: list[Bout] = []
    start, last = 0, len(states) - 1
    for end, (before, after) in enumerate(pairwise(states), 1):
        if not after.attacks or end == last:
            taken = None if after.attacks else after.discards == before.discards
            found.append(Bout(len(found) + 1, states[start].attacker, range(start, end), taken))
            start = end
    return found


class Sight(NamedTuple):
    seat: int | None = None  # None sees everything

    def sees(self, seat: int) -> bool:
        """What is that seat's alone: its hand, legal moves, times and notes, and the evidence of its fault.

        Partners cannot talk, so they see no more of each other than opponents do.
        """
        return self.seat in (None, seat)

    def cards(self, state: State, seat: int) -> tuple[Card, ...]:
        """As much of that seat's hand as can be named, sorted."""
        return tuple(sorted(state.hands[seat])) if self.sees(seat) else known_to_all(state, seat)


EVERYTHING = Sight()
ONLOOKER = Sight(-1)  # has no seat, and so sees only what all do


def known_to_all(state: State, seat: int) -> tuple[Card, ...]:
    """The cards that it was seen to get, and still holds."""
    return view_of(state, (seat - 1) % len(state.hands)).seats[1].known_cards
