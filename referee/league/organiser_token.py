"""The token that lets its holder answer disputes over HTTP. Only its hash is kept, in private/."""

import hmac
import secrets
from pathlib import Path

from referee.base.errors import InputError
from referee.base.files import read_bytes, sync, write_atomically
from referee.base.limits import KIB
from referee.league.folder import League
from referee.league.invites import hashed


def invite_organiser(league: League) -> str:
    """A new token. Any earlier one stops working."""
    league.require_inside()
    token = f"organiser_{secrets.token_hex(20)}"
    with league.locks.entries():
        write_atomically(_file(league), f"{hashed(token)}\n".encode(), private=True)
    return token


def revoke_organiser(league: League) -> None:
    league.require_inside()
    try:
        _file(league).unlink()
    except FileNotFoundError:
        raise InputError("The organiser has no token.") from None
    sync(league.private_folder)


def is_organiser(league: League, token: str) -> bool:
    path = _file(league)
    return path.exists() and hmac.compare_digest(read_bytes(path, KIB).strip(), hashed(token).encode())


def _file(league: League) -> Path:
    return league.private_folder / "organiser-token.sha256"
