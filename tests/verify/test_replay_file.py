"""One file: cut off, edited, in a newer format, or as Windows saved it."""

import codecs
import copy
import pickle
from pathlib import Path

import pytest

from referee.api import InputError, RefusalError, read_replay
from referee.records.lines import encode_body
from referee.records.replay import MAX_LINES, MAX_REPLAY_SIZE, sealed_replay
from referee.verify.game import playable_replay
from tests.records.forging import (
    OTHER_KEY,
    change,
    check_content,
    fields_of,
    file_of,
    joined,
    lines_of,
    sealed,
)
from tests.records.staging import Scripted, played

SAMPLES = sorted(Path(__file__).parents[1].joinpath("records").glob("samples/games/*.jsonl"))
GAME = played(Scripted(note="hm"))
BODY = encode_body(GAME)
FILE = file_of(GAME)
SEAL_LINE = len(GAME.moves) + 3


def said(data):
    finding = check_content(data).finding
    return finding and finding.at("f")


@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("line_break", [b"\n", b"\r\n"])
def test_a_file_that_passed_through_a_windows_editor_still_verifies(start, line_break):
    replay, seal, finding = check_content(start + FILE.replace(b"\n", line_break))
    assert (replay, seal.signed, finding) == (GAME, True, None)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", "f: cut-off: it is empty."),
        (BODY, f"f:{SEAL_LINE - 1}: cut-off: it ends before its seal is complete."),
        (FILE[:-1], "f: cut-off: the line break after the seal is missing."),
        (FILE + b"\n", f"f:{SEAL_LINE}: edited: blank lines have been added after the seal."),
        (FILE + b"so there\n", f"f:{SEAL_LINE + 1}: edited: text has been added after the seal."),
        (FILE[:-1] + b" \n", f"f:{SEAL_LINE}: edited: the seal is not written as it was."),
        (FILE[:-2] + b',"and":1}\n', f"f:{SEAL_LINE}: edited: the seal is not written as it was."),
        (FILE[:-2] + b"\n", f"f:{SEAL_LINE}: edited: the seal is damaged."),
        (FILE.replace(b'"hm"', b'"ha"', 1), "f: edited: the content is not what was sealed."),
        (FILE.replace(b"\n", b"\r"), "f: edited: its line breaks are neither LF nor CRLF."),
        (
            FILE.decode().encode("utf-16"),
            "f: edited: it has been saved as UTF-16. Get the original, which is UTF-8.",
        ),
        (b"<html>Not found</html>\n", "f: unreadable: it is not a replay."),
        (b'{"type":"night",\n"format":1}\n', "f: unreadable: it is a record, not a replay."),
        (b'{"format": 1, "type": "game"}\n', "f:1: cut-off: it ends before its seal is complete."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_other_change_fails_and_its_cause_is_named(data, expected):
    assert said(data) == expected


def test_a_file_that_is_cut_anywhere_is_called_cut_off():
    ends = [*range(0, len(FILE), 41), *range(len(BODY) - 3, len(FILE))]
    assert {check_content(FILE[:end]).finding.kind for end in ends} == {"cut-off"}


def test_a_windows_file_that_is_cut_within_a_line_break_is_called_cut_off():
    assert check_content(BODY.replace(b"\n", b"\r\n")[:-1]).finding.kind == "cut-off"


def test_no_byte_of_the_seal_can_change():
    for index in range(len(BODY), len(FILE)):
        for bit in (1, 32):
            data = FILE[:index] + bytes([FILE[index] ^ bit]) + FILE[index + 1 :]
            checked = check_content(data)
            assert checked.finding is not None, data[len(BODY) :]
            assert checked.seal is None


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_change_to_any_field_of_any_kind_of_line_is_called_an_edit(sample):
    lines = lines_of(sample.read_bytes())
    assert said(joined(lines)) is None
    for number in {0, 1, 2, len(lines) - 2, len(lines) - 1}:
        for place in fields_of(lines[number]):
            edited = copy.deepcopy(lines[number])
            change(edited, place)
            checked = check_content(joined([*lines[:number], edited, *lines[number + 1 :]]))
            assert (checked.finding.kind, checked.seal) == ("edited", None), (number, place)


def test_an_edited_file_is_told_from_a_wrong_verdict_and_both_name_the_line():
    *lines, seal = lines_of(FILE)
    lines[4]["charged_us"] = 7
    wrong = "move 4 is charged 7 µs, but its times give 400 µs."
    assert said(joined([*lines, seal])) == f"f:5: edited: the content is not what was sealed, and {wrong}"
    assert said(sealed(joined(lines))) == f"f:5: wrong-verdict: {wrong}"


def test_a_newer_format_is_told_from_an_edit_of_the_number():
    newer = b'{"type":"game","format":99}\n{"type":"shuffle"}\n'
    advice = "f:1: newer-format: it is in format 99, and this referee reads up to 5. Upgrade durak-referee."
    assert said(sealed(newer)) == said(newer) == advice
    assert check_content(FILE.replace(b'"format":1', b'"format":99')).finding.kind == "edited"


def test_a_nights_replay_cannot_pass_as_unsigned():
    stripped = "a night's replay is always signed, and its signature has been removed"
    assert check_content(file_of(GAME, key=None)) == (GAME, None, ("edited", SEAL_LINE, stripped))
    assert said(file_of(played(night=None), key=None)) is None


@pytest.mark.parametrize(
    ("fields", "sentence"),
    [
        ({"signed": False}, "an unsigned seal holds a key or a signature"),
        ({"signed": False, "key": None}, "an unsigned seal holds a key or a signature"),
        ({"signature": None}, "the seal's key or signature has been removed"),
        ({"key": None}, "the seal's key or signature has been removed"),
        ({"key": lines_of(file_of(GAME, OTHER_KEY))[-1]["key"]}, "the signature does not fit"),
        ({"key": "00"}, "the seal is damaged: Expected `str` matching"),
    ],
)
def test_a_seal_must_be_all_of_a_piece(fields, sentence):
    assert said(BODY + joined([lines_of(FILE)[-1] | fields])).startswith(f"f:{SEAL_LINE}: edited: {sentence}")


def test_a_records_signature_does_not_serve_for_a_replay():
    seal = sealed(BODY, kind="record")[len(BODY) :].removeprefix(b'"seal":').replace(b"}}", b"}")
    assert "the signature does not fit" in said(BODY + seal)


@pytest.mark.parametrize(
    ("place", "value", "expected"),
    [
        ((0, "format"), 0, "f:1: malformed: it is not JSON that gives its format's number"),
        ((0, "deck", 3), "1Z", "f:1: malformed: this is not a game's first line: a card is a rank of"),
        ((0, "seeds", "deal"), "xyz", "f:1: malformed: a seed is 64 hexadecimal digits"),
        ((0, "seeds", "cut"), "", "f:1: malformed: a seed is 64 hexadecimal digits"),
        ((0, "seeds", "bots", 1), "0" * 65, "f:1: malformed: a seed is 64 hexadecimal digits"),
        ((0, "clock", "bank_us"), -1, "f:1: malformed: bank_us must be from 0 to"),
        ((0, "limits", "memory"), 2**53 + 1, "f:1: malformed: memory must be from 0 to"),
        ((2, "seat"), 5, "f:3: malformed: this is not a move: Expected `int` <= 4 - at `$.seat`"),
        ((-1, "reason"), "boredom", f"f:{SEAL_LINE - 1}: malformed: this is not a result: Invalid enum"),
    ],
)
def test_a_sealed_line_that_is_not_in_the_format_is_named(place, value, expected):
    lines = lines_of(BODY)
    change(lines, place, value)
    assert said(sealed(joined(lines))).startswith(expected)


def test_fields_that_a_later_version_adds_are_passed_over():
    assert said(sealed(joined([line | {"mood": "calm"} for line in lines_of(BODY)]))) is None


def test_a_file_past_a_limit_is_refused():
    too_large = check_content(b" " * (MAX_REPLAY_SIZE + 1)).finding
    assert too_large.at("f") == "f: unreadable: it is larger than 4 MiB, the limit for such a file."
    assert said(sealed(BODY + b"\n" * MAX_LINES)) == "f: unreadable: it has more than 20,000 lines."


def test_a_command_that_needs_a_replay_refuses_an_edited_one(tmp_path):
    path = tmp_path / "game.jsonl"
    path.write_bytes(FILE)
    assert sealed_replay(path)[0] == GAME
    path.write_bytes(FILE.replace(b'"hm"', b'"ha"'))
    with pytest.raises(InputError, match=r"Cannot use .*game\.jsonl: edited: the content is not what was"):
        sealed_replay(path)


@pytest.mark.parametrize("name", ["a", "{file}", "game.jsonl"])
def test_a_files_name_does_not_get_into_the_words_about_it(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(name).mkdir()
    with pytest.raises(InputError) as raised:
        read_replay(name)
    words = f"Cannot use {name}: unreadable: it is a folder, but an ordinary file is needed."
    assert str(raised.value) == str(pickle.loads(pickle.dumps(raised.value))) == words


def test_a_sound_game_can_be_played_back_and_comes_with_the_state_of_its_seal(tmp_path):
    path = tmp_path / "game.jsonl"
    path.write_bytes(FILE)
    assert playable_replay(path) == sealed_replay(path)
    path.write_bytes(FILE[:-1] + b" \n")
    assert playable_replay(path) == (GAME, ("edited", SEAL_LINE, "the seal is not written as it was"))


OVERCHARGED = BODY.replace(b'"charged_us":400', b'"charged_us":7', 1)


@pytest.mark.parametrize(
    ("data", "error", "start"),
    [
        (OVERCHARGED + FILE[len(BODY) :], RefusalError, ":2: edited: "),
        (sealed(OVERCHARGED), RefusalError, ":2: wrong-verdict: "),
        (sealed(BODY.replace(b'"dealer":1', b'"dealer":0')), RefusalError, ":1: wrong-deal: "),
        (b"", InputError, ": cut-off: "),
        (b"hello\n", InputError, ": unreadable: "),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_game_that_cannot_be_played_back_is_a_failed_check_or_bad_input(tmp_path, data, error, start):
    path = tmp_path / "game.jsonl"
    path.write_bytes(data)
    with pytest.raises((RefusalError, InputError)) as refusal:
        playable_replay(path)
    assert refusal.type is error
    assert str(refusal.value).startswith(f"{path}{start}")
