"""Deletes all that the league holds of one person, but for what is signed into its nights."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from referee.base.errors import InputError
from referee.base.files import DRAFTS, remove_abandoned, sync
from referee.base.text import counted, listed, quoted
from referee.bots.record import FILES, source_digest_of
from referee.league.disputes.cases import erase_disputes, read_disputes
from referee.league.entrants.details import is_known_by, spellings
from referee.league.entrants.entries import find_entry, list_entries
from referee.league.entrants.receipts import receipt_in
from referee.league.entrants.registry import Identity
from referee.league.entrants.roster import read_roster
from referee.league.entrants.signed import published_renames
from referee.league.entrants.submissions import storing
from referee.league.entrants.tries import Tries
from referee.league.entrants.uploads import Inbox
from referee.league.league import League
from referee.league.nights.integrity import in_charge
from referee.league.nights.night import UNFINISHED, Night
from referee.league.nights.plan import AnnouncedError
from referee.league.results.queries import appearances
from referee.league.upkeep.rename import identify, redraw_pages
from referee.records.layout import log_path, night_number
from referee.records.replay import read_replay
from referee.runner.contestants import kept_store


@dataclass(frozen=True)
class Erasure:
    bot: str
    name: str | None  # of its person, if the roster has one
    versions: int
    shared_versions: int  # of those; they stay, since another entrant has handed in the very same
    uploads: int
    logs: int
    disputes: int
    receipts: int
    nights: list[str]  # these keep its public names, its moves and its notes
    public_names: list[str]

    def what_goes(self) -> str:
        counts = {
            "version": self.versions,
            "upload": self.uploads,
            "log": self.logs,
            "receipt": self.receipts,
        }
        parts = [
            *(["the row in the roster"] if self.name else []),
            "any token",
            *map(counted, counts.values(), counts),
            *([f"the text of {counted(self.disputes, 'dispute')}"] if self.disputes else []),
        ]
        return f"{self.bot}{f' ({self.name})' if self.name else ''}: {listed(parts)}."

    def what_stays(self) -> Iterator[str]:
        if self.nights:
            names = listed([quoted(name) for name in self.public_names])
            yield (
                f"{counted(len(self.nights), 'signed night')}, with the name {names} and the bot's digest, "
                "results, moves, notes and error messages. To change those would break everyone's proof."
            )
        if self.shared_versions:
            yield f"{counted(self.shared_versions, 'version')} that another entrant has handed in too."
        yield (
            "Backups, a cluster's workers, the server's log, and any site, export or sources already written."
        )
        yield (
            "Your class list and downloads. "
            "Take the person off the list, or `referee roster` adds them again."
        )


def erase(league: League, who: str, *, dry_run: bool = False) -> Erasure:
    """`who` is a bot's name, or a name, address or number on the roster. If it is cut off, run it again."""
    with in_charge(league) as db, _store_at_rest(league), league.locks.entries():
        entrant = _entrant_called(league, who)
        bot, names = entrant.name, league.entrants.names().all_of(entrant.name)
        played = [row for row in appearances(db) if row["bot"] in names]
        played.sort(key=lambda row: night_number(row["night"]))
        nights = [
            Night.load(league.nights_folder / night) for night in sorted({row["night"] for row in played})
        ]
        for night in nights:
            if night.status == UNFINISHED:
                raise InputError(
                    f"Night {night.id} still needs this bot. Finish it with `referee night --resume`."
                )
        announced = league.open_announcement()
        if announced and any(entrant.name in names for entrant in announced.plan.entrants):
            raise AnnouncedError(announced, "it still needs this bot")
        entry = find_entry(league, bot)
        digests = {version.digest for version in entry.versions} if entry else set()
        others = {
            version.digest for each in list_entries(league) if each != entry for version in each.versions
        }
        logs = {log for night in nights for log in _logs_of(league, night, names)}
        logs |= _logs_set_aside(league, names)
        receipts, inbox = _receipts_of(league, names), Inbox(league)
        renamed = {name for one in published_renames(league) for name in (one.old, one.new) if name in names}
        erasure = Erasure(
            bot,
            next((one.name for one in read_roster(league) if one.id == entrant.id), None),
            versions=len(digests),
            shared_versions=len(digests & others),
            uploads=len(inbox.uploads_of(bot)),
            logs=len(logs),
            disputes=len(read_disputes(league, bot)),
            receipts=len(receipts),
            nights=[night.id for night in nights],
            public_names=sorted(renamed.union(row["bot"] for row in played)),
        )
        if dry_run:
            return erasure
        with league.entrants.changing() as registry:  # first, so that nothing more of theirs comes in
            registry.revoke_tokens(entrant.id)
            registry.mark_withdrawn(entrant.id, True)
        inbox.erase(bot)
        Tries(league).erase(bot)
        if league.desk_folder.exists():  # class lists, downloads and reports, which are of many people
            shutil.rmtree(league.desk_folder)
        league.locks.announce("")  # the last check left its upload's name there
        erase_disputes(league, bot)
        # What a killed command left may be anybody's, and nothing reads it.
        drafts = [*league.private_folder.rglob(DRAFTS), *league.receipts.folder.glob(DRAFTS)]
        for path in (*logs, *receipts, *drafts):
            path.unlink(missing_ok=True)
        remove_abandoned(league.store.root, seconds=0)
        sync(*{path.parent for path in (*logs, *receipts, *drafts)})
        _discard_from_matches(league, digests - others)
        for digest in digests - others:
            league.store.discard(digest)
        with league.entrants.changing() as registry:  # last, so that all the rest can be found again
            registry.erase(entrant.id, erasure.public_names, played[-1]["bot"] if played else None)
        redraw_pages(db)
        # Its free pages and its journal may be from before the registry, when it held the entrants.
        db.execute("VACUUM")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return erasure


@contextmanager
def _store_at_rest(league: League) -> Iterator[None]:
    with storing(league, fcntl.LOCK_EX | fcntl.LOCK_NB) as is_ours:
        if not is_ours:
            raise InputError(f"A `submit` or `import` is running in {league.folder}. Wait for it to end.")
        yield


def _discard_from_matches(league: League, digests: set[str]) -> None:
    """A match keeps a copy of each bot, and one more for each set of arguments, under another digest."""
    contents = {source_digest_of(league.store.root / digest / FILES) for digest in digests}
    with kept_store() as cache:
        for digest in cache.digests():
            if digest in digests or source_digest_of(cache.root / digest / FILES) in contents:
                cache.discard(digest)


def _entrant_called(league: League, who: str) -> Identity:
    found = [
        person.bot
        for person in read_roster(league)
        if is_known_by(person.details, who) or spellings(who) & spellings(person.name)
    ]
    with league.entrants.reading() as registry:
        named = registry.find(who)
    if named and not named.is_erased and found and named.name not in found:
        raise InputError(
            f"{quoted(who)} is a bot's name, and also fits the person behind {listed(found)}. "
            "Name that bot instead, or rename this one first."
        )
    if len(found) > 1 and not (named and named.name in found):
        raise InputError(f"{quoted(who)} fits the people behind {listed(found)}. Name one of those bots.")
    return identify(league, found[0] if len(found) == 1 else who)


def _logs_of(league: League, night: Night, names: list[str]) -> list[Path]:
    """With those of games that a loss has set aside."""
    own = [series for series in night.scoreboard.series.values() if set(series.bots) & set(names)]
    folders = [night.folder, *league.set_aside_folder.glob(f"*/{night.id}")]
    rules = night.plan.conditions.rules
    return [
        log
        for series in own
        for seat in range(rules.players)
        if series.bots[rules.side_of(seat)] in names
        for folder in folders
        for log in _logs_at(folder / series.id, seat)
    ]


def _logs_set_aside(league: League, names: list[str]) -> set[Path]:
    """Of a night whose record is lost, only the replays say who sat where."""
    logs: set[Path] = set()
    for replay in league.set_aside_folder.glob("*/*/*/game-*.jsonl"):
        with suppress(InputError):
            seats = (seat for seat, name in enumerate(read_replay(replay).header.names) if name in names)
            logs.update(log for seat in seats for log in _logs_at(replay.parent, seat))
    return logs


def _logs_at(series: Path, seat: int) -> list[Path]:
    return list(series.glob(log_path(Path("game-*.jsonl"), seat).name))


def _receipts_of(league: League, names: list[str]) -> list[Path]:
    return [path for path in league.receipts.files() if (one := receipt_in(path)) and one.bot.name in names]
