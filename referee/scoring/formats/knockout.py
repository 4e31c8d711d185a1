"""A seeded knockout, on its own or as the play-off after another format.

A board is a place in the bracket: those who go on from boards 2k − 1 and 2k meet on board k.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from referee.scoring.formats.scheduler import Draw, Scheduler, rounds_drawn
from referee.scoring.series import Pairing, Series
from referee.scoring.standings import Bye, Merit, Played, Standing, break_ties, rank, tally

STAGE = "knockout"
PLAY_OFF_STAGE = "play-off"


@dataclass(frozen=True)
class Knockout:
    stage: str = STAGE

    def series_count(self, entrants: int) -> int:
        return entrants - 1

    def draw(self, results: Played) -> Draw | None:
        seeds, last_round = results.entrants, rounds_drawn(results)
        line = _survivors(results, last_round) if last_round else _bracket(len(seeds))
        if len(line) == 1:
            return None
        pairings, byes = [], []
        for board in range(1, len(line) // 2 + 1):
            better, worse = sorted(line[2 * board - 2 : 2 * board])
            if worse < len(seeds):
                pairings.append(Pairing(self.stage, last_round + 1, 1, board, (seeds[better], seeds[worse])))
            else:
                byes.append(Bye(self.stage, last_round + 1, board, seeds[better]))
        return Draw(pairings, byes)

    def standings(self, results: Played) -> list[Standing]:
        rows, progress = tally(results), _progress(results)
        return break_ties(
            rows, {row.bot: (*progress[row.bot], row.series_won) for row in rows}, results.series
        )


@dataclass(frozen=True)
class PlayOff:
    """The best `size` bots of a first stage go on to a knockout, seeded by their places."""

    first: Scheduler
    size: int

    def series_count(self, entrants: int) -> int:
        return self.first.series_count(entrants) + min(self.size, entrants) - 1

    def draw(self, results: Played) -> Draw | None:
        first_stage = _first_stage(results)
        if draw := self.first.draw(first_stage):
            return draw
        qualified = [row.bot for row in self.first.standings(first_stage)[: self.size]]
        return Knockout(PLAY_OFF_STAGE).draw(replace(results.of_stage(PLAY_OFF_STAGE), entrants=qualified))

    def standings(self, results: Played) -> list[Standing]:
        before = {row.bot: row for row in self.first.standings(_first_stage(results))}
        progress = _progress(results.of_stage(PLAY_OFF_STAGE))
        rows = [replace(row, buchholz=before[row.bot].buchholz) for row in tally(results)]
        return rank(rows, {bot: (*progress[bot], -row.place) for bot, row in before.items()})


def goes_on(series: Series) -> str:
    """The winner, or else the better seed, who sits first: a knockout has to go on."""
    return series.bots[series.winner or 0]


def _first_stage(results: Played) -> Played:
    return results.of_stage(results.series[0].pairing.stage) if results.series else results


def _bracket(size: int) -> Sequence[int]:
    """Seeds from 0, in an order in which the best meet last. Those from `size` up are empty places."""
    line = [0]
    while len(line) < size:
        line = [seed for better in line for seed in (better, 2 * len(line) - 1 - better)]
    return line


def _survivors(results: Played, round_number: int) -> Sequence[int]:
    seed_of = {bot: seed for seed, bot in enumerate(results.entrants)}
    by_board = {bye.board: bye.bot for bye in results.byes if bye.round == round_number} | {
        series.pairing.board: goes_on(series)
        for series in results.series
        if series.pairing.round == round_number
    }
    return [seed_of[by_board[board]] for board in sorted(by_board)]


def _progress(results: Played) -> dict[str, Merit]:
    """The last round that each bot was drawn in, and whether it has come through."""
    progress: dict[str, Merit] = dict.fromkeys(results.entrants, (0, False))
    progress |= {bye.bot: (bye.round, True) for bye in results.byes}
    for series in results.series:
        for bot in series.bots:
            progress[bot] = (series.pairing.round, series.is_over and bot == goes_on(series))
    return progress
