import re
import subprocess

import pytest

from referee.web.site.writing import write_site
from tests.bots.submitting import zip_of
from tests.command import command_line
from tests.faults.staging import write_unruly_bot
from tests.league.staging import assert_verifies, make_league
from tests.organiser import invite
from tests.web.browser.screens import assert_fits
from tests.web.games import MARKUP
from tests.web.leagues import PRINTED, printing_bot
from tests.web.serving import served

pytestmark = pytest.mark.browser

# The night saves no game until its standard input ends.
WAITS_TO_BE_WATCHED = """
import sys
from referee.league.nights import play
save_game = play.save_game
play.save_game = lambda *game: (sys.stdin.read(), save_game(*game))[1]
"""


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    return expect


def upload(page, path, button):
    page.get_by_label("Your bot").set_input_files(path)
    page.get_by_role("button", name=button).click()


def test_an_entrant_uploads_watches_a_night_and_steps_to_a_disputed_move(page, expect, download, tmp_path):
    cheat = write_unruly_bot(tmp_path / "cheat", "play-4 play_card_it_lacks", name="cheat")
    league = make_league(tmp_path / "league", "greedy", cheat)
    (tmp_path / "broken.py").write_text(f"print({MARKUP!r})")
    requests = []
    page.context.on("request", lambda request: requests.append(request.url))
    with served(league) as server:
        page.goto(server.url)
        page.get_by_role("link", name="Your bot").click()
        page.get_by_label("Token").fill("durak_wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("does not know that token")
        page.get_by_label("Token").fill(token := invite(league, "Ada"))
        page.keyboard.press("Enter")

        upload(page, tmp_path / "broken.py", "Only check")
        expect(page.locator("details[open] pre")).to_contain_text(MARKUP)
        assert_fits(page, "refused")
        source = {"bot.toml": 'build = "cat errors missing"', "errors": f"first\n  {MARKUP}\n"}
        upload(page, zip_of(tmp_path / "source.zip", source), "Only check")
        expect(page.locator("details[open] pre").first).to_contain_text(f"first\n  {MARKUP}\ncat: missing")
        upload(page, printing_bot(tmp_path), "Check and enter")
        receipt = download(page.get_by_text("Download the signed receipt"))
        assert_fits(page, "entered")

        watching = page.context.new_page()
        watching.goto(f"{server.url}projector.html")
        expect(watching.locator("h1")).to_have_text("Waiting for the first night")
        command = command_line("night", "--jobs", 1, "--league", league.folder, prelude=WAITS_TO_BE_WATCHED)
        with subprocess.Popen(command, stdin=subprocess.PIPE) as night:
            expect(watching.locator(".match.playing").first).to_be_visible()
            assert_fits(watching, "projector")
            night.stdin.close()
            expect(watching.locator(".progress")).to_contain_text("3 of 3 series")
        assert night.returncode == 0
        assert_verifies(league.night_folder(), receipts=[receipt])

        page.bring_to_front()
        expect(page.locator("#series summary")).to_have_count(2)
        page.locator("#series summary").first.click()
        game = page.locator("#series li").first
        game.get_by_role("button", name="Log").click()
        expect(game.locator("pre")).to_contain_text(f"{PRINTED.decode()} {MARKUP}")
        expect(game.get_by_role("link")).to_have_attribute("href", re.compile(r"^game.html\?001-"))

        page.get_by_role("link", name="Durak league").click()
        page.locator("#night").get_by_role("link", name="cheat").click()
        page.locator("#forfeits").get_by_role("link", name="Watch").first.click()
        page.get_by_text("Go to the disputed move").click()
        expect(page.locator("#caption")).to_contain_text("forfeit: illegal move")
        expect(page.locator("#verdict")).to_contain_text("does not hold")
    watching.bring_to_front()
    expect(watching.locator("#offline")).to_be_visible()
    assert [url for url in requests if token in url or not url.startswith(server.url)] == []


def test_the_static_site_works_from_a_disk_and_every_page_fits(page, expect, past, tmp_path):
    front_page = write_site(past, tmp_path / "my site").front_page
    page.context.set_offline(True)
    for path in sorted(front_page.parent.rglob("*.html")):
        page.goto(path.as_uri())
        assert page.locator("img[src=x]").count() == 0
        assert_fits(page, "-".join(path.relative_to(front_page.parent).with_suffix("").parts))
    page.goto(front_page.as_uri())
    page.get_by_role("link", name="Night 1").click()
    expect(page.locator(".rulings q")).to_have_text(MARKUP)
    page.locator(".cross td a").first.click()
    page.get_by_role("link", name="Disputed move").click()
    expect(page.locator("#caption")).to_contain_text("forfeit: illegal move")
    page.get_by_role("link", name="The series").click()
    expect(page.locator("#games")).to_be_visible()


@pytest.mark.parametrize(
    "name", ["001-2030-01-01/swiss-1-1/game-1", "../assets/live", "//league.example/a/b"]
)
def test_the_viewer_loads_nothing_but_the_games_of_its_site(page, expect, past, tmp_path, name):
    folder = write_site(past, tmp_path).front_page.parent
    page.context.set_offline(True)
    page.goto(f"{(folder / 'game.html').as_uri()}?{name}")
    expect(page.locator("#missing")).to_be_visible()
    assert all(
        source.startswith(folder.as_uri())
        for source in page.evaluate("[...document.scripts].map(s => s.src)")
    )
    assert page.locator("script[src*=live]").count() == 0
