"""Undoes what editors do to scripts, where that would keep them from running."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from referee.base.files import decoded
from referee.base.limits import MIB
from referee.base.text import printable
from referee.bots.submission.folders import start_of

_MAX_SCRIPT_SIZE = 16 * MIB
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SOURCE_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".sh")
_COMPILED_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".go", ".java", ".rs")


def mend_scripts(folder: Path, *, for_build: bool = False) -> Iterator[str]:
    """Yields a sentence for each file that it changes. A build needs its source mended too."""
    suffixes = (*_SOURCE_SUFFIXES, *(_COMPILED_SUFFIXES if for_build else ()))
    for path in sorted(folder.rglob("*")):
        if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_SCRIPT_SIZE:
            continue
        if for_build and path.is_relative_to(folder / "vendor"):  # Cargo holds these to their checksums
            continue
        is_makefile = for_build and path.name.lower().endswith("makefile")
        if has_shebang(start_of(path)) or path.suffix.lower() in suffixes or is_makefile:
            data, changes = _mended(path.read_bytes(), is_shell=is_makefile or path.suffix.lower() == ".sh")
            if for_build and path.suffix == ".java" and data.startswith(codecs.BOM_UTF8):
                data, changes = data.removeprefix(codecs.BOM_UTF8), ["removed the byte-order mark"]
            if changes:
                path.write_bytes(data)
                path.chmod(0o755 if data.startswith(b"#!") else 0o644)
                yield f"{printable(path.relative_to(folder).as_posix())}: {' and '.join(changes)}."


def has_shebang(start: bytes) -> bool:
    """Whether a file starts with `#!`, also behind a byte-order mark or blank lines."""
    is_binary = b"\0" in start[:2]  # small numbers can spell it in UTF-16
    return not is_binary and decoded(start[:16]).lstrip().startswith("#!")


def _mended(data: bytes, *, is_shell: bool) -> tuple[bytes, list[str]]:
    changes = []
    if data.startswith(_UTF16_MARKS):
        data = decoded(data).encode()
        changes.append("converted UTF-16 to UTF-8")
    if not is_shell and not has_shebang(data):
        return data, changes
    if data.startswith(codecs.BOM_UTF8):
        data = data.removeprefix(codecs.BOM_UTF8)
        changes.append("removed the byte-order mark")
    if has_shebang(data) and data[:1].isspace():
        data = data.lstrip()
        changes.append("moved the #! line to the top")
    # Only the first line tells: further on, a script may carry binary data.
    if b"\r" in data.partition(b"\n")[0]:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        changes.append("changed the line endings to LF")
    return data, changes
