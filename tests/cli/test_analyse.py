"""From a lost game to the move that lost it, and back to the table."""

import os
import shutil

import pytest

from referee.api import analyse, positions
from referee.cli.analyse import analyses_text
from referee.durak import Move
from referee.records.endings import solve_ending
from referee.sdk.practice import play_games
from referee.web.viewer import storyboard
from tests.command import CHECKOUT, referee, referee_json
from tests.durak.test_solving import plain_search
from tests.records.forging import file_of
from tests.samples.strategies import strategy_of


@pytest.fixture(scope="module")
def flawed():
    """A game whose last mistake is small enough for plain search, and that mistake."""
    for replay, _ in play_games(strategy_of("greedy"), strategy_of("counter"), 30):
        for mistake in solve_ending(replay, 20_000).mistakes[-1:]:
            if sum(map(len, positions(replay)[mistake.move - 1].hands)) <= 6:
                return replay, mistake
    pytest.fail("none of these games has such a mistake")


@pytest.fixture
def folder(flawed, tmp_path):
    (tmp_path / "match/batch-1").mkdir(parents=True)
    (tmp_path / "match/batch-1/game-1.jsonl").write_bytes(file_of(flawed[0], key=None))
    return tmp_path


def test_a_mistake_turns_a_win_into_a_loss_and_the_better_move_keeps_it(flawed):
    replay, mistake = flawed
    before, after = positions(replay)[mistake.move - 1 : mistake.move + 1]
    win = -1 if mistake.seat else 1
    kept = before.play(Move.parse(mistake.better))
    assert (plain_search(before), plain_search(after), plain_search(kept)) == (win, -win, win)


def test_a_copy_counts_once_and_a_folders_name_need_not_be_utf_8(folder):
    copy = shutil.copytree(folder / "match", folder / os.fsdecode(b"caf\xe9"))
    assert len(list(analyse(folder))) == 1
    (game,) = referee_json("analyse", copy.name, cwd=folder)["games"]
    assert game["replay"] == "caf\\udce9/batch-1/game-1.jsonl"


def test_the_command_marks_it_for_the_bot_that_made_it_and_for_no_other(flawed, folder):
    replay, mistake = flawed
    name, other = replay.header.names[mistake.seat], replay.header.names[1 - mistake.seat]
    (game,) = referee_json("analyse", "match", "--bot", name.upper(), cwd=folder)["games"]
    assert (game["replay"], game["solved"]) == ("match/batch-1/game-1.jsonl", True)
    assert game["mistakes"][-1] == vars(mistake)
    assert (
        vars(mistake)
        not in referee_json("analyse", "match", "--bot", other, cwd=folder)["games"][0]["mistakes"]
    )
    said = referee("analyse", "match", cwd=folder).stdout
    assert f"Move {mistake.move}: {name} played {mistake.played}, which turns a win into a loss." in said
    assert f"referee play search --from match/batch-1/game-1.jsonl --move {mistake.move}" in said


def test_an_ending_that_is_too_large_is_not_guessed(flawed):
    whole, part = solve_ending(flawed[0]), solve_ending(flawed[0], effort=3)
    assert whole.solved_from == whole.ending_from < part.solved_from
    assert part.mistakes == [mistake for mistake in whole.mistakes if mistake.move >= part.solved_from]


@pytest.mark.parametrize(
    ("effort", "advice"), [(1, " Try --effort 10."), (10, " Try --effort 20."), (20, "")]
)
def test_only_more_effort_than_was_spent_is_advised(folder, effort, advice):
    lines = analyses_text(list(analyse(folder, effort=3)), effort)
    assert any(line.endswith(f"the ending is too large.{advice}") for line in lines)


def test_the_viewer_marks_it_and_says_what_it_has_not_solved(flawed):
    replay, mistake = flawed
    board = storyboard(replay, effort=20_000)
    assert [mark.words for mark in board.steps[mistake.move].marks] == [
        f"turns a win into a loss: {mistake.better} wins"
    ]
    assert board.unsolved == ""
    assert storyboard(replay, effort=3).unsolved.startswith("The ending is not solved before move")


def test_a_larger_table_is_not_solved():
    said = referee("analyse", "tests/records/samples/games/stalemate.jsonl", cwd=CHECKOUT).stdout
    assert said.startswith("Not solved: 1 game with more than two players")


def test_a_game_that_a_ruling_made_void_is_analysed_only_when_it_is_named():
    night = CHECKOUT / "tests/records/samples/league/nights/001-2026-12-25"
    void = night / "round-robin-1-1/game-1-attempt-2.jsonl"  # by ruling-1.json
    analysed = {game.replay for game in analyse(void.parent, effort=1)}
    by_the_host = void.with_name("game-1.jsonl")
    assert analysed == set(void.parent.glob("*.jsonl")) - {void, by_the_host}
    assert [game.replay for game in analyse(void, effort=1)] == [void]


@pytest.mark.parametrize(
    ("words", "status", "why"),
    [
        (["match", "--bot", "frist"], 2, 'Did you mean "first"?'),
        (["nowhere"], 2, "There is no file or folder nowhere."),
        (["2nd-match"], 2, "There is no file or folder 2nd-match."),
        (["match/1"], 2, "There is no file or folder match/1."),
        (["edited.jsonl"], 1, "edited.jsonl: edited:"),
    ],
)
def test_a_wrong_call_gets_one_message(flawed, folder, words, status, why):
    (folder / "edited.jsonl").write_bytes(file_of(flawed[0], key=None).replace(b'"first"', b'"third"'))
    done = referee("analyse", *words, cwd=folder)
    assert (done.returncode, why in done.stderr) == (status, True), done.stderr


def test_play_takes_over_at_that_move(flawed, folder):
    replay, mistake = flawed
    hand = positions(replay)[mistake.move - 1].hands[mistake.seat]
    words = "play", "greedy", "--from", "match/batch-1/game-1.jsonl", "--move"
    done = referee(*words, mistake.move, input=f"{mistake.better}\nq\n", cwd=folder)
    held = next(line for line in done.stdout.splitlines() if "You hold" in line).split()[2:]
    assert (set(held), "not allowed" in done.stdout) == ({card.symbol for card in hand}, False)
    assert "there is no move 999" in referee(*words, 999, cwd=folder).stderr
    assert "its own rules" not in done.stderr
    assert "its own rules" in referee(*words, 1, "--set", "transfer=true", cwd=folder).stderr
