"""A league from before the registry moves into it whole, however often that is cut off."""

import json
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from referee import api
from referee.league.entrants.tokens import look_up
from referee.league.upkeep.repair import rebuild
from tests.command import referee
from tests.league.staging import assert_verifies, holder_of

RELEASE = Path(__file__).parents[2] / "release"
TERM = RELEASE / "format-2/term"
TOKENS = json.loads((TERM / "tokens.json").read_text("utf-8"))
WORKING = {name: name for name in ("calm-ocelot-40", "five", "four", "guest", "king", "Двойка")}

# The command kills itself just before its Nth step that writes: an SQL statement, or a file's removal.
KILL_AT_STEP = """
import os, sqlite3
steps, connect, unlink = iter(range(1, 10_000)), sqlite3.connect, os.unlink
def step(text):
    if text.startswith(("BEGIN", "COMMIT", "DROP", "REPLACE", "UPDATE progress SET revision")):
        if next(steps) == {step}:
            os.kill(os.getpid(), 9)
def watched(*given, **named):
    (db := connect(*given, **named)).set_trace_callback(step)
    return db
sqlite3.connect, os.unlink = watched, lambda *given, **named: (step("DROP"), unlink(*given, **named))
"""


@pytest.fixture
def league(tmp_path):
    return api.League(shutil.copytree(TERM / "league", tmp_path / "league"))


def holders(league):
    return {whose: holder for whose, token in TOKENS.items() if (holder := holder_of(league, token))}


def all_about(league):
    entries = [(each.entrant, each.versions, each.withdrawn) for each in api.list_entries(league)]
    standings = api.season_table(league).standings
    return entries, api.list_roster(league), holders(league), api.waiting_uploads(league), standings


def test_every_entrant_keeps_their_names_versions_tokens_and_person(league):
    assert [(each.entrant.name, len(each.versions), each.withdrawn) for each in api.list_entries(league)] == [
        *(("four", 1, True), ("king", 3, False), ("yardstick", 1, False), ("Двойка", 1, False))
    ]
    assert holders(league) == WORKING
    ends = [
        look_up(league, TOKENS[whose]).end for whose in ("guest, replaced", "gone, revoked", "trey, erased")
    ]
    assert ends == ["replaced", "revoked", "revoked"]
    assert all(member.token == TOKENS[member.bot] for member in api.list_roster(league))
    assert [(each.bot, each.status, each.late) for each in api.grades(league).people] == [
        ("king", "played", False),
        ("Двойка", "played", False),
        ("four", "withdrawn", True),
        ("five", "refused", False),
        ("calm-ocelot-40", "nothing handed in", False),
    ]
    assert [upload.name for upload in api.waiting_uploads(league)] == ["guest"]
    assert "who has left" in api.submit(league, "greedy", name="trey", check=False).problem
    assert {row.bot: row.nights for row in api.season_table(league).standings}["king"] == 2


def test_no_second_copy_is_left_for_an_erasure_to_miss(league):
    email = api.list_roster(league)[0].details["SIS Login ID"].encode()
    assert [path.name for path in league.folder.rglob("*.*") if email in path.read_bytes()] == ["entrants.db"]


def test_an_earlier_rename_is_signed_before_it_is_published(league, tmp_path):
    assert referee("site", tmp_path / "site", "--league", league.folder).returncode == 0
    assert "Renamed: ace is now king." in referee("verify", tmp_path / "site").stdout
    assert_verifies(league.folder)


@pytest.mark.parametrize("stored", [RELEASE / "league-1", TERM / "league"], ids=["format 1", "format 2"])
def test_a_kill_at_any_step_loses_nothing(stored, tmp_path):
    whole = all_about(api.League(shutil.copytree(stored, tmp_path / "whole")))
    for step in range(1, 100):
        folder = shutil.copytree(stored, tmp_path / str(step))
        done = referee("bots", "--league", folder, prelude=KILL_AT_STEP.format(step=step))
        assert all_about(api.League(folder)) == whole, step
        assert not list(folder.glob("private/*.json"))
        if done.returncode != -signal.SIGKILL:
            break
    assert (done.returncode, step > 15) == (0, True)


def test_a_league_that_can_only_be_read_shows_the_same_and_stays_as_it_is(league, tmp_path):
    private = league.private_folder.rename(tmp_path / "elsewhere")
    league.private_folder.symlink_to(private)
    before = sorted(path.name for path in private.iterdir() if path.suffix != ".lock")
    assert all_about(league) == all_about(api.League(shutil.copytree(TERM / "league", tmp_path / "moved")))
    assert sorted(path.name for path in private.iterdir()) == before


def test_former_names_that_were_lost_unnoticed_are_found_in_the_receipts(league):
    (league.private_folder / "former-names.json").unlink()
    assert api.grades(league).people[0].status == "played"
    assert {row.bot: row.nights for row in api.season_table(league).standings}["king"] == 2


def test_an_edit_of_the_former_names_gives_nobody_anothers_nights(league):
    (league.private_folder / "former-names.json").write_text('{"renamed": {"ace": "king", "four": "king"}}')
    nights = {row.bot: row.nights for row in api.season_table(league).standings}
    assert (nights["king"], nights["four"]) == (2, 1)


def test_a_token_that_was_revoked_stays_dead_though_the_file_that_said_so_is_lost(league):
    (league.private_folder / "old-tokens.json").unlink()
    assert referee("rebuild", "--league", league.folder).returncode == 0
    assert holders(league) == WORKING


def test_without_its_database_it_keeps_the_tokens_of_its_roster_and_of_what_waits(league):
    league.database_file.unlink()
    assert rebuild(league).from_receipts
    assert holders(league) == WORKING
    assert [each.entrant.name for each in api.list_entries(league)] == ["four", "king", "yardstick", "Двойка"]


def test_a_damaged_roster_is_named_and_nothing_is_moved(league):
    good = (roster := league.private_folder / "roster.json").read_bytes()
    roster.write_bytes(good[:50])
    done = referee("bots", "--league", league.folder)
    assert (done.returncode, f"{roster} is damaged" in done.stderr) == (2, True)
    roster.write_bytes(good)
    assert (holders(league), len(api.list_roster(league))) == (WORKING, 5)


def test_a_backup_from_before_is_replaced_even_after_an_erasure(tmp_path):
    file = shutil.copy(RELEASE / "format-2/backup.tar.gz", tmp_path)
    league = api.League(api.restore(file, tmp_path / "league").league)
    api.erase(league, api.list_entries(league)[0].entrant.name)
    before = Path(file).read_bytes()
    assert api.backup(league, file).path.read_bytes() != before


def old_sql(league, statement):
    with closing(sqlite3.connect(league.database_file)) as db, db:
        db.execute(statement)


@pytest.mark.parametrize("is_index_lost", [False, True])
def test_a_late_mark_comes_through_a_rename_that_was_a_version_and_a_lost_database(league, is_index_lost):
    again = (
        "SELECT 99, name, digest, source, submitted, source_digest, house FROM versions WHERE name = 'four'"
    )
    old_sql(league, f"INSERT INTO versions {again}")
    if is_index_lost:
        league.database_file.unlink()
        rebuild(league)
    assert [grade.bot for grade in api.grades(league).people if grade.late] == ["four"]


def test_a_kill_while_the_database_is_made_again_ends_no_token(league):
    league.database_file.unlink()
    killed = referee("rebuild", "--league", league.folder, prelude=KILL_AT_STEP.format(step=6))
    assert (killed.returncode, (league.private_folder / "roster.json").exists()) == (-signal.SIGKILL, True)
    rebuild(league)
    assert holders(league) == WORKING


def test_what_an_earlier_release_has_changed_since_is_never_dropped_unread(league):
    api.list_entries(league)
    shutil.copytree(TERM / "league", league.folder, dirs_exist_ok=True)
    old_sql(league, "DELETE FROM invites WHERE name = 'king'")
    with pytest.raises(api.InputError, match=r"league\.db\. Move away that or .*entrants\.db"):
        api.list_entries(league)
    (league.private_folder / "entrants.db").unlink()
    assert holders(league).keys() == WORKING.keys() - {"king"}


def test_an_old_roster_that_is_put_back_is_not_left_for_an_erasure_to_miss(league):
    api.list_entries(league)
    shutil.copy(TERM / "league/private/roster.json", league.private_folder)
    with pytest.raises(api.InputError, match=r"roster\.json\. Move that away"):
        api.erase(league, "four")


def test_a_name_that_an_earlier_release_changed_in_silence_stays_away_when_the_registry_is_lost(league):
    old_sql(league, "UPDATE standings SET bot = 'king' WHERE bot = 'ace'")  # as if it had not played as ace
    api.list_entries(league)
    (league.private_folder / "entrants.db").unlink()
    rebuild(league)
    assert "ace" not in [each.entrant.name for each in api.list_entries(league)]


def test_an_upload_from_before_does_not_revive_a_token_that_was_revoked_since(league):
    assert referee("invite", "guest", "--revoke", "--league", league.folder).returncode == 0
    for path in (league.database_file, league.private_folder / "entrants.db"):
        path.unlink()
    rebuild(league)
    assert (holders(league), api.waiting_uploads(league)) == ({}, [])


def test_a_roster_keeps_its_tokens_if_the_database_was_lost_before_anyone_had_entered(league):
    league.database_file.unlink()
    for folder in (league.nights_folder, league.receipts.folder, league.private_folder / "uploads"):
        shutil.rmtree(folder)
    (league.private_folder / "chain.memory").unlink()
    rebuild(league)
    assert holders(league) == {whose: name for whose, name in WORKING.items() if whose != "guest"}


def test_damaged_withdrawals_are_not_passed_over_when_no_table_has_them(league):
    (league.private_folder / "withdrawn.json").write_text("[1")
    league.database_file.unlink()
    with pytest.raises(api.InputError, match=r"withdrawn\.json is damaged"):
        rebuild(league)


def test_a_damaged_file_is_to_be_put_back_from_its_spare(league):
    names = league.private_folder / "former-names.json"
    spare = shutil.copy(names, f"{names}.spare")
    names.write_text('{"ren')
    with pytest.raises(api.InputError, match=r"Put it back from former-names\.json\.spare"):
        api.list_entries(league)
    shutil.copy(spare, names)
    assert holders(league) == WORKING


def test_a_database_that_is_merely_empty_has_ended_the_rosters_tokens(league):
    for table in ("entries", "versions", "invites"):
        old_sql(league, f"DELETE FROM {table}")
    shutil.rmtree(league.receipts.folder)
    (league.private_folder / "old-tokens.json").unlink()
    assert holders(league) == {}
