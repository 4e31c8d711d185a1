"""Keeps each night's zip, once it has been asked for. Packing has a thread of its own, so no page waits."""

import asyncio
import hashlib
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from referee.base.limits import MIB
from referee.web.site.contents import Item


class Archive:
    """In a file with no name, which takes no memory and is gone when the last download of it ends."""

    def __init__(self, item: Item) -> None:
        content = item.content()
        self.size, self.etag = len(content), f'"{hashlib.sha256(content).hexdigest()[:24]}"'
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._file.write(content)
        self._file.flush()

    def blocks(self) -> Iterator[bytes]:
        for start in range(0, self.size, MIB):
            yield os.pread(self._file.fileno(), MIB, start)


class Archives:
    """Used from the event loop."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="archives")
        self._kept: dict[str, tuple[object, asyncio.Future[Archive]]] = {}

    async def get(self, address: str, item: Item) -> Archive:
        source, archive = self._kept.get(address, (None, None))
        if archive is None or source != item.source or (archive.done() and archive.exception()):
            archive = asyncio.wrap_future(self._thread.submit(Archive, item))
            self._kept[address] = item.source, archive
        return await asyncio.shield(archive)
