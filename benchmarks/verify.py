"""What does `verify` cost on one core, against only parsing the same files as JSON?

python -m benchmarks.verify
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from referee.verify.paths import verify
from tests.memory import traced
from tests.records.staging import league_of, play

TARGET = 6


def played_night(folder: Path, bots: int) -> Path:
    """A signed round robin to 5 points, as an entrant gets it: without logs."""
    night = play(
        league_of(folder, [f"bot{number}" for number in range(bots)]), "series.points=5", seed="bench"
    )
    for log in night.glob("*/*.log"):
        log.unlink()
    return night


def parse(night: Path) -> None:
    json.loads((night / "night.json").read_bytes())
    for replay in night.glob("*/*.jsonl"):
        for line in replay.read_text(encoding="utf-8").splitlines():
            json.loads(line)


def check(night: Path) -> None:
    if problems := verify([night]).problems:
        raise RuntimeError(f"the night does not verify: {problems[0]}")


def seconds(night: Path, rounds: int = 7) -> tuple[float, float]:
    """The least CPU time of verifying and of parsing. They take turns, so that noise falls on both."""
    times: dict[object, list[float]] = {check: [], parse: []}
    for task in (check, parse) * rounds:
        began = time.process_time()
        task(night)
        times[task].append(time.process_time() - began)
    return min(times[check]), min(times[parse])


def ratio(bots: int = 10) -> float:
    """Verifying a night, as a multiple of parsing it."""
    with tempfile.TemporaryDirectory() as folder:
        verifying, parsing = seconds(played_night(Path(folder), bots))
    return verifying / parsing


def peak_bytes(night: Path) -> int:
    _, peak = traced(check, night)
    return peak


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        night = played_night(Path(folder), bots=16)
        sizes = [replay.stat().st_size for replay in night.glob("*/*.jsonl")]
        verifying, parsing = seconds(night)
        peak = peak_bytes(night)
    print(
        f"{len(sizes):,} replays, {sum(sizes) / 1e6:.1f} MB: {len(sizes) / verifying:,.0f} verified a second"
    )
    print(f"verify against parsing: {verifying / parsing:.1f}× (target: at most {TARGET}×)")
    print(f"peak of Python's heap: {peak / 1e6:.2f} MB")
    sys.exit(0 if verifying / parsing <= TARGET else 1)


if __name__ == "__main__":
    main()
