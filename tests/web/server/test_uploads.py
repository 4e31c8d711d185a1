import asyncio
from types import SimpleNamespace

import pytest
from fastapi import HTTPException

from referee.api import RefusalError, list_entries
from referee.league.entrants.upload_report import Purpose
from referee.league.entrants.uploads import Inbox
from referee.web.remote.connection import Connection
from referee.web.server import uploads
from tests.league.staging import make_league, send
from tests.organiser import invite, revoke
from tests.processes import wait_until
from tests.web.leagues import PRINTING_BOT
from tests.web.serving import served

LIMIT = 10_000
MAX_UPLOADS = 20  # in ten minutes, as docs/reference/server.md says


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    league = make_league(tmp_path_factory.mktemp("uploads"), "greedy", "random")
    with served(league, "--max-upload", f"{LIMIT}B") as server:
        yield server


def entries_of(league):
    return {entry.entrant.name: entry for entry in list_entries(league)}


def files_received(league):
    return [path.name for path in league.private_folder.glob("uploads/*/bot/*")]


def start_sending(connection, token, filename):
    connection.putrequest("POST", f"/api/v1/uploads?purpose=submit&filename={filename}")
    connection.putheader("Authorization", f"Bearer {token}")
    connection.putheader("Content-Length", 100)
    connection.endheaders(b"#" * 50)


def test_an_upload_waits_for_the_night_and_then_replaces_only_the_bot_of_its_token(server):
    league = server.league
    token, other = invite(league, "random"), invite(league, "greedy")
    before = list_entries(league)
    with league.locks.night():
        upload = server.upload(token, PRINTING_BOT, filename="../../greedy.py")
        assert (upload.json["stage"], upload.json["night_running"]) == ("waiting", True)
        assert files_received(league) == ["greedy.py"]
        assert server.ask(f"api/v1/uploads/{upload.json['id']}", other).status == 404
    done = server.verdict(token, upload)
    assert (done["outcome"], done["name"], done["check"]["passed"]) == ("updated", "random", True)
    assert done["check"]["sandbox"]
    assert entries_of(league)["random"].entrant.digest == done["digest"] != before[1].entrant.digest
    assert entries_of(league)["greedy"] == before[0]
    assert files_received(league) == []


@pytest.mark.parametrize(
    ("filename", "body", "why"),
    [
        ("bot.zip", b"PK\3\4 cut off", "bot.zip: "),
        ("", b"", "empty"),
        ("bot.py", b"1 / 0", "exited with status 1"),
    ],
)
def test_a_broken_bot_leaves_the_entry_in_place_and_its_refusal_names_no_folder(server, filename, body, why):
    before, token = entries_of(server.league)["greedy"], invite(server.league, "greedy")
    done = server.verdict(token, server.upload(token, body, filename=filename))
    assert (done["outcome"], done["receipt"]) == ("refused", None)
    assert why in done["problem"]
    assert str(server.league.folder) not in done["problem"]
    assert entries_of(server.league)["greedy"] == before


def test_an_upload_that_breaks_off_leaves_nothing(server):
    token = invite(server.league, "hasty")
    with server.connection() as connection:
        start_sending(connection, token, "half.py")
        wait_until(lambda: "half.py" in files_received(server.league))
    wait_until(lambda: "half.py" not in files_received(server.league))
    assert server.ask("api/v1/me", token).json["uploads"] == []


def test_an_upload_that_falls_silent_is_given_up(tmp_path, monkeypatch):
    async def stream():
        yield b"half"
        await asyncio.sleep(60)

    desk = uploads.Reception(make_league(tmp_path), None, LIMIT, None)
    monkeypatch.setattr(uploads, "SECONDS_OF_SILENCE", 0.01)
    with pytest.raises(TimeoutError):
        asyncio.run(desk.write(SimpleNamespace(stream=stream), tmp_path / "bot"))


def test_the_size_limit_holds_whether_or_not_the_size_is_declared(server):
    token = invite(server.league, "large")
    assert server.upload(token, None, headers={"Content-Length": LIMIT + 1}).status == 413
    chunked = b"%x\r\n%s\r\n" % (LIMIT + 1, b"#" * (LIMIT + 1))
    assert server.upload(token, chunked, headers={"Transfer-Encoding": "chunked"}).status == 413
    assert (
        "empty" not in server.verdict(token, server.upload(token, b"#" * LIMIT, filename="a.txt"))["problem"]
    )


def test_too_many_uploads_are_told_when_to_come_back(server):
    token = invite(server.league, "eager")
    answers = [server.upload(token, b"") for _ in range(MAX_UPLOADS + 1)]
    assert [answer.status for answer in answers] == [202] * MAX_UPLOADS + [429]
    assert 0 < int(answers[-1].headers["Retry-After"]) <= 600
    server.verdict(token, answers[-2])


def test_a_wrong_call_gets_one_sentence_in_json(server):
    token = invite(server.league, "lost")
    wrong = server.upload(token, b"", purpose="win")
    assert (wrong.status, wrong.json["error"].startswith("purpose: ")) == (400, True)
    assert server.upload(None, b"").status == 401
    assert server.ask("api/v2/me", token).status == 404


def test_a_token_that_no_longer_works_says_why(server):
    replaced, revoked = invite(server.league, "robbed"), invite(server.league, "banned")
    invite(server.league, "robbed")
    revoke(server.league, "banned")
    for token, why in ((replaced, "a new one"), (revoked, "has been revoked"), ("durak_0", "does not know")):
        answer = server.upload(token, b"")
        assert (answer.status, why in answer.json["error"]) == (401, True)


def test_the_closing_time_goes_by_the_last_byte_and_stops_no_check(server):
    settings = server.league.folder / "league.toml"
    usual = settings.read_text()
    early, slow = invite(server.league, "early"), invite(server.league, "slow")
    try:
        with server.league.locks.night(), server.connection() as connection:
            in_time = server.upload(early, b"")
            start_sending(connection, slow, "slow.py")
            wait_until(lambda: "slow.py" in files_received(server.league))
            settings.write_text(f'{usual}[entries]\nclose = "2001-01-01 18:00Z"\n')
            connection.send(b"#" * 50)
            assert connection.getresponse().status == 403
        assert "empty" in server.verdict(early, in_time)["problem"]
        assert server.upload(early, b"").json["error"].startswith("Entries closed at 2001-01-01 18:00")
        assert "empty" in server.verdict(early, server.upload(early, b"", purpose="check"))["problem"]
    finally:
        settings.write_text(usual)


def test_a_killed_server_keeps_the_entry_and_the_queue(tmp_path):
    league = make_league(tmp_path, "greedy")
    before, token = list_entries(league), invite(league, "greedy")
    with league.locks.night(), served(league) as server, server.connection() as connection:
        waiting = server.upload(token, b"", purpose="check")
        start_sending(connection, token, "half.py")
        wait_until(lambda: "half.py" in files_received(league))
        server.process.kill()
    with served(league) as server:
        assert "empty" in server.verdict(token, waiting)["problem"]
    assert (list_entries(league), files_received(league)) == (before, [])


def test_a_mistake_in_the_settings_turns_nobody_away_and_is_given_as_the_reason(server):
    settings, token = server.league.folder / "league.toml", invite(server.league, "patient")
    usual = settings.read_text()
    assert server.ask("api/v1/me", token).json["entries_open"]
    try:
        settings.write_text(f'{usual}[entries]\nclose = "31 Jan 18:00"\n')
        upload = server.upload(token, b"")
        delay = wait_until(lambda: server.ask("api/v1/me", token).json["uploads"][0]["delay"])
        assert "settings have a mistake" in delay
        wait_until(lambda: '"31 Jan 18:00" is not a time' in server.log())
    finally:
        settings.write_text(usual)
    assert "empty" in server.verdict(token, upload)["problem"]


def test_a_refusal_reaches_a_client_that_is_still_sending(tmp_path):
    league = make_league(tmp_path, settings='[entries]\nclose = "2001-01-01"\n')
    (tmp_path / "bot").write_bytes(bytes(32_000_000))
    with served(league) as server, pytest.raises(RefusalError, match="Entries closed"):
        Connection(server.url, invite(league, "late")).send(tmp_path / "bot", Purpose.SUBMIT)


def test_a_full_queue_takes_no_newcomer_and_no_entrant_can_fill_it(tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_PLACES", 2)
    league = make_league(tmp_path)
    desk = uploads.Reception(league, Inbox(league), 10, None)
    for name in "abb":
        desk.require_place(name, Purpose.SUBMIT)
        send(league, name, "#" * 15)
    desk.require_place("A", Purpose.SUBMIT)
    for name, problem in (("c", "queue of uploads is full"), ("b", "waiting at once")):
        with pytest.raises(HTTPException, match=problem):
            desk.require_place(name, Purpose.SUBMIT)


def test_an_entrant_sends_one_file_at_a_time_and_the_rate_limit_lifts(tmp_path, monkeypatch):
    desk = uploads.Reception(make_league(tmp_path), None, LIMIT, None)

    def take_turn(name):
        with desk.turn_of(name):
            pass

    with desk.turn_of("a"):
        take_turn("b")
        with pytest.raises(HTTPException, match="under way"):
            take_turn("A")
    for _ in range(MAX_UPLOADS - 1):
        take_turn("a")
    with pytest.raises(HTTPException, match="20 uploads in 10 minutes"):
        take_turn("a")
    monkeypatch.setattr(uploads, "WITHIN_SECONDS", 0)
    take_turn("a")
