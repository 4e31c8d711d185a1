"""Judges moves by guessing the hidden cards, and playing each guess out with cheap moves."""

from collections.abc import Sequence
from random import Random

from budget import Budget
from reading import odds_of_holding

from referee.sdk import STOP, Move, MoveKind, Request, State, Suit

CARD_WORTH = 0.1  # of a win: a wide margin says more than a lucky finish
HEAD_START = 3  # in wins, for the cheapest move, so that a few lucky guesses do not overturn it
LATE_STOCK = 2  # until then we keep our trumps out of attacks that have begun
STAGES = 4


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
            outcomes = {move: play_out(guess.play(move), budget) for move in moves if not budget.has_used(1)}
            if len(outcomes) == len(moves):
                scores = {move: scores[move] + outcomes[move] for move in moves}
            if view.stock_size <= 1:
                break  # nothing is hidden, so another guess would be the same
        moves = sorted(moves, key=lambda move: -scores[move])[: max(2, (len(moves) + 1) // 2)]
    return moves[0]


def by_cost(moves: Sequence[Move], trump: Suit) -> list[Move]:
    """Plain cards, then trumps, then take or stop. Legal moves come lowest first, and the sort keeps that."""
    return sorted(moves, key=lambda move: move.card.suit == trump if move.card else 2)


def play_out(state: State, budget: Budget) -> float:
    """How well the game ends for us, in seat 0."""
    length = 1
    while not state.is_over:
        state = state.play(cheap_move(state))
        length += 1
    budget.spend(length)
    lead = len(state.hands[1]) - len(state.hands[0])
    return (lead > 0) - (lead < 0) + CARD_WORTH * lead


def cheap_move(state: State) -> Move:
    moves = state.legal_moves()
    trump = state.trump_card.suit
    for move in moves:
        if move.card and move.card.suit != trump:
            return move
    we_would_add_a_trump = state.attacker == 0 and state.attacks and moves[0].kind == MoveKind.ATTACK
    return STOP if we_would_add_a_trump and len(state.stock) > LATE_STOCK else moves[0]
