import pytest

from referee.sdk import Move, Rules, position, request_for
from referee.sdk.practice import play_games
from tests.durak.games import EVERY_SETTING, EVERY_TABLE, under
from tests.samples.strategies import strategy_of


def wins(first, second, games):
    return sum(game.winner == 0 for game in play_games(strategy_of(first), strategy_of(second), games))


def choice(name, *hands, **details):
    return strategy_of(name)(request_for(position(*hands, trump_card="AS", **details)))


@under(EVERY_SETTING + EVERY_TABLE[2::4])
@pytest.mark.parametrize("name", ["greedy", "counter"])
def test_a_sample_plays_every_setting_and_is_repeatable(name, rules):
    strategies = strategy_of(name), strategy_of("random")
    for game in play_games(*strategies, rules=rules):
        assert game.replay.result.reason in ("played-out", "draw")
        for player, strategy in enumerate(strategies):
            assert all(strategy(request) == move for request, move in reversed(game.decisions(player)))


@pytest.mark.parametrize(
    ("attacker", "defender", "table", "move"),
    [
        ("6S AC", "7C", "", "attack AC"),
        ("8C 7H 7D", "7C", "", "attack 7D"),
        ("6D", "6S KC", "9C", "defend KC"),
        ("6D", "6S 7S 7C", "9C", "defend 6S"),
        ("6D", "7C", "9C", "take"),
        ("9S 6D", "7C", "9C JC", "attack 9S"),
        ("6D", "7C", "9C JC", "stop"),
    ],
)
def test_greedy_plays_its_cheapest_card(attacker, defender, table, move):
    assert choice("greedy", attacker, defender, table=table) == Move.parse(move)


@pytest.mark.parametrize("name", ["greedy", "counter", "python"])
@pytest.mark.parametrize(("hand", "move"), [("9D KC", "transfer 9D"), ("9S KC", "defend KC")])
def test_a_sample_transfers_when_that_is_cheaper_than_a_defence(name, hand, move):
    assert choice(name, "6D 7D", hand, table="9C", rules=Rules(transfer=True)) == Move.parse(move)


@pytest.mark.parametrize("name", ["greedy", "python"])
def test_greedy_defends_with_a_card_that_could_also_transfer(name):
    assert choice(name, "6D 7D", "9S", table="9C", rules=Rules(transfer=True)) == Move.parse("defend 9S")


def test_greedy_nearly_always_beats_random():
    assert wins("greedy", "random", 200) >= 192


def test_counter_beats_greedy_by_more_than_luck():
    assert wins("counter", "greedy", 400) >= 230  # three standard deviations above an even score


def test_counter_adds_a_trump_to_an_attack_only_late_in_the_game():
    assert choice("counter", "9S 6D", "7C 7D", table="9C JC", stock_size=20) == Move.parse("stop")
    assert choice("counter", "9S 6D", "7C 7D", table="9C JC", stock_size=0) == Move.parse("attack 9S")


def test_counter_leads_what_it_has_counted_cannot_be_beaten():
    assert choice("counter", "6C 7D", "8C 8H") == Move.parse("attack 7D")
    assert choice("counter", "6C 7D", "8D 8H") == Move.parse("attack 6C")
