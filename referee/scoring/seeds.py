"""Derives every seed of a night from its secret. docs/formats.md specifies it.

Each seed is an HMAC with its own label, so knowing one tells nothing about another.
"""

import hashlib
import hmac
from collections.abc import Iterable
from dataclasses import dataclass

from referee.scoring.series import Pairing


@dataclass(frozen=True)
class Seeds:
    """The seeds of one game, in hex."""

    deal: str
    cut: str | None  # only for a game that begins with a cut
    bots: tuple[str, str]


def secret_from_text(text: str) -> bytes:
    """The secret behind `--seed`, which anyone can guess."""
    return hashlib.sha256(text.encode(errors="surrogateescape")).digest()


def commitment_to(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def night_key(secret: bytes, digests: Iterable[str]) -> bytes:
    """Binds the deals to all the entrants, so that the secret alone does not fix them."""
    return _derive(secret, "night", *sorted(digests))


def series_seeds(key: bytes, pairing: Pairing, game: int) -> Seeds:
    place = (pairing.stage, pairing.round, pairing.leg, *pairing.bots, game)
    return _seeds(key, place, with_cut=game == 1)


def match_seeds(secret: bytes, deal: int) -> Seeds:
    """Independent of the bots, so that two versions of one can be tried on the same deals."""
    return _seeds(secret, ("match", deal), with_cut=True)


def request_seed(bot_seed: bytes, move_number: int) -> int:
    """The random number that a bot gets with one request."""
    return int.from_bytes(hashlib.sha256(bot_seed + move_number.to_bytes(4)).digest()[:8])


def _seeds(key: bytes, place: tuple[str | int, ...], *, with_cut: bool) -> Seeds:
    deal, cut, first, second = (
        _derive(key, label, *place).hex() for label in ("deal", "cut", "bot 0", "bot 1")
    )
    return Seeds(deal, cut if with_cut else None, (first, second))


def _derive(key: bytes, *parts: str | int) -> bytes:
    # No name holds a line break, so the parts cannot run into each other.
    return hmac.digest(key, "\n".join(map(str, parts)).encode(), "sha256")
