"""What the database holds of a series and of a game: a row for the whole, and one for each side."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from referee.records.documents import name_at
from referee.records.formats import encode_line
from referee.records.lines import Replay
from referee.scoring.ratings import finishes_of
from referee.scoring.series import GameResult, Reason, Series

ANY_FORFEIT = "forfeit"
"""Stands for any fault in a search, and for one of which only a lost replay knew the reason."""

Row = dict[str, object]
_NEVER_BEGUN = (Reason.NO_START, Reason.VOID)


class Rows(NamedTuple):
    whole: Row
    sides: list[Row]


class Seated(Protocol):
    """A series, or a batch of a match."""

    @property
    def id(self) -> str: ...
    @property
    def bots(self) -> tuple[str, ...]: ...


def as_json(value: object) -> str:
    return encode_line(value).decode()


def series_rows(night: str, series: Series, is_playing: bool) -> Rows:
    pairing, bots = series.pairing, series.bots
    begun = (game.places_among(len(bots)) for game in series.games if game.reason not in _NEVER_BEGUN)
    whole: Row = {
        "night": night,
        "id": series.id,
        "stage": pairing.stage,
        "round": pairing.round,
        "leg": pairing.leg,
        "board": pairing.board,
        "winner": name_at(series.winner, bots),
        "status": "over" if series.is_over else "playing" if is_playing else "waiting",
        "finishes": as_json(sorted(finishes_of(bots, begun).items())).rstrip(),
    }
    return Rows(whole, side_rows(night, series, series.score, series.places))


def side_rows(night: str, series: Seated, scores: Sequence[int], places: Sequence[int]) -> list[Row]:
    return [
        {"night": night, "series": series.id, "side": side, "bot": bot, "score": score, "place": place}
        for side, (bot, score, place) in enumerate(zip(series.bots, scores, places, strict=True))
    ]


def game_rows(
    night: str, series: Seated, played: GameResult, stands: GameResult, replay: Replay | None
) -> Rows:
    """A game whose replay is lost keeps its result, and has no moves or times."""
    bots = series.bots
    key: Row = {"night": night, "series": series.id, "game": played.number, "attempt": played.attempt}
    whole = key | {
        "winner": name_at(stands.winner, bots),
        "reason": stands.reason,
        "played_winner": name_at(played.winner, bots),
        "played_reason": played.reason,
        "moves": len(replay.moves) if replay else 0,
        "disputed_move": _disputed_move(replay) if replay else None,
    }
    sides = [
        key
        | {
            "side": side,
            "bot": bot,
            "place": None if stands.reason is Reason.VOID else stands.places_among(len(bots))[side],
            "forfeited": stands.is_forfeit_by(side),
            "fault": _fault(side, played, replay),
            **_usage(side, len(bots), replay),
        }
        for side, bot in enumerate(bots)
    ]
    return Rows(whole, sides)


def _disputed_move(replay: Replay) -> int | None:
    faults = enumerate(replay.result.faults)
    seats = (seat for seat, fault in faults if fault and fault.reason is not Reason.NO_START)
    return min(map(replay.forfeited_move, seats), default=None)


def _fault(side: int, played: GameResult, replay: Replay | None) -> str | None:
    """Among three or more, a game's own reason need not be the forfeiter's."""
    if not played.is_forfeit_by(side):
        return None
    if not played.places:
        return played.reason
    fault = replay.result.faults[side] if replay else None
    return fault.reason if fault else ANY_FORFEIT


def timeout_us(side: int, replay: Replay) -> int:
    """What the move on which that side timed out was charged, or 0."""
    faults = filter(None, replay.result.faults[side :: replay.header.rules.sides])
    overruns = (fault.overrun for fault in faults if fault.reason is Reason.TIMEOUT)
    return max((overrun.charged_us for overrun in overruns if overrun), default=0)


def _usage(side: int, sides: int, replay: Replay | None) -> Row:
    moves, usages = (replay.moves, replay.result.usage or ()) if replay else ((), ())
    times = [line.charged_us for line in moves if line.seat % sides == side and not line.by_referee]
    return {
        "moves": len(times),
        "charged_us": sum(times),
        "slowest_us": max([*times, timeout_us(side, replay) if replay else 0]),
        "peak_memory": max((usage.peak_memory for usage in usages[side::sides]), default=0),
    }
