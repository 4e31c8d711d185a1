"""A site, a backup and a copy of the folder: none loses what only it has, or plays on a known secret."""

import json
import os
import shlex
import shutil
import stat
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from referee import api
from referee.api import InputError, League, backup, erase, record_loss, rename, restore, retire_secret
from referee.league.entrants.uploads import Inbox
from referee.league.results.index import open_results
from referee.records.seal import as_written
from referee.web.site.writing import MARK, write_site
from tests.command import CHECKOUT, referee, referee_json
from tests.league.copying import stand_in
from tests.league.relay import running_relay
from tests.league.staging import assert_verifies, make_league, send, stop_after
from tests.organiser import invite, rebuild
from tests.records.staging import InProcess, enter, league_of, play, rule

SERIES = "round-robin-1-1"
REPLAY = f"{SERIES}/game-1.jsonl"
RELEASE = CHECKOUT / "tests/release"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """One night of ann and bob, who is now rob, with a dispute. Dan is on the roster."""
    folder = tmp_path_factory.mktemp("copies")
    league = league_of(folder, ("ann", "bob"))
    play(league)
    api.file_dispute(league, "ann", f"{league.night_folder().name}/{SERIES}/game-1", 0, "Look again.")
    rename(league, "bob", "rob")
    (folder / "class.csv").write_text("name,bot\nDan Doe,dan\nAnn Roe,ann\n")
    referee_json("roster", folder / "class.csv", "--league", league.folder)
    return league.folder


@pytest.fixture
def league(original, tmp_path):
    return stand_in(original, tmp_path / "league")


@pytest.fixture
def site(tmp_path):
    return tmp_path / "public"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "b.tar.gz"


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def signed_in(folder):
    paths = (*folder.rglob("game-*.jsonl"), *folder.rglob("*.json"))
    return {data for path in paths if b'"signed":true' in (data := as_written(path.read_bytes()))}


def refusal(source, site):
    before = files_in(site)
    with pytest.raises(InputError) as refused:
        write_site(open_results(source), site)
    assert files_in(site) == before
    return str(refused.value)


def follow(advice):
    steps = [shlex.split(line) for line in advice.splitlines() if line.startswith("    ")]
    assert steps
    for program, *words in steps:
        done = referee(*words) if program == "referee" else subprocess.run([program, *words], check=False)
        assert done.returncode == 0, done.stderr


def stop_a_night(league, games=2):
    with pytest.raises(KeyboardInterrupt):
        play(league, "series.points=3", on_progress=stop_after(games))
    return league.night_folder()


def test_a_lost_league_comes_back_whole_from_its_backup_and_its_site(tmp_path, site, file):
    folder = make_league(tmp_path / "league", "greedy", "random", points=1).folder

    def run(*words):
        return referee_json(*words, "--league", folder)

    run("night")
    run("backup", file)
    run("ruling", "disqualify", "random", "--reason", "copied")
    run("night")
    run("site", site)
    standings, published = run("standings"), signed_in(site)
    shutil.rmtree(folder)

    assert "--site" in referee("restore", file, tmp_path / "hasty").stdout
    refused = referee("site", site, "--league", tmp_path / "hasty")
    assert (refused.returncode, "2 signed records" in refused.stderr, signed_in(site)) == (2, True, published)
    assert referee_json("restore", file, folder, "--site", site)["nights"] == 2
    assert referee("verify", folder).returncode == 0
    assert run("standings") == standings
    run("night")
    run("site", site)
    run("backup", file)
    assert signed_in(site) > published
    assert referee("verify", site, folder).returncode == 0


@pytest.mark.parametrize("since", ["nothing", "an entry", "a night", "half a night", "a ruling"])
def test_the_steps_that_site_gives_take_its_records_in_whatever_came_since(league, site, file, since):
    if since == "nothing":
        site = league.folder / "www/public"
    backup(league, file)
    rule(league, "void", series=SERIES, game=1)
    play(league)
    write_site(league, site)
    published, nights = signed_in(site), api.season_table(league).nights
    shutil.move(site, file.with_name("kept"))
    shutil.rmtree(league.folder)
    restore(file, league.folder)
    shutil.copytree(file.with_name("kept"), site)
    receipts = [enter(league, "cat")] if since == "an entry" else []
    if since == "a ruling":
        rule(league, "void", series=SERIES, game=1)
    elif "night" in since:
        (play if since == "a night" else stop_a_night)(league)
    own = signed_in(league.folder)

    follow(refusal(league.folder, site))
    assert signed_in(league.folder) >= own | published
    assert api.season_table(league).nights == nights
    play(league, "series.points=1")
    write_site(league, site)
    assert signed_in(site / "nights") > published
    assert_verifies(league.folder, site, receipts=receipts)


def test_a_notice_that_only_the_site_has_is_kept(league, site, tmp_path):
    copy = stand_in(league.folder, tmp_path / "copy")
    retire_secret(league, "seen")
    write_site(league, site)
    retire_secret(copy, "seen here too")
    follow(refusal(copy.folder, site))
    write_site(copy, site)
    assert_verifies(copy.folder, site)


def test_a_copy_announces_a_new_secret_and_can_still_take_in_the_announcement_of_the_old(
    league, site, tmp_path
):
    copy = League(shutil.copytree(league.folder, tmp_path / "copy"))
    with running_relay() as relay:
        made = [
            api.announce(one, one.settings([f"beacon={relay.url}/"]), venue=InProcess())
            for one in (league, copy)
        ]
    assert made[0].commitment != made[1].commitment
    write_site(league, site)
    follow(refusal(copy.folder, site))
    assert copy.open_announcement() == league.open_announcement()
    api.abandon_night(copy)  # which reveals the secret
    write_site(copy, site)
    assert_verifies(copy.folder, site)


def test_the_games_of_an_unfinished_night_are_kept_and_taken_in(league, site, file, tmp_path):
    copy = stand_in(league.folder, tmp_path / "copy")
    night = stop_a_night(league, 1)
    backup(league, file)
    with pytest.raises(KeyboardInterrupt):
        api.resume_night(league, venue=InProcess(), on_progress=stop_after(1))
    rebuild(league)  # the last game was saved, and not yet indexed
    write_site(league, site)
    assert f"move {site / 'nights' / night.name} out" in refusal(copy.folder, site)
    assert restore(file, tmp_path / "new", site=site).from_site == 1
    api.resume_night(League(tmp_path / "new"), venue=InProcess())
    write_site(League(tmp_path / "new"), site)
    assert_verifies(site)
    shutil.move(site / "nights" / night.name, tmp_path)
    assert "signed record" in refusal(copy.folder, site)


@pytest.mark.parametrize("lost", ["night.json", "ruling-1.json", REPLAY, "unfinished"])
def test_a_recorded_loss_is_published_and_backed_up_and_the_site_keeps_its_copies(league, site, file, lost):
    rule(league, "void", series=SERIES, game=2)
    path = stop_a_night(league) / REPLAY if lost == "unfinished" else league.night_folder() / lost
    write_site(league, site)
    first = backup(league, file).path.read_bytes()
    published = signed_in(site)
    path.unlink()
    with pytest.raises(InputError, match="is not replaced"):
        backup(league, file)
    record_loss(league, "a bad disk", change_results=True)
    if lost == "ruling-1.json":
        rule(league, "void", series=SERIES, game=2)
    if lost == "unfinished":
        api.resume_night(league, venue=InProcess())
    backup(league, file)
    write_site(league, site)
    assert signed_in(site) > published
    assert len(list(site.glob("set-aside/*/*/*.zip"))) == (lost != "unfinished")
    assert_verifies(site)
    for name, content in (("late", file.read_bytes()), ("early", first)):
        file.write_bytes(content)
        restored = restore(file, file.with_name(name), site=site)
        assert restored.damage is None
        assert api.season_table(League(restored.league)) == api.season_table(league)
        write_site(League(restored.league), site)
        assert_verifies(restored.league, site)
        shutil.rmtree(site)
        write_site(league, site)


@pytest.fixture(scope="module")
def matches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("matches")
    for name in ("one", "two"):
        referee_json("match", "greedy", "random", "-n", "2", "--set", "move_time=30s", "--out", folder / name)
    return folder / "one", folder / "two"


@pytest.mark.parametrize("mark", ["sound", "format 1", "damaged", "missing"])
def test_a_site_is_written_only_by_its_own_league_or_match(league, matches, tmp_path, mark):
    sources = [league.folder, League.create(tmp_path / "empty").folder, *matches]
    for number, owner in enumerate(sources[:3]):
        write_site(open_results(owner), site := tmp_path / str(number))
        if mark == "missing":
            (site / MARK).unlink()
        elif mark != "sound":
            old = json.loads((site / MARK).read_text()) | {"format": 1}
            (site / MARK).write_text("{" if mark == "damaged" else json.dumps(old))
        for other in sources:
            assert other == owner or "Name another folder" in refusal(other, site)
        write_site(open_results(owner), site)


def test_sites_and_backups_that_are_written_at_once_are_whole(league, site, file, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda act: act[0](League(league.folder), act[1]), [(write_site, site), (backup, file)] * 2
            )
        )
    assert restore(file, tmp_path / "new", site=site).damage is None
    assert not [*site.rglob("*.draft"), *tmp_path.glob(".*")]


@pytest.mark.parametrize("write", [write_site, backup])
def test_of_two_leagues_that_write_to_one_new_place_at_once_only_one_does(league, tmp_path, write):
    with ThreadPoolExecutor(2) as pool:
        tries = [
            pool.submit(write, one, tmp_path / "out") for one in (league, League.create(tmp_path / "other"))
        ]
    (refused,) = filter(None, (one.exception() for one in tries))
    assert "another league" in str(refused)


def test_a_site_is_for_all_to_read_and_a_restored_league_for_its_owner(league, site, file, tmp_path):
    before = os.umask(0o022)
    try:
        backup(league, file)
        rule(league, "disqualify", bot="ann")
        write_site(league, site)
        restore(file, new := tmp_path / "new", site=site)
    finally:
        os.umask(before)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (site, *site.rglob("*"))} == {0o644, 0o755}
    own = (*new.iterdir(), *new.glob("nights/*/**/*"), *new.glob("bots/*/**/*"))
    assert [path for path in own if path.stat().st_mode & 0o077] == []


def empty(path):
    path.chmod(0o600)
    path.write_bytes(b"")


@pytest.mark.parametrize("harm", [os.unlink, empty])
@pytest.mark.parametrize(
    ("lost", "restore_tells"),
    [
        (f"nights/*/{REPLAY}", True),
        ("nights/*/night.json", True),
        ("receipts/0001-*", True),
        ("bots/*/files/*.py", True),
        ("nights/*/*/game-1.seat-0.log", False),
        ("private/entrants.db", True),
        ("nights/rename-*.json", True),
        ("private/disputes/1.json", False),
        ("private/uploads/*/bot/*", False),
        ("private/uploads/*/upload.json", False),
        ("private/next.secret", False),
    ],
)
def test_a_backup_never_gives_way_to_a_lesser_one(league, file, tmp_path, lost, restore_tells, harm):
    send(league, "eve", "print()")
    good, path = backup(league, file).path.read_bytes(), next(league.folder.glob(lost))
    content = path.read_bytes()
    harm(path)
    with pytest.raises(InputError, match=r"(?s)is not replaced.*(missing|damaged|not there|empty).*new file"):
        backup(league, file)
    assert file.read_bytes() == good
    lesser = backup(league, tmp_path / "as-it-is.tar.gz").path
    if restore_tells:
        assert restore(lesser, tmp_path / "new").damage
    path.write_bytes(content)
    backup(league, lesser)


@pytest.mark.parametrize(
    ("lost", "harm"),
    [("private/index-logins", os.unlink), ("private/index-logins", empty), ("league.toml", empty)],
)
def test_a_backup_keeps_the_only_copy_of_the_settings_and_the_logins(league, file, lost, harm):
    (league.private_folder / "index-logins").write_text("https://name:word@index.example/simple\n")
    backup(league, file)
    (league.folder / lost).write_text("# edited\n")
    backup(league, file)
    harm(league.folder / lost)
    with pytest.raises(InputError, match="is missing or empty"):
        backup(league, file)


@pytest.mark.parametrize("step", [play, lambda it: enter(it, "cat"), lambda it: invite(it, "cat")])
@pytest.mark.parametrize("part", ["databases", "."])
def test_a_league_or_a_database_that_has_gone_backwards_replaces_no_backup(
    league, file, tmp_path, step, part
):
    older = stand_in(league.folder, tmp_path / "older")
    step(league)
    backup(league, file)
    for name in ("league.db", "private/entrants.db") if part == "databases" else ():
        shutil.copy(older.folder / name, league.folder / name)
    with pytest.raises(InputError, match="is not replaced"):
        backup(older if part == "." else league, file)


def test_what_is_removed_on_purpose_holds_up_no_backup_or_site_and_leaves_both(league, site, file):
    enter(league, "zelda")
    upload = send(league, "eve", "print()")
    send(league, "zelda", "print()")
    backup(league, file)
    write_site(league, site)
    inbox = Inbox(league)
    inbox.finish(inbox.find(upload.id), upload)
    for who in ("zelda", "Dan Doe", "rob"):
        erase(league, who)
    enter(league, "cat")  # whose version has the number that was zelda's
    backup(league, file)
    write_site(league, site)
    with tarfile.open(file) as tar:
        left = b"".join([*(tar.extractfile(one).read() for one in tar), *files_in(site).values()])
    assert [word for word in (b"zelda", b"Dan Doe", b"bob is thinking", b"Ann Roe") if word in left] == [
        b"Ann Roe"
    ]
    erase(league, "cat")
    next(league.receipts.folder.glob("0001-*")).unlink()
    with pytest.raises(InputError, match=r"receipts/0001-\w+\.json is missing\.\nPut"):
        backup(league, file)


def test_the_backup_of_another_league_or_one_that_cannot_be_read_is_not_replaced(league, file, tmp_path):
    shutil.copyfile(RELEASE / "format-2/backup.tar.gz", file)
    for other in (league, League.create(tmp_path / "empty")):
        with pytest.raises(InputError, match="backup of another league"):
            backup(other, file)
    assert restore(file, tmp_path / "own").damage is None
    backup(own := League(tmp_path / "own"), shutil.copy(file, tmp_path / "again.tar.gz"))
    own.receipts.files()[0].unlink()
    with pytest.raises(InputError, match=r"receipts/0001.* is missing"):
        backup(own, file)
    os.truncate(file, file.stat().st_size - 100)
    with pytest.raises(InputError, match="not known, so it is not replaced"):
        backup(own, file)


def test_a_rebuild_loses_no_result_and_holds_up_no_backup(league, file):
    backup(league, file)
    table = api.season_table(league)
    league.database_file.unlink()
    rebuild(league)
    assert api.season_table(league) == table
    backup(league, file)


def test_restore_mends_a_replay_from_the_site_and_tells_of_one_that_neither_has(league, site, file, tmp_path):
    write_site(league, site)
    night = league.night_folder()
    for folder, name in ((night, "game-1"), (night, "game-2"), (site / "nights" / night.name, "game-2")):
        empty(folder / SERIES / f"{name}.jsonl")
    backup(league, file)
    damage = referee_json("restore", file, tmp_path / "new", "--site", site, status=1)["damage"]
    assert ("game-1" in damage, "game-2" in damage) == (False, True)


def test_restore_tells_of_a_roster_that_is_gone(league, tmp_path):
    for name, word in (("kept", None), ("gone", "The roster of")):
        if word:
            (league.private_folder / "entrants.db").unlink()
            rebuild(league)
        damage = restore(backup(league, tmp_path / f"{name}.tgz").path, tmp_path / name).damage
        assert word in damage if word else damage is None


def test_a_copy_retires_its_secret_before_it_plays_and_says_so_once(tmp_path):
    league = make_league(tmp_path / "league", "greedy", "random", points=1)
    subprocess.run(["cp", "-a", league.folder, tmp_path / "copy"], check=True)
    copy, promised = League(tmp_path / "copy"), league.next_commitment()
    moved = League(league.folder.rename(tmp_path / "moved"))
    assert api.play_night(moved, venue=InProcess()).plan.commitment == promised
    said = referee("night", "--league", copy.folder).stderr
    assert sum("retires that secret" in line for line in said.splitlines()) == 1
    assert json.loads((copy.night_folder() / "night.json").read_text())["plan"]["commitment"] != promised
    play(copy)
    assert len(list(copy.nights_folder.glob("retirement-*"))) == 1
    assert_verifies(copy.folder, receipts=copy.receipts.files())


def test_a_copy_finishes_its_night_and_then_plays_on_another_secret(league, tmp_path):
    stop_a_night(league)
    copy = League(shutil.copytree(league.folder, tmp_path / "copy"))
    api.resume_night(copy, venue=InProcess())
    assert api.play_night(copy, venue=InProcess()).plan.commitment != league.next_commitment()
    assert_verifies(copy.folder)


def test_a_secret_that_nothing_vouches_for_is_retired_and_kept(league):
    (league.private_folder / "next.identity").unlink()
    promised = league.next_commitment()
    assert api.play_night(league, venue=InProcess()).plan.commitment != promised
    assert league.vault.holds(promised)
