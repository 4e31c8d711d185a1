"""The settings that change the game. docs/reference/rules.md has the game itself."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Any

from referee.base.since import Format2
from referee.durak.card import DECK, Card, Suit
from referee.durak.seating import side_count

HAND_SIZE = 6
MAX_PLAYERS = 5
STALEMATE_BOUTS = 50
"""A game ends after so many taken bouts in a row in which no card was drawn."""


class Beats(StrEnum):
    SUIT_OR_TRUMP = "suit-or-trump"
    ANY_HIGHER = "any-higher"
    ANY_CARD = "any-card"


class Ending(StrEnum):
    FIRST_OUT = "first-out"
    DRAW = "draw"


class Preset(StrEnum):
    CLASSIC = "classic"
    PODKIDNOY = "podkidnoy"
    PEREVODNOY = "perevodnoy"


_PODKIDNOY = {"ending": Ending.DRAW, "attack_limit": 6, "pile_on": True}
_PRESETS: dict[Preset, dict[str, Any]] = {
    Preset.CLASSIC: {},
    Preset.PODKIDNOY: _PODKIDNOY,
    Preset.PEREVODNOY: _PODKIDNOY | {"transfer": True},
}
PRESET_KEYS = frozenset(key for settings in _PRESETS.values() for key in settings)


def flag(name: str, value: object) -> bool:
    """Python would take any text for true, even "false"."""
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False, and not {value!r}")
    return bool(value)


def _whole(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or value not in range(least, most + 1):
        kind = "" if type(value) is int else f", as a whole number, and not {value!r}"
        raise ValueError(f"{name} must be from {least} to {most}{kind}")
    return int(value)


@dataclass(frozen=True)
class Rules:
    beats: Beats = Beats.SUIT_OR_TRUMP
    ending: Ending = Ending.FIRST_OUT
    attack_limit: int | None = None
    pile_on: bool = False
    players: Format2[int] = 2
    teams: Format2[bool] = False
    transfer: Format2[bool] = False

    def __post_init__(self) -> None:
        # So that `Rules(ending="draw")` means what it says.
        object.__setattr__(self, "beats", Beats(self.beats))
        object.__setattr__(self, "ending", Ending(self.ending))
        for name in ("pile_on", "teams", "transfer"):
            object.__setattr__(self, name, flag(name, getattr(self, name)))
        object.__setattr__(self, "players", _whole("players", self.players, 2, MAX_PLAYERS))
        if self.attack_limit is not None:
            object.__setattr__(self, "attack_limit", _whole("attack_limit", self.attack_limit, 1, len(DECK)))
        if self.teams and self.players != 4:
            raise ValueError("teams need players = 4")
        if self.teams and self.transfer:
            raise ValueError("teams cannot be played with transfer, which perevodnoy has")

    @staticmethod
    def preset(name: str = Preset.CLASSIC, **settings: Any) -> "Rules":
        """`Rules.preset("perevodnoy", players=4)`. A setting that is given wins over the preset's."""
        players: dict[str, Any] = {"players": 4} if settings.get("teams") else {}
        return Rules(**_PRESETS[Preset(name)] | players | settings)

    @property
    def sides(self) -> int:
        """How many entrants a table seats. In teams, each has two seats."""
        return side_count(self.players, self.teams)

    def side_of(self, seat: int) -> int:
        return seat % self.sides

    def seats_of(self, side: int) -> range:
        return range(side, self.players, self.sides)


def beats(defence: Card, attack: Card, trump: Suit, reading: Beats = Beats.SUIT_OR_TRUMP) -> bool:
    if type(reading) is not Beats:
        reading = Beats(reading)
    if reading is Beats.ANY_CARD:
        return True
    if (defence.suit == trump) != (attack.suit == trump):
        return defence.suit == trump
    return defence.rank > attack.rank and (defence.suit == attack.suit or reading is Beats.ANY_HIGHER)


@cache
def cards_that_beat(attack: Card, trump: Suit, reading: Beats) -> frozenset[Card]:
    return frozenset(card for card in DECK if beats(card, attack, trump, reading))
