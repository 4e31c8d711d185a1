"""A league under systemd, on NFS, on a disk that fills, and on Slurm."""

import re

import pytest

from tests.command import CHECKOUT
from tests.hosts.debian import make_disk
from tests.hosts.guest import System
from tests.hosts.league import SETTINGS, SMALL_BOT, json_of, make_league, verified_games

pytestmark = pytest.mark.hosts

SERVERS = System(
    ("nfs-kernel-server", "slurmd", "slurmctld", "slurm-client", "openssl", "netbase", "iproute2")
)
IN_MID_NIGHT = "ls league/nights/*/*/game-2.partial"
# Its second game lasts long enough for a test to break in.
WAITING_BOT = SMALL_BOT.replace(
    "for line in sys.stdin:\n",
    "import time\nlast = 0\nfor line in sys.stdin:\n"
    "    if last >= (last := json.loads(line)['move_number']):\n        time.sleep(60)\n",
)


def blames(games):
    return {(game["void"]["blame"], game["void"]["detail"]) for game in games if game["reason"] == "void"}


def test_the_systemd_unit_plays_a_night_through_a_reboot(boot):
    guest = boot()
    make_league(guest, settings=SETTINGS + '[schedule]\ncron = "* * * * *"\n')
    guest.write("bob.py", WAITING_BOT)
    guest.run("referee submit bob.py --no-check; ln -s /opt/venv venv")
    guest.run("cp /opt/checkout/deploy/referee.service /etc/systemd/system/", "root")
    guest.run("systemctl enable --now referee", "root")
    guest.wait_for(IN_MID_NIGHT)
    guest.write("league/league.toml", SETTINGS + '[schedule]\ncron = "0 0 29 2 *"\n')  # so no night follows
    guest.reboot()
    guest.wait_for("ls league/nights/*/night.json league-backups/*.tar.gz")
    guest.run("systemctl stop referee", "root")

    games = verified_games(guest)
    assert blames(games) == {("host", "the referee was stopped during the game")}
    assert all("cgroup" in game["host"]["sandbox"] for game in games)
    journal = guest.run("journalctl --unit referee", "root")
    assert (journal.count("Playing a night"), journal.count("Deactivated successfully")) == (2, 2), journal
    assert not re.search("Traceback|Unknown key|timed out|durak_", journal), journal


def test_a_league_on_nfs_plays_is_locked_and_is_backed_up(boot):
    guest = boot(system=SERVERS)
    guest.write("/etc/exports", "/home/shared localhost(rw,root_squash,no_subtree_check)\n", "root")
    guest.run("install -d -o durak /home/shared; systemctl start nfs-server", "root")
    guest.run("mount -t nfs4 localhost:/home/shared /home/durak", "root")
    assert guest.run("stat --file-system --format %T .") == "nfs\n"

    make_league(guest)
    guest.run("echo '# to be checked' >> bob.py; referee submit bob.py")
    both = guest.run("for each in 1 2; do referee night && echo It was played. & done; wait")
    assert (both.count("It was played."), both.count("already running")) == (1, 1), both

    guest.run("cd /; umount --lazy /home/durak; mount -t nfs4 localhost:/home/shared /home/durak", "root")
    guest.run("referee night --set points=1")
    assert {game["reason"] for game in verified_games(guest, nights=2)} == {"played-out"}
    assert guest.run("od -An -tu1 -j18 -N1 league/league.db").strip() == "1"  # SQLite's mark for no WAL
    guest.run("referee backup all.tar.gz; referee backup all.tar.gz; referee restore all.tar.gz restored")
    assert len(json_of(guest, "nights --league restored")["nights"]) == 2


def fill(guest):
    for _ in range(2):  # ext4 gives back a little once it has placed the blocks
        assert "No space left" in guest.attempt("sync; cat /dev/zero >> ballast")[1]


def test_a_disk_that_fills_stops_the_night_and_loses_nothing(boot, tmp_path):
    guest = boot(disks=[make_disk(tmp_path / "small.img", "64M")])
    guest.run("mount /dev/vde /home/durak; chown durak /home/durak", "root")
    make_league(guest)
    guest.write("bob.py", WAITING_BOT)
    guest.run("referee submit bob.py --no-check")
    guest.run("(referee night || echo $? > /tmp/status) > /tmp/night.log 2>&1 &")
    guest.wait_for(f"{IN_MID_NIGHT} && ls league/nights/*/*/game-1.jsonl")
    fill(guest)
    guest.wait_for("! pgrep --full 'bin/[r]eferee night'")
    assert guest.run("cat /tmp/status") == "3\n"
    assert re.search("disk is full.*--resume", guest.run("cat /tmp/night.log"))

    guest.write("/tmp/cat.py", SMALL_BOT + "# another\n")
    for command in ("submit /tmp/cat.py --no-check", "backup all.tar.gz"):
        fill(guest)
        status, output = guest.attempt(f"referee {command}")
        assert (status, "Traceback" in output) == (3, False), output

    guest.run("rm ballast; referee night --resume")
    assert blames(verified_games(guest)) <= {("host", "the host's disk is full")}
    assert [bot["name"] for bot in json_of(guest, "bots")["bots"]] == ["ann", "bob"]


SLURM = """\
ClusterName=test
SlurmctldHost=localhost
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
MessageTimeout=100
NodeName=guest
PartitionName=all Nodes=guest Default=YES
"""


def test_the_manuals_recipe_plays_a_night_on_slurm(boot):
    guide = (CHECKOUT / "docs/guides/use-a-cluster.md").read_text()
    key, commands = re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)
    scheduler, worker, night = commands.replace("head", "localhost").splitlines()
    srun = re.search("`(srun .*?)`", guide)[1].replace("8", "1")

    guest = boot(system=SERVERS)
    guest.write("/etc/slurm/slurm.conf", SLURM, "root")
    guest.run("ip address add 127.0.0.2/8 dev lo", "root")  # with only the usual one, Slurm resolves no name
    guest.run("systemctl start munge; systemctl start slurmctld slurmd", "root")
    make_league(guest)
    guest.run(key)
    guest.write("worker.sh", worker.replace("node1", '"$(hostname)"').replace("nthreads 8", "nthreads 1"))
    guest.wait_for("sinfo --noheader --format %T | grep -x idle")
    guest.run(f"{scheduler} > scheduler.log 2>&1 &\n{srun} > worker.log 2>&1 &")
    guest.wait_for("grep 'Registered to' worker.log")
    assert guest.run("squeue --noheader --format %T") == "RUNNING\n"
    guest.run(night)
    games = verified_games(guest)
    assert {(game["host"]["worker"], game["reason"]) for game in games} == {("guest/table-1", "played-out")}
