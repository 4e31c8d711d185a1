"""start.html and the starters."""

import html
import json
import re
import zipfile

import pytest

from referee.api import League
from referee.web.site.contents import Contents
from referee.web.site.views import LeagueView
from referee.web.site.writing import write_site
from tests.command import CHECKOUT, referee, referee_json
from tests.web.serving import served

FUEL = '[clock]\nmeter = "fuel"\n'

# Each stands in one of the manual's conditional lines, or in a section that not every league needs.
PHRASES = {
    "suit": "A card is beaten by a higher one of its suit",
    "higher": "A plain card is beaten by any higher rank",
    "any": "Any card beats any other",
    "limit": "may number at most 6",
    "pile": "The attacker may follow a take",
    "at once": "That is at once",
    "draw": "The bout is finished first",
    "stall": "A game can stall",
    "points": "The first to lead with 5 or more wins",
    "deals": "dealt by the last durak",
    "opens": "begins every game after the first",
    "exam": "Each is played on its own",
    "transfer": "may transfer: add a card",
    "transfer move": "transfer 9D",
    "seats": "seats lists every seat",
    "alone": "Each seat is a side",
    "teams": "Seats 0 and 2 play against 1 and 3",
    "first": "wins a game alone gets a point",
    "not last": "Every side but the durak",
}
PLAIN = {"suit", "at once", "first", "points", "deals", "opens"}
LARGER = PLAIN | {"seats", "alone", "stall"}


@pytest.fixture
def league(tmp_path):
    return League.create(tmp_path / "league")


def start_text(league, *settings, live=False):
    page = Contents(LeagueView(league, settings=league.settings(settings)), live=live).find("start.html")
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page.content().decode())).split())


@pytest.mark.parametrize(
    ("settings", "shown"),
    [
        ((), PLAIN),
        (("beats=any-higher",), PLAIN - {"suit"} | {"higher"}),
        (("beats=any-card",), PLAIN - {"suit"} | {"any"}),
        (("preset=podkidnoy",), PLAIN - {"at once"} | {"draw", "limit", "pile"}),
        (("transfer=true",), PLAIN | {"transfer", "transfer move", "stall"}),
        (("players=3",), LARGER),
        (("players=5", "point=not-last"), LARGER - {"first"} | {"not last"}),
        (("point=not-last",), PLAIN),
        (("teams=true",), LARGER - {"alone"} | {"teams"}),
        (("format=exam",), {"suit", "at once", "exam"}),
    ],
)
def test_the_page_has_the_rules_of_its_league_and_no_others(league, settings, shown):
    text = start_text(league, *settings)
    assert {name for name, phrase in PHRASES.items() if phrase in text} == shown
    assert not re.search(r"\bN\b|\w = [\"tf]|\]\(|\*\*", text)


def test_each_conditional_line_of_the_manual_is_shown_in_some_league(league):
    """So a condition that is misspelt there cannot hide a rule."""
    leagues = [
        ("players=3", "preset=perevodnoy", "beats=any-card", "point=not-last"),
        ("teams=true", "beats=any-higher"),
        ("format=exam",),
    ]
    shown = " ".join(start_text(league, *settings) for settings in leagues).lower()
    pages = "".join((CHECKOUT / "docs/reference" / name).read_text() for name in ("rules.md", "protocol.md"))
    lines = re.findall(r"(?m)^ *(?:With|In) [^,]+, (.*)", pages)
    assert len(lines) > 15
    for line in lines:
        words = re.split(r"\bN\b|\[", line.replace("`", ""))[0]
        assert words.lower() in shown


def test_the_page_gives_the_leagues_figures_and_leads_on_only_where_it_is_served(league):
    text = start_text(league, "players=4", "points=3", "move_time=250ms", "memory=64MiB", "attack_limit=2")
    for words in ("for four players", "first to 3", "250 ms a move", "64 MiB", "at most 2."):
        assert words in text
    assert ["in your browser" in start_text(league, live=live) for live in (False, True)] == [False, True]


def listed(site):
    return [each["language"] for each in json.loads((site / "starters/index.json").read_text())["starters"]]


def files_in(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.mark.parametrize(("settings", "flags"), [("", ()), (FUEL, ("--wasm",))])
def test_a_starter_is_what_new_bot_writes(league, tmp_path, settings, flags):
    (league.folder / "league.toml").write_text(settings)
    write_site(league, site := tmp_path / "site")
    assert (listed(site)[:1] == ["python"]) == (not flags)
    for language in listed(site):
        bot = tmp_path / language / "mybot"
        referee_json("new-bot", bot, "--protocol", "lines", "--language", language, *flags)
        files = {
            path.relative_to(bot).as_posix(): path.read_text() for path in bot.rglob("*") if path.is_file()
        }
        editable = json.loads((site / f"starters/{language}.json").read_text())
        assert files_in(site / f"starters/{language}.zip") == editable["files"] == files
        assert "choose(" in files[editable["main"]].lower()
        assert f'href="starters/{language}.zip"' in (site / "start.html").read_text()


def test_a_served_zip_passes_the_check_as_it_is(league, tmp_path):
    with served(league) as server:
        answer = server.ask("starters/python.zip")
        assert server.ask("starters/index.json").json["starters"][0] == {
            "language": "python",
            "title": "Python",
        }
        assert server.ask("starters/cobol.zip").status == 404
    assert answer.headers["Content-Type"] == "application/zip"
    (tmp_path / "python.zip").write_bytes(answer.body)
    assert referee("check", tmp_path / "python.zip").returncode == 0


def test_a_host_without_a_compiler_does_not_offer_its_language(league):
    without = "from referee.web.site import starters; starters.find_tool = lambda *_: None"
    with served(league, prelude=without) as server:
        assert [each["language"] for each in server.ask("starters/index.json").json["starters"]] == ["python"]
        assert server.ask("starters/c.zip").status == 404
    (league.folder / "league.toml").write_text(FUEL)
    with served(league, prelude=without) as server:
        assert server.ask("starters/index.json").json == {"starters": []}
        assert b"can build no starter" in server.ask("start.html").body


def test_a_starter_that_can_no_longer_play_is_taken_away_and_the_owners_files_stay(league, tmp_path):
    write_site(league, site := tmp_path / "site")
    own = [site / "starters/ruby.zip", site / "starters/java.zip", site / "404.html"]
    for path in own:
        path.write_text("mine")
    (league.folder / "league.toml").write_text(FUEL)
    write_site(league, site)
    assert list(site.glob("starters/python.*")) == []
    assert [path.read_text() for path in own] == ["mine"] * 3
    assert not (site / "set-aside").exists()


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("settings", "languages"),
    [("", "python c cpp csharp go java kotlin rust typescript"), (FUEL, "c go rust")],
)
def test_a_host_with_every_toolchain_offers_every_starter(league, tmp_path, settings, languages):
    (league.folder / "league.toml").write_text(settings)
    write_site(league, tmp_path / "site")
    assert listed(tmp_path / "site") == languages.split()
