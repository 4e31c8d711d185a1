"""The people behind the bots. They are in one private file, which nothing that is published reads."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from referee.base.errors import InputError
from referee.base.files import read_bytes, write_atomically
from referee.base.limits import MIB
from referee.bots.names import name_key
from referee.league.classroom.details import real_name
from referee.league.folder import League
from referee.league.former_names import FormerNames
from referee.league.invites import end_of, give_token, hashed, list_invites
from referee.league.locks import locked
from referee.replay.codec import decode, encode_line

_FILE = "roster.json"


class Person(Struct, kw_only=True):
    bot: str  # the public name
    details: dict[str, str]
    listed: bool = True  # False for one who is known only from a download
    token: str | None = None
    # From the downloads:
    imported: str | None = None  # a digest of the last files that were entered
    refusal: str | None = None  # of the last that were tried
    late: bool = False

    @property
    def name(self) -> str:
        return real_name(self.details)


class _Roster(Struct, frozen=True):
    format: int
    people: list[Person]


def read_roster(league: League) -> list[Person]:
    """In the order in which they were added."""
    path = league.private_folder / _FILE
    try:
        roster = decode(read_bytes(path, 64 * MIB), _Roster) if path.exists() else _Roster(1, [])
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Put it back from a backup.") from error
    if roster.format != 1:
        raise InputError(f"{path} was written by a newer durak-referee. Upgrade this one to open it.")
    former = FormerNames(league)
    for person in roster.people:
        person.bot = former.current(person.bot)
    return roster.people


@contextmanager
def changing_roster(league: League) -> Iterator[list[Person]]:
    """The list is saved as the caller leaves it, unless the caller raises."""
    league.require_writable()
    with locked(league.private_folder / "roster.lock", fcntl.LOCK_EX):
        yield (people := read_roster(league))
        if people or has_roster_file(league):
            write_atomically(league.private_folder / _FILE, encode_line(_Roster(1, people)), private=True)


def has_roster_file(league: League) -> bool:
    return (league.private_folder / _FILE).exists()


def admit_tokens(league: League) -> None:
    """Make the roster's tokens work where the database lacks them: they are new, or it is."""
    invited = {name_key(invite.name) for invite in list_invites(league)}
    for person in read_roster(league):
        if person.token and name_key(person.bot) not in invited and not end_of(league, hashed(person.token)):
            give_token(league, person.bot, person.token)
