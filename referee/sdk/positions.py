"""Positions that are written out instead of played, to try a strategy on."""

from referee.durak import DECK, Card, Rules, State, cards, view_of
from referee.scoring.clock import NO_CLOCK, Clock
from referee.table.request import Request, SeriesScore


def position(
    attacker: str,
    defender: str,
    *,
    trump_card: str,
    table: str = "",
    stock_size: int = 0,
    rules: Rules | None = None,
) -> State:
    """The attacker has seat 0, and the defender seat 1. `table` has the bout's cards in order of play.

    The stock holds the lowest cards that are not named, and then `trump_card`. All the others are discards.

    >>> position("7C", "8C 6S", trump_card="AS", table="6C").legal_moves()
    [Move.parse("defend 6S"), Move.parse("defend 8C"), Move.parse("take")]
    """
    turned, played = Card(trump_card), cards(table)
    named = [*cards(attacker), *cards(defender), *played, *([turned] if stock_size else [])]
    if twice := [card for card in named if named.count(card) > 1]:
        raise ValueError(f"{twice[0]} is in two places")
    others = [card for card in DECK if card not in named]
    if not 0 <= stock_size <= len(others) + 1:
        raise ValueError(f"there are not the cards for a stock of {stock_size}")
    stock = (*others[: stock_size - 1], turned) if stock_size else ()
    return State(
        rules=rules or Rules(),
        trump_card=turned,
        stock=stock,
        hands=(frozenset(cards(attacker)), frozenset(cards(defender))),
        attacker=0,
        attacks=played[0::2],
        defences=played[1::2],
        discards=frozenset(others).difference(stock),
    )


def request_for(state: State, clock: Clock = NO_CLOCK, seed: int = 0) -> Request:
    """What the seat that is to move would be asked, but with no past: no events, and a full bank."""
    return Request(
        view=view_of(state, state.to_move),
        legal_moves=state.legal_moves(),
        events=[],
        move_number=1,
        move_time_us=clock.move_time_us,
        bank_us=clock.bank_us,
        series=SeriesScore(),
        seed=seed,
    )
