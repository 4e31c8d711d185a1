"""A whole term in browsers, after `referee init` and `referee serve`, and with no other command."""

import csv
import io

import pytest

from referee.api import League
from tests.classroom.course import GRADEBOOK, bot, saved
from tests.command import referee_json
from tests.league.staging import assert_verifies
from tests.processes import wait_until
from tests.web.browser.screens import assert_fits
from tests.web.serving import served

pytestmark = [pytest.mark.browser, pytest.mark.timeout(900)]

PHONE = {"width": 360, "height": 780}


class Desk:
    """The organiser's tab."""

    def __init__(self, page):
        from playwright.sync_api import expect

        self.page, self.expect = page, expect

    def go_to(self, part):
        self.page.bring_to_front()
        self.page.get_by_role("navigation", name="Parts").get_by_role("link", name=part).click()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def confirm(self, verb, asked):
        question = self.page.locator("#question")
        self.expect(question).to_contain_text(asked)
        question.get_by_role("button", name=verb).click()

    def sees(self, selector, text):
        self.expect(self.page.locator(selector)).to_contain_text(text)

    def open(self, name):
        self.go_to("People")
        self.page.get_by_role("button", name=f"Open: {name}").click()


def rows_of(file):
    return list(csv.DictReader(io.StringIO(file.read_text("utf-8-sig"))))


def test_a_term_goes_from_an_empty_league_to_a_gradebook_file(page, download, tmp_path):
    from playwright.sync_api import expect

    referee_json("init", tmp_path / "league")
    league, desk = League(tmp_path / "league"), Desk(page)
    comments = [
        line for line in (league.folder / "league.toml").read_text().splitlines() if line.startswith("#")
    ]
    with served(league) as server:
        page.goto(server.link)
        desk.sees("#checklist", "Load a class list")
        assert "organiser_" not in page.url
        assert_fits(page, "term-empty")

        load_the_class(desk, tmp_path)
        link = rows_of(download(page.get_by_role("button", name="Download all invitations")))[2]["link"]
        set_the_league_up(desk)
        exam = league.settings(["format=exam"])
        assert (exam.points, exam.schedule.games, exam.conditions.clock.move_time_us) == (1, 4, 20_000_000)

        student = page.context.new_page()
        student.set_viewport_size(PHONE)
        student.goto(link)
        write_try_and_enter(student)

        desk.go_to("People")
        work = {
            "doejane_1041_1_bot.py": bot("a"),
            "doejane_1042_2_bot.py": "import nothing",
            "x_1044_3_b.py": bot(),
        }
        import_(desk, saved(tmp_path, "work.zip", work), "3 submissions: 2 entered, 1 refused")
        desk.sees("#imported", 'It imports "nothing", which is not installed')
        assert_fits(page, "term-imported")

        desk.go_to("Nights")
        desk.press("Start a night")
        with league.locks.saving():  # so that the night cannot end unseen
            desk.confirm("Start", "4 bots play about")
            desk.sees("#work", "running")
            assert_fits(page, "term-playing")
            page.reload()
        expect(page.locator("#night-list").get_by_text("finished", exact=True)).to_have_count(1)

        dispute_and_be_answered(student, desk)
        wait_until(lambda: not league.locks.night_is_running())  # a ruling shows before its game is played

        desk.go_to("Nights")
        desk.press("Start an exam")
        desk.confirm("Start", "Start an exam for everyone?")
        expect(page.locator("#night-list").get_by_text("finished", exact=True)).to_have_count(2)
        give_more_time_and_examine_again(desk, tmp_path)
        rename_withdraw_and_erase(desk)

        desk.go_to("Grades")
        desk.sees("#grade-table", "Mark of 50")
        assert_fits(page, "term-grades")
        _, *marks = rows_of(download(page.get_by_role("button", name="For Canvas")))
        desk.sees("#grade-notes", "In Canvas, choose Grades")
        assert [row["ID"] for row in marks] == ["1041", "1043", "1045"]
        student.bring_to_front()
        student.reload()
        expect(student.locator("#feedback")).to_contain_text(f"{float(marks[1]['Durak']):g}")

        desk.go_to("To do")
        desk.sees("#checklist", "The server wrote")
        assert_fits(page, "term-over")
        wait_until(lambda: any(tmp_path.glob("league-backups/*.tar.gz")))
    assert set(comments) <= set((league.folder / "league.toml").read_text().splitlines())
    assert_verifies(league.folder)


def load_the_class(desk, tmp_path):
    page = desk.page
    desk.go_to("People")
    sheet = GRADEBOOK.replace("SIS Login ID", "Kirjautuminen").replace("@school.example", "")
    page.get_by_label("Class list").set_input_files(saved(tmp_path, "class.csv", sheet))
    desk.expect(page.get_by_label("The column Kirjautuminen")).to_have_value("ignore")
    page.get_by_label("The column Kirjautuminen").select_option("login")
    desk.sees("#enrol", "5 added")
    assert_fits(page, "term-class-list")
    desk.press("Load it: 5 added")
    desk.sees("#head-count", "5 people, of whom 0 entered")


def set_the_league_up(desk):
    page = desk.page
    desk.go_to("Settings")
    desk.press("Add: random")
    desk.sees("#work", "random is a house bot")
    for label, value in {
        "For each move": "20s",
        "To start up": "60s",
        "Games to win a series": "1",
        "Games against each house bot": "4",
        "Time zone": "Europe/Amsterdam",
    }.items():
        page.get_by_label(label).press("ControlOrMeta+a")  # in Firefox, `fill` adds to a number
        page.keyboard.type(value)
    page.get_by_role("group", name="random").get_by_label("Points").fill("50")
    page.get_by_label("Game", exact=False).first.select_option("podkidnoy")
    # No day is ticked that could come while the test runs.
    day = page.evaluate("new Date(Date.now() + 3 * 864e5).toLocaleString('en', {weekday: 'long'})")
    page.get_by_label(day).check()
    page.get_by_label("Entries close").select_option("before")
    page.get_by_label("Bank for a game").fill("soon")
    desk.press("Save the settings")
    desk.sees("#settings-form > .trouble", "[clock] bank")
    page.get_by_label("Bank for a game").fill("10s")
    desk.press("Save the settings")
    desk.sees("#saving", f"Saved. The next night is on {day}")
    assert_fits(page, "term-settings")


def write_try_and_enter(student):
    from playwright.sync_api import expect

    code = student.get_by_label("Code", exact=True)
    expect(code).to_be_visible()
    student.get_by_role("link", name="Learn the game").last.click()
    expect(student.locator("main")).to_contain_text("durak ready")
    student.get_by_role("link", name="Your bot", exact=True).first.click()
    wait_until(lambda: "def choose" in code.input_value())
    code.fill(bot("mine"))
    student.reload()
    expect(code).to_have_value(bot("mine"))
    student.get_by_role("button", name="Try", exact=True).click()
    expect(student.locator("#score")).to_contain_text("random")
    viewer = student.frame_locator("#viewer iframe")
    viewer.get_by_role("button", name="One move on").click()
    expect(viewer.locator("body")).to_contain_text("thinking")
    assert_fits(student, "term-try")
    student.get_by_role("button", name="Enter it").click()
    expect(student.locator("#standing")).to_contain_text("Version")


def import_(desk, file, summary):
    desk.page.get_by_label("Download", exact=True).set_input_files(file)
    desk.press("Import")
    desk.confirm("Import", file.name)
    desk.sees("#imported", summary)


def dispute_and_be_answered(student, desk):
    student.bring_to_front()
    student.reload()
    student.locator("#own-games summary").first.click()
    student.locator("#own-games").get_by_role("link", name="Watch").first.click()
    student.get_by_role("button", name="Dispute", exact=True).click()
    student.get_by_label("What went wrong?").fill("The host was slow.")
    student.get_by_role("button", name="Send").click()
    desk.expect(student.get_by_role("dialog").locator("blockquote")).to_have_text("The host was slow.")

    desk.go_to("To do")
    desk.page.get_by_role("link", name="Answer the disputes").click()
    desk.page.get_by_role("link", name="See the evidence").click()
    desk.page.get_by_label("Your answer").select_option(label="Void the game, and play it again")
    desk.page.get_by_label("Reason").fill("It was swapping")
    desk.press("Answer")
    desk.confirm("Rule", "published for good")
    desk.sees("#chosen .badge", "ruled")
    student.bring_to_front()
    student.goto(student.url.partition("game.html")[0] + "enter.html")
    desk.expect(student.locator("#disputes")).to_contain_text("It was swapping")


def give_more_time_and_examine_again(desk, tmp_path):
    desk.open("=Poe, Pat")
    desk.page.get_by_label("More time, until").fill("2071-01-01T12:00")
    desk.press("Give more time")
    desk.sees("#extension-note", "2071")
    assert_fits(desk.page, "term-person")
    desk.press("Close")
    import_(
        desk, saved(tmp_path, "late.zip", {"poepat_LATE_1045_9_bot.py": bot("p")}), "1 submission: 1 entered"
    )
    desk.go_to("Nights")
    desk.page.get_by_text("Examine only some").click()
    desk.page.get_by_role("checkbox", name="=Poe, Pat").check()
    desk.press("Start an exam")
    desk.confirm("Start", "Start an exam for 1 entrant?")
    desk.expect(desk.page.locator("#night-list").get_by_text("finished", exact=True)).to_have_count(3)
    assert_fits(desk.page, "term-nights")


def rename_withdraw_and_erase(desk):
    desk.open("Иванова, Мария")
    desk.page.get_by_label("New public name").fill("туз")
    desk.press("Rename")
    desk.confirm("Rename", "to туз?")
    desk.sees("#person-facts", "туз")
    desk.press("Withdraw")
    desk.confirm("Withdraw", "Withdraw туз?")
    desk.sees("#person-facts", "withdrawn")
    desk.press("Bring it back")
    desk.sees("#person-facts", "entered")
    desk.press("Erase")
    desk.confirm("Cancel", "Erase for good?")
    desk.sees("#head-count", "5 people")
    desk.press("Erase")
    desk.sees("#question", "2 signed nights")
    assert_fits(desk.page, "term-erase")
    desk.confirm("Erase", "туз (Иванова, Мария)")
    desk.sees("#head-count", "4 people")
    assert "Иванова" not in desk.page.locator("#part-people").inner_text()
