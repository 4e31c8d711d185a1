"""Counts one game's fuel, which is also the bot's clock."""

from wasmtime import Store


class OutOfFuelError(Exception):
    pass


class Tank:
    """The store holds one unit more than the bot may use, so that an empty store means too much."""

    def __init__(self, store: Store, fuel_per_second: int) -> None:
        self._store = store
        self._rate = fuel_per_second
        self._limit = -1

    @property
    def used(self) -> int:
        return self._limit + 1 - self._store.get_fuel()

    @property
    def elapsed_ns(self) -> int:
        return self.used * 10**9 // self._rate

    def allow(self, limit: int) -> None:
        """Let it go on until it has used `limit` in all."""
        self._store.set_fuel(limit + 1 - self.used)
        self._limit = limit

    def burn(self, fuel: int) -> None:
        left = max(self._store.get_fuel() - fuel, 0)
        self._store.set_fuel(left)
        if not left:
            raise OutOfFuelError

    def sleep(self, nanoseconds: int) -> None:
        self.burn(-(-nanoseconds * self._rate // 10**9))
