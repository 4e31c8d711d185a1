import shutil

import pytest

from referee.api import Action, InputError, Ruling, make_ruling, play_night, read_replay, resume_night
from tests.command import referee, referee_json
from tests.faults.staging import write_unruly_bot
from tests.league.copying import stand_in
from tests.league.staging import assert_verifies, index_of, make_league, stop_after
from tests.organiser import export_night, rebuild

SERIES = "round-robin-1-1"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    league = make_league(tmp_path_factory.mktemp("rulings") / "league", "greedy", "random")
    assert play_night(league, seed="rulings").scoreboard.standings()[0].games_lost == 0
    return league


@pytest.fixture
def league(original, tmp_path):
    return stand_in(original.folder, tmp_path / "league")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.json*")}


def test_a_void_game_is_played_again_on_its_deal_and_nothing_is_overwritten(league):
    folder = league.night_folder()
    first, before = folder / SERIES / "game-1.jsonl", contents(folder)
    night = referee_json("ruling", "void", first, "--reason", "a power cut", "--league", league.folder)

    games = night["series"][0]["games"]
    assert [game["reason"] for game in games] == ["void", "played-out", "played-out"]
    assert (
        read_replay(folder / SERIES / "game-1-attempt-2.jsonl").header.deck == read_replay(first).header.deck
    )
    assert contents(folder).items() >= before.items()
    assert_verifies(league.folder)

    stale = referee(
        "ruling", "award", first, "--winner", "random", "--reason", "x", "--league", league.folder
    )
    assert stale.returncode == 2
    assert "game-1-attempt-2.jsonl instead" in stale.stderr


def test_an_award_that_leaves_a_series_undecided_has_it_go_on_even_across_a_stop(league):
    with pytest.raises(KeyboardInterrupt):
        make_ruling(league, Ruling(Action.AWARD, "agreed", SERIES, 2, "random"), on_progress=stop_after(0))
    night = resume_night(league)
    games = night.scoreboard.series[SERIES].games
    assert [(game.number, game.reason) for game in games] == [
        (1, "played-out"),
        (2, "awarded"),
        (3, "played-out"),
    ]
    assert_verifies(league.folder)

    indexed = index_of(league)
    league.database_file.unlink()
    rebuild(league)
    assert index_of(league) == indexed


def test_a_ruling_on_an_earlier_night_joins_the_end_of_the_chain(league):
    second = play_night(league, league.settings(["points=1"]))
    night = referee_json(
        "ruling", "disqualify", "greedy", "--night", "1", "--reason", "copied", "--league", league.folder
    )
    assert [(row["bot"], row["disqualified"]) for row in night["standings"]] == [
        ("random", False),
        ("greedy", True),
    ]
    third = play_night(league, league.settings(["points=1"]))
    assert (second.record.record.sequence, third.record.record.sequence) == (2, 4)
    assert_verifies(league.folder)


@pytest.mark.parametrize(
    ("ruling", "message"),
    [
        (Ruling(Action.VOID, " ", SERIES, 1), "needs a reason"),
        (Ruling(Action.VOID, "why", SERIES, 9), "has no game 9"),
        (Ruling(Action.DISQUALIFY, "why", bot="gredy"), 'Did you mean "greedy"'),
    ],
)
def test_a_ruling_that_makes_no_sense_writes_nothing(league, ruling, message):
    before = contents(league.folder)
    with pytest.raises(InputError, match=message):
        make_ruling(league, ruling)
    assert contents(league.folder) == before


def test_an_overruled_forfeit_is_marked_wherever_it_is_shown(tmp_path):
    crasher = write_unruly_bot(tmp_path / "crasher", "play-1 exit_with 1", name="crasher")
    league = make_league(tmp_path / "league", "greedy", crasher, points=1)
    first = play_night(league, seed="rulings").replay_path(SERIES, 1, 1)
    assert "Overruled" not in referee("replay", first).stdout

    said = referee("ruling", "void", first, "--reason", "a power cut", "--league", league.folder).stdout
    assert (said.count("crasher forfeits game 1"), said.count("(overruled): crasher forfeits")) == (2, 1)
    assert "Game 1 now goes to greedy (crash, attempt 2)." in said

    export = export_night(league.night_folder(), tmp_path, "--series", SERIES, "--bot", "crasher")
    assert "Unpack it first" in referee("replay", export.path).stderr
    shutil.unpack_archive(export.path, tmp_path)
    unpacked = tmp_path / export.path.stem
    *_, overruled, standing = (unpacked / "README.txt").read_text().splitlines()
    assert overruled.endswith(f"crash, won by greedy. Overruled: Game 1 of {SERIES} is void")
    assert standing.endswith("crash, won by greedy")
    for folder in (league.night_folder(), unpacked):
        assert "is void. a power cut" in referee("replay", folder / overruled.split()[0]).stdout
        assert "Overruled" not in referee("replay", folder / standing.split()[0]).stdout
    in_place = unpacked / overruled.split()[0]
    downloaded = shutil.copy(in_place, tmp_path / "download.jsonl")
    assert ["does not show rulings" in referee("replay", each).stderr for each in (in_place, downloaded)] == [
        False,
        True,
    ]
