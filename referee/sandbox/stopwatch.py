"""Times a tree's turns, and finds out how much of each the host took.

On its one core a tree is computing, asleep, or held up: it is ready while something else runs, or the call
is in the referee's hands. The kernel counts each thread's waiting, but threads wait side by side and behind
each other, so their sum says little. A long turn is therefore cut into short spans by looks. In each span,
the time in which the tree did not run goes to the host as far as there is evidence, and the rest was sleep.
Sleep is final: no later waiting can buy it back.
"""

import threading
import time
from collections.abc import Iterable
from typing import NamedTuple

from referee.sandbox import procfs
from referee.sandbox.census import Census
from referee.sandbox.procfs import ProcFiles, ThreadTimes

BRIEF_NS = 1_000_000  # a shorter turn is charged whole, since looking into it would take about as long
_UNDISTURBED_NS = 300_000
_NEW_THREAD = ThreadTimes()


class Reading(NamedTuple):
    wall_us: int
    cpu_us: int  # with any that was used since the turn before
    host_us: int


class _Counters(NamedTuple):
    at_ns: int
    cpu_ns: int
    tree: dict[str, ThreadTimes]
    referee: dict[str, ThreadTimes]


class _Witness(NamedTuple):
    """A thread that was seen ready to run. While its count of sleeps stands, it has been so ever since."""

    thread: str
    sleeps: int | None


class Stopwatch:
    """For one thread at a time. Where there is no /proc, it knows only wall time and the referee's stalls."""

    def __init__(self, census: Census, files: ProcFiles, shelf_life_ns: int) -> None:
        self.answered = False  # set by the caller before it waits to call `stop`
        self._census = census
        self._files = files
        self._shelf_life_ns = shelf_life_ns  # of counters; brief turns share one reading of them
        self._referee_threads: list[str] = []
        self._find_threads()
        self._counters = self._read_counters(time.monotonic_ns())
        self._caller = 0
        self._cpu_charged_ns = self._counters.cpu_ns
        self._began_ns = self._span_began_ns = self._span_cpu_ns = 0
        self._host_ns = 0
        self._open_ns = 0  # neither the host's nor sleep yet: a wait in progress may account for it
        self._witness: _Witness | None = None

    def start(self) -> None:
        now = time.monotonic_ns()
        self._span_cpu_ns = self._cpu_charged_ns
        if now - self._counters.at_ns > self._shelf_life_ns:
            self._counters = self._read_counters(now)
            self._span_cpu_ns = self._counters.cpu_ns
            now = time.monotonic_ns()
        self._began_ns = self._span_began_ns = now
        self._host_ns = self._open_ns = 0
        self._witness = None
        self._caller = threading.get_ident()
        self.answered = False

    def look(self, stalled_ns: int) -> Reading | None:
        """The turn so far, with all doubt in the tree's favour. None if it is too young, or just over.

        `stalled_ns` is how long the referee has stood still since the last look.
        """
        began_ns, own_cpu_ns = time.monotonic_ns(), time.thread_time_ns()
        if began_ns - self._began_ns < BRIEF_NS:
            return None
        self._find_threads()
        couriers = self._couriers()
        witness = self._find_witness([*self._census.threads, *couriers])
        counters = self._read_counters(None)
        if self.answered:
            return None
        span_ns = counters.at_ns - self._span_began_ns
        was_ready_throughout = witness is not None and witness == self._witness
        self._close_span(counters, couriers, span_ns if was_ready_throughout else stalled_ns)
        # A look that lost the core halfway may have missed a thread that was ready.
        disturbed = counters.at_ns - began_ns - (time.thread_time_ns() - own_cpu_ns) > _UNDISTURBED_NS
        if not was_ready_throughout:
            self._open_ns = min(self._open_ns, span_ns if witness or disturbed else 0)
        self._witness = witness
        return self._reading(counters.at_ns, counters.cpu_ns, self._host_ns + max(0, self._open_ns))

    def stop(self, stalled_ns: int, allowed_us: int | None) -> Reading:
        now = time.monotonic_ns()
        wall_ns = now - self._began_ns
        if wall_ns < BRIEF_NS and (allowed_us is None or wall_ns < allowed_us * 1000):
            cpu_ns = self._census.cpu_ns()
        else:
            self._find_threads()
            # Any of the referee's threads may have kept the reply waiting, by holding the interpreter.
            self._close_span(self._read_counters(now), self._referee_threads, stalled_ns)
            cpu_ns = self._counters.cpu_ns
        reading = self._reading(now, cpu_ns, self._host_ns)
        self._cpu_charged_ns = cpu_ns
        return reading

    def forgive(self) -> None:
        """Leave the CPU time used so far out of the next turn."""
        self._cpu_charged_ns = self._census.cpu_ns()

    def _reading(self, now_ns: int, cpu_ns: int, host_ns: int) -> Reading:
        wall_ns = now_ns - self._began_ns
        # Time that went to an unseen child would pass for the host's.
        host_ns = 0 if self._census.hides_cpu else min(host_ns, wall_ns)
        return Reading(wall_ns // 1000, (cpu_ns - self._cpu_charged_ns) // 1000, host_ns // 1000)

    def _close_span(self, counters: _Counters, couriers: Iterable[str], known_ns: int) -> None:
        """Give the host the time that the tree did not run, as far as `known_ns` and the waits cover it."""
        before = self._counters
        tree_cpu_ns = counters.cpu_ns - before.cpu_ns
        # Counters from before the turn also hold what happened before it.
        stale_ns = self._span_began_ns - before.at_ns
        shown_ns = 0
        for thread, times in counters.tree.items():
            ran_ns, waited_ns = _growth(before.tree, thread, times)
            shown_ns += max(0, waited_ns - max(0, tree_cpu_ns - ran_ns) - stale_ns)
        for thread in couriers:
            ran_ns, waited_ns = _growth(before.referee, thread, counters.referee.get(thread, _NEW_THREAD))
            shown_ns += max(0, ran_ns + max(0, waited_ns - tree_cpu_ns) - stale_ns)

        idle_ns = counters.at_ns - self._span_began_ns - (counters.cpu_ns - self._span_cpu_ns)
        self._open_ns += idle_ns
        taken_ns = max(0, min(self._open_ns, shown_ns + min(known_ns, max(0, idle_ns))))
        self._host_ns += taken_ns
        self._open_ns -= taken_ns
        self._counters, self._span_began_ns, self._span_cpu_ns = counters, counters.at_ns, counters.cpu_ns

    def _find_threads(self) -> None:
        self._census.refresh()
        self._referee_threads = procfs.entries("/proc/self/task")

    def _couriers(self) -> list[str]:
        """The referee's threads that carry a call: the caller's, and gRPC's, which are not Python's."""
        bystanders = {
            f"/proc/self/task/{thread.native_id}"
            for thread in threading.enumerate()
            if thread.ident != self._caller
        }
        return [thread for thread in self._referee_threads if thread not in bystanders]

    def _find_witness(self, threads: list[str]) -> _Witness | None:
        for thread in [self._witness.thread, *threads] if self._witness else threads:
            if self._files.is_runnable(thread):
                return _Witness(thread, self._files.sleeps(thread))
        return None

    def _read_counters(self, at_ns: int | None) -> _Counters:
        tree, referee = (
            {thread: times for thread in threads if (times := self._files.times(thread))}
            for threads in (self._census.threads, self._referee_threads)
        )
        cpu_ns = self._census.cpu_ns()
        return _Counters(at_ns or time.monotonic_ns(), cpu_ns, tree, referee)


def _growth(before: dict[str, ThreadTimes], thread: str, now: ThreadTimes) -> tuple[int, int]:
    then = before.get(thread, _NEW_THREAD)
    return now.cpu_ns - then.cpu_ns, now.waited_ns - then.waited_ns
