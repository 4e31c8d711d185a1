from random import Random

import pytest

from referee.durak import TAKE
from referee.protocol import bot_pb2 as pb
from referee.protocol.messages import MOVE_MESSAGES
from referee.protocol.replies import decode_reply
from referee.sdk.encoding import ACTIONS
from referee.table.player import BotFaultError


def reply(kind, card=None, note=""):
    move = pb.Move(kind=kind, card=card and pb.Card(rank=card[0], suit=card[1]))
    return pb.PlayResponse(move=move, note=note).SerializeToString()


def test_every_move_comes_back_with_its_note():
    for move in ACTIONS:
        assert decode_reply(pb.PlayResponse(move=MOVE_MESSAGES[move], note="ход").SerializeToString()) == (
            move,
            "ход",
        )


def test_an_empty_card_and_a_field_of_a_later_release_are_overlooked():
    assert decode_reply(reply(pb.MOVE_KIND_TAKE, (0, 0))) == (TAKE, "")
    assert decode_reply(reply(pb.MOVE_KIND_TAKE) + b"\x78\x01") == (TAKE, "")


@pytest.mark.parametrize(
    ("data", "problem", "detail"),
    [
        (b"", "no-move", "the reply holds no move"),
        (reply(0, note="thinking"), "no-move", "the reply holds no move"),
        (reply(9), "unknown-enum", "9 is not a kind of move"),
        (reply(0, (9, 1)), "unknown-enum", "0 is not a kind of move"),
        (reply(pb.MOVE_KIND_ATTACK, (5, 1)), "unknown-enum", "rank 5 of suit 1 is not a card"),
        (reply(pb.MOVE_KIND_DEFEND, (9, 0)), "unknown-enum", "rank 9 of suit 0 is not a card"),
        (reply(pb.MOVE_KIND_ATTACK, (-1, 7)), "unknown-enum", "rank -1 of suit 7 is not a card"),
        (reply(pb.MOVE_KIND_ATTACK), "wrong-shape", "attack needs a card, and the reply has none"),
        (reply(pb.MOVE_KIND_STOP, (9, 1)), "wrong-shape", "stop has no card, and the reply gives 9C"),
        (b"\xff\xff\xff", "garbage", "its 3 bytes are not a PlayResponse"),
        (reply(pb.MOVE_KIND_TAKE)[:-1], "garbage", "its 3 bytes are not a PlayResponse"),
        (reply(pb.MOVE_KIND_TAKE) + b"\x12\x01\xff", "garbage", "its 7 bytes are not a PlayResponse"),
        pytest.param(
            b"\x7b" * 60_000, "garbage", "its 60,000 bytes are not a PlayResponse", id="deep nesting"
        ),
    ],
)
def test_a_bad_reply_is_the_bots_fault_and_is_named(data, problem, detail):
    with pytest.raises(BotFaultError) as caught:
        decode_reply(data)
    fault = caught.value.fault
    assert (fault.reason, fault.reply, fault.detail) == ("bad-reply", problem, detail)


def test_damaged_bytes_give_a_move_or_a_bad_reply_and_nothing_else():
    random = Random(0)
    outcomes = set()
    for _ in range(5000):
        data = bytearray(reply(pb.MOVE_KIND_ATTACK, (9, 1), "note"))
        for _ in range(random.randint(1, 3)):
            data[random.randrange(len(data))] = random.choice([random.randrange(20), random.randrange(256)])
        try:
            outcomes.add(decode_reply(bytes(data))[0] in ACTIONS)
        except BotFaultError as error:
            outcomes.add(error.fault.reply)
    assert outcomes == {True, "no-move", "unknown-enum", "wrong-shape", "garbage"}
