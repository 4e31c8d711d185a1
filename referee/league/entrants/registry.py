"""The one home of entrants. Each has an id that never changes, and all else about them hangs on that.

Signed nights keep the names that they were played under, so `Names` tells which names are one entrant's.
"""

import secrets
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import astuple, dataclass
from datetime import datetime
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct, convert

from referee.bots.names import name_key
from referee.league.entrants.details import real_name
from referee.records.formats import decode, encode_line
from referee.records.lines import Entrant

IMPORT = "import"  # as a version's source. A file's own name would tell who sent it


class Names:
    """The registry's at one moment. A name that it does not know stands for itself."""

    def __init__(self, renamed: Mapping[str, str] = {}, erased: Iterable[str] = ()) -> None:
        """`renamed` has each former name, with today's."""
        self.renamed = renamed
        self._current: dict[str, str] = {}
        self._by_key = {name_key(name): new for old, new in renamed.items() for name in (old, new)}
        self._erased = set(map(name_key, erased))
        self._former = defaultdict[str, list[str]](list)
        for old, new in renamed.items():
            self._former[new].append(old)

    def current(self, name: str) -> str:
        if name not in self._current:  # a season asks about each name many times
            self._current[name] = self._by_key.get(name_key(name), name)
        return self._current[name]

    def all_of(self, name: str) -> list[str]:
        """Every name of this entrant, today's first."""
        current = self.current(name)
        return [current, *self._former.get(current, ())]

    def are_one(self, name: str, other: str) -> bool:
        return name_key(self.current(name)) == name_key(self.current(other))

    def among(self, names: Iterable[str], name: str) -> str:
        """This entrant as one night's `names` have it, or else `name`."""
        return next((each for each in names if self.are_one(each, name)), name)

    def is_erased(self, name: str) -> bool:
        return name_key(self.current(name)) in self._erased


class Identity(NamedTuple):
    id: str
    name: str  # today's public name
    is_erased: bool = False


@dataclass(frozen=True)
class Version:
    id: int | None  # None until the registry has it
    digest: str
    source: str  # where it came from, to tell a new version from a namesake
    submitted: str
    source_digest: str | None = None  # of what it was built from, if the league built it
    house: bool = False
    late: bool = False


@dataclass(frozen=True)
class Entry:
    """An entrant that has a bot. Old versions stay, because replays name them."""

    id: str
    name: str
    versions: tuple[Version, ...]  # oldest first; the last one plays
    withdrawn: bool

    @property
    def current(self) -> Version:
        return self.versions[-1]

    @property
    def entrant(self) -> Entrant:
        return Entrant(self.name, self.current.digest, self.current.source_digest, self.current.house)


@dataclass(frozen=True)
class Invite:
    name: str
    token_sha256: str
    issued: str


class TokenEnd(StrEnum):
    REPLACED = "replaced"  # what it sent stays in the queue
    REVOKED = "revoked"  # what it sent is refused


class Token(NamedTuple):
    holder: str  # an entrant's id
    invite: Invite
    end: TokenEnd | None


class Imports(Struct, frozen=True):
    """What the downloads have held of one person."""

    imported: str | None = None  # a digest of the last files that were entered
    earlier: tuple[str, ...] = ()  # and of those before them
    file_number: int = 0  # the highest of Canvas's among them
    refusal: str | None = None  # of the last that were tried
    unchecked: bool = False  # those met a fault of the host
    late: bool = False  # as the download marked those


@dataclass(frozen=True)
class Person:
    id: str  # their entrant's
    bot: str  # its public name
    details: dict[str, str]
    listed: bool = True  # False for one who is known only from a download
    token: str | None = None  # as the roster drew it, to be printed again
    imports: Imports = Imports()  # noqa: RUF009  # it is frozen

    @property
    def name(self) -> str:
        return real_name(self.details)


class Progress(NamedTuple):
    revision: int
    ended_tokens: int
    has_roster: bool


class Registry:
    """`League.entrants` opens one. It keeps the rows consistent, and leaves each decision to its caller."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    # Names

    def find(self, name: str) -> Identity | None:
        """By today's name or a former one, whatever its letter case."""
        query = "SELECT id, entrants.name, erased FROM names JOIN entrants ON id = entrant WHERE name_key = ?"
        row = self._db.execute(query, (name_key(name),)).fetchone()
        return Identity(row["id"], row["name"], bool(row["erased"])) if row else None

    def find_or_add(self, name: str, new_id: str | None = None) -> Identity:
        if found := self.find(name):
            return found
        entrant = new_id or secrets.token_hex(8)
        self._db.execute("INSERT INTO entrants (id) VALUES (?)", (entrant,))
        self.rename(entrant, name)
        return Identity(entrant, name)

    def add_name(self, entrant: str, name: str) -> None:
        """As a former one. Whoever else has had it loses it."""
        self._db.execute("DELETE FROM names WHERE name_key = ? AND entrant != ?", (name_key(name), entrant))
        self._db.execute("INSERT OR IGNORE INTO names VALUES (?, ?, ?)", (name, name_key(name), entrant))

    def rename(self, entrant: str, name: str) -> None:
        self.add_name(entrant, name)
        self._db.execute("UPDATE entrants SET name = ? WHERE id = ?", (name, entrant))

    def all_names(self) -> list[str]:
        """Today's and former ones."""
        return [name for (name,) in self._db.execute("SELECT name FROM names ORDER BY name")]

    def is_erased(self, entrant: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM entrants WHERE id = ? AND erased", (entrant,)).fetchone())

    def names(self) -> Names:
        rows = self._db.execute(
            """SELECT names.name, entrants.name, erased FROM names JOIN entrants ON id = entrant
               WHERE erased OR names.name != entrants.name ORDER BY names.rowid"""
        ).fetchall()
        return Names(
            {old: new for old, new, _ in rows if old != new}, (new for _, new, erased in rows if erased)
        )

    def is_unused(self, entrant: Identity) -> bool:
        """Whether nothing but names is left of it, as of an invitation that was taken back."""
        return not (
            entrant.is_erased
            or self.entry(entrant.name)
            or self.person(entrant.id)
            or self.working_token(entrant.id)
        )

    def take_names(self, entrant: str, unused: str) -> None:
        self._db.execute("UPDATE names SET entrant = ? WHERE entrant = ?", (entrant, unused))
        self._db.execute("UPDATE entrants SET name = NULL WHERE id = ?", (unused,))

    def take_in(self, sha256: str) -> bool:
        """Note that what this file says is taken in. False if it was already."""
        return bool(self._db.execute("INSERT OR IGNORE INTO taken_in VALUES (?)", (sha256,)).rowcount)

    # Versions

    def entries(self) -> list[Entry]:
        """By name, the withdrawn too."""
        return sorted(self._entries(""), key=lambda entry: name_key(entry.name))

    def entry(self, name: str) -> Entry | None:
        own = "WHERE entrant IN (SELECT entrant FROM names WHERE name_key = ?)"
        return next(iter(self._entries(own, name_key(name))), None)

    def _entries(self, clause: str, *values: str) -> list[Entry]:
        rows = self._db.execute(
            f"""SELECT name, withdrawn, versions.* FROM versions JOIN entrants ON entrants.id = entrant
                {clause} ORDER BY entrant, versions.id""",
            values,
        )
        return [
            Entry(
                entrant, name, tuple(convert(dict(row), Version, strict=False) for row in own), bool(is_out)
            )
            for (entrant, name, is_out), own in groupby(
                rows, lambda row: (row["entrant"], row["name"], row["withdrawn"])
            )
        ]

    def add_version(self, entrant: str, version: Version) -> None:
        number, *rest = astuple(version)
        self._db.execute("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (number, entrant, *rest))

    def newest_version(self) -> int:
        """The highest number that was ever given."""
        return int(self._db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()[0])

    def has_entered(self, digest: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM versions WHERE digest = ?", (digest,)).fetchone())

    def mark_late(self, entry: Entry, is_late: bool) -> None:
        """Its current bot, under whichever numbers it has."""
        query = "UPDATE versions SET late = ? WHERE entrant = ? AND digest = ?"
        self._db.execute(query, (is_late, entry.id, entry.current.digest))

    def mark_withdrawn(self, entrant: str, is_withdrawn: bool) -> None:
        self._db.execute("UPDATE entrants SET withdrawn = ? WHERE id = ?", (is_withdrawn, entrant))

    # Allowances

    def extensions(self) -> dict[str, datetime]:
        """By id."""
        rows = self._db.execute("SELECT id, extension FROM entrants WHERE extension IS NOT NULL")
        return {entrant: datetime.fromisoformat(until) for entrant, until in rows}

    def extend(self, entrant: str, until: datetime | None) -> None:
        self._db.execute(
            "UPDATE entrants SET extension = ? WHERE id = ?", (until and until.isoformat(), entrant)
        )

    def takers_of_tries(self) -> set[str]:
        """The ids of those who let others try a bot against their entry."""
        return {entrant for (entrant,) in self._db.execute("SELECT id FROM entrants WHERE takes_tries")}

    def allow_tries(self, entrant: str, is_allowed: bool) -> None:
        self._db.execute("UPDATE entrants SET takes_tries = ? WHERE id = ?", (is_allowed, entrant))

    # Tokens

    def tokens(self) -> list[Token]:
        """By name, those that have ended too."""
        return sorted(self._tokens(""), key=lambda token: name_key(token.invite.name))

    def token(self, sha256: str) -> Token | None:
        return next(iter(self._tokens("WHERE sha256 = ?", sha256)), None)

    def working_token(self, entrant: str) -> Token | None:
        return next(iter(self._tokens("WHERE entrant = ? AND ended IS NULL", entrant)), None)

    def _tokens(self, clause: str, *values: str) -> list[Token]:
        query = "SELECT entrant, name, sha256, issued, ended FROM tokens JOIN entrants ON id = entrant"
        return [
            Token(entrant, Invite(name or "", sha256, issued), TokenEnd(ended) if ended else None)
            for entrant, name, sha256, issued, ended in self._db.execute(f"{query} {clause}", values)
        ]

    def add_token(self, entrant: str, sha256: str, issued: str, end: TokenEnd | None = None) -> None:
        """One that works replaces the entrant's earlier one."""
        if end is None:
            query = "UPDATE tokens SET ended = ? WHERE entrant = ? AND ended IS NULL"
            self._db.execute(query, (TokenEnd.REPLACED, entrant))
        self._db.execute("INSERT INTO tokens VALUES (?, ?, ?, ?)", (sha256, entrant, issued, end))

    def revoke_tokens(self, entrant: str) -> None:
        """Those that were replaced too, so that nothing which any of them sent is entered."""
        self._db.execute("UPDATE tokens SET ended = ? WHERE entrant = ?", (TokenEnd.REVOKED, entrant))

    # People

    def people(self) -> list[Person]:
        """In the order in which they were added."""
        return self._people("ORDER BY people.rowid")

    def person(self, entrant: str) -> Person | None:
        return next(iter(self._people("WHERE entrant = ?", entrant)), None)

    def _people(self, clause: str, *values: str) -> list[Person]:
        query = "SELECT id, name, details, listed, token, imports FROM people JOIN entrants ON id = entrant"
        return [
            Person(
                entrant, bot, decode(details, dict[str, str]), bool(listed), token, decode(imports, Imports)
            )
            for entrant, bot, details, listed, token, imports in self._db.execute(f"{query} {clause}", values)
        ]

    def save_person(self, person: Person) -> None:
        self._db.execute(
            """INSERT INTO people VALUES (?, ?, ?, ?, ?) ON CONFLICT (entrant) DO UPDATE
               SET (details, listed, token, imports) =
                   (excluded.details, excluded.listed, excluded.token, excluded.imports)""",
            (
                person.id,
                encode_line(person.details),
                person.listed,
                person.token,
                encode_line(person.imports),
            ),
        )
        self.expect_roster()

    def expect_roster(self) -> None:
        self._db.execute("UPDATE progress SET has_roster = 1")

    def has_lost_roster(self) -> bool:
        return self.progress().has_roster and not self._db.execute("SELECT 1 FROM people").fetchone()

    # All of an entrant

    def erase(self, entrant: str, published: Collection[str], shown_as: str | None) -> None:
        """What is left is its id, its revoked tokens' hashes, and the names that are `published` anyway."""
        self.revoke_tokens(entrant)
        if self.person(entrant):
            self._db.execute("UPDATE progress SET has_roster = (SELECT count(*) > 1 FROM people)")
        for table in ("names", "versions", "people"):
            self._db.execute(f"DELETE FROM {table} WHERE entrant = ?", (entrant,))
        for name in published:
            self.add_name(entrant, name)
        query = "UPDATE entrants SET name = ?, erased = 1, extension = NULL, takes_tries = 0 WHERE id = ?"
        self._db.execute(query, (shown_as, entrant))

    def progress(self) -> Progress:
        ended = "missed_ends + (SELECT count(*) FROM tokens WHERE ended IS NOT NULL)"
        return Progress(*self._db.execute(f"SELECT revision, {ended}, has_roster FROM progress").fetchone())

    def is_recovering(self) -> bool:
        return bool(self._db.execute("SELECT recovering FROM progress").fetchone()[0])

    def mark_recovering(self, is_recovering: bool) -> None:
        self._db.execute("UPDATE progress SET recovering = ?", (is_recovering,))

    def advance(self) -> None:
        self._db.execute("UPDATE progress SET revision = revision + 1")

    def pass_by(self, missed: Progress) -> None:
        """So that any copy of the registry that came so far is older than this one."""
        lacking = max(0, missed.ended_tokens - self.progress().ended_tokens)
        self._db.execute(
            "UPDATE progress SET revision = ?, missed_ends = missed_ends + ?, has_roster = has_roster OR ?",
            (missed.revision, lacking, missed.has_roster),
        )
