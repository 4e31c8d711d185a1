"""The viewer of one game: as one file that works offline, and as the scripts that feed a site's viewer.

All that needs the rules is worked out here, as a storyboard, so the browser knows none.
"""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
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
from referee.scoring.series import GameResult, Reason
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
    """By game. It is apart from the games' scripts because those never change, and may be kept for ever."""
    return f"deliver({_json({game: _ruled_verdict(each) for game, each in overrulings.items()})});\n"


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
        facts=[printable(fact) for fact in (*_facts(header), *_how_far_solved(ending))],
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


def _how_far_solved(ending: SolvedEnding) -> Iterator[str]:
    if ending.solved_from != ending.ending_from:
        yield "ending not solved" + (f" before move {ending.solved_from}" if ending.solved_from else "")


def _facts(header: Header) -> Iterator[str]:
    yield f"Game {header.game}" + (f", attempt {header.attempt}" if header.attempt > 1 else "")
    if header.points:
        yield f"{'–'.join(map(str, header.score))} before it"
    if header.night:
        yield f"night {header.night}"
    if header.clock.move_time_us:
        yield f"{format_duration(header.clock.move_time_us)}{' of fuel' * header.clock.is_fuel} a move"
        yield f"bank {format_duration(header.clock.bank_us)}"
    yield from house_rules(header.rules)
