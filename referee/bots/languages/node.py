"""JavaScript and TypeScript: a `package.json`, or loose TypeScript. No package's install script is run."""

import json
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from referee.base.errors import RefusalError
from referee.base.text import printable, quoted
from referee.bots.languages.description import (
    BOT,
    MAX_BUILD_FILE,
    MAX_LOCK_FILE,
    RELAY,
    Command,
    Job,
    Language,
    Plan,
    Recipe,
    Registry,
    Tool,
    Workshop,
    in_turn,
    inside,
    loose_sources,
    not_by_name,
    read_build_file,
    require_few,
    speaks_to_us,
)
from referee.bots.runtime.executables import NODE
from referee.bots.submission.unpacking import text_of


def _version(npm: Path) -> str | None:
    about = npm.parents[1] / "package.json"
    return json.loads(about.read_bytes()).get("version") if about.is_file() else None


NPM = Tool("npm", _version, beside=NODE, parts=("bin/npm-cli.js", "."))
REGISTRY = Registry("npm", "https://registry.npmjs.org", r"/-/.*\.tgz$")

_PACKAGE, _LOCK, _MODULES = "package.json", "package-lock.json", "node_modules"
_JAVASCRIPT, _TYPESCRIPT = (".js", ".mjs", ".cjs"), (".ts", ".mts", ".cts")
_BUNDLER = {"esbuild": "^0.25.0"}
_INSTALL = f"npm install --ignore-scripts --git=false --loglevel=error --registry={RELAY}/"
_NAME = r"(?:@\w[\w.-]*/)?\w[\w.-]*"
_RANGE = rf"(?:npm:{_NAME}@)?(?!.*\.(?:tgz|tar|gz)$)(?!\.)[\w .*^~<>=|+-]{{0,200}}"
# They only test, lint or restart, and are most of what a project installs.
_NOT_NEEDED = re.compile(
    r"(@[\w-]+/)?(typescript-)?(eslint|prettier|biome|jest|ts-jest|vitest|mocha|nodemon)|@eslint/"
)
_LOCKED_KEYS = (
    *("name", "version", "integrity", "bin", "os", "cpu", "libc", "optional"),
    *("dependencies", "optionalDependencies", "peerDependencies", "peerDependenciesMeta"),
)

T = TypeVar("T")


class _Package(msgspec.Struct, rename="camel"):
    type: str = ""
    main: str = ""
    scripts: dict[str, str] = {}
    dependencies: dict[str, str] = {}
    dev_dependencies: dict[str, str] = {}
    optional_dependencies: dict[str, str] = {}
    overrides: dict[str, Any] = {}
    workspaces: Any = None


class _Lock(msgspec.Struct):
    packages: dict[str, dict[str, Any]] = {}


def _read(folder: Path, name: str, shape: type[T], limit: int = MAX_BUILD_FILE) -> T:
    text = read_build_file(folder, name, limit) if (folder / name).is_file() else "{}"
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise RefusalError(
            f"{name} cannot be read: {printable(str(error))}. `npm install` says more."
        ) from error


def _supply(folder: Path, workshop: Workshop) -> None:
    if (folder / _MODULES).is_dir():  # the entrant's own build has asked for these
        return
    package = _read(folder, _PACKAGE, _Package)
    if package.workspaces:
        raise RefusalError(f'{_PACKAGE}: "workspaces" are not followed. Hand in one package, or a bundle.')
    build = " ".join(package.scripts.get(name, "") for name in ("prebuild", "build", "postbuild"))
    tools = {
        name: wanted
        for name, wanted in package.dev_dependencies.items()
        if not _NOT_NEEDED.match(name) or re.search("lint|test|prettier|biome", build)
    }
    extra = _BUNDLER if _entry_to_bundle(folder, package) else {}
    overrides = {
        name: wanted
        for name, wanted in package.overrides.items()
        if isinstance(wanted, str) and wanted[:1] != "$"
    }
    project = {
        "dependencies": _by_name(extra | tools | package.dependencies, folder),
        "optionalDependencies": _by_name(package.optional_dependencies, folder),
    }
    if any(project.values()):
        files = {_PACKAGE: project | {"overrides": _by_name(overrides, folder)}, _LOCK: _lock(folder)}
        texts = {f"{BOT}/{name}": json.dumps(content) for name, content in files.items()}
        workshop.fetch(REGISTRY, NPM, Job(_INSTALL, texts, (f"{BOT}/{_MODULES}",)))


def _by_name(listed: dict[str, str], folder: Path) -> dict[str, str]:
    require_few(listed, _PACKAGE)
    for name, wanted in listed.items():
        if not re.fullmatch(_NAME, name, re.ASCII):
            raise RefusalError(f"{_PACKAGE}: {quoted(name)} is not the name of a package. Correct it.")
        if not (re.fullmatch(_RANGE, wanted, re.ASCII) or _own_folder(folder, wanted)):
            raise not_by_name(_PACKAGE, name, wanted)
    return {name: wanted for name, wanted in listed.items() if not _own_folder(folder, wanted)}


def _own_folder(folder: Path, wanted: str) -> str | None:
    place = inside(folder, "", wanted.removeprefix("file:")) if wanted.startswith(("file:", ".")) else None
    return place if place and (folder / place).is_dir() else None


def _lock(folder: Path) -> dict[str, object]:
    """The versions that the author had, without the addresses that they had them from."""
    packages = {
        place: {key: entry[key] for key in _LOCKED_KEYS if key in entry}
        for place, entry in _read(folder, _LOCK, _Lock, MAX_LOCK_FILE).packages.items()
        if re.fullmatch(rf"({_MODULES}/{_NAME}/)+", f"{place[:500]}/", re.ASCII)
        and re.fullmatch(r"\d+\.\d+\.\d+[\w.+-]*", str(entry.get("version"))[:100], re.ASCII)
    }
    return {"lockfileVersion": 3, "packages": {"": {}, **packages}}


def _started(package: _Package) -> list[str]:
    """The words of `npm start`, after any `&&`."""
    return package.scripts.get("start", "")[:1000].rpartition("&&")[2].replace('"', "").split()


def _entry_to_bundle(folder: Path, package: _Package) -> str | None:
    """TypeScript that its author starts as it is, or for which no script says how it is built."""
    named = (inside(folder, "", word) for word in (*_started(package), package.main))
    if entry := next(
        (name for name in named if name and name.endswith(_TYPESCRIPT) and (folder / name).is_file()), None
    ):
        return entry
    files = _typescript(folder)
    speaking = [name for name in files[:200] if speaks_to_us(folder / name)]
    is_typescript = speaking or (files and not loose_sources(folder, _JAVASCRIPT))
    return (
        _likeliest(files, speaking or files)[0] if is_typescript and "build" not in package.scripts else None
    )


def _typescript(folder: Path) -> list[str]:
    return [
        name
        for name in loose_sources(folder, _TYPESCRIPT)
        if not re.search(r"\.(d|test|spec|config)\.", name)
    ]


def _likeliest(files: Sequence[str], otherwise: Sequence[str]) -> Sequence[str]:
    called = ([name for name in files if Path(name).stem == stem] for stem in ("index", "main", "bot"))
    return next(filter(None, called), otherwise)


def _plan(folder: Path, workshop: Workshop) -> Plan:
    package = _read(folder, _PACKAGE, _Package)
    steps, start = [], _started(package)
    for name, wanted in (package.dev_dependencies | package.dependencies).items():
        if place := _own_folder(folder, wanted):
            link = f"{_MODULES}/{name}"
            steps += [
                ("mkdir", "-p", str(Path(link).parent)),
                ("ln", "-sn", "../" * link.count("/") + place, link),
            ]
    if entry := _entry_to_bundle(folder, package):
        is_module = package.type == "module" or (
            "require(" not in text_of(folder / entry) and not (folder / _PACKAGE).exists()
        )
        bundle = f"{entry}.{'mjs' if is_module else 'cjs'}"
        options = (
            "--bundle",
            "--platform=node",
            "--packages=external",
            f"--format={'esm' if is_module else 'cjs'}",
        )
        steps.append(
            (f"{_MODULES}/.bin/esbuild", f"./{entry}", *options, "--log-level=error", f"--outfile={bundle}")
        )
        words = [inside(folder, "", word) for word in start]
        start = [NODE, bundle, *(start[words.index(entry) + 1 :] if entry in words else ())]
    elif "build" in package.scripts:
        steps.append(("npm", "run", "--silent", "build"))
    return Plan(in_turn(steps), (NPM,), programs=partial(_programs, start=start, main=package.main))


def _loose(folder: Path, workshop: Workshop) -> Plan:
    _supply(folder, workshop)
    return _plan(folder, workshop)


def _programs(product: Path, made: Sequence[str], start: Sequence[str], main: str) -> dict[str, Command]:
    def found(word: str) -> str | None:
        names = (inside(product, "", word + end) for end in ("", ".js", "/index.js"))
        return next((name for name in names if name and (product / name).is_file()), None)

    at = next((at for at, word in enumerate(start) if at and not word.startswith("-")), None)
    if (
        at
        and start[0] in (NODE, "nodemon")
        and (name := found(main or "." if start[at] == "." else start[at]))
    ):
        options = [word for word in start[1:at] if start[0] == NODE and word != "--watch"]
        return {name: (NODE, *options, f"./{name}", *start[at + 1 :])}
    built = [name for name in made if name.endswith(_JAVASCRIPT) and not name.startswith(f"{_MODULES}/")]
    files = built or [
        name
        for name in loose_sources(product, _JAVASCRIPT, anywhere=True)
        if not name.startswith(f"{_MODULES}/")
    ]
    speaking = [name for name in files[:200] if speaks_to_us(product / name)]
    # `npm init` names a main of its own, which may have stayed a greeting.
    named = (
        [name] if main and (name := found(main)) and (name in speaking or "bot.js" not in speaking) else []
    )
    return {
        name: (NODE, f"./{name}") for name in named or _likeliest(speaking, ()) or _likeliest(files, files)
    }


def _compiled(folder: Path) -> list[str]:
    """Where its author's tsc has written, if the build will write there again."""
    files = [folder / "tsconfig.json", folder / _PACKAGE]
    settings, package = (text_of(file) if file.is_file() else "" for file in files)
    found = re.search(r'(?m)^[^/\n]{0,200}"outDir": *"(?:\./)?(\w[\w-]{0,50})/?"', settings)
    is_source = not found or any(name.startswith(f"{found[1]}/") for name in _typescript(folder))
    return [found[1]] if found and not is_source and re.search(r'"build": *"tsc"', package) else []


LANGUAGE = Language(
    compilers={"npm, TypeScript": NPM},
    suffixes=(*_JAVASCRIPT, *_TYPESCRIPT),
    recipes=(
        Recipe(
            _plan,
            (_PACKAGE,),
            "npm run build",
            "npm( install| ci| run build)?",
            _supply,
            replaces=(_MODULES,),
        ),
        Recipe(
            _loose, loose=lambda folder: [] if loose_sources(folder, _JAVASCRIPT) else _typescript(folder)
        ),
    ),
    lone_name=lambda file: "bot.ts" if file.suffix.lower() in _TYPESCRIPT else None,
    registry=REGISTRY,
    environment={f"npm_config_{name}": "false" for name in ("audit", "fund", "update_notifier")}
    | {"npm_config_globalconfig": "{scratch}/no-npmrc"},
    advice={r"\btsc: not found": "Run `npm install --save-dev typescript`, so that package.json lists it."},
    leftovers=_compiled,
    intermediates=tuple(
        f"{_MODULES}/{name}"
        for name in ("typescript", "@typescript", "@types", "esbuild", "@esbuild", ".bin")
    ),
)
