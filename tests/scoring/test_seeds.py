import hashlib
import hmac
from dataclasses import replace

from referee.scoring.seeds import (
    commitment_to,
    match_seeds,
    night_key,
    request_seed,
    secret_from_text,
    series_seeds,
)
from referee.scoring.series import Pairing

SECRET = secret_from_text("secret")
KEY = night_key(SECRET, ["bb", "aa"])
PAIRING = Pairing("swiss", 3, 1, 7, ("Åsa", "b"))


def test_seeds_are_hmacs_over_labelled_lines():
    secret = hashlib.sha256(b"secret").digest()
    key = hmac.digest(secret, b"night\naa\nbb", "sha256")
    seeds = series_seeds(KEY, PAIRING, 1)

    assert commitment_to(SECRET) == hashlib.sha256(secret).hexdigest()
    assert [seeds.deal, seeds.cut, *seeds.bots] == [
        hmac.digest(key, f"{label}\nswiss\n3\n1\nÅsa\nb\n1".encode(), "sha256").hex()
        for label in ("deal", "cut", "bot 0", "bot 1")
    ]
    assert match_seeds(SECRET, 4).deal == hmac.digest(secret, b"deal\nmatch\n4", "sha256").hex()


def test_every_entrant_changes_the_deals_and_their_order_does_not():
    assert night_key(SECRET, ["aa", "bb"]) == KEY
    assert KEY not in (night_key(SECRET, ["aa", "bc"]), night_key(SECRET, ["aa", "bb", "bb"]))


def test_no_two_games_share_a_seed():
    changes = ({}, {"stage": "play-off"}, {"round": 4}, {"leg": 2}, {"bots": ("b", "Åsa")})
    games = [series_seeds(KEY, replace(PAIRING, **change), game) for change in changes for game in (1, 2)]
    seeds = [seed for game in games for seed in (game.deal, *game.bots)]
    assert len(set(seeds)) == len(seeds)


def test_only_a_series_first_game_has_a_cut_and_every_game_of_a_match_has_one():
    assert series_seeds(KEY, PAIRING, 2).cut is None
    assert match_seeds(SECRET, 2).cut is not None


def test_each_request_has_its_own_64_bit_seed():
    assert request_seed(b"a", 1) == int(hashlib.sha256(b"a\0\0\0\1").hexdigest()[:16], 16)
    assert len({request_seed(seed, move) for seed in (b"a", b"b") for move in range(600)}) == 1200
