"""What ties nights together: the chain, the promise of each secret, and receipts."""

import json
import shutil
from pathlib import Path

import pytest

from referee.api import InputError, verify, withdraw
from tests.league.copying import stand_in
from tests.league.staging import stop_after
from tests.records.forging import OTHER_KEY, findings, only_finding, resealing_record
from tests.records.staging import enter, league_of, play, rule

SHORT = "series.points=1"


@pytest.fixture
def pair(tmp_path):
    """A league of two bots that has had no night."""
    return league_of(tmp_path, ["ann", "bob"])


def test_a_league_with_every_kind_of_night_verifies(pair):
    first = play(pair, SHORT)
    play(pair, SHORT, seed="practice")
    rule(pair, "void", first.name, series="round-robin-1-1", game=1)
    play(pair, SHORT, practice=True)
    play(pair, SHORT)
    for paths in ([pair.folder], [pair.nights_folder], pair.night_folders(), [pair.folder, first]):
        report = verify(paths)
        assert (report.problems, report.notes) == ([], [])
    assert [night.committed for night in verify([pair.folder]).nights] == [True, False, False, True]


def test_a_night_cannot_be_taken_out_of_a_league(pair):
    first, second, third = (play(pair, SHORT) for _ in range(3))
    shutil.rmtree(second)
    expected = "night.json: missing: the league's record 2, just before it, is not there."
    assert only_finding(pair.folder) == only_finding(pair.nights_folder) == expected
    chosen = verify([first, third])
    assert chosen.ok
    assert chosen.notes == [
        "Record 2 of the league was not given, so the records on either side of it "
        "were not checked against each other."
    ]
    shutil.rmtree(first)
    assert only_finding(pair.folder) == expected


def test_the_first_night_cannot_be_taken_out_either(pair):
    first, _ = (play(pair, SHORT) for _ in range(2))
    shutil.rmtree(first)
    assert findings(pair.folder) == [("missing", "night.json")]


def test_the_next_night_pins_a_record_even_against_the_keys_owner(pair):
    first, second = (play(pair, SHORT) for _ in range(2))
    with resealing_record(first / "night.json", pair.vault.key()) as record:
        record["plan"]["practice"] = True
    assert findings(first) == []
    expected = f"night.json: broken-chain: the record before it was not {first / 'night.json'}."
    assert only_finding(second, first) == expected


def test_two_tellings_of_one_night_convict_the_organiser(pair, tmp_path):
    stand_in(pair.folder, tmp_path / "rehearsal")
    rehearsed = play(type(pair)(tmp_path / "rehearsal"), "series.points=2")
    assert "both claim to be the league's record 1." in only_finding(play(pair, SHORT), rehearsed)


@pytest.mark.parametrize("fields", [{"previous": "0" * 64}, {"sequence": 2}])
def test_only_a_leagues_first_record_has_none_before_it(pair, fields):
    night = play(pair, SHORT)
    with resealing_record(night / "night.json", pair.vault.key()) as record:
        record |= fields
    assert only_finding(night).endswith("every record but a league's first names the one before it.")


def draw_another_secret(league):
    league.vault.replace_next()


@pytest.mark.parametrize("between", ["nothing", "ruling"])
@pytest.mark.usefixtures("dishonest_referee")
def test_a_night_must_use_the_secret_that_the_one_before_promised(pair, between):
    play(pair, SHORT)
    if between == "ruling":
        rule(pair, "disqualify", bot="bob")
    draw_another_secret(pair)
    assert findings(play(pair, SHORT)) == []
    assert only_finding(pair.folder).endswith("its secret is not the one that the night before promised.")


@pytest.mark.usefixtures("dishonest_referee")
def test_a_practice_night_is_no_way_to_be_rid_of_a_promise(pair):
    play(pair, SHORT)
    draw_another_secret(pair)
    play(pair, SHORT, practice=True)
    assert only_finding(pair.folder).endswith("so it must pass that promise on, and it does not.")


def test_a_revealed_secret_cannot_be_promised_again(pair):
    night = play(pair, SHORT)
    with resealing_record(night / "night.json", pair.vault.key()) as record:
        record["next_commitment"] = record["plan"]["commitment"]
    assert only_finding(night).endswith("for the next night is the one that it reveals.")


def test_a_league_has_one_key_but_two_leagues_can_be_checked_at_once(pair, tmp_path):
    other = league_of(tmp_path / "other", ["ann", "bob"])
    ours, _, theirs = play(pair, SHORT), play(other, SHORT), play(other, SHORT)
    report = verify([pair.folder, other.folder])
    assert (report.ok, len(report.signers)) == (True, 2)
    shutil.copytree(theirs, ours.with_name(theirs.name))
    assert findings(pair.folder) == [("wrong-signer", "night.json")]
    assert only_finding(pair.folder).endswith(f"first record by {pair.vault.fingerprint()}.")


@pytest.mark.parametrize("part", ["night.json", "round-robin-1-1"])
def test_nights_of_which_a_part_is_given_are_all_held_against_each_other(pair, part):
    receipts = [enter(pair, "cat"), enter(pair, "dan")]
    parts = [play(pair, SHORT) / part for _ in range(2)]
    for report in (verify(parts, receipts=receipts), verify(reversed(parts), receipts=receipts)):
        assert (report.problems, report.receipts) == ([], 2)


def test_a_ruling_alone_is_held_against_the_pinned_key(league, night):
    rule(league, "disqualify", bot="cat")
    ruling = night / "ruling-1.json"
    assert findings(ruling, key=league.vault.fingerprint()) == []
    with resealing_record(ruling, OTHER_KEY):
        pass
    assert findings(ruling, key=league.vault.fingerprint()) == [("wrong-signer", ruling.name)]


def test_a_receipt_fits_the_night_that_it_was_promised(pair):
    receipt = enter(pair, "cat")
    practice, promised = play(pair, SHORT, seed="x"), play(pair, SHORT)
    for report in (verify([promised], receipts=[receipt]), verify([receipt, pair.folder])):
        assert (report.problems, report.receipts, report.notes) == ([], 1, [])
    no_night = "broken-chain: no night here was dealt from the secret that it promises"
    assert only_finding(receipt, practice).endswith(
        f"{no_night}, as a night with --seed, --practice or --only never is."
    )


def test_a_receipt_for_another_night_accuses_nobody(pair, tmp_path):
    early = enter(pair, "cat")
    first = play(pair, SHORT)
    rule(pair, "disqualify", bot="cat")
    _, third = play(pair, SHORT), play(pair, SHORT)
    for receipt, note in (
        (early, f"the earlier night {first.name}"),
        (enter(pair, "dan"), "the night after"),
    ):
        report = verify([third], receipts=[receipt])
        assert (report.problems, len(report.notes), note in report.notes[0]) == ([], 1, True)
    with pytest.raises(InputError, match=r"^These files are sound, but .* is not for their night"):
        verify([shutil.copytree(third, tmp_path / "alone")], receipts=[early])


@pytest.mark.usefixtures("dishonest_referee")
def test_no_receipt_passes_a_later_night_whose_secret_was_changed(pair, tmp_path):
    early = enter(pair, "cat")
    play(pair, SHORT)
    due = enter(pair, "dan")
    draw_another_secret(pair)
    night = play(pair, SHORT)
    alone = shutil.copytree(night, tmp_path / "alone")
    assert findings(night) == []
    for receipt in (early, due):
        assert ("broken-chain", "night.json") in findings(night, receipts=[receipt])
        with pytest.raises(InputError, match="cannot show"):
            verify([alone], receipts=[receipt])


@pytest.mark.usefixtures("dishonest_referee")
def test_a_receipt_shows_a_secret_that_was_changed_after_the_entries_were_in(pair):
    receipt = enter(pair, "cat")
    draw_another_secret(pair)
    night = play(pair, SHORT)
    assert findings(night) == []
    assert [kind for kind, _ in findings(night, receipts=[receipt])] == ["broken-chain"]


def test_a_receipt_does_not_fit_a_night_that_says_it_was_not_committed(pair):
    receipt = enter(pair, "cat")
    night = play(pair, SHORT)
    with resealing_record(night / "night.json", pair.vault.key()) as record:
        record["plan"]["committed"] = False
    assert [kind for kind, _ in findings(night, receipts=[receipt])] == ["broken-chain"]


def test_a_receipt_shows_a_bot_that_was_left_out_or_replaced(pair):
    replaced, _, left_out = enter(pair, "cat"), enter(pair, "cat", version=2), enter(pair, "dan")
    withdraw(pair, "dan")
    night = play(pair, SHORT)
    assert f'night {night.name} played another version of "cat". If' in only_finding(
        night, receipts=[replaced]
    )
    assert only_finding(night, receipts=[left_out]).endswith(
        f'broken-chain: night {night.name} has no entrant "dan".'
    )


def test_a_receipt_must_be_whole_and_the_leagues_own(league, night):
    receipt = next(league.receipts.folder.iterdir())
    with resealing_record(receipt, OTHER_KEY):
        pass
    assert only_finding(night, receipts=[receipt]).endswith("who signed none of these nights.")
    assert findings(night, receipts=[receipt]) == [("wrong-signer", receipt.name)]
    assert findings(receipt, key=league.vault.fingerprint()) == [("wrong-signer", receipt.name)]
    receipt.write_text(receipt.read_text().replace(json.loads(receipt.read_text())["commitment"], "0" * 64))
    assert findings(night, receipts=[receipt]) == findings(receipt) == [("edited", receipt.name)]


def test_a_receipt_is_never_called_kept_without_a_night(league, night):
    receipt = next(league.receipts.folder.iterdir())
    bot = json.loads(receipt.read_bytes())["bot"]
    assert verify([receipt]).notes == [
        f'The receipt is for "{bot["name"]}", version {bot["digest"][:12]}. '
        "No night was given, so only its seal is checked."
    ]
    with pytest.raises(InputError, match=r"^A receipt is checked against a night's record\. Give the"):
        verify([next(night.glob("*/*.jsonl"))], receipts=[receipt])
    (night / "night.json").write_text("")
    assert findings(night, receipts=[receipt]) == [("cut-off", "night.json")]


def sentences(claims):
    return " ".join(claim.sentence for claim in claims)


def test_an_earlier_receipt_vouches_for_the_key_and_the_version_but_not_for_the_deals(pair):
    receipt = enter(pair, "cat")
    _, second = play(pair, SHORT), play(pair, SHORT)
    report = verify([second], receipts=[receipt])
    assert "has the key of your earlier receipt, and played that version" in sentences(report.proved)
    assert "Only a receipt for this very night shows that." in sentences(report.on_trust)
    assert "--receipt checks that" in sentences(verify([second]).on_trust)

    enter(pair, "cat", version=2)
    third = play(pair, SHORT)
    report = verify([third], receipts=[receipt])
    assert (report.ok, "earlier receipt" in sentences(report.proved)) == (True, False)
    assert report.notes[-1] == f"Night {third.name} did not play the version in {receipt}."


def test_a_later_receipt_is_held_against_its_own_night(pair):
    first, _ = play(pair, SHORT), play(pair, SHORT)
    receipt = enter(pair, "cat")
    assert "is for the night after 002-" in verify([first], receipts=[receipt]).notes[0]
    third = play(pair, SHORT)
    report = verify([first], receipts=[receipt])
    assert report.notes == [f"{receipt} is for the later night {third.name}. To check it, give that night."]
    assert "receipt" not in sentences(report.proved)


def test_a_later_night_does_not_excuse_one_that_broke_a_receipt(pair):
    first = play(pair, SHORT)
    receipt = Path(enter(pair, "cat"))
    play(pair, SHORT)
    assert verify([first], receipts=[receipt]).ok
    with resealing_record(receipt, pair.vault.key()) as record:
        record["written"] = "2001-01-01T00:00:00Z"  # so the first night was due to use its secret
    assert findings(first, receipts=[receipt]) == [("broken-chain", receipt.name)]


def test_a_receipt_from_during_a_night_is_not_sent_for_what_was_given(pair):
    first = play(pair, SHORT)
    with pytest.raises(KeyboardInterrupt):
        play(pair, on_progress=stop_after(1))
    with resealing_record(receipt := Path(enter(pair, "cat")), pair.vault.key()) as record:
        record["written"] = "2099-01-01T00:00:00Z"  # here all else happens within a second
    with pytest.raises(InputError, match=r"If its night is not over yet, check it again then\.$"):
        verify([first], receipts=[receipt])


def test_a_late_ruling_leaves_no_gap_where_the_other_nights_are_at_hand(pair):
    receipt = enter(pair, "cat")
    first, _ = play(pair, SHORT), play(pair, SHORT)
    rule(pair, "disqualify", first.name, bot="ann")
    report = verify([first], receipts=[receipt])
    assert (report.problems, report.notes) == ([], [])


@pytest.mark.parametrize("is_earlier", [False, True])
def test_a_second_record_under_a_nights_name_vouches_for_nothing_in_it(pair, is_earlier):
    """The organiser signs one that fits the receipt, and puts it far along the chain, beyond a gap."""
    receipt = enter(pair, "cat")
    kept = play(pair, SHORT)
    enter(pair, "cat", version=2)
    other = play(pair, SHORT)
    (decoy := kept.with_name("999-2030-01-01")).mkdir()
    with resealing_record(Path(shutil.copy(kept / "night.json", decoy)), pair.vault.key()) as record:
        record["plan"]["night"], record["sequence"], record["previous"] = other.name, 99, "0" * 64
    if not is_earlier:
        shutil.rmtree(kept)
    with resealing_record(Path(receipt), pair.vault.key()) as record:
        record["written"] = "2099-01-01T00:00:00Z"  # so that its date alone does not rule the decoy out
    assert "receipt" not in sentences(verify([other], receipts=[receipt]).proved)
