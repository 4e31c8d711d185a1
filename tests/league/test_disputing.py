import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from referee.api import (
    GameFilter,
    InputError,
    League,
    abandon_night,
    answer_dispute,
    backup,
    dispute_evidence,
    erase,
    file_dispute,
    find_games,
    list_disputes,
    record_loss,
    rename,
    rerun_dispute,
    restore,
    resume_night,
)
from referee.league.disputes import cases
from referee.league.disputes.cases import reminder
from referee.records.lines import Fault
from referee.scoring.series import Reason
from referee.table.player import BotFaultError
from tests.command import CHECKOUT, referee, referee_json
from tests.league.staging import assert_verifies, stop_after
from tests.organiser import rebuild
from tests.records.staging import InProcess, Scripted, league_of, play, rule
from tests.web.serving import served

WORDS = "It plays well at home."


def ann_crashes():
    return {"ann": Scripted({2: BotFaultError(Fault(Reason.CRASH, exit_status=3))})}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    league = league_of(tmp_path_factory.mktemp("disputed"), ("ann", "bob", "cat", "dan"))
    play(league, "points=1", seed="1", players=ann_crashes())
    return league


@pytest.fixture
def league(played, tmp_path):
    return League(shutil.copytree(played.folder, tmp_path / "league"))


def address(game):
    return f"{game.night}/{game.series}/{game.replay.stem}"


def games_of(league, bot, **wanted):
    return find_games(league, GameFilter(bot=bot, night=league.night_folder().name, **wanted))


def dispute_forfeit(league, text=WORDS):
    game = games_of(league, "ann", reason="crash")[0]
    return game, file_dispute(league, "ann", address(game), game.disputed_move, text).dispute


def statuses(league):
    return [dispute.status for dispute in list_disputes(league)]


def test_the_command_lists_weighs_and_answers_and_the_entrants_words_stay_text(league):
    def run(*words):
        return referee("disputes", *words, cwd=league.folder.parent)

    game, _ = dispute_forfeit(league, "Look:\x1b[2J\r\nThe night FAILS")
    assert r"Look:\x1b[2J The night FAILS" in run().stdout
    shown = run("1").stdout
    assert "  | Look:\\x1b[2J\n  | The night FAILS\n" in shown
    assert "The game verifies.\nThe night verifies.\n" in shown
    assert "exited with status 3" in shown
    assert f"--move {game.disputed_move}\n" in shown
    for words, message in (
        (["2"], "no dispute 2"),
        (["1", "refuse"], "--reason"),
        (["1", "award", "nobody", "--reason", "x"], "did not play"),
    ):
        failed = run(*words)
        assert (failed.returncode, message in failed.stderr) == (2, True)
    assert "is awarded to ann" in run("1", "award", "--reason", "Agreed").stdout
    assert "No dispute is open" in run().stdout
    (listed,) = referee_json("disputes", "--all", "--league", league.folder)["disputes"]
    assert (listed["status"], listed["reason"], listed["ruling"]["bot"]) == ("ruled", "Agreed", "ann")
    assert_verifies(league.folder)


def test_a_plain_ruling_answers_the_disputes_of_its_game_but_none_that_come_after_it(league):
    game, dispute = dispute_forfeit(league)
    (other,) = dispute.opponents
    elsewhere = next(each for each in games_of(league, "ann") if each.series != game.series)
    file_dispute(league, "ann", address(elsewhere), 0, WORDS)
    ruled = referee(
        "ruling", "award", game.replay, "--winner", "ann", "--reason", "x", "--league", league.folder
    )
    assert "Still open: 1 dispute." in ruled.stderr
    file_dispute(league, other, address(game), 1, "But I won.")
    assert statuses(league) == ["ruled", "open", "open"]
    assert [each.number for each in list_disputes(league, other)] == [3]
    with pytest.raises(InputError, match="needs no answer"):
        answer_dispute(league, 1, "refuse", "Too late")
    rule(league, "disqualify", bot=other)
    assert statuses(league) == ["ruled", "open", "ruled"]
    with pytest.raises(cases.NotDisputableError, match="disqualification"):
        file_dispute(league, other, address(game), 2, "Unfair")


def test_the_evidence_and_a_rerun_tell_of_a_ruling(league):
    game, _ = dispute_forfeit(league)
    answer_dispute(league, 1, "award", "Agreed")
    ruled = f"Overruled: Game 1 of {game.series} is awarded to ann. Agreed"
    assert dispute_evidence(league, 1).verdict[-1] == ruled
    said = referee("rerun", game.replay, "--bot", "greedy", "--seat", "ann").stdout
    assert said.endswith(f"{ruled}\nA rerun changes no result.\n")


def test_a_stop_just_after_the_ruling_is_signed_leaves_the_dispute_answered(league, monkeypatch):
    game, _ = dispute_forfeit(league)
    monkeypatch.setattr("referee.league.nights.play.index_ruling", lambda *_: sys.exit(137))
    with pytest.raises(SystemExit):
        answer_dispute(league, 1, "void", "The host was swapping", venue=InProcess())
    monkeypatch.undo()
    (waiting,) = list_disputes(league)
    assert (waiting.status, waiting.played_again) == ("ruled", None)
    assert "is to be played again" in waiting.summary
    resume_night(league, venue=InProcess())
    assert list_disputes(league)[0].played_again == f"{address(game)}-attempt-2"
    with pytest.raises(cases.NotDisputableError, match="is void"):
        file_dispute(league, "ann", address(game), 1, "Once more")
    assert file_dispute(league, "ann", f"{address(game)}-attempt-2", 1, "Once more").dispute.status == "open"


def test_disputes_outlive_the_database_come_back_from_a_backup_and_follow_a_rename(league, tmp_path):
    game, _ = dispute_forfeit(league)
    answer_dispute(league, 1, "refuse", "See its log")
    before = list_disputes(league)
    backup(league, tmp_path / "backup.tar.gz")
    league.database_file.unlink()
    rebuild(league)
    assert list_disputes(league) == before
    assert list_disputes(League(restore(tmp_path / "backup.tar.gz", tmp_path / "new").league)) == before
    rename(league, "ann", "Anna")
    assert file_dispute(league, "anna", address(game), 1, "And this?").dispute.bot == "Anna"
    assert [each.number for each in list_disputes(league, "Anna")] == [1, 2]
    assert answer_dispute(league, 2, "award", "Agreed", "ANNA").ruling.bot == "ann"
    assert list_disputes(league)[1].summary.endswith("awarded to Anna.")


def test_erasing_a_person_takes_what_they_wrote_and_were_told(league):
    game, dispute = dispute_forfeit(league)
    answer_dispute(league, 1, "refuse", "See its log")
    file_dispute(league, dispute.opponents[0], address(game), 1, "Somebody else's")
    assert erase(league, "ann").disputes == 1
    held = b"".join(path.read_bytes() for path in league.folder.rglob("*") if path.is_file())
    assert [words in held for words in (WORDS.encode(), b"See its log", b"else's")] == [False, False, True]
    assert statuses(league) == ["lapsed", "open"]
    erase(league, dispute.opponents[0])
    with pytest.raises(InputError, match="Every bot in question has been erased"):
        rerun_dispute(league, 2)


def test_many_taps_at_once_file_one_dispute(league):
    game = address(games_of(league, "ann")[0])
    with ThreadPoolExecutor(4) as pool:
        filed = list(pool.map(lambda _: file_dispute(league, "ann", game, 1, WORDS), range(4)))
    assert sorted((each.dispute.number, each.is_new) for each in filed) == [(1, False)] * 3 + [(1, True)]
    with pytest.raises(cases.NotDisputableError, match="dispute 1 about this game is still open"):
        file_dispute(league, "ann", game, 1, "Other words")


def test_an_entrant_is_held_to_a_rate_and_to_a_number_for_each_night(league, monkeypatch):
    game = games_of(league, "ann")[0]

    def file_and_refuse(count):
        for _ in range(count):
            filed = file_dispute(league, "ann", address(game), 1, f"Try {len(list_disputes(league))}")
            answer_dispute(league, filed.dispute.number, "refuse", "No")

    file_and_refuse(cases.MOST_IN_A_ROW)
    with pytest.raises(cases.TooSoonError, match="5 disputes in 10 minutes"):
        file_and_refuse(1)
    monkeypatch.setattr(cases, "WITHIN_SECONDS", 0)
    file_and_refuse(cases.MOST_ABOUT_A_NIGHT - cases.MOST_IN_A_ROW)
    with pytest.raises(cases.NotDisputableError, match="10 disputes about one night"):
        file_and_refuse(1)
    assert file_dispute(
        league, next(bot for bot in game.bots if bot != "ann"), address(game), 1, WORDS
    ).is_new


def test_a_dispute_waits_for_its_night_and_lapses_if_that_is_abandoned(league):
    with pytest.raises(KeyboardInterrupt):
        play(league, "points=1", practice=True, on_progress=stop_after(1))
    rebuild(league)
    (game,) = find_games(league, GameFilter(night="2"))
    summary = file_dispute(league, game.bots[0], address(game), 1, WORDS).dispute.summary
    assert "until the night is over" in summary
    assert "for practice" in summary
    evidence = dispute_evidence(league, 1)
    assert (evidence.game.ok, evidence.night.ok) == (True, None)
    with pytest.raises(InputError, match="is unfinished"):
        answer_dispute(league, 1, "void", "Why")
    with league.locks.night(), pytest.raises(InputError, match="being timed"):
        rerun_dispute(league, 1)
    assert reminder(league).startswith("Still open: 1 dispute.")
    abandon_night(league)
    assert (statuses(league), reminder(league)) == (["lapsed"], None)
    with pytest.raises(cases.NotDisputableError, match="abandoned"):
        file_dispute(league, game.bots[1], address(game), 1, WORDS)


def test_at_a_larger_table_a_third_bots_disqualification_answers_only_if_it_is_the_answer(league):
    play(league, "players=4", "preset=perevodnoy", "points=1", seed="1", players=ann_crashes())
    game, dispute = dispute_forfeit(league)
    assert sorted(dispute.opponents) == ["bob", "cat", "dan"]
    file_dispute(league, "bob", address(game), game.disputed_move, "That crash cost me the game.")
    evidence = dispute_evidence(league, 2)
    assert {row.bot for row in evidence.times} <= {"ann", "bob"}
    assert evidence.logs[0].text.startswith("bob")
    answer_dispute(league, 2, "disqualify", "Why", "dan", venue=InProcess())
    assert statuses(league) == ["open", "ruled"]
    assert answer_dispute(league, 1, "award", "Agreed", venue=InProcess()).status == "ruled"
    assert_verifies(league.folder)


def test_a_teams_dispute_shows_both_its_seats(league):
    play(league, "teams=true", "preset=podkidnoy", "points=1", "format=knockout", seed="1")
    game = games_of(league, "ann")[0]
    file_dispute(league, "ann", address(game), 0, WORDS)
    side = game.bots.index("ann")
    assert [log.bot for log in dispute_evidence(league, 1).logs] == [f"ann (seat {side + n})" for n in (0, 2)]


def test_damage_shows_in_the_evidence_and_holds_up_no_other_dispute(league, caplog):
    game, _ = dispute_forfeit(league)
    game.replay.write_bytes(game.replay.read_bytes().replace(b'"exit_status":3', b'"exit_status":4'))
    evidence = dispute_evidence(league, 1)
    assert (evidence.game.ok, evidence.night.ok, evidence.verdict) == (False, False, ())
    (league.private_folder / "disputes/2.json").write_text("{")
    other = next(each for each in games_of(league, "ann") if each.series != game.series)
    assert file_dispute(league, "ann", address(other), 1, WORDS).dispute.number == 3
    assert "2.json is damaged" in caplog.text
    (league.night_folder() / "night.json").unlink()
    record_loss(league, "The disk failed", change_results=True)
    assert statuses(league) == ["lapsed", "lapsed"]
    assert not dispute_evidence(league, 1).game.ok


def test_a_released_dispute_and_organisers_token_open(tmp_path):
    league = League(shutil.copytree(CHECKOUT / "tests/release/league-1", tmp_path / "league"))
    shutil.copytree(CHECKOUT / "tests/release/format-2/disputes", league.private_folder, dirs_exist_ok=True)
    (dispute,) = list_disputes(league, "crasher")
    assert (dispute.text, dispute.reason) == ("It does not crash at home.", "Its log shows the error.")
    with served(league) as server:
        answers = [
            server.ask("api/v1/organiser/disputes", token) for token in ("organiser_sample", "organiser_0")
        ]
    assert [answer.status for answer in answers] == [200, 401]
