"""Rulings, and the games that they call for."""

import json
import shutil

import pytest

from referee.api import Action, Ruling, make_ruling, verify
from tests.records.forging import OTHER_KEY, all_findings, findings, only_finding, resealing_record
from tests.records.staging import InProcess, Scripted, league_of, play, rule

SERIES = "round-robin-3-1"


def loser_of(night, index):
    series = json.loads((night / "night.json").read_text())["series"][index]
    [loser] = set(series["bots"]) - {series["winner"]}
    return {"series": series["id"], "game": len(series["games"]), "bot": loser}


@pytest.fixture
def ruled(league, night):
    """A void game that was played again, and then a disqualification."""
    rule(league, "void", series=SERIES, game=1)
    rule(league, "disqualify", bot="cat")
    return night


def test_each_kind_of_ruling_is_honoured(league, night):
    rule(league, "award", **loser_of(night, 2))
    rule(league, "void", series=SERIES, game=1)
    rule(league, "void", series=SERIES, game=2)
    rule(league, "disqualify", bot="cat")
    report = verify([league.folder])
    assert (report.problems, report.notes, report.nights[0].rulings) == ([], [], 4)
    assert report.replays == len(list(night.glob("*/*.jsonl")))
    assert report.nights[0].last_record == json.loads((night / "ruling-4.json").read_text())["seal"]["sha256"]


def test_pairings_stand_as_they_were_drawn_before_a_ruling(tmp_path):
    league = league_of(tmp_path, "abcd")
    night = play(league, "series.points=1", "night.format=knockout")
    rule(league, "award", **loser_of(night, 0))
    assert findings(night) == []


def test_a_ruling_cannot_be_taken_out(ruled):
    (ruled / "ruling-1.json").unlink()
    assert all_findings(ruled) == [
        "ruling-1-games.json: missing: a ruling that comes before this record is not there.",
        "ruling-2.json: missing: a ruling that comes before this record is not there.",
        "game-1-attempt-2.jsonl: added: no record of the night lists this replay.",
    ]


def test_the_games_of_a_ruling_cannot_be_taken_out(ruled):
    (ruled / SERIES / "game-1-attempt-2.jsonl").unlink()
    assert findings(ruled) == [("missing", "game-1-attempt-2.jsonl")]
    (ruled / "ruling-1-games.json").unlink()
    expected = "ruling-2.json: missing: the games that the ruling before it called for have no record."
    assert only_finding(ruled) == expected


def test_a_ruling_whose_games_are_yet_to_be_played_leaves_the_night_unfinished(league, night):
    stopping = InProcess(players={"ann": Scripted({1: KeyboardInterrupt()})})
    with pytest.raises(KeyboardInterrupt):
        make_ruling(league, Ruling(Action.VOID, "a test", SERIES, 1), venue=stopping)
    assert only_finding(night) == "ruling-1.json: unfinished: the games that it calls for have no record yet."


def test_a_damaged_ruling_is_named(ruled):
    path = ruled / "ruling-2.json"
    path.write_text(path.read_text().replace("a test", "a whim"))
    assert findings(ruled) == [("edited", "ruling-2.json")]


def test_only_the_leagues_key_can_rule(ruled):
    with resealing_record(ruled / "ruling-2.json", OTHER_KEY):
        pass
    assert findings(ruled) == [("wrong-signer", "ruling-2.json")]


@pytest.mark.parametrize(
    ("forge", "expected"),
    [
        (
            lambda record: record.update(number=3),
            "swapped: it belongs elsewhere: number is 3, but should be 2.",
        ),
        (lambda record: record.update(night="007"), 'swapped: it belongs elsewhere: night is "007", but'),
        (lambda record: record.update(night_record="0" * 64), "swapped: it belongs elsewhere: night_record"),
        (lambda record: record["ruling"].update(bot="ann"), "wrong-verdict: standings["),
        (
            lambda record: record["ruling"].update(reason=" "),
            "wrong-verdict: the ruling makes no sense: A ruling needs a reason, which is published with it.",
        ),
        (lambda record: record.update(previous="0" * 64), "broken-chain: the record before it was not"),
    ],
)
def test_a_signed_ruling_that_does_not_fit_is_named(ruled, key, forge, expected):
    with resealing_record(ruled / "ruling-2.json", key) as record:
        forge(record)
    assert only_finding(ruled).startswith(f"ruling-2.json: {expected}")
    assert not only_finding(ruled).endswith("..")


def test_games_need_a_ruling_that_called_for_them(ruled):
    shutil.copy(ruled / "ruling-1-games.json", ruled / "ruling-2-games.json")
    assert only_finding(ruled) == "ruling-2-games.json: added: its ruling left no games to play."


def test_the_games_of_a_ruling_must_all_be_played(league, night, key):
    rule(league, "void", series=SERIES, game=1)
    (night / SERIES / "game-1-attempt-2.jsonl").unlink()
    with resealing_record(night / "ruling-1-games.json", key) as record:
        record["series"] = []
    assert (
        only_finding(night) == f"ruling-1-games.json: missing: the series {SERIES} is not played to its end."
    )


def test_an_abandoned_night_has_no_rulings(league, night, key):
    rule(league, "disqualify", bot="cat")
    with resealing_record(night / "night.json", key) as record:
        record["status"] = "abandoned"
    assert str(verify([night]).problems[0].finding) == "an abandoned night can have no rulings"
