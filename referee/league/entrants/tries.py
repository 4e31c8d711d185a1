"""The queue of tries, and whom a try may be against.

private/passing/tries/ID/        as for an upload, with the games in try/
private/passing/tries/bots/      a store of their own, so that no try's bot lies among the entries
"""

import shutil
from contextlib import suppress
from typing import NamedTuple

from referee.base.errors import HostError, RefusalError
from referee.base.files import remove_abandoned
from referee.base.text import quoted
from referee.bots.names import name_key
from referee.bots.store import Store
from referee.league.entrants.registry import Invite
from referee.league.entrants.upload_report import Stage, Upload
from referee.league.entrants.uploads import Inbox, StoredUpload, new_id
from referee.league.league import League
from referee.league.settings import Settings
from referee.records.lines import Entrant

HOURS_KEPT = 24
QUICK_SAMPLES = ("random", "greedy", "counter")


class Tries(Inbox):
    """Each entrant has one place in this queue, and a newer try takes it from the older."""

    def __init__(self, league: League) -> None:
        super().__init__(league)
        self._folder = league.passing_folder.resolve() / "tries"
        self.store_folder = self._folder / "bots"

    def accept(self, upload: Upload, invite: Invite) -> None:
        older = self._sent_by(upload.name, self.queue())
        super().accept(upload, invite)
        for stored in older:
            self.supersede(stored.upload, "A later try of yours took its place.")

    def clear_store(self) -> None:
        """Each sender's latest bot stays, so that its packages are not fetched again, nor is it rebuilt."""
        latest = {one.holder: one.upload.digest for one in self.all() if one.upload.digest}
        store = Store(self.store_folder)
        for digest in set(store.digests()) - set(latest.values()):
            store.discard(digest)
        remove_abandoned(store.root, seconds=0)

    def drop_expired(self) -> None:
        oldest = new_id(seconds_ago=HOURS_KEPT * 3600)
        with self._lock:
            self._remove(
                expired := [one for one in self.all() if one.upload.outcome and one.upload.id < oldest]
            )
        if expired:
            self.clear_store()

    def erase(self, name: str) -> None:
        """With the games that others have played against this entrant, and all that builds have left."""
        are_one, everyones = self._league.entrants.names().are_one, self.all()
        own = self._sent_by(name, everyones)
        self._remove([one for one in everyones if one in own or are_one(one.upload.opponent or "", name)])
        shutil.rmtree(self.store_folder, ignore_errors=True)

    def _record_of(self, upload: Upload, invite: Invite) -> StoredUpload:
        own = self._sent_by(upload.name, self.queue())
        place = next((one.place or one.upload.id for one in own if one.upload.stage is Stage.WAITING), None)
        return StoredUpload(upload, invite, holder=self._id_of(upload.name), place=place)

    def _sent_by(self, name: str, among: list[StoredUpload]) -> list[StoredUpload]:
        holder = self._id_of(name)
        return [stored for stored in among if stored.holder == holder]

    def _id_of(self, name: str) -> str | None:
        with self._league.entrants.reading() as registry:
            return entrant.id if (entrant := registry.find(name)) else None


class Opponent(NamedTuple):
    name: str
    house: bool
    entry: Entrant | None = None  # a sample has none


def opponents_of(league: League, name: str, settings: Settings) -> list[Opponent]:
    """The house bots or else samples, this entrant's own entry, and the entries of those who allow it."""
    with league.entrants.reading() as registry:
        entries = [entry for entry in registry.entries() if not entry.withdrawn]
        willing, own = registry.takers_of_tries(), registry.find(name)
    entries.sort(key=lambda entry: (not entry.current.house, not own or entry.id != own.id))
    found = [
        Opponent(entry.name, entry.current.house, entry.entrant)
        for entry in entries
        if entry.current.house or entry.id in willing or (own and entry.id == own.id)
    ]
    if settings.conditions.clock.is_fuel:
        return [each for each in found if each.entry and _is_webassembly(league.store, each.entry)]
    if any(each.house for each in found):
        return found
    taken = {name_key(each.name) for each in found}
    return [Opponent(sample, True) for sample in QUICK_SAMPLES if sample not in taken] + found


def _is_webassembly(store: Store, bot: Entrant) -> bool:
    with suppress(HostError, OSError):  # one damaged copy must not end everyone's tries
        return bool(store.get(bot.digest).module)
    return False


def find_opponent(league: League, name: str, settings: Settings, wanted: str | None) -> Opponent:
    """Raises RefusalError. The default is the first house bot."""
    offered = opponents_of(league, name, settings)
    if not offered:
        raise RefusalError("There is no bot to try yours against yet. Ask the organiser for a house bot.")
    for spelling in (wanted, league.entrants.names().current(wanted)) if wanted else (offered[0].name,):
        if found := next((each for each in offered if name_key(each.name) == name_key(spelling)), None):
            return found
    raise RefusalError(
        f"You cannot try a bot against {quoted(wanted or '')}. "
        "Choose a house bot, your own entry, or that of someone who allows tries."
    )
