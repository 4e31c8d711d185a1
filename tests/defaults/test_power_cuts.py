"""What a command has acknowledged is on the disk.

A power cut keeps of each file the content, and of each folder the names, that it had when it was last synced.
So each command runs with its syncs noted, and all that it changed must be as it was at one of them.
Other tests kill a command between two of its writes. Real cuts are in tests/hosts.
"""

import json
import os
import re
import shutil
import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from referee import api
from referee.league.database import INDEX, REGISTRY, connect
from referee.league.nights.schedule import ScheduledNights
from referee.league.results.queries import list_nights
from referee.records.documents import RetirementRecord, read_record
from tests.classroom.course import GRADEBOOK, bot, saved
from tests.command import referee, referee_json
from tests.league.staging import make_league

_NOTE_SYNCS = """
import json, os, stat
def noting(descriptor, fsync=os.fsync):
    status = os.fstat(descriptor)
    if stat.S_ISDIR(status.st_mode):
        state = {{entry.name: entry.inode() for entry in os.scandir(descriptor)}}
    else:
        state = [status.st_size, status.st_mtime_ns]
    fsync(descriptor)
    with open({notes!r}, "a") as notes:
        print(json.dumps([status.st_ino, state]), file=notes)
os.fsync = noting
"""
# Locks, caches and drafts are made again, a log is no result, and SQLite syncs its own files.
_MAY_GO = re.compile(r".*\.(lock|log|draft|partial)|\.draft-.*|cache|\w+\.db.*|next\.identity")


def on_disk(folder):
    """For each file and folder: its path, its inode, and its state as the notes give it."""
    names = {entry.name: entry.inode() for entry in os.scandir(folder) if not _MAY_GO.fullmatch(entry.name)}
    yield folder, folder.stat().st_ino, names
    for path in map(folder.joinpath, names):
        status = path.lstat()
        if stat.S_ISDIR(status.st_mode):
            yield from on_disk(path)
        elif stat.S_ISREG(status.st_mode):
            yield path, status.st_ino, [status.st_size, status.st_mtime_ns]


def at_risk_after(*command, cwd, prelude=""):
    """The paths that a power cut could change, once the command has ended."""
    safe = {inode: state for _, inode, state in on_disk(cwd)}
    (notes := cwd.parent / "syncs").write_text("")
    done = referee(*command, cwd=cwd, prelude=_NOTE_SYNCS.format(notes=str(notes)) + prelude)
    assert done.returncode == 0, done.stdout + done.stderr
    for inode, state in map(json.loads, notes.read_text().splitlines()):
        is_folder = isinstance(state, dict)
        safe[inode] = (
            {name: state[name] for name in state if not _MAY_GO.fullmatch(name)} if is_folder else state
        )
    return {
        str(path.relative_to(cwd))
        for path, inode, state in on_disk(cwd)
        if state and safe.get(inode) != state
    }


def test_all_that_a_term_acknowledges_would_survive_a_power_cut(tmp_path):
    (home := tmp_path / "home").mkdir()
    download = saved(tmp_path, "all.zip", {"doejane_1041_7_bot.py": bot()})
    term = (
        "init",
        "submit greedy random --no-check",
        "invite ann",
        "invite ann --revoke",
        "invite --organiser",
        "invite --organiser --revoke",
        "night --set points=1",
        "ruling disqualify random --reason test",
        "rename greedy frugal",
        f"roster {saved(tmp_path, 'class.csv', GRADEBOOK)}",
        f"import {download} --no-check",
        "erase random",
        "retire-secret --reason test",
        "backup backup.tar.gz",
        "restore backup.tar.gz restored",
    )
    at_risk = [(command, path) for command in term for path in at_risk_after(*command.split(), cwd=home)]
    assert at_risk == []


def test_without_syncs_a_stored_bot_is_seen_to_be_at_risk(tmp_path):
    api.League.create(tmp_path / "home/league")
    no_syncs = "os.fsync = lambda _descriptor: None"
    at_risk = at_risk_after("submit", "greedy", "--no-check", cwd=tmp_path / "home", prelude=no_syncs)
    assert any(path.endswith("files/bot.py") for path in at_risk)


@pytest.mark.parametrize("schema", [INDEX, REGISTRY])
def test_sqlite_syncs_each_commit(tmp_path, schema):
    with connect(tmp_path / "any.db", schema, tmp_path) as db:
        assert db.execute("PRAGMA synchronous").fetchone()[0] >= 2  # FULL or EXTRA


_DIE_AFTER = """
import os
def replace_and_die(draft, path, replace=os.replace):
    replace(draft, path)
    if os.path.basename(path) == {name!r}:
        os.kill(os.getpid(), 9)
os.replace = replace_and_die
"""


@pytest.fixture
def league(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_league(tmp_path / "league", "greedy", "random", points=1)


def killed_after_writing(name, *command):
    assert referee(*command, prelude=_DIE_AFTER.format(name=name)).returncode == -signal.SIGKILL


def statuses():
    return [night["status"] for night in referee_json("nights")["nights"]]


@pytest.mark.parametrize(
    ("name", "status"),
    [("plan.json", "unfinished"), ("next.secret", "unfinished"), ("night.json", "finished")],
)
def test_a_killed_night_is_listed_as_it_stands_and_casts_no_doubt_on_the_next(league, name, status):
    killed_after_writing(name, "night")
    assert statuses() == [status]
    if status == "unfinished":
        referee_json("night", "--resume")
    referee_json("night")
    assert (statuses(), referee_json("verify", "league")["notices"]) == (["finished"] * 2, [])


def test_a_reader_does_not_wait_for_a_rebuild(league):
    killed_after_writing("plan.json", "night")
    with ThreadPoolExecutor() as pool, league.locks.night(), league.locks.entries():
        assert pool.submit(list_nights, api.League(league.folder)).result(timeout=20) == []


def test_a_reader_of_a_copied_league_reads_no_record_that_is_indexed(league, monkeypatch):
    referee_json("night")
    copy = api.League(shutil.copytree(league.folder, "copy", symlinks=True))
    monkeypatch.delattr("referee.league.nights.chain.read_record")
    assert len(list_nights(copy)) == 1


def test_a_ruling_counts_as_soon_as_it_is_signed(league):
    winner = referee_json("night")["standings"][0]["bot"]
    killed_after_writing("ruling-1.json", "ruling", "disqualify", winner, "--reason", "test")
    assert referee_json("standings")["standings"][-1]["bot"] == winner


def test_a_server_plays_the_games_of_a_ruling_that_was_only_just_signed(league):
    replay = referee_json("night")["series"][0]["games"][-1]["replay"]
    killed_after_writing("ruling-1.json", "ruling", "void", replay, "--reason", "test")
    assert referee_json("verify", "league")["unfinished"] == 1
    ScheduledNights(league, api.Venue()).attend()
    assert referee_json("verify", "league")["unfinished"] == 0


def test_the_copy_of_the_key_that_a_killed_backup_leaves_goes_with_the_next(league, tmp_path):
    (tmp_path / ".mine").mkdir()
    dies = "import os; os.replace = lambda *_: os.kill(os.getpid(), 9)"
    assert referee("backup", "monday.tar.gz", prelude=dies).returncode == -signal.SIGKILL
    assert len(list(tmp_path.rglob("signing-key.pem"))) == 2
    referee_json("backup", "tuesday.tar.gz")
    assert sorted(os.listdir(tmp_path)) == [".mine", "league", "tuesday.tar.gz"]


def test_a_killed_restore_can_be_run_again(league):
    referee_json("backup", "league.tar.gz")
    killed_after_writing("next.exposed", "restore", "league.tar.gz", "restored")
    referee_json("restore", "league.tar.gz", "restored")
    assert not [name for name in os.listdir("restored") if name.startswith(".")]


def killed_before_its_receipt(*words):
    dies = "import os, referee.league.entrants.entries as it; it.write_record = lambda *_: os._exit(9)"
    assert referee("submit", *words, "--no-check", prelude=dies).returncode == 9


def test_a_return_to_a_version_that_has_played_is_owed_a_receipt_too(league):
    referee_json("night")
    referee_json("submit", "counter", "--name", "greedy", "--replace", "--no-check")
    killed_before_its_receipt("greedy", "--replace")
    referee_json("night")
    assert league.receipts.last_of(4).bot == league.receipts.last_of(1).bot


def test_a_withdrawal_signs_no_owed_receipt_with_another_leagues_key(league, tmp_path):
    killed_before_its_receipt("counter")
    (key,) = make_league(tmp_path / "other", "greedy").private_folder.glob("signing-key.pem")
    shutil.copy(key, league.private_folder)
    referee_json("withdraw", "counter")
    assert league.receipts.last_of(3) is None


@pytest.mark.parametrize("next_command", ["night", "submit bare --no-check", "withdraw counter"])
def test_an_entry_that_was_killed_before_its_receipt_is_no_damage_and_gets_one(league, next_command):
    killed_before_its_receipt("counter")
    referee_json("backup", "league.tar.gz")
    referee_json("restore", "league.tar.gz", "restored")
    assert league.receipts.last_of(3) is None
    referee_json(*next_command.split())
    assert league.receipts.last_of(3).bot.name == "counter"
    if next_command.startswith("withdraw"):
        referee_json("submit", "counter", "--no-check")
    referee_json("night")
    referee_json("verify", "league", "--receipt", league.receipts.last_file_of(3))


def test_a_retirement_that_was_killed_before_its_notice_is_finished_by_the_next_night(league):
    reason = "Подсмотрели. " * 100
    killed_after_writing("next.identity", "retire-secret", "--reason", reason)
    referee_json("night")
    (notice,) = league.nights_folder.glob("retirement-*.json")
    assert read_record(notice, RetirementRecord).record.reason == reason
    referee_json("verify", "league", "--receipt", league.receipts.last_file_of(1))


def test_the_receipt_of_a_version_that_has_played_is_lost_and_not_owed(league):
    referee_json("night")
    league.receipts.last_file_of(2).unlink()
    api.backup(league, "league.tar.gz")
    assert "Receipt 2" in api.restore("league.tar.gz", "restored").damage
