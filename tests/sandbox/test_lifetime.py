"""Nothing of a bot outlives its series, its supervisor or the referee."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from referee.api import HostError
from referee.base.limits import Limits
from referee.sandbox import family
from referee.sandbox.removal import remove_scratch
from referee.sandbox.sandbox import Sandbox
from tests.processes import wait_until
from tests.sandbox.running import (
    BASE,
    CONFINED,
    HOSTS,
    PATIENCE,
    output_of,
    parent_of,
    python,
    shell,
    start_referee,
    state_of,
)

KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
DAEMON = """
    import os, signal, time
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)
    if os.fork() == 0:
        try: os.setsid()
        except PermissionError: pass
        parent = os.getpid()
        if os.fork():
            os._exit(0)
        while os.getppid() == parent:  # a search can miss a process while it changes parents
            time.sleep(0.001)
        open(os.environ["HOME"] + "/kept", "w").close()
        print("detached")
        os.closerange(0, 3)
    time.sleep(120)
"""
REFEREE = """
    import json, signal
    from referee.sandbox import family
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sandbox = Sandbox(HOSTS[sys.argv[1]])
    trees = [sandbox.start(python(Path(sys.argv[2]), sys.argv[3]), Limits()) for _ in range(2)]
    for tree in trees:
        wait_until(tree.take_output)
    trees[0].pause()
    print(json.dumps([family.descendants(os.getpid(), 100), [str(tree.scratch) for tree in trees]]))
    sys.stdin.read()
    os._exit(0)
"""


def kill_together(*pids):
    """None of them gets to act on another's death."""
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: all(state_of(pid) == "T" for pid in pids))
    for pid in pids:
        os.kill(pid, signal.SIGKILL)


def test_a_daemon_and_its_data_go_with_the_tree(any_sandbox, tmp_path):
    with any_sandbox.start(python(tmp_path, DAEMON), Limits()) as tree:
        wait_until(tree.take_output)
        processes = tree.processes()
        assert len(list(filter(state_of, processes))) >= 2
        assert (tree.scratch / "kept").exists()
    assert not any(map(state_of, processes))
    assert not tree.scratch.exists()
    assert output_of(any_sandbox, shell(tmp_path, "ls -A $HOME")) == ""


@pytest.mark.parametrize(
    ("host", "number", "send"),
    [
        *((host, signal.SIGKILL, os.killpg) for host in HOSTS),
        ("default", signal.SIGKILL, os.kill),
        ("default", signal.SIGINT, os.killpg),
        ("default", signal.SIGTERM, os.killpg),
        ("default", signal.SIGTERM, os.kill),
        ("default", signal.SIGHUP, os.killpg),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_nothing_outlives_a_referee_that_is_signalled(host, number, send, tmp_path):
    with start_referee(REFEREE, host, tmp_path, DAEMON) as referee:
        processes, scratches = json.loads(referee.stdout.readline())
        assert len(list(filter(state_of, processes))) >= 7  # a launcher, and twice a keeper, bot and daemon
        send(referee.pid, number)
    wait_until(lambda: not any(map(state_of, processes)))
    assert not any(map(os.path.exists, scratches))


@pytest.mark.parametrize("host", CONFINED)
def test_the_supervisor_cleans_up_when_a_shutdown_sends_sigterm_to_all(host, tmp_path):
    with start_referee(REFEREE, host, tmp_path, DAEMON) as referee:
        processes, scratches = json.loads(referee.stdout.readline())
        for pid in (*processes, referee.pid):
            os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not any(map(state_of, processes)))
    assert not any(map(os.path.exists, scratches))


def test_a_killed_keeper_takes_its_bot_along_and_is_the_hosts_fault(any_sandbox, tmp_path):
    with any_sandbox.start(python(tmp_path, DAEMON), Limits()) as tree:
        wait_until(tree.take_output)
        processes = tree.processes()
        os.kill(tree.keeper, signal.SIGKILL)
        wait_until(lambda: not any(map(state_of, processes)))
        with pytest.raises(HostError, match="the process that supervised a bot was killed"):
            tree.ending(PATIENCE)
    assert not tree.scratch.exists()


@pytest.mark.parametrize("host", ["default", "no sandbox"])
@pytest.mark.parametrize("victims", ["referee keepers", "referee launcher"])
def test_any_one_of_the_supervisors_clears_up_after_the_others(host, victims, tmp_path):
    with start_referee(REFEREE, host, tmp_path, DAEMON) as referee:
        processes, scratches = json.loads(referee.stdout.readline())
        launcher, *keepers = processes[:3]
        kill_together(referee.pid, *(keepers if "keepers" in victims else [launcher]))
    wait_until(lambda: not any(map(state_of, processes)))
    assert not any(map(os.path.exists, scratches))


@pytest.mark.skipif(KERNEL < (6, 9), reason="a pidfd cannot signal a group")
def test_the_referee_clears_up_after_both_launcher_and_keeper(tmp_path):
    with Sandbox(BASE) as sandbox, sandbox.start(python(tmp_path, DAEMON), Limits()) as tree:
        wait_until(tree.take_output)
        first, *rest = filter(state_of, tree.processes())
        kill_together(parent_of(tree.keeper), tree.keeper)
        wait_until(lambda: not state_of(first))
        assert any(map(state_of, rest))
    wait_until(lambda: not any(map(state_of, rest)))
    assert not tree.scratch.exists()


def test_the_kernel_ends_a_paused_bot_and_its_child_when_nobody_is_left_to(tmp_path):
    script = """
        sandbox = Sandbox(BASE)
        tree = sandbox.start(shell(Path(sys.argv[1]), "sleep 200 & echo $!; wait"), Limits())
        child = int(wait_until(tree.take_output))
        tree.pause()
        wait_until(lambda: state_of(child) == "T")
        print(tree.scratch, tree.keeper, tree.pid, child)
        sys.stdin.read()
    """
    with start_referee(script, tmp_path) as referee:
        scratch, *ids = referee.stdout.readline().split()
        keeper, *bot = map(int, ids)
        kill_together(referee.pid, parent_of(keeper), keeper)
    wait_until(lambda: not any(map(state_of, bot)))
    os.rmdir(scratch)


@pytest.mark.parametrize("host", CONFINED)
def test_a_killed_launcher_is_replaced(host, tmp_path):
    others = set(family.children(os.getpid()))
    with Sandbox(HOSTS[host]) as sandbox:
        (launcher,) = set(family.children(os.getpid())) - others
        os.kill(launcher, signal.SIGKILL)
        wait_until(lambda: not state_of(launcher))
        assert output_of(sandbox, shell(tmp_path, "echo fine")) == "fine"


@pytest.mark.parametrize("host", HOSTS)
def test_a_closed_sandbox_leaves_no_process_and_no_descriptor(host, tmp_path):
    script = """
        from referee.sandbox import family
        before = os.listdir("/proc/self/fd")
        with Sandbox(HOSTS[sys.argv[1]]) as sandbox:
            closed = [sandbox.start(shell(Path(sys.argv[2]), "true"), Limits()) for _ in range(5)]
            for tree in closed:
                tree.close()
            still_open = sandbox.start(shell(Path(sys.argv[2]), "exec sleep 60"), Limits())
        print(os.listdir("/proc/self/fd") == before, family.children(os.getpid()), state_of(still_open.pid))
    """
    with start_referee(script, host, tmp_path) as referee:
        assert referee.communicate(timeout=PATIENCE)[0] == "True [] None\n"


def test_a_scratch_folder_is_removed_however_deep_or_locked_and_links_are_not_followed(tmp_path):
    (kept := tmp_path / "kept").mkdir()
    (kept / "file").touch()
    (scratch := tmp_path / "scratch").mkdir()
    (scratch / "link").symlink_to(kept)
    folder = os.open(scratch, os.O_RDONLY)
    for _ in range(1500):  # past Python's recursion limit, and the longest path
        os.mkdir("deep", dir_fd=folder)
        inner = os.open("deep", os.O_RDONLY, dir_fd=folder)
        os.chmod(folder, 0)
        os.close(folder)
        folder = inner
    os.close(folder)
    remove_scratch(str(scratch))
    assert sorted(tmp_path.rglob("*")) == [kept, Path(kept, "file")]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's folder")
def test_another_users_folder_with_the_name_of_a_scratch_folder_is_kept(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    os.chown(scratch, 12345, -1)
    remove_scratch(str(scratch))
    os.chown(scratch, 0, -1)
    remove_scratch(str(scratch))
    assert not scratch.exists()
