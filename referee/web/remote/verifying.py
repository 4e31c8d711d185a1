"""Verifies what a league has published, from a copy in a temporary folder.

Its host is not trusted, so files are fetched within limits of size, time and redirects.
"""

import tempfile
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future
from os import PathLike
from pathlib import Path
from typing import IO
from urllib.parse import urljoin, urlsplit

from referee.base.errors import HostError, InputError
from referee.base.limits import GIB, MIB
from referee.base.network import web_address
from referee.base.text import quoted
from referee.base.units import format_size
from referee.records.documents import MAX_RECORD_SIZE
from referee.records.formats import FindingError, decode
from referee.records.layout import CATALOGUE, NIGHT_RECORD, NIGHTS
from referee.verify import paths as on_disk
from referee.verify.export import unpacked
from referee.verify.report import Problem, Verification
from referee.web.site import addresses
from referee.web.site.addresses import Catalogue

_MAX_CATALOGUE = 4 * MIB

MOST_BYTES = 8 * GIB  # on the disk, with what is unpacked
MOST_SECONDS = 30 * 60
SECONDS_OF_SILENCE = 120  # a live server packs a night when it is first asked for
MOST_REDIRECTS = 5


def verify(
    paths: Iterable[str | PathLike[str]],
    *,
    key: str | None = None,
    receipts: Iterable[str | PathLike[str]] = (),
) -> Verification:
    """Check replays, records, receipts, exports, and the folders of series, nights, leagues and matches.

    A path may also be the address of a league's site, or of a night on it.
    `key` is the fingerprint that must have signed them all. Each of `receipts` must fit one of the nights.
    Raises InputError for a wrong call. Whatever is wrong with the files is in the report.
    """
    given, receipts = list(paths), list(receipts)
    if not any(map(on_disk.is_address, given)):
        return on_disk.verify(given, key=key, receipts=receipts)
    on_disk.verify([], key=key)  # a mistyped key is told before the wait
    with tempfile.TemporaryDirectory(prefix="referee-site-") as scratch:
        copies: list[_Copy] = []
        for index, url in enumerate(given):
            if on_disk.is_address(url):
                copies.append(_Copy(str(url), Path(scratch, f"{index}.site")))
                given[index] = copies[-1].fetch(with_every_record=bool(receipts))
        report = on_disk.verify(given, key=key, receipts=receipts)
    for copy in copies:
        copy.finish(report)
    return report


class _Copy:
    """Of a site, or of as much of it as an address names."""

    def __init__(self, url: str, folder: Path) -> None:
        address = web_address(url)
        if address is None:
            raise InputError(f"{quoted(url, 200)} is no address of a site. Copy it again from the browser.")
        top, self._night = on_disk.place_in_site(address.path, address.query)
        self._top = f"{address.scheme}://{address.netloc}{top}"
        self._folder, self._downloads = folder, Downloads()
        self._problems: list[Problem] = []
        self._left_out: tuple[str, ...] = ()

    def fetch(self, *, with_every_record: bool) -> Path:
        """Returns what is to be checked. A receipt needs the records of other nights as well."""
        catalogue = self._catalogue()
        if self._night and self._night not in catalogue.nights:
            is_announced = any(each.startswith(f"{NIGHTS}/{self._night}/") for each in catalogue.records)
            state = "is not over" if is_announced or self._night in catalogue.unfinished else "is not there"
            raise InputError(f"Night {self._night} {state} at {self._top}/, so it cannot be checked.")
        if not catalogue.records:
            raise InputError(f"No night at {self._top}/ is over yet, so there is nothing to check.")
        for night in [self._night] if self._night else catalogue.nights:
            self._fetch_night(night)
        # A zip from a cache may be older than a ruling, so the records are taken as the site has them now.
        for address in catalogue.records:
            if with_every_record or not self._night or address.startswith(f"{NIGHTS}/{self._night}/"):
                self._downloads.save(f"{self._top}/{address}", self._folder / address, MAX_RECORD_SIZE)
        if self._night:
            return self._folder / NIGHTS / self._night
        self._left_out = catalogue.unfinished
        return self._folder / NIGHTS

    def finish(self, report: Verification) -> None:
        """Names each file by its address, since the copy is gone."""

        def published(text: object) -> str:
            return str(text).replace(str(self._folder), self._top)

        report.problems[:] = [
            Problem(
                path if published(path) == str(path) else published(path).replace("\\", "/"),
                finding._replace(sentence=published(finding.sentence)),
            )
            for path, finding in (*self._problems, *report.problems)
        ]
        report.notes[:] = map(published, report.notes)
        for night in self._left_out:
            sentence = "this night has no record yet, so it was left out"
            report.add_unfinished(f"{self._top}/{NIGHTS}/{night}", sentence, in_league=True)

    def _catalogue(self) -> Catalogue:
        url, path = f"{self._top}/{CATALOGUE}", self._folder / "catalogue"
        try:
            self._downloads.save(url, path, _MAX_CATALOGUE)
            return decode(path.read_bytes(), Catalogue)
        except (NotThereError, ValueError):
            raise InputError(
                f"{self._top}/ is not a league's site that this referee can read: it has no sound "
                f"{CATALOGUE}. Check the address, or ask the organiser to run `referee site` again."
            ) from None

    def _fetch_night(self, night: str) -> None:
        address = addresses.archive(night)
        url, path = f"{self._top}/{address}", self._folder / "night.zip"
        try:
            self._downloads.save(url, path)
        except NotThereError:
            raise InputError(
                f"{url} is not there: a replay of that night may be missing or damaged. Tell the organiser."
            ) from None
        (self._folder / NIGHTS).mkdir(exist_ok=True)
        try:
            with unpacked(path, lambda size: self._downloads.take_room(size, url)) as folder:
                if (folder / night / NIGHT_RECORD).is_file():
                    (folder / night).rename(self._folder / NIGHTS / night)
        except FindingError as error:
            self._problems.append(Problem(self._folder / address, error.finding))


class NotThereError(InputError):
    """The host has nothing at that address."""


class Downloads:
    """All that one address leads to shares one allowance."""

    def __init__(self) -> None:
        self._room = MOST_BYTES
        self._deadline = time.monotonic() + MOST_SECONDS

    def save(self, url: str, path: Path, limit: int = MOST_BYTES) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        done: Future[None] = Future()

        def fetch(file: IO[bytes]) -> None:
            try:
                self._copy(url, file, limit)
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)

        # In a thread, since no timeout of a socket bounds a host that sends its headers a byte at a time.
        with path.open("wb") as file:
            threading.Thread(target=fetch, args=[file], daemon=True).start()
            try:
                done.result(self._deadline - time.monotonic())
            except TimeoutError:
                raise HostError(
                    f"{url} is still coming after {MOST_SECONDS // 60} minutes, the limit. "
                    "Download the night's zip in a browser, and verify that."
                ) from None

    def take_room(self, size: int, url: str) -> None:
        self._room -= size
        if self._room < 0:
            raise InputError(
                f"With {url} the files take over {format_size(MOST_BYTES)}, the limit. "
                "Give the address of one night, or download its zip and verify that."
            )

    def _copy(self, url: str, file: IO[bytes], limit: int) -> None:
        from referee.base.http import request

        try:
            with request(
                url, seconds_of_silence=SECONDS_OF_SILENCE, most_redirects=MOST_REDIRECTS, follow=_on_its_site
            ) as answer:
                if answer.has_redirect_location:
                    raise InputError(
                        f"{url} redirects more than {MOST_REDIRECTS} times, the limit. Check the address."
                    )
                if not answer.is_success:
                    kind = NotThereError if answer.status_code in (404, 409) else HostError
                    raise kind(f"{url} answers with status {answer.status_code}. Check the address.")
                for block in answer.iter_bytes():
                    self.take_room(len(block), url)
                    if file.tell() + len(block) > limit:
                        raise InputError(f"{url} is over {format_size(limit)}, the limit for such a file.")
                    file.write(block)
        except OSError as error:
            raise HostError(f"Cannot fetch {url}: {error}. Check the address, and try again.") from error


def _on_its_site(url: str, location: str) -> str:
    """A site must not send the one who checks it to other machines or services, nor from https to http."""
    try:
        place, target = urlsplit(url), web_address(urljoin(url, location))
    except ValueError:
        raise InputError(f"{url} leads to something that is no address.") from None
    if target and target.hostname == place.hostname:
        is_upgrade = (place.scheme, target.scheme, target.port) == ("http", "https", None)
        if is_upgrade or (target.scheme, target.port) == (place.scheme, place.port):
            return target.geturl()
    raise InputError(
        f"{url} redirects to {quoted(location, 200)}, which is another host or port. "
        "If you trust that address, give it instead."
    )
