from socket import create_server

import pytest

from referee import api
from referee.league.entrants.submissions import submit_each
from referee.sandbox.isolation import OlderKernel
from tests.league.staging import make_league


def test_a_submission_is_checked_on_this_machine_though_the_venue_has_a_cluster(tmp_path):
    league = make_league(tmp_path / "league")
    with create_server(("127.0.0.1", 0)) as decoy:
        scheduler = f"tcp://127.0.0.1:{decoy.getsockname()[1]}"
        with pytest.raises(api.HostError, match="--accept-gap files"):
            next(submit_each(league, ["bare"], venue=api.Venue(OlderKernel(landlock_cap=0), None, scheduler)))
        assert next(submit_each(league, ["bare"], venue=api.Venue(scheduler=scheduler))).check.passed
        decoy.setblocking(False)
        with pytest.raises(BlockingIOError):
            decoy.accept()


def test_a_league_builds_within_its_own_limits_and_a_match_within_those_of_its_venue(tmp_path):
    (bot := tmp_path / "wide").mkdir()
    (bot / "bot.py").write_text("print('durak ready', flush=True)\n")
    (bot / "bot.toml").write_text('build = "truncate -s 2M table"\nrun = "python3 bot.py"\n')
    strict = make_league(tmp_path / "strict", settings='[build]\nmax_size = "1MiB"\n')
    venue = api.Venue().under(strict.settings())
    assert "leaves too much" in api.submit(strict, bot, check=False).problem
    with pytest.raises(api.RefusalError, match="leaves too much"):
        api.play_match(bot, "random", venue=venue)
    assert next(submit_each(make_league(tmp_path / "usual"), [bot], check=False, venue=venue)).problem is None
