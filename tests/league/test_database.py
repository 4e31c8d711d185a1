import shutil
import sqlite3

import pytest

from referee.api import InputError, League, list_entries
from referee.league.database import INDEX, connect
from tests.league.staging import index_of, make_league
from tests.organiser import rebuild
from tests.release.surface import STORED_LEAGUE


@pytest.fixture
def league(tmp_path):
    return make_league(tmp_path / "league", "greedy")


def migrate_with(league, script_path, script):
    script_path.write_text(script)
    later = INDEX._replace(migrations=[*INDEX.migrations, str(script_path)])
    with connect(league.database_file, later, league.folder):
        pass


def test_a_later_script_migrates_a_database_and_keeps_its_rows(league, tmp_path):
    migrate_with(league, tmp_path / "next.sql", "ALTER TABLE registry_seen ADD COLUMN note DEFAULT 'new';\n")
    db = sqlite3.connect(league.database_file)
    assert db.execute("SELECT revision > 0, note FROM registry_seen").fetchall() == [(True, "new")]
    assert db.execute("PRAGMA user_version").fetchone() == (len(INDEX.migrations) + 1,)
    db.close()
    with pytest.raises(InputError, match="written by a newer durak-referee"):
        list_entries(league)


def rows_of_finished_nights(league):
    """The index of an unfinished night may lag behind its files."""
    return [[row for row in table if not row[0].startswith("003")] for table in index_of(league)]


def test_the_released_database_migrates_to_just_what_its_files_say(tmp_path):
    stored = League(shutil.copytree(STORED_LEAGUE, tmp_path / "stored"))
    migrated = rows_of_finished_nights(stored)
    with stored.database() as db:
        assert db.execute("SELECT count(*), count(fault) > 0 FROM game_sides").fetchone()[:] == (22, True)
    stored.database_file.unlink()
    rebuild(stored)
    assert rows_of_finished_nights(stored) == migrated


def test_a_migration_that_fails_changes_nothing(league, tmp_path):
    with pytest.raises(sqlite3.OperationalError):
        migrate_with(league, tmp_path / "next.sql", "DROP TABLE registry_seen;\nDROP TABLE absent;\n")
    assert [entry.name for entry in list_entries(league)] == ["greedy"]


def test_a_damaged_or_missing_database_points_to_rebuild(league):
    league.database_file.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match=r"damaged.*referee rebuild"):
        list_entries(league)
    league.database_file.unlink()
    with pytest.raises(InputError, match=r"missing.*referee rebuild"):
        list_entries(league)
