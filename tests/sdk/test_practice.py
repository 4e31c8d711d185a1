import time

import pytest

from referee.sdk import TAKE, Card, Move, MoveKind, Rules
from referee.sdk.practice import Clock, play_games
from referee.verify.game import check_game
from tests.samples.strategies import strategy_of

greedy, random = strategy_of("greedy"), strategy_of("random")


def moves_in(games):
    return [[line.played for line in game.replay.moves] for game in games]


def test_each_deal_is_played_from_both_seats():
    first, mirrored, other = play_games(greedy, greedy, 3)
    assert first.replay.header.deck == mirrored.replay.header.deck != other.replay.header.deck
    assert {first.winner, mirrored.winner} == {0, 1}


def test_at_a_larger_table_players_keep_their_numbers_whatever_their_seats():
    games = list(play_games(greedy, random, 6, others=[lambda request: Move.parse("defend 6C")]))
    assert [game.first_seat for game in games] == [0, 1, 2, 0, 1, 2]
    assert [game.places[2] for game in games] == [3] * 6
    for game in games:
        assert (game.places[game.winner], game.decisions(2), check_game(game.replay)) == (1, [], [])
        assert all(greedy(request) == move for request, move in game.decisions(0))


def test_a_strategy_plays_both_seats_of_its_team():
    for game in play_games(greedy, random, rules=Rules.preset("podkidnoy", teams=True)):
        assert len(game.decisions(0)) == sum(line.seat % 2 == game.first_seat for line in game.replay.moves)
        assert all(greedy(request) == move for request, move in game.decisions(0))


def test_the_seed_fixes_the_games():
    one, again, other = (moves_in(play_games(random, random, seed=seed)) for seed in "aab")
    assert one == again != other


def test_a_practice_game_is_one_that_the_verifier_accepts():
    assert [check_game(game.replay) for game in play_games(greedy, random)] == [[], []]


def test_a_players_decisions_are_what_it_was_asked_and_answered():
    seen = []

    def remembering(request):
        seen.append((request, random(request)))
        return seen[-1][1]

    assert [each for game in play_games(greedy, remembering) for each in game.decisions(1)] == seen


def test_a_strategy_may_add_a_note_and_may_spell_its_move_with_a_string():
    def chatty(request):
        kind, card = request.legal_moves[0]
        return Move(str(kind), card), 0.5

    (game,) = play_games(chatty, chatty, 1)
    assert {(type(line.move), line.note) for line in game.replay.moves} == {(MoveKind, "0.5")}


def test_an_illegal_move_forfeits():
    games = list(play_games(lambda request: Move.parse("stop"), greedy))
    assert [(game.winner, game.replay.result.reason) for game in games] == [(1, "illegal-move")] * 2


def test_with_a_clock_a_strategy_is_charged_its_cpu_time():
    def pondering(request):
        end = time.thread_time() + 0.002
        while time.thread_time() < end:
            pass
        return TAKE

    (game,) = play_games(pondering, pondering, 1, clock=Clock(move_time_us=1000, bank_us=0))
    assert game.replay.result.reason == "timeout"


@pytest.mark.parametrize(
    ("strategy", "error", "message"),
    [
        (lambda request: 1 / 0, ZeroDivisionError, "division"),
        (lambda request: None, TypeError, "returns a Move, or a Move and a note, but this returned None"),
        (lambda request: Card("9C"), TypeError, "but this returned Card"),
        (lambda request: Move(MoveKind.ATTACK, "9C"), ValueError, "attack and defend have a Card"),
    ],
)
def test_a_strategys_error_reaches_its_author(strategy, error, message):
    with pytest.raises(error, match=message):
        list(play_games(greedy, strategy))
