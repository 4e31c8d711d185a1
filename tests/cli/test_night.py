import os
import pty
import shlex
import subprocess
from pathlib import Path

import pytest

from referee.api import play_night
from tests.command import command_line, referee, referee_json
from tests.faults.staging import write_unruly_bot
from tests.league.staging import make_league, replays_in, stop_after


def test_the_json_of_a_night_keeps_its_contract(tmp_path):
    make_league(tmp_path / "league", "a=greedy", "b=random")
    night = referee_json("night", "--seed", "x", cwd=tmp_path)
    assert night["format"] == 1
    first = {"bot": "a", "series_won": 1, "series_lost": 0, "games_won": 2, "games_lost": 0, "forfeits": 0}
    assert night["standings"][0].items() >= first.items()
    (series,) = night["series"]
    assert (series["winner"], dict(zip(series["bots"], series["score"], strict=True))) == (
        "a",
        {"a": 2, "b": 0},
    )
    assert [(game["winner"], game["reason"]) for game in series["games"]] == [("a", "played-out")] * 2
    assert all((tmp_path / game["replay"]).is_file() for game in series["games"])


def test_each_forfeit_is_shown_with_a_command_that_replays_it(tmp_path):
    crasher = write_unruly_bot(tmp_path / "bot", "play-2 exit_with 3", name="crasher")
    league = make_league(tmp_path / "my league", "greedy", crasher)
    lines = referee("night", cwd=tmp_path, env={"REFEREE_LEAGUE": str(league.folder)}).stdout.splitlines()
    forfeits = [line for line in lines if line.startswith("crasher v greedy: crasher forfeits")]
    assert len(forfeits) == 2
    shown = referee(*shlex.split(forfeits[0].partition("See: ")[2])[1:], cwd=tmp_path)
    assert "status 3" in shown.stdout


def test_without_the_sandbox_a_warning_and_the_replay_say_so(tmp_path):
    league = make_league(tmp_path / "league", "greedy", "random", points=1)
    outcome = referee("night", "--no-sandbox", cwd=tmp_path)
    assert "Warning: there is no sandbox" in outcome.stderr
    assert replays_in(league.night_folder())[0].header.host.sandbox == ()


def test_a_bot_in_the_current_folder_is_never_imported_by_the_referee(tmp_path):
    make_league(tmp_path / "league", "greedy", "random", points=1)
    for module in ("random", "grpc", "ctypes"):
        (tmp_path / f"{module}.py").write_text("open('imported', 'w')")
    assert referee("night", cwd=tmp_path).returncode == 0
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize(("answer", "nights"), [(b"r\n", 1), (b"a\n", 2)])
def test_a_terminal_is_offered_to_resume_or_abandon_an_unfinished_night(tmp_path, answer, nights):
    league = make_league(tmp_path / "league", "greedy", "random", points=1)
    with pytest.raises(KeyboardInterrupt):
        play_night(league, on_progress=stop_after(0))
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    subprocess.run(command_line("night"), cwd=tmp_path, stdin=theirs, stdout=theirs, check=True)
    os.close(ours)
    os.close(theirs)
    assert [(folder / "night.json").exists() for folder in league.night_folders()] == [True] * nights


def test_a_demo_does_not_add_its_bots_to_somebodys_league(tmp_path):
    make_league(tmp_path / "league", "mine=greedy")
    outcome = referee("demo", cwd=tmp_path)
    assert outcome.returncode == 2
    assert "referee demo --league demo" in outcome.stderr


def test_init_twice_keeps_the_key_and_the_settings(tmp_path):
    first = referee_json("init", cwd=tmp_path)
    settings = tmp_path / Path(first["league"]) / "league.toml"
    settings.write_text("# mine")
    assert referee_json("init", "league", cwd=tmp_path) == first | {"created": False}
    assert settings.read_text() == "# mine"
