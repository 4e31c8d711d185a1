"""The starter bots that a site hands out: each as a zip, and as JSON for the editor."""

import io
import tomllib
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from referee.base.errors import HostError
from referee.bots.building.tools import find_tool
from referee.bots.languages import COMPILERS, LANGUAGES
from referee.bots.languages.description import Tool
from referee.bots.runtime.host import installations
from referee.bots.starters import starter_files
from referee.league.settings import Settings
from referee.records.formats import encode_line

_MARK = b"A starter of durak-referee"


@cache
def offered_starters(runtimes: tuple[str, ...], wasm: bool) -> dict[str, dict[str, Any]]:
    """The lines of starters.toml that this host can build."""
    installed = []
    with suppress(HostError):  # a site may be written on another machine, which lacks the league's runtimes
        installed = installations(runtimes)

    def has(name: str) -> bool:
        found = find_tool({tool.name: tool for tool in COMPILERS.values()}.get(name, Tool(name)), installed)
        parts = (part.pattern for each in LANGUAGES for part in each.host_parts if part.tool == name)
        needed = (pattern for pattern in parts if wasm or "wasm" not in pattern)
        return found is not None and all(any(found.executable.parents[1].glob(each)) for each in needed)

    known = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    key = "wasm_tools" if wasm else "tools"
    return {name: each for name, each in known.items() if key in each and all(map(has, each[key]))}


def starter_downloads(settings: Settings) -> Iterator[tuple[str, Callable[[], bytes]]]:
    offers = offered_starters(settings.dependencies.runtimes, wasm := settings.conditions.clock.is_fuel)
    for language, offer in offers.items():
        files = partial(starter_files, language, "lines", "mybot", wasm=wasm)
        yield f"starters/{language}.zip", partial(_as_zip, files)
        yield f"starters/{language}.json", partial(_as_json, files, offer["main"])
    listed = [{"language": language, "title": offer["title"]} for language, offer in offers.items()]
    yield "starters/index.json", partial(encode_line, {"starters": listed})


def is_starter(path: Path) -> bool:
    """Whether a site wrote it, and not the site's owner."""
    return (content := path.read_bytes()).endswith(_MARK) or content.startswith(b'{"main":')


def _as_json(files: Callable[[], dict[str, str]], main: str) -> bytes:
    return encode_line({"main": main, "files": dict(sorted(files().items()))})


def _as_zip(files: Callable[[], dict[str, str]]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.comment = _MARK
        for name, text in sorted(files().items()):  # a ZipInfo has a fixed date, so the zip never changes
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
