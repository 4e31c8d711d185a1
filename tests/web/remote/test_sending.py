import json
import os
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from referee.api import HostError, InputError, list_entries, verify
from referee.league.entrants.upload_report import Purpose
from referee.web.remote.connection import Connection
from tests.command import referee, referee_json
from tests.league.staging import make_league
from tests.organiser import invite
from tests.web.leagues import printing_bot
from tests.web.serving import served

# As an entrant has it: no extra, and nothing that Windows lacks.
BARE = "import sys\nfor name in ('fastapi', 'uvicorn', 'fcntl', 'resource'): sys.modules[name] = None"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(make_league(tmp_path_factory.mktemp("remote")), "--max-upload", "50kB") as server:
        yield server


@contextmanager
def decoy(status, headers=(), body=b"", on_upload=lambda upload: None):
    """A server that is no league. It keeps each request's Authorization header, and answers no upload."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers["Authorization"])
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(body)

        def do_POST(self):
            on_upload(self.rfile)

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}", seen
        finally:
            listener.shutdown()


def digests_in(league):
    return {entry.entrant.name: entry.entrant.digest for entry in list_entries(league)}


def bot_in(receipt):
    return json.loads(receipt.read_text())["bot"]


def test_a_folder_is_entered_with_a_signed_receipt_and_sending_it_again_changes_nothing(server, tmp_path):
    printing_bot(tmp_path)
    (tmp_path / "bot.toml").write_text('name = "someone else"\nrun = "python3 printer.py"\n')
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git" / "history").write_bytes(os.urandom(100_000))
    options = {"cwd": tmp_path, "env": {"REFEREE_TOKEN": invite(server.league, "ada")}, "prelude": BARE}
    done = referee("submit", ".", "--to", f"{server.url}enter.html", **options)
    assert (done.returncode, "Entered ada" in done.stdout) == (0, True), done.stderr
    (again,) = referee_json("submit", ".", "--to", server.url, **options)["submissions"]
    receipt = tmp_path / again["receipt"]
    assert again["outcome"] == "unchanged"
    assert verify([receipt], key=server.league.vault.fingerprint()).ok
    assert bot_in(receipt) == {"name": "ada", "digest": digests_in(server.league)["ada"]}
    receipt.unlink()
    assert again["digest"] == server.league.store.add(tmp_path).digest


def test_a_second_receipt_for_one_version_is_saved_beside_the_first(server, tmp_path):
    bot = tmp_path / "bot"
    bot.mkdir()
    printing_bot(bot)
    (bot / "bot.toml").write_text('run = "python3 printer.py"\n')

    def receipt_of(name):
        sent = ("submit", ".", "--to", server.url, "--token", invite(server.league, name))
        return bot / referee_json(*sent, cwd=bot)["submissions"][0]["receipt"]

    first, second, again = map(receipt_of, ("eve", "fay", "fay"))
    assert (second.stem, again) == (f"{first.stem}-2", second)
    assert [bot_in(path)["name"] for path in (first, second)] == ["eve", "fay"]


def test_a_remote_check_shows_the_evidence_and_enters_nothing(server, tmp_path):
    (tmp_path / "bot.py").write_text("print('\\x1b[2J famous last words')")
    token = invite(server.league, "boris")
    done = referee("check", "bot.py", "--to", server.url, "--token", token, cwd=tmp_path, prelude=BARE)
    assert (done.returncode, "\\x1b[2J famous last words" in done.stdout) == (1, True), done.stderr
    assert "boris" not in digests_in(server.league)


@pytest.mark.parametrize("command", ["submit", "check"])
def test_a_refusal_names_the_folder_that_was_given_and_not_its_archive(server, tmp_path, command):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "bot.toml").write_text('name = "mine"\nrun = "no-such-lisp bot.lisp"\n')
    done = referee(
        command, "mine", "--to", server.url, "--token", invite(server.league, "dora"), cwd=tmp_path
    )
    said = done.stdout + done.stderr
    assert (done.returncode, "mine: " in said, ".tar.gz" in said) == (1, True, False), said


def test_a_bot_that_is_too_large_is_refused_before_it_is_sent(server, tmp_path):
    (tmp_path / "bot.py").write_bytes(b"#" * 50_001)
    done = referee(
        "submit", tmp_path / "bot.py", "--to", server.url, "--token", invite(server.league, "vera")
    )
    assert (done.returncode, "the league's limit is" in done.stderr) == (1, True), done.stderr


def test_an_unknown_token_is_named_as_the_cause(server):
    done = referee("submit", "greedy", "--to", server.url, "--token", "durak_0")
    assert (done.returncode, "does not know that token" in done.stderr) == (2, True), done.stderr


def test_a_token_follows_no_redirect():
    with (
        decoy(200) as (target, at_target),
        decoy(307, [("Location", f"{target}/api/v1/me")]) as (url, at_first),
    ):
        with pytest.raises(InputError, match=f'redirects to "{target}"'):
            Connection(url, "durak_1").account()
        assert (at_first, at_target) == (["Bearer durak_1"], [])
        with pytest.raises(InputError, match="does not answer as a league does"):
            Connection(target, "durak_1").account()
        assert at_target == ["Bearer durak_1"]


@pytest.mark.parametrize(("padding", "message"), [(3 * 2**20, "^Go away$"), (4 * 2**20, "not as a league")])
def test_an_answer_is_read_only_up_to_a_limit(padding, message):
    with (
        decoy(400, body=b" " * padding + b'{"error": "Go away"}') as (url, _),
        pytest.raises(InputError, match=message),
    ):
        Connection(url, "durak_1").account()


def test_a_server_that_hangs_up_on_an_upload_may_have_been_stopped(tmp_path):
    (tmp_path / "bot.py").write_text("#")
    with decoy(200) as (url, _), pytest.raises(HostError, match=r"may have been stopped\. Send it again"):
        Connection(url, "durak_1").send(tmp_path / "bot.py", Purpose.SUBMIT)


def test_a_file_that_shrinks_while_it_is_sent_is_named_as_the_cause(tmp_path):
    (file := tmp_path / "bot.zip").touch()
    os.truncate(file, 256 * 2**20)  # more than the sockets hold

    def empty_it(upload):
        os.truncate(file, 0)
        upload.read()

    with decoy(200, on_upload=empty_it) as (url, _), pytest.raises(InputError, match="changed while"):
        Connection(url, "durak_1").send(file, Purpose.SUBMIT)


def test_a_proxy_without_its_league_is_the_fault_of_the_host():
    with decoy(502) as (url, _), pytest.raises(HostError, match="status 502"):
        Connection(url, "durak_1").account()


@pytest.mark.parametrize(
    "url", ["", "league.example", "file:///tmp", "http://", "http://a:b", "http://a@b", "http://["]
)
def test_an_address_must_be_whole(url):
    with pytest.raises(InputError, match="with https:// in front"):
        Connection(url, "durak_1")


@pytest.mark.parametrize("token", [None, " ", "durak_1\r\nHost: x", "дурак"])
def test_a_token_must_look_like_one(token):
    with pytest.raises(InputError, match="token"):
        Connection("https://league.example", token)


def test_serve_names_its_missing_extra():
    done = referee("serve", prelude="import sys; sys.modules['fastapi'] = None")
    assert (done.returncode, "pip install '.[serve]'" in done.stderr) == (2, True)
