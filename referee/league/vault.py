"""What only the organiser may know: the signing key, and each secret until its night is over."""

import secrets
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from referee.base.errors import InputError
from referee.base.files import read_bytes, read_text, write_atomically
from referee.base.limits import KIB
from referee.replay.seal import fingerprint, public_key
from referee.scoring.seeds import commitment_to

_SECRET_SIZE = 32


class Vault:
    """The caller holds the entries lock for whatever writes."""

    def __init__(self, folder: Path) -> None:
        self._key_file = folder / "signing-key.pem"
        self._next_file = folder / "next.secret"
        self._folder = folder

    def create(self) -> None:
        if not self._key_file.exists():
            pem = Ed25519PrivateKey.generate().private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
            write_atomically(self._key_file, pem, private=True)
        self.next_secret()

    def key(self) -> Ed25519PrivateKey:
        if not self._key_file.exists():
            raise InputError(
                f"The league's key, {self._key_file}, is missing. "
                "Restore it, or make one with `referee init`."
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
        """The secret that is promised for the next night. It is drawn when it is first needed."""
        if not self._next_file.exists():
            self._write(self._next_file, new_secret())
        return self._read(self._next_file)

    def keep(self, secret: bytes) -> None:
        """Store the secret of a night that is about to begin."""
        self._write(self._file_for(commitment_to(secret)), secret)

    def retire(self, commitment: str) -> None:
        """A night has begun on this commitment, so it can be promised no longer."""
        if commitment_to(self.next_secret()) == commitment:
            self._write(self._next_file, new_secret())

    def secret_behind(self, commitment: str) -> bytes:
        secret = self._read(self._file_for(commitment))
        if commitment_to(secret) != commitment:
            raise InputError(f"{self._file_for(commitment)} is not the secret of this night. Restore it.")
        return secret

    def _file_for(self, commitment: str) -> Path:
        return self._folder / f"{commitment}.secret"

    @staticmethod
    def _write(path: Path, secret: bytes) -> None:
        write_atomically(path, secret.hex().encode() + b"\n", private=True)

    @staticmethod
    def _read(path: Path) -> bytes:
        try:
            secret = bytes.fromhex(read_text(path, KIB))
        except ValueError:
            secret = b""
        if len(secret) != _SECRET_SIZE:
            raise InputError(f"{path} is damaged: it should hold {_SECRET_SIZE} bytes in hex. Restore it.")
        return secret


def new_secret() -> bytes:
    return secrets.token_bytes(_SECRET_SIZE)
