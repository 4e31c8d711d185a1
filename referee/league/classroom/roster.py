"""The people behind the bots. They are in one private file, which nothing that is published reads."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from referee.base.errors import InputError
from referee.base.files import read_bytes, write_atomically
from referee.base.limits import MIB
from referee.league.classroom.details import real_name
from referee.league.entries import list_entries
from referee.league.folder import League
from referee.league.former_names import FormerNames
from referee.league.invites import Invite, hashed, readmit
from referee.league.locks import locked
from referee.replay.codec import decode, encode_line
from referee.replay.writing import now

IMPORT = "import"  # as a version's source. A file's own name would tell who sent it
_FILE = "roster.json"


class Person(Struct, kw_only=True):
    bot: str  # the public name
    details: dict[str, str]
    listed: bool = True  # False for one who is known only from a download
    token: str | None = None
    # From the downloads:
    imported: str | None = None  # a digest of the last files that were entered
    earlier: list[str] = []  # and of those before them
    file_number: int = 0  # the highest of Canvas's among them
    refusal: str | None = None  # of the last that were tried
    unchecked: bool = False  # those met a fault of the host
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
        if people or _has_file(league):
            write_atomically(league.private_folder / _FILE, encode_line(_Roster(1, people)), private=True)


def require_roster_kept(league: League) -> None:
    """Without it everyone would get a second public name, with no results."""
    sources = (version.source for entry in list_entries(league) for version in entry.versions)
    if not _has_file(league) and IMPORT in sources:
        raise InputError(
            f"The roster in {league.private_folder} is missing, so nothing says whose the bots are. Put it "
            'back from a backup, or run `referee roster` on a list with the public names in a column "bot".'
        )


def _has_file(league: League) -> bool:
    return (league.private_folder / _FILE).exists()


def admit_tokens(league: League) -> None:
    """Make the roster's tokens work where the database lacks them: they are new, or it is."""
    with league.locks.entries():
        readmit(
            league, *(Invite(one.bot, hashed(one.token), now()) for one in read_roster(league) if one.token)
        )
