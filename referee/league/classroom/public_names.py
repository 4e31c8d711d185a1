"""Gives people names to play under. One that is made up is drawn at random, so it says nothing of them."""

import itertools
import secrets
from collections.abc import Iterable

from referee.bots.names import MAX_NAME_LENGTH, name_from_file, name_key
from referee.league.entries import list_entries
from referee.league.folder import League
from referee.league.former_names import FormerNames
from referee.league.invites import list_invites

_ADJECTIVES = (
    *("amber", "azure", "bold", "brisk", "calm", "copper", "eager", "golden", "keen", "lucky"),
    *("mellow", "nimble", "polar", "quiet", "rapid", "silver", "steady", "sunny", "swift", "velvet"),
)
_ANIMALS = (
    *("badger", "beaver", "bison", "condor", "falcon", "gecko", "heron", "ibex", "koala", "lemur"),
    *("lynx", "marmot", "narwhal", "ocelot", "osprey", "otter", "panda", "puffin", "tapir", "walrus"),
)


class PublicNames:
    def __init__(self, league: League, on_roster: Iterable[str]) -> None:
        entered = (entry.current.name for entry in list_entries(league))
        invited = (invite.name for invite in list_invites(league))
        self._taken = set(map(name_key, (*on_roster, *entered, *invited, *FormerNames(league).reserved)))

    def is_taken(self, name: str) -> bool:
        return name_key(name) in self._taken

    def made_up(self) -> str:
        return self._first_free(
            f"{secrets.choice(_ADJECTIVES)}-{secrets.choice(_ANIMALS)}-{10 + secrets.randbelow(90)}"
            for _ in itertools.count()
        )

    def after(self, real_name: str) -> str:
        name = name_from_file(real_name[: MAX_NAME_LENGTH - len(" (9999)")])
        return self._first_free(itertools.chain([name], (f"{name} ({n})" for n in itertools.count(2))))

    def _first_free(self, names: Iterable[str]) -> str:
        name = next(itertools.filterfalse(self.is_taken, names))
        self._taken.add(name_key(name))
        return name
