"""What has been acknowledged has been synced, and in an order that a power cut cannot spoil."""

import os
import stat
from pathlib import Path

import pytest

from referee.api import erase, list_entries, submit
from referee.league.entrants.uploads import Inbox
from tests.league.staging import make_league, send


@pytest.fixture
def league(tmp_path):
    return make_league(tmp_path / "league")


@pytest.fixture
def on_sync(monkeypatch):
    """Notes what `look` sees at the last sync of each file or folder."""

    def watch(look):
        def fsync(descriptor):
            real_fsync(descriptor)
            seen[os.fstat(descriptor).st_ino] = look()

        seen, real_fsync = {}, os.fsync
        monkeypatch.setattr(os, "fsync", fsync)
        return lambda *paths: {seen.get(path.stat().st_ino) for path in paths}

    return watch


def test_a_bot_is_synced_before_its_name_and_its_name_before_its_entry(league, on_sync):
    at_sync_of = on_sync(lambda: (len(league.store.digests()), len(list_entries(league))))
    done = submit(league, "greedy", check=False)
    home = league.store.root / done.digest
    assert at_sync_of(home, *home.rglob("*")) == {(0, 0)}
    assert at_sync_of(league.store.root) == {(1, 0)}
    assert at_sync_of(Path(done.receipt), league.receipts.folder) == {(1, 1)}
    assert {stat.S_IMODE(path.stat().st_mode) for path in (home.parent, league.receipts.folder)} == {0o700}


def test_an_upload_is_synced_before_it_is_in_the_queue(league, on_sync):
    at_sync_of = on_sync(lambda: len(Inbox(league).queue()))
    file = Inbox(league).file_of(send(league, "ada", "pass"))
    assert at_sync_of(file, file.parent, file.parents[1] / "upload.json") == {0}
    assert at_sync_of(file.parents[1], file.parents[2]) == {1}


def test_what_is_erased_cannot_come_back(league, on_sync):
    submit(league, "greedy", check=False)
    send(league, "greedy", "pass")
    for_each = (league.store.digests, league.receipts.files, Inbox(league).all)
    at_sync_of = on_sync(lambda: tuple(len(listing()) for listing in for_each))
    erase(league, "greedy")
    folders = (league.store.root, league.receipts.folder, league.private_folder / "uploads")
    assert [at_sync_of(folder).pop()[place] for place, folder in enumerate(folders)] == [0, 0, 0]
