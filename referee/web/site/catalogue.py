"""What a site has published, for a program: a static host lists no folder. See docs/reference/site.md."""

from typing import Annotated

from msgspec import Meta, Struct

from referee.replay.records import FolderName

_MOST_FILES = 20_000

# Whoever reads the catalogue makes paths of these.
_RecordAddress = Annotated[str, Meta(pattern=r"\Anights/([a-z0-9][a-z0-9-]{0,99}/)?[a-z0-9-]{1,99}\.json\Z")]


class Catalogue(Struct, frozen=True, kw_only=True):
    format: Annotated[int, Meta(ge=1, le=1)] = 1
    nights: Annotated[tuple[FolderName, ...], Meta(max_length=_MOST_FILES)]  # that have a record and a zip
    unfinished: Annotated[tuple[FolderName, ...], Meta(max_length=_MOST_FILES)]  # that have neither yet
    records: Annotated[tuple[_RecordAddress, ...], Meta(max_length=_MOST_FILES)]  # notices included
