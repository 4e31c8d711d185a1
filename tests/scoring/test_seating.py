"""Who sits with whom at tables of three to five."""

import hashlib
import random
from collections import Counter
from itertools import pairwise, permutations

import pytest

from referee.api import InputError
from referee.durak import Rules
from referee.scoring.formats import Format, FormatKind
from referee.scoring.scoreboard import Scoreboard
from tests.scoring.nights import larger_night, names

SIDES = (3, 4, 5)


def tables_of(scoreboard):
    return [series.bots for series in scoreboard.series.values()]


def drawn(size, sides, **settings):
    scoreboard = Scoreboard(names(size), Format(**settings), 1, rules=Rules(players=sides))
    assert len(scoreboard.series) == scoreboard.expected_series
    assert all(len(set(table)) == sides for table in tables_of(scoreboard))
    return tables_of(scoreboard)


def counts(tables, size):
    """Of each bot's series, of each two's meetings, and of how often one has the other on its left."""
    played = Counter(bot for table in tables for bot in table)
    met = Counter(pair for table in tables for pair in permutations(table, 2))
    left = Counter(pair for table in tables for pair in pairwise((*table, table[0])))
    pairs = list(permutations(names(size), 2))
    return [played[bot] for bot in names(size)], [met[pair] for pair in pairs], [left[pair] for pair in pairs]


def spread(numbers):
    return max(numbers) - min(numbers)


@pytest.mark.parametrize("sides", SIDES)
def test_a_round_robin_is_as_even_as_whole_numbers_allow(sides):
    for size in (*range(sides, 26), 40, 101):
        played, met, left = counts(drawn(size, sides), size)
        assert (spread(played), spread(met) <= 1, spread(left) <= 1, min(met) > 0) == (0, True, True, True), (
            size
        )


@pytest.mark.parametrize("sides", SIDES)
@pytest.mark.parametrize("legs", [2, 5])
def test_more_legs_do_not_add_up_what_is_uneven_in_one(sides, legs):
    for size in (sides, 6, 8, 9, 12, 20):
        tables = drawn(size, sides, legs=legs)
        played, met, left = counts(tables, size)
        assert len(tables) == legs * len(drawn(size, sides))
        assert (spread(played), spread(met) <= 2, spread(left) <= 2) == (0, True, True), size


@pytest.mark.parametrize("sides", SIDES)
def test_in_a_gauntlet_each_bot_sits_once_in_each_place_beside_the_challenger(sides):
    tables = drawn(7, sides, kind=FormatKind.GAUNTLET, challenger="003")
    first, *others = zip(*tables, strict=True)
    assert set(first) == {"003"}
    assert all(sorted([*seat, "003"]) == names(7) for seat in others)


@pytest.mark.parametrize("sides", SIDES)
def test_a_swiss_shares_out_its_byes_and_seldom_repeats_a_meeting(sides):
    chance = random.Random(1)
    for size in (sides, sides + 1, 2 * sides - 1, 13, 41):
        night = larger_night(
            names(size), sides, lambda _: chance.sample(range(1, sides + 1), sides), kind="swiss"
        )
        played, met, left = counts(tables_of(night), size)
        assert len(night.series) == night.expected_series
        assert spread(played) <= 1
        assert spread([row.byes for row in night.standings()]) <= 1
    assert max(met) <= 3
    assert sum(count > 1 for count in met) < 0.15 * sum(count > 0 for count in met)
    assert sum(count > 1 for count in left) < 0.02 * sum(left)


def by_seed(series):
    return [sorted(series.bots).index(bot) + 1 for bot in series.bots]


def test_a_swiss_keeps_the_best_seeds_apart_and_then_seats_the_winners_together():
    tables = tables_of(larger_night(names(9), 3, by_seed, kind="swiss", rounds=2))
    assert [table[0] for table in tables[:3]] == list(tables[3]) == names(3)


@pytest.mark.parametrize(("parted", "digest"), [(False, "8457349a2c3b0b8b"), (True, "fc6437f79d78634f")])
def test_the_draws_never_change_since_stored_nights_are_drawn_again(parted, digest):
    draws = [
        tables_of(larger_night(names(size), sides, by_seed, parted=parted, **settings))
        for sides in SIDES
        for size in (5, 7, 11, 21)
        for settings in (
            {},
            {"legs": 2},
            {"kind": "swiss"},
            {"kind": "gauntlet", "challenger": "002", "legs": 2},
        )
    ]
    assert hashlib.sha256(repr(draws).encode()).hexdigest()[:16] == digest


@pytest.mark.parametrize(
    ("size", "schedule", "message"),
    [
        (8, Format(FormatKind.KNOCKOUT), "A knockout needs two sides at a table, and these rules have 4"),
        (8, Format(play_off=4), "A play-off needs two sides"),
        (3, Format(), "A table of 4 needs 4 bots, and the night has 3"),
        (8, Format(FormatKind.SWISS, rounds=31), "Give 1 to 30"),
        (2001, Format(), "at most 2,000 bots"),
    ],
)
def test_what_a_table_of_four_cannot_play_is_refused_and_two_teams_can(size, schedule, message):
    with pytest.raises(InputError, match=message):
        Scoreboard(names(size), schedule, 1, rules=Rules(players=4))
    if size < 10 and not schedule.rounds:
        teams = Scoreboard(names(size), schedule, 1, rules=Rules(players=4, teams=True))
        assert tables_of(teams) == tables_of(Scoreboard(names(size), schedule, 1))


def test_house_bots_do_not_fill_a_table_and_the_refusal_says_so():
    with pytest.raises(InputError, match="needs 3 bots besides the house bots, and the night has 2"):
        Format().scheduler(["ann", "bob", "yardstick"], 3, house=["yardstick"])
