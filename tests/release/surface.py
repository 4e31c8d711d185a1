"""Lists what the product offers to programs, one line for each promise.

After adding a name, an attribute, a flag or a JSON field, record it with `python -m tests.release.surface`.
That only ever adds lines.
"""

import importlib
import inspect
import shutil
import tempfile
from pathlib import Path

import typer

from referee.cli.main import build_app
from tests.command import referee_json
from tests.league.relay import running_relay
from tests.release.attributes import result_attributes
from tests.release.signatures import parameters

HERE = Path(__file__).parent
STORED_LEAGUE = HERE / "league-1"
PUBLIC_MODULES = (
    "referee.api",
    "referee.durak",
    "referee.sdk",
    "referee.sdk.practice",
    "referee.sdk.encoding",
    "referee.learn",
)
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
    "roster {here}/format-2/class/class.csv",
    "import {here}/format-2/class/download --no-check",
    "grades",
    "sources sources",
    "rename ace king",
    "erase king",
    "announce --set beacon={relay}",
    "doctor",
)


def python_names():
    for module_name in PUBLIC_MODULES:
        module = importlib.import_module(module_name)
        for name in module.__all__:
            value, full_name = getattr(module, name), f"{module_name}.{name}"
            yield full_name
            yield from parameters(full_name, value)
            if inspect.isclass(value) and module_name != "referee.api":
                for member in (member for member in vars(value) if not member.startswith("_")):
                    yield f"{full_name}.{member}"
                    yield from parameters(f"{full_name}.{member}", getattr(value, member))


def flags():
    referee = typer.main.get_command(build_app())
    for name, command in {"referee": referee, **referee.commands}.items():
        yield name
        for parameter in command.params:
            spellings = (*parameter.opts, *parameter.secondary_opts)
            yield from (f"{name} {flag}" for flag in spellings if flag.startswith("-"))


def json_fields(folder):
    """Runs each command on a copy of the stored league."""
    shutil.copytree(STORED_LEAGUE, folder / "league")
    shutil.copytree(HERE / "format-2/disputes", folder / "league/private", dirs_exist_ok=True)
    first = min(path.name for path in (folder / "league/nights").iterdir())
    with running_relay() as relay:
        for command in _COMMANDS:
            words = command.format(here=HERE, first=first, relay=relay.url).split()
            label = " ".join([words[0], *{"--dry-run", "--season"}.intersection(words)])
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
    path = HERE / f"{kind}.txt"
    return set(path.read_text().splitlines()) if path.exists() else set()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for kind, lines in (
            ("names", python_names()),
            ("flags", flags()),
            ("json", json_fields(Path(scratch))),
            ("attributes", result_attributes(STORED_LEAGUE, Path(scratch, "python"))),
        ):
            text = "".join(f"{line}\n" for line in sorted(promised(kind).union(lines)))
            (HERE / f"{kind}.txt").write_text(text)
