"""Shares out the time of one turn between a tree and the host. Times are given, never read.

On its one core a tree is computing, asleep, or held up: it is ready while something else runs, or the call
is in the referee's hands. Time in which it did not run goes to the host as far as there is evidence, and
the rest was sleep. Sleep is final: no later waiting can buy it back.
"""

from typing import NamedTuple

# Idle runtimes wake now and then, for some tens of microseconds. Their waits hold up nothing.
_REAL_WORK_NS = 200_000
_MOST_IDLE_WAKEUPS = 8  # a tree that wakes more often is working in small steps


class Span(NamedTuple):
    """The time between two looks."""

    wall_ns: int
    cpu_ns: int
    waited_ns: int = 0  # the waits that ended in it, summed over threads; they may have begun earlier
    stalled_ns: int = 0  # the referee stood still


class HostTime:
    """Enter each span, and then, unless it is the last, what the look at its end found."""

    def __init__(self) -> None:
        self._granted_ns = 0
        self._held_ns = 0  # shown to be waiting, and granted once it turns out to have held up real work
        self._open_ns = 0  # not yet sleep, since a wait in progress may account for it
        self._span = Span(0, 0)
        self._work_ns = 0
        self._wakeups = 0

    @property
    def host_ns(self) -> int:
        """The host's share, if the turn ends here."""
        return self._granted_ns + self._held_ns

    @property
    def doubtful_ns(self) -> int:
        """What may yet turn out to be the host's."""
        return max(0, self._open_ns)

    def enter(self, span: Span) -> None:
        self._span = span
        self._work_ns += span.cpu_ns
        self._open_ns += span.wall_ns - span.cpu_ns
        self._granted_ns += self._take(span.stalled_ns)
        self._held_ns += self._take(span.waited_ns)

    def found_ready(self, *, throughout: bool) -> None:
        """A thread has a core or waits for one. If it has for the whole span, none of the span was sleep.

        That also covers what the kernel counts as no wait, such as the time that a hypervisor steals.
        """
        if throughout:
            self._held_ns += self._take(self._span.wall_ns - self._span.cpu_ns)
        else:
            self._open_ns = min(self._open_ns, self._span.wall_ns)
        if self._work_ns >= _REAL_WORK_NS:
            self._grant()

    def found_asleep(self, *, for_certain: bool = True) -> None:
        self._wakeups += self._work_ns > 0
        if self._work_ns >= _REAL_WORK_NS or (self._work_ns and self._wakeups > _MOST_IDLE_WAKEUPS):
            self._grant()
        self._held_ns = self._work_ns = 0
        self._open_ns = min(self._open_ns, 0 if for_certain else self._span.wall_ns)

    def _take(self, shown_ns: int) -> int:
        taken_ns = max(0, min(self._open_ns, shown_ns))
        self._open_ns -= taken_ns
        return taken_ns

    def _grant(self) -> None:
        self._granted_ns += self._held_ns
        self._held_ns = self._work_ns = 0
