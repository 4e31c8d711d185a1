"""Long work from the organiser's page, through stops and kills, and the backup that follows a night."""

import shutil

import pytest

from referee.api import Action, League, Ruling, erase, list_entries, make_ruling, play_night, restore, submit
from referee.league.nights.play import resume_night
from referee.league.results.queries import list_nights
from tests.classroom.course import bot, saved, zipped
from tests.command import refusal_of
from tests.league.relay import running_relay
from tests.league.staging import assert_verifies, make_league, stop_after
from tests.processes import wait_until
from tests.web.serving import served

# A new night stands still after its first game, until it or the server is stopped.
HELD = """
import time
from referee.web.server.organiser.tasks import Play, Tasks
def held(tasks, progress, show=Tasks._show_night):
    show(tasks, progress)
    while progress.games_played and isinstance(tasks._running.order, Play):
        time.sleep(0.05)
        show(tasks, progress)
Tasks._show_night = held
"""


@pytest.fixture
def longer(tmp_path):
    return make_league(tmp_path / "league", "greedy", "random", points=3)


@pytest.fixture
def quick(tmp_path):
    return make_league(tmp_path / "league", "greedy", "random", points=1)


def statuses(league):
    return [night.status for night in list_nights(league)]


def after_a_game(league, night=1):
    wait_until(lambda: any(league.nights_folder.glob(f"{night:03}-*/*/game-1.jsonl")))


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_night_goes_on_after_a_restart_and_is_played_once(longer, ending):
    with served(longer, prelude=HELD) as server:
        task = server.organise("tasks", {"kind": "play"})
        assert "under way already" in server.organise("tasks", {"kind": "play"}, 409)["error"]
        after_a_game(longer)
        assert server.task(task, ["running"])["progress"] == [0, 1]
        getattr(server.process, ending)()
        server.process.wait()
    assert statuses(longer) == ["unfinished"]
    with served(longer) as server:
        ended = server.task(task)
    assert (ended["words"], statuses(longer)) == (f"Night {ended['night']} is finished.", ["finished"])
    assert_verifies(longer.folder)


def test_a_night_that_a_command_has_finished_meanwhile_is_not_played_again(longer):
    with served(longer, prelude=HELD) as server:
        task = server.organise("tasks", {"kind": "play"})
        after_a_game(longer)
    wait_until(lambda: not longer.locks.night_is_running())
    resume_night(longer)
    with served(longer) as server:
        assert (server.task(task)["stage"], statuses(longer)) == ("done", ["finished"])


def test_a_night_that_is_stopped_stays_so_until_it_is_resumed_or_abandoned(longer):
    with served(longer, prelude=HELD) as server:
        for number, ending in enumerate(("resume", "abandon"), 1):
            task = server.organise("tasks", {"kind": "play"})
            after_a_game(longer, number)
            server.organise(f"tasks/{task['task']['id']}/stop", {})
            assert server.task(task)["stage"] == "stopped"
            night = list_nights(longer)[-1].id
            assert server.organise("status")["checklist"][0]["title"] == f"Night {night} is unfinished"
            refused = server.task(server.organise("tasks", {"kind": "play"}))
            assert "Go on with Resume, under Nights, or give it up with Abandon" in refused["words"]
            if ending == "resume":
                server.task(server.organise("tasks", {"kind": "resume"}))
            else:
                server.organise("abandon", {"night": list_nights(longer)[0].id}, 409)
                server.organise("abandon", {"night": night})
    assert statuses(longer) == ["finished", "abandoned"]


def test_an_import_waits_for_a_night_and_through_a_kill_and_then_keeps_no_file(tmp_path):
    league = make_league(tmp_path / "league")
    with league.locks.night(), served(league) as server:
        task = server.organise("tasks/import?filename=all.zip", zipped({"alphaann_1041_7_a.py": bot()}))
        wait_until(lambda: "waits for the night" in server.task(task, ["waiting"])["words"])
        server.process.kill()
    assert (list_entries(league), len(list(league.folder.rglob("all.zip")))) == ([], 1)
    with served(league) as server:
        assert server.task(task)["words"] == "1 submission: 1 entered."
    assert list(league.folder.rglob("all.zip")) == []


def test_a_house_bot_never_takes_an_entrants_place(quick):
    with served(quick) as server:
        refused = server.task(server.organise("tasks", {"kind": "house", "name": "greedy"}))
        assert refused["words"] == "An entrant is called greedy. Rename that one, under People."
        server.organise("people/rename", {"bot": "random", "new_name": "dice"})
        assert server.task(server.organise("tasks", {"kind": "house", "name": "random"}))["stage"] == "failed"
        assert server.task(server.organise("tasks", {"kind": "house", "name": "counter"}))["stage"] == "done"
    assert [entry.name for entry in list_entries(quick) if entry.current.house] == ["counter"]


def test_with_a_beacon_a_night_is_announced_and_then_played(tmp_path):
    with running_relay() as relay:
        deals = f'[deals]\nbeacon = "{relay.url}"\nnotice = "2s"\n'
        league = make_league(tmp_path / "league", "greedy", "random", points=1, settings=deals)
        with served(league) as server:
            ended = server.task(server.organise("tasks", {"kind": "play"}))
    assert (league.nights_folder / ended["night"] / "announcement.json").exists()
    assert statuses(league) == ["finished"]


def test_the_server_plays_the_games_that_a_ruling_was_stopped_in(quick):
    play_night(quick)
    with pytest.raises(KeyboardInterrupt):
        make_ruling(quick, Ruling(Action.VOID, "Swapping", "round-robin-1-1", 1), on_progress=stop_after(0))
    assert statuses(quick) == ["unfinished"]
    with served(quick) as server:
        wait_until(lambda: "The games of the ruling on night" in server.log())
    assert statuses(quick) == ["finished"]
    assert_verifies(quick.folder)


def backed_up(server, times):
    wait_until(lambda: server.log().count("The league is backed up") == times)
    return sorted(server.league.folder.with_name("league-backups").glob("*.tar.gz"))


def test_each_night_and_erasure_is_backed_up_in_one_private_file_with_no_task(quick, tmp_path):
    with served(quick) as server:
        server.task(server.organise("tasks", {"kind": "play"}))
        backed_up(server, 1)
        play_night(quick)
        backed_up(server, 2)
        erase(quick, "random")
        (file,) = backed_up(server, 3)
        assert str(file) in server.organise("status")["checklist"][-1]["detail"]
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert restore(file, tmp_path / "restored").nights == 2
    restored = League(tmp_path / "restored")
    assert [entry.name for entry in list_entries(restored)] == ["greedy"]
    assert (quick.passing_folder.exists(), restored.passing_folder.exists()) == (True, False)


def test_a_backup_that_holds_more_than_the_league_is_kept_beside_the_new_one(quick, tmp_path):
    play_night(quick)
    earlier = shutil.copytree(quick.folder, tmp_path / "earlier", symlinks=True)
    submit(quick, "counter", check=False)
    play_night(quick)
    with served(quick) as server:
        (first,) = backed_up(server, 1)
    content = first.read_bytes()
    quick.folder.rename(tmp_path / "lost")
    with served(League(earlier.rename(quick.folder))) as server:
        assert len(backed_up(server, 1)) == 2
        assert server.organise("status")["checklist"][0]["title"] == "An earlier backup was kept"
    assert first.read_bytes() == content


def test_a_backup_that_fails_is_on_the_checklist_and_one_inside_the_league_is_refused(quick, tmp_path):
    play_night(quick)
    with served(quick, "--backups", saved(tmp_path, "a-file", "")) as server:
        wait_until(lambda: "The league is not backed up" in server.log())
        assert server.organise("status")["checklist"][0]["title"] == "The league is not backed up"
    assert "would be lost" in refusal_of("serve", "--backups", quick.folder / "b", "--league", quick.folder)
