"""Tells who is asking, by the token in a request's header."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Header, HTTPException

from referee.league.entrants.registry import Invite, TokenEnd
from referee.league.entrants.tokens import is_organiser, look_up
from referee.league.folder import League

_PROBLEMS = {
    None: "This league does not know that token. Copy it again, or ask the organiser for a new one.",
    TokenEnd.REPLACED: "The organiser has replaced that token with a new one. Use that.",
    TokenEnd.REVOKED: "That token has been revoked. Ask the organiser.",
}


def entrant_of(league: League) -> Callable[[str], Invite]:
    def holder(authorization: Annotated[str, Header()] = "") -> Invite:
        token = _token_in(authorization)
        if (found := look_up(league, token)) and not found.end:
            return found.invite
        if is_organiser(league, token):
            raise _unauthorised("That is the organiser's token, which is for organiser.html. Use a bot's.")
        raise _unauthorised(_PROBLEMS[found.end if found else None])

    return holder


def organiser_of(league: League) -> Callable[[str], None]:
    def require_organiser(authorization: Annotated[str, Header()] = "") -> None:
        if not is_organiser(league, _token_in(authorization)):
            raise _unauthorised("That is not the organiser's token. `referee invite --organiser` makes one.")

    return require_organiser


def _token_in(authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _unauthorised(problem: str) -> HTTPException:
    return HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})
