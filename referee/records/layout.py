"""The names of a league's folders, and of the files in a night's. None holds text from a user."""

import re
from pathlib import Path, PurePosixPath

NIGHTS = "nights"  # the folder in a league that holds them all
BOTS = "bots"  # a store, in a league and in the user's cache
RECEIPTS = "receipts"
PRIVATE = "private"
SET_ASIDE = "set-aside"  # what is left of files that were given up
PLAN = "plan.json"
ANNOUNCEMENT = "announcement.json"
NIGHT_RECORD = "night.json"
RENAMES = "rename-*.json"
CATALOGUE = "nights/index.json"  # only a site has one
EXCERPT_RECORDS = "records"  # where an export of one series keeps them, so that it cannot pass for a night

_NIGHT_NAME = re.compile(r"[0-9]+-[0-9]{4}-[0-9]{2}-[0-9]{2}")


def night_number(night: str) -> int:
    return int(night.partition("-")[0])


def numbered_folders(nights: Path) -> list[Path]:
    """Oldest first."""
    found = (folder for folder in nights.glob("*") if _NIGHT_NAME.fullmatch(folder.name))
    return sorted(found, key=lambda folder: night_number(folder.name))


def ruling_name(number: int) -> str:
    return f"ruling-{number}.json"


def sequel_name(number: int) -> str:
    return f"ruling-{number}-games.json"


def record_files(folder: Path) -> list[Path]:
    """The records of results that lie in one night's folder."""
    return [*folder.glob(NIGHT_RECORD), *folder.glob("ruling-*.json")]


def notice_name(kind: str, sequence: int) -> str:
    return f"{kind}-{sequence}.json"


def notice_files(folder: Path) -> list[Path]:
    """Each lies in its night's folder, and whatever belongs to no night in the folder of all nights."""
    patterns = (ANNOUNCEMENT, "loss-*.json", "retirement-*.json", RENAMES)
    return sorted(path for pattern in patterns for path in folder.glob(pattern))


def replay_name(series: str, game: int, attempt: int) -> PurePosixPath:
    """Where a replay lies within the folder of its night or match."""
    again = f"-attempt-{attempt}" if attempt > 1 else ""
    return PurePosixPath(series, f"game-{game}{again}.jsonl")


def partial_path(replay: Path) -> Path:
    """The file that is written move by move while the game is in progress."""
    return replay.with_suffix(".partial")


def log_path(replay: Path, seat: int) -> Path:
    """A bot's private output."""
    return replay.with_suffix(f".seat-{seat}.log")
