"""What a release offered and stored stays usable. The files beside this one are only ever added to."""

import shutil

import pytest

from referee import api
from referee.league.rebuilding import rebuild
from tests.league.staging import assert_verifies, index_of
from tests.release.surface import STORED_LEAGUE, flags, json_fields, promised, python_names


@pytest.fixture
def stored(tmp_path):
    return api.League(shutil.copytree(STORED_LEAGUE, tmp_path / "league"))


@pytest.mark.parametrize(("kind", "offered"), [("names", python_names), ("flags", flags)])
def test_the_public_names_and_flags_are_those_that_were_promised(kind, offered):
    assert promised(kind) - set(offered()) == set()
    assert set(offered()) - promised(kind) == set(), "Record them with: python -m tests.release.surface"


def test_every_promised_json_field_is_still_printed(tmp_path):
    assert "night .series[].games[].replay" in promised("json")
    assert promised("json") - set(json_fields(tmp_path)) == set()


def test_the_stored_league_opens_whole(stored):
    assert [(entry.entrant.name, entry.withdrawn) for entry in api.list_entries(stored)] == [
        ("bare", True),
        ("crasher", False),
        ("greedy", False),
        ("Случай", False),
    ]
    assert [(row.bot, row.series_won) for row in api.season_table(stored).standings] == [
        ("greedy", 5),
        ("bare", 2),
        ("Случай", 2),
        ("crasher", 0),
    ]
    assert len(api.find_games(stored, api.GameFilter(), limit=1000)) == 11


def test_its_nights_verify(stored):
    finished, (receipt, *_) = stored.night_folders()[:2], sorted(stored.receipts_folder.iterdir())
    assert_verifies(*finished, key=stored.vault.fingerprint(), receipts=[receipt])


def test_its_unfinished_night_goes_on_with_the_bots_that_were_written_for_that_release(stored):
    night = api.resume_night(stored)
    forfeits = {row.bot: row.forfeits for row in api.night_table(stored, night.id).standings}
    assert (forfeits["greedy"], forfeits["Случай"], forfeits["bare"]) == (0, 0, 0)
    assert_verifies(stored.folder)

    before = index_of(stored)
    stored.database_file.unlink()
    rebuild(stored)
    assert index_of(stored) == before
