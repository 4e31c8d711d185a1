"""Nights on a real Dask scheduler and workers: separate processes on loopback, each with its own folder."""

import json
import os
import re
import shlex
import shutil
import socket
import ssl
import subprocess
import sys

import pytest
from wasmtime import wat2wasm

from referee.api import League, play_night
from referee.base.http import request
from tests.classroom.exams import STRATEGY, enter, examine, graded, with_house
from tests.command import CHECKOUT, command_line, referee, referee_json
from tests.league.staging import assert_verifies, games_in, make_league, replays_in
from tests.processes import descendants, is_alive, table_processes, wait_until

pytestmark = pytest.mark.cluster

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.env = {}
        self.processes = {}

    def start(self, words=("scheduler", "--port", "0", *LOOPBACK)):
        address_file = self.folder / "scheduler.json"
        self._run("scheduler", *words, "--scheduler-file", address_file)
        wait_until(lambda: address_file.exists() and address_file.read_text().rstrip().endswith("}"))
        self.address = json.loads(address_file.read_text())["address"]

    def add_worker(self, name, prelude="", **env):
        """`prelude` is Python that the worker runs first."""
        (script := self.folder / f"{name}_prelude.py").write_text(prelude)
        options = ("--name", name, "--nthreads", "1", "--no-nanny", "--preload", script, *LOOPBACK)
        return self.join(name, ("worker", self.address, *options), env)

    def join(self, name, words, env=None):
        self._run(name, *words, "--local-directory", self.folder / name, env=env)
        return self.processes[name]

    def wait_for_workers(self):
        """They start side by side. A night would stop once all that have joined so far are refused."""
        logs = [self.folder / f"{name}.log" for name in self.processes if name != "scheduler"]
        wait_until(lambda: all("Registered to" in log.read_text() for log in logs))

    def _run(self, name, *words, env=None):
        (self.folder / name).mkdir()
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                [sys.executable, "-m", "dask", *map(str, words)],
                cwd=self.folder / name,
                env=os.environ | self.env | (env or {}),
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


def test_a_worker_is_killed_in_mid_series_another_joins_and_the_games_are_those_of_a_local_night(
    cluster, league, local
):
    cluster.start()
    first = cluster.add_worker("first")
    with subprocess.Popen(command_line(*cluster.night(league))) as night:
        wait_until(lambda: sealed(league))
        started = descendants(first.pid)
        first.kill()
        cluster.add_worker("second")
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


def test_an_exam_gives_the_marks_that_it_gives_here(cluster, tmp_path):
    league = with_house(tmp_path)
    enter(league, "ann", STRATEGY)
    examine(league, "--seed", "s")
    cluster.start()
    cluster.add_worker("first")
    referee_json(*cluster.night(league), "--set", "format=exam")
    here, there = (graded(league, "--night", night)["ann"] for night in (1, 2))
    assert here | {"exam": None} == there | {"exam": None}
    assert {replay.header.host.worker for replay in replays_in(league.night_folder())} == {"first/table-1"}


def test_workers_keep_their_bots_share_no_core_and_outlive_a_killed_coordinator(cluster, league, local):
    cluster.start()
    workers = [cluster.add_worker(name) for name in ("first", "second")]

    def tables():
        return [table for worker in workers for table in table_processes(worker.pid)[:1]]

    def stored():
        return {path: path.stat().st_mtime_ns for path in cluster.folder.glob("*/**/durak-bots/*/bot.json")}

    with subprocess.Popen(command_line(*cluster.night(league))) as night:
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


def test_the_manuals_recipe_plays_over_tls_and_leaves_nothing_open(cluster):
    import psutil  # it comes with Dask

    page = (CHECKOUT / "docs/guides/use-a-cluster.md").read_text()
    keys, commands = re.findall("```sh\n(.*?)```", page, re.DOTALL)
    scheduler, worker, _ = commands.splitlines()
    cluster.env = {"HOME": str(cluster.folder)}
    subprocess.run(["sh", "-ec", keys], env=os.environ | cluster.env, check=True)
    assert {path.stat().st_mode & 0o777 for path in cluster.folder.glob(".config/dask/*")} == {0o600}
    # The machine's address on the network is played by 127.0.0.2.
    cluster.start([*shlex.split(scheduler.replace("8786", "0"))[1:], "--host", "127.0.0.2"])
    worker = worker.replace("tls://head:8786", cluster.address).replace("--nthreads 8", "--nthreads 1")
    cluster.join("node1", [*shlex.split(worker)[1:], "--host", "127.0.0.2"])

    out = cluster.folder / "match"
    match = ("match", "greedy", "random", "--games", "4", "--scheduler", cluster.address, "--out", out)
    refused = referee(*match, cwd=cluster.folder)
    assert refused.returncode == 3
    assert "Cannot reach a Dask scheduler" in refused.stderr
    referee_json(*match, env=cluster.env, cwd=cluster.folder)
    assert [replay.header.host.worker for replay in replays_in(out)] == ["node1/table-1"] * 4
    (store,) = cluster.folder.glob("node1/**/durak-bots")
    assert store.parent.stat().st_mode & 0o777 == 0o700

    started = [psutil.Process(process.pid) for process in cluster.processes.values()]
    sockets = [one for each in started for own in (each, *each.children()) for one in own.net_connections()]
    ports = sorted(one.laddr for one in sockets if one.status == "LISTEN")
    assert [port.ip for port in ports] == ["127.0.0.1"] * 2 + ["127.0.0.2"] * 3
    for ip, port in ports[:2]:
        with request(f"http://{ip}:{port}/health", seconds_of_silence=60) as answer:
            assert answer.status_code == 404
    stranger = ssl.create_default_context(cafile=cluster.folder / ".config/dask/cluster.crt")
    stranger.check_hostname = False
    for port in ports[2:]:
        connection = stranger.wrap_socket(socket.create_connection(port, 60))
        with connection, pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"):
            connection.recv(1)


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
