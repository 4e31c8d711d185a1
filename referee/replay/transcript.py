"""A game as text that a person can follow: bout by bout, or at one move. With a `seat`, only what it saw."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest

from referee.base.text import counted, printable
from referee.base.units import format_duration
from referee.durak import Card, State
from referee.durak.view import draws
from referee.replay.lines import Header, MoveLine, Replay
from referee.replay.playback import Bout, bouts, positions
from referee.replay.sight import Sight
from referee.replay.verdict import explain, house_rules, seat_names


class Transcript:
    """The replay must pass `check_game`."""

    def __init__(self, replay: Replay, seat: int | None = None) -> None:
        self._replay, self._seat, self._sight = replay, seat, Sight(seat)
        self._states = positions(replay)
        self._names = [printable(name) for name in seat_names(replay.header)]
        self._width = max(map(len, self._names))

    def whole(self) -> Iterator[str]:
        yield from self._heading(self._replay.header)
        for bout in bouts(self._states):
            yield ""
            yield from self._bout(bout)
        yield ""
        yield "At the end:"
        yield from self._position(self._states[-1])
        yield ""
        yield from self._verdict()

    def at(self, number: int) -> Iterator[str]:
        """The position in which that move was asked for. One past the last move is the end of the game."""
        state, moves = self._states[number - 1], self._replay.moves
        mover = self._names[state.to_move]
        yield from self._heading(self._replay.header)
        yield ""
        yield "At the end:" if state.is_over else f"Before move {number}, with {mover} to move:"
        yield from self._position(state)
        yield f"  Discards: {_cards(sorted(state.discards)) or 'none'}"
        if self._seat is None:
            yield f"  Stock, top first: {_cards(state.stock) or 'empty'}"
        if not state.is_over and self._sight.sees(state.to_move):
            yield f"  Legal moves: {', '.join(map(str, state.legal_moves()))}"
        yield ""
        if number > len(moves):
            yield from self._verdict()
            return
        line = moves[number - 1]
        yield self._move(number, line).strip()
        if self._sight.sees(line.seat) and not line.by_referee:
            wall, cpu, host = map(format_duration, line.timing)
            yield f"Wall time was {wall}, of which the host took {host}. CPU time was {cpu}."

    def _heading(self, header: Header) -> Iterator[str]:
        place = f"{header.series}, night {header.night}" if header.night else "a match"
        attempt = f", attempt {header.attempt}," if header.attempt > 1 else ""
        score = f", at {'–'.join(map(str, header.score))}" if header.points else ""
        sides = header.rules.sides
        seats = [" and ".join(map(str, range(side, len(header.bots), sides))) for side in range(sides)]
        word = "seats" if header.rules.teams else "seat"
        yield printable(" v ".join(f"{header.names[n]} ({word} {seats[n]})" for n in range(sides)) + score)
        yield printable(f"Game {header.game}{attempt} of {place}, begun {header.started}")
        yield f"Clock: {_clock(header)}. Sandbox: {printable(', '.join(header.host.sandbox)) or 'none'}."
        if changed := house_rules(header.rules):
            yield f"House rules: {', '.join(changed)}."
        trump = self._states[0].trump_card
        dealer, trumps = self._names[header.dealer], trump.suit.name.lower()
        yield f"{dealer} deals, and {trump} is turned up: {trumps} are trumps."
        if self._seat is not None:
            yield f"This is only what {self._names[self._seat]} could see."

    def _bout(self, bout: Bout) -> Iterator[str]:
        first = self._states[bout.moves.start]
        stock = f"{counted(len(first.stock), 'card')} in the stock" if first.stock else "the stock is empty"
        trumps = first.trump_card.suit.name.lower()
        whom = f" {self._names[first.defender]}" if len(first.hands) > 2 else ""
        yield f"Bout {bout.number}: {self._names[bout.attacker]} attacks{whom}; {trumps} are trumps; {stock}"
        yield from self._hands(first)
        for index in bout.moves:
            yield self._move(index + 1, self._replay.moves[index])
        if bout.taken is not None:
            yield f"  {self._clearing(bout)}"

    def _clearing(self, bout: Bout) -> str:
        before, after = self._states[bout.moves.stop - 1 : bout.moves.stop + 1]
        last_cards = 1 if self._replay.moves[bout.moves.stop - 1].card else 0  # one can end a bout
        table = counted(len(before.attacks + before.defences) + last_cards, "card")
        clauses = [
            f"{self._names[before.defender]} picks up {table}" if bout.taken else f"{table} are discarded"
        ]
        for seat, count in draws(before, after):
            drawn = _cards(card for card in before.stock if card in after.hands[seat])
            clauses.append(
                f"{self._names[seat]} draws {drawn if self._sight.sees(seat) else counted(count, 'card')}"
            )
        return "; ".join(clauses) + "."

    def _move(self, number: int, line: MoveLine) -> str:
        width = len("transfer 9C" if self._replay.header.rules.transfer else "attack 9C")
        text = f"  {number:>3}. {self._names[line.seat]:<{self._width}}  {line.played!s:<{width}}"
        if line.by_referee:
            text += "  (made by the referee)"
        elif self._sight.sees(line.seat):
            text += f"  {format_duration(line.charged_us):>8}"
            text += f'  "{printable(line.note)}"' if line.note else ""
        return text.rstrip()

    def _position(self, state: State) -> Iterator[str]:
        yield from self._hands(state)
        pairs = " ".join(
            f"{attack}/{defence or '-'}" for attack, defence in zip_longest(state.attacks, state.defences)
        )
        yield f"  Table: {pairs or 'empty'}. Stock: {counted(len(state.stock), 'card')}."

    def _hands(self, state: State) -> Iterator[str]:
        for seat, hand in enumerate(state.hands):
            held = _cards(self._sight.cards(state, seat))
            if hand and not self._sight.sees(seat):
                held = counted(len(hand), "card") + (f", among them {held}" if held else "")
            yield f"  {self._names[seat]:<{self._width}}  holds {held or 'no cards'}"

    def _verdict(self) -> list[str]:
        return explain(self._replay, self._sight).split("\n")


def _cards(cards: Iterable[Card]) -> str:
    return " ".join(map(str, cards))


def _clock(header: Header) -> str:
    clock = header.clock
    if clock.allowed_us(clock.bank_us) is None:
        return "none"
    return f"{format_duration(clock.move_time_us)} a move, and a bank of {format_duration(clock.bank_us)}"
