"""A game in progress: the position, both banks, and what each seat has yet to be told."""

from referee.durak import Event, Move, view_of
from referee.durak.view import draws
from referee.replay.lines import Header, Replay, Result
from referee.replay.playback import opening
from referee.scoring.seeds import request_seed
from referee.table.request import GameOver, Request, SeriesScore


class Game:
    def __init__(self, header: Header) -> None:
        self.state = opening(header)
        self.move_number = 1
        self._clock = header.clock
        self._banks = [header.clock.bank_us] * 2
        self._untold: list[list[Event]] = [[], []]
        self._seeds = [bytes.fromhex(seed) for seed in header.seeds.bots]
        self._scores = [
            SeriesScore(header.game, header.score[seat], header.score[1 - seat], header.points or 0)
            for seat in (0, 1)
        ]

    def allowed_us(self, seat: int) -> int | None:
        return self._clock.allowed_us(self._banks[seat])

    def request(self, seat: int) -> Request:
        """The request for the seat that is to move."""
        return Request(
            view_of(self.state, seat),
            self.state.legal_moves(),
            self._untold[seat],
            self.move_number,
            self._clock.move_time_us,
            self._banks[seat],
            self._scores[seat],
            request_seed(self._seeds[seat], self.move_number),
        )

    def play(self, seat: int, move: Move, charged_us: int) -> None:
        """Raises IllegalMoveError, and then nothing has changed."""
        before = self.state
        self.state = before.play(move)
        self.move_number += 1
        self._banks[seat] = self._clock.bank_after(self._banks[seat], charged_us)
        self._untold[seat] = []
        self._untold[1 - seat].append(Event(True, move))
        for drawer, count in draws(before, self.state):
            self._untold[drawer].append(Event(False, drew=count))
            self._untold[1 - drawer].append(Event(True, drew=count))

    def news(self, seat: int, result: Result) -> GameOver:
        won = None if result.winner is None else result.winner == seat
        return GameOver(won, result.reason, self._untold[seat])


def requests_in(replay: Replay) -> list[tuple[int, Request]]:
    """Each request that was sent, with the seat that got it. The last may have ended the game unanswered."""
    game = Game(replay.header)
    sent = []
    for line in replay.moves:
        sent.append((line.seat, game.request(line.seat)))
        game.play(line.seat, line.played, line.charged_us)
    if replay.result.ended_on_a_request:
        sent.append((game.state.to_move, game.request(game.state.to_move)))
    return sent
