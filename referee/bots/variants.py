"""A stored bot with further arguments. They change how it plays, so it gets a digest of its own."""

import shutil
from collections.abc import Sequence

from msgspec.structs import replace

from referee.base.files import draft_in, publish
from referee.bots.record import FILES, WHEELS, digest_of, read_record, write_record
from referee.bots.store import Store


def with_arguments(store: Store, digest: str, arguments: Sequence[str]) -> str:
    """The digest of the same files, run with `arguments` after their own command."""
    home = store.root / digest
    record = read_record(home)
    record = replace(record, command=(*record.command, *arguments), build=(), source_digest=None)
    variant = digest_of(record, home / FILES)
    if not store.has(variant):
        with draft_in(store.root) as draft:
            for part in (FILES, WHEELS):
                if (home / part).exists():
                    shutil.copytree(home / part, draft / part, symlinks=True)
            write_record(record, draft)
            publish(draft, store.root / variant)
    return variant
