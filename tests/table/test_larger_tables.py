"""Whole games at tables of three to five: played, written, read, verified and explained."""

import pytest
from msgspec.structs import replace

from referee.api import HostError, positions
from referee.durak import STOP, Move, Rules
from referee.protocol.messages import decode_request, encode_request
from referee.records.lines import Fault, encode_body
from referee.records.replay import parse_body
from referee.records.transcript import explain
from referee.scoring.series import Point, Reason
from referee.sdk.practice import IN_PROCESS
from referee.table.game import requests_in
from referee.table.job import play_job
from referee.table.player import BotFaultError
from referee.verify.game import check_game
from tests.table.players import Scripted, table_job

CRASH = BotFaultError(Fault(Reason.CRASH, exit_status=3))
THREE, FIVE, TEAMS = (
    Rules(players=3),
    Rules.preset("perevodnoy", players=5),
    Rules.preset("podkidnoy", teams=True),
)


def series(rules, scripts=None, points=1, point=Point.FIRST_OUT):
    """The players, and the games, each of which must survive its file and convince the verifier."""
    players = [Scripted((scripts or {}).get(seat)) for seat in range(rules.players)]
    games = [game.replay for game in play_job(table_job(rules, points, point), players, IN_PROCESS)]
    for game in games:
        assert parse_body(encode_body(game)) == game
        assert check_game(game) == []
        assert game.header.format == 2
    return players, games


@pytest.mark.parametrize("rules", [THREE, FIVE, TEAMS, Rules(transfer=True)])
def test_every_seat_hears_of_every_move_and_the_result_has_places_by_seat(rules):
    players, (game, *_) = series(rules)
    by_side = positions(game)[-1].places
    assert game.result.places == tuple(by_side[rules.side_of(seat)] for seat in range(rules.players))
    for seat, player in enumerate(players):
        requests = [request for to, request in requests_in(game) if to == seat]
        assert requests == player.requests[: len(requests)]
        assert [decode_request(encode_request(request)) for request in requests] == requests
        heard = [event for told in [*requests, player.news[0]] for event in told.events if event.move]
        assert [((seat + event.seat) % rules.players, event.move) for event in heard] == [
            (line.seat, line.played) for line in game.moves if line.seat != seat
        ]
        assert player.news[0].place == game.result.places[seat]


@pytest.mark.parametrize("point", Point)
def test_a_series_ends_when_one_side_alone_leads_and_the_durak_deals(point):
    _, games = series(THREE, points=3, point=point)
    score = [0, 0, 0]
    for game, following in zip(games, [*games[1:], None], strict=True):
        assert list(game.header.score) == score
        for side, place in enumerate(game.result.places):
            score[side] += place == 1 if point is Point.FIRST_OUT else place < 3
        has_leader = max(score) >= 3 and score.count(max(score)) == 1
        assert has_leader is (following is None)
        assert following is None or following.header.dealer == game.result.places.index(3)


@pytest.mark.parametrize(("turn", "reason"), [(0, "no-start"), (3, "crash")])
def test_a_forfeit_costs_only_the_forfeiter(turn, reason):
    players, (game, *_) = series(THREE, {1: {turn: CRASH}})
    own = [line.by_referee for line in game.moves if line.seat == 1]
    assert own == [False] * max(0, turn - 1) + [True] * (len(own) - max(0, turn - 1))
    assert not any(line.by_referee for line in game.moves if line.seat != 1)
    assert (game.result.reason, game.result.faults[1].reason) == ("played-out", reason)
    assert (game.result.places[1], sorted(game.result.places)) == (3, [1, 2, 3])
    assert [game.game_result.is_forfeit_by(side) for side in range(3)] == [False, True, False]
    assert [player.news[0] is None for player in players] == [False, True, False]
    assert "The others played on." in explain(game)


def test_an_illegal_move_is_explained_in_the_position_in_which_it_was_sent():
    _, (game, *_) = series(THREE, {2: {1: {"move": Move.parse("defend AS")}}})
    number = game.forfeited_move(2)
    held = " ".join(map(str, sorted(positions(game)[number - 1].hands[2])))
    assert f"c forfeits game 1: move {number}, defend AS, is illegal" in explain(game)
    assert f"It held {held}," in explain(game)


def test_the_game_ends_once_one_side_is_left_and_forfeiters_share_the_last_place():
    _, (game, *_) = series(THREE, {0: {2: CRASH}, 1: {4: CRASH}}, point=Point.NOT_LAST)
    assert (game.result.winner, game.result.reason, game.result.places) == (2, "crash", (2, 2, 1))
    assert game.game_result.scorers(Point.NOT_LAST) == (2,)


def test_a_team_loses_at_once():
    _, (game,) = series(TEAMS, {2: {2: CRASH}})
    assert (game.result.winner, game.result.places) == (1, (2, 1, 2, 1))
    assert not any(line.by_referee for line in game.moves)
    assert explain(game).startswith("a (seat 2) forfeits game 1")


def test_a_void_game_after_a_forfeit_counts_for_nobody():
    _, (game,) = series(THREE, {0: {1: CRASH}, 1: {5: HostError("failed")}})
    assert (game.result.reason, game.result.faults, game.result.places) == ("void", (None,) * 3, ())


def test_a_transfer_where_the_rules_have_none_is_a_bad_reply_in_format_1():
    script = {1: {"move": Move.parse("transfer 7C")}}
    game = next(play_job(table_job(Rules()), [Scripted(script), Scripted(script)], IN_PROCESS)).replay
    assert (game.result.reason, game.header.format) == ("bad-reply", 1)
    assert b'"transfer"' not in encode_body(game)


def with_move(game, index, **changes):
    moves = list(game.moves)
    moves[index] = replace(moves[index], **changes)
    return replace(game, moves=tuple(moves))


def test_the_verifier_holds_the_referees_moves_and_the_places_against_the_rules():
    _, (game, *_) = series(THREE, {1: {3: CRASH}})
    _, (clean, *_) = series(THREE)
    made = [index for index, line in enumerate(game.moves) if line.by_referee]
    states = positions(game)
    chosen = next(n for n in made if STOP in states[n].legal_moves()[1:])
    forgeries = {
        "is not the one that the referee makes for seat 1": [
            with_move(game, made[-1], by_referee=False),
            with_move(game, chosen, move=STOP.kind, card=None),
        ],
        "the referee played for seat 1, which has no fault": [
            replace(game, result=replace(game.result, faults=(None,) * 3))
        ],
        "seat 1 forfeits for crash, but it was not to move": [
            replace(clean, result=replace(clean.result, faults=game.result.faults))
        ],
        "the places are [1, 1, 1]": [replace(game, result=replace(game.result, places=(1, 1, 1)))],
    }
    for sentence, games in forgeries.items():
        assert [sentence in str(check_game(forged)[0]) for forged in games] == [True] * len(games)


def test_a_file_whose_seats_do_not_fit_its_rules_is_malformed():
    _, (game,) = series(TEAMS)
    a, b, *_ = game.header.bots
    with pytest.raises(ValueError, match="`bots` does not fit a table of 4"):
        parse_body(encode_body(replace(game, header=replace(game.header, bots=(a, b, b, a)))))
    with pytest.raises(ValueError, match="it is in format 1, which has no players"):
        parse_body(encode_body(replace(game, header=replace(game.header, format=1))))
