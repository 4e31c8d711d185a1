"""Real leagues whose games are played in this process, so that a night takes a moment."""

from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass, field

from referee.api import Action, League, Ruling, Venue, make_ruling, play_night, submit
from referee.records.lines import Conditions, Entrant, Host, encode_body
from referee.runner.tables import Ended, Played
from referee.scoring.clock import Timing
from referee.scoring.seeds import series_seeds
from referee.scoring.series import Pairing, Series
from referee.table.job import Job, play_job
from referee.table.player import Answer, Footprint

HOST = Host("test", (), {"referee": "test"})
QUICK = Timing(wall_us=500, cpu_us=300, host_us=100)


class Scripted:
    """Plays its first legal move, except at the turns, counted from 1, for which `script` has an act.

    An act is an exception to raise, a Timing, or a Move. Turn 0 is the start.
    """

    def __init__(self, script=None, output=b"", note=""):
        self._script, self._output, self._note = script or {}, output, note
        self.requests = []

    def start(self, rules, clock, seed=0):
        if 0 in self._script:
            raise self._script[0]

    def play(self, request, allowed_us):
        self.requests.append(request)
        act = self._script.get(len(self.requests), QUICK)
        if isinstance(act, BaseException):
            raise act
        if isinstance(act, Timing):
            return Answer(request.legal_moves[0], self._note, act)
        return Answer(act, self._note, QUICK)

    def end_game(self, news):
        return Footprint(peak_memory=1000, output=self._output)

    def stop(self):
        pass


def played(first=None, second=None, *, conditions=None, key=b"key", night="001-2030-01-01"):
    """Game 1 of a series between ann and bob. With the default key, ann opens."""
    pairing = Pairing("round-robin", 1, 1, 1, ("ann", "bob"))
    bots = (Entrant("ann", "a" * 64), Entrant("bob", "b" * 64))
    job = Job(Series(pairing, 5), bots, conditions or Conditions(), {1: series_seeds(key, pairing, 1)}, night)
    return next(play_job(job, [first or Scripted(), second or Scripted()], HOST)).replay


@dataclass(frozen=True)
class InProcess(Venue):
    """`players` are by name, and last for the whole night. Any other bot prints its name."""

    players: dict = field(default_factory=dict)

    def require_ready(self, *_arguments, **_options):
        pass

    @contextmanager
    def open_tables(self, *_arguments, **_options):
        yield _OneTable(self.players)


class _OneTable:
    size = 1

    def __init__(self, players):
        self._players = players
        self._events = deque()

    def has_room(self):
        return not self._events

    def submit(self, ticket, job):
        players = [
            self._players.get(bot.name) or Scripted(output=f"{bot.name} is thinking\n".encode())
            for bot in job.seated
        ]
        for game in play_job(job, players, HOST):
            self._events.append(Played(ticket, encode_body(game.replay), game.outputs))
        self._events.append(Ended(ticket, HOST.worker))

    def next_event(self):
        return self._events.popleft()


def league_of(folder, names=("ann", "bob", "cat")):
    league = League.create(folder / "league")
    for name in names:
        enter(league, name)
    return league


def enter(league, name, version=1):
    """Returns the receipt's path."""
    source = league.folder.parent / f"{name}.py"
    source.write_text(f"print({name!r}, {version})\n")
    return submit(league, source, check=False).receipt


def play(league, *settings, players=None, **options):
    """Returns the night's folder. Series go to 2 points and a seeded night counts, unless told otherwise."""
    chosen = league.settings(["series.points=2", "counts=true", *settings])
    return play_night(league, chosen, venue=InProcess(players=players or {}), **options).folder


def rule(league, action, night=None, **subjects):
    make_ruling(league, Ruling(Action(action), "a test", **subjects), night, venue=InProcess())
