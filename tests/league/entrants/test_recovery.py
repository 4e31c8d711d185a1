"""A registry that is lost or put back gives nobody a right that had been taken away."""

import sqlite3
from contextlib import closing

import pytest

from referee import api
from referee.league.entrants.upload_checks import enter_uploads
from tests.classroom.course import bot
from tests.command import referee, referee_json
from tests.league.staging import holder_of, make_league, send


@pytest.fixture
def league(tmp_path):
    return make_league(tmp_path / "league", "ann=greedy", "bob=random", "cat=greedy", points=1)


def run(league, *words):
    return referee_json(*words, "--league", league.folder)


def lose(league, *names):
    for name in names:
        (league.folder / name).unlink()
    run(league, "rebuild")


def withdrawn_by_bot(league):
    return {entry.entrant.name: entry.withdrawn for entry in api.list_entries(league)}


def test_a_copy_from_before_a_revocation_brings_no_token_back_even_after_a_rebuild(league):
    token = run(league, "invite", "ann")["token"]
    older = (registry := league.private_folder / "entrants.db").read_bytes()
    run(league, "invite", "ann", "--revoke")
    lose(league, "private/entrants.db")
    registry.write_bytes(older)
    assert (run(league, "rebuild")["tokens_ended"], holder_of(league, token)) == (1, None)


def test_an_upload_does_not_vouch_for_its_own_token_when_both_databases_are_lost(league):
    send(league, "ann", "pass")
    run(league, "invite", "ann", "--revoke")
    lose(league, "league.db", "private/entrants.db")
    assert (run(league, "invite")["invites"], api.waiting_uploads(league)) == ([], [])


def test_one_who_was_withdrawn_and_then_renamed_stays_both(league):
    api.withdraw(league, "cat")
    api.play_night(league)
    assert api.rename(league, "cat", "ace").receipt is None
    lose(league, "league.db", "private/entrants.db")
    assert withdrawn_by_bot(league) == {"ace": True, "ann": False, "bob": False}


def test_an_erasure_can_be_repeated(league):
    api.play_night(league)
    api.erase(league, "cat")
    lose(league, "private/entrants.db")
    api.erase(league, "cat")
    assert "who has left" in api.submit(league, "random", name="cat", check=False).problem


def test_damage_in_the_index_is_not_blamed_on_the_registry(league):
    with closing(sqlite3.connect(league.database_file)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'nights'").fetchone()
        (size,) = db.execute("PRAGMA page_size").fetchone()
    with league.database_file.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    done = referee("rename", "ann", "ace", "--league", league.folder)
    assert (done.returncode, f"{league.database_file} is damaged" in done.stderr) == (2, True)


def test_one_who_came_back_under_a_new_name_stays_entered(league):
    api.withdraw(league, "cat")
    api.play_night(league)
    api.rename(league, "cat", "ace")
    api.submit(league, "greedy", name="ace", check=False)
    lose(league, "private/entrants.db")
    assert withdrawn_by_bot(league) == {"ace": False, "ann": False, "bob": False}


def test_a_rebuild_that_failed_lets_no_withdrawn_bot_play_and_the_next_finishes_it(league):
    api.withdraw(league, "cat")
    api.play_night(league)
    good = (record := league.night_folder() / "night.json").read_bytes()
    record.write_bytes(good[:200])
    for path in (league.database_file, league.private_folder / "entrants.db"):
        path.unlink()
    assert referee("rebuild", "--league", league.folder).returncode == 2
    record.write_bytes(good)
    with pytest.raises(api.InputError, match="`referee rebuild` did not finish"):
        api.play_night(league)
    assert run(league, "rebuild")["registry_was_behind"]
    assert withdrawn_by_bot(league) == {"ann": False, "bob": False, "cat": True}
    api.play_night(league)
    assert sorted(row.bot for row in api.night_table(league).standings) == ["ann", "bob"]


@pytest.mark.parametrize("has_played", [False, True])
def test_one_who_has_uploaded_under_several_names_stays_one_when_both_databases_are_lost(league, has_played):
    send(league, "Jane Doe", bot("first"))
    api.play_night(league) if has_played else enter_uploads(league, api.Venue(), False, print)
    api.rename(league, "Jane Doe", "between")
    api.rename(league, "between", "ace")
    send(league, "ace", bot("second"))
    enter_uploads(league, api.Venue(), False, print)
    send(league, "ace", bot("waits"))
    lose(league, "league.db", "private/entrants.db")
    assert list(withdrawn_by_bot(league)) == ["ace", "ann", "bob", "cat"]
    assert api.erase(league, "ace").uploads == 3
    assert list(league.private_folder.glob("uploads/*/*")) == []
