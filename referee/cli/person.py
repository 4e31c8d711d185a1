"""A person at the terminal, as a player at a table."""

import sys
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from random import Random

from referee.base.text import counted, quoted
from referee.cli.output import say
from referee.durak import DECK, STOP, TAKE, Card, Event, IllegalMoveError, Move, MoveKind, Rules, View
from referee.scoring.clock import Clock, Timing
from referee.table.player import Answer, Report
from referee.table.request import GameOver, Request

HELP = "Type a move's number, a card such as 9c or 10h, take (t), stop (s), or quit (q)."

_LONGEST_ANSWER = 200
_CARDS = {
    f"{rank}{suit}".casefold(): card
    for card in DECK
    for rank in (card.code[0], card.rank.symbol)
    for suit in (card.code[1], card.suit.symbol)
}
_WORDS = {"t": TAKE, "take": TAKE, "s": STOP, "stop": STOP}
_DEEDS = {
    MoveKind.ATTACK: "attacks with",
    MoveKind.DEFEND: "defends with",
    MoveKind.TAKE: "takes",
    MoveKind.STOP: "stops",
}


class PersonLeft(BaseException):
    """Like Ctrl-C, it must pass through the table, which would take an Exception for a failure."""


class Person:
    """Sees what a bot would be told, and has no clock."""

    def __init__(self, opponent: str) -> None:
        self._opponent = opponent

    def start(self, rules: Rules, clock: Clock) -> None:
        pass

    def play(self, request: Request, allowed_us: int | None) -> Answer:
        self._tell(request.events)
        self._show(request.view, request.legal_moves)
        while True:
            try:
                return Answer(read_move(ask("Your move: "), request), "", Timing(0, 0))
            except IllegalMoveError as error:
                say(f"That is not allowed: {error}.")
            except ValueError as error:
                say(str(error))

    def end_game(self, news: GameOver | None) -> Report:
        self._tell(news.events if news else ())
        return Report()

    def stop(self) -> None:
        pass

    def _tell(self, events: Iterable[Event]) -> None:
        for by_opponent, move, drew in events:
            if move:
                say(f"{self._opponent} {_DEEDS[move.kind]}{f' {move.card.symbol}' if move.card else ''}.")
            else:
                say(f"{f'{self._opponent} draws' if by_opponent else 'You draw'} {counted(drew, 'card')}.")

    def _show(self, view: View, moves: Sequence[Move]) -> None:
        stock = f"{view.stock_size}, with {view.trump_card.symbol} last" if view.stock_size else "empty"
        known = f", among them {_listed(view.opponent_known_cards)}" if view.opponent_known_cards else ""
        pairs = zip_longest(view.attacks, view.defences)
        table = "  ".join(
            f"{attack.symbol}/{defence.symbol if defence else '?'}" for attack, defence in pairs
        )
        hand = sorted(view.hand, key=lambda card: (card.suit == view.trump, card.suit, card.rank))
        menu = (f"[{number}] {card.symbol if card else kind}" for number, (kind, card) in enumerate(moves, 1))
        say()
        say(f"  Trumps    {view.trump.symbol}   Stock {stock}")
        say(f"  Opponent  {counted(view.opponent_hand_size, 'card')}{known}")
        say(f"  Table     {table or 'empty'}")
        say(f"  You hold  {_listed(hand) or 'nothing'}")
        say(f"  {'Attack' if view.attacking else 'Defend'}    {'  '.join(menu)}")


def ask(prompt: str) -> str:
    """One line, in lower case. Raises PersonLeft on `quit`, or at the end of the input."""
    print(prompt, end="", flush=True)
    line = rest = sys.stdin.buffer.readline(_LONGEST_ANSWER)
    while rest and not rest.endswith(b"\n"):
        rest = sys.stdin.buffer.readline(_LONGEST_ANSWER)
    if not line or not sys.stdin.isatty():
        say()  # no key has ended the prompt's line
    answer = line.decode("utf-8-sig", errors="replace").strip().casefold()
    if not line or answer in ("q", "quit", "exit"):
        raise PersonLeft
    return answer


def read_move(answer: str, request: Request) -> Move:
    """Raises IllegalMoveError if the rules refuse it, and ValueError if it is no move at all."""
    numbered = {str(number): move for number, move in enumerate(request.legal_moves, 1)}
    move = numbered.get(answer) or _WORDS.get(answer)
    if move is None:
        card = _CARDS.get(answer.removeprefix("attack").removeprefix("defend").replace(" ", ""))
        if card is None:
            raise ValueError(
                HELP if answer in ("", "?", "help") else f"{quoted(answer)} is not a move. {HELP}"
            )
        move = Move(MoveKind.ATTACK if request.view.attacking else MoveKind.DEFEND, card)
    request.view.guess(Random(0)).play(move)  # what is legal never depends on the hidden cards
    return move


def _listed(cards: Iterable[Card]) -> str:
    return " ".join(card.symbol for card in cards)
