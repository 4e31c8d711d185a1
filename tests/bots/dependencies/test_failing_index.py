"""Whatever is wrong with the package index is the host's fault, and no message gives its login away."""

import contextlib
import io
import socket

import pytest

from referee.api import HostError, Isolation, RefusalError
from referee.bots.dependencies import wheels
from referee.bots.policy import DependencyPolicy
from referee.league.host import examine_host
from tests.bots.dependencies.index import LOGIN, TOKEN
from tests.bots.submitting import MANIFEST, folder_of, refusal


def needing(folder, requirements="cards"):
    return folder_of(folder / "mine", {"bot.toml": MANIFEST, "bot.py": "", "requirements.txt": requirements})


def gives_nothing_away(message):
    return "hunter2" not in message and TOKEN not in message


def test_the_organisers_login_fetches_pages_and_wheels(store, server, tmp_path):
    assert store.add(needing(tmp_path)).lock


def test_an_entrant_names_the_leagues_index_without_its_login(store, server, index, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    bot = needing(tmp_path, f"--extra-index-url {server.url.replace(f'{LOGIN}@', '')}\ncards")
    assert store.add(bot, DependencyPolicy(indexes=(server.url,))).lock


@pytest.mark.parametrize("what", ["/", ".whl"], ids=["page", "wheel"])
@pytest.mark.parametrize("status", [200, 401, 403, 429, 503])
def test_a_wrong_answer_is_the_hosts_fault(store, server, tmp_path, what, status):
    server.failures[what] = status
    with pytest.raises(HostError, match="login" if status in (401, 403) else "index") as error:
        store.add(needing(tmp_path))
    assert gives_nothing_away(str(error.value))


@pytest.mark.parametrize(
    ("sent", "error", "cause"),
    [
        (b"HTTP/1.0 503 Busy\r\n\r\n", HostError, "its index answers with status 503"),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\nPK", HostError, "broke off"),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 5001\r\n\r\n", RefusalError, "the league's limit"),
        (b"HTTP/1.0 200 OK\r\n\r\n" + bytes(5001), RefusalError, "the league's limit"),
    ],
    ids=["status", "cut short", "promises too much", "sends too much"],
)
def test_a_wheel_that_the_resolver_could_read_may_still_fail(store, server, tmp_path, sent, error, cause):
    def answer(request):
        if request.headers["User-Agent"].startswith("durak-referee/"):
            request.wfile.write(sent)
            request.wfile = io.BytesIO()  # for the usual answer

    policy, usual, server.on_request = DependencyPolicy(max_size=5000), server.on_request, answer
    with pytest.raises(error, match=cause) as raised:
        store.add(needing(tmp_path), policy)
    assert gives_nothing_away(str(raised.value))
    server.on_request = usual
    assert store.add(needing(tmp_path), policy).lock


def test_a_missing_package_is_still_the_entrants_to_mend(store, server, tmp_path):
    message = refusal(store, needing(tmp_path, "absent"))
    assert "absent" in message
    assert gives_nothing_away(message)


@pytest.mark.usefixtures("index")
@pytest.mark.parametrize("cause", ["cannot be reached", "did not answer"])
def test_an_index_that_is_down_or_hangs_is_the_hosts_fault(store, tmp_path, monkeypatch, cause):
    with contextlib.closing(socket.socket()) as deaf:
        deaf.bind(("127.0.0.1", 0))
        if cause == "did not answer":
            deaf.listen()
            monkeypatch.setattr(wheels, "_TIMEOUT_SECONDS", 0.2)
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://{LOGIN}@127.0.0.1:{deaf.getsockname()[1]}/{TOKEN}")
        with pytest.raises(HostError, match=cause) as error:
            store.add(needing(tmp_path))
    assert gives_nothing_away(str(error.value))


def test_the_doctor_tries_the_leagues_index(server, tmp_path):
    def warnings(url):
        (tmp_path / "league.toml").write_text(f'[dependencies]\nindexes = ["{url}"]')
        return " ".join(examine_host(tmp_path, Isolation()).warnings)

    assert "login" not in warnings(server.url)
    server.failures["/"] = 401
    assert "refuses the organiser's login" in warnings(server.url)


def test_the_doctor_tells_of_a_login_that_cannot_be_moved(server, tmp_path):
    (tmp_path / "league.toml").write_text(f'[dependencies]\nindexes = ["{server.url}"]')
    (tmp_path / "league.toml").chmod(0o444)
    warnings = " ".join(examine_host(tmp_path, Isolation()).warnings)
    assert ("holds a login" in warnings, "No bot with dependencies" in warnings) == (True, False)
    assert gives_nothing_away(warnings)
