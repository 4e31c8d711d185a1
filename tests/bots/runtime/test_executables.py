import os
import random
import struct
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from referee.api import HostError
from referee.bots.runtime import launch
from referee.bots.runtime.executables import read_elf
from referee.bots.runtime.host import CannotRunError
from tests.bots.submitting import ECHO, file_of, folder_of, printed, refusal


def patched(offset, replacement):
    return ECHO[:offset] + replacement + ECHO[offset + len(replacement) :]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"MZ\x90\x00", "It is built for Windows, but this host runs Linux on"),
        (b"\xcf\xfa\xed\xfe\x0c\x00\x00\x01", "It is built for macOS"),
        (b"\xca\xfe\xba\xbe\x00\x00\x00\x02", "It is built for macOS"),
        (b"\xca\xfe\xba\xbe\x00\x00\x00\x3d", "single Java class"),
        (patched(18, struct.pack("<H", 243)), "It is built for Linux on RISC-V"),
        (patched(7, b"\x09"), "It is built for FreeBSD"),
        (patched(16, struct.pack("<H", 1)), "a library or an object file"),
        (ECHO[: len(ECHO) // 2], "damaged: it is cut short"),
        (ECHO[:30], "damaged"),
        (ECHO.replace(b"/ld-linux", b"/ld-other"), "needs the loader"),
        (ECHO.replace(b"libc.so.6", b"libq.so.6"), 'needs the shared library "libq.so.6"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_binary_that_cannot_run_here_is_refused_with_the_cause(store, tmp_path, content, cause):
    assert cause in refusal(store, file_of(tmp_path / "bot", content))


def test_a_host_that_cannot_run_a_stored_bot_takes_the_blame(store, tmp_path, monkeypatch):
    bot = store.add(file_of(tmp_path / "sharp", ECHO))
    monkeypatch.setattr("platform.machine", lambda: "s390x")
    with pytest.raises(HostError, match=r"runs Linux on s390x"):
        store.program(bot.digest)


def test_damaged_headers_never_break_the_reader(tmp_path):
    chance, refused = random.Random(2), 0
    for _ in range(rounds := int(os.environ.get("DAMAGE_ROUNDS", 200))):
        file_of(tmp_path / "bot", patched(chance.randrange(4, 700), chance.randbytes(8)))
        try:
            launch.check_binary(tmp_path, "./bot")
        except CannotRunError:
            refused += 1
    assert 0 < refused < rounds


def test_headers_that_go_on_and_on_are_not_followed(tmp_path):
    def with_empty_segments(count):
        table = struct.pack("<Q", len(ECHO)) + ECHO[40:56] + struct.pack("<H", count)
        return file_of(tmp_path / "bot", patched(32, table) + bytes(56 * count))

    assert read_elf(with_empty_segments(10)).libraries == ()
    with pytest.raises(ValueError, match="cannot be read"):
        read_elf(with_empty_segments(60_000))


def test_spoilt_section_headers_do_not_matter(tmp_path):
    assert "libc.so.6" in read_elf(file_of(tmp_path / "bot", patched(40, b"\x7f" * 8))).libraries


@pytest.mark.toolchains
def test_a_library_in_the_folder_is_found_and_a_static_binary_needs_none(store, sandbox, tmp_path):
    sources = {
        "word.c": 'const char *word(void) { return "hello"; }',
        "main.c": "#include <stdio.h>\nconst char *word(void);\nint main(void) { puts(word()); }",
    }
    folder = folder_of(tmp_path / "mine", {"bot.toml": 'run = "./bot"', "lib/.keep": "", **sources})
    for line in (
        "-shared -fPIC word.c -o lib/libword.so",
        "main.c -Llib -lword -o bot",
        "-static main.c word.c -o ../static",
    ):
        subprocess.run(["cc", *line.split()], cwd=folder, check=True)
    assert "libword.so" in read_elf(folder / "bot").libraries
    assert printed(sandbox, store, store.add(folder)) == "hello"
    assert printed(sandbox, store, store.add(tmp_path / "static")) == "hello"
    assert '"libword.so", which this host lacks' in refusal(store, folder / "bot")
    assert "a library or an object file" in refusal(store, folder / "lib" / "libword.so")


def test_a_store_that_is_mounted_noexec_is_the_hosts_fault(store, monkeypatch):
    assert store.add(Path("/bin/true"))
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_flag=os.ST_NOEXEC))
    with pytest.raises(HostError, match="mounted noexec"):
        store.add(Path("/bin/true"))
