"""Keeps the registry's names and the league's signed renames in step.

A season joins nights by name, so a name that a night has published changes only with a signed record. One
that was never published changes in silence: it may be a person's real name.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import count

from referee.base.errors import InputError
from referee.base.text import quoted
from referee.league.chain import Chain
from referee.league.entrants.names import Names
from referee.league.entrants.registry import Registry
from referee.league.folder import League
from referee.league.results.nights import appearances
from referee.records.documents import (
    Rename,
    RenameRecord,
    Sealed,
    latest_names,
    read_record,
    two_names_of_one,
)
from referee.records.layout import RENAMES, notice_name


def signed_renames(league: League) -> list[Sealed[RenameRecord]]:
    """Oldest first. Whoever checks the chain tells of one that is damaged."""
    found = []
    for path in league.nights_folder.glob(RENAMES):
        with suppress(InputError):
            found.append(read_record(path, RenameRecord))
    return sorted(found, key=lambda sealed: sealed.record.sequence)


def published_renames(league: League) -> list[Rename]:
    return [rename for record, _ in signed_renames(league) for rename in record.renames]


def settle_names(league: League, db: sqlite3.Connection) -> None:
    """Follow the signed renames that the registry lacks, and sign those that only the registry has.

    The caller has found the chain sound. A league that is read-only, or has lost its key, is only checked.
    """
    with league.locks.entries():
        is_writable = league.entrants.is_writable()
        if is_writable and (records := signed_renames(league)):
            with league.entrants.changing() as registry:
                for record, seal in records:
                    follow(registry, record.renames if registry.follow(seal.sha256) else ())
        unsigned = _unsigned(league, db, league.entrants.names())
        if unsigned and is_writable and league.vault.has_key():
            chain = Chain(league)
            record = RenameRecord(**chain.next_place(), renames=unsigned)
            _, seal = chain.append(league.nights_folder / notice_name("rename", record.sequence), record)
            with league.entrants.changing() as registry:
                registry.follow(seal.sha256)


def follow(registry: Registry, renames: Iterable[Rename]) -> None:
    """What was signed stands. Another who bears the new name, as after a restore, has to give it up."""
    for rename in renames:
        other = registry.find(rename.new)
        entrant = registry.find(rename.old) or other or registry.find_or_add(rename.old)
        if other and other.id != entrant.id:
            spellings = (f"{other.name} ({number})" for number in count(2))
            registry.rename(other.id, next(name for name in spellings if not registry.find(name)))
        registry.add_name(entrant.id, rename.old)
        (registry.add_name if entrant.is_erased else registry.rename)(entrant.id, rename.new)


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
