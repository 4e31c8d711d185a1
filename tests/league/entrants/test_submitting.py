import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from referee.api import InputError, Venue, list_entries, submit, withdraw
from referee.bots.starters import sample_path
from referee.league.entrants.entries import find_entry
from referee.league.entrants.submissions import SAMPLES, Outcome, Sender, submit_each, take_from
from referee.league.entrants.tokens import invite
from referee.records.documents import Receipt, read_record
from tests.command import command_line, referee, referee_json
from tests.faults.staging import write_unruly_bot
from tests.league.staging import make_league


@pytest.fixture
def league(tmp_path):
    return make_league(tmp_path / "league")


@pytest.fixture
def mybot(tmp_path):
    return write_unruly_bot(tmp_path / "first" / "mybot", name="mybot")


def edit(bot):
    with (bot / "bot.py").open("a") as source:
        source.write("# a new version\n")


def files_of(league):
    return {path: path.stat().st_mtime_ns for path in league.folder.rglob("*.json")}


def test_the_same_content_twice_changes_nothing(league, mybot):
    first = submit(league, mybot, check=False)
    before = files_of(league), list_entries(league)
    second = submit(league, mybot)
    assert (first.outcome, second.outcome) == (Outcome.ENTERED, Outcome.UNCHANGED)
    assert second.receipt == first.receipt
    assert (files_of(league), list_entries(league)) == before


def test_a_new_version_becomes_the_entry_and_the_old_one_stays_in_the_store(league, mybot):
    old = submit(league, mybot, check=False)
    edit(mybot)
    new = submit(league, mybot)
    assert (new.outcome, new.check.passed) == (Outcome.UPDATED, True)
    assert [version.digest for version in find_entry(league, "MyBot").versions] == [old.digest, new.digest]
    assert league.store.has(old.digest)


def test_a_version_that_fails_the_check_leaves_the_old_one_in_place(league, mybot, tmp_path):
    old = submit(league, mybot, check=False)
    broken = write_unruly_bot(tmp_path / "broken", "play exit_with 3", name="mybot")
    refused = submit(league, broken, replace=True)
    assert (refused.outcome, refused.receipt) == (Outcome.REFUSED, None)
    assert "status 3" in refused.problem
    assert find_entry(league, "mybot").current.digest == old.digest
    assert not league.store.has(refused.digest)
    assert submit(league, broken, replace=True, check=False).outcome is Outcome.UPDATED


@pytest.mark.parametrize("deliberately", [{"replace": True}, {"name": "mybot"}])
def test_a_namesake_from_another_place_replaces_a_bot_only_on_purpose(league, mybot, tmp_path, deliberately):
    first = submit(league, mybot, check=False)
    namesake = write_unruly_bot(tmp_path / "second" / "mybot", name="MYBOT")
    edit(namesake)
    refused = submit(league, namesake, check=False)
    assert 'The name "mybot" is taken' in refused.problem
    assert find_entry(league, "mybot").current.digest == first.digest
    replaced = submit(league, namesake, check=False, **deliberately)
    assert (replaced.outcome, replaced.name) == (Outcome.UPDATED, "mybot")


@pytest.mark.parametrize("deliberately", [{"replace": True}, {"name": "mybot"}])
def test_a_bot_falls_to_someone_who_is_invited_only_on_purpose(league, mybot, deliberately):
    invite(league, "MyBot")
    assert "someone who is invited" in submit(league, mybot, check=False).problem
    assert "someone who is invited" in submit(league, mybot, house=True, check=False, **deliberately).problem
    assert submit(league, mybot, check=False, **deliberately).outcome is Outcome.ENTERED
    edit(mybot)
    assert submit(league, mybot, check=False).outcome is Outcome.UPDATED


@pytest.mark.parametrize("emptied", ["*", "bot.json", "bot.py"])
def test_a_copy_that_a_power_cut_emptied_is_mended_by_submitting_it_again(league, mybot, emptied):
    first = submit(league, mybot, check=False)
    for path in filter(Path.is_file, (league.store.root / first.digest).rglob(emptied)):
        path.write_bytes(b"")
    assert not league.store.is_intact(first.digest)
    assert submit(league, mybot).receipt == first.receipt
    assert league.store.is_intact(first.digest)


def test_a_receipt_is_signed_and_names_the_next_nights_commitment(league, mybot):
    submission = submit(league, mybot, check=False)
    receipt, seal = read_record(Path(submission.receipt), Receipt)
    assert (receipt.bot.name, receipt.bot.digest) == ("mybot", submission.digest)
    assert receipt.commitment == league.next_commitment()
    assert seal.signer == league.vault.fingerprint()


def test_a_withdrawn_bot_comes_back_when_it_is_submitted_again(league, mybot):
    submit(league, mybot, check=False)
    assert withdraw(league, "MYBOT").withdrawn
    assert submit(league, mybot, check=False).outcome is Outcome.ENTERED
    assert not find_entry(league, "mybot").withdrawn
    with pytest.raises(InputError, match='Did you mean "mybot"'):
        withdraw(league, "mybto")


def test_a_name_never_becomes_a_path(league, mybot, tmp_path):
    submit(league, mybot, name="../../Дурак x", check=False)
    assert find_entry(league, "../../дурак X")
    assert not list(tmp_path.rglob("*Дурак*"))


def test_many_files_give_one_report_and_a_bad_one_stops_no_other(league, mybot, tmp_path):
    (tmp_path / "essay.docx").write_text("not a bot")
    words = ("submit", tmp_path / "essay.docx", mybot, "greedy", "--no-check", "--league", league.folder)
    report = referee_json(*words, status=1)
    assert [one["outcome"] for one in report["submissions"]] == ["refused", "entered", "entered"]
    assert "2 bots in, 1 refused." in referee(*words).stdout
    assert [bot["name"] for bot in referee_json("--league", league.folder, "bots")["bots"]] == [
        "greedy",
        "mybot",
    ]


def test_submissions_at_the_same_moment_all_arrive(league):
    names = ["a", "b", "c"]
    commands = [
        subprocess.Popen(
            command_line("submit", "greedy", "--name", name, "--no-check", "--league", league.folder)
        )
        for name in names
    ]
    assert [command.wait() for command in commands] == [0, 0, 0]
    assert [entry.name for entry in list_entries(league)] == names
    assert len(list(league.receipts.folder.iterdir())) == 3


def test_a_bot_that_is_entered_under_a_second_name_is_pointed_out(league, mybot):
    words = ("submit", mybot, "--no-check", "--league", league.folder)
    assert referee(*words).stderr == ""
    assert '"mybot", "other" are the same program' in referee(*words, "--name", "other").stderr
    withdraw(league, "other")
    assert referee(*words).stderr == ""


def test_a_build_that_is_older_than_its_source_is_pointed_out(league, tmp_path):
    bot = tmp_path / "compiled"
    (bot / "src").mkdir(parents=True)
    (bot / "bot.toml").write_text('run = ["./bot"]')
    (bot / "src/main.rs").write_text("fn main() {}")
    shutil.copy("/bin/true", bot / "bot")
    words = ("submit", bot, "--no-check", "--league", league.folder)
    assert referee(*words).stderr == ""
    os.utime(bot / "bot", (1, 1))
    assert '"main.rs" is newer than' in referee(*words).stderr


def test_no_bot_replaces_another_of_the_same_call(league, mybot, tmp_path):
    namesake = write_unruly_bot(tmp_path / "second" / "mybot", name="MyBot")
    edit(namesake)
    first, second, again = submit_each(
        league, [mybot, namesake, mybot], replace=True, check=False, venue=Venue()
    )
    assert (first.outcome, second.outcome, again.outcome) == ("entered", "refused", "unchanged")
    assert f"has just been given to {mybot}" in second.problem


def test_two_people_who_hand_in_the_same_file_do_not_merge(league, mybot, tmp_path):
    copy = shutil.copytree(mybot, tmp_path / "second" / "mybot")
    first = submit(league, mybot, check=False)
    assert "taken by the very same program" in submit(league, copy, check=False).problem
    assert league.store.has(first.digest)
    assert submit(league, copy, replace=True, check=False).outcome is Outcome.UNCHANGED
    take_from(Sender(SAMPLES), league, sample_path("greedy"), check=False, venue=Venue())
    assert submit(league, "greedy", check=False).outcome is Outcome.UNCHANGED


def test_ctrl_c_during_several_says_which_got_in(league):
    at_the_second = (
        "from referee.league.entrants import submissions\nenter = submissions.enter\n"
        "def stop(registry, bot, *more, **named):\n"
        "    if bot.name == 'random': raise KeyboardInterrupt\n"
        "    return enter(registry, bot, *more, **named)\n"
        "submissions.enter = stop"
    )
    words = ("submit", "greedy", "random", "counter", "--no-check", "--league", league.folder)
    done = referee(*words, prelude=at_the_second)
    assert (done.returncode, done.stdout.startswith("Entered greedy")) == (130, True)
    assert re.search("Still to submit: .*random, .*counter", done.stderr)


def test_an_entrant_who_forgets_the_address_is_not_told_to_make_a_league(tmp_path):
    done = referee("submit", "greedy", "--token", "durak_0", cwd=tmp_path)
    assert (done.returncode, "--to URL" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("source", "outcome"),
    [
        (SAMPLES, Outcome.UPDATED),
        ("/old/shipped/sample_bots/greedy", Outcome.UPDATED),
        ("/ann/sample_bots/greedy", Outcome.REFUSED),
    ],
)
def test_a_sample_takes_the_place_of_an_earlier_releases_and_of_no_other_bot(league, source, outcome):
    take_from(Sender(source), league, sample_path("random"), name="greedy", check=False, venue=Venue())
    assert submit(league, "greedy", check=False).outcome is outcome
