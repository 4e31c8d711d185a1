import os
import signal
import threading
from pathlib import Path

import pytest

from referee.api import HostError
from referee.base.limits import Limits
from referee.sandbox.isolation import Program
from referee.sandbox.supervisor.keeper import Output
from referee.sandbox.tree import Ending
from tests.processes import wait_until
from tests.sandbox.running import PATIENCE, output_of, python, shell, state_of

FAMILY = """
    import os, time
    if os.fork() == 0:
        if os.fork():
            os._exit(0)  # leaves an orphan
    else:
        os.wait()
        if os.fork():
            print("ready")
    time.sleep(60)
"""


def start_family(sandbox, folder):
    tree = sandbox.start(python(folder, FAMILY), Limits())
    wait_until(tree.take_output)
    return tree


@pytest.mark.parametrize(
    ("script", "ending"),
    [
        ("exit 0", Ending(0, None)),
        ("exit 7", Ending(7, None)),
        ("kill -SEGV $$", Ending(None, signal.SIGSEGV)),
    ],
)
def test_the_ending_gives_the_exit_status_or_the_signal(any_sandbox, tmp_path, script, ending):
    with any_sandbox.start(shell(tmp_path, script), Limits()) as tree:
        assert tree.ending(PATIENCE) == ending
    assert tree.ending() == ending


@pytest.mark.parametrize(
    ("content", "mode", "status", "cause"),
    [
        ("#!/no/such/interpreter\n", 0o700, 127, "No such file or directory"),
        ("not a program", 0o700, 126, "Exec format error"),
        ("#!/bin/sh\n", 0o600, 126, "Permission denied"),
    ],
)
def test_a_program_that_cannot_run_is_no_failure_of_the_sandbox(
    confined, tmp_path, content, mode, status, cause
):
    (tmp_path / "bot").write_text(content)
    (tmp_path / "bot").chmod(mode)
    with confined.start(Program(("./bot",), tmp_path), Limits()) as tree:
        assert tree.ending(PATIENCE) == Ending(status, None)
        assert tree.take_output().decode() == f"cannot run ./bot: {cause}\n"


def test_a_missing_folder_is_the_hosts_fault_and_the_sandbox_goes_on(any_sandbox, tmp_path):
    with pytest.raises(HostError, match=r"The sandbox cannot start: .*No such file or directory.*gone"):
        any_sandbox.start(shell(tmp_path / "gone", "true"), Limits())
    assert output_of(any_sandbox, shell(tmp_path, "echo fine")) == "fine"


def test_pausing_and_resuming_reach_children_and_orphans(any_sandbox, tmp_path):
    with start_family(any_sandbox, tmp_path) as tree:
        processes = tree.processes()
        assert len(processes) == 3
        assert processes[0] == tree.pid
        tree.pause()
        wait_until(lambda: {state_of(pid) for pid in processes} == {"T"})
        tree.resume()
        wait_until(lambda: {state_of(pid) for pid in processes} == {"S"})
        assert tree.ending() is None


def test_the_keeper_sleeps_through_pauses(any_sandbox, tmp_path):
    with any_sandbox.start(shell(tmp_path, "exec sleep 60"), Limits()) as tree:
        wait_until(lambda: state_of(tree.keeper) == "S")
        time_slices = Path(f"/proc/{tree.keeper}/schedstat")
        before = time_slices.read_text()
        tree.pause()
        wait_until(lambda: state_of(tree.pid) == "T")
        tree.resume()
        wait_until(lambda: state_of(tree.pid) == "S")
        assert time_slices.read_text() == before


def test_orphans_that_end_are_reaped(any_sandbox, tmp_path):
    program = shell(tmp_path, "for n in 1 2 3 4 5 6 7 8 9; do (true &); done; echo ready; exec sleep 60")
    with any_sandbox.start(program, Limits()) as tree:
        wait_until(tree.take_output)
        wait_until(lambda: tree.processes() == [tree.pid])


def test_the_end_of_the_first_process_ends_the_rest(any_sandbox, tmp_path):
    with start_family(any_sandbox, tmp_path) as tree:
        processes = tree.processes()
        os.kill(tree.pid, signal.SIGTERM)
        assert tree.ending(PATIENCE) == Ending(None, signal.SIGTERM)
        wait_until(lambda: not any(map(state_of, processes)))


def test_a_paused_tree_can_be_killed_while_other_threads_wait_for_it(any_sandbox, tmp_path):
    with start_family(any_sandbox, tmp_path) as tree:
        tree.pause()
        endings = []
        waiters = [threading.Thread(target=lambda: endings.append(tree.ending(600))) for _ in range(3)]
        for waiter in waiters:
            waiter.start()
        tree.kill()
        for waiter in waiters:
            waiter.join(PATIENCE)
        assert endings == [Ending(None, signal.SIGKILL)] * 3


def test_a_closed_tree_still_gives_its_last_output_and_ignores_the_rest(any_sandbox, tmp_path):
    with any_sandbox.start(shell(tmp_path, "echo last; : > $HOME/said; exec sleep 60"), Limits()) as tree:
        wait_until((tree.scratch / "said").exists)
    for act in (tree.pause, tree.resume, tree.kill, tree.close):
        act()
    assert tree.ending() == Ending(None, signal.SIGKILL)
    assert (tree.take_output(), tree.take_output()) == (b"last\n", b"")


@pytest.mark.parametrize("limit", [0, 1, 9, 100])
def test_output_is_whole_up_to_the_limit_and_starts_afresh_when_taken(limit):
    reading, writing = os.pipe()
    output = Output(limit)
    output.follow(reading)
    for size in (limit, limit + 1, limit // 2, 5 * limit):
        text = bytes(number % 251 for number in range(size))
        for byte in text:
            os.write(writing, bytes([byte]))
            output.drain()
        kept = output.take()
        assert kept == text if size <= limit else len(kept) == limit
    os.close(reading)
    os.close(writing)
