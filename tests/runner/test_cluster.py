"""Nights on a real Dask scheduler and workers: separate processes on loopback, each with its own folder."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from wasmtime import wat2wasm

from referee.api import League, play_night
from tests.command import CHECKOUT, command_line, referee, referee_json
from tests.league.staging import assert_verifies, games_in, make_league, replays_in
from tests.processes import descendants, is_alive, table_processes, wait_until

pytestmark = pytest.mark.cluster

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.processes = {}

    def start(self):
        address_file = self.folder / "scheduler.json"
        self._run("scheduler", "scheduler", "--port", "0", *LOOPBACK, "--scheduler-file", address_file)
        wait_until(lambda: address_file.exists() and address_file.read_text().rstrip().endswith("}"))
        self.address = json.loads(address_file.read_text())["address"]

    def add_worker(self, name, prelude="", port=0, **env):
        """`prelude` is Python that the worker runs first."""
        (script := self.folder / f"{name}_prelude.py").write_text(prelude)
        options = ("--name", name, "--nthreads", "1", "--no-nanny", "--preload", script, *LOOPBACK)
        own = ("--worker-port", port, "--local-directory", self.folder / name)
        self._run(name, "worker", self.address, *options, *own, env=env)
        return self.processes[name]

    def wait_for_workers(self):
        """They start side by side. A night would stop once all that have joined so far are refused."""
        workers = self.processes.keys() - {"scheduler"}
        wait_until(lambda: all("Registered to" in self.log_of(name) for name in workers))

    def log_of(self, name):
        return (self.folder / f"{name}.log").read_text()

    def _run(self, name, *words, env=None):
        (self.folder / name).mkdir()
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                [sys.executable, "-m", "dask", *map(str, words)],
                cwd=self.folder / name,
                env=os.environ | (env or {}),
                stdout=log,
                stderr=log,
            )

    def night(self, league):
        self.wait_for_workers()
        return ("night", "--seed", "s", "--scheduler", self.address, "--league", league.folder)


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    yield cluster
    for process in cluster.processes.values():
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    built = shutil.copytree(CHECKOUT / "sample_bots/counter", folder / "counter")
    (built / "bot.toml").write_text('build = "mv bot.py built.py"\nrun = "python3 built.py"\n')
    league = make_league(folder / "after", "greedy", "random", built, "bare", points=4)
    shutil.copytree(league.folder, folder / "before", symlinks=True)
    return folder / "before", games_in(play_night(league, seed="s").folder)


@pytest.fixture
def league(local, tmp_path):
    return League(shutil.copytree(local[0], tmp_path / "league", symlinks=True))


def sealed(league):
    return list(league.nights_folder.glob("*/*/*.jsonl"))


@contextmanager
def running(words, **options):
    with subprocess.Popen(words, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_worker_is_killed_in_mid_series_another_takes_its_address_and_the_games_are_those_of_a_local_night(
    cluster, league, local
):
    cluster.start()
    first = cluster.add_worker("first")
    with running(command_line(*cluster.night(league))) as night:
        wait_until(lambda: sealed(league))
        night.send_signal(signal.SIGSTOP)  # so that no roll call finds the address empty
        started = descendants(first.pid)
        first.kill()
        first.wait()
        port = re.search(r"Start worker at: .*:(\d+)", cluster.log_of("first"))[1]
        cluster.add_worker("second", port=port)
        cluster.wait_for_workers()
        night.send_signal(signal.SIGCONT)
        assert night.wait(200) == 0
    replays = replays_in(league.night_folder())
    assert games_in(league.night_folder()) == local[1]
    assert {replay.header.host.worker for replay in replays if not replay.result.void} == {
        "first/table-1",
        "second/table-1",
    }
    (void,) = (replay.result.void for replay in replays if replay.result.void)
    assert void.detail.startswith("worker first")
    assert not any(map(is_alive, started))
    assert_verifies(league.folder)


def test_workers_that_are_lost_while_they_are_made_ready_neither_stop_nor_hold_up_the_match(
    cluster, tmp_path
):
    cluster.start()
    dying = cluster.add_worker("dying", _DIES_BEFORE_ITS_ANSWER_IS_FETCHED)
    cluster.add_worker("fading", _FALLS_SILENT_WHEN_SENT_A_BOT)
    cluster.wait_for_workers()
    words = command_line(
        "match", "greedy", "random", "-n", 2, "--scheduler", cluster.address, "--out", "match"
    )
    with running(words, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as match:
        assert any("fading" in line for line in match.stderr)
        dying.wait(120)
        cluster.add_worker("fit")
        assert match.wait(120) == 0
    assert [replay.header.host.worker for replay in replays_in(tmp_path / "match")] == ["fit/table-1"] * 2


_DIES_BEFORE_ITS_ANSWER_IS_FETCHED = """
import os
def dask_setup(worker):
    worker.handlers["get_data"] = lambda **request: os._exit(1)
"""
_FALLS_SILENT_WHEN_SENT_A_BOT = """
import asyncio
def dask_setup(worker):
    async def fall_silent(comm, **request):
        worker.periodic_callbacks["heartbeat"].stop()
        await asyncio.sleep(3)
        comm.abort()
    worker.handlers["update_data"] = fall_silent
"""


def test_workers_keep_their_bots_share_no_core_and_outlive_a_killed_coordinator(cluster, league, local):
    cluster.start()
    workers = [cluster.add_worker(name) for name in ("first", "second")]

    def tables():
        return [table for worker in workers for table in table_processes(worker.pid)[:1]]

    def stored():
        return {path: path.stat().st_mtime_ns for path in cluster.folder.glob("*/**/durak-bots/*/bot.json")}

    with running(command_line(*cluster.night(league))) as night:
        wait_until(
            lambda: len(tables()) == 2 and all(len(os.sched_getaffinity(pid)) == 1 for pid in tables())
        )
        assert len({core for pid in tables() for core in os.sched_getaffinity(pid)}) == 2
        wait_until(lambda: sealed(league))
        night.kill()
    wait_until(lambda: not tables())
    fetched = stored()
    assert len(fetched) == 2 * 4

    referee_json("night", "--resume", "--scheduler", cluster.address, "--league", league.folder)
    assert stored() == fetched
    assert games_in(league.night_folder()) == local[1]
    assert_verifies(league.folder)


def test_unfit_workers_are_refused_with_the_cause_and_a_fit_one_plays(cluster, tmp_path):
    (tmp_path / "script").write_text("#!/usr/bin/env false\n")
    (tmp_path / "idle.wasm").write_bytes(
        wat2wasm('(module (memory (export "memory") 1) (func (export "_start")))')
    )
    league = make_league(tmp_path / "league", tmp_path / "idle.wasm", tmp_path / "script")

    def with_an_old(package):
        (about := tmp_path / package / f"{package}-0.1.dist-info").mkdir(parents=True)
        (about / "METADATA").write_text(f"Name: {package}\nVersion: 0.1\n")
        return str(about.parent)

    cluster.start()
    cluster.add_worker("old", PYTHONPATH=with_an_old("durak_referee"))
    cluster.add_worker("stale", PYTHONPATH=with_an_old("wasmtime"))
    cluster.add_worker("bare", "from referee.bots.runtime import host; host.SYSTEM_PATH = ()")
    cluster.add_worker("open", _NO_LANDLOCK)
    outcome = referee(*cluster.night(league))
    causes = {line.split()[1]: line for line in outcome.stderr.splitlines() if line.startswith("Worker ")}
    assert outcome.returncode == 3
    assert "it has durak-referee 0.1" in causes["old"]
    assert "it has wasmtime 0.1, and this is " in causes["stale"]
    assert "script cannot run on this host" in causes["bare"]
    assert "--accept-gap" in causes["open"]

    cluster.add_worker("fit")
    cluster.wait_for_workers()
    referee_json("night", "--resume", "--scheduler", cluster.address, "--league", league.folder)
    assert [replay.header.host.worker for replay in replays_in(league.night_folder())] == ["fit/table-1"]


_NO_LANDLOCK = """
from referee.runner import venue
from referee.sandbox.isolation import OlderKernel
from referee.sandbox.doctor import require_protection as check
venue.require_protection = lambda given, folder: check(OlderKernel(**vars(given), landlock_cap=0), folder)
"""


def test_nothing_that_a_worker_is_sent_holds_the_key_or_the_secret(cluster, tmp_path):
    league = make_league(tmp_path / "league", "greedy", "random", points=1)
    cluster.start()
    cluster.add_worker("first", _TAP)
    secret = league.vault.next_secret()
    referee_json("night", "--scheduler", cluster.address, "--league", league.folder)
    received = (tmp_path / "first" / "received").read_bytes()
    assert replays_in(league.night_folder())[0].header.seeds.deal.encode() in received
    for hidden in (secret, league.vault.key().private_bytes_raw()):
        assert hidden not in received
        assert hidden.hex().encode() not in received


def test_a_worker_is_not_told_of_the_leagues_package_indexes(cluster, tmp_path):
    league = make_league(
        tmp_path / "league", settings='[dependencies]\nindexes = ["https://own.invalid/x"]\n'
    )
    cluster.start()
    cluster.add_worker("first", _TAP)
    match = referee_json(
        "match", "greedy", "random", "-n", 2, "--scheduler", cluster.address, "--league", league.folder
    )
    received = (tmp_path / "first" / "received").read_bytes()
    assert (len(match["games"]), b"Venue" in received, b"own.invalid" in received) == (2, True, False)


_TAP = """
from distributed import protocol
def tapped(frames, loads=protocol.loads, **options):
    with open("received", "ab") as file:
        file.writelines(frames)
    return loads(frames, **options)
protocol.loads = tapped
"""
