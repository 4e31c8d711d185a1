"""No child escapes a pause or a kill, and no signal can reach a stranger."""

import os
import signal
import time
from pathlib import Path

import pytest

from referee.api import HostError
from referee.base.limits import Limits
from referee.sandbox import family
from referee.sandbox.sandbox import Sandbox
from tests.processes import SLOWNESS, wait_until
from tests.sandbox.running import BASE, PATIENCE, parent_of, shell, state_of

# Three loops fork 2,000 children each, one at a time. One that missed a signal would be seen asleep.
FORKING = """
    for loop in 1 2 3; do
        (n=0; while [ $((n += 1)) -le 2000 ]; do sleep 200 & kill -KILL $!; wait; done; sleep 200) &
    done 2> /dev/null
    echo ready; wait
"""


def states_in(group):
    """Of its living members, wherever they are in the family."""
    members = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        try:
            members += [pid] if os.getpgid(pid) == group else []
        except ProcessLookupError:
            continue
    return set(map(state_of, members)) - {None}


def is_taken(group):
    """The kernel gives out no id that a process, even a zombie, has for its group."""
    try:
        os.killpg(group, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.fixture
def signals_of(monkeypatch):
    """Tries to pause, resume and kill a tree, and gives what was really sent."""
    sent, send = [], os.killpg

    def attempt(tree):
        sent.clear()
        with monkeypatch.context() as patch:
            patch.setattr(os, "killpg", lambda group, number: (sent.append(number), send(group, number)))
            for act in (tree.pause, tree.resume, tree.kill):
                act()
        return sent

    return attempt


def test_no_child_of_a_forking_bot_runs_after_a_pause_or_is_left_after_a_kill(any_sandbox, tmp_path):
    seen = set()
    with any_sandbox.start(shell(tmp_path, FORKING), Limits()) as tree:
        wait_until(tree.take_output)

        def has_forked_between_pauses():
            for _ in range(20):
                tree.pause()
                wait_until(lambda: states_in(tree.pid) == {"T"})
                seen.update(tree.processes())
                tree.resume()
                time.sleep(0.002 * SLOWNESS)  # a fork that a pause interrupts begins again
            return len(seen) > 7  # more than it has at once, which a busy host is slow to allow

        wait_until(has_forked_between_pauses)
        tree.kill()
        wait_until(lambda: not states_in(tree.pid))


def test_the_keeper_holds_the_id_of_an_ended_bot_until_the_referee_lets_go(any_sandbox, tmp_path, signals_of):
    with any_sandbox.start(shell(tmp_path, "exec sleep 60"), Limits()) as tree:
        assert signals_of(tree) == [signal.SIGSTOP, signal.SIGCONT, signal.SIGKILL]
        assert tree.ending(PATIENCE)
        tree.take_output()  # the keeper has done all that it does about a death
        assert (state_of(tree.pid), parent_of(tree.pid), is_taken(tree.pid)) == (None, tree.keeper, True)
    assert not is_taken(tree.pid)
    assert signals_of(tree) == []


@pytest.mark.parametrize("mishap", ["is killed", "fails"])
def test_the_launcher_holds_the_id_if_the_keeper(mishap, tmp_path, signals_of):
    with Sandbox(BASE) as sandbox:
        tree = sandbox.start(shell(tmp_path, "sleep 200 & echo $!; wait"), Limits())
        launcher, child = parent_of(tree.keeper), int(wait_until(tree.take_output))
        if mishap == "fails":
            tree.drain_stdout()  # which it has not been given
        else:
            os.kill(tree.keeper, signal.SIGKILL)
        wait_until(lambda: not state_of(tree.pid))  # only then is its child the launcher's
        wait_until(lambda: family.children(launcher) == [tree.pid])
        assert (is_taken(tree.pid), Path(f"/proc/{child}").exists()) == (True, False)
        assert signals_of(tree) == []
        with pytest.raises(HostError, match="supervised a bot"):
            tree.ending()
    assert not is_taken(tree.pid)


def test_nothing_is_sent_to_an_id_that_nobody_holds(tmp_path, signals_of):
    with Sandbox(BASE) as sandbox, sandbox.start(shell(tmp_path, "exec sleep 200"), Limits()) as tree:
        for supervisor in (parent_of(tree.keeper), tree.keeper):
            os.kill(supervisor, signal.SIGKILL)
        wait_until(lambda: not state_of(tree.pid))
        assert signals_of(tree) == []
