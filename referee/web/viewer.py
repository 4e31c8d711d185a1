"""The viewer of one game: as one file that works offline, and as the scripts that feed a site's viewer.

All that needs the rules is worked out here, as a storyboard, so the browser knows none.
"""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import msgspec
from markupsafe import Markup
from msgspec import Struct

from referee.base.text import ordinal, printable
from referee.base.units import format_duration
from referee.records.endings import QUICK_EFFORT, USUAL_EFFORT, SolvedEnding, solve_ending
from referee.records.history import Overruling
from referee.records.lines import Header, Replay
from referee.records.playback import EVERYTHING, ONLOOKER, Sight
from referee.records.transcript import house_rules, paragraphs
from referee.scoring.series import GameResult, Reason, Series
from referee.web.rendering import VIEWER_SCRIPTS, VIEWER_STYLES, joined, render
from referee.web.steps import Step, Steps, codes


def viewer_page(
    replay: Replay,
    sight: Sight = EVERYTHING,
    *,
    step: int = 0,
    overruling: Overruling | None = None,
    warnings: Sequence[str] = (),
    effort: int = USUAL_EFFORT,
) -> str:
    """A whole HTML page, which loads nothing. Raises ValueError if the rules refuse one of the moves."""
    style, script = joined(*VIEWER_STYLES), joined(*VIEWER_SCRIPTS)
    board, ruled = storyboard(replay, sight, effort), _ruled_verdict(overruling) if overruling else None
    return render(
        "viewer-alone.html",
        bots=board.bots,
        warnings=warnings,
        style=Markup(style),
        script=Markup(script),
        style_hash=_policy_hash(style),
        script_hash=_policy_hash(script),
        content=Markup(_json({"game": board, "ruled": ruled, "step": step})),
    )


def game_script(replay: Replay) -> str:
    """A script, because a page that is opened from a disk may load scripts but may not fetch."""
    return f"deliver({_json(storyboard(replay))});\n"


def rulings_script(overrulings: Mapping[str, Overruling]) -> str:
    """Of one series: each ruled verdict by its game's name, and the `scores` before each game, by number.

    It is apart from the games' scripts because those never change, and may be kept for ever.
    """
    verdicts = {game: _ruled_verdict(each) for game, each in overrulings.items()}
    series = next((each.series for each in overrulings.values()), None)
    return f"deliver({_json({**verdicts, 'scores': _scores_before(series) if series else {}})});\n"


def _scores_before(series: Series) -> dict[int, str]:
    games = () if series.is_wiped_out else tuple(series.games)
    return {game.number: _score(replace(series, history=games[:n]).score) for n, game in enumerate(games)}


def _score(points: Sequence[int]) -> str:
    return "–".join(map(str, points))


def _json(value: object) -> str:
    """With no `<`, so that no name or note can end the element that holds it."""
    return msgspec.json.encode(value).decode().replace("<", "\\u003c")


def _policy_hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


class Verdict(Struct, frozen=True):
    badge: str
    tone: str  # the badge's class in the style sheet
    paragraphs: list[str]
    outcomes: list[str]  # by side: what its plate says at the end
    winner: int | None


class Storyboard(Struct, frozen=True, rename="camel"):
    bots: list[str]  # by side
    names: list[str]  # by seat
    sides: list[int]  # by seat
    facts: list[str]
    score: str  # as it stood when the game began, if the series is played to one
    unsolved: str  # says where a thrown win may have been missed
    trump_card: str
    discards: str  # in the order in which they went
    move_time_us: int
    steps: list[Step]
    verdict: Verdict
    public_grounds: list[str]  # the verdict's paragraphs as any seat could know them
    own_grounds: dict[int, list[str]]  # and as each seat that was at fault could
    only_seat: int | None  # if it holds nothing but what this seat could know


def storyboard(replay: Replay, sight: Sight = EVERYTHING, effort: int = QUICK_EFFORT) -> Storyboard:
    """Raises ValueError if the rules refuse one of the moves."""
    ending = solve_ending(replay, effort)
    header, reason, steps = replay.header, replay.result.reason, Steps(replay, sight, ending.mistakes)
    rules, seats = header.rules, range(header.rules.players)
    at_fault = [seat for seat in seats if replay.result.faults[seat] and sight.sees(seat)]
    return Storyboard(
        bots=[printable(name) for name in header.names[: rules.sides]],
        names=steps.names,
        sides=[rules.side_of(seat) for seat in seats],
        facts=[printable(fact) for fact in _facts(header)],
        score=_score(header.score) if header.points else "",
        unsolved=_unsolved(ending),
        trump_card=steps.states[0].trump_card.code,
        discards="".join(codes(sorted(b.discards - a.discards)) for a, b in pairwise(steps.states)),
        move_time_us=header.clock.move_time_us,
        steps=list(steps),
        verdict=Verdict(
            badge="forfeit: " * reason.is_forfeit + reason.replace("-", " "),
            tone="bad" if reason.is_forfeit else "odd" if reason is Reason.VOID else "",
            paragraphs=paragraphs(replay, sight),
            outcomes=_outcomes(replay.game_result, rules.sides),
            winner=replay.result.winner,
        ),
        public_grounds=paragraphs(replay, ONLOOKER),
        own_grounds={seat: paragraphs(replay, Sight(seat)) for seat in at_fault},
        only_seat=sight.seat,
    )


def _ruled_verdict(overruling: Overruling) -> Verdict:
    """It takes the place of the storyboard's own."""
    stands, series = overruling.stands, overruling.series
    outcomes = [
        "disqualified" if side in series.disqualified else "not counted" if series.is_wiped_out else outcome
        for side, outcome in enumerate(_outcomes(stands, len(series.bots)))
    ]
    winner = None if series.is_wiped_out or stands.winner in series.disqualified else stands.winner
    return Verdict("ruling", "odd", overruling.sentences(), outcomes, winner)


def _outcomes(result: GameResult, sides: int) -> list[str]:
    def outcome(side: int, place: int) -> str:
        if result.reason in (Reason.VOID, Reason.DRAW):
            return result.reason
        if side == result.winner:
            return "wins"
        if result.is_forfeit_by(side):
            return "forfeits"
        if side == result.durak_among(sides) and result.reason is Reason.PLAYED_OUT:
            return "durak"
        return "loses" if sides == 2 and place == 2 else ordinal(place)

    return [outcome(side, place) for side, place in enumerate(result.places_among(sides))]


def _unsolved(ending: SolvedEnding) -> str:
    if ending.solved_from == ending.ending_from:
        return ""
    part = f" before move {ending.solved_from}" if ending.solved_from else ""
    return (
        f"The ending is not solved{part}, so a thrown win may be unmarked. referee analyse searches further."
    )


def _facts(header: Header) -> Iterator[str]:
    yield f"Game {header.game}" + (f", attempt {header.attempt}" if header.attempt > 1 else "")
    if header.night:
        yield f"night {header.night}"
    if header.clock.move_time_us:
        yield f"{format_duration(header.clock.move_time_us)}{' of fuel' * header.clock.is_fuel} a move"
        yield f"bank {format_duration(header.clock.bank_us)}"
    yield from house_rules(header.rules)
