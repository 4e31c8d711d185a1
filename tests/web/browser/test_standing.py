"""The entrant's page says what is so: of their version, the next night, the last verdict and their games."""

from datetime import UTC, datetime, timedelta

import pytest

from referee.api import announce, enrol, import_download, list_entries, submit
from referee.league.entrants.extensions import extend
from tests.classroom.course import bot, saved
from tests.league.relay import running_relay
from tests.league.staging import assert_verifies, make_league
from tests.organiser import invite
from tests.processes import wait_until
from tests.records.staging import InProcess, enter, league_of, play, rule
from tests.web.browser.screens import assert_fits
from tests.web.browser.test_editor import arrive, press
from tests.web.server.test_account import crashing
from tests.web.serving import served

pytestmark = pytest.mark.browser

PHONE = {"width": 360, "height": 640}


def test_an_upload_that_breaks_off_leaves_its_error_and_no_earlier_verdict(page, expect, tmp_path):
    league = make_league(tmp_path / "league")
    token = invite(league, "ada")
    with served(league) as server:
        server.verdict(token, server.upload(token, bot()))
        arrive(page, server, token)
        expect(page.locator("#result")).to_contain_text("It was entered")
        expect(page.locator("#accepted")).to_contain_text("Source code")
        page.route("**/uploads?*", lambda route: route.abort())
        page.get_by_label("Your bot as a file").set_input_files(saved(tmp_path, "new.py", bot("new")))
        press(page, "Check and enter")
        for _ in range(2):
            with page.expect_response("**/me"):
                expect(page.get_by_role("alert")).to_contain_text("broke off")
        expect(page.get_by_role("alert")).to_be_in_viewport()
        expect(page.locator("#result")).not_to_contain_text("entered")


def test_a_refusal_is_in_sight_below_a_dispute_and_the_top_tells_of_it(page, expect, tmp_path):
    league = league_of(tmp_path, ("ann", "bob"))
    night, token = play(league).name, invite(league, "ann")
    page.set_viewport_size(PHONE)
    with served(league) as server:
        dispute = f'{{"game": "{night}/round-robin-1-1/game-1", "move": 1, "text": "Why?"}}'
        assert server.ask("api/v1/disputes", token, method="POST", body=dispute).status == 201
        arrive(page, server, token)
        expect(page.locator("#disputes")).to_contain_text("Why?")
        page.get_by_label("Your bot as a file").set_input_files(saved(tmp_path, "bot.zip", "no archive"))
        press(page, "Check and enter")
        expect(page.locator("#latest .badge")).to_have_text("refused")
        expect(page.locator("#latest .lead")).to_be_in_viewport(ratio=0.9)
        expect(page.locator("#standing")).to_contain_text("your earlier one, stays entered")
        page.goto(f"{server.url}enter.html")
        expect(page.locator("#verdict .badge")).to_have_text("refused")
        expect(page.locator("#verdict .badge")).to_be_in_viewport()
        assert_fits(page, "entrant-refused")


def test_an_import_and_the_organisers_entry_have_a_verdict_and_a_receipt(page, expect, download, tmp_path):
    league, verdict = make_league(tmp_path / "league"), page.locator("#verdict")
    (jane,) = enrol(league, saved(tmp_path, "class.csv", "name,bot\nJane Doe,ace\n"))

    def assert_receipt_is_of_the_entry():
        digest = list_entries(league)[0].current.digest
        expect(page.locator("#standing")).to_have_text(f"Version {digest[:12]} is entered.")
        assert_verifies(receipt := download(page.get_by_role("button", name="Receipt for this version")))
        assert digest in receipt.read_text()

    with served(league) as server:
        server.verdict(jane.token, server.upload(jane.token, bot("uploaded")))
        import_download(league, saved(tmp_path, "a.zip", {"doejane_1_1_bot.py": "import missing"}))
        arrive(page, server, jane.token)
        expect(verdict).to_contain_text("refused The hand-in that the organiser imported")
        expect(page.locator("#standing")).to_contain_text("stays entered")
        import_download(league, saved(tmp_path, "b.zip", {"doejane_1_2_bot.py": bot()}), check=False)
        expect(verdict).to_contain_text("imported your hand-in, and entered it")
        expect(verdict.locator(".badge")).to_have_text(["entered"])
        assert_receipt_is_of_the_entry()
        submit(league, saved(tmp_path, "Jane Doe.py", bot("mended")), name="ace", check=False)
        expect(verdict).to_contain_text("The organiser entered it for you")
        assert_receipt_is_of_the_entry()
        assert "Jane" not in page.content()


def test_times_name_their_zone_and_follow_the_league(page, expect, tmp_path):
    league, coming, closing = league_of(tmp_path), page.locator("#next-night"), page.locator("#closing")
    night = (datetime.now(UTC) + timedelta(hours=2)).replace(second=0, microsecond=0)
    settings = league.folder / "league.toml"
    settings.write_text(
        f'[schedule]\ncron = "{night:%M %H} * * *"\ntimezone = "UTC"\n[entries]\nclose = "3h before"\n'
    )

    def at(hours):
        words = page.evaluate("moment => when(moment)", (night + timedelta(hours=hours)).isoformat())
        zone = "new Intl.DateTimeFormat([], {timeZoneName: 'short'}).formatToParts().at(-1).value"
        assert words.endswith(page.evaluate(zone))
        return words

    with running_relay() as relay, served(league) as server:
        arrive(page, server, invite(league, "ann"))
        expect(coming).to_have_text(f"It plays next on {at(0)}.")
        expect(closing).to_have_text(f"Entries closed on {at(-3)}. They open again on {at(0)}.")
        expect(page.get_by_role("button", name="Enter it")).to_be_disabled()
        extend(league, "ann", f"{night - timedelta(hours=1):%Y-%m-%d %H:%M}")
        expect(closing).to_have_text(f"You have an extension: you may enter until {at(-1)}.")

        settings.write_text("")
        announced = list_entries(league)[0].current.digest
        announce(league, league.settings([f"beacon={relay.url}", "notice=1s", "points=1"]), venue=InProcess())
        enter(league, "ann", version=2)
        expect(coming).to_contain_text(f"and version {announced[:12]} plays in it")
        play(league)
        expect(coming).to_have_text("It plays in the next night, which has no date yet.")
        expect(page.get_by_role("heading", name="Your games")).to_be_visible()


def test_games_give_the_seats_own_result_and_a_forfeit_leads_to_its_log(page, expect, tmp_path):
    long_name = "ivan_petrov_the_second_v2"
    league, game = league_of(tmp_path, ("ann", long_name, "cat")), page.locator("#series li").first
    night = play(league, "players=3", "points=1", seed="1", players={"cat": crashing()}).name
    page.set_viewport_size(PHONE)
    with served(league) as server:
        arrive(page, server, invite(league, "ann"))
        expect(game).to_contain_text("of 3")
        expect(page.locator("#series")).not_to_contain_text("crash")

        page.evaluate("token => void (location.hash = token)", invite(league, "cat"))
        expect(game).to_contain_text("lostGame 1 · place 3 of 3 · your bot crashed")
        press(page, "See why")
        expect(game.locator("pre")).to_have_text("oops")
        for part in (page.locator("#series summary bdi").last, game.locator(".badge"), game.locator("pre")):
            expect(part).to_be_in_viewport(ratio=0.99)
        assert_fits(page, "entrant-games")

        rule(league, "award", series="round-robin-1-1", game=1, bot="cat")
        expect(game).to_contain_text("wonGame 1 · place 1 of 3 · by a ruling")
        play(league, "points=1", seed="2")
        expect(page.locator("#series summary")).to_have_count(2)
        page.goto(f"{server.url}enter.html#log={night}/round-robin-1-1/game-1")
        expect(game.locator("pre")).to_have_text("oops")
        expect(page.get_by_label("Night")).to_have_value(night)
        watch = game.get_by_role("link", name="Watch")
        expect(watch).to_have_attribute("href", f"game.html?{night}/round-robin-1-1/game-1")


def test_a_game_leads_to_its_log_and_back_comes_to_the_games(page, expect, tmp_path):
    league, game = league_of(tmp_path, ("ann", "cat")), page.locator("#series li").first
    play(league, "points=1", seed="1", players={"cat": crashing()})
    page.set_viewport_size(PHONE)
    with served(league) as server:
        arrive(page, server, invite(league, "cat"))
        page.get_by_role("link", name="Editor").click()
        game.get_by_role("link", name="Watch").click()
        expect(page.get_by_role("link", name="Your bot", exact=True)).to_be_visible()
        page.evaluate("history.back()")
        expect(game).to_be_in_viewport()
        game.get_by_role("link", name="Watch").click()
        page.get_by_role("link", name="Read its log").click()
        expect(game.locator("pre")).to_have_text("oops")
        expect(game.locator("pre")).to_be_in_viewport()
        expect(game.locator("pre")).to_be_focused()


def test_games_that_a_disqualification_wipes_out_are_not_tallied(page, expect, tmp_path):
    league, total = league_of(tmp_path), page.locator("#night-result")
    play(league, "points=1", seed="1", players={"cat": crashing()})
    with served(league) as server:
        token = invite(league, "ann")
        games = {game["opponents"][0]: game for game in server.ask("api/v1/games", token).json["games"]}
        rule(league, "void", series=games["bob"]["series"], game=1)
        rule(league, "disqualify", bot="bob")
        arrive(page, server, token)
        expect(total).to_have_text("1 won.")
        wiped_out = page.locator("#series details", has_text="Against bob")
        expect(wiped_out.locator("summary")).to_contain_text("not counted · disqualified: bob")
        expect(wiped_out.locator("li").last).to_contain_text("Game 1 · played again")
        rule(league, "disqualify", bot="ann")
        expect(total).to_have_text("None of its games counts.")


def test_a_damaged_night_keeps_nobody_from_their_draft(page, expect, tmp_path):
    league = league_of(tmp_path, ("ann", "bob"))
    night, token = play(league, "points=1"), invite(league, "ann")
    with served(league) as server:
        dispute = f'{{"game": "{night.name}/round-robin-1-1/game-1", "move": 1, "text": "Why?"}}'
        assert server.ask("api/v1/disputes", token, method="POST", body=dispute).status == 201
        (night / "ruling-1.json").write_text("damaged")
        arrive(page, server, token)
        expect(page.get_by_role("alert")).to_contain_text("Tell the organiser")
        expect(page.get_by_label("Opponent")).to_contain_text("greedy")


def test_a_request_that_hangs_is_told_of_and_its_late_answer_is_used(page, expect, tmp_path):
    league, held = make_league(tmp_path / "league"), []
    page.clock.install()
    page.route("**/me", lambda route: held.append(route), times=1)
    with served(league) as server:
        page.goto(f"{server.url}enter.html#{invite(league, 'ada')}")
        wait_until(lambda: page.clock.fast_forward(5000) or (held and page.is_visible("#trouble")))
        expect(page.get_by_role("alert")).to_contain_text("slow to answer")
        held.pop().continue_()
        expect(page.get_by_role("textbox", name="Code")).to_be_visible()
        expect(page.get_by_role("alert")).to_be_hidden()
