"""Tokens with which entrants upload. Each stands for one bot's name, and only its hash is kept."""

import hashlib
import secrets
from dataclasses import dataclass
from enum import StrEnum

from referee.base.errors import InputError
from referee.base.files import read_bytes, write_atomically
from referee.base.limits import MIB
from referee.base.text import quoted, suggestion
from referee.bots.names import name_key, valid_name
from referee.league.entries import find_entry
from referee.league.folder import League
from referee.league.former_names import FormerNames
from referee.replay.codec import decode, encode_line
from referee.replay.writing import now

_SELECT = "SELECT name, token_sha256, issued FROM invites"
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
    give_token(league, name, token := new_token())
    return token


def new_token() -> str:
    # The prefix keeps a token from starting with a dash, which a command would take for a flag.
    return f"durak_{secrets.token_hex(20)}"


def give_token(league: League, name: str, token: str) -> None:
    league.require_inside()
    former = FormerNames(league)
    if former.is_erased(name := former.current(valid_name(name))):
        raise InputError(f"The name {quoted(name)} is that of an entrant who has left. Choose another.")
    entry = find_entry(league, name)
    with league.locks.entries(), league.database() as db:
        if earlier := find_invite(league, name):
            _end(league, earlier, TokenEnd.REPLACED)
        db.execute(
            "INSERT OR REPLACE INTO invites VALUES (?, ?, ?, ?)",
            (name_key(name), entry.current.name if entry else name, hashed(token), now()),
        )


def readmit(league: League, invite: Invite) -> None:
    """Unless the token has ended, or its name has another. The caller holds the entries lock."""
    if not end_of(league, invite.token_sha256):
        name = FormerNames(league).current(invite.name)
        with league.database() as db:
            row = (name_key(name), name, invite.token_sha256, invite.issued)
            db.execute("INSERT OR IGNORE INTO invites VALUES (?, ?, ?, ?)", row)


def revoke(league: League, name: str) -> Invite:
    """Nothing that was sent under this name is entered from now on. The bot's entry stays."""
    league.require_inside()
    revoked = find_invite(league, name)
    if revoked is None:
        names = [each.name for each in list_invites(league)]
        raise InputError(
            f"{quoted(name)} has no token. {suggestion(name, names) if names else 'Nobody has.'}"
        )
    with league.locks.entries(), league.database() as db:
        _end(league, revoked, TokenEnd.REVOKED)
        db.execute("DELETE FROM invites WHERE name_key = ?", (name_key(revoked.name),))
    return revoked


def list_invites(league: League) -> list[Invite]:
    with league.database() as db:
        return [Invite(**row) for row in db.execute(f"{_SELECT} ORDER BY name_key")]


def find_invite(league: League, name: str) -> Invite | None:
    key = name_key(FormerNames(league).current(name))
    with league.database() as db:
        row = db.execute(f"{_SELECT} WHERE name_key = ?", (key,)).fetchone()
    return Invite(**row) if row else None


def holder_of(league: League, token: str) -> Invite | None:
    with league.database() as db:
        row = db.execute(f"{_SELECT} WHERE token_sha256 = ?", (hashed(token),)).fetchone()
    return Invite(**row) if row else None


def end_of(league: League, token_sha256: str) -> TokenEnd | None:
    old = _old_tokens(league).get(token_sha256)
    return old.end if old else None


def forget_tokens(league: League, name: str) -> None:
    """Revoke them all, and keep no word of whose they were. The caller holds the entries lock."""
    if invite := find_invite(league, name):
        _end(league, invite, TokenEnd.REVOKED)
        with league.database() as db:
            db.execute("DELETE FROM invites WHERE name_key = ?", (name_key(invite.name),))
    keys = set(map(name_key, FormerNames(league).all_of(name)))
    nameless = _OldToken("", TokenEnd.REVOKED)
    tokens = {
        token: nameless if name_key(old.name) in keys else old for token, old in _old_tokens(league).items()
    }
    write_atomically(league.private_folder / _OLD_TOKENS, encode_line(tokens), private=True)


def _end(league: League, invite: Invite, end: TokenEnd) -> None:
    tokens = _old_tokens(league) | {invite.token_sha256: _OldToken(invite.name, end)}
    former = FormerNames(league)
    for token, old in tokens.items():
        if end is TokenEnd.REVOKED and name_key(former.current(old.name)) == name_key(invite.name):
            tokens[token] = _OldToken(old.name, end)
    write_atomically(league.private_folder / _OLD_TOKENS, encode_line(tokens), private=True)


def _old_tokens(league: League) -> dict[str, _OldToken]:
    path = league.private_folder / _OLD_TOKENS
    try:
        return decode(read_bytes(path, 16 * MIB), dict[str, _OldToken]) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or delete it.") from error


def hashed(token: str) -> str:
    """A token is 160 random bits, so it needs neither salt nor a slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
