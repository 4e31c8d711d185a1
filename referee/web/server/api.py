"""The routes for an entrant, who may dispute, and read their own standing, games, feedback and output."""

import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from referee.base.errors import InputError, RefereeError
from referee.bots.diagnosis import without_host_paths
from referee.classroom.feedback import feedback
from referee.classroom.grades import Grading
from referee.league.disputes import cases
from referee.league.disputes.cases import list_disputes
from referee.league.entrants.entries import find_entry
from referee.league.entrants.extensions import deadline_of
from referee.league.entrants.registry import IMPORT, Imports, Invite, Person
from referee.league.entrants.submissions import UPLOAD
from referee.league.league import League
from referee.league.nights.agenda import next_night
from referee.league.results.index import Results
from referee.league.results.queries import (
    GameFilter,
    GameSummary,
    NightSummary,
    appearances,
    find_games,
    list_nights,
    snapshot,
    summaries,
)
from referee.records.documents import Plan
from referee.records.layout import log_path
from referee.web.messages import API, FORMAT, Account, Log, NewDispute, OwnFeedback, OwnGame, Watchable
from referee.web.server.requests import body_of, entrant_of, json_response
from referee.web.server.uploads import Reception, closing_time
from referee.web.site import addresses
from referee.web.site.views import NightView

MOST_LOGS_LISTED = 500

# Any other source is a path of the organiser's, which may hold a name. A rebuilt registry knows none.
_WAYS_IN = {UPLOAD: UPLOAD, IMPORT: IMPORT, "": None}
_STATUSES = {cases.NotAtTheTableError: 403, cases.NoSuchGameError: 404, cases.NotDisputableError: 409}

_log = logging.getLogger(__name__)


def entrant_routes(league: League, reception: Reception) -> APIRouter:
    router, holder = APIRouter(prefix=API), entrant_of(league)

    @router.get("/me")
    def me(invite: Annotated[Invite, Depends(holder)]) -> Response:
        return json_response(_account(league, reception, invite.name))

    @router.get("/receipt")
    def receipt(invite: Annotated[Invite, Depends(holder)]) -> Response:
        entry = find_entry(league, invite.name)
        if path := entry and league.receipts.last_file_of(entry.current.id):
            return Response(path.read_bytes(), media_type="application/json")
        raise HTTPException(404, "The league has no receipt of yours. Entering your bot gives you one.")

    @router.get("/games")
    def games(invite: Annotated[Invite, Depends(holder)], night: str | None = None) -> Response:
        names = set(league.entrants.names().all_of(invite.name))
        with snapshot(league) as db:
            played = {night_id for night_id, bot in appearances(db) if bot in names}
            nights = [each for each in reversed(summaries(db)) if each.id in played]
        shown = next((each for each in nights if night in (None, each.id)), None)
        if night and not shown:
            raise HTTPException(404, "Your bot has not played in that night.")
        own = list(_own_games(league, shown, names)) if shown else []
        return json_response({"format": FORMAT, "nights": nights, "night": shown and shown.id, "games": own})

    @router.get("/feedback")
    def get_feedback(invite: Annotated[Invite, Depends(holder)]) -> Response:
        return json_response(_own_feedback(league, invite.name))

    @router.get("/logs")
    def logs(invite: Annotated[Invite, Depends(holder)]) -> Response:
        return json_response({"format": FORMAT, "logs": list_logs(league, invite.name)})

    @router.get("/logs/{night}/{series}/{game}")
    def log(night: str, series: str, game: str, invite: Annotated[Invite, Depends(holder)]) -> Response:
        if path := find_log(league, invite.name, night, series, game):
            return Response(without_host_paths(path.read_bytes(), league.store.root), media_type="text/plain")
        raise HTTPException(404, "Your bot has no output from that game, or it is not published yet.")

    return router


def _account(league: League, reception: Reception, name: str) -> Account:
    """A whole class asks for this during a night, so it reads no game and no receipt."""
    with league.entrants.reading() as registry:
        entrant, entry = registry.find(name), registry.entry(name)
        imports = person.imports if entrant and (person := registry.person(entrant.id)) else Imports()
    with league.database() as db:
        (revision,) = db.execute("SELECT count(*) + coalesce(sum(revision), 0) FROM nights").fetchone()
    settings, announcement, coming = reception.settings(), None, None
    with suppress(InputError):  # a damaged announcement must not keep anyone from uploading
        announcement, coming = league.open_announcement(), next_night(league, settings)
    deadline = deadline_of(league, name, settings)
    version = entry.current if entry and not entry.withdrawn else None
    reopening = settings.timetable if deadline.has_passed and settings.close_before else None
    return Account(
        name=name,
        digest=version.digest if version else None,
        withdrawn=bool(entry and entry.withdrawn),
        entries_close=closing_time(deadline),
        entries_open=not deadline.has_passed,
        max_upload=reception.max_upload,
        uploads=reception.uploads_of(name),
        announced=folder.name if (folder := league.announced_folder()) else None,
        refusal=imports.refusal,
        id=entrant.id if entrant else None,
        entered=version.submitted if version else None,
        entered_by=_WAYS_IN.get(version.source, "organiser") if version else None,
        import_unchecked=imports.unchecked,
        extended=deadline.is_extended,
        entries_reopen=reopening.after(datetime.now(UTC)) if reopening else None,
        next_night=coming,
        announced_for=announcement.beacon.time if announcement else None,
        announced_digest=_digest_in(league, announcement.plan, name) if announcement else None,
        night_running=league.locks.night_is_running(),
        revision=revision,
    )


def _digest_in(league: League, plan: Plan, name: str) -> str | None:
    names = league.entrants.names()
    return next((bot.digest for bot in plan.entrants if names.are_one(bot.name, name)), None)


def _person(league: League, name: str) -> Person:
    with league.entrants.reading() as registry:
        entrant = registry.find(name)
        return (entrant and registry.person(entrant.id)) or Person("", name, {})


def _own_feedback(league: League, name: str) -> OwnFeedback:
    """Before an exam, a mark would be taken for the real one."""
    try:
        grading = Grading(league, marks_need_exam=True)
        told = feedback(grading, grade := grading.of(_person(league, name)))
    except RefereeError as error:  # which may name the organiser's files and settings
        _log.warning("No feedback can be given. %s", error)
        raise HTTPException(503, "Your feedback cannot be worked out just now. Try again later.") from error
    return OwnFeedback(
        exam=grade.exam,
        mark=grade.mark,
        mark_low=grade.mark_low,
        mark_high=grade.mark_high,
        out_of=None if grade.mark is None else grading.out_of,
        paragraphs=told.paragraphs,
        games=[Watchable(game.words, addresses.game(game.replay), game.output) for game in told.games],
    )


def list_logs(league: League, name: str) -> list[Log]:
    """The latest nights first."""
    return list(islice(_logs(league, set(league.entrants.names().all_of(name))), MOST_LOGS_LISTED))


def find_log(league: League, name: str, night_id: str, series_id: str, game_name: str) -> Path | None:
    """A log can show the deal, so it is held back for as long as its replay is."""
    results = Results.of(league)
    names = set(results.names.all_of(name))
    for summary in list_nights(results):
        if summary.id == night_id:
            night = NightView(results, summary)
            for game in night.published(series_id):
                for log, path in _logs_of(summary, game, names):
                    if log.path == f"{night_id}/{series_id}/{game_name}":
                        return path
    return None


def _logs(league: League, names: set[str]) -> Iterator[Log]:
    results = Results.of(league)
    for summary in reversed(list_nights(results)):
        night = NightView(results, summary)
        for series_id, series in night.series.items():
            if names.isdisjoint(series.pairing.bots):
                continue
            for game in night.published(series_id):
                yield from (log for log, _ in _logs_of(summary, game, names))


def _logs_of(night: NightSummary, game: GameSummary, names: set[str]) -> Iterator[tuple[Log, Path]]:
    opponents = tuple(bot for bot in dict.fromkeys(game.bots) if bot not in names)
    seats = [seat for seat in range(night.players) if game.bots[seat % len(game.bots)] in names]
    for seat in seats:
        if (path := log_path(game.replay, seat)).exists():
            address = f"{night.id}/{game.series}/{game.replay.stem if seat == min(seats) else path.stem}"
            result = (game.played_reason, game.played_winner)
            log = Log(address, ", ".join(opponents), *result, addresses.game(game.replay), seat, opponents)
            yield log, path


def _own_games(league: League, night: NightSummary, names: set[str]) -> Iterator[OwnGame]:
    for game in find_games(league, GameFilter(bot=min(names), night=night.id, public=True)):
        side, name = next((side, bot) for side, bot in enumerate(game.bots) if bot in names)
        yield OwnGame(
            series=game.series,
            number=game.game,
            opponents=tuple(bot for bot in game.bots if bot != name),
            result=_result(game, side),
            place=game.places[side] if game.places else None,
            fault=game.faults[side] if name in game.forfeiters else None,
            reason=game.reason,
            ruled=game.reason is not game.played_reason,
            disqualified=game.disqualified,
            page=addresses.game(game.replay),
            logs=[log.path for log, _ in _logs_of(night, game, names)],
        )


def _result(game: GameSummary, side: int) -> str:
    if not game.places:
        return "void"
    if game.bots[side] == game.winner:
        return "won"
    if game.bots[side] in game.forfeiters or game.places[side] == len(game.bots):
        return "lost"
    return "placed" if game.winner else "draw"


def dispute_routes(league: League) -> APIRouter:
    router, holder = APIRouter(prefix=f"{API}/disputes"), entrant_of(league)

    @router.get("")
    def own(invite: Annotated[Invite, Depends(holder)]) -> Response:
        return json_response({"format": FORMAT, "disputes": list_disputes(league, invite.name)[::-1]})

    @router.post("")
    async def post(request: Request, invite: Annotated[Invite, Depends(holder)]) -> Response:
        new = await body_of(request, NewDispute)
        try:
            dispute, is_new = await run_in_threadpool(
                cases.file_dispute, league, invite.name, new.game, new.move, new.text
            )
        except cases.TooSoonError as error:
            raise HTTPException(429, str(error), {"Retry-After": str(math.ceil(error.seconds))}) from error
        except cases.NotFiledError as error:
            raise HTTPException(_STATUSES.get(type(error), 400), str(error)) from error
        if is_new:
            _log.info("%s disputes %s. See `referee disputes %d`.", dispute.bot, dispute.game, dispute.number)
        return json_response({"format": FORMAT, "dispute": dispute}, 201 if is_new else 200)

    return router
