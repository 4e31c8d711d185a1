"""Deletes all that the league holds of one person, but for what is signed into its nights."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from referee.base.errors import InputError
from referee.base.files import DRAFTS, sync
from referee.base.text import listed, quoted
from referee.bots.drafts import remove_abandoned
from referee.bots.names import name_key
from referee.bots.record import FILES, source_digest_of
from referee.league.announcing import AnnouncedError
from referee.league.classroom.details import keys_of, spellings
from referee.league.classroom.roster import changing_roster, read_roster
from referee.league.damage import in_charge
from referee.league.database import transaction
from referee.league.disputes.storing import erase_disputes, read_disputes
from referee.league.entries import find_entry, list_entries
from referee.league.folder import League, night_number
from referee.league.former_names import FormerNames
from referee.league.inbox import Inbox
from referee.league.invites import find_invite, forget_tokens
from referee.league.night import UNFINISHED, Night
from referee.league.renaming import name_in_league
from referee.league.results.nights import appearances
from referee.league.shortfall import count_erasure
from referee.league.submitting import storing
from referee.replay.layout import log_path
from referee.replay.reading import read_replay
from referee.replay.record_files import read_record
from referee.replay.records import Receipt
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


def erase(league: League, who: str, *, dry_run: bool = False) -> Erasure:
    """`who` is a bot's name, or a name, address or number on the roster. If it is cut off, run it again."""
    with (
        in_charge(league) as db,
        _store_at_rest(league),
        changing_roster(league) as people,
        league.locks.entries(),
    ):
        bot, former = _bot_of(league, who), FormerNames(league)
        names = former.all_of(bot)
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
        erasure = Erasure(
            bot,
            next((person.name for person in people if name_key(person.bot) == name_key(bot)), None),
            versions=len(digests),
            shared_versions=len(digests & others),
            uploads=len(inbox.uploads_of(bot)),
            logs=len(logs),
            disputes=len(read_disputes(league, bot)),
            receipts=len(receipts),
            nights=[night.id for night in nights],
            public_names=sorted({row["bot"] for row in played}),
        )
        if dry_run:
            return erasure
        count_erasure(league)
        forget_tokens(league, bot)
        inbox.erase(bot)
        league.locks.announce("")  # the last check left its upload's name there
        erase_disputes(league, bot)
        # What a killed command left may be anybody's, and nothing reads it.
        drafts = [*league.private_folder.rglob(DRAFTS), *league.receipts_folder.glob(DRAFTS)]
        for path in (*logs, *receipts, *drafts):
            path.unlink(missing_ok=True)
        remove_abandoned(league.store.root, seconds=0)
        sync(*{path.parent for path in (*logs, *receipts, *drafts)})
        _discard_from_matches(league, digests - others)
        for digest in digests - others:
            league.store.discard(digest)
        people[:] = [person for person in people if name_key(person.bot) != name_key(bot)]
        former.add_erasure(bot, [row["bot"] for row in played])
        with transaction(db):
            db.execute("DELETE FROM entries WHERE name_key = ?", (name_key(bot),))
            db.execute("DELETE FROM versions WHERE name = ?", (bot,))
            db.execute("UPDATE nights SET revision = revision + 1")
        # SQLite keeps deleted rows in its free pages and its journal.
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


def _bot_of(league: League, who: str) -> str:
    found = {
        person.bot: None
        for person in read_roster(league)
        if who.strip().casefold() in keys_of(person.details).values()
        or spellings(who) & spellings(person.name)
    }
    if find_entry(league, who) or find_invite(league, who) or not found:
        bot = name_in_league(league, who)
        if found and name_key(bot) not in map(name_key, found):
            raise InputError(
                f"{quoted(who)} is a bot's name, and also fits the person behind {listed(list(found))}. "
                "Name that bot instead, or rename this one first."
            )
        return bot
    if len(found) > 1:
        raise InputError(
            f"{quoted(who)} fits the people behind {listed(list(found))}. Name one of those bots."
        )
    return name_in_league(league, *found)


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
    own = []
    for path in league.receipt_files():
        with suppress(InputError):
            if read_record(path, Receipt).record.bot.name in names:
                own.append(path)
    return own
