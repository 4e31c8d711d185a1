"""Lets a tree run to its end in one long turn, within its limits."""

import time
from typing import Literal, NamedTuple

from referee.base.errors import HostError
from referee.base.limits import Limits
from referee.base.timing import Timing
from referee.sandbox import procfs
from referee.sandbox.tree import Ending, ProcessTree
from referee.sandbox.usage import Breach
from referee.sandbox.watch import Watch

Stop = Literal["time", "memory", "processes", "scratch"]

_SECONDS_BETWEEN_LOOKS = 1
_SECONDS_TO_DIE = 60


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
