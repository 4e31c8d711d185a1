"""Times a tree's turns, and shares each out between the tree and the host, as far as this kernel can tell.

On its one core a tree is computing, asleep, or held up: it is ready while something else runs, or the call is
in the referee's hands. Time in which it did not run goes to the host as far as there is evidence, and the
rest was sleep. Sleep is final: no later waiting can buy it back.

The kernel counts each thread's waiting for a core, but threads wait side by side and behind each other, so
the sum over a turn says little. A long turn is therefore cut into short spans by looks, and `HostTime`
settles them one by one. It is given its times, and never reads a clock.
"""

import contextlib
import gzip
import os
import re
import threading
import time
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from referee.base.timing import Timing
from referee.sandbox import procfs
from referee.sandbox.procfs import ProcessList, ProcFiles, ThreadTimes, read_once

# Idle runtimes wake now and then, for some tens of microseconds. Their waits hold up nothing.
_REAL_WORK_NS = 200_000
_MOST_IDLE_WAKEUPS = 8  # a tree that wakes more often is working in small steps

_NEGLIGIBLE_NS = 800_000  # less time than this is simply charged: looking into it would take nearly as long
_UNDISTURBED_NS = 300_000
_NEW_THREAD = ThreadTimes()

_STEAL_COLUMN = 8  # of the first line of /proc/stat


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


class _Counters(NamedTuple):
    at_ns: int
    cpu_ns: int
    tree: dict[str, ThreadTimes]
    referee: dict[str, ThreadTimes]


class _ReadyThread(NamedTuple):
    """A thread that was seen ready to run. While its count of sleeps stands, it has been so ever since."""

    thread: str
    sleeps: int | None


class Stopwatch:
    """For one thread at a time. Where there is no /proc, it knows only wall time and the referee's stalls."""

    def __init__(self, processes: ProcessList, files: ProcFiles, max_age_ns: int) -> None:
        self.answered = False  # set by the caller before it waits to call `stop`
        self._processes = processes
        self._files = files
        self._hides_stolen_time = hides_stolen_time()
        self._max_age_ns = max_age_ns  # of counters; brief turns share one reading of them
        self._referee_threads: list[str] = []
        self._find_threads()
        self._counters = self._read_counters(time.monotonic_ns())
        self._caller = threading.get_native_id()
        self._cpu_charged_ns = self._counters.cpu_ns
        self._began_ns = self._span_began_ns = self._span_cpu_ns = 0
        self._host_time: HostTime | None = None  # a brief turn needs none
        self._ready: _ReadyThread | None = None

    def start(self) -> None:
        now = time.monotonic_ns()
        self._span_cpu_ns = self._cpu_charged_ns
        if now - self._counters.at_ns > self._max_age_ns:
            self._counters = self._read_counters(now)
            self._span_cpu_ns = self._counters.cpu_ns
            now = time.monotonic_ns()
        self._began_ns = self._span_began_ns = now
        self._host_time = self._ready = None
        self._caller = threading.get_native_id()
        self.answered = False

    def look(self, began_ns: int, stalled_ns: int) -> Timing | None:
        """The turn so far, with all doubt in the tree's favour. None if it is too young, or just over.

        `stalled_ns` is how long the referee stood still between the last look and `began_ns`.
        """
        own_cpu_ns = time.thread_time_ns()
        if began_ns - self._began_ns < _NEGLIGIBLE_NS:
            return None
        self._find_threads()
        call_threads = self._call_threads()
        ready = self._find_ready_thread([*self._processes.threads, *call_threads])
        counters = self._read_counters(None)
        if self.answered:
            return None
        # gRPC's threads also wake for chores. They have carried a reply only once the caller is ready.
        is_back = ready is not None and ready.thread == call_threads[0]
        host_time = self._enter_span(counters, call_threads if is_back else call_threads[:1], stalled_ns)
        if ready is None:
            # A look that lost the core halfway may have missed a thread that was ready.
            lost_ns = counters.at_ns - began_ns - (time.thread_time_ns() - own_cpu_ns)
            host_time.found_asleep(for_certain=lost_ns < _UNDISTURBED_NS)
        else:
            host_time.found_ready(throughout=ready == self._ready)
        self._ready = ready
        return self._timing(counters.at_ns, counters.cpu_ns, host_time.host_ns + host_time.doubtful_ns)

    def stop(self, now: int, stalled_ns: int, allowed_us: int | None) -> Timing:
        """End the turn at `now`."""
        wall_ns, cpu_ns, host_ns = now - self._began_ns, self._processes.cpu_ns(), 0
        is_in_time = allowed_us is None or wall_ns < allowed_us * 1000
        lost_ns = max(wall_ns - (cpu_ns - self._span_cpu_ns), stalled_ns)
        if self._host_time or not is_in_time or lost_ns >= _NEGLIGIBLE_NS:
            self._find_threads()
            host_ns = self._enter_span(self._read_counters(now), self._call_threads(), stalled_ns).host_ns
            cpu_ns = self._counters.cpu_ns
        timing = self._timing(now, cpu_ns, host_ns)
        self._cpu_charged_ns = cpu_ns
        return timing

    def forgive(self) -> None:
        """Leave the CPU time used so far out of the next turn."""
        self._cpu_charged_ns = self._processes.cpu_ns()

    def _timing(self, now_ns: int, cpu_ns: int, host_ns: int) -> Timing:
        wall_ns = now_ns - self._began_ns
        # Time that went to an unseen child would pass for the host's.
        host_ns = 0 if self._processes.hides_cpu else min(host_ns, wall_ns)
        return Timing(wall_ns // 1000, (cpu_ns - self._cpu_charged_ns) // 1000, host_ns // 1000)

    def _enter_span(self, counters: _Counters, call_threads: Iterable[str], stalled_ns: int) -> HostTime:
        """A wait counts only beyond what the tree's other threads ran: it may have been behind them."""
        before = self._counters
        tree_cpu_ns = counters.cpu_ns - before.cpu_ns
        # Counters from before the turn also hold what happened before it.
        stale_ns = self._span_began_ns - before.at_ns
        shown_ns = 0
        for thread, times in counters.tree.items():
            ran_ns, waited_ns = _growth(before.tree, thread, times)
            shown_ns += max(0, waited_ns - max(0, tree_cpu_ns - ran_ns) - stale_ns)
        for thread in call_threads:
            ran_ns, waited_ns = _growth(before.referee, thread, counters.referee.get(thread, _NEW_THREAD))
            shown_ns += max(0, ran_ns + max(0, waited_ns - tree_cpu_ns) - stale_ns)

        if self._hides_stolen_time and stalled_ns >= _NEGLIGIBLE_NS:
            self._deduct_stolen_time(counters, stalled_ns)
        host_time = self._host_time = self._host_time or HostTime()
        wall_ns, cpu_ns = counters.at_ns - self._span_began_ns, counters.cpu_ns - self._span_cpu_ns
        host_time.enter(Span(wall_ns, cpu_ns, shown_ns, stalled_ns))
        self._counters, self._span_began_ns, self._span_cpu_ns = counters, counters.at_ns, counters.cpu_ns
        return host_time

    def _deduct_stolen_time(self, counters: _Counters, stalled_ns: int) -> None:
        """Here the tree's CPU clock runs on while the machine stands still, so take the stall off it.

        Not so far as the referee waited for the core: the tree can bring that about.
        """
        for thread, times in counters.referee.items():
            stalled_ns -= _growth(self._counters.referee, thread, times)[1]
        possible_ns = max(0, counters.at_ns - self._span_began_ns - stalled_ns)
        if stalled_ns > 0 and counters.referee:
            stolen_ns = max(0, min(stalled_ns, counters.cpu_ns - self._span_cpu_ns - possible_ns))
            self._span_cpu_ns += stolen_ns
            self._cpu_charged_ns += stolen_ns

    def _find_threads(self) -> None:
        self._processes.refresh()
        self._referee_threads = procfs.entries("/proc/self/task")

    def _call_threads(self) -> list[str]:
        """The referee's threads that carry a call: the caller, then gRPC's, which are not Python's."""
        known = {_folder_of(thread.native_id) for thread in threading.enumerate()}
        return [
            _folder_of(self._caller),
            *(thread for thread in self._referee_threads if thread not in known),
        ]

    def _find_ready_thread(self, threads: list[str]) -> _ReadyThread | None:
        for thread in [self._ready.thread, *threads] if self._ready else threads:
            if self._files.is_runnable(thread):
                return _ReadyThread(thread, self._files.sleeps(thread))
        return None

    def _read_counters(self, at_ns: int | None) -> _Counters:
        tree, referee = (
            {thread: times for thread in threads if (times := self._files.times(thread))}
            for threads in (self._processes.threads, self._referee_threads)
        )
        cpu_ns = self._processes.cpu_ns()
        return _Counters(at_ns or time.monotonic_ns(), cpu_ns, tree, referee)


def _folder_of(thread_id: int | None) -> str:
    return f"/proc/self/task/{thread_id}"


def _growth(before: dict[str, ThreadTimes], thread: str, now: ThreadTimes) -> tuple[int, int]:
    then = before.get(thread, _NEW_THREAD)
    return now.cpu_ns - then.cpu_ns, now.waited_ns - then.waited_ns


# What this host's clocks can tell.


def counts_stolen_time_as_cpu(processors: bytes, times: bytes, kernel_options: bytes) -> bool:
    """Decide from /proc/cpuinfo, /proc/stat and the kernel's configuration, which may be unknown.

    A kernel keeps stolen time off a process's CPU clock only if the hypervisor reports it, and only if the
    kernel was built to.
    """
    is_reported = any(map(int, times.split()[_STEAL_COLUMN : _STEAL_COLUMN + 1]))
    is_virtual = is_reported or re.search(rb"\bhypervisor\b", processors) is not None
    is_deducted = not kernel_options or b"CONFIG_PARAVIRT_TIME_ACCOUNTING=y" in kernel_options
    return is_virtual and not (is_reported and is_deducted)


@cache
def hides_stolen_time() -> bool:
    options = read_once(f"/boot/config-{os.uname().release}")
    with contextlib.suppress(OSError):
        options = gzip.decompress(Path("/proc/config.gz").read_bytes())
    return counts_stolen_time_as_cpu(read_once("/proc/cpuinfo"), read_once("/proc/stat"), options)


def clock_warnings() -> Iterator[str]:
    if hides_stolen_time():
        yield (
            "This virtual machine does not tell stolen time from a bot's own. Long interruptions are noticed "
            "and not charged, but brief ones are charged. Keep a bank of a second or more."
        )
    if not read_once("/proc/thread-self/schedstat"):
        yield (
            "This kernel does not count the time spent waiting for a core (CONFIG_SCHED_INFO), so some of it "
            "is charged to bots. Run nothing else during a night."
        )
