"""The check that a host makes before it runs anyone's bot."""

from collections.abc import Iterable
from pathlib import Path

from referee.base.errors import HostError
from referee.bots.store import Store
from referee.replay.lines import Entrant
from referee.sandbox.doctor import require_protection
from referee.sandbox.isolation import Isolation, ensure_hidden


def require_ready(store: Store, bots: Iterable[Entrant], isolation: Isolation, private: Path) -> None:
    """Raise unless each bot is whole and has its runtime, the sandbox holds, and `private` is hidden."""
    readable: set[Path] = set()
    for bot in bots:
        if not store.is_intact(bot.digest):
            raise HostError(f"The stored copy of {bot.name} in {store.root} is damaged. Submit it again.")
        try:
            readable.update(store.program(bot.digest).readable)
        except HostError as error:
            raise HostError(f"{bot.name} cannot run on this host. {error}") from error
    if isolation.enabled:
        ensure_hidden(private, [path for path in readable if not path.is_relative_to(store.root)])
        require_protection(isolation)
