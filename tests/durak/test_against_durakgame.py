"""Plays random games on our rules and on the durakgame package at once, and compares them at every move.

DURAKGAME_GAMES sets how many.
"""

import os
from collections import Counter
from random import Random

import durakgame
import pytest
from durakgame.game import Game

from referee.durak import DECK, STOP, TAKE, Move, MoveKind, Rules, deal, shuffled_deck

GAMES = int(os.environ.get("DURAKGAME_GAMES", "200"))

THEIRS = {
    card: durakgame.Card(list(durakgame.CardValue)[card.rank - 6], list(durakgame.Suit)[card.suit - 1])
    for card in DECK
}
OURS = {theirs: ours for ours, theirs in THEIRS.items()}
WINNERS = {durakgame.GameResult.Win: 0, durakgame.GameResult.Loss: 1, durakgame.GameResult.Draw: None}


def our_move(move):
    match move:
        case durakgame.OpeningMove(card) | durakgame.AttackingMove(card):
            return Move(MoveKind.ATTACK, OURS[card])
        case durakgame.DefensiveMove(card):
            return Move(MoveKind.DEFEND, OURS[card])
    return {durakgame.ForfeitingMove: TAKE, durakgame.EndingMove: STOP}[type(move)]


def assert_same_cards(state, game):
    places = (game.player1.hand, game.player2.hand, game.discardPile)
    assert [sorted(map(OURS.get, place)) for place in places] == [
        *map(sorted, (*state.hands, state.discards))
    ]
    piles = (game.deck, game.table.attack, game.table.defense)
    assert [tuple(map(OURS.get, pile)) for pile in piles] == [state.stock, state.attacks, state.defences]


def play_on_both(number, **differences):
    """Its first player opens, and is our seat 0. It has draws, and it caps an attack."""
    cap = 6 if number % 5 else 3  # random play hardly ever reaches its usual six
    rules = Rules(**{"ending": "draw", "attack_limit": cap, **differences})
    random, deck = Random(number), shuffled_deck(b"%d" % number)
    state = deal(deck, dealer=1, rules=rules)
    config = durakgame.GameConfiguration(MaxTossBD=cap, MaxTossAD=cap)
    game = Game([THEIRS[card] for card in deck], durakgame.Player(), durakgame.Player(), config=config)
    seen = Counter()
    while not game.isFinished:
        options = {our_move(option): option for option in game.generateOptions()}
        moves = state.legal_moves()
        assert set(moves) == set(options)
        assert state.to_move == game.move.value - 1
        seen["attacks at the cap"] += len(state.defences) == cap
        # In every other game the players seldom take or stop, to reach the cap and the draws.
        move = random.choice(moves[:-1] * 9 * (number % 2) + moves)
        state = state.play(move)
        game.process(options[move])
        if move == TAKE:
            game.process(durakgame.FinishingMove([]))  # it would copy, not move, any card that is piled on
        assert_same_cards(state, game)
        seen["moves"] += 1
    assert (state.is_over, state.winner) == (True, WINNERS[game.result])
    seen["draws"] += state.winner is None
    return seen


def test_both_engines_agree_at_every_move():
    seen = sum((play_on_both(number) for number in range(GAMES)), Counter())
    print(f"{GAMES} games: {dict(seen)}")
    assert set(seen) == {"moves", "draws", "attacks at the cap"}


@pytest.mark.parametrize(
    "difference", [{"ending": "first-out"}, {"attack_limit": None}, {"beats": "any-higher"}]
)
def test_the_comparison_notices_other_rules(difference):
    with pytest.raises(AssertionError):
        all(play_on_both(number, **difference) for number in range(200))
