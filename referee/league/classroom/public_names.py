"""Gives people names to play under. One that is made up is drawn at random, so it says nothing of them."""

import secrets
from collections.abc import Iterable

from referee.bots.names import name_key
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
        while True:
            name = f"{secrets.choice(_ADJECTIVES)}-{secrets.choice(_ANIMALS)}-{10 + secrets.randbelow(90)}"
            if not self.is_taken(name):
                self._taken.add(name_key(name))
                return name
