"""Among three or more, the places in a series' games part those who are level on points."""

import json

import pytest
from msgspec.structs import replace

from referee import api
from referee.durak import TAKE
from referee.league.nights.plan import new_plan
from referee.records.lines import Fault
from referee.scoring.series import Reason
from referee.sdk.practice import FunctionPlayer
from referee.table.player import Answer, BotFaultError
from tests.command import referee_json
from tests.league.relay import running_relay
from tests.league.staging import assert_verifies, index_of, stop_after
from tests.organiser import publish, rebuild
from tests.records.forging import all_findings, resealing_record
from tests.records.staging import QUICK, InProcess, Scripted, league_of, play, rule
from tests.samples.strategies import strategy_of

PARTED = [(1, "good", 4), (2, "weak", 2), (3, "absent", 0)]
LEVEL = [(1, "good", 4), (2, "absent", 0), (2, "weak", 0)]


class Weak(Scripted):
    def play(self, request, allowed_us):
        return Answer(TAKE if TAKE in request.legal_moves else request.legal_moves[0], "", QUICK)


PLAYERS = {
    "good": FunctionPlayer(strategy_of("greedy")),
    "weak": Weak(),
    "absent": Scripted({0: BotFaultError(Fault(Reason.NO_START, exit_status=0))}),
}


@pytest.fixture
def league(tmp_path):
    return league_of(tmp_path, ("absent", "good", "weak"))


def plan_in_format_2(*arguments, **options):
    return replace(new_plan(*arguments, **options), places_break_ties=False)


def table(rows):
    return [(row.place, row.bot, row.ahead_of) for row in rows]


def format_of(night):
    return json.loads((night / "night.json").read_text())["format"]


def test_a_weak_bot_is_ahead_of_one_that_does_not_start_wherever_a_table_is_shown(league, tmp_path):
    night = play(league, "players=3", "points=1", players=PLAYERS, seed="1")
    assert table(api.night_table(league).standings) == table(api.season_table(league).standings) == PARTED
    assert {one.bot: one.rank for one in api.grades(league).people} == {"good": 1, "weak": 2, "absent": 3}
    opponents = referee_json("report", "weak", "--league", league.folder)["opponents"]
    assert {row["opponent"]: row["series_won"] for row in opponents} == {"good": 0, "absent": 2}
    publish(league, tmp_path / "site")
    page = (tmp_path / "site/nights" / night.name / "round-robin-1-1/index.html").read_text()
    assert "2.&nbsp;<bdi>weak</bdi> 3.&nbsp;<bdi>absent</bdi>" in page
    before = index_of(league)
    league.database_file.unlink()
    rebuild(league)
    assert index_of(league) == before
    assert_verifies(league.folder)
    assert (format_of(night), format_of(play(league, "teams=true", "points=1", "format=knockout"))) == (3, 2)


def test_they_stay_parted_after_a_ruling(league):
    play(league, "players=3", "format=swiss", "rounds=1", "points=1", players=PLAYERS, seed="1")
    rule(league, "disqualify", bot="good")
    assert [(row.place, row.bot) for row in api.night_table(league).standings[:2]] == [
        (1, "weak"),
        (2, "absent"),
    ]
    assert_verifies(league.folder)


def test_a_record_cannot_claim_the_rule_under_an_older_format_or_drop_it(league):
    path = play(league, "players=3", "points=1", players=PLAYERS, seed="1") / "night.json"
    with resealing_record(path, league.vault.key()) as record:
        record["format"] = 2
    assert "format 2, which has no places_break_ties" in "".join(all_findings(path.parent))
    with resealing_record(path, league.vault.key()) as record:
        del record["plan"]["places_break_ties"]
    assert "wrong-verdict" in "".join(all_findings(path.parent))


def test_a_night_that_was_begun_in_format_2_goes_on_and_takes_rulings_under_its_own_rule(league, monkeypatch):
    monkeypatch.setattr("referee.league.nights.plan.new_plan", plan_in_format_2)
    with pytest.raises(KeyboardInterrupt):
        play(league, "players=3", "points=1", players=PLAYERS, seed="1", on_progress=stop_after(1))
    monkeypatch.undo()
    night = api.resume_night(league, venue=InProcess(players=PLAYERS))
    assert (format_of(night.folder), table(api.night_table(league).standings)) == (2, LEVEL)
    rule(league, "disqualify", bot="good")
    assert [row.place for row in api.night_table(league).standings] == [1, 1, 3]
    assert_verifies(league.folder)


@pytest.mark.parametrize(("planner", "format", "places"), [(new_plan, 3, 3), (plan_in_format_2, 2, 2)])
def test_an_announced_night_is_played_under_the_rule_that_was_announced(
    league, monkeypatch, planner, format, places
):
    monkeypatch.setattr("referee.league.nights.plan.new_plan", planner)
    with running_relay() as relay:
        settings = league.settings(["players=3", "points=1", f"beacon={relay.url}", "notice=2s"])
        announced = api.announce(league, settings, venue=InProcess())
        night = api.play_night(league, venue=InProcess(players=PLAYERS))
    assert (json.loads(announced.path.read_text())["format"], format_of(night.folder)) == (format, format)
    assert max(next(iter(night.scoreboard.series.values())).places) == places
    assert_verifies(league.folder, receipts=[announced.path])
