"""Times a tree's turns, and gathers the evidence of how much of each the host took.

The kernel counts each thread's waiting for a core, but threads wait side by side and behind each other, so
the sum over a turn says little. A long turn is therefore cut into short spans by looks, and a ledger
settles them one by one.
"""

import threading
import time
from collections.abc import Iterable
from typing import NamedTuple

from referee.sandbox import procfs
from referee.sandbox.census import Census
from referee.sandbox.ledger import Ledger, Span
from referee.sandbox.procfs import ProcFiles, ThreadTimes

_NEGLIGIBLE_NS = 800_000  # less time than this is simply charged: looking into it would take nearly as long
_UNDISTURBED_NS = 300_000
_NEW_THREAD = ThreadTimes()


class Reading(NamedTuple):
    wall_us: int
    cpu_us: int  # with any that was used since the turn before
    host_us: int

    @property
    def charged_us(self) -> int:
        return max(self.wall_us - self.host_us, self.cpu_us)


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
        self._caller = threading.current_thread()
        self._cpu_charged_ns = self._counters.cpu_ns
        self._began_ns = self._span_began_ns = self._span_cpu_ns = 0
        self._ledger: Ledger | None = None  # a brief turn needs none
        self._witness: _Witness | None = None

    def start(self) -> None:
        now = time.monotonic_ns()
        self._span_cpu_ns = self._cpu_charged_ns
        if now - self._counters.at_ns > self._shelf_life_ns:
            self._counters = self._read_counters(now)
            self._span_cpu_ns = self._counters.cpu_ns
            now = time.monotonic_ns()
        self._began_ns = self._span_began_ns = now
        self._ledger = self._witness = None
        self._caller = threading.current_thread()
        self.answered = False

    def look(self, began_ns: int, stalled_ns: int) -> Reading | None:
        """The turn so far, with all doubt in the tree's favour. None if it is too young, or just over.

        `stalled_ns` is how long the referee stood still between the last look and `began_ns`.
        """
        own_cpu_ns = time.thread_time_ns()
        if began_ns - self._began_ns < _NEGLIGIBLE_NS:
            return None
        self._find_threads()
        couriers = self._couriers()
        witness = self._find_witness([*self._census.threads, *couriers])
        counters = self._read_counters(None)
        if self.answered:
            return None
        # gRPC's threads also wake for chores. They have carried a reply only once the caller is ready.
        is_back = witness is not None and witness.thread == couriers[0]
        ledger = self._enter_span(counters, couriers if is_back else couriers[:1], stalled_ns)
        if witness is None:
            # A look that lost the core halfway may have missed a thread that was ready.
            lost_ns = counters.at_ns - began_ns - (time.thread_time_ns() - own_cpu_ns)
            ledger.found_asleep(for_certain=lost_ns < _UNDISTURBED_NS)
        else:
            ledger.found_ready(throughout=witness == self._witness)
        self._witness = witness
        return self._reading(counters.at_ns, counters.cpu_ns, ledger.host_ns + ledger.doubtful_ns)

    def stop(self, now: int, stalled_ns: int, allowed_us: int | None) -> Reading:
        """End the turn at `now`."""
        wall_ns, cpu_ns, host_ns = now - self._began_ns, self._census.cpu_ns(), 0
        is_in_time = allowed_us is None or wall_ns < allowed_us * 1000
        if self._ledger or not is_in_time or wall_ns - (cpu_ns - self._span_cpu_ns) >= _NEGLIGIBLE_NS:
            self._find_threads()
            host_ns = self._enter_span(self._read_counters(now), self._couriers(), stalled_ns).host_ns
            cpu_ns = self._counters.cpu_ns
        reading = self._reading(now, cpu_ns, host_ns)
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

    def _enter_span(self, counters: _Counters, couriers: Iterable[str], stalled_ns: int) -> Ledger:
        """A wait counts only beyond what the tree's other threads ran: it may have been behind them."""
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

        ledger = self._ledger = self._ledger or Ledger()
        wall_ns, cpu_ns = counters.at_ns - self._span_began_ns, counters.cpu_ns - self._span_cpu_ns
        ledger.enter(Span(wall_ns, cpu_ns, shown_ns, stalled_ns))
        self._counters, self._span_began_ns, self._span_cpu_ns = counters, counters.at_ns, counters.cpu_ns
        return ledger

    def _find_threads(self) -> None:
        self._census.refresh()
        self._referee_threads = procfs.entries("/proc/self/task")

    def _couriers(self) -> list[str]:
        """The referee's threads that carry a call: the caller, then gRPC's, which are not Python's."""
        known = {_folder_of(thread) for thread in threading.enumerate()}
        return [
            _folder_of(self._caller),
            *(thread for thread in self._referee_threads if thread not in known),
        ]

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


def _folder_of(thread: threading.Thread) -> str:
    return f"/proc/self/task/{thread.native_id}"


def _growth(before: dict[str, ThreadTimes], thread: str, now: ThreadTimes) -> tuple[int, int]:
    then = before.get(thread, _NEW_THREAD)
    return now.cpu_ns - then.cpu_ns, now.waited_ns - then.waited_ns
