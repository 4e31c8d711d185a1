"""Finds the bots of a match, and keeps them between matches, so that each is fetched and built once."""

import fcntl
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from referee.base.errors import InputError
from referee.base.files import users_cache
from referee.base.folder_lock import holding
from referee.base.text import listed, quoted, suggestion
from referee.bots.names import name_from_file, name_key
from referee.bots.starters import NoSuchBotError, find_bot, sample_path
from referee.bots.store import Entered, Store, with_arguments
from referee.records.layout import BOTS
from referee.records.lines import Entrant
from referee.runner.venue import Venue

_ENTRANT_PREFIX = "league:"
_WITH_VERSION = re.compile(r"(.*\S)@([^\s@]*)")
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\]):[0-9]{1,5}")
_BOTS_KEPT = 50


class Contestant(Struct, frozen=True):
    bot: Entrant
    entry: str | None = None  # the digest, without `arguments`, by which a league keeps it
    arguments: tuple[str, ...] = ()


class _UnknownError(InputError):
    """A shorter beginning of the text may still name a bot."""


@contextmanager
def kept_store(runtimes: tuple[str, ...] = ()) -> Iterator[Store]:
    """In the user's cache, or where there can be none, for this once. A match holds the bots that it uses."""
    folder = users_cache() / BOTS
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
        for _, digest in uses[_BOTS_KEPT:]:
            with suppress(BlockingIOError), holding(folder / digest, fcntl.LOCK_EX | fcntl.LOCK_NB):
                store.discard(digest)


def address_in(bot: str) -> str | None:
    """The gRPC address of a bot that its author has started: `unix:PATH`, a socket, or `localhost:PORT`."""
    if bot.startswith("unix:") or _LOOPBACK.fullmatch(bot):
        return bot
    return f"unix:{os.path.abspath(bot)}" if os.path.exists(bot) and Path(bot).is_socket() else None


def contestant(
    text: str, store: Store, entered: Entered | None, venue: Venue
) -> tuple[Contestant, tuple[str, ...]]:
    """`text` is a path, a sample's name or an entrant's, and may go on with arguments: `mybot --depth 3`.

    With the bot comes how its files were read, if it was named by its path.
    """
    found, arguments = _find_with_arguments(text, entered)
    if any("\ud800" <= char <= "\udfff" for char in "".join(arguments)):  # Python's stand-ins for such bytes
        raise InputError(f"The arguments in {quoted(text, 200)} are not UTF-8, so they cannot be recorded.")
    if isinstance(found, Path):
        stored = venue.take_in(store, found)
        bot, reading = stored.entrant, () if found.parent == sample_path("python").parent else stored.reading
    else:
        assert entered
        bot, reading = found, ()
        if not store.has(bot.digest):
            store.unpack(bot.digest, entered.store.pack(bot.digest))
    os.utime(store.root / bot.digest)
    entry = bot.digest if entered and entered.store.has(bot.digest) else None
    if arguments:
        bot = Entrant(
            name_from_file(" ".join([bot.name, *arguments])), with_arguments(store, bot.digest, arguments)
        )
        os.utime(store.root / bot.digest)
    return Contestant(bot, entry, tuple(arguments)), reading


def fetch_again(one: Contestant, store: Store, copies: Store, entered: Entered | None) -> None:
    """Put this very version in `store`, whatever has become of its source."""
    source, kept = (entered.store, one.entry) if entered and one.entry else (copies, one.bot.digest)
    if not store.is_intact(one.bot.digest):
        store.discard(one.bot.digest)
        if source.is_intact(kept):
            store.unpack(kept, source.pack(kept))
            if kept != one.bot.digest:
                with_arguments(store, kept, one.arguments)
    if not store.has(one.bot.digest):
        advice = "Name a --league that has it" if one.entry else "Any match with it puts it back in the cache"
        raise InputError(f"The match cannot go on without its version of {one.bot.name}. {advice}.")


def _find_with_arguments(text: str, entered: Entered | None) -> tuple[Path | Entrant, list[str]]:
    """A path or a name may hold spaces, so the bot is the longest beginning of `text` that names one."""
    with suppress(_UnknownError):
        return _find(text, entered), []
    try:
        words = shlex.split(text)
    except ValueError:  # a quote that is not closed, or an apostrophe in a name
        if " -" in text:
            raise InputError(f"{quoted(text, 200)} has a quote that is not closed.") from None
        words = []
    first_flag = next((index for index, word in enumerate(words) if index and word.startswith("-")), None)
    for length in range(first_flag or len(words) - 1, 0, -1):
        with suppress(_UnknownError):
            return _find(" ".join(words[:length]), entered), words[length:]
    return _find(" ".join(words[:first_flag]) if first_flag else text, entered), []  # raises, with advice


def _find(text: str, entered: Entered | None) -> Path | Entrant:
    """A path or a sample comes before an entrant, unless the name is written `league:NAME`."""
    name = text.removeprefix(_ENTRANT_PREFIX)
    by_key = {name_key(known): each for known, each in (entered.versions if entered else {}).items()}
    try:
        return find_bot(text)
    except NoSuchBotError as error:
        if versions := by_key.get(name_key(name)):  # first, since a name may hold an @
            return versions[-1]
        parts = _WITH_VERSION.fullmatch(name)
        if parts and (versions := by_key.get(name_key(parts[1]))):
            return _version(versions, parts[2].lower())
        advice = suggestion(parts[1] if parts else name, [each[-1].name for each in by_key.values()])
        if entered and (entered.is_erased(name) or (parts and entered.is_erased(parts[1]))):
            raise InputError(f"The entrant {quoted(name)} was erased, with all its versions.") from None
        if name != text and not by_key:
            problem = f"{quoted(text)} needs a league with entrants. Name one with --league."
        elif name != text:
            problem = f"The league has no entrant {quoted(name)}. {advice}"
        elif by_key and advice != error.advice:
            problem = f"{error} Nor has the league an entrant {quoted(name)}. {advice}"
        else:
            problem = str(error)
        raise _UnknownError(problem) from None


def _version(versions: Sequence[Entrant], prefix: str) -> Entrant:
    """Its name has the digest as `referee bots` shows it, which tells two versions apart."""
    name, fitting = versions[-1].name, {one.digest: one for one in versions if one.digest.startswith(prefix)}
    if len(fitting) == 1 and prefix:
        digest, bot = fitting.popitem()
        return Entrant(f"{name}@{digest[:12]}", digest, bot.source_digest)
    if len(fitting) > 1 and prefix:
        choices = listed([digest[:12] for digest in fitting])
        raise InputError(f"{quoted(prefix)} fits the versions {choices} of {name}. Give more digits.")
    listing = shlex.join(["referee", "bots", name])
    raise InputError(f"{name} has no version {quoted(prefix)}. `{listing}` lists those that it has.")
