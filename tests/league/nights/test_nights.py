import hashlib
import shutil
from pathlib import Path

import pytest

from referee.api import (
    HostError,
    InputError,
    League,
    Venue,
    abandon_night,
    list_entries,
    play_night,
    resume_night,
    submit,
    withdraw,
)
from referee.league.nights.forecast import seeded_entrants
from tests.command import referee
from tests.faults.staging import write_unruly_bot
from tests.league.staging import assert_verifies, games_in, index_of, make_league, replays_in, stop_after
from tests.organiser import rebuild


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    league = make_league(tmp_path_factory.mktemp("played") / "league", "greedy", "random", "counter")
    return league, play_night(league, seed="one", venue=Venue(jobs=1))


@pytest.fixture
def copy(played, tmp_path):
    return League(shutil.copytree(played[0].folder, tmp_path / "a copy", symlinks=True))


def test_a_night_is_a_round_robin_that_verifies(played):
    league, night = played
    pairs = {frozenset(series.bots) for series in night.scoreboard.series.values()}
    assert len(pairs) == 3
    assert all(max(series.score) == 2 for series in night.scoreboard.series.values())
    assert all(replay.header.host.sandbox for replay in replays_in(night.folder))
    assert_verifies(night.folder, key=league.vault.fingerprint())


def test_a_copied_league_plays_the_same_games_from_the_same_seed_on_any_number_of_tables(played, copy):
    again = play_night(copy, seed="one", venue=Venue(jobs=2))
    assert games_in(again.folder) == games_in(played[1].folder)
    assert_verifies(copy.folder)


def test_the_database_can_be_made_again_from_the_files(played, copy):
    copy.database_file.unlink()
    rebuild(copy)
    assert index_of(copy) == index_of(played[0])
    assert [entry.entrant for entry in list_entries(copy)] == list(played[1].plan.entrants)


def test_a_knockout_is_seeded_by_the_season(played):
    league, night = played
    seeds = seeded_entrants(league, league.settings(["format=knockout"]))
    won = {row.bot: row.series_won for row in night.scoreboard.standings()}
    assert [won[bot.name] for bot in seeds] == [2, 1, 0]


def test_each_night_reveals_the_secret_that_was_promised_and_promises_the_next(tmp_path):
    league = make_league(tmp_path / "league", "greedy", points=1)
    receipt = Path(submit(league, "random", check=False).receipt)
    promised = league.next_commitment()

    practice = play_night(league, practice=True).record
    assert (practice.record.plan.committed, practice.record.next_commitment) == (False, promised)

    with pytest.raises(KeyboardInterrupt):
        play_night(league, on_progress=stop_after(0))
    abandoned = abandon_night(league)
    record = abandoned.record.record
    assert hashlib.sha256(bytes.fromhex(record.secret)).hexdigest() == promised != record.next_commitment
    assert (record.status, record.previous) == ("abandoned", practice.seal.sha256)

    assert play_night(league).plan.commitment == record.next_commitment
    assert_verifies(abandoned.folder, receipts=[receipt])
    assert_verifies(league.folder)


def test_a_resumed_night_keeps_its_own_settings_and_bot_versions(played, copy):
    with pytest.raises(KeyboardInterrupt):
        play_night(copy, seed="one", on_progress=stop_after(3))
    with pytest.raises(InputError, match=r"--resume.*--abandon"):
        play_night(copy)
    (copy.folder / "league.toml").write_text("[series]\npoints = 9")
    submit(copy, "bare", name="greedy", check=False)
    withdraw(copy, "random")

    night = resume_night(copy)
    assert games_in(night.folder) == games_in(played[1].folder)
    assert night.plan.entrants == played[1].plan.entrants
    assert_verifies(copy.folder)
    with pytest.raises(InputError, match="no unfinished night"):
        resume_night(copy)


def test_a_replay_that_was_edited_while_the_night_stood_still_is_not_signed_into_its_record(copy):
    with pytest.raises(KeyboardInterrupt):
        play_night(copy, on_progress=stop_after(1))
    (path,) = copy.night_folder().glob("*/*.jsonl")
    path.write_bytes(path.read_bytes().replace(b'"worker":"table', b'"worker":"chair'))
    with pytest.raises(InputError, match=path.name):
        resume_night(copy)


def test_during_a_night_a_second_is_refused_and_a_submission_waits_for_the_next(tmp_path):
    league = make_league(tmp_path / "league", "greedy", "random", points=1)
    seen = {}

    def meanwhile(_progress):
        if not seen:
            seen["second"] = referee("night", "--league", league.folder)
            seen["submission"] = submit(league, "counter", name="greedy", check=False)
            seen["running"] = league.locks.night_is_running()

    night = play_night(league, on_progress=meanwhile)
    assert (seen["second"].returncode, seen["running"], league.locks.night_is_running()) == (2, True, False)
    assert "already running" in seen["second"].stderr
    assert seen["submission"].digest not in [bot.digest for bot in night.plan.entrants]
    assert night.record.record.next_commitment[:8] in seen["submission"].receipt


def test_a_night_goes_on_past_bots_that_never_start_and_keeps_their_output_private(tmp_path):
    dead = [write_unruly_bot(tmp_path / name, "launch exit_with 3", name=name) for name in ("x", "y")]
    night = play_night(make_league(tmp_path / "league", "greedy", *dead, points=5))
    table = [
        (row.place, row.bot, row.series_won, row.series_lost, row.games_won)
        for row in night.scoreboard.standings()
    ]
    assert table == [(1, "greedy", 2, 0, 10), (2, "x", 0, 2, 0), (2, "y", 0, 2, 0)]
    assert len(replays_in(night.folder)) == 3
    logs = list(night.folder.glob("*/*.log"))
    assert len(logs) == 4
    assert {path.stat().st_mode & 0o077 for path in logs} == {0}
    assert_verifies(night.folder)


@pytest.mark.parametrize(
    ("overrides", "series"),
    [
        (["format=swiss", "rounds=2", "pile_on=true", "attack_limit=6"], 2),
        (["format=knockout", "ending=draw"], 2),
        (["format=gauntlet", "challenger=greedy", "beats=any-higher"], 2),
        (["play_off=2", "beats=any-card"], 4),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else None,
)
def test_every_format_and_house_rule_makes_a_night_that_verifies(copy, overrides, series):
    night = play_night(copy, copy.settings(["points=1", *overrides]), seed="formats")
    assert len(night.scoreboard.series) == series
    assert {replay.result.reason for replay in replays_in(night.folder)} <= {"played-out", "draw"}
    assert_verifies(night.folder)


def test_a_night_that_cannot_be_played_uses_up_nothing(tmp_path):
    league = make_league(tmp_path / "league", "greedy")
    promised = league.next_commitment()
    with pytest.raises(InputError, match="needs two bots"):
        play_night(league)
    assert (league.night_folders(), league.next_commitment()) == ([], promised)


def test_a_bot_whose_stored_copy_has_changed_is_not_played_and_not_blamed(copy):
    digests = {entry.entrant.name: entry.entrant.digest for entry in list_entries(copy)}
    source = copy.store.get(digests["greedy"]).folder / "bot.py"
    source.chmod(0o644)
    source.write_text("raise SystemExit(1)")
    with pytest.raises(HostError, match=r"stored copy of greedy .* is damaged"):
        play_night(copy)
    source.parents[1].rename(copy.folder / "mislaid")
    with pytest.raises(HostError, match=r"stored copy of greedy .* is missing"):
        play_night(copy)


def test_the_key_and_the_secret_are_private(played):
    private = played[0].private_folder
    assert {
        path.stat().st_mode & 0o077 for path in (private, *private.glob("*.pem"), *private.glob("*.secret"))
    } == {0}
