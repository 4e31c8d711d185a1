"""What a release stored verifies, opens whole, and plays on."""

import shutil

import pytest

from referee import api
from tests.command import CHECKOUT, referee_json
from tests.release.samples import HERE, STORED_LEAGUE, TERM
from tests.release.values import differences, promised_values

SEALED = [path for path in sorted(HERE.glob("format-*/**/*.json*")) if b'"type":"seal"' in path.read_bytes()]
LEAGUES = [nights.parent for nights in sorted(HERE.glob("format-*/**/nights"))]
KEY_OF_LEAGUE_1 = "8220-86c3-77d0-76f5-6b15-336e-183d-dba5"


@pytest.fixture
def stored(tmp_path):
    return api.League(shutil.copytree(STORED_LEAGUE, tmp_path / "league"))


def named(path):
    return str(path.relative_to(HERE))


def assert_verifies(*paths, **options):
    report = api.verify(list(paths), **options)
    assert report.ok, report.problems


@pytest.mark.parametrize("league", LEAGUES, ids=named)
def test_each_night_verifies_whole_but_for_a_recorded_loss(league):
    report = referee_json("verify", league)
    folders = [record.parent for record in sorted(league.glob("nights/*/night.json"))]
    assert [night["whole"] for night in report["nights"]] == [not any(one.glob("loss-*")) for one in folders]
    assert (report["replays"], report["unfinished"]) == (len(list(league.rglob("*.jsonl"))), 0)


def test_so_does_each_sealed_file_outside_a_league():
    alone = [path for path in SEALED if not any(map(path.is_relative_to, LEAGUES))]
    assert [api.verify([path]).ok for path in alone] == [True, True]


def test_the_nights_of_format_1_verify_under_their_key_and_a_receipt():
    receipt = min((STORED_LEAGUE / "receipts").iterdir())
    assert_verifies(*sorted(STORED_LEAGUE.glob("nights/00[12]-*")), key=KEY_OF_LEAGUE_1, receipts=[receipt])


def test_the_league_of_format_3_has_its_bots_and_a_site(tmp_path):
    shutil.copytree(HERE / "format-3/league", tmp_path / "league")
    referee_json("rebuild", cwd=tmp_path)
    sources = api.export_sources(api.League(tmp_path / "league"), tmp_path / "sources")
    assert {source.bot for source in sources if source.files} == {"greedy", "weak", "absent"}
    assert referee_json("site", "site", cwd=tmp_path)["games"] == 3


@pytest.mark.end_to_end
def test_an_unfinished_night_goes_on_with_the_bots_that_were_written_for_its_release(stored, tmp_path):
    def results():
        commands = ("games --limit 1000", "standings --season", "standings --night 3", "report crasher")
        return [referee_json(*command.split(), cwd=tmp_path) for command in commands]

    night = api.resume_night(stored)
    assert (night.id, night.folder.name, night.status) == ("003-2026-12-25", "003-2026-12-25", "finished")
    forfeits = {row.bot: row.forfeits for row in api.night_table(stored, night.id).standings}
    assert (forfeits["greedy"], forfeits["Случай"], forfeits["bare"]) == (0, 0, 0)
    assert_verifies(stored.folder)

    before = results()
    for path in stored.folder.glob("league.db*"):
        path.unlink()
    referee_json("rebuild", cwd=tmp_path)
    assert results() == before


def test_it_takes_a_class_a_house_bot_and_a_schedule_and_plays_on_from_a_backup(stored, tmp_path):
    api.abandon_night(stored)
    api.withdraw(stored, "crasher")
    api.rename(stored, "Случай", "chance")
    api.enrol(stored, TERM / "class.csv")
    api.import_download(stored, TERM / "download.zip", check=False)
    api.withdraw(stored, "trey")
    api.submit(stored, CHECKOUT / "sample_bots/lines/python", name="yardstick", house=True, check=False)
    with (stored.folder / "league.toml").open("a") as settings:
        settings.write('[schedule]\ncron = "0 19 * * *"\n')
    api.backup(stored, tmp_path / "backup")
    assert api.restore(tmp_path / "backup", tmp_path / "restored").damage is None

    league = api.League(tmp_path / "restored")
    assert api.next_night(league) is not None
    assert api.play_night(league).id.startswith("004-")
    playing = {"greedy", "chance", "four"}
    assert {row.bot for row in api.night_table(league).standings} == playing
    assert {row.bot for row in api.season_table(league).standings} == playing | {"bare", "crasher"}
    assert_verifies(league.folder)


def test_a_stored_class_comes_through_a_backup_with_its_people_tokens_and_disputes(tmp_path):
    shutil.copytree(TERM / "league", tmp_path / "stored")
    referee_json("backup", "copy", "--league", "stored", cwd=tmp_path)
    referee_json("restore", "copy", "league", cwd=tmp_path)
    for command in ("roster", "invite", "grades", "disputes --all"):
        given = referee_json(*command.split(), cwd=tmp_path)
        assert list(differences(promised_values("term")[f"{command} --json"], given)) == []


def test_a_void_game_of_a_stored_exam_is_played_again_as_it_was(tmp_path):
    league = api.League(shutil.copytree(HERE / "format-5/league", tmp_path / "league"))
    before = api.grades(league).people
    api.make_ruling(league, api.Ruling(api.Action.VOID, "Again.", "exam-2-1", 2), "2")
    assert api.grades(league).people == before
    assert_verifies(league.folder)


def test_the_bots_of_format_1_and_a_lines_bot_play_unchanged_at_a_table_of_five_with_transfer(stored):
    entrants = [entry.entrant for entry in api.list_entries(stored) if entry.entrant.name != "crasher"]
    released = [STORED_LEAGUE / "bots" / entrant.digest / "files" for entrant in entrants]
    lines_bot = CHECKOUT / "sample_bots/lines/python"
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
    replays = [api.read_replay(path) for path in match.replays.values()]
    assert [any(replay.result.faults) for replay in replays] == [False, False]
    assert any(line.move == "transfer" for replay in replays for line in replay.moves)
    assert_verifies(*match.replays.values())


def test_a_registry_of_version_2_keeps_an_extension_and_a_consent_to_tries(tmp_path):
    league = api.League.create(tmp_path)
    shutil.copy(HERE / "registry-2/entrants.db", league.entrants.path)
    with league.entrants.reading() as registry:
        until = registry.extensions()[registry.find("extended").id]
        assert until.isoformat() == "2071-01-31T18:00:00+03:00"
        assert registry.takers_of_tries() == {registry.find("willing").id}
