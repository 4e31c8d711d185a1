"""Names that signed nights may hold, and that no entrant has any more. Nobody else is ever given one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from referee.base.errors import InputError
from referee.bots.names import name_key
from referee.league.folder import League
from referee.league.spared import read_spared, write_spared

_FILE = "former-names.json"


class _Stored(Struct, frozen=True):
    format: int = 1
    renamed: dict[str, str] = {}  # each former name, with today's
    erased: tuple[str, ...] = ()


class FormerNames:
    """The caller holds the entries lock for whatever writes."""

    def __init__(self, league: League) -> None:
        self._league = league
        self._take(read_spared(league, _FILE, _Stored) or _Stored())

    @property
    def reserved(self) -> list[str]:
        return [*self._stored.renamed, *self._stored.erased]

    def current(self, name: str) -> str:
        if name not in self._current:  # a season asks about each name many times
            self._current[name] = self._by_key.get(name_key(name), name)
        return self._current[name]

    def all_of(self, name: str) -> list[str]:
        """Every name of this entrant, today's first."""
        current = self.current(name)
        return list(dict.fromkeys((current, *self._former.get(name_key(current), ()))))

    def among(self, names: Iterable[str], name: str) -> str:
        """This entrant as one night's `names` have it, or else `name`."""
        own = set(self.all_of(name))
        return next((each for each in names if each in own), name)

    def are_one(self, name: str, other: str) -> bool:
        return name_key(self.current(name)) == name_key(self.current(other))

    def is_erased(self, name: str) -> bool:
        return name_key(self.current(name)) in self._erased

    def add_renames(self, new_names: Mapping[str, str]) -> None:
        renamed = self._stored.renamed | {
            each: new for old, new in new_names.items() for each in self.all_of(old)
        }
        self._save(_Stored(1, renamed, self._stored.erased))

    def add_erasure(self, name: str, published: Sequence[str]) -> None:
        """Only the names that nights have `published` are remembered. The entrant keeps the last of them."""
        names, erased = self.all_of(name), {*self._stored.erased, *published[-1:]}
        renamed = {old: new for old, new in self._stored.renamed.items() if old not in names}
        renamed |= {old: published[-1] for old in published if old != published[-1]}
        self._save(_Stored(1, renamed, tuple(sorted(erased))))

    def _save(self, stored: _Stored) -> None:
        write_spared(self._league, _FILE, stored)
        self._take(stored)

    def _take(self, stored: _Stored) -> None:
        if stored.format != 1:
            path = self._league.private_folder / _FILE
            raise InputError(f"{path} was written by a newer durak-referee. Upgrade this one.")
        self._stored = stored
        self._current: dict[str, str] = {}
        self._by_key = {name_key(old): new for old, new in stored.renamed.items()}
        self._erased = set(map(name_key, stored.erased))
        self._former = defaultdict[str, list[str]](list)
        for old, new in stored.renamed.items():
            self._former[name_key(new)].append(old)
