"""Tokens with which entrants upload. Each stands for one bot's name, and only its hash is kept."""

import hashlib
import secrets
from dataclasses import dataclass
from enum import StrEnum

from referee.base.errors import InputError
from referee.base.text import quoted, suggestion
from referee.bots.names import name_key, valid_name
from referee.league.database import transaction
from referee.league.entries import find_entry
from referee.league.folder import League
from referee.league.former_names import FormerNames
from referee.league.spared import read_spared, write_spared
from referee.replay.writing import now

_OLD_TOKENS = "old-tokens.json"


@dataclass(frozen=True)
class Invite:
    name: str
    token_sha256: str
    issued: str


class TokenEnd(StrEnum):
    REPLACED = "replaced"  # what it sent stays in the queue
    REVOKED = "revoked"  # what it sent is refused


@dataclass(frozen=True)
class _OldToken:
    name: str
    end: TokenEnd


def invite(league: League, name: str) -> str:
    """A new token for the bot of this name, which need not have entered. Any earlier one stops working."""
    league.require_inside()
    former = FormerNames(league)
    if former.is_erased(name := former.current(valid_name(name))):
        raise InputError(f"The name {quoted(name)} is that of an entrant who has left. Choose another.")
    entry, token = find_entry(league, name), new_token()
    with league.locks.entries(), league.database() as db:
        if earlier := find_invite(league, name):
            _end(league, earlier, TokenEnd.REPLACED)
        db.execute(
            "INSERT OR REPLACE INTO invites VALUES (?, ?, ?, ?)",
            (name_key(name), entry.current.name if entry else name, hashed(token), now()),
        )
    return token


def new_token() -> str:
    # The prefix keeps a token from starting with a dash, which a command would take for a flag.
    return f"durak_{secrets.token_hex(20)}"


def readmit(league: League, *invites: Invite) -> None:
    """Each, unless it has ended, or its name has another or has left. The caller holds the entries lock."""
    former, ended = FormerNames(league), token_ends(league)
    taken = {name_key(each.name) for each in list_invites(league)}
    with league.database() as db, transaction(db):
        for invite in invites:
            key = name_key(name := former.current(invite.name))
            if not (invite.token_sha256 in ended or key in taken or former.is_erased(name)):
                row = (key, name, invite.token_sha256, invite.issued)
                db.execute("INSERT OR REPLACE INTO invites VALUES (?, ?, ?, ?)", row)
                taken.add(key)


def revoke(league: League, name: str) -> Invite:
    """Nothing that was sent under this name is entered from now on. The bot's entry stays."""
    league.require_inside()
    with league.locks.entries(), league.database() as db:
        if (revoked := find_invite(league, name)) is None:
            names = [each.name for each in list_invites(league)]
            raise InputError(
                f"{quoted(name)} has no token. {suggestion(name, names) if names else 'Nobody has.'}"
            )
        _end(league, revoked, TokenEnd.REVOKED)
        db.execute("DELETE FROM invites WHERE name_key = ?", (name_key(revoked.name),))
    return revoked


def list_invites(league: League) -> list[Invite]:
    return _working(league, "ORDER BY name_key")


def find_invite(league: League, name: str) -> Invite | None:
    key = name_key(FormerNames(league).current(name))
    return next(iter(_working(league, "WHERE name_key = ?", key)), None)


def holder_of(league: League, token: str) -> Invite | None:
    return next(iter(_working(league, "WHERE token_sha256 = ?", hashed(token))), None)


def _working(league: League, clause: str, *values: str) -> list[Invite]:
    """The file of old tokens has the last word, since the database may be an older copy."""
    ended = token_ends(league)
    with league.database() as db:
        rows = db.execute(f"SELECT name, token_sha256, issued FROM invites {clause}", values)
        return [Invite(**row) for row in rows if row["token_sha256"] not in ended]


def end_of(league: League, token_sha256: str) -> TokenEnd | None:
    return token_ends(league).get(token_sha256)


def token_ends(league: League) -> dict[str, TokenEnd]:
    """By each old token's hash."""
    return {token: old.end for token, old in _old_tokens(league).items()}


def forget_tokens(league: League, name: str) -> None:
    """Revoke them all, and keep no word of whose they were. The caller holds the entries lock."""
    if invite := find_invite(league, name):
        _end(league, invite, TokenEnd.REVOKED)
    with league.database() as db:
        db.execute("DELETE FROM invites WHERE name_key = ?", (name_key(name),))
    keys = set(map(name_key, FormerNames(league).all_of(name)))
    nameless = _OldToken("", TokenEnd.REVOKED)
    tokens = {
        token: nameless if name_key(old.name) in keys else old for token, old in _old_tokens(league).items()
    }
    write_spared(league, _OLD_TOKENS, tokens)


def _end(league: League, invite: Invite, end: TokenEnd) -> None:
    tokens = _old_tokens(league) | {invite.token_sha256: _OldToken(invite.name, end)}
    former = FormerNames(league)
    for token, old in tokens.items():
        if end is TokenEnd.REVOKED and name_key(former.current(old.name)) == name_key(invite.name):
            tokens[token] = _OldToken(old.name, end)
    write_spared(league, _OLD_TOKENS, tokens)


def _old_tokens(league: League) -> dict[str, _OldToken]:
    return read_spared(league, _OLD_TOKENS, dict[str, _OldToken]) or {}


def hashed(token: str) -> str:
    """A token is 160 random bits, so it needs neither salt nor a slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
