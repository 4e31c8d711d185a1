"""Whatever the input, there is a verdict or a finding. REFEREE_FUZZ_CASES scales the run."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

from referee.api import verify
from referee.records.transcript import Transcript
from referee.table.game import requests_in
from tests.memory import traced
from tests.organiser import export_night
from tests.records.forging import KEY, check_content, fields_of, lines_of, sealed

CASES = int(os.environ.get("REFEREE_FUZZ_CASES", "800"))
SAMPLES = Path(__file__).with_name("samples")
REPLAYS = [path.read_bytes() for path in sorted(SAMPLES.glob("games/*.jsonl"))]
ODD_VALUES = [
    *(None, True, -1, 0, 1, 2, 36, 2**31 - 1, 2**53, 2**64, 10**400, 0.5),
    *("", "\x1b[2J\n", "\ud800", "x" * 500, "../..", "0" * 64, "6C", "take", "void", "no-start", "swiss"),
    *([], [[]], [None, None], {}, {"reason": "timeout"}),
]
ODD_BYTES = [b"\n", b"\r", b"\0", b"\xff", b'"', b"\\", b"{", b"[" * 3000, b"9" * 5000, b"\xef\xbb\xbf"]


def with_bytes_changed(data, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(data) + 1)
        donor = chance.randrange(len(data) + 1)
        new = chance.choice([b"", chance.randbytes(1), chance.choice(ODD_BYTES), data[donor : donor + 120]])
        data = data[:start] + new + data[start + chance.choice([0, 1, 1, 10, 500]) :]
    return data


def change_a_value(document, chance, donor):
    """Set, remove or repeat something at any depth."""
    place = chance.choice(list(fields_of(document)))
    place = place[: chance.randint(1, len(place))] if chance.random() < 0.3 else place
    for step in place[:-1]:
        document = document[step]
    action = chance.random()
    if action < 0.15:
        del document[place[-1]]
    elif action < 0.25 and isinstance(document, list):
        document.append(document[place[-1]])
    elif action < 0.5:
        for step in chance.choice(list(fields_of(donor))):
            donor = donor[step]
        document[place[-1]] = donor
    else:
        document[place[-1]] = json.loads(json.dumps(chance.choice(ODD_VALUES)))


def assert_is_one_short_line(finding):
    assert finding.at("file").isprintable()
    assert len(finding.at("file")) < 1000


def assert_has_a_verdict(data):
    """Returns whether it passed."""
    replay, seal, finding = check_content(data)
    if finding:
        assert_is_one_short_line(finding)
    else:
        assert replay is not None
        assert seal is not None
    if replay:  # then the other commands take it too
        assert all(line.isprintable() for line in Transcript(replay).whole())
        requests_in(replay)
    return finding is None


def test_damaged_bytes_never_pass():
    chance = random.Random(1)
    for _ in range(CASES):
        original = chance.choice(REPLAYS)
        data = with_bytes_changed(original, chance)
        assert assert_has_a_verdict(data) == (data == original)


def test_any_bytes_behind_a_good_seal_get_a_verdict():
    chance = random.Random(2)
    for _ in range(CASES):
        body = b"".join(chance.choice(REPLAYS).splitlines(keepends=True)[:-1])
        assert_has_a_verdict(sealed(with_bytes_changed(body, chance) + chance.choice([b"", b"\n"])))


def test_any_values_behind_a_good_seal_get_a_verdict():
    chance, passed = random.Random(3), set()
    for _ in range(CASES):
        lines, donor = (lines_of(chance.choice(REPLAYS))[:-1] for _ in range(2))
        line = chance.choice([0, -1, chance.randrange(len(lines))])
        if chance.random() < 0.2:
            lines[-1] = donor[-1]
        change_a_value(lines[line], chance, donor[-1])
        passed.add(assert_has_a_verdict(sealed("".join(json.dumps(one) + "\n" for one in lines).encode())))
    assert passed == {True, False}


def test_any_signed_record_gets_a_verdict(tmp_path):
    chance = random.Random(4)
    nights = shutil.copytree(SAMPLES / "league/nights", tmp_path / "nights")
    records = {path: path.read_bytes() for path in sorted(nights.glob("*/*.json"))}
    for _ in range(CASES // 8):
        path = chance.choice(list(records))
        record = json.loads(records[path])
        del record["seal"]
        change_a_value(record, chance, json.loads(records[path]))
        path.write_bytes(sealed(json.dumps(record)[:-1].encode() + b",\n", KEY, "record"))
        problems = verify([nights]).problems
        assert problems  # at the least, it has another signer now
        for _, finding in problems:
            assert_is_one_short_line(finding)
        path.write_bytes(records[path])


def test_any_damaged_export_gets_a_verdict(tmp_path):
    chance = random.Random(5)
    path = export_night(max(SAMPLES.glob("league/nights/*")), tmp_path).path
    original, passed = path.read_bytes(), set()
    for _ in range(CASES // 8):
        at = chance.choice([chance.randrange(len(original)), len(original) - chance.randint(1, 400)])
        path.write_bytes(original[:at] + chance.randbytes(1) + original[at + 1 :])
        passed.add(verify([path]).ok)
    assert passed == {True, False}  # much of a zip's directory says nothing about its files


HEADER, MOVE = REPLAYS[0].splitlines(keepends=True)[:2]


@pytest.mark.parametrize(
    ("start", "filling", "end"),
    [
        (b"", b"\n", b""),
        (b"", b"[", b"\n"),
        (HEADER, MOVE, b""),
        (b'{"type":"game","format":1,"x":', b"[", b"\n"),
        (b'{"type":"game","format":1,"x":[', b"{},", b"{}]}\n"),
        (b'{"type":"game","format":1,"deck":[', b'"6C",', b'"6C"]}\n'),
        (b'{"type":"game","format":', b"9", b"}\n"),
        (HEADER + b'{"type":"result","reason":"', b"x", b'"}\n'),
    ],
    ids=["blank", "nested", "moves", "nested field", "objects", "cards", "number", "word"],
)
def test_large_hostile_files_take_little_memory(start, filling, end):
    # A quarter of the limit, as tracing makes each card slow.
    data = sealed(start + filling * (2**20 // len(filling)) + end)
    passes, peak = traced(assert_has_a_verdict, data)
    assert not passes
    assert peak < 10 * len(data)
