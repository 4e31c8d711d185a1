"""What a delegated cgroup adds. The tests marked `cgroup` need a real one, and the rest use plain files."""

import os
import signal
from pathlib import Path

import pytest

from referee.api import Isolation
from referee.base.limits import MIB, Limits
from referee.sandbox import sandbox as sandbox_module
from referee.sandbox.linux import delegation
from referee.sandbox.tree import Ending
from tests.sandbox.running import BASE, PATIENCE, output_of, python, shell


@pytest.fixture
def base(sandbox_for):
    return sandbox_for(BASE)


@pytest.fixture
def with_cgroup(sandbox_for):
    sandbox = sandbox_for(Isolation())
    assert sandbox.layers.cgroup, "run under systemd-run --user --scope -p Delegate=yes"
    return sandbox


@pytest.mark.cgroup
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


@pytest.mark.cgroup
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
    ("own_limit_met", "out_of_memory"), [(1, True), (0, False)], ids=["its own", "the host's"]
)
def test_a_bot_joins_a_cgroup_with_its_limits_and_its_end_is_read_there(
    own_limit_met, out_of_memory, tmp_path, monkeypatch
):
    monkeypatch.setattr(sandbox_module, "claim_cgroup", lambda: str(tmp_path))
    limits = Limits(memory=32 * MIB, scratch=MIB, processes=10)
    with (
        sandbox_module.Sandbox(Isolation()) as sandbox,
        sandbox.start(shell(tmp_path, "exec sleep 60"), limits) as tree,
    ):
        (group,) = tmp_path.glob("bot-*")
        assert {file.name: int(file.read_text()) for file in group.iterdir()} == {
            "memory.max": 65 * MIB,
            "memory.oom.group": 1,
            "pids.max": 18,
            "cgroup.procs": 0,
        }
        (group / "memory.events").write_text(f"max 3\noom {own_limit_met}\noom_kill 1\n")
        tree.kill()
        assert tree.ending(PATIENCE) == Ending(None, signal.SIGKILL, out_of_memory)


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
