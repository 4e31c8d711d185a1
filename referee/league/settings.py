"""`league.toml`: what an organiser can set, and how it is read. See docs/reference/settings.md."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Any

from referee.base.errors import InputError
from referee.base.limits import GIB, KIB, MIB, Limits
from referee.base.text import quoted, suggestion
from referee.base.tomlfile import known_keys
from referee.base.units import HOUR, MILLISECOND
from referee.bots.dependencies.logins import has_login
from referee.bots.names import valid_name
from referee.bots.policy import BuildLimits, DependencyPolicy
from referee.durak import DECK, Beats, Ending, Rules
from referee.durak.rules import MAX_PLAYERS, PRESET_KEYS, Preset
from referee.league import setting_values as values
from referee.league.moments import parse_moment
from referee.league.settings_file import LOGINS_FILE, read_settings_file
from referee.league.timetable import Timetable, valid_cron
from referee.records.lines import Conditions
from referee.scoring.clock import FUEL_RATES, USUAL_FUEL_PER_SECOND, Clock, Meter
from referee.scoring.formats import Format, FormatKind
from referee.scoring.series import Point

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
    build: BuildLimits = field(default_factory=BuildLimits)
    point: Point = Point.FIRST_OUT
    timetable: Timetable | None = None
    close_before: timedelta | None = None  # each scheduled night
    beacon: str | None = None  # the address of a drand relay and chain
    notice: timedelta = timedelta(hours=1)  # from an announcement to its round
    counts: bool | None = None  # None: unless the night is unfit for a season

    def is_practice(self, *, is_seeded: bool = False) -> bool:
        """A bot could guess a seed, and a gauntlet gives its challenger far more series than the others."""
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
}
# The keys of [build] say little alone, and other sections have some of them too.
_SECTION_OF = {key: section for section, keys in _SECTIONS.items() for key in keys if section != "build"}


def settings_for(league: Path, overrides: Iterable[str] | None = None) -> Settings:
    """The settings of the league in this folder, or else the defaults, changed by each `KEY=VALUE`."""
    path = league / SETTINGS_FILE
    fields: dict[str, dict[str, Any]] = {section: {} for section in _SECTIONS}
    if path.exists():
        _read_into(fields, read_settings_file(path), str(path))
    written, fields["rules"] = fields["rules"], {}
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
        schedule=Format(**fields["night"]),
        dependencies=DependencyPolicy(**fields["dependencies"], logins_file=league.absolute() / LOGINS_FILE),
        build=BuildLimits(**fields["build"]),
        **fields["series"],
        **fields["season"],
        **fields["deals"],
        **_times(path, **fields["entries"], **fields["schedule"]),
    )


def keys_in(overrides: Iterable[str] | None) -> list[tuple[str, str]]:
    """The section and the key of each `KEY=VALUE`."""
    return [_parts_of(override)[:2] for override in overrides or ()]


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
