"""Turns a Jupyter notebook into files, without running any of it. Only the text of its code cells counts."""

import io
import os
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import msgspec

from referee.base.errors import RefusalError
from referee.base.files import decoded
from referee.base.limits import MIB
from referee.base.text import quoted
from referee.bots.languages.description import greets
from referee.bots.submission import scripts
from referee.bots.submission.unpacking import TreeWriter, copy_folder, path_parts, start_of, text_of

CELL = "  # code cell "  # and its number, on each line: a traceback shows that
_MAX_SIZE = 64 * MIB
NOTEBOOKS = (".ipynb", ".ipynb.txt", ".ipynb.json")  # browsers add to the name of a download

# Groups are atomic, since Python 3.11.2 gets possessive ones wrong.
_LANGUAGE = re.compile(rb'"language(?:"|_info": *{[^{}]{0,500}"name"): *"(?!python)([^"]+)', re.IGNORECASE)
_CELL_MAGIC = re.compile(r"(?>(?: *+(?:#.*|%%(?:time|capture)\b.*)?\n)*) *%%(\w+) *+(-a +|--append +)?(.*)\n")
_NOT_PYTHON = re.compile(
    r"([ \t]*+)(?:%time +(?=\w)|((?:\w[\w., ]*+= *+)?[%!?](?>(?:\\\n|[,(]\n |.)*)|[\w.]++\?\??(?=\n)"
    r"|(?:pip3?|ls|cd|cat|mkdir) [\w/~.].*|\A(?:ls|pwd)(?=\s*\Z))\n)"
)
_STRINGS = [
    r"QQQ(?>(?:[^\\Q]|\\.|Q(?!QQ))*)Q{0,3}|Q(?>(?:[^\\Q\n]|\\.)*)Q?".replace("Q", mark) for mark in "'\""
]
_TOKEN = re.compile("|".join((*_STRINGS, r"#[^\n]*|\\\n|[][(){}\n]")), re.DOTALL)
_PIP = re.compile(r"""\bpip3?(?: -\w+)? +install\b((?:".*?"|'.*?'|(?! [12]?>[> /&]| #)[^&|;\n])*)""")
_IDLE = re.compile(r" (-[qUvI]+|--(quiet|upgrade|user|system|force|no-cache|no-warn|break)\S*)(?!\S)")
_ARGUMENT = re.compile(r"""-r +\S{0,200}requirements.txt|"([^"]+)"|'([^']+)'|((?:-[-\w]++ +)?\S+)""")


def playing_notebook(books: list[Path], programs: list[Path], *, has_other_code: bool) -> Path | None:
    """A script that plays comes first, unless the notebook wrote it."""
    players = [book for book in books if greets(text_of(book, _MAX_SIZE))]
    text = text_of(players[0], _MAX_SIZE) if players else ""
    written = set(re.findall(r"%%writefile ([\w.-]+)", text))
    rivals = [one for one in programs if one.name not in written and scripts.acts(one)]
    if not players:  # it may play through a helper
        return None if rivals or has_other_code else scripts.main_program(books)
    likeliest = list(filter(scripts.may_start, rivals))[:5]
    return None if any(map(scripts.reaches_us, likeliest)) else scripts.main_program(players)


def write_out(path: Path, beside: Path | None, copy: Path, store: Path) -> list[str]:
    """Fills `copy` with its files and those `beside` it. Returns a sentence for each thing decided."""
    writer, notebook = TreeWriter(copy), _Notebook(path)
    files = notebook.files
    if beside:  # no notebook is kept, since outputs and metadata hold their author's name
        copy_folder(beside, writer, store, lambda parts: parts[-1].endswith(NOTEBOOKS))
    players = {Path(name).stem for name in files if greets(files[name])}
    helpers = scripts.imported_by(notebook.script, players.difference(scripts.ANY_BOT))
    if players == helpers:  # otherwise it writes the bot, and its other cells only try that out
        files["cells.py" if "bot.py" in {*files, *os.listdir(copy)} else "bot.py"] = notebook.script
    becomes = f"{quoted(path.name)} becomes {scripts.names_of(list(map(Path, files)))}."
    if notebook.requirements:
        listed = copy / scripts.REQUIREMENTS
        before = files.get(listed.name) or (text_of(listed) if listed.is_file() else "")
        files[listed.name] = "".join((before, "\n", *notebook.requirements))
    for name, text in files.items():
        writer.add_file(path_parts(name), io.BytesIO(text.encode()))
    return [becomes, *notebook.notes, *writer.finish()]


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""


class _Document(msgspec.Struct):
    cells: list[_Cell]
    metadata: msgspec.Raw = msgspec.Raw()


class _Notebook:
    def __init__(self, path: Path) -> None:
        self.files: dict[str, str] = {}  # what its cells write
        self.requirements: list[str] = []
        self.notes: list[str] = []
        statements: list[str] = []
        for number, cell in enumerate(_code_cells(path), 1):
            magic = _CELL_MAGIC.match(cell := re.sub("\r\n?", "\n", cell).rstrip("\n") + "\n")
            body = cell[magic.end() :] if magic else cell
            if not magic:
                statements += self._statements(body, number) if body.strip() else ()
            elif magic[1] in ("writefile", "file") and magic[3]:  # Colab works in /content
                name = "/".join(path_parts(magic[3].strip("\"' ").removeprefix("/content/")))
                self.files[name] = (self.files.get(name, "") if magic[2] else "") + body
            else:
                self._leave_out(f"%%{magic[1]}", body if magic[1] in ("bash", "sh", "shell") else "", number)
        self.script = "".join(sorted(statements, key=lambda text: not text.startswith("from __future__ ")))

    def _statements(self, code: str, number: int) -> Iterator[str]:
        code = textwrap.dedent(code) if re.match(r"\n*[ \t]+\S", code) else code
        at, tag = 0, f"{CELL}{number}\n"
        while at < len(code):
            if magic := _NOT_PYTHON.match(code, at):
                at = magic.end()
                yield magic[1] + (f"pass{tag}" if magic[2] else "")  # after %time comes Python
                if magic[2]:
                    self._leave_out(magic[2], magic[2], number)
                continue
            start, at, depth = at, len(code), 0
            for token in _TOKEN.finditer(code, start):
                depth += (token[0] in "([{") - (token[0] in ")]}")
                if token[0] == "\n" and depth <= 0:
                    at = token.end()
                    break
            is_code = (text := code[start:at]).strip()[:1] not in ("", "#")
            yield _TOKEN.sub(lambda one: tag if one[0] == "\n" else one[0], text) if is_code else text

    def _leave_out(self, shown: str, commands: str, number: int) -> None:
        if not (installs := _PIP.findall(commands.replace("\\\n", " "))):
            self.notes.append(f"Code cell {number}: {quoted(shown)} is left out, as it is not Python.")
        words = map("".join, _ARGUMENT.findall(_IDLE.sub("", " ".join(installs))))
        self.requirements += [f"{word}{CELL}{number}\n" for word in words if word]


def _code_cells(path: Path) -> list[str]:
    name = quoted(path.name)
    if path.stat().st_size > _MAX_SIZE:
        raise RefusalError(f"{name} takes more than 64 MiB, the limit. Clear its outputs.")
    try:
        document = msgspec.json.decode(decoded(start_of(path, _MAX_SIZE)), type=_Document)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise RefusalError(f"{name} is damaged, or is no notebook of format 4. Save it again.") from error
    if other := _LANGUAGE.search(bytes(document.metadata)):
        raise RefusalError(f"{name} is in {quoted(decoded(other[1]))}, not Python. Hand in source files.")
    cells = ["".join(cell.source) for cell in document.cells if cell.cell_type == "code"]
    if len("".join(cells)) > MIB // 2:
        raise RefusalError(f"{name} has more than 512 KiB of code, the limit. Move its data to files.")
    return cells
