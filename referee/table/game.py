"""A game in progress: the position, the banks, and what each seat has yet to be told."""

from collections.abc import Sequence
from functools import cache

from referee.durak import Event, Move, Rules, State, view_of
from referee.durak.view import draws
from referee.replay.lines import Header, Replay, Result
from referee.replay.playback import opening
from referee.scoring.clock import Banks, Clock
from referee.scoring.seeds import Seeds, request_seed
from referee.table.request import GameOver, Request, SeriesScore


class Game:
    def __init__(self, state: State, clock: Clock, seeds: Seeds, scores: Sequence[SeriesScore]) -> None:
        """`scores` says how the series stands for each seat."""
        self.state = state
        self.banks = Banks.full(clock, len(state.hands))
        self.move_number = 1
        self._untold: list[list[Event]] = [[] for _ in state.hands]
        self._seeds = [bytes.fromhex(seed) for seed in seeds.bots]
        self._scores = scores

    @staticmethod
    def alone(rules: Rules, clock: Clock, seeds: Seeds, score: SeriesScore) -> "Game":
        """A game that no replay records. It begins as a series does, with a cut."""
        state = seeds.dealt(rules, seeds.cut_dealer())
        return Game(state, clock, seeds, [score] * len(state.hands))

    @staticmethod
    def of(header: Header) -> "Game":
        state = opening(header)
        scores = [
            SeriesScore(header.game, points, max(_others(header.score, side)), header.points or 0)
            for side, points in enumerate(header.score)
        ]
        return Game(
            state,
            header.clock,
            header.seeds,
            [scores[header.rules.side_of(seat)] for seat in range(len(header.bots))],
        )

    def start_seed(self, seat: int) -> int:
        return request_seed(self._seeds[seat], 0)

    def request(self) -> Request:
        """For the seat that is to move."""
        seat = self.state.to_move
        return Request(
            view_of(self.state, seat),
            self.state.legal_moves(),
            self._untold[seat],
            self.move_number,
            self.banks.clock.move_time_us,
            self.banks.left_us[seat],
            self._scores[seat],
            request_seed(self._seeds[seat], self.move_number),
        )

    def play(self, move: Move, charged_us: int) -> None:
        """Raises IllegalMoveError, and then nothing has changed."""
        before, mover = self.state, self.state.to_move
        self.state = before.play(move)
        self.move_number += 1
        self.banks = self.banks.after(mover, charged_us)
        self._untold[mover] = []
        drawn, seats = draws(before, self.state), len(before.hands)
        for seat, untold in enumerate(self._untold):
            if seat != mover:
                untold.append(_event((mover - seat) % seats, move, 0))
            for drawer, count in drawn:
                untold.append(_event((drawer - seat) % seats, None, count))

    def news(self, seat: int, result: Result) -> GameOver:
        side = self.state.rules.side_of(seat)
        place = result.places[seat] if result.places else 1 if result.winner in (None, side) else 2
        won = None if place == 1 and result.winner is None else result.winner == side
        return GameOver(won, result.reason, self._untold[seat], place)


def requests_in(replay: Replay) -> list[tuple[int, Request]]:
    """The request for each move, with its seat, and then any that ended the game unanswered.

    Of those for the moves that the referee made for a seat, only the first was sent.
    """
    game = Game.of(replay.header)
    sent = []
    for line in replay.moves:
        sent.append((line.seat, game.request()))
        game.play(line.played, line.charged_us)
    if replay.result.ended_on_a_request:
        sent.append((game.state.to_move, game.request()))
    return sent


@cache
def _event(seats_away: int, move: Move | None, drew: int) -> Event:
    return Event(seats_away if seats_away > 1 else bool(seats_away), move, drew)


def _others(values: Sequence[int], own: int) -> list[int]:
    return [value for index, value in enumerate(values) if index != own]
