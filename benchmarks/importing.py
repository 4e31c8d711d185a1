"""Does a class's download take much longer to import than its bots take to check?

python -m benchmarks.importing [SUBMISSIONS]
"""

import statistics
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from referee.bots.starters import sample_path
from referee.classroom.enrol import enrol
from referee.classroom.importing import import_download
from referee.league.entrants.entries import list_entries
from referee.league.league import League
from referee.runner.check import check_bot
from referee.runner.tables import table_count
from referee.runner.venue import Venue

TARGET = 2
CHECKS_TIMED = 10


def write_class(folder: Path, size: int) -> None:
    """Everyone has the Python starter, with a line of their own."""
    starter = (sample_path("python") / "bot.py").read_text()
    rows = [f"Student {number},{number}\n" for number in range(size)]
    (folder / "class.csv").write_text("name,Canvas ID\n" + "".join(rows))
    with zipfile.ZipFile(folder / "submissions.zip", "w") as download:
        for number in range(size):
            download.writestr(f"student_{number}_{number}_bot.py", f"{starter}\nAUTHOR = {number}\n")


def seconds_to_import(league: League, download: Path, expected: str) -> float:
    began = time.perf_counter()
    report = import_download(league, download)
    assert {line.outcome for line in report.people} == {expected}, report.people
    return time.perf_counter() - began


def seconds_to_check(league: League) -> float:
    """One stored bot, with the machine to itself."""
    conditions, times = league.settings().conditions, []
    for entry in list_entries(league)[:CHECKS_TIMED]:
        began = time.perf_counter()
        assert check_bot(league.store, entry.current.digest, conditions, Venue()).passed
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def main(size: int) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_class(folder, size)
        enrol(league := League.create(folder / "league"), folder / "class.csv")
        first = seconds_to_import(league, folder / "submissions.zip", "entered")
        second = seconds_to_import(league, folder / "submissions.zip", "unchanged")
        check, tables = seconds_to_check(league), table_count(league.settings().conditions.limits)
    ratio = first / (check * size / tables)
    print(
        f"{size} submissions on {tables} tables: {first:.1f} s, and {second:.1f} s when nothing has changed"
    )
    print(f"One check: {check:.2f} s. Import over checks: {ratio:.2f} (target: under {TARGET})")
    return ratio >= TARGET


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 200))
