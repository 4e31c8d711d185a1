import os
import re
import shutil
import sqlite3
from pathlib import Path

import pytest

from referee import api
from referee.api import InputError, League, abandon_night, record_loss, resume_night, retire_secret, verify
from referee.league import database
from referee.league.nights import chain
from referee.league.nights.plan import begin
from referee.web.site.writing import write_site
from tests.command import referee, referee_json, refusal_of
from tests.league.copying import stand_in
from tests.league.staging import assert_verifies, index_of, stop_after
from tests.organiser import export_night, rebuild
from tests.records.staging import InProcess, enter, league_of, play, rule

SERIES = "round-robin-1-1"
REPLAY = f"{SERIES}/game-1.jsonl"
# Root may write anywhere, unless it gives that up and asks about the rights that it has left.
AS_ANYONE = """
import functools, os
if os.getuid() == 0:
    from referee.sandbox.linux.libc import drop_capabilities
    drop_capabilities()
    os.access = functools.partial(os.access, effective_ids=True)
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Its chain: night 1, a void game, its sequel, a disqualification, and night 2."""
    league = league_of(tmp_path_factory.mktemp("damage"), ("ann", "bob"))
    play(league)
    rule(league, "void", series=SERIES, game=2)
    rule(league, "disqualify", bot="bob")
    play(league, "series.points=1")
    return league.folder


@pytest.fixture
def league(original, tmp_path):
    return stand_in(original, tmp_path / "league")


@pytest.fixture
def first(league):
    return league.night_folder("1")


def truncate(path):
    path.write_bytes(path.read_bytes()[:200])


def inflate(path):
    os.truncate(path, 200_000_000)


def forget(league):
    """As in a league from before it remembered its records."""
    (league.private_folder / "chain.memory").unlink()


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stop_a_night(league, games):
    with pytest.raises(KeyboardInterrupt):
        play(league, "series.points=3", on_progress=stop_after(games))
    return league.night_folder()


def test_a_damaged_record_stops_every_command_before_it_acts(league, first, tmp_path):
    truncate(first / "night.json")
    before, index = files_in(league.nights_folder), index_of(league)
    advice = r"(?s)night\.json.*cut-off.*backup.*referee record-loss"
    for act in (play, resume_night, abandon_night):
        with pytest.raises(InputError, match=advice):
            act(league)
    for words in (["rebuild"], ["site", tmp_path / "site"], ["night", "--dry-run"]):
        assert re.search(advice, refusal_of(*words, "--league", league.folder))
    assert (files_in(league.nights_folder), index_of(league)) == (before, index)
    assert not (tmp_path / "site").exists()


@pytest.mark.parametrize("witness", ["memory", "database", "chain"])
def test_a_deleted_disqualification_is_missed_by_any_one_witness(league, first, witness):
    (first / "ruling-2.json").unlink()
    if witness != "chain":
        shutil.rmtree(league.night_folder("2"))  # so that the chain shows no gap
    if witness != "memory":
        forget(league)
    if witness != "database":
        league.database_file.unlink()
    missed = "record 4 is" if witness == "chain" else "ruling-2.json"
    assert missed in refusal_of("rebuild", "--league", league.folder)


@pytest.mark.parametrize("remembered", [True, False])
@pytest.mark.parametrize("harm", [truncate, os.unlink])
@pytest.mark.parametrize(
    ("name", "rulings"),
    [("night.json", None), ("ruling-1.json", 0), ("ruling-1-games.json", 1), ("ruling-2.json", 1)],
)
def test_a_league_goes_on_openly_without_any_record(league, first, name, rulings, harm, remembered):
    harm(first / name)
    if not remembered:
        forget(league)
    with pytest.raises(InputError, match="--change-results"):
        record_loss(league, "a bad disk")
    record_loss(league, "a bad disk", change_results=True)
    assert referee_json("record-loss", "--dry-run", "--league", league.folder)["files"] == []
    if name == "ruling-1-games.json":
        resume_night(league, venue=InProcess())
    if rulings is None:
        assert api.season_table(league).nights == [league.night_folder("2").name]
        assert any(league.set_aside_folder.glob(f"*/{first.name}/{REPLAY}"))
    else:
        assert len(api.night_table(league, "1").rulings) == rulings
        rule(league, "disqualify", "1", bot="bob")
    assert play(league, "series.points=1").name.startswith("003")
    report = verify([league.folder])
    assert report.ok, report.problems
    assert {notice.reason for notice in report.notices.values()} == {"a bad disk"}


def test_a_lost_last_night_keeps_its_number_and_its_place_in_the_chain(league):
    shutil.rmtree(league.night_folder("2"))
    record_loss(league, "deleted", change_results=True)
    assert play(league, "series.points=1").name.startswith("003")
    assert_verifies(league.folder)


@pytest.mark.parametrize("harm", [truncate, os.unlink, inflate])
def test_a_lost_replay_changes_no_result_and_ends_nothing(league, first, harm, tmp_path):
    standings, games = api.season_table(league).standings, api.find_games(league, api.GameFilter())
    harm(first / REPLAY)
    league.database_file.unlink()
    (problem,) = rebuild(league)["damaged_replays"]
    assert REPLAY in problem
    assert api.season_table(league).standings == standings
    assert [(one.replay, one.winner) for one in api.find_games(league, api.GameFilter())] == [
        (one.replay, one.winner) for one in games
    ]
    assert write_site(league, tmp_path / "site").damaged_replays == [problem]
    assert re.search(r"(?s)game-1\.jsonl.*record-loss", refusal_of("export", first, "--out", tmp_path))
    assert not verify([league.folder]).ok

    record_loss(league, "a bad disk")
    assert write_site(league, tmp_path / "site").damaged_replays == []
    published = tmp_path / "site/nights" / first.name
    assert "The replay is lost" in (published / SERIES / "index.html").read_text()
    assert "a bad disk" in (published / "index.html").read_text()
    for path in (first, published, export_night(first, tmp_path).path):
        report = verify([path])
        assert (report.problems, report.nights[0].lost, report.nights[0].whole) == ([], 1, False)
    (first / SERIES / "game-2.jsonl").unlink()
    assert [problem.finding.kind for problem in verify([first]).problems] == ["missing"]


def test_the_site_keeps_its_copy_of_a_replay_that_the_league_has_lost(league, first, tmp_path):
    write_site(league, tmp_path / "site")
    good = (first / REPLAY).read_bytes()
    truncate(first / REPLAY)
    write_site(league, tmp_path / "site")
    assert (tmp_path / "site/nights" / first.name / REPLAY).read_bytes() == good


def test_the_commands_tell_of_a_loss(league, first):
    (first / REPLAY).unlink()
    where = ("--league", league.folder)
    assert referee_json("record-loss", "--dry-run", *where, status=1)["files"][0]["kind"] == "missing"
    assert "No result changes" in referee("record-loss", "--reason", "gone\nVerified.", *where).stdout
    said = referee("verify", league.folder).stdout
    assert f"{REPLAY}. The organiser's reason: gone\\nVerified." in said
    assert "but for 1 LOST replay" in said
    assert said.endswith("NOT a whole night.\n")


def test_games_of_an_unfinished_night_are_played_again_only_openly(league):
    folder = stop_a_night(league, 2)
    assert verify([league.folder]).ok
    (folder / REPLAY).unlink()
    with pytest.raises(InputError, match=r"(?s)game-2\.jsonl.*record-loss"):
        resume_night(league, venue=InProcess())
    record_loss(league, "deleted", change_results=True)
    resume_night(league, venue=InProcess())
    assert_verifies(league.folder)


@pytest.mark.parametrize("lost", ["plan", "secret", "folder"])
def test_an_unfinished_night_that_cannot_be_closed_is_given_up(league, lost):
    commitment = league.next_commitment()
    folder = stop_a_night(league, 1)
    if lost == "folder":
        shutil.rmtree(folder)
    else:
        truncate(folder / "plan.json") if lost == "plan" else os.unlink(
            league.private_folder / f"{commitment}.secret"
        )
    with pytest.raises(InputError, match=r"(?s)plan\.json.*record-loss"):
        abandon_night(league)
    record_loss(league, "gone", change_results=True)
    play(league, "series.points=1")
    assert_verifies(league.folder)


def test_a_plan_goes_only_once_the_record_holds_it(league):
    plan = stop_a_night(league, 1) / "plan.json"
    content = plan.read_bytes()
    rule(league, "disqualify", "2", bot="bob")
    assert plan.read_bytes() == content
    abandon_night(league)
    assert not plan.exists()
    plan.write_bytes(content)  # as a stop just after the record leaves it
    retire_secret(league, "any command that writes")
    assert not plan.exists()
    assert_verifies(league.folder)


def test_a_night_reads_no_earlier_record_again(league, monkeypatch):
    play(league, "series.points=1")
    read, read_record = [], chain.read_record
    monkeypatch.setattr(chain, "read_record", lambda path, kind: read.append(path) or read_record(path, kind))
    play(league, "series.points=1")
    assert read == []
    forget(league)
    play(league, "series.points=1")
    assert len(read) == 7


def test_a_disk_that_was_rolled_back_plays_on_no_secret_that_its_own_nights_publish(league, tmp_path):
    receipt = enter(league, "cat")
    backup = stand_in(league.folder, tmp_path / "backup")
    published = play(league, "series.points=1")
    write_site(league, tmp_path / "site")
    assert "1 signed record that this league lacks" in refusal_of(
        "site", tmp_path / "site", "--league", backup.folder
    )

    shutil.copytree(tmp_path / "site/nights" / published.name, backup.nights_folder / published.name)
    with pytest.raises(InputError, match=r"already published with night 003.*retire-secret"):
        play(backup)
    answer = referee_json("retire-secret", "--reason", "put back", "--league", backup.folder)
    assert len(answer["retired"]) == 2
    assert api.play_night(backup, venue=InProcess()).plan.commitment == answer["commitment"]
    assert_verifies(backup.folder, published, receipts=[receipt])
    write_site(backup, tmp_path / "site")
    assert "put back" in (tmp_path / "site/league.html").read_text()
    assert_verifies(tmp_path / "site/nights")


def test_a_loss_is_set_aside_beside_what_lies_there_already(league, first):
    truncate(first / REPLAY)
    earlier = league.set_aside_folder / "6" / first.name / REPLAY  # the notice will be record 6
    earlier.parent.mkdir(parents=True)
    earlier.write_text("from a notice that is itself lost")
    record_loss(league, "a bad disk")
    assert (first / "loss-6.json").exists()
    assert sorted(map(len, files_in(league.set_aside_folder).values())) == [33, 200]


def test_a_receipt_outlives_the_secret_that_it_promised(tmp_path):
    league = league_of(tmp_path, ("ann",))
    receipt = enter(league, "bob")
    (league.private_folder / "next.secret").unlink()
    for act in (play, lambda it: enter(it, "cat")):  # a receipt would promise another secret
        with pytest.raises(InputError, match=r"next.secret is missing.*retire-secret"):
            act(league)
    league.vault.replace_next()
    with pytest.raises(InputError, match=r"not the secret that was promised.*retire-secret"):
        play(league)
    retire_secret(league, "lost")
    retire_secret(league, "shown on the projector")
    night = play(league, "series.points=1")
    for path in (league.folder, night, export_night(night, tmp_path).path):
        report = verify([path], receipts=[receipt])
        assert (report.problems, len(report.notices)) == ([], 2)
    (league.nights_folder / "retirement-2.json").unlink()
    assert not verify([league.folder]).ok


@pytest.mark.parametrize("practice", [False, True])
def test_a_night_ends_though_the_next_secret_is_lost_meanwhile(tmp_path, practice):
    league = league_of(tmp_path, ("ann", "bob"))
    begin(league, league.settings(["series.points=1"]), None, practice)
    receipt = enter(league, "cat")
    (league.private_folder / "next.secret").write_text("")
    api.resume_night(league, venue=InProcess())
    play(league, "series.points=1")
    assert "was lost" in (league.nights_folder / "retirement-2.json").read_text()
    assert_verifies(league.folder, receipts=[receipt])


@pytest.mark.parametrize("replaced", [False, True])
def test_without_its_key_a_league_enters_nobody_and_init_makes_no_other(league, tmp_path, replaced):
    key = league.private_folder / "signing-key.pem"
    key.unlink()
    League.create(league.folder)
    assert not key.exists()
    if replaced:
        shutil.copy(League.create(tmp_path / "other").private_folder / key.name, key)
    for act in (play, lambda it: enter(it, "cat")):
        with pytest.raises(InputError, match="back from a backup"):
            act(league)
    assert len(api.list_entries(league)) == 2


def test_an_emptied_or_older_registry_is_not_taken_for_the_truth(league):
    older = (registry := league.private_folder / "entrants.db").read_bytes()
    enter(league, "cat")
    for content, message in ((b"", "missing or empty"), (older, "an older copy")):
        registry.write_bytes(content)
        with pytest.raises(InputError, match=f"{message}.*referee rebuild"):
            enter(league, "dan")
        assert rebuild(league)["from_receipts"]
        assert len(api.list_entries(league)) == 3
    assert not rebuild(league)["from_receipts"]
    registry.unlink()
    assert "Repeat any later `referee roster`" in referee("rebuild", "--league", league.folder).stderr


def test_a_registry_that_is_put_back_together_with_its_database_is_still_noticed(league):
    older = {
        path: path.read_bytes() for path in (league.database_file, league.private_folder / "entrants.db")
    }
    enter(league, "cat")
    for path, content in older.items():
        path.write_bytes(content)
    with pytest.raises(InputError, match=r"older than the receipts.*referee rebuild"):
        enter(league, "dan")
    assert (rebuild(league)["from_receipts"], len(api.list_entries(league))) == (True, 3)


@pytest.mark.parametrize("lost", ["league.db", "private/entrants.db"])
def test_a_withdrawal_outlives_the_loss_of_either_database(tmp_path, lost):
    league = league_of(tmp_path)
    api.withdraw(league, "cat")
    api.rename(league, "cat", "Cat")
    play(league, "points=1")
    (league.folder / lost).unlink()
    rebuild(league)
    assert [one.entrant.name.lower() for one in api.list_entries(league) if one.withdrawn] == ["cat"]


def test_a_withdrawal_outlives_the_database_until_the_bot_is_entered_again(tmp_path):
    league = league_of(tmp_path)
    for name in ("ann", "bob", "cat"):
        api.withdraw(league, name)
    api.rename(league, "ann", "anna")
    enter(league, "bob")
    enter(league, "cat", version=2)
    league.database_file.unlink()
    rebuild(league)
    assert {one.entrant.name: one.withdrawn for one in api.list_entries(league)} == {
        "anna": True,
        "bob": False,
        "cat": False,
    }


@pytest.mark.parametrize("place", ["assets", "nights/{night}", "bots/elsewhere"])
def test_the_site_writes_through_no_link(league, first, tmp_path, place):
    write_site(league, tmp_path / "site")
    (outside := tmp_path / "outside").mkdir()
    (outside / "thesis.txt").write_text("mine")
    link = tmp_path / "site" / place.format(night=first.name)
    shutil.rmtree(link, ignore_errors=True)
    link.symlink_to(outside)
    assert "is a link" in refusal_of("site", tmp_path / "site", "--league", league.folder)
    assert os.listdir(outside) == ["thesis.txt"]


@pytest.mark.parametrize(
    "place",
    [
        "nights",
        "private",
        "receipts",
        "bots",
        "league.db",
        "private/night.lock",
        "nights/{night}",
        "nights/{night}/" + SERIES,
    ],
)
def test_a_league_is_read_through_a_link_and_never_written(league, tmp_path, place):
    link = league.folder / place.format(night=stop_a_night(league, 1).name)
    (outside := tmp_path / "outside").mkdir()
    link.symlink_to(link.rename(outside / link.name))
    before = files_in(outside)
    with pytest.raises(InputError, match="is a link"):
        resume_night(league, venue=InProcess())
    assert len(api.list_entries(league)) == 2
    assert files_in(outside) == before


def test_a_read_only_league_can_be_read_and_published(league, tmp_path):
    # The cache has links to the host's Python, which is not the test's to change.
    paths = [path for path in (league.folder, *league.folder.rglob("*")) if not path.is_symlink()]
    for path in paths:
        path.chmod(path.stat().st_mode & ~0o222)
    try:
        for words in (["standings"], ["bots"], ["site", tmp_path / "site"]):
            done = referee(*words, "--league", league.folder, prelude=AS_ANYONE)
            assert done.returncode == 0, done.stderr
        assert "is read-only" in referee("night", "--league", league.folder, prelude=AS_ANYONE).stderr
    finally:
        for path in paths:
            path.chmod(path.stat().st_mode | 0o200)


def test_on_a_network_file_system_the_database_does_without_wal(league, monkeypatch):
    mounts = "31 1 8:1 / / rw - ext4 /dev/sda1 rw\n77 31 0:52 / /home rw shared:3 - nfs4 files:/home rw\n"
    assert [database.is_networked(os.makedev(*one), mounts) for one in ((8, 1), (0, 52))] == [False, True]
    monkeypatch.setattr(database, "allows_wal", lambda folder: False)
    play(league, "series.points=1")
    db = sqlite3.connect(league.database_file)
    assert db.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    db.close()


def test_a_public_path_may_be_a_string(league, first):
    assert api.read_replay(str(first / REPLAY)).header.game == 1
    assert api.night_table(League(str(league.folder)), str(first)).night.id == first.name


def test_the_stored_notices_of_format_2_verify():
    report = verify([Path(__file__).parents[2] / "release/format-2/notices"])
    assert (report.problems, report.nights[0].lost) == ([], 1)
    assert sorted(notice.reason for notice in report.notices.values()) == [
        "put back from a copy",
        "the disk failed",
    ]
