"""Tries each of the sandbox's promises for real, on this host."""

import dataclasses
import enum
import os
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from referee.base.errors import HostError, InputError
from referee.base.limits import Limits
from referee.base.text import printable
from referee.sandbox.isolation import Isolation, allows_programs, ensure_hidden
from referee.sandbox.layers import FILES, GAPS, SIGNALS, SYSCALLS, Gap, Layers
from referee.sandbox.probes.trials import (
    TRIAL_LIMITS,
    limit_problems,
    python_program,
    run_attempts,
    try_folder,
)
from referee.sandbox.sandbox import Sandbox
from referee.sandbox.stopwatch import clock_warnings

# For each kind of attempt: the promise, and the gaps through which such an attempt may get.
_PROMISES = {
    "reading": ("reads only its own files and its runtime", {FILES, SYSCALLS}),
    "changing": ("changes nothing outside its scratch folder", {FILES, SYSCALLS}),
    "connecting": ("reaches no network and no socket", {SYSCALLS}),
    "signalling": ("signals only its own processes", {SIGNALS, SYSCALLS}),
    "meddling": ("cannot trace or slow other processes", {FILES, SYSCALLS}),
    "straying": ("keeps to its core and its turn", {SYSCALLS}),
    "hiding": ("cannot shut out the measuring of its limits", {FILES, SYSCALLS}),
    "escalating": ("has no privileges and no side door to the kernel", {SYSCALLS}),
}


class Outcome(enum.StrEnum):
    STOPPED = "stopped"  # it worked without the sandbox, and failed in it
    WORKED = "worked"
    MOOT = "moot"  # on this host it fails without the sandbox too


@dataclass(frozen=True)
class PromiseResult:
    name: str
    promise: str
    holds: bool
    accepted: bool  # it fails only through gaps that the organiser has accepted
    attempts: Mapping[str, Outcome]


@dataclass(frozen=True)
class Extra:
    """A further layer, which the promises do not need."""

    name: str
    in_force: bool
    adds: str
    remedy: str


@dataclass(frozen=True)
class HostReport:
    ready: bool  # a night would start
    protections: tuple[str, ...] = ()
    findings: tuple[PromiseResult, ...] = ()
    gaps: tuple[Gap, ...] = ()
    extras: tuple[Extra, ...] = ()
    problems: tuple[str, ...] = ()  # faults of the host for which a night would refuse to start
    warnings: tuple[str, ...] = ()


def require_limits(limits: Limits) -> None:
    """Raise HostError if a bot would get less here than the limits promise."""
    if os.name == "posix" and (problems := list(limit_problems(limits))):
        raise HostError(f"This host cannot give bots the league's limits. {' '.join(problems)}")


def require_protection(isolation: Isolation, folder: Path | None = None) -> None:
    """The quick check before bots play. Raise HostError unless each promise holds or its gap is accepted.

    `folder` is where the bots are kept.
    """
    if not isolation.enabled:
        return
    with Sandbox(isolation) as sandbox:
        try_folder(sandbox, folder, TRIAL_LIMITS)
        worked = run_attempts(sandbox, folder)
    for kind, attempts in worked.items():
        breaches = [name for name, it_worked in attempts.items() if it_worked]
        if breaches and not _is_excused(kind, sandbox.layers, isolation):
            raise HostError(
                f"The sandbox does not hold on this host: a test bot could {breaches[0]}. "
                "Run `referee doctor` to learn more, or pass --no-sandbox for bots that you trust."
            )


def examine(isolation: Isolation, limits: Limits | None = None, folder: Path | None = None) -> HostReport:
    """Make every attempt in the sandbox and, to show that it can work, without it.

    The test bots are kept in `folder`, and one of them is started with the `limits`.
    """
    isolation.check_gap_names()
    if sys.platform != "linux":
        return HostReport(ready=False)
    limits = limits or Limits()
    problems, findings = list(limit_problems(limits)), []
    whatever_it_offers = dataclasses.replace(isolation, accepted_gaps=frozenset(gap.name for gap in GAPS))
    with Sandbox(whatever_it_offers) as sandbox:
        layers = sandbox.layers
        try:
            if folder:
                ensure_hidden(folder)
            if not (problems and any(limit_problems(TRIAL_LIMITS))):  # or no test bot could start
                try_folder(sandbox, folder, TRIAL_LIMITS if problems else limits)
                findings = _try_promises(sandbox, isolation, folder)
        except (HostError, InputError) as error:
            problems.append(str(error))
    ready = (
        not problems
        and all(finding.holds or finding.accepted for finding in findings)
        and all(gap.name in isolation.accepted_gaps for gap in layers.gaps)
    )
    warnings = list(clock_warnings())
    if folder and not allows_programs(folder):
        warnings.append(f"{printable(str(folder))} is mounted noexec, so no compiled code can run from it.")
    return HostReport(
        ready, layers.names, tuple(findings), layers.gaps, _extras(layers), tuple(problems), tuple(warnings)
    )


def _try_promises(sandbox: Sandbox, isolation: Isolation, folder: Path | None) -> list[PromiseResult]:
    with Sandbox(Isolation(enabled=False)) as bare:
        possible = run_attempts(bare, folder)
    results = [
        _result(kind, attempts, possible[kind], _is_excused(kind, sandbox.layers, isolation))
        for kind, attempts in run_attempts(sandbox, folder).items()
    ]
    return [*results, _pause_and_end(sandbox)] if sandbox.layers.lists_children else results


def _is_excused(kind: str, layers: Layers, isolation: Isolation) -> bool:
    _, ways_through = _PROMISES[kind]
    return any(gap in ways_through and gap.name in isolation.accepted_gaps for gap in layers.gaps)


def _result(
    kind: str, worked: Mapping[str, bool], possible: Mapping[str, bool], excused: bool
) -> PromiseResult:
    attempts = {
        name: Outcome.WORKED if it_worked else Outcome.STOPPED if possible[name] else Outcome.MOOT
        for name, it_worked in worked.items()
    }
    holds = not any(worked.values())
    return PromiseResult(kind, _PROMISES[kind][0], holds, excused and not holds, attempts)


def _pause_and_end(sandbox: Sandbox) -> PromiseResult:
    script = "import os, time; os.fork(); time.sleep(60)"
    with sandbox.start(python_program(Path(os.__file__).parent, "-c", script), TRIAL_LIMITS) as tree:
        if not _comes_true(lambda: len(tree.processes()) == 2):
            raise HostError("A test bot could not start a child process in the sandbox.")
        processes = tree.processes()
        tree.pause()
        paused = _comes_true(lambda: all(_state(pid) == "T" for pid in processes))
    worked = {
        "run while paused": not paused,
        "leave a process behind": any(_state(pid) for pid in processes),
        "leave its scratch folder behind": os.path.exists(tree.scratch),
    }
    attempts = {name: Outcome.WORKED if it_worked else Outcome.STOPPED for name, it_worked in worked.items()}
    return PromiseResult(
        "lingering", "stops when paused, and leaves nothing", not any(worked.values()), False, attempts
    )


def _state(pid: int) -> str | None:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return None


def _comes_true(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + 30
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.005)
    return met


def _extras(layers: Layers) -> tuple[Extra, ...]:
    return (
        Extra(
            "cgroup",
            layers.cgroup is not None,
            "limits on memory and processes that the kernel enforces at once, kernel memory included",
            "Start the referee with: systemd-run --user --scope -p Delegate=yes referee ...",
        ),
    )
