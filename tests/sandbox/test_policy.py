"""The filters of both processors, run in a small interpreter of classic BPF."""

import errno
import os
import re
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from referee.base.limits import Limits
from referee.sandbox.isolation import Isolation, Program
from referee.sandbox.linux import gate, policy
from referee.sandbox.linux.seccomp import ALLOW, ARCHITECTURES, ASK_KEEPER, PRETEND, fail
from referee.sandbox.sandbox import Sandbox

UNKNOWN, REFUSED = fail(errno.ENOSYS), fail(errno.EPERM)
PTHREAD_FLAGS = 0x3D0F00


@pytest.fixture(params=ARCHITECTURES, ids=lambda architecture: architecture.name)
def architecture(request):
    return request.param


def verdict(program, audit_code, number, *arguments):
    data = struct.pack("<II7Q", number, audit_code, 0, *arguments, *[0] * (6 - len(arguments)))
    position = accumulator = 0
    while True:
        code, if_true, if_false, operand = struct.unpack_from("<HBBI", program, 8 * position)
        position += 1
        if code == 0x06:
            return operand
        if code == 0x20:
            (accumulator,) = struct.unpack_from("<I", data, operand)
        elif code == 0x54:
            accumulator &= operand
        else:
            taken = {0x15: accumulator == operand, 0x35: accumulator >= operand}[code]
            position += if_true if taken else if_false


def test_each_number_gets_its_treatment_and_every_other_is_unknown(architecture):
    program = policy.filter_for(architecture, ask_about_signals=False, ask_about_modes=False)
    listed = [(number, treatment) for _, number, treatment in policy.listed_calls(architecture)]
    treatments = dict(listed)
    assert len(treatments) == len(listed)
    expected = {"allow": ALLOW, "refuse": REFUSED, "pretend": PRETEND, "unsupported": fail(errno.EOPNOTSUPP)}
    x32_calls = range(0x40000000, 0x40000010)
    for number in (*range(1024), *x32_calls, 0xFFFFFFFF):
        found = verdict(program, architecture.audit_code, number)
        if treatments.get(number) == "inspect":
            assert found != UNKNOWN
        else:
            assert found == expected.get(treatments.get(number), UNKNOWN), number


@pytest.mark.parametrize("audit_code", [0x40000003, 0x40000028], ids=["i386", "arm"])
def test_foreign_tables_are_shut_out(architecture, audit_code):
    program = policy.filter_for(architecture, ask_about_signals=False, ask_about_modes=False)
    assert {verdict(program, audit_code, number) for number in range(512)} == {UNKNOWN}


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("openat", (0, 0, os.O_WRONLY | os.O_TRUNC), ALLOW),
        ("openat", (0, 0, os.O_RDONLY | os.O_TRUNC), REFUSED),
        ("openat", (0, 0, 3), REFUSED),
        ("openat", (0, 0, os.O_WRONLY | os.O_CREAT, 0o311), REFUSED),
        ("openat", (0, 0, os.O_WRONLY | os.O_CREAT, 0o755), ALLOW),
        ("openat", (0, 0, os.O_RDONLY, 0o100), ALLOW),
        ("fchmodat", (0, 0, 0o755), ASK_KEEPER),
        ("fchmod", (3, 0o644), PRETEND),
        ("socket", (1, 1 | os.O_CLOEXEC), ALLOW),
        ("socket", (1, 2), fail(errno.EAFNOSUPPORT)),
        ("socket", (1, 3), fail(errno.EAFNOSUPPORT)),  # a raw Unix socket is a datagram socket
        ("socket", (40, 1), fail(errno.EAFNOSUPPORT)),  # vsock, to a virtual machine's host
        ("clone", (PTHREAD_FLAGS,), ALLOW),
        ("clone", (0x4111,), ALLOW),  # vfork
        ("clone", (PTHREAD_FLAGS & ~0x400,), REFUSED),  # a thread with descriptors of its own
        ("clone", (0x10000011,), REFUSED),  # a user namespace
        ("clone", (0x8011,), REFUSED),  # a sibling
        ("clone", (18,), REFUSED),  # SIGCONT when it ends
        ("close_range", (3, 9, 0), ALLOW),
        ("close_range", (3, 9, 2), REFUSED),
        ("ioctl", (0, 0x5421), ALLOW),
        ("ioctl", (0, 1 << 32 | 0x5412), fail(errno.ENOTTY)),  # the kernel ignores the high bits
        ("prctl", (1, 9), ALLOW),
        ("prctl", (1, 18), REFUSED),
        ("umask", (0o022,), ALLOW),
        ("umask", (0o777,), PRETEND),
        ("kill", (5, 15), ASK_KEEPER),
        ("kill", (5, 1 << 32 | 18), REFUSED),
        ("tgkill", (5, 18, 23), ASK_KEEPER),
        ("rt_tgsigqueueinfo", (5, 5, 18), REFUSED),
    ],
)
def test_arguments_decide(architecture, name, arguments, expected):
    program = policy.filter_for(architecture, ask_about_signals=True, ask_about_modes=True)
    numbers = {name: number for name, number, _ in policy.listed_calls(architecture)}
    assert verdict(program, architecture.audit_code, numbers[name], *arguments) == expected


def test_the_signal_gate_refuses_a_signal_to_everyone():
    """This one is never tried for real."""
    group = os.getpgid(0)
    assert [gate.objection(target, group) for target in (0, os.getpid())] == [0, 0]
    assert gate.objection(-1, group + 2) == errno.EPERM
    assert gate.objection(os.getpid(), group + 1) == errno.EPERM


@pytest.mark.toolchains
def test_the_numbers_are_those_of_the_kernels_headers(architecture):
    """Every Linux has the generic table, which arm64 uses. Only an x86-64 host has the other."""
    if architecture.name == "x86_64" and os.uname().machine != "x86_64":
        pytest.skip("this host has no x86-64 headers")
    header = "asm/unistd_64.h" if architecture.name == "x86_64" else "asm-generic/unistd.h"
    wanted = [f"-D__ARCH_WANT_{part}" for part in ("RENAMEAT", "NEW_STAT", "SET_GET_RLIMIT")]
    listing = subprocess.check_output(["cpp", "-dM", *wanted, "-include", header, os.devnull], text=True)
    macros = {"__NR_fchmodat2": "452", **dict(re.findall(r"#define (__NR\w+) (\w+)", listing))}
    table = Path(policy.__file__).with_name("syscalls.txt").read_text()
    listed = {name: str(number) for name, number, _ in policy.listed_calls(architecture)}
    for name in re.findall(r"^\w+", table, re.MULTILINE):
        value = macros.get(f"__NR_{name}")
        assert listed.get(name) == macros.get(value, value), name


def test_a_tool_that_is_given_a_port_reaches_that_one_alone(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as relay,
        socket.create_server(("127.0.0.1", 0)) as decoy,
        Sandbox(Isolation()) as sandbox,
    ):

        def reaches(server, port):
            script = f"exec 3<> /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
            with sandbox.start(Program(("bash", "-c", script), tmp_path, port=port), Limits()) as tree:
                return tree.ending(wait=60).exit_status == 0

        port = relay.getsockname()[1]
        assert (reaches(relay, port), reaches(relay, None)) == (True, False)
        assert reaches(decoy, port) == (sandbox.layers.landlock < 4)
