import json

import pytest

from referee.api import HostError, Venue
from referee.base.limits import MIB, Limits
from referee.base.units import SECOND
from referee.bots.player import ProcessPlayer
from referee.durak import Beats, Rules
from referee.records.formats import decode, encode_line
from referee.records.lines import Conditions
from referee.runner import check as check_games
from referee.runner.check import StandIn, check_path, trials
from referee.runner.check_report import CheckReport
from referee.sdk.practice import Clock
from referee.table.game import play_game
from tests.command import CHECKOUT
from tests.durak.games import EVERY_SETTING, under
from tests.faults.staging import AMPLE, write_unruly_bot
from tests.table.players import Scripted

POSITIONS = ["first lead", "nothing beats", "a hand of 20 or more", "no stock", "a single legal move"]


def check(path, clock=AMPLE, **conditions):
    return check_path(path, Conditions(clock=clock, **conditions), Venue())[1]


def sdk_bot(folder, statement):
    path = folder / "bot.py"
    path.write_text(
        "from referee.sdk import Move, serve\n"
        f"def choose(request):\n    {statement}\n    return request.legal_moves[0]\nserve(choose)\n"
    )
    return path


@under(EVERY_SETTING)
def test_every_chosen_position_that_the_rules_allow_is_put_to_the_bot_once(rules):
    asked = {}
    for trial in trials(Conditions(rules)):
        if trial.is_whole_game:
            break
        bot, players = Scripted(), [StandIn(), StandIn()]
        players[trial.seat] = StandIn(bot, trial.is_asked)
        play_game(trial.game, players)
        (asked[trial.name],) = bot.requests
    expected = [name for name in POSITIONS if name != "nothing beats" or rules.beats is not Beats.ANY_CARD]
    assert list(asked) == expected + ["piling on"] * (rules.pile_on and rules.attack_limit != 1)
    assert len(asked["a hand of 20 or more"].view.hand) >= 20
    assert asked["no stock"].view.stock_size == 0
    assert len(asked["a single legal move"].legal_moves) == 1


def test_at_a_larger_table_the_evidence_is_the_request_that_the_bot_failed(tmp_path):
    bot = sdk_bot(tmp_path, "assert request.legal_moves[-1].kind != 'transfer' or len(request.view.hand) > 9")
    report = check(bot, rules=Rules.preset("perevodnoy", players=5))
    assert (report.steps[-1].name, report.passed) == ("a chance to transfer", False)
    assert "transfer" in report.failure.situation["legal moves"]
    assert f"move {json.loads(report.failure.request)['moveNumber']} " in report.problem


@pytest.mark.parametrize("name", ["random", "greedy", "counter", "bare", "search"])
def test_a_sample_passes_and_its_use_is_measured(name, monkeypatch):
    monkeypatch.setattr(check_games, "WHOLE_GAMES", 1)
    report = check(CHECKOUT / "sample_bots" / name, rules=Rules(ending="draw", pile_on=True))
    assert (report.passed, report.problem, report.failure, report.warnings) == (True, None, None, ())
    assert [step.name for step in report.steps] == ["start", *POSITIONS, "piling on", "game 1"]
    assert min(report.start_us, report.slowest_move_us) > 0
    assert report.peak_memory > 5 * MIB
    assert report.sandbox


def test_a_slow_bot_is_relieved_in_its_first_game(tmp_path, monkeypatch):
    monkeypatch.setattr(check_games, "SECONDS_TO_BEGIN_GAMES", 0)
    monkeypatch.setattr(check_games, "SECONDS_TO_END_GAMES", 0.3)
    report = check(write_unruly_bot(tmp_path / "bot", "play sleep 0.05"))
    assert report.passed
    assert report.steps[-1].name == "game 1"
    assert report.steps[-1].detail.endswith("and then the check's time was up")


def test_an_illegal_move_is_shown_with_its_request(tmp_path):
    report = check(sdk_bot(tmp_path, "if len(request.view.hand) >= 20: return Move.parse('stop')"))
    assert [step.passed for step in report.steps] == [True, True, True, False]
    assert report.problem.startswith("a hand of 20 or more: move ")
    assert "stop, is illegal: the defender must" in report.problem
    failure = report.failure
    assert (report.passed, failure.reason, failure.reply) == (False, "illegal-move", "stop")
    assert len(json.loads(failure.request)["hand"]) == len(failure.situation["hand"].split()) >= 20
    assert decode(encode_line(report), CheckReport) == report


def test_an_exception_is_shown_with_its_traceback_and_no_path_of_the_host(tmp_path):
    report = check(sdk_bot(tmp_path, "print('x' * 9000); [m for m in request.legal_moves if m.card][0]"))
    output = report.failure.output
    assert (report.steps[-1].name, report.failure.reason) == ("nothing beats", "bad-reply")
    assert 'File "bot.py", line 3, in choose' in output
    assert "referee-bots-" not in output
    assert output.startswith("…xxx")
    assert len(output) < 5000


def test_the_lines_bot_of_the_manual_passes_and_without_its_flush_is_told_why_not(tmp_path):
    page = (CHECKOUT / "docs/reference/protocol.md").read_text()
    source = page.partition("```python\n")[2].partition("```")[0]
    (tmp_path / "bot.py").write_text(source)
    assert check(tmp_path / "bot.py").passed

    buffered = source.replace("[0], flush=True", "[0]").replace(
        "for line", "sys.stdout = open(1, 'w')\nfor line"
    )
    (tmp_path / "bot.py").write_text(buffered)
    failure = check(tmp_path / "bot.py", Clock(SECOND // 5, 0, AMPLE.start_time_us)).failure
    assert "flush standard output" in failure.cause
    assert failure.cause not in failure.output
    assert failure.request.startswith('{"legal_moves":["attack ')


def test_a_bot_that_does_not_start_gets_the_likely_cause_in_one_line(tmp_path):
    (tmp_path / "bot.py").write_text("import no_such_package\n")
    report = check(tmp_path / "bot.py")
    assert [(step.name, step.passed) for step in report.steps] == [("start", False)]
    assert 'It imports "no_such_package", which is not installed' in report.problem
    assert "\n" not in report.problem
    assert (report.start_us, report.failure.request) == (None, None)


@pytest.mark.parametrize(
    ("script", "conditions", "step", "reason"),
    [
        ("play sleep", {"clock": Clock(SECOND // 5, 0, AMPLE.start_time_us)}, "first lead", "timeout"),
        ("play-8 die_of SIGSEGV", {}, "game 1", "crash"),
        ("play send_garbage", {}, "first lead", "bad-reply"),
        ("greet allocate 150", {"limits": Limits(memory=100 * MIB)}, "start", "no-start"),
    ],
)
def test_a_fault_fails_the_step_in_which_it_comes(script, conditions, step, reason, tmp_path):
    report = check(write_unruly_bot(tmp_path / "bot", script), **conditions)
    assert (report.passed, report.steps[-1].name, report.failure.reason) == (False, step, reason)


def test_a_bot_that_draws_on_its_bank_or_dies_between_games_passes_with_warnings(tmp_path, monkeypatch):
    monkeypatch.setattr(check_games, "WHOLE_GAMES", 1)
    bot = write_unruly_bot(tmp_path / "bot", "play-1 compute 0.06", "game-over exit_with 0")
    report = check(bot, Clock(SECOND // 20, 60 * SECOND, AMPLE.start_time_us))
    assert report.passed
    slow, restarted = report.warnings
    assert "took more than 50 ms, and drew on the bank" in slow
    assert "GameOver" in restarted


def test_the_hosts_fault_is_no_verdict_on_the_bot(monkeypatch):
    def fail(*_):
        raise HostError("The sandbox failed.")

    monkeypatch.setattr(ProcessPlayer, "start", fail)
    with pytest.raises(HostError, match="through no fault of the bot: The sandbox failed"):
        check(CHECKOUT / "sample_bots/greedy")
