"""What the routes of the API share: whose token a request has, its body, and an answer as JSON."""

import asyncio
import io
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from referee.base.limits import KIB
from referee.base.text import Rows, write_csv
from referee.base.units import format_size
from referee.league.entrants.registry import Invite, TokenEnd
from referee.league.entrants.tokens import is_organiser, look_up
from referee.league.league import League
from referee.records.formats import decode, encode_line
from referee.web.messages import FORMAT
from referee.web.server.uploads import SECONDS_OF_SILENCE, Reception, harmless

MAX_BODY = 32 * KIB  # the longest text fits, even with every character escaped

_TOKEN_PROBLEMS = {
    None: "This league does not know that token. Copy it again, or ask the organiser for a new one.",
    TokenEnd.REPLACED: "The organiser has replaced that token with a new one. Use that.",
    TokenEnd.REVOKED: "That token has been revoked. Ask the organiser.",
}

_BROKE_OFF = "The request broke off, and nothing has changed. Send it again."

_T = TypeVar("_T")


def entrant_of(league: League) -> Callable[[str], Invite]:
    def holder(authorization: Annotated[str, Header()] = "") -> Invite:
        token = _token_in(authorization)
        if (found := look_up(league, token)) and not found.end:
            return found.invite
        if is_organiser(league, token):
            raise _unauthorised("That is the organiser's token, which is for organiser.html. Use a bot's.")
        raise _unauthorised(_TOKEN_PROBLEMS[found.end if found else None])

    return holder


def organiser_of(league: League) -> Callable[[str], None]:
    def require_organiser(authorization: Annotated[str, Header()] = "") -> None:
        if not is_organiser(league, _token_in(authorization)):
            raise _unauthorised(
                "That is not the organiser's token. Follow the link that `referee serve` gives."
            )

    return require_organiser


def _token_in(authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _unauthorised(problem: str) -> HTTPException:
    return HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})


def json_response(value: object, status: int = 200) -> Response:
    return Response(encode_line(value), status, media_type="application/json")


def answer_with(status: int = 200, /, **fields: object) -> Response:
    return json_response({"format": FORMAT, **fields}, status)


def csv_response(rows: Rows) -> Response:
    """With a byte-order mark, without which Excel garbles accents."""
    write_csv(text := io.StringIO(), rows)
    return Response(text.getvalue().encode("utf-8-sig"), media_type="text/csv")


def given(kind: Any) -> Any:
    """Marks a route's parameter as the request's body."""

    async def read(request: Request) -> Any:
        return await body_of(request, kind)

    return Depends(read)


async def receive_file(reception: Reception, request: Request, folder: Path, filename: str) -> Path:
    try:
        await reception.write(request, path := folder / harmless(filename))
    except (ClientDisconnect, TimeoutError) as error:
        raise HTTPException(408, _BROKE_OFF) from error
    return path


async def body_of(request: Request, kind: type[_T]) -> _T:
    body = b""
    try:
        async with asyncio.timeout(SECONDS_OF_SILENCE):
            async for chunk in request.stream():
                if len(body := body + chunk) > MAX_BODY:
                    raise HTTPException(413, f"The request is larger than {format_size(MAX_BODY)}.")
        return decode(body, kind)
    except (ClientDisconnect, TimeoutError) as error:
        raise HTTPException(408, _BROKE_OFF) from error
    except ValueError as error:
        raise HTTPException(400, f"The request is not the JSON that is expected: {error}.") from error
