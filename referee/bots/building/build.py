"""Runs a build in a copy of the source, and takes in what it leaves as warily as an upload."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from referee.base.errors import HostError, InputError, RefusalError
from referee.base.units import format_size
from referee.bots.building.failures import failure_of, readable_output, require_tool
from referee.bots.building.product import command_for, is_intermediate
from referee.bots.building.terms import Builder, BuildError
from referee.bots.building.toolchains import find_toolchains
from referee.bots.runtime.host import SYSTEM_PATH, Runtime, installations
from referee.bots.runtime.launch import program_for
from referee.bots.submission.folders import copy_folder
from referee.bots.submission.layout import Layout
from referee.bots.submission.tree import TooLargeError, TreeWriter
from referee.sandbox.isolation import Program, ensure_hidden
from referee.sandbox.sandbox import Sandbox
from referee.sandbox.watch import run_to_completion

_COPY = "bot"
_IN_A_COPY = f'cp -RP . "$HOME/{_COPY}" && cd "$HOME/{_COPY}" && unset OLDPWD && exec "$@"'
# Every cache lies under HOME, which is the scratch folder. So no build leaves anything for the next.
_ENVIRONMENT = {
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
    "GOFLAGS": "-buildvcs=false -trimpath -gcflags=all=-dwarf=false -ldflags=-w",
    # So Go compiles its standard library each time, and these make that quicker.
    "GOGC": "400",
    "GOMAXPROCS": str(min(os.cpu_count() or 1, 4)),
    "CARGO_NET_OFFLINE": "true",
    "CARGO_BUILD_JOBS": "1",
}


def build(
    layout: Layout,
    source: Path,
    product: Path,
    builder: Builder,
    python: Callable[[], Runtime],
    runtimes: Sequence[str],
) -> tuple[str, ...]:
    """Fill `product`, and return the command that starts the bot in it. Raises BuildError or HostError."""
    limits = builder.limits
    command = ("sh", "-c", _IN_A_COPY, "sh", *layout.build)
    program = _with_compilers(program_for(command, source, python, limits.of_processes, runtimes), runtimes)
    if builder.private and builder.isolation.enabled:
        store = source.parent.parent
        try:
            ensure_hidden(
                builder.private, [path for path in program.readable if not path.is_relative_to(store)]
            )
        except InputError as error:
            raise HostError(str(error)) from error
    require_tool(layout.build[0], program)
    with Sandbox(builder.isolation) as sandbox, sandbox.start(program, limits.of_processes) as tree:
        end = run_to_completion(tree, limits.of_processes, limits.time_us)
        copy = tree.scratch / _COPY
        output = readable_output(tree.take_output(), program, copy, layout.renamed)
        if failure := failure_of(
            end, " ".join(layout.build), output, program, limits, tree.scratch, sandbox.layers
        ):
            raise failure
        _take_product(copy, product, limits.max_size)  # no process of the build is left to change it
    try:
        return command_for(layout.command, product, source)
    except RefusalError as error:
        raise BuildError(str(error), output) from error


def _with_compilers(script: Program, runtimes: Sequence[str]) -> Program:
    """What a bot that is a shell script gets, and the compilers."""
    toolchains = find_toolchains(installations(runtimes))
    readable = (*script.readable, *(path for each in toolchains for path in each.readable))
    pythons, *others = script.env["PATH"].split(":")
    compilers = (folder for each in toolchains if (folder := str(each.executable.parent)) not in SYSTEM_PATH)
    environment = {**script.env, **_ENVIRONMENT, "PATH": ":".join((pythons, *compilers, *others))}
    return replace(script, readable=readable, env=environment)


def _take_product(copy: Path, product: Path, max_size: int) -> None:
    if copy.is_symlink() or not copy.is_dir():
        raise BuildError("Its build removed the folder in which it ran. Leave the result in that folder.")
    writer = TreeWriter(product, max_size)
    try:
        copy_folder(copy, writer, product, is_intermediate)
        writer.finish()
    except TooLargeError as error:
        raise BuildError(
            f"Its build leaves too much. {error} Have it remove what the bot does not need, "
            f"or ask the organiser for more than {format_size(max_size)} as [build] max_size."
        ) from error
    except RefusalError as error:
        cause = str(error).replace(f"{copy}{os.sep}", "").replace(str(copy), ".")
        raise BuildError(f"What its build leaves cannot be kept. {cause}") from error
