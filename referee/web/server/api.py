"""The routes for the holder of a token, which a request gives in its header.

An entrant may upload, dispute, and read its own reports, feedback, output and disputes. The organiser may
weigh and answer all disputes.
"""

import asyncio
import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, TypeVar

from fastapi import APIRouter, Depends, Header, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec.structs import replace
from starlette.requests import ClientDisconnect

from referee.base.errors import InputError, RefereeError
from referee.base.limits import KIB
from referee.base.units import format_size
from referee.bots.diagnosis import without_host_paths
from referee.classroom.feedback import feedback
from referee.classroom.grades import Grading
from referee.league.disputes import cases
from referee.league.disputes.answers import answer_dispute, dispute_evidence, rerun_dispute
from referee.league.disputes.cases import list_disputes, read_dispute
from referee.league.entrants.entries import find_entry
from referee.league.entrants.registry import Invite, Person, TokenEnd
from referee.league.entrants.tokens import is_organiser, look_up
from referee.league.entrants.upload_report import Purpose, Stage, Upload
from referee.league.league import League
from referee.league.results.index import Results
from referee.league.results.queries import GameSummary, list_nights
from referee.records.formats import decode, encode_line
from referee.records.layout import log_path
from referee.runner.venue import Venue
from referee.web.messages import API, FORMAT, Account, Answer, Log, NewDispute, OwnFeedback, Watchable
from referee.web.server.uploads import SECONDS_OF_SILENCE, Reception, closing_time
from referee.web.site import addresses
from referee.web.site.views import NightView

_TOKEN_PROBLEMS = {
    None: "This league does not know that token. Copy it again, or ask the organiser for a new one.",
    TokenEnd.REPLACED: "The organiser has replaced that token with a new one. Use that.",
    TokenEnd.REVOKED: "That token has been revoked. Ask the organiser.",
}

MOST_LOGS_LISTED = 500

MAX_BODY = 32 * KIB  # the longest text fits, even with every character escaped

_STATUSES = {cases.NotAtTheTableError: 403, cases.NoSuchGameError: 404, cases.NotDisputableError: 409}
_T = TypeVar("_T")

_log = logging.getLogger(__name__)


def _entrant_of(league: League) -> Callable[[str], Invite]:
    def holder(authorization: Annotated[str, Header()] = "") -> Invite:
        token = _token_in(authorization)
        if (found := look_up(league, token)) and not found.end:
            return found.invite
        if is_organiser(league, token):
            raise _unauthorised("That is the organiser's token, which is for organiser.html. Use a bot's.")
        raise _unauthorised(_TOKEN_PROBLEMS[found.end if found else None])

    return holder


def _organiser_of(league: League) -> Callable[[str], None]:
    def require_organiser(authorization: Annotated[str, Header()] = "") -> None:
        if not is_organiser(league, _token_in(authorization)):
            raise _unauthorised("That is not the organiser's token. `referee invite --organiser` makes one.")

    return require_organiser


def _token_in(authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _unauthorised(problem: str) -> HTTPException:
    return HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})


def _json_response(value: object, status: int = 200) -> Response:
    return Response(encode_line(value), status, media_type="application/json")


async def _body(request: Request, kind: type[_T]) -> _T:
    body = b""
    try:
        async with asyncio.timeout(SECONDS_OF_SILENCE):
            async for chunk in request.stream():
                if len(body := body + chunk) > MAX_BODY:
                    raise HTTPException(413, f"The request is larger than {format_size(MAX_BODY)}.")
        return decode(body, kind)
    except (ClientDisconnect, TimeoutError) as error:
        raise HTTPException(408, "The request broke off, and nothing has changed. Send it again.") from error
    except ValueError as error:
        raise HTTPException(400, f"The request is not the JSON that is expected: {error}.") from error


def entrant_routes(league: League, reception: Reception) -> APIRouter:
    router, holder = APIRouter(prefix=API), _entrant_of(league)

    def uploads_of(invite: Invite) -> tuple[Upload, ...]:
        is_running = league.locks.night_is_running()
        return tuple(
            replace(upload, night_running=is_running and upload.stage is Stage.WAITING)
            for upload in reception.inbox.uploads_of(invite.name)
        )

    @router.get("/me")
    def me(invite: Annotated[Invite, Depends(holder)]) -> Response:
        entry, settings = find_entry(league, invite.name), reception.settings()
        account = Account(
            name=invite.name,
            digest=entry.current.digest if entry and not entry.withdrawn else None,
            withdrawn=bool(entry and entry.withdrawn),
            entries_close=closing_time(settings),
            entries_open=not settings.entries_are_closed(),
            max_upload=reception.max_upload,
            uploads=uploads_of(invite),
            announced=folder.name if (folder := league.announced_folder()) else None,
            refusal=_person(league, invite.name).imports.refusal,
        )
        return _json_response(account)

    @router.get("/feedback")
    def get_feedback(invite: Annotated[Invite, Depends(holder)]) -> Response:
        return _json_response(_own_feedback(league, invite.name))

    @router.post("/uploads")
    async def post_upload(
        request: Request, invite: Annotated[Invite, Depends(holder)], purpose: Purpose, filename: str = "bot"
    ) -> Response:
        upload = await reception.take_in(request, invite, purpose, filename)
        return await run_in_threadpool(get_upload, upload.id, invite, 202)

    def get_upload(upload_id: str, invite: Invite, status: int) -> Response:
        for upload in uploads_of(invite):
            if upload.id == upload_id:
                return _json_response(upload, status)
        raise HTTPException(404, "You have no such upload. Only your latest reports are kept.")

    @router.get("/uploads/{upload_id}")
    def upload(upload_id: str, invite: Annotated[Invite, Depends(holder)]) -> Response:
        return get_upload(upload_id, invite, 200)

    @router.get("/logs")
    def logs(invite: Annotated[Invite, Depends(holder)]) -> Response:
        return _json_response({"format": FORMAT, "logs": list_logs(league, invite.name)})

    @router.get("/logs/{night}/{series}/{game}")
    def log(night: str, series: str, game: str, invite: Annotated[Invite, Depends(holder)]) -> Response:
        if path := find_log(league, invite.name, night, series, game):
            return Response(without_host_paths(path.read_bytes(), league.store.root), media_type="text/plain")
        raise HTTPException(404, "Your bot has no output from that game, or it is not published yet.")

    return router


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
    names = set(league.entrants.names().all_of(name))
    for summary in list_nights(league):
        if summary.id == night_id:
            night = NightView(Results.of(league), summary)
            for game in night.published(series_id):
                for log, path in _logs_of(night, game, names):
                    if log.path == f"{night_id}/{series_id}/{game_name}":
                        return path
    return None


def _logs(league: League, names: set[str]) -> Iterator[Log]:
    for summary in reversed(list_nights(league)):
        night = NightView(Results.of(league), summary)
        for series_id, series in night.series.items():
            if names.isdisjoint(series.pairing.bots):
                continue
            for game in night.published(series_id):
                yield from (log for log, _ in _logs_of(night, game, names))


def _logs_of(night: NightView, game: GameSummary, names: set[str]) -> Iterator[tuple[Log, Path]]:
    opponents = tuple(bot for bot in dict.fromkeys(game.bots) if bot not in names)
    name = next((bot for bot in game.bots if bot in names), None)
    seats = night.plan.conditions.rules.seats_of(game.bots.index(name)) if name else ()
    for seat in seats:
        if (path := log_path(game.replay, seat)).exists():
            address = f"{night.id}/{game.series}/{game.replay.stem if seat == min(seats) else path.stem}"
            result = (game.played_reason, game.played_winner)
            log = Log(address, ", ".join(opponents), *result, addresses.game(game.replay), seat, opponents)
            yield log, path


def dispute_routes(league: League) -> APIRouter:
    router, holder = APIRouter(prefix=f"{API}/disputes"), _entrant_of(league)

    @router.get("")
    def own(invite: Annotated[Invite, Depends(holder)]) -> Response:
        return _json_response({"format": FORMAT, "disputes": list_disputes(league, invite.name)[::-1]})

    @router.post("")
    async def post(request: Request, invite: Annotated[Invite, Depends(holder)]) -> Response:
        new = await _body(request, NewDispute)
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
        return _json_response({"format": FORMAT, "dispute": dispute}, 201 if is_new else 200)

    return router


def organiser_routes(league: League, venue: Venue, is_stopping: Callable[[], bool]) -> APIRouter:
    router = APIRouter(prefix=f"{API}/organiser/disputes", dependencies=[Depends(_organiser_of(league))])

    def existing(number: int) -> int:
        if read_dispute(league, number) is None:
            raise HTTPException(404, "There is no such dispute.")
        return number

    def heed_a_stop(_progress: object) -> None:
        if is_stopping():
            raise HTTPException(503, "The server is stopping. Play the rest with `referee night --resume`.")

    @router.get("")
    def everyones() -> Response:
        with _told_in_full():
            return _json_response({"format": FORMAT, "disputes": list_disputes(league)[::-1]})

    @router.get("/{number}")
    def evidence(number: Annotated[int, Depends(existing)]) -> Response:
        with _told_in_full():
            return _json_response({"format": FORMAT, "evidence": dispute_evidence(league, number)})

    @router.post("/{number}/rerun")
    def rerun(number: Annotated[int, Depends(existing)]) -> Response:
        with _told_in_full():
            reruns = rerun_dispute(league, number, venue.isolation)
        return _json_response({"format": FORMAT, "reruns": [one.as_json() for one in reruns]})

    @router.post("/{number}/answer")
    async def answer(request: Request, number: Annotated[int, Depends(existing)]) -> Response:
        given = await _body(request, Answer)
        with _told_in_full():
            give = partial(answer_dispute, league, number, venue=venue, on_progress=heed_a_stop)
            dispute = await run_in_threadpool(give, given.action, given.reason, given.bot)
        _log.info("Dispute %d: %s", number, dispute.summary)
        return _json_response({"format": FORMAT, "dispute": dispute})

    return router


@contextmanager
def _told_in_full() -> Iterator[None]:
    """The organiser may read messages that name their own files and settings."""
    try:
        yield
    except RefereeError as error:
        raise HTTPException(409 if isinstance(error, InputError) else 500, str(error)) from error
