"""Finds the bots of a match, and keeps them between matches, so that each is fetched and built once."""

import os
import re
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from referee.base.errors import InputError
from referee.base.text import quoted, suggestion
from referee.bots.names import name_from_file, name_key
from referee.bots.starters import NoSuchBotError, find_bot
from referee.bots.store import Entered, Store, with_arguments
from referee.records.layout import BOTS
from referee.records.lines import Entrant
from referee.runner.venue import Venue

_ENTRANT_PREFIX = "league:"
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\]):[0-9]{1,5}")
_ALWAYS_KEPT = 20
_SECONDS_KEPT = 7 * 24 * 60 * 60  # longer than any match that may still be using it


@contextmanager
def kept_store(runtimes: tuple[str, ...] = ()) -> Iterator[Store]:
    """In the user's cache, or where there can be none, for this once."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "durak-referee")
    folder = Path(os.environ.get("REFEREE_CACHE") or usual, BOTS)
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        with TemporaryDirectory(prefix="referee-bots-") as scratch:
            yield Store(Path(scratch), runtimes)
        return
    store = Store(folder, runtimes)
    yield store
    with suppress(FileNotFoundError):  # another match is clearing up
        uses = sorted(
            ((home.stat().st_mtime, home.name) for home in folder.glob("[0-9a-f]" * 64)), reverse=True
        )
        for used, digest in uses[_ALWAYS_KEPT:]:
            if time.time() - used > _SECONDS_KEPT:
                store.discard(digest)


def address_in(bot: str) -> str | None:
    """The gRPC address of a bot that its author has started: `unix:PATH`, a socket, or `localhost:PORT`."""
    if bot.startswith("unix:") or _LOOPBACK.fullmatch(bot):
        return bot
    return f"unix:{os.path.abspath(bot)}" if os.path.exists(bot) and Path(bot).is_socket() else None


def contestant(text: str, store: Store, entered: Entered | None, venue: Venue) -> Entrant:
    """`text` is a path, a sample's name or an entrant's, and may go on with arguments: `mybot --depth 3`."""
    found, arguments = _find_with_arguments(text, entered)
    if any("\ud800" <= char <= "\udfff" for char in "".join(arguments)):  # Python's stand-ins for such bytes
        raise InputError(f"The arguments in {quoted(text, 200)} are not UTF-8, so they cannot be recorded.")
    if isinstance(found, Path):
        bot = venue.take_in(store, found).entrant
    else:
        assert entered
        bot = found
        if not store.has(bot.digest):
            store.unpack(bot.digest, entered.store.pack(bot.digest))
    os.utime(store.root / bot.digest)
    if arguments:
        bot = Entrant(
            name_from_file(" ".join([bot.name, *arguments])), with_arguments(store, bot.digest, arguments)
        )
        os.utime(store.root / bot.digest)
    return bot


def _find_with_arguments(text: str, entered: Entered | None) -> tuple[Path | Entrant, list[str]]:
    """A path or a name may hold spaces, so the bot is the longest beginning of `text` that names one."""
    with suppress(InputError):
        return _find(text, entered), []
    try:
        words = shlex.split(text)
    except ValueError:  # a quote that is not closed, or an apostrophe in a name
        if " -" in text:
            raise InputError(f"{quoted(text, 200)} has a quote that is not closed.") from None
        words = []
    first_flag = next((index for index, word in enumerate(words) if index and word.startswith("-")), None)
    for length in range(first_flag or len(words) - 1, 0, -1):
        with suppress(InputError):
            return _find(" ".join(words[:length]), entered), words[length:]
    return _find(" ".join(words[:first_flag]) if first_flag else text, entered), []  # raises, with advice


def _find(text: str, entered: Entered | None) -> Path | Entrant:
    """A path or a sample comes before an entrant, unless the name is written `league:NAME`."""
    name = text.removeprefix(_ENTRANT_PREFIX)
    by_key = {name_key(known): bot for known, bot in (entered.bots if entered else {}).items()}
    try:
        return find_bot(text)
    except NoSuchBotError as error:
        if bot := by_key.get(name_key(name)):
            return bot
        advice = suggestion(name, list(dict.fromkeys(bot.name for bot in by_key.values())))
        if name != text and not by_key:
            problem = f"{quoted(text)} needs a league with entrants. Name one with --league."
        elif name != text:
            problem = f"The league has no entrant {quoted(name)}. {advice}"
        elif by_key and advice != error.advice:
            problem = f"{error} Nor has the league an entrant {quoted(name)}. {advice}"
        else:
            raise
        raise InputError(problem) from None
