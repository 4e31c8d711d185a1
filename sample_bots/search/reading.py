"""Reads the opponent's play for hints of its hand, in the belief that it spends cheap cards first."""

from collections.abc import Iterator

from referee.sdk import TAKE, Card, Rank, Request, View, beats

LOW_CARD_ODDS = {Rank.SIX: 0.4, Rank.SEVEN: 0.5, Rank.EIGHT: 0.65, Rank.NINE: 0.75, Rank.TEN: 0.85}
PASSED_OVER_ODDS = 0.05


def odds_of_holding(request: Request) -> dict[Card, float]:
    """For each unseen card, the odds that it is the opponent's, against 1 for a card without a hint."""
    view = request.view
    odds = {card: 1 if card.suit == view.trump else LOW_CARD_ODDS.get(card.rank, 1) for card in view.unseen()}
    for card in set(passed_over(view)):
        odds[card] *= PASSED_OVER_ODDS
    if any(event.move == TAKE and view.seats[event.seat].defends for event in request.events):
        odds |= {card: PASSED_OVER_ODDS for card in odds if card.suit == view.trump}
    return odds


def passed_over(view: View) -> Iterator[Card]:
    """The unseen cards that could have stood in for a dearer one that the opponent played in this bout."""

    def cost(card: Card) -> tuple[bool, Rank]:
        return card.suit == view.trump, card.rank

    def could_be_played(card: Card, turn: int) -> bool:
        if view.attacking:
            return beats(card, view.attacks[turn], view.trump, view.rules.beats)
        return turn == 0 or any(
            card.rank == other.rank for other in view.attacks[:turn] + view.defences[:turn]
        )

    for turn, played in enumerate(played_by_opponent(view)):
        yield from (
            card for card in view.unseen() if cost(card) < cost(played) and could_be_played(card, turn)
        )


def played_by_opponent(view: View) -> tuple[Card, ...]:
    """Of this bout's cards, those that can only have been its choice."""
    if view.attacking:
        return view.defences
    if view.rules.transfer and len(view.attacks) > 1:
        return ()
    return view.attacks if len(view.seats) == 2 else view.attacks[:1]
