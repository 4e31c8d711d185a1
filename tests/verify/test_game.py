"""Games that are sealed with the right key, and wrong all the same."""

from dataclasses import replace as changed

import pytest
from msgspec.structs import replace

from referee.api import HostError, positions
from referee.base.limits import GIB, Limits
from referee.base.units import SECOND
from referee.durak import STOP, Card, MoveKind, Rules
from referee.records.lines import BadReply, Blame, Conditions, Excess, Fault, Overrun, Result, Void
from referee.scoring.clock import NO_CLOCK, Timing
from referee.scoring.series import Reason
from referee.table.player import BotFaultError
from referee.verify.game import check_game
from tests.records.staging import Scripted, played

GAME = played()
CUT_FOR_SEAT_0 = played(key=b"KEY")
VOID = Void(Blame.HOST, "the power failed")
DRAWING = Conditions(Rules(ending="draw"))
WHEN_TO_CUT = "there is a cut before a series' first game and each game of a match or an exam, and no others"


def taking(microseconds):
    return Timing(microseconds, 0)


def overrun(allowed_us, charged_us):
    return Overrun.of(taking(charged_us), allowed_us)


def verdict(replay):
    return [(finding.kind, finding.line, str(finding)) for finding in check_game(replay)]


def with_header(replay=GAME, **fields):
    return replace(replay, header=replace(replay.header, **fields))


def with_move(number, replay=GAME, **fields):
    moves = list(replay.moves)
    moves[number - 1] = replace(moves[number - 1], **fields)
    return replace(replay, moves=tuple(moves))


def later_game(**fields):
    """The same deal as a series' third game, in which the dealer is the one who does not open."""
    seeds = changed(GAME.header.seeds, cut=None)
    return with_header(**{"game": 3, "dealer": 1, "seeds": seeds, **fields})


def forfeited(fault, **options):
    """By ann, at her second turn."""
    return played(Scripted({2: BotFaultError(fault)}), **options)


def drawn_game():
    games = (played(conditions=DRAWING, key=bytes([number])) for number in range(256))
    return next(game for game in games if game.result.reason is Reason.DRAW)


def test_the_game_that_the_others_start_from_is_as_they_assume():
    assert (GAME.header.dealer, GAME.header.opener) == (1, 0)
    assert verdict(GAME) == verdict(later_game()) == []


@pytest.mark.parametrize(
    "rules", [Rules(), Rules("any-card"), Rules("any-higher", "draw", 6, True), Rules(attack_limit=1)]
)
def test_every_honest_game_passes(rules):
    for number in range(20):
        assert verdict(played(conditions=Conditions(rules), key=bytes([number]))) == []


@pytest.mark.parametrize(
    ("replay", "sentence"),
    [
        (with_header(deck=GAME.header.deck[::-1]), "the deck is not the one that the deal's seed gives"),
        (with_header(dealer=0), "the cut makes seat 1 the dealer (rule 2)"),
        (with_header(CUT_FOR_SEAT_0, dealer=1), "the cut makes seat 0 the dealer (rule 2)"),
        (with_header(opener=1), "seat 0 should attack first (rule 4)"),
        (later_game(dealer=0), "seat 1 should attack first (rule 4)"),
        (with_header(game=2), WHEN_TO_CUT),
        (later_game(game=1), WHEN_TO_CUT),
        (later_game(points=None), WHEN_TO_CUT),
    ],
)
def test_a_wrong_deal_is_named(replay, sentence):
    assert verdict(replay) == [("wrong-deal", 1, sentence)]


def test_each_game_of_a_match_begins_with_a_cut_and_no_score():
    assert verdict(with_header(game=7, points=None)) == []
    assert verdict(with_header(game=7, points=None, score=(1, 0))) == [
        ("wrong-verdict", 1, "game 7 cannot begin at 1–0")
    ]


@pytest.mark.parametrize(
    ("fields", "is_possible"),
    [
        ({"score": (1, 1)}, True),
        ({"score": (2, 1)}, False),
        ({"score": (0, 2), "points": 3}, True),
        ({"score": (0, 2), "points": 2}, False),
        ({"score": (5, 3), "attempt": 2}, True),
    ],
)
def test_the_score_must_be_one_at_which_the_game_could_begin(fields, is_possible):
    assert (verdict(later_game(**fields)) == []) == is_possible


@pytest.mark.parametrize(
    ("fields", "sentence"),
    [
        ({"seat": 0}, "move 2 is given to seat 0, but seat 1 was to move"),
        (
            {"move": MoveKind.STOP, "card": None},
            "move 2 (stop) is not legal: the defender must beat the attack or take (rule 5)",
        ),
        ({"charged_us": 399}, "move 2 is charged 399 µs, but its times give 400 µs"),
        ({"charged_us": 401}, "move 2 is charged 401 µs, but its times give 400 µs"),
        ({"host_us": 500}, "move 2 is charged 400 µs, but its times give 300 µs"),
    ],
)
def test_the_first_wrong_move_is_named_with_its_line(fields, sentence):
    assert verdict(with_move(2, with_move(9, charged_us=1), **fields)) == [("wrong-verdict", 3, sentence)]


def test_no_move_can_follow_the_end():
    [(_, line, text)] = verdict(replace(GAME, moves=(*GAME.moves, GAME.moves[-1])))
    assert line == len(GAME.moves) + 2
    assert "the game is over" in text


def test_each_seat_has_its_own_bank_which_is_spent_to_the_microsecond():
    spending = {1: taking(4 * SECOND), 2: taking(3 * SECOND), 3: taking(SECOND)}
    game = played(Scripted(spending), Scripted(spending))
    assert game.result.reason is Reason.PLAYED_OUT
    assert verdict(game) == []
    for seat in (0, 1):
        third = [number for number, line in enumerate(game.moves, 1) if line.seat == seat][2]
        late = with_move(third, game, charged_us=SECOND + 1, wall_us=SECOND + 1)
        sentence = f"move {third} was accepted, but it took 1,000,001 µs and had only 1,000,000 µs"
        assert verdict(late) == [("wrong-verdict", third + 1, sentence)]


def test_with_no_clock_any_time_passes():
    assert verdict(played(Scripted({1: taking(10**12)}), conditions=Conditions(clock=NO_CLOCK))) == []


WINNER, LOSER = GAME.result.winner, 1 - GAME.result.winner
CRASH = Fault(Reason.CRASH, exit_status=0)
CRASHED = forfeited(CRASH)
ABSENT = Fault(Reason.NO_START, signal="SIGSEGV")
UNPLAYED = replace(GAME, moves=())
CAUSE = "a void game gives its cause, and no other game does"
EVIDENCE = "a forfeit gives its evidence, and no other result does"


def given_to(named, winner):
    return f"the game is given to {named}, but {winner} has won"


def not_to_move(seat):
    return f"seat {seat} forfeits for crash, but it was not to move"


@pytest.mark.parametrize(
    ("replay", "result", "sentence"),
    [
        (GAME, Result(LOSER, Reason.PLAYED_OUT), given_to(f"seat {LOSER}", f"seat {WINNER}")),
        (GAME, Result(None, Reason.PLAYED_OUT), given_to("nobody", f"seat {WINNER}")),
        (GAME, Result(None, Reason.DRAW), f"the result is draw, but seat {WINNER} has won"),
        (GAME, Result(WINNER, Reason.AWARDED), "only a ruling can award a game"),
        (GAME, Result(WINNER, Reason.PLAYED_OUT, void=VOID), CAUSE),
        (GAME, Result(WINNER, Reason.PLAYED_OUT, (CRASH, None)), EVIDENCE),
        (GAME, Result(1, Reason.CRASH, (CRASH, None)), not_to_move(0)),
        (GAME, Result(0, Reason.CRASH, (None, CRASH)), not_to_move(1)),
        (CRASHED, Result(1, Reason.PLAYED_OUT), "the result is played-out, but the game is not over"),
        (CRASHED, Result(None, Reason.DRAW), "the result is draw, but the game is not over"),
        (CRASHED, Result(1, Reason.CRASH), EVIDENCE),
        (CRASHED, Result(0, Reason.CRASH, (CRASH, None)), given_to("seat 0", "seat 1")),
        (CRASHED, Result(0, Reason.CRASH, (None, CRASH)), not_to_move(1)),
        (CRASHED, Result(None, Reason.CRASH, (CRASH, CRASH)), not_to_move(1)),
        (
            CRASHED,
            Result(1, Reason.MEMORY, (CRASH, None)),
            "the result is memory, but the evidence is for crash",
        ),
        (CRASHED, Result(None, Reason.VOID), CAUSE),
        (CRASHED, Result(1, Reason.VOID, void=VOID), given_to("seat 1", "nobody")),
        (
            CRASHED,
            Result(1, Reason.NO_START, (ABSENT, None)),
            "seat 0 forfeits for no-start, but moves were played",
        ),
        (UNPLAYED, Result(1, Reason.NO_START, (ABSENT, ABSENT)), given_to("seat 1", "nobody")),
        (UNPLAYED, Result(1, Reason.NO_START, (None, ABSENT)), given_to("seat 1", "seat 0")),
    ],
)
def test_a_result_must_follow_from_the_moves(replay, result, sentence):
    assert verdict(replace(replay, result=result)) == [("wrong-verdict", len(replay.moves) + 2, sentence)]


def test_a_draw_is_nobodys_win():
    game = drawn_game()
    assert verdict(game) == []
    [(_, _, text)] = verdict(replace(game, result=Result(0, Reason.PLAYED_OUT)))
    assert text == "the result is played-out, but nobody has won"


def test_a_game_can_be_void_at_any_point():
    assert verdict(played(Scripted({0: HostError("no sandbox")}))) == []
    assert verdict(played(Scripted({5: ZeroDivisionError()}))) == []
    assert verdict(replace(GAME, result=Result(None, Reason.VOID, void=VOID))) == []


LEGAL = positions(CRASHED)[-1].legal_moves()[0]
NOT_HELD = next(iter(positions(CRASHED)[-1].hands[1]))
SIX_SECONDS, TEN_SECONDS = 6 * SECOND, 10 * SECOND


def illegal(move, card, rule):
    return Fault(Reason.ILLEGAL_MOVE, move=move, card=card, rule=rule)


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        (Fault(Reason.TIMEOUT, overrun=overrun(SIX_SECONDS, SIX_SECONDS + 1)), None),
        (
            Fault(Reason.TIMEOUT, overrun=overrun(SIX_SECONDS, SIX_SECONDS)),
            "it took 6,000,000 µs of the 6,000,000 µs that it had",
        ),
        (
            Fault(Reason.TIMEOUT, overrun=overrun(SECOND, TEN_SECONDS)),
            "it had 6,000,000 µs, not 1,000,000 µs",
        ),
        (
            Fault(Reason.TIMEOUT, overrun=Overrun(SIX_SECONDS, TEN_SECONDS, TEN_SECONDS, 5, 9 * SECOND)),
            "its times give a charge of 1,000,000 µs, not 10,000,000 µs",
        ),
        (Fault(Reason.TIMEOUT), "its times are not given"),
        (illegal(MoveKind.TAKE, None, "6"), None),
        (illegal(MoveKind.ATTACK, NOT_HELD, "6"), None),
        (
            illegal(MoveKind.TAKE, None, "9"),
            "it cites the wrong rule: the attacker must add a card or stop (rule 6)",
        ),
        (illegal(*LEGAL, "6"), f"{LEGAL} is legal"),
        (illegal(None, None, "6"), "no whole move is given"),
        (illegal(MoveKind.STOP, Card("6C"), "6"), "no whole move is given"),
        (Fault(Reason.BAD_REPLY, reply=BadReply.GARBAGE), None),
        (Fault(Reason.BAD_REPLY, reply=BadReply.GRPC_ERROR, grpc_status="INTERNAL"), None),
        (Fault(Reason.BAD_REPLY, reply=BadReply.GRPC_ERROR, grpc_status="OK"), "no gRPC error is given"),
        (Fault(Reason.BAD_REPLY, reply=BadReply.GRPC_ERROR), "no gRPC error is given"),
        (Fault(Reason.BAD_REPLY), "nothing says what was wrong with the reply"),
        (CRASH, None),
        (Fault(Reason.CRASH, signal="SIGSEGV"), None),
        (Fault(Reason.CRASH, "it went away"), "there is neither an exit status nor a signal"),
        (Fault(Reason.MEMORY, excess=Excess("memory", GIB)), None),
        (
            Fault(Reason.MEMORY, excess=Excess("memory", GIB - 1)),
            "it used 1,073,741,823 of the 1,073,741,824 allowed",
        ),
        (Fault(Reason.MEMORY, excess=Excess("scratch", GIB)), "the evidence is about scratch"),
        (Fault(Reason.MEMORY), "its use is not given"),
        (Fault(Reason.OVER_LIMIT, excess=Excess("scratch", Limits.scratch + 1)), None),
        (Fault(Reason.OVER_LIMIT, excess=Excess("processes", 255)), "it used 255 of the 256 allowed"),
        (Fault(Reason.OVER_LIMIT, excess=Excess("memory", 2 * GIB)), "the evidence is about memory"),
    ],
)
def test_a_forfeit_stands_only_on_its_evidence(fault, problem):
    expected = [f"seat 0 forfeits for {fault.reason}, but {problem}"] if problem else []
    assert [text for _, _, text in verdict(forfeited(fault))] == expected


def test_a_timeout_is_held_against_what_was_left_in_that_seats_bank():
    game = played(Scripted({1: taking(2 * SECOND)}), Scripted({1: taking(3 * SECOND), 2: taking(5 * SECOND)}))
    assert game.result.faults[1].overrun.allowed_us == 4 * SECOND
    assert verdict(game) == []


def test_there_is_no_timeout_without_a_clock():
    game = forfeited(Fault(Reason.TIMEOUT, overrun=overrun(0, 1)), conditions=Conditions(clock=NO_CLOCK))
    assert verdict(game)[0][2].endswith("but the game has no clock")


def test_an_illegal_move_that_the_table_refused_passes():
    game = played(Scripted({1: STOP}))
    assert (game.result.reason, verdict(game)) == (Reason.ILLEGAL_MOVE, [])


@pytest.mark.parametrize(
    ("evidence", "problem"),
    [
        ({"overrun": overrun(TEN_SECONDS, TEN_SECONDS + 1)}, None),
        ({"overrun": overrun(TEN_SECONDS, 5)}, "it took 5 µs of the 10,000,000 µs that it had"),
        ({"excess": Excess("memory", GIB)}, None),
        ({"excess": Excess("processes", 1)}, "it used 1 of the 256 allowed"),
        ({"exit_status": 0}, None),
        ({"reply": BadReply.GARBAGE}, None),
        ({"detail": "its socket was a link"}, None),
        ({}, "nothing says what happened"),
    ],
)
def test_a_failure_to_start_stands_only_on_its_evidence(evidence, problem):
    absent = Scripted({0: BotFaultError(Fault(Reason.NO_START, **evidence))})
    for players, seat in (((absent, None), 0), ((None, absent), 1), ((absent, absent), 0)):
        expected = [f"seat {seat} forfeits for no-start, but {problem}"] if problem else []
        assert [text for _, _, text in verdict(played(*players))] == expected
