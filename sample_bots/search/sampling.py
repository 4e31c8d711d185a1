"""Judges moves by guessing the hidden cards, and playing each guess out with cheap moves."""

from collections.abc import Sequence
from random import Random

from budget import Budget
from reading import odds_of_holding

from referee.sdk import STOP, Move, MoveKind, Request, State, Suit, View

CARD_WORTH = 0.1  # of a win: a wide margin says more than a lucky finish
HEAD_START = 3  # in wins, for the cheapest move, so that a few lucky guesses do not overturn it
LATE_STOCK = 2  # until then we keep our trumps out of attacks that have begun
STAGES = 4
POSITIONS_PER_GUESS = 8  # a guess costs about as much as so many moves of a play-out


def best_by_sampling(request: Request, budget: Budget) -> Move:
    """All moves meet the same guesses, so luck cancels. After each stage the worse half is dropped."""
    view = request.view
    random = Random(request.seed)
    odds = odds_of_holding(request)
    moves = by_cost(request.legal_moves, view.trump)
    scores = dict.fromkeys(moves, 0.0) | {moves[0]: HEAD_START}
    for stage in range(1, STAGES + 1):
        while not budget.has_used(stage / STAGES):
            guess = view.guess(random, odds)
            budget.spend(POSITIONS_PER_GUESS)
            outcomes = {move: play_out(guess.play(move), budget) for move in moves if budget.left > 0}
            if budget.left > 0:  # or else one was cut short
                scores = {move: scores[move] + outcomes[move] for move in moves}
            if hides_nothing(view):
                break  # another guess would be the same
        moves = sorted(moves, key=lambda move: -scores[move])[: max(2, (len(moves) + 1) // 2)]
    return moves[0]


def hides_nothing(view: View) -> bool:
    """Only one other seat is still in, and the last card of the stock lies face up."""
    return view.stock_size <= 1 and sum(not seat.went_out for seat in view.seats) == 2


def by_cost(moves: Sequence[Move], trump: Suit) -> list[Move]:
    """Plain cards, then trumps, each lowest first, then take or stop."""
    return sorted(moves, key=lambda move: (move.card.suit == trump, move.card) if move.card else (2,))


def play_out(state: State, budget: Budget) -> float:
    """How well the game ends for us, in seat 0: against each other side on average."""
    sides, length = state.rules.sides, 1
    while length < budget.left and not state.is_over:
        if sides > 2 and state.out and any(0 in seats for seats in state.out):
            break
        state = state.play(cheap_move(state))
        length += 1
    budget.spend(length)
    own, *others = state.places
    own_cards, *their_cards = (sum(map(len, state.hands[side::sides])) for side in range(sides))
    places_ahead = sum((own < place) - (own > place) for place in others)
    return (places_ahead + CARD_WORTH * sum(held - own_cards for held in their_cards)) / len(others)


def cheap_move(state: State) -> Move:
    moves = state.legal_moves()
    trump = state.trump_card.suit
    if state.rules.transfer and moves[-1].kind == MoveKind.TRANSFER:
        return by_cost(moves, trump)[0]
    for move in moves:
        if move.card and move.card.suit != trump:
            return move
    would_add_a_trump = state.attacks and moves[0].kind == MoveKind.ATTACK and len(state.stock) > LATE_STOCK
    return STOP if would_add_a_trump and state.rules.side_of(state.to_move) == 0 else moves[0]
