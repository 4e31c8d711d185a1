"""A replay as the viewer draws it. All that needs the rules is worked out here, so the browser knows none."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from referee.base.text import counted, printable
from referee.base.units import format_duration
from referee.durak import Card, Move, MoveKind, Rules, State, view_of
from referee.durak.view import draws
from referee.replay.lines import Header, Replay
from referee.replay.playback import bouts, positions
from referee.replay.verdict import explain

_ATTEMPTS = {
    MoveKind.ATTACK: "tries to attack with",
    MoveKind.DEFEND: "tries to defend with",
    MoveKind.TAKE: "tries to take",
    MoveKind.STOP: "tries to stop",
}


class Position(Struct, frozen=True, array_like=True):
    """A list of cards is their codes run together, so that a storyboard is about the size of its replay."""

    hands: tuple[str, str]
    known: tuple[str, str]  # the part of each hand that the other seat has seen
    attacks: str
    defences: str
    stock_size: int
    attacker: int
    to_move: int | None
    playable: str


class Step(Struct, frozen=True, omit_defaults=True):
    """The deal, a move, or the forfeit of one, with the position that it leaves. Step N is move N."""

    position: Position
    seat: int | None = None
    says: str = ""
    card: str = ""
    then: str = ""
    us: int | None = None
    time: str = ""
    bank: str = ""  # if the move drew on it
    note: str = ""
    bout: int = 0  # if it opens one
    disputed: bool = False


class Storyboard(Struct, frozen=True, rename="camel"):
    names: tuple[str, str]
    facts: list[str]
    deck: str
    trump_card: str
    move_time_us: int
    steps: list[Step]
    winner: int | None
    reason: str
    is_forfeit: bool
    verdict: list[str]


def storyboard(replay: Replay) -> Storyboard:
    """Raises ValueError if the rules refuse one of the moves."""
    header, result = replay.header, replay.result
    states = positions(replay)
    names = printable(header.names[0]), printable(header.names[1])
    steps = [
        Step(_position(states[0]), says=f"{names[header.dealer]} deals, and {names[header.opener]} opens")
    ]
    steps += _moves(replay, states)
    if result.ended_on_a_request:
        steps.append(_forfeit(replay, states[-1]))
    return Storyboard(
        names=names,
        facts=[printable(fact) for fact in _facts(header)],
        deck=_codes(header.deck),
        trump_card=states[0].trump_card.code,
        move_time_us=header.clock.move_time_us,
        steps=steps,
        winner=result.winner,
        reason=result.reason,
        is_forfeit=result.reason.is_forfeit,
        verdict=[printable(paragraph) for paragraph in explain(replay).split("\n")],
    )


def _moves(replay: Replay, states: Sequence[State]) -> Iterator[Step]:
    clock = replay.header.clock
    banks = [clock.bank_us] * 2
    opens = {bout.moves.start: bout.number for bout in bouts(states)}
    for index, line in enumerate(replay.moves):
        before, after = states[index : index + 2]
        bank_before = banks[line.seat]
        banks[line.seat] = clock.bank_after(bank_before, line.charged_us)
        yield Step(
            _position(after),
            seat=line.seat,
            says=_words(line.played, before),
            card=line.card.code if line.card else "",
            then=", ".join(
                f"{printable(replay.header.names[seat])} draws {count}"
                for seat, count in draws(before, after)
            ),
            us=line.charged_us,
            time=format_duration(line.charged_us),
            bank=format_duration(banks[line.seat]) if banks[line.seat] < bank_before else "",
            note=printable(line.note),
            bout=opens.get(index, 0),
        )


def _words(move: Move, before: State) -> str:
    if move.kind is MoveKind.ATTACK:
        return "adds" if before.attacks else "attacks with"
    if move.kind is MoveKind.DEFEND:
        return "beats it with"
    if move.kind is MoveKind.TAKE and not before.rules.pile_on:
        return f"takes {counted(len(before.attacks + before.defences), 'card')}"
    return "takes" if move.kind is MoveKind.TAKE else "stops"


def _forfeit(replay: Replay, last: State) -> Step:
    fault = replay.result.faults[last.to_move]
    charged_us = fault.overrun.charged_us if fault and fault.overrun else None
    return Step(
        _position(last),
        seat=last.to_move,
        says=_ATTEMPTS[fault.move] if fault and fault.move else "gives no move",
        card=fault.card.code if fault and fault.card else "",
        then=f"forfeit: {replay.result.reason.replace('-', ' ')}",
        us=charged_us,
        time="" if charged_us is None else format_duration(charged_us),
        disputed=True,
    )


def _position(state: State) -> Position:
    def hand(cards: Iterable[Card]) -> str:
        return _codes(sorted(cards, key=lambda card: (card.suit == state.trump_card.suit, card)))

    return Position(
        hands=(hand(state.hands[0]), hand(state.hands[1])),
        known=(hand(view_of(state, 1).opponent_known_cards), hand(view_of(state, 0).opponent_known_cards)),
        attacks=_codes(state.attacks),
        defences=_codes(state.defences),
        stock_size=len(state.stock),
        attacker=state.attacker,
        to_move=None if state.is_over else state.to_move,
        playable=_codes(move.card for move in state.legal_moves() if move.card),
    )


def _facts(header: Header) -> Iterator[str]:
    yield f"Game {header.game}" + (f", attempt {header.attempt}" if header.attempt > 1 else "")
    if header.night:
        yield f"{header.score[0]}–{header.score[1]} before it"
        yield f"night {header.night}"
    if header.clock.move_time_us:
        yield f"{format_duration(header.clock.move_time_us)} a move"
        yield f"bank {format_duration(header.clock.bank_us)}"
    for setting, default in vars(Rules()).items():
        if (value := getattr(header.rules, setting)) != default:
            yield f"{setting} = {str(value).lower()}"


def _codes(cards: Iterable[Card]) -> str:
    return "".join([card.code for card in cards])
