"""Nights of three to five, and of teams: from the plan to every place that shows their results."""

import json
import shutil
import zipfile

import pytest

from referee.api import (
    GameFilter,
    League,
    abandon_night,
    find_games,
    night_table,
    resume_night,
    season_table,
    verify,
)
from referee.league.nights.forecast import clock_that_fits, forecast
from referee.records.lines import Fault
from referee.scoring.series import Reason
from referee.table.player import BotFaultError
from referee.web.server.api import find_log, list_logs
from tests.command import CHECKOUT, referee, referee_json
from tests.league.staging import assert_verifies, index_of, make_league, stop_after
from tests.organiser import export_night, publish, rebuild
from tests.records.staging import InProcess, Scripted, league_of, play, rule

PEREVODNOY = ("players=4", "preset=perevodnoy", "points=1")
TEAMS = ("teams=true", "preset=podkidnoy", "points=1", "format=knockout")


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A night of four in which dan crashes at its third move, and a night of teams."""
    league = league_of(tmp_path_factory.mktemp("larger"), ("ann", "bob", "cat", "dan"))
    crash = BotFaultError(Fault(Reason.CRASH, exit_status=3))
    play(league, *PEREVODNOY, seed="1", players={"dan": Scripted({3: crash})})
    play(league, *TEAMS, seed="1")
    return league


@pytest.fixture
def league(played, tmp_path):
    return League(shutil.copytree(played.folder, tmp_path / "league"))


def assert_sound(league):
    """It verifies, and its database says just what its files do."""
    assert_verifies(league.folder)
    before = index_of(league)
    league.database_file.unlink()
    rebuild(league)
    assert index_of(league) == before


def test_a_forfeit_in_a_game_that_is_played_out_is_found_and_costs_only_its_bot(played):
    (game,) = find_games(played, GameFilter(reason="crash"))
    assert find_games(played, GameFilter(reason="forfeit")) == [game]
    assert (game.reason, game.forfeiters) == (Reason.PLAYED_OUT, ("dan",))
    assert game.places[game.bots.index("dan")] == 4
    assert 3 <= game.disputed_move < game.moves
    assert {row.bot for row in night_table(played, "1").standings if row.forfeits} == {"dan"}
    reports = [referee_json("report", name, "--league", played.folder) for name in ("ann", "dan")]
    assert [report["forfeits"] for report in reports] == [{}, {"crash": 1}]


def test_the_site_shows_places_and_the_forfeit(played, tmp_path):
    pages = publish(played, tmp_path).rglob("*.html")
    site = {page.relative_to(tmp_path).as_posix(): page.read_text() for page in pages}
    (game,) = find_games(played, GameFilter(reason="crash"))
    assert "Ahead of" in site[f"nights/{game.night}/index.html"]
    assert "4 players, transfer" in site[f"nights/{game.night}/index.html"]
    assert "Disputed move" in site[f"nights/{game.night}/{game.series}/index.html"]
    assert ["dan" in address for address, page in site.items() if 'id="forfeits"' in page] == [True]


def test_the_commands_show_the_count_of_opponents_only_where_it_decides(played):
    folder = ("--league", played.folder)
    assert "Ahead of" in referee("standings", "--night", 1, *folder).stdout
    assert "ahead_of" not in referee_json("standings", "--night", 2, *folder)["standings"][0]
    assert referee("standings", "--season", "--csv", *folder).stdout.split()[0].endswith("elo_group,ahead_of")
    assert "dan: crash" in referee("games", "--reason", "forfeit", *folder).stdout
    totals = {row.bot: row.total for row in season_table(played).standings}
    nights = [row for night in "12" for row in night_table(played, night).standings]
    assert totals == {bot: sum(row.total for row in nights if row.bot == bot) for bot in totals}


def test_each_ruling_leaves_a_night_that_verifies_and_rebuilds(league):
    assert_sound(league)
    (game,) = find_games(league, GameFilter(reason="crash"))
    rule(league, "award", "1", series=game.series, game=game.game, bot="dan")
    assert find_games(league, GameFilter(reason="forfeit")) == []
    rule(league, "void", "1", series="round-robin-1-3", game=1)
    rule(league, "void", "2", series="knockout-1-1", game=1)
    rule(league, "disqualify", "1", bot="bob")
    *others, last = night_table(league, "1").standings
    assert (last.bot, last.ahead_of) == ("bob", 0)
    assert all(row.ahead_of >= 6 for row in others)
    assert_sound(league)


def test_an_entrant_of_a_team_gets_the_logs_of_both_its_seats_and_no_other(played, tmp_path):
    night = played.night_folder("2")
    logs = [log for log in list_logs(played, "ann") if log.path.startswith(f"{night.name}/knockout-1-")]
    first, partner = logs[:2]
    assert partner.seat == first.seat + 2
    assert find_log(played, "ann", *partner.path.split("/")).name == f"game-1.seat-{partner.seat}.log"
    assert find_log(played, first.opponent, *partner.path.split("/")) is None
    export = export_night(night, tmp_path, "--series", first.path.split("/")[1], "--bot", "ann")
    with zipfile.ZipFile(export.path) as archive:
        texts = [archive.read(name) for name in archive.namelist() if name.endswith(".log")]
    assert texts == [b"ann is thinking\n"] * len(logs)
    assert_verifies(export.path)


@pytest.mark.parametrize(
    "go_on",
    [abandon_night, lambda league: resume_night(league, venue=InProcess())],
    ids=["abandon", "resume"],
)
def test_a_swiss_of_three_that_was_stopped_keeps_its_rules(league, go_on):
    with pytest.raises(KeyboardInterrupt):
        play(league, "players=3", "point=not-last", "points=1", "format=swiss", on_progress=stop_after(1))
    record = json.loads((go_on(league).folder / "night.json").read_text())
    assert (record["format"], record["plan"]["format"], record["plan"]["point"]) == (3, 3, "not-last")
    assert_sound(league)


def test_a_forecast_allows_for_longer_games_and_more_banks(played):
    def move_time(*overrides):
        settings = played.settings(["format=swiss", "rounds=1", *overrides])
        night = forecast(played, settings, tables=1)
        return clock_that_fits(night, settings.conditions.clock, 3600 * 10**6).move_time_us * night.games

    assert move_time("players=4") < move_time("teams=true") < move_time()


def test_real_bots_play_a_table_of_four_and_a_night_of_teams(tmp_path):
    league = make_league(tmp_path / "league", "a=greedy", "b=greedy", "c=random", "d=random", points=1)
    for settings in ((*PEREVODNOY, "format=swiss", "rounds=1"), (*TEAMS[:3], "format=swiss", "rounds=1")):
        night = referee_json("night", *(f"--set={one}" for one in settings), cwd=tmp_path)
        assert [row["forfeits"] for row in night["standings"]] == [0] * 4
    assert_sound(league)


def test_the_stored_nights_of_larger_tables_verify():
    report = verify([CHECKOUT / "tests/release/format-2/tables"])
    assert report.ok, report.problems
    assert [night.rulings for night in report.nights] == [1, 0]
