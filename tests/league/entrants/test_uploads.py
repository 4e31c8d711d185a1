import errno
import json
import shutil
import sqlite3
import threading
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from referee.api import HostError, League, Venue, play_night, waiting_uploads, withdraw
from referee.base.errors import PackageIndexError
from referee.bots.store import Store
from referee.league.entrants import submissions, upload_checks
from referee.league.entrants import uploads as inbox_module
from referee.league.entrants.entries import find_entry
from referee.league.entrants.tokens import invite, revoke
from referee.league.entrants.upload_checks import enter_uploads
from referee.league.entrants.upload_report import Purpose
from referee.league.entrants.uploads import MOST_CRASHES, REPORTS_KEPT, Inbox
from referee.league.nights.schedule import Service
from referee.sandbox import doctor
from tests.command import referee, referee_json
from tests.league.staging import assert_verifies, make_league, send
from tests.processes import wait_until

GOOD = "from referee.sdk import serve\nserve(lambda request: request.legal_moves[0])\n"
STORED = Path(__file__).parents[2] / "release"


@pytest.fixture
def league(tmp_path):
    return make_league(tmp_path / "league", points=1)


@pytest.fixture
def unchecked(monkeypatch):
    """For tests of the queue, to which running the bot would add only time."""
    monkeypatch.setattr(upload_checks, "take_from", partial(submissions.take_from, check=False))


def serve_all(league, inbox=None):
    service = Service(league, inbox or Inbox(league), Venue())
    while service.check_next_upload():
        pass


def outcomes(league, name):
    return [upload.outcome for upload in reversed(Inbox(league).uploads_of(name))]


def failing(error):
    def fail(*_given, **_named):
        raise error

    return fail


def test_a_night_enters_what_waits_with_no_server_and_a_broken_upload_displaces_nothing(tmp_path):
    league = make_league(tmp_path / "league", "greedy", points=1)
    send(league, "ada", GOOD)
    send(league, "ada", "def (")
    assert len(referee_json("bots", cwd=tmp_path)["waiting_uploads"]) == 2
    assert "ada" in referee("night", "--dry-run", cwd=tmp_path).stdout
    done = referee("night", "--jobs", 1, cwd=tmp_path)
    assert (done.returncode, 'Checking "bot.py" from ada' in done.stderr) == (0, True), done.stderr
    assert (outcomes(league, "ada"), "ada" in done.stdout) == (["entered", "refused"], True)
    (tmp_path / "receipt.json").write_text(Inbox(league).uploads_of("ada")[1].receipt)
    assert_verifies(league.night_folder(), receipts=[tmp_path / "receipt.json"])


@pytest.mark.parametrize(
    ("error", "delay"),
    [
        (PackageIndexError("The package index at https://me:secret@mirror is down."), "its package index"),
        (OSError(errno.ENOSPC, "secret"), "disk is full"),
        (ZeroDivisionError("secret"), "host has failed"),
    ],
)
def test_a_fault_of_the_host_only_makes_an_upload_wait(league, unchecked, monkeypatch, error, delay):
    send(league, "ada", GOOD)
    with monkeypatch.context() as broken:
        broken.setattr(Store, "add", failing(error))
        serve_all(league)
    (upload,) = Inbox(league).uploads_of("ada")
    assert (upload.stage, delay in upload.delay, "secret" in upload.delay) == ("waiting", True, False)
    assert "secret" in waiting_uploads(league)[0].delay
    serve_all(league)
    assert outcomes(league, "ada") == ["entered"]


def test_a_disk_too_full_for_the_record_is_still_given_as_the_reason(league, unchecked, monkeypatch):
    send(league, "ada", GOOD)
    inbox = Inbox(league)
    with monkeypatch.context() as full:
        full.setattr(inbox_module, "write_atomically", failing(OSError(errno.ENOSPC, "No space")))
        serve_all(league, inbox)
    assert inbox.uploads_of("ada")[0].delay == "The league's disk is full."
    serve_all(league, inbox)
    assert outcomes(league, "ada") == ["entered"]


def test_a_delayed_upload_never_replaces_a_later_one(league, unchecked, monkeypatch):
    send(league, "ada", GOOD)
    service = Service(league, Inbox(league), Venue())
    with monkeypatch.context() as broken:
        broken.setattr(Store, "add", failing(HostError("down")))
        with pytest.raises(HostError, match="could not be checked"):
            enter_uploads(league, Venue(), False, print)
    send(league, "ada", f"{GOOD}# later")
    assert enter_uploads(league, Venue(), True, print) == []
    assert not service.check_next_upload()
    assert outcomes(league, "ada") == ["unchecked", "entered"]


def test_a_stuck_upload_holds_the_night_until_the_organiser_openly_goes_on(tmp_path, monkeypatch):
    league, news = make_league(tmp_path, "greedy", "random", points=1), []
    send(league, "ada", GOOD)
    monkeypatch.setattr(Store, "add", failing(HostError("The mirror is down.")))
    with pytest.raises(HostError, match=r"(?s)from ada: The mirror is down.*--skip-stuck-uploads"):
        play_night(league)
    assert league.night_folders() == []
    night = play_night(league, skip_stuck_uploads=True, on_news=news.append)
    assert news == [f'Night {night.id} goes without "bot.py" from ada: The mirror is down.']
    (upload,) = Inbox(league).uploads_of("ada")
    assert (upload.stage, upload.missed_night) == ("waiting", night.id)


def test_an_upload_in_whose_checks_the_referee_keeps_dying_is_left_for_the_night(league, unchecked):
    inbox, suspect = Inbox(league), send(league, "ada", GOOD)
    send(league, "boris", GOOD)
    for _ in range(MOST_CRASHES):
        with inbox.checking(inbox.find(suspect.id)):
            assert waiting_uploads(league)[0].stage == "checking"
    serve_all(league)
    assert (outcomes(league, "ada"), outcomes(league, "boris")) == ([None], ["entered"])
    assert "died in 3 checks" in waiting_uploads(league)[0].delay
    enter_uploads(league, Venue(), False, print)
    assert outcomes(league, "ada") == ["entered"]


def test_a_refusal_that_a_stop_may_have_caused_is_no_verdict(league):
    inbox, upload = Inbox(league), send(league, "ada", "")
    after = upload_checks.check_upload(league, inbox, inbox.find(upload.id), Venue(), lambda: True)
    assert (after.upload.stage, after.crashes) == ("waiting", 0)
    assert upload_checks.check_upload(league, inbox, after, Venue()).upload.outcome == "refused"


@pytest.mark.parametrize(("close", "outcome"), [("2001-01-01", "entered"), ("2999-01-01", None)])
def test_what_arrives_during_a_nights_checks_plays_if_entries_close(tmp_path, unchecked, close, outcome):
    league = make_league(tmp_path, settings=f'[entries]\nclose = "{close}"')
    send(league, "ada", GOOD)
    enter_uploads(league, Venue(), False, lambda news: "from ada" in news and send(league, "boris", GOOD))
    assert outcomes(league, "boris") == [outcome]


def test_uploads_under_an_extension_cannot_keep_a_night_waiting(tmp_path, unchecked):
    league = make_league(tmp_path, settings='[entries]\nclose = "2001-01-01"')
    sent = [send(league, "ada", GOOD)]

    def send_another(news):
        if "from ada" in news and len(sent) < 5:
            sent.append(send(league, "ada", GOOD))

    assert enter_uploads(league, Venue(), False, send_another) == []
    assert (len(sent), len(waiting_uploads(league))) == (3, 1)


def test_a_new_invitation_keeps_an_upload_and_revoking_takes_all_of_that_name(league, unchecked):
    for name in ("kept", "banned"):
        send(league, name, GOOD)
        invite(league, name.upper())
    revoke(league, "banned")
    invite(league, "banned")
    assert [upload.name for upload in waiting_uploads(league)] == ["kept"]
    serve_all(league)
    assert (outcomes(league, "KEPT"), outcomes(league, "banned")) == (["entered"], ["refused"])


@pytest.mark.parametrize("during_its_check", [False, True])
@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["withdraw"], "withdrew your bot"),
        (["submit", "random", "--no-check", "--name"], "entered a version"),
    ],
)
def test_the_organisers_later_act_stands_against_an_upload(
    tmp_path, monkeypatch, words, told, during_its_check
):
    league, after = make_league(tmp_path / "league", "greedy"), []

    def act():
        assert referee(*words, "greedy", cwd=tmp_path).stderr == ""
        after.append(find_entry(league, "greedy"))
        assert waiting_uploads(league) == []

    send(league, "Greedy", GOOD)
    check_bot = submissions.check_bot
    monkeypatch.setattr(submissions, "check_bot", lambda *given: act() or check_bot(*given))
    if not during_its_check:
        act()
    serve_all(league)
    (upload,) = Inbox(league).uploads_of("greedy")
    assert (upload.outcome, told in upload.problem) == ("unchecked", True)
    assert [find_entry(league, "greedy")] == after
    assert set(league.store.digests()) == {version.digest for version in after[0].versions}


def test_a_submit_that_changes_nothing_leaves_an_upload_waiting(tmp_path):
    league = make_league(tmp_path / "league", "greedy")
    send(league, "greedy", GOOD)
    assert "Unchanged" in referee("submit", "greedy", cwd=tmp_path).stdout
    assert [upload.name for upload in waiting_uploads(league)] == ["greedy"]


def test_an_upload_that_comes_later_or_from_another_is_not_superseded(tmp_path, unchecked):
    league = make_league(tmp_path / "league", "greedy")
    send(league, "ada", GOOD)
    withdraw(league, "greedy")
    for mark in "12":
        send(league, "greedy", f"{GOOD}# {mark}")
    serve_all(league)
    assert (outcomes(league, "ada"), outcomes(league, "greedy")) == (["entered"], ["entered", "updated"])


@pytest.mark.parametrize(("limit", "value"), [("MAX_VERSIONS", 2), ("MAX_STORED", 30_000)])
def test_past_an_entrants_limit_an_upload_is_refused_and_nothing_goes(
    league, unchecked, monkeypatch, limit, value
):
    monkeypatch.setattr(submissions, limit, value)
    for name, mark in (("ada", 1), ("ada", 2), ("ada", 3), ("ada", 2), ("boris", 4)):
        send(league, name, f"{GOOD}# {mark}")
    serve_all(league)
    assert outcomes(league, "ada") == ["entered", "updated", "refused", "unchanged"]
    assert "Ask the organiser" in Inbox(league).uploads_of("ada")[1].problem
    assert (outcomes(league, "boris"), len(league.store.digests())) == (["entered"], 3)
    assert submissions.submit(league, "greedy", name="ada", check=False).outcome == "updated"


def test_an_upload_that_is_not_entered_leaves_no_bot_in_the_store(league, monkeypatch):
    send(league, "ada", GOOD, Purpose.CHECK)
    send(league, "ada", "def (")
    serve_all(league)
    send(league, "ada", GOOD)
    monkeypatch.setattr(submissions, "check_bot", failing(HostError("down")))
    serve_all(league)
    assert outcomes(league, "ada") == ["passed", "refused", None]
    assert [path.name for path in league.store.root.iterdir()] == ["cache"]


def test_an_upload_that_outlives_the_database_can_still_be_revoked(league):
    for name in ("ada", "banned"):
        send(league, name, GOOD)
    revoke(league, "banned")
    league.database_file.unlink()
    referee_json("rebuild", "--league", league.folder)
    assert [each["name"] for each in referee_json("invite", "--league", league.folder)["invites"]] == ["ada"]
    revoke(league, "ada")
    assert waiting_uploads(league) == []


def test_a_token_that_is_revoked_during_the_check_enters_nothing(league, monkeypatch):
    check_bot = submissions.check_bot
    monkeypatch.setattr(submissions, "check_bot", lambda *given: revoke(league, "ada") and check_bot(*given))
    send(league, "ada", GOOD)
    serve_all(league)
    (upload,) = Inbox(league).uploads_of("ada")
    assert (upload.check.passed, "revoked" in upload.problem, find_entry(league, "ada")) == (True, True, None)


def test_only_the_latest_reports_are_kept_and_the_receipt(league, unchecked):
    entered = send(league, "ada", GOOD)
    for _ in range(REPORTS_KEPT + 2):
        send(league, "ada", "", Purpose.CHECK)
    serve_all(league)
    uploads = Inbox(league).uploads_of("ada")
    assert (len(uploads), uploads[-1].id, bool(uploads[-1].receipt)) == (REPORTS_KEPT + 1, entered.id, True)
    assert list(league.private_folder.glob("uploads/*/bot")) == []


@pytest.mark.parametrize("sample", ["uploads-1", "format-2/uploads"])
def test_stored_uploads_are_taken_up(tmp_path, unchecked, sample):
    league = League(shutil.copytree(STORED / "league-1", tmp_path / "stored"))
    shutil.copytree(STORED / sample, league.private_folder, dirs_exist_ok=True)
    invites = [
        json.loads(path.read_text())["invite"] for path in league.private_folder.glob("uploads/*/*.json")
    ]
    with closing(sqlite3.connect(league.database_file)) as db, db:  # as the release that took them had it
        working = (each for each in invites if each["name"] != "revoked")
        db.executemany("INSERT INTO invites VALUES (:name, :name, :token_sha256, :issued)", working)
    half, other = league.private_folder / "uploads" / ("0" * 24), league.private_folder / "uploads/notes"
    half.mkdir()
    other.mkdir()
    with Inbox(league).opened():
        serve_all(league)
    found = [outcomes(league, name) for name in ("waited", "interrupted", "revoked")]
    assert found == [["entered"], ["entered"], ["refused"]]
    assert (half.exists(), other.exists()) == (False, True)


def test_no_check_runs_during_a_night_and_no_night_starts_during_a_check(league, monkeypatch, caplog):
    send(league, "ada", "", Purpose.CHECK)
    started, try_out = threading.Event(), upload_checks.try_out
    with league.locks.night():
        serve_all(league)
    assert outcomes(league, "ada") == [None]

    def start_a_night():
        with league.locks.night():
            started.set()

    def check_while_a_night_knocks(*arguments):
        threading.Thread(target=start_a_night).start()
        wait_until(lambda: 'which is checking "bot.py" from ada' in caplog.text)
        assert not started.is_set()
        return try_out(*arguments)

    monkeypatch.setattr(upload_checks, "try_out", check_while_a_night_knocks)
    serve_all(league)
    assert (outcomes(league, "ada"), started.wait(60)) == (["refused"], True)


@pytest.mark.parametrize("purpose", [Purpose.SUBMIT, Purpose.CHECK])
def test_no_upload_is_run_on_a_host_whose_sandbox_fails_its_trial(league, purpose, monkeypatch):
    def result():
        send(league, "ada", "print('no bot')", purpose)
        Service(league, Inbox(league), Venue()).check_next_upload()
        return Inbox(league).uploads_of("ada")[0]

    assert result().check.failure.output.startswith("no bot\n")
    monkeypatch.setattr(doctor, "run_attempts", lambda *_, **__: {"reading": {"read a private file": True}})
    assert ((held := result()).stage, held.check) == ("waiting", None)


def test_a_check_that_fails_never_looks_like_one_that_died(league, monkeypatch):
    upload, seen, put_back = send(league, "ada", GOOD), [], Inbox.put_back

    def look_first(inbox, stored):
        seen.append(Inbox(league).find(upload.id).upload.stage)
        put_back(inbox, stored)

    monkeypatch.setattr(Inbox, "put_back", look_first)
    (league.folder / "league.toml").write_text("[clock\n")
    inbox = Inbox(league)
    left = upload_checks.check_upload(league, inbox, inbox.find(upload.id), Venue())
    assert (seen, "settings have a mistake" in left.upload.delay) == (["checking"], True)
