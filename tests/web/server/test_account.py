"""What the routes behind the entrant's page tell of their version, receipt and games."""

from datetime import UTC, datetime, timedelta

import pytest

from referee.api import announce, enrol, import_download, list_roster, rename, withdraw
from referee.league.entrants.extensions import extend
from referee.records.lines import Fault
from referee.runner.tables import TableProcess
from referee.scoring.series import Reason
from referee.table.player import BotFaultError
from tests.classroom.course import WORKSHEET, bot, saved, zipped
from tests.league.relay import running_relay
from tests.league.staging import assert_verifies, make_league
from tests.organiser import invite
from tests.records.staging import InProcess, Scripted, enter, league_of, play, rule
from tests.web.serving import served

JANES = "Jane Doe_2051_assignsubmission_file"


def crashing(move=3):
    return Scripted({move: BotFaultError(Fault(Reason.CRASH, exit_status=3))}, output=b"oops")


def test_the_id_and_a_receipt_follow_a_rename_and_a_new_token(tmp_path):
    league = league_of(tmp_path)
    token, newcomer = invite(league, "ann"), invite(league, "new")
    with served(league) as server:
        before = server.ask("api/v1/me", token).json
        assert (before["entered_by"], "ann.py" in str(before)) == ("organiser", False)
        rename(league, "ann", "ace")
        token = invite(league, "ace")
        assert server.ask("api/v1/me", token).json["id"] == before["id"]
        assert server.ask("api/v1/me", newcomer).json["id"] not in (None, before["id"])
        receipt = server.ask("api/v1/receipt", token)
        assert [server.ask("api/v1/receipt", other).status for other in (newcomer, None)] == [404, 401]
    assert receipt.body in [path.read_bytes() for path in league.receipts.files()]
    assert b'"name":"ace"' in receipt.body
    assert_verifies(saved(tmp_path, "receipt.json", receipt.body))


@pytest.mark.parametrize(
    "files",
    [
        {f"{JANES}/bot.py": bot()},
        {f"{JANES}/bot.py": "import missing"},
        {f"{JANES}/../../bot.py": ""},
        {f"{JANES}/a.zip": zipped({"../bot.py": ""})},
        {f"{JANES}/bot.toml": "run = ", f"{JANES}/bot.py": ""},
        {"doejane_1_2_report.pdf": "%PDF"},
    ],
)
def test_an_imports_verdict_has_no_name_from_the_roster_or_the_download(tmp_path, files):
    league = make_league(tmp_path / "league")
    enrol(
        league, saved(tmp_path, "class.csv", WORKSHEET.replace('"Participant 2052","Jane Doe"', "P2,Al Poe"))
    )
    (line,) = import_download(league, saved(tmp_path, "all.zip", files)).people
    with served(league) as server:
        token = list_roster(league)[0].token
        answers = [server.ask(f"api/v1/{path}", token) for path in ("me", "games", "feedback")]
    account = answers[0].json
    assert (account["entered_by"], bool(account["refusal"])) == (
        (None, True) if line.problem else ("import", False)
    )
    said = b"".join(answer.body for answer in answers).decode().lower()
    assert [word for word in ("jane", "doe_", "doe.", "school", str(tmp_path)) if word in said] == []


def test_the_same_entry_sent_again_is_a_later_verdict_than_an_imports_refusal(tmp_path):
    league = make_league(tmp_path / "league")
    (jane,) = enrol(league, saved(tmp_path, "class.csv", "name,bot\nJane Doe,ace\n"))
    with served(league) as server:
        server.verdict(jane.token, server.upload(jane.token, bot()))
        import_download(league, saved(tmp_path, "all.zip", {"doejane_1_2_report.pdf": "%PDF"}))
        assert server.ask("api/v1/me", jane.token).json["refusal"]
        assert server.verdict(jane.token, server.upload(jane.token, bot()))["outcome"] == "unchanged"
        assert server.ask("api/v1/me", jane.token).json["refusal"] is None


@pytest.mark.parametrize("outcome", ["unchanged", "updated"])
def test_an_import_that_was_not_checked_is_told_of_until_a_later_upload_is_entered(
    tmp_path, monkeypatch, outcome
):
    upload = bot() if outcome == "unchanged" else bot("new")
    league = make_league(tmp_path / "league")
    (jane,) = enrol(league, saved(tmp_path, "class.csv", "name,bot\nJane Doe,ace\n"))
    monkeypatch.setattr(TableProcess, "_send", lambda table, _: table._running.process.terminate())
    with served(league) as server:
        server.verdict(jane.token, server.upload(jane.token, bot()))
        import_download(league, saved(tmp_path, "all.zip", {"doejane_1_2_bot.py": bot("handed in")}))
        assert server.verdict(jane.token, server.upload(jane.token, "import missing"))["outcome"] == "refused"
        assert server.ask("api/v1/me", jane.token).json["import_unchecked"]
        assert server.verdict(jane.token, server.upload(jane.token, upload))["outcome"] == outcome
        assert not server.ask("api/v1/me", jane.token).json["import_unchecked"]


def test_an_announced_night_has_the_version_of_its_moment(tmp_path):
    league = league_of(tmp_path)
    withdraw(league, "cat")
    ann, cat = invite(league, "ann"), invite(league, "cat")
    with running_relay() as relay, served(league) as server:
        announced = server.ask("api/v1/me", ann).json["digest"]
        announce(league, league.settings([f"beacon={relay.url}"]), venue=InProcess())
        enter(league, "ann", version=2)
        account = server.ask("api/v1/me", ann).json
        assert account["announced_digest"] == announced != account["digest"]
        assert datetime.fromisoformat(account["announced_for"]) == league.open_announcement().beacon.time
        assert server.ask("api/v1/me", cat).json["announced_digest"] is None
        (league.announced_folder() / "announcement.json").write_text("damaged")
        assert server.ask("api/v1/me", ann).json["announced"] == account["announced"]


def test_entries_open_again_with_the_night_and_an_extension_is_ones_own(tmp_path):
    night = (datetime.now(UTC) + timedelta(hours=2)).replace(second=0, microsecond=0)
    schedule = f'[schedule]\ncron = "{night:%M %H} * * *"\ntimezone = "UTC"\n[entries]\nclose = "3h before"\n'
    league = make_league(tmp_path / "league", settings=schedule)
    tokens = invite(league, "ann"), invite(league, "bob")
    extend(league, "bob", f"{night - timedelta(hours=1):%Y-%m-%d %H:%M}")
    with served(league) as server:
        ann, bob = (server.ask("api/v1/me", token).json for token in tokens)
    assert [(one["entries_open"], one["extended"]) for one in (ann, bob)] == [(False, False), (True, True)]
    assert (datetime.fromisoformat(ann["entries_reopen"]), bob["entries_reopen"]) == (night, None)
    assert datetime.fromisoformat(ann["next_night"]["at"]) == night


def test_each_seat_has_its_own_result_as_it_stands_after_rulings(tmp_path):
    league = league_of(tmp_path)
    tokens = {name: invite(league, name) for name in ("ann", "bob", "cat", "new")}
    first = play(league, "players=3", "points=1", seed="1", players={"cat": crashing()}).name
    with served(league) as server:

        def games(name, query=""):
            return server.ask(f"api/v1/games{query}", tokens[name]).json

        def results():
            firsts = {name: games(name, f"?night={first}")["games"][0] for name in ("ann", "bob", "cat")}
            return {name: (game["result"], game["fault"], game["ruled"]) for name, game in firsts.items()}

        played, revision = results(), server.ask("api/v1/me", tokens["ann"]).json["revision"]
        assert played.pop("cat") == ("lost", "crash", False)
        assert sorted(played.values()) == [("placed", None, False), ("won", None, False)]
        game = games("cat")["games"][0]
        assert [server.ask(f"api/v1/logs/{path}", tokens["cat"]).body for path in game["logs"]] == [b"oops"]

        rule(league, "award", series=game["series"], game=1, bot="cat")
        ruled = results()
        assert ruled.pop("cat") == ("won", None, True)
        assert sorted(ruled.values()) == [("lost", None, True), ("placed", None, True)]
        assert server.ask("api/v1/me", tokens["ann"]).json["revision"] != revision
        rule(league, "disqualify", bot="bob")
        assert games("ann")["games"][0]["disqualified"] == ["bob"]

        rename(league, "cat", "ace")
        second = play(league, "points=1", seed="2").name
        assert [night["id"] for night in games("cat")["nights"]] == [second, first]
        assert sorted(game["opponents"] for game in games("cat")["games"]) == [["ann"], ["bob"]]
        assert results()["cat"] == ("won", None, True)
        assert games("new") == {"format": 1, "nights": [], "night": None, "games": []}
        assert server.ask(f"api/v1/games?night={first}", tokens["new"]).status == 404
        assert server.ask("api/v1/games").status == 401


def test_a_game_that_is_held_back_is_not_listed(league):
    with served(league) as server:
        games = server.ask("api/v1/games", invite(league, "printer")).json["games"]
    assert [game["number"] for game in games] == [1]
