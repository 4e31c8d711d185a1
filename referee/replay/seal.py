"""Seals: the last line of a replay, a record or a receipt, which signs the lines before it."""

from __future__ import annotations

import codecs
import hashlib
from typing import Annotated, Literal

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Meta, Struct

from referee.replay.lines import Digest

SealedKind = Literal["replay", "record"]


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
    digest = hashlib.sha256(body).hexdigest()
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
