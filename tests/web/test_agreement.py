"""The terminal, JSON, the API, the live site, the static site and the viewer tell the same of one league."""

import html
import re
import shlex
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from referee.api import abandon_night
from referee.scoring.clock import Timing
from referee.web.site import addresses
from referee.web.site.contents import Contents
from referee.web.site.views import LeagueView
from tests.command import CHECKOUT, referee, referee_json
from tests.league.staging import stop_after
from tests.organiser import invite, publish
from tests.processes import wait_until
from tests.records.staging import Scripted, league_of, play, rule
from tests.web.serving import served

NAMES = [f"cs101-student-0{number}" for number in range(1, 6)]
SLOW = NAMES[-1]
SHORT = "series.points=1"


def eventful_league(folder, before_rulings=lambda league: None):
    """Nights 1 to 5: Swiss and knockout with byes, round robin, practice, abandoned. One bot times out."""
    league = league_of(folder, NAMES)
    settings = league.folder / "league.toml"
    settings.write_text("[season]\nbest_nights = 2\n")
    too_slow = Scripted({1: Timing(wall_us=99_000_000, cpu_us=99_000_000, host_us=0)})
    play(league, SHORT, "night.format=swiss", "night.rounds=2", players={SLOW: too_slow})
    play(league, SHORT, "night.format=knockout")
    play(league, SHORT)
    play(league, SHORT, "night.format=knockout", practice=True)
    with pytest.raises(KeyboardInterrupt):
        play(league, SHORT, on_progress=stop_after(1))
    abandon_night(league)
    before_rulings(league)

    def ask(*command):
        return referee_json(*command, "--league", league.folder)

    champion = ask("standings", "--night", 2)["standings"][0]["bot"]
    rule(league, "disqualify", "2", bot=champion)
    first, second, *_ = ask("games", "--night", 3)["games"]
    loser = next(bot for bot in first["bots"] if bot != first["winner"])
    rule(league, "award", "3", series=first["series"], game=1, bot=loser)
    rule(league, "void", "3", series=second["series"], game=1)
    return league, champion


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    """Both sites have shown every page before the rulings, so a copy that is kept too long would be seen."""
    folder, tags = tmp_path_factory.mktemp("club"), {}
    site = folder / "site"
    with ExitStack() as stack:
        servers = []

        def look(league):
            publish(league, site)
            servers.append(stack.enter_context(served(league)))
            for path in (*site.rglob("*.html"), *site.rglob("rulings.js")):
                address = path.relative_to(site).as_posix()
                tags[address] = servers[0].ask(address).headers["ETag"], path.read_text()

        league, champion = eventful_league(folder, look)
        publish(league, site)
        nights = [night.name for night in league.night_folders()]
        yield SimpleNamespace(
            league=league,
            champion=champion,
            site=site,
            server=servers[0],
            before=tags,
            nights=nights,
            json=lambda *command: referee_json(*command, "--league", league.folder),
            terminal=lambda *command: referee(*command, "--league", league.folder).stdout,
            page=lambda address: (site / address).read_text(),
        )


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def main_of(page):
    return re.search(r"<main.*</main>|$", page, re.DOTALL)[0] or page


def test_the_live_site_keeps_nothing_from_before_a_ruling(club):
    changed = [address for address, (_, text) in club.before.items() if club.page(address) != text]
    assert {"index.html", "projector.html", addresses.bot(club.champion)} < set(changed)
    assert any(address.endswith("rulings.js") for address in changed)
    for address in changed:
        known, written = {"If-None-Match": club.before[address][0]}, main_of(club.page(address))
        wait_until(lambda: main_of(club.server.ask(address, headers=known).body.decode()) == written)  # noqa: B023


def test_every_place_has_the_same_standings_and_the_same_latest_night(club):
    def on_page(address):
        table = re.search(r'<table class="standings">.*?</table>', club.page(address), re.DOTALL)[0]
        return re.findall(r"(\d) (cs101\S+) (disqualified )?(\d) –(\d)", words(table))

    for night in [*club.nights, None]:
        command = ("standings", "--night", night) if night else ("standings",)
        rows = club.json(*command)["standings"]
        expected = [
            (
                str(r["place"]),
                r["bot"],
                "disqualified " * r["disqualified"],
                str(r["series_won"]),
                str(r["series_lost"]),
            )
            for r in rows
        ]
        printed = " ".join(re.sub(r"[()]", "", club.terminal(*command)).split())
        assert re.findall(r"(\d) (cs101\S+) (disqualified )?(\d)–(\d)", printed) == expected
        assert on_page(addresses.night(night) if night else "index.html") == expected

    latest = wait_until(
        lambda: (one := club.server.ask("api/v1/standings").json["latest"])["rulings"][1:] and one
    )
    assert latest["night"]["id"] == club.json("standings")["night"] == club.nights[2]
    assert [row["bot"] for row in latest["standings"]] == [row["bot"] for row in rows]
    assert re.findall(r'title="(cs101[^"]*)"', club.page("projector.html"))[:5] == [
        row["bot"] for row in rows
    ]
    assert "Night 3 after 2 rulings" in words(club.page("projector.html"))
    front = words(club.page("index.html"))
    assert (front.count("does not count"), "counts only its best 2 nights" in front) == (2, True)
    assert club.json("nights")["nights"][4]["leaders"] == []


def test_every_place_marks_the_same_games_as_ruled(club):
    games, listed, ruled = club.json("games")["games"], club.terminal("games", "--limit", 0), 0
    for game in games:
        replay = Path(game["replay"])
        is_ruled = game["reason"] != game["played_reason"] or bool(game["disqualified"])
        ruled += is_ruled
        (line,) = (line for line in listed.splitlines()[:-1] if line.endswith("/".join(replay.parts[-3:])))
        folder = f"nights/{game['night']}/{game['series']}"
        rows = club.page(f"{folder}/index.html").split("<tr>")
        (row,) = (row for row in rows if f'href="{replay.name}"' in row)
        assert f" {game['winner'] or 'nobody'} {game['reason'].replace('-', ' ')}" in words(row)
        assert f"{game['winner'] or '-'} {game['reason']}" in " ".join(line.split())
        marks = [
            "(ruling" in line or "disqualified" in line,
            'class="ruled"' in row,
            f'"{replay.stem}"' in club.page(f"{folder}/rulings.js"),
        ]
        assert marks == [is_ruled] * 3, game
        if is_ruled:
            assert "Overruled" in referee("replay", replay).stdout
    assert 4 <= ruled < len(games)


def test_a_disqualified_champion_is_marked_with_what_was_played(club):
    night, own = club.page(addresses.night(club.nights[1])), club.page(addresses.bot(club.champion))
    won = [game for game in club.json("games", "--night", 2)["games"] if game["winner"] == club.champion]
    for page in (night, own):
        assert page.count(f'<bdi class="disqualified">{club.champion}</bdi>') == len(won)
        assert len(re.findall(r"Disqualification; played (1–0|0–1)", page)) == len(won)
    assert "Night 2 disqualified" in words(own)
    assert "games count as they were played" in night


def test_a_ruling_names_both_bots_and_the_cross_table_has_the_score_as_played(club):
    game = next(game for game in club.json("games", "--night", 3)["games"] if game["reason"] == "awarded")
    told = f"{game['series']} ({' v '.join(game['bots'])}) is awarded to {game['winner']}"
    page = words(club.page(addresses.night(club.nights[2])))
    assert (told in page, told in club.terminal("standings"), "1–0 (0–1)" in page) == (True, True, True)


def test_each_bye_is_named(club):
    for night in club.nights[:2]:
        had = [row["bot"] for row in club.json("standings", "--night", night)["standings"] if row["byes"]]
        named = re.findall(r"(\S+) has a bye", words(club.page(addresses.night(night))))
        if night == club.nights[1]:  # a disqualified bot keeps its place in the bracket, and loses its bye
            named = [bot for bot in named if bot != club.champion]
        assert sorted(named) == sorted(had) != []


def test_a_timeout_is_the_slowest_move_and_nights_that_do_not_count_are_marked(club):
    report, page = club.json("report", SLOW), words(club.page(addresses.bot(SLOW)))
    assert (report["slowest_move_us"], report["slowest_move_timed_out"]) == (99_000_000, True)
    assert (", a timeout" in club.terminal("report", SLOW), "slowest move, a timeout" in page) == (True, True)
    assert club.nights[3] in report["nights_for_nothing"]
    assert all(mark in page for mark in ("Night 4 practice", "Night 5 abandoned", "not played"))
    unplayed = words(club.page(addresses.series(club.nights[4], "round-robin-5-1")))
    assert ("Not played: the night was abandoned" in unplayed, "yet" in unplayed) == (True, False)


def test_each_command_that_a_page_prints_works(club, tmp_path, monkeypatch):
    """A word in capitals is for the reader to fill in, as the page says."""
    night = club.nights[2]
    pages = ["index.html", "league.html", "enter.html", "organiser.html", "game.html", addresses.night(night)]
    (tmp_path / "bot.py").write_text("from referee.sdk import serve\nserve(lambda r: r.legal_moves[0])\n")
    filled = {
        "RECEIPT": min(club.league.receipts.folder.iterdir()),  # from before night 1
        "FILE": next(club.site.rglob("game-1.jsonl")),
        "BOT": "bot.py",
        "URL": club.server.url,
    }
    monkeypatch.setenv("REFEREE_TOKEN", invite(club.league, "newcomer"))
    ran = []
    for address in pages:
        page = club.server.ask(address).body.decode()
        for link in re.findall(r'href="([^"]*\.zip)"', page):
            (tmp_path / Path(link).name).write_bytes(club.server.ask(link.removeprefix("../../")).body)
        for command in re.findall(r"<code[^>]*>referee (\w+ [^<]*)</code>", page):
            given = filled | {"ADDRESS": club.server.url + address}
            where = club.league.folder.parent if "invite" in command else tmp_path  # on the league's machine
            done = referee(*(given.get(word, word) for word in shlex.split(command)), cwd=where)
            assert done.returncode == 0, (command, done.stdout, done.stderr)
            ran.append(command.split()[0])
    templates = (CHECKOUT / "referee/web/templates").rglob("*.html")
    assert (
        len(ran)
        == sum(len(re.findall(r"<code[^>]*>referee \w+ ", one.read_text())) for one in templates)
        >= 5
    )


def test_a_night_that_has_stopped_says_so_and_a_fault_in_the_settings_is_told_of(tmp_path):
    league = league_of(tmp_path)
    settings = league.folder / "league.toml"
    with pytest.raises(KeyboardInterrupt):
        play(league, on_progress=stop_after(1))
    with league.database() as db:
        db.execute("UPDATE series SET status = 'playing'")  # as a kill leaves it
    with served(league) as server:
        page = server.ask(addresses.night(league.night_folder().name)).body.decode()
        assert ("Night 1 stopped" in words(page), "playing" in page) == (True, False)
        assert b'id="stale" role="status" hidden' in server.ask("projector.html").body

        settings.write_text("[clock]\nbank = 5\n")
        abandon_night(league)
        page = wait_until(lambda: b"abandoned" in (body := server.ask("projector.html").body) and body)
        assert b'id="stale" role="status">' in page
        assert server.ask("api/v1/standings").json["stale"]
        assert server.ask(addresses.season("main")).status == 200


def test_a_view_does_not_read_the_settings_again_when_a_page_is_made(tmp_path):
    league = league_of(tmp_path)
    contents = Contents(LeagueView(league), live=True)
    (league.folder / "league.toml").write_text('[season]\nname = "spring"\n')
    assert b"Season" in contents.find(addresses.season("main")).content()
