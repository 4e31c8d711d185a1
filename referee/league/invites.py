"""Tokens with which entrants upload. Each stands for one bot's name, and only its hash is kept."""

import hashlib
import secrets
from dataclasses import dataclass

from referee.base.errors import InputError
from referee.base.text import quoted, suggestion
from referee.bots.names import name_key, valid_name
from referee.league.entries import find_entry
from referee.league.folder import League
from referee.replay.writing import now

_SELECT = "SELECT name, token_sha256, issued FROM invites"


@dataclass(frozen=True)
class Invite:
    name: str
    token_sha256: str
    issued: str


def invite(league: League, name: str) -> str:
    """A new token for the bot of this name, which need not have entered. Any earlier one stops working."""
    entry = find_entry(league, name := valid_name(name))
    # The prefix keeps a token from starting with a dash, which a command would take for a flag.
    token = f"durak_{secrets.token_hex(20)}"
    with league.database() as db:
        db.execute(
            "INSERT OR REPLACE INTO invites VALUES (?, ?, ?, ?)",
            (name_key(name), entry.current.name if entry else name, _hashed(token), now()),
        )
    return token


def revoke(league: League, name: str) -> Invite:
    """The bot's entry stays."""
    revoked = find_invite(league, name)
    if revoked is None:
        names = [each.name for each in list_invites(league)]
        raise InputError(
            f"{quoted(name)} has no token. {suggestion(name, names) if names else 'Nobody has.'}"
        )
    with league.database() as db:
        db.execute("DELETE FROM invites WHERE name_key = ?", (name_key(name),))
    return revoked


def list_invites(league: League) -> list[Invite]:
    with league.database() as db:
        return [Invite(**row) for row in db.execute(f"{_SELECT} ORDER BY name_key")]


def find_invite(league: League, name: str) -> Invite | None:
    with league.database() as db:
        row = db.execute(f"{_SELECT} WHERE name_key = ?", (name_key(name),)).fetchone()
    return Invite(**row) if row else None


def holder_of(league: League, token: str) -> Invite | None:
    with league.database() as db:
        row = db.execute(f"{_SELECT} WHERE token_sha256 = ?", (_hashed(token),)).fetchone()
    return Invite(**row) if row else None


def _hashed(token: str) -> str:
    """A token is 160 random bits, so it needs neither salt nor a slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
