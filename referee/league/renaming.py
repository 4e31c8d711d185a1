"""Gives an entrant another name. Nights that are signed keep the old one, and count towards the new."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from referee.base.errors import InputError
from referee.base.text import quoted
from referee.bots.names import name_key, valid_name
from referee.league.classroom.public_names import PublicNames
from referee.league.classroom.roster import read_roster
from referee.league.database import transaction
from referee.league.entries import enter_all, find_entry, keep_withdrawals, list_entries, require_entry
from referee.league.folder import League
from referee.league.former_names import FormerNames
from referee.league.invites import find_invite
from referee.league.results.nights import appearances


@dataclass(frozen=True)
class Renamed:
    old_name: str
    name: str
    receipt: str | None  # the path of one for the new name, if its bot is to play


def rename(league: League, name: str, new_name: str) -> Renamed:
    """Of a bot that has entered, is invited or is on the roster."""
    return change_names(league, {name_in_league(league, name): valid_name(new_name)})[0]


def name_in_league(league: League, name: str) -> str:
    """Today's spelling. Raises InputError if nobody is so called."""
    key = name_key(FormerNames(league).current(name))
    if entry := find_entry(league, name):
        return entry.current.name
    if invite := find_invite(league, name):
        return invite.name
    on_roster = [person.bot for person in read_roster(league) if name_key(person.bot) == key]
    return on_roster[0] if on_roster else require_entry(league, name).current.name


def change_names(league: League, new_names: Mapping[str, str]) -> list[Renamed]:
    """All or none. Today's names are the keys, and no two of the new ones are alike."""
    league.require_writable()
    with league.locks.entries(), league.database() as db:
        keep_withdrawals(league)  # or an older database would enter a withdrawn bot under its new name
        former = FormerNames(league)
        _require_free(league, db, former, new_names)
        former.add_renames(new_names)
        apply_renames(db, former)
        db.execute("UPDATE nights SET revision = revision + 1")  # so that a server draws its pages again
        changed = {new for old, new in new_names.items() if new != old}
        playing = [one for one in list_entries(league) if one.current.name in changed and not one.withdrawn]
        paths = enter_all(league, ((one.entrant, one.current.source) for one in playing), anew=True)
    receipts = {entry.current.name: str(path) for entry, path in zip(playing, paths, strict=True)}
    return [Renamed(old, new, receipts.get(new)) for old, new in new_names.items()]


def _require_free(
    league: League, db: sqlite3.Connection, former: FormerNames, new_names: Mapping[str, str]
) -> None:
    """A restored league's nights may hold a name that it never entered. Only its bearer may take it again."""
    names = PublicNames(league, (each.bot for each in read_roster(league)))
    nights = defaultdict[str, set[str]](set)
    for night, bot in appearances(db):
        nights[name_key(former.current(bot))].add(night)
    for old, new in new_names.items():
        have_met = nights[name_key(old)] & nights[name_key(new)]
        if not former.are_one(old, new) and (names.is_taken(new) or have_met):
            raise InputError(f"The name {quoted(new)} is, or has been, another entrant's. Choose another.")


def apply_renames(db: sqlite3.Connection, former: FormerNames) -> None:
    """Bring the database in step with the file of former names, which is the truth."""
    with transaction(db):
        for old in former.reserved:
            new = former.current(old)
            keys = (name_key(new), name_key(old))
            db.execute("UPDATE versions SET name = ? WHERE name = ?", (new, old))
            db.execute("UPDATE OR IGNORE entries SET name_key = ? WHERE name_key = ?", keys)
            db.execute("UPDATE OR IGNORE invites SET name = ?, name_key = ? WHERE name_key = ?", (new, *keys))
