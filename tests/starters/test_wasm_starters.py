"""An announced night between the WebAssembly starters, under fuel."""

import shutil
import subprocess

import pytest

from referee.api import read_replay
from tests.command import referee, referee_json
from tests.league.relay import running_relay

SETTINGS = '[series]\npoints = 1\n[clock]\nmeter = "fuel"\n[deals]\nbeacon = "{url}"\nnotice = "1s"\n'


@pytest.mark.toolchains
def test_an_announced_night_between_rust_go_and_c_plays_verifies_offline_and_reruns_exactly(tmp_path):
    def run(*arguments):
        return referee_json(*arguments, cwd=tmp_path)

    run("init", "league")
    for language in ("rust", "go", "c"):
        run("new-bot", language, "--language", language, "--wasm")
    # The league builds the others. For Go it would compile the standard library, which is cached out here.
    subprocess.run(["make", "--silent", "-C", tmp_path / "go"], check=True)
    shutil.copy(tmp_path / "go/build/bot.wasm", tmp_path / "go.wasm")
    with running_relay() as relay:
        (tmp_path / "league/league.toml").write_text(SETTINGS.format(url=relay.url))
        run("submit", "rust", "go.wasm", "c")
        shutil.copy(tmp_path / run("announce", "--at", "2s")["path"], tmp_path / "saved.json")
        run("night")

    run("export", "--out", "night.zip")
    verified = referee("verify", "night.zip", "--receipt", "saved.json", cwd=tmp_path)
    assert verified.returncode == 0, verified.stdout
    assert "follows from the recorded fuel" in " ".join(verified.stdout.split())
    games = sorted(tmp_path.glob("league/nights/*/*/*.jsonl"))
    assert len(games) >= 3
    for game in games:
        assert not any(read_replay(game).result.faults)
        summaries = [each["summary"] for each in run("rerun", game)["reruns"]]
        assert summaries == ["Nothing differs. Every reply, note and charge is exactly the replay's."] * 2


def test_only_some_languages_have_a_webassembly_starter(tmp_path):
    done = referee("new-bot", tmp_path / "bot", "--language", "java", "--wasm")
    assert done.returncode
    assert "rust, go or c" in " ".join(done.stderr.split())
