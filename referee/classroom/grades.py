"""How each person has done against the house bots. What mark that earns is the teacher's to say."""

import json
import sqlite3
from collections import Counter, defaultdict
from dataclasses import dataclass
from enum import StrEnum
from os import PathLike

from referee.base.errors import InputError
from referee.bots.names import name_key
from referee.league.entrants.details import Details
from referee.league.entrants.entries import list_entries
from referee.league.entrants.registry import Entry, Names, Person
from referee.league.entrants.roster import read_roster
from referee.league.entrants.submissions import Outcome
from referee.league.entrants.upload_report import Purpose, Upload
from referee.league.entrants.uploads import Inbox
from referee.league.league import League
from referee.league.nights.integrity import require_sound
from referee.league.results.queries import snapshot
from referee.league.results.standings import night_table, season_table
from referee.records.documents import Status
from referee.records.history import rulings_in
from referee.scoring.formats.gauntlet import HOUSE_STAGE
from referee.scoring.statistics import share_interval


class Progress(StrEnum):
    PLAYED = "played"
    WITHDRAWN = "withdrawn"
    NOT_PLAYED = "entered, not played"
    UNCHECKED = "handed in, not checked"
    REFUSED = "refused"
    NOTHING = "nothing handed in"


@dataclass(frozen=True)
class HouseResult:
    games: int
    won: float  # in which it finished ahead of the house bot; finishing level counts half
    share: float
    low: float  # these two bound a 95% interval for the share
    high: float


@dataclass(frozen=True)
class Grade:
    name: str | None  # None for an entrant of a league without a roster
    bot: str
    details: Details
    status: Progress
    late: bool
    rank: int | None
    forfeits: int | None  # in all its games, also those against the house
    against: dict[str, HouseResult]


@dataclass(frozen=True)
class Grades:
    nights: list[str]
    house: list[str]
    people: list[Grade]


def grades(league: League, night: str | PathLike[str] | None = None, season: str | None = None) -> Grades:
    """Over one night, or over all that count in a season, by default the current one."""
    require_sound(league)  # a lost ruling would give a disqualified bot its wins back
    former = league.entrants.names()
    nights, places = _nights_and_places(league, night, season)
    ranks = {name_key(former.current(bot)): place for bot, place in places.items()}
    with snapshot(league) as db:
        scores, forfeits = _scores(league, db, nights, former), _forfeits(db, nights, former)
        played = _versions_played(db, nights, former)
    entries = {name_key(entry.name): entry for entry in list_entries(league)}
    playing = {each.name for each in entries.values() if each.current.house and not each.withdrawn}
    house = sorted(playing.union(*scores.values()), key=name_key)
    people = read_roster(league)
    if not any(person.listed for person in people):  # no class list says who takes part
        owned = {name_key(person.bot) for person in people}
        nobodys = (entry for key, entry in entries.items() if key not in owned)
        people += [Person(entry.id, entry.name, {}) for entry in nobodys if not entry.current.house]
    sent = (stored.upload for stored in Inbox(league).all() if stored.upload.purpose is Purpose.SUBMIT)
    last_uploads = {name_key(former.current(upload.name)): upload for upload in sent}
    rows = [
        Grade(
            name=person.name or None,
            bot=person.bot,
            details=person.details,
            status=_progress(person, entries.get(key), last_uploads.get(key), has_played=key in ranks),
            late=_is_late(person, entries.get(key), played[key]),
            rank=ranks.get(key),
            forfeits=forfeits[key] if key in ranks else None,
            against={bot: _result(scores[key][bot]) for bot in house if bot in scores[key]},
        )
        for person in people
        for key in [name_key(person.bot)]
    ]
    return Grades(nights, house, rows)


def _nights_and_places(
    league: League, night: str | PathLike[str] | None, season: str | None
) -> tuple[list[str], dict[str, int]]:
    if night is None:
        table = season_table(league, season)
        return table.nights, {row.bot: row.place for row in table.standings}
    if season is not None:
        raise InputError("Grades are for a night or for a season. Name only one of them.")
    one = night_table(league, night)
    if one.night.status != Status.FINISHED:
        raise InputError(f"Night {one.night.id} is {one.night.status}, so it gives no grades.")
    return [one.night.id], {row.bot: row.place for row in one.standings}


def _scores(
    league: League, db: sqlite3.Connection, nights: list[str], former: Names
) -> defaultdict[str, defaultdict[str, list[float]]]:
    """By bot and house bot, each game that stands. Whoever is disqualified has lost all of that night's."""
    scores: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for night in nights:
        rulings = (record.ruling for record in rulings_in(league.nights_folder / night))
        disqualified = {ruling.bot for ruling in rulings if ruling.series is None}
        for bot, house, own, theirs in db.execute(
            """SELECT own.bot, house.bot, own.place, house.place FROM series
               JOIN game_sides AS house ON (house.night, house.series) = (series.night, series.id)
               JOIN game_sides AS own USING (night, series, game, attempt)
               WHERE series.night = ? AND stage = ? AND house.side = 0 AND own.side > 0 AND own.place""",
            (night, HOUSE_STAGE),
        ):
            score = 0 if bot in disqualified or own > theirs else 1 if own < theirs else 0.5
            if house not in disqualified:
                scores[name_key(former.current(bot))][former.current(house)].append(score)
    return scores


def _forfeits(db: sqlite3.Connection, nights: list[str], former: Names) -> Counter[str]:
    query = "SELECT bot FROM game_sides WHERE forfeited AND night IN (SELECT value FROM json_each(?))"
    return Counter(name_key(former.current(bot)) for (bot,) in db.execute(query, (json.dumps(nights),)))


def _versions_played(db: sqlite3.Connection, nights: list[str], former: Names) -> defaultdict[str, set[str]]:
    query = "SELECT bot, digest FROM standings WHERE night IN (SELECT value FROM json_each(?))"
    digests = defaultdict[str, set[str]](set)
    for bot, digest in db.execute(query, (json.dumps(nights),)):
        digests[name_key(former.current(bot))].add(digest)
    return digests


def _is_late(person: Person, entry: Entry | None, played: set[str]) -> bool:
    """Of the work that is graded: what played in these nights, or else what was handed in last."""
    if entry is None:
        return person.imports.late
    on_time = {version.digest for version in entry.versions if not version.late}
    late = {version.digest for version in entry.versions} - on_time
    return bool(late & (played or {entry.current.digest}))


def _result(scores: list[float]) -> HouseResult:
    won, games = sum(scores), len(scores)
    return HouseResult(games, won, won / games, *share_interval(won, games))


def _progress(person: Person, entry: Entry | None, upload: Upload | None, *, has_played: bool) -> Progress:
    if entry and entry.withdrawn:
        return Progress.WITHDRAWN
    if has_played or entry:
        return Progress.PLAYED if has_played else Progress.NOT_PLAYED
    if person.imports.unchecked or (upload and upload.outcome != Outcome.REFUSED):
        return Progress.UNCHECKED
    return Progress.REFUSED if person.imports.refusal or upload else Progress.NOTHING
