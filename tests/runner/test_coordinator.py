"""The coordinator against tables that play real games in process, and fail on cue."""

import errno
import io
import re
from collections import deque
from contextlib import closing

import pytest
from msgspec.structs import replace

from referee.api import HostError, RefereeError
from referee.base.errors import DiskFullError, HostOutOfMemoryError
from referee.bots.store import Store
from referee.records.lines import Blame, Void, encode_body
from referee.records.replay import parse_body
from referee.runner.coordinator import MAX_VOIDS_IN_A_ROW, play_jobs
from referee.runner.tables import Ended, Played, TablePool
from referee.sandbox.isolation import OlderKernel
from referee.table.job import play_job
from tests.faults.staging import HOST, Bystander, job

LOST = Void(Blame.HOST, "lost")


class StagedTables:
    """`mishaps` has, for each job in turn, a function that spoils its events or an error for it to meet."""

    def __init__(self, *mishaps, folder=None):
        self.size = 2
        self._mishaps, self._folder = deque(mishaps), folder
        self._events = deque()

    def has_room(self):
        return not self._events

    def submit(self, ticket, job):
        mishap = self._mishaps.popleft() if self._mishaps else list

        def meanwhile(_count):
            if isinstance(mishap, Exception):
                raise mishap

        games = play_job(job, [Bystander(meanwhile), Bystander()], HOST, self._folder)
        events = [
            *(Played(ticket, encode_body(game.replay), game.outputs) for game in games),
            Ended(ticket, "w"),
        ]
        self._events += mishap(events) if callable(mishap) else events

    def next_event(self):
        return self._events.popleft()

    def cancel(self, ticket):
        pass

    def shrink(self):
        self.size -= 1


def attempts(tables, folder=None):
    jobs = iter([job(games=3)])
    replays = (game.replay for game in play_jobs(lambda: next(jobs, None), tables, folder))
    return [
        (one.header.game, one.header.attempt, one.result.void and one.result.void.blame) for one in replays
    ]


def lost_after_one_game(events):
    return [events[0], Ended(events[0].ticket, "w", LOST), *events[1:]]


def test_a_lost_tables_series_goes_on_and_what_it_reports_late_is_dropped():
    played = attempts(StagedTables(lost_after_one_game))
    assert played == [(1, 1, None), (2, 1, "host"), (2, 2, None), (3, 1, None)]


def test_a_game_that_a_lost_table_had_finished_stands(tmp_path):
    played = attempts(StagedTables(lost_after_one_game, folder=tmp_path), tmp_path)
    assert played == [(1, 1, None), (2, 1, None), (3, 1, None)]


def with_the_other_winner(events):
    replay = parse_body(events[0].body)
    wrong = replace(replay, result=replace(replay.result, winner=1 - replay.result.winner))
    return [events[0]._replace(body=encode_body(wrong)), *events[1:]]


@pytest.mark.parametrize(
    "spoil", [with_the_other_winner, lambda events: events[1:]], ids=["wrong", "skipped"]
)
def test_a_record_that_does_not_verify_is_void_and_our_own_fault(spoil):
    assert attempts(StagedTables(spoil)) == [(1, 1, "referee"), (1, 2, None), (2, 1, None), (3, 1, None)]


def test_a_host_that_runs_out_of_memory_goes_on_with_fewer_tables():
    tables = StagedTables(HostOutOfMemoryError("no memory"))
    assert attempts(tables)[:2] == [(1, 1, "host-memory"), (1, 2, None)]
    assert tables.size == 1


@pytest.mark.parametrize(
    ("error", "raised", "words"),
    [
        (HostError("no sandbox"), HostError, "host's fault: no sandbox"),
        (KeyError(1), RefereeError, "a bug in"),
    ],
)
def test_a_game_is_played_again_a_bounded_number_of_times(error, raised, words):
    assert attempts(StagedTables(*[error] * (MAX_VOIDS_IN_A_ROW - 1)))[-1] == (3, 1, None)
    with pytest.raises(raised, match=words):
        attempts(StagedTables(*[error] * MAX_VOIDS_IN_A_ROW))


def test_a_table_whose_own_file_meets_a_full_disk_says_so(tmp_path, monkeypatch):
    class Filling(io.FileIO):
        def write(self, data):
            if self.tell() >= 2000:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data[: 2000 - self.tell()])

    monkeypatch.setattr("referee.table.job.open", lambda path, *_, **__: Filling(path, "w"), raising=False)
    with pytest.raises(DiskFullError, match="through the host's fault: the host's disk is full"):
        attempts(StagedTables(folder=tmp_path), tmp_path)


@pytest.mark.parametrize(
    ("error", "public"),
    [
        (PermissionError(13, "Permission denied", "/home/ann lee/a"), "[Errno 13] Permission denied: '…'"),
        (HostError("It is not in /home/ann lee/bots. Try I/O again."), "It is not in …. Try I/O again."),
        (HostError("worker tcp://lab-7.example:4000 was lost"), "worker … was lost"),
    ],
)
def test_a_replay_names_no_path_and_no_address_though_the_organiser_is_told_them(error, public):
    jobs, tables = iter([job()]), StagedTables(*[error] * MAX_VOIDS_IN_A_ROW)
    games = play_jobs(lambda: next(jobs, None), tables)
    assert next(games).replay.result.void.detail == public
    with pytest.raises(HostError, match=re.escape(str(error))):
        list(games)


def test_a_worker_that_goes_by_its_address_is_not_named():
    jobs = iter([job()])
    tables = StagedTables(lambda events: [Ended(events[0].ticket, "tls://10.0.0.7:4000/table-1", LOST)])
    assert next(play_jobs(lambda: next(jobs, None), tables)).replay.header.host.worker == "…"


def test_a_real_table_whose_sandbox_cannot_start_blames_no_bot_and_gives_the_cause(tmp_path):
    pool = TablePool(1, Store(tmp_path), OlderKernel(landlock_cap=0))
    with closing(pool), pytest.raises(HostError, match=r"(?s)void 4 times in a row.*--accept-gap files"):
        attempts(pool)
