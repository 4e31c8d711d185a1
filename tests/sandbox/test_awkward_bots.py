"""What honest programs do, and must be able to do on every host."""

import dataclasses
import os
import shlex
import socket
from pathlib import Path

import pytest

from referee.base.limits import KIB, MIB, Limits
from referee.sandbox.isolation import Program
from tests.processes import wait_until
from tests.sandbox.running import PATIENCE, output_of, python, shell

ORDINARY = {
    "reads its own files": "assert open('data').read() == 'weights'",
    "writes to HOME and TMPDIR": """
        (pathlib.Path.home() / ".cache" / "bot").mkdir(parents=True)
        with tempfile.NamedTemporaryFile() as named, tempfile.TemporaryFile() as nameless:
            assert named.write(b"x") and nameless.write(b"x")
    """,
    "copies, moves and removes files": """
        home = pathlib.Path.home()
        shutil.copytree(".", home / "copy")
        shutil.move(home / "copy" / "data", home / "moved")
        (home / "moved").write_text("new")
        os.replace(home / "moved", home / "final")
        shutil.rmtree(home / "copy")
        assert os.listdir(home) == ["final"]
    """,
    "keeps a database": """
        import sqlite3
        database = sqlite3.connect(pathlib.Path.home() / "memory.db")
        database.executescript("pragma journal_mode=wal; create table t(x); insert into t values (7)")
        assert database.execute("select x from t").fetchone() == (7,)
    """,
    "runs and ends children": """
        assert subprocess.check_output("echo a b | wc -w > /dev/stdout 2> /dev/null", shell=True) == b"2\\n"
        child = subprocess.Popen(["sleep", "60"])
        child.terminate()
        assert child.wait() == -signal.SIGTERM
        try: os.kill(child.pid, 0)
        except (ProcessLookupError, PermissionError): pass
    """,
    "signals its own threads": """
        heard = threading.Event()
        signal.signal(signal.SIGUSR1, lambda *_: heard.set())
        threading.Thread(target=signal.pthread_kill, args=(threading.get_ident(), signal.SIGUSR1)).start()
        while not heard.wait(0.01): pass
    """,
    "sets an alarm": """
        signal.signal(signal.SIGALRM, lambda *_: sys.exit(0))
        signal.setitimer(signal.ITIMER_REAL, 0.001)
        time.sleep(60)
        sys.exit(1)
    """,
    "uses asyncio": "import asyncio; assert asyncio.run(asyncio.to_thread(abs, -1)) == 1",
    "reserves much address space and starts many threads": """
        import mmap
        reserved = mmap.mmap(-1, 64 << 30, flags=mmap.MAP_PRIVATE, prot=0)
        together = threading.Barrier(50)
        for _ in range(49): threading.Thread(target=together.wait).start()
        together.wait()
    """,
}
IMPORTS = "import os, pathlib, shutil, signal, subprocess, sys, tempfile, textwrap, threading, time"


@pytest.mark.parametrize("act", ORDINARY)
def test_behind_a_shell_wrapper_a_bot(act, confined, tmp_path):
    (tmp_path / "data").write_text("weights")
    inner = python(tmp_path, f"{IMPORTS}; exec(textwrap.dedent(sys.argv[1]))", ORDINARY[act])
    wrapped = dataclasses.replace(inner, argv=("/bin/sh", "-c", f"{shlex.join(inner.argv)} && echo done"))
    assert output_of(confined, wrapped) == "done"


def test_a_bot_serves_on_a_socket_in_its_scratch_folder(any_sandbox, tmp_path):
    script = """
        import socket, sys
        server = socket.socket(socket.AF_UNIX)
        server.bind(sys.argv[1])
        server.listen()
        print("listening")
        server.accept()[0].sendall(b"hello")
        server.accept()
    """
    with any_sandbox.start(python(tmp_path, script, "{scratch}/bot.sock"), Limits()) as tree:
        wait_until(tree.take_output)
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(tree.scratch / "bot.sock"))
            assert client.recv(5) == b"hello"


def test_a_bot_reads_its_own_proc_entry_which_its_keeper_holds_in_the_kernels_cache(confined, tmp_path):
    """Dropping the cache for real would change the host."""
    script = "import os, time; print(open('/proc/self/stat').read().split()[0]); time.sleep(60)"
    with confined.start(python(tmp_path, script), Limits()) as tree:
        own_id = int(wait_until(tree.take_output))
        assert f"/proc/{own_id}" in map(os.readlink, Path(f"/proc/{tree.keeper}/fd").iterdir())


def test_a_script_runs_from_a_folder_with_any_name(any_sandbox, tmp_path):
    (folder := tmp_path / "дурак 'bot' \udcff").mkdir()
    (folder / "run").write_text('#!/bin/sh\necho "$GREETING"\n')
    (folder / "run").chmod(0o500)
    assert output_of(any_sandbox, Program(("./run",), folder, env={"GREETING": "привет"})) == "привет"


def test_a_flood_of_junk_is_drained_and_its_two_ends_are_kept(any_sandbox, tmp_path):
    program = shell(tmp_path, f"printf 'first\\377'; head -c {100 * MIB} /dev/zero; echo last >&2")
    with any_sandbox.start(program, Limits(output=4 * KIB)) as tree:
        assert tree.ending(PATIENCE).exit_status == 0
        output = tree.take_output()
    assert len(output) == 4 * KIB
    assert output.startswith(b"first\xff")
    assert output.endswith(b"last\n")
    assert f"{100 * MIB + 11:,} bytes were written in all".encode() in output
