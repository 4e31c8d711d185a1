"""A login reaches its own index, and nothing else."""

import os
from contextlib import suppress
from pathlib import Path

import pytest

from referee.api import HostError, League
from referee.bots.dependencies.logins import authorization, index_variables
from referee.bots.policy import DependencyPolicy
from tests.bots.dependencies.index import Index, serving
from tests.bots.submitting import folder_of
from tests.command import referee
from tests.league.staging import make_league
from tests.processes import descendants

FILES = {
    "bot.toml": 'build = "sh -c \'env > built-with\'"\nrun = "python3 bot.py"\ndependencies = ["cards"]',
    "bot.py": "import cards, os; print(os.environ)",
}


def with_logins(folder, text, *indexes):
    (folder / "logins").write_text(text)
    return DependencyPolicy(indexes, logins_file=folder / "logins")


@pytest.mark.parametrize("where", ["league.toml", "UV_DEFAULT_INDEX", "PIP_INDEX_URL"])
def test_a_login_is_on_no_command_line_and_in_no_file_but_its_own(server, tmp_path, monkeypatch, where):
    command_lines = []

    def look(_request):
        for pid in descendants(os.getpid()):
            with suppress(OSError):
                command_lines.append(Path(f"/proc/{pid}/cmdline").read_bytes())

    server.on_request = look
    league = make_league(tmp_path / "league", "random", points=1)
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    if where == "league.toml":
        with (league.folder / where).open("a") as file:
            file.write(f'[dependencies]\nindexes = ["{server.url}"]\n')
    variables = {where: server.url} if where.isupper() else {"UV_DEFAULT_INDEX": Index(tmp_path / "none").url}
    runs = [referee("submit", folder_of(tmp_path / "mine", FILES), "--no-check", cwd=tmp_path, env=variables)]
    if plays := where == "UV_DEFAULT_INDEX":
        runs += [referee("night", cwd=tmp_path, env=variables), referee("site", "site", cwd=tmp_path)]

    assert {run.returncode for run in runs} == {0}
    assert any(b"pip\0compile" in line for line in command_lines)
    assert b"hunter2" not in b"".join(command_lines) + repr(runs).encode()
    written = {
        path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and not path.is_symlink()
    }
    environments = {path.suffix for path, data in written.items() if b"PYTHONHASHSEED" in data}
    assert environments == ({"", ".log"} if plays else {""})  # the build's, and the bot's
    holders = [path.name for path, data in written.items() if b"hunter2" in data]
    assert holders == (["index-logins"] if where == "league.toml" else [])


def test_a_password_is_taken_as_it_was_pasted(store, index, tmp_path):
    with serving(index, login="me@example.org:a/b#c?d") as server:
        folder_of(
            tmp_path, {"league.toml": f'[dependencies]\nindexes = ["{server.url.replace("me@", "me%40")}"]'}
        )
        policy = League(tmp_path).settings().dependencies
        assert policy.indexes == (server.bare,)
        logins = []
        server.on_request = lambda request: logins.append(request.headers["Authorization"])
        assert store.add(folder_of(tmp_path / "mine", FILES), policy).lock
    assert set(logins) == {server.wanted}


@pytest.mark.parametrize("what", ["/", ".whl"], ids=["page", "wheel"])
def test_a_login_follows_no_redirect_to_another_host(store, server, index, tmp_path, what):
    with serving(index, "127.0.0.2", login=None) as other:
        logins = []
        other.on_request = lambda request: logins.append(request.headers["Authorization"])
        server.failures[what], server.elsewhere = 302, other.bare
        assert store.add(folder_of(tmp_path / "mine", FILES)).lock
    assert set(logins) == {None}


def test_a_login_for_the_loopback_is_given_to_no_proxy(store, server, index, tmp_path, monkeypatch):
    with serving(index, "127.0.0.2") as proxy:
        asked = []
        proxy.on_request = asked.append
        for name in ("http_proxy", "HTTP_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.2:{proxy.server_port}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert store.add(folder_of(tmp_path / "mine", FILES)).lock
    assert asked == []


@pytest.mark.usefixtures("index")
def test_a_login_is_not_sent_unencrypted_to_another_machine(tmp_path, monkeypatch):
    plain, secure = "http://me:hunter2@wheels.example/a", "https://me:hunter2@wheels.example/a"
    assert index_variables(DependencyPolicy((secure,)))["UV_INDEX"] == secure
    assert authorization("http://wheels.example/a/x.whl", DependencyPolicy((secure,))) is None
    assert "@" not in index_variables(with_logins(tmp_path, secure, "http://wheels.example/a"))["UV_INDEX"]
    for policy in (DependencyPolicy((plain,)), with_logins(tmp_path, plain, "http://wheels.example/a")):
        with pytest.raises(HostError, match=r'"http://wheels\.example" is not encrypted'):
            index_variables(policy)
    monkeypatch.setenv("UV_DEFAULT_INDEX", plain)
    with pytest.raises(HostError, match="is not encrypted"):
        index_variables(DependencyPolicy())


@pytest.mark.usefixtures("index")
def test_each_index_gets_the_nearest_login(tmp_path):
    indexes = [f"https://{rest}" for rest in ("x.example/1/simple", "x.example/12@Local/", "x.example.org/1")]
    policy = with_logins(tmp_path, "# ours\n\nhttps://a:1@x.example/1\n https://b:2@X.example \n", *indexes)
    assert index_variables(policy)["UV_INDEX"].split() == [
        "https://a:1@x.example/1/simple",
        "https://b:2@x.example/12@Local/",
        "https://x.example.org/1",
    ]
    assert authorization("https://x.example/1/files/x.whl", policy) == "Basic YTox"
    assert authorization("https://x.example/12@Local/x.whl", policy) == "Basic Yjoy"
    assert authorization("https://x.example:8443/1/files/x.whl", policy) is None


@pytest.mark.usefixtures("index")
@pytest.mark.parametrize("line", ["machine x.example password hunter2", "https://me:hunter2@[x.example"])
def test_a_mistake_in_the_logins_is_the_hosts_fault_and_is_not_shown(store, tmp_path, line):
    with pytest.raises(HostError, match="logins, line 2: write a login as") as raised:
        store.add(folder_of(tmp_path / "mine", FILES), with_logins(tmp_path, f"\n{line}"))
    assert "hunter2" not in str(raised.value)
