import pytest

from referee.api import GameFilter, find_games, list_disputes
from tests.command import referee_json
from tests.league.staging import assert_verifies
from tests.organiser import invite, publish
from tests.processes import wait_until
from tests.web.browser.screens import assert_fits
from tests.web.games import MARKUP
from tests.web.leagues import PRINTED, copy_of, league_with_a_timeout
from tests.web.serving import served

pytestmark = pytest.mark.browser

PHONE = {"width": 360, "height": 780}
COMPLAINT = f"It answers at once on my laptop.\nWas the host busy? {MARKUP}"


@pytest.fixture(scope="module")
def timed_out(tmp_path_factory):
    return league_with_a_timeout(tmp_path_factory.mktemp("timed-out"))


def viewer_of(game):
    return f"game.html?{game.night}/{game.series}/{game.replay.stem}"


def test_a_dispute_goes_from_a_phone_to_a_ruling_and_back_and_every_page_agrees(page, timed_out, tmp_path):
    from playwright.sync_api import expect

    league = copy_of(timed_out, tmp_path)
    (game,) = find_games(league, GameFilter())
    token, stranger = invite(league, MARKUP), invite(league, "stranger")
    own_token = referee_json("invite", "--organiser", "--league", league.folder)["token"]
    page.context.clock.install()
    dialog, organiser = page.get_by_role("dialog"), page.context.new_page()
    for tab in (page, organiser):
        tab.set_viewport_size(PHONE)

    def dispute(text):
        dialog.get_by_label("What went wrong?").fill(text)
        dialog.get_by_role("button", name="Send").dblclick()

    def answer(choice, reason):
        organiser.bring_to_front()
        organiser.get_by_label("Your answer").select_option(label=choice)
        organiser.get_by_label("Reason").fill(reason)
        organiser.get_by_role("button", name="Answer", exact=True).click()

    with served(league) as server:
        page.goto(f"{server.url}{viewer_of(game)}#move={game.disputed_move}")
        expect(page.locator("#dispute")).to_be_enabled()
        assert_fits(page, "dispute-game")
        page.locator("#dispute").click()
        expect(dialog.get_by_role("heading")).to_have_text(f"Dispute move {game.disputed_move}")
        dialog.get_by_label("token").fill(stranger)
        dispute(COMPLAINT)
        expect(dialog.get_by_role("alert")).to_contain_text("only a bot that played")
        expect(dialog.get_by_label("What went wrong?")).to_have_value(COMPLAINT)
        assert_fits(page, "dispute-form")
        page.evaluate("(token) => (sessionStorage.token = token)", stranger)
        dialog.get_by_role("button", name="Send").click()
        expect(dialog.get_by_label("token")).to_be_hidden()
        expect(dialog.get_by_role("alert")).to_contain_text("only a bot that played")
        assert page.evaluate("sessionStorage.token") == stranger
        page.evaluate("sessionStorage.clear()")
        page.clock.fast_forward(5000)
        dialog.get_by_label("token").fill(token)
        dispute(COMPLAINT)
        expect(dialog.locator("blockquote")).to_have_text(COMPLAINT)
        assert [(each.move, each.text) for each in list_disputes(league)] == [(game.disputed_move, COMPLAINT)]

        organiser.goto(f"{server.url}organiser.html")
        for tried, shown in ((token, "not the organiser's token"), (own_token, "1 open.")):
            organiser.get_by_label("token").fill(tried)
            organiser.keyboard.press("Enter")
            expect(organiser.locator("main")).to_contain_text(shown)
        organiser.get_by_role("link", name="Answer the disputes").click()
        expect(organiser.locator("#dispute-count")).to_contain_text("1 open, 0 settled")
        assert_fits(organiser, "dispute-list")
        organiser.get_by_role("link", name="See the evidence").click()
        expect(organiser.locator("#evidence .passed")).to_have_text(
            ["The game verifies.", "The night verifies."]
        )
        expect(organiser.locator("#evidence tr").last).to_contain_text("500 ms")
        expect(organiser.locator("#evidence pre")).to_contain_text(f"{PRINTED.decode()} {MARKUP}")
        organiser.get_by_role("button", name="Run it again").click()
        expect(organiser.locator("#reruns")).to_contain_text("it ends in timeout again")
        assert_fits(organiser, "dispute-evidence")

        answer("Refuse it", f"It is late again. {MARKUP}")
        expect(organiser.locator("#chosen .badge")).to_have_text("refused")
        page.bring_to_front()
        page.clock.fast_forward(5000)
        expect(dialog.locator("blockquote").last).to_have_text(f"It is late again. {MARKUP}")
        assert_fits(page, "dispute-refused")
        expect(dialog.get_by_label("What went wrong?")).to_be_hidden()
        dialog.get_by_role("button", name="Dispute it again").click()
        expect(dialog.get_by_label("What went wrong?")).to_be_visible()

        answer(f"Award the game to {MARKUP}", "Agreed by both entrants")
        organiser.get_by_role("dialog").get_by_role("button", name="Rule").click()
        expect(organiser.locator("#chosen .badge")).to_have_text("ruled")
        expect(organiser.locator("#answer")).to_be_hidden()
        wait_until(lambda: b"Agreed" in server.ask(f"nights/{game.night}/{game.series}/rulings.js").body)
        page.bring_to_front()
        page.clock.fast_forward(5000)
        expect(dialog).to_contain_text(f"is awarded to {MARKUP}")
        dialog.get_by_role("button", name="Close").click()
        expect(page.locator("#grounds")).to_contain_text("Agreed by both entrants")
        expect(page.locator("#own-dispute")).to_have_text("Your dispute: ruled")
        assert_fits(page, "dispute-ruled")

        page.goto(f"{server.url}enter.html")
        expect(page.locator("#disputes blockquote")).to_have_text([COMPLAINT, "Agreed by both entrants"])
        assert_fits(page, "dispute-entrant")
        page.get_by_role("button", name="Sign out").click()
        assert "laptop" not in page.content()
        for address in (f"nights/{game.night}/index.html", f"nights/{game.night}/{game.series}/index.html"):
            page.goto(server.url + address)
            expect(page.locator("main")).to_contain_text("Agreed by both entrants")
            assert "laptop" not in page.content()
        assert server.ask("api/v1/standings").json["latest"]["standings"][0]["bot"] == MARKUP
    assert referee_json("games", "--league", league.folder)["games"][0]["winner"] == MARKUP
    assert_verifies(league.folder)


def test_a_static_site_says_how_to_dispute(page, timed_out, tmp_path):
    from playwright.sync_api import expect

    publish(timed_out, tmp_path / "site")
    (game,) = find_games(timed_out, GameFilter())
    address = f"{(tmp_path / 'site').as_uri()}/{viewer_of(game)}"
    page.goto(address)
    page.get_by_role("button", name="One move on").click()
    page.locator("#dispute").click()
    expect(page.get_by_role("dialog")).to_contain_text("send the organiser this link")
    expect(page.get_by_label("The link to this move")).to_have_value(f"{address}#move=1")
    assert_fits(page, "dispute-static")
    assert not (tmp_path / "site/organiser.html").exists()
