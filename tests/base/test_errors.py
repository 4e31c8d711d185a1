import errno
import sqlite3
from contextlib import closing

import pytest

from referee.api import HostError
from referee.base.errors import DiskFullError, is_disk_full


def full_database_error():
    with closing(sqlite3.connect(":memory:")) as db, pytest.raises(sqlite3.OperationalError) as raised:
        db.executescript("PRAGMA max_page_count = 1; CREATE TABLE one (two)")
    return raised.value


def caused_by(cause):
    error = HostError("The night has stopped.")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "is_full"),
    [
        (OSError(errno.ENOSPC, "Kein Platz"), True),
        (OSError(errno.EDQUOT, ""), True),
        (full_database_error(), True),
        (DiskFullError(), True),
        (OSError(errno.EACCES, "Permission denied", "my glass is full.py"), False),
        (HostError("The queue is full."), False),
    ],
)
def test_a_full_disk_is_known_by_its_cause_however_deep_and_not_by_its_words(error, is_full):
    assert is_disk_full(error) == is_disk_full(caused_by(caused_by(error))) == is_full
