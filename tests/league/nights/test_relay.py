"""Which relays are asked, and how. All of them are on the loopback, those that stand for drand's too."""

import socket

import pytest
from msgspec.structs import replace

from referee.api import League
from referee.league.nights.relay import BeaconError, chain_of, fetch_round
from referee.records.beacon import Beacon
from referee.records.formats import plain
from tests.league.relay import running_relay, signature
from tests.records.test_beacon import QUICKNET, ROUND

UNSIGNED = replace(ROUND, signature=None)


@pytest.fixture
def public(monkeypatch):
    """One that serves another chain, and then one that serves quicknet."""
    with running_relay() as false, running_relay() as true:
        true.info = plain(QUICKNET) | {"schemeID": QUICKNET.scheme}
        true.round = lambda number: {"signature": ROUND.signature}
        monkeypatch.setattr("referee.league.nights.relay.PUBLIC_RELAYS", (false.url, true.url))
        yield false, true


@pytest.mark.parametrize(
    "path",
    [
        "",
        "/public/latest",
        "/v2/beacons/ours/",
        "/v2/beacons/ours/rounds/latest",
        f"/v2/chains/{'ab' * 32}/info",
    ],
)
def test_an_address_of_either_api_gives_the_chain_and_its_rounds(tmp_path, path):
    with running_relay(key=5) as relay:
        address = League.create(tmp_path).settings([f"beacon={relay.url}{path}"]).beacon
        assert fetch_round(Beacon(chain_of(address), 7), address).signature == signature(7, 5)


def test_an_answer_is_read_only_up_to_a_limit():
    with running_relay() as relay:
        relay.info["padding"] = "x" * 15_000
        assert chain_of(relay.url).period == 1
        relay.info["padding"] = "x" * 17_000
        with pytest.raises(BeaconError, match="does not answer as drand does"):
            chain_of(relay.url)


@pytest.mark.parametrize("path", [QUICKNET.hash, "v2/beacons/quicknet"])
def test_when_a_public_relay_of_quicknet_fails_the_others_are_asked(public, path):
    named = f"{public[0].url}/{path}"
    assert (chain_of(named), fetch_round(UNSIGNED, named)) == (QUICKNET, ROUND)
    assert public[1].asked == [f"/{QUICKNET.hash}/info", f"/{QUICKNET.hash}/public/{ROUND.round}"]


def test_no_other_relay_is_asked_for_another_chain(public):
    beacon = Beacon(chain_of(public[0].url), 7)
    public[0].round = lambda number: None
    with pytest.raises(BeaconError, match="status 404"):
        fetch_round(beacon, public[0].url)
    assert public[1].asked == []


@pytest.mark.parametrize(
    ("addresses", "goes_on"),
    [(["127.0.0.1"], False), (["10.0.0.7"], False), (["fd00::7", "1.2.3.4"], False), (["1.2.3.4"], True)],
)
def test_no_other_relay_is_asked_in_place_of_a_private_one(public, monkeypatch, addresses, goes_on):
    def look_up(host, port, *rest, real=socket.getaddrinfo):
        """A connection names a port, and so still goes to the loopback."""
        return real(host, port, *rest) if port else [(0, 0, 0, "", (address, 0)) for address in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    with running_relay() as own:
        named = f"{own.url}/{QUICKNET.hash}"
        if goes_on:
            assert fetch_round(UNSIGNED, named) == ROUND
        else:
            with pytest.raises(BeaconError, match="false signature"):
                fetch_round(UNSIGNED, named)
    assert bool(public[1].asked) == goes_on
