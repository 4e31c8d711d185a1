"""Reads what a Linux program needs from its headers. `ldd` would run it to find out."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

MAGIC = b"\x7fELF"

_PROCESSORS = {
    3: "32-bit x86",
    21: "ppc64",
    22: "s390x",
    40: "32-bit Arm",
    62: "x86-64",
    183: "arm64",
    243: "RISC-V",
}
_SYSTEMS = {0: "Linux", 2: "NetBSD", 3: "Linux", 6: "Solaris", 9: "FreeBSD", 12: "OpenBSD"}
_ET_EXEC, _ET_DYN = 2, 3
_PT_LOAD, _PT_DYNAMIC, _PT_INTERP = 1, 2, 3
_DT_NULL, _DT_NEEDED, _DT_STRTAB, _DT_RPATH, _DT_RUNPATH = 0, 1, 5, 15, 29
_MAX_ENTRIES = 512
_MAX_TEXT = 4096


@dataclass(frozen=True)
class Elf:
    system: str
    processor: str
    is_program: bool = True  # not an object file or a library
    loader: str | None = None
    libraries: tuple[str, ...] = ()
    search_path: tuple[str, ...] = ()  # may hold $ORIGIN


@dataclass(frozen=True)
class _Segment:
    kind: int
    offset: int
    address: int
    size: int


def read_elf(path: Path) -> Elf:
    """Raises ValueError if the file is no ELF file, or a damaged one."""
    with path.open("rb") as file:
        try:
            return _read(file)
        except (struct.error, OverflowError, OSError) as error:
            raise ValueError("its headers are cut short") from error


def _read(file: BinaryIO) -> Elf:
    header = file.read(64)
    magic, width, order, system_code = struct.unpack_from("4sBBxB", header)
    if magic != MAGIC:
        raise ValueError("it is not an ELF file")
    kind, machine = struct.unpack_from("<HH" if order == 1 else ">HH", header, 16)
    system = _SYSTEMS.get(system_code, "another system")
    processor = _PROCESSORS.get(machine, "another processor")
    if (width, order) != (2, 1):  # the referee itself runs only on 64 bits, little-endian
        return Elf(system, processor if machine not in (62, 183) else f"a variant of {processor}")

    entry, table, entry_size, count = struct.unpack_from("<QQ14xHH", header, 24)
    segments = [
        _Segment(*struct.unpack("<I4xQQ8xQ", _bytes_at(file, table + index * entry_size, 40)))
        for index in range(min(count, _MAX_ENTRIES))
    ]
    length = file.seek(0, os.SEEK_END)
    if any(part.kind == _PT_LOAD and part.size and part.offset + part.size > length for part in segments):
        raise ValueError("it is cut short")
    loader = next((_text_at(file, part.offset) for part in segments if part.kind == _PT_INTERP), None)
    named = _dynamic_names(file, segments)
    search_path = [text for tag, text in named if tag != _DT_NEEDED]
    return Elf(
        system,
        processor,
        is_program=kind in (_ET_EXEC, _ET_DYN) and entry != 0,
        loader=loader,
        libraries=tuple(text for tag, text in named if tag == _DT_NEEDED),
        search_path=tuple(filter(None, ":".join(search_path).split(":")))[:_MAX_ENTRIES],
    )


def _dynamic_names(file: BinaryIO, segments: list[_Segment]) -> list[tuple[int, str]]:
    dynamic = next((part for part in segments if part.kind == _PT_DYNAMIC), None)
    if dynamic is None:
        return []
    entries = []
    for tag, value in struct.iter_unpack(
        "<qQ", _bytes_at(file, dynamic.offset, min(dynamic.size // 16, _MAX_ENTRIES) * 16)
    ):
        if tag == _DT_NULL:
            break
        entries.append((tag, value))
    address = dict(entries).get(_DT_STRTAB, -1)
    for part in segments:
        if part.kind == _PT_LOAD and part.address <= address < part.address + part.size:
            strings = part.offset + address - part.address
            wanted = (_DT_NEEDED, _DT_RPATH, _DT_RUNPATH)
            return [(tag, _text_at(file, strings + value)) for tag, value in entries if tag in wanted]
    return []


def _bytes_at(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def _text_at(file: BinaryIO, offset: int) -> str:
    return _bytes_at(file, offset, _MAX_TEXT).partition(b"\0")[0].decode(errors="replace")
