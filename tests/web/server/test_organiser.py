"""The organiser's routes: who may use them, what they can reach, and that they do what the commands do."""

import csv
import io
import json
import os
import pty
import re
import subprocess
from urllib.parse import urlencode

import pytest

from referee.api import League, Venue, enrol, list_entries, list_roster, play_night, submit, withdraw
from referee.league.entrants.uploads import Inbox
from referee.league.nights.schedule import Service
from referee.web.server.organiser import organiser_routes
from referee.web.server.organiser.wording import CONTROLS
from referee.web.server.uploads import Reception
from tests.classroom.course import GRADEBOOK, bot, saved, zipped
from tests.command import CHECKOUT, command_line, referee, referee_json, refusal_of
from tests.league.staging import make_league
from tests.organiser import invite, invite_organiser
from tests.web.serving import files_with, served

CLASS = "name,email,bot\nAnn Alpha,ann@school.example,ace\nBo Beta,bo@school.example,bee\n"


@pytest.fixture
def empty(tmp_path):
    return make_league(tmp_path / "league", points=1)


@pytest.fixture
def course(empty, tmp_path):
    enrol(empty, saved(tmp_path, "class.csv", CLASS))
    return empty


def every_route(league):
    from fastapi import FastAPI

    inbox, app = Inbox(league), FastAPI()
    reception = Reception(league, inbox, 1, lambda: None)
    app.include_router(organiser_routes(league, Service(league, inbox, Venue()), reception, Venue()))
    paths = app.openapi()["paths"].items()
    return [
        (method.upper(), re.sub(r"{\w+}", "1", path[1:])) for path, methods in paths for method in methods
    ]


def test_every_route_refuses_an_entrants_token_and_none(course):
    routes, entrants = every_route(course), list_roster(course)[0].token
    assert len(routes) >= 26
    with served(course) as server:
        own = server.link.partition("#")[2]
        for method, path in routes:
            for token in (None, entrants, own[:-1], f"organiser_{'0' * 40}"):
                refusal = server.ask(path, token, method=method, body="{}")
                assert (refusal.status, list(refusal.json)) == (401, ["format", "error"]), path
            assert server.ask(path, own, method=method, body="{}").status not in (401, 405, 500), path


def test_the_link_is_shown_only_at_a_terminal_and_is_the_same_after_a_restart(empty):
    with served(empty) as server:
        token = server.link.partition("#")[2]
        assert server.link == f"{server.url}organiser.html#{token}"
        assert "private/organiser-link.txt" in server.greeting
        assert token not in server.greeting + server.log()
        assert (empty.private_folder / "organiser-link.txt").stat().st_mode & 0o777 == 0o600
    screen, terminal = pty.openpty()
    command = command_line("serve", "--port", 0, "--league", empty.folder)
    with subprocess.Popen(command, stdout=terminal) as process, open(screen) as shown:
        lines = [shown.readline() for _ in range(4)]
        process.terminate()
    os.close(terminal)
    assert lines[3].strip().endswith(f"/organiser.html#{token}")


@pytest.mark.parametrize(("every", "own"), [("0.0.0.0", "127.0.0.1"), ("::", "[::1]")])
def test_a_server_on_every_address_prints_links_that_a_browser_can_open(empty, every, own):
    on_the_loopback = (
        "import socket; listen = socket.create_server\n"
        "socket.create_server = lambda *_, **__: listen(('127.0.0.1', 0))\n"
        "import uvicorn; uvicorn.Server.run = lambda *_: None"
    )
    said = referee("serve", "--host", every, "--league", empty.folder, prelude=on_the_loopback).stdout
    link = (empty.private_folder / "organiser-link.txt").read_text()
    assert re.findall(r"http://(\S+):\d+/", said + link) == [own] * 4
    assert f"in place of {own}" in said


def test_a_token_that_was_replaced_or_revoked_does_not_come_back_with_a_restart(empty):
    with served(empty) as server:
        first = server.link.partition("#")[2]
    own = invite_organiser(empty)
    with served(empty) as server:
        assert "with your token from `referee invite --organiser`" in server.greeting
        assert [server.ask("api/v1/organiser/status", each).status for each in (first, own)] == [401, 200]
    referee_json("invite", "--organiser", "--revoke", "--league", empty.folder)
    with served(empty) as server:
        assert [server.ask("api/v1/organiser/status", each).status for each in (first, own)] == [401, 401]
        assert server.organise("status")["nights"] == []


def test_the_token_can_name_no_path_program_or_address(empty, tmp_path):
    decoy = saved(tmp_path, "decoy.py", bot())
    before = (empty.folder / "league.toml").read_text()
    with served(empty) as server:
        for key in (
            *("dependencies.runtimes", "dependencies.indexes", "registries.npm", "deals.beacon"),
            *("limits.memory", "build.time", "Series.points", "runtimes", "marks.greedy"),
        ):
            refusal = server.organise("settings", {"values": {key: str(tmp_path)}}, 409)
            assert "can be set only in league.toml" in refusal["error"]
        smuggled = f'x"\n[dependencies]\nruntimes = ["{tmp_path}"]\n#'
        for key in ("season.name", "schedule.timezone", "clock.bank", "entries.close"):
            server.organise("settings", {"values": {key: smuggled}}, 409)
        server.organise("tasks", {"kind": "house", "name": str(decoy)}, 409)
        server.organise("tasks", {"kind": "play", "no_sandbox": True}, 400)
        server.organise("tasks", {"kind": "import", "late_from": "nobody"}, 400)
        assert (empty.folder / "league.toml").read_text() == before
        sent = server.organise(f"tasks/house-bot?{urlencode({'name': 'own', 'filename': decoy})}", b"no bot")
        assert server.task(sent)["stage"] == "failed"
        assert (decoy.read_text(), list_entries(empty)) == (bot(), [])
        sent = server.organise("tasks/house-bot?name=own&filename=own.py", bot().encode())
        assert server.task(sent)["words"] == "own is a house bot."
    assert submit(empty, str(decoy), house=True).outcome == "entered"


def test_nothing_private_reaches_a_public_page_or_another_entrant(course, tmp_path):
    download = zipped({"alphaann_1041_7_secret-plan.py": bot("the-source"), "betabo_1042_8_b.py": bot("b")})
    with served(course) as server:
        server.task(server.organise("tasks", {"kind": "house", "name": "random"}))
        server.task(server.organise("tasks/import?filename=class-7b.zip", download))
        server.organise("people/extend", {"bot": "ace", "until": "2071-03-04 05:06Z"})
        server.organise("settings", {"values": {"exam.games": 2}, "marks": {"random": {"points": 7391}}})
        for order in ({}, {"exam": True}):
            assert server.task(server.organise("tasks", {"kind": "play", **order}))["stage"] == "done"
        ann, bo = list_roster(course)
        private = [ann.name, "Alpha", "alphaann", "school.example", "secret-plan", "the-source", "class-7b"]
        private += ["2071-03", ann.token, server.link.partition("#")[2], str(tmp_path)]
        own = json.dumps([server.organise(path) for path in ("people", "status", "grades")])
        assert all(each in own for each in (ann.name, "school.example", "class-7b", "2071-03", ann.token))

        referee_json("site", site := tmp_path / "site", "--league", course.folder)
        addresses = [path.relative_to(site).as_posix() for path in site.rglob("*.*") if path.suffix != ".zip"]
        addresses += ["enter.html", "organiser.html", "api/v1/standings", "private/organiser-link.txt"]
        public = b"".join(server.ask(address).body for address in addresses).decode()
        theirs = (
            server.ask(f"api/v1/{path}", bo.token).body for path in ("me", "logs", "feedback", "disputes")
        )
        assert [each for each in private if each in public + b"".join(theirs).decode()] == []
        assert ("ace" in public, "7391" in public) == (True, False)


def class_list(server, content, status=None, **query):
    address = f"people/class-list?{urlencode({'filename': 'class.csv', 'dry_run': True} | query, doseq=True)}"
    return server.organise(address, content if isinstance(content, bytes) else content.encode(), status)


def test_a_class_list_is_first_only_read_and_then_gives_the_roster_that_the_command_gives(empty, tmp_path):
    with served(empty) as server:
        read = class_list(server, GRADEBOOK)
        assert [(one["text"], one["meaning"]) for one in read["columns"]][:3] == [
            ("Student", "name"),
            ("ID", "id"),
            ("SIS User ID", "number"),
        ]
        assert [one["change"] for one in read["people"]] == ["added"] * 5
        assert list_roster(empty) == server.organise("people")["people"] == []
        class_list(server, GRADEBOOK, dry_run=False)
        sheet = server.ask("api/v1/organiser/people/tokens.csv", server.link.partition("#")[2]).body
    assert sheet.decode("utf-8-sig") == referee("roster", "--csv", "--league", empty.folder).stdout
    by_command = enrol(League.create(tmp_path / "other"), saved(tmp_path, "class.csv", GRADEBOOK))
    assert [one.details for one in list_roster(empty)] == [one.details for one in by_command]
    assert list(empty.desk_folder.iterdir()) == []


def test_a_list_that_cannot_be_read_shows_its_columns_and_is_read_once_they_are_named(empty):
    sheet = "Luokka 7B\nOppilas;Opettaja\nAnn Älpha;Cy Gamma\nBo Beta;Di Delta\n".encode("cp1252")
    with served(empty) as server:
        assert class_list(server, sheet)["problem"] == (
            "class.csv, line 3: this is not UTF-8 text. Save the file as UTF-8. Or choose its encoding."
        )
        read = class_list(server, sheet, encoding="cp1252")
        assert read["problem"].startswith(
            "class.csv has no column of names under a heading. Say which is which."
        )
        assert read["columns"] == [
            {"text": "Oppilas", "meaning": "ignore", "examples": ["Ann Älpha", "Bo Beta"]},
            {"text": "Opettaja", "meaning": "ignore", "examples": ["Cy Gamma", "Di Delta"]},
        ]
        class_list(server, sheet, encoding="cp1252", column=["Oppilas=name"], dry_run=False)
    assert [one.name for one in list_roster(empty)] == ["Ann Älpha", "Bo Beta"]


def test_a_list_that_would_rename_a_bot_says_so_before_it_is_loaded(course):
    with served(course) as server:
        assert class_list(server, CLASS)["notes"][1:] == []
        assert class_list(server, CLASS.replace("ace", "deuce"))["notes"][1:] == [
            'The list renames these bots, in public if they have played:\n  "ace" to "deuce"'
        ]
    assert [one.bot for one in list_roster(course)] == ["ace", "bee"]


def test_inviting_a_name_that_is_in_use_needs_saying_so(course):
    with served(course) as server:
        assert "in use" in server.organise("people/invite", {"bot": "ACE"}, 409)["error"]
        old, new = (
            list_roster(course)[0].token,
            server.organise("people/invite", {"bot": "ACE", "again": True}),
        )
        assert new["name"] == "ace"
        assert [server.ask("api/v1/me", each).status for each in (old, new["token"])] == [401, 200]
        server.organise("people/revoke", {"bot": "ace"})
        assert server.ask("api/v1/me", new["token"]).status == 401


def test_more_time_opens_the_door_to_one_entrant_through_a_rename_until_it_is_taken_back(course):
    ann, bo = (one.token for one in list_roster(course))
    with served(course) as server:
        server.organise("settings", {"values": {"entries.close": "2020-01-01 12:00Z"}})
        server.organise("people/extend", {"bot": "ace", "until": "2020-01-02 12:00Z"})
        assert "2020-01-02" in server.upload(ann, bot()).json["error"]
        server.organise("people/extend", {"bot": "ace", "until": "2071-01-01T12:00:00.000Z"})
        server.organise("people/rename", {"bot": "ace", "new_name": "deuce"})
        assert server.verdict(ann, server.upload(ann, bot()))["outcome"] == "entered"
        assert server.upload(bo, bot()).status == 403
        referee_json("invite", "deuce", "--extend-to", "none", "--league", course.folder)
        referee_json("invite", "bee", "--extend-to", "2071-01-01", "--league", course.folder)
        assert [server.upload(each, bot()).status for each in (ann, bo)] == [403, 202]
    assert "is not a time" in refusal_of("invite", "bee", "--extend-to", "soon", "--league", course.folder)


def test_an_extension_is_in_the_leagues_time_zone_even_with_no_schedule(tmp_path):
    league = make_league(tmp_path / "league", "greedy", settings='[schedule]\ntimezone = "Asia/Kathmandu"\n')
    given = referee("invite", "greedy", "--extend-to", "2071-01-01 18:00", "--league", league.folder)
    assert given.stdout == "greedy may upload until 2071-01-01 18:00:00+05:45.\n"


def test_a_bot_that_is_brought_back_plays_again_even_after_a_rebuild(tmp_path):
    league = make_league(
        tmp_path / "league", "greedy", "random", "ada=greedy", "bob=greedy", "cat=greedy", points=1
    )
    for name in ("ada", "bob", "cat"):
        withdraw(league, name)
    play_night(league)
    with served(league) as server:
        server.organise("people/bring-back", {"bot": "ada"})
    referee_json("withdraw", "bob", "--undo", "--league", league.folder)
    league.entrants.path.unlink()
    referee_json("rebuild", "--league", league.folder)
    assert [entry.name for entry in list_entries(league) if entry.withdrawn] == ["cat"]


def test_an_import_takes_the_late_work_of_those_with_more_time(course):
    def imported(files, **query):
        task = server.task(server.organise(f"tasks/import?{urlencode(query)}", zipped(files)))
        return [one["outcome"] for one in server.organise(f"tasks/{task['id']}/report")["report"]["people"]]

    late = {"alphaann_LATE_1041_9_a.py": bot("a2"), "betabo_LATE_1042_10_b.py": bot("b2")}
    with served(course) as server:
        assert imported({"alphaann_1041_7_a.py": bot("a"), "betabo_1042_8_b.py": bot("b")}) == ["entered"] * 2
        server.organise("people/extend", {"bot": "bee", "until": "2020-01-02"})
        assert imported(late, late_from="nobody") == ["unchanged", "unchanged"]
        assert imported(late) == ["unchanged", "updated"]
        assert imported(late, late_from="everyone") == ["updated", "unchanged"]
        failed = server.task(server.organise("tasks/import?filename=work.zip", b"no zip"))
        assert failed["words"] == "work.zip is not a zip, or not the whole of one. Download it again."


def test_an_erasure_is_described_first_and_leaves_the_name_in_no_file_of_the_league(course):
    def files_that_name_her():
        return sorted(path.name for path in files_with(course, "Ann Alpha"))

    with served(course) as server:
        task = server.task(server.organise("tasks/import", zipped({"alphaann_1041_7_a.py": bot()})))
        server.organise("people/erase", {"bot": "ace"}, 400)
        asked = server.organise("people/erase", {"bot": "ace", "dry_run": True})
        assert asked["what"].startswith("ace (Ann Alpha): the row in the roster, any token, 1 version")
        assert files_that_name_her() == ["entrants.db", "report.json"]
        server.organise("people/erase", {"bot": "ace", "dry_run": False})
        assert files_that_name_her() == []
        server.organise(f"tasks/{task['id']}/report", status=404)
        assert [one["bot"] for one in server.organise("people")["people"]] == ["bee"]


def test_the_grades_are_the_commands(course, tmp_path):
    for name in ("ace", "bee"):
        submit(course, "greedy", name=name, check=False)
    submit(course, "random", house=True, check=False)
    with served(course) as server:
        assert server.organise("grades/canvas", status=409)["error"] == (
            "A gradebook takes marks. Say what each house bot is worth, under Settings."
        )
        server.organise("settings", {"marks": {"random": {"points": 10, "from": 0, "to": 1}}})
        play_night(course, course.settings(["format=exam", "games=4"]))
        for system in ("canvas", "moodle"):
            referee_json(
                "grades", "--for", system, "--out", out := tmp_path / system, "--league", course.folder
            )
            assert server.organise(f"grades/{system}")["text"].encode() == out.read_bytes()
        sheet = server.ask("api/v1/organiser/grades.csv", server.link.partition("#")[2]).body.decode(
            "utf-8-sig"
        )
        shown = server.organise("grades")["people"]
    assert sheet == referee("grades", "--csv", "--league", course.folder).stdout
    assert [float(row["mark"]) for row in csv.DictReader(io.StringIO(sheet))] == [
        one["mark"] for one in shown
    ]


def test_the_checklist_follows_the_league_and_outlives_a_slip_in_its_settings(empty):
    def states():
        return {step["title"]: step["state"] for step in server.organise("status")["checklist"]}

    with served(empty) as server:
        assert set(states().values()) == {"to do"}
        for name in ("ada", "bob"):
            invite(empty, name)
            assert states()["Get the bots in"] == "to do"
        for name in ("ada", "bob"):
            submit(empty, "greedy", name=name, check=False)
        done = [title for title, state in states().items() if state == "done"]
        assert done == ["Add the people", "Get the bots in"]
        (empty.folder / "league.toml").write_text("[")
        assert states() == {"Mend the league": "trouble", "Back up": "to do"}


def test_the_checklist_tells_before_the_day_that_a_scheduled_night_cannot_be_played(tmp_path):
    def troubles(values):
        server.organise("settings", {"values": values})
        return [
            step["detail"] for step in server.organise("status")["checklist"] if step["state"] == "trouble"
        ]

    with served(make_league(tmp_path / "league", "greedy", "random", "counter")) as server:
        assert troubles({"schedule.cron": "0 19 29 2 *", "night.format": "knockout"}) == []
        assert troubles({"rules.players": 3}) == [
            "A knockout needs two sides at a table, and these rules have 3. "
            "Play a swiss, or choose two players or teams, under Settings."
        ]
        assert troubles({"night.format": "swiss"}) == []


def test_each_command_that_the_page_rewords_is_in_a_message():
    files = (path for path in (CHECKOUT / "referee").rglob("*.py") if path.name != "wording.py")
    source = "".join(path.read_text().replace("{SETTINGS_FILE}", "league.toml") for path in files)
    assert [phrase for phrase in CONTROLS if phrase.strip() not in source] == []
