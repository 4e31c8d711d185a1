"""Takes the seal off a file, and tells a cut-off file, an edited one and a newer format apart."""

import codecs
import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from referee.base.files import UnreadableError, read_bytes
from referee.replay.codec import decode, encode_line
from referee.replay.findings import Finding, FindingError, Kind
from referee.replay.formats import NEWEST_FORMAT, UPGRADE
from referee.replay.lines import Digest, Ordinal
from referee.replay.seal import Seal, SealedKind, as_written

ZIP_START = b"PK\x03\x04"
_OPENING = b'{"type":"'
_TAG = re.compile(_OPENING + rb'(game|night|ruling|sequel|plan|receipt|loss|retirement)"')
_AROUND_THE_SEAL = {"replay": (b"", b""), "record": (b'"seal":', b"}")}
_SEAL_MARK = re.compile(rb'"type": ?"seal"|"signed":')


class _AnyFormat(Struct):
    """What the first line of a replay, or a record, holds in every format to come."""

    format: Ordinal


class _AnySeal(Struct, tag="seal"):
    """And what every seal does."""

    sha256: Digest


class SealedFile(NamedTuple):
    content: bytes  # as it was written
    seal: Seal | Finding  # or how that is broken

    @property
    def body(self) -> bytes:
        return _body_of(self.content)

    def whole_seal(self) -> Seal:
        if isinstance(self.seal, Finding):
            raise FindingError(*self.seal)
        return self.seal


def seal_line(kind: SealedKind, seal: Seal) -> bytes:
    """The one way to write a file's last line, which nothing signs."""
    before, after = _AROUND_THE_SEAL[kind]
    return before + encode_line(seal)[:-1] + after + b"\n"


def kind_of(start: bytes) -> SealedKind | None:
    """What a file says that it is, in its first bytes."""
    tag = _TAG.match(start.removeprefix(codecs.BOM_UTF8))
    return tag and ("replay" if tag[1] == b"game" else "record")


def read_sealed(path: Path, kind: SealedKind, limit: int) -> SealedFile:
    """Every record and replay is read here. Raises FindingError if there is no whole body to read."""
    try:
        content = as_written(read_bytes(path, limit))
    except UnreadableError as error:
        raise FindingError(Kind.UNREADABLE, None, error.wording.format(file="it")) from error
    return SealedFile(content, _seal_of(content, kind))


def _body_of(data: bytes) -> bytes:
    return data[: data.rstrip().rfind(b"\n") + 1]


def _seal_of(data: bytes, kind: SealedKind) -> Seal | Finding:
    body = _body_of(data)
    last = data[len(body) :]
    before, after = _AROUND_THE_SEAL[kind]
    text = last.strip().removeprefix(before).removesuffix(after)
    version = _format_of(data.partition(b"\n")[0] if kind == "replay" else data)
    try:
        digest = decode(text, _AnySeal).sha256
    except ValueError:
        _refuse_newer(version)
        raise _without_seal(data, kind, last, is_ours=version is not None) from None
    if hashlib.sha256(body).hexdigest() != digest:
        return Finding(Kind.EDITED, None, "the content is not what was sealed")
    _refuse_newer(version)
    try:
        seal = decode(text, Seal)
    except ValueError as error:
        problem: str | None = f"the seal is damaged: {error}"
    else:
        problem = seal.problem(kind) or _spelling_problem(last, seal_line(kind, seal))
    if problem:
        return Finding(Kind.EDITED, body.count(b"\n") + 1, problem)
    if version is None:
        raise FindingError(Kind.MALFORMED, 1, "it is not JSON that gives its format's number")
    return seal


def _format_of(text: bytes) -> int | None:
    try:
        return decode(text, _AnyFormat).format
    except ValueError:
        return None


def _refuse_newer(version: int | None) -> None:
    if version is not None and version > NEWEST_FORMAT:
        advice = f"this referee reads up to {NEWEST_FORMAT}. {UPGRADE}"
        raise FindingError(Kind.NEWER_FORMAT, 1, f"it is in format {version}, and {advice}")


def _spelling_problem(found: bytes, exact: bytes) -> str | None:
    if found == exact:
        return None
    if found == exact[:-1]:
        raise FindingError(Kind.CUT_OFF, None, "the line break after the seal is missing")
    if found.startswith(exact):
        return "blank lines have been added after the seal"
    return "the seal is not written as it was"


def _without_seal(data: bytes, kind: SealedKind, last: bytes, *, is_ours: bool) -> FindingError:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return FindingError(
            Kind.EDITED, None, "it has been saved as UTF-16. Get the original, which is UTF-8"
        )
    if not data:
        return FindingError(Kind.CUT_OFF, None, "it is empty")
    if data.startswith(ZIP_START):
        return FindingError(Kind.UNREADABLE, None, f"it is a zip file, not a {kind}. Unpack it first")
    if (other := kind_of(data)) not in (None, kind):
        return FindingError(Kind.UNREADABLE, None, f"it is a {other}, not a {kind}")
    if not is_ours and not _OPENING.startswith(data[: len(_OPENING)]):
        return FindingError(Kind.UNREADABLE, None, f"it is not a {kind}")
    if b"\r" in data.removesuffix(b"\r"):
        return FindingError(Kind.EDITED, None, "its line breaks are neither LF nor CRLF")
    line = data.rstrip().count(b"\n") + 1
    if _SEAL_MARK.search(data, 0, len(data) - len(last)):
        return FindingError(Kind.EDITED, line, "text has been added after the seal")
    if _SEAL_MARK.search(last) and last.endswith(b"\n"):
        return FindingError(Kind.EDITED, line, "the seal is damaged")
    return FindingError(Kind.CUT_OFF, line, "it ends before its seal is complete")
