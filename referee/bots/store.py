"""Keeps bots by the digest of their content.

DIGEST/bot.json   the record: name, command, lock and build
DIGEST/files/     the bot's folder
DIGEST/source/    what that was built from, if it was built. A cluster's workers do not get it
DIGEST/wheels/    its locked dependencies
cache/            Python environments, compiled WebAssembly and what builds share, made when they are needed
"""

import hashlib
import io
import os
import re
import shutil
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import structs

from referee.base.errors import HostError, InputError, RefusalError
from referee.base.files import draft_in, publish, withdraw
from referee.base.limits import GIB, KIB, Limits
from referee.base.text import listed, printable, quoted
from referee.base.units import HOUR
from referee.bots.policy import Builder, BuildError, BuildLimits, DependencyPolicy, LockedWheel, NoBotError
from referee.bots.record import (
    CACHE,
    FILES,
    SOURCE,
    WHEELS,
    Record,
    digest_of,
    read_record,
    sha256_of,
    source_digest_of,
    stored_files,
    write_record,
)
from referee.bots.runtime.host import CannotRunError, Runtime, python_runtime
from referee.bots.runtime.launch import program_for, require_runnable
from referee.bots.submission.command import shown
from referee.bots.submission.layout import Layout, lay_out
from referee.bots.submission.sources import unused_build_files
from referee.bots.submission.unpacking import TreeWriter, path_parts
from referee.bots.wasm.program import (
    COMPILED,
    WASMTIME,
    WasmProgram,
    compile_module,
    compiled_name,
    module_of,
    wasm_program,
)
from referee.records.lines import Entrant
from referee.sandbox.isolation import Isolation, Program, allows_programs

_DIGEST = re.compile("[0-9a-f]{64}")
_BLOCK = 4 * KIB
# For a stored module, which has compiled within its league's limits once, perhaps on a faster host.
_COMPILING_AGAIN = BuildLimits(time_us=HOUR, memory=8 * GIB)

_KEPT_UNUSED_SECONDS = 30 * 24 * 60 * 60
_OUR_NAME = re.compile("(packages|python|wasm)-[0-9a-f]{16,}")  # the folder may be a link to a shared disk


@dataclass(frozen=True)
class StoredBot:
    digest: str
    name: str  # the one that it asks for
    folder: Path
    command: tuple[str, ...]
    lock: tuple[LockedWheel, ...]
    mended: tuple[str, ...] = ()  # a sentence for each thing that `add` changed
    source_digest: str | None = None  # if it was built
    reading: tuple[str, ...] = field(default=(), compare=False)  # by `add`: what was built, and is started

    @property
    def entrant(self) -> Entrant:
        return Entrant(self.name, self.digest, self.source_digest)

    @property
    def module(self) -> Path | None:
        """Its WebAssembly, if that is what it is."""
        return module_of(self.command, self.folder)


class Store:
    """Several commands may use one store at once, and it may be moved or copied between them."""

    def __init__(self, root: Path, runtimes: tuple[str, ...] = ()) -> None:
        self._runtimes = runtimes  # the organiser's installations; a policy given to `add` replaces them
        self.root = root.resolve()
        self._cache = Cache(self.root / CACHE)

    def add(
        self,
        submission: Path,
        policy: DependencyPolicy | None = None,
        builder: Builder | None = None,
        *,
        nameless: bool = False,
    ) -> StoredBot:
        """Store a file, folder or archive. Raises RefusalError, with the cause, if it cannot be a bot.

        Source is built, unless the store has a bot that was built from the same. A `nameless` bot's record
        does not keep the name that it asks for, which may be its author's.
        """
        if not os.path.exists(submission):
            raise InputError(f"There is no file or folder {quoted(str(submission), 200)}. Check the path.")
        if policy:
            self._runtimes = policy.runtimes
        with self._disk_faults(), draft_in(self.root) as draft, draft_in(self.root) as unpacked:
            self._cache.drop_unused()
            try:
                layout = lay_out(submission, draft / FILES, unpacked, self.root)
                if layout.is_source and (digest := self._built_from(source_digest_of(draft / FILES))):
                    return self._as_added(digest, layout.name, layout.mended)
                record, mended = self._take_in(
                    layout, policy or DependencyPolicy(runtimes=self._runtimes), builder or Builder(), draft
                )
            except (InputError, RefusalError, CannotRunError) as error:
                raise _refusal(submission, error, (draft / FILES, *unpacked.iterdir(), submission)) from error
            digest = digest_of(record, draft / FILES)
            write_record(structs.replace(record, name="bot") if nameless else record, draft)
            if self.has(digest) and not self.is_whole(digest):
                withdraw(self._home(digest))
            publish(draft, self._home(digest))
        return self._as_added(digest, record.name, mended)

    def has(self, digest: str) -> bool:
        return self._home(digest).is_dir()

    def is_intact(self, digest: str) -> bool:
        """Whether the stored copy still has its digest. Reads all of it."""
        home = self._home(digest)
        try:
            record = read_record(home)
            wheels_hold = all(sha256_of(home / WHEELS / each.file) == each.sha256 for each in record.lock)
        except (HostError, FileNotFoundError):
            return False
        return wheels_hold and digest_of(record, home / FILES) == digest

    def is_whole(self, digest: str) -> bool:
        """Whether it is intact, and has any source that it was built from."""
        if not self.is_intact(digest):
            return False
        expected = self._record(digest).source_digest
        return expected is None or expected == source_digest_of(self._home(digest) / SOURCE)

    def get(self, digest: str) -> StoredBot:
        record = self._record(digest)
        folder = self._home(digest) / FILES
        return StoredBot(digest, record.name, folder, record.command, record.lock, (), record.source_digest)

    def source_folder(self, digest: str) -> Path:
        """What the entrant handed in: the source of a bot that was built, and otherwise the bot itself."""
        return self._home(digest) / (SOURCE if self._record(digest).source_digest else FILES)

    def discard(self, digest: str) -> None:
        """Remove a bot if it is there, and its packages unless another bot has the same."""
        locks = {other: record.lock for other, record in self._records_with(WHEELS)}
        with suppress(HostError, OSError):
            if module := self.get(digest).module:
                self._cache.drop_compiled(module)
        with self._disk_faults():
            withdraw(self._home(digest))
            if (lock := locks.pop(digest, None)) and lock not in locks.values():
                self._cache.drop(lock)

    def size_of(self, digest: str) -> int:
        """With its source and wheels. Even an empty file or folder counts for a block."""
        return sum(max(path.lstat().st_size, _BLOCK) for path in self._home(digest).rglob("*"))

    def digests(self) -> list[str]:
        return [home.name for home in self.root.glob("*") if _DIGEST.fullmatch(home.name)]

    def program(
        self, digest: str, limits: Limits | None = None, isolation: Isolation | None = None
    ) -> Program:
        """How to start the bot on this host. `limits` sizes the heap of Java and Node.

        WebAssembly that this host has not compiled yet is compiled now, in `isolation`.
        """
        record, builder = self._record(digest), Builder(_COMPILING_AGAIN, isolation or Isolation())
        with self._disk_faults():
            return self._program(record, self._home(digest), limits or Limits(), builder)

    def pack(self, digest: str) -> bytes:
        """The bot and its locked wheels, for another store's `unpack`."""
        with self._disk_faults():
            return _pack_bot(self._record(digest), self._home(digest))

    def unpack(self, digest: str, data: bytes) -> None:
        """Keep what `pack` made. Raises HostError, and keeps nothing, unless it has that digest."""
        with self._disk_faults(), draft_in(self.root) as draft:
            try:
                _unpack_bot(data, digest, draft)
            except ValueError as error:
                raise HostError(f"The bot {digest[:12]} arrived damaged: {error}.") from error
            publish(draft, self._home(digest))

    def _as_added(self, digest: str, name: str, mended: tuple[str, ...]) -> StoredBot:
        bot, record = self.get(digest), self._record(digest)
        built = record.reading or (f"Its source was built by: {shown(record.build)}",)
        wheels = [f"It gets {listed([each.file for each in record.lock][:20])}."] if record.lock else []
        reading = (*(built if record.source_digest else unused_build_files(bot.folder)), *wheels)
        started = f"It is started by: {shown(record.command)}"
        return replace(bot, name=name, mended=mended, reading=(*map(printable, reading), started))

    def _take_in(
        self, layout: Layout, policy: DependencyPolicy, builder: Builder, draft: Path
    ) -> tuple[Record, tuple[str, ...]]:
        # Workers use a store too, and should not wait for the imports that only a submission needs.
        from referee.bots.building.build import build
        from referee.bots.building.cache import BuildCache
        from referee.bots.building.workshop import Workshop
        from referee.bots.dependencies.declared import declared_dependencies
        from referee.bots.dependencies.locking import lock_wheels

        source_digest, reading = None, tuple[str, ...]()
        if layout.is_source:
            source = (draft / FILES).rename(draft / SOURCE)
            source_digest = source_digest_of(source)
            python = partial(self._cache.python, (), draft, builder)
            cache = BuildCache(policy.cache, self.root / CACHE)
            with draft_in(self.root) as bench:
                new_workshop = partial(Workshop, bench, builder, policy, cache, python)
                built = build(layout, source, draft / FILES, new_workshop)
            layout, reading = replace(layout, command=built.command, build=built.build), built.reading
        notes = list(layout.mended)
        requirements = declared_dependencies(layout, draft / FILES, policy, notes)
        lock = lock_wheels(requirements, policy, draft / WHEELS, self.root) if requirements else ()
        version = 2 if source_digest or module_of(layout.command, draft / FILES) else 1
        record = Record(version, layout.name, layout.command, lock, layout.build, source_digest, reading)
        self._program(record, draft, Limits(), builder)  # so that what cannot run is refused now
        return record, tuple(notes)

    def _built_from(self, source_digest: str) -> str | None:
        """Compilers may not give the same bytes twice, so what was built first stays the bot."""
        alike = (
            digest for digest, record in self._records_with(SOURCE) if record.source_digest == source_digest
        )
        return next(filter(self.is_whole, alike), None)

    def _program(self, record: Record, home: Path, limits: Limits, builder: Builder) -> Program:
        if module := module_of(record.command, home / FILES):
            return self._cache.wasm(module, home / FILES, record.command[1:], builder)
        return program_for(
            record.command,
            home / FILES,
            lambda: self._cache.python(record.lock, home / WHEELS, builder),
            limits,
            self._runtimes,
        )

    def _home(self, digest: str) -> Path:
        if not _DIGEST.fullmatch(digest):
            raise InputError(f"{quoted(digest)} is not the digest of a bot.")
        return self.root / digest

    def _record(self, digest: str) -> Record:
        if not self.has(digest):
            raise HostError(f"The bot {digest[:12]} is not in {printable(str(self.root))}. Submit it again.")
        return read_record(self._home(digest))

    def _records_with(self, part: str) -> Iterator[tuple[str, Record]]:
        for folder in sorted(self.root.glob(f"[!.]*/{part}")):
            with suppress(HostError):
                yield folder.parent.name, read_record(folder.parent)

    @contextmanager
    def _disk_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = f"{error.strerror or error}{f' ({error.filename})' if error.filename else ''}"
            raise HostError(printable(f"Cannot use the store of bots in {self.root}: {cause}.")) from error


def _refusal(submission: Path, error: Exception, folders: tuple[Path, ...]) -> RefusalError:
    """Names files as the entrant knows them, not by the folder in which they happened to be read."""
    if isinstance(error, BuildError):
        return BuildError(error.cause, error.output, submission)
    cause = str(error)
    for folder in folders:
        cause = cause.removeprefix(f"{folder}{os.sep}")
    return NoBotError(cause, submission=submission)


class Entered(NamedTuple):
    """The bots of a league, which a match may name."""

    folder: Path
    store: Store
    versions: Mapping[str, Sequence[Entrant]]  # by each name that they have had; the last one plays
    is_erased: Callable[[str], bool]


# Further arguments change how a bot plays, so with them it gets a digest of its own.


def with_arguments(store: Store, digest: str, arguments: Sequence[str]) -> str:
    """The digest of the same files, run with `arguments` after their own command."""
    home = store.root / digest
    record = read_record(home)
    record = structs.replace(
        record, command=(*record.command, *arguments), build=(), source_digest=None, reading=()
    )
    variant = digest_of(record, home / FILES)
    if not store.has(variant):
        with draft_in(store.root) as draft:
            for part in (FILES, WHEELS):
                if (home / part).exists():
                    shutil.copytree(home / part, draft / part, symlinks=True)
            write_record(record, draft)
            publish(draft, store.root / variant)
    return variant


# A stored bot as bytes, for a worker that shares no disk with the league.


class _PackedBot(msgspec.Struct):
    record: Record
    files: dict[str, bytes]
    links: dict[str, str]
    wheels: dict[str, bytes]


def _pack_bot(record: Record, home: Path) -> bytes:
    packed = _PackedBot(
        record, {}, {}, {each.file: (home / WHEELS / each.file).read_bytes() for each in record.lock}
    )
    for name, path in stored_files(home / FILES):
        if path.is_symlink():
            packed.links[name] = os.readlink(path)
        else:
            packed.files[name] = path.read_bytes()
    return msgspec.msgpack.encode(packed)


def _unpack_bot(data: bytes, digest: str, home: Path) -> None:
    """Write the bot into the empty folder `home`. Raises ValueError unless it is the one with `digest`."""
    try:
        packed = msgspec.msgpack.decode(data, type=_PackedBot)
        _write(home / FILES, packed.files, packed.links, len(data))
        _write(home / WHEELS, packed.wheels, {}, len(data))
    except (msgspec.DecodeError, RefusalError, RecursionError) as error:
        raise ValueError("it cannot be read") from error
    wheels = {name: sha256_of(path) for name, path in stored_files(home / WHEELS)}
    if wheels != {each.file: each.sha256 for each in packed.record.lock}:
        raise ValueError("its wheels are not those of its lock")
    if digest_of(packed.record, home / FILES) != digest:
        raise ValueError("its content has another digest")
    write_record(packed.record, home)


def _write(folder: Path, files: dict[str, bytes], links: dict[str, str], max_size: int) -> None:
    writer = TreeWriter(folder, max_size)
    for name, content in files.items():
        writer.add_file(path_parts(name), io.BytesIO(content))
    for name, target in links.items():
        writer.add_link(path_parts(name), target)
    writer.finish()


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def python(self, lock: Sequence[LockedWheel], wheels: Path, builder: Builder) -> Runtime:
        packages = self._folder / _packages_name(lock) if lock else None
        if packages and not packages.is_dir():
            # Imported here, since most workers never need it.
            from referee.bots.dependencies.wheels import install

            install(lock, wheels, packages, python_runtime(self._folder), builder.isolation)
        if packages and not allows_programs(packages) and any(packages.rglob("*.so")):
            require_runnable(packages)
        runtime = python_runtime(self._folder, packages)
        self._keep(runtime.readable)
        return runtime

    def wasm(self, module: Path, folder: Path, arguments: Sequence[str], builder: Builder) -> WasmProgram:
        """Native code comes only from here, where no submission can put any."""
        home = self._folder / compiled_name(module)
        python = python_runtime(self._folder, modules=("referee", WASMTIME))
        if not home.is_dir():
            with draft_in(self._folder) as draft:
                require_runnable(draft)
                compile_module(module, draft / COMPILED, python, builder)
                publish(draft, home)
        program = wasm_program(python, home / COMPILED, folder, arguments)
        self._keep(program.readable)
        return program

    def drop_compiled(self, module: Path) -> None:
        withdraw(self._folder / compiled_name(module))

    def drop(self, lock: Sequence[LockedWheel]) -> None:
        withdraw(self._folder / _packages_name(lock))

    def drop_unused(self) -> None:
        """Old versions of bots stay for good, but their environments need not."""
        for folder in filter(lambda path: _OUR_NAME.fullmatch(path.name), self._folder.glob("*")):
            with suppress(FileNotFoundError):
                if time.time() - folder.stat().st_mtime > _KEPT_UNUSED_SECONDS:
                    withdraw(folder)

    def _keep(self, used: Sequence[Path]) -> None:
        for path in used:
            if path.parent == self._folder:
                with suppress(OSError):
                    os.utime(path)


def _packages_name(lock: Sequence[LockedWheel]) -> str:
    identity = " ".join(
        (sys.implementation.cache_tag, sysconfig.get_platform(), *(each.sha256 for each in lock))
    )
    return f"packages-{hashlib.sha256(identity.encode()).hexdigest()[:32]}"
