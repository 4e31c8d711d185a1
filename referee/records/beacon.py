"""A round of a drand chain: a value that nobody knows before its time, and that anyone can check after it."""

import hashlib
from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct

SCHEME = "bls-unchained-g1-rfc9380"
TAG = b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_"

_LAST_TIME = 253_370_764_800  # the year 9999


class BeaconChain(Struct, frozen=True):
    public_key: Annotated[str, Meta(pattern=r"\A[0-9a-f]{192}\Z")]
    genesis_time: Annotated[int, Meta(ge=0, le=_LAST_TIME)]  # of round 1, in seconds since 1970
    period: Annotated[int, Meta(ge=1, le=86_400)]  # in seconds
    hash: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    scheme: str

    @property
    def is_public(self) -> bool:
        return self in PUBLIC_CHAINS

    @property
    def name(self) -> str:
        return PUBLIC_CHAINS.get(
            self, f"the chain with the key {self.public_key[:16]} (not a known public one)"
        )

    def problem(self) -> str | None:
        if self.scheme != SCHEME:
            return f"its scheme is not {SCHEME}"
        for known, name in PUBLIC_CHAINS.items():
            # A false clock would pass off a round that is long out as one to come.
            if self.public_key == known.public_key and self != known:
                return f"it has the key of {name}, but not that chain's times or hash"
        return None if _is_a_key(self.public_key) else "its public key is no key"

    def round_after(self, moment: datetime) -> int:
        return max(1, int(moment.timestamp() - self.genesis_time + self.period) // self.period + 1)


PUBLIC_CHAINS = {
    BeaconChain(
        public_key="83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c"
        "8c4b450b6a0a6c3ac6a5776a2d1064510d1fec758c921cc22b0e17e63aaf4bcb"
        "5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a",
        genesis_time=1692803367,
        period=3,
        hash="52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971",
        scheme=SCHEME,
    ): "drand's quicknet"
}

Signature = Annotated[str, Meta(pattern=r"\A[0-9a-f]{96}\Z")]


class Beacon(Struct, frozen=True):
    """The round that a night is dealt from."""

    chain: BeaconChain
    round: Annotated[int, Meta(ge=1, lt=2**53)]
    signature: Signature | None = None  # until the round is out

    @property
    def time(self) -> datetime:
        seconds = self.chain.genesis_time + (self.round - 1) * self.chain.period
        return datetime.fromtimestamp(min(seconds, _LAST_TIME), UTC)

    @property
    def randomness(self) -> str | None:
        return hashlib.sha256(bytes.fromhex(self.signature)).hexdigest() if self.signature else None

    def describe(self) -> str:
        return f"round {self.round} of {self.chain.name}, at {self.time:%Y-%m-%d %H:%M:%S} UTC"

    def is_signed(self) -> bool:
        """By its chain. A round has only one signature, and that has only one spelling."""
        from py_arkworks_bls12381 import GT, G1Point, G2Point

        if self.signature is None or not _is_a_key(self.chain.public_key):
            return False
        try:
            signature = G1Point.from_compressed_bytes(bytes.fromhex(self.signature))
        except ValueError:
            return False
        key = G2Point.from_compressed_bytes(bytes.fromhex(self.chain.public_key))
        message = G1Point.hash_to_curve(hashlib.sha256(self.round.to_bytes(8)).digest(), TAG)
        is_canonical = signature.to_compressed_bytes().hex() == self.signature
        return is_canonical and GT.pairing_check([signature, -message], [G2Point(), key])


def _is_a_key(text: str) -> bool:
    from py_arkworks_bls12381 import G2Point

    try:
        return G2Point.from_compressed_bytes(bytes.fromhex(text)) != G2Point.identity()
    except ValueError:
        return False
