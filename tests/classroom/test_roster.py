import csv
import io
import os
import stat
import subprocess
import zipfile

import openpyxl
import pytest

from referee.api import InputError, enrol, list_entries, list_roster, submit, waiting_uploads
from referee.league.entrants.details import Column, keys_of
from referee.league.entrants.tokens import invite, revoke
from referee.league.upkeep.repair import rebuild
from tests.classroom.course import GRADEBOOK, WORKSHEET, saved, worksheet, zipped
from tests.command import command_line, referee, refusal_of
from tests.league.staging import holder_of, make_league, send


@pytest.fixture
def league(tmp_path):
    return make_league(tmp_path / "league")


@pytest.fixture
def take(league, tmp_path):
    return lambda text, **how: enrol(league, saved(tmp_path, "class.csv", text), **how)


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
        ("Identifier,Status,Grade,Max,Open,Time\nParticipant 1,Submitted,,100,Yes,-\n", "no column of names"),
        ("who\nJane\n", "no column of names"),
        ("Jane Doe,j@x.example\nRick Roe,r@x.example\n", "no column of names under a heading"),
        ("Jane Doe,\nRick Roe,r@x.example\n", "no column of names under a heading"),
        ("Élève,Ville,Courriel\nJane Doe,Paris,j@x.example\n", "several that may be.*--column"),
        ("name\n", "lists 0 people"),
        (b"PK\x03\x04", "CSV UTF-8"),
        ("name\nRenée\n".encode("cp1252"), "line 2: this is not UTF-8.* --encoding windows-1252"),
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


@pytest.mark.parametrize(
    "text",
    [
        "Nombre,Apellido(s),Dirección de correo\nAnn,Alpha,a@x.example\nAnn,Beta,b@x.example\n",
        "Prénom;Nom de famille;Courriel\nAnn;Alpha;a@x.example\nAnn;Beta;b@x.example\nEffectif;;2\n",
        "Kurs 7\n\nUczeń,Status,Adres\nAnn Alpha,Tak,a@x.example\nAnn Beta,Tak,b@x.example\nRazem: 2\n",
        "名前\t連絡先\t先生\nAnn Alpha\ta@x.example\tt@x.example\nAnn Beta\tb@x.example\tt@x.example\n",
        *(worksheet(language) for language in ("fr", "de", "ru")),
    ],
)
def test_columns_are_told_by_what_they_hold_in_any_language(take, text):
    people = take(text)
    found = [(each.name, keys_of(each.details)[Column.EMAIL]) for each in people]
    assert found == [("Ann Alpha", "a@x.example"), ("Ann Beta", "b@x.example")]
    assert {each.change for each in take(text)} == {"unchanged"}


@pytest.mark.parametrize("language", ["fr", "de", "ru"])
def test_a_worksheets_identifier_is_the_participants_number_and_no_mark_is_kept(take, language):
    ann, _ = take(worksheet(language))
    assert keys_of(ann.details) == {Column.EMAIL: "a@x.example", Column.PARTICIPANT: "7"}
    assert "3,00" not in str(ann.details)


def test_two_halves_of_a_name_and_a_number_need_no_known_heading_and_a_remark_is_neither(take):
    jan, _ = take("Imię,Nazwisko,Nr albumu,Uwagi\nJan,Nowak,412345,Brak\nEwa,Lis,412346,\n")
    assert jan.details == {
        "Imię [first name]": "Jan",
        "Nazwisko [last name]": "Nowak",
        "Nr albumu [number]": "412345",
    }


def test_whoever_was_read_by_half_a_name_is_known_by_the_whole(take):
    (before,) = take("Nombre\nAna\n")
    (after,) = take("Nombre,Apellido(s),Correo\nAna,García López,a@x.example\n")
    assert (after.name, after.bot, after.token) == ("Ana García López", before.bot, before.token)


def test_the_teacher_is_told_how_a_list_was_read_and_can_correct_it_for_good(league, tmp_path):
    def roster(*flags):
        return referee("roster", path, *flags, "--league", league.folder)

    path = saved(tmp_path, "class.csv", "Cognome,Nome,ID,Posta\nRossi,Ada,1,a@x.example\nCount: 1\n")
    first = roster()
    assert 'Read "Cognome" as first name, "Nome" as last name, "ID" as id, "Posta" as email.' in first.stderr
    assert 'no people:\n  line 3: "Count: 1"' in first.stderr
    flags = ("--column", "cognome=last name", "--column", "Nome=First-name", "--column", "ID=ignore")
    assert "1 person: 1 updated" in roster(*flags).stdout
    again = roster("--csv")
    assert (
        'Read "Cognome" as last name, "Nome" as first name, "Posta" as email. Passed over "ID"'
        in again.stderr
    )
    assert again.stdout.startswith("Cognome [last name],Nome [first name],Posta [email],bot,token\n")
    elsewhere = enrol(make_league(tmp_path / "other"), saved(tmp_path, "tokens.csv", again.stdout))
    assert [(each.name, each.bot) for each in elsewhere] == [("Ada Rossi", list_roster(league)[0].bot)]
    for flag, complaint in (
        ("Post=email", 'Did you mean "Posta"'),
        ("Nome=nom", "Choose from: name"),
        ("x", "="),
    ):
        assert complaint in refusal_of("roster", path, "--column", flag, "--league", league.folder)


def test_nobody_is_taken_for_another_in_silence_or_for_a_total_if_they_have_an_address(take):
    take("name,email\nJane,j@x.example\nRick,\nSum,s@x.example\n")
    text = "name,email\nPat,j@x.example\nRick,r@x.example\nSum,s@x.example\nSum,s@x.example\nSum,\n"
    people = take(text, on_note=(notes := []).append)
    assert [each.name for each in people] == ["Pat", "Rick", "Sum"]
    assert [note.split("\n  ")[1:] for note in notes[1:]] == [
        ['line 6: "Sum"'],
        [
            'line 2: "Pat" was "Jane"',
            'line 3: "Rick" is known by name alone',
            'line 5: "Sum" is in an earlier line too',
        ],
    ]


@pytest.mark.parametrize("saved_as", ["cp1252", "utf-8"])
def test_a_named_encoding_is_only_for_a_list_that_is_not_unicode(take, saved_as):
    (person,) = take(
        "name\r\nZoë\r\n".encode(saved_as), encoding="windows-1252", on_note=(notes := []).append
    )
    assert (person.name, 'If "Zoë" is garbled' in notes[0]) == ("Zoë", saved_as == "cp1252")


@pytest.mark.parametrize("encoding", ["cp0", "unicode_escape", "hex", "cp1252", "\0"])
def test_an_encoding_that_does_not_fit_is_refused(take, encoding):
    with pytest.raises(InputError, match="Name another encoding"):
        take(b"name\nZo\x81\n", encoding=encoding)


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.create_sheet("Notes")
    book.save(data := io.BytesIO())
    return data.getvalue()


def test_a_workbook_is_read_like_any_other_list(take):
    rows = (
        ["CS 1"],
        [],
        ["Élève", "Matricule"],
        ["Lefèvre, Zoë", 4123456, "a remark"],
        ["Rick_x000D_\nRoe", 4123457.0],
        ["Total", 2],
    )
    people = take(workbook(*rows), on_note=(notes := []).append)
    assert [list(each.details.values()) for each in people] == [
        ["Lefèvre, Zoë", "4123456"],
        ["Rick Roe", "4123457"],
    ]
    assert notes[0] == 'Only the first sheet is read, "Sheet".'


def test_a_workbook_that_is_damaged_or_unpacks_to_too_much_is_refused(take):
    for data in (workbook(["name"], ["Jane"])[:-30], zipped({"content.xml": "<a/>"}), b"\xd0\xcf\x11\xe0"):
        with pytest.raises(InputError, match=r"no sound \.xlsx"):
            take(data)
    with pytest.raises(InputError, match="too large for a workbook"):
        take(workbook(["name"], *[["x" * 30_000]] * 600))


def edited(part, old, new, method=zipfile.ZIP_DEFLATED):
    """Its sheet takes a MiB, and has a carriage return in a name."""
    plain = zipfile.ZipFile(io.BytesIO(workbook(["name"], ["Jane"])))
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as out:
        for name in plain.namelist():
            text = plain.read(name).decode().replace("Jane", "Jane&#13;Doe") + " " * 2**20 * (
                "t1.xml" in name
            )
            out.writestr(name, text.replace(old, new, 1) if part in name else text)
    return data.getvalue()


@pytest.mark.parametrize(
    ("part", "old", "more", "times"),
    [
        ("sheet1", "<worksheet", '<!DOCTYPE a [<!ENTITY e "x">]>', 1),
        ("styles", "</cellXfs>", "<xf/>", 600_000),
        ("workbook.xml", "</sheets>", '<sheet name="x" sheetId="3" r:id="rId1"/>', 40),
    ],
)
def test_a_small_workbook_that_would_be_dear_to_read_is_refused(take, part, old, more, times):
    assert take(edited(part, old, old))[0].name == "Jane Doe"
    with pytest.raises(InputError, match="too large for a workbook"):
        take(edited(part, old, more * times + old))


def test_a_workbook_is_packed_as_spreadsheets_do_it(take):
    with pytest.raises(InputError, match="no sound"):
        take(edited("", "", "", zipfile.ZIP_BZIP2))


@pytest.mark.parametrize(
    ("text", "people"),
    [
        ("Surname,Coach\nAlpha,Smith\nBeta,Jones\n", ["Alpha", "Beta"]),
        ("Nom,Nom de l'école\nAnn Alpha,Lycée Hugo\n", ["Ann Alpha"]),
        ("Naam,Roepnaam\nAlpha,Ann\n", ["Ann Alpha"]),
        ("Prénom,Statut\nAnn,Inscrite\n", ["Ann"]),
        ("Apellidos,Nombre,Ciudad\nGil Paz,Ana María,Lugo\n", ["Ana María Gil Paz"]),
        ("Apellido 1,Apellido 2,Nombre\nGil,Paz,Ana\n", ["Ana Gil"]),
        ("姓名,性别,学号\n张伟,男,10001\n李娜,女,\n王芳,女,\n", ["张伟 10001", "李娜", "王芳"]),
        ("Name,Home\nAnn,p@x.example\nBob,p@x.example\nCy,q@x.example\n", ["Ann", "Bob", "Cy"]),
        ("Name,Home,School\nAnn,p@x.example,a@x.example\n", ["Ann"]),
        ("Name,Parent email,Phone\nAnn,p@x.example,0612345678\n", ["Ann"]),
        ("Élève,Courriel du parent,Courriel\nAnn,p@x.example,a@x.example\n", ["Ann a@x.example"]),
        ("Name\n1 Ann\n2 Bob\n2 students\n", ["1 Ann", "2 Bob"]),
        ("Name,Login\nMean,mean1\nTotal,1\n", ["Mean mean1"]),
        ("Login,Name,Team,Score,Of,Late,Seen\nanna1,Ann,A,7,10,No,-\n", ["Ann anna1"]),
        ("ID,Name,Team,Score,Of,Late,Seen\nstu101,Ann,A,7,10,No,-\n", ["Ann stu101"]),
    ],
)
def test_a_column_or_a_row_is_not_taken_for_what_it_only_looks_like(take, text, people):
    assert [" ".join([each.name, *keys_of(each.details).values()]) for each in take(text)] == people


def test_a_brother_does_not_get_a_token_by_an_address_that_may_be_the_familys(take):
    (ann,) = take("Name,Contact\nAnn Alpha,p@x.example\n")
    with pytest.raises(InputError, match='gives to "Ann Alpha"'):
        take("Name,Contact\nBob Alpha,p@x.example\n")
    assert take("Name,Contact\nAnn B Alpha,p@x.example\n")[0].token == ann.token
    assert take(f"Name,Contact,bot\nAnn Beta,p@x.example,{ann.bot}\n")[0].token == ann.token


def test_a_namesake_in_a_list_of_strangers_is_pointed_out(take):
    take("name\nWei Zhang\n")
    for count in (2, 1):
        take("name\nWei Zhang\nAnn\nBob\n", on_note=(notes := []).append)
        assert len(notes) == count
        assert ('"Wei Zhang" is known by name alone' in notes[-1]) == (count == 2)


def test_to_ignore_a_column_of_one_section_loses_nothing_of_another(take):
    take("name,Contact\nAda Rossi,a@x.example\n")
    take("name,Contact\nEva Bruno,e@x.example\n", columns={"Contact": "ignore"})
    ada, _ = take("name,Contact\nEva Bruno,\n", columns={"Contact": "email"})
    assert ada.details["Contact [email]"] == "a@x.example"


def test_nor_does_taking_that_back_once_both_headings_are_stored(take):
    take("name,Email\nAda Rossi,a@x.example\n")
    take("name,Email\nEva Bruno,e@x.example\n", columns={"Email": "ignore"})
    take("name,Email\nAda Rossi,a@x.example\n")
    ada, _ = take("name,Email\nEva Bruno,e@x.example\n", columns={"Email": "email"})
    assert ada.details["Email"] == "a@x.example"


def test_a_correction_holds_though_another_section_was_read_the_old_way(take):
    take("Cognome,Nome,Posta\nRossi,Ada,a@x.example\n")
    take("Cognome,Nome\nBruno,Eva\n")
    take("Cognome,Nome\nRossi,Ada\n", columns={"Cognome": "last name", "Nome": "first name"})
    assert [each.name for each in take("Cognome,Nome\nConti,Ugo\n")] == [
        "Ada Rossi",
        "Eva Bruno",
        "Ugo Conti",
    ]


@pytest.mark.parametrize("command", ["roster", "grades"])
def test_csv_is_utf_8_in_any_locale_and_a_file_has_the_mark_that_excel_needs(league, take, tmp_path, command):
    take("name\nZoë\n")
    line, env = (
        command_line(command, "--csv", "--league", league.folder),
        os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    with (tmp_path / "out.csv").open("wb") as out:
        subprocess.run(line, env=env, stdout=out, check=True)
    piped = subprocess.run(line, env=env, capture_output=True, check=True).stdout
    assert (piped[:5], "\nZoë,".encode() in piped) == (b"name,", True)
    assert (tmp_path / "out.csv").read_bytes() == b"\xef\xbb\xbf" + piped
