"""The starter bots that a site hands out: each as a zip, and as JSON for the editor."""

import io
import zipfile
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from referee.base.errors import HostError
from referee.bots.building.tools import find_tool
from referee.bots.languages import COMPILERS, LANGUAGES
from referee.bots.languages.description import Tool
from referee.bots.runtime.host import installations
from referee.bots.starters import WASM_LANGUAGES, starter_files
from referee.league.settings import Settings
from referee.records.formats import encode_line

_MARK = b"A starter of durak-referee"


class Offer(NamedTuple):
    language: str
    title: str
    main: str  # the file with choose()
    tools: tuple[str, ...] = ()


_OFFERS = (
    Offer("python", "Python", "bot.py"),
    Offer("c", "C", "bot.c", ("make", "cc")),
    Offer("cpp", "C++", "bot.cpp", ("make", "c++")),
    Offer("csharp", "C#", "Bot.cs", ("dotnet",)),
    Offer("go", "Go", "main.go", ("make", "go")),
    Offer("java", "Java", "src/main/java/Bot.java", ("javac", "mvn")),
    Offer("kotlin", "Kotlin", "src/main/kotlin/Bot.kt", ("kotlinc", "mvn")),
    Offer("rust", "Rust", "src/main.rs", ("make", "rustc")),
    Offer("typescript", "TypeScript", "bot.ts", ("npm",)),
)


def offered_starters(settings: Settings) -> list[Offer]:
    """Those that this host can build and this league can play."""
    return _offered(settings.dependencies.runtimes, wasm=settings.conditions.clock.is_fuel)


@cache
def _offered(runtimes: tuple[str, ...], *, wasm: bool) -> list[Offer]:
    try:
        installed = installations(runtimes)
    except HostError:  # a site may be written on another machine, which lacks the league's runtimes
        installed = []
    offers = [each for each in _OFFERS if each.language in WASM_LANGUAGES] if wasm else _OFFERS
    if wasm and not find_spec("wasmtime"):
        return []
    return [each for each in offers if all(_has(tool, installed, wasm=wasm) for tool in each.tools)]


def _has(name: str, installed: list[Path], *, wasm: bool) -> bool:
    """Whether the host has that tool, with the libraries and targets that a starter needs."""
    name = "clang" if wasm and name == "cc" else name
    found = find_tool({tool.name: tool for tool in COMPILERS.values()}.get(name, Tool(name)), installed)
    parts = (part for language in LANGUAGES for part in language.host_parts if part.tool == name)
    needed = (part.pattern for part in parts if wasm or "wasm" not in part.pattern)
    return found is not None and all(any(found.executable.parents[1].glob(each)) for each in needed)


def starter_downloads(settings: Settings) -> dict[str, Callable[[], bytes]]:
    """By address."""
    offers, wasm = offered_starters(settings), settings.conditions.clock.is_fuel
    listed = [{"language": offer.language, "title": offer.title} for offer in offers]
    downloads = {
        f"starters/{offer.language}.{suffix}": partial(pack, offer, wasm)
        for offer in offers
        for suffix, pack in (("zip", _as_zip), ("json", _as_json))
    }
    return {"starters/index.json": partial(encode_line, {"starters": listed}), **downloads}


def is_starter(path: Path) -> bool:
    """Whether a site wrote it, and not the site's owner."""
    content = path.read_bytes()
    return content.endswith(_MARK) or content.startswith(b'{"main":')


def _files(offer: Offer, wasm: bool) -> dict[str, str]:
    return dict(sorted(starter_files(offer.language, "lines", "mybot", wasm=wasm).items()))


def _as_json(offer: Offer, wasm: bool) -> bytes:
    return encode_line({"main": offer.main, "files": _files(offer, wasm)})


def _as_zip(offer: Offer, wasm: bool) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.comment = _MARK
        for name, text in _files(offer, wasm).items():
            member = zipfile.ZipInfo(name)  # with a fixed date, so that a second site is the same
            member.external_attr = 0o100644 << 16
            archive.writestr(member, text, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
