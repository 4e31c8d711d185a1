"""`referee play`, and the person at the terminal as a player."""

import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from random import Random

from msgspec.structs import replace

from referee.base.errors import InputError, RefusalError
from referee.base.text import counted, listed, ordinal, quoted
from referee.bots.starters import find_bot
from referee.cli.check import at_a_table_of, refuse_overrides, settings_or_defaults
from referee.cli.evidence import read_game
from referee.cli.options import LEAGUE, OVERRIDES, SANDBOX, SEED, Sandbox, argument, option
from referee.cli.output import command, say
from referee.durak import (
    DECK,
    STOP,
    TAKE,
    Card,
    Event,
    IllegalMoveError,
    Move,
    MoveKind,
    Rules,
    SeatView,
    View,
)
from referee.durak.rules import MAX_PLAYERS
from referee.records.lines import Result as GameEnd
from referee.runner.sparring import position_for_person, sparring_with
from referee.scoring.clock import Clock, Timing
from referee.scoring.series import Reason
from referee.table.player import Answer, Footprint
from referee.table.request import GameOver, Request


def play(
    bot: str = argument("BOT", "A bot's path, or a sample's name."),
    others: list[str] | None = argument("[BOT]...", "Up to three more, who sit clockwise from the first."),
    replay: Path | None = option("--from FILE", "Take over a recorded game, at --move."),
    move: int | None = option("--move N", "With --from: you make this move. Default: the first.", min=1),
    seed: str | None = SEED,
    league: Path = LEAGUE,
    overrides: list[str] | None = OVERRIDES,
    sandbox: Sandbox = SANDBOX,
) -> None:
    """Play against bots yourself, in the terminal.

    You see what a bot would be told, and only the bots have a clock. The settings are the league's if there
    is a league, and otherwise the defaults. A single bot takes all the other seats.
    """
    settings = settings_or_defaults(league, overrides)
    if (named := 1 + len(others or ())) >= MAX_PLAYERS:
        raise InputError(f"A table seats you and at most {MAX_PLAYERS - 1} bots, and here are {named}.")
    if move and not replay:
        raise InputError("--move counts in a recorded game. Name its replay with --from.")
    start = position_for_person(read_game(replay)[0], move or 1) if replay else None
    if start:
        refuse_overrides(overrides, "a recorded game goes on under its own rules", "rules")
        conditions = replace(settings.conditions, rules=start.rules)
        bots = [bot, *others] if others else [bot] * (start.rules.players - 1)
    elif others:
        bots = [bot, *others]
        conditions = at_a_table_of(1 + len(bots), settings.conditions, overrides)
    else:
        conditions = settings.conditions
        bots = [bot] * (conditions.rules.players - 1)
    venue = sandbox.venue().under(settings)
    winners: list[int | None] = []
    with sparring_with(list(map(find_bot, bots)), conditions, venue, seed) as sparring:
        names, rules = sparring.names, conditions.rules
        sides = [listed(names[side :: rules.sides]) for side in range(rules.sides)]
        say(f"{sides[0]} play {listed(sides[1:])}. {help_for(rules)}")
        with suppress(PersonLeft):
            while not winners or ask("Another game? [Y/n] ") not in ("n", "no"):
                say(f"\nGame {len(winners) + 1}")
                result, forfeits = sparring.play(Person(names), len(winners) + 1, start)
                say()
                _tell_of_forfeits(result, forfeits, bots)
                if not result.reason.is_forfeit:
                    say(_outcome(result, sides, rules))
                winners.append(result.winner)
    say(", ".join(f"{name} {winners.count(side)}" for side, name in enumerate(sides)) + ".")


def _tell_of_forfeits(result: GameEnd, forfeits: dict[int, str], bots: Sequence[str]) -> None:
    for seat, fault in enumerate(result.faults):
        if fault:
            verdict = f"{forfeits[seat]} See: {command('check', bots[seat - 1])}"
            if fault.reason is Reason.NO_START:
                raise RefusalError(verdict)
            say(verdict)


def _outcome(result: GameEnd, sides: Sequence[str], rules: Rules) -> str:
    if result.void:
        return f"The game is void, through no fault of a bot: {result.void.detail}"
    if rules.sides > 2:
        ranked = sorted(zip(result.places, sides, strict=True), key=lambda entry: entry[0])
        return f"The places: {', '.join(f'{ordinal(place)} {name}' for place, name in ranked)}."
    if result.winner is None:
        return "It is a draw."
    if rules.teams:
        return f"{sides[result.winner]} win."
    return f"{sides[1]} wins: you are the durak." if result.winner else f"You win: {sides[1]} is the durak."


_LONGEST_ANSWER = 200
_CARDS = {
    f"{rank}{suit}".casefold(): card
    for card in DECK
    for rank in (card.code[0], card.rank.symbol)
    for suit in (card.code[1], card.suit.symbol)
}
_WORDS = {"t": TAKE, "take": TAKE, "s": STOP, "stop": STOP}
_TRANSFER = re.compile("transfer|pass|p")
_DEEDS = {
    MoveKind.ATTACK: "attacks with",
    MoveKind.DEFEND: "defends with",
    MoveKind.TAKE: "takes",
    MoveKind.STOP: "stops",
    MoveKind.TRANSFER: "passes the attack on with",
}


def help_for(rules: Rules) -> str:
    transfer = " transfer 9c (p 9c)," if rules.transfer else ""
    return f"Type a move's number, a card such as 9c or 10h,{transfer} take (t), stop (s), or quit (q)."


class PersonLeft(BaseException):
    """Like Ctrl-C, it must pass through the table, which would take an Exception for a failure."""


class Person:
    """Sees what a bot would be told, and has no clock."""

    def __init__(self, names: Sequence[str]) -> None:
        """`names` go clockwise from the person's own."""
        self._names = names

    def start(self, rules: Rules, clock: Clock, seed: int = 0) -> None:
        pass

    def play(self, request: Request, allowed_us: int | None) -> Answer:
        self._tell(request.events)
        if len(self._names) > 2 and list(request.legal_moves) == [STOP]:  # which is most of its turns
            say("You can add nothing.")
            return Answer(STOP, "", Timing(0, 0))
        self._show(request.view, request.legal_moves)
        while True:
            try:
                return Answer(read_move(ask("Your move: "), request), "", Timing(0, 0))
            except IllegalMoveError as error:
                say(f"That is not allowed: {error}.")
            except ValueError as error:
                say(str(error))

    def end_game(self, news: GameOver | None) -> Footprint:
        self._tell(news.events if news else ())
        return Footprint()

    def stop(self) -> None:
        pass

    def _tell(self, events: Iterable[Event]) -> None:
        for event in events:
            name, move = self._names[event.seat], event.move
            if move:
                say(f"{name} {_DEEDS[move.kind]}{f' {move.card.symbol}' if move.card else ''}.")
            else:
                say(f"{name} {'draws' if event.seat else 'draw'} {counted(event.drew, 'card')}.")

    def _show(self, view: View, moves: Sequence[Move]) -> None:
        stock = f"{view.stock_size}, with {view.trump_card.symbol} last" if view.stock_size else "empty"
        pairs = zip_longest(view.attacks, view.defences)
        table = "  ".join(
            f"{attack.symbol}/{defence.symbol if defence else '?'}" for attack, defence in pairs
        )
        hand = sorted(view.hand, key=lambda card: (card.suit == view.trump, card.suit, card.rank))
        menu = (f"[{number}] {_offer(move)}" for number, move in enumerate(moves, 1))
        say()
        say(f"  Trumps    {view.trump.symbol}   Stock {stock}")
        if len(self._names) == 2:
            say(f"  Opponent  {_holding(view.seats[1])}")
        else:
            for name, seat in zip(self._names[1:], view.seats[1:], strict=True):
                say(f"  {name:<9} {_holding(seat)}{_parts(seat)}")
        say(f"  Table     {table or 'empty'}")
        say(f"  You hold  {_cards(hand) or 'nothing'}")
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
    move = numbered.get(answer) or _WORDS.get(answer) or _move_with_a_card(answer, request)
    if move is None:
        advice = help_for(request.view.rules)
        raise ValueError(
            advice if answer in ("", "?", "help") else f"{quoted(answer)} is not a move. {advice}"
        )
    request.view.guess(Random(0)).play(move)  # what is legal never depends on the hidden cards
    return move


def _move_with_a_card(answer: str, request: Request) -> Move | None:
    """A card alone defends if it can, and otherwise transfers if it can. A lone transfer needs no card."""
    transfers = [move for move in request.legal_moves if move.kind is MoveKind.TRANSFER]
    if request.view.rules.transfer and (word := _TRANSFER.match(answer)):
        if card := _CARDS.get(answer[word.end() :].replace(" ", "")):
            return Move(MoveKind.TRANSFER, card)
        return transfers[0] if word[0] == answer and len(transfers) == 1 else None
    named = answer.removeprefix("attack").removeprefix("defend")
    if (card := _CARDS.get(named.replace(" ", ""))) is None:
        return None
    usual = Move(MoveKind.ATTACK if request.view.attacking else MoveKind.DEFEND, card)
    fitting = (move for move in request.legal_moves if move.card == card and named == answer)
    return next(fitting, usual)


def _offer(move: Move) -> str:
    if move.card is None:
        return move.kind
    return f"transfer {move.card.symbol}" if move.kind is MoveKind.TRANSFER else move.card.symbol


def _holding(seat: SeatView) -> str:
    known = f", among them {_cards(seat.known_cards)}" if seat.known_cards else ""
    return "is out" if seat.went_out else counted(seat.hand_size, "card") + known


def _parts(seat: SeatView) -> str:
    parts = {"your partner": seat.is_partner, "defends": seat.defends, "opened": seat.opened}
    return "".join(f"; {part}" for part, has_it in parts.items() if has_it)


def _cards(cards: Iterable[Card]) -> str:
    return " ".join(card.symbol for card in cards)
