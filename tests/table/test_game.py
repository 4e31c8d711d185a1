import dataclasses
import hashlib
from itertools import pairwise

import pytest
from msgspec.structs import replace

from referee.api import HostError, positions
from referee.base.errors import HostOutOfMemoryError
from referee.durak import STOP, Event, Move, Rules, view_of
from referee.protocol.messages import encode_request
from referee.records.lines import Fault, Overrun, Usage
from referee.scoring.clock import NO_CLOCK, Timing
from referee.scoring.series import Reason
from referee.sdk.practice import Clock
from referee.table.game import Game, record_game, requests_in
from referee.table.player import BotFaultError, Footprint
from tests.table.players import Scripted, first_header

CLOCK = Clock(move_time_us=100, bank_us=50)
CRASH = Fault(Reason.CRASH, exit_status=3)


def play(script=None, seat=0, **conditions):
    """The scripted player, its opponent, and their game."""
    player, opponent = Scripted(script), Scripted()
    players = [opponent, player] if seat else [player, opponent]
    return player, opponent, record_game(first_header(**conditions), players).replay


def taking(microseconds):
    return {"timing": Timing(microseconds, 0)}


def test_a_game_is_played_out_and_both_players_hear_how_it_ended():
    first, second, replay = play()
    winner = positions(replay)[-1].winner
    assert (replay.result.winner, replay.result.reason) == (winner, "played-out")
    assert [(news.won, news.reason) for news in first.news + second.news] == [
        (winner == 0, "played-out"),
        (winner == 1, "played-out"),
    ]


def test_a_player_is_asked_for_every_move_with_its_own_view():
    *players, replay = play(rules=Rules(pile_on=True))
    requests = sorted(players[0].requests + players[1].requests, key=lambda request: request.move_number)
    assert [request.move_number for request in requests] == list(range(1, len(replay.moves) + 1))
    for request, line, state in zip(requests, replay.moves, positions(replay), strict=False):
        assert request in players[line.seat].requests
        assert (request.view, request.legal_moves) == (view_of(state, line.seat), state.legal_moves())
    assert len({request.seed for request in requests}) == len(requests)


def test_a_player_hears_once_of_each_move_of_its_opponents_and_of_each_draw():
    *players, replay = play()
    for seat, player in enumerate(players):
        events = [event for told in player.requests + player.news for event in told.events]
        assert [event for event in events if event.move] == [
            Event(True, line.played) for line in replay.moves if line.seat != seat
        ]
        assert sum(event.drew for event in events) == 24
        drawn = sum(
            len(after.hands[seat] & set(before.stock)) for before, after in pairwise(positions(replay))
        )
        assert sum(event.drew for event in events if not event.by_opponent) == drawn


def test_deals_that_differ_only_in_hidden_cards_give_the_same_bytes():
    header = first_header()
    header = replace(header, seeds=dataclasses.replace(header.seeds, cut=None))
    deck = list(header.deck)
    deck[1], deck[20] = deck[20], deck[1]  # one of the dealer's cards, and one in the stock
    first, second = (Game.of(each).request() for each in (header, replace(header, deck=tuple(deck))))
    assert encode_request(first) == encode_request(second)
    deck[0], deck[21] = deck[21], deck[0]  # and now one of its own
    assert encode_request(first) != encode_request(Game.of(replace(header, deck=tuple(deck))).request())


@pytest.mark.parametrize("script", [{}, {2: taking(130), 4: BotFaultError(CRASH)}])
def test_the_requests_can_be_made_again_from_the_replay(script):
    *players, replay = play(script, clock=CLOCK)
    for seat, player in enumerate(players):
        assert [request for to, request in requests_in(replay) if to == seat] == player.requests


def test_the_bank_pays_for_overruns_and_unused_time_is_not_saved():
    player, opponent, replay = play({1: taking(10), 2: taking(130), 3: taking(120)}, clock=CLOCK)
    assert player.allowances[:4] == [150, 150, 120, 100]
    assert [request.bank_us for request in player.requests[:4]] == [50, 50, 20, 0]
    assert set(opponent.allowances) == {150}
    assert replay.result.reason == "played-out"


@pytest.mark.parametrize("seat", [0, 1])
def test_a_late_move_forfeits_and_is_not_played(seat):
    player, _, replay = play({1: taking(130), 2: {"timing": Timing(200, 5, 79)}}, seat, clock=CLOCK)
    fault = replay.result.faults[seat]
    assert (replay.result.winner, fault.reason) == (1 - seat, "timeout")
    assert fault.overrun == Overrun(allowed_us=120, charged_us=121, wall_us=200, cpu_us=5, host_us=79)
    assert fault.sent == player.requests[-1].legal_moves[0]
    assert len(replay.moves) == player.requests[-1].move_number - 1


def test_with_no_clock_no_move_is_late():
    player, _, replay = play({1: taking(10**12)}, clock=NO_CLOCK)
    assert (set(player.allowances), replay.result.reason) == ({None}, "played-out")


def test_an_illegal_move_forfeits_with_the_rule_that_it_breaks():
    opener = first_header().opener
    _, _, replay = play({1: {"move": STOP}}, opener)
    fault = replay.result.faults[opener]
    assert (replay.moves, replay.result.winner, replay.result.reason) == ((), 1 - opener, "illegal-move")
    assert (fault.sent, fault.rule) == (Move.parse("stop"), "5")


def test_a_player_at_fault_is_stopped_and_its_opponent_plays_on():
    player, opponent, replay = play({3: BotFaultError(CRASH)})
    assert (replay.result.winner, replay.result.faults) == (1, (CRASH, None))
    assert player.news == [None]
    assert opponent.news[0][:2] == (True, "crash")


@pytest.mark.parametrize(("failing", "winner"), [({0}, 1), ({1}, 0), ({0, 1}, None)])
def test_any_fault_while_starting_is_a_no_start(failing, winner):
    players = [Scripted({0: BotFaultError(CRASH)} if seat in failing else {}) for seat in (0, 1)]
    result = record_game(first_header(), players).replay.result
    assert (result.winner, result.reason) == (winner, "no-start")
    assert result.faults == tuple(
        Fault(Reason.NO_START, exit_status=3) if seat in failing else None for seat in (0, 1)
    )


@pytest.mark.parametrize("turn", [0, 3])
@pytest.mark.parametrize(
    ("error", "blame"),
    [
        (HostError("the sandbox failed"), "host"),
        (OSError("no space"), "host"),
        (HostOutOfMemoryError("killed"), "host-memory"),
        (MemoryError(), "host-memory"),
        (KeyError("oops"), "referee"),
    ],
)
def test_a_fault_that_is_not_a_bots_voids_the_game_and_stops_both(error, blame, turn):
    player, opponent, replay = play({turn: error})
    result = replay.result
    assert (result.winner, result.reason, result.faults, result.void.blame) == (
        None,
        "void",
        (None, None),
        blame,
    )
    assert player.news == opponent.news == [None]


def test_a_note_is_cut_to_200_characters():
    _, _, replay = play({1: {"note": "я" * 201}})
    assert [line.note for line in replay.moves if line.note] == ["я" * 200]


def test_a_replay_holds_only_the_digest_of_a_players_output():
    game = record_game(first_header(), [Scripted(), Scripted(report=Footprint(7, 8, b"private"))])
    assert game.outputs == (b"", b"private")
    assert game.replay.result.usage == (Usage(), Usage(7, 8, hashlib.sha256(b"private").hexdigest()))
