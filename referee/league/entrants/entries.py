"""Who has entered, with which version."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from referee.base.errors import InputError
from referee.base.text import quoted, suggestion
from referee.bots.store import Entered
from referee.league.entrants.registry import IMPORT, Entry, Registry, Version
from referee.league.entrants.uploads import Inbox
from referee.league.league import League
from referee.league.nights.chain import write_record
from referee.records.documents import Receipt
from referee.records.lines import Entrant, now


def list_entries(league: League) -> list[Entry]:
    """By name, the withdrawn too."""
    with league.entrants.reading() as registry:
        return registry.entries()


def find_entry(league: League, name: str) -> Entry | None:
    """By today's name, or a former one."""
    with league.entrants.reading() as registry:
        return registry.entry(name)


def require_entry(league: League, name: str) -> Entry:
    if entry := find_entry(league, name):
        return entry
    names = [entry.name for entry in list_entries(league)]
    advice = suggestion(name, names) if names else "Enter one with `referee submit`."
    raise InputError(f"{league.folder} has no bot called {quoted(name)}. {advice}")


def entered_bots(league: League) -> Entered:
    """For a match to name: every version of each, the withdrawn too."""
    names = league.entrants.names()
    versions = {
        name: [Entrant(entry.name, one.digest, one.source_digest, one.house) for one in entry.versions]
        for entry in list_entries(league)
        for name in names.all_of(entry.name)
    }
    return Entered(league.folder, league.store, versions, names.is_erased)


def enter(registry: Registry, bot: Entrant, source: str, *, late: bool = False) -> Entry:
    """Make `bot` the entry under its name. The same bot again is no new version."""
    entrant, before = registry.find_or_add(bot.name), registry.entry(bot.name)
    if not (before and before.entrant == bot):
        registry.add_version(
            entrant.id, Version(None, bot.digest, source, now(), bot.source_digest, bot.house, late)
        )
    person = registry.person(entrant.id)
    if source != IMPORT and person and (person.imports.refusal or person.imports.unchecked):
        # That hand-in is no longer their last.
        imports = structs.replace(person.imports, refusal=None, unchecked=False, late=False)
        registry.save_person(replace(person, imports=imports))
    registry.mark_withdrawn(entrant.id, False)
    entry = registry.entry(bot.name)
    assert entry
    return entry


def write_receipt(league: League, entry: Entry, commitment: str) -> Path:
    """Once the entry is safe in the registry. The caller has held the entries lock since then."""
    assert entry.current.id
    path = league.receipts.path_for(entry.current.id, commitment, entry.entrant)
    if not path.exists():
        write_record(league, path, Receipt(bot=entry.entrant, commitment=commitment, written=now()))
    return path


def entry_without_receipt(league: League) -> Entry | None:
    """The newest version, if a stop came between its entry and its receipt."""
    with league.entrants.reading() as registry:
        if (newest := registry.newest_version()) <= league.receipts.newest_version():
            return None
        return next((entry for entry in registry.entries() if entry.current.id == newest), None)


def write_owed_receipt(league: League) -> None:
    """Before the next entry, withdrawal or night. The caller holds the entries lock."""
    if (entry := entry_without_receipt(league)) and not entry.withdrawn:
        league.require_writable()
        write_receipt(league, entry, league.next_commitment())


def withdraw(league: League, name: str) -> Entry:
    """Leave a bot out of later nights. Its results stay, and submitting it again brings it back."""
    league.require_inside()
    with league.locks.entries():
        with suppress(InputError):  # a bot can be withdrawn without the league's key
            write_owed_receipt(league)
        with league.entrants.changing() as registry:
            entry = require_entry(league, name)
            Inbox(league).supersede_entries(entry.name, "withdrew your bot")
            registry.mark_withdrawn(entry.id, True)
    return replace(entry, withdrawn=True)


def bring_back(league: League, name: str) -> Entry:
    """Undo a withdrawal. The bot gets a receipt for the next night, as if it had been submitted again."""
    league.require_writable()
    with league.locks.entries():
        commitment = league.next_commitment()
        with league.entrants.changing() as registry:
            registry.mark_withdrawn((entry := require_entry(league, name)).id, False)
        write_receipt(league, entry, commitment)
    return replace(entry, withdrawn=False)
