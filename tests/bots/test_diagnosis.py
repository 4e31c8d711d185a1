# ruff: noqa: F811
import sys
from pathlib import Path

import pytest

from referee.bots.diagnosis import likely_cause, without_host_paths
from referee.sandbox.isolation import Program
from referee.sandbox.tree import Ending
from tests.bots.submitting import MANIFEST, file_of, folder_of, run, sandbox, store, zip_of  # noqa: F401

ON_TCP = """
import grpc, concurrent.futures
grpc.server(concurrent.futures.ThreadPoolExecutor()).add_insecure_port("localhost:0")
"""


def cause_for(store, sandbox, submission):
    program = store.program(store.add(submission).digest)
    return likely_cause(program, *run(sandbox, program))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import pandas", 'It imports "pandas", which is not installed'),
        ("import referee.skd", '"referee.skd", which the referee\'s packages do not have'),
        ("\nprint 'hello'", 'Line 2 of "bot.py" has a syntax error'),
        ("if True:\npass", 'Line 2 of "bot.py" has a syntax error'),
        ("eval('1 +')", "Its source has a syntax error"),
        ("open('weights.bin')", 'It cannot find "weights.bin"'),
        ("open('log.txt', 'w')", "write only in the folder that TMPDIR names"),
        ("import ctypes; ctypes.CDLL('libabsent.so.1')", 'the shared library "libabsent.so.1"'),
        ("import os; os.kill(os.getpid(), 4)", "an instruction that this processor lacks"),
        ("import multiprocessing; multiprocessing.Manager().list()", "It uses a multiprocessing Manager"),
        (ON_TCP, "It listens on TCP"),
        ("#!/bin/sh\nno-such-lisp bot.lisp", 'Its script calls "no-such-lisp"'),
        ("from referee.sdk import serve", "It ended by itself"),
        ("print('started')", "None of its files mentions DURAK_SOCKET"),
    ],
)
def test_a_real_failure_gets_its_cause(store, sandbox, tmp_path, source, cause):
    assert cause in cause_for(store, sandbox, file_of(tmp_path / "bot.py", source))


@pytest.mark.parametrize(
    ("source", "is_named"), [("import pickle; pickle.load(open('model.pkl', 'rb'))", True), ("1 / 0", False)]
)
def test_a_git_lfs_pointer_is_named_if_the_bot_fails_over_it(store, sandbox, tmp_path, source, is_named):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9000\n"
    bot = folder_of(tmp_path / "mine", {"bot.toml": MANIFEST, "bot.py": source, "model.pkl": pointer})
    assert ('"model.pkl" is a Git LFS pointer' in str(cause_for(store, sandbox, bot))) is is_named


def test_a_zip_with_the_names_of_russian_windows_is_named(store, sandbox, tmp_path):
    name = "\u0432\u0435\u0441\u0430.txt"
    packed = zip_of(
        tmp_path / "mine.zip", {"bot.toml": MANIFEST, "bot.py": f"open('{name}')", "XXXX.txt": "1"}
    )
    packed.write_bytes(packed.read_bytes().replace(b"XXXX.txt", name.encode("cp866")))
    assert f'are not UTF-8, so "{name}" arrived as' in cause_for(store, sandbox, packed)


@pytest.mark.parametrize("main", [b"# caf\xe9\n", b"import helper\n"])
def test_source_in_a_windows_code_page_is_named(store, sandbox, tmp_path, main):
    bot = folder_of(tmp_path / "mine", {"bot.toml": MANIFEST})
    (bot / "bot.py").write_bytes(main)
    (bot / "helper.py").write_bytes(b"name = 'caf\xe9'\n")
    assert "is not UTF-8" in cause_for(store, sandbox, bot)


def test_an_ordinary_bug_gets_no_guess(store, sandbox, tmp_path):
    assert cause_for(store, sandbox, file_of(tmp_path / "bot.py", "1 / 0")) is None


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("bot.js", "require('@grpc/grpc-js')", 'Node cannot find "@grpc/grpc-js"'),
        ("bot.js", "require('net').createServer().listen(50051, '127.0.0.1')", "It listens on TCP"),
        ("bot.jar", "not a jar", "Its .jar is damaged"),
    ],
)
def test_failures_of_other_runtimes_get_their_cause(store, sandbox, tmp_path, name, source, cause):
    assert cause in cause_for(store, sandbox, file_of(tmp_path / name, source))


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("listen tcp :50051: socket: permission denied", "It listens on TCP"),
        ("./bot: /lib/libc.so.6: version `GLIBC_2.99' not found (required by ./bot)", "It needs GLIBC_2.99"),
        ("this version of the Java Runtime only recognizes class file versions up to 61.0", "--release 17"),
        ('File "/lib/multiprocessing/synchronize.py", line 57\nPermissionError', "shared memory"),
        ("DURAK_SOCKET is not set. To try this bot, run: referee check .", "has lost the environment"),
        ("x" * 100_000 + "Cannot find module '\x1b[2J{0}'", r'"\x1b[2J{0}"'),
    ],
    ids=range(6),
)
def test_known_messages_get_their_cause(tmp_path, output, cause):
    assert cause in likely_cause(Program(("bot",), tmp_path), Ending(1, None), output.encode())


def test_a_bot_that_did_listen_is_not_suspected_of_tcp(tmp_path):
    program, banner = Program(("bot",), tmp_path), b"Listening on port 50051"
    assert "TCP" in likely_cause(program, None, banner)
    assert likely_cause(program, None, banner, listened=True) is None


DIGEST = "ab" * 32


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        (f'File "/my league/bots/{DIGEST}/files/./bot.py"', 'File "bot.py"'),
        (f"at (file:///worker/store/{DIGEST}/files/lib/a.js:3)", "at (lib/a.js:3)"),
        ("/my league/bots/cache/numpy.py", "…/cache/numpy.py"),
        (f"{sys.prefix}/lib/grpc.py", "…/lib/grpc.py"),
        ("6/7 of /tmp/x", "6/7 of /tmp/x"),
    ],
)
def test_a_bots_output_names_no_folder_of_the_host(printed, shown):
    assert without_host_paths(printed.encode(), Path("/my league/bots")).decode() == shown
