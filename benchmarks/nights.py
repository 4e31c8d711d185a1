"""How does a whole night grow with tables and with bots, and does it leak?

    python -m benchmarks.nights

The bots are copies of the C++ starter, so nearly all the time is the referee's. It takes ten minutes.
"""

import os
import select
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from referee.base.units import format_size
from tests.command import command_line, referee_json
from tests.processes import descendants, table_processes

_SECONDS_BETWEEN_SAMPLES = 1  # a sample takes time from a table whenever no core is free


class Held(NamedTuple):
    """By the coordinator and its tables together."""

    descriptors: int
    threads: int


class Measured(NamedTuple):
    series: int
    seconds: float
    peak_memory: int  # of the largest process
    early: Held  # the least seen in the second tenth of the night, and in the ninth
    late: Held
    left_behind: int  # processes and scratch folders


def measure_night(bots: int, jobs: int | None = None, sample: str = "cpp", exam_games: int = 0) -> Measured:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        # By commands, so that this process stays small: a child's peak memory starts at its parent's.
        referee_json("init", folder)
        for number in range(bots):
            referee_json("submit", sample, "--name", f"bot {number}", "--no-check", "--league", folder)
        words = ["night", "--seed", "bench", "--league", folder, *(["--jobs", jobs] if jobs else [])]
        if exam_games:
            referee_json("submit", sample, "--name", "house", "--house", "--no-check", "--league", folder)
            words += ["--set", "format=exam", "--set", f"games={exam_games}"]
        began, samples, started = time.monotonic(), [], set[int]()
        night = subprocess.Popen(
            command_line(*words),
            env=os.environ | {"TMPDIR": temporary},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        ended = os.pidfd_open(night.pid)
        while not select.select([ended], [], [], _SECONDS_BETWEEN_SAMPLES)[0]:
            with suppress(OSError):
                samples.append(_held_by([night.pid, *table_processes(night.pid)]))
            started.update(descendants(night.pid))
        seconds = time.monotonic() - began
        os.close(ended)
        _, night.returncode, usage = os.wait4(night.pid, 0)
        assert night.returncode == 0
        tenth = max(1, len(samples) // 10)
        early, late = (Held(*map(min, *samples[n * tenth : (n + 1) * tenth + 1])) for n in (1, 8))
        left = len(os.listdir(temporary)) + sum(os.path.exists(f"/proc/{pid}") for pid in started)
    return Measured(bots * (bots - 1) // 2, seconds, usage.ru_maxrss * 1024, early, late, left)


def _held_by(pids: list[int]) -> Held:
    return Held(
        *(sum(len(os.listdir(Path("/proc", str(pid), kind))) for pid in pids) for kind in ("fd", "task"))
    )


def main() -> None:
    pairs = [(measure_night(20, jobs=1), measure_night(20, jobs=2)) for _ in range(3)]
    least, median, most = sorted(one.seconds / two.seconds for one, two in pairs)
    print(
        f"Two tables against one: {median:.2f}× faster, from {least:.2f}× to {most:.2f}× "
        "(target: at least 1.8×)",
        flush=True,
    )
    _, two, _ = sorted((two for _, two in pairs), key=lambda night: night.seconds)
    large = measure_night(64, jobs=2)
    small_cost, large_cost = two.seconds / two.series, large.seconds / large.series
    print(
        f"64 bots against 20, for each series: {large_cost / small_cost:.2f}× (target: at most 1.1×); "
        f"{large_cost * 1000:.0f} ms and {small_cost * 1000:.0f} ms on two tables"
    )
    print(
        f"64 bots against 20, memory: {large.peak_memory / two.peak_memory:.2f}× (target: at most 1.2×); "
        f"{format_size(large.peak_memory)} and {format_size(two.peak_memory)}"
    )
    print(
        f"Over {large.series:,} series: {large.early} early, {large.late} late; "
        f"{large.left_behind} processes and folders left behind"
    )


if __name__ == "__main__":
    main()
