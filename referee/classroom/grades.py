"""How each person has done against the house bots, and the mark that [marks] gives for it."""

import sqlite3
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from os import PathLike
from statistics import fmean
from typing import NamedTuple

from referee.base.errors import InputError
from referee.base.text import Rows, listed
from referee.bots.names import name_key
from referee.league.entrants.details import Details, cell_of, headings_of
from referee.league.entrants.entries import list_entries
from referee.league.entrants.registry import Entry, Person
from referee.league.entrants.roster import read_roster
from referee.league.entrants.submissions import Outcome
from referee.league.entrants.upload_report import Purpose, Upload
from referee.league.entrants.uploads import Inbox
from referee.league.league import League
from referee.league.nights.exams import disqualified_in, plan_of, scales_for
from referee.league.nights.integrity import require_sound
from referee.league.nights.night import UNFINISHED
from referee.league.results.index import Results
from referee.league.results.queries import (
    COUNTS,
    NightSummary,
    list_nights,
    season_called,
    snapshot,
    summaries,
)
from referee.league.results.standings import Season, night_table
from referee.records.documents import Plan, Status
from referee.scoring.formats.exam import EXAM_STAGE
from referee.scoring.formats.gauntlet import HOUSE_STAGE
from referee.scoring.marks import DECIMALS, Interval, mark_of, share_of_deals, total_of
from referee.scoring.match_schedule import deal_of
from referee.scoring.series import Reason
from referee.scoring.statistics import share_interval

_FIGURES = ("%", "% low", "% high", "games")
_AFTER_A_HOUSE_FORFEIT = (
    "`referee games --reason forfeit` finds those games. Settle each with `referee ruling`, "
    "or mend the bot and examine everyone again"
)
_WHEN_HOUSE_COUNTS = (
    "A house bot counts from the night after it enters, and not in one from which it is disqualified."
)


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
    points: float | None = None  # towards the mark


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
    exam: str | None  # the night that it is graded on, if that is an exam
    refusal: str | None  # why their last import, or else their last upload, was refused
    mark: float | None = None  # None unless it has played each house bot of [marks]
    mark_low: float | None = None  # these two bound a 95% interval
    mark_high: float | None = None

    @property
    def refusal_in_short(self) -> str:
        return (self.refusal or "").partition("\n")[0]


@dataclass(frozen=True)
class Grades:
    nights: list[str]
    house: list[str]
    people: list[Grade]
    out_of: float | None  # None without [marks]
    warnings: list[str]


class Appearance(NamedTuple):
    night: NightSummary
    name: str  # under which the bot played it
    digest: str


@dataclass
class _Games:
    """One bot's against one house bot: by deal, its score from each seat."""

    by_deal: defaultdict[Hashable, list[float]] = field(default_factory=lambda: defaultdict(list))

    def result(self, *, is_mirrored: bool) -> tuple[HouseResult, Interval, dict[Hashable, float]]:
        deals = {deal: fmean(scores) for deal, scores in self.by_deal.items()}
        games, won = sum(map(len, self.by_deal.values())), sum(map(sum, self.by_deal.values()))
        share = share_of_deals(deals) if is_mirrored else Interval(won / games, *share_interval(won, games))
        return HouseResult(games, won, *share), share, deals


def grades(league: League, night: str | PathLike[str] | None = None, season: str | None = None) -> Grades:
    """On one night, or each person's latest exam, or without any on all that count in a season."""
    return Grading(league, night, season).of_all()


def grade_rows(found: Grades) -> Rows:
    """Whole percentages, which read the same where a comma marks decimals."""

    def figures(result: HouseResult | None) -> list[int | None]:
        if result is None:
            return [None] * len(_FIGURES)
        return [*(round(100 * share) for share in (result.share, result.low, result.high)), result.games]

    keys = headings_of(grade.details for grade in found.people)
    against = [f"{bot} {figure}" for bot in found.house for figure in _FIGURES]
    marks = ["mark", "mark low", "mark high"] if found.out_of else []
    yield [*keys, "bot", "status", "late", "rank", "forfeits", *against, *marks, "refusal"]
    for grade in found.people:
        yield [
            *(cell_of(grade.details, key) for key in keys),
            *(grade.bot, grade.status, grade.late, grade.rank, grade.forfeits),
            *(figure for bot in found.house for figure in figures(grade.against.get(bot))),
            *((grade.mark, grade.mark_low, grade.mark_high) if marks else ()),
            grade.refusal_in_short,
        ]


class Grading:
    """Which nights count for whom. Each person's games are read when they are graded."""

    def __init__(
        self,
        league: League,
        night: str | PathLike[str] | None = None,
        season: str | None = None,
        *,
        marks_need_exam: bool = False,
    ) -> None:
        self.league, self.results = league, Results.of(league)  # first, since it catches the index up
        require_sound(league, indexed=True)  # or a ruling could be missed
        settings, self._current = league.settings(), self.results.names.current
        self._entries = {self._key(entry.name): entry for entry in list_entries(league)}
        sent = (stored.upload for stored in Inbox(league).all() if stored.upload.purpose is Purpose.SUBMIT)
        self._last_uploads = {self._key(upload.name): upload for upload in sent}
        with snapshot(self.results) as db:
            nights, places = self._choose(db, night, season, settings.best_nights)
            self._appearances = self._appearances_in(db, nights)
            self.is_by_exam = any(one.is_exam for one in nights)
            used = {one.night.id for each in self._appearances.values() for one in each}
            self._nights = [one for one in nights if one.id in used]
            self._disqualified = {one.id: disqualified_in(league, one.id) for one in self._nights}
            self._house = self._house_bots(db)
        self._ranks = {self._key(bot): place for bot, place in places.items()}
        has_marks = self.is_by_exam or not marks_need_exam
        self.scales = scales_for(self._house, league, settings) if has_marks else {}
        self._forfeited_to = defaultdict[str, set[str]](set)  # by house bot, among those graded so far
        self._season = season or settings.season
        self.out_of = total_of(self.scales.values()) or None

    def of_all(self) -> Grades:
        people = read_roster(self.league)
        if not any(person.listed for person in people):  # no class list says who takes part
            owned = {name_key(person.bot) for person in people}
            nobodys = (entry for key, entry in self._entries.items() if key not in owned)
            people += [Person(entry.id, entry.name, {}) for entry in nobodys if not entry.current.house]
        rows = list(map(self.of, people))
        nights = [night.id for night in self._nights]
        return Grades(nights, self._house, rows, self.out_of, list(self._warnings(rows)))

    def appearances(self, bot: str) -> list[Appearance]:
        """Those that it is graded on, oldest first."""
        return self._appearances.get(self._key(bot), [])

    def of(self, person: Person) -> Grade:
        key, played = self._key(person.bot), self.appearances(person.bot)
        entry, upload = self._entries.get(key), self._last_uploads.get(key)
        with snapshot(self.results) as db:
            games, forfeits = self._games(db, played)
        found = {bot: games[bot].result(is_mirrored=self.is_by_exam) for bot in self._house if bot in games}
        against = {bot: result for bot, (result, *_) in found.items()}
        for bot in against.keys() & self.scales:
            points = round(self.scales[bot].points_for(against[bot].share), DECIMALS)
            against[bot] = replace(against[bot], points=points)
        grade = Grade(
            name=person.name or None,
            bot=person.bot,
            details=person.details,
            status=_progress(person, entry, upload, has_played=bool(played)),
            late=_is_late(person, entry, {one.digest for one in played}),
            rank=self._ranks.get(key),
            forfeits=forfeits if played else None,
            against=against,
            exam=played[0].night.id if played and self.is_by_exam else None,
            refusal=person.imports.refusal or _refusal_of(upload, entry),
        )
        if not self.scales or self.scales.keys() - against.keys():
            return grade
        # The parts are rounded first, so that they add up for whoever checks them.
        mark = round(sum(result.points or 0 for result in against.values()), DECIMALS)
        _, low, high = mark_of([(scale, *found[bot][1:]) for bot, scale in self.scales.items()])
        if all(one.name in self._disqualified[one.night.id] for one in played):
            high = mark  # luck had no part in it
        low, high = min(mark, round(low, DECIMALS)), max(mark, round(high, DECIMALS))
        return replace(grade, mark=mark, mark_low=low, mark_high=high)

    def _key(self, bot: str) -> str:
        return name_key(self._current(bot))

    def _choose(
        self, db: sqlite3.Connection, night: str | PathLike[str] | None, season: str | None, best: int | None
    ) -> tuple[list[NightSummary], dict[str, int]]:
        """The nights, and each bot's place."""
        if night is not None and season is not None:
            raise InputError("Grades are for a night or for a season. Name only one of them.")
        if night is not None:
            table = night_table(self.league, night)
            if table.night.status != Status.FINISHED:
                raise InputError(f"Night {table.night.id} is {table.night.status}, so it gives no grades.")
            ranked = [] if table.night.is_exam else table.standings
            return [table.night], {row.bot: row.place for row in ranked}
        name, nights = season_called(self.results, season), summaries(db)
        counting = {night for (night,) in db.execute(f"SELECT id FROM nights WHERE {COUNTS}")}
        exams = [one for one in nights if one.is_exam and one.id in counting]
        exams = [one for one in exams if season is None or one.season == name]
        for exam in (one for one in exams if one.status == UNFINISHED):
            raise InputError(
                f"A ruling on the exam {exam.id} has games still to be played, so its marks are not known. "
                "If they are not being played, run `referee night --resume`."
            )
        places = {row.bot: row.place for row in Season(self.results, name, best).standings(db)}
        return exams or [one for one in nights if one.counts and one.season == name], places

    def _appearances_in(
        self, db: sqlite3.Connection, nights: list[NightSummary]
    ) -> dict[str, list[Appearance]]:
        found: dict[str, list[Appearance]] = {}
        for night in nights:
            for bot, digest in db.execute("SELECT bot, digest FROM standings WHERE night = ?", (night.id,)):
                earlier = [] if night.is_exam else found.get(self._key(bot), [])
                found[self._key(bot)] = [*earlier, Appearance(night, bot, digest)]
        return found

    def _house_bots(self, db: sqlite3.Connection) -> list[str]:
        """Those that play now, and those that count in these nights."""
        playing = {each.name for each in self._entries.values() if each.current.house and not each.withdrawn}
        for night, disqualified in self._disqualified.items():
            query = """SELECT bot FROM series_sides WHERE night = :night
                       EXCEPT SELECT bot FROM standings WHERE night = :night"""
            bots = (bot for (bot,) in db.execute(query, {"night": night}) if bot not in disqualified)
            playing.update(map(self._current, bots))
        return sorted(playing, key=name_key)

    def _games(self, db: sqlite3.Connection, played: list[Appearance]) -> tuple[dict[str, _Games], int]:
        """Those that stand, by house bot, and the forfeits. A disqualification loses all its night's.

        In an exam, a house bot's forfeit holds back the whole share. To count the game, or to leave it out,
        would reward whoever provokes it.
        """
        games, forfeits, held_back = defaultdict[str, _Games](_Games), 0, set[str]()
        for night, bot, _ in played:
            disqualified, named = self._disqualified[night.id], {"night": night.id, "bot": bot}
            query = "SELECT count(*) FROM game_sides WHERE bot = :bot AND night = :night AND forfeited"
            forfeits += db.execute(query, named).fetchone()[0]
            for house, series, number, others, score, is_unearned in db.execute(
                f"""SELECT house.bot, series, game, count(*),
                      avg((own.place < house.place) + (own.place <= house.place)) / 2
                        * (NOT own.forfeited OR stage != '{EXAM_STAGE}'),
                      max(house.forfeited) AND NOT own.forfeited AND reason != '{Reason.AWARDED}'
                    FROM game_sides AS own JOIN game_sides AS house USING (night, series, game, attempt)
                    JOIN games USING (night, series, game, attempt)
                    JOIN series ON (series.night, series.id) = (own.night, own.series)
                    WHERE own.bot = :bot AND own.night = :night AND own.place AND house.side != own.side
                      AND (stage = '{EXAM_STAGE}' OR stage = '{HOUSE_STAGE}' AND house.side = 0)
                    GROUP BY series, game""",
                named,
            ):
                deal = deal_of(number, others + 1) if night.is_exam else (night.id, series, number)
                if house not in disqualified:
                    games[self._current(house)].by_deal[deal].append(0 if bot in disqualified else score)
                if is_unearned and disqualified.isdisjoint((bot, house)):
                    self._forfeited_to[self._current(house)].add(self._current(bot))
                    held_back |= {self._current(house)} if night.is_exam else set()
        return {house: found for house, found in games.items() if house not in held_back}, forfeits

    def _warnings(self, rows: list[Grade]) -> Iterator[str]:
        if not self._nights:
            yield "No night counts in this season yet, so nobody has a result."
        elif not self.is_by_exam and not any(grade.against for grade in rows):
            advice = _WHEN_HOUSE_COUNTS if self._house else "Enter one with `referee submit greedy --house`."
            yield f"Nobody here has a result against a house bot in these nights. {advice}"
        elif self.scales and not self.is_by_exam:
            yield (
                "These marks come from games on different deals, so equal bots get unequal marks. "
                "Hold an exam: `referee night --set format=exam`."
            )
        for bot in self.scales:
            played = (grade for grade in rows if grade.forfeits is not None)
            if lacking := [grade.bot for grade in played if bot not in grade.against]:
                yield f"No result against {bot} counts for {listed(lacking)}, so there is no mark."
        for house, bots in self._forfeited_to.items():
            outcome = _AFTER_A_HOUSE_FORFEIT if self.is_by_exam else "Those games count as won"
            yield f"The house bot {house} forfeited against {listed(sorted(bots))}. {outcome}."
        last_used = max((night.number for night in self._nights if night.is_exam), default=0)
        for night in list_nights(self.league):
            if night.is_exam and night.number > last_used and night.status != Status.FINISHED:
                yield f"The exam {night.id} is {night.status}, and is left out."
        yield from self._doubts_about_exams() if self.is_by_exam else ()

    def _doubts_about_exams(self) -> Iterator[str]:
        def terms(plan: Plan) -> object:
            marked = (bot for bot in plan.entrants if self._current(bot.name) in (self.scales or self._house))
            return plan.conditions, *sorted(bot.digest for bot in marked)

        if len(self._nights) > 1 and len({terms(plan_of(self.league, one.id)) for one in self._nights}) > 1:
            exams = listed([night.id for night in self._nights])
            yield f"The exams {exams} had other settings or house bots, so their marks do not compare."
        for night in (night for night in self._nights if name_key(night.season) != name_key(self._season)):
            yield f"The exam {night.id} is of the season {night.season}. --season leaves other seasons out."
        entered = ((self._entries.get(key), last) for key, (*_, last) in self._appearances.items())
        if newer := [entry.name for entry, last in entered if entry and entry.current.digest != last.digest]:
            yield f"Another version has been entered since the exam of {listed(newer)}. --only examines it."


def _is_late(person: Person, entry: Entry | None, played: set[str]) -> bool:
    """Of the work that is graded: what played in these nights, or else what was handed in last."""
    if entry is None:
        return person.imports.late
    on_time = {version.digest for version in entry.versions if not version.late}
    late = {version.digest for version in entry.versions} - on_time
    return bool(late & (played or {entry.current.digest}))


def _refusal_of(upload: Upload | None, entry: Entry | None) -> str | None:
    """Unless a version has been entered since."""
    if upload is None or upload.outcome != Outcome.REFUSED:
        return None
    return None if entry and entry.current.submitted > upload.received else upload.problem


def _progress(person: Person, entry: Entry | None, upload: Upload | None, *, has_played: bool) -> Progress:
    if entry and entry.withdrawn:
        return Progress.WITHDRAWN
    if has_played or entry:
        return Progress.PLAYED if has_played else Progress.NOT_PLAYED
    if person.imports.unchecked or (upload and upload.outcome != Outcome.REFUSED):
        return Progress.UNCHECKED
    return Progress.REFUSED if person.imports.refusal or upload else Progress.NOTHING
