import re

import pytest

from referee.cli.play import read_move
from referee.durak import IllegalMoveError, Move, Rules
from referee.sdk import position, request_for
from tests.command import referee
from tests.faults.staging import write_unruly_bot

DEFENCE = request_for(position("6D", "7C TC 6S", trump_card="AS", table="9C"))


@pytest.mark.parametrize("answer", ["2", "tc", "10c", "10♣", "10 c", "defend tc"])
def test_a_card_may_be_typed_in_many_ways(answer):
    assert read_move(answer, DEFENCE) == Move.parse("defend TC")


@pytest.mark.parametrize(
    ("answer", "why"), [("7c", "7C does not beat 9C"), ("as", "does not hold AS"), ("s", "or take")]
)
def test_an_illegal_move_is_explained_by_the_rules(answer, why):
    with pytest.raises(IllegalMoveError, match=why):
        read_move(answer, DEFENCE)


@pytest.mark.parametrize("answer", ["", "0", "4", "-1", "²", "5c", "attack"])
def test_anything_else_gets_help(answer):
    with pytest.raises(ValueError, match="Type a move's number"):
        read_move(answer, DEFENCE)


@pytest.mark.parametrize(
    ("answer", "move"),
    [("9d", "transfer 9D"), ("9s", "defend 9S"), ("transfer 9s", "transfer 9S"), ("p9♠", "transfer 9S")],
)
def test_a_card_alone_defends_if_it_can_and_otherwise_transfers(answer, move):
    state = position("6D 7D", "9D 9S", trump_card="AS", table="9C", rules=Rules(transfer=True))
    assert read_move(answer, request_for(state)) == Move.parse(move)
    with pytest.raises(IllegalMoveError, match="9D does not beat 9C"):
        read_move("defend 9d", request_for(state))


def test_a_person_plays_several_bots(tmp_path):
    done = referee("play", "greedy", "greedy", "--seed", "a", input="1\n" * 100, cwd=tmp_path)
    assert done.stdout.startswith("You play greedy and greedy (2).")
    assert all(words in done.stdout for words in ("greedy (2) defends with", "; opened", "The places: 1st"))
    assert re.search(r"You \d+, greedy \d+, greedy \(2\) \d+.\n$", done.stdout)


def test_a_person_plays_whole_games_until_the_input_ends(tmp_path):
    typed = "nonsense\n" + "x" * 5000 + "\n" + "1\r\n" * 120
    done = referee("play", "greedy", "--seed", "a", input=typed, cwd=tmp_path)
    assert done.returncode == 0
    assert done.stdout.count("is not a move") == 2
    assert all(words in done.stdout for words in ("greedy attacks with", "You draw", "Stock empty", "Game 2"))
    won, lost = (
        done.stdout.count(words) for words in ("You win: greedy is the durak.", "you are the durak.")
    )
    assert won + lost >= 1
    assert done.stdout.endswith(f"You {won}, greedy {lost}.\n")


def test_a_bots_forfeit_is_explained_and_the_person_may_decline_another_game(tmp_path):
    write_unruly_bot(tmp_path / "bot", "play exit_with 3")
    done = referee("play", "bot", "--seed", "a", input="n\ny\n", cwd=tmp_path)
    assert re.search(r"unruly forfeits game 1: .* status 3\. See: referee check bot", done.stdout)
    assert done.stdout.endswith("Another game? [Y/n] \nYou 1, unruly 0.\n")


def test_a_bot_that_does_not_start_ends_the_command(tmp_path):
    write_unruly_bot(tmp_path / "bot", "launch exit_with 3")
    done = referee("play", "bot", cwd=tmp_path)
    assert done.returncode == 1
    assert "See: referee check bot" in done.stderr


def test_too_many_bots_are_told_the_size_of_the_largest_table(tmp_path):
    assert "at most 4 bots, and here are 5" in referee("play", *["greedy"] * 5, cwd=tmp_path).stderr
