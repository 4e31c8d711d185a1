"""The people behind the bots, whom nothing that is published may name."""

import secrets

from referee.base.errors import InputError
from referee.league.entrants.registry import Person, Registry
from referee.league.folder import League

_ADJECTIVES = (
    *("amber", "azure", "bold", "brisk", "calm", "copper", "eager", "golden", "keen", "lucky"),
    *("mellow", "nimble", "polar", "quiet", "rapid", "silver", "steady", "sunny", "swift", "velvet"),
)
_ANIMALS = (
    *("badger", "beaver", "bison", "condor", "falcon", "gecko", "heron", "ibex", "koala", "lemur"),
    *("lynx", "marmot", "narwhal", "ocelot", "osprey", "otter", "panda", "puffin", "tapir", "walrus"),
)


def read_roster(league: League) -> list[Person]:
    """In the order in which they were added."""
    with league.entrants.reading() as registry:
        return registry.people()


def made_up_name(registry: Registry) -> str:
    """A public name that is free. It is drawn at random, so it says nothing of its person."""
    while True:
        name = f"{secrets.choice(_ADJECTIVES)}-{secrets.choice(_ANIMALS)}-{10 + secrets.randbelow(90)}"
        if not registry.find(name):
            return name


def require_roster_kept(league: League) -> None:
    """Without it everyone would get a second public name, with no results."""
    with league.entrants.reading() as registry:
        if registry.has_lost_roster():
            raise InputError(
                f"The roster of {league.folder} is lost, so nothing says whose the bots are. Restore a "
                'backup, or run `referee roster` on a list with the public names in a column "bot".'
            )
