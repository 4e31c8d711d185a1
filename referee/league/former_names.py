"""Names that signed nights may hold, and that no entrant has any more. Nobody else is ever given one."""

import os
from collections.abc import Iterable, Sequence

from msgspec import Struct

from referee.base.errors import InputError
from referee.base.files import read_bytes, write_atomically
from referee.base.limits import MIB
from referee.bots.names import name_key
from referee.league.folder import League
from referee.replay.codec import decode, encode_line


class _Stored(Struct, frozen=True):
    format: int = 1
    renamed: dict[str, str] = {}  # each former name, with today's
    erased: tuple[str, ...] = ()


class FormerNames:
    """The caller holds the entries lock for whatever writes."""

    def __init__(self, league: League) -> None:
        self._path = path = league.private_folder / "former-names.json"
        try:
            # Whoever may not enter the private folder can still read the results.
            self._take(decode(read_bytes(path, 16 * MIB), _Stored) if os.path.exists(path) else _Stored())
        except ValueError as error:
            raise InputError(f"{path} is damaged ({error}). Put it back from a backup.") from error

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
        former = (old for old, new in self._stored.renamed.items() if name_key(new) == name_key(current))
        return list(dict.fromkeys((current, *former)))

    def among(self, names: Iterable[str], name: str) -> str:
        """This entrant as one night's `names` have it, or else `name`."""
        own = set(self.all_of(name))
        return next((each for each in names if each in own), name)

    def are_one(self, name: str, other: str) -> bool:
        return name_key(self.current(name)) == name_key(self.current(other))

    def is_erased(self, name: str) -> bool:
        return name_key(self.current(name)) in map(name_key, self._stored.erased)

    def add_rename(self, old: str, new: str) -> None:
        renamed = self._stored.renamed | dict.fromkeys(self.all_of(old), new)
        self._save(_Stored(1, renamed, self._stored.erased))

    def add_erasure(self, name: str, published: Sequence[str]) -> None:
        """Only the names that nights have `published` are remembered. The entrant keeps the last of them."""
        names, erased = self.all_of(name), {*self._stored.erased, *published[-1:]}
        renamed = {old: new for old, new in self._stored.renamed.items() if old not in names}
        renamed |= {old: published[-1] for old in published if old != published[-1]}
        self._save(_Stored(1, renamed, tuple(sorted(erased))))

    def _save(self, stored: _Stored) -> None:
        write_atomically(self._path, encode_line(stored), private=True)
        self._take(stored)

    def _take(self, stored: _Stored) -> None:
        if stored.format != 1:
            raise InputError(f"{self._path} was written by a newer durak-referee. Upgrade this one.")
        self._stored = stored
        self._current: dict[str, str] = {}
        self._by_key = {name_key(old): new for old, new in stored.renamed.items()}
