"""A private try in the viewer, through the real server and a real bot."""

import pytest

from referee.api import read_replay, submit
from tests.classroom.course import saved
from tests.league.staging import make_league
from tests.organiser import invite
from tests.web.browser.screens import assert_fits
from tests.web.browser.test_viewer import is_on_screen
from tests.web.games import MARKUP
from tests.web.server.test_tries import bot, tried
from tests.web.serving import served

pytestmark = pytest.mark.browser

FAILS_LATE = bot(
    f'print("thinking at", move, {MARKUP!r}, "\\n" + "x" * 300); assert move < 9, "out of ideas"',
    'print("hello", file=sys.stderr)',
)
_FRAME = """(src) => document.body.prepend(
  Object.assign(document.createElement("iframe"), { src, width: 340, height: 600 }))"""


def test_a_try_shows_what_its_bot_printed_and_only_to_its_sender(page, download, tmp_path):
    from playwright.sync_api import expect

    league = make_league(tmp_path / "league")
    token, stranger = invite(league, "ada"), invite(league, "bea")
    with served(league) as server:
        games = tried(server, token, FAILS_LATE)["games"]
        page.goto(server.url + games[0]["page"])
        expect(page.locator("#trouble")).to_contain_text("not signed in as its sender")
        assert_fits(page, "try-signed-out")
        for held, words in (("durak_unknown", "not signed in"), (stranger, "This try has expired")):
            page.evaluate("(token) => (sessionStorage.token = token)", held)
            page.reload()
            expect(page.locator("#trouble")).to_contain_text(words)
        page.evaluate("(token) => (sessionStorage.token = token)", token)

        for seat, game in enumerate(games[:2]):
            page.goto("about:blank")
            page.goto(server.url + game["page"])
            page.locator("#moves[aria-busy=false]").wait_for()
            replay = read_replay(download(page.get_by_role("link", name="Download the replay")))
            assert (replay.header.game, replay.header.names[seat]) == (game["number"], "ada")
            assert page.inner_text(".seat[data-place='0'] .name") == "ada"
            assert page.inner_text("#printed").strip() == "hello"
            own = [number for number, line in enumerate(replay.moves, 1) if line.seat == seat]
            marked = page.locator("#moves a:has(.printed) .number").all_inner_texts()
            assert marked == ["", *map(str, [*own, len(replay.moves) + 1])]
            page.locator("#moves a").nth(own[1]).click()
            expect(page.locator("#printed")).to_contain_text(f"thinking at {own[1]} {MARKUP}")
        assert page.locator("#check, #dispute, #series, img").count() == 0
        page.keyboard.press("End")
        expect(page.locator("#printed")).to_contain_text("AssertionError: out of ideas")
        assert_fits(page, "try")
        for width, height in ((340, 480), (740, 340), (1100, 500), (700, 700), (1100, 600)):
            page.set_viewport_size({"width": width, "height": height})
            page.evaluate("scrollTo(0, 0)")
            assert [is_on_screen(page, part) for part in ("#felt", "#play", "#output")] == [True] * 3, width

        page.goto(f"{server.url}index.html")
        page.evaluate(_FRAME, games[0]["page"])
        frame = page.frame_locator("iframe")
        expect(frame.locator("#printed")).to_contain_text("hello")
        expect(frame.locator("a[target]:visible")).to_have_count(0)
        assert frame.locator("html").evaluate("html => html.scrollWidth") <= 340
        assert token not in server.log()


def test_against_ones_own_entry_the_tried_bot_is_the_near_one(page, expect, tmp_path):
    league = make_league(tmp_path / "league")
    submit(league, saved(tmp_path, "old.py", FAILS_LATE), name="ada", check=False)
    token = invite(league, "ada")
    with served(league) as server:
        upload = server.upload(token, bot("assert move < 3"), purpose="try", opponent="ada")
        page.goto(f"{server.url}enter.html#{token}")
        for game in server.verdict(token, upload)["games"][:2]:
            page.goto(f"{server.url}{game['page']}#move=99")
            expect(page.locator(".seat[data-place='0'] .role")).to_contain_text("forfeits")
