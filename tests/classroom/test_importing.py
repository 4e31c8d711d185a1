import os
import re
import shutil
import stat
import subprocess
import zipfile

import pytest

from referee.api import (
    InputError,
    Venue,
    enrol,
    export_sources,
    find_copies,
    grades,
    import_download,
    list_entries,
    play_night,
    rename,
    submit,
    withdraw,
)
from referee.bots.starters import sample_path
from referee.league.entrants.entries import find_entry
from referee.league.entrants.registry import Person
from referee.league.entrants.submissions import Sender, take_from
from referee.league.entrants.upload_checks import check_upload
from referee.league.entrants.uploads import Inbox
from referee.league.upkeep.repair import rebuild
from referee.runner.tables import TableProcess
from tests.classroom.course import GRADEBOOK, WORKSHEET, bot, saved, zipped
from tests.command import command_line, referee, referee_json
from tests.league.staging import make_league, send

JAVA_MAIN = "class A { public static void main(String[] a) {} }"
STARTER = (sample_path("python").parent / "lines/python/bot.py").read_text()


@pytest.fixture
def league(tmp_path):
    return make_league(tmp_path / "league")


@pytest.fixture
def take(league, tmp_path):
    def take(files, roster=None, check=False):
        if roster:
            enrol(league, saved(tmp_path, "class.csv", roster))
        return import_download(league, saved(tmp_path, "submissions.zip", files), check=check)

    return take


def stored(league, line):
    folder = league.store.get(line.digest).folder
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def outcomes(report):
    return [line.outcome for line in report.people]


def test_a_canvas_download_is_checked_and_one_bad_bot_stops_no_other(league, take):
    files = {
        "doejane_1041_77001_my bot-1.py": "import helpers\n" + bot(),
        "doejane_1041_77002_helpers-2.py": "",
        "doejane_1041_77003_report.pdf": "%PDF",
        "doejane_LATE_1042_77010_bot-1.py": "import missing",
        "oroerick_1043_77020_bot.py": "import missing",
        "иванова_мария_1044_77030_bot.zip": b"PK\x03\x04 cut short",
        "stranger_1050_77040_bot.py": bot(),
        "__MACOSX/._doejane_1041_77001_bot.py": "",
        "notes.txt": "",
    }
    report = take(files, GRADEBOOK, check=True)
    jane, namesake, rick, stranger, maria = report.people
    assert outcomes(report) == ["entered", *4 * ["refused"]]
    assert set(stored(league, jane)) == {"bot.toml", "my bot.py", "helpers.py"}
    assert (namesake.late, namesake.problem) == (True, rick.problem)
    assert "missing" in rick.problem
    assert not league.store.has(rick.digest)
    assert "damaged" in maria.problem
    assert 'Put 1050 in a column "Canvas ID"' in stranger.problem
    assert (report.missing, report.stray_files) == (["=Poe, Pat"], ["notes.txt"])
    assert [entry.name for entry in list_entries(league)] == [jane.bot]


def test_a_table_that_dies_refuses_nobody_and_the_next_import_tries_again(league, take, monkeypatch):
    files = {"doejane_1041_1_bot.py": bot()}
    with monkeypatch.context() as patch:
        patch.setattr(TableProcess, "_send", lambda table, _: table._running.process.terminate())
        (line,) = take(files, check=True).people
    assert (line.outcome, line.problem) == ("unchecked", "The process of table-1 was killed by signal 15.")
    assert grades(league).people[0].status == "handed in, not checked"
    assert outcomes(take(files)) == ["entered"]


@pytest.mark.parametrize(
    "files",
    [
        {"Jane Doe_2052_assignsubmission_file/bot.py": bot()},
        {"Jane Doe_2052_assignsubmission_file_/bot.zip": zipped({"a/b/bot.py": bot(), "__MACOSX/a/x": ""})},
        {"Jane Doe_2052_assignsubmission_file_my_bot.py": bot()},
        {"course/Group A-Jane Doe_2052_assignsubmission_file/Bot.py": bot()},
        {"Participant_2052_assignsubmission_file/bot.py": bot()},
        {
            "Jane Doe_2052_assignsubmission_onlinetext/onlinetext.html": "Here it is",
            "Jane Doe_2052_assignsubmission_file/Report.PDF": "%PDF",
            "Jane Doe_2052_assignsubmission_file/My Bot (final).zip": zipped(
                {"bot.py": bot(), "venv/pyvenv.cfg": "", "venv/lib/pip.py": ""}
            ),
        },
    ],
)
def test_each_shape_of_moodle_gives_the_same_bot_to_the_right_namesake(league, take, files):
    (line,) = take(
        files, WORKSHEET.replace("Status", "bot").replace("Submitted", "", 1).replace("Submitted", "ace", 1)
    ).people
    assert (line.bot, stored(league, line)) == ("ace", {"bot.py": bot()})


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"doejane_1_text.html": "hello"}, "text or a link"),
        ({"Jane Doe_1_assignsubmission_onlinetext/onlinetext.html": "x"}, "download the repository as a zip"),
        ({"doejane_1_2_report.pdf": "%PDF"}, 'no bot. "report.pdf" is left out'),
        ({"doejane_1_2_bot.ipynb": "{}"}, '"bot.ipynb" is damaged'),
        ({"doejane_1_2_a.py": bot(), "doejane_1_3_b.py": bot()}, 'which of "a.py" and "b.py"'),
        ({"doejane_1_2_a.zip": zipped({}), "doejane_1_3_b.zip": zipped({})}, "several archives"),
        ({"doejane_1_2_a.zip": zipped({"../bot.py": ""})}, "outside the bot's folder"),
        ({"Jane Doe_1_assignsubmission_file/../../bot.py": ""}, "outside the bot's folder"),
        ({"doejane_1_2_bot.toml": "run = ", "doejane_1_3_bot.py": ""}, "^bot.toml is not valid TOML"),
    ],
)
def test_what_is_no_bot_is_refused_with_its_cause(take, files, complaint):
    refused, entered = take({**files, "roerick_7_8_bot.py": bot()}).people
    assert (refused.outcome, entered.outcome) == ("refused", "entered")
    assert re.search(complaint, refused.problem)


def test_a_number_that_the_bot_uses_stays_in_a_files_name(league, take):
    files = {"a_1_1_bot.py": "old", "a_1_2_bot-1.py": bot("net-2.json"), "a_1_3_net-2.json": "{}"}
    kept = stored(league, take(files).people[0])
    assert (set(kept), kept["bot.py"]) == ({"bot.py", "net-2.json", "bot.toml"}, bot("net-2.json"))


def test_the_uuid_that_canvas_adds_from_the_eighth_upload_is_taken_off(league, take):
    uuid = "1b4e28ba-2fa1-41d2-883f-001234567890"
    files = {f"a_1_8_bot-{uuid}.py": "import helper\n" + bot(), f"a_1_9_helper-{uuid}.py": ""}
    assert set(stored(league, take(files).people[0])) == {"bot.py", "helper.py", "bot.toml"}


def test_an_import_tidies_a_copy_and_leaves_the_download_as_it_was(league, tmp_path):
    files = {"a_1_1_bot.py": "old", "a_1_2_bot-1.py": bot(), "a_1_3_report.pdf": "%PDF", "a_1_4_net.txt": "1"}
    (folder := tmp_path / "download").mkdir()
    for name, text in files.items():
        saved(folder, name, text)
    (line,) = import_download(league, folder, check=False).people
    assert set(stored(league, line)) == {"bot.py", "net.txt", "bot.toml"}
    assert {path.name: path.read_text() for path in folder.iterdir()} == files


def test_a_hand_made_list_is_matched_by_name_but_namesakes_are_never_guessed(take):
    roster = "name,email\nJane Doe,a@x.example\nJane Doe,b@x.example\nRick van O'Roe,c@x.example\n"
    jane, rick = take({"doejane_1_1_bot.py": bot(), "vanoroerick_2_2_bot.py": bot()}, roster).people
    assert "More than one person has this name" in jane.problem
    assert (rick.name, rick.outcome) == ("Rick van O'Roe", "entered")


def test_a_second_import_changes_only_what_changed(league, take, tmp_path):
    files = {f"{name}_{number}_1_bot.py": bot(name) for number, name in enumerate("abcd")}
    take(files, "name,bot\na,a\nb,b\nc,c\nd,d\n")
    withdraw(league, "b")
    later = submit(league, saved(tmp_path, "bot.py", bot("later")), name="c", check=False)
    files["a_0_2_bot-1.py"] = files.pop("a_0_1_bot.py")
    files["d_3_1_bot.py"] = bot("better")
    assert outcomes(take(files)) == ["unchanged", "unchanged", "unchanged", "updated"]
    assert find_entry(league, "b").withdrawn
    assert find_entry(league, "c").current.digest == later.digest
    assert len(league.receipts.files()) == 6


def canvas(number, mark):
    return {f"doejane_1041_{number}_bot.py": bot(mark)}


def moodle(_number, mark):
    return {"Jane Doe_2051_assignsubmission_file/bot.py": bot(mark).replace("\n", "\r\n")}


@pytest.mark.parametrize(
    ("download", "outcome", "said"),
    [(canvas, "unchanged", "A later hand-in"), (moodle, "refused", "gone back to this bot")],
)
def test_an_older_download_neither_reverts_a_bot_nor_undoes_a_withdrawal(
    league, take, download, outcome, said
):
    take(download(1, "first"))
    (second,) = take(download(2, "second")).people
    withdraw(league, second.bot)
    before = list_entries(league)
    (line,) = take(download(1, "first")).people
    assert (line.outcome, said in (line.problem or line.mended[0])) == (outcome, True)
    assert list_entries(league) == before
    assert outcomes(take(download(3, "third"))) == ["entered"]


@pytest.mark.toolchains
def test_a_project_that_was_stored_with_its_wrapping_does_not_undo_a_withdrawal(league, take, monkeypatch):
    (name,) = moodle(1, "first")
    files = {"README.md": "", "mine/pom.xml": "<project/>", "mine/A.java": JAVA_MAIN}
    download = {f"{name.rpartition('/')[0]}/{path}": text for path, text in files.items()}
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("referee.bots.submission.sources.project_within", lambda folder: None)
        (first,) = take(download).people
    assert "README.md" in os.listdir(league.store.source_folder(first.digest))
    withdraw(league, first.bot)
    before = list_entries(league)
    take(download)
    assert list_entries(league) == before


@pytest.mark.toolchains
def test_src_that_was_packed_alone_is_the_bots_folder_as_it_is_for_submit(league, take, tmp_path):
    packed = zipped({"src/a.c": "int main() {}", "src/book.txt": ""})
    (line,) = take({"doejane_1041_77001_src.zip": packed}).people
    assert sorted(os.listdir(league.store.source_folder(line.digest))) == ["a.c", "book.txt"]
    (tmp_path / "src.zip").write_bytes(packed)
    assert league.store.add(tmp_path / "src.zip").digest == line.digest


def test_a_return_that_the_teacher_has_entered_is_refused_no_more(league, take, tmp_path):
    (first,) = take(moodle(1, "first")).people
    take(moodle(2, "second"))
    assert outcomes(take(moodle(3, "first"))) == ["refused"]
    (handed_in,) = moodle(3, "first").values()
    (tmp_path / "bot.py").write_bytes(handed_in.encode())
    submit(league, tmp_path / "bot.py", name=first.bot, check=False)
    assert outcomes(take(moodle(3, "first"))) == ["unchanged"]
    assert find_entry(league, first.bot).current.digest == first.digest


def test_canvas_numbers_tell_an_old_download_from_a_return_to_an_old_bot(league, take):
    (first,) = take(canvas(5, "first")).people
    assert outcomes(take({"doejane_LATE_1041_4_bot.py": bot("never imported")})) == ["unchanged"]
    assert not grades(league).people[0].late
    take(canvas(6, "second"))
    (line,) = take(canvas(7, "first")).people
    assert (line.outcome, line.digest) == ("updated", first.digest)


def test_an_import_mends_a_damaged_copy_but_never_in_place_of_a_later_version(league, take, tmp_path):
    (line,) = take(canvas(1, "first")).people
    (league.store.get(line.digest).folder / "bot.py").write_text("")
    take(canvas(1, "first"))
    assert league.store.is_intact(line.digest)
    later = submit(league, saved(tmp_path, "bot.py", bot("later")), name=line.bot, check=False)
    shutil.rmtree(league.store.root / later.digest)
    take(canvas(1, "first"))
    assert find_entry(league, line.bot).current.digest == later.digest


def test_new_files_supersede_an_upload_that_waits_and_the_same_files_do_not(league, take):
    (line,) = take(canvas(1, "first")).people
    send(league, line.bot, bot("upload"))
    take(canvas(1, "first"))
    assert Inbox(league).queue()
    assert "an upload that was waiting" in take(canvas(2, "second")).people[0].mended[-1]
    assert Inbox(league).queue() == []


def test_without_a_class_list_names_are_made_up_and_the_people_are_known_again(league, take, tmp_path):
    files = {f"Jane Doe_{number}_assignsubmission_file/bot.py": bot() for number in (2051, 2052)}
    with zipfile.ZipFile(saved(tmp_path, "all.zip", {**files, "poepat_3_link.html": ""})) as archive:
        archive.extractall(tmp_path / "unpacked")
    done = referee("import", tmp_path / "unpacked", "--no-check", "--league", league.folder)
    assert (done.returncode, "Warning" in done.stderr) == (1, False)
    assert "3 submissions: 2 entered, 1 refused.\nIdentical" in done.stdout
    submit(league, "greedy", check=False)
    rows = grades(league).people
    assert [row.name for row in rows] == ["Jane Doe", "Jane Doe", "poepat", None]
    assert all(re.fullmatch(r"[a-z]+-[a-z]+-\d\d", row.bot) for row in rows[:3])
    assert outcomes(take(files)) == 2 * ["unchanged"]
    next_assignment = {name.replace("_20", "_30"): text for name, text in files.items()}
    assert all("More than one person" in line.problem for line in take(next_assignment).people)
    jane, namesake, *_ = enrol(league, saved(tmp_path, "class.csv", WORKSHEET))
    assert [jane.bot, namesake.bot] == [row.bot for row in rows[:2]]
    assert list(jane.details) == ["Identifier", "Full name", "Email address"]


def test_those_whom_an_earlier_release_imported_under_their_names_enter_no_second_time(
    league, take, tmp_path
):
    for mark in ("first", "second"):
        take_from(
            Sender("import"),
            league,
            saved(tmp_path, "bot.py", bot(mark)),
            name="doejane",
            check=False,
            venue=Venue(),
        )
    with league.entrants.changing() as registry:
        details = {"Name": "doejane", "Canvas ID": "1041"}
        registry.save_person(Person(*registry.find("doejane")[:2], details, listed=False))
    rick = saved(tmp_path, "roerick_7_8_bot.py", bot("rick"))
    submit(league, rick, name=rick.stem, check=False)
    assert outcomes(take(canvas(1, "first"))) == ["refused"]  # that release kept no numbers of files
    report = take({**canvas(2, "second"), rick.name: bot("rick")})
    assert [(line.bot, line.outcome) for line in report.people] == [
        *(("doejane", "unchanged"), (rick.stem, "unchanged"))
    ]
    assert (report.names_are_public, len(list_entries(league))) == (True, 2)
    rename(league, "doejane", "ace")
    rename(league, rick.stem, "king")
    assert not take(canvas(3, "third")).names_are_public


@pytest.mark.parametrize("name", ["doejane_1041_77001_bot.py", "Jane Doe_2051_assignsubmission_file/Doe.py"])
def test_submit_takes_a_file_of_a_download_only_under_another_name(league, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    words = ("submit", saved(tmp_path, name, bot()), "--no-check", "--league", league.folder)
    done = referee(*words)
    assert (done.returncode, "`referee import`" in done.stdout, list_entries(league)) == (1, True, [])
    assert referee(*words, "--name", "ace").returncode == 0
    assert not any("doe" in path.read_text().lower() for path in league.folder.rglob("*.json"))


def test_a_bot_that_was_uploaded_and_not_entered_is_not_graded_as_nothing(league, tmp_path):
    jane, _ = enrol(league, saved(tmp_path, "class.csv", "name\nJane\nRick\n"))
    inbox, upload = Inbox(league), send(league, jane.bot, "")
    assert [row.status for row in grades(league).people] == ["handed in, not checked", "nothing handed in"]
    check_upload(league, inbox, inbox.find(upload.id), Venue())
    assert grades(league).people[0].status == "refused"


@pytest.mark.parametrize("command", ["roster", "import", "grades", "sources", "erase"])
def test_a_file_that_people_are_printed_to_is_its_owners_alone(league, take, tmp_path, command):
    take(canvas(1, "first"))
    words = {"import": ["submissions.zip", "--no-check"], "sources": ["out"], "erase": ["doejane"]}
    with (printed := tmp_path / "printed").open("w") as file:
        os.fchmod(file.fileno(), 0o644)
        line = command_line(command, *words.get(command, ()))
        subprocess.run(line, cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=file, check=True)
    assert ("doejane" in printed.read_text(), stat.S_IMODE(printed.stat().st_mode)) == (True, 0o600)


def test_sources_are_private_in_a_folder_that_was_there_and_never_join_a_users_files(league, take, tmp_path):
    take(canvas(1, "first"))
    (out := tmp_path / "out").mkdir()
    out.chmod(0o755)
    mine = saved(out, ".mine", "mine")
    with pytest.raises(InputError, match="there already"):
        export_sources(league, out)
    assert list(out.iterdir()) == [mine]
    mine.unlink()
    export_sources(league, out)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (out, *out.rglob("*"))] == [0o700, 0o700, 0o600]


@pytest.mark.parametrize(
    ("content", "complaint"), [("text", "not a zip"), ({"bot.py": ""}, "referee submit")]
)
def test_what_is_no_download_changes_nothing(take, content, complaint):
    with pytest.raises(InputError, match=complaint):
        take(content)


def test_a_download_whose_list_of_files_passes_the_limit_is_taken_only_as_a_folder(league, tmp_path):
    with zipfile.ZipFile(download := tmp_path / "all.zip", "w") as archive:
        archive.writestr("doejane_1_2_bot.py", bot())
        for number in range(520):
            (padding := zipfile.ZipInfo(f"__MACOSX/{number}")).comment = bytes(65_000)
            archive.writestr(padding, "")
        archive.extractall(tmp_path / "unpacked")
    done = referee("import", download, "--no-check", "--league", league.folder)
    assert (done.returncode, "Unpack it, and import the folder" in done.stderr) == (2, True)
    assert referee("import", tmp_path / "unpacked", "--no-check", "--league", league.folder).returncode == 0


def test_sources_are_flat_folders_under_public_names_and_copies_are_pointed_out(league, take, tmp_path):
    project = {"main.py": bot("own"), "lib/main.py": "x = 1", "vendor/six.py": "", "data.bin": "1"}
    files = {
        "a_1_1_bot.py": bot(),
        "b_2_1_mine.py": bot().replace("\n", "\r\n\r\n"),
        "b_2_2_README.md": "All my own work",
        "c_3_1_bot.py": STARTER,
        "d_4_1_bot.zip": zipped(project),
    }
    take(files, "name,bot\na,ace\nb,king\nc,Ace?\nd,../two words\n")
    submit(league, "greedy", house=True, check=False)
    assert vars(find_copies(league)) == {"identical": [["ace", "king"]], "starters": {"Ace?": "lines/python"}}
    export_sources(league, out := tmp_path / "sources")
    assert sorted(str(path.relative_to(out)) for path in out.rglob("*.*")) == [
        *(
            "Ace_2/bot.py",
            "ace/bot.py",
            "greedy/bot.py",
            "king/mine.py",
            "two_words/main.py",
            "two_words/main_2.py",
        )
    ]
    assert (out / "two_words/main_2.py").read_text() == "x = 1\n"
    with pytest.raises(InputError, match="there already"):
        export_sources(league, out)


def test_a_lost_copy_of_one_bot_stops_neither_an_import_nor_the_sources(league, take, tmp_path):
    lost = submit(league, saved(tmp_path, "gone.py", bot("gone")), check=False)
    shutil.rmtree(league.store.root / lost.digest)
    submit(league, saved(tmp_path, "ace.py", bot()), check=False)
    take({"janedoe_1_1_bot.py": bot()}, "name,bot\nJane Doe,ACE\n")
    assert find_copies(league).identical == []
    done = referee("sources", tmp_path / "sources", "--league", league.folder)
    assert ("Jane Doe" in done.stdout, "copy of gone is lost" in done.stderr) == (True, True)


def test_a_late_hand_in_that_is_refused_does_not_make_the_punctual_bot_late(league, take, tmp_path):
    take({"a_1_1_bot.py": bot(), "b_2_1_bot.py": bot()}, "name\na\nb\nc\n")
    late = {"a_LATE_1_2_report.pdf": "%PDF", "b_LATE_2_2_bot.py": bot("new"), "c_LATE_3_1_report.pdf": "%PDF"}
    import_download(league, saved(tmp_path, "late.zip", late), accept_late=True, check=False)
    assert [grade.late for grade in grades(league).people] == [False, True, True]


def test_a_lost_roster_does_not_enter_everyone_again_under_other_names(league, take):
    files, roster = {"janedoe_1_1_bot.py": bot()}, "name,bot\nJane Doe,ace\n"
    take(files, roster)
    (league.private_folder / "entrants.db").unlink()
    rebuild(league)
    with pytest.raises(InputError, match=r"roster .* is lost"):
        take(files)
    with pytest.raises(InputError, match=r"roster .* is lost"):
        take(files, "name\nJane Doe\n")
    assert outcomes(take(files, roster)) == ["unchanged"]


def test_late_work_replaces_a_punctual_bot_only_if_the_teacher_says_so_and_both_are_graded(league, tmp_path):
    def run(files, *flags):
        download = saved(tmp_path, "download.zip", files)
        report = referee_json("import", download, "--no-check", *flags, "--league", league.folder)
        return [line["outcome"] for line in report["people"]]

    def late(night):
        return [grade.late for grade in grades(league, night).people]

    enrol(league, saved(tmp_path, "class.csv", "name,bot\na,ace\nb,king\n"))
    run({"a_1_1_bot.py": bot("a"), "b_2_2_bot.py": bot("b")})
    later = {"a_LATE_1_3_bot.py": bot("late a"), "b_LATE_2_4_bot.py": bot("late b")}
    assert run(later) == ["unchanged", "unchanged"]
    play_night(league)
    assert run(later, "--accept-late-from", "ACE") == ["updated", "unchanged"]
    play_night(league)
    assert run(later, "--accept-late") == ["unchanged", "updated"]
    assert (late("1"), late("2")) == ([False, False], [True, False])
    run({"a_1_3_bot.py": bot("late a")})  # the teacher has given an extension
    assert late("2") == [False, False]


def test_the_punctual_bot_handed_in_again_late_stays_punctual_however_often_it_is_imported(league, take):
    take({"a_1_1_bot.py": bot()}, "name\na\n")
    for _ in range(2):
        assert outcomes(take({"a_LATE_1_2_bot.py": bot()})) == ["unchanged"]
        assert [grade.late for grade in grades(league).people] == [False]
    assert outcomes(take({"a_LATE_1_3_bot.py": bot("new")})) == ["unchanged"]
