from referee import api
from referee.api import play_night
from tests.command import referee_json
from tests.league.staging import make_league


def test_a_renamed_entrants_earlier_games_are_compared_and_analysed(tmp_path):
    league = make_league(tmp_path / "league", "greedy", "counter", points=1)
    play_night(league, seed="renamed")
    api.rename(league, "greedy", "ace")
    play_night(league, seed="renamed")
    contrast = referee_json("report", "ace", cwd=tmp_path)["contrast"]
    assert contrast["wins"] + contrast["losses"] == 2
    for path, name, games in (("1", "Ace", 1), ("league", "ace", 2), ("league/nights", "greedy", 2)):
        assert len(referee_json("analyse", path, "--bot", name, cwd=tmp_path)["games"]) == games
