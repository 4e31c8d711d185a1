import json

import pytest
from google.protobuf.json_format import Parse

from referee.durak import DECK, TAKE, Event, Rules
from referee.protocol import bot_pb2 as pb
from referee.protocol.messages import (
    CARD_MESSAGES,
    decode_request,
    encode_game_over,
    encode_greeting,
    encode_request,
    request_as_json,
    rules_from,
    rules_message,
)
from referee.sdk import position, request_for
from referee.sdk.practice import Clock, play_games
from referee.table.game import requests_in
from referee.table.request import GameOver, SeriesScore
from tests.durak.games import EACH_SETTING, EVERY_SETTING, under
from tests.samples.strategies import strategy_of


def card(rank, suit):
    return {"rank": f"RANK_{rank}", "suit": f"SUIT_{suit}"}


@under(EACH_SETTING)
def test_every_request_of_a_game_comes_back_from_its_bytes(rules):
    for game in play_games(strategy_of("random"), strategy_of("random"), 4, rules=rules):
        for _, request in requests_in(game.replay):
            assert decode_request(encode_request(request)) == request


def test_each_value_goes_into_the_field_that_the_protocol_names():
    rules = Rules("any-higher", "draw", attack_limit=5, pile_on=True)
    state = position("9H", "6S 7C AD", trump_card="AS", table="9C JC 9D", stock_size=28, rules=rules)
    state = state._replace(
        defender_takes=True, picked_up=state.hands[1] - {min(state.hands[1]), max(state.hands[1])}
    )
    request = request_for(state, Clock(move_time_us=11, bank_us=2**40), seed=2**64 - 1)._replace(
        events=[Event(True, TAKE), Event(False, drew=2)], move_number=17, series=SeriesScore(6, 2, 3, 5)
    )
    text = request_as_json(request)
    assert json.loads(text) == {
        "hand": [card("NINE", "HEARTS")],
        "legalMoves": [
            {"kind": "MOVE_KIND_ATTACK", "card": card("NINE", "HEARTS")},
            {"kind": "MOVE_KIND_STOP"},
        ],
        "table": [
            {"attack": card("NINE", "CLUBS"), "defence": card("JACK", "CLUBS")},
            {"attack": card("NINE", "DIAMONDS")},
        ],
        "trumpCard": card("ACE", "SPADES"),
        "stockSize": 28,
        "opponentHandSize": 3,
        "discards": [card("ACE", "HEARTS")],
        "opponentKnownCards": [card("SEVEN", "CLUBS")],
        "events": [{"byOpponent": True, "seat": 1, "move": {"kind": "MOVE_KIND_TAKE"}}, {"drew": 2}],
        "clock": {"moveTimeUs": "11", "bankUs": str(2**40)},
        "series": {"gameNumber": 6, "points": 2, "opponentPoints": 3, "pointsToWin": 5},
        "rules": {
            "beats": "BEATS_ANY_HIGHER",
            "ending": "ENDING_DRAW",
            "attackLimit": 5,
            "pileOn": True,
            "players": 2,
        },
        "seed": str(2**64 - 1),
        "attacking": True,
        "defenderTakes": True,
        "moveNumber": 17,
        "seats": [
            {"handSize": 1, "opened": True, "attacks": True},
            {"handSize": 3, "knownCards": [card("SEVEN", "CLUBS")], "defends": True},
        ],
    }
    assert decode_request(Parse(text, pb.PlayRequest()).SerializeToString()) == request


def test_a_ranks_number_is_its_value():
    assert [(CARD_MESSAGES[each].rank, CARD_MESSAGES[each].suit) for each in DECK] == [
        (rank, suit) for rank in range(6, 15) for suit in range(1, 5)
    ]


def test_every_setting_comes_back_from_its_message():
    assert [rules_from(rules_message(rules)) for rules in EVERY_SETTING] == EVERY_SETTING


def test_a_request_written_by_hand_without_rules_has_the_default_ones():
    assert rules_from(pb.Rules()) == Rules()


def test_the_greeting_holds_the_rules_and_the_full_clock():
    greeting = pb.GreetRequest.FromString(encode_greeting(Rules(pile_on=True), Clock(7, 8, 9)))
    assert rules_from(greeting.rules) == Rules(pile_on=True)
    assert greeting.clock == pb.Clock(move_time_us=7, bank_us=8)


@pytest.mark.parametrize(
    ("won", "outcome"), [(True, pb.OUTCOME_WIN), (False, pb.OUTCOME_LOSS), (None, pb.OUTCOME_DRAW)]
)
def test_the_news_of_a_game_holds_its_outcome_and_last_events(won, outcome):
    news = pb.GameOverRequest.FromString(encode_game_over(GameOver(won, "timeout", [Event(True, drew=1)], 2)))
    assert news == pb.GameOverRequest(
        outcome=outcome, reason="timeout", events=[pb.Event(by_opponent=True, seat=1, drew=1)], place=2
    )
