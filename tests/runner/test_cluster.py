"""Nights on a real Dask scheduler and workers: separate processes on loopback, each with its own folder."""

import datetime
import json
import os
import shutil
import subprocess
import sys

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from referee.bots.samples import sample_path
from referee.league.folder import League
from referee.league.nights import play_night
from tests.command import command_line, referee, referee_json
from tests.league.staging import assert_verifies, games_in, make_league, replays_in
from tests.processes import descendants, is_alive, table_processes, wait_until

pytestmark = pytest.mark.cluster


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.env = {}
        self.processes = {}

    def start(self, protocol="tcp"):
        address_file = self.folder / "scheduler.json"
        self._run(
            "scheduler", "scheduler", "--port", "0", "--protocol", protocol, "--scheduler-file", address_file
        )
        wait_until(lambda: address_file.exists() and address_file.read_text().rstrip().endswith("}"))
        self.address = json.loads(address_file.read_text())["address"]

    def add_worker(self, name, prelude="", **env):
        """`prelude` is Python that the worker runs first."""
        (self.folder / f"{name}_prelude.py").write_text(prelude)
        options = ("--name", name, "--nthreads", "1", "--no-nanny", "--local-directory", self.folder / name)
        self._run(
            name, "worker", self.address, *options, "--preload", self.folder / f"{name}_prelude.py", env=env
        )
        wait_until(lambda: "Registered to" in (self.folder / f"{name}.log").read_text())
        return self.processes[name]

    def _run(self, name, *words, env=None):
        (self.folder / name).mkdir()
        loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                [sys.executable, "-m", "dask", *map(str, words), *loopback],
                cwd=self.folder / name,
                env=os.environ | self.env | (env or {}),
                stdout=log,
                stderr=log,
            )

    def night(self, league):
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
    built = shutil.copytree(sample_path("counter"), folder / "counter")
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


def certificate_settings(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test cluster")])
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    (folder / "tls.pem").write_bytes(
        builder.sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    settings = ("CA_FILE", "SCHEDULER__CERT", "WORKER__CERT", "CLIENT__CERT")
    return {f"DASK_DISTRIBUTED__COMM__TLS__{setting}": str(folder / "tls.pem") for setting in settings}


def test_a_match_runs_over_tls_and_not_without_the_certificate(cluster):
    cluster.env = certificate_settings(cluster.folder)
    cluster.start("tls")
    cluster.add_worker("first")
    out = cluster.folder / "match"
    match = ("match", "greedy", "random", "--games", "4", "--scheduler", cluster.address, "--out", out)
    refused = referee(*match, cwd=cluster.folder)
    assert refused.returncode == 3
    assert "Cannot reach a Dask scheduler" in refused.stderr
    referee_json(*match, env=cluster.env, cwd=cluster.folder)
    assert [replay.header.host.worker for replay in replays_in(out)] == ["first/table-1"] * 4


def test_unfit_workers_are_refused_with_the_cause_and_a_fit_one_plays(cluster, tmp_path):
    (tmp_path / "script").write_text("#!/usr/bin/env false\n")
    league = make_league(tmp_path / "league", "greedy", tmp_path / "script")
    older = tmp_path / "older" / "durak_referee-0.1.dist-info"
    older.mkdir(parents=True)
    (older / "METADATA").write_text("Name: durak-referee\nVersion: 0.1\n")

    cluster.start()
    cluster.add_worker("old", PYTHONPATH=str(older.parent))
    cluster.add_worker("bare", "from referee.bots.runtime import host; host.SYSTEM_PATH = ()")
    cluster.add_worker("open", _NO_LANDLOCK)
    outcome = referee(*cluster.night(league))
    causes = {line.split()[1]: line for line in outcome.stderr.splitlines() if line.startswith("Worker ")}
    assert outcome.returncode == 3
    assert "it has durak-referee 0.1" in causes["old"]
    assert "script cannot run on this host" in causes["bare"]
    assert "--accept-gap" in causes["open"]

    cluster.add_worker("fit")
    referee_json("night", "--resume", "--scheduler", cluster.address, "--league", league.folder)
    assert [replay.header.host.worker for replay in replays_in(league.night_folder())] == ["fit/table-1"]


_NO_LANDLOCK = """
from dataclasses import replace
from referee.runner import readiness
from referee.sandbox.doctor import require_protection as check
readiness.require_protection = lambda isolation, folder: check(replace(isolation, landlock_cap=0), folder)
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


_TAP = """
from distributed import protocol
def tapped(frames, loads=protocol.loads, **options):
    with open("received", "ab") as file:
        file.writelines(frames)
    return loads(frames, **options)
protocol.loads = tapped
"""
