"""A whole night, against an entrant who moves files about and an organiser who signs what is false."""

import codecs
import json
import shutil

import pytest

from referee.api import InputError, abandon_night, verify
from referee.records.lines import Fault
from referee.scoring.series import Reason
from referee.table.player import BotFaultError
from tests.records.forging import (
    OTHER_KEY,
    all_findings,
    change,
    fields_of,
    file_of,
    findings,
    only_finding,
    resealing_game,
    resealing_record,
    sealed,
)
from tests.records.staging import Scripted, league_of, play, played

FIRST, SECOND, THIRD = (f"round-robin-{number}-1" for number in (1, 2, 3))


def test_an_honest_night_verifies_and_the_report_says_what_was_checked(league, night):
    report = verify([night])
    replays = len(list(night.glob("*/*.jsonl")))
    assert (report.problems, report.replays, report.replays_alone, report.unsigned) == ([], replays, 0, 0)
    assert report.signers == {league.vault.fingerprint(): replays + 1}
    [checked] = report.nights
    assert (checked.night, checked.status, checked.series, checked.rulings) == (night.name, "finished", 3, 0)
    assert (checked.committed, checked.whole, checked.only_series) == (True, True, None)
    assert checked.last_record == json.loads((night / "night.json").read_text())["seal"]["sha256"]
    assert (night / FIRST / "game-1-attempt-2.jsonl").exists()


@pytest.mark.parametrize(
    "settings",
    [
        ["night.legs=2", "night.play_off=2"],
        ["night.format=swiss"],
        ["night.format=knockout"],
        ["night.format=gauntlet", "night.challenger=c"],
        ["night.format=knockout", "rules.ending=draw", "rules.pile_on=true", "rules.attack_limit=6"],
    ],
    ids=" ".join,
)
def test_every_format_verifies_also_with_bots_that_never_start(tmp_path, settings):
    absent = Scripted({0: BotFaultError(Fault(Reason.CRASH, exit_status=1))})
    night = play(
        league_of(tmp_path, "abcde"), "series.points=1", *settings, players={"a": absent, "e": absent}
    )
    assert findings(night) == []


def test_pairings_are_drawn_again(tmp_path):
    league = league_of(tmp_path, "abcd")
    night = play(league, "series.points=1", "night.format=swiss")
    with resealing_record(night / "night.json", league.vault.key()) as record:
        record["series"][-1]["bots"].reverse()
    assert "wrong-verdict: in the series swiss-2-2, bots[0] is" in only_finding(night)


def test_a_night_that_passed_through_windows_still_verifies(night):
    for path in [night / "night.json", *night.glob("*/*.jsonl")]:
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    (night / FIRST / "._game-1.jsonl").write_bytes(b"\0\5\26\7")
    assert findings(night) == []


@pytest.mark.parametrize("name", ["game-1.jsonl", "game-2.jsonl"], ids=["void", "played"])
def test_a_missing_game_is_one_finding(night, name):
    (night / FIRST / name).unlink()
    assert only_finding(night) == f"{name}: missing: the record lists this replay, and it is not there."


def test_a_missing_series_is_found(night):
    games = len(list((night / THIRD).glob("*.jsonl")))
    shutil.rmtree(night / THIRD)
    assert [kind for kind, _ in findings(night)] == ["missing"] * games


@pytest.mark.parametrize("place", [f"{FIRST}/game-9.jsonl", "game-1.jsonl", "extra/Game-1.JSONL"])
def test_an_added_game_is_one_finding(night, place):
    (night / place).parent.mkdir(exist_ok=True)
    shutil.copy(night / THIRD / "game-1.jsonl", night / place)
    assert only_finding(night).endswith(": added: no record of the night lists this replay.")


def test_a_swapped_game_is_named_with_what_it_holds(night, key):
    for log in night.glob("*/*.log"):
        log.unlink()
    shutil.copy(night / THIRD / "game-2.jsonl", night / SECOND / "game-1.jsonl")
    assert only_finding(night) == (
        "game-1.jsonl: swapped: it is not the replay that the record lists: "
        f"it holds game 2, attempt 1 of {THIRD} in night {night.name}."
    )
    (night / SECOND / "game-1.jsonl").write_bytes(file_of(played(night=None), key))
    assert only_finding(night).endswith(f"lists: it holds game 1, attempt 1 of {FIRST} in a match.")
    with resealing_game(night / SECOND / "game-1.jsonl", key, relist=False) as lines:
        lines[1]["charged_us"] = 7
    wrong, swapped = verify([night]).problems
    assert wrong.finding.kind == "wrong-verdict"
    assert str(swapped) == f"{wrong.path}: swapped: it is not the replay that the record lists."


def test_each_damaged_file_has_its_own_finding(night):
    cut, edited = night / SECOND / "game-1.jsonl", night / THIRD / "game-2.jsonl"
    cut.write_bytes(cut.read_bytes()[:2000])
    edited.write_bytes(edited.read_bytes().replace(b'"worker":"test"', b'"worker":"best"'))
    assert findings(night) == [("cut-off", "game-1.jsonl"), ("edited", "game-2.jsonl")]


def test_a_replay_must_be_signed_by_the_key_of_its_record(league, night):
    path = night / THIRD / "game-1.jsonl"
    body = b"".join(path.read_bytes().splitlines(keepends=True)[:-1])
    path.write_bytes(sealed(body, OTHER_KEY))
    assert only_finding(night).endswith(f", not by {league.vault.fingerprint()}.")
    path.write_bytes(sealed(body, key=None))
    assert findings(night) == [("edited", "game-1.jsonl")]


def test_a_log_may_be_absent_but_not_changed_or_made_up(night):
    silent = json.loads((night / "night.json").read_text())["series"][0]["bots"].index("cat")
    (night / THIRD / "game-1.seat-0.log").unlink()
    assert findings(night) == []
    (night / THIRD / "game-1.seat-0.log").mkdir()
    assert findings(night) == []
    (night / THIRD / "game-1.seat-1.log").write_text("Traceback\n")
    (night / FIRST / f"game-2.seat-{silent}.log").write_text("Traceback\n")
    assert all_findings(night) == [
        f"game-2.seat-{silent}.log: added: the replay says that this bot printed nothing.",
        "game-1.seat-1.log: edited: it is not the log whose digest the replay holds.",
    ]


def test_the_record_pins_a_game_even_against_the_keys_owner(night, key):
    with resealing_game(night / THIRD / "game-1.jsonl", key, relist=False) as lines:
        lines[1]["note"] = "I resign"
    assert findings(night) == [("swapped", "game-1.jsonl")]


def test_a_chosen_deal_is_found_though_the_game_is_sound_and_every_seal_is_good(league, night, key):
    with resealing_game(night / THIRD / "game-1.jsonl", key) as lines:
        other = (play(league, seed="chosen") / THIRD / "game-1.jsonl").read_text().splitlines()[:-1]
        lines[:] = map(json.loads, other)
        lines[0] |= {"night": night.name}
    for log in night.glob("*/*.log"):
        log.unlink()
    assert findings(night / THIRD / "game-1.jsonl") == []
    assert only_finding(night).startswith("game-1.jsonl:1: wrong-deal: by the record, ")


def test_a_game_played_under_another_clock_than_the_nights_is_found(night, key):
    with resealing_game(night / THIRD / "game-1.jsonl", key) as lines:
        lines[0]["clock"]["bank_us"] = 1
    expected = "game-1.jsonl:1: wrong-verdict: by the record, clock.bank_us is 1, but should be 5000000."
    assert only_finding(night) == expected


def test_the_record_must_give_a_game_the_result_that_its_replay_has(night, key):
    with resealing_record(night / "night.json", key) as record:
        record["series"][2]["games"][0]["reason"] = "awarded"
    line = len((night / THIRD / "game-1.jsonl").read_text().splitlines()) - 1
    assert only_finding(night) == (
        f"game-1.jsonl:{line}: wrong-verdict: in the record's entry for this game, "
        'reason is "awarded", but should be "played-out".'
    )


def unnoticed_changes(path, resealing, places, night):
    """The names of the fields that can be changed and signed again without a finding."""
    unnoticed = set()
    originals = {one: one.read_bytes() for one in (path, night / "night.json")}
    for place in places:
        with resealing() as value:
            change(value, place)
        if verify([path.parent]).ok:
            unnoticed.add(".".join(step for step in place if isinstance(step, str)))
        for one, data in originals.items():
            one.write_bytes(data)
    return unnoticed


def test_of_a_resealed_game_only_what_is_the_organisers_word_can_change_unnoticed(tmp_path):
    league = league_of(tmp_path, ["ann", "bob"])
    night, key = play(league, "series.points=1"), league.vault.key()
    path = night / FIRST / "game-1.jsonl"
    lines = [json.loads(line) for line in path.read_text().splitlines()[:-1]]
    places = [place for place in fields_of(lines) if place[0] in (0, 1, 2, len(lines) - 1)]
    assert unnoticed_changes(path, lambda: resealing_game(path, key), places, night) == {
        *("started", "host.worker", "host.versions.referee"),
        *("cpu_us", "usage.peak_memory", "usage.start_us"),
    }


def test_of_a_resealed_record_only_what_is_the_organisers_word_can_change_unnoticed(tmp_path):
    league = league_of(tmp_path, ["ann", "bob"])
    night, key = play(league, "series.points=1"), league.vault.key()
    path = night / "night.json"
    places = [place for place in fields_of(json.loads(path.read_text())) if place[0] != "seal"]
    assert unnoticed_changes(path, lambda: resealing_record(path, key), places, night) == {
        *("written", "plan.started", "plan.season", "plan.practice"),
        *("plan.committed", "next_commitment"),  # for which there are receipts, and the nights around it
    }


def test_without_the_key_no_field_of_a_record_can_change(night):
    path = night / "night.json"
    data = path.read_bytes()
    for index in range(0, len(data), 7):
        path.write_bytes(data[:index] + bytes([data[index] ^ 1]) + data[index + 1 :])
        assert findings(path) != [], data[index - 20 : index + 20]


def test_a_damaged_record_is_named_and_the_replays_are_still_checked(night):
    record, replay = night / "night.json", night / THIRD / "game-1.jsonl"
    replay.write_bytes(b"")
    record.write_bytes(record.read_bytes().replace(b'"forfeits":1', b'"forfeits":0'))
    assert findings(night) == [("edited", "night.json"), ("cut-off", "game-1.jsonl")]
    record.write_bytes(record.read_bytes()[:1500])
    assert findings(night)[0] == ("cut-off", "night.json")


def test_a_record_cannot_be_unsigned_or_newer_or_of_another_kind(league, night, key):
    path = night / "night.json"
    with resealing_record(path, None):
        pass
    assert only_finding(night).endswith(
        "edited: a record is always signed, and its signature has been removed."
    )
    with resealing_record(path, key) as record:
        record["format"] = 99
    assert findings(night) == [("newer-format", "night.json")]
    shutil.copy(next(league.receipts.folder.iterdir()), path)
    assert (
        only_finding(night)
        == "night.json: swapped: it is the record of a receipt, where another kind belongs."
    )


OUT_OF_ORDER = "wrong-verdict: it does not list each series once, in the order of the schedule."


def drop_last_game(record):
    record["series"][2]["games"].pop()


def drop_unfinished_series(record):
    record["status"] = "abandoned"
    record["series"].pop()


def leave_series_unplayed(record):
    record["series"][2] |= {"games": [], "score": [0, 0], "winner": None}


def repeat_series(record):
    record["series"].append(record["series"][0] | {"games": []})


def add_game(record):
    record["series"][2]["games"].append(record["series"][2]["games"][0] | {"game": 9})


@pytest.mark.parametrize(
    ("forge", "expected"),
    [
        (
            lambda record: record.update(secret="0" * 64),
            "wrong-deal: the secret is not the one that the night committed to.",
        ),
        (lambda record: record["standings"].reverse(), "wrong-verdict: standings[0]."),
        (lambda record: record["standings"].pop(), "wrong-verdict: standings is [{"),
        (lambda record: record["series"].reverse(), OUT_OF_ORDER),
        (repeat_series, OUT_OF_ORDER),
        (drop_last_game, f"wrong-verdict: in the series {THIRD}, score["),
        (drop_unfinished_series, f"missing: it leaves out the series {THIRD}."),
        (leave_series_unplayed, f"missing: the series {THIRD} is not played to its end."),
        (add_game, f"added: it lists game 9, attempt 1 of {THIRD}, but that series was over."),
        (
            lambda record: record["series"][0]["games"].pop(0),
            f"missing: it lists game 1, attempt 2 of {FIRST} where game 1, attempt 1 was due.",
        ),
        (
            lambda record: record["series"][2]["games"][0].update(winner="cat\x1b"),
            f'wrong-verdict: "cat\\x1b" did not play in game 1, attempt 1 of {THIRD}.',
        ),
        (
            lambda record: record["series"][0].update(id="final"),
            "added: the schedule has no series final at that point.",
        ),
        (lambda record: record["series"][0].update(id="../x"), "malformed: Expected `str` matching regex"),
        (
            lambda record: record["plan"].update(entrants=[]),
            "wrong-verdict: the night cannot be scheduled: A night needs at least 2 bots, and has 0.",
        ),
        (
            lambda record: record["plan"]["schedule"].update(legs=300_000),
            "missing: it lists far fewer series than its schedule has.",
        ),
        (
            lambda record: record["plan"]["conditions"]["clock"].update(bank_us=-1),
            "malformed: bank_us must be",
        ),
    ],
)
def test_a_signed_record_that_does_not_hold_together_is_named(night, key, forge, expected):
    with resealing_record(night / "night.json", key) as record:
        forge(record)
    finding = all_findings(night)[0]
    assert finding.startswith(f"night.json: {expected}")
    assert not finding.endswith("..")


@pytest.mark.parametrize(("legs", "is_drawn"), [(90, True), (91, False)])
def test_a_schedule_is_drawn_only_if_the_record_is_long_enough_to_be_its_own(tmp_path, legs, is_drawn):
    league = league_of(tmp_path, "ab")
    night = play(league, "series.points=1", "night.legs=2")
    with resealing_record(night / "night.json", league.vault.key()) as record:
        record["plan"]["schedule"]["legs"] = legs
    assert ("far fewer series" not in only_finding(night / "night.json")) == is_drawn


def test_replays_after_a_wrong_place_in_the_record_are_still_checked(night, key):
    with resealing_record(night / "night.json", key) as record:
        record["series"][0]["leg"] = 2
    (night / THIRD / "game-1.jsonl").write_bytes(b"")
    with resealing_game(night / THIRD / "game-2.jsonl", OTHER_KEY, relist=False):
        pass
    assert findings(night) == [
        ("wrong-verdict", "night.json"),
        ("cut-off", "game-1.jsonl"),
        ("wrong-signer", "game-2.jsonl"),
    ]
    assert verify([night]).nights[0].rulings == 0


def test_a_night_without_its_record_does_not_pass(league, night):
    (night / "night.json").unlink()
    assert (
        only_finding(night)
        == only_finding(league.folder)
        == "night.json: missing: the night's record is not there."
    )


@pytest.mark.parametrize("schedule", ["round-robin", "swiss", "knockout"])
@pytest.mark.parametrize("turn", [1, 200])
def test_an_unfinished_night_fails_until_it_is_abandoned(tmp_path, schedule, turn):
    league = league_of(tmp_path, "abcd")
    stopping = Scripted({turn: KeyboardInterrupt()})
    with pytest.raises(KeyboardInterrupt):
        play(league, f"night.format={schedule}", players=dict.fromkeys("abcd", stopping), seed="stop")
    night = league.night_folder()
    assert (findings(night), findings(league.folder)) == ([("unfinished", night.name)], [])
    assert only_finding(night).endswith(
        "unfinished: this night has no record yet, so its replays were checked one by one."
    )
    abandon_night(league)
    report = verify([night])
    assert (report.problems, report.nights[0].status) == ([], "abandoned")


def test_a_series_is_checked_against_the_record_above_it_and_is_called_partial(night, monkeypatch):
    (night / SECOND / "game-1.jsonl").unlink()
    (night / SECOND / "game-9.jsonl").touch()
    (night / THIRD / "notes").mkdir()
    monkeypatch.chdir(night / THIRD)
    for path in (night / THIRD, ".", "notes/.."):
        report = verify([path])
        assert (report.problems, report.nights[0].whole, report.nights[0].only_series) == ([], False, THIRD)
    assert findings(night / SECOND) == [("missing", "game-1.jsonl"), ("added", "game-9.jsonl")]


def test_not_every_folder_within_a_night_is_taken_for_a_series(night):
    (night / "notes").mkdir()
    with pytest.raises(InputError, match="holds no replay and no night"):
        verify([night / "notes"])


def test_a_series_that_the_night_never_had_is_found(night):
    (night / THIRD).rename(night / "final")
    assert all_findings(night / "final")[0] == "night.json: added: the night has no series final."


def test_a_record_alone_is_rebuilt_and_is_called_partial(night, key):
    report = verify([night / "night.json"])
    assert (report.problems, report.replays, report.nights[0].whole) == ([], 0, False)
    with resealing_record(night / "night.json", key) as record:
        record["standings"][0]["games_won"] += 1
    assert findings(night / "night.json") == [("wrong-verdict", "night.json")]


def test_the_key_can_be_pinned_however_the_fingerprint_was_copied(league, night):
    right = league.vault.fingerprint()
    for spelling in (right, right.upper(), right.replace("-", ""), f" {right.replace('-', ':')}\n"):
        assert findings(night, key=spelling) == []
    wrong = "-".join(["0000"] * 8)
    assert (
        only_finding(night, key=wrong)
        == f"night.json: wrong-signer: it is signed by {right}, not by {wrong}."
    )
    assert findings(night / THIRD / "game-1.jsonl", key=wrong) == [("wrong-signer", "game-1.jsonl")]
    for too_weak in (right[:9], "", right + "0"):
        with pytest.raises(InputError, match="is not a fingerprint"):
            verify([night], key=too_weak)
