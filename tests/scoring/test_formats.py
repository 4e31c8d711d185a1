import hashlib
import random
import subprocess
import sys
from collections import Counter
from itertools import combinations

import networkx
import pytest

from referee.api import InputError
from referee.scoring.formats import Format, FormatKind
from referee.scoring.formats.swiss import most_rounds
from referee.scoring.scoreboard import Scoreboard
from tests.command import CHECKOUT
from tests.scoring.nights import better_seed_wins, names, night, play, table

SWISS, KNOCKOUT, GAUNTLET = FormatKind.SWISS, FormatKind.KNOCKOUT, FormatKind.GAUNTLET
FORMATS = [
    {},
    {"play_off": 4},
    {"kind": SWISS},
    {"kind": SWISS, "play_off": 3},
    {"kind": KNOCKOUT},
    {"kind": GAUNTLET, "challenger": "002", "legs": 2},
]


def anything_happens(series):
    """Wins, ties and series lost by both, fixed by the pairing alone."""
    outcomes = ["0", "1"] * 3 + ["====", "x"]
    return outcomes[hashlib.sha256(f"{series.id} {series.bots}".encode()).digest()[0] % len(outcomes)]


def pairs(scoreboard, round_number=None, stage=None):
    return [
        tuple(map(int, series.bots))
        for series in scoreboard.series.values()
        if round_number in (None, series.pairing.round) and stage in (None, series.pairing.stage)
    ]


@pytest.mark.parametrize("size", [2, 3, 7, 12])
@pytest.mark.parametrize("settings", FORMATS, ids=str)
def test_a_night_ends_as_foretold_and_in_whatever_order_its_series_do(settings, size):
    orderly = night(names(size), anything_happens, **settings)
    shuffled = night(names(size), anything_happens, order=random.Random(size).shuffle, **settings)

    assert len(orderly.series) == orderly.expected_series
    assert list(shuffled.series.items()) == list(orderly.series.items())
    assert (shuffled.byes, shuffled.standings()) == (orderly.byes, orderly.standings())
    assert sorted(row.bot for row in orderly.standings()) == names(size)


@pytest.mark.parametrize("settings", [FORMATS[0], *FORMATS[3:]], ids=str)
def test_the_strongest_of_200_wins(settings):
    scoreboard = night(names(200), **settings)
    assert len(scoreboard.series) == scoreboard.expected_series
    assert table(scoreboard)[0] == (1, settings.get("challenger", "001"))


@pytest.mark.parametrize("size", [2, 3, 8, 9])
def test_a_round_robin_has_each_pair_once_in_each_leg_and_swaps_their_seats(size):
    scoreboard = Scoreboard(names(size), Format(legs=2), 5)
    once = list(combinations(range(1, size + 1), 2))
    assert sorted(pairs(scoreboard)) == sorted([*once, *(pair[::-1] for pair in once)])
    seats = [(series.pairing.round, bot) for series in scoreboard.series.values() for bot in series.bots]
    assert len(set(seats)) == len(seats)
    assert not scoreboard.byes


def test_a_gauntlet_is_the_challenger_against_each_other_bot():
    scoreboard = Scoreboard(names(3), Format(GAUNTLET, legs=2, challenger="002"), 5)
    assert pairs(scoreboard) == [(2, 1), (2, 3), (1, 2), (3, 2)]


def test_a_knockout_gives_the_byes_to_the_best_seeds_and_keeps_them_apart():
    scoreboard = night(names(6), kind=KNOCKOUT)
    assert [(bye.board, bye.bot) for bye in scoreboard.byes] == [(1, "001"), (3, "002")]
    assert [pairs(scoreboard, number) for number in (1, 2, 3)] == [
        [(4, 5), (3, 6)],
        [(1, 4), (2, 3)],
        [(1, 2)],
    ]
    assert [row.series_won for row in scoreboard.standings()] == [3, 2, 1, 1, 0, 0]
    assert [place for place, _ in table(scoreboard)] == [1, 2, 3, 3, 5, 5]


@pytest.mark.parametrize("games", ["====", "x"])
def test_the_better_seed_goes_on_from_a_knockout_series_without_a_winner(games):
    scoreboard = night(names(4), lambda series: games, kind=KNOCKOUT)
    assert pairs(scoreboard, 2) == [(1, 2)]
    assert table(scoreboard) == [(1, "001"), (2, "002"), (3, "003"), (3, "004")]


def test_a_play_off_is_seeded_by_the_first_stage_and_decides_the_top_places():
    def games_of(series):
        return "1" if series.pairing.stage == "play-off" else better_seed_wins(series)

    scoreboard = night(names(6)[::-1], games_of, play_off=4)
    assert pairs(scoreboard, stage="play-off") == [(1, 4), (2, 3), (3, 4)]
    assert [int(bot) for _, bot in table(scoreboard)] == [4, 3, 1, 2, 5, 6]


def test_a_swiss_pairs_the_upper_half_of_a_score_with_the_lower():
    scoreboard = night(names(8), kind=SWISS)
    assert pairs(scoreboard, 1) == [(1, 5), (2, 6), (3, 7), (4, 8)]
    assert pairs(scoreboard, 2) == [(1, 3), (2, 4), (5, 7), (6, 8)]


def test_a_swiss_bye_goes_to_the_last_bot_that_has_had_none_and_is_a_series_won():
    scoreboard = night(names(5), kind=SWISS)
    assert [bye.bot for bye in scoreboard.byes] == ["005", "004", "003"]
    rows = scoreboard.standings()
    assert sum(row.series_won for row in rows) == sum(row.games_won + row.byes for row in rows) == 9


@pytest.mark.parametrize("size", [*range(2, 14), 35])
def test_a_swiss_of_the_most_rounds_has_no_repeat_and_no_second_bye(size):
    rounds = min(most_rounds(size), 18)
    scoreboard = night(names(size), anything_happens, kind=SWISS, rounds=rounds)
    assert len({frozenset(pair) for pair in pairs(scoreboard)}) == rounds * (size // 2)
    assert len({bye.bot for bye in scoreboard.byes}) == rounds * (size % 2)
    appearances = Counter(bot for series in scoreboard.series.values() for bot in series.bots)
    appearances.update(bye.bot for bye in scoreboard.byes)
    assert set(appearances.values()) == {rounds}


def test_swiss_pairings_do_not_depend_on_how_the_matching_is_found(monkeypatch):
    def matchings(graph, nodes):
        if not nodes:
            yield []
            return
        for other in set(graph[nodes[0]]) & set(nodes):
            for rest in matchings(graph, [node for node in nodes[1:] if node != other]):
                yield [(other, nodes[0]), *rest]

    def by_trying_all(graph, maxcardinality):
        found = list(matchings(graph, list(graph)))
        by_weight = {sum(graph.edges[edge]["weight"] for edge in edges): edges for edges in found}
        assert len(by_weight) == len(found)
        return by_weight[max(by_weight)]

    def draws():
        return [pairs(night(names(size), anything_happens, kind=SWISS)) for size in range(5, 11)]

    with_library = draws()
    monkeypatch.setattr(networkx, "max_weight_matching", by_trying_all)
    assert draws() == with_library


@pytest.mark.parametrize(
    ("settings", "digest"),
    [
        ({"legs": 2, "play_off": 6}, "9185e178afab"),
        ({"kind": SWISS}, "a3a113d9aecd"),
        ({"kind": KNOCKOUT}, "41ad6a8ded6a"),
    ],
)
def test_draws_and_places_never_change_as_old_nights_must_still_verify(settings, digest):
    scoreboard = night(names(71 if "kind" in settings else 11), anything_happens, **settings)
    text = repr(([(series.id, series.bots) for series in scoreboard.series.values()], table(scoreboard)))
    assert hashlib.sha256(text.encode()).hexdigest()[:12] == digest


def test_the_next_round_opens_with_the_last_game_of_this_one():
    scoreboard = Scoreboard(names(4), Format(KNOCKOUT), 1)
    assert play(scoreboard, "knockout-1-2", "1") == []
    assert [series.id for series in play(scoreboard, "knockout-1-1", "0")] == ["knockout-2-1"]
    with pytest.raises(ValueError, match="is not due"):
        scoreboard.record("knockout-1-1", scoreboard.series["knockout-1-1"].history[0])


@pytest.mark.parametrize(
    ("entrants", "schedule", "message"),
    [
        (["a"], Format(), "at least 2 bots"),
        (["a", "a"], Format(), "a name of its own"),
        (names(4), Format(legs=0), "at least 1"),
        (names(4), Format(rounds=2), "round-robin format has no `rounds`"),
        (names(4), Format(KNOCKOUT, legs=2), "knockout format has no `legs`"),
        (names(4), Format(play_off=1), "2 or more"),
        (names(4), Format(SWISS, rounds=3), "Give 1 to 2, or play a round robin"),
        (names(4), Format(GAUNTLET), "needs a `challenger`"),
        (["greedy", "b"], Format(GAUNTLET, challenger="gredy"), 'Did you mean "greedy"'),
        (names(4), Format(legs=10**12), "the limit is 1,000,000"),
    ],
)
def test_an_impossible_night_is_refused(entrants, schedule, message):
    with pytest.raises(InputError, match=message):
        Scoreboard(entrants, schedule, 5)


def test_a_round_robin_imports_neither_the_matching_library_nor_numpy():
    script = (
        "import sys, referee.cli.night, referee.league.nights.play, tests.scoring.nights as nights\n"
        "nights.night(nights.names(3)).standings()\n"
        "assert not {'networkx', 'numpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=CHECKOUT, check=True)
