"""The organiser's routes for people: the class list, invitations, and what is done to one entrant."""

from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec import Struct

from referee.base.errors import InputError
from referee.base.files import draft_in
from referee.base.text import quoted
from referee.classroom.enrol import Member, enrol, list_roster, roster_advice, token_rows
from referee.league.entrants import tokens
from referee.league.entrants.details import Column, keys_of
from referee.league.entrants.entries import bring_back, withdraw
from referee.league.entrants.extensions import extend
from referee.league.entrants.roster import Heading
from referee.league.league import League
from referee.league.upkeep.erase import erase
from referee.league.upkeep.rename import identify, rename
from referee.web.server.organiser.wording import for_the_page
from referee.web.server.requests import answer_with, csv_response, given, receive_file
from referee.web.server.uploads import Reception


class Participant(Struct, frozen=True):
    bot: str
    name: str | None  # if the roster has them
    email: str | None
    token: str | None  # the roster's, while it works
    invited: bool
    digest: str | None  # of the version that is entered
    submitted: str | None
    withdrawn: bool
    house: bool
    extension: datetime | None
    refusal: str | None  # by the last import


class Named(Struct, frozen=True, forbid_unknown_fields=True):
    bot: str


class Invitation(Named, frozen=True):
    again: bool = False  # the name is in use, and its earlier token is to end


class Extension(Named, frozen=True):
    until: str | None


class NewName(Named, frozen=True):
    new_name: str


class Erasing(Named, frozen=True):
    dry_run: bool  # with no default, so that nobody is erased by an omission


def revision_of_people(league: League) -> int:
    with league.entrants.reading() as registry:
        return registry.progress().revision


def participants(league: League) -> tuple[Participant, ...]:
    """Whoever is on the roster, is invited or has entered."""
    return _participants_at(league, revision_of_people(league))


@lru_cache(maxsize=1)  # the checklist asks every second while a night is played
def _participants_at(league: League, _revision: int) -> tuple[Participant, ...]:
    return tuple(_read_participants(league))


def _read_participants(league: League) -> Iterator[Participant]:
    members = {member.bot: member for member in list_roster(league)}
    with league.entrants.reading() as registry:
        entries, people = registry.entries(), {person.id: person for person in registry.people()}
        invited = {token.holder: token.invite.name for token in registry.tokens() if not token.end}
        extensions = registry.extensions()
    entered = {entry.id: entry for entry in entries}
    bots = {one.id: one.bot for one in people.values()} | invited | {one.id: one.name for one in entries}
    for entrant, bot in bots.items():
        person, entry = people.get(entrant), entered.get(entrant)
        yield Participant(
            bot=bot,
            name=person.name if person else None,
            email=keys_of(person.details).get(Column.EMAIL) if person else None,
            token=members[bot].token if bot in members else None,
            invited=entrant in invited,
            digest=entry.current.digest if entry else None,
            submitted=entry.current.submitted if entry else None,
            withdrawn=bool(entry and entry.withdrawn),
            house=bool(entry and entry.current.house),
            extension=extensions.get(entrant),
            refusal=person.imports.refusal if person else None,
        )


def routes(league: League, reception: Reception) -> APIRouter:
    router = APIRouter(prefix="/people")

    @router.get("")
    def everyone() -> Response:
        return answer_with(people=participants(league))

    @router.get("/tokens.csv")
    def for_a_mail_merge() -> Response:
        return csv_response(token_rows(list_roster(league)))

    @router.post("/class-list")
    async def class_list(
        request: Request,
        dry_run: bool,
        filename: str = "class list",
        encoding: str = "",
        column: Annotated[tuple[str, ...], Query()] = (),
    ) -> Response:
        chosen = {heading: meaning for heading, _, meaning in (each.rpartition("=") for each in column)}
        with draft_in(league.desk_folder) as folder:
            path = await receive_file(reception, request, folder, filename)
            return await run_in_threadpool(_enrol, league, path, chosen, encoding or None, dry_run)

    @router.post("/invite")
    def invite(who: Annotated[Invitation, given(Invitation)]) -> Response:
        with league.entrants.changing() as registry:
            if not who.again and (known := registry.find(who.bot)) and not registry.is_unused(known):
                raise InputError(f"The name {quoted(who.bot)} is in use. Choose another.")
            return answer_with(token=tokens.invite(league, who.bot), name=identify(league, who.bot).name)

    @router.post("/revoke")
    def revoke(who: Annotated[Named, given(Named)]) -> Response:
        return answer_with(name=tokens.revoke(league, who.bot).name)

    @router.post("/extend")
    def give_more_time(who: Annotated[Extension, given(Extension)]) -> Response:
        return answer_with(until=extend(league, who.bot, who.until))

    @router.post("/withdraw")
    def leave_out(who: Annotated[Named, given(Named)]) -> Response:
        return answer_with(name=withdraw(league, who.bot).name)

    @router.post("/bring-back")
    def let_in_again(who: Annotated[Named, given(Named)]) -> Response:
        return answer_with(name=bring_back(league, who.bot).name)

    @router.post("/rename")
    def give_name(who: Annotated[NewName, given(NewName)]) -> Response:
        return answer_with(name=rename(league, who.bot, who.new_name).name)

    @router.post("/erase")
    def forget(who: Annotated[Erasing, given(Erasing)]) -> Response:
        gone = erase(league, who.bot, dry_run=who.dry_run)
        return answer_with(
            erased=not who.dry_run,
            what=gone.what_goes(),
            out_of_reach=list(map(for_the_page, gone.what_stays())),
        )

    return router


def _enrol(
    league: League, path: Path, chosen: dict[str, str], encoding: str | None, dry_run: bool
) -> Response:
    """A list that cannot be used is answered with its columns too, since those may be the cause."""
    notes, columns, members, problem = list[str](), list[Heading](), list[Member](), None
    try:
        members = enrol(
            league,
            path,
            columns=chosen,
            encoding=encoding,
            dry_run=dry_run,
            on_note=notes.append,
            on_columns=columns.extend,
        )
    except InputError as error:
        problem = for_the_page(str(error).replace(str(path), path.name))
    return answer_with(
        problem=problem,
        columns=columns,
        meanings=list(Column),
        notes=[for_the_page(note) for note in (*notes, *roster_advice(members))],
        people=[{"name": member.name, "change": member.change} for member in members],
    )
