"""The guards notice a broken promise, and let an addition pass."""

import sys
from types import ModuleType, SimpleNamespace

import pytest

from tests.release.attributes import missing
from tests.release.names import broken_promises
from tests.release.values import ANY_WORDS, differences


@pytest.fixture
def module(monkeypatch):
    module = ModuleType("released")
    module.__all__ = ["play"]
    monkeypatch.setitem(sys.modules, "released", module)
    return module


@pytest.mark.parametrize(
    ("play", "is_kept"),
    [
        (lambda bot, games=1, *others, seed=None: None, True),
        (lambda bot, games=1, *others, quiet=False, seed=None: None, True),
        (lambda games, bot, *others, seed=None: None, False),
        (lambda bot, games, *others, seed=None: None, False),
        (lambda bot, rounds=1, *others, seed=None: None, False),
        (lambda bot, /, games=1, *others, seed=None: None, False),
        (lambda bot, games=1, *others: None, False),
        (lambda bot, games=1, *, seed=None: None, False),
        (lambda bot, games=1, *others, quiet, seed=None: None, False),
    ],
)
def test_a_signature_may_only_gain_what_can_be_left_out(module, play, is_kept):
    module.play = play
    assert (not list(broken_promises(["[released]", "play(bot, games=, *others, seed=)"]))) == is_kept


def test_a_lost_name_a_lost_member_and_an_unlisted_name_are_noticed(module):
    module.__all__, module.Card = ["Card", "new"], SimpleNamespace(rank=6)
    assert [problem.split()[0] for problem in broken_promises(["[released]", "Card: rank suit", "play"])] == [
        "released.new",
        "released.play",
        "released.Card:",
        "released.play:",
    ]


def test_an_attribute_must_be_seen_to_count():
    results = {"table": SimpleNamespace(rows=[SimpleNamespace(bot="a")], notes=[], winner=None)}
    lines = ["table: .rows[].bot .rows[].place .notes .notes[].text .winner .winner.name"]
    assert list(missing(results, lines)) == [
        "table: .rows[].place",
        "table: .notes[].text",
        "table: .winner.name",
    ]


@pytest.mark.parametrize(
    ("rows", "found"),
    [
        ([{"won": 1, "elo": 0.5 + 1e-9, "new": "field"}], []),
        ([{"won": 2, "elo": 0.5}], [".rows[0].won is 2, and not 1"]),
        ([{"won": True, "elo": 0.5}], [".rows[0].won is True, and not 1"]),
        ([{"won": 1, "elo": 0.6}], [".rows[0].elo is 0.6, and not 0.5"]),
        ([{"won": 1}], [".rows[0].elo is gone"]),
        ([], [".rows is [], and not [{'won': 1, 'elo': 0.5}]"]),
    ],
)
def test_a_value_may_only_gain_fields(rows, found):
    assert list(differences({"rows": [{"won": 1, "elo": 0.5}]}, {"rows": rows})) == found


def test_a_sentence_may_be_reworded_but_not_lost():
    answers = ({"error": "Other words."}, {"error": None}, {})
    assert [len(list(differences({"error": ANY_WORDS}, answer))) for answer in answers] == [0, 1, 1]
