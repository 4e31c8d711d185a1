import asyncio
import gzip

import pytest

from referee.api import abandon_night, withdraw
from referee.web.server import pages
from referee.web.site.contents import Item
from tests.command import referee
from tests.organiser import invite, publish, revoke
from tests.processes import wait_until
from tests.web.games import MARKUP
from tests.web.leagues import PRINTED, SERIES, copy_of
from tests.web.serving import served


@pytest.fixture(scope="module")
def server(past, tmp_path_factory):
    with served(copy_of(past, tmp_path_factory.mktemp("served"))) as server:
        yield server


def test_the_server_has_all_that_the_static_site_has_under_a_strict_policy(server, tmp_path):
    files = [path for path in publish(server.league, tmp_path).rglob("[!.]*") if path.is_file()]
    assert tmp_path / "index.html" in files
    for address in (path.relative_to(tmp_path).as_posix() for path in files):
        answer = server.ask(address)
        assert answer.status == 200, address
        policy = answer.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'; script-src 'self'; style-src 'self';")
        assert answer.headers["X-Content-Type-Options"] == "nosniff"


def test_of_the_files_of_the_league_only_records_and_published_replays_can_be_reached(server):
    folder = server.league.folder
    files = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    files = [name for name in files if not name.startswith("bots/cache/")]
    first, second = (f"nights/{path.name}" for path in server.league.night_folders())
    assert {name for name in files if server.ask(name).status == 200} == {
        f"{first}/night.json",
        f"{first}/ruling-1.json",
        f"{first}/{SERIES}/game-1.jsonl",
        f"{second}/{SERIES}/game-1.jsonl",
    }
    for way in ("../", "assets/../", f"{first}/../../", f"{first}/{SERIES}/..%2F..%2F..%2F", f"{folder}/"):
        assert server.ask(f"{way}private/next.secret").status == 404


def test_an_unchanged_page_is_not_sent_again_and_a_new_one_is_packed(server):
    first = server.ask("", headers={"Accept-Encoding": "gzip"})
    assert gzip.decompress(first.body) == server.ask("index.html").body
    again = server.ask("", headers={"If-None-Match": first.headers["ETag"]})
    assert (again.status, again.body) == (304, b"")


def test_the_standings_come_as_json_too(server):
    standings = server.ask("api/v1/standings").json
    assert (standings["format"], standings["latest"]["night"]["status"]) == (1, "unfinished")
    assert [row["bot"] for row in standings["season"]["standings"]] == ["printer", MARKUP]


def test_a_token_reads_the_output_of_its_own_bot_and_of_no_other(server):
    own, rival, outsider = (invite(server.league, name) for name in ("PRINTER", MARKUP, "outsider"))
    logs = server.ask("api/v1/logs", own).json["logs"]
    assert [log["opponent"] for log in logs] == [MARKUP] * 2
    assert {(log["winner"], log["page"]) for log in logs} == {
        ("printer", f"game.html?{log['path']}") for log in logs
    }
    latest_first = reversed(server.league.night_folders())
    assert [log["path"] for log in logs] == [f"{night.name}/{SERIES}/game-1" for night in latest_first]
    path = f"api/v1/logs/{logs[0]['path']}"
    assert PRINTED in server.ask(path, own).body
    assert server.ask(path, own).headers["Content-Type"].startswith("text/plain")
    assert PRINTED not in server.ask(path, rival).body
    assert [server.ask(path, token).status for token in (outsider, None, "durak_0")] == [404, 401, 401]
    revoke(server.league, "printer")
    assert server.ask(path, own).status == 401


def test_a_second_server_and_a_port_in_use_are_refused_in_words(server, league):
    twin = referee("serve", "--port", 0, "--league", server.league.folder)
    assert (twin.returncode, "Another `referee serve`" in twin.stderr) == (2, True)
    clash = referee("serve", "--port", server.port, "--league", league.folder)
    assert (clash.returncode, "Choose another --host or --port" in clash.stderr) == (2, True)


def test_all_from_a_void_deal_waits_for_the_end_of_its_night_and_bad_settings_blank_no_page(league):
    series = f"{league.night_folder().name}/{SERIES}"
    token = invite(league, "printer")
    held_back = [
        f"nights/{series}/game-2{again}.{kind}" for again in ("", "-attempt-2") for kind in ("js", "jsonl")
    ]
    held_back.append(f"api/v1/logs/{series}/game-2-attempt-2")
    with served(league) as server:
        assert {server.ask(address, token).status for address in held_back} == {404}
        assert b"Held back" in server.ask(f"nights/{series}/").body
        abandon_night(league)
        wait_until(lambda: b"abandoned" in server.ask("").body)
        assert {server.ask(address, token).status for address in held_back} == {200}

        (league.folder / "league.toml").write_text("[clock]\nbank = 5\n")
        wait_until(lambda: server.ask("").status == 200 and "has no unit" in server.log())
        assert server.ask("projector.html").status == 200
        assert server.ask("api/v1/me", token).status == 200
        (league.private_folder / "entrants.db").write_text("damaged")
        failed = server.ask("api/v1/me", "durak_0")
        assert (failed.status, str(league.folder) in failed.json["error"]) == (500, False)


def test_a_page_is_made_once_for_each_change_however_many_ask(league, monkeypatch):
    monkeypatch.setattr(pages, "SECONDS_BETWEEN_LOOKS", 0)
    made = []

    def find(contents):
        return Item(lambda: made.append(contents.view) or f"view {len(made)}")

    async def watch():
        cache = pages.PageCache(league)
        for _ in range(3):
            await asyncio.gather(*(cache.get("page", find) for _ in range(100)))
        assert len(made) == 1
        withdraw(league, "printer")
        await asyncio.gather(*(cache.get("page", find) for _ in range(100)))
        assert (await cache.get("page", find)).plain == b"view 2"

    asyncio.run(watch())
    before, after = made
    assert after.nights == before.nights  # the same objects, so nothing about them is read again
    assert after.season is before.season


def test_the_pages_that_nobody_has_asked_for_longest_are_forgotten(past, monkeypatch):
    monkeypatch.setattr(pages, "_MOST_BYTES_KEPT", 2500)
    made = []

    async def browse():
        cache = pages.PageCache(past)
        for key in "abacab":
            await cache.get(key, lambda _, key=key: Item(lambda: made.append(key) or key * 1000))

    asyncio.run(browse())
    assert "".join(made) == "abcb"
