import asyncio
import threading
from types import SimpleNamespace

import pytest

from referee.league.entries import find_entry, list_entries
from referee.league.invites import find_invite, invite
from referee.sandbox import doctor
from referee.sandbox.isolation import Isolation
from referee.web.messages import Purpose, Stage
from referee.web.server import checking, entrants
from referee.web.server.inbox import MAX_UPLOADS, Inbox
from tests.league.staging import make_league
from tests.processes import wait_until
from tests.web.leagues import PRINTING_BOT
from tests.web.serving import served

LIMIT = 10_000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    league = make_league(tmp_path_factory.mktemp("uploads"), "greedy", "random")
    with served(league, "--max-upload", f"{LIMIT}B") as server:
        yield server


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
    assert find_entry(league, "random").current.digest == done["digest"] != before[1].current.digest
    assert find_entry(league, "greedy") == before[0]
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
    before, token = find_entry(server.league, "greedy"), invite(server.league, "greedy")
    done = server.verdict(token, server.upload(token, body, filename=filename))
    assert (done["outcome"], done["receipt"]) == ("refused", None)
    assert why in done["problem"]
    assert str(server.league.folder) not in done["problem"]
    assert find_entry(server.league, "greedy") == before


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

    monkeypatch.setattr(entrants, "SECONDS_OF_SILENCE", 0.01)
    with pytest.raises(TimeoutError):
        asyncio.run(entrants._stream(SimpleNamespace(stream=stream), tmp_path / "bot", LIMIT))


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


def test_an_upload_is_dropped_with_the_token_that_sent_it(server):
    with server.league.locks.night():
        upload = server.upload(invite(server.league, "robbed"), PRINTING_BOT)
        token = invite(server.league, "robbed")
    assert "revoked" in server.verdict(token, upload)["problem"]
    assert find_entry(server.league, "robbed") is None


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


def test_no_check_runs_during_a_night_and_no_night_starts_during_a_check(tmp_path, monkeypatch):
    league, inbox = make_league(tmp_path / "league"), Inbox(tmp_path / "inbox")
    invite(league, "a")
    with inbox.receiving(find_invite(league, "a"), Purpose.CHECK, "bot.py") as upload:
        inbox.file_of(upload).touch()
    checker, started, check_path = (
        checking.Checker(league, inbox, Isolation()),
        threading.Event(),
        checking.check_path,
    )
    with league.locks.night():
        checker.check_waiting()
    assert inbox.waiting() == [upload]

    def start_a_night():
        with league.locks.night():
            started.set()

    def check_while_a_night_knocks(*arguments):
        threading.Thread(target=start_a_night).start()
        assert not started.wait(0.3)
        return check_path(*arguments)

    monkeypatch.setattr(checking, "check_path", check_while_a_night_knocks)
    checker.check_waiting()
    assert [(each.stage, each.outcome) for each in inbox.uploads_of("a")] == [(Stage.DONE, "refused")]
    assert started.wait(60)


@pytest.mark.parametrize("purpose", Purpose)
def test_no_upload_is_run_on_a_host_whose_sandbox_fails_its_trial(purpose, tmp_path, monkeypatch):
    league, inbox = make_league(tmp_path / "league"), Inbox(tmp_path / "inbox")
    invite(league, "a")

    def outcome():
        with inbox.receiving(find_invite(league, "a"), purpose, "bot.py") as upload:
            inbox.file_of(upload).write_text("print('no bot')")
        checking.Checker(league, inbox, Isolation()).check_waiting()
        return inbox.uploads_of("a")[0]

    assert outcome().check.failure.output == "no bot\n"
    monkeypatch.setattr(doctor, "run_attempts", lambda sandbox: {"reading": {"read a private file": True}})
    refused = outcome()
    assert (refused.outcome, refused.check) == ("unchecked", None)
