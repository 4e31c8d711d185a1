import sqlite3

import pytest

from referee.base.errors import InputError
from referee.league.database import MIGRATIONS, migrate
from referee.league.entries import list_entries
from tests.league.staging import make_league


@pytest.fixture
def league(tmp_path):
    return make_league(tmp_path / "league", "greedy")


def migrate_with(league, script_path, script):
    script_path.write_text(script)
    with league.database() as db:
        migrate(db, league.database_file, [*MIGRATIONS, script_path])


def test_a_later_script_migrates_a_database_and_keeps_its_rows(league, tmp_path):
    migrate_with(league, tmp_path / "next.sql", "ALTER TABLE versions ADD COLUMN note TEXT DEFAULT 'new';\n")
    db = sqlite3.connect(league.database_file)
    assert db.execute("SELECT name, note FROM versions").fetchall() == [("greedy", "new")]
    assert db.execute("PRAGMA user_version").fetchone() == (len(MIGRATIONS) + 1,)
    db.close()
    with pytest.raises(InputError, match="written by a newer durak-referee"):
        list_entries(league)


def test_a_migration_that_fails_changes_nothing(league, tmp_path):
    with pytest.raises(sqlite3.OperationalError):
        migrate_with(league, tmp_path / "next.sql", "DELETE FROM entries;\nDROP TABLE absent;\n")
    assert [entry.current.name for entry in list_entries(league)] == ["greedy"]


def test_a_damaged_or_missing_database_points_to_rebuild(league):
    league.database_file.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match=r"damaged.*referee rebuild"):
        list_entries(league)
    league.database_file.unlink()
    with pytest.raises(InputError, match=r"missing.*referee rebuild"):
        list_entries(league)
