"""Who sits an exam, against which house bots, and what each of those is worth."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from referee.base.errors import InputError
from referee.base.text import quoted, suggestion
from referee.bots.names import name_key
from referee.league.entrants.entries import require_entry
from referee.league.league import League
from referee.league.results.queries import list_nights
from referee.league.settings import SETTINGS_FILE, Settings
from referee.records.documents import NightRecord, Plan
from referee.records.history import read_sound, rulings_in
from referee.records.layout import NIGHT_RECORD
from referee.records.lines import SETTINGS, Entrant
from referee.scoring.marks import Scale


def plan_of(league: League, night: str) -> Plan:
    return read_sound(league.nights_folder / night / NIGHT_RECORD, NightRecord).record.plan


def disqualified_in(league: League, night: str) -> set[str | None]:
    """From its records, since no standings have the house bots."""
    rulings = (record.ruling for record in rulings_in(league.nights_folder / night))
    return {ruling.bot for ruling in rulings if ruling.series is None}


def examined(league: League, settings: Settings, entrants: list[Entrant]) -> list[Entrant]:
    """Those of `--only`, with the house bots. Their marks must compare with those that the others keep."""
    if not settings.schedule.is_exam:
        raise InputError("--only is for an exam. Add --set format=exam.")
    named = {require_entry(league, name).name for name in settings.only}
    for name in sorted(named - {bot.name for bot in entrants if not bot.house}):
        raise InputError(f"--only: {quoted(name)} is withdrawn or a house bot, so it cannot be examined.")
    chosen = {bot.name: bot for bot in entrants if bot.house or bot.name in named}
    names = league.entrants.names()
    for plan in _exams_of(league, settings.season):
        if all(names.current(bot.name) in named for bot in plan.entrants if not bot.house):
            continue  # nobody keeps its mark
        for part in SETTINGS:
            if getattr(plan.conditions, part) != getattr(settings.conditions, part):
                raise InputError(
                    f"The exam {plan.night} had other settings under [{part}], so the marks would not "
                    "compare. Give the same as then, which its page shows, or examine everyone."
                )
        counting = set(plan.house) - disqualified_in(league, plan.night)
        house = {names.current(bot.name): bot for bot in plan.entrants if bot.name in counting}
        for name in house.keys() - named:
            if not names.is_erased(name):
                chosen[name] = replace(house[name], name=name)
        break
    return sorted(chosen.values(), key=lambda bot: name_key(bot.name))


def _exams_of(league: League, season: str) -> Iterator[Plan]:
    """Those that give marks, the latest first."""
    for night in reversed(list_nights(league)):
        has_record = (league.nights_folder / night.id / NIGHT_RECORD).exists()
        if night.is_exam and has_record and not night.is_for_nothing and night.season == season:
            yield plan_of(league, night.id)


def scales_for(house: Sequence[str], league: League, settings: Settings) -> dict[str, Scale]:
    """[marks], under today's names. Raises InputError unless each is for another one of `house`."""
    names, scales = league.entrants.names(), {}
    for written, scale in settings.marks.items():
        bot, where = names.among(house, written), f"{league.folder / SETTINGS_FILE}, [marks]"
        if bot not in house:
            advice = suggestion(written, house) if house else "Enter it with `referee submit --house`."
            raise InputError(f"{where}: {quoted(written)} is not a house bot. {advice}")
        if bot in scales:
            raise InputError(f"{where}: {quoted(bot)} is given twice. Remove one.")
        scales[bot] = scale
    return scales
