"""The organiser's page, beyond the one way through a term."""

import pytest

from referee.api import enrol, list_entries, list_roster, play_night, submit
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


def test_keys_alone_invite_withdraw_and_start_a_night(page, expect, tmp_path):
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


def test_what_the_form_cannot_show_stays_and_what_was_typed_waits_for_saving(page, expect, tmp_path):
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


def open_part(page, server, part):
    page.goto(server.link)
    page.get_by_role("navigation", name="Parts").get_by_role("link", name=part).click()


def test_house_bots_that_are_added_together_come_once_each_and_a_failure_stays_in_sight(
    page, expect, tmp_path
):
    league = make_league(tmp_path / "league", "random")
    with served(league) as server:
        open_part(page, server, "Settings")
        with league.locks.night():
            for waiting, name in ((1, "random"), (2, "greedy"), (2, "greedy"), (3, "counter")):
                page.get_by_role("button", name=f"Add: {name}").click()
                expect(page.locator("#house").get_by_text("being checked")).to_have_count(waiting)
                expect(page.locator("[aria-busy=true]")).to_have_count(0)  # or it ignores the next click
        expect(page.locator("#house").get_by_role("button", name="Withdraw")).to_have_count(2)
        expect(page.locator("#work")).to_contain_text("An entrant is called random")
        assert len(server.organise("status")["tasks"]) == 3


def test_the_second_half_of_a_double_click_does_not_answer_a_question(page, expect, tmp_path):
    with served(make_league(tmp_path / "league", "greedy", "random", points=1)) as server:
        open_part(page, server, "Nights")
        page.get_by_role("button", name="Start a night").click()
        expect(page.locator("#question")).to_be_visible()
        page.locator("#yes").dispatch_event("click", {"detail": 2})
        assert page.locator("#question").is_visible()
        page.locator("#yes").dblclick()
        expect(page.locator("#work")).to_contain_text("is finished")


def test_a_page_that_is_out_of_date_takes_no_marks_back_and_grades_follow_an_exam(page, expect, tmp_path):
    league = make_league(tmp_path / "league", "counter", settings="[marks]\nold = { points = 1 }\n")
    for name in ("greedy", "random"):
        submit(league, name, house=True, check=False)
    with served(league) as server:
        open_part(page, server, "Settings")
        page.get_by_role("group", name="greedy").get_by_label("Points").fill("60")
        page.get_by_role("group", name="old").get_by_label("Points").fill("")
        server.organise("settings", {"marks": {"random": {"points": 40}}})
        page.get_by_role("button", name="Save the settings").click()
        expect(page.locator("#saving")).to_contain_text("Saved.")
        assert {bot: one.points for bot, one in league.settings().marks.items()} == {
            "greedy": 60,
            "random": 40,
        }
        page.get_by_role("link", name="Grades", exact=True).click()
        expect(page.locator("#grade-warnings")).to_contain_text("No night counts")
        play_night(league, league.settings(["format=exam", "games=2"]))
        expect(page.locator("#grade-warnings")).not_to_contain_text("No night counts")
        expect(page.locator("#grade-table")).to_contain_text("counter")


def test_the_page_says_whose_link_the_mail_merge_lacks(page, expect, tmp_path):
    league = make_league(tmp_path / "league")
    enrol(league, saved(tmp_path, "class.csv", "name,bot\nAnn Alpha,ace\nBo Beta,bee\n"))
    with served(league) as server:
        open_part(page, server, "People")
        expect(page.get_by_role("button", name="Download all invitations")).to_be_visible()
        expect(page.locator("#no-links")).to_be_hidden()
        server.organise("people/invite", {"bot": "bee", "again": True})
        expect(page.locator("#no-links")).to_contain_text("The file has no link for Bo Beta (bee).")


def test_no_name_or_token_stays_in_a_page_whose_token_has_ended(page, expect, tmp_path):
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
