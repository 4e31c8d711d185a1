"""Tells which names are one entrant's. Signed nights keep the names that they were played under."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from referee.bots.names import name_key


class Names:
    """The registry's at one moment. A name that it does not know stands for itself."""

    def __init__(self, renamed: Mapping[str, str] = {}, erased: Iterable[str] = ()) -> None:
        """`renamed` has each former name, with today's."""
        self.renamed = renamed
        self._current: dict[str, str] = {}
        self._by_key = {name_key(name): new for old, new in renamed.items() for name in (old, new)}
        self._erased = set(map(name_key, erased))
        self._former = defaultdict[str, list[str]](list)
        for old, new in renamed.items():
            self._former[new].append(old)

    def current(self, name: str) -> str:
        if name not in self._current:  # a season asks about each name many times
            self._current[name] = self._by_key.get(name_key(name), name)
        return self._current[name]

    def all_of(self, name: str) -> list[str]:
        """Every name of this entrant, today's first."""
        current = self.current(name)
        return [current, *self._former.get(current, ())]

    def are_one(self, name: str, other: str) -> bool:
        return name_key(self.current(name)) == name_key(self.current(other))

    def among(self, names: Iterable[str], name: str) -> str:
        """This entrant as one night's `names` have it, or else `name`."""
        return next((each for each in names if self.are_one(each, name)), name)

    def is_erased(self, name: str) -> bool:
        return name_key(self.current(name)) in self._erased
