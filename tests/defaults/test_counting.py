"""A night that would misjudge the season counts only if that is asked for by name."""

import pytest

from referee import api
from tests.command import referee_json
from tests.league.relay import running_relay
from tests.league.staging import assert_verifies, make_league

GAUNTLET = ["--set", "format=gauntlet", "--set", "challenger=greedy"]


@pytest.fixture
def league(tmp_path):
    return make_league(tmp_path / "league", "greedy", "random", points=1)


def nights_in_season(league):
    return [
        row["nights"] for row in referee_json("standings", "--season", "--league", league.folder)["standings"]
    ]


@pytest.mark.parametrize("flags", [["--seed", "x"], GAUNTLET], ids=["seed", "gauntlet"])
def test_a_seeded_night_or_a_gauntlet_counts_only_if_asked(league, flags):
    assert referee_json("night", *flags, "--league", league.folder)["practice"]
    assert not api.season_table(league).standings
    assert not referee_json("night", *flags, "--set", "counts=true", "--league", league.folder)["practice"]
    assert nights_in_season(league) == [1, 1]
    assert_verifies(league.folder)


def test_practice_wins_over_the_setting_and_the_setting_over_an_ordinary_night(league):
    assert api.play_night(league, league.settings(["counts=true"]), practice=True).plan.practice
    assert api.play_night(league, league.settings(["counts=false"])).plan.practice
    assert not api.season_table(league).standings


def test_with_a_beacon_a_seeded_night_is_played_only_as_practice_and_a_gauntlet_is_announced_as_one(league):
    with running_relay() as relay:
        beacon = f"beacon={relay.url}"
        with pytest.raises(api.InputError, match="announced first"):
            api.play_night(league, league.settings([beacon, "counts=true"]), seed="x")
        assert api.play_night(league, league.settings([beacon]), seed="x").plan.practice
        api.announce(league, league.settings([beacon, *GAUNTLET[1::2]]))
    assert league.open_announcement().plan.practice


def test_a_stored_night_counts_as_its_record_says_whatever_the_settings_are_now(league):
    api.play_night(league, league.settings(["counts=true"]), seed="x")
    league.database_file.unlink()
    referee_json("rebuild", "--league", league.folder)
    assert nights_in_season(league) == [1, 1]
