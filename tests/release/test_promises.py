"""What a release offered and stored stays usable. The files beside this one are only ever added to."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from referee import api
from referee.bots.samples import sample_path
from referee.durak import deal, shuffled_deck, view_of
from referee.league.repairs import rebuild
from referee.league.scheduling import ScheduledNights
from tests.league.classroom.course import GRADEBOOK, bot, saved
from tests.league.staging import assert_verifies, index_of
from tests.release.attributes import result_attributes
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


def test_what_the_public_functions_return_has_every_promised_attribute(tmp_path):
    assert "night_table().standings[].bot" in promised("attributes")
    assert promised("attributes") - set(result_attributes(STORED_LEAGUE, tmp_path)) == set()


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


@pytest.mark.end_to_end
def test_its_unfinished_night_goes_on_with_the_bots_that_were_written_for_that_release(stored):
    night = api.resume_night(stored)
    forfeits = {row.bot: row.forfeits for row in api.night_table(stored, night.id).standings}
    assert (forfeits["greedy"], forfeits["Случай"], forfeits["bare"]) == (0, 0, 0)
    assert_verifies(stored.folder)

    before = index_of(stored)
    stored.database_file.unlink()
    rebuild(stored)
    assert index_of(stored) == before


def test_it_takes_a_class_a_house_bot_and_a_schedule_and_plays_on_from_a_backup(stored, tmp_path):
    api.abandon_night(stored)
    api.withdraw(stored, "crasher")
    api.rename(stored, "Случай", "chance")
    api.enrol(stored, saved(tmp_path, "class.csv", GRADEBOOK))
    api.import_download(stored, saved(tmp_path, "all.zip", {"doejane_1041_7_bot.py": bot()}), check=False)
    api.submit(stored, saved(tmp_path, "yardstick.py", bot("house")), house=True, check=False)
    with (stored.folder / "league.toml").open("a") as settings:
        settings.write('[schedule]\ncron = "0 19 * * *"\n')
    api.backup(stored, tmp_path / "backup")
    assert api.restore(tmp_path / "backup", tmp_path / "restored").damage is None

    league, now = api.League(tmp_path / "restored"), datetime.now(UTC)
    nights = ScheduledNights(league, api.Venue(), clock=lambda: now)
    nights.attend()
    now += timedelta(hours=26)
    nights.attend()
    jane = api.list_roster(league)[0].bot
    assert len(league.night_folders()) == len(stored.night_folders()) + 1
    assert {row.bot for row in api.night_table(league).standings} == {"greedy", "chance", jane}
    assert {row.bot for row in api.season_table(league).standings} == {
        "greedy",
        "chance",
        "bare",
        "crasher",
        jane,
    }
    assert_verifies(league.folder)


def test_the_bots_of_that_release_and_a_lines_bot_play_unchanged_at_a_table_of_five_with_transfer(stored):
    entries = [entry.entrant for entry in api.list_entries(stored) if entry.entrant.name != "crasher"]
    released = [stored.store.get(entrant.digest).folder for entrant in entries]
    lines_bot = sample_path("greedy").parent / "lines/python"
    conditions = stored.settings(["preset=perevodnoy", "players=5", "start_time=60s", "bank=60s"]).conditions
    match = api.play_match(
        *released,
        lines_bot,
        lines_bot,
        games=2,
        seed="five",
        conditions=conditions,
        out=stored.folder / "out",
    )
    assert (match.score.forfeits, len(match.score.games)) == ([0] * 5, 2)
    assert any(
        line.move == "transfer" for path in match.replays.values() for line in api.read_replay(path).moves
    )
    assert_verifies(*match.replays.values())


def test_a_seed_may_be_a_bytearray():
    assert shuffled_deck(bytearray(b"seed")) == shuffled_deck(b"seed")


def test_a_position_that_was_made_with_plain_sets_plays_to_the_end():
    frozen = deal(shuffled_deck(b"seed"), dealer=0)
    plain = frozen._replace(hands=tuple(map(set, frozen.hands)), discards=set(), picked_up=set())
    while not frozen.is_over:
        assert (plain.legal_moves(), view_of(plain, 0)) == (frozen.legal_moves(), view_of(frozen, 0))
        move = frozen.legal_moves()[0]
        plain, frozen = plain.play(move), frozen.play(move)
    assert plain == frozen
