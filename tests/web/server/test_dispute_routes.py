import json

import pytest

from referee.api import GameFilter, file_dispute, find_games
from tests.command import referee_json
from tests.organiser import invite, invite_organiser
from tests.web.games import MARKUP
from tests.web.leagues import league_with_a_timeout
from tests.web.serving import served

ALL = "organiser/disputes"
MAX_TEXT_LENGTH, MOST_IN_A_ROW = 2_000, 5  # as docs/reference/disputes.md says


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Dispute 1 was filed before it started."""
    league = league_with_a_timeout(tmp_path_factory.mktemp("disputed"))
    file_dispute(league, MARKUP, game_in(league), 1, "for the organiser's eyes")
    with served(league) as server:
        yield server


def game_in(league):
    game = find_games(league, GameFilter())[-1]
    return f"{game.night}/{game.series}/{game.replay.stem}"


def ask(server, path, token, body=None):
    sent = body if isinstance(body, bytes | None) else json.dumps(body)
    return server.ask(f"api/v1/{path}", token, method="GET" if body is None else "POST", body=sent)


def test_a_dispute_is_for_its_entrant_under_any_token_and_for_the_organiser(server):
    league = server.league
    old, own, other = (invite(league, name) for name in (MARKUP, MARKUP, "greedy"))
    replaced, organiser = invite_organiser(league), invite_organiser(league)
    for path, token in (("disputes", own), (ALL, organiser), (f"{ALL}/1", organiser)):
        assert b"organiser's eyes" in ask(server, path, token).body
    assert b"organiser's eyes" not in ask(server, "disputes", other).body
    assert [ask(server, "disputes", token).status for token in (None, old, organiser)] == [401] * 3
    routes = {ALL: None, f"{ALL}/1": None, f"{ALL}/9": None, f"{ALL}/1/rerun": {}, f"{ALL}/1/answer": {}}
    for token in (None, own, replaced):
        assert {ask(server, path, token, body).status for path, body in routes.items()} == {401}
    referee_json("invite", "--organiser", "--revoke", "--league", league.folder)
    assert ask(server, ALL, organiser).status == 401
    assert "Still open: 1 dispute" in server.log()


def test_each_wrong_dispute_gets_its_status_and_files_nothing(server):
    token, organiser = invite(server.league, "greedy"), invite_organiser(server.league)
    good = {"game": game_in(server.league), "move": 1, "text": "🂡" * MAX_TEXT_LENGTH}
    for body, status in (
        (b"{", 400),
        (b"[" * 30_000, 400),
        (good | {"text": " \n"}, 400),
        (good | {"text": "\ud800"}, 400),
        (good | {"text": "x" * (MAX_TEXT_LENGTH + 1)}, 400),
        (good | {"text": "x" * 33_000}, 413),
        (good | {"move": -1}, 400),
        (good | {"move": 10**30}, 400),
        (good | {"game": "../private/next.secret"}, 404),
        (good | {"game": f"{good['game']}-attempt-9"}, 404),
    ):
        assert ask(server, "disputes", token, body).status == status, str(body)[:99]
    assert ask(server, "disputes", invite(server.league, "stranger"), good).status == 403
    assert ask(server, "disputes", token).json["disputes"] == []
    assert [ask(server, "disputes", token, good).status for _ in range(2)] == [201, 200]
    assert ask(server, "disputes", token, good | {"move": 2}).status == 409
    assert server.log().count("greedy disputes") == 1
    for count in range(1, MOST_IN_A_ROW + 1):
        number = ask(server, "disputes", token).json["disputes"][0]["number"]
        ask(server, f"{ALL}/{number}/answer", organiser, {"action": "refuse", "reason": "No"})
        filed = ask(server, "disputes", token, good | {"text": f"Try {count}"})
    assert (filed.status, 0 < int(filed.headers["Retry-After"]) <= 600) == (429, True)


def test_the_server_reruns_and_plays_a_void_game_again_but_not_during_a_night(server):
    token, void = invite_organiser(server.league), {"action": "void", "reason": "The host was swapping"}
    with server.league.locks.night():
        assert ask(server, f"{ALL}/1/rerun", token, {}).status == 409
        assert ask(server, f"{ALL}/1/answer", token, void).status == 409
    assert "timeout again" in ask(server, f"{ALL}/1/rerun", token, {}).json["reruns"][0]["summary"]
    assert ask(server, f"{ALL}/99/answer", token, void).status == 404
    assert ask(server, f"{ALL}/1/answer", token, void | {"winner": "greedy"}).status == 400
    answered = ask(server, f"{ALL}/1/answer", token, void).json["dispute"]
    assert answered["summary"].endswith("It was played again on the same deal, and greedy won it.")
    assert ask(server, f"{ALL}/1/answer", token, void).status == 409
