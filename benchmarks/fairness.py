"""Is the clock fair on a busy host, and exact on an idle one? Linux only.

    python -m benchmarks.fairness

With 50 ms a move and no bank, and twice as many busy processes as cores, a bot that needs 25 ms or nothing
must never be late, and one that needs 75 ms always. There is a table on each core, as in a night.
Each trial is run with a gRPC bot and with a lines bot.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from referee.base.units import HOUR, MILLISECOND, format_duration
from referee.sandbox.isolation import Isolation
from referee.sandbox.sandbox import Sandbox
from referee.scoring.clock import Clock
from referee.scoring.series import Reason
from referee.table.game import record_game
from tests.faults.staging import HOST, Stage, busy_processes, job

MOVE_TIME_US = 50 * MILLISECOND
TOLERANCE_US = MILLISECOND
STRICT = Clock(MOVE_TIME_US, bank_us=0)
# A bank keeps a late bot from being restarted for each move. Without it, the same charges are timeouts.
LENIENT = Clock(MOVE_TIME_US, bank_us=HOUR)
LAUNCH = {"grpc": (), "lines": ("launch speak_lines",)}


@dataclass
class Tally:
    charged_us: list[int] = field(default_factory=list)
    wall_us: list[int] = field(default_factory=list)
    errors_us: list[int] = field(default_factory=list)  # against the time that the bot measured itself

    @property
    def timeouts(self) -> int:
        return sum(charged > MOVE_TIME_US for charged in self.charged_us)


def play_at_table(core: int, script: tuple[str, ...], clock: Clock, moves: int) -> Tally:
    """Two like bots play each other until `moves` are timed."""
    os.sched_setaffinity(0, {core})
    tally = Tally()
    work = job(clock)
    with Sandbox(Isolation(), core) as sandbox, tempfile.TemporaryDirectory() as folder:
        stage = Stage(sandbox, Path(folder))
        players = [stage.player(*script), stage.player(*script)]
        while len(tally.charged_us) < moves:
            replay = record_game(work.header(HOST), players).replay
            if replay.result.reason not in (Reason.PLAYED_OUT, Reason.TIMEOUT):
                raise RuntimeError(f"a game ended with {replay.result}")
            for timed in (*replay.moves, *(fault.overrun for fault in replay.result.faults if fault)):
                tally.charged_us.append(timed.charged_us)
                tally.wall_us.append(timed.wall_us)
            # A bot's own figure for its first move of a game includes the call that ended the game before.
            tally.errors_us += [
                abs(line.charged_us - int(line.note)) for line in replay.moves[2:] if line.note
            ]
        for player in players:
            player.stop()
    return tally


def measure(script: tuple[str, ...], clock: Clock, moves: int, cores: list[int]) -> Tally:
    share = -(-moves // len(cores))
    with ProcessPoolExecutor(len(cores), multiprocessing.get_context("spawn")) as pool:
        tables = [pool.submit(play_at_table, core, script, clock, share) for core in cores]
    total = Tally()
    for tally in (table.result() for table in tables):
        total.charged_us += tally.charged_us
        total.wall_us += tally.wall_us
        total.errors_us += tally.errors_us
    return total


def percentile(values: list[int], percent: int) -> int:
    return sorted(values)[(len(values) - 1) * percent // 100]


def spread(values: list[int]) -> str:
    return " / ".join(format_duration(percentile(values, percent)) for percent in (0, 50, 99, 100))


def try_under_load(protocol: str, act: str, milliseconds: int, moves: int, cores: list[int]) -> bool:
    is_late = milliseconds * MILLISECOND > MOVE_TIME_US
    script = (f"play {act} {milliseconds / 1000}",) if milliseconds else ()
    longest_seconds = 120 + moves * (milliseconds + 2) / 100
    with busy_processes(cores * 2, longest_seconds):
        began = time.monotonic()
        tally = measure(LAUNCH[protocol] + script, LENIENT if is_late else STRICT, moves, cores)
        seconds = time.monotonic() - began
    count = len(tally.charged_us)
    held = tally.timeouts == (count if is_late else 0) and seconds < longest_seconds
    print(
        f"{'ok' if held else 'FAILED':6} busy host, {protocol}, {act} {milliseconds} ms: "
        f"{tally.timeouts:,} of {count:,} moves late "
        f"({sum(wall > MOVE_TIME_US for wall in tally.wall_us):,} by wall time), in {seconds:.0f} s\n"
        f"         charged {spread(tally.charged_us)}; wall {spread(tally.wall_us)}",
        flush=True,
    )
    return held


def try_when_idle(protocol: str, act: str, milliseconds: int, moves: int, cores: list[int]) -> bool:
    errors_us = measure(
        (*LAUNCH[protocol], f"play time_itself {act} {milliseconds / 1000}"), LENIENT, moves, cores[-1:]
    ).errors_us
    held = percentile(errors_us, 99) <= TOLERANCE_US
    print(
        f"{'ok' if held else 'FAILED':6} idle host, {protocol}, {act} {milliseconds} ms: "
        f"over {len(errors_us):,} moves, off by {spread(errors_us)}",
        flush=True,
    )
    return held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for option, default, meaning in (
        ("--moves", 10_000, "of 25 ms on a busy host"),
        ("--late-moves", 10_000, "of 75 ms on a busy host, computing and again sleeping"),
        ("--instant-moves", 100_000, "that take no time, on a busy host"),
        ("--idle-moves", 1_000, "of 25 ms on an idle host, computing and again sleeping"),
    ):
        parser.add_argument(option, type=int, default=default, help=f"moves {meaning} (default {default:,})")
    parser.add_argument("--protocol", choices=LAUNCH, help="try only this one")
    sizes = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    trials = (
        (try_when_idle, "compute", 25, sizes.idle_moves),
        (try_when_idle, "sleep", 25, sizes.idle_moves),
        (try_under_load, "compute", 0, sizes.instant_moves),
        (try_under_load, "compute", 25, sizes.moves),
        (try_under_load, "compute", 75, sizes.late_moves),
        (try_under_load, "sleep", 75, sizes.late_moves),
    )
    print(f"{len(cores)} cores. Times are least / median / 99th percentile / most.")
    held = [
        trial(protocol, act, milliseconds, moves, cores)
        for protocol in ([sizes.protocol] if sizes.protocol else LAUNCH)
        for trial, act, milliseconds, moves in trials
        if moves
    ]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
