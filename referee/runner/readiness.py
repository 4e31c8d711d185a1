"""The check that a host makes before it runs anyone's bot."""

from collections.abc import Iterable
from pathlib import Path

from referee.base.errors import HostError, RefusalError
from referee.base.text import listed, quoted
from referee.bots.store import Store
from referee.replay.lines import Entrant
from referee.sandbox.doctor import require_protection
from referee.sandbox.isolation import Isolation, ensure_hidden
from referee.scoring.clock import Clock


def require_ready(store: Store, bots: Iterable[Entrant], isolation: Isolation, private: Path) -> None:
    """Raise unless each bot is whole and has its runtime, the sandbox holds, and `private` is hidden."""
    require_runnable(store, bots, isolation, private)
    require_protection(isolation, store.root)


def require_meterable(store: Store, bots: Iterable[Entrant], clock: Clock, entered: bool = False) -> None:
    """Raise RefusalError unless the clock can charge each of these bots. `entered` ones are a league's."""
    if clock.is_fuel and (native := {quoted(bot.name) for bot in bots if not store.get(bot.digest).module}):
        raise RefusalError(
            'Under [clock] meter = "fuel" only WebAssembly bots can play, and '
            f"{listed(sorted(native))} {'is' if len(native) == 1 else 'are'} not. "
            "Give a .wasm instead, as `referee new-bot --wasm` builds one"
            f"{', or withdraw an earlier entry' if entered else ''}."
        )


def require_runnable(store: Store, bots: Iterable[Entrant], isolation: Isolation, private: Path) -> None:
    """All of `require_ready` but the trial of the sandbox, which takes the time."""
    readable: set[Path] = set()
    for bot in bots:
        if not store.is_intact(bot.digest):
            state = "damaged" if store.has(bot.digest) else "missing"
            raise HostError(f"The stored copy of {bot.name} in {store.root} is {state}. Submit it again.")
        try:
            readable.update(store.program(bot.digest, isolation=isolation).readable)
        except HostError as error:
            raise HostError(f"{bot.name} cannot run on this host. {error}") from error
    if isolation.enabled:
        ensure_hidden(private, [path for path in readable if not path.is_relative_to(store.root)])
