"""Counts cards, to attack where the opponent is weak, and saves its trumps for the ending."""

from math import comb

from referee.sdk import Card, Move, MoveKind, Rank, Request, View, beats, serve

# The weights are in ranks: a trump is worth as much as a plain card that is nine ranks higher.
TRUMP_WORTH = 9
UNBEATEN_BONUS = 4
PAIR_BONUS = 3
# A card worth more than this is kept rather than added to an attack, while there are cards to draw.
WORTH_KEEPING = Rank.ACE
LATE_STOCK = 6


def choose(request: Request) -> Move:
    view = request.view
    moves = {move.card: move for move in request.legal_moves if move.card}
    if view.attacking and view.attacks and view.stock_size > LATE_STOCK:
        moves = {card: move for card, move in moves.items() if worth(card, view) <= WORTH_KEEPING}
    if not moves:
        return request.legal_moves[-1]  # take or stop
    cost = attack_cost if view.attacking else defence_cost
    return moves[min(moves, key=lambda card: cost(card, view))]


def worth(card: Card, view: View) -> int:
    return card.rank + TRUMP_WORTH * (card.suit == view.trump)


def attack_cost(card: Card, view: View) -> float:
    """An attack is better if it may go unbeaten, and if more cards of its rank can follow it."""
    answers = [other for other in opponent_may_hold(view) if beats(other, card, view.trump, view.rules.beats)]
    followers = sum(
        other.rank == card.rank and other.suit != view.trump for other in view.hand if other != card
    )
    return worth(card, view) + UNBEATEN_BONUS * chance_of_any(answers, view) - PAIR_BONUS * followers


def defence_cost(card: Card, view: View) -> float:
    """A defence is worse if it puts a new rank on the table that the opponent can attack with."""
    if any(other.rank == card.rank for other in view.attacks + view.defences):
        return worth(card, view)
    same_rank = [other for other in opponent_may_hold(view) if other.rank == card.rank]
    return worth(card, view) + NEW_RANK_COST * chance_of_any(same_rank, view)


NEW_RANK_COST = 6


def opponent_may_hold(view: View) -> list[Card]:
    return [*view.opponent_known_cards, *view.unseen()]


def chance_of_any(wanted: list[Card], view: View) -> float:
    """How likely the opponent is to hold one of these cards. Once the stock is gone, it is 0 or 1."""
    if any(card in view.opponent_known_cards for card in wanted):
        return 1
    unseen = len(view.unseen())
    hidden = view.opponent_hand_size - len(view.opponent_known_cards)
    return 1 - comb(unseen - len(wanted), hidden) / comb(unseen, hidden)


if __name__ == "__main__":
    serve(choose)
