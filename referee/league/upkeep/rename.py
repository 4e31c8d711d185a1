"""Gives an entrant another name. Nights that are signed keep the old one, and count towards the new."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from referee.base.errors import InputError
from referee.base.text import quoted
from referee.bots.names import name_key, valid_name
from referee.league.entrants.entries import require_entry, write_receipt
from referee.league.entrants.registry import Identity, Registry
from referee.league.entrants.signed import settle_names
from referee.league.entrants.uploads import Inbox
from referee.league.league import League
from referee.league.nights.integrity import sound_chain
from referee.league.results.queries import appearances


@dataclass(frozen=True)
class Renamed:
    old_name: str
    name: str
    receipt: str | None  # the path of one for the new name, if its bot is to play


def rename(league: League, name: str, new_name: str) -> Renamed:
    """Of a bot that has entered, is invited or is on the roster."""
    new_name = valid_name(new_name)
    with renaming(league) as change:
        entrant = identify(league, name)
        change.give_names({entrant: new_name})
    return Renamed(entrant.name, new_name, change.receipts.get(new_name))


def identify(league: League, name: str) -> Identity:
    """Raises InputError if nobody is or was so called."""
    with league.entrants.reading() as registry:
        if (entrant := registry.find(name)) and not entrant.is_erased:
            return entrant
    entry = require_entry(league, name)
    return Identity(entry.id, entry.name)


class Renaming:
    def __init__(self, league: League, registry: Registry, db: sqlite3.Connection) -> None:
        self.registry = registry
        self.receipts: dict[str, str | None] = {}  # by each new name; they are written once all is done
        self.commitment: str | None = None
        self._league, self._db = league, db

    def give_names(self, new_names: Mapping[Identity, str]) -> None:
        """No two of the new names are alike."""
        sound_chain(self._league, self._db)
        settle_names(self._league, self._db)
        self.commitment = self._league.next_commitment()
        # A restored league's nights may hold a name that it never entered. Only its bearer may take it.
        names, nights = self.registry.names(), defaultdict[str, set[str]](set)
        for night, bot in appearances(self._db):
            nights[name_key(names.current(bot))].add(night)
        for entrant, new in new_names.items():
            holder = self.registry.find(new)
            if not (holder and holder.id == entrant.id):
                have_met = nights[name_key(entrant.name)] & nights[name_key(names.current(new))]
                if have_met or (holder and not self._is_free(holder)):
                    raise InputError(
                        f"The name {quoted(new)} is, or has been, another entrant's. Choose another."
                    )
                if holder:
                    self.registry.take_names(entrant.id, holder.id)
            self.registry.rename(entrant.id, new)
            if new != entrant.name:
                self.receipts[new] = None

    def _is_free(self, holder: Identity) -> bool:
        """The reports on uploads would go with the name, and they quote the sender's source."""
        return self.registry.is_unused(holder) and not Inbox(self._league).uploads_of(holder.name)


@contextmanager
def renaming(league: League) -> Iterator[Renaming]:
    """One change of the registry that may rename entrants. Their record and receipts are signed after it."""
    league.require_writable()
    with league.locks.entries(), league.database() as db:
        with league.entrants.changing() as registry:
            yield (change := Renaming(league, registry, db))
            entries = [entry for name in change.receipts if (entry := registry.entry(name))]
        if change.commitment:
            redraw_pages(db)
            settle_names(league, db)
            for entry in entries:
                # That of a withdrawn bot only shows `rebuild` its name, so it enters it for no new night.
                last = league.receipts.last_of(entry.current.id) if entry.withdrawn else None
                receipt = write_receipt(league, entry, last.commitment if last else change.commitment)
                change.receipts[entry.name] = None if entry.withdrawn else str(receipt)


def redraw_pages(db: sqlite3.Connection) -> None:
    """A server draws a night's pages again when its revision grows."""
    db.execute("UPDATE nights SET revision = revision + 1")
