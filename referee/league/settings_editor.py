"""Changes league.toml for the organiser's page, and keeps its comments.

No key that can be changed here names a path, a program or an address, or bears on the sandbox.
"""

import fcntl
import tomllib
from collections.abc import Mapping, MutableMapping
from importlib import resources
from typing import Any

import tomlkit
from tomlkit.items import Item, Table

from referee.base.errors import InputError
from referee.base.files import read_text, require_inside
from referee.base.text import quoted
from referee.base.tomlfile import MAX_TOML_SIZE, parse_toml, plain_key
from referee.league.league import League
from referee.league.locks import locked
from referee.league.settings import SETTINGS_FILE, SETTINGS_LOCK, replace_settings_file, settings_for

EDITABLE = {
    "series": ("points", "point"),
    "night": ("format", "legs", "rounds", "play_off", "challenger"),
    "exam": ("games",),
    "season": ("name", "best_nights"),
    "clock": ("move_time", "bank", "start_time"),
    "rules": ("preset", "players", "teams", "beats", "ending", "pile_on", "attack_limit", "transfer"),
    "entries": ("close",),
    "schedule": ("cron", "timezone", "until"),
}

Value = str | int | bool | None  # None takes the key out, so that it has its default
Marks = Mapping[str, Mapping[str, float]]  # by house bot: `points`, `from` and `to`


def written_values(league: League) -> dict[str, str | None]:
    """Of each editable `section.key`: as the file has it, or else as a new league's has."""
    league.settings()
    path, values = league.folder / SETTINGS_FILE, dict[str, str]()
    usual = tomllib.loads(resources.files(__package__).joinpath(SETTINGS_FILE).read_text("utf-8"))
    for document in (usual, parse_toml(read_text(path, MAX_TOML_SIZE), str(path))):
        for section, table in document.items():
            for key, value in table.items():
                text = str(value).lower() if isinstance(value, bool) else str(value)
                values[f"{plain_key(section)}.{plain_key(key)}"] = text
    return {name: values.get(name) for name in _editable_names()}


def change_settings(league: League, changes: Mapping[str, Value], marks: Marks | None = None) -> None:
    """All or nothing. `marks`, if given, are all that the league then has."""
    if others := sorted(changes.keys() - set(_editable_names())):
        raise InputError(f"{quoted(others[0])} can be set only in {SETTINGS_FILE}, on the league's machine.")
    league.settings()  # which may rewrite the file, under the same lock
    require_inside(league.folder, [path := league.folder / SETTINGS_FILE, league.private_folder])
    with locked(league.folder / SETTINGS_LOCK, fcntl.LOCK_EX):
        document = tomlkit.parse(read_text(path, MAX_TOML_SIZE))
        for name, value in changes.items():
            section, _, key = name.partition(".")
            table = _section(document, section)
            _put(table, _spelling(table, key), value)
        if marks is not None:
            _put_marks(_section(document, "marks"), marks)
        text = tomlkit.dumps(document)
        if len(text.encode()) > MAX_TOML_SIZE:
            raise InputError(f"{path} would be too long. Give fewer marks, or shorten its comments.")
        settings_for(league.folder, document=parse_toml(text, str(path)))
        replace_settings_file(path, text.encode())


def _editable_names() -> list[str]:
    return [f"{section}.{key}" for section, keys in EDITABLE.items() for key in keys]


def _spelling(table: Mapping[str, object], key: str) -> str:
    return next((written for written in table if plain_key(written) == key), key)


def _section(document: MutableMapping[str, Any], name: str) -> Any:
    return document.setdefault(_spelling(document, name), tomlkit.table())


def _put(table: MutableMapping[str, Any], key: str, value: object) -> None:
    if value is not None:
        table[key] = value
    elif key in table:
        if isinstance(table, Table) and isinstance(old := table.item(key), Item) and old.trivia.comment:
            table.add(tomlkit.comment(f"{key} = {old.as_string()}   {old.trivia.comment}"))
        del table[key]


def _put_marks(table: MutableMapping[str, Any], marks: Marks) -> None:
    for bot in [bot for bot in table if bot not in marks]:
        _put(table, bot, None)
    for bot, scale in marks.items():
        own = table.get(bot, tomlkit.inline_table())
        for key, number in scale.items():
            own[_spelling(own, key)] = int(number) if number == int(number) else number
        if bot not in table:
            table[bot] = own
