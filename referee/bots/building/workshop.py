"""Runs the jobs of one build, each in a sandbox and a home of its own, and hands on what each has left.

A job that fetches or compiles ahead can read none of the entrant's files. Only the last, the build, has them.
"""

import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from tempfile import mkdtemp

from referee import __version__
from referee.base.errors import (
    DiskFullError,
    HostError,
    HostOutOfMemoryError,
    InputError,
    PackageIndexError,
    RefusalError,
)
from referee.base.units import format_duration, format_size
from referee.bots.building.cache import BuildCache
from referee.bots.building.tools import find_tool, tool_version
from referee.bots.languages import COMPILERS, LANGUAGES
from referee.bots.languages.description import BOT, RELAY, Command, Job, Registry, Tool
from referee.bots.policy import Builder, BuildError, BuildLimits, DependencyPolicy, MissingCompilerError
from referee.bots.record import source_digest_of, stored_files
from referee.bots.runtime.host import SYSTEM_PATH, Runtime, installations, is_system_file
from referee.bots.runtime.launch import program_for
from referee.bots.submission.unpacking import TooLargeError, TreeWriter, copy_file, path_parts
from referee.sandbox.isolation import Program, ensure_hidden
from referee.sandbox.pipes import Pipes
from referee.sandbox.sandbox import Sandbox
from referee.sandbox.watch import Completion, Stop, run_to_completion

# It waits until its home is filled, which it learns from the end of its input.
_WHEN_READY = f'exec >&2; read _; cd "$HOME/{BOT}" && unset OLDPWD && exec "$@"'
_NOWHERE = Path("/usr")  # where it waits: a folder that it may read anyway
_MAX_FILES = 200_000
_DISK_FULL = re.compile("no space left on device|disk quota exceeded", re.IGNORECASE)
_PROXIES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")


@dataclass(frozen=True)
class Outcome:
    end: Completion
    output: str
    home: Path  # no process is left to change it


class Workshop:
    """See the protocol of this name, which the languages are written against."""

    def __init__(
        self,
        folder: Path,
        builder: Builder,
        policy: DependencyPolicy,
        cache: BuildCache,
        python: Callable[[], Runtime],
    ) -> None:
        self.limits, self._builder, self._policy, self._cache = builder.limits, builder, policy, cache
        self._folder, self._installed = folder, installations(policy.runtimes)
        self._found = {tool: find_tool(tool, self._installed) for tool in COMPILERS.values()}
        self._versions: dict[Tool, str] = {}
        self._layers: list[Path] = []  # each job's home starts as these, one on another
        self._compiled: dict[tuple[str, ...], Path] = {}  # and these, by what they hold
        self._landlock = 0
        self.fetched_from: list[str] = []
        script = program_for(("sh",), _NOWHERE, python, self.limits.of_processes, policy.runtimes)
        environment = {name: value for each in LANGUAGES for name, value in each.environment.items()}
        tools = list(filter(None, self._found.values()))
        self._program = _with_tools(replace(script, env={**script.env, **environment}), tools)
        if builder.private and builder.isolation.enabled:
            try:
                ensure_hidden(builder.private, self._program.readable)
            except InputError as error:
                raise HostError(str(error)) from error

    def fetch(self, registry: Registry, tool: Tool, job: Job) -> Path:
        from referee.bots.building.relay import Relay, too_many_bytes  # httpx is slow to load

        if not self._policy.max_size:
            raise too_many_bytes(self._policy)
        self.require(tool)
        relay = Relay(registry, self._policy, self._cache)
        files = {name: text.replace(RELAY, relay.address) for name, text in job.files.items()}
        # The address is a secret, and a command line is not.
        command = ("sh", "-c", job.script.replace(RELAY, "$RELAY"))
        network = {"RELAY": relay.address, **dict.fromkeys(_PROXIES, relay.origin)}
        program = replace(self._program, env={**self._program.env, **network}, port=relay.server_port)
        with relay.serving(), self._running(program, command, self._layers, files) as done:
            self._cache.trim()
            if relay.failure:
                raise relay.failure
            if done.end.stop == "time":
                raise PackageIndexError(
                    f"The {registry.key} registry is too slow: fetching {_excess('time', self.limits)}"
                )
            if not done.end.succeeded:
                output = done.output.replace(relay.address, "REGISTRY")
                self.require_no_excess(replace(done, output=output), "Fetching its dependencies")
                cause = "Its dependencies cannot be fetched. Check their names and versions."
                raise BuildError(" ".join([cause, *job.notes]), output)
            try:
                _keep(job, done.home, layer := Path(mkdtemp(dir=self._folder)), self._policy.max_size)
            except TooLargeError as error:
                raise too_many_bytes(self._policy) from error
        self._layers.append(layer)
        self.fetched_from.append(registry.key)
        return layer

    def compile_ahead(self, tool: Tool, job: Job) -> None:
        earlier = [source_digest_of(layer) for layer in self._layers]
        compiler = (self.version(tool), self._found[tool], __version__)
        place = self._cache.place(job, earlier, self._compiled, compiler)
        if not place.is_dir():
            with self._running(self._program, ("sh", "-c", job.script), self._supplies(), job.files) as done:
                if not done.end.succeeded:
                    return  # the build will meet the same, and say so in the entrant's terms
                # What cannot be copied, such as a link to a file of the host's, the build makes again.
                with suppress(RefusalError), self._cache.adding(place) as draft:
                    _keep(job, done.home, draft, self.limits.scratch)
            self._cache.trim()
        self._compiled[job.keep] = place

    def share(self, folder: Path) -> Path:
        folder.mkdir(exist_ok=True)
        if not (place := self._cache.place(source_digest_of(folder))).is_dir():
            with self._cache.adding(place) as draft:
                shutil.copytree(folder, draft, symlinks=True, dirs_exist_ok=True)
        shutil.rmtree(folder)
        self._program = replace(self._program, readable=(*self._program.readable, place))
        return place

    def write(self, files: Mapping[str, str]) -> None:
        self._layers.append(Path(mkdtemp(dir=self._folder)))
        _add_texts(files, TreeWriter(self._layers[-1]))

    def version(self, tool: Tool) -> str:
        if tool not in self._versions:
            self._versions[tool] = tool_version(tool, self.require(tool))
        return self._versions[tool]

    def require(self, tool: Tool) -> Runtime:
        if not (found := self._found.get(tool)):
            raise MissingCompilerError(tool.name, tool.package)
        return found

    def which(self, name: str) -> str | None:
        return shutil.which(name, path=self._program.env["PATH"])

    def supplied(self) -> set[str]:
        """The files that earlier jobs put into the bot's folder."""
        return {name for layer in self._supplies() for name, _ in stored_files(layer / BOT)}

    @contextmanager
    def building(self, command: Command, source: Path, folders: Sequence[str] = ()) -> Iterator[Outcome]:
        """Run the build in a copy of the source, in which `folders` are made first."""
        making = ("sh", "-c", 'IFS=:; mkdir -p -- $0 && exec "$@"', ":".join(folders)) if folders else ()
        command = (*making, *(command or ["true"]))
        with self._running(self._program, command, self._supplies(), {}, source) as done:
            yield done

    def require_no_excess(self, done: Outcome, subject: str) -> None:
        """Raise if a job failed for a limit, or for a fault of the host's that any job can meet."""
        if done.end.stop:
            raise BuildError(f"{subject} {_excess(done.end.stop, self.limits)}", done.output)
        if done.end.host_ran_out_of_memory:
            raise HostOutOfMemoryError(
                "The host ran out of memory during a build. Free some, and submit again."
            )
        # A build can print anything, so the host takes the blame only for what is true of it.
        if _DISK_FULL.search(done.output) and shutil.disk_usage(done.home).free < self.limits.scratch:
            raise DiskFullError(
                f"The disk of {done.home.parent} is full, and a build failed for that. "
                "Make room, and submit again."
            )
        if "Invalid cross-device link" in done.output and self._landlock == 1:
            raise HostError(
                "This build moves files between folders, which the sandbox cannot allow before Linux 5.19. "
                "Upgrade the kernel, or have the entrant submit a binary."
            )

    def _supplies(self) -> list[Path]:
        return [*self._layers, *self._compiled.values()]

    @contextmanager
    def _running(
        self,
        program: Program,
        command: Command,
        layers: Sequence[Path],
        files: Mapping[str, str],
        source: Path | None = None,
    ) -> Iterator[Outcome]:
        program = replace(program, argv=(program.argv[0], "-c", _WHEN_READY, "sh", *command))
        limits = self.limits.of_processes
        with (
            Sandbox(self._builder.isolation) as sandbox,
            closing(Pipes()) as pipes,
            sandbox.start(program, limits, pipes) as tree,
        ):
            self._landlock = sandbox.layers.landlock
            _fill(tree.scratch, source, layers, files)
            pipes.close()
            end = run_to_completion(tree, limits, self.limits.time_us)
            yield Outcome(end, _readable_output(tree.take_output(), program, tree.scratch), tree.scratch)


def _with_tools(script: Program, tools: Sequence[Runtime]) -> Program:
    readable = (*script.readable, *(path for each in tools for path in each.readable))
    pythons, *others = script.env["PATH"].split(":")
    folders = (folder for each in tools if (folder := str(each.executable.parent)) not in SYSTEM_PATH)
    path = ":".join(dict.fromkeys((pythons, *folders, *others)))
    return replace(script, readable=tuple(dict.fromkeys(readable)), env={**script.env, "PATH": path})


def _fill(home: Path, source: Path | None, layers: Sequence[Path], files: Mapping[str, str]) -> None:
    """Real copies, so that nothing that a job does reaches the next."""
    writer = TreeWriter(home, sys.maxsize, sys.maxsize)
    home.chmod(0o700)
    (home / BOT).mkdir()
    supplied = {name: path for layer in layers for name, path in stored_files(layer)}
    own = {f"{BOT}/{name}": path for name, path in stored_files(source)} if source else {}
    _add_files(own | supplied, writer)
    _add_texts(files, writer)
    writer.finish()
    # Cargo and make go by times, so what was supplied is all equally new.
    now = time.time_ns()
    for name in supplied:
        if os.path.exists(home / name):
            os.utime(home / name, ns=(now, now))


def _keep(job: Job, home: Path, layer: Path, max_size: int) -> None:
    writer = TreeWriter(layer, max_size, _MAX_FILES)
    for name in job.keep:
        if (path := home / name).resolve() != home.resolve() / name:
            raise RefusalError("One of its dependencies leads outside the bot's folder. Use another.")
        within = {f"{name}/{inner}": file for inner, file in stored_files(path)}
        _add_files(within if path.is_dir() else {name: path}, writer)
    writer.finish()


def _add_files(files: Mapping[str, Path], writer: TreeWriter) -> None:
    for name, path in files.items():
        copy_file(path, tuple(name.split("/")), writer)


def _add_texts(files: Mapping[str, str], writer: TreeWriter) -> None:
    for name, text in files.items():
        writer.add_file(path_parts(name), BytesIO(text.encode(errors="replace")))


def _readable_output(output: bytes, program: Program, home: Path) -> str:
    """The compiler's words, with no folder of the organiser's."""
    text = re.sub(r"(?m)^Picked up JAVA_TOOL_OPTIONS.*\n|\x1b\[[0-9;]*m", "", output.decode(errors="replace"))
    shown = {f"{home / BOT}/": "", str(home / BOT): ".", str(home): "~"}
    outside = [path for path in program.readable if not (is_system_file(path) or path.is_relative_to("/usr"))]
    homes = {path.parent for path in outside if len(path.parents) > 1}
    shown |= {f"{above}/": "…/" for above in sorted(homes, key=lambda above: -len(above.parts))}
    for path, name in shown.items():
        text = text.replace(path, name)
    return text.replace("\r\n", "\n")


def _excess(stop: Stop, limits: BuildLimits) -> str:
    return {
        "time": f"took more than {format_duration(limits.time_us)}, the league's [build] time.",
        "memory": f"used more than {format_size(limits.memory)}, the league's [build] memory.",
        "scratch": f"wrote more than {format_size(limits.scratch)}, the league's [build] scratch.",
        "processes": f"had more than {limits.of_processes.processes} processes and threads. Run fewer jobs.",
    }[stop]
