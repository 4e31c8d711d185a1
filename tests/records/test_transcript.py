import re
from itertools import pairwise

import pytest

from referee.api import positions
from referee.durak import STOP, Rules, view_of
from referee.records.lines import Conditions
from referee.records.playback import bouts
from referee.records.transcript import Transcript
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
