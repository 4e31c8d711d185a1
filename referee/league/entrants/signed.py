"""Keeps the registry in step with what the league has signed, and so recovers a lost or older one.

A season joins nights by name, so a name that a night has published changes only with a signed record. One
that was never published changes in silence: it may be a person's real name.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from referee.base.errors import InputError
from referee.base.text import quoted
from referee.bots.names import MAX_NAME_LENGTH, name_key
from referee.league.entrants.receipts import in_order, receipt_in, receipt_version
from referee.league.entrants.registry import Identity, Names, Registry, Version
from referee.league.entrants.uploads import Inbox
from referee.league.league import League
from referee.league.nights.chain import Chain, write_record
from referee.league.results.queries import appearances
from referee.records.documents import (
    Receipt,
    Rename,
    RenameRecord,
    Sealed,
    latest_names,
    read_record,
    two_names_of_one,
)
from referee.records.layout import RENAMES, notice_name
from referee.records.seal import public_key

_Numbered = list[tuple[int, Receipt]]  # each with its version, oldest first


def _signed_renames(league: League) -> list[Sealed[RenameRecord]]:
    """Oldest first. Whoever checks the chain tells of one that is damaged."""
    found = []
    for path in league.nights_folder.glob(RENAMES):
        with suppress(InputError):
            found.append(read_record(path, RenameRecord))
    return sorted(found, key=lambda sealed: sealed.record.sequence)


def published_renames(league: League) -> list[Rename]:
    return [rename for record, _ in _signed_renames(league) for rename in record.renames]


def settle_names(league: League, db: sqlite3.Connection) -> None:
    """Follow the signed renames that the registry lacks, and sign those that only the registry has.

    The caller has found the chain sound. A league that is read-only, or lacks its own key, is only checked.
    """
    with league.locks.entries():
        is_writable = league.entrants.is_writable()
        if is_writable and (records := _signed_renames(league)):
            with league.entrants.changing() as registry:
                for record, seal in records:
                    if registry.take_in(seal.sha256):
                        _follow(league, registry, record.renames, record.written)
        unsigned = _unsigned(league, db, league.entrants.names())
        if unsigned and is_writable and _has_own_key(league, chain := Chain(league)):
            record = RenameRecord(**chain.next_place(), renames=unsigned)
            _, seal = chain.append(league.nights_folder / notice_name("rename", record.sequence), record)
            with league.entrants.changing() as registry:
                registry.take_in(seal.sha256)


def _has_own_key(league: League, chain: Chain) -> bool:
    signer = chain.key or ((receipt := league.receipts.last()) and receipt.seal.key)
    return league.vault.has_key() and signer == public_key(league.vault.key())


def _follow(league: League, registry: Registry, renames: Iterable[Rename], written: str) -> None:
    """What was signed stands. Another who bears the new name, as after a restore, has to give it up."""
    for rename in renames:
        other = registry.find(rename.new)
        entrant = registry.find(rename.old) or other or registry.find_or_add(rename.old)
        if other and other.id != entrant.id:
            _displace(league, registry, other, rename.new, written)
        registry.add_name(entrant.id, rename.old)
        (registry.add_name if entrant.is_erased else registry.rename)(entrant.id, rename.new)


def _displace(league: League, registry: Registry, bearer: Identity, taken: str, since: str) -> None:
    """Uploads and receipts go by name, so theirs must not stay behind with the name that is `taken`."""
    name, inbox = bearer.name, Inbox(league)
    if name_key(name) == name_key(taken):  # and not just a former name of theirs
        spellings = (f"{name[: MAX_NAME_LENGTH - 6].rstrip()} ({number})" for number in count(2))
        name = next(each for each in spellings if not registry.find(each))
    for stored in inbox.all():
        token, upload = registry.token(stored.invite.token_sha256), stored.upload
        had_the_name = name_key(upload.name) == name_key(taken) and upload.received <= since
        is_theirs = token.holder == bearer.id if token else had_the_name  # a rebuilt registry lacks tokens
        if is_theirs:
            inbox.readdress(stored, name)
    if (entry := registry.entry(bearer.name)) and _has_own_key(league, Chain(league)):
        versions = {(version.id, version.digest) for version in entry.versions}
        for path in league.receipts.files():
            if (old := receipt_in(path)) and (receipt_version(path), old.bot.digest) in versions:
                write_record(league, path, structs.replace(old, bot=structs.replace(old.bot, name=name)))
    registry.rename(bearer.id, name)


def _unsigned(league: League, db: sqlite3.Connection, names: Names) -> tuple[Rename, ...]:
    if not names.renamed:
        return ()
    nights = defaultdict[str, list[str]](list)
    for night, bot in appearances(db):
        nights[night].append(bot)
    signed = published_renames(league)
    latest = latest_names(signed)
    published = sorted({*latest, *(bot for bots in nights.values() for bot in bots)})

    def should_be(name: str) -> str:
        """An erased entrant is shown under the name that it last played under, which needs no record."""
        current = names.current(name)
        return latest.get(current, current) if names.is_erased(name) else current

    pairs = ((latest.get(name, name), should_be(name)) for name in published)
    unsigned = tuple(dict.fromkeys(Rename(old, new) for old, new in pairs if old != new))
    latest = latest_names([*signed, *unsigned])
    for night, bots in nights.items():
        if both := two_names_of_one(latest, bots):
            raise InputError(
                f"{league.entrants.path} takes {quoted(both[0])} and {quoted(both[1])} for one entrant, but "
                f"both played night {night}. Put it back from a backup, or move it away and run "
                "`referee rebuild`."
            )
    return unsigned


class Recovered(NamedTuple):
    was_behind: bool
    versions: int
    tokens_ended: int


def recover_entrants(league: League) -> Recovered:
    with league.entrants.mending() as (registry, missed):
        known = {version.id for entry in registry.entries() for version in entry.versions}
        receipts = _read(league.receipts.files(), known)
        _follow_renames(league, registry, receipts)
        added = _add_versions(registry, receipts, known)
        for stored in Inbox(league).all():  # one who has only sent uploads may have to be erased
            registry.find_or_add(stored.upload.name)
        was_cut_off = registry.is_recovering()
        if missed or added:
            registry.mark_recovering(True)
        has_missed_an_end = missed and missed.ended_tokens > registry.progress().ended_tokens
        ended = _end_all_tokens(registry) if has_missed_an_end else 0
        return Recovered(bool(missed) or was_cut_off, added, ended)


def recover_from_nights(league: League, db: sqlite3.Connection) -> None:
    """Whoever was not in the last night, and has not entered for a later one, had been withdrawn."""
    nights = db.execute("SELECT commitment, id FROM nights WHERE committed ORDER BY number").fetchall()
    used, played = {night["commitment"] for night in nights}, appearances(db)
    with league.entrants.changing() as registry:
        for _, bot in played:
            registry.find_or_add(bot)  # one who has no receipt may have to be erased again
        current = registry.names().current
        staying = {current(bot) for night, bot in played if nights and night == nights[-1]["id"]}
        receipts = _read(league.receipts.files(), None)
        renames = {new for _, new in _renames_among(receipts)}
        latest = {current(one.bot.name): one.commitment for _, one in receipts if one not in renames}
        for entry in registry.entries():
            if entry.name not in staying and latest.get(entry.name) in used:
                registry.mark_withdrawn(entry.id, True)
        registry.mark_recovering(False)


def _read(paths: list[Path], known: set[int | None] | None) -> _Numbered:
    """One that cannot be read is an error only if the `known` versions lack its own."""
    found = {}
    for path in paths:
        try:
            is_needed = known is not None and receipt_version(path) not in known
            if receipt := read_record(path, Receipt).record if is_needed else receipt_in(path):
                found[path] = receipt
        except InputError as error:
            raise InputError(
                f"{error} Put it back from the entrant's copy, or move it away and submit that bot again."
            ) from error
    return in_order(found)


def _renames_among(receipts: _Numbered) -> Iterator[tuple[Receipt, Receipt]]:
    """One version with receipts under two names shows a rename, even one that needed no record."""
    for (number, old), (next_number, new) in pairwise(receipts):
        if (number, old.bot.digest) == (next_number, new.bot.digest) and old.bot.name != new.bot.name:
            yield old, new


def _follow_renames(league: League, registry: Registry, receipts: _Numbered) -> None:
    renames: list[tuple[str, tuple[Rename, ...]]] = [
        (new.written, (Rename(old.bot.name, new.bot.name),))
        for old, new in _renames_among(receipts)
        if not (bearer := registry.find(new.bot.name)) or registry.is_unused(bearer)
    ]
    records = _signed_renames(league)
    renames += ((one.written, one.renames) for one, seal in records if registry.take_in(seal.sha256))
    for written, each in sorted(renames, key=lambda each: each[0]):
        _follow(league, registry, each, written)


def _add_versions(registry: Registry, receipts: _Numbered, known: set[int | None]) -> int:
    had_entered, added = {entry.id for entry in registry.entries()}, set()
    for number, receipt in receipts:
        bot = receipt.bot
        if number in known or number in added or (entrant := registry.find_or_add(bot.name)).is_erased:
            continue
        added.add(number)
        registry.add_version(
            entrant.id, Version(number, bot.digest, "", receipt.written, bot.source_digest, bot.house)
        )
        if entrant.id in had_entered:  # a new version ends a withdrawal
            registry.mark_withdrawn(entrant.id, False)
    for person in (person for person in registry.people() if person.id not in had_entered):
        if (entry := registry.entry(person.bot)) and person.imports.late and not person.imports.refusal:
            registry.mark_late(entry, True)
    return len(added)


def _end_all_tokens(registry: Registry) -> int:
    """Any of them may be one that was revoked. The next class list draws new ones."""
    working = [token for token in registry.tokens() if not token.end]
    for token in working:
        registry.revoke_tokens(token.holder)
        if person := registry.person(token.holder):
            registry.save_person(replace(person, token=None))
    return len(working)
