"""Tokens for the server: each entrant's, with which they upload, and the organiser's."""

import hashlib
import hmac
import secrets
from pathlib import Path

from referee.base.errors import InputError
from referee.base.files import read_bytes, sync, write_atomically
from referee.base.limits import KIB
from referee.base.text import quoted, suggestion
from referee.bots.names import valid_name
from referee.league.entrants.registry import Invite, Registry, Token
from referee.league.league import League
from referee.records.lines import now


def invite(league: League, name: str) -> str:
    """A new token for the bot of this name, which need not have entered. Any earlier one stops working."""
    league.require_inside()
    with league.entrants.changing() as registry:
        if (entrant := registry.find_or_add(valid_name(name))).is_erased:
            raise InputError(
                f"The name {quoted(entrant.name)} is that of an entrant who has left. Choose another."
            )
        return issue_token(registry, entrant.id)


def issue_token(registry: Registry, entrant: str) -> str:
    # The prefix keeps a token from starting with a dash, which a command would take for a flag.
    token = f"durak_{secrets.token_hex(20)}"
    registry.add_token(entrant, hashed(token), now())
    return token


def revoke(league: League, name: str) -> Invite:
    """Nothing that was sent under this name is entered from now on. The bot's entry stays."""
    league.require_inside()
    with league.entrants.changing() as registry:
        if (token := _working(registry, name)) is None:
            names = [each.name for each in list_invites(league)]
            raise InputError(
                f"{quoted(name)} has no token. {suggestion(name, names) if names else 'Nobody has.'}"
            )
        registry.revoke_tokens(token.holder)
    return token.invite


def list_invites(league: League) -> list[Invite]:
    """Those that work, by name."""
    with league.entrants.reading() as registry:
        return [token.invite for token in registry.tokens() if not token.end]


def find_invite(league: League, name: str) -> Invite | None:
    with league.entrants.reading() as registry:
        return token.invite if (token := _working(registry, name)) else None


def look_up(league: League, token: str) -> Token | None:
    """Whether or not it has ended."""
    with league.entrants.reading() as registry:
        return registry.token(hashed(token))


def _working(registry: Registry, name: str) -> Token | None:
    return registry.working_token(entrant.id) if (entrant := registry.find(name)) else None


def hashed(token: str) -> str:
    """A token is 160 random bits, so it needs neither salt nor a slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def invite_organiser(league: League) -> str:
    """A new token, with which to run the league over HTTP. Any earlier one stops working."""
    league.require_inside()
    with league.locks.entries():
        _keep_organisers(league, token := _new_organisers_token())
    return token


def organiser_link(league: League, page: str) -> Path | None:
    """Write the link to `page` with the organiser's token, and return its file. Without a token, make one.

    None if the token came from `invite_organiser`, and so is known only to its holder.
    """
    path = league.private_folder / "organiser-link.txt"
    with league.locks.entries():
        token = (
            read_bytes(path, KIB).decode(errors="replace").strip().partition("#")[2] if path.exists() else ""
        )
        if not _organisers_file(league).exists():
            token = _new_organisers_token()
        elif not is_organiser(league, token):
            path.unlink(missing_ok=True)
            return None
        write_atomically(path, f"{page}#{token}\n".encode(), private=True)  # first, or a stop could lose it
        _keep_organisers(league, token)
    return path


def _new_organisers_token() -> str:
    return f"organiser_{secrets.token_hex(20)}"


def _keep_organisers(league: League, token: str) -> None:
    write_atomically(_organisers_file(league), f"{hashed(token)}\n".encode(), private=True)


def revoke_organiser(league: League) -> None:
    league.require_inside()
    try:
        _organisers_file(league).unlink()
    except FileNotFoundError:
        raise InputError("The organiser has no token.") from None
    sync(league.private_folder)


def is_organiser(league: League, token: str) -> bool:
    path = _organisers_file(league)
    return path.exists() and hmac.compare_digest(read_bytes(path, KIB).strip(), hashed(token).encode())


def _organisers_file(league: League) -> Path:
    return league.private_folder / "organiser-token.sha256"
