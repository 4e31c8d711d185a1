"""Gives a tree its turns, and ends it when its time is gone or it passes a limit.

The caller spends a turn blocked in a call, so a thread does the watching. It wakes at a steady pace and is
never signalled, which leaves a brief turn with two signals and one reading of each process's CPU clock.
"""

import threading
import time
from collections.abc import Callable

from referee.base.limits import Limits
from referee.sandbox.census import Census
from referee.sandbox.procfs import ProcFiles, ThreadTimes
from referee.sandbox.stopwatch import Reading, Stopwatch
from referee.sandbox.tree import Ending, ProcessTree
from referee.sandbox.usage import Breach, Gauge, out_of_memory_kills

_LOOKS_PER_TURN = 16
_QUICKEST_PACE_NS, _SLOWEST_PACE_NS = 2_000_000, 20_000_000
_SAMPLE_EVERY_NS = 40_000_000
_REST_PER_SAMPLE = 10  # times what the sample cost, so that a sprawling tree cannot take up the core
_SHORTEST_STALL_NS = 2_000_000  # timers are late by less than this in the ordinary way

Finding = Reading | Breach | Ending | Exception
"""Why the watch ended a tree: its time was gone, it passed a limit, it had died, or watching it failed."""


class Watch:
    """`interrupt` is called from the watching thread, to free a caller that waits for an ended tree."""

    def __init__(
        self, tree: ProcessTree, limits: Limits, usual_turn_us: int, interrupt: Callable[[], None]
    ) -> None:
        self.finding: Finding | None = None
        self._tree = tree
        self._interrupt = interrupt
        self._pace_ns = min(max(usual_turn_us * 1000 // _LOOKS_PER_TURN, _QUICKEST_PACE_NS), _SLOWEST_PACE_NS)
        self._files = ProcFiles()
        census = Census(tree.keeper, limits.processes, self._files)
        self._stopwatch = Stopwatch(census, self._files, self._pace_ns // 2)
        self._gauge = Gauge(tree, limits, census, self._files)
        self._lock = threading.Lock()  # over the files and all that reads them
        self._on_turn = False
        self._has_run = False  # since the last sample
        self._allowed_us: int | None = None
        self._look_due_ns = time.monotonic_ns() + self._pace_ns
        self._sample_due_ns = 0
        self._kills = self._kills_before_turn = self._kills_survived = out_of_memory_kills()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_watch, name="watch", daemon=True)
        self._thread.start()

    def begin_turn(self, allowed_us: int | None) -> None:
        with self._lock:
            self._allowed_us = allowed_us
            self._kills_before_turn = self._kills
            self._on_turn = self._has_run = True
            self._stopwatch.start()
        self._tree.resume()

    def end_turn(self) -> Reading:
        """Pause a tree that has answered."""
        self._stopwatch.answered = True
        overdue_ns = time.monotonic_ns() - self._look_due_ns
        with self._lock:
            self._on_turn = False
            self._kills_survived = self._kills_before_turn
            # Before the pause, which wakes every thread and so makes them all wait.
            reading = self._stopwatch.stop(_stall(overdue_ns), self._allowed_us)
        self._tree.pause()
        return reading

    def abandon_turn(self) -> None:
        """Stop the clock of a tree whose call has failed, and let it run, as it may be dying."""
        with self._lock:
            self._on_turn = False

    def sample(self) -> Breach | None:
        with self._lock:
            return self._sample()

    def take_peak_memory(self) -> int:
        """The most that was sampled since the last call."""
        with self._lock:
            peak, self._gauge.peak_memory = self._gauge.peak_memory, 0
            return peak

    def forgive(self) -> None:
        """Do not charge the next turn for what the keeper has just done at the referee's request."""
        with self._lock:
            self._stopwatch.forgive()

    def host_ran_out_of_memory(self) -> bool:
        """Whether the kernel has killed for want of memory since the tree last showed that it lived."""
        return out_of_memory_kills() > self._kills_survived

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._files.close()

    def _keep_watch(self) -> None:
        try:
            finding = self._await_finding()
        except Exception as error:
            finding = error
        if finding is not None:
            self.finding = finding
            self._tree.kill()
            self._interrupt()

    def _await_finding(self) -> Finding | None:
        unexplained_ns = self._unexplained_ns()
        while not self._closing.wait(self._pace_ns / 1e9):
            before_ns, unexplained_ns = unexplained_ns, self._unexplained_ns()
            if finding := self._inspect(_stall(unexplained_ns - before_ns - self._pace_ns)):
                return finding
            self._look_due_ns = time.monotonic_ns() + self._pace_ns
        return None

    def _unexplained_ns(self) -> int:
        """A clock that runs while this thread neither has a core nor waits for one.

        What it gains beyond the thread's own sleep is a stall: the referee was stopped, or the machine was.
        """
        with self._lock:
            times = self._files.times("/proc/thread-self") or ThreadTimes()
            return time.monotonic_ns() - time.thread_time_ns() - times.waited_ns

    def _inspect(self, stalled_ns: int) -> Finding | None:
        with self._lock:
            reading = self._stopwatch.look(stalled_ns) if self._on_turn else None
            if reading and (ending := self._tree.ending()):
                return ending
            if reading and self._is_late(reading):
                return self._sample() or reading
            if (
                self._has_run
                and not self._stopwatch_is_wanted()
                and time.monotonic_ns() >= self._sample_due_ns
            ):
                return self._sample()
        return None

    def _stopwatch_is_wanted(self) -> bool:
        return self._on_turn and self._stopwatch.answered

    def _is_late(self, reading: Reading) -> bool:
        charged_us = max(reading.wall_us - reading.host_us, reading.cpu_us)
        return self._allowed_us is not None and charged_us > self._allowed_us

    def _sample(self) -> Breach | None:
        self._has_run = self._on_turn
        cpu_before_ns = time.thread_time_ns()
        self._kills = out_of_memory_kills()
        breach = self._gauge.sample()
        rest_ns = (time.thread_time_ns() - cpu_before_ns) * _REST_PER_SAMPLE
        self._sample_due_ns = time.monotonic_ns() + max(_SAMPLE_EVERY_NS, rest_ns)
        return breach


def _stall(lateness_ns: int) -> int:
    return lateness_ns if lateness_ns >= _SHORTEST_STALL_NS else 0
