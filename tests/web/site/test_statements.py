"""What the pages say after a disqualification, a rename or damage, and where a wrong address leads."""

import html
import re
from urllib.parse import urljoin

import pytest

from referee.api import GameFilter, InputError, find_games, night_table, rename, submit, verify
from referee.durak import STOP
from referee.web.site import addresses
from referee.web.site.writing import write_site
from tests.command import referee
from tests.records.staging import Scripted, league_of, play, rule
from tests.web.serving import hosted, served

SHORT = "series.points=1"
SERIES = "round-robin-1-1"


def page_of(league, address):
    return (write_site(league, league.folder.parent / "site").front_page.parent / address).read_text()


def text_of(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page)).split())


def test_only_the_disqualified_bot_is_struck_out(tmp_path):
    league = league_of(tmp_path, ("ann", "bob"))
    night = play(league, players={"ann": Scripted({1: STOP}), "bob": Scripted({1: STOP})}).name
    assert {game.winner for game in find_games(league, GameFilter())} == {"ann", "bob"}
    rule(league, "disqualify", bot="ann")
    page = page_of(league, addresses.series(night, SERIES))
    assert set(re.findall('class="disqualified">([^<]*)', page)) == {"ann"}


@pytest.mark.parametrize("players", [2, 3])
def test_a_disqualified_bots_bye_is_still_shown(tmp_path, players):
    league = league_of(tmp_path, "abcde"[: players + 1])
    night = play(league, SHORT, "format=swiss", "rounds=1", f"players={players}").name
    (resting,) = (row.bot for row in night_table(league).standings if row.byes)
    rule(league, "disqualify", bot=resting)
    text = text_of(page_of(league, addresses.night(night)))
    assert (text.count("has a bye"), f"{resting} has a bye, lost by disqualification" in text) == (1, True)


def test_a_bots_page_says_which_of_its_forfeits_the_season_leaves_out(tmp_path):
    league = league_of(tmp_path, ("ann", "bob"))
    always = dict.fromkeys(range(1, 99), STOP)
    play(league, SHORT, players={"ann": Scripted(always)})
    assert "table counts" not in page_of(league, addresses.bot("ann"))
    play(league, SHORT, "counts=false", players={"ann": Scripted(always)})
    (tmp_path / "yardstick.py").write_text("print()")
    submit(league, tmp_path / "yardstick.py", house=True, check=False)
    play(league, players={"ann": Scripted(always)})
    text = text_of(page_of(league, addresses.bot("ann")))
    assert (
        "The season's table counts 3 of its 6 forfeits. It leaves out 2 in games with a house bot. "
        "It leaves out 1 from nights that it does not count."
    ) in text
    assert "against yardstick house bot" in text
    report = ("report", "ann", "--league", league.folder)
    assert "2 in games with a house bot" in referee(*report).stdout
    assert "ann,total,,house_forfeits,2" in referee(*report, "--csv").stdout
    play(league, SHORT, players={"yardstick": Scripted(always)})
    text = text_of(page_of(league, addresses.bot("yardstick")))
    assert ("2 forfeits" in text, "table counts" in text) == (True, False)  # it is in no table


def test_a_former_name_is_tied_to_todays(tmp_path):
    league = league_of(tmp_path, ("ann", "bob"))
    night = play(league, SHORT, players={"bob": Scripted({1: STOP})}).name
    rename(league, "ann", "ace")
    front = text_of(page_of(league, "index.html"))
    assert front.count("ann now ace") == len(re.findall(r"\bann\b", front)) == 2
    assert "ann is now ace." in text_of(page_of(league, addresses.series(night, SERIES)))
    assert not re.search(r"\bann\b", text_of(page_of(league, "projector.html")))


def test_groups_are_shown_wherever_ratings_are(tmp_path):
    league = league_of(tmp_path, ("ann", "bob", "cat", "dan"))
    night = play(league, SHORT, "format=swiss", "rounds=1").name
    for address in (addresses.night(night), addresses.season("main")):
        plot = text_of(page_of(league, address).partition('class="error-bars"')[2])
        for bot, rating in night_table(league).ratings.items():
            assert re.search(f"{bot}( ≈)? group {rating.group}", plot)
    assert text_of(page_of(league, "index.html")).count("group 2") == 4
    play(league, SHORT)
    assert "group" not in text_of(page_of(league, "index.html"))


def test_the_projector_parts_only_a_name_that_two_boxes_cannot_garble(tmp_path):
    tails = {"ivan_v17": "_v17", "Иван Петров": "тров"}
    tails |= dict.fromkeys(("محمد Bot v2", "בוט של דני", "Team 🇳🇱🇺🇦🇫🇷", "x\u0301 v2", "टीम बॉट"), "")
    league = league_of(tmp_path, tails)
    play(league, SHORT, "format=knockout")
    boxes = re.findall('<span dir="auto">([^<]*)</span><span>([^<]*)<', page_of(league, "projector.html"))
    assert {head + tail: tail for head, tail in boxes} == tails


def test_the_projectors_columns_have_rows_of_one_height(tmp_path):
    league = league_of(tmp_path, [f"bot{number}" for number in range(15)])
    play(league, SHORT, "format=swiss", "rounds=1")
    columns = page_of(league, "projector.html").split('class="heads"')[1:]
    assert [column.count('class="rung"') for column in columns] == [8, 8]


def edit(replay):
    replay.write_bytes(replay.read_bytes().replace(b'"ann"', b'"eve"'))


@pytest.mark.parametrize("damage", [edit, lambda replay: replay.unlink()], ids=["edited", "missing"])
def test_no_page_links_to_a_replay_or_zip_that_was_not_written(tmp_path, damage):
    league = league_of(tmp_path, ("ann", "bob"))
    night = play(league, players={"ann": Scripted({1: STOP})})
    damage(night / SERIES / "game-1.jsonl")
    site = write_site(league, tmp_path / "site").front_page.parent
    for page in site.rglob("*.html"):
        for target, query in re.findall(r'href="([^"#?]+)(?:\?([^"#]*))?', page.read_text()):
            assert (site / f"nights/{query}.js" if query else page.parent / target).is_file(), (page, target)
    assert "has no zip, because" in (site / addresses.night(night.name)).read_text()
    with hosted(site) as url, pytest.raises(InputError, match="may be missing or damaged"):
        verify([url])


def test_the_server_says_why_it_withholds_a_replay_or_a_zip(tmp_path):
    league = league_of(tmp_path, ("ann", "bob"))
    night = play(league)
    game, replay = f"nights/{night.name}/{SERIES}/game-1", night / SERIES / "game-1.jsonl"
    sound = replay.read_bytes()
    edit(replay)
    with served(league) as server:
        for answer in (server.ask(f"{game}.js?1"), server.ask(f"{game}.jsonl")):
            assert (answer.status, answer.headers.get_content_type()) == (409, "text/plain")
            assert answer.body == b"This replay fails its seal: the content is not what was sealed."
        assert str(replay) in server.log()
        zipped = server.ask(addresses.archive(night.name))
        assert (zipped.status, b"missing or damaged" in zipped.body) == (409, True)
        assert str(tmp_path).encode() not in zipped.body
        replay.unlink()
        assert b".zip" not in server.ask(addresses.night(night.name)).body
        replay.write_bytes(sound)
        assert {server.ask(each).status for each in (f"{game}.js", addresses.archive(night.name))} == {200}


def test_a_wrong_address_has_a_way_home_from_any_depth(tmp_path):
    top = "https://league.example/under/a/proxy/"
    with served(league_of(tmp_path, ())) as server:
        for address in (
            "nope",
            "nope/",
            "bots/x.html",
            "a/b/c/d/e/f.png",
            "a%2Fb/c",
            "a//b",
            "nights/1/1.zip",
        ):
            answer = server.ask(address)
            assert (answer.status, answer.headers.get_content_type()) == (404, "text/html")
            (home,) = re.findall(r'class="action" href="([^"]*)"', answer.body.decode())
            assert urljoin(top + address.replace("//", "/x/"), home) == f"{top}index.html"
        assert "nothing at this address" in server.ask("api/v1/nope").json["error"]
