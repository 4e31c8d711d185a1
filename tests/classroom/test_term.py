"""One term, from a roster and a download to a grades file. Its nights are played by the schedule."""

import csv
import io
import os
import pty
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from referee import api
from referee.api import record_loss
from referee.league.entrants.submissions import storing
from referee.league.entrants.tokens import invite
from referee.league.entrants.uploads import Inbox
from referee.league.nights.forecast import forecast
from referee.league.nights.plan import begin
from referee.league.nights.schedule import ScheduledNights
from referee.league.upkeep.repair import rebuild
from referee.runner.contestants import contestant, kept_store
from referee.web.server.api import find_log, list_logs
from referee.web.site.writing import write_site
from tests.classroom.course import GRADEBOOK, bot, saved
from tests.command import command_line, referee, referee_json
from tests.league.staging import assert_verifies, holder_of, make_league, send

DAILY = '[schedule]\ncron = "0 19 * * *"\n'
DOWNLOAD = {
    "doejane_1041_77001_Jane Doe.py": bot("first"),
    "doejane_LATE_1042_77002_bot.py": bot("forfeits", choice=" and 'attack 1X'"),
    "oroerick_1043_77003_report.pdf": "%PDF",
}
PRIVATE = (
    "Doe",
    "doejane",
    "O'Roe",
    "Иванова",
    "Poe, ",
    "school.example",
    "0070001",
    "1041_",
    "submissions.zip",
)


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    folder = tmp_path_factory.mktemp("term")
    league = make_league(folder / "league", points=1, settings=DAILY)
    for words, status in (
        (("roster", saved(folder, "class.csv", GRADEBOOK)), 0),
        (("import", saved(folder, "submissions.zip", DOWNLOAD), "--no-check"), 1),
        (("submit", saved(folder, "yardstick.py", bot("house")), "--house", "--no-check"), 0),
    ):
        referee_json(*words, "--league", league.folder, status=status)
    began = now = datetime.now(UTC)
    nights = ScheduledNights(league, api.Venue(), lambda: False, lambda: now)
    for hours in (0, 26, 52):
        now = began + timedelta(hours=hours)
        nights.attend()
    return league


@pytest.fixture
def league(term, tmp_path):
    return api.League(shutil.copytree(term.folder, tmp_path / "league", symlinks=True))


def files_with(folder, *words):
    """A Python environment has links to the interpreter, or copies of packages, with any word by chance."""
    files = (path for path in folder.rglob("*") if path.is_file() and "/cache/python-" not in str(path))
    return {path.name for path in files for word in words if word.encode() in bytes(path) + path.read_bytes()}


def places(league):
    return [(row.bot, row.nights) for row in api.season_table(league).standings]


def test_the_grades_file_has_everyone_under_the_gradebooks_keys(term):
    done = referee("grades", "--csv", "--league", term.folder)
    headings, *rows = csv.reader(io.StringIO(done.stdout))
    assert headings == [
        *(
            "Student",
            "ID",
            "SIS User ID",
            "SIS Login ID",
            "Section",
            "bot",
            "status",
            "late",
            "rank",
            "forfeits",
        ),
        *("yardstick %", "yardstick % low", "yardstick % high", "yardstick games", "refusal"),
    ]
    assert [row[:3] + row[6:10] for row in rows] == [
        ["Doe, Jane", "1041", "0070001", "played", "false", "1", "0"],
        ["Doe, Jane", "1042", "0070002", "played", "true", "2", "4"],
        ["O'Roe, Rick", "1043", "0070003", "refused", "false", "", ""],
        ["Иванова, Мария", "1044", "0070004", "nothing handed in", "false", "", ""],
        ["'=Poe, Pat", "1045", "0070005", "nothing handed in", "false", "", ""],
    ]
    assert (rows[1][10:], rows[2][10:14]) == (["0", "0", "66", "2", ""], 4 * [""])
    assert_verifies(term.folder)
    assert "yardstick" not in {*api.season_table(term).ratings, *dict(places(term))}


def test_grades_say_why_a_disqualified_house_bot_gives_no_figures(league):
    referee_json("ruling", "disqualify", "yardstick", "--reason", "broken", "--league", league.folder)
    warning = referee("grades", "--night", 2, "--league", league.folder).stderr
    assert "disqualified" in warning
    assert "Enter one" not in warning


def test_a_lost_disqualification_is_not_left_out_of_the_grades(league):
    jane = api.list_roster(league)[0].bot
    referee_json("ruling", "disqualify", jane, "--reason", "copied", "--league", league.folder)
    (league.night_folder() / "ruling-1.json").unlink()
    with pytest.raises(api.InputError, match=r"ruling-1\.json"):
        api.grades(league)


def test_nothing_outside_the_private_folder_knows_the_people(league, tmp_path):
    referee_json("site", tmp_path / "public", "--league", league.folder)
    listed = [referee_json(command, "--league", league.folder) for command in ("bots", "games", "standings")]
    (tmp_path / "public" / "answers.json").write_text(str(listed))
    assert files_with(tmp_path, *PRIVATE) == {"entrants.db"}
    assert files_with(tmp_path / "public", "house bot")


def test_all_of_it_outlives_the_database_and_is_in_a_backup(league, tmp_path):
    api.rename(league, api.list_roster(league)[0].bot, "ace")
    before = api.grades(league), api.list_roster(league), places(league)
    api.backup(league, tmp_path / "backup")
    api.restore(tmp_path / "backup", tmp_path / "restored")
    league.database_file.unlink()
    rebuild(league)
    for again in (league, api.League(tmp_path / "restored")):
        assert (api.grades(again), api.list_roster(again), places(again)) == before
        assert [entry.name for entry in api.list_entries(again) if entry.current.house] == ["yardstick"]


def test_a_renamed_entrant_keeps_season_token_uploads_logs_and_rulings(league, tmp_path):
    jane, other, *_ = api.list_roster(league)
    logs, upload = list_logs(league, jane.bot), send(league, jane.bot, bot("first"))
    renamed = api.rename(league, jane.bot.upper(), "ace")
    assert holder_of(league, jane.token) == "ace"
    assert list_logs(league, "ace") == logs
    assert find_log(league, "ace", *logs[0].path.split("/")).read_text().startswith("thinking")
    assert [each.id for each in Inbox(league).uploads_of("ace")] == [upload.id]
    with pytest.raises(api.InputError, match="another entrant's"):
        api.rename(league, other.bot, jane.bot)
    assert {"ace", "yardstick"} <= set(forecast(league, league.settings(), 1).measured)
    night = api.play_night(league)
    assert places(league) == [("ace", 3), (other.bot, 3)]
    opponents = referee_json("report", other.bot, "--league", league.folder)["opponents"]
    assert [(one["opponent"], one["series"]) for one in opponents] == [("ace", 3), ("yardstick", 3)]
    assert len(api.find_games(league, api.GameFilter(bot=jane.bot, opponent=other.bot))) == 3
    api.make_ruling(league, api.Ruling(api.Action.DISQUALIFY, "copied", bot="ace"), "1")
    assert api.grades(league, "1").people[0].against["yardstick"].won == 0
    assert_verifies(league.folder)
    assert referee_json("export", "2", "--bot", "ace", "--league", league.folder, cwd=tmp_path)["logs"]
    assert_verifies(night.folder, receipts=[renamed.receipt])


def test_an_upload_that_waits_is_listed_for_its_bot_after_a_rename(league):
    jane, *_ = api.list_roster(league)
    send(league, jane.bot, bot("an upload"))
    api.rename(league, jane.bot, "ace")
    waiting = referee_json("bots", "ace", "--league", league.folder)["waiting_uploads"]
    assert [upload["name"] for upload in waiting] == ["ace"]


def test_a_gauntlet_follows_its_challenger_to_a_new_name(league):
    jane = api.list_roster(league)[0].bot
    api.rename(league, jane, "ace")
    settings = league.settings(["format=gauntlet", f"challenger={jane}"])
    assert forecast(league, settings, 1).games
    assert begin(league, settings, None, practice=False).plan.schedule.challenger == "ace"


def test_a_silent_rename_that_a_restore_undid_is_pointed_out_and_only_its_bearer_can_repeat_it(
    league, tmp_path
):
    other = api.list_roster(league)[1]
    api.submit(league, saved(tmp_path, "new.py", bot("has not played")), name="newcomer", check=False)
    api.backup(league, tmp_path / "backup")
    api.rename(league, "newcomer", "ace")
    api.play_night(league)
    write_site(league, tmp_path / "site")
    done = api.restore(tmp_path / "backup", tmp_path / "new", site=tmp_path / "site")
    assert (done.not_entered, done.likely_renames) == (("ace",), (("newcomer", "ace"),))
    restored = api.League(tmp_path / "new")
    with pytest.raises(api.InputError, match="another entrant's"):
        api.rename(restored, other.bot, "ACE")
    api.rename(restored, "newcomer", "ace")
    assert places(restored) == places(league)


def test_an_erased_person_leaves_only_a_public_name_in_nights_that_verify(league, tmp_path):
    jane, other, *_ = api.list_roster(league)
    send(league, jane.bot, bot("an upload"))
    traces = ("jdoe@", "0070001", "# first", "# an upload", jane.token)
    with pytest.raises(api.InputError, match="Name one of those bots"):
        api.erase(league, "Jane Doe")
    planned = api.erase(league, "JDoe@school.example", dry_run=True)
    assert all(files_with(league.folder, trace) for trace in traces)
    assert api.erase(league, "0070001") == planned
    assert (planned.versions, planned.uploads, len(planned.nights), planned.logs > 0) == (1, 1, 2, True)
    assert files_with(league.folder, *traces) == set()
    assert (holder_of(league, jane.token), list_logs(league, jane.bot)) == (None, [])
    assert list_logs(league, other.bot)
    with pytest.raises(api.InputError, match="has been erased"):
        api.make_ruling(league, api.Ruling(api.Action.VOID, "noise", "round-robin-1-1", 1))
    assert_verifies(league.folder)
    league.database_file.unlink()
    rebuild(league)
    assert {entry.name for entry in api.list_entries(league)} == {other.bot, "yardstick"}
    assert api.submit(league, "greedy", name=jane.bot, check=False).outcome == "refused"
    with pytest.raises(api.InputError, match="has left"):
        invite(league, jane.bot)
    with pytest.raises(api.InputError, match="Take that person off the list"):
        api.enrol(league, saved(tmp_path, "old.csv", f"name,bot\nJane,{jane.bot}\n"))
    assert "signed night" in referee("erase", other.bot, "--league", league.folder).stdout
    referee_json("site", tmp_path / "site", "--league", league.folder)


def test_an_erasure_reaches_the_logs_of_a_night_that_was_lost(league):
    jane, *_ = api.list_roster(league)
    planned = api.erase(league, jane.bot, dry_run=True)
    (league.night_folder() / "night.json").unlink()
    record_loss(league, "the disk failed", change_results=True)
    league.locks.announce("checking Jane's own.py")
    logs = len(list(league.folder.rglob("*.log")))
    assert api.erase(league, jane.bot).logs == planned.logs
    assert len(list(league.folder.rglob("*.log"))) == logs - planned.logs
    assert files_with(league.folder, "own.py") == set()


def test_an_erasure_never_guesses_between_a_bot_and_another_persons_number(league):
    jane, other, *_ = api.list_roster(league)
    api.rename(league, other.bot, "1041")
    with pytest.raises(api.InputError, match=f"also fits the person behind {jane.bot}"):
        api.erase(league, "1041")


def test_an_erasure_forgets_a_name_that_nothing_has_published(league):
    jane, other, *_ = api.list_roster(league)
    api.submit(league, "greedy", name="Jane-Herself", check=False)
    api.rename(league, "Jane-Herself", "ace")
    assert [api.erase(league, name).public_names for name in ("ace", jane.bot)] == [[], [jane.bot]]
    assert files_with(league.folder, "Jane-Herself", "jane-herself") == set()
    assert places(league) == [(jane.bot, 2), (other.bot, 2)]
    with pytest.raises(api.InputError, match="has left"):
        invite(league, jane.bot)


def test_a_person_who_never_played_leaves_nothing_at_all(tmp_path):
    league = make_league(tmp_path / "league")
    api.import_download(league, saved(tmp_path, "all.zip", DOWNLOAD), check=False)
    jane, namesake, _ = api.list_roster(league)
    invite(league, jane.bot)
    api.rename(league, jane.bot, "Jane")
    for name in ("Jane", namesake.bot):
        api.erase(league, name)
    assert files_with(league.folder, "doejane", "Jane") == set()


@pytest.mark.parametrize(
    ("flags", "typed", "status"), [([], b"\n", 2), ([], b"y\n", 0), (["--yes"], b"n\n", 0)]
)
def test_at_a_terminal_an_erasure_asks_first(league, flags, typed, status):
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    line = command_line("erase", "0070001", *flags, "--league", league.folder)
    done = subprocess.run(line, stdin=theirs, capture_output=True, text=True, check=False)
    os.close(ours)
    os.close(theirs)
    assert (done.returncode, "(Doe, Jane): the row in the roster" in done.stderr) == (status, not flags)
    assert bool(files_with(league.folder, "0070001")) == bool(status)


def test_an_erasure_takes_what_killed_commands_and_matches_have_left(league):
    jane, other, *_ = api.list_roster(league)
    with kept_store() as cache:
        for text in (jane.bot, f"{jane.bot} --deep", other.bot):
            contestant(text, cache, api.entered_bots(league), api.Venue())
    (draft := league.store.root / ".draft-killed").mkdir()
    saved(draft, "bot.py", bot("first"))
    saved(league.private_folder, ".0123.draft", "0070001")
    with storing(league), pytest.raises(api.InputError, match="`import` is running"):
        api.erase(league, jane.bot)
    assert files_with(cache.root, "# first")
    api.erase(league, jane.bot)
    assert files_with(league.folder, "# first", "0070001") | files_with(cache.root, "# first") == set()
    assert files_with(cache.root, "# forfeits")


def test_an_erasure_leaves_a_version_that_another_entrant_has_too(league, tmp_path):
    jane, *_ = api.list_roster(league)
    twin = api.submit(league, saved(tmp_path, "twin.py", bot("first")), check=False)
    assert api.erase(league, jane.bot).shared_versions == 1
    assert (league.store.is_intact(twin.digest), Path(twin.receipt).exists()) == (True, True)


def test_nothing_is_graded_entered_or_published_without_the_registry(league, tmp_path):
    api.rename(league, api.list_roster(league)[0].bot, "ace")
    before, registry = api.grades(league), league.private_folder / "entrants.db"
    copy = registry.rename(tmp_path / "copy.db")
    for words in (["grades"], ["submit", "greedy"], ["night"], ["site", tmp_path / "site"], ["erase", "ace"]):
        done = referee(*words, "--league", league.folder)
        assert (done.returncode, f"{registry} is missing" in done.stderr) == (2, True), words
    assert not list(tmp_path.glob("site/*.html"))
    shutil.copy(copy, registry)
    assert api.grades(league) == before


def test_a_stored_class_opens(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "release/format-2/class/league", tmp_path / "league")
    rebuild(league := api.League(tmp_path / "league"))
    assert_verifies(league.folder)
    (grade,) = api.grades(league).people
    assert (grade.name, grade.bot, list(grade.against)) == ("First Student", "king", ["yardstick"])
