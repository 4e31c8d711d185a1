"""Every signed file and replay that is stored for a later format verifies, and its league opens."""

import shutil
from pathlib import Path

import pytest

from referee import api
from referee.league.repairs import rebuild
from referee.replay.record_files import load_record, sealed_record
from referee.web.site.writing import write_site
from tests.replay.forging import KEY

HERE = Path(__file__).parent
SEALED = [path for path in sorted(HERE.glob("format-*/**/*.json*")) if b'"type":"seal"' in path.read_bytes()]
LEAGUES = [nights.parent for nights in sorted(HERE.glob("format-*/**/nights"))]


def named(path):
    return str(path.relative_to(HERE))


@pytest.mark.parametrize("league", LEAGUES, ids=named)
def test_each_night_verifies_whole_but_for_a_recorded_loss(league):
    report = api.verify([league])
    assert report.ok, report.problems
    folders = [record.parent for record in sorted(league.glob("nights/*/night.json"))]
    assert [night.whole for night in report.nights] == [not any(one.glob("loss-*")) for one in folders]
    assert (report.replays, report.unfinished) == (len(list(league.rglob("*.jsonl"))), 0)


def test_so_does_each_sealed_file_outside_a_league():
    alone = [path for path in SEALED if not any(map(path.is_relative_to, LEAGUES))]
    assert [api.verify([path]).ok for path in alone] == [True, True]


def test_each_record_is_written_again_to_the_byte():
    records = [path for path in SEALED if path.suffix == ".json"]
    assert {load_record(path).record.format for path in records} == {1, 2, 3}
    for path in records:
        again, _ = sealed_record(load_record(path).record, KEY)
        assert again.splitlines()[:-1] == path.read_bytes().splitlines()[:-1]


def test_the_league_of_format_3_opens_with_its_level_points_parted(tmp_path):
    league = api.League(shutil.copytree(HERE / "format-3/league", tmp_path / "league"))
    assert rebuild(league).damaged_replays == []
    assert [(row.place, row.bot, row.games_won) for row in api.season_table(league).standings] == [
        (1, "greedy", 2),
        (2, "weak", 0),
        (3, "absent", 0),
    ]
    assert all(league.store.get(entry.current.digest) for entry in api.list_entries(league))
    assert write_site(league, tmp_path / "site").games == 3
