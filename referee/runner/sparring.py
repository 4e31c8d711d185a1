"""Games between a person and bots. None is recorded."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from referee.base.errors import InputError
from referee.base.text import counted
from referee.bots.names import named_apart
from referee.durak import State
from referee.records.lines import Conditions, MoveLine, Replay, Result, forfeited_move
from referee.records.playback import positions
from referee.records.transcript import offence
from referee.runner.venue import Venue
from referee.scoring.seeds import match_seeds, secret_from_text
from referee.table.game import Game, play_game
from referee.table.player import Player
from referee.table.request import SeriesScore


class Sparring(NamedTuple):
    names: Sequence[str]  # by seat
    bots: Sequence[Player]  # clockwise from the person
    conditions: Conditions
    secret: bytes

    def play(self, person: Player, number: int, start: State | None = None) -> tuple[Result, dict[int, str]]:
        """The result, and a sentence for each seat that forfeited. In `start`, the person is to move."""
        rules, limits = self.conditions.rules, self.conditions.limits
        seeds = match_seeds(self.secret, number, rules.players)
        game = Game.alone(rules, self.conditions.clock, seeds, SeriesScore(number))
        game.state = start or game.state
        moves: list[MoveLine] = []
        result, _ = play_game(game, (person, *self.bots), moves.append)
        return result, {
            seat: f"{self.names[seat]} forfeits game {number}: "
            f"{offence(fault, forfeited_move(moves, seat), limits)}."
            for seat, fault in enumerate(result.faults)
            if fault
        }


def position_for_person(replay: Replay, move: int) -> State:
    """The position in which that move was asked for, with the table turned so that the person is to move."""
    states = [state for state in positions(replay) if not state.is_over]
    if move > len(states):
        raise InputError(f"This game asks for {counted(len(states), 'move')}, so there is no move {move}.")
    state = states[move - 1]
    turn, seats = state.to_move, len(state.hands)
    return state._replace(
        hands=state.hands[turn:] + state.hands[:turn],
        attacker=(state.attacker - turn) % seats,
        out=tuple(tuple((seat - turn) % seats for seat in group) for group in state.out),
    )


@contextmanager
def sparring_with(
    submissions: Sequence[Path], conditions: Conditions, venue: Venue, seed: str | None = None
) -> Iterator[Sparring]:
    """With a submission for each of the other seats, clockwise."""
    players = conditions.rules.players
    if len(submissions) != players - 1:
        raise InputError(
            f"A table of {players} has room for you and {counted(players - 1, 'bot')}, and here are "
            f"{len(submissions)}. Name one for each seat, or one for all of them."
        )
    secret = secrets.token_bytes() if seed is None else secret_from_text(seed)
    with (
        venue.visited_by(submissions, conditions.clock) as (store, stored),
        venue.seated(store, [bot.digest for bot in stored], conditions.limits) as bots,
    ):
        yield Sparring(named_apart(["You", *(bot.name for bot in stored)]), bots, conditions, secret)
