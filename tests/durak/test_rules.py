"""Rules 5 to 9 with their rulings and settings. Spades are trumps, and seat 0 attacks."""

# ruff: noqa: E501 (a case reads best on one line)

import pickle

import pytest

from referee.durak import (
    DECK,
    Beats,
    Ending,
    IllegalMoveError,
    Move,
    MoveKind,
    Rules,
    Suit,
    beats,
    cards,
)
from referee.sdk import position

DRAW = Rules(ending="draw")
PILE_ON = Rules(pile_on=True)
PILE_ON_DRAW = Rules(ending="draw", pile_on=True)


def after(attacker, defender, moves="", *, stock="", rules=None, mirrored=False):
    """The position that `moves` lead to. The stock is given top first."""
    state = position(attacker, defender, trump_card="AS", rules=rules)
    state = state._replace(stock=cards(stock), discards=frozenset())
    if mirrored:
        state = state._replace(hands=state.hands[::-1], attacker=1)
    for move in filter(None, moves.split(",")):
        state = state.play(Move.parse(move))
    return state


def case(name, *values, **options):
    return pytest.param(*values, options, id=name)


either_seat = pytest.mark.parametrize("mirrored", [False, True], ids=["seat 0 attacks", "seat 1 attacks"])


@pytest.mark.parametrize(
    ("defence", "suit_or_trump", "any_higher"),
    [
        ("TC on 9C", True, True),
        ("8C on 9C", False, False),
        ("TD on 9C", False, True),
        ("9D on 9C", False, False),
        ("8D on 9C", False, False),
        ("6S on AC", True, True),
        ("AS on 6C", True, True),
        ("TS on 9S", True, True),
        ("8S on 9S", False, False),
        ("AC on 6S", False, False),
    ],
)
def test_what_beats_a_card_under_each_reading(defence, suit_or_trump, any_higher):
    pair = cards(defence.replace("on", ""))
    assert beats(*pair, Suit.SPADES) is suit_or_trump
    assert [beats(*pair, Suit.SPADES, reading) for reading in Beats] == [suit_or_trump, any_higher, True]


@either_seat
@pytest.mark.parametrize(
    ("attacker", "defender", "moves", "legal", "options"),
    [
        case("any card opens", "AS 9D 9C 6H", "7C", "", "attack 6H, attack 9C, attack 9D, attack AS"),
        case("beat or take", "9C 6D", "8C JC 6S AD", "attack 9C", "defend 6S, defend JC, take"),
        case("nothing beats", "9C 6D", "8C AD", "attack 9C", "take"),
        case("only a higher trump beats a trump", "9S 6D", "8S TS AC", "attack 9S", "defend TS, take"),
        case("any-higher", "9C 6D", "8C 9D TD 6S", "attack 9C", "defend 6S, defend TD, take", rules=Rules("any-higher")),
        case("any-card", "9S 6D", "6C 8S", "attack 9S", "defend 6C, defend 8S, take", rules=Rules("any-card")),
        case("either rank on the table may follow", "9C 9D JH 6C", "JC 7D", "attack 9C, defend JC", "attack 9D, attack JH, stop"),
        case("no rank matches", "9C 6C", "JC 7D", "attack 9C, defend JC", "stop"),
        case("ranks of earlier pairs still count", "9C JD 9H QH", "JC QD 7D", "attack 9C, defend JC, attack JD, defend QD", "attack 9H, attack QH, stop"),
        case("the last attack is the one to beat", "9C 9D 6H", "JC QC TD", "attack 9C, defend JC, attack 9D", "defend TD, take"),
        case("the defender has no cards", "9C 9D", "JC", "attack 9C, defend JC", "stop", stock="AS"),
        case("the attacker has no cards", "9C", "JC 7D", "attack 9C, defend JC", "stop", stock="AS"),
        case("the attack limit is reached", "9C 9D", "JC 7D", "attack 9C, defend JC", "stop", rules=Rules(attack_limit=1)),
        case("the attack limit is not reached", "9C 9D", "JC 7D", "attack 9C, defend JC", "attack 9D, stop", rules=Rules(attack_limit=2)),
        case("piling on", "9C 9D 6H", "7C 7D", "attack 9C, take", "attack 9D, stop", rules=PILE_ON),
        case("piling on a rank that defended", "9C 9D JH 6H", "JC 7C 7D", "attack 9C, defend JC, attack 9D, take", "attack JH, stop", rules=PILE_ON),
        case("piling on goes on", "9C 9D 9H", "7C 7D 7H", "attack 9C, take, attack 9D", "attack 9H, stop", rules=PILE_ON),
        case("piling on ends at the defender's hand", "9C 9D 9H", "7C 7D", "attack 9C, take, attack 9D", "stop", rules=PILE_ON),
        case("piling on ends at the attack limit", "9C 9D 9H", "7C 7D 7H", "attack 9C, take, attack 9D", "stop", rules=Rules(attack_limit=2, pile_on=True)),
        case("the game is over", "9C", "JC", "attack 9C", ""),
    ],
)  # fmt: skip
def test_the_legal_moves(attacker, defender, moves, legal, options, mirrored):
    state = after(attacker, defender, moves, mirrored=mirrored, **options)
    assert ", ".join(map(str, state.legal_moves())) == legal


def test_an_attack_has_no_cap_of_six():
    pairs = ["6C 7C", "6D 7D", "6H 7H", "6S 8S", "8C 9C", "8D 9D", "8H 9H"]
    moves = ",".join("attack {}, defend {}".format(*pair.split()) for pair in pairs)
    attacker, defender = (" ".join(pair.split()[side] for pair in pairs) for side in (0, 1))
    assert after(f"{attacker} 9S", f"{defender} AC", moves).legal_moves()[0] == Move.parse("attack 9S")


@either_seat
@pytest.mark.parametrize(
    ("moves", "message", "options"),
    [
        case("opening with a card not held", "attack JC", "the attacker does not hold JC (rule 5)"),
        case("opening with stop", "stop", "the attacker must open the bout with a card (rule 5)"),
        case("opening with take", "take", "the attacker must open the bout with a card (rule 5)"),
        case("opening with a defence", "defend 9C", "the attacker must open the bout with a card (rule 5)"),
        case("defending with a card not held", "attack 9C, defend AC", "the defender does not hold AC (rule 5)"),
        case("defending too low", "attack 9C, defend 7C", "7C does not beat 9C (rule 5)"),
        case("failing to beat the second attack", "attack 9C, defend JC, attack 9D, defend 7C", "7C does not beat 9D (rule 5)"),
        case("the defender stops", "attack 9C, stop", "the defender must beat the attack or take (rule 5)"),
        case("the defender attacks", "attack 9C, attack JC", "the defender must beat the attack or take (rule 5)"),
        case("adding a card not held", "attack 9C, defend JC, attack 9S", "the attacker does not hold 9S (rule 6)"),
        case("adding another rank", "attack 9C, defend JC, attack 6H", "the rank of 6H is not on the table (rule 6)"),
        case("the attacker takes", "attack 9C, defend JC, take", "the attacker must add a card or stop (rule 6)"),
        case("attacking an empty hand", "attack 6H, defend 7C, attack 7D, defend JC, attack JD", "the defender has too few cards to face another attack (rule 6)", rules=Rules("any-card", "draw")),
        case("passing the limit", "attack 9C, defend JC, attack 9D", "the bout has all the attacks that it may have (setting attack_limit)", rules=Rules(attack_limit=1)),
        case("piling on another rank", "attack 9C, take, attack 6H", "the rank of 6H is not on the table (rule 6)", rules=PILE_ON),
        case("piling on too many", "attack 9C, take, attack 9D, attack 9H", "the defender has too few cards to face another attack (setting pile_on)", rules=PILE_ON),
        case("defending after take", "attack 9C, take, defend JC", "the attacker must add a card or stop (rule 6)", rules=PILE_ON),
        case("playing on after the end", "attack 6H, defend 7C, attack 7D, defend JC, stop", "the game is over (rule 9)", rules=Rules("any-card")),
    ],
)  # fmt: skip
def test_a_refused_move_names_the_rule_that_it_breaks(moves, message, options, mirrored):
    earlier, _, last = moves.rpartition(",")
    state = after("9C 9D 9H 6H 7D JD", "7C JC", earlier, mirrored=mirrored, **options)
    with pytest.raises(IllegalMoveError) as refusal:
        state.play(Move.parse(last))
    assert str(refusal.value) == str(pickle.loads(pickle.dumps(refusal.value))) == message
    assert message.endswith(f" {refusal.value.rule})")
    assert refusal.value.args == (refusal.value.rule, refusal.value.why)


@pytest.mark.parametrize("moves", ["", "attack 9C", "attack 9C, defend JC"])
@pytest.mark.parametrize("kind", MoveKind)
def test_a_move_with_a_card_too_few_or_too_many_is_refused(kind, moves):
    state = after("9C 9D", "7C JC", moves)
    card = max(state.hands[state.to_move]) if kind in ("take", "stop") else None
    with pytest.raises(IllegalMoveError, match="must"):
        state.play(Move(kind, card))


@pytest.mark.parametrize("moves", ["", "attack 9C", "attack 9C, defend JC"])
def test_a_move_that_equals_a_legal_one_is_accepted(moves):
    state = after("9C 9D", "7C JC", moves)
    for move in state.legal_moves():
        assert state.play(Move(str(move.kind), move.card)) == state.play(move)


@either_seat
@pytest.mark.parametrize(
    ("moves", "defender", "discards", "swap", "options"),
    [
        case("take", "attack 9C, take", "7C 7D JC 9C", "", False),
        case("take picks up beaten cards too", "attack 9C, defend JC, attack 9D, take", "7C 7D JC 9C 9D", "", False),
        case("stop", "attack 9C, defend JC, stop", "7C 7D", "9C JC", True),
        case("stop after piling on", "attack 9C, take, attack 9D, stop", "7C 7D JC 9C 9D", "", False, rules=PILE_ON),
        case("stop without piling on", "attack 9C, take, stop", "7C 7D JC 9C", "", False, rules=PILE_ON),
    ],
)  # fmt: skip
def test_a_bout_is_taken_or_discarded(moves, defender, discards, swap, options, mirrored):
    state = after("9C 9D 6H", "7C 7D JC", moves, mirrored=mirrored, **options)
    assert state.hands[1 - mirrored] == set(cards(defender))
    assert state.discards == set(cards(discards))
    assert state.to_move == state.attacker == mirrored ^ swap
    assert (state.attacks, state.defences, state.defender_takes) == ((), (), False)


@either_seat
@pytest.mark.parametrize(
    ("attacker", "defender", "last_moves", "stock", "drawn"),
    [
        ("9C 6C 6D 6H 6S", "JC 7C 7D 7H 7S 8C", "defend JC, stop", "KC KD KH KS AS", ("KC KD", "KH")),
        ("9C 6C 6D 6H 6S 8D", "JC 7C 7D 7H", "defend JC, stop", "KC KD KH KS AS", ("KC", "KD KH KS")),
        ("9C 6C 6D 6H 6S", "JC 7C 7D 7H", "defend JC, stop", "KC KD AS", ("KC KD", "AS")),
        ("9C 6C 6D 6H 6S", "JC 7C 7D 7H", "defend JC, stop", "AS", ("AS", "")),
        ("9C 6C 6D 6H 6S 8D 8H", "JC 7C 7D 7H 7S 8C", "defend JC, stop", "KC AS", ("", "KC")),
        ("9C 6C 6D 6H 6S 8D 8H 8S", "JC 7C 7D 7H 7S 8C TC TD", "defend JC, stop", "KC KD AS", ("", "")),
        ("9C 6C 6D 6H 6S 8D", "JC 7C 7D 7H 7S 8C", "take", "KC KD AS", ("KC", "")),
        ("9C", "JC", "defend JC, stop", "QC QD QH QS KC KD KH AS", ("QC QD QH QS KC KD", "KH AS")),
    ],
)
def test_the_attacker_draws_to_six_and_then_the_defender(
    attacker, defender, last_moves, stock, drawn, mirrored
):
    state = after(attacker, defender, f"attack 9C, {last_moves}", stock=stock, mirrored=mirrored)
    hands = state.hands[mirrored], state.hands[1 - mirrored]
    assert [hand.intersection(cards(stock)) for hand in hands] == [set(cards(each)) for each in drawn]
    assert state.stock == cards(stock)[len(cards(" ".join(drawn))) :]
    assert not state.is_over


@either_seat
@pytest.mark.parametrize(
    ("attacker", "defender", "moves", "outcome", "options"),
    [
        case("the attacker's last card wins at once", "9C", "JC", "attack 9C", "attacker"),
        case("also as an added card", "9C 9D", "JC TD", "attack 9C, defend JC, attack 9D", "attacker"),
        case("also when piled on", "9C 9D", "7C 7D", "attack 9C, take, attack 9D", "attacker", rules=PILE_ON),
        case("the defender's last card wins at once", "9C 9D", "JC", "attack 9C, defend JC", "defender"),
        case("no last card wins while there is a stock", "9C", "JC", "attack 9C, defend JC", "goes on", stock="AS"),
        case("the attacker draws the last of the stock", "9C", "JC", "attack 9C, defend JC, stop", "defender", stock="AS"),
        case("the attacker's last card is taken, and it draws", "9C", "7C", "attack 9C, take", "goes on", stock="AS"),
        case("draw: the defender may answer a last card", "9C", "JC", "attack 9C", "goes on", rules=DRAW),
        case("draw: the bout ends only with stop", "9C", "JC", "attack 9C, defend JC", "goes on", rules=DRAW),
        case("draw: two empty hands", "9C", "JC", "attack 9C, defend JC, stop", "draw", rules=DRAW),
        case("draw: the last card is taken", "9C", "JC", "attack 9C, take", "attacker", rules=DRAW),
        case("draw: the defender has a card left", "9C", "JC 6D", "attack 9C, defend JC, stop", "attacker", rules=DRAW),
        case("draw: the attacker has a card left", "9C 6D", "JC", "attack 9C, defend JC, stop", "defender", rules=DRAW),
        case("draw: piling on ends only with stop", "9C 9D", "7C 7D", "attack 9C, take, attack 9D", "goes on", rules=PILE_ON_DRAW),
        case("draw: the last card is piled on", "9C 9D", "7C 7D", "attack 9C, take, attack 9D, stop", "attacker", rules=PILE_ON_DRAW),
    ],
)  # fmt: skip
def test_the_first_with_no_cards_wins_once_the_stock_is_empty(
    attacker, defender, moves, outcome, options, mirrored
):
    state = after(attacker, defender, moves, mirrored=mirrored, **options)
    assert state.is_over is (outcome != "goes on")
    assert state.winner == {"attacker": int(mirrored), "defender": 1 - mirrored}.get(outcome)


def test_settings_may_be_given_as_their_words():
    rules = Rules(beats="any-card", ending="draw")
    assert rules.beats is Beats.ANY_CARD
    assert rules.ending is Ending.DRAW
    with pytest.raises(ValueError, match="not a valid Beats"):
        Rules(beats="anything")


def test_an_attack_limit_is_from_one_to_the_whole_deck():
    assert [Rules(attack_limit=limit).attack_limit for limit in (1, len(DECK))] == [1, 36]
    for limit in (0, 37):
        with pytest.raises(ValueError, match=r"^attack_limit must be from 1 to 36$"):
            Rules(attack_limit=limit)


def test_settings_cannot_be_changed_in_mid_game():
    with pytest.raises(AttributeError):
        DRAW.pile_on = True
