"""A rename gives earlier nights to another name, so anyone can see it, and check that it may be true."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from referee import api
from referee.league.nights.chain import Chain
from referee.league.upkeep.repair import rebuild
from referee.records.documents import Rename, RenameRecord, latest_names
from tests.classroom.course import bot
from tests.command import referee, referee_json
from tests.league.staging import assert_verifies, make_league, send, stop_after
from tests.organiser import export_night


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    league = make_league(tmp_path_factory.mktemp("played"), "ann=greedy", "bob=random", points=1)
    api.play_night(league)
    return league


@pytest.fixture
def league(played, tmp_path):
    return api.League(shutil.copytree(played.folder, tmp_path / "league"))


def nights_by_bot(league):
    return {row.bot: row.nights for row in api.season_table(league).standings}


def versions_by_bot(league):
    return {each.entrant.name: len(each.versions) for each in api.list_entries(league)}


def records(league):
    return sorted(league.nights_folder.glob("rename-*.json"))


def test_the_site_and_verify_show_it_and_an_edit_of_it_fails(league, tmp_path):
    api.rename(league, "ann", "<ace>")
    referee("site", tmp_path / "site", "--league", league.folder)
    assert "Renamed: ann is now &lt;ace&gt;." in (tmp_path / "site/league.html").read_text("utf-8")
    assert "Renamed: ann is now <ace>." in referee("verify", tmp_path / "site").stdout
    (record,) = records(league)
    record.write_bytes(record.read_bytes().replace(b'"ann"', b'"bob"'))
    assert [problem.path for problem in api.verify([league.folder]).problems] == [record]
    with pytest.raises(api.InputError, match=record.name):
        api.grades(league)


def test_a_name_that_no_night_has_published_is_changed_without_a_record(league):
    api.submit(league, "greedy", name="Jane Doe", check=False)
    api.rename(league, "Jane Doe", "ace")
    assert records(league) == []


def test_it_is_no_new_version_and_has_a_receipt_for_the_new_name(league):
    first = api.submit(league, "greedy", name="ann", check=False).receipt
    before = referee_json("bots", "ann", "--league", league.folder)["bots"][0]["versions"]
    receipts = [
        api.rename(league, *names).receipt for names in (("ann", "ace"), ("ace", "ann"), ("ann", "ace"))
    ]
    assert referee_json("bots", "ace", "--league", league.folder)["bots"][0]["versions"] == before
    assert len({first, *receipts}) == 4
    assert_verifies(api.play_night(league).folder, receipts=receipts[-1:])


def test_a_signed_rename_that_joins_two_who_have_met_does_not_verify(league):
    chain = Chain(league)
    forged = RenameRecord(**chain.next_place(), renames=(Rename("bob", "cat"), Rename("cat", "ann")))
    assert_verifies(league.folder)
    chain.append(league.nights_folder / f"rename-{forged.sequence}.json", forged)
    (problem,) = api.verify([league.folder]).problems
    assert 'makes one entrant of "ann" and "bob"' in str(problem)


def test_a_registry_that_is_edited_to_join_them_is_refused_and_can_be_made_again(league, tmp_path):
    with closing(sqlite3.connect(league.private_folder / "entrants.db")) as db, db:
        db.execute("UPDATE names SET entrant = (SELECT id FROM entrants WHERE name = 'ann')")
    for words in (["grades"], ["site", tmp_path / "site"], ["night"]):
        done = referee(*words, "--league", league.folder)
        assert (done.returncode, "for one entrant, but both played" in done.stderr) == (2, True), words
    (league.private_folder / "entrants.db").unlink()
    rebuild(league)
    assert (nights_by_bot(league), records(league)) == ({"ann": 1, "bob": 1}, [])


def test_one_that_comes_during_a_night_joins_the_chain_before_it(league):
    def rename_once(_progress):
        if not records(league):
            assert referee("rename", "ann", "ace", "--league", league.folder).returncode == 0

    api.play_night(league, on_progress=rename_once)
    assert nights_by_bot(league) == {"ace": 2, "bob": 2}
    assert_verifies(league.folder)


def test_a_kill_before_its_record_is_made_good_by_the_next_command(league):
    kill = (
        "from referee.league.nights.chain import Chain\nimport os\nChain.append = lambda *given: os._exit(9)"
    )
    assert referee("rename", "ann", "ace", "--league", league.folder, prelude=kill).returncode == 9
    assert records(league) == []
    assert [grade.bot for grade in api.grades(league).people] == ["ace", "bob"]
    assert len(records(league)) == 1


def test_a_lost_record_is_missed_and_signed_again_once_its_loss_is_on_record(league):
    api.rename(league, "ann", "ace")
    (lost,) = records(league)
    lost.unlink()
    with pytest.raises(api.InputError, match=lost.name):
        api.play_night(league)
    api.record_loss(league, "a slip of the hand")
    assert len(set(records(league)) - {lost}) == 1
    assert_verifies(league.folder)


def test_a_restore_takes_it_from_the_site_and_keeps_an_unfinished_night(league, tmp_path):
    api.submit(league, "greedy", name="cat", check=False)
    with pytest.raises(KeyboardInterrupt):
        api.play_night(league, venue=api.Venue(jobs=1), on_progress=stop_after(1))
    api.backup(league, tmp_path / "backup.tgz")
    api.rename(league, "ann", "ace")
    referee("site", tmp_path / "site", "--league", league.folder)
    done = api.restore(tmp_path / "backup.tgz", tmp_path / "new", site=tmp_path / "site")
    assert (bool(done.unfinished), done.set_aside, done.not_entered) == (True, (), ())
    api.resume_night(restored := api.League(done.league))
    assert api.submit(restored, "random", name="ace", check=False).outcome == "updated"
    assert nights_by_bot(restored) == {"ace": 2, "bob": 2, "cat": 1}
    assert_verifies(restored.folder)


def test_a_name_that_the_site_gives_to_another_is_given_up_and_nothing_else_is(league, tmp_path):
    api.submit(league, "counter", name="ace", check=False)
    send(league, "ace", bot("of the first ace"))
    api.backup(league, tmp_path / "backup.tgz")
    api.erase(league, "ace")
    api.rename(league, "ann", "ace")
    referee("site", tmp_path / "site", "--league", league.folder)
    before = {entry.entrant.name: entry.entrant.digest for entry in api.list_entries(league)}
    api.restore(tmp_path / "backup.tgz", tmp_path / "new", site=tmp_path / "site")
    restored = api.League(tmp_path / "new")
    after = {each.entrant.name: each.entrant.digest for each in api.list_entries(restored)}
    assert (after.pop("ace (2)") not in before.values(), after) == (True, before)
    assert [api.erase(restored, name, dry_run=True).uploads for name in ("ace", "ace (2)")] == [0, 1]
    api.play_night(restored)
    assert versions_by_bot(restored) == {"ace": 1, "ace (2)": 2, "bob": 1}
    (restored.private_folder / "entrants.db").unlink()
    rebuild(restored)
    assert versions_by_bot(restored) == {"ace": 1, "ace (2)": 2, "bob": 1}


def test_an_older_registry_gives_nobody_the_upload_of_a_names_later_bearer(league):
    api.submit(league, "counter", name="ace", check=False)
    referee_json("invite", "ann", "--league", league.folder)
    older = (registry := league.private_folder / "entrants.db").read_bytes()
    api.erase(league, "ace")
    api.rename(league, "ann", "ace")
    send(league, "ace", bot("of ann"))
    registry.write_bytes(older)
    rebuild(league)
    assert [api.erase(league, name, dry_run=True).uploads for name in ("ace", "ace (2)")] == [1, 0]


def test_an_older_private_folder_gives_nobody_the_reports_of_a_names_earlier_bearer(league, tmp_path):
    send(league, "ace", "import plan_of_ace")
    referee_json("invite", "ace", "--revoke", "--league", league.folder)
    older = shutil.copytree(league.private_folder, tmp_path / "older")
    api.erase(league, "ace")
    api.rename(league, "ann", "ace")
    shutil.copytree(older, league.private_folder, dirs_exist_ok=True)
    rebuild(league)
    assert [api.erase(league, name, dry_run=True).uploads for name in ("ace", "ace (2)")] == [0, 1]


def test_erasure_tells_of_a_name_that_only_a_rename_has_published(league):
    api.rename(league, "ann", "ace")
    assert api.erase(league, "ace").public_names == ["ace", "ann"]
    api.grades(league)
    assert (nights_by_bot(league), len(records(league))) == ({"ann": 1, "bob": 1}, 1)


@pytest.mark.parametrize("name", ["ANN", "Ace"])
def test_every_command_knows_a_bot_by_any_of_its_names_in_any_case(league, tmp_path, name):
    api.rename(league, "ann", "ace")
    for words in (
        ["games", "--bot", name],
        ["report", name],
        ["bots", name],
        ["analyse", league.night_folder(), "--bot", name],
        ["export", "--bot", name, "--out", tmp_path / "ann.zip"],
        ["match", f"league:{name}", "random", "--games", "2"],
        ["ruling", "disqualify", name, "--reason", "a test"],
        ["withdraw", name],
    ):
        done = referee(*words, cwd=tmp_path)
        assert done.returncode == 0, (words, done.stderr)


def test_names_lead_to_the_last_that_their_entrant_took():
    renames = [Rename(*pair) for pair in ("ab", "bc", "xy", "ca", "ad")]
    assert latest_names(renames) == {**dict.fromkeys("abcd", "d"), "x": "y", "y": "y"}


def test_a_receipt_from_before_it_still_fits_the_next_night(league, tmp_path):
    receipt = api.submit(league, "greedy", name="ann", check=False).receipt
    api.rename(league, "ann", "ace")
    api.play_night(league)
    assert_verifies(league.folder, receipts=[receipt])
    assert_verifies(export_night(league.night_folder(), tmp_path).path, receipts=[receipt])


def test_it_does_not_hide_a_rewritten_night_from_one_who_has_kept_its_export(league, tmp_path):
    honest = api.League(shutil.copytree(league.folder, tmp_path / "honest"))
    api.play_night(honest)
    kept = export_night(honest.night_folder(), tmp_path / "kept.zip").path
    api.submit(league, "counter", name="cat", check=False)
    api.play_night(league)
    reports = []
    for each in (honest, league):
        api.rename(each, "ann", "ace")
        api.play_night(each)
        later = export_night(each.night_folder(), tmp_path / f"{each.folder.name}.zip").path
        reports.append(api.verify([kept, later]))
    assert [(each.notes, {one.finding.kind for one in each.problems}) for each in reports] == [
        ([], set()),
        ([], {"broken-chain"}),
    ]


def test_an_export_holds_no_rename_from_before_the_last_night(league, tmp_path):
    api.rename(league, "ann", "ace")
    api.play_night(league)
    api.play_night(league)
    exports = [export_night(night, tmp_path).path for night in league.night_folders()]
    assert ["Renamed: ann" in referee("verify", each).stdout for each in exports] == [False, True, False]


def test_its_record_verifies_under_any_name(league, tmp_path):
    api.rename(league, "ann", "ace")
    assert api.verify([shutil.copy(records(league)[0], tmp_path / "saved.txt")]).problems == []


def test_a_name_is_not_taken_over_with_the_reports_on_anothers_uploads(league):
    send(league, "dan", "import plan_of_dan")
    referee_json("invite", "dan", "--revoke", "--league", league.folder)
    with pytest.raises(api.InputError, match="another entrant's"):
        api.rename(league, "ann", "dan")
    api.erase(league, "dan")
    assert api.rename(league, "ann", "dan").name == "dan"


def test_another_leagues_key_signs_none(league, tmp_path):
    with league.entrants.changing() as registry:  # as a migration leaves it
        registry.rename(registry.find("ann").id, "ace")
    own = (key := league.private_folder / "signing-key.pem").read_bytes()
    shutil.copy(api.League.create(tmp_path / "other").private_folder / key.name, key)
    api.grades(league)
    assert records(league) == []
    key.write_bytes(own)
    api.grades(league)
    assert len(records(league)) == 1


def test_a_silent_rename_can_be_repeated_after_a_restore_that_took_in_a_signed_one(league, tmp_path):
    api.submit(league, "counter", name="pupil", check=False)
    api.backup(league, tmp_path / "backup.tgz")
    api.rename(league, "pupil", "ace")
    api.play_night(league)
    api.rename(league, "ace", "king")
    referee("site", tmp_path / "site", "--league", league.folder)
    done = api.restore(tmp_path / "backup.tgz", tmp_path / "new", site=tmp_path / "site")
    assert done.likely_renames == (("pupil", "king"),)
    api.rename(restored := api.League(done.league), "pupil", "king")
    assert api.grades(restored) == api.grades(league)


def restored_after_ann_took(name, league, tmp_path):
    api.backup(league, tmp_path / "backup.tgz")
    api.erase(league, name)
    api.rename(league, "ann", name)
    referee("site", tmp_path / "site", "--league", league.folder)
    return api.League(api.restore(tmp_path / "backup.tgz", tmp_path / "new", site=tmp_path / "site").league)


def test_uploads_whose_token_was_lost_stay_with_one_who_gives_up_a_name_however_long(league, tmp_path):
    send(league, name := "n" * 64, "import plan_of_the_first")
    (league.private_folder / "entrants.db").unlink()
    rebuild(league)
    restored = restored_after_ann_took(name, league, tmp_path)
    assert [api.erase(restored, each, dry_run=True).uploads for each in (name, f"{name[:58]} (2)")] == [0, 1]


def test_one_whose_former_name_the_site_gives_to_another_keeps_their_own(league, tmp_path):
    api.submit(league, "counter", name="cat", check=False)
    api.rename(league, "cat", "dog")
    restored = restored_after_ann_took("cat", league, tmp_path)
    assert versions_by_bot(restored) == {"bob": 1, "cat": 1, "dog": 1}
    (restored.private_folder / "entrants.db").unlink()
    rebuild(restored)
    assert versions_by_bot(restored) == {"bob": 1, "cat": 1, "dog": 1}
