"""`league.toml`: what an organiser can set, and how it is read. docs/settings.md is the reference."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from referee.base.errors import InputError
from referee.base.limits import GIB, KIB, MIB, Limits
from referee.base.text import quoted, suggestion
from referee.base.tomlfile import known_keys, read_toml
from referee.base.units import HOUR, MILLISECOND
from referee.bots.dependencies import DependencyPolicy
from referee.bots.names import valid_name
from referee.durak import DECK, Beats, Ending, Rules
from referee.league import setting_values as values
from referee.replay.lines import Conditions
from referee.scoring.clock import Clock
from referee.scoring.formats import Format, FormatKind

SETTINGS_FILE = "league.toml"


@dataclass(frozen=True)
class Settings:
    conditions: Conditions = field(default_factory=Conditions)
    points: int = 5
    schedule: Format = field(default_factory=Format)
    season: str = "main"
    best_nights: int | None = None
    entries_close: datetime | None = None  # with its time zone
    dependencies: DependencyPolicy = field(default_factory=DependencyPolicy)


_Reader = Callable[[object], Any]
_name = values.text(valid_name)

# For each key: the field that it fills, and how its value is read.
_SECTIONS: dict[str, dict[str, tuple[str, _Reader]]] = {
    "series": {"points": ("points", values.integer(1, 100))},
    "night": {
        "format": ("kind", values.choice(FormatKind)),
        "legs": ("legs", values.integer(1, 1000)),
        "rounds": ("rounds", values.optional(values.integer(1, 1000))),
        "play_off": ("play_off", values.integer(0, 4096)),
        "challenger": ("challenger", _name),
    },
    "season": {
        "name": ("season", _name),
        "best_nights": ("best_nights", values.optional(values.integer(1, 10_000))),
    },
    "clock": {
        "move_time": ("move_time_us", values.duration(MILLISECOND, HOUR)),
        "bank": ("bank_us", values.duration(0, 24 * HOUR)),
        "start_time": ("start_time_us", values.duration(10 * MILLISECOND, HOUR)),
    },
    "limits": {
        "memory": ("memory", values.size(8 * MIB, 4096 * GIB)),
        "processes": ("processes", values.integer(1, 32_768)),
        "scratch": ("scratch", values.size(64 * KIB, 4096 * GIB)),
        "open_files": ("open_files", values.integer(16, 1_048_576)),
        "output": ("output", values.size(KIB, 64 * MIB)),
    },
    "rules": {
        "beats": ("beats", values.choice(Beats)),
        "ending": ("ending", values.choice(Ending)),
        "attack_limit": ("attack_limit", values.optional(values.integer(1, len(DECK)))),
        "pile_on": ("pile_on", values.boolean),
    },
    "entries": {"close": ("entries_close", values.optional(values.moment))},
    "dependencies": {
        "indexes": ("indexes", values.addresses),
        "max_size": ("max_size", values.size(0, 4096 * GIB)),
    },
}
_SECTION_OF = {key: section for section, keys in _SECTIONS.items() for key in keys}


def settings_for(league: Path, overrides: Iterable[str] | None = None) -> Settings:
    """The settings of the league in this folder, or else the defaults, changed by each `KEY=VALUE`."""
    path = league / SETTINGS_FILE
    fields: dict[str, dict[str, Any]] = {section: {} for section in _SECTIONS}
    if path.exists():
        _read_into(fields, read_toml(path), str(path))
    for override in overrides or ():
        _read_into(fields, _as_document(override), "--set")
    return Settings(
        conditions=Conditions(Rules(**fields["rules"]), Clock(**fields["clock"]), Limits(**fields["limits"])),
        schedule=Format(**fields["night"]),
        dependencies=DependencyPolicy(**fields["dependencies"]),
        **fields["series"],
        **fields["season"],
        **fields["entries"],
    )


def _read_into(fields: dict[str, dict[str, Any]], document: Mapping[str, object], source: str) -> None:
    _refuse_misplaced(document, _SECTIONS, source)
    for section, table in known_keys(document, _SECTIONS, source).items():
        where = f"{source}, [{section}]"
        if not isinstance(table, dict):
            raise InputError(
                f"{source}: {section} is a section. Write [{section}] on a line, and its keys below."
            )
        _refuse_misplaced(table, _SECTIONS[section], where)
        for key, value in known_keys(table, _SECTIONS[section], where).items():
            name, read = _SECTIONS[section][key]
            try:
                fields[section][name] = read(value)
            except (ValueError, InputError) as error:
                raise InputError(f"{where} {key}: {error}") from error


def _refuse_misplaced(table: Mapping[str, object], expected: Mapping[str, object], where: str) -> None:
    for key in map(str.casefold, table):
        if key not in expected and key in _SECTION_OF:
            raise InputError(f"{where}: {quoted(key)} belongs under [{_SECTION_OF[key]}]. Move it there.")


def _as_document(override: str) -> dict[str, object]:
    """`clock.bank=2s`, or just `bank=2s`, as if a file held it."""
    path, equals, value = override.partition("=")
    if not equals:
        raise InputError(f"--set {quoted(override)}: write KEY=VALUE, such as clock.move_time=200ms.")
    section, _, key = path.strip().casefold().replace("-", "_").rpartition(".")
    if not section and key not in _SECTION_OF:
        raise InputError(f"--set: unknown key {quoted(key)}. {suggestion(key, _SECTION_OF)}")
    return {section or _SECTION_OF[key]: {key: value.strip().strip("\"'")}}
