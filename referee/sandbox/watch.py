"""Gives a tree its turns, or a single long one, and ends it when its time is gone or it passes a limit.

The caller spends a turn blocked in a call, so a thread does the watching. It wakes at a steady pace and is
never signalled, which leaves a brief turn with two signals and one reading of each process's CPU clock.
"""

import threading
import time
from collections.abc import Callable
from typing import Literal, NamedTuple

from referee.base.errors import HostError
from referee.base.limits import Limits
from referee.base.timing import Timing
from referee.sandbox import procfs
from referee.sandbox.procfs import ProcessList, ProcFiles, ThreadTimes
from referee.sandbox.stopwatch import Stopwatch
from referee.sandbox.tree import Ending, ProcessTree
from referee.sandbox.usage import Breach, UsageMeter, out_of_memory_kills

_LOOKS_PER_TURN = 16
_QUICKEST_PACE_NS, _SLOWEST_PACE_NS = 2_000_000, 20_000_000
_SHORTEST_STALL_NS = 2_000_000  # timers are late by less than this in the ordinary way
_LONGEST_QUEUE_NS = 20_000_000  # a look that is overdue by less may only be waiting for the core
_SECONDS_BETWEEN_LOOKS = 1  # for the end of a single long turn
_SECONDS_TO_DIE = 60

StopCause = Timing | Breach | Ending | Exception
"""Why the watch ended a tree: its time was gone, it passed a limit, it had died, or watching it failed."""


Stop = Literal["time", "memory", "processes", "scratch"]


class Watch:
    """`interrupt` is called from the watching thread, to free a caller that waits for an ended tree."""

    def __init__(
        self, tree: ProcessTree, limits: Limits, usual_turn_us: int, interrupt: Callable[[], None]
    ) -> None:
        self.stop_cause: StopCause | None = None
        self._tree = tree
        self._interrupt = interrupt
        self._pace_ns = min(max(usual_turn_us * 1000 // _LOOKS_PER_TURN, _QUICKEST_PACE_NS), _SLOWEST_PACE_NS)
        self._files = ProcFiles()
        processes = self._processes = ProcessList(tree.keeper, limits.processes, self._files)
        self._stopwatch = Stopwatch(processes, self._files, self._pace_ns // 2)
        self._usage = UsageMeter(tree, limits, processes, self._files)
        self._lock = threading.Lock()  # over the files and all that reads them
        self._on_turn = False
        self._last_ran_ns = 0
        self._allowed_us: int | None = None
        self._look_due_ns = time.monotonic_ns() + self._pace_ns
        self._woke_ns: int | None = None  # while the watching thread is at work
        self._kills_before_turn = self._kills_survived = self._usage.host_kills
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_watch, name="watch", daemon=True)
        self._thread.start()

    def begin_turn(self, allowed_us: int | None) -> None:
        with self._lock:
            self._allowed_us = allowed_us
            self._kills_before_turn = self._usage.host_kills
            self._on_turn = True
            self._stopwatch.start()
        self._tree.resume()

    def end_turn(self) -> Timing:
        """Pause a tree that has answered."""
        due_ns, woke_ns, now = self._look_due_ns, self._woke_ns, time.monotonic_ns()
        self._stopwatch.answered = True
        # The watching thread cannot report a stall that has only just ended, nor that it held up the reply.
        stalled_ns = now - due_ns if now - due_ns > _LONGEST_QUEUE_NS else now - (woke_ns or now)
        with self._lock:
            self._on_turn = False
            self._last_ran_ns = now
            self._kills_survived = self._kills_before_turn
            # Before the pause, which wakes every thread and so makes them all wait.
            timing = self._stopwatch.stop(now, stalled_ns, self._allowed_us)
        self._tree.pause()
        return timing

    def abandon_turn(self) -> None:
        """Stop the clock of a tree whose call has failed, and let it run, as it may be dying."""
        with self._lock:
            self._on_turn = False

    def sample(self) -> Breach | None:
        with self._lock:
            return self._usage.sample()

    def take_peak_memory(self) -> int:
        """The most that was sampled since the last call."""
        with self._lock:
            peak, self._usage.peak_memory = self._usage.peak_memory, 0
            return peak

    def forgive(self) -> None:
        """Do not charge the next turn for what the keeper has just done at the referee's request."""
        with self._lock:
            self._stopwatch.forgive()

    def had_children(self) -> bool:
        return self._processes.had_children

    def host_ran_out_of_memory(self) -> bool:
        """Whether the kernel has killed for want of memory since the tree last showed that it lived."""
        return out_of_memory_kills() > self._kills_survived

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._files.close()

    def _keep_watch(self) -> None:
        try:
            self._await_stop_cause()
        except Exception as error:
            self.stop_cause = error
        if self.stop_cause:
            self._tree.kill()
            self._interrupt()

    def _await_stop_cause(self) -> None:
        woke_ns, awake_ns = self._read_own_clocks()
        asleep_ns = woke_ns - awake_ns
        while not self.stop_cause and not self._closing.wait(self._pace_ns / 1e9):
            self._woke_ns = time.monotonic_ns()
            woke_ns, awake_ns = self._read_own_clocks()
            # Sleep beyond what was asked for is a stall: the referee was stopped, or the machine was.
            overslept_ns = woke_ns - awake_ns - asleep_ns - self._pace_ns
            asleep_ns = woke_ns - awake_ns
            stalled_ns = overslept_ns if overslept_ns >= _SHORTEST_STALL_NS else 0
            with self._lock:  # so that no later turn can be blamed for this one
                self.stop_cause = self._inspect(woke_ns, stalled_ns)
            self._look_due_ns, self._woke_ns = woke_ns + self._pace_ns, None

    def _read_own_clocks(self) -> tuple[int, int]:
        """The time, and how long this thread had by then had a core or waited for one."""
        with self._lock:
            before, now, after = self._waited_ns(), time.monotonic_ns(), self._waited_ns()
            while before != after:  # a wait between the readings would pass for a stall
                before, now, after = after, time.monotonic_ns(), self._waited_ns()
        return now, after + time.thread_time_ns()

    def _waited_ns(self) -> int:
        return (self._files.times("/proc/thread-self") or ThreadTimes()).waited_ns

    def _inspect(self, woke_ns: int, stalled_ns: int) -> StopCause | None:
        if self._on_turn and (timing := self._stopwatch.look(woke_ns, stalled_ns)):
            if ending := self._tree.ending():
                return ending
            if self._allowed_us is not None and timing.charged_us > self._allowed_us:
                return self._usage.sample() or timing
        if self._on_turn:
            self._last_ran_ns = woke_ns
        return self._usage.sample_if_due(self._last_ran_ns)


class Completion(NamedTuple):
    succeeded: bool
    stop: Stop | None  # why it was ended, if it was
    host_ran_out_of_memory: bool


def run_to_completion(tree: ProcessTree, limits: Limits, allowed_us: int) -> Completion:
    """Time is charged as for a move, so a busy host costs nothing. Afterwards no process can touch a file."""
    watch = Watch(tree, limits, allowed_us, interrupt=lambda: None)
    try:
        watch.begin_turn(allowed_us)
        while not (ending := tree.ending(_SECONDS_BETWEEN_LOOKS)):  # the watch ends one that goes on too long
            pass
        watch.abandon_turn()
        _await_last_process(tree)
        stop = _stop_of(watch, ending)
    finally:
        watch.close()
    return Completion(ending.exit_status == 0 and not stop, stop, watch.host_ran_out_of_memory())


def _stop_of(watch: Watch, ending: Ending) -> Stop | None:
    cause = watch.stop_cause
    if isinstance(cause, Exception):
        raise cause
    if isinstance(cause, Timing):
        return "time"
    if breach := cause if isinstance(cause, Breach) else watch.sample():
        return breach.limit
    return "memory" if ending.out_of_memory else None


def _await_last_process(tree: ProcessTree) -> None:
    """All have been killed by now, but a call that one had begun, such as a rename, may yet finish."""
    deadline = time.monotonic() + _SECONDS_TO_DIE
    while any(map(_lives, _threads(tree))):
        if time.monotonic() > deadline:
            raise HostError("The sandbox failed: a process that was killed has not ended.")
        time.sleep(0.005)


def _threads(tree: ProcessTree) -> list[str]:
    return [thread for pid in tree.processes() for thread in procfs.entries(f"/proc/{pid}/task")]


def _lives(thread: str) -> bool:
    return b"\nRssAnon:" in procfs.read_once(f"{thread}/status")
