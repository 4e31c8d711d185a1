"""A game in plain words: its verdict, and its course, bout by bout or at one move.

With a `seat`, it tells only what that seat saw. The text holds bots' names as they are, so escape it where it
is shown.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from referee.base.limits import Limits
from referee.base.text import counted, listed, printable
from referee.base.units import format_duration, format_size
from referee.durak import Card, IllegalMoveError, Rules, State
from referee.durak.rules import STALEMATE_BOUTS
from referee.durak.view import draws
from referee.records.lines import BadReply, Blame, Excess, Fault, Header, MoveLine, Overrun, Replay, Void
from referee.records.playback import EVERYTHING, Bout, Sight, bouts, positions
from referee.scoring.clock import Clock
from referee.scoring.series import Reason

_BAD_REPLIES = {
    BadReply.NO_MOVE: "held no move",
    BadReply.UNKNOWN_ENUM: "held a value that the protocol does not have",
    BadReply.WRONG_SHAPE: "was not a whole move",
    BadReply.GARBAGE: "was not a PlayResponse",
    BadReply.TOO_LARGE: "was too large",
    BadReply.GRPC_ERROR: "was a gRPC error",
}
_BLAMED = {
    Blame.HOST: "the host failed",
    Blame.HOST_MEMORY: "the host ran out of memory",
    Blame.REFEREE: "the referee has a bug",
}


def summary(replay: Replay, sight: Sight = EVERYTHING) -> str:
    """One line: `greedy forfeits game 3: move 17 took 1.31 s, 0.31 s more than it had.`"""
    header, result = replay.header, replay.result
    game, moves = f"game {header.game}", counted(len(replay.moves), "move")
    if result.void:
        return f"{game.capitalize()} is void: {_BLAMED[result.void.blame]}."
    sentences = [
        f"{seat_names(header)[seat]} forfeits {game}: "
        f"{_offence_of(seat, fault, replay) if sight.sees(seat) else fault.reason}."
        for seat, fault in enumerate(result.faults)
        if fault
    ]
    if result.reason is Reason.STALEMATE:
        sentences.append(f"{game.capitalize()} ends in stalemate after {moves}.")
    elif result.reason is Reason.DRAW:
        sentences.append(f"{game.capitalize()} is a draw after {moves}.")
    elif result.reason is Reason.PLAYED_OUT and result.winner is None:
        sentences.append(f"{_sides_in_place(1, replay)} share first place in {game}, after {moves}.")
    elif result.reason is Reason.PLAYED_OUT:
        others = listed([name for name in dict.fromkeys(header.names) if name != _sides_in_place(1, replay)])
        sentences.append(f"{_sides_in_place(1, replay)} wins {game} against {others} in {moves}.")
    return printable(" ".join(sentences))


def seat_names(header: Header) -> list[str]:
    """Partners have one name, as have a house bot's copies, so they are told apart by their seats."""
    names = header.names
    return [f"{name} (seat {seat})" if names.count(name) > 1 else name for seat, name in enumerate(names)]


def house_rules(rules: Rules) -> list[str]:
    """Those that differ from the classic game's, as league.toml has them."""
    own = vars(rules)
    return [f"{key} = {own[key]}".lower() for key, usual in vars(Rules()).items() if own[key] != usual]


def _sides_in_place(place: int, replay: Replay) -> str:
    places = replay.game_result.places_among(replay.header.rules.sides)
    return listed([replay.header.names[side] for side, own in enumerate(places) if own == place])


def _offence_of(seat: int, fault: Fault, replay: Replay) -> str:
    return offence(fault, replay.forfeited_move(seat), replay.header.limits)


def explain(replay: Replay, sight: Sight = EVERYTHING) -> str:
    """The summary and the grounds for it, a paragraph a line. The replay must pass `check_game`."""
    return "\n".join(paragraphs(replay, sight))


def paragraphs(replay: Replay, sight: Sight = EVERYTHING) -> list[str]:
    return [*map(printable, [summary(replay, sight), *_grounds(replay, positions(replay), sight)])]


def offence(fault: Fault, move_number: int, limits: Limits) -> str:
    """What the bot did, as a clause."""
    move = f"move {move_number}"
    starting = fault.reason is Reason.NO_START
    when = "before it was ready" if starting else f"by {move}"
    if fault.reason is Reason.ILLEGAL_MOVE:
        return f"{move}, {fault.sent}, is illegal: {fault.detail}"
    if fault.overrun and starting:
        return f"it was not ready within {format_duration(fault.overrun.allowed_us)}"
    if fault.overrun and fault.reason is Reason.TIMEOUT:
        charged_us, allowed_us = fault.overrun.charged_us, fault.overrun.allowed_us
        if not fault.sent:  # it was cut short, so the charge would make it look nearly in time
            return f"it had not answered {move} when its {format_duration(allowed_us)} ran out"
        over = format_duration(charged_us - allowed_us)
        return f"{move} took {format_duration(charged_us)}, {over} more than it had"
    if fault.excess:
        return f"{when} it {_use(fault.excess, limits)}"
    if fault.reply:
        status = f" ({fault.grpc_status})" if fault.grpc_status else ""
        return f"its reply to {'the greeting' if starting else move} {_BAD_REPLIES[fault.reply]}{status}"
    if fault.signal:
        return f"{when} it had been ended by {fault.signal}"
    if fault.exit_status is not None:
        return f"{when} it had exited with status {fault.exit_status}"
    return fault.detail.rstrip(".")


def _use(excess: Excess, limits: Limits) -> str:
    limit = getattr(limits, excess.limit)
    if excess.limit == "processes":
        return f"had {excess.used:,} processes and threads, and the limit is {limit:,}"
    what = "memory" if excess.limit == "memory" else "scratch space"
    return f"used {format_size(excess.used)} of {what}, and the limit is {format_size(limit)}"


def _grounds(replay: Replay, states: Sequence[State], sight: Sight) -> Iterator[str]:
    header, result = replay.header, replay.result
    if result.void:
        yield from _void_grounds(result.void)
        return
    if states[-1].is_over and not any(result.faults):
        yield _ending(replay, states[-1])
    for seat, fault in enumerate(result.faults):
        if fault and sight.sees(seat):
            yield from _fault_grounds(seat, fault, replay, states[replay.forfeited_move(seat) - 1])
    if result.reason is Reason.NO_START and header.points:
        losers = [header.names[side] for side in range(header.rules.sides) if side != result.winner]
        everyone = "Both" if len(losers) == 2 else "All"
        who = everyone if result.winner is None else listed(losers)
        yield f"{who} lose{'s' * (len(losers) == 1)} the series. Games that were already played stand."
    elif result.reason.is_forfeit and result.winner is not None:
        yield f"That is the bot's own fault, so {header.names[result.winner]} wins the game."
    elif any(result.faults) and not result.reason.is_forfeit:
        yield "The others played on. For a bot that has forfeited, the referee makes the first legal move."
    if header.rules.sides > 2:
        places = (f"{place}. {_sides_in_place(place, replay)}" for place in sorted(set(result.places)))
        yield f"The places: {'; '.join(places)}."


def _ending(replay: Replay, last: State) -> str:
    rules = replay.header.rules
    durak = replay.game_result.durak_among(rules.sides)
    if last.is_stalemate:
        return f"{STALEMATE_BOUTS} bouts in a row were taken with no card drawn, so there is no durak."
    if durak is None and rules.players == 2:
        return "Both hands were empty at the end of the last bout. No point is given."
    if durak is None:
        return "The last hands were all empty at the end of one bout, so there is no durak."
    held = counted(sum(map(len, last.hands)), "card")
    return (
        f"{_sides_in_place(1, replay)} {'were' if last.winner is None else 'was'} first out of cards with "
        f"the stock empty, and {replay.header.names[durak]} is the durak, with {held} in hand (rule 9)."
    )


def _void_grounds(void: Void) -> Iterator[str]:
    yield f"The cause: {void.detail.rstrip('.')}."
    yield "No bot is at fault. The game counts for nobody, and is played again on the same deal."
    if void.blame is Blame.REFEREE:
        yield "The host is not at fault either. Please report the bug, with this replay."


def _fault_grounds(seat: int, fault: Fault, replay: Replay, last: State) -> Iterator[str]:
    name = seat_names(replay.header)[seat]
    if fault.reason is Reason.ILLEGAL_MOVE and fault.sent:
        yield from _illegal_move_grounds(name, fault, last)
        return
    if fault.overrun:
        yield from _time_grounds(name, fault, fault.overrun, replay.header)
    if fault.detail and fault.detail.rstrip(".") != _offence_of(seat, fault, replay):
        yield f"The referee noted: {fault.detail.rstrip('.')}."
    usage = replay.result.usage
    if usage and usage[seat].output_sha256:
        where = ": its author can read that in a served site's enter.html, or ask the organiser"
        yield f"What {name} printed is in its private log{where if replay.header.night else ''}."


def _illegal_move_grounds(name: str, fault: Fault, last: State) -> Iterator[str]:
    assert fault.sent is not None
    try:
        last.play(fault.sent)
    except IllegalMoveError as error:
        yield f"{name} sent {fault.sent}, but {error}."
    hand = _cards(sorted(last.hands[last.to_move]))
    table = _cards(last.attacks + last.defences) or "empty"
    yield f"It held {hand}, the table was {table}, and {last.trump_card.suit.name.lower()} were trumps."
    yield f"Its legal moves were: {', '.join(map(str, last.legal_moves()))}."


def _time_grounds(name: str, fault: Fault, overrun: Overrun, header: Header) -> Iterator[str]:
    if fault.reason is Reason.NO_START:
        yield f"{name} had {_exact(overrun.allowed_us)} to start."
    else:
        move_time_us = header.clock.move_time_us
        yield (
            f"{name} had {_exact(overrun.allowed_us)}: {format_duration(move_time_us)} for the move, and "
            f"{format_duration(overrun.allowed_us - move_time_us)} left in its bank."
        )
    if header.clock.is_fuel:
        yield from _fuel_grounds(fault, overrun, header.clock)
        return
    yield (
        f"Wall time was {_exact(overrun.wall_us)}, of which the host took {_exact(overrun.host_us)}. "
        f"Its CPU time was {_exact(overrun.cpu_us)}."
    )
    yield (
        "A bot is charged the wall time less the host's part, or its CPU time if that is more: "
        f"{_exact(overrun.charged_us)}."
    )
    if fault.sent:
        yield f"Its answer, {fault.sent}, came too late and was not played."
    elif fault.reason is Reason.TIMEOUT:
        yield "It had not answered by then, so the referee stopped waiting."


def _fuel_grounds(fault: Fault, overrun: Overrun, clock: Clock) -> Iterator[str]:
    yield (
        f"Time here is fuel: about one unit an instruction, and {clock.fuel_per_second:,} to the second. "
        f"So it had {clock.fuel_for(overrun.allowed_us):,} units, and a sleep or a wait uses them up too."
    )
    if fault.detail:
        yield "It stood waiting for input that could not come, so it was charged all that it had."
    else:
        yield "It needed more, and was stopped. Neither the host's speed nor its load had any part in that."


def _exact(microseconds: int) -> str:
    """To the microsecond, so that the reader can repeat the arithmetic."""
    return f"{microseconds // 1000:,}.{microseconds % 1000:03} ms"


class Transcript:
    """The replay must pass `check_game`."""

    def __init__(self, replay: Replay, seat: int | None = None) -> None:
        self._replay, self._seat, self._sight = replay, seat, Sight(seat)
        self._states = positions(replay)
        self._names = [printable(name) for name in seat_names(replay.header)]
        self._width = max(map(len, self._names))

    def whole(self) -> Iterator[str]:
        yield from self._heading()
        for bout in bouts(self._states):
            yield ""
            yield from self._bout(bout)
        yield ""
        yield "At the end:"
        yield from self._position(self._states[-1])
        yield ""
        yield from paragraphs(self._replay, self._sight)

    def at(self, number: int) -> Iterator[str]:
        """The position in which that move was asked for. One past the last move is the end of the game."""
        state, moves = self._states[number - 1], self._replay.moves
        mover = self._names[state.to_move]
        yield from self._heading()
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
            yield from paragraphs(self._replay, self._sight)
            return
        line = moves[number - 1]
        yield self._move(number, line).strip()
        if self._sight.sees(line.seat) and not line.by_referee:
            wall, cpu, host = map(format_duration, line.timing)
            yield f"Wall time was {wall}, of which the host took {host}. CPU time was {cpu}."

    def _heading(self) -> Iterator[str]:
        header = self._replay.header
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
        table = table_in_words(state.attacks, state.defences)
        yield f"  Table: {table}. Stock: {counted(len(state.stock), 'card')}."

    def _hands(self, state: State) -> Iterator[str]:
        for seat, hand in enumerate(state.hands):
            held = _cards(self._sight.cards(state, seat))
            if hand and not self._sight.sees(seat):
                held = counted(len(hand), "card") + (f", among them {held}" if held else "")
            yield f"  {self._names[seat]:<{self._width}}  holds {held or 'no cards'}"


def table_in_words(attacks: Sequence[Card], defences: Sequence[Card]) -> str:
    pairs = (f"{attack}/{defence or '-'}" for attack, defence in zip_longest(attacks, defences))
    return " ".join(pairs) or "empty"


def _cards(cards: Iterable[Card]) -> str:
    return " ".join(map(str, cards))


def _clock(header: Header) -> str:
    clock = header.clock
    if clock.allowed_us(clock.bank_us) is None:
        return "none"
    return f"{format_duration(clock.move_time_us)} a move, and a bank of {format_duration(clock.bank_us)}"
