"""The real values of drand's quicknet, offline."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from referee.records.beacon import PUBLIC_CHAINS, Beacon

(QUICKNET,) = PUBLIC_CHAINS
ROUND = Beacon(
    QUICKNET,
    1000,
    "b44679b9a59af2ec876b1a6b1ad52ea9b1615fc3982b19576350f93447cb1125e342b73a8dd2bacbe47e4b6b63ed5e39",
)
NO_KEY, NO_SIGNATURE = "c" + "0" * 191, "c" + "0" * 95  # the points at infinity, which fit any message


def test_a_real_round_is_signed_and_gives_its_randomness():
    assert ROUND.is_signed()
    assert ROUND.randomness == "fe290beca10872ef2fb164d2aa4442de4566183ec51c56ff3cd603d930e54fdd"
    assert ROUND.describe() == "round 1000 of drand's quicknet, at 2023-08-23 15:59:24 UTC"


@pytest.mark.parametrize(
    "changes",
    [
        {"round": 1001},
        {"signature": "9" + ROUND.signature[1:]},
        {"signature": ROUND.signature[:-1] + "8"},
        {"signature": None},
        {"signature": NO_SIGNATURE, "chain": replace(QUICKNET, public_key=NO_KEY)},
    ],
)
def test_nothing_else_is(changes):
    assert not replace(ROUND, **changes).is_signed()


def test_the_round_after_a_moment_is_not_out_at_that_moment():
    moments = [ROUND.time + timedelta(seconds=seconds) for seconds in (-0.5, 0, 2.5, 3)]
    assert list(map(QUICKNET.round_after, moments)) == [1000, 1001, 1001, 1002]
    assert QUICKNET.round_after(datetime(2020, 1, 1, tzinfo=UTC)) == 1


def test_a_public_chain_is_known_only_with_its_own_key_and_clock():
    assert QUICKNET.problem() is None
    assert "not that chain's times" in replace(QUICKNET, genesis_time=1_800_000_000).problem()
    assert "not a known public one" in replace(QUICKNET, public_key=NO_KEY).name
