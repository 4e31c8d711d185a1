"""Seals: the last line of a replay, a record or a receipt, which signs the lines before it.

Taking one off tells a cut-off file, an edited one and a newer format apart.
"""

from __future__ import annotations

import codecs
import hashlib
import re
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Meta, Struct

from referee.base.files import UnreadableError, read_bytes
from referee.records.formats import NEWEST_FORMAT, UPGRADE, Finding, FindingError, Kind, decode, encode_line
from referee.records.lines import Digest, Ordinal

SealedKind = Literal["replay", "record"]

ZIP_START = b"PK\x03\x04"
_OPENING = b'{"type":"'
_TAG = re.compile(_OPENING + rb'(game|night|ruling|sequel|plan|receipt|loss|retirement|announcement|rename)"')
_AROUND_THE_SEAL = {"replay": (b"", b""), "record": (b'"seal":', b"}")}
_SEAL_MARK = re.compile(rb'"type": ?"seal"|"signed":')


class Seal(Struct, frozen=True, omit_defaults=True, tag="seal"):
    sha256: Digest  # of the earlier lines; it is also the digest by which records name the file
    signed: bool
    key: Digest | None = None  # the Ed25519 public key
    signature: Annotated[str, Meta(pattern=r"\A[0-9a-f]{128}\Z")] | None = None

    @property
    def signer(self) -> str | None:
        return fingerprint(self.key) if self.key else None

    def problem(self, kind: SealedKind) -> str | None:
        """Why this is not a good seal for the content that has its digest, if it is not."""
        if not self.signed:
            return "an unsigned seal holds a key or a signature" if self.key or self.signature else None
        if not self.key or not self.signature:
            return "the seal's key or signature has been removed"
        try:
            key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(self.key))
            key.verify(bytes.fromhex(self.signature), _signed_text(kind, self.sha256))
        except (InvalidSignature, ValueError):
            return "the signature does not fit the content and the key"
        return None


def make_seal(kind: SealedKind, body: bytes, key: Ed25519PrivateKey | None) -> Seal:
    return seal_for(kind, hashlib.sha256(body).hexdigest(), key)


def seal_for(kind: SealedKind, digest: str, key: Ed25519PrivateKey | None) -> Seal:
    if key is None:
        return Seal(digest, signed=False)
    return Seal(
        digest, signed=True, key=public_key(key), signature=key.sign(_signed_text(kind, digest)).hex()
    )


def public_key(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def fingerprint(key: str) -> str:
    """A public key as people compare it: the first 128 bits of its SHA-256."""
    digits = hashlib.sha256(bytes.fromhex(key)).hexdigest()
    return "-".join(digits[start : start + 4] for start in range(0, 32, 4))


def as_written(data: bytes) -> bytes:
    """Undo the two things that a Windows editor does to a file unasked."""
    data = data.removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r\n", b"\n") if b"\r" in data else data


def _signed_text(kind: SealedKind, digest: str) -> bytes:
    return f"durak-referee {kind} 1\n{digest}".encode()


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
