"""The manual's recipe on four hosts that share no folder, and a network that fails."""

import os
import re
import shlex
import shutil
import signal
import time
from contextlib import suppress

import pytest

from referee.api import League, play_night, submit
from referee.records.lines import Blame
from tests.bots.wasm.modules import THINKER, write_bot
from tests.classroom.exams import MARKS, examine, graded
from tests.command import CHECKOUT, command_line
from tests.league.staging import games_in, make_league, replays_in
from tests.processes import is_alive, table_processes, wait_until
from tests.runner.network import HOME, Network

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(900)]

_KEYS, _COMMANDS = re.findall(
    "```sh\n(.*?)```", (CHECKOUT / "docs/guides/use-a-cluster.md").read_text(), re.S
)
SCHEDULER, WORKER, NIGHT = _COMMANDS.splitlines()
SCHEDULER_IS_LOST = "The connection to the Dask scheduler is lost."


class Cluster:
    def __init__(self, network):
        self.network = network
        self.hosts = self.desk, self.head, self.node1, self.node2 = list(map(network.add_host, network.names))
        self.desk.output("sh", "-ec", _KEYS)
        for host in self.hosts[1:]:
            shutil.copytree(self.desk.home / ".config", host.home / ".config")
        self.workers = {}

    def start_scheduler(self):
        self.scheduler = self.head.start(*shlex.split(SCHEDULER), log="scheduler.log")
        self.wait_for_log("Scheduler at")

    def start_worker(self, node):
        """On a core of its own, since a worker cannot see the claims of another host."""
        core = sorted(os.sched_getaffinity(0))[len(self.workers)]
        command = WORKER.replace("node1", node.name)
        self.workers[node] = node.start("taskset", "-c", core, "sh", "-c", command, log="worker.log")

    def start_night(self, *flags, prelude=""):
        words = command_line(*shlex.split(NIGHT)[1:], *flags, prelude=prelude)
        return self.desk.start(*words, log="night.log")

    def table_of(self, node):
        return wait_until(lambda: table_processes(self.workers[node].pid))[0]

    def cut_after_the_first_game(self, node):
        """Its table is held while the cut is made, so that the series cannot end first. Then it plays on."""
        table = self.table_of(node)
        wait_until(lambda: any(self.desk.home.glob("league/nights/*/*/game-1.jsonl")))
        os.kill(table, signal.SIGSTOP)
        self.network.cut(node)
        os.kill(table, signal.SIGCONT)
        return table

    def wait_for_log(self, words):
        wait_until(lambda: words in self.head.said("scheduler.log"))

    def wait_for_replays(self, night, matches):
        def found():
            time.sleep(0.1)  # reading them all takes a core from the hosts
            assert night.poll() is None, self.desk.said("night.log")
            return [replay for replay in self.replays() if matches(replay)]

        return wait_until(found, 240)

    def replays(self):
        return [
            replay for night in self.desk.home.glob("league/nights/001-*") for replay in replays_in(night)
        ]

    def assert_stops_for_the_scheduler(self, night):
        assert night.wait(240) == 3
        said = self.desk.said("night.log")
        assert re.search(f"{SCHEDULER_IS_LOST}.*`referee night --resume`.$", said.splitlines()[-1]), said
        assert "Traceback" not in said

    def resume(self):
        self.start_scheduler()
        assert self.start_night("--resume").wait(240) == 0, self.desk.said("night.log")
        self.desk.output("referee", "verify", "league")


@pytest.fixture
def cluster(tmp_path):
    with Network(tmp_path, ("desk", "head", "node1", "node2")) as network:
        yield Cluster(network)


def is_void(replay):
    return replay.result.void


def game_of(replay):
    return replay.header.series, replay.header.game


def assert_only_the_hosts_are_blamed(replays):
    assert {replay.result.void.blame for replay in filter(is_void, replays)} == {Blame.HOST}
    assert not any(fault for replay in replays for fault in replay.result.faults)


def test_a_night_outlasts_a_worker_that_the_scheduler_gives_up_and_then_the_scheduler(cluster, tmp_path):
    built = shutil.copytree(CHECKOUT / "sample_bots/counter", tmp_path / "counter")
    (built / "bot.toml").write_text('build = "mv bot.py built.py"\nrun = "python3 built.py"\n')
    league = make_league(cluster.desk.home / "league", "greedy", "random", built, "bare", points=4)
    here = play_night(League(shutil.copytree(league.folder, tmp_path / "here", symlinks=True)), seed="s")
    cluster.start_scheduler()
    cluster.start_worker(cluster.node2)
    night = cluster.start_night("--seed", "s")
    os.kill(held := cluster.table_of(cluster.node2), signal.SIGSTOP)  # or it would end the night alone
    cluster.start_worker(cluster.node1)

    stranded = cluster.cut_after_the_first_game(cluster.node1)
    cluster.wait_for_log(f"Remove worker addr: tls://{cluster.node1.address}")
    (cut_short,) = cluster.wait_for_replays(night, is_void)
    assert cut_short.result.void.detail.startswith("worker node1 ")
    cluster.network.mend(cluster.node1)
    (again,) = cluster.wait_for_replays(
        night, lambda one: game_of(one) == game_of(cut_short) and not is_void(one)
    )
    assert again.header.host.worker == "node1/table-1"
    assert not is_alive(stranded)

    cluster.head.kill(cluster.scheduler)
    cluster.assert_stops_for_the_scheduler(night)
    with suppress(ProcessLookupError):
        os.kill(held, signal.SIGCONT)
    before = cluster.replays()
    assert {one.result.void.detail for one in filter(is_void, before) if one != cut_short} == {
        "the connection to the Dask scheduler was lost"
    }
    cluster.resume()
    assert [replay for replay in cluster.replays() if replay in before] == before
    assert games_in(league.night_folder()) == games_in(here.folder)
    assert_only_the_hosts_are_blamed(cluster.replays())


def test_an_exam_under_fuel_ignores_a_late_answer_and_outlasts_a_scheduler_that_falls_silent(
    cluster, tmp_path
):
    settings = 'meter = "fuel"\n' + MARKS.replace("games = 8", "games = 12")
    league = make_league(cluster.desk.home / "league", points=1, settings=settings)
    for pages, name in enumerate(("first", "dice", "ann", "bob"), 1):
        bot = write_bot(tmp_path / f"{name}.wasm", THINKER, pages)
        assert submit(league, bot, name=name, house=name in MARKS, check=False).problem is None
    here = League(shutil.copytree(league.folder, tmp_path / "here", symlinks=True))
    examine(here, "--seed", "s")
    # Here the coordinator's patience ends before Dask's, so that a connection survives the cut.
    for host in cluster.hosts:
        host.env["DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP"] = "10m"
    impatient = "from referee.runner.cluster import tables; tables._SECONDS_OF_SILENCE = 15"
    cluster.start_scheduler()
    cluster.start_worker(cluster.node1)
    night = cluster.start_night("--seed", "s", "--set", "format=exam", prelude=impatient)

    cluster.cut_after_the_first_game(cluster.node1)
    (cut_short,) = cluster.wait_for_replays(night, is_void)
    cluster.network.mend(cluster.node1)
    cluster.wait_for_replays(night, lambda one: game_of(one) == game_of(cut_short) and not is_void(one))
    assert "Remove worker" not in cluster.head.said("scheduler.log")

    cluster.network.cut(cluster.head)
    cluster.head.kill(cluster.scheduler)
    cluster.assert_stops_for_the_scheduler(night)
    cluster.network.mend(cluster.head)
    cluster.start_worker(cluster.node2)
    cluster.resume()

    def moves_with_their_fuel(of):
        return {game_of(one): one.moves for one in replays_in(of.night_folder()) if not is_void(one)}

    assert games_in(league.night_folder()) == games_in(here.night_folder())
    assert moves_with_their_fuel(league) == moves_with_their_fuel(here)
    for name in ("ann", "bob"):
        assert graded(league)[name] | {"exam": None} == graded(here)[name] | {"exam": None}
    assert_only_the_hosts_are_blamed(cluster.replays())


def test_the_recipe_needs_no_shared_folder_and_leaves_nothing_open(cluster):
    desk, head, node1, _ = cluster.hosts
    assert {path.stat().st_mode & 0o777 for path in desk.home.glob(".config/dask/*")} == {0o600}
    cluster.start_scheduler()
    cluster.start_worker(node1)
    desk.output("sh", "-ec", "referee init; touch /tmp/own")
    match = ("referee", "match", "greedy", "random", "--games", "4", "--out", "match", *NIGHT.split()[2:])
    refused = desk.run("env", "HOME=/tmp", *match)
    assert (refused.returncode, "Cannot reach a Dask scheduler" in refused.stderr) == (3, True)
    desk.output(*match)
    assert [replay.header.host.worker for replay in replays_in(desk.home / "match")] == ["node1/table-1"] * 4

    for path in (HOME / "league", HOME / ".cache/durak-referee", "/tmp/own"):
        assert [host for host in cluster.hosts if host.run("test", "-e", path).returncode == 0] == [desk]
    assert node1.run("test", "-e", desk.home).returncode == 1
    (store,) = node1.folder.glob("tmp/**/durak-bots")
    assert store.parent.stat().st_mode & 0o777 == 0o700

    for host, ports_for_dask in ((head, 1), (node1, 2)):
        listening = {line.split()[3] for line in host.output("ss", "-Hltn").splitlines()}
        (http,) = (address for address in listening if address.startswith("127.0.0.1:"))
        assert "HTTP Error 404" in host.run("python", "-c", _ASK_FOR_HEALTH, http).stderr
        ports = {address.split(":")[-1] for address in listening - {http}}
        assert len(ports) == ports_for_dask
        for port in ports:
            stranger = desk.run("python", "-c", _CALL_WITHOUT_A_KEY, host.address, port)
            assert "CERTIFICATE_REQUIRED" in stranger.stderr


_ASK_FOR_HEALTH = "import sys, urllib.request; urllib.request.urlopen(f'http://{sys.argv[1]}/health')"
_CALL_WITHOUT_A_KEY = """
import socket, ssl, sys
stranger = ssl.create_default_context(cafile=".config/dask/cluster.crt")
stranger.check_hostname = False
stranger.wrap_socket(socket.create_connection(sys.argv[1:], 60)).recv(1)
"""
