"""Lists the attributes of what the public functions return, by the way that a program reaches them.

A line names no class, so private classes may be renamed, merged or moved. Of methods, only a
league's are listed: the others are the referee's own means of changing these values.
"""

import enum
import inspect
import shutil
from collections.abc import Mapping

from referee import api, durak, sdk
from referee.sdk import practice
from tests.release.signatures import parameters

_LISTED_BY_NAME = tuple(
    value
    for module in (durak, sdk)
    for name in module.__all__
    if inspect.isclass(value := getattr(module, name))
)
_FORFEIT = "001-2026-12-25/round-robin-1-2/game-1"
# These are there, but what they hold is private.
_MACHINERY = (".store", ".vault", ".locks", ".scoreboard", ".record", ".finding")
_NOT_PROMISED = ("plans", "held_announcements", "held_receipts", "announced_folder", "open_announcement")


def result_attributes(stored_league, folder):
    league = api.League(shutil.copytree(stored_league, folder / "league"))
    for name, value in _results(league, folder):
        yield from _attributes(name, value)


def _results(league, folder):
    yield "League", league
    yield "League.settings()", league.settings()
    for value in (api.GameFilter(), api.Isolation(), api.Sprt(), api.Venue(), api.InputError("why")):
        yield type(value).__name__, value
    yield "list_entries()", api.list_entries(league)
    yield "night_table()", api.night_table(league, "1")
    yield "season_table()", api.season_table(league)
    yield "find_games()", (games := api.find_games(league, api.GameFilter()))
    for game in games:
        yield "read_replay()", api.read_replay(game.replay)
    (folder / "damaged.jsonl").write_text("{}\n")
    yield "verify()", api.verify([league.night_folder("1"), folder / "damaged.jsonl"])
    yield "file_dispute()", api.file_dispute(league, "crasher", _FORFEIT, 1, "why")
    yield "dispute_evidence()", api.dispute_evidence(league, 1)
    yield "answer_dispute()", api.answer_dispute(league, 1, "refuse", "why")
    yield "list_disputes()", api.list_disputes(league)
    yield "abandon_night()", api.abandon_night(league)
    ruling = api.Ruling(api.Action("disqualify"), "why", bot="crasher")
    yield "Ruling", ruling
    yield "make_ruling()", api.make_ruling(league, ruling, "2")
    yield "withdraw()", api.withdraw(league, "crasher")
    yield "submit()", api.submit(league, "random")
    yield "play_night()", api.play_night(league, league.settings(["points=1", "format=knockout"]))
    yield "play_match()", api.play_match("greedy", "random", games=2, sprt=api.Sprt(), out=folder / "match")
    yield "play_games()", list(practice.play_games(_first_move, _first_move, 1))


def _first_move(request):
    return request.legal_moves[0]


def _attributes(path, value):
    if isinstance(value, enum.Enum):
        yield from (f"{path} may be {member.name} = {member.value!r}" for member in type(value))
    elif isinstance(value, _LISTED_BY_NAME) or path.endswith(_MACHINERY):
        return
    elif inspect.ismethod(value):
        yield from parameters(path, value)
    elif _is_ours(type(value)):
        for name in _public_names(value):
            member = getattr(value, name)
            if isinstance(value, api.League) or not callable(member):
                yield f"{path}.{name}"
                yield from _attributes(f"{path}.{name}", member)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _attributes(f"{path}[]", item)


def _is_ours(kind):
    return kind.__module__.startswith("referee.")


def _public_names(value):
    inherited = {name for kind in type(value).__mro__ if not _is_ours(kind) for name in vars(kind)}
    own = {name for kind in type(value).__mro__ if _is_ours(kind) for name in vars(kind)}
    left_out = (inherited - own).union(_NOT_PROMISED)
    return [name for name in dir(value) if not name.startswith("_") and name not in left_out]
