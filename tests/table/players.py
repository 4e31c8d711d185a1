"""Players whose every answer a test decides, and the jobs to seat them in."""

from dataclasses import replace

from referee.durak import Rules
from referee.records.lines import Conditions, Entrant
from referee.scoring.clock import Timing
from referee.scoring.seeds import match_seeds
from referee.scoring.series import Pairing, Point, Series
from referee.sdk.practice import IN_PROCESS
from referee.table.job import Job
from referee.table.player import Answer, Footprint


class Scripted:
    """Plays its first legal move in no time. `script` maps a turn of its own, from 1, to an exception to
    raise or to fields of its answer. Turn 0 is its start."""

    def __init__(self, script=None, report=None):
        self._script = script or {}
        self._report = report or Footprint()
        self.requests, self.allowances, self.news = [], [], []
        self.stops = 0

    def start(self, rules, clock, seed=0):
        if 0 in self._script:
            raise self._script[0]

    def play(self, request, allowed_us):
        self.requests.append(request)
        self.allowances.append(allowed_us)
        step = self._script.get(len(self.requests), {})
        if isinstance(step, BaseException):
            raise step
        return Answer(request.legal_moves[0], "", Timing(0, 0))._replace(**step)

    def end_game(self, news):
        self.news.append(news)
        return self._report

    def stop(self):
        self.stops += 1


def table_job(rules, points=1, point=Point.FIRST_OUT, **conditions):
    """A series between a, b, c and so on."""
    bots = tuple(Entrant(name, name * 64) for name in "abcde"[: rules.sides])
    pairing = Pairing("round-robin", 1, 1, 1, tuple(bot.name for bot in bots))
    series = Series(pairing, points, point=point, teams=rules.teams)
    seeds = {
        number: match_seeds(b"table", number, rules.players) for number in range(1, series.max_games + 1)
    }
    seeds |= {number: replace(each, cut=None) for number, each in seeds.items() if number > 1}
    return Job(series, bots, Conditions(rules, **conditions), seeds)


def series_job(points=5, rules=None, **conditions):
    return table_job(rules or Rules(), points, **conditions)


def first_header(**conditions):
    job = series_job(**conditions)
    return job.header(IN_PROCESS)
