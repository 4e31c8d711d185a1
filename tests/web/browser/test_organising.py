"""The organiser's page, beyond the one way through a term."""

import pytest

from referee.api import enrol, list_entries, list_roster
from tests.classroom.course import saved
from tests.league.staging import make_league
from tests.organiser import invite_organiser
from tests.processes import wait_until
from tests.web.games import MARKUP
from tests.web.serving import served

pytestmark = pytest.mark.browser


def tab_to(page, words):
    """Press Tab until the control that has the focus is called so."""
    name = "(e => e.ariaLabel ?? e.labels?.[0]?.innerText ?? e.innerText)(document.activeElement)"
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.evaluate(name).strip().startswith(words) and page.evaluate(
            "document.activeElement != document.body"
        ):
            return
    pytest.fail(f"Tab never reaches {words}")


def test_keys_alone_invite_withdraw_and_start_a_night(page, tmp_path):
    from playwright.sync_api import expect

    def press(words, then):
        tab_to(page, words)
        page.keyboard.press("Enter")
        expect(page.get_by_text(then).locator("visible=true").first).to_be_visible()

    league = make_league(tmp_path / "league", "greedy", "random", "counter", points=1)
    with served(league) as server:
        page.goto(server.link)
        expect(page.locator("#checklist")).to_contain_text("3 people")
        press("People", "of whom 3 entered")
        tab_to(page, "Public name of their bot")
        page.keyboard.type(f"{MARKUP}\n")
        expect(page.locator("#person-title")).to_have_text(MARKUP)
        token = page.get_by_label("Their link").input_value().removeprefix(f"{server.url}enter.html#")
        assert server.ask("api/v1/me", token).json["name"] == MARKUP
        page.keyboard.press("Escape")
        press("Open: counter", "version")
        press("Withdraw", "Withdraw counter?")
        press("Withdraw", "withdrawn")
        page.keyboard.press("Escape")
        page.get_by_role("link", name="To do").focus()
        press("Nights", "None has been played yet")
        press("Start a night", "2 bots play")
        expect(page.get_by_role("button", name="Cancel")).to_be_focused()
        press("Start", "is finished")
    assert [entry.name for entry in list_entries(league) if entry.withdrawn] == ["counter"]


def test_what_the_form_cannot_show_stays_and_what_was_typed_waits_for_saving(page, tmp_path):
    from playwright.sync_api import expect

    times = '[schedule]\ncron = "0 19 1,15 2 *"  # ours\n[entries]\nclose = "2071-01-31 18:00 +03:00"\n'
    league = make_league(
        tmp_path / "league", settings=f"{times}[night]\nlegs = 2\n[marks]\nold = {{ points = 5 }}\n"
    )
    before = league.settings()
    with served(league) as server:
        page.goto(server.link)
        page.get_by_role("link", name="Settings", exact=True).click()
        expect(page.locator("#own-times")).to_contain_text(
            'the schedule "0 19 1,15 2 *" and the closing time'
        )
        page.get_by_label("Format").select_option("swiss")
        page.get_by_label("Season", exact=True).fill("2031")
        page.get_by_role("link", name="To do").click()
        expect(page.locator("#checklist")).to_contain_text("Add the people")
        page.get_by_role("link", name="Settings", exact=True).click()
        page.get_by_role("button", name="Save the settings").click()
        expect(page.locator("#saving")).to_contain_text("Saved.")
    after = league.settings()
    assert (after.timetable, after.entries_close, after.marks) == (
        before.timetable,
        before.entries_close,
        before.marks,
    )
    assert (after.schedule.kind, after.schedule.legs, after.season) == ("swiss", 1, "2031")


def test_no_name_or_token_stays_in_a_page_whose_token_has_ended(page, tmp_path):
    from playwright.sync_api import expect

    league = make_league(tmp_path / "league")
    enrol(league, saved(tmp_path, "class.csv", "name,email\nAnn Alpha,ann@school.example\n"))
    with served(league) as server:
        page.goto(server.link)
        page.get_by_role("link", name="People", exact=True).click()
        page.get_by_role("button", name="Open: Ann Alpha").click()
        token = list_roster(league)[0].token
        wait_until(lambda: token in page.content())
        invite_organiser(league)
        expect(page.locator("#trouble")).to_contain_text("not the organiser's token")
        expect(page.get_by_label("The organiser's token")).to_be_visible()
        assert [each for each in ("Alpha", token) if each in page.content()] == []
