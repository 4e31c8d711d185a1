import io
import json
from dataclasses import dataclass

import pytest
from msgspec import Struct

from referee.api import read_replay
from referee.base.since import Format2
from referee.records.documents import Record, read_record, write_sealed
from referee.records.formats import (
    NEWEST_FORMAT,
    FindingError,
    as_stored,
    plain,
    require_honest_format,
    with_format,
)
from referee.records.lines import encode_body
from tests.command import CHECKOUT
from tests.records.forging import KEY, file_of, joined, lines_of, only_finding, resealing_record, sealed
from tests.records.staging import played

RELEASED = CHECKOUT / "tests/release/league-1"


@dataclass(frozen=True)
class Setting:
    old: int = 0
    new: Format2[int] = 0


class File(Struct, frozen=True):
    format: int = 1
    settings: tuple[Setting, ...] = ()


def test_a_later_field_is_left_out_until_it_is_used_and_then_raises_the_format():
    unused, used = File(settings=(Setting(1),)), File(settings=(Setting(), Setting(new=5)))
    assert plain(as_stored(with_format(unused))) == {"format": 1, "settings": [{"old": 1}]}
    assert plain(as_stored(with_format(used))) == {
        "format": 2,
        "settings": [{"old": 0}, {"old": 0, "new": 5}],
    }


def test_a_file_may_not_use_more_than_its_format_has():
    used = File(settings=(Setting(new=5),))
    require_honest_format(with_format(used), 1)
    with pytest.raises(FindingError, match="it is in format 1, which has no new"):
        require_honest_format(used, 1)


def test_what_the_first_release_stored_is_written_again_to_the_byte():
    replays, records = list(RELEASED.rglob("*.jsonl")), list(RELEASED.glob("[nr]*/**/*.json"))
    assert (len(replays), len(records)) == (12, 10)
    for path in replays:
        assert encode_body(read_replay(path)).splitlines() == path.read_bytes().splitlines()[:-1]
    for path in records:
        write_sealed(file := io.BytesIO(), read_record(path, Record).record, KEY)
        again = file.getvalue()
        assert again.splitlines()[:-1] == path.read_bytes().splitlines()[:-1]


@pytest.mark.parametrize("part", ["rules", "clock", "limits"])
def test_a_replay_with_a_setting_that_is_not_known_is_refused_by_name(part, tmp_path):
    *lines, _ = lines_of(file_of(played()))
    lines[0][part]["jokers"] = 2
    (tmp_path / "game.jsonl").write_bytes(sealed(joined(lines)))
    assert only_finding(tmp_path / "game.jsonl") == (
        f'game.jsonl:1: newer-format: "jokers" in its {part} is a setting that this referee does not know. '
        "Upgrade durak-referee."
    )


@pytest.mark.parametrize("place", [("plan", "conditions", "rules"), ("plan", "schedule")])
def test_so_is_a_record(place, tmp_path):
    path = tmp_path / "night.json"
    path.write_bytes(next(RELEASED.glob("nights/001-*/night.json")).read_bytes())
    with resealing_record(path, KEY) as holder:
        for step in place:
            holder = holder[step]
        holder["jokers"] = 2
    assert f'newer-format: "jokers" in its {place[-1]}' in only_finding(path)


def test_a_format_that_is_not_known_is_refused_by_number(tmp_path):
    *lines, _ = lines_of(file_of(played()))
    lines[0]["format"] = NEWEST_FORMAT + 1
    (tmp_path / "game.jsonl").write_bytes(sealed(joined(lines)))
    assert f"newer-format: it is in format {NEWEST_FORMAT + 1}" in only_finding(tmp_path / "game.jsonl")
    assert json.loads(encode_body(played()).splitlines()[0])["format"] == 1
