"""A second verifier of seals, seeds and the shuffle, which follows the manual and imports no referee."""

import hashlib
import hmac
import itertools
import json
import re
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

PAGE = (Path(__file__).parents[2] / "docs/specification/formats.md").read_text(encoding="utf-8")
SAMPLES = Path(__file__).with_name("samples")
RANKS = "6789TJQKA"


def sha256(data):
    return hashlib.sha256(data).digest()


def derive(key, *parts):
    return hmac.new(key, "\n".join(str(part) for part in parts).encode(), hashlib.sha256).digest()


def words(seed):
    for number in itertools.count():
        block = sha256(seed + number.to_bytes(4, "big"))
        yield from (int.from_bytes(block[at : at + 4], "big") for at in range(0, 32, 4))


def shuffle(stream):
    deck = [rank + suit for rank in RANKS for suit in "CDHS"]
    for size in range(36, 1, -1):
        place = next(word for word in stream if word < 2**32 - 2**32 % size) % size
        deck[size - 1], deck[place] = deck[place], deck[size - 1]
    return deck


def cut(seed):
    stream = words(seed)
    while True:
        ranks = [RANKS.index(card[0]) for card in shuffle(stream)[:2]]
        if ranks[0] != ranks[1]:
            return ranks.index(min(ranks))


def unseal(path):
    """The seal, once it has been checked."""
    *body, last = path.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").splitlines(True)
    kind = "replay" if path.suffix == ".jsonl" else "record"
    seal = json.loads(last) if kind == "replay" else json.loads(b"{" + last)["seal"]
    assert seal["sha256"] == sha256(b"".join(body)).hex()
    if seal["signed"]:
        text = f"durak-referee {kind} 1\n{seal['sha256']}".encode()
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(seal["key"])).verify(
            bytes.fromhex(seal["signature"]), text
        )
    assert f"`{re.sub('[0-9a-f]{64,}', '…', last.decode().removesuffix(chr(10)))}`" in PAGE
    return seal


def check_game(path, night_key, series):
    header, *moves, _, _ = map(json.loads, path.read_bytes().splitlines())
    place = (series["stage"], series["round"], series["leg"], *series["bots"], header["game"])
    deal, cut_seed, *bots = (derive(night_key, label, *place) for label in ("deal", "cut", "bot 0", "bot 1"))
    has_cut = header["game"] == 1
    seeds = {
        "deal": deal.hex(),
        "cut": cut_seed.hex() if has_cut else None,
        "bots": [one.hex() for one in bots],
    }
    assert header["seeds"] == seeds
    deck = shuffle(words(deal))
    assert header["deck"] == deck
    opener = 1 - header["dealer"]
    if has_cut:
        assert header["dealer"] == cut(cut_seed)
        trumps = [(RANKS.index(card[0]), at) for at, card in enumerate(deck[:12]) if card[1] == deck[12][1]]
        opener = header["dealer"] if trumps and min(trumps)[1] % 2 else opener
    assert header["opener"] == opener
    assert all(move["charged_us"] == max(move["wall_us"] - move["host_us"], move["cpu_us"]) for move in moves)


def check_nights(nights):
    """Returns how many games were checked."""
    links = sorted(
        ((json.loads(path.read_bytes()), path) for path in nights.glob("*/*.json")),
        key=lambda link: link[0]["sequence"],
    )
    previous, games = None, 0
    for record, path in links:
        assert record["previous"] == previous
        previous = unseal(path)["sha256"]
        night = json.loads(path.with_name("night.json").read_bytes())
        secret = bytes.fromhex(night["secret"])
        assert sha256(secret).hex() == night["plan"]["commitment"]
        key = derive(secret, "night", *sorted(entrant["digest"] for entrant in night["plan"]["entrants"]))
        for series in record.get("series", []):
            for game in series["games"]:
                attempt = f"-attempt-{game['attempt']}" if game["attempt"] > 1 else ""
                replay = path.parent / series["id"] / f"game-{game['game']}{attempt}.jsonl"
                seal = unseal(replay)
                assert (seal["sha256"], seal["key"]) == (game["sha256"], record["seal"]["key"])
                check_game(replay, key, series)
                games += 1
    return games


def test_the_pages_test_vector_follows_from_its_words():
    secret = sha256(b"example")
    key = derive(secret, "night", "a" * 64, "b" * 64)
    labels = ("deal", "cut", "bot 0", "bot 1")
    seeds = {label: derive(key, label, "round-robin", 1, 1, "ann", "bob", 1) for label in labels}
    hexadecimal = {"secret": secret, "commitment": sha256(secret), "night key": key, **seeds}
    vector = PAGE.partition("### Test vector")[2].split("```")[1].splitlines()[1:]
    assert dict(re.split("  +", line) for line in vector) == {
        **{name: value.hex() for name, value in hexadecimal.items()},
        "deck": " ".join(shuffle(words(seeds["deal"]))),
        "dealer": str(cut(seeds["cut"])),
        "move 1, seat 0": str(int.from_bytes(sha256(seeds["bot 0"] + b"\0\0\0\1")[:8], "big")),
    }


def test_it_accepts_the_stored_league():
    assert check_nights(SAMPLES / "league/nights") == 5


def test_it_accepts_a_night_that_this_version_has_just_written(league, night):
    assert check_nights(league.nights_folder) == len(list(night.glob("*/*.jsonl")))
    digits = sha256(bytes.fromhex(unseal(night / "night.json")["key"])).hex()[:32]
    assert "-".join(re.findall("....", digits)) == league.vault.fingerprint()


def test_it_refuses_an_edited_night(league, night):
    replay = night / "round-robin-2-1/game-2.jsonl"
    replay.write_bytes(replay.read_bytes().replace(b'"test"', b'"best"'))
    with pytest.raises(AssertionError):
        check_nights(league.nights_folder)


def test_it_finds_the_deal_of_the_stored_match():
    path = SAMPLES / "games/draw.jsonl"
    header = json.loads(path.read_bytes().splitlines()[0])
    assert not unseal(path)["signed"]
    assert header["deck"] == shuffle(words(derive(sha256(b"s"), "deal", "match", (header["game"] + 1) // 2)))


def test_the_page_names_every_field_that_the_samples_hold():
    texts = [path.read_text(encoding="utf-8") for path in SAMPLES.rglob("*.json*")]
    fields = {
        name for text in texts for name in re.findall(r'"(\w+)":', re.sub(r'"versions":\{.*?\}', "", text))
    }
    assert len(fields) > 80
    assert {name for name in fields if not re.search(rf"[`{{\" ]{name}[`,}}\"]", PAGE)} == set()
