"""What a file or a command needs in order to run, from names, `#!` lines and ELF headers alone.

`ldd` would run a program to find out.
"""

import io
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from referee.base.limits import KIB

PYTHON, NODE, JAVA, DOTNET = "python3", "node", "java", "dotnet"

INTERPRETERS = {
    ".py": (PYTHON,),
    ".js": (NODE,),
    ".mjs": (NODE,),
    ".cjs": (NODE,),
    ".jar": (JAVA, "-jar"),
    ".rb": ("ruby",),
    ".pl": ("perl",),
    ".sh": ("sh",),
    ".wasm": (),
}

ELF_MAGIC = b"\x7fELF"

_PROCESSORS = {
    "EM_386": "32-bit x86",
    "EM_PPC64": "ppc64",
    "EM_S390": "s390x",
    "EM_ARM": "32-bit Arm",
    "EM_X86_64": "x86-64",
    "EM_AARCH64": "arm64",
    "EM_RISCV": "RISC-V",
}
_SYSTEMS = {0: "Linux", 2: "NetBSD", 3: "Linux", 6: "Solaris", 9: "FreeBSD", 12: "OpenBSD"}
_MOST_READ = 64 * KIB  # the headers of real programs take a tenth of this


def program_name(word: str) -> str:
    """The program that is meant, wherever its author keeps it: `.venv/bin/python3.12` is `python3`."""
    name = PurePosixPath(word.replace("\\", "/")).name
    plain = name.lower().removesuffix(".exe")
    if re.fullmatch(r"py|python(3(\.\d+)?)?", plain):
        return PYTHON
    return {"node": NODE, "nodejs": NODE, "java": JAVA}.get(plain, name)


def interpreter_of(file: Path) -> tuple[str, ...]:
    """The words that go before `file` to run it. There are none for a binary."""
    with file.open("rb") as stream:
        line = stream.readline(256)
    if file.suffix.lower() != ".jar" and line.startswith(b"#!") and (words := _shebang_words(line)):
        program, *options = without_wrappers(words)
        return (program_name(program), *options)
    return INTERPRETERS.get(file.suffix.lower(), ())


def without_wrappers(words: Sequence[str]) -> tuple[str, ...]:
    """Drop `env`, `uv run` and `wasmtime`, which only find an interpreter. The referee finds it itself."""
    first, *rest = words
    if program_name(first) == "env" and rest[:1] == ["-S"]:
        del rest[0]
    if program_name(first) == "env" and rest and not re.search("^-|=", rest[0]):
        first, *rest = rest
    if program_name(first) == "uv" and rest[:1] == ["run"]:
        rest = [word for word in rest[1:] if word not in ("--script", "-s", "--quiet", "-q", "--no-project")]
        return (PYTHON, *(rest[1:] if rest and program_name(rest[0]) == PYTHON else rest))
    if program_name(first) == "wasmtime":
        after = rest[1:] if rest[:1] == ["run"] else rest
        if after and not after[0].startswith("-"):
            return tuple(after)
    return (first, *rest)


def _shebang_words(line: bytes) -> list[str]:
    text = line[2:].decode(errors="replace").replace("\0", " ")
    try:
        return shlex.split(text.replace("\\", "/"))
    except ValueError:
        return text.split()


@dataclass(frozen=True)
class Elf:
    system: str
    processor: str
    is_program: bool = True  # not an object file or a library
    loader: str | None = None
    libraries: tuple[str, ...] = ()
    search_path: tuple[str, ...] = ()  # may hold $ORIGIN


class _BoundedFile(io.FileIO):
    """pyelftools follows whatever counts and sizes a file states. This ends it early."""

    left = _MOST_READ

    def read(self, size: int | None = -1, /) -> bytes:
        self.left -= size if size and size > 0 else 1
        if self.left < 0:
            raise OverflowError
        return super().read(size)


def read_elf(path: Path) -> Elf:
    """Raises ValueError if the file is no ELF file, or a damaged one."""
    with _BoundedFile(path) as file:
        try:
            elf = _read(file)
        except ImportError:
            raise
        except Exception as error:  # pyelftools raises many kinds
            raise ValueError("its headers cannot be read") from error
    if elf is None:
        raise ValueError("it is cut short")
    return elf


def _read(file: _BoundedFile) -> Elf | None:
    from elftools.elf.dynamic import DynamicSegment  # slow to import, and Python bots never need it
    from elftools.elf.elffile import ELFFile
    from elftools.elf.segments import InterpSegment

    elf = ELFFile(file)
    elf.header["e_shoff"] = 0  # like the kernel, ignore the sections, which packers spoil
    system = _SYSTEMS.get(elf.e_ident_raw[7], "another system")
    processor = _PROCESSORS.get(elf["e_machine"], "another processor")
    if elf.elfclass != 64 or not elf.little_endian:  # which the referee itself needs
        return Elf(system, f"a variant of {processor}" if processor in ("x86-64", "arm64") else processor)
    segments = list(elf.iter_segments())
    loaded = [part for part in segments if part["p_type"] == "PT_LOAD" and part["p_filesz"]]
    if any(part["p_offset"] + part["p_filesz"] > elf.stream_len for part in loaded):
        return None
    tags = [vars(tag) for part in segments if isinstance(part, DynamicSegment) for tag in part.iter_tags()]
    search_path = ":".join(tag.get("runpath") or tag.get("rpath", "") for tag in tags)
    return Elf(
        system,
        processor,
        is_program=elf["e_type"] in ("ET_EXEC", "ET_DYN") and elf["e_entry"] != 0,
        loader=next((part.get_interp_name() for part in segments if isinstance(part, InterpSegment)), None),
        libraries=tuple(tag["needed"] for tag in tags if "needed" in tag),
        search_path=tuple(filter(None, search_path.split(":"))),
    )
