"""Positions that are written out instead of played, to try a strategy on."""

from dataclasses import replace

from referee.durak import DECK, Card, Rules, State, cards, view_of
from referee.scoring.clock import NO_CLOCK, Clock
from referee.table.request import Request, SeriesScore


def position(
    attacker: str,
    defender: str,
    *others: str,
    trump_card: str,
    table: str = "",
    stock_size: int = 0,
    rules: Rules | None = None,
    stops: int = 0,
) -> State:
    """The attacker has seat 0, and the defender seat 1. Any other hands follow clockwise.

    `table` has the bout's cards in order of play, or as pairs: after a transfer, `9C/- 9D/-`. `stops` says
    how many attackers have passed on the right to add. One of the `others` that has no cards is out.

    The stock holds the lowest cards that are not named, and then `trump_card`. The rest are discards.

    >>> position("7C", "8C 6S", trump_card="AS", table="6C").legal_moves()
    [Move.parse("defend 6S"), Move.parse("defend 8C"), Move.parse("take")]
    """
    rules = rules or Rules()
    hands = [cards(hand) for hand in (attacker, defender, *others)]
    if rules.players not in (2, len(hands)):
        raise ValueError(f"a table of {rules.players} needs {rules.players} hands")
    turned, (attacks, defences) = Card(trump_card), _table(table)
    named = [
        *(card for hand in hands for card in hand),
        *attacks,
        *defences,
        *([turned] if stock_size else []),
    ]
    if twice := [card for card in named if named.count(card) > 1]:
        raise ValueError(f"{twice[0]} is in two places")
    rest = [card for card in DECK if card not in named]
    if not 0 <= stock_size <= len(rest) + 1:
        raise ValueError(f"there are not the cards for a stock of {stock_size}")
    stock = (*rest[: stock_size - 1], turned) if stock_size else ()
    state = State(
        rules=replace(rules, players=len(hands)),
        trump_card=turned,
        stock=stock,
        hands=tuple(map(frozenset, hands)),
        attacker=0,
        attacks=attacks,
        defences=defences,
        discards=frozenset(rest).difference(stock),
        stops=stops,
        out=tuple((seat,) for seat in range(2, len(hands)) if not hands[seat] and not stock),
    )
    if not 0 <= stops < len(state.roles.attackers):
        raise ValueError(f"stops must be from 0 to {len(state.roles.attackers) - 1}")
    return state


def _table(text: str) -> tuple[tuple[Card, ...], tuple[Card, ...]]:
    """The attacks, and the defences."""
    if "/" not in text:
        return cards(text)[0::2], cards(text)[1::2]
    pairs = [pair.partition("/") for pair in text.split()]
    answers = " ".join(defence for _, _, defence in pairs).rstrip("- ")
    if "-" in answers:
        raise ValueError("attacks are beaten oldest first, so the unbeaten ones come last")
    return tuple(Card(attack) for attack, _, _ in pairs), cards(answers)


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
