import pytest

from referee.api import HostError
from referee.base.units import SECOND
from referee.durak import STOP, Rules
from referee.records.lines import Fault, Overrun
from referee.runner.rerun import Response, compare
from referee.scoring.clock import Timing
from referee.scoring.series import Reason
from referee.sdk.practice import IN_PROCESS
from referee.table.job import play_job
from referee.table.player import BotFaultError
from tests.records.staging import Scripted, played
from tests.table.players import table_job

LATE = Timing(7 * SECOND, 0)
ABSENT = {0: BotFaultError(Fault(Reason.CRASH, exit_status=1))}


def differences(replay, player, seat=0):
    steps = list(compare(replay, seat, player))
    assert not any(step.differs for step in steps[:-1])
    return [(step.number, str(step.old), str(step.new)) for step in steps if step.differs]


@pytest.mark.parametrize("seat", [0, 1])
def test_a_bot_gets_the_very_requests_that_it_got_whatever_time_it_takes_now(seat):
    before = [Scripted({2: Timing(3 * SECOND, 0)}), Scripted({1: Timing(2 * SECOND, 0)})]
    game, again = played(*before), Scripted()
    assert differences(game, again, seat) == []
    assert again.requests == before[seat].requests


def test_it_stops_at_the_first_move_that_differs():
    game, again = played(), Scripted({1: STOP})
    assert differences(game, again) == [(1, str(game.moves[0].played), "stop (illegal-move)")]
    assert len(again.requests) == 1


def test_a_mended_bot_differs_at_the_move_that_was_forfeited():
    game = played(Scripted({2: LATE}))
    sent = str(game.result.faults[0].sent)
    *_, last = compare(game, 0, Scripted())
    assert (last.number, last.differs) == (3, True)
    assert (last.old, last.new) == (Response(sent, Reason.TIMEOUT, 7 * SECOND), Response(sent, None, 400))
    assert differences(game, Scripted(), seat=1) == []


def test_a_timeout_is_the_same_whether_or_not_the_late_answer_was_seen():
    silent = BotFaultError(Fault(Reason.TIMEOUT, overrun=Overrun.of(LATE, 6 * SECOND)))
    assert differences(played(Scripted({2: LATE})), Scripted({2: silent})) == []


def test_a_bot_has_the_bank_that_it_had_then():
    game = played(Scripted({1: Timing(5 * SECOND, 0)}))
    assert differences(game, Scripted({2: Timing(2 * SECOND, 0)})) == []
    [(number, _, new)] = differences(game, Scripted({2: Timing(2 * SECOND + 1, 0)}))
    assert (number, new.endswith("(timeout)")) == (3, True)


def test_the_start_is_compared_too():
    assert differences(played(), Scripted(ABSENT)) == [(0, "ready", "no-start")]
    assert differences(played(Scripted(ABSENT)), Scripted()) == [(0, "no-start", "ready")]
    assert differences(played(Scripted(ABSENT)), Scripted(ABSENT)) == []


def test_a_void_game_is_compared_as_far_as_it_went_and_the_hosts_fault_is_no_difference():
    assert differences(played(Scripted({3: HostError("gone")})), Scripted()) == []
    with pytest.raises(HostError):
        differences(played(), Scripted({3: HostError("gone")}))


@pytest.mark.parametrize("script", [ABSENT, {3: LATE}])
def test_a_forfeiter_is_not_asked_for_the_moves_that_the_referee_made_for_it(script):
    before, again = [Scripted(), Scripted(), Scripted(script)], Scripted()
    game = next(play_job(table_job(Rules(players=3)), before, IN_PROCESS)).replay
    assert differences(game, Scripted(script), seat=2) == []
    [(number, _, _)] = differences(game, again, seat=2)
    assert (number, again.requests) == (game.forfeited_move(2) if 3 in script else 0, before[2].requests)
    assert differences(game, Scripted(), seat=1) == []
