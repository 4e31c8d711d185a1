"""What only the organiser may know: the signing key, and each secret until its night is over."""

import secrets
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from referee.base.errors import InputError
from referee.base.files import read_bytes, read_text, sync, write_atomically
from referee.base.limits import KIB
from referee.records.seal import fingerprint, public_key
from referee.scoring.seeds import commitment_to

_SECRET_SIZE = 32


class Vault:
    """The caller holds the entries lock for whatever writes."""

    WRONG_KEY = (
        "The key in {} is not the one that signed this league's files. Put that one back from a backup."
    )

    def __init__(self, folder: Path) -> None:
        self._key_file = folder / "signing-key.pem"
        self._next_file = folder / "next.secret"
        self._identity_file = folder / "next.identity"
        self._exposure_file = folder / "next.exposed"
        self._folder = folder

    def create(self) -> None:
        if not self.has_key():
            pem = Ed25519PrivateKey.generate().private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
            write_atomically(self._key_file, pem, private=True)
        if not self._next_file.exists():
            self._draw_next()

    def has_key(self) -> bool:
        return self._key_file.exists()

    def key(self) -> Ed25519PrivateKey:
        if not self.has_key():
            raise InputError(
                f"The league's key, {self._key_file}, is missing. "
                "Put it back from a backup: nothing else can sign for this league. "
                "Without it the results can still be read and verified, and further nights need a new league."
            )
        try:
            key = serialization.load_pem_private_key(read_bytes(self._key_file, 16 * KIB), password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise InputError(f"{self._key_file} is not an Ed25519 key without a password. Restore it.")
        return key

    def fingerprint(self) -> str:
        return fingerprint(public_key(self.key()))

    def next_secret(self) -> bytes:
        """The secret that is promised for the next night. A lost one is never replaced in silence."""
        return self._read(self._next_file)

    def has_next(self) -> bool:
        try:
            return bool(self.next_secret())
        except InputError:
            return False

    def keep(self, secret: bytes) -> None:
        """Store the secret of a night that is about to begin."""
        self._write(self._file_for(commitment_to(secret)), secret)

    def use_up(self, commitment: str) -> None:
        """A night has begun on this commitment, so it can be promised no longer."""
        # If the identity is still this secret's, the last draw was cut short, and was promised to nobody.
        if self.is_next(commitment) or self._noted_identity()[1:] == [commitment]:
            self._draw_next()

    def is_next(self, commitment: str) -> bool:
        return self.has_next() and commitment_to(self.next_secret()) == commitment

    def replace_next(self) -> str | None:
        """Returns the commitment of the secret that is given up, unless that was missing or damaged."""
        before = None
        with suppress(InputError):
            self.keep(secret := self.next_secret())  # another copy of the league may have announced it
            before = commitment_to(secret)
        self._draw_next()
        return before

    def may_be_a_copy(self) -> bool:
        """Whether there is a next secret that is not provably the very file that was drawn here."""
        try:
            return self.has_next() and self._noted_identity()[:1] != [self._identity()]
        except OSError:
            return True

    def mark_exposed(self, reason: str) -> None:
        """The next secret may be known, so it is to be retired before any night uses it."""
        write_atomically(self._exposure_file, reason.encode(), private=True)

    def exposure(self) -> str | None:
        return read_text(self._exposure_file, 8 * KIB) if self._exposure_file.exists() else None

    def end_exposure(self) -> None:
        self._exposure_file.unlink(missing_ok=True)
        sync(self._folder)

    def holds(self, commitment: str) -> bool:
        try:
            return bool(self.secret_behind(commitment))
        except InputError:
            return False

    def secret_behind(self, commitment: str) -> bytes:
        secret = self._read(self._file_for(commitment))
        if commitment_to(secret) != commitment:
            raise InputError(f"{self._file_for(commitment)} is not the secret of this night. Restore it.")
        return secret

    def _draw_next(self) -> None:
        self._write(self._next_file, secret := new_secret())
        note = f"{self._identity()}\n{commitment_to(secret)}\n"
        write_atomically(self._identity_file, note.encode(), private=True)

    def _noted_identity(self) -> list[str]:
        """That of the last secret to be drawn, and then its commitment."""
        with suppress(InputError):
            return read_text(self._identity_file, KIB).splitlines()
        return []

    def _identity(self) -> str:
        """No program that copies a file can keep these, and a rename of the folder does.

        A chmod changes the time too, and cannot be told from an old secret that is written over the file.
        """
        status = self._next_file.stat()
        return f"{status.st_ino} {status.st_ctime_ns}"

    def _file_for(self, commitment: str) -> Path:
        return self._folder / f"{commitment}.secret"

    @staticmethod
    def _write(path: Path, secret: bytes) -> None:
        write_atomically(path, secret.hex().encode() + b"\n", private=True)

    @staticmethod
    def _read(path: Path) -> bytes:
        try:
            secret = bytes.fromhex(read_text(path, KIB))
        except (ValueError, InputError):
            secret = b""
        if len(secret) != _SECRET_SIZE:
            remedy = f'`referee {"retire-secret" if path.stem == "next" else "record-loss"} --reason "…"`'
            raise InputError(
                f"{path} is missing or damaged: it should hold {_SECRET_SIZE} bytes in hex. "
                f"Put it back from a backup, or go on without it with {remedy}."
            )
        return secret


def new_secret() -> bytes:
    return secrets.token_bytes(_SECRET_SIZE)
