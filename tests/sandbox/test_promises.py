"""The cheats that confinement stops. Most are the doctor's own attempts."""

import os
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from referee.api import InputError
from referee.base.limits import KIB, MIB, Limits
from referee.sandbox.isolation import OlderKernel, ensure_hidden, system_files
from referee.sandbox.probes.trials import run_attempts
from referee.sandbox.sandbox import Sandbox
from tests.processes import wait_until
from tests.sandbox.running import (
    BASE,
    CONFINED,
    HOSTS,
    PATIENCE,
    output_of,
    python,
    shell,
    start_referee,
)

# Whether these work without the sandbox is up to the host: its kernel, file system and security settings.
UP_TO_THE_HOST = {
    "change its mode with fchmodat2",
    "set an extended attribute",
    "set a file's flags",
    "trace a process",
    "open its memory",
    "use root's capabilities",
    "use unshare, the way into namespaces",
    "use io_uring",
    "use a keyring",
    "make a 32-bit system call",
    "make a file without a name",
    "run a file that it cannot read",
    *(f"run such a file made by {call}" for call in ("creat", "mknod", "chmod")),
    *(["take more cores", "move it to another core"] if len(os.sched_getaffinity(0)) == 1 else []),
}
# Signals 32 and 33, which only libc may set, and sets when it needs them. `make` leaves them ignored.
LIBC_SIGNALS = 0b11 << 31
CAN_READ = "import sys\ntry: print(open(sys.argv[1]).read())\nexcept OSError: print('refused')"


def outcomes(sandbox):
    return {name: worked for kind in run_attempts(sandbox).values() for name, worked in kind.items()}


def test_every_attempt_works_without_the_sandbox(unconfined):
    found = outcomes(unconfined)
    assert set(found) - UP_TO_THE_HOST
    assert {name for name, worked in found.items() if not worked} <= UP_TO_THE_HOST


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5, 6, None])
def test_no_attempt_works_at_any_landlock_version(version):
    with Sandbox(OlderKernel(landlock_cap=version)) as sandbox:
        assert [name for name, worked in outcomes(sandbox).items() if worked] == []


def test_a_bot_cannot_read_the_league_that_holds_its_own_folder(confined, unconfined, tmp_path):
    (own := tmp_path / "bots" / "own").mkdir(parents=True)
    (tmp_path / "key").write_text("secret")
    program = python(own, CAN_READ, "../../key")
    assert output_of(unconfined, program) == "secret"
    assert output_of(confined, program) == "refused"


def test_a_bot_cannot_read_its_opponents_scratch_folder(confined, unconfined, tmp_path):
    def spy_in(sandbox):
        with sandbox.start(shell(tmp_path, "exec sleep 60"), Limits()) as opponent:
            (opponent.scratch / "notes").write_text("plans")
            return output_of(sandbox, python(tmp_path, CAN_READ, opponent.scratch / "notes"))

    assert spy_in(unconfined) == "plans"
    assert spy_in(confined) == "refused"


def test_a_bot_cannot_swap_its_scratch_folder_for_a_link(confined, unconfined, tmp_path):
    script = """
        import os
        try: os.rename(os.environ["HOME"], os.environ["HOME"] + "-moved")
        except OSError: print("refused")
        else: os.rename(os.environ["HOME"] + "-moved", os.environ["HOME"]); print("moved")
    """
    assert output_of(unconfined, python(tmp_path, script)) == "moved"
    assert output_of(confined, python(tmp_path, script)) == "refused"


@pytest.mark.parametrize(
    "mark",
    ["os.chmod(path, 0o755)", "os.chmod(os.open(path, 0), 0o100)", "os.chmod('nap', 0o755, dir_fd=home)"],
)
def test_a_program_that_was_unpacked_into_scratch_runs_and_can_be_measured(confined, tmp_path, mark):
    script = f"""
        import os, shutil
        home, path = os.open(os.environ["HOME"], 0), shutil.copyfile("/bin/sh", os.environ["HOME"] + "/nap")
        {mark}
        os.execv(path, ["sh", "-c", "echo running; sleep 60"])
    """
    with confined.start(python(tmp_path, script), Limits()) as tree:
        assert wait_until(tree.take_output) == b"running\n"
        assert (tree.scratch / "nap").stat().st_mode & 0o7777 == 0o700
        assert os.readlink(f"/proc/{tree.pid}/exe") == str(tree.scratch / "nap")


def test_a_bot_cannot_signal_its_keeper(confined, unconfined, tmp_path):
    script = "cd; until test -e go; do sleep 0.01; done; kill -STOP $PPID; : > sent; exec sleep 60"

    def keeper_stops(sandbox):
        with sandbox.start(shell(tmp_path, script), Limits()) as tree:
            (tree.scratch / "go").touch()
            wait_until((tree.scratch / "sent").exists)
            status = Path(f"/proc/{tree.keeper}/status").read_text()
            os.kill(tree.keeper, signal.SIGCONT)
        return "(stopped)" in status or "ShdPnd:\t0000000000040000" in status

    assert keeper_stops(unconfined)
    assert not keeper_stops(confined)


@pytest.mark.parametrize("host", HOSTS)
def test_a_bot_inherits_no_environment_descriptor_or_signal_setting(host, tmp_path):
    script = """
        import signal
        os.set_inheritable(os.open(sys.argv[2], os.O_RDONLY), True)
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
        with Sandbox(HOSTS[sys.argv[1]]) as sandbox:
            for command in "env", "ls /proc/self/fd", "grep -E Sig(Blk|Ign) /proc/self/status":
                print(*output_of(sandbox, Program(tuple(command.split()), Path(sys.argv[2]))).split())
    """
    with start_referee(script, host, tmp_path, env={**os.environ, "SEED": "secret"}) as referee:
        environment, descriptors, signals = referee.communicate(timeout=PATIENCE)[0].splitlines()
    assert {entry.partition("=")[0] for entry in environment.split()} == {"HOME", "TMPDIR", "LANG", "PATH"}
    assert descriptors == "0 1 2 3"  # the last is the listing's own
    blocked, ignored = (int(mask, 16) for mask in signals.split()[1::2])
    assert (blocked, ignored & ~LIBC_SIGNALS) == (0, 0)


@pytest.mark.parametrize("umask", [0, 0o077])
def test_other_users_see_nothing_of_a_bot_under_any_umask(umask, tmp_path):
    """Its socket lies in its scratch folder. The command lines of all processes are public."""
    script = """
        (own := Path(sys.argv[1], "bots", "own")).mkdir(0o700)
        (own / "data").write_text("weights")
        program = Program(("/bin/sh", "-c", "cp data $HOME; echo; exec sleep 60"), own, env={"A": "secret"})
        with Sandbox(BASE) as sandbox, sandbox.start(program, Limits()) as tree:
            wait_until(tree.take_output)
            print(*(oct(path.stat().st_mode & 0o077) for path in (tree.scratch, tree.scratch / "data")))
            for pid in parent_of(tree.keeper), tree.keeper, tree.pid:
                print(Path(f"/proc/{pid}/cmdline").read_bytes())
    """
    (tmp_path / "bots").mkdir(0o700)
    with start_referee(script, tmp_path, umask=umask) as referee:
        modes, *commands = referee.communicate(timeout=PATIENCE)[0].splitlines()
    assert modes == "0o0 0o0"
    assert ["secret" in command for command in commands] == [False] * 3


@pytest.mark.parametrize("host", CONFINED)
def test_a_bot_and_its_children_get_one_core(host, unconfined, tmp_path):
    cores = os.sched_getaffinity(0)
    script = "import os\nif os.fork(): os.wait()\nelse: print(sorted(os.sched_getaffinity(0)))"
    assert output_of(unconfined, python(tmp_path, script)) == str(sorted(cores))
    with Sandbox(CONFINED[host], core=max(cores)) as sandbox:
        assert output_of(sandbox, python(tmp_path, script)) == str([max(cores)])


def test_open_files_stop_at_the_limit_which_a_bot_cannot_raise(confined, tmp_path):
    script = """
        import os, resource
        try: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
        except ValueError: pass
        try:
            for _ in range(100): last = os.dup(0)
        except OSError: pass
        print(last + 1)
    """
    assert output_of(confined, python(tmp_path, script), Limits(open_files=200)) == "103"
    assert output_of(confined, python(tmp_path, script), Limits(open_files=50)) == "50"


def test_one_file_stops_just_past_the_scratch_limit(confined, tmp_path):
    program = shell(tmp_path, "head -c 4194304 /dev/zero > $HOME/big; wc -c < $HOME/big")
    assert output_of(confined, program).endswith(str(4 * MIB))
    assert MIB < int(output_of(confined, program, Limits(scratch=MIB)).split()[-1]) <= MIB + 64 * KIB


@pytest.mark.parametrize(("guarded", "outcome"), [(True, "started"), (False, "Too many references")])
def test_descriptors_parked_in_a_socket_do_not_block_the_next_start(guarded, outcome, tmp_path):
    """The referee gives up its capabilities, with which root may pass on any number."""
    script = '''
        import resource
        from referee.base.errors import HostError
        from referee.sandbox import sandbox
        from referee.sandbox.linux import libc
        libc.drop_capabilities()
        if sys.argv[2] == "False":
            sandbox._allow_many_descriptors = lambda: None
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        park = """
            import socket, time
            ends = socket.socketpair()
            socket.send_fds(ends[0], [b"x"], [0] * 100)
            print("parked")
            time.sleep(60)
        """
        with Sandbox(OLDEST) as sandbox, sandbox.start(python(Path(sys.argv[1]), park), Limits()) as first:
            assert wait_until(first.take_output).startswith(b"parked")
            try: print(output_of(sandbox, shell(Path(sys.argv[1]), "echo started")))
            except HostError as error: print(error)
    '''
    with start_referee(script, tmp_path, guarded) as referee:
        assert outcome in referee.communicate(timeout=PATIENCE)[0]


def test_a_host_that_runs_out_of_memory_kills_bots_first(sandbox_for, tmp_path):
    with sandbox_for(BASE).start(shell(tmp_path, "exec sleep 60"), Limits()) as tree:
        assert Path(f"/proc/{tree.pid}/oom_score_adj").read_text() == "1000\n"


@pytest.mark.parametrize(
    "path", ["/etc/shadow", "/etc/ssh", "/etc/ssl/private", "/home", "/root/.ssh", "/proc/1"]
)
def test_the_hosts_secrets_are_not_among_the_system_files(path):
    assert not [granted for granted in system_files() if Path(path).is_relative_to(granted.resolve())]


def test_a_league_beneath_a_folder_that_bots_read_is_refused(tmp_path):
    ensure_hidden(tmp_path / "league", [Path(sys.base_prefix)])
    (tmp_path / "link").symlink_to("/usr/share")
    with pytest.raises(InputError, match="because it lies in /usr, which they need"):
        ensure_hidden(tmp_path / "link" / "league")
    with pytest.raises(InputError, match="Move it to another folder"):
        ensure_hidden(tmp_path / "league", [tmp_path])


def test_a_bot_cannot_reach_the_hosts_shared_memory(confined, unconfined, tmp_path):
    with tempfile.NamedTemporaryFile("w", dir="/dev/shm") as decoy:
        print("secret", file=decoy, flush=True)
        program = python(tmp_path, CAN_READ, decoy.name)
        assert output_of(unconfined, program) == "secret"
        assert output_of(confined, program) == "refused"
