"""What namespaces and a delegated cgroup add. A host that has neither can only show that they stay off."""

import os
import signal
import tempfile
from pathlib import Path

import pytest

from referee.base.limits import KIB, MIB, Limits
from referee.sandbox.isolation import Isolation
from referee.sandbox.linux import delegation
from referee.sandbox.tree import Ending
from tests.sandbox.running import BASE, PATIENCE, output_of, python, shell


@pytest.fixture
def base(sandbox_for):
    return sandbox_for(BASE)


@pytest.fixture
def with_namespaces(sandbox_for):
    sandbox = sandbox_for(Isolation(cgroup=False))
    if not sandbox.layers.namespaces:
        pytest.skip("this host denies user namespaces")
    return sandbox


@pytest.fixture
def with_cgroup(sandbox_for):
    sandbox = sandbox_for(Isolation(namespaces=False))
    if not sandbox.layers.cgroup:
        pytest.skip("no cgroup was delegated: run under systemd-run --user --scope -p Delegate=yes")
    return sandbox


def test_a_process_pool_works_only_where_shared_memory_is_private(with_namespaces, base, tmp_path):
    script = """
        import multiprocessing
        try:
            with multiprocessing.get_context("fork").Pool(2) as pool:
                print(pool.map(abs, [-1, -2]))
        except PermissionError:
            print("refused")
    """
    assert output_of(with_namespaces, python(tmp_path, script)) == "[1, 2]"
    assert output_of(base, python(tmp_path, script)) == "refused"


def test_shared_memory_is_neither_the_hosts_nor_an_earlier_bots(with_namespaces, unconfined, tmp_path):
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as decoy:
        program = shell(tmp_path, f"test -e {decoy.name} && echo seen; echo written > {decoy.name}")
        assert [output_of(with_namespaces, program) for _ in range(2)] == ["", ""]
        assert decoy.read() == b""
        assert output_of(unconfined, program) == "seen"


def test_proc_shows_a_wrapped_bot_itself_and_its_keeper_alone(with_namespaces, tmp_path):
    program = shell(tmp_path, "grep -c VmRSS /proc/self/status; echo /proc/[0-9]*")
    assert output_of(with_namespaces, program).split() == ["1", "/proc/1", "/proc/2"]


def test_scratch_and_shared_memory_together_stop_just_past_the_limit(with_namespaces, tmp_path):
    fill = "for file in $HOME/a $HOME/b /dev/shm/c; do head -c 786432 /dev/zero > $file; done"

    def space_used(limits):
        with with_namespaces.start(shell(tmp_path, fill), limits) as tree:
            tree.ending(PATIENCE)
            space = os.statvfs(tree.scratch)
        return (space.f_blocks - space.f_bfree) * space.f_frsize

    assert space_used(Limits()) == 3 * 786432
    assert space_used(Limits(scratch=MIB)) == MIB + 64 * KIB


def test_a_bot_that_is_stored_in_shared_memory_still_finds_its_files(with_namespaces):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        Path(folder, "data").write_text("weights")
        assert output_of(with_namespaces, shell(Path(folder), "cp data $HOME; cat $HOME/data")) == "weights"


def test_a_cgroup_ends_a_bot_that_hides_memory_from_sampling(with_cgroup, base, tmp_path):
    script = """
        import mmap
        shared = mmap.mmap(-1, 96 << 20)
        for offset in range(0, len(shared), 1 << 20):
            shared.write(bytes(1 << 20))
            shared.madvise(mmap.MADV_DONTNEED, offset, 1 << 20)
    """
    limits = Limits(memory=32 * MIB, scratch=MIB)
    assert output_of(base, python(tmp_path, script), limits) == ""
    with with_cgroup.start(python(tmp_path, script), limits) as tree:
        assert tree.ending(PATIENCE) == Ending(None, signal.SIGKILL, out_of_memory=True)


def test_a_cgroup_stops_processes_just_past_the_limit_and_is_removed(with_cgroup, base, tmp_path):
    script = """
        import os, time
        try:
            for count in range(1, 41):
                if os.fork() == 0:
                    time.sleep(60)
        except BlockingIOError:
            pass
        print(count)
    """
    limits = Limits(processes=10)
    assert output_of(base, python(tmp_path, script), limits) == "40"
    assert output_of(with_cgroup, python(tmp_path, script), limits) == "18"
    assert not list(Path(with_cgroup.layers.cgroup).glob("bot-*"))


@pytest.mark.parametrize(
    ("delegate", "controllers", "stranger", "claimed"),
    [
        ("yes", "cpu memory pids", "", True),
        ("no", "cpu memory pids", "", False),
        ("yes", "cpu pids", "", False),
        ("yes", "cpu memory pids", "1", False),
    ],
    ids=["delegated", "merely writable", "no memory controller", "shared with a stranger"],
)
def test_a_cgroup_is_claimed_only_if_it_was_delegated_to_us(
    delegate, controllers, stranger, claimed, tmp_path, monkeypatch
):
    """Plain files stand for the hierarchy, and a script for systemd."""
    (scope := tmp_path / "run.scope").mkdir()
    (scope / "cgroup.controllers").write_text(controllers)
    (scope / "cgroup.procs").write_text(f"{os.getpid()}\n{stranger}")
    (tmp_path / "memberships").write_text("1:cpu:/other\n0::/run.scope\n")
    (tmp_path / "systemctl").write_text(f"#!/bin/sh\necho Delegate={delegate}\n")
    (tmp_path / "systemctl").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(delegation, "_HIERARCHY", tmp_path)
    monkeypatch.setattr(delegation, "_MEMBERSHIPS", tmp_path / "memberships")
    assert delegation.claim_cgroup() == (str(scope) if claimed else None)
    assert (scope / "referee").exists() == (scope / "cgroup.subtree_control").exists() == claimed
