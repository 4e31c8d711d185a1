"""`league.toml`: what an organiser can set, and how it is read. See docs/reference/settings.md.

What must not stay in the file is taken out first: logins, and an old default.
"""

import codecs
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Any

from referee.base.errors import InputError
from referee.base.files import leads_outside, make_folder, read_bytes, read_text, writing_atomically
from referee.base.limits import GIB, KIB, MIB, Limits
from referee.base.text import quoted, suggestion
from referee.base.tomlfile import MAX_TOML_SIZE, known_keys, parse_toml
from referee.base.units import HOUR, MILLISECOND
from referee.bots.dependencies.logins import has_login, keep_logins, without_login
from referee.bots.languages import REGISTRIES
from referee.bots.names import valid_name
from referee.bots.policy import BuildLimits, DependencyPolicy
from referee.bots.record import CACHE
from referee.durak import DECK, Beats, Ending, Rules
from referee.durak.rules import MAX_PLAYERS, PRESET_KEYS, Preset
from referee.league import setting_values as values
from referee.league.setting_values import Timetable, parse_moment, valid_cron
from referee.records.layout import BOTS
from referee.records.lines import Conditions
from referee.scoring.clock import FUEL_RATES, USUAL_FUEL_PER_SECOND, Clock, Meter
from referee.scoring.formats import Format, FormatKind, exam
from referee.scoring.marks import Scale
from referee.scoring.series import Point

SETTINGS_FILE = "league.toml"

LOGINS_FILE = Path("private", "index-logins")
SETTINGS_LOCK = Path("private", "settings.lock")

# As `init` once wrote it. Its successor has another comment, so that a minute written there stands.
_OLD_NOTICE = 'notice = "1min"            # from an announcement to its night, unless a time is given'
_NOTICE = 'notice = "1h"              # between an announcement and its night, unless a time is given'
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True)
class Settings:
    conditions: Conditions = field(default_factory=Conditions)
    points: int = 5
    schedule: Format = field(default_factory=Format)
    season: str = "main"
    best_nights: int | None = None
    entries_close: datetime | None = None  # with its time zone
    dependencies: DependencyPolicy = field(default_factory=DependencyPolicy)
    build: BuildLimits = field(default_factory=BuildLimits)
    point: Point = Point.FIRST_OUT
    timetable: Timetable | None = None
    close_before: timedelta | None = None  # each scheduled night
    beacon: str | None = None  # the address of a drand relay and chain
    notice: timedelta = timedelta(hours=1)  # from an announcement to its round
    counts: bool | None = None  # None: unless the night is unfit for a season
    marks: Mapping[str, Scale] = field(default_factory=dict)  # by house bot, as the file spells it
    # Who sits an exam, if not all do. Receipts promise the next secret to all, so this one gets another.
    only: tuple[str, ...] = ()

    def is_practice(self, *, is_seeded: bool = False) -> bool:
        """A bot could guess a seed, and a gauntlet gives its challenger far more series than the others."""
        if self.schedule.is_exam:  # it is in no season anyway, and its marks count
            return False
        if self.counts is None:
            return is_seeded or self.schedule.kind is FormatKind.GAUNTLET
        return not self.counts

    @property
    def zone(self) -> tzinfo | None:
        """None is the host's."""
        return self.timetable.zone if self.timetable else None

    def closing_time(self, now: datetime | None = None) -> datetime | None:
        """Of entries. One that comes before each night moves on when that night's time has come."""
        if self.timetable and self.close_before:
            night = self.timetable.after(now or datetime.now(UTC))
            return night and (night - self.close_before).astimezone(self.zone)
        return self.entries_close

    def announcement_time(self, night: datetime) -> datetime:
        """Of a scheduled night. It fixes the entrants, so it never comes before their time is up."""
        if self.close_before:
            return night - self.close_before
        if self.entries_close and self.entries_close <= night:
            return max(night - self.notice, self.entries_close)
        return night - self.notice

    def entries_are_closed(self, now: datetime | None = None) -> bool:
        now = now or datetime.now(UTC)
        return (closing := self.closing_time(now)) is not None and now > closing


_Reader = Callable[[object], Any]
_name = values.text(valid_name)

# For each key: the field that it fills, and how its value is read.
_SECTIONS: dict[str, dict[str, tuple[str, _Reader]]] = {
    "series": {"points": ("points", values.integer(1, 100)), "point": ("point", values.choice(Point))},
    "night": {
        "format": ("kind", values.choice(FormatKind)),
        "legs": ("legs", values.integer(1, 1000)),
        "rounds": ("rounds", values.optional(values.integer(1, 1000))),
        "play_off": ("play_off", values.integer(0, 4096)),
        "challenger": ("challenger", _name),
    },
    "exam": {"games": ("games", values.integer(2, exam.MAX_GAMES))},
    "marks": {},  # its keys are the names of house bots
    "season": {
        "name": ("season", _name),
        "best_nights": ("best_nights", values.optional(values.integer(1, 10_000))),
        "counts": ("counts", values.optional(values.boolean)),
    },
    "clock": {
        "move_time": ("move_time_us", values.duration(MILLISECOND, HOUR)),
        "bank": ("bank_us", values.duration(0, 24 * HOUR)),
        "start_time": ("start_time_us", values.duration(10 * MILLISECOND, HOUR)),
        "meter": ("meter", values.choice(Meter)),
        "fuel_per_second": ("fuel_per_second", values.integer(FUEL_RATES[0], FUEL_RATES[-1])),
    },
    "limits": {
        "memory": ("memory", values.size(8 * MIB, 4096 * GIB)),
        "processes": ("processes", values.integer(1, 32_768)),
        "scratch": ("scratch", values.size(64 * KIB, 4096 * GIB)),
        "open_files": ("open_files", values.integer(16, 1_048_576)),
        "output": ("output", values.size(KIB, 64 * MIB)),
    },
    "rules": {
        "preset": ("name", values.choice(Preset)),
        "players": ("players", values.integer(2, MAX_PLAYERS)),
        "teams": ("teams", values.boolean),
        "transfer": ("transfer", values.boolean),
        "beats": ("beats", values.choice(Beats)),
        "ending": ("ending", values.choice(Ending)),
        "attack_limit": ("attack_limit", values.optional(values.integer(1, len(DECK)))),
        "pile_on": ("pile_on", values.boolean),
    },
    "entries": {"close": ("close", values.optional(values.closing))},
    "deals": {"beacon": ("beacon", values.optional(values.relay)), "notice": ("notice", values.period)},
    "schedule": {
        "cron": ("cron", values.optional(values.text(valid_cron))),
        "timezone": ("zone", values.optional(values.zone)),
        "until": ("until", values.optional(values.moment)),
    },
    "build": {
        "time": ("time_us", values.duration(10 * MILLISECOND, 24 * HOUR)),
        "memory": ("memory", values.size(8 * MIB, 4096 * GIB)),
        "scratch": ("scratch", values.size(64 * KIB, 4096 * GIB)),
        "max_size": ("max_size", values.size(KIB, GIB)),
    },
    "dependencies": {
        "indexes": ("indexes", values.addresses),
        "runtimes": ("runtimes", values.folders),
        "max_size": ("max_size", values.size(0, 4096 * GIB)),
    },
    "registries": {key: (key, values.registry) for key in REGISTRIES},
}
# The keys of [build] say little alone, and other sections have some of them too.
_SECTION_OF = {key: section for section, keys in _SECTIONS.items() for key in keys if section != "build"}
_SCALE_KEYS = {"points": values.number(1_000_000), "from": values.share, "to": values.share}
_SCALE_EXAMPLE = "greedy = { points = 60, from = 0.2, to = 0.6 }"


def settings_for(
    league: Path, overrides: Iterable[str] | None = None, document: Mapping[str, object] | None = None
) -> Settings:
    """The settings of the league in this folder, or else the defaults, changed by each `KEY=VALUE`.

    A `document` is read in the place of the league's file.
    """
    path = league / SETTINGS_FILE
    fields: dict[str, dict[str, Any]] = {section: {} for section in _SECTIONS}
    if path.exists():
        _read_into(fields, _read_settings_file(path) if document is None else document, str(path))
    written, fields["rules"] = fields["rules"], {}
    usual_night, fields["night"] = fields["night"], {}
    for override in overrides or ():
        if any(has_login(word.lstrip("[\"'")) for word in override.partition("=")[2].split()):
            raise InputError(
                "--set: every user of this machine can read a command line, so it takes no login. "
                f"Put the address with its login in {league / LOGINS_FILE}, and give it here without."
            )
        section, key, value = _parts_of(override)
        _read_into(fields, {section: {key: value}}, "--set")
    rules = _rules(written, fields["rules"], path)
    if rules.sides == 2:  # both ways of scoring are the same there, and this one needs no new format
        fields["series"].pop("point", None)
    return Settings(
        conditions=Conditions(rules, _clock(**fields["clock"]), Limits(**fields["limits"])),
        schedule=_format(usual_night, fields["night"], **fields["exam"]),
        marks=fields["marks"],
        dependencies=DependencyPolicy(
            **fields["dependencies"],
            logins_file=league.absolute() / LOGINS_FILE,
            registries=tuple(fields["registries"].items()),
            cache=league.absolute() / BOTS / CACHE if path.exists() else None,
        ),
        build=BuildLimits(**fields["build"]),
        **fields["series"],
        **fields["season"],
        **fields["deals"],
        **_times(path, **fields["entries"], **fields["schedule"]),
    )


def keys_in(overrides: Iterable[str] | None) -> list[tuple[str, str]]:
    """The section and the key of each `KEY=VALUE`."""
    return [_parts_of(override)[:2] for override in overrides or ()]


def _format(written: dict[str, Any], overridden: dict[str, Any], games: int = exam.USUAL_GAMES) -> Format:
    """What the file says of the usual nights, such as a Swiss's rounds, does not stand in an exam's way."""
    if (written | overridden).get("kind") is FormatKind.EXAM:
        return Format(**dict[str, Any](overridden, kind=FormatKind.EXAM, games=games))
    return Format(**written | overridden)


def _scales(table: Mapping[str, object], where: str) -> dict[str, Scale]:
    scales = {}
    for bot, given in table.items():
        place, numbers = f"{where} {quoted(bot)}", {"from": 0.0, "to": 1.0}
        if not isinstance(given, dict):
            raise InputError(f"{place}: write it in {SETTINGS_FILE} like this: {_SCALE_EXAMPLE}")
        for key, value in known_keys(given, _SCALE_KEYS, place).items():
            try:
                numbers[key] = _SCALE_KEYS[key](value)
            except ValueError as error:
                raise InputError(f"{place} {key}: {error}") from error
        if not numbers.get("points") or numbers["from"] >= numbers["to"]:
            raise InputError(f"{place}: give `points` above 0, and `from` below `to`: {_SCALE_EXAMPLE}")
        scales[bot] = Scale(numbers["points"], numbers["from"], numbers["to"])
    return scales


def _clock(meter: Meter = Meter.TIME, fuel_per_second: int = USUAL_FUEL_PER_SECOND, **times: int) -> Clock:
    return Clock(**times, meter=meter, fuel_per_second=fuel_per_second if meter is Meter.FUEL else 0)


def _times(
    path: Path,
    close: str | timedelta | None = None,
    cron: str | None = None,
    zone: tzinfo | None = None,
    until: str | None = None,
) -> dict[str, Any]:
    """The fields that depend on the league's time zone."""

    def moment(text: str | None, key: str) -> datetime | None:
        try:
            return parse_moment(text, zone) if text else None
        except ValueError as error:
            raise InputError(f"{path}, {key}: {error}") from error

    timetable = Timetable(cron, zone, moment(until, "[schedule] until")) if cron else None
    if not isinstance(close, timedelta):
        return {"timetable": timetable, "entries_close": moment(close, "[entries] close")}
    if timetable is None:
        raise InputError(f"{path}, [entries] close: a time before each night needs a cron under [schedule].")
    if (gap := timetable.shortest_gap(datetime.now(UTC))) and close >= gap:
        raise InputError(f"{path}, [entries] close: that is before the night before. Choose a shorter time.")
    return {"timetable": timetable, "close_before": close}


def _rules(written: dict[str, Any], overridden: dict[str, Any], path: Path) -> Rules:
    """A key wins over the preset beside it. A preset from `--set` wins over the file."""
    if "name" in overridden:
        written = {key: value for key, value in written.items() if key not in PRESET_KEYS}
    try:
        return Rules.preset(**written | overridden)
    except ValueError as error:
        source = " with ".join(where for where, keys in ((str(path), written), ("--set", overridden)) if keys)
        raise InputError(f"{source}, [rules]: {error}. Change one of the two.") from error


def _read_into(fields: dict[str, dict[str, Any]], document: Mapping[str, object], source: str) -> None:
    for section, table in _known_keys(document, _SECTIONS, source).items():
        where = f"{source}, [{section}]"
        if not isinstance(table, dict):
            raise InputError(
                f"{source}: {section} is a section. Write [{section}] on a line, and its keys below."
            )
        if section == "marks":
            fields[section] |= _scales(table, where)
            continue
        for key, value in _known_keys(table, _SECTIONS[section], where).items():
            name, read = _SECTIONS[section][key]
            try:
                fields[section][name] = read(value)
            except (ValueError, InputError) as error:
                raise InputError(f"{where} {key}: {error}") from error


def _known_keys(table: Mapping[str, object], expected: Mapping[str, object], where: str) -> dict[str, Any]:
    for key in map(str.casefold, table):
        if key not in expected and key in _SECTION_OF:
            raise InputError(f"{where}: {quoted(key)} belongs under [{_SECTION_OF[key]}]. Move it there.")
    return known_keys(table, expected, where)


def _parts_of(override: str) -> tuple[str, str, str]:
    """The section, key and value of `clock.bank=2s`, or of just `bank=2s`."""
    path, equals, value = override.partition("=")
    if not equals:
        raise InputError(f"--set {quoted(override)}: write KEY=VALUE, such as clock.move_time=200ms.")
    section, _, key = path.strip().casefold().replace("-", "_").rpartition(".")
    if not section and key not in _SECTION_OF:
        raise InputError(f"--set: unknown key {quoted(key)}. {suggestion(key, _SECTION_OF)}")
    return section or _SECTION_OF[key], key, value.strip().strip("\"'")


def _read_settings_file(path: Path) -> dict[str, Any]:
    """A file that cannot be rewritten means the same as if it had been."""
    text = read_text(path, MAX_TOML_SIZE)
    if (_with_new_notice(text) != text or _logins_in(text, path)) and _is_ours_to_change(path):
        with suppress(OSError, InputError):
            _rewrite(path)
            text = read_text(path, MAX_TOML_SIZE)
    return parse_toml(_with_new_notice(text), str(path))


def _rewrite(path: Path) -> None:
    """The logins are on the disk in their new home before they leave the old, so a kill loses none."""
    import fcntl  # Windows lacks it, and may read settings all the same

    from referee.league.locks import locked

    logins_file = path.parent / LOGINS_FILE
    make_folder(logins_file.parent, private=True)
    with locked(path.parent / SETTINGS_LOCK, fcntl.LOCK_EX):
        before = read_bytes(path, MAX_TOML_SIZE)
        encoding = _UTF16.get(before[:2], "utf-8")  # these keep a byte-order mark
        text = _with_new_notice(before.decode(encoding))
        if logins := _logins_in(text, path):
            keep_logins(logins, logins_file)
        for address in sorted(logins, key=len, reverse=True):
            for spelling in (address, json.dumps(address, ensure_ascii=False)[1:-1]):
                text = text.replace(spelling, without_login(address))
        if (after := text.encode(encoding)) != before:
            replace_settings_file(path, after)


def replace_settings_file(path: Path, content: bytes) -> None:
    """It keeps its group and its mode. The caller holds SETTINGS_LOCK."""
    status = path.stat()
    with writing_atomically(path.resolve()) as file:
        file.write(content)
        os.fchown(file.fileno(), -1, status.st_gid)
        os.fchmod(file.fileno(), status.st_mode & 0o777)


def _is_ours_to_change(path: Path) -> bool:
    """Root must not leave files in a user's league that the user cannot read."""
    league = path.parent
    return (
        os.name == "posix"
        and path.stat().st_uid == os.geteuid()
        and all(place.stat().st_mode & 0o200 for place in (league, path))
        and not any(leads_outside(league, place) for place in (path, league / LOGINS_FILE.parent))
    )


def _with_new_notice(text: str) -> str:
    return re.sub(rf"(?<![^\r\n]){re.escape(_OLD_NOTICE)}(?=[ \t]*(?:[\r\n]|\Z))", _NOTICE, text)


def _logins_in(text: str, path: Path) -> list[str]:
    if "@" not in text:
        return []
    document = parse_toml(re.sub("\r\n?", "\n", text.removeprefix("\ufeff")), str(path))
    tables = (table for table in document.values() if isinstance(table, dict))
    keys = ("indexes", *REGISTRIES)
    values = (value for table in tables for key, value in table.items() if key.casefold() in keys)
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return [word for item in items for word in str(item).split() if has_login(word)]
