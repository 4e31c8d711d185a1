"""Rust: a Cargo package or workspace, or loose files.

Cargo fetches for a likeness of the project: the same manifests, with only their names, versions and features.
"""

import json
import os
import shlex
from glob import glob
from pathlib import Path
from typing import Any

import msgspec

from referee.base.errors import RefusalError
from referee.base.text import printable
from referee.base.tomlfile import parse_toml
from referee.bots.languages.description import (
    BOT,
    MAX_LOCK_FILE,
    MAX_MODULES,
    RELAY,
    HostPart,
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

RUSTC = Tool(
    "rustc",
    places=("$CARGO_HOME/bin", "~/.cargo/bin"),
    question=("--print", "sysroot"),
    parts=("bin/rustc", "bin/cargo", "lib"),
)
CRATES = Registry("cargo", "https://index.crates.io", r"(/download|\.crate)$", "config.json")

_MANIFEST, _LOCK, _CONFIG = "Cargo.toml", "Cargo.lock", ".cargo/config.toml"
_CRATES_IO = "registry+https://github.com/rust-lang/crates.io-index"  # a name in lock files, never fetched
_KINDS = ("dependencies", "dev-dependencies", "build-dependencies")
_PLAIN_KEYS = ("version", "features", "default-features", "optional", "package", "workspace", "path")
_PROFILE_KEYS = ("opt-level", "debug", "lto", "panic", "codegen-units", "strip", "overflow-checks")
_COMPILED = ("build", "deps", "incremental", ".fingerprint")
_WRAPPER, _OWN_CONFIG, _CHECKSUMS = ".cargo/rustc", ".cargo/config*", ".cargo-checksum.json"
_REPLACED = {"crates-io": {"replace-with": "ours"}}
# A private registry has Cargo insist on a token, though it is the relay that logs in.
_RELAYED = {"ours": {"index": f"sparse+{RELAY}/", "token": "none", "credential-provider": "cargo:token"}}
_FETCH = "CARGO_NET_OFFLINE=false cargo vendor --quiet --respect-source-config --versioned-dirs ../vendor"
_VENDORED = ("--config", "source.crates-io.replace-with='own'", "--config", "source.own.directory='vendor'")

Table = dict[str, Any]


class _Locked(msgspec.Struct, omit_defaults=True):
    name: str
    version: str
    source: str | None = None
    checksum: str | None = None


def _supply(folder: Path, workshop: Workshop) -> None:
    # Only its own configuration can name another folder than the usual one.
    if any(folder.glob(f"{'*' if any(folder.glob(_OWN_CONFIG)) else 'vendor'}/*/{_CHECKSUMS}")):
        return
    likenesses = _likenesses(folder)
    if not any(_named(each) for each in likenesses.values()):
        return
    project = {f"{BOT}/{base}/{_MANIFEST}": _toml(each) for base, each in likenesses.items()}
    project |= {f"{BOT}/{base}/empty.rs": "" for base in likenesses}
    fetching = {**project, **_lock(folder), _CONFIG: _toml({"source": _REPLACED, "registries": _RELAYED})}
    fetched = workshop.fetch(CRATES, RUSTC, Job(_FETCH, fetching, ("vendor",)))
    # Cargo compiles a crate again if its source has moved.
    vendor = str(workshop.share(fetched / "vendor"))
    # The bot is not to hold that path. Among `rustflags`, the option would clash with the entrant's own.
    wrapper = f'#!/bin/sh\nexec "$@" --remap-path-prefix={shlex.quote(vendor)}=crates\n'
    config = {"source": _REPLACED | {"ours": {"directory": vendor}}, "build": {"rustc-wrapper": _WRAPPER}}
    workshop.write({_CONFIG: _toml(config), _WRAPPER: wrapper})
    # The cache outlasts an entrant who is erased, so it must not keep what their crates are called.
    own = [f"--package={each['package'].get('name')}" for each in likenesses.values() if "package" in each]
    script = f"cargo build --release --quiet && cargo clean --release --quiet {shlex.join(own)}"
    compiled = tuple(f"{BOT}/target/release/{part}" for part in _COMPILED)
    workshop.compile_ahead(RUSTC, Job(script, project, compiled))


def _likenesses(folder: Path) -> dict[str, Table]:
    """By the folder of each crate that is the bot's own."""
    found: dict[str, Table] = {}
    ahead = ["."]
    while ahead:
        if (base := ahead.pop()) in found or not (folder / base / _MANIFEST).is_file():
            continue
        if len(found) == MAX_MODULES:
            raise RefusalError(f"It has more than {MAX_MODULES} crates of its own. Leave some out.")
        name = printable(os.path.normpath(f"{base}/{_MANIFEST}"))
        manifest = parse_toml(read_build_file(folder, f"{base}/{_MANIFEST}"), name)
        try:
            found[base] = _likeness(manifest, _Crate(folder, base, name, ahead))
        except (AttributeError, KeyError, TypeError) as error:
            raise RefusalError(f"{name} is not as Cargo wants it. `cargo check` says why.") from error
    if len(found) == 1 and "package" in found["."]:  # so that all who need the same crates share them
        found["."]["package"] |= {"name": "project", "version": "0.0.0"}
    return found


class _Crate:
    def __init__(self, folder: Path, base: str, file: str, ahead: list[str]) -> None:
        self.folder, self.base, self.file, self._ahead = folder, base, file, ahead

    def follow(self, dependency: str, path: str) -> str:
        if (target := inside(self.folder, self.base, path)) is None:
            raise not_by_name(self.file, dependency, path)
        self._ahead.append(target)
        return os.path.relpath(target, self.base)

    def dependencies(self, table: Table, kinds: tuple[str, ...] = _KINDS) -> Table:
        return {kind: self._plain(table[kind]) for kind in kinds if table.get(kind)}

    def _plain(self, listed: Table) -> Table:
        require_few(listed, self.file)
        plain = {}
        for name, given in sorted(listed.items()):
            pairs = {"version": given} if isinstance(given, str) else given
            wanted = {key.replace("_", "-"): value for key, value in pairs.items()}
            for place in _only(wanted, ("git", "registry", "registry-index")).values():
                raise not_by_name(self.file, name, str(place))
            if "path" in wanted:
                wanted["path"] = self.follow(name, wanted["path"])
            plain[name] = _only(wanted, _PLAIN_KEYS)
        return plain


def _likeness(manifest: Table, crate: _Crate) -> Table:
    likeness = crate.dependencies(manifest) | _only(manifest, ("features",))
    if targets := manifest.get("target"):  # a mere workspace must have none, not even an empty one
        likeness["target"] = {name: crate.dependencies(each) for name, each in targets.items()}
    likeness["patch"] = crate.dependencies(manifest.get("patch", {}), ("crates-io",))
    likeness["profile"] = {"release": _only(manifest.get("profile", {}).get("release", {}), _PROFILE_KEYS)}
    about = ("version", "edition", "rust-version")
    if package := manifest.get("package"):
        likeness |= {"package": _only(package, ("name", "resolver", *about)), "lib": {"path": "empty.rs"}}
    if (workspace := manifest.get("workspace")) is not None:
        likeness["workspace"] = crate.dependencies(workspace) | _only(workspace, ("resolver", "exclude"))
        shared = _only(workspace.get("package", {}), about)
        likeness["workspace"] |= {"members": _members(crate, workspace), "package": shared}
    return likeness


def _members(crate: _Crate, workspace: Table) -> list[str]:
    """Only the last step of each may be a pattern."""
    excluded, members = set(map(os.path.normpath, workspace.get("exclude", ()))), list[str]()
    for pattern in workspace.get("members", [])[:MAX_MODULES]:
        above, last = os.path.split(crate.follow(pattern, pattern))
        found = sorted(glob(f"{last}/{_MANIFEST}", root_dir=crate.folder / crate.base / above))[:MAX_MODULES]
        members += [os.path.join(above, os.path.dirname(name)) for name in found]
    return [crate.follow(name, name) for name in members if name not in excluded]


def _named(likeness: Table) -> bool:
    """Whether it needs anything of the registry."""
    tables = (likeness, likeness.get("workspace", {}), *likeness.get("target", {}).values())
    wanted = (each for table in tables for kind in _KINDS for each in table.get(kind, {}).values())
    return any(not each.keys() & {"path", "workspace"} for each in wanted)


def _lock(folder: Path) -> dict[str, str]:
    """The versions that the author had."""
    if not (folder / _LOCK).is_file():
        return {}
    listed = parse_toml(read_build_file(folder, _LOCK, MAX_LOCK_FILE), _LOCK).get("package", [])
    try:
        crates = [each for each in msgspec.convert(listed, list[_Locked]) if each.source == _CRATES_IO]
    except msgspec.ValidationError as error:
        raise RefusalError(f"{_LOCK} is damaged. Delete it, and run `cargo build`.") from error
    return {f"{BOT}/{_LOCK}": _toml({"version": 3, "package": msgspec.to_builtins(crates)})}


def _only(table: Table, keys: tuple[str, ...]) -> Table:
    return {key: table[key] for key in keys if key in table}


def _toml(table: Table) -> str:
    return "".join(f"{_value(key)} = {_value(value)}\n" for key, value in table.items())


def _value(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_value(key)} = {_value(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)


def _package(folder: Path, workshop: Workshop) -> Plan:
    lacks_config = any(folder.glob(f"vendor/*/{_CHECKSUMS}")) and not any(folder.glob(_OWN_CONFIG))
    return Plan(("cargo", "build", "--release", "--quiet", *(_VENDORED if lacks_config else ())), (RUSTC,))


def _sources(folder: Path) -> list[str]:
    return loose_sources(folder, (".rs",))


def _loose(folder: Path, workshop: Workshop) -> Plan:
    files = _sources(folder)
    main = files if len(files) == 1 else [name for name in files if Path(name).stem in ("main", "bot")]
    if len(main) != 1:
        raise RefusalError("It is not plain which Rust file is the program. Call that one main.rs.")
    options = ("--edition=2021", "-O", "-Cstrip=debuginfo")
    return Plan(("rustc", *options, "-o", "bot", *as_arguments(main)), (RUSTC,))


def _leftovers(folder: Path) -> list[str]:
    marks = ("*/CACHEDIR.TAG", "*/.rustc_info.json")
    return [path.parent.name for mark in marks for path in folder.glob(mark)]


LANGUAGE = Language(
    compilers={"Rust": RUSTC},
    suffixes=(".rs",),
    recipes=(
        Recipe(_package, (_MANIFEST,), "cargo build --release", "cargo", _supply),
        Recipe(_loose, loose=_sources),
    ),
    lone_name=lambda file: "main.rs",
    registry=CRATES,
    environment={"CARGO_NET_OFFLINE": "true", "CARGO_BUILD_JOBS": "1"},
    advice={
        "offline mode|--offline": "Leave out vendor and .cargo, and the league fetches its crates.",
        "unlinked crate|undeclared crate": "List each crate that it uses in a Cargo.toml.",
    },
    host_parts=(
        HostPart(
            "`wasm32-wasip1` target may not", "rustc", "rustup's target wasm32-wasip1", "lib/*/wasm32-wasip1"
        ),
        HostPart("linker `rust-lld` not found", "rustc", "rust-llvm", "lib/rustlib/*/bin/*ld"),
    ),
    leftovers=_leftovers,
    intermediates=lambda folder: [f"target/*/{part}" for part in _COMPILED],
)
