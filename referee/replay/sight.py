"""What one seat could know of a game. The terminal, the verdict and the viewer all ask here."""

from typing import NamedTuple

from referee.durak import Card, State, view_of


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
