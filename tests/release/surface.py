"""Lists the flags and the JSON fields of the commands.

After adding a flag, a JSON field or an output in values.py, run `python -m tests.release.surface`. That only
ever adds. names.txt and attributes.txt follow the manual, and are written by hand.
"""

import re
import shutil
import tempfile
from pathlib import Path

from tests.command import referee, referee_json
from tests.league.relay import running_relay
from tests.release.samples import HERE, STORED_LEAGUE
from tests.release.values import LEAGUES, record_values

_FORFEIT = "league/nights/{first}/round-robin-1-2/game-1.jsonl"
_KEYED_BY_NAME = (".against", ".details", ".starters", ".ratings", ".attempts", ".forfeits", ".host.versions")
_COMMANDS = (
    "init",
    "bots",
    "nights",
    "games",
    "standings --night 1",
    "standings --season",
    "report crasher",
    "verify league/nights/{first}",
    f"replay {_FORFEIT}",
    f"rerun {_FORFEIT} --seat greedy",
    "analyse league/nights/{first}",
    "dataset 1 --out games.parquet",
    "export 1 --out night.zip",
    "site site",
    "invite somebody",
    "disputes --all",
    "disputes 1 --rerun",
    "disputes 1 award --reason why",
    "night --resume",
    "night --dry-run",
    "ruling disqualify crasher --night 2 --reason why",
    "withdraw crasher",
    "rebuild",
    "backup league.tar.gz",
    "restore league.tar.gz restored",
    "record-loss --dry-run",
    "retire-secret --reason why",
    "new-bot mybot --language python",
    "check mybot",
    "submit mybot",
    "match greedy random --games 2 --sprt --out match",
    "match greedy --against random --games 2",
    "roster {here}/format-2/class/class.csv",
    "import {here}/format-2/class/download --no-check",
    "grades",
    "sources sources",
    "rename ace king",
    "erase king",
    "announce --set beacon={relay}",
    "doctor",
)


def flags():
    """As `--help` shows them."""
    listing = referee("--help").stdout
    yield from _flags_in(listing, "referee")
    for command in re.findall(r"^  ([a-z][a-z-]+)  +\S", listing.partition("--version")[2], re.MULTILINE):
        yield from _flags_in(referee(command, "--help").stdout, command)


def _flags_in(help_text, command):
    yield command
    for spellings in re.findall(r"^  (-\S+(?: \S+)*)", help_text.partition("\nOptions:")[2], re.MULTILINE):
        found = re.findall(r"(?<!\S)--?[a-z][\w-]*", spellings)
        yield from (f"{command} {flag}" for flag in found if flag not in ("-h", "--help"))


def json_fields(folder):
    """Runs each command on a copy of the stored league."""
    shutil.copytree(STORED_LEAGUE, folder / "league")
    shutil.copytree(HERE / "format-2/disputes", folder / "league/private", dirs_exist_ok=True)
    first = min(path.name for path in (folder / "league/nights").iterdir())
    with running_relay() as relay:
        for command in _COMMANDS:
            words = command.format(here=HERE, first=first, relay=relay.url).split()
            label = " ".join([words[0], *{"--against", "--dry-run", "--season"}.intersection(words)])
            yield from (f"{label} {field}" for field in _fields(referee_json(*words, cwd=folder)))


def _fields(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            field = f"{path}.{'*' if path.endswith(_KEYED_BY_NAME) else key}"
            yield field
            yield from _fields(item, field)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, f"{path}[]")


def promised(kind):
    return [line for line in (HERE / f"{kind}.txt").read_text().splitlines() if line and line[0] != "#"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for kind, lines in (("flags", flags()), ("json", json_fields(Path(scratch)))):
            text = "".join(f"{line}\n" for line in sorted({*promised(kind), *lines}))
            (HERE / f"{kind}.txt").write_text(text)
        for league in LEAGUES:
            record_values(league, Path(scratch, league).resolve())
