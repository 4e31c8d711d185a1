"""Derives every seed of a night from its secret. docs/specification/formats.md specifies it.

Each seed is an HMAC with its own label, so knowing one tells nothing about another.
"""

import hashlib
import hmac
from collections.abc import Iterable
from dataclasses import dataclass

from referee.durak import Rules, State, cut_for_dealer, deal, shuffled_deck
from referee.scoring.match_schedule import deal_of
from referee.scoring.series import Pairing


@dataclass(frozen=True)
class Seeds:
    """The seeds of one game, in hex."""

    deal: str
    cut: str | None  # only for a game that begins with a cut
    bots: tuple[str, ...]

    def cut_dealer(self) -> int:
        assert self.cut is not None
        return cut_for_dealer(bytes.fromhex(self.cut), len(self.bots))

    def dealt(self, rules: Rules, dealer: int) -> State:
        return deal(shuffled_deck(bytes.fromhex(self.deal)), dealer, rules, first_game=self.cut is not None)


def secret_from_text(text: str) -> bytes:
    """The secret behind `--seed`, which anyone can guess."""
    return hashlib.sha256(text.encode(errors="surrogateescape")).digest()


def commitment_to(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def night_key(secret: bytes, digests: Iterable[str] | None, randomness: str | None = None) -> bytes:
    """Binds the deals to all the entrants, and to a beacon's round, so that the secret does not fix them.

    An exam gives no `digests`, since nobody's mark may depend on who else is entered.
    """
    key = secret if digests is None else _derive(secret, "night", *sorted(digests))
    return _derive(key, "beacon", randomness) if randomness else key


def series_seeds(key: bytes, pairing: Pairing, game: int, seats: int = 2) -> Seeds:
    if pairing.games:
        return match_seeds(key, deal_of(game, len(pairing.bots)), seats)
    place: tuple[str | int, ...] = (pairing.stage, pairing.round, pairing.leg, *pairing.bots, game)
    return _seeds(key, place, seats, with_cut=game == 1)


def match_seeds(secret: bytes, deal: int, seats: int = 2) -> Seeds:
    """Independent of the bots, so that two versions of one can be tried on the same deals."""
    return _seeds(secret, ("match", deal), seats, with_cut=True)


def request_seed(bot_seed: bytes, move_number: int) -> int:
    """The random number that a bot gets with one request."""
    return int.from_bytes(hashlib.sha256(bot_seed + move_number.to_bytes(4)).digest()[:8])


def _seeds(key: bytes, place: tuple[str | int, ...], seats: int, *, with_cut: bool) -> Seeds:
    labels = ("deal", "cut", *(f"bot {seat}" for seat in range(seats)))
    deck, cut, *bots = (_derive(key, label, *place).hex() for label in labels)
    return Seeds(deck, cut if with_cut else None, tuple(bots))


def _derive(key: bytes, *parts: str | int) -> bytes:
    # No name holds a line break, so the parts cannot run into each other.
    return hmac.digest(key, "\n".join(map(str, parts)).encode(), "sha256")
