"""The queries, mostly through their commands, on one league with a little of everything."""

import csv
import io
import json
import shutil
from datetime import date, timedelta

import pytest
from typer.testing import CliRunner

from benchmarks.standings import made_up_league
from referee.api import (
    Action,
    GameFilter,
    InputError,
    League,
    Ruling,
    abandon_night,
    find_games,
    make_ruling,
    play_night,
    read_replay,
    season_table,
    submit,
    withdraw,
)
from referee.cli.main import build_app
from referee.league.results.index import Results
from referee.league.results.queries import list_series
from referee.league.results.standings import Season
from tests.faults.staging import write_unruly_bot
from tests.league.staging import make_league, replays_in, stop_after

FORMULA = "=1+1;@A1"


@pytest.fixture(scope="module")
def league(tmp_path_factory):
    """Nights 1 and 2 count in `main`, 3 in `spring`, 4 is practice and 5 is abandoned."""
    folder = tmp_path_factory.mktemp("results")
    cheat = write_unruly_bot(folder / "cheat", "play-1 play_card_it_lacks", name="cheat")
    # Each game ends in a forfeit, so that no result depends on a deal.
    crasher = write_unruly_bot(folder / "crasher", "play-3 exit_with 3", name=FORMULA)
    league = make_league(
        folder / "league", "greedy", cheat, crasher, points=1, settings="[season]\ncounts = true\n"
    )
    play_night(league, seed="results")
    withdraw(league, "cheat")
    submit(league, "counter", name="greedy", check=False)
    play_night(league, seed="results")
    play_night(league, league.settings(["season.name=spring"]), seed="results")
    play_night(league, seed="results", practice=True)
    with pytest.raises(KeyboardInterrupt):
        play_night(league, league.settings(["points=5"]), on_progress=stop_after(1))
    abandon_night(league)
    return league


@pytest.fixture
def own_league(league, tmp_path):
    return League(shutil.copytree(league.folder, tmp_path / "league", symlinks=True))


def said(league, *words):
    result = CliRunner().invoke(build_app(), [*words, "--league", str(league.folder)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def answer(league, *words):
    return json.loads(said(league, *words, "--json"))


def series_won(table):
    return [(row["bot"], row["series_won"]) for row in table["standings"]]


def test_standings_pass_over_practice_and_abandoned_nights_unless_asked(league):
    assert answer(league, "standings")["night"].startswith("003-")
    assert "(practice)" in said(league, "standings", "--night", "4")
    assert "(abandoned, after 0 of 1 series)" in said(league, "standings", "--night", "5")


def test_a_nights_rows_are_those_of_its_record_with_ratings_beside_them(league):
    table = answer(league, "standings", "--night", "1")
    record = json.loads((league.night_folder("1") / "night.json").read_text())
    assert table["standings"] == record["standings"]
    assert table["ratings"]["greedy"]["elo"] > 0 > table["ratings"]["cheat"]["elo"]
    text = said(league, "standings", "--night", "1")
    assert "cannot tell this bot apart" in text
    assert "greedy lost no game" in text


def test_a_season_adds_up_its_own_nights_across_versions(league):
    assert series_won(answer(league, "standings", "--season")) == [("greedy", 3), (FORMULA, 1), ("cheat", 0)]
    assert series_won(answer(league, "standings", "--season", "SPRING")) == [("greedy", 1), (FORMULA, 0)]
    with pytest.raises(InputError, match='Choose from "main", "spring"'):
        season_table(league, "zzz")
    history = Season(Results.of(league), "main", None).history
    assert [ratings["greedy"].games for ratings in history.values()] == [2, 3]


def test_best_nights_comes_from_the_settings_or_the_flag(own_league):
    with (own_league.folder / "league.toml").open("a") as settings:
        settings.write("best_nights = 1\n")
    assert series_won(answer(own_league, "standings", "--season"))[0] == ("greedy", 2)
    assert "Dropped" in said(own_league, "standings", "--season")
    assert series_won(answer(own_league, "standings", "--season", "--best-nights", "2"))[0] == ("greedy", 3)


@pytest.mark.parametrize("separator", ",;")
def test_no_cell_of_the_csv_is_a_formula(league, separator):
    text = said(league, "standings", "--season", "--csv")
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(row["bot"], row["series_won"]) for row in rows[:2]] == [("greedy", "3"), ("'=1+1;'@A1", "1")]
    assert int(rows[-1]["elo"]) < 0


def test_nights_are_listed_with_what_they_count_for(league):
    nights = answer(league, "nights")["nights"]
    assert [night["counts"] for night in nights] == [True, True, True, False, False]
    assert (nights[0]["entrants"], nights[0]["series_over"], nights[0]["leaders"]) == (3, 3, ["greedy"])
    assert "abandoned" in said(league, "nights")
    assert [series.status for series in list_series(Results.of(league), nights[0]["id"])] == ["over"] * 3


def test_games_are_found_by_bot_opponent_night_season_date_and_reason(league):
    def nights_of(*words):
        return [int(game["night"][:3]) for game in answer(league, "games", *words)["games"]]

    assert nights_of("--bot", "GREEDY", "--season", "spring") == [3]
    assert nights_of("--night", "1") == [1, 1, 1]
    assert nights_of("--reason", "Illegal move") == [1, 1]
    assert nights_of("--reason", "forfeit", "--season", "main") == [5, 4, 2, 1, 1, 1]
    assert nights_of("--reason", "played-out") == []
    assert nights_of("--since", str(date.today() + timedelta(2))) == []
    assert nights_of("--since", str(date.today() - timedelta(7)), "--limit", "1") == [5]
    assert nights_of("--series", "round-robin-3-1") == [1]
    assert nights_of("--series", "not UTF-8: \udcff") == []
    assert "There are more" in said(league, "games", "--limit", "1")
    (game,) = find_games(league, GameFilter(bot="greedy", opponent="cheat"))
    assert read_replay(game.replay).header.names == game.bots
    assert f"referee replay {game.replay}" in said(league, "games", "--bot", "cheat", "--opponent", "greedy")


def test_a_report_agrees_with_the_replays(league):
    report = answer(league, "report", "greedy", "--night", "1")
    times = [
        line.charged_us
        for replay in replays_in(league.night_folder("1"))
        for line in replay.moves
        if replay.header.names[line.seat] == "greedy"
    ]
    assert (report["moves"], report["slowest_move_us"]) == (len(times), max(times))
    assert report["mean_move_us"] == sum(times) // len(times)
    assert report["peak_memory"] > 1_000_000
    assert [(row["opponent"], row["series_won"], row["games_lost"]) for row in report["opponents"]] == [
        (FORMULA, 1, 0),
        ("cheat", 1, 0),
    ]
    assert report["forfeits"] == {}
    assert "Forfeits      2 illegal-move" in said(league, "report", "cheat")
    assert "no game there" in said(league, "report", "cheat", "--night", "2")


def test_results_follow_a_ruling_and_show_it(own_league):
    (game,) = find_games(own_league, GameFilter(night="3"))
    make_ruling(own_league, Ruling(Action.AWARD, "by agreement", game.series, 1, FORMULA), "3")
    make_ruling(own_league, Ruling(Action.DISQUALIFY, "plagiarism", bot="greedy"), "1")
    rows = csv.DictReader(io.StringIO(said(own_league, "games", "--night", "1", "--csv")))
    assert {row["bot"] for row in rows if row["disqualified"] == "true"} == {"greedy"}
    assert "awarded (ruling; was crash)" in said(own_league, "games", "--night", "3")
    assert "by agreement" in said(own_league, "standings")
    assert "greedy (disqualified)" in said(own_league, "standings", "--night", "1")
    assert series_won(answer(own_league, "standings", "--season"))[0] == (FORMULA, 2)


def test_a_void_game_is_not_public_while_its_deal_is_still_to_be_played(own_league):
    (game,) = find_games(own_league, GameFilter(night="3"))
    with pytest.raises(KeyboardInterrupt):
        make_ruling(own_league, Ruling(Action.VOID, "x", game.series, 1), "3", on_progress=stop_after(0))
    assert len(find_games(own_league, GameFilter(night="3"))) == 1
    assert find_games(own_league, GameFilter(night="3", public=True)) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["standings", "--json", "--csv"], "Choose one"),
        (["standings", "--season", "--night", "1"], "Choose one"),
        (["standings", "3"], "--night before"),
        (["standings", "--night", "9"], "has no night"),
        (["standings", "--season", "sprung"], 'Did you mean "spring"'),
        (["games", "--bot", "gredy"], 'Did you mean "greedy"'),
        (["games", "--bot", "greedy", "--opponent", "Greedy"], "never plays itself"),
        (["games", "--reason", "timout"], 'Did you mean "timeout"'),
        (["report", "' OR 1 --"], "No bot called"),
    ],
)
def test_a_wrong_question_gets_one_message(league, words, message):
    with pytest.raises(InputError, match=message):
        said(league, *words)


def test_a_league_without_nights_says_so(tmp_path):
    league = League.create(tmp_path / "league")
    assert "no night yet" in said(league, "nights")
    assert "no finished night" in said(league, "standings", "--season")
    assert answer(league, "games")["games"] == []
    with pytest.raises(InputError, match="no night yet"):
        said(league, "standings")


def test_the_benchmarks_season_has_the_games_that_it_claims(tmp_path):
    table = season_table(made_up_league(tmp_path / "league", bots=5, games=700))
    assert sum(rating.games for rating in table.ratings.values()) == 2 * 700
