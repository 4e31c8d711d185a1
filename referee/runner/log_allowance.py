"""Bounds what one bot's logs take of the disk in a night or a match."""

import hashlib
from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from referee.base.limits import KIB
from referee.base.units import format_size
from referee.table.game import PlayedGame

# In multiples of `[limits] output`. The rest is saved for forfeits, whose logs an author needs most.
FULL_LOGS, FULL_LOGS_WITH_FORFEITS = 100, 200
END_KEPT = KIB  # of each later log: far less than its replay takes


class LogAllowance:
    def __init__(self, used: Mapping[str, int] | None = None) -> None:
        """`used` is the size of each bot's logs so far."""
        self._used = Counter(used)

    def charge(self, game: PlayedGame) -> PlayedGame:
        """The game as it is to be kept: its replay has the digests of its logs as they are then."""
        header, result = game.replay.header, game.replay.result
        if result.usage is None:
            return game
        outputs, usage = list(game.outputs), list(result.usage)
        for seat, name in enumerate(header.names):
            limit = header.limits.output * (FULL_LOGS_WITH_FORFEITS if result.faults[seat] else FULL_LOGS)
            if len(outputs[seat]) > END_KEPT and self._used[name] + len(outputs[seat]) > limit:
                outputs[seat] = _cut(outputs[seat], limit, "night" if header.night else "match")
                usage[seat] = replace(usage[seat], output_sha256=hashlib.sha256(outputs[seat]).hexdigest())
            self._used[name] += len(outputs[seat])
        return PlayedGame(replace(game.replay, result=replace(result, usage=tuple(usage))), tuple(outputs))


def _cut(output: bytes, limit: int, event: str) -> bytes:
    notice = (
        f"[... only the end is kept: this bot's logs have reached {format_size(limit)}, "
        f"the limit for a {event}. Print less ...]\n"
    ).encode()
    return notice + output[len(notice) - END_KEPT :]
