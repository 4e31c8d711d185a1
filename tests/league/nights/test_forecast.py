import shlex
from dataclasses import replace

import pytest

from referee.api import InputError, Venue, import_download, play_night, submit
from referee.base.units import HOUR, SECOND
from referee.league.entrants.upload_checks import enter_uploads
from referee.league.nights.forecast import clock_that_fits, forecast
from tests.classroom.course import saved
from tests.command import referee, referee_json
from tests.league.staging import make_league, send

DEFAULTS = ["points=5", "move_time=1s"]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return make_league(tmp_path_factory.mktemp("large") / "league", *(f"bot {n}=greedy" for n in range(25)))


def test_25_bots_that_use_a_second_a_move_need_about_37_core_hours(large):
    night = forecast(large, large.settings(DEFAULTS), tables=4)
    assert night.scoreboard.expected_series == 300
    assert (round(night.core_us / HOUR), round(night.wall_us / HOUR)) == (37, 9)


def test_the_proposed_clock_fits_even_with_the_banks_used_up(large):
    settings = large.settings(DEFAULTS)
    night = forecast(large, settings, tables=4)
    clock = clock_that_fits(night, settings.conditions.clock, 2 * HOUR)
    assert (clock.move_time_us, clock.bank_us) == (180_000, 900_000)
    assert 1.9 * HOUR < night.games * (59 * clock.move_time_us + 2 * clock.bank_us) / 4 < 2 * HOUR
    with pytest.raises(InputError, match="No clock fits"):
        clock_that_fits(night, settings.conditions.clock, 10 * SECOND)


def test_a_dry_run_plays_nothing_and_its_proposal_is_a_command_that_works(large):
    shown = referee("night", "--finish-in", "2h", "--league", large.folder).stdout
    proposal = shlex.split(shown.splitlines()[-1])
    assert len(referee_json(*proposal[1:], "--dry-run")["series"]) == 300
    assert large.night_folders() == []


def test_measured_move_times_replace_the_worst_case(tmp_path):
    league = make_league(tmp_path / "league", "greedy", "random", points=1)
    before = forecast(league, league.settings(), tables=1)
    play_night(league)
    after = forecast(league, league.settings(), tables=1)
    assert (before.measured, after.measured) == ((), ("greedy", "random"))
    assert after.core_us < before.core_us / 10


def lines_bot(seconds):
    return (
        'import json, sys, time\nprint("durak ready", flush=True)\nfor line in sys.stdin:\n'
        f'    time.sleep({seconds})\n    print(json.loads(line)["legal_moves"][0], flush=True)\n'
    )


def test_the_entry_check_times_each_version_however_it_came(tmp_path):
    league = make_league(tmp_path / "league")
    import_download(league, saved(tmp_path, "all.zip", {"doejane_1041_7_bot.py": lines_bot(0)}))
    send(league, "ada", lines_bot(0.001))
    enter_uploads(league, Venue(), False, lambda news: None)
    submit(league, saved(tmp_path, "slow.py", lines_bot(0.01)))
    night = forecast(league, league.settings(), tables=1)
    assert (len(night.measured), len(night.start_us), night.move_us["slow"] >= 10_000) == (3, 3, True)
    assert night.core_us < replace(night, move_us={}).core_us / 10
    submit(league, saved(tmp_path, "slow.py", lines_bot(1)), check=False)
    assert "slow" not in forecast(league, league.settings(), tables=1).measured


def test_the_proposed_clock_is_no_shorter_than_the_measured_bots_need(large):
    settings = large.settings(DEFAULTS)
    clock, unknown = settings.conditions.clock, forecast(large, settings, tables=4)
    quick = replace(unknown, move_us=dict.fromkeys(unknown.scoreboard.entrants, 1000))
    assert clock_that_fits(quick, clock, HOUR // 4) == clock
    one_slow = replace(quick, move_us=quick.move_us | {"bot 0": SECOND})
    assert 400_000 < clock_that_fits(one_slow, clock, HOUR // 4).move_time_us < 600_000
