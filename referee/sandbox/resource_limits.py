"""The limits that `ulimit` shows: those that a bot is given, and those that it must not inherit."""

import resource
import sys
from collections.abc import Iterator
from typing import NamedTuple

from referee.base.limits import GIB, KIB, MIB, Limits

# A file may grow this far past the stated limit, so that a bot which meets the hard one is seen to be over.
_SCRATCH_HEADROOM = 64 * KIB
_RESERVED = 64 * GIB  # address space that runtimes set aside and do not use
_UNLIMITED = sys.maxsize


class _Need(NamedTuple):
    kind: int
    amount: int
    flag: str
    unit: int  # in which bash's ulimit counts
    setting: str | None = None  # that decides the amount


def _needs(limits: Limits) -> tuple[_Need, ...]:
    return (
        _Need(resource.RLIMIT_NOFILE, limits.open_files, "-n", 1, "open_files"),
        _Need(resource.RLIMIT_FSIZE, limits.scratch + _SCRATCH_HEADROOM, "-f", KIB, "scratch"),
        _Need(resource.RLIMIT_NPROC, 2 * limits.processes, "-u", 1, "processes"),  # both bots count
        _Need(resource.RLIMIT_AS, limits.memory + _RESERVED, "-v", KIB),
        _Need(resource.RLIMIT_DATA, limits.memory + _RESERVED, "-d", KIB),
        _Need(resource.RLIMIT_STACK, 7 * MIB, "-s", KIB),  # the usual size is 8 MiB, or just under
        _Need(resource.RLIMIT_CPU, _UNLIMITED, "-t", 1),
    )


def shortfalls(limits: Limits) -> Iterator[str]:
    """A sentence for each hard limit of this process under which a bot would get less than it is promised."""
    for need in _needs(limits):
        if (ceiling := _current(need.kind)[1]) < need.amount:
            wanted = "unlimited" if need.amount == _UNLIMITED else -(-need.amount // need.unit)
            alternative = f", or lower {need.setting} under [limits]" if need.setting else ""
            yield (
                f"`ulimit -H {need.flag}` is {ceiling // need.unit} on this host, but bots need {wanted}. "
                f"Raise it{alternative}."
            )


def apply(limits: Limits) -> None:
    """Give this process a bot's limits. Raise OSError rather than give it less."""
    if sentences := list(shortfalls(limits)):
        raise OSError(" ".join(sentences).removesuffix("."))
    for need in _needs(limits):
        allowed, ceiling = _current(need.kind)
        if need.kind in (resource.RLIMIT_NOFILE, resource.RLIMIT_FSIZE):
            _set(need.kind, need.amount, need.amount)
        elif allowed < need.amount:
            # All of the user's processes count against that limit, not only the bots'.
            _set(need.kind, ceiling if need.kind == resource.RLIMIT_NPROC else need.amount, ceiling)
    # Linux hands a dump to a crash reporter whatever the limit, unless that is exactly 1.
    dump = min(1 if sys.platform == "linux" else 0, _current(resource.RLIMIT_CORE)[1])
    _set(resource.RLIMIT_CORE, dump, dump)


def _current(kind: int) -> list[int]:
    return [_UNLIMITED if limit == resource.RLIM_INFINITY else limit for limit in resource.getrlimit(kind)]


def _set(kind: int, *limits: int) -> None:
    allowed, ceiling = (resource.RLIM_INFINITY if limit == _UNLIMITED else limit for limit in limits)
    resource.setrlimit(kind, (allowed, ceiling))
