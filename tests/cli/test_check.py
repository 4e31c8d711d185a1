import pytest

from tests.command import referee, referee_json


def test_a_good_bot_passes_with_no_league_and_leaves_nothing(tmp_path):
    done = referee("check", "greedy", cwd=tmp_path)
    assert done.returncode == 0
    assert done.stdout.endswith("\nPassed.\n")
    assert all(words in done.stdout for words in ("nothing beats", "slowest move", "peak memory", "1 GiB"))
    assert not any(tmp_path.iterdir())


def test_the_leagues_settings_apply_and_can_be_overridden(tmp_path):
    (tmp_path / "league").mkdir()
    (tmp_path / "league/league.toml").write_text('[rules]\npile_on = true\n[clock]\nbank = "7s"\n')
    report = referee_json("check", "bare", "--set", "clock.bank=30s", cwd=tmp_path)
    assert (report["format"], report["name"], report["passed"]) == (1, "bare", True)
    assert report["conditions"]["clock"]["bank_us"] == 30_000_000
    assert "piling on" in [step["name"] for step in report["steps"]]


def test_a_failure_shows_the_request_the_reply_and_the_output_as_harmless_text(tmp_path):
    (tmp_path / "rash.py").write_text(
        "from referee.sdk import TAKE, serve\nserve(lambda request: print('\\x1b[2Jhello') or TAKE)\n"
    )
    done = referee("check", "rash.py", cwd=tmp_path)
    assert done.returncode == 1
    assert all(
        words in done.stdout for words in ("legal moves  attack", "The reply: take", "| \\x1b[2Jhello")
    )
    assert done.stdout.endswith(
        "Failed at first lead: move 1, take, is illegal: "
        "the attacker must open the bout with a card (rule 5).\n"
    )


def test_a_bot_that_is_not_there_is_a_wrong_call(tmp_path):
    done = referee("check", "gredy", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert 'Did you mean "greedy"?' in done.stderr


@pytest.mark.parametrize("words", [("check", "absent"), ("play", "absent"), ("match", "absent", "absent")])
def test_a_league_that_is_named_and_not_there_is_refused(tmp_path, words):
    assert "There is no league in leauge" in referee(*words, "--league", "leauge", cwd=tmp_path).stderr
    assert "no league" not in referee(*words, cwd=tmp_path).stderr
