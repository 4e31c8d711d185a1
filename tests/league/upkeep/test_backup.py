"""A backup brings back a league that verifies and plays on, and nothing else passes for one."""

import gzip
import io
import json
import random
import shutil
import sqlite3
import stat
import tarfile
import threading
from contextlib import closing

import pytest

from referee.api import (
    InputError,
    League,
    backup,
    list_entries,
    next_night,
    play_night,
    restore,
    resume_night,
    verify,
    waiting_uploads,
)
from referee.league.nights.agenda import read_agenda
from referee.league.upkeep.backup import DIGEST, MembersDigest
from tests.command import CHECKOUT, referee, referee_json
from tests.league.staging import assert_verifies, holder_of, make_league, send
from tests.organiser import invite, publish
from tests.web.leagues import PRINTING_BOT


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    """Backed up before its only night, again and again during it, and after it."""
    folder = tmp_path_factory.mktemp("term")
    bot = shutil.copytree(CHECKOUT / "sample_bots/greedy", folder / "linked")
    (bot / "also.py").symlink_to("bot.py")
    league = make_league(
        folder / "league", bot, "random", "counter", settings='[night]\nformat = "knockout"\n'
    )
    backup(league, folder / "before.tgz")
    night_is_over, in_between = threading.Event(), []

    def keep_backing_up():
        while not night_is_over.is_set():
            in_between.append(backup(league, folder / f"racing-{len(in_between)}.tgz"))
            night_is_over.wait(0.2)

    racer = threading.Thread(target=keep_backing_up)
    racer.start()
    try:
        play_night(
            league, on_progress=lambda at: at.games_played == 1 and backup(league, folder / "during.tgz")
        )
    finally:
        night_is_over.set()
        racer.join()
    publish(league, folder / "site")
    send(league, "ada", PRINTING_BOT)
    (folder / "token").write_text(invite(league, "bob"))
    referee_json("backup", folder / "after.tgz", "--league", league.folder)
    return folder


def secret_of(folder, night):
    return json.loads((League(folder).night_folder(night) / "night.json").read_text())["secret"]


def test_all_but_the_caches_comes_back_and_only_its_owner_may_read_it(term, tmp_path):
    restored = referee_json("restore", term / "after.tgz", tmp_path)
    league = League(tmp_path)
    assert (restored["nights"], restored["damage"], restored["commitment"]) == (
        1,
        None,
        league.next_commitment(),
    )
    assert holder_of(league, (term / "token").read_text()) == "bob"
    assert [upload.name for upload in waiting_uploads(league)] == ["ada"]
    assert [path.read_text() for path in tmp_path.glob("private/uploads/*/bot/*")] == [PRINTING_BOT]
    assert all(league.store.is_intact(bot.name) for bot in league.store.root.iterdir())
    assert (term / "league/bots/cache").exists()
    private = (term / "after.tgz", league.private_folder, league.private_folder / "signing-key.pem")
    assert [stat.S_IMODE(path.stat().st_mode) for path in private] == [0o600, 0o700, 0o600]
    assert_verifies(tmp_path)


def test_a_backup_from_any_moment_of_a_night_verifies(term, tmp_path):
    backups = sorted(term.glob("racing-*"))
    assert len(backups) > 1
    for path in random.Random(1).sample(backups, min(len(backups), 8)):
        assert restore(path, tmp_path / path.stem).damage is None
        if (tmp_path / path.stem / "nights").exists():
            assert_verifies(tmp_path / path.stem)


def test_a_secret_that_has_since_been_published_is_never_used(term, tmp_path):
    with tarfile.open(term / "before.tgz") as tar:
        assert tar.extractfile("private/next.secret").read().decode().strip() == secret_of(
            term / "league", "1"
        )
    restore(term / "before.tgz", tmp_path)
    play_night(League(tmp_path), League(tmp_path).settings(["points=1"]))
    assert secret_of(tmp_path, "1") != secret_of(term / "league", "1")
    assert_verifies(tmp_path, receipts=list(tmp_path.glob("receipts/*")))


def test_a_night_that_was_running_is_finished_and_then_the_next_secret_is_retired(term, tmp_path):
    restored = restore(term / "during.tgz", tmp_path)
    assert (restored.unfinished, restored.commitment) == (League(tmp_path).night_folder().name, None)
    resume_night(League(tmp_path))
    assert League(tmp_path).next_commitment() != League(term / "league").next_commitment()
    assert "restored from a backup" in referee("verify", tmp_path).stdout
    assert_verifies(tmp_path)


@pytest.mark.parametrize("name", ["before.tgz", "during.tgz"])
def test_later_nights_are_taken_from_the_site(term, tmp_path, name):
    restored = restore(term / name, tmp_path, site=term / "site")
    assert (restored.nights, restored.unfinished, restored.damage) == (1, None, None)
    assert restored.commitment != League(term / "league").next_commitment()
    assert_verifies(tmp_path, term / "site")
    assert verify([tmp_path], receipts=League(tmp_path).receipts.files()).notes == []
    with closing(sqlite3.connect(tmp_path / "league.db")) as db:
        assert db.execute("SELECT status FROM nights").fetchall() == [("finished",)]


def test_the_site_of_another_league_is_refused(term, tmp_path):
    backup(League.create(tmp_path / "other"), tmp_path / "other.tgz")
    with pytest.raises(InputError, match="wrong-signer"):
        restore(tmp_path / "other.tgz", tmp_path / "new", site=term / "site")
    assert not (tmp_path / "new").exists()


def test_nothing_is_overwritten_but_an_earlier_backup(term, tmp_path):
    league, notes = League(term / "league"), tmp_path / "notes.txt"
    notes.write_text("mine")
    for path, message in ((notes, "is not a backup"), (league.folder / "copy.tgz", "lost with the league")):
        with pytest.raises(InputError, match=message):
            backup(league, path)
    for folder in (tmp_path, notes, league.folder):
        with pytest.raises(InputError, match="is in use"):
            restore(term / "after.tgz", folder)
    assert backup(league, shutil.copy(term / "before.tgz", tmp_path)).nights == 1
    assert (notes.read_text(), len(list(tmp_path.iterdir()))) == ("mine", 2)


def member(name, kind=tarfile.REGTYPE, target=""):
    made = tarfile.TarInfo(name)
    made.type, made.linkname = kind, target
    return made


def repacked(backup_file, *added, without=None):
    """With a digest that fits, unless a member is left out."""
    digest, packed = MembersDigest(), io.BytesIO()
    with tarfile.open(backup_file) as old, tarfile.open(fileobj=packed, mode="w:gz") as new:
        kept = [(one, old.extractfile(one) if one.isreg() else None) for one in old if one.name != DIGEST]
        for one, content in (*kept, *((one, None) for one in added)):
            digest.begin(one, content)
            if one.name == without:
                digest.read()
            else:
                new.addfile(one, digest)
        last = member(DIGEST)
        last.size = len(digest.line())
        new.addfile(last, io.BytesIO(digest.line()))
    return packed.getvalue()


def test_a_damaged_or_hostile_archive_leaves_nothing_behind(term, tmp_path):
    source, file, decoy = term / "before.tgz", tmp_path / "bad.tgz", tmp_path / "decoy"
    decoy.mkdir()
    data, link, large = source.read_bytes(), "bots/a/files/link", member("nights/a")
    large.pax_headers = {"comment": "x" * 2**21}
    for content in (
        b"",
        b"no archive",
        gzip.compress(b"no tar"),
        data[: len(data) // 2],
        data[:-1],
        data[:-6] + bytes([data[-6] ^ 1]) + data[-5:],
        data[:2000] + bytes([data[2000] ^ 1]) + data[2001:],
        repacked(source, without="private/next.secret"),
        repacked(source, member("nights/../../../decoy/file")),
        repacked(source, member(f"{decoy}/file")),
        repacked(source, member("league.toml")),
        repacked(source, member("bots/cache/python/bin/python")),
        repacked(source, member("nights/pipe", tarfile.FIFOTYPE)),
        repacked(source, member("nights/hard", tarfile.LNKTYPE, "private/signing-key.pem")),
        repacked(source, member("nights/link", tarfile.SYMTYPE, str(decoy))),
        repacked(source, member(link, tarfile.SYMTYPE, "../../../private")),
        repacked(source, member(link, tarfile.SYMTYPE, str(decoy)), member(f"{link}/file")),
        repacked(source, large),
    ):
        file.write_bytes(content)
        with pytest.raises(InputError, match="tgz is damaged, or is no backup"):
            restore(file, tmp_path / "new")
        assert sorted(tmp_path.rglob("*")) == [file, decoy]
    file.write_bytes(repacked(source, member("nights/a"), member(link, tarfile.SYMTYPE, "beside")))
    assert restore(file, tmp_path / "new").damage is None


def test_the_stored_sample_comes_back_and_owes_no_night_that_its_original_may_have_played(tmp_path):
    restore(CHECKOUT / "tests/release/format-2/backup.tar.gz", tmp_path)
    assert [entry.entrant.name for entry in list_entries(League(tmp_path))] == ["greedy"]
    assert read_agenda(League(tmp_path)).timetable == "0 19 * * THU in UTC"
    assert not next_night(League(tmp_path)).due


@pytest.mark.parametrize("lost", ["nights/*/night.json", "private/next.secret"])
def test_a_damaged_league_does_not_replace_the_backup_that_could_mend_it(term, tmp_path, lost):
    league = League(shutil.copytree(term / "league", tmp_path / "league", symlinks=True))
    good = backup(league, tmp_path / "nightly.tgz").path.read_bytes()
    next(league.folder.glob(lost)).write_text("")
    with pytest.raises(InputError, match="is not replaced"):
        backup(league, tmp_path / "nightly.tgz")
    assert (tmp_path / "nightly.tgz").read_bytes() == good
    backup(league, tmp_path / "as-it-is.tgz")


def test_the_notice_of_a_lost_night_comes_back_from_the_site(term, tmp_path):
    league = League(shutil.copytree(term / "league", tmp_path / "league", symlinks=True))
    (league.night_folder() / "night.json").unlink()
    referee_json("record-loss", "--reason", "the disk", "--change-results", "--league", league.folder)
    publish(league, tmp_path / "site")
    restored = restore(term / "before.tgz", tmp_path / "restored", site=tmp_path / "site")
    assert (restored.from_site, restored.damage) == (1, None)
    assert_verifies(restored.league, tmp_path / "site/nights")
