"""Gives an entrant another name. Nights that are signed keep the old one, and count towards the new."""

import sqlite3
from dataclasses import dataclass

from referee.base.errors import InputError
from referee.base.text import quoted
from referee.bots.names import name_key, valid_name
from referee.league.classroom.public_names import PublicNames
from referee.league.classroom.roster import read_roster
from referee.league.database import transaction
from referee.league.entries import enter, find_entry, require_entry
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
    return change_name(league, name_in_league(league, name), new_name)


def name_in_league(league: League, name: str) -> str:
    """Today's spelling. Raises InputError if nobody is so called."""
    key = name_key(FormerNames(league).current(name))
    if entry := find_entry(league, name):
        return entry.current.name
    if invite := find_invite(league, name):
        return invite.name
    on_roster = [person.bot for person in read_roster(league) if name_key(person.bot) == key]
    return on_roster[0] if on_roster else require_entry(league, name).current.name


def change_name(league: League, old: str, new: str) -> Renamed:
    new = valid_name(new)
    league.require_writable()
    with league.locks.entries(), league.database() as db:
        former, receipt = FormerNames(league), None
        is_own = name_key(former.current(new)) == name_key(old)
        names = PublicNames(league, (each.bot for each in read_roster(league)))
        if not is_own and (names.is_taken(new) or _shared_a_night(db, former.all_of(old), new)):
            raise InputError(f"The name {quoted(new)} is, or has been, another entrant's. Choose another.")
        former.add_rename(old, new)
        apply_renames(db, former)
        db.execute("UPDATE nights SET revision = revision + 1")  # so that a server draws its pages again
        if (entry := find_entry(league, new)) and not entry.withdrawn and new != old:
            receipt = str(enter(league, entry.entrant, entry.current.source, anew=True))
    return Renamed(old, new, receipt)


def _shared_a_night(db: sqlite3.Connection, names: list[str], other: str) -> bool:
    """A restored league's nights may hold a name that it never entered. Only its bearer may take it again."""
    played = appearances(db)
    own_nights = {night for night, bot in played if bot in names}
    return any(night in own_nights and name_key(bot) == name_key(other) for night, bot in played)


def apply_renames(db: sqlite3.Connection, former: FormerNames) -> None:
    """Bring the database in step with the file of former names, which is the truth."""
    with transaction(db):
        for old in former.reserved:
            new = former.current(old)
            keys = (name_key(new), name_key(old))
            db.execute("UPDATE versions SET name = ? WHERE name = ?", (new, old))
            db.execute("UPDATE OR IGNORE entries SET name_key = ? WHERE name_key = ?", keys)
            db.execute("UPDATE OR IGNORE invites SET name = ?, name_key = ? WHERE name_key = ?", (new, *keys))
