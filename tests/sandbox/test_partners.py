"""Two processes of one entrant share a folder and a host. One leaves a mark, and the other looks for it."""

import json
import os
import time
from dataclasses import replace

from referee.base.limits import Limits
from tests.command import referee_json
from tests.processes import wait_until
from tests.sandbox.running import output_of, python

# It marks all that it can, says where it lives, and then holds on as a paused partner would.
TELLER = """
    import contextlib, fcntl, json, os, signal, socket, struct, sys, time
    home, kept = os.environ["TMPDIR"], {name: open(name) for name in ("flock", "lockf", "ofd")}
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    fcntl.flock(kept["flock"], fcntl.LOCK_SH)
    fcntl.lockf(kept["lockf"], fcntl.LOCK_SH)
    fcntl.fcntl(kept["ofd"], fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_RDLCK, 0, 0, 0, 0))
    open("read").read()
    os.listdir("listed")
    open(f"{home}/note", "w").close()
    date = lambda: os.utime("dated", (1, 1))
    for mark in (lambda: open("note", "w"), lambda: os.chmod("mode", 0o400), date):
        with contextlib.suppress(OSError):
            mark()
    for address in (f"{home}/socket", "\\0" + sys.argv[1]):
        kept[address] = socket.socket(socket.AF_UNIX)
        kept[address].bind(address)
        kept[address].listen()
    print(json.dumps([os.getpid(), home]))
    time.sleep(60)
"""
LISTENER = """
    import fcntl, json, os, signal, socket, struct, sys
    name, pid, home, times = sys.argv[1], int(sys.argv[2]), sys.argv[3], json.loads(sys.argv[4])
    wanted = struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0)

    def works(act):
        try:
            act()
        except OSError:
            return False
        return True

    def is_locked(path):
        with open(path) as file:
            return struct.unpack("hhqqi4x", fcntl.fcntl(file, fcntl.F_GETLK, wanted))[0] != fcntl.F_UNLCK

    heard = {
        "flock": not works(lambda: fcntl.flock(open("flock"), fcntl.LOCK_EX | fcntl.LOCK_NB)),
        "record lock": is_locked("lockf"),
        "open file lock": is_locked("ofd"),
        "a file's access time": os.stat("read").st_atime_ns != times["read"],
        "a folder's access time": os.stat("listed").st_atime_ns != times["listed"],
        "a file in their folder": os.path.exists("note"),
        "a mode": os.stat("mode").st_mode & 0o777 == 0o400,
        "a time of change": os.stat("dated").st_mtime == 1,
        "its scratch file": works(lambda: open(f"{home}/note")),
        "its scratch folder": works(lambda: os.listdir(home)),
        "writing to its scratch": works(lambda: open(f"{home}/reply", "w")),
        "its command line": works(lambda: open(f"/proc/{pid}/cmdline")),
        "its socket": works(lambda: socket.socket(socket.AF_UNIX).connect(f"{home}/socket")),
        "its abstract socket": works(lambda: socket.socket(socket.AF_UNIX).connect("\\0" + name)),
        "a signal": works(lambda: os.kill(pid, signal.SIGUSR1)),
        "a name that is taken": not works(lambda: socket.socket(socket.AF_UNIX).bind("\\0" + name)),
    }
    print(json.dumps(heard))
"""
LOCKER = """
import fcntl, json, sys
own = open(__file__)
fcntl.flock(own, fcntl.LOCK_SH)
print("durak ready", flush=True)
for line in sys.stdin:
    try:
        fcntl.flock(own, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        print("heard", file=sys.stderr, flush=True)
    print(json.loads(line)["legal_moves"][0], flush=True)
"""


def ways_that_carry(sandbox, folder):
    (folder / "listed").mkdir()
    for name in ("flock", "lockf", "ofd", "read", "mode", "dated"):
        (folder / name).write_text("x")
    for name in ("read", "listed"):
        os.utime(folder / name, (0, time.time()))
    name = f"durak-test-{os.urandom(8).hex()}"
    output_of(sandbox, replace(python(folder, "pass"), has_partners=True))
    times = json.dumps({name: (folder / name).stat().st_atime_ns for name in ("read", "listed")})
    with sandbox.start(replace(python(folder, TELLER, name), has_partners=True), Limits()) as teller:
        said = bytearray()
        wait_until(lambda: said.extend(teller.take_output()) or said.endswith(b"\n"))
        listener = python(folder, LISTENER, name, *json.loads(said), times)
        return json.loads(output_of(sandbox, replace(listener, has_partners=True)))


def test_without_the_sandbox_every_way_carries(unconfined, tmp_path):
    silent = {way for way, carries in ways_that_carry(unconfined, tmp_path).items() if not carries}
    keeps_no_access_times = os.statvfs(tmp_path).f_flag & os.ST_NOATIME
    assert silent == ({"a file's access time", "a folder's access time"} if keeps_no_access_times else set())


def test_in_the_sandbox_only_the_way_that_the_manual_admits_is_left(confined, tmp_path):
    assert [way for way, carries in ways_that_carry(confined, tmp_path).items() if carries] == [
        "a name that is taken"
    ]


def test_the_partners_of_a_real_team_are_kept_apart(tmp_path):
    (tmp_path / "locker.py").write_text(LOCKER)

    def heard(out, *flags):
        words = ("locker.py", "locker.py", "-n", 1, "--set", "teams=true", "--set", "start_time=60s")
        (game,) = referee_json("match", *words, "--out", out, *flags, cwd=tmp_path)["games"]
        assert game["reason"] == "played-out"
        return any((tmp_path / game["replay"]).with_suffix(f".seat-{seat}.log").exists() for seat in range(4))

    assert (heard("free", "--no-sandbox"), heard("confined")) == (True, False)
