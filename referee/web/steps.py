"""A game as the viewer steps through it: each move in words, with the position that it leaves."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from referee.base.text import counted, printable
from referee.base.units import format_duration
from referee.durak import Card, Move, MoveKind, State
from referee.durak.seating import still_in
from referee.durak.view import draws
from referee.records.endings import Mistake
from referee.records.lines import Fault, Replay
from referee.records.playback import Sight, banks_in, bouts, known_to_all, positions
from referee.records.transcript import seat_names

HIDDEN_CARD = "??"


class Position(Struct, frozen=True, array_like=True):
    """A list of cards is their codes run together, so that a storyboard is about the size of its replay."""

    hands: list[str]
    known: list[str]  # the part of each hand that all have seen
    attacks: str
    defences: str
    stock_size: int
    discarded: int  # how many of the storyboard's discards
    roles: str  # a letter for each seat, which felt.js spells out
    to_move: int | None
    playable: str


class Mark(Struct, frozen=True):
    """A remark that stands out on a move. Its kind is its class in the style sheet."""

    kind: str
    words: str


class Private(Struct, frozen=True, omit_defaults=True):
    """The part of a step that only the seat which moved could know."""

    us: int | None = None
    time: str = ""
    bank: str = ""  # if the move drew on it
    note: str = ""
    tried: str = ""  # a move that was forfeited
    card: str = ""  # of that move


class Step(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """The deal, a move, or the forfeit that ends a game. Step N is move N."""

    position: Position
    seat: int | None = None
    says: str = ""
    card: str = ""
    then: str = ""
    bout: int = 0  # if it opens one
    by_referee: bool = False
    marks: tuple[Mark, ...] = ()
    private: Private | None = None


class Steps:
    """Raises ValueError if the rules refuse one of the moves."""

    def __init__(self, replay: Replay, sight: Sight, mistakes: Iterable[Mistake]) -> None:
        self._replay, self._sight = replay, sight
        self.states = positions(replay)
        self.names = [printable(name) for name in seat_names(replay.header)]
        self._mistakes = {mistake.move: mistake for mistake in mistakes}
        self._banks = banks_in(replay)
        self._openings = {bout.moves.start + 1: bout.number for bout in bouts(self.states)}
        self._faults = {
            (replay.forfeited_move(seat), seat): fault
            for seat, fault in enumerate(replay.result.faults)
            if fault
        }

    def __iter__(self) -> Iterator[Step]:
        header, moves, last = self._replay.header, self._replay.moves, self.states[-1]
        deal = f"{self.names[header.dealer]} deals, and {self.names[header.opener]} opens"
        yield Step(self._position(self.states[0]), says=deal)
        yield from map(self._move, range(1, len(moves) + 1))
        if self._replay.result.ended_on_a_request:
            fault = self._faults.get((len(moves) + 1, last.to_move))
            yield Step(
                self._position(last),
                seat=last.to_move,
                marks=_forfeit(fault),
                private=_evidence(fault) if self._sight.sees(last.to_move) else None,
            )

    def _move(self, number: int) -> Step:
        line = self._replay.moves[number - 1]
        before, after = self.states[number - 1 : number + 1]
        fault = self._faults.get((number, line.seat))
        private = _evidence(fault) if line.by_referee else self._thinking(number)
        return Step(
            self._position(after),
            seat=line.seat,
            says=_words(line.played, before, after),
            card=line.card.code if line.card else "",
            then=", ".join(self._consequences(line.played, before, after)),
            bout=self._openings.get(number, 0),
            by_referee=line.by_referee,
            marks=_forfeit(fault) + _thrown_win(self._mistakes.get(number)),
            private=private if self._sight.sees(line.seat) else None,
        )

    def _thinking(self, number: int) -> Private:
        line = self._replay.moves[number - 1]
        before, after = (banks.left_us[line.seat] for banks in self._banks[number - 1 : number + 1])
        bank = format_duration(after) if after < before else ""
        return Private(line.charged_us, format_duration(line.charged_us), bank, printable(line.note))

    def _consequences(self, move: Move, before: State, after: State) -> Iterator[str]:
        if move.kind is MoveKind.TRANSFER and not after.is_over:
            yield f"{self.names[after.defender]} must defend"
        if before.defender_takes and not after.attacks:
            pile = len(before.attacks + before.defences) + bool(move.card)
            yield f"{self.names[before.defender]} picks up {counted(pile, 'card')}"
        for seat, count in draws(before, after):
            yield f"{self.names[seat]} draws {count}"
        for group in after.out[len(before.out) :]:
            yield from (f"{self.names[seat]} is out" for seat in group)

    def _position(self, state: State) -> Position:
        def in_order(cards: Iterable[Card]) -> str:
            return codes(sorted(cards, key=lambda card: (card.suit == state.trump_card.suit, card)))

        hands = [self._sight.cards(state, seat) for seat in range(len(state.hands))]
        legal_moves = state.legal_moves() if self._sight.sees(state.to_move) else []
        return Position(
            hands=[
                in_order(named) + HIDDEN_CARD * (len(held) - len(named))
                for named, held in zip(hands, state.hands, strict=True)
            ],
            known=[in_order(known_to_all(state, seat)) for seat in range(len(hands))],
            attacks=codes(state.attacks),
            defences=codes(state.defences),
            stock_size=len(state.stock),
            discarded=len(state.discards),
            roles="".join(_role(state, seat) for seat in range(len(hands))),
            to_move=None if state.is_over else state.to_move,
            playable=codes(move.card for move in legal_moves if move.card),
        )


def step_before(replay: Replay, move: int) -> int:
    """The step that shows the position in which a move was asked for."""
    return move if move > len(replay.moves) and replay.result.ended_on_a_request else move - 1


def codes(cards: Iterable[Card]) -> str:
    return "".join([card.code for card in cards])


def _role(state: State, seat: int) -> str:
    if seat not in still_in(len(state.hands), state.out):
        return "O"
    if seat == state.defender:
        return "T" if state.defender_takes else "D"
    if seat == state.attacker:
        return "A"
    return "M" if seat in state.roles.attackers else "W"


def _words(move: Move, before: State, after: State) -> str:
    unbeaten = before.attacks[len(before.defences) :]
    match move.kind:
        case MoveKind.ATTACK:
            return "adds" if before.attacks else "attacks with"
        case MoveKind.DEFEND:
            which = unbeaten[0].rank.symbol + unbeaten[0].suit.symbol if len(unbeaten) > 1 else "it"
            return f"beats {which} with"
        case MoveKind.TRANSFER:
            return "transfers with"
        case MoveKind.TAKE:
            pile = counted(len(before.attacks + before.defences), "card")
            return "takes" if after.attacks else f"takes {pile}"
        case MoveKind.STOP:
            return "adds nothing" if after.attacks else "stops"


def _forfeit(fault: Fault | None) -> tuple[Mark, ...]:
    return (Mark("forfeit", f"forfeit: {fault.reason.replace('-', ' ')}"),) if fault else ()


def _thrown_win(mistake: Mistake | None) -> tuple[Mark, ...]:
    """Either seat could know it: with the stock empty, each can work out the other's hand."""
    if mistake is None:
        return ()
    return (Mark("mistake", f"turns a win into a {mistake.after}: {mistake.better} wins"),)


def _evidence(fault: Fault | None) -> Private | None:
    if fault is None:
        return None
    charged_us = fault.overrun.charged_us if fault.overrun else None
    return Private(
        us=charged_us,
        time="" if charged_us is None else format_duration(charged_us),
        tried=f"tries to {fault.move}{' with' * bool(fault.card)}" if fault.move else "gives no move",
        card=fault.card.code if fault.card else "",
    )
