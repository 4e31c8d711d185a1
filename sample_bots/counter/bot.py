"""Counts cards, to attack where the opponent is weak, and saves its trumps for the ending."""

from math import comb

from referee.sdk import Card, Move, MoveKind, Rank, Request, View, beats, serve

# Costs are in ranks: playing a trump costs as much as a plain card that is 13 ranks higher.
TRUMP_COST = 13
BEATEN_COST = 4
NEW_RANK_COST = 7
FOLLOWER_GAIN = 3
TRANSFER_GAIN = 5
# Until the stock is this small, trumps and aces are too good to add to an attack.
LATE_STOCK = 4


def choose(request: Request) -> Move:
    view = request.view
    moves = [(move.card, move) for move in request.legal_moves if move.card]
    if view.attacking and view.attacks and view.stock_size > LATE_STOCK:
        moves = [(card, move) for card, move in moves if worth(card, view) < Rank.ACE]
    if not moves:
        return request.legal_moves[-1]  # take or stop
    costs = {MoveKind.ATTACK: attack_cost, MoveKind.DEFEND: defence_cost, MoveKind.TRANSFER: transfer_cost}
    return min(moves, key=lambda pair: costs[pair[1].kind](pair[0], view))[1]


def worth(card: Card, view: View) -> int:
    return card.rank + TRUMP_COST * (card.suit == view.trump)


def attack_cost(card: Card, view: View) -> float:
    """An attack is better if it may go unbeaten, and if plain cards of its rank can follow it."""
    answers = {other for other in not_ours(view) if beats(other, card, view.trump, view.rules.beats)}
    followers = [other for other in view.hand if other.rank == card.rank and other.suit != view.trump]
    return (
        worth(card, view)
        + BEATEN_COST * chance_opponent_holds_any(answers, view)
        - FOLLOWER_GAIN * len(set(followers) - {card})
    )


def defence_cost(card: Card, view: View) -> float:
    """A defence is worse if it puts a new rank on the table that the opponent can attack with."""
    if any(other.rank == card.rank for other in view.attacks + view.defences):
        return worth(card, view)
    same_rank = {other for other in not_ours(view) if other.rank == card.rank}
    return worth(card, view) + NEW_RANK_COST * chance_opponent_holds_any(same_rank, view)


def transfer_cost(card: Card, view: View) -> float:
    """One card answers the whole attack."""
    return worth(card, view) - TRANSFER_GAIN * len(view.attacks)


def not_ours(view: View) -> list[Card]:
    """Every card that the opponent may hold."""
    return [*view.opponent_known_cards, *view.unseen()]


def chance_opponent_holds_any(wanted: set[Card], view: View) -> float:
    """Between two, once the stock is gone, every unseen card is the opponent's, and this is 0 or 1."""
    if wanted.intersection(view.opponent_known_cards):
        return 1
    unseen = len(view.unseen())
    hidden = view.opponent_hand_size - len(view.opponent_known_cards)
    return 1 - comb(unseen - len(wanted), hidden) / comb(unseen, hidden)


if __name__ == "__main__":
    serve(choose, protocol="lines")
