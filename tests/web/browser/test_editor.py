"""The editor on the entrant's page: writing, drafts, tries and entering."""

import tarfile

import pytest

from referee.api import list_entries, rename, submit
from referee.league.entrants.tries import Tries
from tests.classroom.course import bot, saved
from tests.league.staging import assert_verifies, make_league
from tests.organiser import invite
from tests.processes import wait_until
from tests.web.browser.screens import assert_fits
from tests.web.serving import served

pytestmark = pytest.mark.browser

FIRST_LINE = "    trump = request.trump_card[1]"


@pytest.fixture
def server(tmp_path):
    with served(make_league(tmp_path / "league")) as server:
        yield server


def arrive(page, server, token):
    """Returns the editor's field."""
    page.goto(f"{server.url}enter.html#{token}")
    (code := page.get_by_role("textbox", name="Code")).wait_for()
    return code


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def before_choosing(code, statement):
    """Returns the number of the new line."""
    starter = code.input_value()
    code.fill(starter.replace(FIRST_LINE, f"    {statement}\n{FIRST_LINE}"))
    return starter.splitlines().index(FIRST_LINE) + 1


def test_a_newcomer_learns_edits_tries_and_enters(page, server, expect, download):
    page.set_viewport_size({"width": 360, "height": 740})
    code = arrive(page, server, invite(server.league, "ada"))
    assert page.url == f"{server.url}enter.html"
    expect(page.get_by_role("heading", name="Write your bot")).to_be_in_viewport()
    page.get_by_role("link", name="Learn the game").click()
    page.get_by_role("link", name="Write and try a bot in your browser").first.click()
    expect(code).to_be_visible()
    assert_fits(page, "entrant-new")

    before_choosing(code, 'print("<b>я</b>", request.move_number, file=sys.stderr)')
    page.get_by_label("Opponent").select_option("greedy")
    code.press("Control+Enter")
    expect(page.locator("#try-state")).to_contain_text("counts for nothing")
    (tried,) = Tries(server.league).uploads_of("ada")
    won = sum(game.result == "won" for game in tried.games)
    expect(page.locator("#score")).to_contain_text(f"Against greedy: {won} won" if won else "Against greedy")
    expect(page.locator("#score")).to_be_in_viewport()
    viewer = page.frame_locator("iframe")
    viewer.get_by_role("button", name="One move on").click(click_count=2)
    expect(viewer.locator("body")).to_contain_text("<b>я</b>")
    page.get_by_role("button", name="Game 2").click()
    expect(page.locator("iframe")).to_have_attribute("src", tried.games[1].page)
    assert_fits(page, "entrant-tried")
    assert list_entries(server.league) == []

    press(page, "Enter it")
    expect(page.locator("#latest")).to_contain_text("It was entered.")
    (entry,) = list_entries(server.league)
    expect(page.locator("#standing")).to_have_text(f"Version {entry.current.digest[:12]} is entered.")
    assert_verifies(download(page.get_by_role("button", name="Download the signed receipt")))
    with tarfile.open(download(page.get_by_role("button", name="Download the draft"))) as archive:
        files = {each.name: archive.extractfile(each).read().decode() for each in archive}
    assert files == server.ask("starters/python.json").json["files"] | {"bot.py": code.input_value()}
    assert (server.league.store.get(entry.current.digest).folder / "bot.py").read_text() == files["bot.py"]


@pytest.mark.parametrize(
    ("statement", "act", "cause"),
    [
        ("x = = 1", "Try", "SyntaxError"),
        ("1 / 0", "Try", "ZeroDivision"),
        ("1 / 0", "Enter it", "ZeroDivision"),
    ],
)
def test_a_failure_shows_its_cause_and_leads_to_its_line(page, server, expect, statement, act, cause):
    code = arrive(page, server, invite(server.league, "ada"))
    line = before_choosing(code, statement)
    page.get_by_label("File", exact=True).select_option("bot.toml")
    press(page, act)
    expect(page.locator("#result")).to_contain_text(cause)
    press(page, f"Go to line {line} of bot.py")
    expect(code).to_be_focused()
    assert code.evaluate("code => code.value.slice(code.selectionStart)").startswith(f"    {statement}\n")


@pytest.mark.parametrize(
    ("complaint", "place"),
    [
        ("src/main/java/Bot.java:12: error: ';' expected", ["src/main/java/Bot.java", 12]),
        ("\tat Bot.choose(Bot.java:9)\n\tat Bot.main(Bot.java:30)", ["src/main/java/Bot.java", 9]),
        ("/usr/include/stdio.h:3: note\n./bot.c:7:5: error: expected", ["bot.c", 7]),
        ("src/main/kotlin/Bot.kt:15:1: error: unresolved reference 'x'.", ["src/main/kotlin/Bot.kt", 15]),
        ("Bot.cs(17,5): error CS1002", ["Bot.cs", 17]),
        ('File "robot.c", line 3\nmybot.c:4', None),
    ],
)
def test_a_compilers_line_is_found(page, server, complaint, place):
    page.goto(f"{server.url}enter.html")
    paths = ["bot.c", "Bot.cs", "src/main/java/Bot.java", "src/main/kotlin/Bot.kt"]
    found = page.evaluate("([text, paths]) => placeOfError(text, paths)", [complaint, paths])
    assert (found and list(found.values())) == place


def test_the_editor_keeps_indentation_and_straight_quotes_and_lets_the_keyboard_out(page, server, expect):
    code, keys = arrive(page, server, invite(server.league, "ada")), page.keyboard
    page.get_by_label("File", exact=True).focus()
    keys.press("Tab")
    expect(code).to_be_focused()
    keys.press("Tab")
    expect(page.get_by_label("Opponent")).to_be_focused()

    code.fill("")
    # In Firefox, Playwright sets the field's value for a sign that has no key.
    quoted = '"c"' if page.context.browser.browser_type.name == "firefox" else "“c”"
    keys.type(f"if a:\nb = {quoted}\nd")
    expect(code).to_have_value('if a:\n    b = "c"\n    d')
    keys.press("Shift+Tab")
    expect(code).to_have_value('if a:\n    b = "c"\nd')
    keys.press("Control+a")
    keys.press("Tab")
    expect(code).to_have_value('    if a:\n        b = "c"\n    d')
    keys.press("Control+z")
    expect(code).to_have_value('if a:\n    b = "c"\nd')
    expect(page.locator("#lines div")).to_have_count(3)
    keys.press("Escape")
    keys.press("Tab")
    expect(page.get_by_label("Opponent")).to_be_focused()

    page.set_viewport_size({"width": 320, "height": 568})
    code.fill("\n".join(f"\t{'word ' * (number % 23)}{'x' * number}" for number in range(90)))
    assert code.evaluate("code => code.scrollHeight - code.clientHeight") == 0  # or the numbers are off


def test_a_draft_is_its_authors_through_reloads_renames_and_tokens(page, server, expect):
    league = server.league
    code = arrive(page, server, invite(league, "ada"))
    starter = code.input_value()
    code.fill("")
    page.keyboard.type("mine")
    page.get_by_label("Language").select_option("c")
    expect(page.get_by_label("File", exact=True)).to_have_value("bot.c")
    code.fill("in C")
    page.reload()
    expect(code).to_have_value("in C")
    page.get_by_label("Language").select_option("python")
    expect(code).to_have_value("mine")
    code.press("Control+a")
    page.keyboard.type("my secret")
    code.press("Backspace")

    page.evaluate("token => void (location.hash = token)", invite(league, "bob"))  # pasted into this tab
    expect(page.get_by_role("heading", name="bob")).to_be_visible()
    expect(code).to_have_value(starter)
    for _ in range(3):
        code.press("Control+z")
    assert (code.input_value(), "secre" in page.content(), "#" in page.url) == (starter, False, False)

    rename(league, "ada", "ace")
    code = arrive(other := page.context.new_page(), server, invite(league, "ace"))
    expect(code).to_have_value("my secre")
    other.once("dialog", lambda dialog: dialog.dismiss())
    press(other, "Start again")
    expect(code).to_have_value("my secre")
    other.once("dialog", lambda dialog: dialog.accept())
    press(other, "Start again")
    expect(code).to_have_value(starter)
    assert "secre" not in other.evaluate("JSON.stringify(localStorage)")


def test_signing_out_offers_to_download_and_remove_ones_own_drafts(page, server, expect, download):
    def stored():
        return page.evaluate("JSON.stringify(localStorage)")

    def sign_in(token):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")

    ada, bob = invite(server.league, "ada"), invite(server.league, "bob")
    code = arrive(page, server, bob)
    code.fill("by bob")
    press(page, "Sign out")
    press(page, "Keep them and sign out")
    sign_in(ada)
    expect(code).to_be_visible()
    starter = code.input_value()
    code.fill("by ada in Python")
    page.get_by_label("Language").select_option("c")
    expect(page.get_by_label("File", exact=True)).to_have_value("bot.c")
    code.fill("by ada in C")
    page.reload()
    expect(code).to_have_value("by ada in C")

    press(page, "Sign out")
    expect(page.get_by_role("dialog").get_by_role("button", name="Download")).to_have_count(2)
    assert_fits(page, "entrant-leaving")
    with tarfile.open(download(page.get_by_role("button", name="Download python-bot.tar"))) as archive:
        assert archive.extractfile("bot.py").read() == b"by ada in Python"
    press(page, "Cancel")
    assert stored().count("by ada") == 2
    press(page, "Sign out")
    press(page, "Remove them and sign out")
    assert ("by ada" in stored(), "by bob" in stored()) == (False, True)
    sign_in(ada)
    page.get_by_label("Language").select_option("python")
    expect(code).to_have_value(starter)
    press(page, "Sign out")  # with no draft, it asks nothing
    expect(page.get_by_label("Token")).to_be_visible()


def test_of_two_tabs_neither_replaces_the_others_draft_unasked(page, server, expect):
    token, other = invite(server.league, "ada"), page.context.new_page()
    first, second = arrive(page, server, token), arrive(other, server, token)
    first.fill("first")
    expect(other.get_by_role("alert")).to_contain_text("Another tab has changed this draft")
    second.fill("second")
    expect(other.locator("#saved")).to_contain_text("not saved")
    assert_fits(other, "entrant-two-tabs")
    page.reload()
    expect(first).to_have_value("first")
    press(other, "Keep this tab's")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(first).to_have_value("first")
    press(page, "Take the other tab's")
    expect(first).to_have_value("second")
    expect(page.locator("#saved")).to_contain_text("is saved")


def test_a_tab_asks_before_it_closes_on_the_only_copy_of_a_draft(page, server, expect):
    token, other = invite(server.league, "ada"), page.context.new_page()
    would_ask = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    arrive(page, server, token).fill("mine")
    assert not page.evaluate(would_ask)
    expect(arrive(other, server, token)).to_have_value("mine")
    other.once("dialog", lambda dialog: dialog.accept())
    press(other, "Start again")
    expect(page.locator("#saved")).to_contain_text("not saved")
    assert (page.evaluate(would_ask), other.evaluate(would_ask)) == (True, False)


def test_a_draft_that_cannot_be_saved_says_so_and_outlives_its_token(page, server, expect):
    code = arrive(page, server, invite(server.league, "ada"))
    page.evaluate("""() => {
        for (let size = 2 ** 23; size > 8; size /= 2) try { localStorage[size] = "x".repeat(size) } catch {}
    }""")
    code.fill("mine")
    expect(page.locator("#saved")).to_contain_text("cannot save your draft")
    token = invite(server.league, "ada")
    expect(page.get_by_role("alert")).to_contain_text("replaced that token")
    page.get_by_label("Token").fill(f"{server.url}enter.html#{token}")
    page.keyboard.press("Enter")
    expect(code).to_have_value("mine")
    page.evaluate("localStorage.clear()")
    # Firefox frees the room a little later.
    wait_until(lambda: code.press("x") or "is saved" in page.locator("#saved").inner_text())


def test_a_file_is_tried_against_a_classmate_who_allows_it_and_waits_its_turn(page, server, expect, tmp_path):
    league, other, file = server.league, page.context.new_page(), saved(tmp_path, "mine.py", bot())
    submit(league, file, name="bob", check=False)
    bob, switch = invite(league, "bob"), other.get_by_role("switch", name="Let classmates try")
    arrive(other, server, bob)
    with other.expect_response("**/tries/allow"):
        switch.check()
    other.reload()
    expect(switch).to_be_checked()
    other.once("dialog", lambda dialog: dialog.dismiss())
    press(other, "Enter it")  # the starter, in the place of his bot
    assert server.ask("api/v1/me", bob).json["uploads"] == []

    arrive(page, server, invite(league, "ada"))
    page.get_by_label("Opponent").select_option("bob")
    page.get_by_label("Your bot as a file").set_input_files(file)
    with league.locks.night():
        server.upload(bob, bot(), purpose="try")
        press(page, "Try the file")
        expect(page.locator("#try-state")).to_contain_text("Place 2 in the queue. A night is being played")
        page.reload()
        expect(page.locator("#try-state")).to_contain_text("Place 2 in the queue.")
    expect(page.locator("#try-state")).to_contain_text("counts for nothing")
    expect(page.locator("#score")).to_contain_text("Against bob: ")


def test_a_try_is_followed_through_a_restart(page, expect, tmp_path):
    league = make_league(tmp_path / "league")
    with league.locks.night(), served(league) as server:
        arrive(page, server, invite(league, "ada"))
        press(page, "Try")
        expect(page.locator("#try-state")).to_contain_text("Place 1 in the queue")
    expect(page.locator("#try-state")).to_contain_text("does not answer")
    with served(league, "--port", server.port):
        expect(page.locator("#try-state")).to_contain_text("counts for nothing")
        expect(page.get_by_role("alert")).to_be_hidden()
