"""What a league lacks: by its own witness, or beside an earlier backup of it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from referee.base.errors import InputError
from referee.league.disputes.cases import read_dispute, read_disputes
from referee.league.entrants.entries import entry_without_receipt, list_entries
from referee.league.entrants.receipts import receipt_in, receipt_version
from referee.league.entrants.registry import Registry
from referee.league.entrants.roster import require_roster_kept
from referee.league.entrants.upload_report import Stage
from referee.league.entrants.uploads import REPORTS_KEPT, Inbox
from referee.league.league import League
from referee.league.nights.integrity import find_losses, sound_chain
from referee.league.nights.night import Night
from referee.league.results.index import indexed_records
from referee.league.settings import LOGINS_FILE
from referee.league.upkeep.copies import Losses, replay_seal, sound_record
from referee.records.documents import Plan, RetirementRecord, read_record
from referee.records.history import listed_games, read_notices, read_records
from referee.records.layout import BOTS, NIGHT_RECORD, PLAN, SET_ASIDE, record_files
from referee.records.replay import read_replay
from referee.records.seal import Seal
from referee.scoring.seeds import commitment_to
from referee.verify.game import report_on_replay
from referee.verify.report import Verification

_T = TypeVar("_T")


class _Lack(NamedTuple):
    what: str
    whose: str | None = None  # the entrant whose erasure would explain it


def damage_in(league: League) -> list[str]:
    """Reads every record, replay, bot and receipt."""
    problems = []
    try:
        entries = list_entries(league)
        require_roster_kept(league)
    except InputError as error:
        entries = _or_none(list_entries, league) or []
        problems.append(str(error))
    with suppress(InputError), league.database() as db:
        problems += (str(one) for loss in find_losses(league, db)[1] for one in loss.files)
    receipts = {receipt_version(path) for path in league.receipts.files() if receipt_in(path)}
    if entries and (owed := entry_without_receipt(league)) and owed.current.id:
        with league.database() as db:  # it will still be signed, but if it has played it was lost
            played = "SELECT 1 FROM standings WHERE bot = ? AND digest = ?"
            if not db.execute(played, (owed.name, owed.current.digest)).fetchone():
                receipts.add(owed.current.id)
    for name, version in ((entry.name, version) for entry in entries for version in entry.versions):
        if not league.store.is_whole(version.digest):
            problems.append(f"{league.store.root / version.digest}, a bot of {name}, is missing or damaged.")
        if version.id not in receipts:
            problems.append(f"Receipt {version.id} in {league.receipts.folder} is missing or damaged.")
    for path in sorted(league.private_folder.glob("disputes/[0-9]*.json")):
        if path.stem.isdecimal() and not read_dispute(league, int(path.stem)):
            problems.append(f"{path} is damaged.")
    return list(dict.fromkeys(problems))


def shortfall(
    league: League,
    now: League,
    digests: Mapping[str, bytes],
    before: League,
    old_digests: Mapping[str, bytes],
) -> list[str]:
    """What only an earlier backup has, unless it was removed on purpose.

    `now` and `before` are the new backup's and the earlier one's database and private files. `before` also
    has whatever has changed since. The digests are of all the files of each, by name.
    """
    try:
        with league.database() as db:
            chain = sound_chain(league, db)
        league.vault.next_secret()
        league.entrants.names()
    except InputError as error:
        return [str(error)]
    changed = {name: digest for name, digest in old_digests.items() if digests.get(name) != digest}
    losses = Losses(league.nights_folder, known={name.partition("/")[2] for name in old_digests})
    kept = {digest for name, digest in digests.items() if name.startswith(f"{SET_ASIDE}/")}
    names = [name for name, digest in changed.items() if digest not in kept or name.startswith(f"{BOTS}/")]
    lacks = [
        *_files(league, now, before, names, losses),
        *_nights(league, now, before),
        *_disputes(now, before),
        *_uploads(now, before, changed),
    ]
    with suppress(InputError):
        commitment = commitment_to(before.vault.next_secret())
        notices = (notice for notice, _ in read_notices(league.nights_folder).values())
        retired = {
            one for notice in notices if isinstance(notice, RetirementRecord) for one in notice.retired
        }
        is_held = now.vault.is_next(commitment) or now.vault.holds(commitment)
        if not (is_held or commitment in retired or chain.night_that_revealed(commitment)):
            lacks.append(_Lack("private/next.secret holds another secret, and the earlier was never used."))
    is_erased = now.entrants.names().is_erased
    with suppress(InputError), now.entrants.reading() as registry, before.entrants.reading() as earlier:
        lacks += _entrants(registry, earlier)
        lacks = [lack for lack in lacks if not (lack.whose and _has_left(registry, earlier, lack.whose))]
    return list(dict.fromkeys(lack.what for lack in lacks if not (lack.whose and is_erased(lack.whose))))


def _has_left(registry: Registry, earlier: Registry, name: str) -> bool:
    """In a backup from before the registry, one who had no bot has another id, but the same token."""
    if not (entrant := earlier.find(name)):
        return False
    token = (own := earlier.working_token(entrant.id)) and registry.token(own.invite.token_sha256)
    return registry.is_erased(token.holder if token else entrant.id)


def _entrants(registry: Registry, earlier: Registry) -> Iterator[_Lack]:
    def lack(what: str, name: str) -> _Lack:
        return _Lack(f"private/entrants.db lacks {what} {name}.", name)

    yield from (lack("the name", name) for name in earlier.all_names() if not registry.find(name))
    versions = {(version.id, version.digest) for entry in registry.entries() for version in entry.versions}
    for entry in earlier.entries():
        lost = (version for version in entry.versions if (version.id, version.digest) not in versions)
        yield from (lack(f"version {version.id}, of", entry.name) for version in lost)
    for old in earlier.tokens():
        new = registry.token(old.invite.token_sha256)
        if new and old.end and not new.end:
            yield _Lack(f"A token of {new.invite.name} had ended, and works again.")
        elif not (new or old.end):
            yield lack("the token of", old.invite.name)
    for person in earlier.people():
        if not ((entrant := registry.find(person.bot)) and registry.person(entrant.id)):
            yield lack("the person behind", person.bot)


def _files(league: League, now: League, before: League, names: list[str], losses: Losses) -> Iterator[_Lack]:
    entered = {version.digest for entry in list_entries(now) for version in entry.versions}
    for digest in sorted(
        entered.intersection(name.split("/")[1] for name in names if name.startswith(f"{BOTS}/"))
    ):
        if not league.store.is_whole(digest):
            yield _Lack(f"{BOTS}/{digest} is missing or damaged.")
    for name in names:
        old, new = before.folder / name, league.folder / name
        lack = _Lack(f"{name} {'is damaged, or is another file' if new.exists() else 'is missing'}.")
        match name.split("/"):
            case ["receipts", _] if (receipt := receipt_in(old)) and not receipt_in(new):
                yield lack._replace(whose=receipt.bot.name)
            case ["nights", *_] if _is_lost(old, new, losses, name.partition("/")[2]):
                yield lack._replace(whose=_author(new))
            case ["set-aside", *_]:
                yield lack._replace(whose=_author(new))
            case ["private", LOGINS_FILE.name] | ["league.toml"] if _has_text(old) and not _has_text(new):
                yield _Lack(f"{name} is missing or empty.")
            case ["league.toml"] if _or_none(League.settings, before) and not _or_none(League.settings, now):
                yield _Lack(f"{name} has a mistake.")


def _has_text(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _is_lost(old: Path, new: Path, losses: Losses, name: str) -> bool:
    """Of a night's file that has changed. It may be the backup's that was damaged, and is now mended."""
    if old.suffix == ".json" and old.name != PLAN:
        record = sound_record(old)
        return bool(record and record != sound_record(new) and not losses.cover(name, record))
    night, _, within = name.partition("/")
    if (given_up := losses.files_of(night)) & {NIGHT_RECORD, PLAN, within}:
        return False
    if old.name == PLAN:
        was_sound = _or_none(lambda path: read_record(path, Plan), old)
        return bool(was_sound) and not new.with_name(NIGHT_RECORD).exists()
    if old.suffix == ".jsonl":
        # The notice cannot name a game that went before any record listed it.
        is_due_again = given_up and not _is_listed(new.parents[1], within, replay_seal(old))
        return not is_due_again and replay_seal(old) not in (None, replay_seal(new))
    if old.suffix == ".log" and replay_seal(_replay_of(old)):
        return False  # its replay has changed too, and what became of that is asked by itself
    if old.suffix == ".log" and new.exists() and _replay_of(new).exists():
        report_on_replay(_replay_of(new), report := Verification())
        return any(problem.path == new for problem in report.problems)
    return not new.exists()


def _is_listed(folder: Path, name: str, seal: Seal | None) -> bool:
    game = listed_games((_or_none(read_records, folder) or {}).values()).get(name)
    return bool(game and seal and game.sha256 == seal.sha256)


def _replay_of(log: Path) -> Path:
    return log.with_name(f"{log.name.partition('.')[0]}.jsonl")


def _author(log: Path) -> str | None:
    """A bot has one seat throughout its series. None for a file that is no log."""
    seat = log.name.removesuffix(".log").partition(".seat-")[2]
    if not seat.isdecimal():
        return None
    for replay in log.parent.glob("game-*.jsonl"):
        with suppress(InputError, IndexError):
            return read_replay(replay).header.names[int(seat)]
    with suppress(InputError, IndexError, KeyError):
        night = Night.load(log.parents[1])
        return night.scoreboard.series[log.parent.name].bots[night.plan.conditions.rules.side_of(int(seat))]
    return None


def _nights(league: League, now: League, before: League) -> Iterator[_Lack]:
    indexed = _indexed(now)
    for night, records in (_or_none(_indexed, before) or {}).items():
        folder = league.nights_folder / night
        if Night.lies_in(folder) and indexed.get(night, -1) < min(records, len(record_files(folder))):
            yield _Lack(f"league.db knows less of night {night}. `referee rebuild` brings it up to date.")


def _disputes(now: League, before: League) -> Iterator[_Lack]:
    for old in read_disputes(before):
        new, what = read_dispute(now, old.number), f"private/disputes/{old.number}.json"
        if new is None or new.filed != old.filed:
            yield _Lack(f"{what} is missing or damaged.")
        elif (old.text and not new.text) or (old.refusal and not new.refusal):
            yield _Lack(f"{what} has lost its text or its answer.", old.bot)


def _uploads(now: League, before: League, changed: Mapping[str, bytes]) -> Iterator[_Lack]:
    """One that waited must still wait or have its report, unless that is among the old ones."""
    inbox = Inbox(now)
    for upload in (stored.upload for stored in Inbox(before).queue()):
        name = f"private/uploads/{upload.id}/bot/{upload.filename}"
        if stored := inbox.find(upload.id):
            had_more = name in changed and (before.folder / name).stat().st_size > 0
            is_lost = had_more and stored.upload.stage is not Stage.DONE
        else:
            is_lost = sum(later.id > upload.id for later in inbox.uploads_of(upload.name)) < REPORTS_KEPT
        if is_lost:
            yield _Lack(f"{name}, an upload of {upload.name}, is missing or damaged.", upload.name)


def _indexed(league: League) -> dict[str, int]:
    with league.database() as db:
        return indexed_records(db)


def _or_none(read: Callable[..., _T], source: League | Path) -> _T | None:
    """What is damaged in a backup is no reason to keep it."""
    with suppress(InputError):
        return read(source)
    return None
