import os
import subprocess

import pytest

from referee.api import League, Venue, play_night, read_replay
from referee.bots.starters import LANGUAGES
from referee.durak import MoveKind
from referee.sandbox.isolation import OlderKernel
from referee.table.game import requests_in
from tests.command import referee, referee_json
from tests.samples.strategies import strategy_of

pytestmark = [pytest.mark.toolchains, pytest.mark.timeout(900)]

SHORT_SERIES = "series.points=1"
MATCH_GAMES = 6


@pytest.fixture(scope="module")
def league(starters, tmp_path_factory):
    folder = tmp_path_factory.mktemp("league")
    assert referee("init", folder).returncode == 0
    referee_json("submit", *starters.values(), "--league", folder)
    return League(folder)


def replays_in(folder):
    return [read_replay(path) for path in sorted(folder.rglob("*.jsonl"))]


def assert_all_played_each_other_greedily(replays, protection):
    greedy = strategy_of("greedy")
    assert len({frozenset(replay.header.names) for replay in replays}) == 15
    for replay in replays:
        assert replay.result.reason == "played-out", (replay.header.names, replay.result)
        assert any(name.startswith(protection) for name in replay.header.host.sandbox)
        assert [line.played for line in replay.moves] == [
            greedy(request) for _, request in requests_in(replay)
        ]


def test_the_starters_play_a_night_in_the_default_sandbox(league):
    referee_json("night", "--seed", "starters", "--set", SHORT_SERIES, "--league", league.folder)
    assert_all_played_each_other_greedily(replays_in(league.night_folder()), "landlock-")


def test_the_starters_play_a_night_in_the_sandbox_of_an_old_host(league):
    old_host = Venue(OlderKernel(cgroup=False, landlock_cap=1))
    play_night(league, league.settings([SHORT_SERIES]), seed="starters", venue=old_host)
    assert_all_played_each_other_greedily(replays_in(league.night_folder()), "signal-gate")


def test_the_starters_make_the_same_moves_on_the_same_deals(starters, tmp_path):
    games = {}
    for language, folder in starters.items():
        out = tmp_path / language
        rules = ["--set", "rules.preset=perevodnoy", "--set", "rules.beats=any-higher"]
        referee_json(
            "match", folder, "greedy", "--games", MATCH_GAMES, "--seed", "same", "--out", out, *rules
        )
        games[language] = {
            replay.header.game: [line.played for line in replay.moves] for replay in replays_in(out)
        }
    assert len(games["python"]) == MATCH_GAMES
    assert {move.kind for moves in games["python"].values() for move in moves} == set(MoveKind)
    assert games == dict.fromkeys(LANGUAGES, games["python"])


def test_go_builds_for_linux_where_it_would_build_for_a_mac(starters):
    folder = starters["go"]
    native = (folder / "build/bot").read_bytes()
    arch = subprocess.check_output(["go", "env", "GOARCH"], text=True).strip()
    subprocess.run(["make", "-C", folder, "clean"], check=True)
    mac = os.environ | {"GOOS": "darwin", "GOARCH": "arm64"}
    subprocess.run(["make", "-C", folder, "linux", f"ARCH={arch}"], env=mac, check=True)
    assert (folder / "build/bot").read_bytes() == native
