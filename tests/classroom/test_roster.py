import csv
import io
import stat

import pytest

from referee.api import InputError, enrol, list_entries, list_roster, submit, waiting_uploads
from referee.league.entrants.tokens import invite, revoke
from referee.league.upkeep.repair import rebuild
from tests.classroom.course import GRADEBOOK, WORKSHEET, saved
from tests.command import referee
from tests.league.staging import holder_of, make_league, send


@pytest.fixture
def league(tmp_path):
    return make_league(tmp_path / "league")


@pytest.fixture
def take(league, tmp_path):
    return lambda text: enrol(league, saved(tmp_path, "class.csv", text))


def test_a_gradebook_gives_each_person_a_token_and_keeps_no_mark(league, take):
    people = take(GRADEBOOK)
    names = ["Doe, Jane", "Doe, Jane", "O'Roe, Rick", "Иванова, Мария", "=Poe, Pat"]
    assert [person.name for person in people] == names
    assert list(people[0].details) == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
    assert [holder_of(league, person.token) for person in people] == [person.bot for person in people]
    assert stat.S_IMODE((league.private_folder / "entrants.db").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "text",
    [
        "name,email\nJane Doe,jdoe@school.example\n",
        "\ufeffsep=;\r\nCS 1, autumn;\r\n\r\n Name ;E-Mail\r\nJane  Doe; jdoe@school.example;;\r\n;\r\n",
        "First name\tSurname\tEmail address\nJane\tDoe\tjdoe@school.example\n".encode("utf-16"),
        "name,email,section\nJane Doe,jdoe@school.example,1\nJane Doe,jdoe@school.example,2\n",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(take, text):
    (person,) = take(text)
    assert person.name == "Jane Doe"
    assert "jdoe@school.example" in person.details.values()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("who,email\nJane,j@school.example\n", "no column of names"),
        ("name\n", "lists 0 people"),
        (b"PK\x03\x04", "CSV UTF-8"),
        ("name\nRenée\n".encode("cp1252"), "line 2: this is not UTF-8"),
        ("name\nJane Doe\nDoe Jane\n", "lines 2 and 3: .* is there twice"),
        ("name,email\nJane,a@school.example\nRick,A@school.example\n", "two people have"),
        ("name,email\nDoe, Jane,a@school.example\n", "line 2: it has more cells"),
        ('name,email\n"Jane,a@school.example\nRick,b@school.example\n', "stray quote"),
        ("name,id\n,7\n", "line 2: this person has no name"),
        ("name,id\nJane,1.23457E+11\n", "has rounded"),
        ("name,bot\nJane,ace\nRick,ACE\n", "line 3: the public name .* is taken"),
    ],
)
def test_a_list_with_a_mistake_is_refused_whole(league, take, text, complaint):
    with pytest.raises(InputError, match=complaint):
        take(text)
    assert list_roster(league) == []


@pytest.mark.parametrize(
    ("head", "piece", "times", "complaint"),
    [
        ("name\n", "Jane\n", 100_000, "more than 5,000 people"),
        ("name\n", "\n", 2_000_000, "more than 2,000,000 lines"),
        ("name\n", "-\n", 100_000, "line 10002: .* 10,000 rows"),
        ("name\n", "x" * 300 + "\n", 5_001, "line 5002: .* 1,500,000 characters"),
        ("name", ",x", 100_000, "line 1: .* 5,000 columns"),
        ("name", ",name", 30, "line 1: .* of which 30"),
        ("name\na", "\u0301\u0316", 60_000, "line 2: .* longer than 300"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_huge_list_is_refused_at_the_first_limit_that_it_passes(take, head, piece, times, complaint):
    with pytest.raises(InputError, match=complaint):
        take(head + piece * times)


def test_a_list_renames_everyone_at_one_stroke(league, take, monkeypatch):
    before = take("name,bot\nJane,a\nRick,b\nPat,c\n")
    for name in "ab":
        submit(league, "greedy", name=name, check=False)
    after = take("name,bot\nJane,x\nRick,y\nPat,z\n")
    assert [(each.bot, each.change) for each in after] == [(name, "updated") for name in "xyz"]
    assert [holder_of(league, each.token) for each in before] == list("xyz")
    assert [entry.name for entry in list_entries(league)] == list("xy")
    assert len(league.receipts.files()) == 4


@pytest.mark.parametrize("file", ["league.db", "private/entrants.db"])
@pytest.mark.parametrize("is_put_back", [False, True])
def test_a_revoked_token_stays_dead_whichever_file_is_lost_or_put_back(league, take, file, is_put_back):
    jane, rick = take("name\nJane\nRick\n")
    send(league, jane.bot, "pass")
    older = (path := league.folder / file).read_bytes()
    assert holder_of(league, jane.token) == jane.bot
    revoke(league, jane.bot)
    path.write_bytes(older) if is_put_back else path.unlink()
    if file == "league.db":
        assert holder_of(league, jane.token) is None
    else:
        with pytest.raises(InputError, match=r"entrants\.db is (missing|an older copy).*referee rebuild"):
            holder_of(league, jane.token)
    rebuild(league)
    assert (holder_of(league, jane.token), waiting_uploads(league)) == (None, [])
    assert holder_of(league, rick.token) == (rick.bot if file == "league.db" else None)
    assert holder_of(league, invite(league, jane.bot)) == jane.bot


def test_a_second_list_updates_and_loses_nothing(take):
    jane, rick, pat = take("name,email\nJane,j@x.example\nRick,typo@x.example\nPat,p@x.example\n")
    people = take(
        f"name,email,bot\nSam,s@x.example,\nRick,r@x.example,{rick.bot}\nJane Poe,j@x.example,ace\n"
    )
    assert [(each.name, each.change) for each in people] == [
        *(("Jane Poe", "updated"), ("Rick", "updated"), ("Pat", "kept"), ("Sam", "added"))
    ]
    assert [(each.bot, each.token) for each in people[:3]] == [
        *(("ace", jane.token), (rick.bot, rick.token), (pat.bot, pat.token))
    ]
    assert take("name,email\nRick,other@x.example\n")[-1].change == "added"


def test_lists_from_two_systems_meet_by_address_and_are_then_unchanged(take):
    before = take(GRADEBOOK)
    assert [each.bot for each in take(WORKSHEET)] == [each.bot for each in before]
    assert [each.change for each in take(WORKSHEET)] == 3 * ["unchanged"] + 2 * ["kept"]


def test_a_number_with_a_point_is_the_same_number_and_a_rule_is_no_person(take):
    assert [each.details for each in take("name,id\nJane,1041.0\n---\n")] == [{"name": "Jane", "id": "1041"}]


def test_row_numbers_that_have_shifted_give_nobody_anothers_bot(take):
    take("id,name,email\n1,Rick,r@x.example\n")
    with pytest.raises(InputError, match='the roster gives to "Rick"'):
        take("id,name,email\n1,Jane,j@x.example\n")


def test_tokens_outlive_the_database_unless_they_were_ended(league, take):
    kept, revoked, replaced = take("name\nJane\nRick\nPat\n")
    revoke(league, revoked.bot)
    invite(league, replaced.bot)
    assert [each.token for each in take("name\nJane\nRick\nPat\n")] == [kept.token, None, None]
    league.database_file.unlink()
    rebuild(league)
    assert [each.token for each in list_roster(league)] == [kept.token, None, None]


def test_the_mail_merge_has_a_row_for_each_person_and_reads_back_as_a_class_list(league, take):
    people = take(GRADEBOOK)
    merge = referee("roster", "--csv", "--league", league.folder).stdout
    rows = list(csv.DictReader(io.StringIO(merge)))
    assert [(row["bot"], row["token"]) for row in rows] == [(each.bot, each.token) for each in people]
    assert (rows[-1]["Student"], rows[-1]["SIS User ID"]) == ("'=Poe, Pat", "0070005")
    assert {each.change for each in take(merge)} == {"unchanged"}


def test_nobody_is_given_a_house_bot_which_their_upload_would_replace(league, take):
    submit(league, "greedy", house=True, check=False)
    with pytest.raises(InputError, match='line 2: "Greedy" is a house bot'):
        take("name,bot\nJane,Greedy\n")


@pytest.mark.parametrize("rows", ["1,Ann\n2,Jane\n3,Rick\n", "1,Rick\n"])
def test_shifted_row_numbers_are_noticed_without_an_address_too(take, rows):
    take("number,name\n1,Jane\n2,Rick\n")
    with pytest.raises(InputError, match='the roster gives to "Jane"'):
        take(f"number,name\n{rows}")
    assert [each.change for each in take("number,name\n1,Jane Poe\n2,Rick\n")] == ["updated", "unchanged"]


def test_a_word_for_an_unknown_address_makes_no_two_people_one(take):
    take("name,email\nJane,N/A\n")
    assert [each.change for each in take("name,email\nRick,N/A\nPat,n/a\n")] == ["kept", "added", "added"]


@pytest.mark.parametrize("command", ["roster", "grades"])
def test_someone_from_a_second_list_has_a_name_and_address_in_the_first_lists_columns(league, take, command):
    take("Full name,Email\nJane Doe,j@x.example\n")
    take("name,e-mail\nRick Roe,r@x.example\n")
    _, rick = csv.DictReader(io.StringIO(referee(command, "--csv", "--league", league.folder).stdout))
    assert (rick["Full name"], rick["Email"], "e-mail" in rick) == ("Rick Roe", "r@x.example", False)


def test_a_house_bot_cannot_take_a_name_from_the_roster(league, take):
    take("name,bot\nJane,Greedy\n")
    assert "on the roster" in submit(league, "greedy", house=True, check=False).problem
    assert "on the roster" in submit(league, "random", name="greedy", house=True, check=False).problem
    assert submit(league, "greedy", name="yardstick", house=True, check=False).house


def test_namesakes_in_two_sections_that_share_a_tutor_are_two_people(league, take):
    tutor = "name,email\nPat Poe,ppoe@school.example\n"
    _, first = take(f"{tutor}Wei Zhang,wz1@school.example\n")
    _, kept, second = take(f"{tutor}Wei Zhang,wz2@school.example\n")
    assert (kept.details, kept.token, kept.change) == (first.details, first.token, "kept")
    assert (second.change, second.bot != first.bot, second.token != first.token) == ("added", True, True)


@pytest.mark.parametrize("as_saved", ["4501", "4501.0", "'004501", '"=""004501"""'])
def test_a_number_is_the_same_whatever_a_spreadsheet_has_done_to_it(league, take, as_saved):
    (first,) = take("name,student number\nAnn Alpha,004501\n")
    (again,) = take(f"name,student number\nAnn Alpha,{as_saved}\n")
    assert (again.bot, again.change, again.details) == (first.bot, "unchanged", first.details)
