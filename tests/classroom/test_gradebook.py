import csv
import stat
from datetime import datetime

import pytest

from referee.api import InputError, enrol, import_download, list_roster
from referee.classroom.gradebook import Gradebook, write_gradebook
from tests.classroom.course import GRADEBOOK, bot, saved, worksheet
from tests.league.staging import make_league

CANVAS, MOODLE = Gradebook.CANVAS, Gradebook.MOODLE


@pytest.fixture
def league(tmp_path):
    return make_league(tmp_path / "league")


@pytest.fixture
def write(league, tmp_path):
    def write(system, class_list, marks, out="marks.csv", **more):
        if class_list:
            enrol(league, saved(tmp_path, "class.csv", class_list))
        people = [person.details for person in list_roster(league)]
        out = tmp_path / out
        told = write_gradebook(system, list(zip(people, marks, strict=True)), 50, out, **more)
        return list(csv.reader(out.read_text("utf-8-sig").splitlines())), " ".join(told)

    return write


def test_canvas_gets_its_own_columns_one_assignment_and_no_row_without_a_mark(write, tmp_path):
    rows, told = write(CANVAS, GRADEBOOK, [12.345678, 0, None, 50, 1])
    assert rows == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Durak"],
        ["Points Possible", "", "", "", "", "50.00"],
        ["Doe, Jane (jdoe@school.example)", "1041", "0070001", "jdoe@school.example", "", "12.35"],
        ["Doe, Jane (jdoe2@school.example)", "1042", "0070002", "jdoe2@school.example", "", "0.00"],
        ["Иванова, Мария", "1044", "0070004", "mivanova@school.example", "", "50.00"],
        ["'=Poe, Pat", "1045", "0070005", "ppoe@school.example", "", "1.00"],
    ]
    assert "stay as they are: O'Roe, Rick." in told
    assert (tmp_path / "marks.csv").read_bytes().startswith(b"\xef\xbb\xbfStudent,")
    assert stat.S_IMODE((tmp_path / "marks.csv").stat().st_mode) == 0o600


def test_canvas_is_given_no_row_number_as_its_own_and_no_name_that_two_people_have(write):
    people = (
        "id,name,email\n1,Jane Doe,j@x.example\n2,Jane Doe,k@x.example\n0073,Rick Roe,\n,Rick Roe,\n,Pat,\n"
    )
    rows, told = write(CANVAS, people, [1, None, 3, 4, 5])
    assert rows[2:] == [
        ["Jane Doe (j@x.example)", "", "", "j@x.example", "", "1.00"],
        ["Rick Roe (0073)", "", "0073", "", "", "3.00"],
        ["Pat", "", "", "", "", "5.00"],
    ]
    assert "could not tell who they are: Rick Roe." in told


def test_a_download_alone_is_enough_for_canvas_unless_it_is_anonymous(league, write, tmp_path):
    files = {"doejane_1041_77_bot.py": bot(), "anon_Ab3dE_78_bot.py": bot()}
    import_download(league, saved(tmp_path, "all.zip", files), check=False)
    rows, told = write(CANVAS, None, [1, 2])
    assert rows[2:] == [["doejane", "1041", "", "", "", "2.00"]]
    assert "who they are: anon_Ab3dE." in told


def test_moodle_is_not_given_a_downloads_numbers_which_may_be_those_of_groups(league, write, tmp_path):
    files = {"Jane Doe_2051_assignsubmission_file/bot.py": bot()}
    import_download(league, saved(tmp_path, "all.zip", files), check=False)
    with pytest.raises(InputError, match=r"Run `referee roster` on the assignment's grading worksheet"):
        write(MOODLE, None, [1])
    assert not (tmp_path / "marks.csv").exists()
    assert write(MOODLE, "name,email\nJane Doe,j@x.example\n", [1])[0][1] == [
        "j@x.example",
        "Jane Doe",
        "1.00",
    ]


@pytest.mark.parametrize(
    ("heading", "key", "moodles"),
    [("email", "J@x.example", "Email address"), ("login", "jd", "Username"), ("id", "0071", "ID number")],
)
def test_moodles_gradebook_gets_no_row_that_it_would_give_to_the_student_above(write, heading, key, moodles):
    rows, told = write(MOODLE, f"name,{heading}\nJane,{key}\nRick,\nPat,N/A\n", [1, 2, 3], assignment="Bot 1")
    assert rows == [[moodles, "Name", "Bot 1"], [key, "Jane", "1.00"]]
    assert "who they are: Rick; Pat." in told


@pytest.mark.parametrize("assignment", ["", "=1+1", "a\nb", "ID", "Durak Final Score", "x" * 256])
def test_an_assignment_that_would_be_passed_over_or_run_is_refused(write, assignment):
    with pytest.raises(InputError, match="would not take"):
        write(CANVAS, "name\nJane\n", [1], assignment=assignment)


def test_only_an_earlier_file_of_these_marks_is_replaced(write, tmp_path):
    write(CANVAS, "name\nJane\n", [1])
    assert write(CANVAS, None, [2])[0][2][-1] == "2.00"
    export = saved(tmp_path, "marks.csv", GRADEBOOK)
    with pytest.raises(InputError, match="is there already"):
        write(CANVAS, None, [3])
    assert export.read_text() == GRADEBOOK


def test_moodle_gets_the_last_worksheet_back_in_its_language_and_out_of_its_maximum(write):
    write(MOODLE, worksheet("fr", "100,00"), [1, 1])
    write(MOODLE, worksheet("de"), [1, 1], out="de.csv")
    (headings, ann, other), told = write(
        MOODLE, "name,email\nRick,r@x.example\n", [50, 12.345, 7], out="de.csv"
    )
    assert headings == ["ID", "Name", "Bewertung", "Zuletzt geändert (Bewertung)"]
    assert [ann[:3], other[:3]] == [
        ["Teilnehmer/in7", "Ann Alpha", "20.00"],
        ["Teilnehmer/in11", "Ann Beta", "4.94"],
    ]
    assert datetime.fromisoformat(ann[3]).tzinfo
    assert "maximum grade, 20. Left out, as Moodle could not tell who they are: Rick." in told
