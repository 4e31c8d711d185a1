"""JavaScript and TypeScript: a `package.json`, or loose TypeScript. No package's install script is run."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from referee.base.errors import RefusalError
from referee.base.limits import KIB
from referee.base.text import printable, quoted
from referee.bots.languages.description import (
    BOT,
    MAX_BUILD_FILE,
    MAX_LOCK_FILE,
    MOST_FILES_READ,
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
from referee.bots.submission.manifest import MANIFEST, read_manifest
from referee.bots.submission.unpacking import text_of


def _version(npm: Path) -> str | None:
    about = npm.parents[1] / "package.json"
    return json.loads(about.read_bytes()).get("version") if about.is_file() else None


NPM = Tool("npm", _version, beside=NODE, parts=("bin/npm-cli.js", "."))
REGISTRY = Registry("npm", "https://registry.npmjs.org", r"/-/.*\.tgz$")

_PACKAGE, _LOCK, _MODULES = "package.json", "package-lock.json", "node_modules"
_JAVASCRIPT, _TYPESCRIPT = (".js", ".mjs", ".cjs"), (".ts", ".mts", ".cts")
_ASKED_BY = "npm( install| ci| run build)?"
_BUNDLER = {"esbuild": "^0.25.0"}
_INSTALL = f"npm install --ignore-scripts --git=false --loglevel=error --registry={RELAY}/"
_NAME = r"(?:@\w[\w.-]{0,200}/)?\w[\w.-]{0,200}"
_RANGE = rf"(?:npm:{_NAME}@)?(?!.*\.(?:tgz|tar|gz)$)(?!\.)[\w .*^~<>=|+-]{{0,200}}"
# They only test, lint or restart, and are most of what a project installs.
_NOT_NEEDED = re.compile(
    r"(@(?!types/)[\w-]+/)?(typescript-)?(eslint|prettier|biome|jest|ts-jest|vitest|mocha|nodemon)|@eslint/"
)
_OTHER_LOCKS = ("yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb", "npm-shrinkwrap.json")
_RUNNERS = (NODE, "nodemon", "tsx", "ts-node", "ts-node-esm", "ts-node-dev")
_WITH_A_VALUE = re.compile(r" (?:-r|--(require|import|loader|env-file)) ")  # among Node's options
_BUNDLING = ("--bundle", "--platform=node", "--target=node18", "--packages=external", "--log-level=error")
_NEEDS = ("dependencies", "optionalDependencies", "peerDependencies")
_PLATFORM = ("os", "cpu", "libc")
_LOCKED = (*_NEEDS, *_PLATFORM, "name", "version", "integrity", "bin", "optional", "peerDependenciesMeta")

T = TypeVar("T")


class _Package(msgspec.Struct, rename="camel"):
    type: str = ""
    main: str = ""
    scripts: dict[str, str] = {}
    dependencies: dict[str, str] = {}
    dev_dependencies: dict[str, str] = {}
    optional_dependencies: dict[str, str] = {}
    peer_dependencies: dict[str, str] = {}
    overrides: dict[str, Any] = {}
    workspaces: Any = None

    def plain_overrides(self) -> dict[str, str]:
        return {name: to for name, to in self.overrides.items() if isinstance(to, str) and to[:1] != "$"}


class _Lock(msgspec.Struct):
    packages: dict[str, dict[str, Any]] = {}


def _is(pattern: str, text: object) -> bool:
    return isinstance(text, str) and len(text) <= 500 and bool(re.fullmatch(pattern, text, re.ASCII))


def _read(folder: Path, name: str, shape: type[T], limit: int = MAX_BUILD_FILE) -> T:
    text = read_build_file(folder, name, limit) if (folder / name).is_file() else "{}"
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        cause = printable(str(error))
        raise RefusalError(f"{name} cannot be read: {cause}. `npm install` says more.") from error


def _supply(folder: Path, workshop: Workshop) -> None:
    if (folder / _MODULES).is_dir():  # the entrant's own build has asked for these
        return
    package = _read(folder, _PACKAGE, _Package)
    if package.workspaces:
        raise RefusalError(f'{_PACKAGE}: "workspaces" are not followed. Hand in one package, or a bundle.')
    bundler = _BUNDLER if _entry_to_bundle(folder, package) else {}
    wanted = bundler | package.peer_dependencies | _tools(folder, package) | package.dependencies
    project = {
        "dependencies": _by_name(wanted, folder),
        "optionalDependencies": _by_name(package.optional_dependencies, folder),
    }
    if any(project.values()):
        project["overrides"] = _by_name(package.plain_overrides(), folder)
        files = {f"{BOT}/{_PACKAGE}": json.dumps(project), f"{BOT}/{_LOCK}": _lock(folder)}
        notes = tuple(_passed_over(folder, package))
        workshop.fetch(REGISTRY, NPM, Job(_INSTALL, files, (f"{BOT}/{_MODULES}",), notes))


def _tools(folder: Path, package: _Package) -> dict[str, str]:
    """Those that the build may need. `tsc` also compiles tests and settings, and wants what they import."""
    require_few(tools := package.dev_dependencies, _PACKAGE)
    build = " ".join(package.scripts.get(name, "") for name in ("prebuild", "build", "postbuild"))
    if re.search("lint|test|prettier|biome|npm run", build):
        return tools
    files = filter(Path.is_file, sorted(folder.rglob("*.*ts"))[:MOST_FILES_READ] if "tsc" in build else ())
    imports = " ".join(text_of(file, 4 * KIB) for file in files)
    return {name: tools[name] for name in tools if not _NOT_NEEDED.match(name) or name in imports}


def _by_name(listed: dict[str, str], folder: Path) -> dict[str, str]:
    require_few(listed, _PACKAGE)
    for name, wanted in listed.items():
        if not _is(_NAME, name):
            raise RefusalError(f"{_PACKAGE}: {quoted(name)} is not the name of a package. Correct it.")
        if not (_is(_RANGE, wanted) or _own_folder(folder, wanted)):
            raise not_by_name(_PACKAGE, name, wanted)
    return {name: wanted for name, wanted in listed.items() if not _own_folder(folder, wanted)}


def _own_folder(folder: Path, wanted: str) -> str | None:
    place = inside(folder, "", wanted.removeprefix("file:")) if wanted.startswith(("file:", ".")) else None
    return place if place and (folder / place).is_dir() else None


def _lock(folder: Path) -> str:
    """The versions that the author had, without the addresses that they had them from."""
    packages = {
        place: {key: entry[key] for key in _LOCKED if key in entry}
        for place, entry in _read(folder, _LOCK, _Lock, MAX_LOCK_FILE).packages.items()
        if _is(rf"({_MODULES}/{_NAME}/)+", f"{place}/") and _is_by_name(entry)
    }
    return json.dumps({"lockfileVersion": 3, "packages": {"": {}, **packages}})


def _is_by_name(locked: dict[str, Any]) -> bool:
    tables = [locked.get(key, {}) for key in _NEEDS]
    if not all(isinstance(table, dict) for table in tables):
        return False
    needs = all(_is(_NAME, name) and _is(_RANGE, table[name]) for table in tables for name in table)
    return (
        needs and _is(_NAME, locked.get("name", "a")) and _is(r"\d+\.\d+\.\d[\w.+-]*", locked.get("version"))
    )


def _started(package: _Package) -> tuple[list[str], str, list[str]]:
    """Of `npm start` after any `&&`: Node's options, the script and its arguments. Or none of them."""
    line = package.scripts.get("start", "")[:1000].rpartition("&&")[2].replace("\\", "/")
    line = _WITH_A_VALUE.sub(lambda found: f" --{found[1] or 'require'}=", line)
    with suppress(ValueError, StopIteration):  # for a quote that is not closed, or no script
        runner, *words = (word for word in shlex.split(line) if word not in ("npx", "watch", "--watch"))
        at = next(at for at, word in enumerate(words) if not word.startswith("-"))
        if runner in _RUNNERS and not re.search(r"[|<>;&$\0]", line):
            script = (package.main or ".") if words[at] == "." else words[at]
            return words[:at] if runner == NODE else [], script, words[at + 1 :]
    return [], "", []


def _entry_to_bundle(folder: Path, package: _Package) -> str | None:
    """TypeScript that its author starts as it is, or for which no script says how it is built."""
    if "build" in package.scripts and (folder / MANIFEST).is_file() and read_manifest(folder / MANIFEST).run:
        return None  # that names what the script makes
    name = inside(folder, "", _started(package)[1] or package.main)
    if name and name.endswith(_TYPESCRIPT) and (folder / name).is_file():
        return name
    files = _typescript(folder)
    speaking = [name for name in files[:MOST_FILES_READ] if speaks_to_us(folder / name)]
    if "build" in package.scripts or not files or (not speaking and loose_sources(folder, _JAVASCRIPT)):
        return None
    return (_called_bot(files) or speaking or files)[0]


def _typescript(folder: Path) -> list[str]:
    files = loose_sources(folder, _TYPESCRIPT)
    return [name for name in files if not re.search(r"\.(d|test|spec|config)\.", name)]


def _called_bot(files: Sequence[str]) -> Sequence[str]:
    called = ([name for name in files if Path(name).stem == stem] for stem in ("index", "main", "bot"))
    return next(filter(None, called), ())


def _plan(folder: Path, workshop: Workshop) -> Plan:
    package = _read(folder, _PACKAGE, _Package)
    steps: list[Command] = []
    for name, wanted in (package.dev_dependencies | package.dependencies).items():
        if place := _own_folder(folder, wanted):
            link = f"{_MODULES}/{name}"
            steps.append(("mkdir", "-p", str(Path(link).parent)))
            steps.append(("ln", "-sn", "../" * link.count("/") + place, link))
    options, script, arguments = _started(package)
    if entry := _entry_to_bundle(folder, package):
        is_module = _is_module(folder, entry, package)
        script = f"{entry}.{'mjs' if is_module else 'cjs'}"
        options = [word for word in options if not re.search("ts-node|tsx|tsconfig|-types", word)]
        output = (f"--format={'esm' if is_module else 'cjs'}", f"--outfile={script}")
        steps.append((f"{_MODULES}/.bin/esbuild", f"./{entry}", *_BUNDLING, *output))
    elif "build" in package.scripts:
        steps.append(("npm", "run", "--silent", "build"))

    def programs(product: Path, made: Sequence[str]) -> dict[str, Command]:
        name = _file_called(product, script)
        names = [name] if name else _scripts(product, made, package.main)
        return {name: (NODE, *options, f"./{name}", *arguments) for name in names}

    return Plan(in_turn(steps), (NPM,), tuple(_passed_over(folder, package)), programs)


def _is_module(folder: Path, entry: str, package: _Package) -> bool:
    if entry.endswith(".ts") and not (folder / _PACKAGE).exists():
        return "require(" not in text_of(folder / entry)
    return package.type == "module" if entry.endswith(".ts") else entry.endswith(".mts")


def _passed_over(folder: Path, package: _Package) -> Iterator[str]:
    start = re.sub("(npm run build|tsc) &&", "", package.scripts.get("start", ""))
    if "prestart" in package.scripts or "&&" in start or (start and not _started(package)[1]):
        yield f'{_PACKAGE}: "start" is followed only as far as it gives node a script and its arguments.'
    if package.overrides != package.plain_overrides():
        yield f'{_PACKAGE}: of its "overrides", only those that are a plain version are followed.'
    for name in filter(lambda name: (folder / name).is_file(), (_LOCK, *_OTHER_LOCKS)):
        if name != _LOCK or '"lockfileVersion": 1' in text_of(folder / name, KIB):
            yield f"{name} is not kept to. To pin versions, make a {_LOCK} with npm 7 or later."


def _loose(folder: Path, workshop: Workshop) -> Plan:
    _supply(folder, workshop)
    return _plan(folder, workshop)


def _file_called(product: Path, word: str) -> str | None:
    names = (inside(product, "", word + end) for end in ("", ".js", "/index.js") if word)
    return next((name for name in names if name and (product / name).is_file()), None)


def _scripts(product: Path, made: Sequence[str], main: str) -> Sequence[str]:
    """Those that may be the bot, if `start` names none."""

    def own(names: Sequence[str]) -> list[str]:
        return [name for name in names if name.endswith(_JAVASCRIPT) and not name.startswith(f"{_MODULES}/")]

    files = own(made) or own(loose_sources(product, _JAVASCRIPT, anywhere=True))
    speaking = [name for name in files[:MOST_FILES_READ] if speaks_to_us(product / name)]
    # `npm init` names a main of its own, which may have stayed a greeting.
    if (name := _file_called(product, main)) and (name in speaking or "bot.js" not in speaking):
        return [name]
    return _called_bot(speaking) or _called_bot(files) or files


def _compiled(folder: Path) -> list[str]:
    """Where its author's tsc has written, if the build will write there again."""
    files = [folder / "tsconfig.json", folder / _PACKAGE]
    settings, package = (text_of(file) if file.is_file() else "" for file in files)
    found = re.search(r'(?m)^[^/\n]{0,200}"outDir": *"(?:\./)?(\w[\w-]{0,50})/?"', settings)
    is_source = not found or any(name.startswith(f"{found[1]}/") for name in _typescript(folder))
    return [found[1]] if found and not is_source and re.search(r'"build": *"tsc"', package) else []


def _intermediates(folder: Path) -> list[str]:
    """Among them the compilers, unless the bot itself depends on one."""
    compilers = {"typescript", "esbuild"}
    with suppress(RefusalError):  # a Makefile may have done without it
        compilers -= {*_read(folder, _PACKAGE, _Package).dependencies}
    names = (*compilers, *(f"@{name}" for name in compilers), "@types", ".bin", f".{_LOCK}")
    return [f"{_MODULES}/{name}" for name in names]


LANGUAGE = Language(
    compilers={"npm, TypeScript": NPM},
    suffixes=(*_JAVASCRIPT, *_TYPESCRIPT),
    recipes=(
        Recipe(_plan, (_PACKAGE,), "npm run build", _ASKED_BY, _supply, replaces=(_MODULES,)),
        Recipe(_loose, loose=lambda bot: [] if loose_sources(bot, _JAVASCRIPT) else _typescript(bot)),
    ),
    lone_name=lambda file: "bot.ts" if file.suffix.lower() in _TYPESCRIPT else None,
    registry=REGISTRY,
    environment={f"npm_config_{name}": "false" for name in ("audit", "fund", "update_notifier")}
    | {"npm_config_globalconfig": "{scratch}/no-npmrc"},
    advice={r"\btsc: not found": "Run `npm install --save-dev typescript`, so that package.json lists it."},
    leftovers=_compiled,
    intermediates=_intermediates,
)
