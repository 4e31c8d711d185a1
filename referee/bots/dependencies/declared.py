"""Reads the dependencies that a bot declares, and lets through only names and versions."""

import platform
import re
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from referee.base.errors import RefusalError
from referee.base.files import read_text
from referee.base.limits import KIB, MIB
from referee.base.text import printable, quoted
from referee.base.tomlfile import MAX_TOML_SIZE, parse_toml
from referee.bots.dependencies.logins import without_login
from referee.bots.policy import DependencyPolicy
from referee.bots.runtime.executables import JAVA, NODE
from referee.bots.submission.command import own_file
from referee.bots.submission.layout import Layout
from referee.bots.submission.notebook import CELL
from referee.bots.submission.unpacking import text_of

MAX_REQUIREMENTS = 300

_MAX_LINE_LENGTH = 500
_METADATA_WITHIN = 64 * KIB
_PYPI = "https://pypi.org/simple"
_OURS = re.compile(r"(-e .*egg=)?(durak[-_.])?referee(?![\w.-])", re.IGNORECASE)
_INDEX_OPTION = re.compile(r"(?:-i|--index-url|--extra-index-url)[ =]+(\S+)")
# A file's name is a valid package name, but an installer takes it for a path.
_FILE_NAME = re.compile(r"\.(whl|zip|tar|gz|tgz|bz2|tbz|xz|txz|lz|tlz|lzma|zst)$", re.IGNORECASE)
_PLAIN_REQUIREMENT = re.compile(r"[\w.\-\[\],<>=!~*+]+", re.ASCII)


def declared_dependencies(
    layout: Layout, folder: Path, policy: DependencyPolicy, notes: list[str]
) -> list[str]:
    """From the first that has any say: `bot.toml`, inline metadata, `requirements.txt`, `pyproject.toml`."""
    requirements = []
    lines = list(_lines(layout, folder, notes))
    if len(lines) > MAX_REQUIREMENTS:
        raise RefusalError(f"It lists more than {MAX_REQUIREMENTS} dependencies. List only those it imports.")
    for where, line in lines:
        if index := _INDEX_OPTION.fullmatch(line):
            _check_index(index[1], where, policy)
        elif line and not _OURS.match(line) and (requirement := _to_install(line, where)):
            requirements.append(requirement)
    return requirements


def _lines(layout: Layout, folder: Path, notes: list[str]) -> Iterator[tuple[str, str]]:
    if layout.dependencies is not None:
        yield from (("bot.toml", line) for line in layout.dependencies)
    elif layout.command[0] in (NODE, JAVA) or layout.command[0].startswith("./"):
        return
    elif (inline := _inline_dependencies(layout.command, folder, notes)) is not None:
        yield from (("its script metadata", line.strip()) for line in inline)
    elif (name := own_file("requirements.txt", folder)) and (lines := [*_requirements_file(folder / name)]):
        yield from lines
    elif name := own_file("pyproject.toml", folder):
        table, sources = parse_toml(read_text(folder / name, MAX_TOML_SIZE), name), {}
        match table:
            case {"tool": {"uv": {"sources": dict(given)}}}:
                sources = {canonicalize_name(key): repr(source) for key, source in given.items()}
            case {"tool": {"poetry": {"dependencies": _}}} if "project" not in table:
                notes.append(f"{name}: Poetry's own list is not read. List its packages in requirements.txt.")
        for line in _listed(table.get("project"), name, notes) or ():
            source = sources.get(canonicalize_name(re.split(r"[^\w.-]", line)[0]), "")
            kind = re.search("'(git|path|url|workspace)':", source)
            yield (f"{name}, tool.uv.sources", f"{line} @ {kind[1]}") if kind else (name, line)


def _requirements_file(path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(read_text(path, MIB).split("\n"), start=1):
        # Our own lock holds the hashes. They are also all that continued lines are used for.
        text = " ".join(line.split()).removesuffix("\\")
        text = re.split(r"(?:^| )(?:#|--hash[ =])", text, maxsplit=1)[0].strip()
        if text:
            cell = line.partition(CELL)[2]
            yield f"Code cell {cell}" if cell.isdecimal() else f"{path.name}, line {number}", text


def _inline_dependencies(command: Sequence[str], folder: Path, notes: list[str]) -> list[str] | None:
    """The `# /// script` block of the script that the command runs (PEP 723)."""
    scripts = (own_file(word, folder) for word in command if word.startswith("./"))
    if not (script := next(scripts, None)):
        return None
    lines = [line.rstrip() for line in text_of(folder / script, _METADATA_WITHIN).split("\n")]
    if "# /// script" not in lines:
        return None
    block = lines[lines.index("# /// script") + 1 :]
    if "# ///" not in block:
        raise RefusalError('Its "# /// script" block has no end. Close it with the line: # ///')
    text = "\n".join(line.removeprefix("#") for line in block[: block.index("# ///")])
    return _listed(parse_toml(text, "its script metadata"), "its script metadata", notes)


def _listed(table: object, where: str, notes: list[str]) -> list[str] | None:
    metadata = table if isinstance(table, dict) else {}
    if not _accepts_our_python(wanted := str(metadata.get("requires-python", ""))):
        notes.append(f"It asks for Python {printable(wanted[:40])}, and gets {platform.python_version()}.")
    listed = metadata.get("dependencies")
    if listed is None or (isinstance(listed, list) and all(isinstance(line, str) for line in listed)):
        return listed
    raise RefusalError(f'In {where}, "dependencies" must be a list, such as: ["numpy>=2"]')


def _accepts_our_python(specifiers: str) -> bool:
    try:
        return SpecifierSet(specifiers).contains(platform.python_version(), prereleases=True)
    except InvalidSpecifier:
        return False


def _check_index(url: str, where: str, policy: DependencyPolicy) -> None:
    allowed = [without_login(index).rstrip("/") for index in (*policy.indexes, _PYPI)]
    if (url := without_login(url)).rstrip("/") not in allowed:
        raise RefusalError(
            f"{where}: the index {quoted(url, 100)} is not one that the league uses. "
            "Remove the line, or ask the organiser to allow that index."
        )


def _to_install(line: str, where: str) -> str | None:
    """The requirement as the resolver gets it, or None if nothing needs installing for it."""
    if line.startswith("-"):
        raise RefusalError(f"{where}: options such as {quoted(line)} are not followed. List only packages.")
    not_by_name = RefusalError(
        f"{where}: {quoted(line)} is a URL or a path, but packages come only from the league's indexes. "
        "Give a name, or copy the code into the bot's folder."
    )
    if re.search(r"[/\\@]|^\.", line):
        raise not_by_name
    try:
        if len(line) > _MAX_LINE_LENGTH:
            raise ValueError(line)
        requirement = Requirement(line)
        if requirement.marker and not requirement.marker.evaluate():
            return None
        requirement.marker = None
        if not _PLAIN_REQUIREMENT.fullmatch(str(requirement)):
            raise ValueError(line)
    except (ValueError, KeyError, RecursionError) as error:
        raise RefusalError(
            f'{where}: {quoted(line)} is not a requirement. Write one to a line, such as "numpy" or '
            '"numpy==2.1.0".'
        ) from error
    if _FILE_NAME.search(requirement.name):
        raise not_by_name
    return None if _is_provided(requirement) else str(requirement)


def _is_provided(requirement: Requirement) -> bool:
    name = canonicalize_name(requirement.name)
    return (
        name in ("grpcio", "protobuf") and not requirement.extras and version(name) in requirement.specifier
    )
