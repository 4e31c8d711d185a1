"""A `--set` either takes effect or is refused."""

import pytest

from tests.command import CHECKOUT, referee


@pytest.mark.parametrize("words", [("check", "absent"), ("play", "absent"), ("match", "absent", "absent")])
@pytest.mark.parametrize("override", ["points=5", "night.format=swiss", "fuel-per-second=2000000"])
def test_a_setting_that_the_command_has_no_use_for_is_refused(tmp_path, words, override):
    done = referee(*words, "--set", override, cwd=tmp_path)
    assert (done.returncode, "would change nothing here" in done.stderr) == (2, True)


def test_settings_that_bear_on_a_game_are_taken(tmp_path):
    overrides = ("meter=fuel", "fuel_per_second=2000000", "players=3", "memory=1GiB", "build.time=1s")
    said = referee("check", "absent", *(f"--set={one}" for one in overrides), cwd=tmp_path).stderr
    assert ("absent" in said, "--set" in said) == (True, False)


def test_a_recorded_game_takes_no_other_rules(tmp_path):
    replay = next((CHECKOUT / "tests/release/format-2/announced").rglob("game-1.jsonl"))
    done = referee("play", "greedy", "--from", replay, "--set", "transfer=true", cwd=tmp_path)
    assert (done.returncode, "goes on under its own rules" in done.stderr) == (2, True)
