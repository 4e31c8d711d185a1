"""Fetches the wheels that a bot needs, within the organiser's limit, and binds it to their hashes."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from referee.base.archives import is_damage, open_zip
from referee.base.errors import PackageIndexError, RefusalError
from referee.base.http import request
from referee.base.limits import MIB
from referee.base.text import printable
from referee.base.units import format_size
from referee.bots.dependencies.logins import authorization, with_hosts_only
from referee.bots.dependencies.wheels import Offer, resolve
from referee.bots.policy import DependencyPolicy, LockedWheel
from referee.bots.record import WHEELS, sha256_of

_SILENCE_SECONDS = 120


def lock_wheels(
    requirements: Sequence[str], policy: DependencyPolicy, folder: Path, store: Path
) -> tuple[LockedWheel, ...]:
    """Put the wheels in `folder`. Those that another bot in the `store` has are shared, not fetched."""
    if not policy.max_size:
        raise RefusalError("This league installs no dependencies. Use only grpc, protobuf and the SDK.")
    folder.mkdir()
    lock = []
    room = policy.max_size
    for offer in sorted(resolve(requirements, policy), key=lambda offer: offer.file):
        path = folder / offer.file
        is_whole = _share(offer, path, store) or _download(offer, path, room, policy)
        if not is_whole or (room := room - _unpacked_size(path, offer)) < 0:
            raise RefusalError(
                f"With {printable(offer.file)}, its dependencies take more than "
                f"{format_size(policy.max_size)}, the league's limit. Use fewer or smaller packages."
            )
        lock.append(LockedWheel(offer.file, sha256_of(path)))
    return tuple(lock)


def _share(offer: Offer, path: Path, store: Path) -> bool:
    twin = next(store.glob(f"[0-9a-f]*/{WHEELS}/{glob.escape(offer.file)}"), None)
    try:
        if twin is None or sha256_of(twin) != offer.sha256:
            return False
        os.link(twin, path)
    except OSError:  # it was just discarded, or this file system has no hard links
        return False
    return True


def _download(offer: Offer, path: Path, room: int, policy: DependencyPolicy) -> bool:
    """Returns False as soon as the wheel proves larger than `room`."""
    try:
        with _opened(offer.url, policy) as (size, blocks), path.open("wb") as file:
            if size > room:
                return False
            for block in blocks:
                if file.tell() + len(block) > room:
                    return False
                file.write(block)
    except (OSError, ValueError) as error:
        raise PackageIndexError(
            printable(with_hosts_only(f"Cannot fetch {offer.file}: {error}. Try again."))
        ) from error
    if offer.sha256 and sha256_of(path) != offer.sha256:
        raise PackageIndexError(
            f"{printable(offer.file)} does not have the hash that its index gives. Try again."
        )
    return True


@contextmanager
def _opened(url: str, policy: DependencyPolicy) -> Iterator[tuple[int, Iterator[bytes]]]:
    """The size that is promised, and the content. An index may be a folder."""
    if (place := urlsplit(url)).scheme == "file":
        with open(url2pathname(place.path), "rb") as file:
            yield os.fstat(file.fileno()).st_size, iter(lambda: file.read(MIB), b"")
        return
    with request(
        url, seconds_of_silence=_SILENCE_SECONDS, authorization=authorization(url, policy)
    ) as answer:
        if not answer.is_success:
            raise OSError(f"its index answers with status {answer.status_code}")
        yield int(answer.headers.get("Content-Length", 0)), answer.iter_bytes()


def _unpacked_size(path: Path, offer: Offer) -> int:
    """zipfile never yields more of a member than its header says, so the headers can be believed."""
    try:
        with path.open("rb") as file, open_zip(path) as wheel:
            # A tar of any size could stand in front of a small zip, and would be what is unpacked.
            if file.read(4) != b"PK\x03\x04":
                raise ValueError("it does not begin as a zip")
            return max(sum(member.file_size for member in wheel.infolist()), path.stat().st_size)
    except Exception as error:
        if not is_damage(error):
            raise
        raise RefusalError(
            f"Its dependency {printable(offer.file)} is damaged. Try another version."
        ) from error
