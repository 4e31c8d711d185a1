"""Brings a lost or older registry up to date from what the league has signed: receipts and renames."""

import sqlite3
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from referee.base.errors import InputError
from referee.league.entrants.receipts import receipt_in, receipt_version
from referee.league.entrants.registry import Registry, Version
from referee.league.entrants.signed_names import follow, signed_renames
from referee.league.folder import League
from referee.league.results.nights import appearances
from referee.records.documents import Receipt, Rename, read_record

_Numbered = list[tuple[int, Receipt]]  # each with its version, oldest first


class Recovered(NamedTuple):
    was_behind: bool
    versions: int
    tokens_ended: int


def recover_entrants(league: League, db: sqlite3.Connection) -> Recovered:
    with league.entrants.mending() as (registry, missed):
        known = {version.id for entry in registry.entries() for version in entry.versions}
        receipts = _read(league.receipts.files(), known)
        _follow_renames(league, registry, receipts)
        added = _add_versions(registry, receipts, known)
        if not missed:
            return Recovered(False, added, 0)
        _withdraw_the_absent(registry, receipts, db)
        if missed.has_roster:
            registry.expect_roster()
        has_missed_an_end = missed.ended_tokens > registry.progress().ended_tokens
        return Recovered(True, added, _end_all_tokens(registry) if has_missed_an_end else 0)


def _read(paths: list[Path], known: set[int | None]) -> _Numbered:
    found = []
    for path in sorted(paths, key=lambda path: len(path.name)):  # of one second, a rename's comes last
        try:
            is_needed = (number := receipt_version(path)) not in known
            if receipt := read_record(path, Receipt).record if is_needed else receipt_in(path):
                found.append((number, receipt))
        except InputError as error:
            raise InputError(
                f"{error} Put it back from the entrant's copy, or move it away and submit that bot again."
            ) from error
    return sorted(found, key=lambda each: (each[0], each[1].written))


def _follow_renames(league: League, registry: Registry, receipts: _Numbered) -> None:
    """One version with receipts under two names shows a rename that needed no record."""
    renames: list[tuple[str, tuple[Rename, ...]]] = [
        (new.written, (Rename(old.bot.name, new.bot.name),))
        for (number, old), (next_number, new) in pairwise(receipts)
        if (number, old.bot.digest) == (next_number, new.bot.digest)
        and old.bot.name != new.bot.name
        and not registry.find(new.bot.name)
    ]
    records = signed_renames(league)
    renames += ((one.written, one.renames) for one, seal in records if registry.follow(seal.sha256))
    for _, each in sorted(renames, key=lambda each: each[0]):
        follow(registry, each)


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
    return len(added)


def _withdraw_the_absent(registry: Registry, receipts: _Numbered, db: sqlite3.Connection) -> None:
    """Whoever was not in the last night, and has no receipt for a later one, had been withdrawn."""
    nights = db.execute("SELECT commitment, id FROM nights WHERE committed ORDER BY number").fetchall()
    if not nights:
        return
    used, current = {night["commitment"] for night in nights}, registry.names().current
    staying = {current(bot) for night, bot in appearances(db) if night == nights[-1]["id"]}
    latest = {current(receipt.bot.name): receipt for _, receipt in receipts}
    for entry in registry.entries():
        if entry.name not in staying and entry.name in latest and latest[entry.name].commitment in used:
            registry.mark_withdrawn(entry.id, True)


def _end_all_tokens(registry: Registry) -> int:
    """Any of them may be one that was revoked. The next class list draws new ones."""
    working = [token for token in registry.tokens() if not token.end]
    for token in working:
        registry.revoke_tokens(token.holder)
        if person := registry.person(token.holder):
            registry.save_person(replace(person, token=None))
    return len(working)
