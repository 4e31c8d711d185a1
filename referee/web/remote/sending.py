"""Sends a bot to a league, waits for the verdict, and keeps the receipt."""

import itertools
import os
import tarfile
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from referee.base.errors import HostError, InputError, RefusalError
from referee.base.files import write_atomically
from referee.base.units import format_size
from referee.bots.submission.door import GUESS
from referee.bots.submission.layout import lay_out
from referee.bots.submission.manifest import MANIFEST, find_manifest
from referee.league.entrants.upload_report import Purpose, Stage, Upload
from referee.records.documents import Receipt, read_record
from referee.web.remote.connection import Connection

_RECEIPT_NAME = "receipt-{}-{}{}.json"
_CATCH_ALLS = ("Desktop", "Documents", "Downloads")
_MOST_FAILED_LOOKS = 5  # a laptop's network comes and goes
_MOST_DELAYED_LOOKS = 20


def send_bot(league: Connection, bot: Path, purpose: Purpose, on_news: Callable[[Upload], None]) -> Upload:
    """Returns once the league has judged it. Raises HostError if the league could not."""
    # Asked first, so that nobody sends half a gigabyte to hear no.
    account = league.account()
    if purpose is Purpose.SUBMIT and not account.entries_open:
        raise RefusalError(f"Entries closed at {account.entries_close}. Ask the organiser.")
    with TemporaryDirectory(prefix="referee-upload-") as scratch:
        file, mended = _as_one_file(bot, Path(scratch))
        if (size := file.stat().st_size) > account.max_upload:
            limit = format_size(account.max_upload)
            raise RefusalError(f"{bot} takes {format_size(size)}, and the league's limit is {limit}.")
        upload = league.send(file, purpose)
    upload = _await_verdict(league, upload, on_news)
    if upload.outcome == "unchecked":
        raise HostError(f"{bot} was not checked. {upload.problem}")
    problem = upload.problem
    if problem and problem.startswith(f"{upload.filename}: "):  # for a folder, an archive that nobody saw
        problem = f"{bot}{problem.removeprefix(upload.filename)}"
    return replace(upload, problem=problem, mended=tuple(dict.fromkeys((*mended, *upload.mended))))


def save_receipt(upload: Upload, folder: Path) -> tuple[Path, str | None]:
    """Returns the file, and the fingerprint of the key that signed it."""
    data = (upload.receipt or "").encode()
    with TemporaryDirectory(prefix="referee-receipt-") as scratch:
        Path(scratch, "receipt.json").write_bytes(data)
        try:
            receipt, seal = read_record(Path(scratch, "receipt.json"), Receipt)
        except InputError as error:
            raise HostError("The league sent a receipt that is damaged. Tell the organiser.") from error
    if receipt.bot.digest != upload.digest or not seal.signed:
        raise HostError("The league sent a receipt that is not signed for this bot. Tell the organiser.")
    # One version gets a second receipt for a night if it is renamed, or replaced and then sent again.
    for copy in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
        path = folder / _RECEIPT_NAME.format(receipt.bot.digest[:12], receipt.commitment[:8], copy)
        if not os.path.lexists(path) or _holds(path, data):
            break
    write_atomically(path, data)
    return path, seal.signer


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def _as_one_file(bot: Path, scratch: Path) -> tuple[Path, tuple[str, ...]]:
    """Of a folder, only what the league would store leaves this machine."""
    if bot.name.lower() == MANIFEST:
        bot = bot.parent
    if bot.is_file():
        return bot, ()
    if Path(os.path.expanduser("~")).resolve().is_relative_to(bot.resolve()):
        raise RefusalError(f"{bot}: All of your home folder would be sent. Give the bot a folder of its own.")
    files = scratch / "files"
    try:
        layout = lay_out(bot, files, scratch / "door", scratch)
    except (InputError, RefusalError) as error:
        raise RefusalError(f"{bot}: {error}") from error
    # It may be any folder that happens to hold a script. An archive is somebody's choice of files.
    if (scratch / "door" / GUESS).exists() or (bot.resolve().name in _CATCH_ALLS and not find_manifest(bot)):
        raise RefusalError(f"{bot}: It may not be a bot, so nothing is sent. Add a {MANIFEST}, or zip it.")
    packed = scratch / f"{Path(os.path.abspath(bot)).name or 'bot'}.tar.gz"
    with tarfile.open(packed, "w:gz", compresslevel=1) as archive:
        archive.add(files, "bot", filter=_without_owner)
    return packed, layout.mended


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def _await_verdict(league: Connection, upload: Upload, on_news: Callable[[Upload], None]) -> Upload:
    failures = delays = 0
    while upload.stage is not Stage.DONE:
        on_news(upload)
        if upload.delay and not upload.night_running and (delays := delays + 1) == _MOST_DELAYED_LOOKS:
            raise HostError(
                f"{upload.delay} The upload is kept, and need not be sent again: see {league.url}/enter.html."
            )
        time.sleep(3 if upload.night_running or failures else 0.5)
        try:
            upload, failures = league.news_of(upload), 0
        except HostError as error:
            if (failures := failures + 1) == _MOST_FAILED_LOOKS:
                raise HostError(f"{error} The upload did arrive: see {league.url}/enter.html.") from error
    return upload
