import random
import re
import statistics
import sys
import time

import pytest

from referee.api import InputError, play_match, read_replay
from referee.cli.output import StatusLine
from referee.records.lines import Fault
from referee.scoring.match import MatchScore, shares_by_deal
from referee.scoring.series import GameResult, Reason
from referee.scoring.statistics import mean_of
from referee.table.player import BotFaultError
from tests.command import referee, referee_json, refusal_of
from tests.league.staging import assert_verifies
from tests.records.staging import InProcess, Scripted
from tests.runner.test_match import AMPLE, write_lines_bot


@pytest.fixture(autouse=True)
def _with_three_bots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines_bot(tmp_path / "first.py")
    write_lines_bot(tmp_path / "quitter.py", "exit(3)")
    write_lines_bot(tmp_path / "last.py", "print(json.loads(line)['legal_moves'][-1], flush=True); continue")


def test_each_opponent_gets_the_match_that_it_would_have_had_alone_and_every_reader_agrees(tmp_path):
    words = ("-n", 10, "--seed", "all", *AMPLE)
    played = referee_json("match", "first.py", "--against", "greedy", "first.py", *words, "--out", "out")
    assert played["bots"] == ["first", "greedy", "first (2)"]
    against_greedy, against_itself = played["matches"]
    alone = referee_json("match", "first.py", "greedy", *words)
    assert against_greedy | {"games": None, "format": 1, "reading": played["reading"]} == alone | {
        "games": None
    }
    assert against_itself["pairs"] == [0, 0, 5, 0, 0]
    paths = [[tmp_path / game["replay"] for game in match["games"]] for match in played["matches"]]
    decks = [[read_replay(path).header.deck for path in own] for own in paths]
    assert (decks[0], len(set(decks[0]))) == (decks[1], 5)

    won = [0.5 if game["winner"] is None else game["winner"] == "first" for game in alone["games"]]
    shares = [(one + mirror + 1) / 4 for one, mirror in zip(won[::2], won[1::2], strict=True)]
    assert (played["deals"], played["overall"]["value"]) == (5, pytest.approx(statistics.mean(shares)))
    assert played["overall"]["error"] == pytest.approx(2.776 * statistics.stdev(shares) / 5**0.5, rel=0.01)

    assert_verifies(*(tmp_path / "out").glob("[!.]*"))
    rivals = referee_json("report", "first", "--league", "out")["opponents"]
    scores = {match["bots"][1]: match["score"] for match in played["matches"]}
    assert {row["opponent"]: [row["games_won"], row["games_lost"]] for row in rivals} == scores
    assert len(referee_json("games", "--league", "out")["games"]) == 20
    assert referee_json("dataset", "out", "--out", "games.parquet")["games"] == 20
    assert len(referee_json("analyse", "out", "--bot", "greedy")["games"]) == 10
    assert referee_json("site", "site", "--league", "out")["games"] == 20
    shown = re.findall(r"<bdi>([^<]*)</bdi> <b>(\d+)</b>", (tmp_path / "site/index.html").read_text())
    assert shown == [
        (name, str(wins))
        for match in played["matches"]
        for name, wins in zip(match["bots"], match["score"], strict=True)
    ]


def test_the_text_has_a_row_for_each_and_the_gate_needs_a_lead_over_each():
    words = ("match", "first.py", "-n", 20, "--gate", *AMPLE, "--against=last.py")
    done = referee(*words, "first.py")
    assert re.search(r"\nlast +20–0 +0 +100.0% +\+1200 +0–0 +first\n", done.stdout)
    assert re.search(r"\nfirst \(2\) .* 50.0% +\+0 +0–0 +cannot tell\n", done.stdout)
    assert "Overall win rate: 75.0%, on the 10 deals" in done.stdout
    assert (done.returncode, referee(*words).returncode) == (1, 0)


def test_it_is_played_in_teams_and_a_forfeit_is_explained():
    done = referee(
        "match", "first.py", "--against", "last.py", "quitter.py", "-n", 2, "--set", "teams=true", *AMPLE
    )
    assert re.search(r"\nquitter +2–0 .* 0–2 ", done.stdout)
    assert re.search(r"quitter \(seat [13]\) forfeits game 1", done.stdout)


def test_an_opponent_that_does_not_start_ends_only_its_own_match():
    absent = Scripted({0: BotFaultError(Fault(Reason.NO_START, exit_status=3))})
    venue = InProcess(players={"last": absent})
    played = play_match("first.py", against=["last.py", "quitter.py"], games=30, venue=venue)
    assert [len(match.score.games) for match in played.matches] == [1, 30]
    assert (played.deals, played.overall) == (0, None)


def test_the_overall_interval_holds_the_truth_though_one_deals_luck_bears_on_every_opponent():
    chance, held = random.Random(1), 0
    for _ in range(400):
        scores = [MatchScore(40) for _ in range(5)]
        for deal in range(20):
            luck = chance.choice((0.2, 1.0))
            for score in scores:
                for side, number in enumerate((2 * deal + 1, 2 * deal + 2)):
                    winner = side if chance.random() < luck else 1 - side
                    score.record(GameResult(number, 1, 0, winner, Reason.PLAYED_OUT))
        overall = mean_of(shares_by_deal(scores).items())
        held += abs(overall.value - 0.6) <= overall.error
    assert 370 <= held <= 392


def test_a_status_that_takes_long_to_work_out_is_not_asked_for_after_each_game(monkeypatch, capsys):
    seconds = [0.0]
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: sum(seconds))
        patch.setattr(sys.stderr, "isatty", lambda: True)
        line = StatusLine()
        for _ in range(1000):
            seconds.append(0.01)
            line.update(lambda: seconds.append(0.2) or "status")
    assert capsys.readouterr().err.count("status") == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Write `match BOT OPPONENT...`"),
        ("first.py", "Write `match BOT OPPONENT...`"),
        ("first.py last.py --against random", "`match BOT --against OPPONENT...`"),
        ("--against last.py random first.py", "`match BOT --against OPPONENT...`"),
        ("first.py --against last.py --sprt", "Name just two, without --against"),
        ("first.py --against last.py random --set players=3", "at tables of two"),
        ("first.py --against last.py random -n 500001", "not 1,000,002"),
        ("first.py --against" + " random" * 101, "from 1 to 100 bots"),
    ],
    ids=lambda text: text[:40],
)
def test_a_wrong_call_gets_one_message(words, message):
    assert message in refusal_of("match", *words.split())


@pytest.mark.parametrize(("bots", "against"), [(1, ()), (2, ["random"]), (1, "random")])
def test_a_program_gives_either_a_table_or_a_list_of_opponents(bots, against):
    with pytest.raises(InputError, match="Name one bot"):
        play_match(*["greedy"] * bots, against=against)
