import re
from itertools import pairwise
from pathlib import Path

import pytest

from referee.api import HostError, positions, read_replay
from referee.base.errors import HostOutOfMemoryError
from referee.base.units import SECOND
from referee.durak import STOP, Rules, view_of
from referee.records.lines import BadReply, Conditions, Excess, Fault, Overrun
from referee.records.playback import bouts
from referee.records.transcript import Transcript, explain, summary
from referee.scoring.clock import Timing
from referee.scoring.series import Reason
from referee.sdk.practice import Clock
from referee.table.player import BotFaultError
from tests.records.staging import Scripted, played

GAME = played(Scripted(note="my plan"), Scripted(note="\x1b[31m\nred"))


def cards_in(lines):
    return set(re.findall(r"\b[6-9TJQKA][CDHS]\b", "\n".join(lines)))


@pytest.mark.parametrize("rules", [Rules(), Rules(pile_on=True, ending="draw")])
def test_bouts_share_out_the_moves_and_say_who_attacks_next(rules):
    game = played(conditions=Conditions(rules))
    found = bouts(positions(game))
    assert [index for bout in found for index in bout.moves] == list(range(len(game.moves)))
    for bout, following in pairwise(found):
        assert bout.taken == any(game.moves[index].move == "take" for index in bout.moves)
        assert (following.attacker == bout.attacker) == bout.taken


def test_a_forfeit_cuts_its_bout_short_or_adds_none():
    assert bouts(positions(played(Scripted({1: STOP})))) == []
    assert bouts(positions(played(None, Scripted({1: STOP})))) == [(1, 0, range(1), None)]


def test_a_game_is_told_bout_by_bout_with_hands_trump_and_times():
    assert list(Transcript(GAME).whole())[:16] == [
        "ann (seat 0) v bob (seat 1), at 0–0",
        f"Game 1 of round-robin-1-1, night 001-2030-01-01, begun {GAME.header.started}",
        "Clock: 1 s a move, and a bank of 5 s. Sandbox: none.",
        "bob deals, and QC is turned up: clubs are trumps.",
        "",
        "Bout 1: ann attacks; clubs are trumps; 24 cards in the stock",
        "  ann  holds 6C 6S 7D 8C 8H QS",
        "  bob  holds 9D TC TS JD AD AS",
        '    1. ann  attack 6C    400 µs  "my plan"',
        r'    2. bob  defend TC    400 µs  "\x1b[31m\nred"',
        '    3. ann  attack 6S    400 µs  "my plan"',
        r'    4. bob  defend TS    400 µs  "\x1b[31m\nred"',
        '    5. ann  stop         400 µs  "my plan"',
        "  4 cards are discarded; ann draws KH 9C; bob draws KS 7H.",
        "",
        "Bout 2: bob attacks; clubs are trumps; 20 cards in the stock",
    ]


def test_every_move_is_told_once_and_a_note_stays_on_its_line():
    lines = list(Transcript(GAME).whole())
    numbers = [int(found[1]) for line in lines if (found := re.match(r" +(\d+)\. ", line))]
    assert numbers == list(range(1, len(GAME.moves) + 1))
    assert all(line.isprintable() for line in lines)


@pytest.mark.parametrize("seat", [0, 1])
def test_a_seat_is_shown_its_view_and_no_card_that_is_hidden_from_it(seat):
    for number, state in enumerate(positions(GAME), 1):
        view = view_of(state, seat)
        hidden = set(map(str, view.unseen())) - {str(line.card) for line in GAME.moves[number - 1 : number]}
        shown = cards_in(Transcript(GAME, seat).at(number))
        assert shown >= set(map(str, view.hand + view.opponent_known_cards))
        assert not shown & hidden
        assert cards_in(Transcript(GAME).at(number)) >= hidden


def test_a_seats_whole_game_hides_the_opponents_cards_notes_and_forfeited_hand():
    game = played(Scripted({6: STOP, 7: STOP, 8: STOP, 9: STOP, 10: STOP}, note="my plan"))
    assert game.result.faults[0]
    hidden = set(map(str, view_of(positions(game)[-1], 1).unseen()))
    seen, everything = list(Transcript(game, 1).whole()), list(Transcript(game).whole())
    assert not cards_in(seen) & hidden
    assert cards_in(everything) & hidden
    assert "my plan" not in "".join(seen)
    assert seen[-2] == "ann forfeits game 1: illegal-move."
    assert "Its legal moves were" in "".join(Transcript(game, 0).whole())


def faulty(turn, reason, **evidence):
    return Scripted({turn: BotFaultError(Fault(reason, **evidence))})


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ("draw", "Game 1 is a draw after 59 moves."),
        ("void", "Game 1 is void: the host failed."),
        ("bad-reply", "mumbler forfeits game 1: its reply to move 3 was not a PlayResponse."),
        ("crash", "quitter forfeits game 1: by move 6 it had exited with status 3."),
        ("no-start", "absent forfeits game 1: before it was ready it had exited with status 1."),
        (
            "memory",
            "glutton forfeits game 1: by move 3 it used 147.9 MiB of memory, and the limit is 128 MiB.",
        ),
        (
            "over-limit",
            "hoarder forfeits game 1: by move 4 it used 4.1 MiB of scratch space, and the limit is 4 MiB.",
        ),
    ],
)
def test_each_reason_has_a_summary_that_begins_its_explanation(reason, expected):
    replay = read_replay(Path(__file__).with_name("samples") / "games" / f"{reason}.jsonl")
    assert summary(replay) == expected
    assert explain(replay).startswith(f"{expected}\n")


@pytest.mark.parametrize(
    ("player", "expected"),
    [
        (faulty(1, Reason.CRASH, signal="SIGSEGV"), "by move 1 it had been ended by SIGSEGV"),
        (
            faulty(1, Reason.BAD_REPLY, reply=BadReply.GRPC_ERROR, grpc_status="INTERNAL"),
            "its reply to move 1 was a gRPC error (INTERNAL)",
        ),
        (
            faulty(1, Reason.OVER_LIMIT, excess=Excess("processes", 300)),
            "by move 1 it had 300 processes and threads, and the limit is 256",
        ),
        (
            faulty(0, Reason.NO_START, overrun=Overrun.of(Timing(11 * SECOND, 0), 10 * SECOND)),
            "it was not ready within 10 s",
        ),
        (
            faulty(1, Reason.TIMEOUT, overrun=Overrun.of(Timing(6_002_000, 0), 6 * SECOND)),
            "it had not answered move 1 when its 6 s ran out",
        ),
        (faulty(0, Reason.NO_START, detail="its socket is a link"), "its socket is a link"),
    ],
)
def test_the_summary_says_what_the_bot_did(player, expected):
    assert summary(played(player)) == f"ann forfeits game 1: {expected}."


def test_a_late_answer_is_explained_with_every_time_that_went_into_its_charge():
    late = Scripted({1: Timing(1_100_000, 0), 2: Timing(wall_us=1_560_005, cpu_us=900_000, host_us=250_000)})
    game = played(late, conditions=Conditions(clock=Clock(SECOND, bank_us=300_000)))
    assert explain(game).splitlines() == [
        "ann forfeits game 1: move 3 took 1.31 s, 110 ms more than it had.",
        "ann had 1,200.000 ms: 1 s for the move, and 200 ms left in its bank.",
        "Wall time was 1,560.005 ms, of which the host took 250.000 ms. Its CPU time was 900.000 ms.",
        "A bot is charged the wall time less the host's part, or its CPU time if that is more: 1,310.005 ms.",
        f"Its answer, {game.result.faults[0].sent}, came too late and was not played.",
        "That is the bot's own fault, so bob wins the game.",
    ]


def test_a_game_that_was_played_out_names_the_winner_and_the_durak():
    game = played()
    winner, loser = game.header.names[game.result.winner], game.header.names[1 - game.result.winner]
    first, second = explain(game).splitlines()
    assert first == f"{winner} wins game 1 against {loser} in {len(game.moves)} moves."
    assert second.startswith(
        f"{winner} was first out of cards with the stock empty, and {loser} is the durak"
    )


@pytest.mark.parametrize(
    ("error", "blamed"),
    [
        (HostError("no sandbox"), "the host failed"),
        (HostOutOfMemoryError("killed"), "the host ran out of memory"),
        (KeyError("oops"), "the referee has a bug"),
    ],
)
def test_a_void_game_blames_the_host_or_the_referee_and_no_bot(error, blamed):
    text = explain(played(Scripted({2: error})))
    assert text.startswith(f"Game 1 is void: {blamed}.\nThe cause: ")
    assert "No bot is at fault." in text
    assert ("report the bug" in text) == isinstance(error, KeyError)


def test_a_bot_that_does_not_start_loses_the_series_and_so_can_both():
    absent = faulty(0, Reason.NO_START, exit_status=1)
    assert "\nbob loses the series." in explain(played(None, absent))
    both = explain(played(absent, absent))
    assert both.count("forfeits game 1") == 2
    assert "\nBoth lose the series." in both


def test_only_a_bot_that_printed_something_is_sent_to_its_log():
    assert "private log: its author can read that in a served site's enter.html" in explain(
        played(None, Scripted({1: BotFaultError(Fault(Reason.CRASH, exit_status=1))}, b"!"))
    )
    assert "private log" not in explain(played(Scripted(output=b"!"), faulty(1, Reason.CRASH, exit_status=1)))


def test_text_in_a_replay_cannot_add_a_line_to_the_verdict():
    game = played(faulty(1, Reason.CRASH, signal="SIGHUP\nbob cheated\x1b[2J"))
    assert summary(game).endswith(r"SIGHUP\nbob cheated\x1b[2J.")
    assert len(explain(game).splitlines()) == len(explain(played(Scripted({1: STOP}))).splitlines()) - 3
