import os

import pytest

from referee.api import withdraw
from referee.bots.starters import sample_path
from referee.league.entrants.uploads import Inbox
from tests.bots.submitting import zip_of
from tests.league.staging import make_league
from tests.organiser import invite
from tests.web.serving import served

pytestmark = pytest.mark.browser


def test_the_entrants_page_stays_true_and_sends_each_file_once(page, tmp_path):
    from playwright.sync_api import expect

    league = make_league(tmp_path / "league", "Ada=greedy")
    withdraw(league, "ada")
    settings, bot = league.folder / "league.toml", tmp_path / "bot.zip"
    usual = settings.read_text()
    bot.write_text("no archive")
    enter = page.get_by_role("button", name="Check and enter")

    def close_entries_on_its_way(route):
        settings.write_text(f'{usual}[entries]\nclose = "2001-01-01"\n')
        route.continue_()

    page.clock.install()
    with served(league) as server:
        page.goto(f"{server.url}enter.html")
        page.get_by_label("Token").fill(invite(league, "ada"))
        page.keyboard.press("Enter")
        expect(page.locator("#standing")).to_contain_text("withdrawn")

        page.get_by_label("Your bot as a file").set_input_files(bot)
        # Playwright gives Firefox two single clicks for a double one.
        enter.click(click_count=1 if page.context.browser.browser_type.name == "firefox" else 2, delay=100)
        expect(page.locator("details[open]")).to_contain_text("refused")
        expect(enter).to_be_focused()
        assert len(Inbox(league).all()) == 1

        bot.write_text("# mended")
        os.utime(bot, (1, 1))
        with page.expect_file_chooser() as chooser, league.locks.night():
            enter.click()
            expect(page.get_by_role("alert")).to_contain_text("has changed")
            chooser.value.set_files(bot)
            expect(page.locator("details[open] summary")).to_contain_text("waitingbot.zipan entry")
            (waiting,) = Inbox(league).queue()
            assert Inbox(league).file_of(waiting.upload).read_text() == "# mended"

            # Any sooner, and the page might learn of it and disable the button.
            page.route("**/uploads?*", close_entries_on_its_way, times=1)
            enter.click()
            expect(page.get_by_role("alert")).to_contain_text("Entries closed")
            expect(enter).to_be_disabled()
            settings.write_text(usual)
            page.clock.fast_forward(5000)
            expect(enter).to_be_enabled()
            expect(page.get_by_role("alert")).to_be_hidden()

            page.get_by_role("button", name="Sign out").click()
            expect(page.get_by_label("Token")).to_be_focused()
            assert (page.locator("details").count(), page.evaluate("sessionStorage.length")) == (0, 0)
            server.process.terminate()


def test_the_page_says_what_was_built_and_what_is_started(page, tmp_path):
    from playwright.sync_api import expect

    league = make_league(tmp_path / "league")
    starter = (sample_path("python").parent / "lines/python/bot.py").read_text()
    files = {"bot.toml": 'build = "cp bot.py <b>.py"\nrun = "python3 <b>.py"', "bot.py": starter}
    with served(league) as server:
        page.goto(f"{server.url}enter.html")
        page.get_by_label("Token").fill(invite(league, "ada"))
        page.keyboard.press("Enter")
        page.get_by_label("Your bot as a file").set_input_files(zip_of(tmp_path / "mine.zip", files))
        page.get_by_role("button", name="Check and enter").click()
        report = page.locator("details[open]")
        expect(report).to_contain_text("Its source was built, by: cp bot.py '<b>.py'", timeout=120_000)
        expect(report).to_contain_text("It is started by: python3 './<b>.py'")
