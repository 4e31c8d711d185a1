"""An exam's pages, and a student's feedback on the entrant's page and in its file."""

import pytest

from tests.classroom.exams import examined_class, graded, tokens_of
from tests.command import referee_json
from tests.web.browser.screens import assert_fits
from tests.web.browser.test_game_page import checks
from tests.web.serving import served

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def sat(tmp_path_factory):
    return examined_class(tmp_path_factory.mktemp("exam"))


def test_a_student_reads_their_mark_watches_a_lost_game_and_checks_its_deal(page, sat):
    from playwright.sync_api import expect

    def sign_in(name):
        page.get_by_label("Token").fill(tokens_of(sat)[name])
        page.keyboard.press("Enter")

    with served(sat) as server:
        page.goto(f"{server.url}enter.html")
        sign_in("mia")
        expect(page.locator("#feedback pre").first).to_contain_text("<b>oops</b>")
        assert_fits(page, "feedback-forfeits")
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("#feedback")).to_be_empty()

        sign_in("ann")
        expect(page.locator("#feedback")).to_contain_text(
            f"Your mark is {graded(sat)['ann']['mark']:g} of 100"
        )
        assert_fits(page, "feedback")
        page.locator("#feedback").get_by_role("link", name="Watch").last.click()
        page.locator(".plate").first.wait_for()
        assert [outcome for outcome, _ in checks(page)[:3]] == ["passed"] * 3

        night = f"nights/{sat.night_folder().name}"
        for name, address in {
            "night": f"{night}/index.html",
            "series": f"{night}/exam-1-1/index.html",
        }.items():
            page.goto(server.url + address)
            expect(page.locator("main")).to_contain_text("exam")
            assert_fits(page, f"exam-{name}")


def test_the_file_shows_its_games_with_no_server(page, sat, tmp_path):
    from playwright.sync_api import expect

    files = referee_json("grades", "--feedback", tmp_path / "out", "--league", sat.folder)["feedback"]
    page.goto((tmp_path / files["ann"]).as_uri())
    page.locator("summary").first.click()
    # Firefox's driver cannot enter a frame that has no address.
    plates = "document.querySelector('iframe').contentDocument.querySelectorAll('.plate').length"
    assert page.evaluate(plates) == 2
    frame = "document.querySelector('iframe').contentDocument"
    page.evaluate(f"[...{frame}.querySelectorAll('a[href*=\"move=3\"]')][0].click()")
    page.wait_for_function(f"{frame}.getElementById('counter').textContent.startsWith('3 /')")
    expect(page.locator("h1")).to_have_text("Feedback for Doe, Jane")
    assert_fits(page, "feedback-file")
