"""Go: a module, or loose files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from referee.base.errors import RefusalError
from referee.base.text import printable, quoted
from referee.bots.languages.description import (
    BOT,
    MAX_MODULES,
    MOST_FILES_READ,
    RELAY,
    Job,
    Language,
    Plan,
    Recipe,
    Registry,
    Tool,
    Workshop,
    as_arguments,
    inside,
    loose_sources,
    not_by_name,
    read_build_file,
    require_few,
)
from referee.bots.submission.unpacking import text_of

GO = Tool(
    "go",
    "version",
    places=("$GOROOT/bin", "/usr/local/go/bin", "~/sdk/go*/bin"),
    question=("env", "GOROOT"),
    parts=("bin/go", "bin/gofmt", "go.env", "VERSION", "lib", "pkg/include", "pkg/tool", "src"),
)
PROXY = Registry("go", "https://proxy.golang.org", r"/@v/v[^/]+\.(mod|zip|info)$")

_CACHE, _DOWNLOADS = ".cache/go-build", "go/pkg/mod/cache/download"
_USUAL_IMPORTS = "bufio encoding/json fmt log math/rand os sort strings time"
_PATH, _VERSION = r"[a-z0-9][\w.~/-]{0,200}", r"v\d[\w.+-]{0,100}"
_MODULE = f"{_PATH} {_VERSION}"


def _supply(folder: Path, workshop: Workshop) -> None:
    lines = [] if (folder / "vendor" / "modules.txt").exists() else _requirements(folder)
    _compile_standard_library(workshop)
    if not (required := [rest.split()[0] for verb, rest in lines if verb == "require"]):
        return
    # Before 1.17 a go.mod did not list all that it needs, and Go fetches the rest only for such a one.
    texts = (read_build_file(folder, name) for name in _module_files(folder))
    era = "1.17" if all(re.search(r"(?m)^go 1\.(1[7-9]|[2-9]\d)", text) for text in texts) else "1.16"
    project = {f"{BOT}/go.mod": "\n".join(["module project", f"go {era}", *map(" ".join, lines), ""])}
    workshop.fetch(PROXY, GO, Job(f"GOPROXY={RELAY} go mod download", project, (_DOWNLOADS,)))
    if packages := _imports(folder, required):
        workshop.compile_ahead(GO, Job(f"go build -mod=mod {' '.join(packages)}", project, (_CACHE,)))


def _compile_standard_library(workshop: Workshop) -> None:
    workshop.write({".config/go/telemetry/mode": "off"})  # or its complaint heads every failed build
    workshop.compile_ahead(GO, Job(f"go build {_USUAL_IMPORTS}", keep=(_CACHE,)))


def _module_files(folder: Path) -> list[str]:
    """The go.mod, or a workspace's file and that of each module that it uses."""
    if not (folder / "go.work").is_file():
        return ["go.mod"]
    used = [rest for verb, rest in _directives(read_build_file(folder, "go.work")) if verb == "use"]
    homes = (_own_folder(folder, "go.work", "use", path) for path in used[:MAX_MODULES])
    return ["go.work", *(os.path.normpath(f"{home}/go.mod") for home in homes)]


def _own_folder(folder: Path, file: str, module: str, path: str) -> str:
    if (home := inside(folder, os.path.dirname(file), path)) is None:
        raise not_by_name(printable(file), module, path)
    return home


def _requirements(folder: Path) -> list[tuple[str, str]]:
    """The lines that require, replace or exclude a module by name, each as its first word and the rest."""
    lines, own = [], set()
    for file in _module_files(folder):
        for verb, rest in _directives(read_build_file(folder, file)):
            old, _, new = rest.partition(" => ")
            is_local = verb == "replace" and re.match(r"[./\\~]|[A-Za-z]:", new)
            if verb == "module" or (is_local and _own_folder(folder, file, old, new)):
                own.add(old.split()[0])
            elif verb in ("require", "exclude", "replace"):
                lines.append((verb, rest))
        require_few({*lines}, printable(file))
    lines = sorted({(verb, rest) for verb, rest in lines if rest.split()[0] not in own})
    for verb, rest in lines:
        shape = f"{_PATH}( {_VERSION})? => {_MODULE}" if verb == "replace" else _MODULE
        if not re.fullmatch(shape, rest, re.ASCII):
            shown = quoted(rest, 100)
            raise RefusalError(f"go.mod: {shown} is not a module and a version. Run `go mod tidy`.")
    return lines


def _directives(text: str) -> Iterator[tuple[str, str]]:
    block: list[str] = []
    for line in text.split("\n"):
        words = re.sub(r"[()]|=>", r" \g<0> ", line.partition("//")[0].replace('"', "")).split()
        if words[1:] in (["("], ["(", ")"]) or words == [")"]:
            block = words[:1] if words[-1] == "(" else []
        elif words and len(words := [*block, *words]) > 1:
            yield words[0], " ".join(words[1:])


def _imports(folder: Path, modules: list[str]) -> list[str]:
    files = loose_sources(folder, (".go",), anywhere=True)
    texts = (text_of(folder / name) for name in files[:MOST_FILES_READ])
    line = re.compile(rf'^(?:import )?\t?(?:[\w.]{{1,50}} )?"({_PATH})"', re.MULTILINE | re.ASCII)
    named = {path for text in texts for path in line.findall(text)}
    within = tuple(f"{module}/" for module in modules)
    return sorted(path for path in named if f"{path}/".startswith(within))[:200]


def _sources(folder: Path) -> list[str]:
    return loose_sources(folder, (".go",))


def _module(folder: Path, workshop: Workshop) -> Plan:
    at_top = (text_of(folder / name) for name in _sources(folder) if "/" not in name)
    if any(re.search(r"(?m)^package main\b", text) and "go:build ignore" not in text for text in at_top):
        return Plan(("go", "build", "-o", "bot", "."), (GO,))
    modules = [f"./{name.removesuffix('go.mod')}..." for name in _module_files(folder) if name != "go.work"]
    return Plan(("go", "build", "-o", "bin/", *modules), (GO,))


def _loose(folder: Path, workshop: Workshop) -> Plan:
    _compile_standard_library(workshop)
    return Plan(("go", "build", "-o", "bot", *as_arguments(_sources(folder))), (GO,))


LANGUAGE = Language(
    compilers={"Go": GO},
    suffixes=(".go",),
    recipes=(
        Recipe(_module, ("go.mod", "go.work"), "go build", "go", _supply),
        Recipe(_loose, loose=_sources),
    ),
    lone_name=lambda file: "main.go",
    registry=PROXY,
    environment={
        "GOPROXY": "off",
        "GOSUMDB": "off",  # it is another host. The entrant's go.sum is still held to
        "GOTOOLCHAIN": "local",
        "GOCACHE": f"{{scratch}}/{_CACHE}",
        "GOFLAGS": "-buildvcs=false -trimpath -modcacherw -gcflags=all=-dwarf=false -ldflags=-w",
        "GOGC": "400",
        "GOMAXPROCS": str(min(os.cpu_count() or 1, 4)),
    },
    advice={
        "inconsistent vendoring": "Run `go mod vendor` again, or leave the vendor folder out.",
        "GOPROXY=off|missing go.sum entry|no required module|updates to go.mod needed": (
            "Run `go mod tidy`, and hand in go.mod and go.sum too."
        ),
        "requires go >=": "It asks for a newer Go than this host has. Lower the `go` line in go.mod.",
    },
)
