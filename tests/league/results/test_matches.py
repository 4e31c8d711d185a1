import csv
import os
import random
import shutil

import pytest

from referee.durak import Rules
from referee.league.results.report import differences
from referee.records.replay import save_game
from referee.scoring.seeds import match_seeds
from referee.scoring.series import Batch
from referee.sdk.practice import IN_PROCESS, FunctionPlayer
from referee.table.job import Job, play_job
from tests.command import referee, referee_json
from tests.samples.strategies import strategy_of
from tests.table.players import table_job


def play_batch(batch, folder):
    job = table_job(Rules())
    job = Job(batch, job.bots, job.conditions, {n: match_seeds(b"match", n) for n in batch.numbers})
    games = list(play_job(job, [FunctionPlayer(strategy_of("greedy"))] * 2, IN_PROCESS))
    for game in games:
        save_game(*game, folder, None)
    return games


@pytest.fixture(scope="module")
def match(tmp_path_factory):
    """Forty games between a and b, which are both greedy, and how many a won."""
    folder = tmp_path_factory.mktemp("match")
    games = play_batch(Batch("batch-1", range(1, 41)), folder)
    return folder, sum(game.replay.result.winner == 0 for game in games)


def test_a_matchs_folder_is_reported_on_and_searched_as_a_league_is(match):
    folder, wins = match
    report = referee_json("report", "A", "--league", folder)
    assert [(row["opponent"], row["games_won"], row["games_lost"]) for row in report["opponents"]] == [
        ("b", wins, 40 - wins)
    ]
    assert (report["contrast"]["wins"], len(report["contrast"]["differences"])) == (wins, 7)
    rows = list(csv.reader(referee("report", "a", "--league", folder, "--csv").stdout.splitlines()))
    assert ["a", "opponent", "b", "games_won", str(wins)] in rows
    games = list(csv.DictReader(referee("games", "--league", folder, "--csv").stdout.splitlines()))
    assert (len(games), sum(row["bot"] == "a" and row["won"] == "true" for row in games)) == (80, wins)
    assert [path.name for path in folder.iterdir()] == ["batch-1"]


def test_batches_are_listed_by_their_first_games_and_a_match_counts_for_nothing(tmp_path):
    batches = {"batch-10": range(5, 7), "batch-2": range(2, 5, 2), "batch-3": range(1, 4, 2)}
    for name, numbers in batches.items():
        play_batch(Batch(name, numbers), tmp_path)
    games = referee_json("games", "--league", tmp_path)["games"]
    assert [game["game"] for game in games] == [1, 3, 2, 4, 5, 6]
    report = referee_json("report", "a", "--league", tmp_path)
    assert report["nights"] == report["nights_for_nothing"] == [tmp_path.name]
    assert [(row["series"], row["series_won"]) for row in report["opponents"]] == [(0, 0)]


@pytest.mark.parametrize("option", [("--since", "2999-01-01"), ("--season", "main"), ("--night", "1")])
def test_what_a_match_cannot_answer_is_refused(match, option):
    done = referee("games", "--league", match[0], *option)
    assert done.returncode == 2
    assert f"holds a match, which has no nights. Leave out {option[0]}." in done.stderr


def test_a_matchs_folder_needs_a_name_that_is_text(match, tmp_path):
    folder = shutil.copytree(match[0], tmp_path / os.fsdecode(b"caf\xe9"))
    done = referee("games", "--league", folder)
    assert (done.returncode, "Rename the folder" in done.stderr) == (2, True)


def test_its_site_links_to_every_game(match, tmp_path):
    assert referee_json("site", tmp_path / "site", "--league", match[0])["games"] == 40
    assert (tmp_path / "site/index.html").read_text().count("game.html?match/batch-1/game-") == 40
    assert (tmp_path / "site/nights/match/batch-1/game-40.js").read_text().startswith("deliver(")
    viewer = (tmp_path / "site/game.html").read_text()
    assert '<button id="check" hidden>' in viewer
    assert "disabled hidden>Dispute<" in viewer


def test_chance_is_seldom_called_a_clear_difference_and_a_real_one_is():
    chance = random.Random(1)

    def games(count, shift=0):
        return [{name: chance.gauss(shift * (name == "a"), 1) for name in "abcdefg"} for _ in range(count)]

    assert sum(any(each.is_clear for each in differences(games(10), games(15))) for _ in range(100)) <= 5
    assert [each.measure for each in differences(games(30), games(30, 2)) if each.is_clear] == ["a"]
    assert differences(games(9), games(100, 5)) == []
