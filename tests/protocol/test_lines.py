import json

import pytest

from referee.durak import TAKE, Event, Move, Rules
from referee.protocol import bot_pb2 as pb
from referee.protocol.lines import decode_move_line, game_over_line, request_line
from referee.protocol.messages import card_from, encode_game_over, encode_request, move_from
from referee.protocol.reading import request_from_line
from referee.records.lines import BadReply
from referee.sdk import position, request_for
from referee.sdk.encoding import ACTIONS
from referee.sdk.practice import play_games
from referee.table.game import requests_in
from referee.table.player import BotFaultError
from referee.table.request import GameOver, SeriesScore
from tests.durak.games import EACH_SETTING, EVERY_TABLE, under
from tests.samples.strategies import strategy_of

AS_TEXT = {"Card": card_from, "Move": move_from}


def by_descriptor(message):
    """What the line must hold, worked out field by field from the .proto."""
    if read := AS_TEXT.get(message.DESCRIPTOR.name):
        return str(read(message))

    def plain(value, field):
        if field.enum_type:
            return field.enum_type.values_by_number[value].name
        return by_descriptor(value) if field.message_type else value

    def whole(field):
        value = getattr(message, field.name)
        if field.is_repeated:
            return [plain(item, field) for item in value]
        return None if field.message_type and not message.HasField(field.name) else plain(value, field)

    return {field.name: whole(field) for field in message.DESCRIPTOR.fields}


def same(line, message):
    """Byte for byte, since under fuel a rerun must cost what the game did."""
    fields = sorted(by_descriptor(message).items(), key=lambda field: field[0] != "legal_moves")
    return line == json.dumps(dict(fields), separators=(",", ":")).encode() + b"\n"


@under(EACH_SETTING + EVERY_TABLE[::3])
def test_a_line_holds_every_field_of_the_message_in_order_and_reads_back(rules):
    for game in play_games(strategy_of("random"), strategy_of("random"), 1, rules=rules):
        for _, played in requests_in(game.replay):
            # All differ, so that no number can stand in another's place.
            request = played._replace(move_time_us=7000, bank_us=8000, series=SeriesScore(4, 1, 2, 5))
            line = request_line(request)
            assert same(line, pb.PlayRequest.FromString(encode_request(request)))
            assert repr(request_from_line(line)) == repr(request)  # as text, in which 0 is not False


def test_cards_and_moves_are_text_and_numbers_are_numbers():
    state = position("6S 7C AD", "6H KC", trump_card="TH", table="9C", rules=Rules())
    request = request_for(state, seed=2**64 - 1)._replace(events=[Event(True, TAKE), Event(False, drew=2)])
    fields = json.loads(request_line(request))
    assert fields["legal_moves"] == ["defend 6H", "defend KC", "take"]
    assert (fields["hand"], fields["trump_card"], fields["seed"]) == (["6H", "KC"], "TH", 2**64 - 1)
    assert fields["table"] == [{"attack": "9C", "defence": None}]
    assert [(event["move"], event["drew"]) for event in fields["events"]] == [("take", 0), (None, 2)]
    assert (fields["opponent_known_cards"], fields["rules"]["beats"]) == ([], "BEATS_SUIT_OR_TRUMP")


@pytest.mark.parametrize("won", [True, False, None])
def test_the_end_of_a_game_is_told_in_the_same_way(won):
    news = GameOver(won, "draw", [Event(True, TAKE), Event(2, drew=3)], place=2)
    assert same(game_over_line(news), pb.GameOverRequest.FromString(encode_game_over(news)))


def test_every_move_is_read_as_it_is_printed():
    assert [decode_move_line(f"{move}\n".encode()) for move in ACTIONS] == [(move, "") for move in ACTIONS]


@pytest.mark.parametrize(
    ("line", "note"),
    [
        (b"ATTACK th\r\n", ""),
        (b"\xef\xbb\xbf attack \t10H \n", ""),
        ("attack 10♥ # 10 # ♥\r\n".encode(), "10 # ♥"),
        ("attack T♥\ufe0f\n".encode(), ""),
        (b"attack TH#\xff\n", "\ufffd"),
    ],
)
def test_a_move_is_read_as_people_write_it(line, note):
    assert decode_move_line(line) == (Move.parse("attack TH"), note)


@pytest.mark.parametrize(
    "line", [b"attack\n", b"attack 5C\n", b"take 9C\n", b"defend 9C TC\n", b"stop \xff\n"]
)
def test_anything_else_is_a_bad_reply(line):
    with pytest.raises(BotFaultError) as caught:
        decode_move_line(line)
    assert caught.value.fault.reply is BadReply.WRONG_SHAPE
