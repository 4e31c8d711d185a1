"""What a bot meets under fuel, through the store, the sandbox and the table."""

import dataclasses

import pytest

from referee.api import Venue
from referee.base.limits import MIB, Limits
from referee.bots.store import Store
from referee.bots.wasm import player
from referee.durak import Rules
from referee.runner.check import StandIn
from referee.scoring.clock import Meter
from referee.scoring.seeds import match_seeds
from referee.sdk.practice import Clock
from referee.table.game import Game, play_game
from referee.table.request import SeriesScore
from tests.bots.wasm.modules import THINKER, number_in, on_move, write_bot

FUEL = Clock(50_000, 0, meter=Meter.FUEL, fuel_per_second=10**9)
LIMITS = Limits(memory=64 * MIB)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("store"))


@pytest.fixture
def play(store, tmp_path):
    def games(code, deals=(1,), clock=FUEL, pages=1):
        """For each deal, the bot's moves, the result and its log. One process plays them all."""
        digest = store.add(write_bot(tmp_path / "bot.wasm", code, pages)).digest
        played = []
        with Venue().seated(store, [digest], LIMITS) as (bot,):
            for deal in deals:
                moves = []
                game = Game.alone(Rules(), clock, match_seeds(b"fuel", deal, 2), SeriesScore())
                result, logs = play_game(game, [bot, StandIn()], moves.append)
                played.append(([line for line in moves if line.seat == 0], result, logs[0].decode()))
        return played

    return games


def test_clock_chance_and_memory_depend_on_the_game_alone(play):
    counts_moves = "(global.set $note (i64.add (global.get $note) (i64.extend_i32_u (global.get $moves))))"
    first, other, again = play(THINKER + counts_moves, deals=(1, 2, 1))
    assert first[1].reason == "played-out"
    assert again == first
    assert other[0][0].note != first[0][0].note
    assert len({line.charged_us for line in first[0]}) > 3


def test_a_sleep_moves_the_clock_and_is_charged_without_taking_time(play):
    hour = 3600 * 10**9
    code = f"(call $sleep (i64.const {hour // 2})) (global.set $note (call $now))"
    [(moves, _, _)] = play(code, clock=dataclasses.replace(FUEL, move_time_us=hour // 1000))
    assert 0 < moves[0].charged_us - hour // 2000 < 200
    assert 0 < number_in(moves[1].note) - hour < 400_000


def test_a_bot_cannot_print_its_own_report(play):
    forge = "".join(f"(call $print (i32.const {file}) (i32.const 240) (i32.const 37))" for file in (1, 2, 3))
    [(moves, result, log)] = play(f"(call $count (i64.const 1000000)) {forge}")
    assert result.reason == "played-out"
    assert min(line.charged_us for line in moves) > 5000
    assert log.count('["printed", 0, 0, true, "take\\n", 0]') == 2 * len(moves)


def test_memory_is_refused_at_the_limit(play):
    grow = "(loop (br_if 0 (i32.ne (memory.grow (i32.const 1)) (i32.const -1))))"
    [(moves, result, _)] = play(f"{grow} (global.set $note (i64.extend_i32_u (memory.size)))")
    assert number_in(moves[0].note) * 2**16 == result.usage[0].peak_memory == LIMITS.memory


@pytest.mark.parametrize(
    ("code", "reason", "detail"),
    [
        ("(loop (br 0))", "timeout", ""),
        ("(call $sleep (i64.const -1))", "timeout", ""),
        ("(br $requests)", "timeout", "it waited for input, and had not answered"),
        ("(call $recurse)", "crash", "WebAssembly trapped: stack overflow"),
        ("(call $exit (i32.const 7))", "crash", ""),
    ],
)
def test_a_fault_is_the_bots_own(play, code, reason, detail):
    [(moves, result, _)] = play(on_move(3, code))
    fault = result.faults[0]
    assert (len(moves), fault.reason, fault.detail) == (2, reason, detail)
    assert fault.exit_status or fault.overrun.charged_us == FUEL.move_time_us + 1


def test_a_bot_that_begins_with_too_much_memory_does_not_start(play):
    [(_, result, _)] = play("", pages=1025)
    assert (result.reason, result.faults[0].excess.used) == ("no-start", 1025 * 2**16)


def test_the_backstop_is_the_hosts_fault(play, monkeypatch):
    monkeypatch.setattr(player, "BACKSTOP_GRACE_US", 0)
    monkeypatch.setattr(player, "SLOWEST_FUEL_PER_SECOND", 10**12)
    clock = dataclasses.replace(FUEL, move_time_us=100 * 10**6, start_time_us=10**11)
    [(_, result, _)] = play("(loop (br 0))", clock=clock)
    assert (result.void.blame, result.faults) == ("host", (None, None))
    assert "backstop" in result.void.detail


def test_on_the_hosts_clock_one_instance_plays_on_and_a_trap_is_a_crash(play):
    first, second = play(on_move(50, "(unreachable)"), deals=(1, 1), clock=Clock())
    assert first[1].reason == "played-out"
    assert second[1].faults[0].exit_status == 134
    assert "unreachable" in second[2]
