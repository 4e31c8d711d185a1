"""What one person is told: their mark and how it came about, or why there is none, and games to learn from.

It holds nothing of anybody else's, and no real name.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import counted, listed, printable
from referee.bots.diagnosis import without_host_paths
from referee.classroom.grades import Grade, Grading, HouseResult, Progress
from referee.league.results.queries import GameFilter, GameSummary, find_games
from referee.records.history import rulings_in
from referee.records.layout import log_path
from referee.records.replay import read_replay
from referee.records.transcript import summary
from referee.scoring.marks import Scale
from referee.scoring.series import Reason

_FORFEITS_SHOWN = 3
_LOSSES_SHOWN = 2  # against each house bot
_LOG_BYTES = 2_000  # of its end

_WITHOUT_A_RESULT = {
    Progress.WITHDRAWN: "Your bot is withdrawn, and has no result.",
    Progress.NOT_PLAYED: "Your bot is entered, and has no result yet.",
    Progress.UNCHECKED: "Your work has arrived, and has not been checked yet.",
    Progress.REFUSED: "You have no bot entered, and so no result.",
    Progress.NOTHING: "Nothing of yours has been handed in.",
}


@dataclass(frozen=True)
class Example:
    words: str
    replay: Path
    output: str = ""  # the end of what the bot printed in a game that it forfeited


@dataclass(frozen=True)
class Feedback:
    grade: Grade
    paragraphs: list[str]
    games: list[Example]


def feedback(grading: Grading, grade: Grade) -> Feedback:
    games = [
        (game, game.bots.index(name))
        for night, name, _ in reversed(grading.appearances(grade.bot))
        for game in find_games(grading.results, GameFilter(bot=name, night=night.id, public=True))
    ]
    forfeits = [(game, side) for game, side in games if game.bots[side] in game.forfeiters]
    paragraphs = list(_result(grading, grade, {(game.night, game.series) for game, _ in games}))
    if kinds := Counter(str(game.faults[side]).replace("-", " ") for game, side in forfeits):
        tally = listed([f"{count:,} by {kind}" for kind, count in kinds.most_common()])
        paragraphs.append(f"Your bot forfeited {counted(len(forfeits), 'game')}: {tally}.")
    shown = forfeits[:_FORFEITS_SHOWN]
    for house in grade.against:
        shown += [each for each in games if _is_lost_to(house, *each, grading)][:_LOSSES_SHOWN]
    examples = (_example(game, side, grading) for game, side in shown)
    return Feedback(grade, paragraphs, list(filter(None, examples)))


def _result(grading: Grading, grade: Grade, own_series: set[tuple[str, str]]) -> Iterator[str]:
    played = grading.appearances(grade.bot)
    if grade.mark is not None:
        yield (
            f"Your mark is {grade.mark:g} of {grading.out_of:g}. Deals bring luck: over very many, the same "
            f"bot would get from {grade.mark_low:g} to {grade.mark_high:g}, with 95% confidence."
        )
    if not played:
        yield _WITHOUT_A_RESULT[grade.status]
    else:
        where = f"the exam {grade.exam}" if grade.exam else counted(len(played), "night")
        versions = listed(list(dict.fromkeys(one.digest[:12] for one in played)))
        yield f"This is for version {versions} of {grade.bot}, in {where}.{' It was late.' * grade.late}"
    for bot, result in grade.against.items():
        yield _against(bot, result, None if grade.mark is None else grading.scales.get(bot))
    if played and (lacking := [bot for bot in grading.scales if bot not in grade.against]):
        yield f"You have no mark yet, since no result against {listed(lacking)} counts."
    own = {grade.bot, *grading.scales}  # whose disqualification counts
    current = grading.results.names.current
    for night, *_ in played:
        for ruling in (record.ruling for record in rulings_in(grading.league.nights_folder / night.id)):
            if (night.id, ruling.series) in own_series or (
                ruling.series is None and current(ruling.bot or "") in own
            ):
                yield f"After a ruling on night {night.id}: {ruling.describe()}. {ruling.reason}"
    if grade.refusal:
        yield f"Your last hand-in was refused: {grade.refusal}"


def _against(bot: str, result: HouseResult, scale: Scale | None) -> str:
    words = (
        f"Against {bot} you scored {result.won:.5g} of {counted(result.games, 'game')}, "
        f"or {result.share:.1%} ({100 * result.low:.0f}–{result.high:.0%})."
    )
    if scale is None:
        return words
    return (
        f"{words} That earns {result.points:g} of {scale.points:g} points: "
        f"none up to {100 * scale.start:g}%, all from {100 * scale.end:g}%, and a straight line between."
    )


def _is_lost_to(house: str, game: GameSummary, side: int, grading: Grading) -> bool:
    is_played_out = game.reason is Reason.PLAYED_OUT and not game.forfeiters
    is_durak = is_played_out and game.places[side] == len(game.bots)
    return is_durak and house in map(grading.results.names.current, game.bots)


def _example(game: GameSummary, side: int, grading: Grading) -> Example | None:
    with suppress(InputError):  # a lost or damaged replay, which `verify` reports
        replay, output = read_replay(game.replay), b""
        seat = replay.seat_of(game.bots[side])
        if game.faults[side] and (log := log_path(game.replay, seat)).is_file():
            output = without_host_paths(log.read_bytes(), grading.league.store.root)[-_LOG_BYTES:]
        opponents = listed([bot for bot in dict.fromkeys(game.bots) if bot != game.bots[side]])
        words = f"Against {opponents}: {summary(replay)}" if game.faults[side] else summary(replay)
        text = printable(output.decode(errors="replace"), keep="\n\t")
        return Example(words, game.replay, text)
    return None
