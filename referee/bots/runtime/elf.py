"""Reads what a Linux program needs from its headers. `ldd` would run it to find out."""

import io
from dataclasses import dataclass
from pathlib import Path

from referee.base.limits import KIB

MAGIC = b"\x7fELF"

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
