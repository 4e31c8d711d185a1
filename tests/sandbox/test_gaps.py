"""A host that cannot keep a promise is refused by name, never passed over in silence."""

import errno
import os
import sys

import pytest

from referee.api import HostError, InputError, Isolation
from referee.sandbox.isolation import OlderKernel
from referee.sandbox.layers import Layers
from referee.sandbox.probes.trials import run_attempts
from referee.sandbox.sandbox import _LAUNCH, Sandbox
from tests.sandbox.running import BASE, NO_SANDBOX, OLDEST, PATIENCE, start_referee

# Stands for a container whose own filter fails one system call, or holds the one listener that a process
# can have.
IN_A_CONTAINER = """
    from referee.base.errors import HostError
    from referee.sandbox.doctor import require_protection
    from referee.sandbox.linux import libc, seccomp
    architecture, number, error = seccomp.host_architecture(), int(sys.argv[1]), int(sys.argv[2])
    rules = {call: [seccomp.Case(seccomp.ALLOW)] for call in range(1000)}
    rules[number] = [seccomp.Case(seccomp.fail(error))]
    libc.forbid_new_privileges()
    listens = number == 999
    seccomp.install(architecture, seccomp.compile_filter(architecture, rules), listen=listens)
    isolation = OlderKernel(landlock_cap=4, cgroup=False)
    try:
        require_protection(isolation)
        print(*Sandbox(isolation).protections)
    except HostError as refusal:
        print(refusal)
"""
SECCOMP = 317 if os.uname().machine == "x86_64" else 277
LANDLOCK_CREATE_RULESET, LANDLOCK_ADD_RULE, LANDLOCK_RESTRICT_SELF, NO_CALL = 444, 445, 446, 999


def in_a_container(call, error):
    with start_referee(IN_A_CONTAINER, call, error) as referee:
        return referee.communicate(timeout=PATIENCE)[0]


@pytest.mark.parametrize(
    ("call", "gap", "host"),
    [
        (LANDLOCK_CREATE_RULESET, "files", "gVisor"),
        (SECCOMP, "syscalls", "seccomp"),
        (NO_CALL, "signals", "mirrored networking"),
    ],
)
def test_a_host_that_lacks_a_layer_is_refused_with_the_name_of_the_gap(call, gap, host):
    refusal = in_a_container(call, errno.ENOSYS)
    assert refusal.startswith(f"This host cannot keep all of the sandbox's promises.\n  {gap}: a bot can")
    assert f"pass --accept-gap {gap}" in refusal
    assert host in refusal


def test_a_folder_whose_rules_never_match_is_the_hosts_fault():
    """As on WSL2's Windows drives, each rule is accepted and has no effect."""
    assert "its rules do not apply to the file system of" in in_a_container(LANDLOCK_ADD_RULE, 0)


def test_a_kernel_that_rejects_the_scopes_that_it_reports_gets_the_signal_gate(monkeypatch):
    """As some of RHEL 9's do."""
    rejecting = (
        "; from referee.sandbox.linux import libc; call = libc.call"
        "; libc.call = lambda *words: call(*words[:2], b'?' * 24, *words[3:])"
        " if words[1] == 444 and words[2] and any(words[2][16:]) else call(*words); main()"
    )
    monkeypatch.setattr("referee.sandbox.sandbox._LAUNCH", _LAUNCH.replace("; main()", rejecting))
    with Sandbox(BASE) as sandbox:
        assert sandbox.layers.landlock <= 5
        assert sandbox.protections[1:] == ("seccomp", "signal-gate")
        assert not any(run_attempts(sandbox)["signalling"].values())


def test_a_layer_that_fails_at_a_start_stops_that_start():
    assert in_a_container(LANDLOCK_RESTRICT_SELF, errno.EPERM).startswith("The sandbox cannot start")


def test_a_layer_that_only_claims_to_work_is_found_out():
    assert "a test bot could read a private file" in in_a_container(LANDLOCK_RESTRICT_SELF, 0)


def test_an_accepted_gap_is_recorded_and_waives_no_other():
    with pytest.raises(HostError, match="--accept-gap files"):
        Sandbox(OlderKernel(landlock_cap=0, accepted_gaps=frozenset({"signals"})))
    with Sandbox(OlderKernel(landlock_cap=0, accepted_gaps=frozenset({"files"}))) as sandbox:
        assert (sandbox.protections[0], sandbox.protections[-1]) == ("seccomp", "gap:files")


def test_protections_name_what_is_in_force(sandbox_for):
    assert sandbox_for(OLDEST).protections == ("landlock-1", "seccomp", "signal-gate")
    assert sandbox_for(NO_SANDBOX).protections == ()
    assert Layers(confined=True).names == ("gap:files", "gap:syscalls", "gap:signals", "gap:limits")


def test_a_misspelt_gap_is_named_with_the_nearest_right_one():
    with pytest.raises(InputError, match=r'There is no gap called "signal"\. Did you mean "signals"\?'):
        Sandbox(Isolation(accepted_gaps=frozenset({"signal"})))


def test_a_core_that_the_host_lacks_is_named():
    with pytest.raises(HostError, match="core 100000 is not available"):
        Sandbox(Isolation(), core=100_000)


def test_on_macos_the_sandbox_points_to_the_flag(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(HostError, match=r"needs Linux.*--no-sandbox"):
        Sandbox(Isolation())


def test_without_linuxs_own_calls_a_bot_still_starts_pauses_and_ends(tmp_path):
    """Imitates macOS: no subreaper, no list of children, and a waitid that reports a paused child."""
    script = """
        from referee.sandbox import sandbox
        sandbox._LAUNCH = sandbox._LAUNCH.replace(
            "; main()",
            "; import os; from referee.sandbox import family; family.children = lambda pid: []"
            "; os.WEXITED |= os.WSTOPPED; sys.platform = 'darwin'; del os.sched_setaffinity; main()",
        )
        sys.platform = "darwin"
        with Sandbox(NO_SANDBOX, core=0) as sandbox:
            print(output_of(sandbox, shell(Path(sys.argv[1]), "echo hello")))
            with sandbox.start(shell(Path(sys.argv[1]), "sleep 60 & echo $!; wait"), Limits()) as tree:
                child = int(wait_until(tree.take_output))
                tree.pause()
                wait_until(lambda: state_of(child) == state_of(tree.pid) == "T")
                tree.take_output(), tree.take_output()  # by now the keeper has heard of the pause
                assert tree.ending() is None
            print(wait_until(lambda: not state_of(child)), tree.scratch.exists())
    """
    with start_referee(script, tmp_path) as referee:
        assert referee.communicate(timeout=PATIENCE)[0] == "hello\nTrue False\n"
