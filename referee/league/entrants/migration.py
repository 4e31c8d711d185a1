"""Reads the entrants of a league from before the registry, out of the tables and files that held them."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from msgspec import Struct, convert

from referee.base.errors import InputError
from referee.base.files import read_bytes, sync, write_atomically
from referee.base.limits import MIB
from referee.league.database import transaction
from referee.league.entrants.receipts import Receipts, receipt_in, receipt_version
from referee.league.entrants.registry import (
    IMPORT,
    Imports,
    Invite,
    Names,
    Person,
    Registry,
    TokenEnd,
    Version,
)
from referee.records.formats import decode
from referee.records.lines import now

_ROSTER, _NAMES, _TOKENS, _WITHDRAWN = "roster.json", "former-names.json", "old-tokens.json", "withdrawn.json"
_OLD_FILES = (_ROSTER, _NAMES, _TOKENS, _WITHDRAWN, f"{_NAMES}.spare", f"{_TOKENS}.spare", "erasures")
_OLD_TABLES = ("entries", "versions", "invites")
_LARGEST = 64 * MIB

_T = TypeVar("_T")


class _FormerNames(Struct):
    renamed: dict[str, str] = {}
    erased: tuple[str, ...] = ()


class _Person(Imports, frozen=True, kw_only=True):
    bot: str
    details: dict[str, str]
    listed: bool = True
    token: str | None = None


class _Roster(Struct):
    people: list[_Person] = []


class _EndedToken(Struct):
    name: str  # empty once its holder is erased
    end: TokenEnd


class _Upload(Struct):
    invite: Invite
    format: int = 1


def old_files(private: Path) -> list[Path]:
    return [private / name for name in _OLD_FILES if os.path.exists(f"{private}/{name}")]


def old_stores(index: sqlite3.Connection, private: Path) -> Iterator[tuple[Path, str]]:
    """Each that holds anything, with a digest of that."""
    for path in old_files(private):
        yield path, hashlib.sha256(read_bytes(path, _LARGEST)).hexdigest()
    tables = [name for (name,) in index.execute("SELECT name FROM sqlite_master") if name in _OLD_TABLES]
    if rows := [tuple(row) for table in sorted(tables) for row in index.execute(f"SELECT * FROM {table}")]:
        yield private.with_name("league.db"), hashlib.sha256(repr(rows).encode()).hexdigest()


def read_old_stores(
    registry: Registry,
    index: sqlite3.Connection,
    private: Path,
    receipts: Receipts,
    *,
    is_index_new: bool = False,
) -> None:
    """Into an empty registry."""
    has_versions = index.execute("SELECT 1 FROM versions").fetchone()
    index_was_lost = is_index_new or (bool(receipts.files()) and not has_versions)
    former = _read(private / _NAMES, _FormerNames) or _FormerNames()
    people = (_read(private / _ROSTER, _Roster) or _Roster()).people
    names = _take_entries(registry, index, Names(former.renamed))
    for old, new in names.renamed.items():
        registry.add_name(registry.find_or_add(new).id, old)
    _take_names_of_receipts(registry, receipts)
    for name in former.erased:
        registry.erase(registry.find_or_add(name).id, names.all_of(name), name)
    with nullcontext() if index_was_lost else suppress(InputError):  # the table has them too
        _take_withdrawals(registry, receipts, _read(private / _WITHDRAWN, set[int]) or set())
    _take_tokens(registry, index, _read(private / _TOKENS, dict[str, _EndedToken]) or {})
    for person in people:
        _take_person(registry, person, index_was_lost)
    # With no old store at all, it may have been migrated once, and have revoked or renamed them since.
    if old_files(private) or not index_was_lost:
        _take_senders(registry, private / "uploads", index_was_lost)


def link_silent_renames(registry: Registry, index: sqlite3.Connection, receipts: Receipts) -> None:
    """A rename used to be a new version. Its receipt is filed under the version before it too, as now.

    Otherwise a registry that is made again from the receipts would have the old name as another entrant.
    """
    played = {bot for (bot,) in index.execute("SELECT bot FROM standings")}
    found = {receipt_version(path): (path, one) for path in receipts.files() if (one := receipt_in(path))}
    for entry in registry.entries():
        numbers = [version.id for version in entry.versions if version.id in found]
        for number, next_number in pairwise(filter(None, numbers)):
            (_, old), (path, new) = found[number], found[next_number]
            if (
                old.bot.digest == new.bot.digest
                and old.bot.name != new.bot.name
                and old.bot.name not in played
            ):
                write_atomically(receipts.path_for(number, new.commitment, new.bot), path.read_bytes())


def drop_old_stores(index: sqlite3.Connection, private: Path) -> None:
    """Once the registry is safe on the disk. An erasure must not have a second copy to miss."""
    for path in old_files(private):
        path.unlink()
    sync(private)
    with transaction(index):
        for table in _OLD_TABLES:
            index.execute(f"DROP TABLE IF EXISTS {table}")


def _read(path: Path, kind: type[_T]) -> _T | None:
    """None if it was never written, and for a user who may read the results but not the private folder."""
    spare = path.with_name(f"{path.name}.spare")
    for each in filter(os.path.exists, (path, spare)):
        try:
            return decode(read_bytes(each, _LARGEST), kind)
        except ValueError as error:
            # The spare was written second, so it may lack the last change, and is not taken unasked.
            source = spare.name if each != spare and spare.exists() else "a backup"
            raise InputError(f"{each} is damaged ({error}). Put it back from {source}.") from error
    return None


def _take_entries(registry: Registry, index: sqlite3.Connection, names: Names) -> Names:
    """Returns the former names, but for any that would make one entrant of two that have entered."""
    rows = index.execute("SELECT name, withdrawn FROM entries JOIN versions ON id = version")
    withdrawn = dict(rows.fetchall())
    joined = {old for old, new in names.renamed.items() if len({old, new} & withdrawn.keys()) == 2}
    names = Names({old: new for old, new in names.renamed.items() if old not in joined})
    for row in index.execute("SELECT * FROM versions ORDER BY id"):
        # An id that an earlier backup of the league gets too, so that `backup` can compare the two.
        entrant = registry.find_or_add(names.current(row["name"]), f"version-{row['id']}").id
        registry.add_version(entrant, convert(dict(row), Version, strict=False))
        registry.mark_withdrawn(entrant, bool(withdrawn.get(row["name"])))
        if row["source"] == IMPORT:
            registry.expect_roster()
    return names


def _take_names_of_receipts(registry: Registry, receipts: Receipts) -> None:
    """The file of former names may have been lost, and nothing noticed that."""
    owners = {(one.id, one.digest): entry.id for entry in registry.entries() for one in entry.versions}
    for path in receipts.files():
        bot = (receipt := receipt_in(path)) and receipt.bot
        if bot and (owner := owners.get((receipt_version(path), bot.digest))) and not registry.find(bot.name):
            registry.add_name(owner, bot.name)


def _take_withdrawals(registry: Registry, receipts: Receipts, versions: set[int]) -> None:
    """By the receipts, since the database may lack those versions until it is rebuilt."""
    for path in receipts.files():
        if (number := receipt_version(path)) in versions and (receipt := receipt_in(path)):
            entry = registry.entry(receipt.bot.name)
            if not entry or entry.current.id == number:
                registry.mark_withdrawn(registry.find_or_add(receipt.bot.name).id, True)


def _take_tokens(registry: Registry, index: sqlite3.Connection, ended: dict[str, _EndedToken]) -> None:
    for name, sha256, issued in index.execute("SELECT name, token_sha256, issued FROM invites"):
        if sha256 not in ended and not (holder := registry.find_or_add(name)).is_erased:
            registry.add_token(holder.id, sha256, issued)
    for sha256, token in ended.items():
        registry.add_token(holder_id := registry.find_or_add(token.name).id, sha256, "", token.end)
        if not token.name:
            registry.erase(holder_id, (), None)


def _take_person(registry: Registry, old: _Person, index_was_lost: bool) -> None:
    if (entrant := registry.find_or_add(old.bot)).is_erased:
        return
    token = old.token
    if token and not registry.token(sha256 := hashlib.sha256(token.encode()).hexdigest()):
        # A database that lacks a token has ended it, whether or not the file of old tokens still says so.
        works = index_was_lost and not registry.working_token(entrant.id)
        registry.add_token(entrant.id, sha256, now(), None if works else TokenEnd.REVOKED)
        token = token if works else None
    imports = convert(old, Imports, from_attributes=True)
    registry.save_person(Person(entrant.id, entrant.name, old.details, old.listed, token, imports))
    if old.late and (entry := registry.entry(entrant.name)):
        registry.mark_late(entry, True)


def _take_senders(registry: Registry, uploads: Path, index_was_lost: bool) -> None:
    """The token of an upload that waits, where nothing else knows it."""
    for path in sorted(uploads.glob("*/upload.json"), reverse=True):
        with suppress(InputError):  # the queue tells of a damaged one
            if not (upload := _read(path, _Upload)):
                continue
            sender, invite = registry.find_or_add(upload.invite.name), upload.invite
            if registry.token(invite.token_sha256) or not path.with_name("bot").exists():
                continue
            # In format 1 a name's token vouched for all its uploads. In 2 each vouched for its own token
            # where the database was lost, since a file listed those that had ended. Now nothing does.
            vouches = index_was_lost and upload.format == 2 and not sender.is_erased
            end: TokenEnd | None = None if vouches else TokenEnd.REVOKED
            if registry.working_token(sender.id) and (vouches or upload.format == 1):
                end = TokenEnd.REPLACED
            registry.add_token(sender.id, invite.token_sha256, invite.issued, end)
