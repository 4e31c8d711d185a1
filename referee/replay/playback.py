"""Plays a replay's moves through the rules."""

from referee.durak import State, deal
from referee.replay.lines import Header, Replay


def opening(header: Header) -> State:
    return deal(header.deck, header.dealer, header.rules, first_game=header.seeds.cut is not None)


def positions(replay: Replay) -> list[State]:
    """The position before each move, and then the last one. Raises ValueError if the rules refuse a move."""
    states = [opening(replay.header)]
    for line in replay.moves:
        states.append(states[-1].play(line.played))
    return states
