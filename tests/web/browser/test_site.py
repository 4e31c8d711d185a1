"""The first page for a beginner, wrong addresses, awkward names, and receipts from other nights."""

import zipfile

import pytest

from referee.api import League, rename, submit
from referee.durak import STOP
from referee.web.site import addresses
from referee.web.site.writing import write_site
from tests.records.staging import Scripted, enter, league_of, play, rule
from tests.web.browser.screens import assert_fits
from tests.web.serving import hosted, served

pytestmark = pytest.mark.browser

SHORT = "series.points=1"
LONG, MIXED = "W" * 64, "محمد Bot v2"


def test_a_beginner_reads_the_page_takes_a_starter_and_goes_on_by_keyboard(page, download, tmp_path):
    league = League.create(tmp_path / "league")
    with served(league) as server:
        page.goto(server.url)
        page.get_by_role("link", name="Start here").press("Enter")
        page.get_by_text("What a bot reads").press("Enter")
        (league.folder / "league.toml").write_text('[rules]\nbeats = "any-card"\n')
        page.get_by_text("Any card beats any other").wait_for()
        assert page.get_by_text('"trump_card"').is_visible()
        assert_fits(page, "start")
        assert "bot.py" in zipfile.ZipFile(download(page.get_by_role("link", name="Python"))).namelist()
        page.get_by_role("link", name="in your browser").first.press("Enter")
        page.wait_for_url("**/enter.html")


def test_a_static_hosts_page_for_wrong_addresses_finds_the_site(page, tmp_path):
    site = write_site(League.create(tmp_path / "league"), tmp_path / "www/club/durak").front_page.parent
    page.route("**/wrong.html", lambda route: route.fulfill(status=404, path=site / "404.html"))
    with hosted(tmp_path / "www") as url:
        for folder in ("", "nights/1/2/3/"):
            page.goto(f"{url}club/durak/{folder}wrong.html")
            page.locator(f'.action[href="{url}club/durak/index.html"]').wait_for()
            while page.evaluate("getComputedStyle(document.querySelector('.masthead')).display") != "flex":
                page.wait_for_timeout(20)
        assert_fits(page, "wrong-address")


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """The site of twelve bots, with a forfeit in each series of the first two."""
    folder = tmp_path_factory.mktemp("awkward")
    league = league_of(folder, [f"bot{number}" for number in range(9)])
    for name in ("ivan_petrov_v2", LONG, MIXED):
        (folder / "bot.py").write_text(f"print({name.encode()})")
        submit(league, folder / "bot.py", name=name, check=False)
    (league.folder / "league.toml").write_text(
        '[season]\nbest_nights = 1\n[schedule]\ncron = "0 19 * * THU"\n'
    )
    for settings in (["players=3"], []):
        players = {name: Scripted(dict.fromkeys(range(1, 99), STOP)) for name in ("ivan_petrov_v2", LONG)}
        play(league, SHORT, "format=swiss", "rounds=2", *settings, players=players, seed="1")
    rule(league, "disqualify", bot=LONG)
    rename(league, "bot0", "M" * 64)
    return write_site(league, folder / "site").front_page.parent


OVERFLOWING = """[document.documentElement, ...document.querySelectorAll(".panel, .scroll")]
    .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.innerText.slice(0, 40))"""


def test_no_name_pushes_anything_off_the_screen_or_out_of_its_panel(page, awkward):
    forfeits = [
        path for path in sorted(awkward.glob("nights/*/*/index.html")) if "Disputed" in path.read_text()
    ]
    assert len(forfeits) >= 4
    others = ("index.html", "bots.html", addresses.season("main"), addresses.bot(LONG), addresses.bot("bot0"))
    for path in (*forfeits, *awkward.glob("nights/*/index.html"), *(awkward / each for each in others)):
        page.goto(path.as_uri())
        for width in (320, 390, 1000, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(OVERFLOWING) == [], (path, width)


@pytest.mark.parametrize(("width", "height"), [(1920, 1080), (1024, 768), (1366, 650)])
def test_the_projector_has_whole_names_the_whole_season_and_the_next_night(page, awkward, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.goto((awkward / "projector.html").as_uri())
    assert page.locator(f'.rung [title="{MIXED}"] > span').all_text_contents() == [MIXED, ""]
    is_seen = """each => {
        const box = each.getBoundingClientRect();
        return each.contains(document.elementFromPoint(box.left + 5, box.bottom - 2));
    }"""
    for part in ("#next-night", "aside .match > :nth-child(12)", "aside .facts"):
        assert page.locator(part).evaluate(is_seen), part


def test_a_receipt_from_another_night_says_what_it_vouches_for(page, tmp_path):
    def last_check(night, receipt):
        page.goto(f"{url}game.html?{night.name}/round-robin-1-1/game-1")
        page.locator("#download[href]").wait_for(state="attached")
        page.locator("#check").dispatch_event("click")
        page.set_input_files("#receipt", receipt)
        page.locator("#checks[aria-busy=false]").wait_for()
        return page.locator("#checks li").last.evaluate("li => [li.className, li.textContent]")

    league = league_of(tmp_path, ["bob"])
    early = enter(league, "ann")
    *_, third = (play(league, SHORT) for _ in range(3))
    late = enter(league, "ann", version=2)
    fourth = play(league, SHORT)
    with hosted(write_site(league, tmp_path / "site").front_page.parent) as url:
        outcome, said = last_check(third, early)
        assert (outcome, "played its version of ann. It promised the secret of night 1," in said) == (
            "passed",
            True,
        )
        outcome, said = last_check(fourth, early)
        assert (outcome, "choose the later receipt" in said) == ("unchecked", True)
        assert last_check(third, late)[0] == "unchecked"
