"""A few games of one bot against copies of another, with what it printed for each move."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from referee import __version__
from referee.base.units import format_size
from referee.bots.player import ProcessPlayer
from referee.durak import Rules
from referee.records.lines import Conditions, Entrant, Host, Replay
from referee.runner.check import StandIn
from referee.runner.venue import Venue
from referee.sandbox.isolation import Program
from referee.scoring.clock import Clock
from referee.scoring.match_schedule import deal_of
from referee.scoring.seeds import match_seeds
from referee.scoring.series import Batch, Reason
from referee.table.game import error_for, record_game
from referee.table.job import Job
from referee.table.player import Answer
from referee.table.request import Request

MOST_GAMES = 6


class Contender(NamedTuple):
    bot: Entrant
    program: Program


class Watched(NamedTuple):
    replay: Replay  # with nothing that the opponent wrote
    side: int
    output: list[bytes]  # by step: the deal, each move, and any forfeit that ended the game


def watched_games(
    own: Contender,
    other: Contender,
    conditions: Conditions,
    venue: Venue,
    secret: bytes,
    first: int,
    seconds: float,
) -> Iterator[Watched]:
    """`own` plays each deal from each side, from game `first` on, until time is up or one cannot start."""
    rules, began = conditions.rules, time.monotonic()
    seats = [other.program if rules.side_of(seat) else own.program for seat in range(rules.players)]
    with venue.seating(seats, conditions.limits) as players:
        host = Host("try", players[0].sandbox.protections, {"referee": __version__})
        for number in range(first, MOST_GAMES - MOST_GAMES % rules.sides + 1):
            if side := (number - 1) % rules.sides:
                for player in players:  # they have seen this deal
                    player.stop()
            elif number > first and time.monotonic() - began > seconds:
                return
            seeds = {number: match_seeds(secret, deal_of(number, rules.sides), rules.players)}
            by_side = tuple(own.bot if each == side else other.bot for each in range(rules.sides))
            job = Job(Batch("try", range(number, number + 1)), by_side, conditions, seeds)
            yield (game := _watch(job, host, [players[seat - side] for seat in range(rules.players)], side))
            if any(fault and fault.reason is Reason.NO_START for fault in game.replay.result.faults):
                return


def _watch(job: Job, host: Host, players: Sequence[ProcessPlayer], side: int) -> Watched:
    header = job.header(host)
    assert header
    own = {seat: _Overheard(players[seat], header.limits.output) for seat in header.rules.seats_of(side)}
    replay, rests = record_game(header, [own.get(seat, player) for seat, player in enumerate(players)])
    if void := replay.result.void:
        raise error_for(void)(void.detail)
    output = [b""] * (len(replay.moves) + 1 + replay.result.ended_on_a_request)
    for seat, player in own.items():
        player.printed[player.step if replay.result.faults[seat] else len(output) - 1] += rests[seat]
        for step, text in player.printed.items():
            if text != output[step]:  # partners start alike, and fail to alike
                output[step] += text
    moves = tuple(line if line.seat in own else replace(line, note="") for line in replay.moves)
    usage = tuple(replace(each, output_sha256=None) for each in replay.result.usage or ())
    return Watched(Replay(header, moves, replace(replay.result, usage=usage)), side, output)


class _Overheard(StandIn):
    """A player for one game. What it prints as it fails stays in its log, where the cause is looked for."""

    def __init__(self, player: ProcessPlayer, limit: int) -> None:
        super().__init__(player)
        self.printed, self.step = defaultdict[int, bytes](bytes), 0
        self._player, self._limit, self._size = player, limit, 0

    def start(self, rules: Rules, clock: Clock, seed: int = 0) -> None:
        self._player.start(rules, clock, seed)
        self._listen()

    def play(self, request: Request, allowed_us: int | None) -> Answer:
        self.step = request.move_number
        answer = self._player.play(request, allowed_us)
        self._listen()
        return answer

    def _listen(self) -> None:
        assert self._player.tree
        text, room = self._player.tree.take_output(), self._limit - self._size
        self._size += len(text)
        if room >= 0:
            notice = f"\n[... cut here: only {format_size(self._limit)} of a game's output is kept ...]\n"
            self.printed[self.step] = text[:room] + notice.encode() * (len(text) > room)
